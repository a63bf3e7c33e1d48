-- The functions of a user's triggers and indexes on pg_cdc's tables may rely on the search_path.
\i sql/include/store.sql
CREATE TABLE t (id int PRIMARY KEY, v text);
INSERT INTO t VALUES (1, 'A');
SELECT cdc_create_dimension('dw.dim_t', 't');
SELECT settle('t');
CREATE TABLE audit (name text, operation text, role text DEFAULT current_user);
CREATE FUNCTION audit() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO audit VALUES (TG_TABLE_NAME, TG_OP);
    RETURN NULL;
END $$;
CREATE VIEW audited AS SELECT DISTINCT * FROM audit ORDER BY 1, 2, 3;

-- Newer servers index under a path of their own, so the function gets its body afterwards.
CREATE FUNCTION fold_inner(t text) RETURNS text IMMUTABLE LANGUAGE sql AS 'SELECT lower(t)';
CREATE FUNCTION fold(t text) RETURNS text IMMUTABLE LANGUAGE sql AS 'SELECT lower(t)';
SELECT format('CREATE INDEX %s_folded ON %s (fold(%s))', split_part(name, '.', 2), name, value),
       format('CREATE TRIGGER audit AFTER INSERT OR UPDATE OR DELETE ON %s FOR EACH ROW EXECUTE FUNCTION audit()', name)
FROM (VALUES ('ods_internal.t__current', 'v'), ('ods_internal.t__prior', 'v'), ('dw.dim_t', 'v'), ('cdc.commits', 'login'))
     tables (name, value) \gexec
CREATE OR REPLACE FUNCTION fold(t text) RETURNS text IMMUTABLE LANGUAGE sql AS 'SELECT fold_inner(t)';
\c
SET search_path = public, test;
UPDATE t SET v = 'B';
SELECT name FROM cdc_apply();
\c
SET search_path = public, test;
SELECT cdc_alter('t', 'retention', '0'), cdc_alter('t', 'history_retention', '0'), cdc_cleanup() > 0 AS has_cleaned;
SELECT settle('t');
TABLE audited;

-- Where another role can create in a schema, that role could have a function of its own called.
CREATE ROLE plain;
GRANT CREATE ON SCHEMA public TO plain;
GRANT ALL ON t, audit TO plain;
TRUNCATE audit;
\c
SET search_path = public, test;

-- The application's commit goes through, with no rights but its own.
SET ROLE plain;
UPDATE t SET v = 'C';
RESET ROLE;
TABLE audited;

-- Apply says what is in its way.
\c
SET search_path = public, test;
SELECT refusal($$SELECT cdc_apply('t')$$);
ALTER FUNCTION fold SET search_path = public;
SELECT refusal($$SELECT cdc_apply('t')$$);
ALTER FUNCTION audit SET search_path = public;
SELECT settle('t');
SELECT v FROM dw.dim_t_current;

-- The writer's path would give the writer the rights of a function's owner.
ALTER FUNCTION audit SECURITY DEFINER RESET search_path;
SET ROLE plain;
DO $$
BEGIN
    UPDATE t SET v = 'D';
    COMMIT;
END $$;
RESET ROLE;
UPDATE t SET v = 'E';

-- A BEFORE trigger gets the writer's path too, but then no say in the row.
DROP TRIGGER audit ON cdc.commits;
CREATE FUNCTION audit_before() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO audit VALUES (TG_TABLE_NAME, TG_WHEN);
    IF NEW.actor = 'forger' THEN NEW.login = 'somebody'; END IF;
    RETURN NEW;
END $$;
CREATE TRIGGER audit BEFORE INSERT ON cdc.commits FOR EACH ROW EXECUTE FUNCTION audit_before();
TRUNCATE audit;
SET ROLE plain;
UPDATE t SET v = 'F';
SET pg_cdc.actor = 'forger';
UPDATE t SET v = 'G';
RESET ROLE;
TABLE audited;
SELECT v FROM ods.t_live;
