-- Transforms over orders and their customers.

-- name: create_orders
CREATE TABLE buyer (id int, name text, region int);
INSERT INTO buyer SELECT n, 'Customer ' || n, n % 20 FROM generate_series(1, {customers}) n;
CREATE TABLE orders (id int, customer_id int, amount numeric(12, 2));
INSERT INTO orders SELECT n, 1 + n::bigint * 7919 % {customers}, n % 10000 / 100.0 FROM (SELECT generate_series(1, {orders}) AS n) numbers;
ALTER TABLE buyer ADD PRIMARY KEY (id);
ALTER TABLE orders ADD PRIMARY KEY (id);
SELECT FROM cdc_enable_table('buyer'), cdc_enable_table('orders') o;
SELECT FROM cdc_apply();

CREATE VIEW by_customer AS
SELECT c.id, c.name, count(o.id) AS orders, sum(o.amount) AS total
FROM buyer c LEFT JOIN orders o ON o.customer_id = c.id GROUP BY c.id, c.name;
CREATE VIEW by_region AS
SELECT c.region AS id, count(*) AS orders, sum(o.amount) AS total
FROM buyer c JOIN orders o ON o.customer_id = c.id GROUP BY c.region;

-- name: create_transform
SELECT FROM cdc_create_transform('dw.{report}', 'SELECT * FROM {report}', key_columns => ARRAY['id']);

-- name: drop_transform
SELECT FROM cdc_drop('dw.{report}', drop_data => true);

-- name: create_report_copy
CREATE TABLE copy_{report} AS TABLE {report};
ALTER TABLE copy_{report} ADD PRIMARY KEY (id);

-- name: drop_report_copy
DROP TABLE copy_{report};

-- name: create_materialized_report
CREATE MATERIALIZED VIEW materialized_{report} AS TABLE {report};
CREATE UNIQUE INDEX ON materialized_{report} (id);

-- name: refresh_report
REFRESH MATERIALIZED VIEW materialized_{report};

-- Each transaction changes the total of one customer and one region.
-- name: change_orders_singly
SELECT format('UPDATE orders SET amount = amount + 1 WHERE id = %s', id) FROM unnest(batch_keys({orders}, {changes}, {round})) id
\gexec

-- name: change_a_tenth_of_orders
UPDATE orders SET amount = amount + 1 WHERE abs(hashint4(id) % 10) = {round} % 10;

-- name: count_report_versions
SELECT count(*) FROM dw.{report}_history;

-- name: count_report_differences
SELECT count(*) FROM dw.{report} t FULL JOIN {expected} e USING (id) WHERE t::text IS DISTINCT FROM e::text;
