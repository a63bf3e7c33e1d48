-- Journals and the other tables that only pg_cdc reads stay out of a model's schema, and follow the model's table.
CREATE ROLE regress_mart;
CREATE ROLE regress_heir;
SELECT format('GRANT CREATE ON DATABASE %I TO regress_mart', current_database()) \gexec
GRANT CREATE ON SCHEMA public TO regress_mart;
CREATE VIEW tables AS
SELECT schemaname, tablename, tableowner FROM pg_tables
WHERE schemaname IN ('a', 'a_b') OR tablename ~ '^a_b_' ORDER BY 1, tablename COLLATE "C";

SET ROLE regress_mart;
CREATE TABLE shop (id int PRIMARY KEY, city text, changed timestamptz);
CREATE TABLE sale (id int PRIMARY KEY, shop int, amount int);
INSERT INTO shop VALUES (1, 'Oslo', '2020-01-01');
INSERT INTO sale VALUES (1, 1, 10);
SELECT FROM cdc_create_dimension('a.b_shop', 'shop', effective_time => 'changed');
SELECT FROM cdc_create_fact('a.b_sale', 'sale', ARRAY['a.b_shop(shop) AS shop'], ARRAY['amount']);
SELECT FROM cdc_create_cube('a.cube', 'a.b_sale');

-- Another mart, whose names run together in the same way
SELECT FROM cdc_create_fact('a_b.sale', 'sale', ARRAY['a.b_shop(shop) AS shop'], ARRAY['amount']);
SELECT FROM cdc_create_cube('a_b.cube', 'a_b.sale');
SELECT count(*) > 0 AS applied FROM cdc_apply();
INSERT INTO sale VALUES (2, 1, 5);
SELECT count(*) > 0 AS applied FROM cdc_apply();
SELECT name, state, (SELECT count(*) FROM cdc_verify(name)) AS faults FROM cdc.status WHERE kind = 'cube' ORDER BY 1;
RESET ROLE;
TABLE tables;

ALTER TABLE a_b.sale OWNER TO regress_heir;
SELECT tablename FROM tables WHERE tableowner = 'regress_heir';

SET client_min_messages = warning;
DROP SCHEMA a_b CASCADE;
SELECT cdc_drop('a.cube', drop_data => true), cdc_drop('a.b_sale');
TABLE tables;
SELECT cdc_drop('a.b_shop');
TABLE tables;
DROP TABLE a.b_shop CASCADE;
TABLE tables;

-- An internal schema that is another role's own is not used.
ALTER SCHEMA ods_internal OWNER TO regress_heir;
SET ROLE regress_mart;
SELECT FROM cdc_create_dimension('a.b_store', 'shop', effective_time => 'changed');
RESET ROLE;
TABLE tables;

DROP OWNED BY regress_mart, regress_heir CASCADE;
DROP ROLE regress_mart, regress_heir;
