-- Every form of query reads the past under cdc_set_as_of.
\i sql/include/as_of.sql
CREATE DOMAIN label AS text NOT NULL;
CREATE TABLE customer (gone int, id int PRIMARY KEY, name label, city text COLLATE "C");
ALTER TABLE customer DROP gone;
CREATE TABLE sale (id int PRIMARY KEY, customer int, amount int, twice int GENERATED ALWAYS AS (2 * amount) STORED);
CREATE TABLE event (id int, day int, note text, PRIMARY KEY (id, day)) PARTITION BY RANGE (day);
CREATE TABLE early PARTITION OF event FOR VALUES FROM (0) TO (10);
CREATE TABLE late (note text, day int NOT NULL, id int NOT NULL);
ALTER TABLE event ATTACH PARTITION late DEFAULT;
INSERT INTO customer VALUES (1, 'Amara', 'Lisbon'), (2, 'Bjorn', 'Bergen');
INSERT INTO sale VALUES (1, 1, 10), (2, 1, 0), (3, 2, 5);
INSERT INTO event VALUES (1, 1, 'a'), (2, 20, 'b');
SELECT cdc_enable_table('customer'), cdc_enable_table('sale', live_views => false), cdc_enable_table('event');
CREATE VIEW spent AS SELECT c.id, c.name, sum(amount) FROM customer c JOIN sale ON customer = c.id GROUP BY c.id;
CREATE VIEW fenced WITH (security_barrier, security_invoker) AS SELECT c FROM customer c;
CREATE FUNCTION sales_of(who int, least_amount int = 0) RETURNS SETOF sale LANGUAGE sql STABLE
    AS 'SELECT * FROM sale WHERE customer = who AND amount >= least_amount';
CREATE FUNCTION city_of(int) RETURNS text LANGUAGE sql STABLE PARALLEL SAFE RETURN (SELECT city FROM customer WHERE id = $1);
CREATE FUNCTION cities() RETURNS text LANGUAGE plpgsql AS $$ BEGIN RETURN string_agg(city, ' ' ORDER BY id) FROM customer; END $$;
UPDATE sale SET amount = 20 WHERE id = 2;
CALL mark('first');
UPDATE customer SET city = 'Porto' WHERE id = 1;
UPDATE sale SET amount = 0;
UPDATE event SET day = 30, note = '[moved' WHERE id = 1;
SELECT count(*) FROM cdc_apply();
CALL mark('second');
DELETE FROM customer WHERE id = 2;
INSERT INTO customer VALUES (3, 'Chen', 'Oslo');
ALTER TABLE customer ADD rank int DEFAULT 7;

CALL go('first');
SELECT cdc_get_as_of() = at('first');
TABLE customer;
SELECT * FROM spent ORDER BY id;
SELECT answer(q) FROM unnest(ARRAY[
    'TABLE fenced',
    'SELECT to_jsonb(c), pg_typeof(c), pg_typeof(name), collation for (city) FROM customer c WHERE id = 1',
    'SELECT n, c FROM generate_series(2, 3) n LEFT JOIN customer c ON id = n',
    'SELECT name FROM customer WHERE EXISTS (SELECT FROM sale WHERE customer = customer.id AND amount > 10)',
    'WITH RECURSIVE chain AS (SELECT id FROM sale WHERE amount = 10 UNION SELECT s.id FROM chain c JOIN sale s ON s.id = c.id + 1) TABLE chain',
    'SELECT city FROM customer EXCEPT SELECT city FROM ods.customer_live',
    'VALUES ((SELECT max(amount) FROM sale), city_of(1), cities())',
    'SELECT amount FROM customer c, sales_of(who => c.id)',
    'SELECT amount FROM sales_of((SELECT min(id) FROM customer WHERE city = ''Lisbon''))',
    'SELECT s FROM sales_of(2) s',
    'SELECT sales_of(2)',
    'SELECT city FROM ods.customer_as_of(at(''second''))',
    'SELECT id, tableoid::regclass FROM customer']) q;

-- A condition never meets the versions of other times, where the amounts are 0 and a note is no pattern.
SELECT count(*) FROM sale WHERE 100 / amount > 1;
SELECT count(*) FROM event WHERE 'a' ~ note;

-- A partition has the rows within its bounds, in its own order of columns.
SELECT answer('TABLE event') AS event, answer('TABLE early') AS early, answer('SELECT l FROM late l') AS late, answer('TABLE ONLY event') AS "only";
COPY late TO STDOUT;
COPY sale TO STDOUT;
COPY customer (city, id) TO STDOUT (FORMAT csv, HEADER, FORCE_QUOTE (city));
COPY (SELECT * FROM spent ORDER BY id) TO STDOUT;

-- What old rows lack.
SELECT error(q) FROM unnest(ARRAY['SELECT ctid FROM sale', 'SELECT (SELECT s.xmin) FROM sale s', 'SELECT tableoid FROM event',
                                  'SELECT s, tableoid FROM sale s', 'SELECT FROM sale TABLESAMPLE system (50)']) q;

-- Parallel workers get the instant, also for the functions that they call.
SET parallel_setup_cost = 0; SET parallel_tuple_cost = 0; SET min_parallel_table_scan_size = 0; SET parallel_leader_participation = off;
SELECT jsonb_path_exists(plan('SELECT sum(amount), min(city_of(customer)) FROM sale'), '$.**."Workers Launched" ? (@ > 0)');
SELECT sum(amount), max(city_of(customer)) FROM sale;
RESET parallel_setup_cost; RESET parallel_tuple_cost; RESET min_parallel_table_scan_size; RESET parallel_leader_participation;

CALL go('second');
SELECT cities(), answer('TABLE early') AS early, answer('TABLE late') AS late;

-- A later instant has all that the snapshot sees, with the transaction's own changes.
SELECT cdc_set_as_of(NULL);
BEGIN;
UPDATE customer SET city = 'Faro' WHERE id = 1;
SELECT cdc_set_as_of('infinity', true);
SELECT cities();
SELECT cdc_set_as_of(at('second'), true);
SELECT cities();
ROLLBACK;

-- The rewriting takes a column as its instant, too.
LOAD 'pg_cdc';
CREATE FUNCTION query_at_each(text) RETURNS text STRICT LANGUAGE c AS 'pg_cdc_test';
CREATE TEMP TABLE instants AS SELECT at FROM marks UNION ALL VALUES (timestamptz 'infinity');
SELECT query_at_each(format('SELECT string_agg(q::text, '' '' ORDER BY at, q::text) FROM instants, LATERAL (%s) q', q)) FROM unnest(ARRAY[
    'SELECT city FROM customer WHERE id < 3',
    'SELECT name, sum FROM spent',
    'SELECT id, (SELECT max(amount) FROM sales_of(c.id)) FROM customer c',
    'WITH e AS MATERIALIZED (TABLE late) SELECT count(*) FROM e']) q;

-- History indexes, and estimates from the table's statistics.
CREATE TABLE item (id int PRIMARY KEY, code text, kind int, doc json, secret text);
INSERT INTO item SELECT n, 'c' || n, n % 1000 FROM generate_series(1, 5000) n;
SELECT cdc_enable_table('item', excluded_columns => '{secret}');
CALL mark('items');
UPDATE item SET code = 'd' || id WHERE id % 2 = 0;
SELECT count(*) FROM cdc_apply();
SELECT cdc_create_history_index('item', '{Code}'), cdc_create_history_index('item', '{code}'), cdc_create_history_index('item', '{id}');
SELECT error(format('SELECT cdc_create_history_index(''item'', %L)', c))
FROM unnest(ARRAY['{}', NULL, '{nothing}', '{secret}', '{code, code}', '{doc}', '{NULL}']) c;
ALTER TABLE item RENAME code TO sku;
ALTER TABLE item ALTER sku TYPE varchar(20);
SELECT indexdef FROM pg_indexes WHERE tablename LIKE 'item\_\_%' ORDER BY 1;
ANALYZE;
CALL go('items');
SELECT id FROM item WHERE sku IN ('c7', 'c8', 'd8') ORDER BY id;
SELECT jsonb_path_query_array(plan($$SELECT id FROM item WHERE sku = 'c8'$$), 'strict $.**."Index Name"');
SELECT p->>'Actual Rows' LIKE '5000%' AS right, (p->>'Plan Rows')::float BETWEEN 2500 AND 10000 AS estimated
FROM plan('SELECT FROM item a JOIN item b ON b.id = a.kind + 1 JOIN item c ON c.sku = a.sku') p;
-- Closed versions without statistics don't scare the planner off a hash join.
SELECT cdc_set_as_of(NULL);
DELETE FROM pg_statistic WHERE starelid = 'ods_internal.item__prior'::regclass;
CALL go('items');
SELECT jsonb_path_query_array(plan('SELECT a.sku, b.sku FROM item a JOIN item b USING (id)'), 'strict $.**."Node Type" ? (@ like_regex "Join|Loop")');
SELECT (plan('SELECT DISTINCT kind FROM item')->>'Plan Rows')::float BETWEEN 900 AND 1100 AS estimated;
SELECT cdc_set_as_of(NULL);
ALTER TABLE item ALTER sku TYPE json USING to_json(sku);
ALTER TABLE item DROP sku;
SELECT (SELECT count(*) FROM cdc_apply()), (SELECT count(*) FROM cdc_verify('item'));
