-- Unchanged queries under cdc_set_as_of.

-- name: create_shop
CREATE TABLE products (id int PRIMARY KEY, category int, name text);
CREATE TABLE buyers (id int PRIMARY KEY, region int, email text);
CREATE TABLE orders (id bigint, buyer int, product int, amount int, note text);
INSERT INTO products SELECT n, n % 10, md5(n::text) FROM generate_series(1, 1000) n;
INSERT INTO buyers SELECT n, n % 20, 'buyer' || n || '@example.com' FROM generate_series(1, {rows} / 10) n;
INSERT INTO orders SELECT n, 1 + n::bigint * 7919 % ({rows} / 10), 1 + n % 997, n % 100, md5(n::text) FROM generate_series(1, {rows}) n;
ALTER TABLE orders ADD PRIMARY KEY (id);
CREATE INDEX ON buyers (email);
SELECT FROM cdc_enable_schema('public', initial_load => 'now');
SELECT FROM cdc_create_history_index('buyers', ARRAY['email']);

-- name: change_a_tenth
UPDATE products SET category = category + 1 WHERE id % 10 = 3;
UPDATE buyers SET region = region + 1 WHERE id % 10 = 3;
UPDATE orders SET amount = amount + 1 WHERE id % 10 = 3;
SELECT FROM cdc_apply();

-- name: set_as_of
SELECT FROM cdc_set_as_of(nullif('{instant}', '')::timestamptz);

-- name: sales_by_region
SELECT md5(string_agg(s::text, '' ORDER BY region, category))
FROM (SELECT region, category, count(*), sum(amount)
      FROM orders o JOIN buyers b ON b.id = o.buyer JOIN products p ON p.id = o.product GROUP BY region, category) s;

-- name: order_by_key
SELECT * FROM orders WHERE id = {number};

-- name: buyer_by_email
SELECT * FROM buyers WHERE email = 'buyer' || {number} || '@example.com';

-- name: look_up_as_of
\if :is_new
SELECT cdc_set_as_of(nullif('{instant}', '')::timestamptz);
\set is_new 0
\endif
\set number random(1, {rows})
{lookup}
