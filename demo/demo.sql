-- A tour of pg_cdc: `make demo` runs it on a scratch server.

\set ON_ERROR_STOP on
\pset footer off
\ir shop.sql

-- Applications don't need to wait like this: the live views are always up to date.
CREATE PROCEDURE wait_for_worker() LANGUAGE plpgsql AS $$
DECLARE
    deadline timestamptz := clock_timestamp() + interval '60 seconds';
BEGIN
    WHILE EXISTS (SELECT FROM cdc.status WHERE state <> 'streaming' OR pending_changes > 0) LOOP
        IF clock_timestamp() > deadline THEN
            RAISE 'the worker has not caught up' USING DETAIL = (SELECT json_agg(s) FROM cdc.status s);
        END IF;
        COMMIT;
        PERFORM pg_sleep(0.05);
    END LOOP;
END $$;

\echo
\echo '== 1. Capture three tables of a tea shop, and declare a dimension'
\echo
\set ECHO queries
SELECT cdc_enable_table('customer');
SELECT cdc_enable_table('product');
SELECT cdc_enable_table('sale');
SELECT cdc_create_dimension('dw.dim_customer', 'customer', attributes => ARRAY['name', 'city', 'tier']);
\set ECHO none
CALL wait_for_worker();
SELECT clock_timestamp() AS opening_time \gset

\echo '== 2. A day of business, in plain SQL'
\echo
\set ECHO queries
UPDATE customer SET city = 'Porto' WHERE name = 'Amara';
UPDATE customer SET tier = 'gold' WHERE name = 'Amara';
INSERT INTO customer VALUES (4, 'Dawit', 'Addis Ababa');
DELETE FROM customer WHERE name = 'Bjorn';
UPDATE product SET price = price * 1.10 WHERE price < 10;
\set ECHO none

\echo
\echo '== 3. The live view has the changes at once'
\echo
\set ECHO queries
SELECT id, name, city, tier, hdr__operation, hdr__store FROM ods.customer_live ORDER BY id;
\set ECHO none

CALL wait_for_worker();
\echo '== 4. A moment later the background worker has applied them. The history has every version'
\echo
\set ECHO queries
SELECT id, name, city, tier, hdr__operation AS op, hdr__changed_columns AS changed,
       hdr__from_timestamp::timestamp(3) AS valid_from, hdr__to_timestamp::timestamp(3) AS valid_to
FROM ods.customer_history ORDER BY id, hdr__from_timestamp;
\set ECHO none

\echo '== 5. Any past instant can be queried: the prices at opening time, and now'
\echo
\set ECHO queries
SELECT sku, p.name, earlier.price AS price_then, p.price AS price_now
FROM ods.product_as_of(:'opening_time') earlier JOIN product p USING (sku) ORDER BY sku;
\set ECHO none

\echo '== 6. Time travel: the same query in the present, and as of opening time'
\echo
\set ECHO queries
SELECT city, sum(amount) FROM sale JOIN customer c ON c.id = customer_id GROUP BY city ORDER BY city;
SELECT cdc_set_as_of(:'opening_time');
SELECT city, sum(amount) FROM sale JOIN customer c ON c.id = customer_id GROUP BY city ORDER BY city;
SELECT cdc_set_as_of(NULL);
\set ECHO none

\echo '== 7. A transform keeps that query as a table, with every result that it has had'
\echo
\set ECHO queries
SELECT cdc_create_transform('dw.city_sales',
    'SELECT city, sum(amount) FROM sale JOIN customer c ON c.id = customer_id GROUP BY city');
INSERT INTO sale VALUES (6, 1, 'SEN', 9.79);
\set ECHO none
CALL wait_for_worker();
\echo
\set ECHO queries
SELECT city, sum, valid_from::timestamp(3), valid_to::timestamp(3) FROM dw.city_sales_history ORDER BY 3, 1;
\set ECHO none

\echo '== 8. The type 2 dimension has kept itself up to date'
\echo
\set ECHO queries
SELECT customer_key, id, name, city, tier, version, record_status,
       start_date::timestamp(3), end_date::timestamp(3)
FROM dw.dim_customer ORDER BY id, version;
\set ECHO none

\echo '== 9. A Data Vault that is declared late still gets all the history'
\echo
\set ECHO queries
SELECT cdc_create_hub('dv.hub_customer', 'customer');
SELECT cdc_create_hub('dv.hub_product', 'product');
SELECT cdc_create_link('dv.link_favourite', 'favourite', ARRAY['dv.hub_customer(customer_id)', 'dv.hub_product(sku)'],
                       driving_key => 'customer');
SELECT cdc_create_satellite('dv.sat_product', 'product', 'dv.hub_product');
UPDATE favourite SET sku = 'SEN' WHERE customer_id = 1;
\set ECHO none
CALL wait_for_worker();
\echo
\set ECHO queries
SELECT sku, price, valid_from::timestamp(3) FROM dv.sat_product_history JOIN dv.hub_product USING (product_key)
ORDER BY sku, valid_from;
SELECT id AS customer, sku, valid_from::timestamp(3), valid_to::timestamp(3)
FROM dv.link_favourite_history JOIN dv.hub_customer USING (customer_key) JOIN dv.hub_product USING (product_key)
ORDER BY id, valid_from;
\set ECHO none

\echo '== 10. From sales to a cube. Chiyo moves to Kyoto, and buys again'
\echo
\set ECHO queries
SELECT cdc_create_dimension('dw.dim_product', 'product');
SELECT cdc_create_fact('dw.fact_sale', 'sale', measures => ARRAY['amount'],
                       dimensions => ARRAY['dw.dim_customer(customer_id)', 'dw.dim_product(sku)']);
SELECT cdc_create_cube('dw.sales', 'dw.fact_sale');
SELECT cdc_add_calculated_member('dw.sales', 'product', 'Not Assam', '["product"="OOL"] + ["product"="SEN"]');
UPDATE customer SET city = 'Kyoto' WHERE name = 'Chiyo';
INSERT INTO sale VALUES (7, 3, 'SEN', 19.58);
\set ECHO none
CALL wait_for_worker();

\echo
\echo '== 11. A pivot: sales by where each customer lived at the time, and by where they live now'
\echo
\set ECHO queries
SELECT labels[1] AS product, labels[2] AS city, value
FROM cdc_query_cube('dw.sales', ARRAY['product', 'customer.city']) \crosstabview
SELECT labels[1] AS product, labels[2] AS city, value
FROM cdc_query_cube('dw.sales', ARRAY['product', 'customer.city'], as_is => true) \crosstabview
\set ECHO none

\echo 'To try it yourself, run `make psql`, and there: \\i demo/shop.sql'
