-- Declaring sinks, which connects to nothing. The servers' socket folder doesn't exist.
\pset format unaligned
\pset tuples_only on
SET client_min_messages = warning;
CREATE EXTENSION postgres_fdw;
CREATE SERVER lake FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '/nonexistent/pg_cdc');
CREATE SERVER unmapped FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '/nonexistent/pg_cdc');
CREATE USER MAPPING FOR CURRENT_USER SERVER lake;
CREATE FOREIGN DATA WRAPPER other;
CREATE SERVER stranger FOREIGN DATA WRAPPER other;
CREATE SCHEMA dw;
CREATE TABLE orders (id int PRIMARY KEY, "Buyer" int);
CREATE TABLE customer (id int PRIMARY KEY, name text);
CREATE TABLE dw.orders_current (id int PRIMARY KEY);
CREATE TABLE cdc_sink_positions (id int PRIMARY KEY);
CREATE TABLE a_name_that_leaves_no_room_for_the_suffixes_of_the_views (id int PRIMARY KEY);
SELECT cdc_create_dimension('dw.dim_customer', 'customer');
SELECT cdc_create_transform('dw.buyers', 'SELECT DISTINCT "Buyer" FROM orders', history => false);
SELECT cdc_create_transform('dw.orders', 'SELECT id FROM orders');
SELECT cdc_create_transform('dw.orders_history_', 'SELECT id FROM orders', history => false);
ALTER TABLE dw.orders_history_ RENAME TO orders__prior;

-- Refusals.
SELECT cdc_create_sink('', 'lake', '{orders}');
SELECT cdc_create_sink('s', 'lake', '{}');
SELECT cdc_create_sink('s', NULL, '{orders}');
SELECT cdc_create_sink('s', 'lake', '{orders, NULL}');
SELECT cdc_create_sink('s', 'nowhere', '{orders}');
SELECT cdc_create_sink('s', 'unmapped', '{orders}');
SELECT cdc_create_sink('s', 'stranger', '{orders}');
SELECT cdc_create_sink('s', 'lake', '{nothing}');
SELECT cdc_create_sink('s', 'lake', '{ods}');
SELECT cdc_create_sink('ods', 'lake', '{orders}');
SELECT cdc_create_sink('s', 'lake', '{orders}', origin => '');
SELECT cdc_create_sink('s', 'lake', '{orders}', origin => repeat('x', 64));
SELECT cdc_create_sink('s', 'lake', '{orders}', target_schema => 'a.b');
SELECT cdc_create_sink('s', 'lake', '{orders}', distribute_by => '["id"]');
SELECT cdc_create_sink('s', 'lake', '{orders}', distribute_by => '{"customer": "id"}');
SELECT cdc_create_sink('s', 'lake', '{orders}', distribute_by => '{"orders": "Buyer"}');
SELECT cdc_create_sink('s', 'lake', '{orders}', distribute_by => '{"orders": "id", "public.orders": "\"Buyer\""}');
SELECT cdc_create_sink('s', 'lake', '{orders, dw.orders}');
SELECT cdc_create_sink('s', 'lake', '{orders, dw.orders__prior}');
SELECT cdc_create_sink('s', 'lake', '{orders, dw.orders_current}');
ALTER TABLE dw.orders__prior ADD hdr__origin text;
SELECT cdc_create_sink('s', 'lake', '{dw.orders__prior}');
SELECT cdc_create_sink('s', 'lake', '{cdc_sink_positions}');
SELECT cdc_create_sink('s', 'lake', '{a_name_that_leaves_no_room_for_the_suffixes_of_the_views}');

-- The same call again changes nothing, however it spells its sources.
SELECT count(*) > 0 FROM cdc_apply();
SELECT cdc_create_sink('s', 'lake', '{orders, dw.dim_customer, dw.buyers}', 'dw', 'eu1', '{"orders": "\"Buyer\""}');
SELECT cdc_create_sink('s', 'lake', '{dw.buyers, public.orders, dw.dim_customer, orders}', 'DW', 'eu1',
                       '{"public_orders": "\"Buyer\""}');
SELECT cdc_create_sink('s', 'lake', '{orders, dw.dim_customer, dw.buyers}', 'dw', 'eu2', '{"orders": "\"Buyer\""}');
SELECT cdc_create_sink('twin', 'lake', '{orders}', 'dw', 'eu1');
SELECT name, kind, source, state, pending_changes, applied_lsn, detail FROM cdc.status WHERE kind = 'sink';
SELECT cdc_graph() LIKE '%lake%foreign server%';
SELECT cdc_alter('s', 'origin', 'eu2');

-- Renamings are followed, and the definition can be run again.
ALTER SERVER lake RENAME TO sea;
ALTER TABLE orders RENAME "Buyer" TO buyer;
SELECT cdc_definition('s');
SELECT cdc_definition('s') \gexec
SELECT strpos(script, 'cdc_create_sink') > strpos(script, 'cdc_create_dimension') FROM cdc_export_definitions() script;

-- Sources can't be dropped from under it, nor change between a table and a store.
SELECT cdc_drop('dw.dim_customer');
SELECT cdc_create_transform('dw.buyers', 'SELECT DISTINCT buyer FROM orders', replace => true);

-- Each new source is to be copied, and a former one leaves no trigger and no mark.
CREATE VIEW marks AS
SELECT o.name, m.action, count(*) FROM cdc.sink_marks m JOIN cdc.objects o ON o.object_id = m.source_id GROUP BY 1, 2 ORDER BY 1;
CREATE VIEW tracked AS SELECT tgrelid::regclass::text FROM pg_trigger WHERE tgname = 'pg_cdc_sink' ORDER BY 1;
TABLE marks;
TABLE tracked;
SELECT cdc_create_sink('s', 'sea', '{customer, dw.dim_customer, dw.orders}', 'dw', 'eu1', replace => true);
TABLE marks;
TABLE tracked;

-- A source that DDL drops, and a server that is gone, are errors of the sink.
BEGIN;
DROP TABLE dw.dim_customer CASCADE;
SELECT * FROM cdc_apply('s');
ROLLBACK;
BEGIN;
DROP SERVER sea CASCADE;
SELECT * FROM cdc_apply('s');
ROLLBACK;

-- Dropping needs no connection, and so can't remove the rows in the target.
SELECT cdc_drop('s', drop_data => true);
SELECT cdc_drop('dw.orders', cascade => true, drop_data => true);
SELECT cdc_drop('dw.orders', cascade => true);
TABLE marks;
TABLE tracked;
SELECT call FROM cdc.admin_log WHERE name = 's' ORDER BY logged_at;
