-- The functions about time that a transform's query calls.

CREATE FUNCTION cdc_instant() RETURNS timestamptz
LANGUAGE c STABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'cdc_instant';
COMMENT ON FUNCTION cdc_instant IS 'In the query of a transform with every, the instant as of which it is evaluated';

CREATE FUNCTION cdc.fixed_time(value text) RETURNS text
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'cdc_fixed_time';
COMMENT ON FUNCTION cdc.fixed_time IS 'Internal: refuses a text such as ''now'' that a transform casts to a date or a time';
