-- Any query, as of an instant.

CREATE FUNCTION cdc_set_as_of(instant timestamptz, is_local boolean DEFAULT false, uncaptured text DEFAULT 'error')
RETURNS void
LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_set_as_of';
COMMENT ON FUNCTION cdc_set_as_of IS 'Makes later queries read each captured table as it was at an instant; NULL ends that';

CREATE FUNCTION cdc_get_as_of() RETURNS timestamptz
LANGUAGE c STABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'cdc_get_as_of';
COMMENT ON FUNCTION cdc_get_as_of IS 'The instant that cdc_set_as_of has set, or NULL';

CREATE FUNCTION cdc_create_history_index(name text, columns text[]) RETURNS void
LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_create_history_index';
COMMENT ON FUNCTION cdc_create_history_index IS 'Indexes the history of a table for queries by some columns';

-- It costs nothing, so that the planner tests a version's period before the conditions of the query.
CREATE FUNCTION cdc.statement_instant() RETURNS timestamptz
LANGUAGE c STABLE PARALLEL SAFE COST 1e-30 AS 'MODULE_PATHNAME', 'cdc_statement_instant';
COMMENT ON FUNCTION cdc.statement_instant IS 'Internal: the instant at which the running statement reads';

CREATE FUNCTION cdc.require_past(source regclass, as_of timestamptz) RETURNS boolean
LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'cdc_require_past';
COMMENT ON FUNCTION cdc.require_past IS 'Internal: refuses a reader without the right to a history, and an instant without capture';

CREATE FUNCTION cdc.is_applied(instance int, as_of timestamptz) RETURNS boolean
LANGUAGE c STABLE STRICT PARALLEL RESTRICTED AS 'MODULE_PATHNAME', 'cdc_is_applied';
COMMENT ON FUNCTION cdc.is_applied IS 'Internal: whether the store of a transform has its rows at an instant';

CREATE FUNCTION cdc.computed_rows(instance int, as_of timestamptz) RETURNS SETOF record
LANGUAGE c STABLE STRICT ROWS 1 AS 'MODULE_PATHNAME', 'cdc_computed_rows';
COMMENT ON FUNCTION cdc.computed_rows IS 'Internal: the rows of a transform at an instant that it has yet to apply';

CREATE FUNCTION cdc.plan_history_filter(request internal) RETURNS internal
LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'cdc_plan_history_filter';
COMMENT ON FUNCTION cdc.plan_history_filter IS 'Internal: does the work of cdc.lift_history_filter while a query is planned';

CREATE FUNCTION cdc.lift_history_filter() RETURNS boolean
LANGUAGE sql STABLE PARALLEL SAFE SUPPORT cdc.plan_history_filter RETURN true;
COMMENT ON FUNCTION cdc.lift_history_filter IS 'Internal: lets joins reach the indexes under a transform''s as-of function';

CREATE FUNCTION cdc.knows_column(source regclass, column_name text, as_of timestamptz, is_required boolean) RETURNS boolean
LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'cdc_knows_column';
COMMENT ON FUNCTION cdc.knows_column IS 'Internal: whether a store has a column''s values at an instant';

CREATE FUNCTION cdc.enter_policy(unused internal) RETURNS internal
LANGUAGE c STABLE PARALLEL RESTRICTED AS 'MODULE_PATHNAME', 'cdc_enter_policy';
COMMENT ON FUNCTION cdc.enter_policy IS 'Internal: has the functions of a policy read the present';

CREATE FUNCTION cdc.leave_policy(entered internal, result anyelement) RETURNS anyelement
LANGUAGE c STABLE PARALLEL RESTRICTED AS 'MODULE_PATHNAME', 'cdc_leave_policy';
COMMENT ON FUNCTION cdc.leave_policy IS 'Internal: ends what cdc.enter_policy began';

