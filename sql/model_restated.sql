-- No fact or cell points at a version that its dimension has lost, whether or not it is applied afterwards.
\i sql/include/store.sql
\i sql/include/models.sql

CREATE TABLE shop (id int PRIMARY KEY, city text, since date, region int);
CREATE TABLE region (id int PRIMARY KEY, name text);
CREATE TABLE sale (id int PRIMARY KEY, shop int, amount numeric);
INSERT INTO shop VALUES (1, 'Lisbon', '2020-01-01', 1);
SELECT cdc_create_dimension('dw.dim_shop', 'shop');
SELECT cdc_create_fact('dw.fact_sale', 'sale', '{dw.dim_shop(shop)}', '{amount}');
SELECT cdc_create_fact('dw.fact_sum', 'sale', '{dw.dim_shop(shop)}', '{amount}', aggregate => true);
SELECT cdc_create_cube('dw.cube', 'dw.fact_sale');

-- A cube that has yet to be filled says why.
SELECT * FROM cdc_query_cube('dw.cube', '{}');
\echo :LAST_ERROR_SQLSTATE
SELECT cdc_pause('dw.fact_sale');
SELECT cdc_cube_sql('dw.cube', '{}');
SELECT cdc_resume('dw.fact_sale');

INSERT INTO sale VALUES (1, 1, 10);
UPDATE shop SET city = 'Porto';
INSERT INTO sale VALUES (2, 1, 20);
SELECT settled();
CREATE FUNCTION test.totals(OUT star numeric, OUT sums numeric, OUT cells text) LANGUAGE sql AS $$
    SELECT (SELECT sum(amount) FROM dw.fact_sale JOIN dw.dim_shop USING (shop_key)),
           (SELECT sum(amount) FROM dw.fact_sum JOIN dw.dim_shop USING (shop_key)),
           (SELECT string_agg(concat(members[1], ' ', value), ', ') FROM cdc_query_cube('dw.cube', '{shop.city}')) $$;
SELECT * FROM totals();
SELECT cdc_create_dimension('dw.dim_shop', 'shop', type1 => '{city}', replace => true);
SELECT * FROM totals();

-- A paused fact is restated, and takes in no new sale.
SELECT cdc_pause('dw.fact_sale'), cdc_pause('dw.fact_sum'), cdc_pause('dw.cube');
INSERT INTO sale VALUES (3, 1, 40);
SELECT count(*) FROM cdc_apply();
SELECT cdc_create_dimension('dw.dim_shop', 'shop', replace => true);
SELECT * FROM totals();

-- A definition that reads another table is computed at the next apply.
SELECT cdc_create_dimension('dw.dim_shop', 'shop', attributes => '{city, name}', type1 => '{city}',
                            lookups => '{region ON region.id = shop.region}', replace => true);
SELECT * FROM totals();
SELECT count(*) > 0 FROM cdc_apply();
SELECT * FROM totals();

-- A rebuild removes a version, and so does a correction under business time.
SELECT cdc_create_dimension('dw.dim_shop', 'shop', attributes => '{city}', effective_time => 'since', replace => true);
UPDATE shop SET city = 'Faro', since = '2021-01-01';
SELECT count(*) > 0 FROM cdc_apply();
UPDATE dw.dim_shop SET start_date = start_date + interval '1 day';
SELECT cdc_rebuild('dw.dim_shop');
SELECT * FROM totals();
UPDATE shop SET city = 'Porto';
SELECT count(*) > 0 FROM cdc_apply();
SELECT * FROM totals();

-- A fact whose reference no longer fits is left with the unknown member until it is replaced.
SELECT cdc_resume('dw.fact_sale'), cdc_resume('dw.fact_sum'), cdc_resume('dw.cube');
SELECT settled();
DELETE FROM dw.dim_shop;
SELECT cdc_create_dimension('dw.dim_shop', 'shop', replace => true);
SELECT * FROM totals();
SELECT cdc_create_dimension('dw.dim_shop', 'shop', '{id, region}', '{city}', replace => true);
SELECT * FROM totals();
SELECT cdc_create_fact('dw.fact_sale', 'sale', ARRAY['dw.dim_shop(shop, 1)'], '{amount}', replace => true);
SELECT cdc_create_fact('dw.fact_sum', 'sale', ARRAY['dw.dim_shop(shop, 1)'], '{amount}', aggregate => true, replace => true);
SELECT * FROM totals();
SELECT settled();
