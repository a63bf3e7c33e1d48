-- What the server and the generated objects call. Users have no need to.

CREATE FUNCTION cdc.capture() RETURNS trigger
LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_capture';
COMMENT ON FUNCTION cdc.capture IS 'Internal: the trigger on a captured table';

CREATE FUNCTION cdc.note_truncate() RETURNS trigger
LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_note_truncate';
COMMENT ON FUNCTION cdc.note_truncate IS 'Internal: the trigger on the tables of stores and models';

CREATE FUNCTION cdc.mark_row() RETURNS trigger
LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_mark_row';
COMMENT ON FUNCTION cdc.mark_row IS 'Internal: the trigger on the table of a model that a sink ships';

CREATE FUNCTION cdc.guard_catalog() RETURNS trigger
    LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_guard_catalog';
COMMENT ON FUNCTION cdc.guard_catalog IS 'Internal: keeps all but the owner of the extension from writing its catalog';

CREATE FUNCTION cdc.wrapper() RETURNS fdw_handler
LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_wrapper';
COMMENT ON FUNCTION cdc.wrapper IS 'Internal: reads change tables for the generated views';

CREATE FOREIGN DATA WRAPPER pg_cdc HANDLER cdc.wrapper;
CREATE SERVER pg_cdc FOREIGN DATA WRAPPER pg_cdc;

CREATE FUNCTION cdc.regenerate() RETURNS void
LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_regenerate';
COMMENT ON FUNCTION cdc.regenerate IS 'Gives the generated views and functions the definitions of this version; every update script ends with it';

CREATE FUNCTION cdc.mostly_true(request internal) RETURNS internal
LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'cdc_mostly_true';
COMMENT ON FUNCTION cdc.mostly_true IS 'Internal: tells the planner that a condition removes few rows';

CREATE FUNCTION cdc.is_live(instance int, row_position tid, operation "char" = 'L') RETURNS boolean
LANGUAGE c STABLE STRICT PARALLEL SAFE SUPPORT cdc.mostly_true AS 'MODULE_PATHNAME', 'cdc_is_live';
COMMENT ON FUNCTION cdc.is_live IS
    'Internal: false for a row of a current table that an unapplied change replaces, or whose operation is a delete';

CREATE FUNCTION cdc.is_loaded(instance int) RETURNS boolean
LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'cdc_is_loaded';
COMMENT ON FUNCTION cdc.is_loaded IS 'Internal: keeps the views of a table empty until its first load is whole';

CREATE FUNCTION cdc.require_history(instance int, as_of timestamptz) RETURNS boolean
LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'cdc_require_history';
COMMENT ON FUNCTION cdc.require_history IS 'Internal: refuses an instant before the retained history';

CREATE FUNCTION cdc.require_range(instance int, from_lsn bigint, to_lsn bigint, row_filter_option text, options text[])
RETURNS boolean
LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'cdc_require_range';
COMMENT ON FUNCTION cdc.require_range IS 'Internal: refuses a range outside the retained changes';

CREATE FUNCTION cdc.changed_keys(instance int, after bigint, through bigint) RETURNS SETOF record
LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'cdc_changed_keys';
COMMENT ON FUNCTION cdc.changed_keys IS 'Internal: the key and the time of each change in a range, for models';

CREATE FUNCTION cdc.failure_of(statement text, VARIADIC parameters "any") RETURNS text
LANGUAGE c STABLE COST 1000 AS 'MODULE_PATHNAME', 'cdc_failure_of';
COMMENT ON FUNCTION cdc.failure_of IS 'Internal: the error of an expression of a transform for one row, or NULL';

CREATE FUNCTION cdc.count_row() RETURNS boolean
LANGUAGE c VOLATILE PARALLEL SAFE AS 'MODULE_PATHNAME', 'cdc_count_row';
COMMENT ON FUNCTION cdc.count_row IS 'Internal: counts a row towards the progress of a comparison';

CREATE FUNCTION cdc.may_read(object_id int) RETURNS boolean
LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'cdc_may_read';
COMMENT ON FUNCTION cdc.may_read IS 'Internal: whether the current user may read any of an object''s relations';

CREATE FUNCTION cdc.mask_or(a bytea, b bytea) RETURNS bytea
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'cdc_mask_or';
COMMENT ON FUNCTION cdc.mask_or IS 'The bits of either of two update masks';

CREATE AGGREGATE cdc.mask_union(bytea) (SFUNC = cdc.mask_or, STYPE = bytea, PARALLEL = SAFE);
COMMENT ON AGGREGATE cdc.mask_union(bytea) IS 'The bits of any of some update masks';
