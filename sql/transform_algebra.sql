-- The corners of the algebra: values that are equal but not alike, sums that can't be undone, failing expressions in
-- every kind of operator, what is refused, and what cdc_explain says.
CREATE SCHEMA algebra;
SET search_path = algebra, public;
CREATE TABLE shop (id int PRIMARY KEY, region text, code text);
CREATE TABLE sale (id int PRIMARY KEY, shop int, amount numeric, units int, note text);
INSERT INTO shop VALUES (1, 'north', '1'), (2, 'north', '2'), (3, NULL, '3');
INSERT INTO sale VALUES (1, 1, 1.5, 1, 'a $1'), (2, 1, 2.25, 2, 'b'), (3, 2, 1.50, 4, NULL), (4, 3, 7, 1, 'd');

CREATE TABLE queries (name text, query text, key text[]);
INSERT INTO queries VALUES
    ('sums', 'SELECT shop, sum(amount), avg(amount), max(amount) FROM sale GROUP BY shop', NULL),
    ('by_amount', 'SELECT amount, count(*) FROM sale GROUP BY amount', NULL),
    ('whole_rows', $$SELECT h.id, jsonb_agg(to_jsonb(s) ORDER BY s.id) AS sales, '$2' || min(s.note) AS note
                     FROM shop h LEFT JOIN (SELECT id, shop, note, 1 AS one FROM sale) s ON s.shop = h.id GROUP BY h.id$$, NULL),
    ('latest', 'SELECT id, (SELECT amount FROM sale WHERE shop = h.id ORDER BY id DESC LIMIT 1) FROM shop h', NULL),
    ('best', 'SELECT h.id, s.id AS sale FROM shop h
              LEFT JOIN sale s ON s.shop = h.id AND s.id = (SELECT max(id) FROM sale WHERE shop = h.id)', '{id}'),
    ('bands', $$SELECT s.id, b.name FROM sale s
                FULL JOIN (VALUES (1, 'one'), (2, 'two'), (9, 'nine')) b (units, name) USING (units)$$, '{id, name}'),
    ('shares', 'SELECT h.id, t.total FROM shop h JOIN (SELECT shop, sum(12 / units) AS total FROM sale GROUP BY shop) t
                ON t.shop = h.id % 10', NULL),
    ('filtered', 'SELECT shop, count(*) FROM sale WHERE 12 / units > 2 GROUP BY shop', NULL),
    ('ranked', 'SELECT id, rank() OVER (PARTITION BY shop ORDER BY 12 / units) FROM sale', NULL),
    ('coded', 'SELECT s.id, h.region FROM sale s JOIN shop h ON h.code::int = s.shop', '{id}'),
    ('single', 'SELECT id, (SELECT note FROM sale WHERE shop = h.id AND units = 4) FROM shop h', NULL),
    ('guarded', 'SELECT shop, sum(12 / units) FILTER (WHERE units <> 0),
                        min(CASE WHEN units > 0 THEN (SELECT 1 / units FROM shop WHERE id = 1) END) FROM sale GROUP BY shop', NULL);
SELECT count(cdc_create_transform('algebra.' || name, query, key)) FROM queries;
CREATE VIEW differences AS SELECT name, v.* FROM queries, cdc_verify('algebra.' || name) v;
CREATE VIEW errors AS SELECT name, last_error FROM cdc.status WHERE state = 'error' ORDER BY name;
SET client_min_messages = error;
SELECT count(*) > 0 AS applied FROM cdc_apply();
SELECT * FROM whole_rows ORDER BY id;

-- A sum loses the scale of a value that leaves it, and recovers from NaN and infinity.
DELETE FROM sale WHERE id = 2;
INSERT INTO sale VALUES (5, 1, 'NaN', 1, 'e');
UPDATE sale SET amount = 'Infinity' WHERE id = 5;
UPDATE sale SET amount = 1.500 WHERE id = 5;
DELETE FROM sale WHERE id = 1;
DELETE FROM sale WHERE id = 5;
SELECT count(*) > 0 AS applied FROM cdc_apply();
SELECT sum, avg, max FROM sums_history WHERE shop = 1 ORDER BY valid_from;

-- A group shows the value whose text sorts first, of those that it has at the time.
SELECT amount, count FROM by_amount_history WHERE amount = 1.5 ORDER BY valid_from;
SELECT * FROM differences;

-- A failing expression stops the keys that depend on it, and no others.
INSERT INTO sale VALUES (6, 2, 1, 0, 'f'), (7, 3, 1, 2, 'g');
INSERT INTO sale VALUES (8, 2, 1, 4, 'h');
UPDATE shop SET code = 'three' WHERE id = 3;
SELECT count(*) > 0 AS applied FROM cdc_apply();
SELECT * FROM errors;
SELECT * FROM filtered ORDER BY shop;
SELECT * FROM ranked ORDER BY id;
SELECT * FROM guarded ORDER BY shop;

-- The running totals of a group that has failed are no answer for a change on the other side of a join.
INSERT INTO shop VALUES (12, 'south', '12'), (13, 'south', '13');
SELECT count(*) > 0 AS applied FROM cdc_apply();
SELECT * FROM shares ORDER BY id;

DELETE FROM sale WHERE id IN (3, 6);
UPDATE shop SET code = '3' WHERE id = 3;
SELECT count(*) > 0 AS applied FROM cdc_apply();
SELECT * FROM errors;
SELECT * FROM differences;
SELECT * FROM best ORDER BY id;
SELECT * FROM bands ORDER BY id, name;

-- A large transaction is joined in one go, and a shop gains and loses its only sales in it.
CREATE TABLE visit (id int PRIMARY KEY, shop int);
SELECT cdc_create_transform('algebra.visits',
    'SELECT h.id, count(*) AS rows, count(v.id) FROM shop h LEFT JOIN visit v ON v.shop = h.id GROUP BY h.id');
SELECT count(*) > 0 AS applied FROM cdc_apply('algebra.visits');
INSERT INTO visit SELECT n, n % 3 FROM generate_series(1, 6000) n;
UPDATE visit SET shop = shop + 1;
SELECT count(*) > 0 AS applied FROM cdc_apply('algebra.visits');
UPDATE visit SET shop = 99 WHERE shop = 1;
SELECT count(*) > 0 AS applied FROM cdc_apply('algebra.visits');
SELECT id, rows, count FROM visits_history WHERE id <= 3 ORDER BY id, valid_from;
RESET client_min_messages;

-- What can't be kept at each commit is named.
SELECT cdc_create_transform('algebra.refused', 'SELECT id FROM sale ORDER BY id LIMIT 2');
\set VERBOSITY terse
SELECT cdc_create_transform('algebra.refused',
    'WITH RECURSIVE r (id) AS (SELECT id FROM shop UNION SELECT id / 2 FROM r) SELECT id FROM r', '{id}');
SELECT cdc_create_transform('algebra.refused', 'SELECT shop, count(*) FROM sale GROUP BY ROLLUP (shop)', '{shop}');
SELECT cdc_create_transform('algebra.refused', 'SELECT id, generate_series(1, units) AS n FROM sale', '{id, n}');
SELECT cdc_create_transform('algebra.refused', 'SELECT id, n FROM sale, generate_series(1, units) n', '{id, n}');
SELECT cdc_create_transform('algebra.refused',
    'SELECT id, n FROM shop h, LATERAL (SELECT count(*) AS n FROM sale WHERE shop = h.id) s', '{id}');
\set VERBOSITY default

\pset format unaligned
SELECT cdc_explain('algebra.shares');
SELECT cdc_explain('algebra.coded');
SELECT cdc_explain('algebra.ranked');
SELECT cdc_explain('algebra.single');

-- A group's values may be longer than an index takes. The result's own key may not, and is bad data while it is.
CREATE TABLE page (id int PRIMARY KEY, body text, words tsvector);
INSERT INTO page VALUES (1, 'short', 'a'), (2, NULL, NULL);
TRUNCATE queries;
INSERT INTO queries VALUES
    ('bodies', 'SELECT count(*) FROM (SELECT body FROM page UNION SELECT note FROM sale) b', NULL),
    ('copies', 'SELECT id, n FROM page JOIN (SELECT body, count(*) AS n FROM page GROUP BY body) c USING (body)', NULL),
    ('lengths', 'SELECT length(words), count(*) FROM page GROUP BY words', '{length}'),
    ('by_body', 'SELECT body, count(*) FROM page GROUP BY body', NULL);
SELECT count(cdc_create_transform('algebra.' || name, query, key)) FROM queries;
SET client_min_messages = error;
SELECT count(*) > 0 AS applied FROM cdc_apply();
INSERT INTO page SELECT id, body, body::tsvector
FROM generate_series(3, 4) id, (SELECT string_agg(md5(n::text), ' ') AS body FROM generate_series(1, 300) n) long;
INSERT INTO page VALUES (5, 'short', 'a');
SELECT count(*) > 0 AS applied FROM cdc_apply();
SELECT name, right(last_error, 30) FROM errors;
SELECT * FROM by_body ORDER BY body;
SELECT * FROM copies ORDER BY id;
DELETE FROM page WHERE id = 3;
SELECT count(*) > 0 AS applied FROM cdc_apply();
SELECT * FROM lengths ORDER BY length;
DELETE FROM page WHERE id = 4;
SELECT count(*) > 0 AS applied FROM cdc_apply();
SELECT * FROM errors;
SELECT * FROM differences;

-- Anonymous rows, a domain that takes no NULL, an array from a subquery, and more totals than a table can have.
CREATE DOMAIN code AS int NOT NULL;
TRUNCATE queries;
INSERT INTO queries VALUES
    ('pairs', 'SELECT count(*) FROM (SELECT DISTINCT (shop, units) FROM sale) s', NULL),
    ('codes', 'SELECT id, n FROM shop FULL JOIN (SELECT units::code AS id, count(*) AS n FROM sale GROUP BY 1) s USING (id)', '{id}'),
    ('among', 'SELECT id, id = ANY ((SELECT array_agg(units) FROM sale)::int[]) AS is_among FROM shop', NULL);
INSERT INTO queries SELECT 'pivot', format('SELECT %s FROM sale', string_agg(format('sum(amount + %s) AS s%1$s', n), ', '))
FROM generate_series(1, 410) n;
SELECT count(cdc_create_transform('algebra.' || name, query, key)) FROM queries;
INSERT INTO sale VALUES (20, 1, 1, 3, 'i'), (21, NULL, 1, 50, 'j');
DELETE FROM sale WHERE units = 2;
SELECT count(*) > 0 AS applied FROM cdc_apply();
SELECT * FROM errors;
SELECT * FROM differences;
SELECT * FROM codes FULL JOIN among USING (id), pairs ORDER BY id;
SELECT cdc_create_transform('algebra.refused', 'SELECT id, (pair).f1 FROM (SELECT id, (shop, units) AS pair FROM sale) s');
SELECT cdc_create_transform('algebra.refused', 'SELECT shop, (array_agg(s ORDER BY id))[1].note FROM sale s GROUP BY shop');

-- A table that is enabled, indexed and written in one transaction is loaded again at the commit.
CREATE TABLE word (id int PRIMARY KEY, spelling text, weight numeric);
INSERT INTO word SELECT n, 'w' || n, n FROM generate_series(1, 3000) n;
BEGIN;
SELECT cdc_create_transform('algebra.alike', 'SELECT a.id FROM word a JOIN word b USING (spelling)', '{id}'),
       cdc_create_transform('algebra.as_heavy', 'SELECT a.id FROM word a JOIN word b USING (weight)', '{id}');
INSERT INTO word VALUES (0, 'w0', 0);
COMMIT;
SELECT count(*) > 0 AS applied FROM cdc_apply();
SELECT count(*) FROM alike JOIN as_heavy USING (id);

-- count() leaves a literal without a type.
SELECT cdc_create_transform('algebra.counted', $$
    SELECT count('x') AS every_row, count(NULL) AS no_row, count('x') FILTER (WHERE id < 3) AS some_rows FROM word$$);
SELECT count(*) > 0 AS applied FROM cdc_apply('algebra.counted');
INSERT INTO word VALUES (-1, 'w-1', -1);
SELECT count(*) > 0 AS applied FROM cdc_apply();
TABLE counted;
