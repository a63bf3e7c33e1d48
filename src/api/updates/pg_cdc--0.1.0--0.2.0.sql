\echo Use "ALTER EXTENSION pg_cdc UPDATE" to load this file. \quit

ALTER TABLE cdc.objects
    ADD format int NOT NULL DEFAULT 1,
    ADD state_since timestamptz NOT NULL DEFAULT now();
ALTER TABLE cdc.cursors ADD compared_lsn bigint NOT NULL DEFAULT 0;
ALTER TABLE cdc.stale_marks ADD since timestamptz NOT NULL DEFAULT now();
ALTER TABLE cdc.commits ADD actor_from int[], ADD actors text[];

CREATE TABLE cdc.remote_delays (
    object_id int PRIMARY KEY,
    since     timestamptz NOT NULL,
    reason    text NOT NULL
);
COMMENT ON TABLE cdc.remote_delays IS 'Internal: remote tables whose other database is stalled';

SELECT pg_catalog.pg_extension_config_dump('cdc.remote_delays', '');
GRANT SELECT ON cdc.remote_delays TO pg_database_owner;

DROP FUNCTION cdc_enable_table, cdc_enable_schema;

CREATE FUNCTION cdc_enable_table(
    source regclass,
    capture_instance text DEFAULT NULL,
    key_columns text[] DEFAULT NULL,
    index_name text DEFAULT NULL,
    captured_columns text[] DEFAULT NULL,
    excluded_columns text[] DEFAULT NULL,
    ignore_changes_to text[] DEFAULT NULL,
    role_name text DEFAULT NULL,
    tablespace text DEFAULT NULL,
    task text DEFAULT 'ods',
    view_name text DEFAULT NULL,
    history boolean DEFAULT true,
    live_views boolean DEFAULT true,
    supports_net_changes boolean DEFAULT true,
    retention interval DEFAULT '3 days',
    history_retention interval DEFAULT NULL,
    capture text DEFAULT 'trigger',
    initial_load text DEFAULT 'auto',
    row_security boolean DEFAULT true,
    allow_publication boolean DEFAULT false)
RETURNS text
LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_enable_table';
COMMENT ON FUNCTION cdc_enable_table IS 'Gives a table change capture, history and live views; returns its capture instance';

CREATE FUNCTION cdc_enable_schema(
    schema_name text,
    key_columns text[] DEFAULT NULL,
    captured_columns text[] DEFAULT NULL,
    excluded_columns text[] DEFAULT NULL,
    ignore_changes_to text[] DEFAULT NULL,
    role_name text DEFAULT NULL,
    tablespace text DEFAULT NULL,
    task text DEFAULT 'ods',
    history boolean DEFAULT true,
    live_views boolean DEFAULT true,
    supports_net_changes boolean DEFAULT true,
    retention interval DEFAULT '3 days',
    history_retention interval DEFAULT NULL,
    capture text DEFAULT 'trigger',
    initial_load text DEFAULT 'auto',
    row_security boolean DEFAULT true,
    allow_publication boolean DEFAULT false)
RETURNS TABLE (source regclass, capture_instance text, skipped text)
LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_enable_schema';
COMMENT ON FUNCTION cdc_enable_schema IS 'Enables each table of a schema, and says why any was skipped';

DROP EVENT TRIGGER pg_cdc_ddl_start, pg_cdc_ddl_end;
CREATE EVENT TRIGGER pg_cdc_ddl_start ON ddl_command_start EXECUTE FUNCTION cdc.follow_ddl();
CREATE EVENT TRIGGER pg_cdc_ddl_end ON ddl_command_end EXECUTE FUNCTION cdc.follow_ddl();
ALTER EVENT TRIGGER pg_cdc_ddl_start ENABLE ALWAYS;
ALTER EVENT TRIGGER pg_cdc_ddl_end ENABLE ALWAYS;

SELECT cdc.regenerate();
