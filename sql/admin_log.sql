-- cdc.admin_log has each call that changed something, and cdc.ddl_history has who altered a table.
\i sql/include/store.sql
CREATE ROLE ann;
CREATE ROLE bob;
CREATE ROLE reader;
CREATE ROLE watcher IN ROLE pg_monitor;
CREATE ROLE etl IN ROLE pg_write_all_data;
CREATE ROLE session_of_ann IN ROLE ann;
CREATE SCHEMA shop AUTHORIZATION ann;
GRANT CREATE ON SCHEMA public TO ann, bob;

-- The rows that have come since the last look.
CREATE TABLE test.seen AS SELECT '-infinity'::timestamptz AS until;
GRANT ALL ON test.seen TO PUBLIC;
CREATE FUNCTION test.news() RETURNS SETOF text SECURITY DEFINER LANGUAGE sql AS $$
    WITH moved AS (UPDATE test.seen SET until = clock_timestamp())
    SELECT concat_ws(' ', login, call, name) FROM cdc.admin_log, test.seen WHERE logged_at > until ORDER BY logged_at
$$;

SET SESSION AUTHORIZATION session_of_ann;
SET ROLE ann;
CREATE TABLE t (id int PRIMARY KEY, v text, w text);
CREATE TABLE shop.a (id int PRIMARY KEY);
CREATE TABLE shop.b (id int PRIMARY KEY);
CREATE TABLE shop.keyless (id int);
CREATE TABLE implied (id int PRIMARY KEY, v text);
SELECT cdc_enable_table('t', role_name => 'reader');
SELECT count(capture_instance) FROM cdc_enable_schema('shop');
SELECT cdc_create_dimension('dim', 'implied'), cdc_create_job('nightly', '{"sql: SELECT 1"}');
SELECT cdc_alter('t', 'retention', '1 day'), cdc_alter('t', 'excluded_columns', '{w}'), cdc_alter('nightly', 'retries', '2');
SELECT cdc_disable_table('shop.a');
SELECT news();

-- Repeated, refused and rolled back calls leave nothing.
SELECT cdc_enable_table('t', role_name => 'reader', retention => '1 day', excluded_columns => '{w}');
SELECT cdc_alter('t', 'retention', '1 day'), cdc_alter('t', 'excluded_columns', '{w}'), cdc_alter('nightly', 'retries', '2');
SELECT cdc_disable_table('shop.a');
SELECT left(refusal(statement), 5) FROM unnest(ARRAY[
    $$SELECT cdc_alter('t', 'retention', '-1 day')$$, $$SELECT cdc_drop('implied')$$,
    $$SELECT cdc_enable_table('shop.keyless')$$]) statement;
BEGIN;
SELECT cdc_drop('shop.b');
ROLLBACK;
SELECT news();

-- Of a schema's tables, only the one that is resumed.
SELECT count(capture_instance) FROM cdc_enable_schema('shop');
SELECT news();

-- An undo has a row for each table. Dry runs and calls that find nothing to do have none.
INSERT INTO t VALUES (1, 'secret');
SELECT clock_timestamp() AS instant \gset
BEGIN;
INSERT INTO t VALUES (4711, 'secret');
INSERT INTO shop.b VALUES (1);
COMMIT;
SELECT cdc_scan() AS lsn \gset
SELECT cdc_undo(:lsn, dry_run => true), cdc_restore('t', :'instant', dry_run => true),
       cdc_restore('t', :'instant', filter => 'id = 1');
SELECT cdc_forget('t', '{99}');
SELECT news();
SELECT cdc_undo(:lsn);
UPDATE t SET v = 'other';
SELECT cdc_restore('t', :'instant', filter => $$v <> 'secret'$$);
SELECT cdc_forget('t', '{4711}');
SELECT cdc_forget('t', '{4711}');
SELECT news();
SELECT count(*) AS rows_with_values FROM cdc.admin_log l WHERE ROW(login, call, name)::text ~ 'secret|4711';

-- The log outlives its objects, and has each that a cascade takes along.
SELECT cdc_drop('implied', cascade => true, drop_data => true), cdc_drop('nightly'),
       cdc_disable_table('shop.b', keep_history => false);
SELECT news();

ALTER TABLE t ADD x int;
RESET SESSION AUTHORIZATION;
ALTER TABLE t DROP x;
SELECT ddl_user, ddl_command FROM cdc.ddl_history ORDER BY ddl_lsn;

SET ROLE bob;
CREATE TABLE of_bob (id int PRIMARY KEY);
SELECT cdc_enable_table('of_bob');
RESET ROLE;
SELECT cdc_disable_db();
SELECT news();

-- A role sees what it may read and what it owned, also under a name that has passed to another's object.
SET ROLE bob;
CREATE TABLE later (id int PRIMARY KEY);
SELECT cdc_enable_table('later', capture_instance => 'public_implied');
CREATE VIEW visible AS SELECT current_user, count(*), string_agg(DISTINCT name, ' ' ORDER BY name) FROM cdc.admin_log;
GRANT SELECT ON visible TO PUBLIC;
TABLE visible;
SET ROLE ann;
TABLE visible;
SET ROLE reader;
TABLE visible;
SET ROLE watcher;
TABLE visible;
SET ROLE etl;
TABLE visible;

-- Only a superuser writes to it.
RESET ROLE;
ALTER DATABASE :"DBNAME" OWNER TO bob;
CREATE VIEW test.attempts AS
SELECT current_user, string_agg(left(refusal(statement), 5), ' ') FROM unnest(ARRAY[
    'DELETE FROM cdc.admin_log', 'UPDATE cdc.admin_log SET login = NULL', 'DELETE FROM cdc.admin_calls',
    'TRUNCATE cdc.admin_calls', $$INSERT INTO cdc.admin_log VALUES (now(), 'ann', 'cdc_drop', 't')$$]) statement;
GRANT SELECT ON test.attempts TO PUBLIC;
SET ROLE etl;
TABLE attempts;
SET ROLE bob;
TABLE attempts;
TABLE visible;
RESET ROLE;
DELETE FROM cdc.admin_log WHERE logged_at < :'instant';
SELECT cdc_cleanup() >= 0 AS cleaned;
TABLE visible;

-- Nor can an owner remove a history or a model unseen, by dropping its tables.
SELECT count(*) > 0 AS has_news FROM news();
SET ROLE bob;
SET client_min_messages = warning;
CREATE TABLE doomed (id int PRIMARY KEY, v text);
SELECT cdc_create_dimension('dim_doomed', 'doomed');
DROP TABLE dim_doomed CASCADE;
DROP TABLE doomed, ods_internal.doomed__current, ods_internal.doomed__prior CASCADE;
SELECT news();
