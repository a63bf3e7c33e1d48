
-- Converting stored values when a column gets another type.

CREATE FUNCTION cdc.try_convert(value text, sample anyelement, modifier int) RETURNS anyelement
LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_try_convert';
COMMENT ON FUNCTION cdc.try_convert IS 'Internal: text as another type, or NULL if that type refuses it';
