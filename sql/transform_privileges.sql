-- Who may declare, read and manage a transform, and whom its query runs as.
\i sql/include/store.sql
\i sql/include/models.sql

CREATE ROLE app;
CREATE ROLE analyst;
CREATE ROLE viewer;
CREATE ROLE heir;
GRANT CREATE ON SCHEMA public TO app;
CREATE SCHEMA dw AUTHORIZATION analyst;
GRANT USAGE ON SCHEMA dw TO PUBLIC;
SET ROLE app;
CREATE TABLE orders (id int PRIMARY KEY, region text, amount int);
INSERT INTO orders VALUES (1, 'north', 10), (2, 'south', 20);
\set store 'ods_internal.orders__current, ods_internal.orders__prior, ods_internal.orders__log'
\set doubled 'SELECT id, amount * 2 AS twice FROM orders'

-- The owner must be able to read the inputs' history.
SET ROLE analyst;
SELECT cdc_create_transform('dw.doubled', :'doubled');
SET ROLE app;
SELECT cdc_enable_table('orders');
GRANT SELECT ON orders TO analyst;
SET ROLE analyst;
SELECT cdc_create_transform('dw.doubled', :'doubled');
SET ROLE app;
GRANT SELECT ON :store TO analyst;
SET ROLE analyst;
SELECT cdc_create_transform('dw.doubled', :'doubled');

-- It can't index another role's table, and says who can.
SELECT cdc_create_transform('dw.largest', 'SELECT region, max(amount) FROM orders GROUP BY region');
SELECT cdc_explain('dw.largest');
SET ROLE app;
SELECT cdc_create_history_index('public.orders', '{region}');
SET ROLE analyst;
SELECT cdc_explain('dw.largest');
SELECT cdc_drop('dw.largest', drop_data => true);

-- The advice spells a column's name as the call reads it.
SET ROLE app;
ALTER TABLE orders RENAME amount TO "Amount";
SET ROLE analyst;
BEGIN;
SELECT cdc_create_transform('dw.regions', 'SELECT "Amount", max(region) FROM orders GROUP BY 1');
ROLLBACK;
SET ROLE app;
ALTER TABLE orders RENAME "Amount" TO amount;
SET ROLE analyst;

-- The query runs as the owner, whoever applies it.
CREATE FUNCTION dw.who(int) RETURNS text LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN current_user; END';
SELECT cdc_create_transform('dw.users', 'SELECT id, dw.who(id) FROM orders');
RESET ROLE;
SELECT test.settled();
SELECT DISTINCT who FROM dw.users;
SELECT DISTINCT relowner::regrole FROM pg_class WHERE relname ~ 'doubled';

-- Others see and do nothing until they are granted it.
SET ROLE viewer;
SELECT count(*) FROM cdc.status;
SELECT test.refusal(statement) FROM unnest(ARRAY[
    'TABLE dw.doubled', 'TABLE dw.doubled_history', 'SELECT dw.doubled_as_of(now())', $$SELECT cdc_explain('dw.doubled')$$,
    $$SELECT cdc_pause('dw.doubled')$$, $$SELECT cdc_rebuild('dw.doubled')$$, $$SELECT cdc_verify('dw.doubled')$$,
    $$SELECT cdc_alter('dw.doubled', 'role_name', 'viewer')$$, $$SELECT cdc_drop('dw.doubled')$$,
    $$SELECT cdc_create_transform('dw.doubled', 'SELECT 1 AS id', replace => true)$$]) statement;
SET ROLE analyst;
GRANT SELECT ON dw.doubled_history TO viewer;
SET ROLE viewer;
SELECT count(*) FROM dw.doubled_history;
SELECT name FROM cdc.status;
SET ROLE analyst;
SELECT cdc_alter('dw.doubled', 'role_name', 'viewer');
SET ROLE viewer;
SELECT (SELECT count(*) FROM dw.doubled) AS rows, (SELECT count(*) FROM dw.doubled_as_of(now())) AS as_of;
SET ROLE analyst;
SELECT cdc_alter('dw.doubled', 'role_name', NULL);
SET ROLE viewer;
TABLE dw.doubled;

-- An owner who loses the right to an input, or sees only some of its rows, gets no more from it.
SET ROLE app;
REVOKE SELECT ON :store FROM analyst;
INSERT INTO orders VALUES (3, 'south', 30);
RESET ROLE;
SET client_min_messages = error;
SELECT count(*) FROM cdc_apply();
SELECT state, last_error, (SELECT count(*) FROM dw.doubled) FROM cdc.status WHERE name = 'dw.doubled';
SET ROLE app;
GRANT SELECT ON :store TO analyst;
CREATE POLICY north ON orders USING (region = 'north');
ALTER TABLE orders ENABLE ROW LEVEL SECURITY;
RESET ROLE;
SELECT count(*) FROM cdc_apply();
SELECT state, last_error, (SELECT count(*) FROM dw.doubled) FROM cdc.status WHERE name = 'dw.doubled';
SET ROLE analyst;
SELECT count(*) FROM dw.doubled_as_of(now()) WHERE id = 3;
RESET ROLE;
ALTER TABLE orders DISABLE ROW LEVEL SECURITY;
SELECT test.settled();
SELECT count(*) FROM dw.doubled;

-- All that belongs to a transform follows its table to a new owner, and goes with that owner's objects.
GRANT analyst TO heir;
ALTER TABLE dw.doubled OWNER TO heir;
SELECT DISTINCT relowner::regrole FROM pg_class WHERE relname ~ 'doubled';
INSERT INTO orders VALUES (4, 'north', 40);
SELECT test.settled();
DROP OWNED BY heir;
SELECT name FROM cdc.objects WHERE kind <> 'task' ORDER BY object_id;
SELECT count(*) FROM pg_class WHERE relname ~ 'doubled';
