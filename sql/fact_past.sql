-- Lookups AS OF event_time, and facts that are kept when their source rows go. See also paces_facts.sql.
\i sql/include/store.sql
\i sql/include/models.sql
SET client_min_messages = warning;
CREATE TABLE shop (id int PRIMARY KEY, name text, since date);
CREATE TABLE product (id int PRIMARY KEY, cost int, maker text);
CREATE TABLE sale (id int PRIMARY KEY, shop_id int, product_id int, at timestamptz, amount int);
INSERT INTO shop VALUES (1, 'first', '2000-01-01');
INSERT INTO product VALUES (1, 10, 'ann'), (2, 20, 'bob');
INSERT INTO sale VALUES (1, 1, 1, '2010-01-01', 1), (2, 1, 2, '2020-01-01', 2), (3, 1, 1, now(), 4), (4, 1, 1, '2100-01-01', 8);
SELECT cdc_create_dimension('dw.dim_shop', 'shop', attributes => '{name}', effective_time => 'since');
SELECT cdc_create_transform('dw.doubled', 'SELECT id, cost * 2 AS cost FROM product');
CREATE FUNCTION declare(more text[] = '{}', keep_after interval = '1 year', replace boolean = false, sums boolean = false) RETURNS text
RETURN cdc_create_fact('dw.fact_sale', 'sale', '{dw.dim_shop(shop_id)}', '{amount, product.cost, d.cost AS doubled}'::text[] || more,
    event_time => 'at', keep_after => keep_after, replace => replace, aggregate => sums,
    lookups => '{product AS OF event_time ON product.id = product_id, dw.doubled AS d AS OF event_time ON d.id = product_id}');
SELECT declare();
SELECT cdc_create_cube('dw.sales', 'dw.fact_sale');
CREATE VIEW facts AS
SELECT f.id, amount, cost, doubled, d.name, source_deleted_at IS NOT NULL AS is_kept FROM dw.fact_sale f LEFT JOIN dw.dim_shop d USING (shop_key) ORDER BY 1;
SELECT settled();

-- Only the sale that is still ahead follows a new cost.
UPDATE product SET cost = 11 WHERE id = 1;
SELECT settled();
TABLE facts;

-- A late delete is housekeeping, and an early one a correction. The product's versions don't expire.
DELETE FROM sale WHERE id <= 3;
SELECT settled();
SELECT expire_history() AS closed_versions;
SELECT name, detail FROM cdc.status WHERE detail ~ 'cleanup' ORDER BY 1;
SELECT cdc_rebuild('dw.fact_sale');
SELECT declare('{amount * 2 AS twice}', replace => true);
SELECT settled();
TABLE facts;
SELECT * FROM cdc_query_cube('dw.sales', '{}', '{amount}');

-- Kept facts follow a version that is slotted in, and one that goes.
UPDATE shop SET name = 'second', since = '2015-01-01';
SELECT settled();
TABLE facts;
UPDATE shop SET name = 'first';
SELECT settled();
TABLE facts;

-- A key that returns takes the kept fact's place. Forgetting reaches a kept fact and what it has looked up.
INSERT INTO sale VALUES (1, 1, 1, '2010-01-01', 16);
DELETE FROM product WHERE id = 2;
SELECT cdc_forget('product', '{2}') > 0 AS forgot;
SELECT settled();
TABLE facts;
SELECT declare('{amount * 2 AS twice}', replace => true, sums => true);
SELECT cdc_forget('sale', '{2}') > 0 AS forgot;
SELECT settled();
TABLE facts;
SELECT * FROM cdc_query_cube('dw.sales', '{}', '{amount}');

-- Purging can't reach what kept facts have looked up in a transform.
CREATE TABLE maker (id int PRIMARY KEY, rating int);
SELECT cdc_create_transform('dw.ratings', 'SELECT id, rating FROM maker');
SELECT cdc_create_fact('dw.fact_rated', 'sale', '{dw.dim_shop(shop_id)}', '{r.rating}', on_delete => 'ignore',
    lookups => '{dw.ratings AS r ON r.id = product_id}');
SELECT settled();
BEGIN;
ALTER TABLE maker DROP rating;
SELECT cdc_purge_column('maker', 'rating');
ROLLBACK;
-- Nor can forgetting, where the transform has no key to name.
INSERT INTO maker VALUES (1, 5);
SELECT cdc_create_transform('dw.best', 'SELECT max(rating) AS rating FROM maker');
SELECT cdc_create_fact('dw.fact_best', 'sale', '{dw.dim_shop(shop_id)}', '{b.rating}', on_delete => 'ignore',
    lookups => '{dw.best AS b ON true}');
DELETE FROM maker;
SELECT settled();
SELECT cdc_forget('maker', '{1}');
SELECT cdc_drop('dw.best', cascade => true, drop_data => true);
SELECT cdc_drop('dw.ratings', cascade => true, drop_data => true);

-- A new cost reads none of the product's past sales.
INSERT INTO sale SELECT g, 1, 1, '2020-01-01', 1 FROM generate_series(10, 2000) g;
SELECT settled();
UPDATE product SET cost = 12;
BEGIN;
CREATE TEMP VIEW rows_read AS SELECT sum(seq_tup_read + idx_tup_fetch) AS n FROM pg_stat_xact_user_tables WHERE relname ~ 'sale';
SELECT n AS before FROM rows_read \gset
SELECT count(*) > 0 AS applied FROM cdc_apply();
SELECT n - :before < 200 AS is_cheap FROM rows_read;
COMMIT;
SELECT cost, count(*) FROM facts GROUP BY 1 ORDER BY 1;

-- Refusals.
\set VERBOSITY terse
SELECT declare('{amount * 2 AS twice}', '2 years');
SELECT declare(keep_after => '-1 day', replace => true);
SELECT cdc_create_fact('dw.f', 'sale', '{dw.dim_shop(shop_id)}', keep_after => '1 day', on_delete => 'ignore');
SELECT cdc_create_fact('dw.f', 'sale', '{dw.dim_shop(shop_id)}', delete_when => 'amount');
SELECT cdc_create_fact('dw.f', 'sale', '{dw.dim_shop(shop_id)}', event_time => 'shop.since',
    lookups => '{product AS OF event_time ON product.id = product_id, shop ON shop.id = product.cost}');
SELECT cdc_create_fact('dw.f', 'sale', '{dw.dim_shop(shop_id)}', lookups => '{product AS OF at ON product.id = product_id}');
SELECT cdc_create_dimension('dw.d', 'sale', lookups => '{product AS OF event_time ON product.id = product_id}');
