-- What a transform's query may be: its inputs, its functions, its key, and the order of equal rows.
\set SHOW_CONTEXT never
\set VERBOSITY terse
SET TimeZone = 'UTC';
SET DateStyle = ISO;
CREATE TABLE customer (id int PRIMARY KEY, gone int, name varchar(20), notes json);
ALTER TABLE customer DROP gone;
CREATE TABLE orders (id int PRIMARY KEY, customer_id int, amount numeric, weight float8, at timestamptz, tag text);
CREATE TABLE visit (id int PRIMARY KEY, page text, seen date, secret text);
CREATE TABLE sale (id int, region int, amount int, PRIMARY KEY (id, region)) PARTITION BY LIST (region);
CREATE TABLE sale_1 PARTITION OF sale FOR VALUES IN (1);
CREATE TABLE sale_other PARTITION OF sale DEFAULT;
INSERT INTO customer VALUES (1, 'Amara', '{"a": 1}'), (2, 'Bjorn', NULL);
INSERT INTO orders VALUES (3, 1, 1.0, 1e16, '2026-03-01 23:30', 'c'), (2, 1, 1.00, -1e16, '2026-03-01 23:30', 'a'),
                          (1, 1, 0.5, 1, '2026-03-01 23:30', 'b'), (4, 2, 7, 2, '2026-03-02 12:00', '2026-01-01');
INSERT INTO sale VALUES (1, 1, 10), (2, 2, 20);
INSERT INTO visit VALUES (1, 'home', '2026-01-01', 'x');
SELECT cdc_enable_table('visit', ignore_changes_to => '{seen}', excluded_columns => '{secret}'), cdc_enable_table('sale'),
       cdc_enable_table('customer'), cdc_enable_table('orders');

-- The key that a query gets, or why it is refused.
CREATE FUNCTION key_of(query text, key_columns text[] DEFAULT NULL) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    PERFORM cdc_create_transform('tried', query, key_columns, every => '1 day', history => false);
    RAISE 'key %', (SELECT coalesce(options -> 'key', '[]') FROM cdc.objects WHERE name = 'public.tried');
EXCEPTION WHEN OTHERS THEN
    RETURN SQLERRM;
END $$;

CREATE TEMPORARY TABLE scratch (id int PRIMARY KEY);
CREATE TABLE animal (id int PRIMARY KEY);
CREATE TABLE dog () INHERITS (animal);
CREATE FUNCTION name_of(int) RETURNS text STABLE LANGUAGE sql AS 'SELECT name FROM public.customer WHERE id = $1';
CREATE FUNCTION days(since date, until date = current_date, less int = 0) RETURNS int IMMUTABLE LANGUAGE sql RETURN until - since - less;
CREATE FUNCTION add_noise(float8, float8) RETURNS float8 LANGUAGE sql AS 'SELECT $1 + $2 + random()';
CREATE AGGREGATE noisy_sum(float8) (sfunc = add_noise, stype = float8, initcond = 0);
SELECT cdc_create_transform('bare', 'SELECT id FROM customer', history => false);
\pset format unaligned
\pset tuples_only on
SELECT query || E'\n    ' || key_of(query) FROM unnest(ARRAY[
    '', 'SELECT 1 AS a; SELECT 2', 'DELETE FROM orders RETURNING id', 'SELECT id INTO other FROM orders',
    'WITH gone AS (DELETE FROM orders RETURNING id) TABLE gone', 'SELECT id FROM orders FOR SHARE', 'SELECT $1 AS a',
    'SELECT id, xmin AS made FROM orders', 'SELECT id FROM orders TABLESAMPLE system (5)', 'TABLE scratch',
    'SELECT relname FROM pg_class', 'SELECT name FROM cdc.status', 'TABLE animal', 'TABLE sale_other', 'TABLE bare',
    'SELECT id FROM ods.orders_history', 'SELECT id, hdr__lsn AS lsn FROM ods.orders_current',
    'SELECT id, seen FROM visit', 'SELECT id, secret FROM visit', 'SELECT id, to_jsonb(v) FROM visit v',
    'SELECT FROM orders', 'SELECT id, id FROM orders', 'SELECT id AS valid_from FROM orders', 'SELECT 1 AS hdr__time',
    'WITH hdr__input_1 AS (SELECT 1 AS a) TABLE hdr__input_1', 'SELECT id, o FROM orders o',
    'SELECT id FROM orders WHERE at > now()', 'SELECT random()', 'SELECT current_date', 'SELECT age(at) FROM orders',
    'SELECT id, days(at::date) FROM orders', 'SELECT id, days(at::date, less => 1) FROM orders',
    'SELECT id, days(until => at::date, since => at::date) FROM orders',
    'SELECT name_of(id) FROM orders', 'SELECT noisy_sum(weight) FROM orders', 'SELECT tag::regclass FROM orders',
    $$SELECT id FROM orders WHERE at > 'Yesterday 10:00'$$, $$SELECT '[2026-01-01,today]'::daterange AS days$$,
    $$SELECT id, day FROM customer, json_to_record(notes) r (day date)$$,
    'SELECT id FROM orders ORDER BY at OFFSET 1 FETCH FIRST ROW WITH TIES',
    'SELECT id, sum(weight) OVER (ORDER BY at), rank() OVER (ORDER BY at, tag) FROM orders',
    'SELECT json_agg(s) FROM (SELECT tag FROM orders ORDER BY at) s']) query;
SELECT cdc_create_transform('tried', 'SELECT cdc_instant() AS at');
SELECT cdc_instant();

-- Default keys.
SELECT query || E'\n    ' || key_of(query) FROM unnest(ARRAY[
    'SELECT tag, id FROM orders', 'SELECT tag FROM orders', 'SELECT count(*) FROM orders',
    'SELECT c.id, c.name, count(*) FROM customer c JOIN orders o ON o.customer_id = c.id GROUP BY c.id, c.name',
    'SELECT c.id, c.name, count(*) FROM customer c JOIN orders o ON o.customer_id = c.id GROUP BY c.id',
    'SELECT c.id, count(*) FROM customer c GROUP BY c.id, c.name', 'SELECT tag, count(*) FROM orders GROUP BY tag, at',
    'SELECT tag, count(*) FROM orders GROUP BY ROLLUP (tag)',
    'SELECT DISTINCT tag, at FROM orders', 'SELECT DISTINCT ON (tag) tag, id FROM orders',
    'SELECT id, tag FROM orders UNION SELECT id, name FROM customer',
    'SELECT id FROM orders UNION ALL SELECT id FROM customer',
    'SELECT c.id AS customer, o.id FROM orders o LEFT JOIN customer c ON c.id = o.customer_id',
    'SELECT c.id AS customer, o.id FROM customer c LEFT JOIN orders o ON c.id = o.customer_id',
    'SELECT c.id AS customer, o.id FROM customer c, orders o',
    'SELECT o.id FROM orders o JOIN customer c ON c.name = o.tag',
    'SELECT o.customer_id FROM customer c JOIN orders o ON o.id = c.id AND o.customer_id = c.id',
    'SELECT id, tag, name FROM orders FULL JOIN customer USING (id)',
    'SELECT tag FROM (SELECT DISTINCT tag FROM orders) a FULL JOIN (SELECT DISTINCT name::text AS tag FROM customer) b USING (tag)',
    'WITH t AS (SELECT customer_id, sum(amount) FROM orders GROUP BY 1) SELECT name, sum, id FROM customer JOIN t ON customer_id = id',
    'SELECT tag, at FROM (SELECT *, row_number() OVER (PARTITION BY tag ORDER BY at) AS n FROM orders) o WHERE n = 1',
    'SELECT id, generate_series(1, 2) AS n FROM orders',
    'SELECT id, n, part FROM orders, string_to_table(tag, NULL) WITH ORDINALITY p (part, n)',
    'WITH v AS (SELECT * FROM visit) SELECT id, page FROM v']) query;
SELECT key_of('TABLE customer', '{nothing}'), key_of('TABLE customer', '{id,id}'), key_of('TABLE customer', '{notes}');
\pset format aligned
\pset tuples_only off

-- Views are expanded, and what they have but the query doesn't use is no obstacle. Whole rows, columns that depend on a
-- primary key, partitions and the generated views work too.
CREATE VIEW named AS SELECT o.id, c.name, now() AS asked FROM orders o JOIN customer c ON c.id = o.customer_id;
ALTER TABLE customer ADD city text;
SELECT cdc_create_transform(name, query) FROM (VALUES
    ('over_view', 'SELECT id, name FROM named'),
    ('whole', $$SELECT c.id, c.name, c.notes, c.notes ->> 'a' AS a, to_jsonb(c), count(*)
                FROM customer c JOIN orders o ON o.customer_id = c.id GROUP BY c.id$$),
    ('part', 'SELECT id, amount, (SELECT count(*) FROM ONLY sale) AS own FROM sale_1'),
    ('generated', 'SELECT c.id, c.name, l.tag FROM ods.customer_current c JOIN ods.orders_live l USING (id)')) t (name, query);
SELECT count(*) > 0 AS applied FROM cdc_apply();
INSERT INTO sale VALUES (3, 1, 30), (4, 2, 40);
UPDATE customer SET city = 'Oslo', name = 'Bo' WHERE id = 2;
SELECT count(*) > 0 AS applied FROM cdc_apply();
SELECT * FROM over_view ORDER BY 1;
SELECT * FROM whole ORDER BY 1;
SELECT * FROM part ORDER BY 1;
SELECT * FROM generated ORDER BY 1;

-- Times are read and printed in the transform's zone, whatever the session's settings. A text that says 'now' is bad data.
SELECT cdc_create_transform('local', $$
    SELECT id, at::date AS day, to_char(date_trunc('day', at), 'DD HH24 TZ') AS midnight, concat(at + interval '1 day') AS next,
           at >= '2026-03-02' AS is_late
    FROM orders WHERE id IN (1, 4)$$, time_zone => 'Asia/Tokyo');
SELECT cdc_create_transform('parsed', 'SELECT id, tag::date AS day FROM orders WHERE id >= 4');
SELECT cdc_create_transform('split', $$SELECT id, string_to_array(tag, ',')::date[] AS days FROM orders WHERE id >= 4$$);
SET TimeZone = 'America/Lima';
SET DateStyle = German;
SELECT count(*) > 0 AS applied FROM cdc_apply();
INSERT INTO orders (id, tag) VALUES (5, 'today');
SELECT count(*) > 0 AS applied FROM cdc_apply();
SET TimeZone = 'UTC';
SET DateStyle = ISO;
SELECT * FROM local ORDER BY 1;
SELECT * FROM parsed;
DELETE FROM orders WHERE id = 5;

-- Rows that tie give one result, wherever they are stored.
SELECT cdc_create_transform(name, query) FROM (VALUES
    ('first', 'SELECT DISTINCT ON (customer_id) customer_id, tag FROM orders ORDER BY customer_id, at'),
    ('gathered', $$SELECT customer_id, string_agg(tag, '' ORDER BY at), json_agg(tag), sum(weight) AS weight, max(amount),
                          sum(DISTINCT amount) AS amounts
                   FROM orders GROUP BY 1$$),
    ('in_order', 'SELECT array_agg(tag) FROM (SELECT tag FROM orders ORDER BY id DESC) s'),
    ('picked', 'SELECT id, (SELECT tag FROM orders WHERE customer_id = c.id ORDER BY at LIMIT 1) FROM customer c'),
    ('numbered', $$SELECT id, row_number() OVER w, rank() OVER w, lag(tag) OVER w, last_value(tag) OVER w,
                          string_agg(tag, '') OVER w, count(*) OVER (w ROWS 1 PRECEDING)
                   FROM orders WINDOW w AS (ORDER BY at)$$)) t (name, query);
CREATE VIEW results AS
    SELECT t::text FROM first t UNION ALL SELECT t::text FROM gathered t UNION ALL SELECT t::text FROM in_order t
    UNION ALL SELECT t::text FROM picked t UNION ALL SELECT t::text FROM numbered t;
SELECT count(*) > 0 AS applied FROM cdc_apply();
SELECT * FROM results ORDER BY t COLLATE "C";
CREATE TABLE results_before AS TABLE results;
CREATE TABLE orders_before AS TABLE orders;
DELETE FROM orders;
INSERT INTO orders SELECT * FROM orders_before WHERE id IN (2, 4);
SELECT count(*) > 0 AS applied FROM cdc_apply();
INSERT INTO orders SELECT * FROM orders_before WHERE id IN (1, 3) ORDER BY id DESC;
SELECT count(*) > 0 AS applied FROM cdc_apply();
TABLE results EXCEPT TABLE results_before;

-- The index on a join's column takes a value of any length.
SELECT cdc_create_transform('tagged', 'SELECT o.id, v.id AS visit FROM orders o JOIN visit v ON v.page = o.tag');
SELECT count(*) > 0 AS applied FROM cdc_apply();
UPDATE visit SET page = (SELECT string_agg(md5(n::text), '') FROM generate_series(1, 500) n);
INSERT INTO orders (id, tag) SELECT 0, page FROM visit;
SELECT count(*) > 0 AS applied FROM cdc_apply();
TABLE tagged;

-- The vault is read through its _current views, with its history.
SELECT cdc_create_hub('hub_customer', 'customer');
SELECT cdc_create_satellite('sat_customer', 'customer', 'hub_customer', attributes => '{name}');
SELECT key_of('TABLE sat_customer');
SELECT cdc_create_transform('shouted', $$
    SELECT h.id, upper(s.name) AS name FROM hub_customer_current h JOIN sat_customer_current s USING (customer_key)$$, '{id}');
SELECT count(*) > 0 AS applied FROM cdc_apply();
UPDATE customer SET name = 'Ama' WHERE id = 1;
DELETE FROM customer WHERE id = 2;
SELECT count(*) > 0 AS applied FROM cdc_apply();
INSERT INTO customer VALUES (2, 'Bea');
SELECT count(*) > 0 AS applied FROM cdc_apply();
SELECT id, name, valid_to = 'infinity' AS is_current FROM shouted_history ORDER BY id, valid_from;

SELECT name, count(v.*) AS differences FROM cdc.status s LEFT JOIN LATERAL cdc_verify(s.name) v ON true
WHERE kind = 'transform' GROUP BY 1 HAVING count(v.*) > 0;

-- A view gives nobody the history beneath it, and a transform shows no row that the view's owner can't see.
CREATE ROLE regress_query_analyst;
GRANT CREATE ON SCHEMA public TO regress_query_analyst;
GRANT SELECT ON named TO regress_query_analyst;
SET ROLE regress_query_analyst;
SELECT cdc_create_transform('peek', 'SELECT id, name FROM named');
SELECT cdc_create_transform('peek', 'SELECT t FROM results', '{t}');
CREATE VIEW own_visits AS SELECT id FROM visit;
RESET ROLE;
ALTER TABLE visit ENABLE ROW LEVEL SECURITY;
SELECT key_of('TABLE own_visits');
DROP OWNED BY regress_query_analyst;
DROP ROLE regress_query_analyst;
