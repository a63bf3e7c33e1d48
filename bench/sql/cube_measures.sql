-- Time measures and distinct counts in a cube of purchases by customer, product, store and day.

-- name: create_purchases
CREATE TABLE customer (id int PRIMARY KEY, segment text);
INSERT INTO customer SELECT g, 'segment ' || g % 8 FROM generate_series(1, {customers}) g;
CREATE TABLE product (id int PRIMARY KEY, category text);
INSERT INTO product SELECT g, 'category ' || g % 20 FROM generate_series(1, 200) g;
CREATE TABLE store (id int PRIMARY KEY, region text);
INSERT INTO store SELECT g, 'region ' || g % 5 FROM generate_series(1, 50) g;
CREATE TABLE purchase (id bigint PRIMARY KEY, customer int, product int, store int, day date, amount numeric(10, 2));
INSERT INTO purchase
SELECT g, 1 + abs(hashint8extended(g, 0) % {customers}), 1 + abs(hashint8extended(g, 1) % 200),
       1 + abs(hashint8extended(g, 2) % 50), date '2022-01-01' + abs(hashint8extended(g, 3) % 1096)::int, g % 10000 / 100.0
FROM generate_series(1, {rows}) g;

-- name: create_purchases_cube
SELECT cdc_create_dimension('dw.dim_customer', 'customer'), cdc_create_dimension('dw.dim_product', 'product'),
       cdc_create_dimension('dw.dim_store', 'store'), cdc_create_date_dimension('dw.dim_date', '2022-01-01', '2024-12-31'),
       cdc_create_fact('dw.fact_purchase', 'purchase', measures => ARRAY['amount'], dimensions => ARRAY[
           'dw.dim_customer(customer)', 'dw.dim_product(product)', 'dw.dim_store(store)', 'dw.dim_date(day)']),
       cdc_create_cube('dw.by_day', 'dw.fact_purchase', '{product, date}',
                       measures => ARRAY['amount', 'ytd(amount)', 'prior(amount, date.year)']),
       cdc_create_cube('dw.buyers', 'dw.fact_purchase', '{customer, store}',
                       measures => ARRAY['count(distinct customer) AS buyers']);
SELECT count(*) FROM cdc_apply();
CREATE TABLE months AS
SELECT category, year, month, sum(amount) AS total
FROM dw.fact_purchase JOIN dw.dim_product USING (product_key) JOIN dw.dim_date USING (date_key) GROUP BY 1, 2, 3;

-- name: star_plain
SELECT sum(total) FROM months;

-- name: cube_plain
SELECT sum(value) FROM cdc_query_cube('dw.by_day', '{product.category, date.year, date.month}', ARRAY['amount']);

-- name: star_ytd
SELECT sum(total * (13 - month)) FROM months;

-- name: cube_ytd
SELECT sum(value) FROM cdc_query_cube('dw.by_day', '{product.category, date.year, date.month}', ARRAY['amount_ytd']);

-- name: star_prior
SELECT sum(total) FROM months WHERE year < 2024;

-- name: cube_prior
SELECT sum(value) FROM cdc_query_cube('dw.by_day', '{product.category, date.year, date.month}', ARRAY['amount_prior_year']);

-- name: star_range
SELECT sum(total) FROM months WHERE (year, month) BETWEEN (2022, 4) AND (2024, 9);

-- name: cube_range
SELECT sum(value) FROM cdc_query_cube('dw.by_day', '{product.category, date.year, date.month}', ARRAY['amount'],
                                      '{"date": {"from": "2022-04-01", "to": "2024-09-30"}}');

-- name: star_buyers
SELECT count(*), sum(buyers) FROM (
    SELECT count(DISTINCT c.id) AS buyers
    FROM dw.fact_purchase JOIN dw.dim_customer c USING (customer_key) JOIN dw.dim_store USING (store_key)
    GROUP BY segment, region) cells;

-- name: cube_buyers
SELECT count(*), sum(value) FROM cdc_query_cube('dw.buyers', '{customer.segment, store.region}');
