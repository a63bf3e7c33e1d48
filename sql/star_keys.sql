-- No fact or cell lacks its dimension's row, and foreign keys between them hold.
\i sql/include/store.sql
\i sql/include/models.sql
\pset format unaligned
\pset tuples_only on
SET timezone = 'UTC';
SET datestyle = 'ISO';
CREATE TABLE customer (id int PRIMARY KEY, code text, city text, since date);
CREATE TABLE sale (id int PRIMARY KEY, customer_id int, day date, amount numeric);
INSERT INTO customer VALUES (1, '1', 'Lisbon', '2024-01-01'), (2, 'x', 'Oslo', '2024-01-01');
INSERT INTO sale VALUES (1, 1, '2024-04-01', 10), (2, 2, '2024-04-01', 5);
CREATE FUNCTION test.sales(keys boolean, days text DEFAULT 'dw.dim_date') RETURNS text LANGUAGE sql AS $$
    SELECT cdc_create_fact('dw.fact_sale', 'sale', ARRAY['dw.dim_customer(customer_id)', days || '(day) AS day'], '{amount}',
                           event_time => 'day', foreign_keys => keys, replace => true) $$;
SELECT cdc_create_dimension('dw.dim_customer', 'customer', attributes => '{city}', effective_time => 'since'),
       cdc_create_date_dimension('dw.dim_date', '2024-04-01', '2024-04-02'), test.sales(true),
       cdc_create_fact('dw.fact_sum', 'sale', ARRAY['dw.dim_date(day)', 'dw.dim_customer(customer_id)'], '{amount}',
                       event_time => 'day', aggregate => true, foreign_keys => true);
CREATE VIEW test.keys AS
    SELECT conrelid::regclass::text, pg_get_constraintdef(oid) FROM pg_constraint
    WHERE contype = 'f' AND connamespace = 'dw'::regnamespace ORDER BY 1, 2;
CREATE VIEW test.cities AS
    SELECT (SELECT string_agg(coalesce(city, record_status, 'MISSING'), ' ' ORDER BY amount DESC)
            FROM dw.fact_sale LEFT JOIN dw.dim_customer USING (customer_key)) AS sales,
           (SELECT string_agg(coalesce(city, record_status, 'MISSING'), ' ' ORDER BY amount DESC)
            FROM dw.fact_sum LEFT JOIN dw.dim_customer USING (customer_key)) AS sums;
TABLE test.keys;
SELECT count(*) FROM pg_indexes WHERE tablename = 'fact_sum' AND indexdef LIKE '%(customer_key)';

-- A correction merges two versions, also under a paused fact.
UPDATE customer SET city = 'Typo', since = '2024-03-01' WHERE id = 1;
SELECT test.settled();
TABLE test.cities;
SELECT cdc_pause('dw.fact_sum');
UPDATE customer SET city = 'Lisbon' WHERE id = 1;
SELECT count(*) > 0 FROM cdc_apply('dw.dim_customer');
TABLE test.cities;
SELECT cdc_resume('dw.fact_sum');
SELECT test.settled();

-- A fact that can't be written holds its dimension back.
UPDATE customer SET city = 'Typo' WHERE id = 1;
SELECT test.settled();
CREATE FUNCTION test.refuse() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'closed'; END $$;
CREATE TRIGGER refuse BEFORE UPDATE ON dw.fact_sale FOR EACH ROW EXECUTE FUNCTION test.refuse();
UPDATE customer SET city = 'Lisbon' WHERE id = 1;
SELECT count(*) FROM cdc_apply('dw.dim_customer');
TABLE test.cities;
DROP TRIGGER refuse ON dw.fact_sale;
SELECT test.settled();

-- Forgetting, a new business key, retyping and a rebuild.
DELETE FROM customer WHERE id = 2;
SELECT cdc_forget('customer', '{2}') > 0;
TABLE test.cities;
CREATE TABLE shop (id int PRIMARY KEY, code int, name text);
INSERT INTO shop VALUES (1, 2, 'first'), (2, 1, 'second');
SELECT cdc_create_dimension('mart.dim_shop', 'shop'),
       cdc_create_fact('mart.fact_sale', 'sale', ARRAY['mart.dim_shop(id)'], foreign_keys => true);
SELECT test.settled();
SELECT cdc_create_dimension('mart.dim_shop', 'shop', '{code}', '{name}', replace => true);
SELECT f.id, name FROM mart.fact_sale f LEFT JOIN mart.dim_shop USING (shop_key) ORDER BY 1;
ALTER TABLE shop ALTER code TYPE bigint USING 3 - code;
SELECT test.settled();
SELECT cdc_rebuild('mart.dim_shop');
SELECT f.id, name FROM mart.fact_sale f LEFT JOIN mart.dim_shop USING (shop_key) ORDER BY 1;

-- The keys still bind everybody else.
DELETE FROM dw.dim_customer WHERE city = 'Lisbon';

-- Replacing moves and removes them.
SELECT cdc_create_date_dimension('dw.dim_day', '2024-01-01', '2024-01-01'), test.sales(true, 'dw.dim_day');
SELECT test.settled();
SELECT cdc_drop('dw.fact_sum');
TABLE test.keys;
SELECT test.sales(false, 'dw.dim_day');
TABLE test.keys;

-- The owner's key must be able to wait.
ALTER TABLE dw.fact_sale ADD CONSTRAINT mine FOREIGN KEY (customer_key) REFERENCES dw.dim_customer;
UPDATE customer SET city = 'Typo' WHERE id = 1;
SELECT test.settled();
UPDATE customer SET city = 'Lisbon' WHERE id = 1;
SELECT count(*) FROM cdc_apply('dw.dim_customer');
ALTER TABLE dw.fact_sale ALTER CONSTRAINT mine DEFERRABLE INITIALLY DEFERRED;
SELECT test.settled();
SELECT sales FROM test.cities;
