-- Restating: a transform's past is computed again, only what differs is written, and its readers follow.
\i sql/include/keeping.sql
SET TimeZone = 'UTC';
CREATE TABLE sale (id int PRIMARY KEY, shop int, amount numeric);
INSERT INTO sale VALUES (1, 1, 10), (2, 2, 20), (3, NULL, 5);
SELECT cdc_enable_table('sale');
SELECT settled();
UPDATE sale SET amount = 11 WHERE id = 1;
DELETE FROM sale WHERE id = 2;
INSERT INTO sale VALUES (2, 2, 20);
UPDATE sale SET amount = 11.0 WHERE id = 1;

-- The first fill has the past.
SELECT cdc_create_transform('dw.totals', 'SELECT shop, sum(amount) AS total FROM sale GROUP BY shop'),
       cdc_create_transform('dw.plain', 'SELECT shop, sum(amount) AS total FROM sale GROUP BY shop', history => false);
SELECT settled();
SELECT cdc_create_transform('dw.grand', 'SELECT 1 AS id, sum(total) AS total FROM dw.totals', '{id}');
SELECT cdc_create_dimension('dw.dim_grand', 'dw.grand'), cdc_create_consumer('reader', '{dw.totals}');
SELECT settled(), rebuilt();
SELECT story('dw.totals', 'shop');
SELECT story('dw.grand');

-- A replacement leaves the versions that are right, and the consumer gets the difference before the next change.
SELECT xmin AS kept FROM ods_internal.dw_totals__current WHERE shop IS NULL \gset
SELECT cdc_create_transform('dw.totals', 'SELECT shop, sum(least(amount, 15)) AS total FROM sale GROUP BY shop', replace => true);
UPDATE sale SET amount = 1 WHERE id = 2;
SELECT settled(), rebuilt();
SELECT xmin = :'kept' AS is_kept FROM ods_internal.dw_totals__current WHERE shop IS NULL;
SELECT story('dw.totals', 'shop');
SELECT story('dw.grand');
SELECT string_agg(total::text, ' ' ORDER BY start_date) FROM dw.dim_grand WHERE id = 1;
SELECT consume('reader', 'dw_totals', 'shop, total');

-- An import gives them all an earlier past, here together with changes that are not yet applied.
CREATE TABLE sale_past (id int, shop int, amount numeric, valid_from timestamptz, valid_to timestamptz);
INSERT INTO sale_past VALUES (1, 1, 3, '2020-01-01', '2021-01-01'), (1, 1, 10, '2021-01-01', NULL), (9, 9, 9, '2020-06-01', '2020-07-01');
SELECT cdc_import_history('sale', 'sale_past');
UPDATE sale SET amount = 2 WHERE id = 2;
UPDATE sale SET amount = 3 WHERE id = 2;
SELECT settled(), rebuilt();
SELECT story('dw.totals', 'shop');
SELECT * FROM dw.grand_as_of('2020-06-15');
SELECT string_agg(total::text, ' ' ORDER BY start_date) FROM dw.dim_grand WHERE id = 1;
SELECT consume('reader', 'dw_totals', 'shop, total');

-- Versions that are older than the input's history stay.
SELECT cdc_alter('sale', 'retention', '0'), cdc_alter('sale', 'history_retention', '0');
SELECT FROM cdc_cleanup();
SELECT count(*) AS versions FROM ods.sale_history;
SELECT rebuilt();
SELECT cdc_create_transform('dw.totals', 'SELECT shop, sum(amount) + 100 AS total FROM sale WHERE shop > 0 GROUP BY shop', replace => true);
SELECT settled(), rebuilt();
SELECT story('dw.totals', 'shop');
SELECT * FROM dw.plain ORDER BY shop;

-- A model that lags is recomputed where it stands, and later gets the restated versions, which have no changes.
CREATE TABLE stock (id int PRIMARY KEY, was int, is_now int);
CREATE TABLE label (id int PRIMARY KEY, label text);
INSERT INTO stock VALUES (1, 3, 1);
\o /dev/null
SELECT cdc_enable_table('label'), cdc_create_transform('dw.stock', 'SELECT id, was AS n FROM stock'), settled();
SELECT cdc_create_dimension('dw.dim_stock', 'dw.stock'), cdc_create_transform('dw.twice', 'SELECT id, 2 * n AS n FROM dw.stock'),
       cdc_create_dimension('dw.dim_labeled', 'dw.stock', attributes => '{n, label.label}', lookups => '{label ON label.id = stock.id}');
SELECT settled(), cdc_pause('dw.dim_stock'), cdc_pause('dw.twice'), cdc_pause('label');
INSERT INTO label VALUES (2, 'holds the dimension back');
UPDATE stock SET is_now = 2;
UPDATE stock SET is_now = 3;
SELECT FROM cdc_apply();
SELECT cdc_create_transform('dw.stock', 'SELECT id, is_now AS n FROM stock', replace => true);
SELECT FROM cdc_apply();
SELECT cdc_rebuild('dw.dim_stock'), cdc_rebuild('dw.twice');
\o
SELECT * FROM dw.twice_as_of(now());
SELECT cdc_resume('dw.dim_stock'), cdc_resume('dw.twice'), cdc_resume('label');
SELECT settled();
SELECT story('dw.twice');
SELECT string_agg(n::text, ' ' ORDER BY start_date) FROM dw.dim_stock WHERE id = 1;
SELECT string_agg(n::text, ' ' ORDER BY start_date) FROM dw.dim_labeled WHERE id = 1;

-- A remote table's change may be older than a local one that is applied.
SELECT current_database() AS shop, current_setting('unix_socket_directories') AS host, current_setting('port') AS port \gset
CREATE DATABASE transform_warehouse;
CREATE TABLE rate (id int PRIMARY KEY, rate int);
INSERT INTO rate VALUES (1, 2);
SELECT cdc_enable_table('rate');
\c transform_warehouse
CREATE EXTENSION pg_cdc;
CREATE EXTENSION postgres_fdw;
\i sql/include/keeping.sql
CREATE SERVER shop FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host :'host', port :'port', dbname :'shop');
CREATE USER MAPPING FOR CURRENT_USER SERVER shop OPTIONS (user :'USER');
IMPORT FOREIGN SCHEMA public LIMIT TO (rate) FROM SERVER shop INTO public;
CREATE TABLE price (id int PRIMARY KEY, price int);
INSERT INTO price VALUES (1, 10);
SELECT cdc_enable_table('rate', capture => 'remote'), cdc_enable_table('price');
SELECT cdc_create_transform('dw.cost', 'SELECT id, price * rate AS cost FROM price JOIN rate USING (id)', '{id}'), settled();
SELECT cdc_create_consumer('reader', '{dw.cost}'), cdc_create_dimension('dw.dim_cost', 'dw.cost'), settled();
\c :shop
UPDATE rate SET rate = 3;
UPDATE rate SET rate = 4;
SELECT FROM cdc_scan();
\c transform_warehouse
SET search_path = public, test;
UPDATE price SET price = 11;
SELECT settled();
SELECT consume('reader', 'dw_cost', 'id, cost');
\c :shop
UPDATE rate SET rate = 5;
\c transform_warehouse
SET search_path = public, test;
UPDATE price SET price = 12;
SELECT FROM cdc_apply();
SELECT story('dw.cost');
\c :shop
SELECT FROM cdc_scan();
\c transform_warehouse
SET search_path = public, test;
SELECT settled(), rebuilt();
SELECT story('dw.cost');
SELECT string_agg(cost::text, ' ' ORDER BY start_date) FROM dw.dim_cost WHERE id = 1;
SELECT consume('reader', 'dw_cost', 'id, cost');
\c :shop
DROP DATABASE transform_warehouse WITH (FORCE);
