-- No role gets its code run as another through what the server folds, and none can write the catalog.
\i sql/include/store.sql
DROP EXTENSION pg_cdc CASCADE;
CREATE ROLE app;
CREATE ROLE etl IN ROLE pg_write_all_data, pg_read_all_data;
GRANT CREATE ON SCHEMA public TO app;
ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO app;
ALTER DEFAULT PRIVILEGES GRANT ALL ON SCHEMAS TO app;
ALTER DEFAULT PRIVILEGES REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC;
CREATE EXTENSION pg_cdc;
SELECT (SELECT count(*) FROM pg_class WHERE relnamespace = 'cdc'::regnamespace AND relkind = 'r'
           AND has_table_privilege('app', oid, 'SELECT, INSERT, UPDATE, DELETE, TRUNCATE, TRIGGER')) AS open_tables,
       has_schema_privilege('app', 'cdc', 'CREATE') AS open_schema;
SET ROLE etl;
SELECT cdc_create_job('mine', '{"sql: SELECT 1"}');
SELECT refusal(statement) FROM unnest(ARRAY['UPDATE cdc.objects SET owner = 10', 'UPDATE cdc.tasks SET owner = 10',
                                            'DELETE FROM cdc.commits']) statement;

-- The probe notes whom it runs as, even where a transaction is rolled back.
SET ROLE app;
CREATE FUNCTION zero(way text) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$
BEGIN
    IF current_user <> 'app' THEN RAISE WARNING '% ran as %', way, current_user; END IF;
    RETURN 0;
END $$;
CREATE TABLE p (id int GENERATED ALWAYS AS IDENTITY) PARTITION BY RANGE ((id + public.zero('partition key')));
CREATE TABLE p1 PARTITION OF p DEFAULT;
CREATE TABLE t (id int PRIMARY KEY, v text CHECK (public.zero('check on the source') = 0));
INSERT INTO t VALUES (1, 'a');
SELECT cdc_create_task('own', schema_name => 'public', internal_schema => 'public');
SELECT cdc_enable_table('t', task => 'own', history_retention => '0');
CREATE INDEX ON t__prior (v) WHERE id > public.zero('index predicate');
CREATE INDEX ON t__current ((id + public.zero('index expression')));
ALTER TABLE t__current ADD CHECK (public.zero('check on the store') = 0);
UPDATE t SET v = 'b';
\c
SELECT cdc_enable_table('p');
SELECT cdc_create_dimension('dim_t', 't');
\c
SELECT name, mode FROM cdc_apply();
\c
SELECT cdc_cleanup();
SET ROLE app;
ALTER TABLE t ADD w int;
ALTER TABLE t RENAME v TO value;
UPDATE t SET value = 'c';
RESET ROLE;
\c
SELECT name, mode FROM cdc_apply();
SELECT cdc_rebuild('dim_t'), (SELECT count(*) FROM cdc_verify('dim_t')) AS problems;

-- Statistics are folded each time that a query is planned, so the model stops instead.
SET ROLE app;
CREATE STATISTICS folded ON (id + public.zero('statistics')) FROM t__current;
UPDATE t SET value = 'd';
RESET ROLE;
SELECT test.refusal($$SELECT cdc_apply('dim_t')$$);
DROP STATISTICS folded;
SELECT name, mode FROM cdc_apply('dim_t');
