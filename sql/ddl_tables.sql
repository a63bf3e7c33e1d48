-- Changes to a table as a whole: its name, owner, key and triggers, and dropping it.
\i sql/include/store.sql
CREATE TABLE t (id int PRIMARY KEY, v text);
INSERT INTO t VALUES (1, 'a'), (2, 'b'), (3, 'c');
SELECT cdc_enable_table('t');

-- Renamed, moved and given away, it keeps its instance and its views
CREATE SCHEMA elsewhere;
CREATE ROLE heir;
UPDATE t SET v = 'a2' WHERE id = 1;
ALTER TABLE t RENAME TO moved;
ALTER TABLE moved SET SCHEMA elsewhere;
ALTER TABLE elsewhere.moved OWNER TO heir;
UPDATE elsewhere.moved SET v = 'a3' WHERE id = 1;
SELECT name, source, cdc_enable_table('elsewhere.moved') FROM cdc.status;
SELECT DISTINCT relowner::regrole FROM pg_class WHERE relnamespace::regnamespace::text LIKE 'ods%';
ALTER TABLE elsewhere.moved SET SCHEMA public;
ALTER TABLE moved RENAME TO t;
VACUUM FULL t;
CLUSTER t USING t_pkey;
SELECT settle('t');

-- What can't be followed is refused
CREATE TABLE coded (code text NOT NULL);
CREATE UNIQUE INDEX coded_code ON coded (code);
INSERT INTO coded VALUES ('01');
SELECT cdc_enable_table('coded', index_name => 'coded_code');
UPDATE coded SET code = '1';
SELECT refusal(statement) FROM unnest(ARRAY[
    'ALTER TABLE t DROP id',
    'ALTER TABLE coded ALTER code TYPE int USING code::int', 'ALTER TABLE t SET UNLOGGED', 'CREATE TABLE child () INHERITS (t)',
    'ALTER TABLE t ADD hdr__x int', 'ALTER TABLE t RENAME v TO hdr__lsn', 'ALTER TRIGGER pg_cdc_capture ON t RENAME TO z',
    'CREATE OR REPLACE TRIGGER pg_cdc_capture AFTER INSERT OR UPDATE OR DELETE ON t FOR EACH ROW EXECUTE FUNCTION cdc.capture()']) statement;
\set VERBOSITY terse
ALTER TABLE t DROP CONSTRAINT t_pkey;
DROP INDEX coded_code;
DROP INDEX CONCURRENTLY coded_code;
ALTER TABLE coded ALTER code DROP NOT NULL;
\set VERBOSITY default
ALTER TABLE t DROP CONSTRAINT t_pkey, ADD PRIMARY KEY (id) DEFERRABLE;
UPDATE t SET id = 5 - id WHERE id > 1;
SELECT settle('t');

-- While a trigger is disabled the table is stale, and comparing finds what was missed
ALTER TABLE t DISABLE TRIGGER ALL;
UPDATE t SET v = 'unseen' WHERE id = 1;
DELETE FROM t WHERE id = 2;
INSERT INTO t VALUES (4, 'unseen');
SELECT state, detail FROM cdc.status WHERE name = 'public_t';
SELECT * FROM cdc_verify('t') ORDER BY key;
SELECT count(*) FROM cdc_apply();
SELECT rows_of('ods.t_current') = rows_of('t') AS is_mended, refusal('TABLE ods.t_live');
UPDATE t SET v = 'unseen too' WHERE id = 4;
ALTER TABLE t ENABLE TRIGGER ALL;
UPDATE t SET v = 'seen' WHERE id = 1;
SELECT cdc_reload('t'), cdc_reload('t');
SELECT settle('t');
SELECT DISTINCT tgenabled FROM pg_trigger WHERE tgname LIKE 'pg\_cdc%';
SELECT versions('ods.t_history');

-- A dropped trigger comes back with cdc_enable_table
SELECT format('DROP TRIGGER %I ON t', tgname) FROM pg_trigger WHERE tgrelid = 't'::regclass AND tgtype & 1 = 1 AND NOT tgisinternal \gexec
INSERT INTO t VALUES (5, 'unseen');
SELECT state, detail FROM cdc.status WHERE name = 'public_t';
SELECT cdc_enable_table('t');
INSERT INTO t VALUES (6, 'seen');
SELECT settle('t');

-- cdc_reload refuses to lose most of a table, and keys that are duplicate or NULL
CREATE TABLE feed AS SELECT generate_series(1, 200) AS id;
SELECT cdc_enable_table('feed', capture => 'compare', key_columns => '{id}');
DELETE FROM feed WHERE id > 50;
SELECT refusal($$SELECT cdc_reload('feed')$$);
SELECT cdc_reload('feed', max_deleted => 0.8);
INSERT INTO feed VALUES (1);
SELECT refusal($$SELECT cdc_reload('feed')$$);
UPDATE feed SET id = NULL WHERE id = 1;
SELECT refusal($$SELECT cdc_reload('feed')$$);

-- DROP TABLE ends capture and keeps the history, the last transaction's changes included
BEGIN;
UPDATE t SET v = 'last' WHERE id = 6;
DROP TABLE t;
COMMIT;
SELECT count(*) FROM cdc_apply('public_t');
SELECT source, state FROM cdc.status WHERE name = 'public_t';
SELECT v FROM ods.t_history WHERE id = 6 ORDER BY hdr__lsn;
SELECT capture_instance, ddl_command, ddl_time <= now() AS timed FROM cdc.ddl_history ORDER BY ddl_lsn;
