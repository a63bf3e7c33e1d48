-- Auditing

CREATE FUNCTION cdc_audit_log(name text DEFAULT NULL, key_values text[] DEFAULT NULL,
                              from_time timestamptz DEFAULT NULL, to_time timestamptz DEFAULT NULL,
                              lsn bigint DEFAULT NULL, actor text DEFAULT NULL, login text DEFAULT NULL)
RETURNS TABLE (lsn bigint, committed_at timestamptz, capture_instance text, operation text, key jsonb, old_row jsonb,
               new_row jsonb, changed_columns text[], login text, actor text)
LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'cdc_audit_log';
COMMENT ON FUNCTION cdc_audit_log IS 'The inserts, updates and deletes of all tables whose history the user may read, in commit order';

CREATE FUNCTION cdc_diff(name text, from_time timestamptz, to_time timestamptz DEFAULT pg_catalog.now())
RETURNS TABLE (operation text, key jsonb, old_row jsonb, new_row jsonb, changed_columns text[])
LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'cdc_diff';
COMMENT ON FUNCTION cdc_diff IS 'Each key of a captured table whose row differs between two instants';

