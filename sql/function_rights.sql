-- role_name can run the generated functions where PUBLIC can't.
\i sql/include/store.sql
CREATE ROLE keeper;
CREATE ROLE reader;
CREATE ROLE successor;
GRANT CREATE ON SCHEMA public TO keeper;
CREATE VIEW test.runners AS
SELECT rolname, count(*) FILTER (WHERE has_function_privilege(r.oid, p.oid, 'EXECUTE')) AS functions
FROM pg_roles r, pg_proc p
WHERE rolname IN ('keeper', 'reader', 'successor') AND proname ~ '^(t_as_of|fn_cdc_get_.*_t)$' GROUP BY 1 ORDER BY 1;
ALTER DEFAULT PRIVILEGES REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC;

SET ROLE keeper;
CREATE TABLE t (id int PRIMARY KEY, v int);
SELECT cdc_enable_table('t', role_name => 'reader');
INSERT INTO t VALUES (1, 1);
SELECT cdc_scan() > 0 AS scanned;
SET ROLE reader;
SELECT * FROM ods.t_as_of(now());
SELECT id, v FROM cdc.fn_cdc_get_all_changes_public_t(cdc_get_min_lsn('t'), cdc_get_max_lsn());
SELECT id, v FROM cdc.fn_cdc_get_net_changes_public_t(cdc_get_min_lsn('t'), cdc_get_max_lsn());
RESET ROLE;
TABLE runners;

-- The right moves with role_name, and lasts through a schema change.
SELECT cdc_alter('t', 'role_name', 'successor');
ALTER TABLE t ALTER v TYPE bigint, ADD w int;
TABLE runners;

-- An update of the extension gives it to a role that lacks it.
REVOKE EXECUTE ON FUNCTION ods.t_as_of FROM successor;
SELECT cdc.regenerate();
TABLE runners;
SELECT cdc_alter('t', 'role_name', NULL);
TABLE runners;
DROP ROLE reader, successor;
