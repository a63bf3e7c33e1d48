
-- Definitions

CREATE FUNCTION cdc_definition(name text) RETURNS text
LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_definition';
COMMENT ON FUNCTION cdc_definition IS 'The calls that make an object as it is now';

CREATE FUNCTION cdc_export_definitions() RETURNS text
LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_export_definitions';
COMMENT ON FUNCTION cdc_export_definitions IS 'One script that makes all that the user owns, and can be run again';
