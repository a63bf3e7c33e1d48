-- A transform reads an input's changes from its change rows or from its versions, and only where it has all values.
\set SHOW_CONTEXT never
\i sql/include/store.sql
\i sql/include/audit.sql
SET search_path = public, test;
SET TimeZone = 'UTC';
SET DateStyle = ISO;
CREATE FUNCTION apply() RETURNS void LANGUAGE sql AS 'SELECT NULL::void FROM cdc_apply()';
CREATE FUNCTION totals_of(history regclass) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    totals text;
BEGIN
    EXECUTE format('SELECT string_agg(coalesce(total::text, ''none''), '' '' ORDER BY valid_from) FROM %s', history) INTO totals;
    RETURN totals;
END $$;

-- An imported past, changes that have expired, and changes that are retained.
CREATE TABLE item (id int PRIMARY KEY, price int, code text, note text);
INSERT INTO item VALUES (1, 10, 'x'), (2, 20, '2');
SELECT cdc_enable_table('item');
CREATE TABLE item_past AS
    SELECT 1 AS id, price, '1' AS code, NULL::text AS note, make_timestamptz(2020, price, 1, 0, 0, 0) AS since,
           CASE WHEN price < 3 THEN make_timestamptz(2020, price + 1, 1, 0, 0, 0) END AS until
    FROM generate_series(1, 3) price;
SELECT cdc_import_history('item', 'item_past', valid_from => 'since', valid_to => 'until') > 0 AS imported;
UPDATE item SET price = 11, code = '1' WHERE id = 1;
DELETE FROM item WHERE id = 2;
SELECT apply();
CALL expire('item');
INSERT INTO item VALUES (2, 5, '2');
UPDATE item SET note = 'unread';
SELECT cdc_create_transform('priced', 'SELECT sum(price) AS total FROM item');
SELECT apply();
SELECT totals_of('priced_history'), (SELECT total FROM priced_as_of('2020-02-15'));

-- What has changed while capture was off takes effect when that is found.
SELECT cdc_disable_table('item');
UPDATE item SET price = 6 WHERE id = 2;
SELECT cdc_enable_table('item', retention => NULL);
SELECT apply();
SELECT totals_of('priced_history');

-- A history begins after the last value that has no form in its column's type, and when a column's values are first read.
ALTER TABLE item ALTER code TYPE int USING code::int;
ALTER TABLE item ADD stock int DEFAULT 7 + 0 * random();
SELECT cdc_create_transform('coded', 'SELECT sum(code) AS total FROM item');
SELECT cdc_create_transform('stocked', 'SELECT sum(stock) AS total FROM item');
SELECT apply();
SELECT totals_of('coded_history'), totals_of('stocked_history');
SELECT * FROM cdc_verify('priced') UNION ALL SELECT * FROM cdc_verify('coded') UNION ALL SELECT * FROM cdc_verify('stocked');

-- A change costs a few lookups, however many rows the input has and however many versions its key.
CREATE TABLE rate (id int PRIMARY KEY, value int);
CREATE TABLE payment (id int PRIMARY KEY, rate_id int, amount int);
INSERT INTO rate SELECT id, 1 FROM generate_series(1, 5000) id;
INSERT INTO payment SELECT id, id, 1 FROM generate_series(1, 5000) id;
SELECT cdc_enable_table('rate'), cdc_enable_table('payment');
CREATE TABLE rate_past AS
    SELECT 1 AS id, n AS value, timestamptz '2020-01-01' + n * interval '1 hour' AS since,
           timestamptz '2020-01-01' + (n + 1) * interval '1 hour' AS until
    FROM generate_series(1, 5000) n;
SELECT cdc_import_history('rate', 'rate_past', valid_from => 'since', valid_to => 'until') > 0 AS imported;
SELECT cdc_create_transform('converted', 'SELECT p.id, amount * value AS total FROM payment p JOIN rate r ON r.id = rate_id');
SELECT apply();
ANALYZE;
UPDATE rate SET value = 2 WHERE id = 1;
UPDATE payment SET amount = 3 WHERE id = 1;
UPDATE rate SET value = 4 WHERE id = 1;
SELECT FROM pg_stat_force_next_flush();
BEGIN;
SELECT apply();
SELECT sum(seq_tup_read + idx_tup_fetch) < 100 AS reads_few_rows FROM pg_stat_xact_all_tables
WHERE relname ~ '(rate|payment)__(current|prior)';
COMMIT;
SELECT total FROM converted_history WHERE id = 1 ORDER BY valid_from;

-- Many changes are found by one pass over the versions.
UPDATE payment SET amount = amount + 1;
DELETE FROM payment WHERE id > 4000;
SELECT apply();
SELECT count(*), sum(total), (SELECT count(*) FROM converted_history) AS versions FROM converted;

-- A table of another database has that database's commit times.
SELECT current_database() AS shop, current_setting('unix_socket_directories') AS host, current_setting('port') AS port \gset
CREATE TABLE sale (id int PRIMARY KEY, amount int);
INSERT INTO sale VALUES (1, 1);
SELECT cdc_enable_table('sale');
CREATE DATABASE transform_warehouse;
\c transform_warehouse
CREATE EXTENSION pg_cdc;
CREATE EXTENSION postgres_fdw;
CREATE SERVER shop FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host :'host', port :'port', dbname :'shop');
CREATE USER MAPPING FOR CURRENT_USER SERVER shop OPTIONS (user :'USER');
IMPORT FOREIGN SCHEMA public LIMIT TO (sale) FROM SERVER shop INTO public;
SELECT cdc_enable_table('sale', capture => 'remote');
SELECT cdc_create_transform('sold', 'SELECT sum(amount) AS total FROM sale');
SELECT count(*) > 0 AS applied FROM cdc_apply();
\c :shop
INSERT INTO sale VALUES (2, 2);
UPDATE sale SET amount = 4 WHERE id = 1;
SELECT FROM cdc_scan();
\c transform_warehouse
SELECT count(*) > 0 AS applied FROM cdc_apply();
\c :shop
DELETE FROM sale WHERE id = 2;
SELECT FROM cdc_scan();
\c transform_warehouse
SELECT count(*) > 0 AS applied FROM cdc_apply();
SELECT total, valid_from IN (SELECT hdr__from_timestamp FROM ods.sale_history) AS has_remote_time
FROM sold_history ORDER BY valid_from;
\c :shop
DROP DATABASE transform_warehouse WITH (FORCE);
