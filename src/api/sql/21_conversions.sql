-- Converting stored values when a column gets another type.

CREATE FUNCTION cdc.call_back(number int, sample anyelement, arguments record) RETURNS anyelement
LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_call_back';
COMMENT ON FUNCTION cdc.call_back IS 'Internal: converts a stored value while a schema change rewrites its table';

CREATE FUNCTION cdc.refuse_misfit(column_name text, kept_as text, old_value "any") RETURNS boolean
LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'cdc_refuse_misfit';
COMMENT ON FUNCTION cdc.refuse_misfit IS 'Internal: refuses to read an old value that has no form in its column''s type';

