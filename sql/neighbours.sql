-- Other people's comments, triggers, indexes and event triggers cost nothing and break nothing.
\i sql/include/store.sql
CREATE TABLE t (id int PRIMARY KEY, v text);
SELECT cdc_enable_table('t');

-- No state lives in comments.
CREATE ROLE plain;
GRANT CREATE ON SCHEMA public TO plain;
COMMENT ON FUNCTION ods.t_as_of IS 'The table at a time';
COMMENT ON FUNCTION cdc.fn_cdc_get_all_changes_public_t IS NULL;
COMMENT ON SCHEMA ods IS NULL;
COMMENT ON SCHEMA ods_internal IS 'Ours';
ALTER TABLE t ADD w int;
INSERT INTO t VALUES (1, 'a', 1);
SELECT * FROM ods.t_as_of(now());
SELECT id, w FROM cdc.fn_cdc_get_all_changes_public_t(cdc_get_min_lsn('t'), cdc_scan());
SELECT obj_description('ods.t_as_of'::regproc), cdc_restore('t', now(), dry_run => true);
SET ROLE plain;
CREATE TABLE theirs (id int PRIMARY KEY);
SELECT cdc_enable_table('theirs');
RESET ROLE;

-- A row trigger on the catalog sees every row that comes and goes, as that of pg_repack must, and any index is kept up.
CREATE TABLE mirror (name text, change int);
CREATE FUNCTION reflect() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO public.mirror VALUES (TG_TABLE_NAME, CASE TG_OP WHEN 'INSERT' THEN 1 ELSE -1 END);
    RETURN NULL;
END $$;
CREATE VIEW unmirrored AS
SELECT name, sum(change) AS rows FROM (
    TABLE mirror UNION ALL SELECT 'commits', -count(*) FROM cdc.commits UNION ALL SELECT 'cursors', -count(*) FROM cdc.cursors
    UNION ALL SELECT 'stale_marks', -count(*) FROM cdc.stale_marks) counts GROUP BY name ORDER BY name;
INSERT INTO mirror SELECT name, -rows FROM unmirrored;
SELECT format('CREATE TRIGGER reflect AFTER INSERT OR DELETE ON cdc.%I FOR EACH ROW EXECUTE FUNCTION reflect()', name)
FROM unmirrored \gexec
CREATE INDEX by_login ON cdc.commits (upper(login)) WHERE changes > 1;
INSERT INTO t VALUES (2, 'b'), (3, 'c');
ALTER TABLE t ADD r float DEFAULT random();
SELECT settle('t');
SET enable_seqscan = off;
SELECT changes FROM cdc.commits WHERE upper(login) = upper(session_user) AND changes > 1 ORDER BY lsn;
RESET enable_seqscan;
SELECT cdc_alter('t', 'retention', '0'), cdc_cleanup() > 0 AS has_cleaned;
TABLE unmirrored;
CLUSTER cdc.commits USING commits_pkey;
CLUSTER ods_internal.t__prior USING t__prior_id_hdr__to_timestamp_idx;
SELECT refusal('CREATE TRIGGER reflect AFTER INSERT ON ods_internal.t__changes EXECUTE FUNCTION reflect()');

-- pg_repack needs a unique index on NOT NULL columns.
SELECT indrelid::regclass, bool_and(indisunique AND attnotnull) AS has_key
FROM pg_index JOIN pg_attribute ON attrelid = indrelid AND attnum = ANY (indkey)
WHERE indrelid IN ('ods_internal.t__current'::regclass, 'ods_internal.t__prior'::regclass) GROUP BY 1 ORDER BY 1;

-- Statement triggers and transition tables work on a model's table and on the store.
CREATE TABLE d (id int PRIMARY KEY, v int);
SELECT cdc_create_dimension('dim_d', 'd');
SELECT count(*) FROM cdc_apply();
CREATE TABLE fired (n serial, what text);
CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS $$
DECLARE
    rows text;
BEGIN
    IF TG_NARGS > 0 THEN EXECUTE 'SELECT string_agg(id || '':'' || v, '' '' ORDER BY id) FROM moved' INTO rows; END IF;
    INSERT INTO public.fired (what) VALUES (concat_ws(' ', TG_TABLE_NAME, TG_WHEN, TG_LEVEL, TG_OP, rows));
    RETURN NULL;
END $$;
CREATE TRIGGER a BEFORE INSERT OR UPDATE ON dim_d EXECUTE FUNCTION note();
CREATE TRIGGER b AFTER INSERT ON dim_d REFERENCING NEW TABLE moved EXECUTE FUNCTION note('rows');
CREATE TRIGGER c AFTER UPDATE ON dim_d REFERENCING OLD TABLE moved FOR EACH ROW EXECUTE FUNCTION note('rows');
CREATE TRIGGER a AFTER INSERT OR UPDATE ON ods_internal.d__current EXECUTE FUNCTION note();
INSERT INTO d VALUES (1, 1), (2, 1);
SELECT count(*) FROM cdc_apply();
UPDATE d SET v = 2 WHERE id = 1;
SELECT count(*) FROM cdc_apply();
SELECT what FROM fired ORDER BY n;

CREATE TRIGGER b AFTER UPDATE ON ods_internal.d__current REFERENCING NEW TABLE moved EXECUTE FUNCTION note('rows');
UPDATE d SET v = v + 1;
SELECT settle('d');
SELECT what FROM fired WHERE what ~ '^d__current.*:';

-- A trigger that swallows a row stops apply rather than lose the row.
CREATE TRIGGER swallow BEFORE INSERT ON ods_internal.d__prior FOR EACH ROW EXECUTE FUNCTION note();
DELETE FROM d;
SELECT refusal($$SELECT cdc_apply('d')$$);
DROP TRIGGER swallow ON ods_internal.d__prior;
SELECT settle('d');

-- An event trigger sees the user's statements, and none of pg_cdc's.
CREATE TABLE audit (n serial, event text, tag text);
CREATE FUNCTION audit() RETURNS event_trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO audit (event, tag) VALUES (TG_EVENT, TG_TAG);
END $$;
CREATE TABLE u (id int PRIMARY KEY, a int);
INSERT INTO u VALUES (1, 1);
CREATE EVENT TRIGGER z_start ON ddl_command_start EXECUTE FUNCTION audit();
CREATE EVENT TRIGGER z_rewrite ON table_rewrite EXECUTE FUNCTION audit();
CREATE EVENT TRIGGER z_end ON ddl_command_end EXECUTE FUNCTION audit();
ALTER EVENT TRIGGER z_end ENABLE ALWAYS;
SELECT cdc_create_dimension('dw.dim_u', 'u');
ALTER TABLE u ALTER a TYPE bigint;
ALTER TABLE u RENAME a TO b;
SELECT settle('u');
SELECT event, tag FROM audit ORDER BY n;
DROP EVENT TRIGGER z_start, z_rewrite, z_end;

-- A function of an index, of statistics or of a partition key may rely on the search_path. Newer servers index under a
-- path of their own, so the function gets its body afterwards.
CREATE FUNCTION fold_inner(t text) RETURNS text IMMUTABLE LANGUAGE sql AS 'SELECT lower(t)';
CREATE FUNCTION fold(t text) RETURNS text IMMUTABLE LANGUAGE sql AS 'SELECT lower(t)';
CREATE TABLE f (id int PRIMARY KEY, v text);
INSERT INTO f VALUES (1, 'X');
CREATE INDEX ON f (fold(v)) WHERE fold(v) <> '';
CREATE STATISTICS f_folded ON (fold(v)) FROM f;
CREATE TABLE g (id int GENERATED ALWAYS AS IDENTITY, v text) PARTITION BY LIST (fold(v));
CREATE TABLE g1 PARTITION OF g DEFAULT;
CREATE OR REPLACE FUNCTION fold(t text) RETURNS text IMMUTABLE LANGUAGE sql AS 'SELECT fold_inner(t)';
\c
SELECT cdc_enable_table('f'), cdc_enable_table('g');
\c
SELECT (SELECT count(*) FROM cdc_verify('f')) AS problems, cdc_reload('f'), cdc_reload('g');

CREATE DOMAIN folded AS text CHECK (fold(VALUE) = VALUE);
CREATE TABLE h (id int PRIMARY KEY, v folded);
\c
SELECT cdc_enable_table('h');
\c
ALTER TABLE h ADD w folded DEFAULT 'x';

-- A foreign table's load is final without a query at the commit.
CREATE EXTENSION postgres_fdw;
SELECT format('CREATE SERVER self FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host %L, dbname %L)',
              current_setting('unix_socket_directories'), current_database()) AS server \gset
:server;
CREATE USER MAPPING FOR CURRENT_USER SERVER self OPTIONS (user 'postgres');
CREATE FOREIGN TABLE far (id int, b bigint) SERVER self OPTIONS (table_name 'u');
\c
BEGIN;
SELECT cdc_enable_table('far', capture => 'compare', key_columns => '{id}');
COMMIT;
SELECT id, b, hdr__from_timestamp = create_date AS has_commit_time
FROM ods.far_current, cdc.change_tables WHERE capture_instance = 'public_far';
