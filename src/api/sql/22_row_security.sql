-- What the views of a table with row security call. Users have no need to.

CREATE FUNCTION cdc.expand_policies(request internal) RETURNS internal
LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'cdc_expand_policies';
COMMENT ON FUNCTION cdc.expand_policies IS 'Internal: gives the planner the reader''s policies in place of cdc.is_visible';

CREATE FUNCTION cdc.is_visible(current_table regclass, stored_row record) RETURNS boolean
LANGUAGE c STABLE PARALLEL SAFE SUPPORT cdc.expand_policies AS 'MODULE_PATHNAME', 'cdc_is_visible';
COMMENT ON FUNCTION cdc.is_visible IS 'Internal: whether the policies of a source let the current user see a stored row';

CREATE FUNCTION cdc.check_row_security(source regclass) RETURNS boolean
LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'cdc_check_row_security';
COMMENT ON FUNCTION cdc.check_row_security IS 'Internal: refuses to apply policies while the setting row_security is off';

CREATE FUNCTION cdc.sees_all_rows(object_id int) RETURNS boolean
LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'cdc_sees_all_rows';
COMMENT ON FUNCTION cdc.sees_all_rows IS 'Internal: false if row security keeps some of an object''s rows from the current user';

CREATE FUNCTION cdc.require_all_rows(instance int) RETURNS boolean
LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'cdc_require_all_rows';
COMMENT ON FUNCTION cdc.require_all_rows IS 'Internal: refuses a user to whom a table''s views would show only some rows';

