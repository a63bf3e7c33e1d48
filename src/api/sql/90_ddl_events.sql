-- Schema changes are followed in every session, a replica's included.

CREATE FUNCTION cdc.follow_ddl() RETURNS event_trigger
LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_follow_ddl';
COMMENT ON FUNCTION cdc.follow_ddl IS 'Internal: follows the schema changes of captured tables';

CREATE EVENT TRIGGER pg_cdc_ddl_start ON ddl_command_start EXECUTE FUNCTION cdc.follow_ddl();
CREATE EVENT TRIGGER pg_cdc_ddl_rewrite ON table_rewrite EXECUTE FUNCTION cdc.follow_ddl();
CREATE EVENT TRIGGER pg_cdc_ddl_drop ON sql_drop EXECUTE FUNCTION cdc.follow_ddl();
CREATE EVENT TRIGGER pg_cdc_ddl_end ON ddl_command_end EXECUTE FUNCTION cdc.follow_ddl();

ALTER EVENT TRIGGER pg_cdc_ddl_start ENABLE ALWAYS;
ALTER EVENT TRIGGER pg_cdc_ddl_rewrite ENABLE ALWAYS;
ALTER EVENT TRIGGER pg_cdc_ddl_drop ENABLE ALWAYS;
ALTER EVENT TRIGGER pg_cdc_ddl_end ENABLE ALWAYS;

