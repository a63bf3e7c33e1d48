-- Retention and undo

CREATE FUNCTION cdc_cleanup() RETURNS bigint
LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_cleanup';
COMMENT ON FUNCTION cdc_cleanup IS 'Removes the changes and versions that are past their retention, and counts them';

CREATE FUNCTION cdc_restore(name text, as_of timestamptz, filter text DEFAULT NULL, max_deleted float DEFAULT 0.5,
                            dry_run boolean DEFAULT false)
RETURNS bigint
LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_restore';
COMMENT ON FUNCTION cdc_restore IS 'Puts a source''s rows back as they were at an instant, and counts them';

CREATE FUNCTION cdc_undo(lsn bigint, dry_run boolean DEFAULT false) RETURNS bigint
LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_undo';
COMMENT ON FUNCTION cdc_undo IS 'Reverts one transaction in all its captured tables, unless its rows have changed since';

CREATE FUNCTION cdc_forget(name text, key_values text[], columns text[] DEFAULT NULL) RETURNS bigint
LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_forget';
COMMENT ON FUNCTION cdc_forget IS 'Erases a deleted key, or a key''s past values in some columns, from changes, history and models, and counts the rows';

CREATE FUNCTION cdc_purge_column(name text, column_name text) RETURNS bigint
LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_purge_column';
COMMENT ON FUNCTION cdc_purge_column IS 'Erases a dropped or excluded column from changes, history and models, and counts the rows';

