
-- Enabling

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
    allow_publication boolean DEFAULT false,
    on_partition_drop text DEFAULT 'delete')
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
    allow_publication boolean DEFAULT false,
    on_partition_drop text DEFAULT 'delete',
    follow boolean DEFAULT NULL,
    except_tables text[] DEFAULT NULL)
RETURNS TABLE (source regclass, capture_instance text, skipped text)
LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_enable_schema';
COMMENT ON FUNCTION cdc_enable_schema IS 'Enables each table of a schema, with follow its later ones too, and says why any was skipped';

CREATE FUNCTION cdc_disable_table(name text, keep_history boolean DEFAULT true) RETURNS void
LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_disable_table';
COMMENT ON FUNCTION cdc_disable_table IS 'Ends the capture of a table; enabling it again resumes a kept history';

CREATE FUNCTION cdc_enable_db() RETURNS void
LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_enable_db';
COMMENT ON FUNCTION cdc_enable_db IS 'Creates the default task; optional, since the first cdc_enable_table does so too';

CREATE FUNCTION cdc_disable_db() RETURNS void
LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_disable_db';
COMMENT ON FUNCTION cdc_disable_db IS 'Ends the capture of every table, and keeps their history';

CREATE FUNCTION cdc_create_task(
    name text,
    schema_name text DEFAULT NULL,
    internal_schema text DEFAULT NULL,
    prefix text DEFAULT '',
    apply_interval interval DEFAULT '1 second',
    compare_interval interval DEFAULT '1 hour',
    suffixes jsonb DEFAULT NULL,
    replace boolean DEFAULT false)
RETURNS text
LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_create_task';
COMMENT ON FUNCTION cdc_create_task IS 'Creates a group for tables that share their schemas and a schedule';

-- Applying and managing

CREATE FUNCTION cdc_apply(name text DEFAULT NULL)
RETURNS TABLE (name text, kind text, mode text, changes bigint, lsn bigint)
LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_apply';
COMMENT ON FUNCTION cdc_apply IS 'Brings everything, or one task, table or model, up to all that has committed';

CREATE FUNCTION cdc_scan() RETURNS bigint
LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_scan';
COMMENT ON FUNCTION cdc_scan IS 'Publishes the horizon now, without applying, and returns it';

CREATE FUNCTION cdc_verify(name text) RETURNS TABLE (key text, problem text)
LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_verify';
COMMENT ON FUNCTION cdc_verify IS 'Lists where a table''s store or a model is wrong; no rows when all is well';

CREATE FUNCTION cdc_reload(name text, max_deleted float DEFAULT 0.5) RETURNS bigint
LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_reload';
COMMENT ON FUNCTION cdc_reload IS 'Records the difference between a source and its store as changes, and counts them';

CREATE FUNCTION cdc_pause(name text) RETURNS void
LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_pause';
COMMENT ON FUNCTION cdc_pause IS 'Stops applying a task, table or model; capture goes on';

CREATE FUNCTION cdc_resume(name text) RETURNS void
LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_resume';
COMMENT ON FUNCTION cdc_resume IS 'Starts applying a paused task, table or model again';

CREATE FUNCTION cdc_alter(name text, option text, value text) RETURNS void
LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_alter';
COMMENT ON FUNCTION cdc_alter IS 'Changes an interval, a retention or another option that needs no rebuild';

CREATE FUNCTION cdc_drop(name text, cascade boolean DEFAULT false, drop_data boolean DEFAULT false) RETURNS void
LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_drop';
COMMENT ON FUNCTION cdc_drop IS 'Removes a model, flow, job, consumer, task or captured table; its tables stay unless drop_data';

