\echo Use "ALTER EXTENSION pg_cdc UPDATE" to load this file. \quit

ALTER TABLE cdc.objects
    ADD format int NOT NULL DEFAULT 1,
    ADD state_since timestamptz NOT NULL DEFAULT now();
CREATE INDEX objects_outdated_idx ON cdc.objects (object_id) WHERE format < 2;
ALTER TABLE cdc.columns ADD original_of int, ADD misfit_of int;
ALTER TABLE cdc.cursors ADD compared_lsn bigint NOT NULL DEFAULT 0,
    ADD unversioned_lsn bigint NOT NULL DEFAULT 9223372036854775807;
ALTER TABLE cdc.dependencies ADD last_batch bigint;
ALTER TABLE cdc.stale_marks
    ADD since timestamptz NOT NULL DEFAULT now(),
    ADD cause "char", ADD scope text, ADD is_exact boolean, ADD parts int[], ADD rows float, ADD lsn bigint,
    ADD is_taken boolean;
DROP INDEX cdc.relations_object_idx;
CREATE INDEX relations_object_idx ON cdc.relations (object_id) WHERE role <> 'partition';
CREATE INDEX relations_partitions_idx ON cdc.relations (object_id) WHERE role = 'partition';
ALTER TABLE cdc.commits ADD actor_from int[], ADD actors text[];

CREATE TABLE cdc.leftovers (
    relation   regclass PRIMARY KEY,
    dropped_id int NOT NULL,   -- the object_id that the model had
    role       text NOT NULL,
    name       text NOT NULL,
    kind       text NOT NULL,
    definition jsonb,          -- only with the model's own table
    histories  int[] NOT NULL  -- the captured tables that its rows came from
);
COMMENT ON TABLE cdc.leftovers IS 'Internal: the tables and views that cdc_drop has left of models';

CREATE TABLE cdc.shared_schemas (
    name text PRIMARY KEY
);
COMMENT ON TABLE cdc.shared_schemas IS 'Internal: the schemas made for the default task, which any table''s owner may use';

CREATE TABLE cdc.gaps (
    object_id int,
    ordinal   int,     -- of a column; 0 for the whole table
    began     bigint,
    ended     bigint,  -- NULL until a comparison has read the values
    PRIMARY KEY (object_id, ordinal, began)
);
COMMENT ON TABLE cdc.gaps IS 'Internal: the times of which a store lacks the values of a column, or of all';

CREATE TABLE cdc.sweeps (
    object_id     int,
    kind          text COLLATE "C",
    last_key      text[] NOT NULL,  -- the keys up to this one are done
    stamp         bigint NOT NULL,  -- of the index whose order that is
    noted         bigint NOT NULL,  -- a load has made up for the changes up to this LSN
    rows_done     bigint NOT NULL,
    rows_expected float NOT NULL,
    piece_rows    bigint NOT NULL,
    PRIMARY KEY (object_id, kind)
);
COMMENT ON TABLE cdc.sweeps IS 'Internal: how far the loads and comparisons that commit in pieces have come';

CREATE TABLE cdc.forgotten (
    object_id int PRIMARY KEY,
    through   bigint NOT NULL  -- the LSN at which the last such partition was removed
);
COMMENT ON TABLE cdc.forgotten IS 'Internal: the tables whose stores have forgotten the rows of a partition';

CREATE TABLE cdc.former_names (
    schema_name     text COLLATE "C",
    table_name      text COLLATE "C",
    object_id       int,
    had_primary_key boolean NOT NULL,  -- the instance's key was its source's primary key
    awaits_key      boolean NOT NULL,  -- a table has taken the name, and has no key yet
    PRIMARY KEY (schema_name, table_name, object_id)
);
COMMENT ON TABLE cdc.former_names IS 'Internal: the names under which a later table takes over the capture of an instance';

CREATE TABLE cdc.comment_changes (
    relation    regclass NOT NULL,
    column_name text NOT NULL,
    former      text NOT NULL  -- the comment that it had before; empty for none
);
ALTER TABLE cdc.comment_changes REPLICA IDENTITY FULL;
COMMENT ON TABLE cdc.comment_changes IS 'Internal: the columns whose comments have yet to reach all their copies';

CREATE TABLE cdc.displaced (
    object_id    int,
    displaced_id int,  -- it had captured that table under another name
    PRIMARY KEY (object_id, displaced_id)
);
COMMENT ON TABLE cdc.displaced IS 'Internal: the instances that ended when another one moved to their table';

CREATE TABLE cdc.awaited (
    object_id int,
    step      "char",  -- the table's columns, its key, or its row security
    PRIMARY KEY (object_id, step)
);
COMMENT ON TABLE cdc.awaited IS 'Internal: what an instance has yet to follow after it has moved to another table';

CREATE TABLE cdc.sink_marks (
    sink_id      int NOT NULL,
    source_id    int NOT NULL,
    action       "char" NOT NULL,  -- see src/catalog/sink_marks.hpp
    key          text[],
    key_ordinals int[],
    ordinals     int[],
    until        timestamptz
);
CREATE INDEX sink_marks_idx ON cdc.sink_marks (source_id, sink_id, action);
ALTER TABLE cdc.sink_marks REPLICA IDENTITY FULL;
ALTER TABLE cdc.sink_marks ALTER key SET STATISTICS 0;  -- which would keep forgotten keys
COMMENT ON TABLE cdc.sink_marks IS 'Internal: what each sink has yet to ship that no change table shows';

CREATE TABLE cdc.shipments (
    object_id   int PRIMARY KEY,
    token       bigint NOT NULL,  -- the random value that the last shipment left in the target
    rival_since timestamptz,      -- when another writer was first found under the sink's origin
    is_ousted   boolean NOT NULL  -- that writer went on, so this database is the copy
);
COMMENT ON TABLE cdc.shipments IS 'Internal: the last shipment of each sink';

CREATE TABLE cdc.subscribed (
    object_id    int NOT NULL,
    subscription text NOT NULL
);
CREATE INDEX subscribed_object_idx ON cdc.subscribed (object_id);
ALTER TABLE cdc.subscribed REPLICA IDENTITY FULL;
COMMENT ON TABLE cdc.subscribed IS 'Internal: the tables that a subscription has written to, with its publisher''s times';

CREATE TABLE cdc.snapshots (
    object_id  int,
    source_id  int,
    round      int NOT NULL,
    commit_key bigint NOT NULL,  -- the negative LSN under which the change table has its rows
    PRIMARY KEY (object_id, source_id)
);
COMMENT ON TABLE cdc.snapshots IS 'Internal: the snapshots that consumers have yet to read';

CREATE TABLE cdc.event_places (
    object_id int,
    lsn       bigint,
    round     int,
    sequence  int,
    source_id int,
    half      int,
    PRIMARY KEY (object_id, lsn, round, sequence, source_id, half)
);
COMMENT ON TABLE cdc.event_places IS 'Internal: where each consumer last stopped within a transaction or a snapshot';

CREATE TABLE cdc.event_chunks (
    object_id int,
    chunk     int,
    source_id int,
    stamp     bigint NOT NULL,  -- see src/store/events/transaction_index.hpp
    rows      int NOT NULL,
    pages     int[] NOT NULL,
    moves     int[] NOT NULL,
    PRIMARY KEY (object_id, chunk, source_id)
);
COMMENT ON TABLE cdc.event_chunks IS 'Internal: where the events are of the large transaction that a consumer is in';

CREATE TABLE cdc.remote_delays (
    object_id int PRIMARY KEY,
    since     timestamptz NOT NULL,
    reason    text NOT NULL
);
COMMENT ON TABLE cdc.remote_delays IS 'Internal: remote tables whose other database is stalled';



ALTER FUNCTION cdc_enable_table RENAME TO old_cdc_enable_table;
ALTER FUNCTION cdc_enable_schema RENAME TO old_cdc_enable_schema;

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

ALTER FUNCTION cdc_create_dimension RENAME TO old_cdc_create_dimension;
CREATE FUNCTION cdc_create_dimension(
    name              text,
    source            regclass,
    business_key      text[] DEFAULT NULL,
    attributes        text[] DEFAULT NULL,
    type0             text[] DEFAULT NULL,
    type1             text[] DEFAULT NULL,
    type3             text[] DEFAULT NULL,
    type6             text[] DEFAULT NULL,
    lookups           text[] DEFAULT NULL,
    effective_time    text DEFAULT NULL,
    delete_when       text DEFAULT NULL,
    on_delete         text DEFAULT 'close',
    open_end          timestamptz DEFAULT 'infinity',
    time_zone         text DEFAULT 'UTC',
    filter            text DEFAULT NULL,
    column_names      jsonb DEFAULT NULL,
    replace           boolean DEFAULT false,
    allow_publication boolean DEFAULT false,
    label             text DEFAULT NULL,
    open_start        timestamptz DEFAULT '-infinity',
    unknown           jsonb DEFAULT NULL)
RETURNS text LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_create_dimension';
COMMENT ON FUNCTION cdc_create_dimension IS 'Declares a dimension that is kept from the history of a table';

ALTER FUNCTION cdc_create_date_dimension RENAME TO old_cdc_create_date_dimension;
CREATE FUNCTION cdc_create_date_dimension(
    name              text,
    first_day         date,
    last_day          date,
    fiscal_year_start int DEFAULT 1,
    filter            text DEFAULT NULL,
    column_names      jsonb DEFAULT NULL,
    replace           boolean DEFAULT false,
    allow_publication boolean DEFAULT false,
    contiguous        boolean DEFAULT false,
    unknown           jsonb DEFAULT NULL)
RETURNS text LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_create_date_dimension';
COMMENT ON FUNCTION cdc_create_date_dimension IS 'Declares a dimension with a row for each day';

ALTER FUNCTION cdc_create_hierarchy RENAME TO old_cdc_create_hierarchy;
CREATE FUNCTION cdc_create_hierarchy(
    name              text,
    source            regclass,
    member            text,
    parent            text,
    hierarchy         text DEFAULT NULL,
    sort_order        text DEFAULT NULL,
    label             text DEFAULT NULL,
    operator          text DEFAULT NULL,
    attributes        text[] DEFAULT NULL,
    lookups           text[] DEFAULT NULL,
    filter            text DEFAULT NULL,
    column_names      jsonb DEFAULT NULL,
    replace           boolean DEFAULT false,
    allow_publication boolean DEFAULT false,
    open_start        timestamptz DEFAULT '-infinity',
    unknown           jsonb DEFAULT NULL,
    open_end          timestamptz DEFAULT 'infinity')
RETURNS text LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_create_hierarchy';
COMMENT ON FUNCTION cdc_create_hierarchy IS 'Declares a type 2 dimension that flattens a parent-child table';

ALTER FUNCTION cdc_create_fact RENAME TO old_cdc_create_fact;
CREATE FUNCTION cdc_create_fact(
    name              text,
    source            regclass,
    dimensions        text[],
    measures          text[] DEFAULT NULL,
    attributes        text[] DEFAULT NULL,
    event_time        text DEFAULT NULL,
    aggregate         boolean DEFAULT false,
    lookups           text[] DEFAULT NULL,
    time_zone         text DEFAULT 'UTC',
    filter            text DEFAULT NULL,
    column_names      jsonb DEFAULT NULL,
    replace           boolean DEFAULT false,
    allow_publication boolean DEFAULT false,
    on_delete         text DEFAULT 'close',
    delete_when       text DEFAULT NULL,
    keep_after        interval DEFAULT NULL,
    every             interval DEFAULT NULL,
    milestones        text[] DEFAULT NULL,
    foreign_keys      boolean DEFAULT false)
RETURNS text LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_create_fact';
COMMENT ON FUNCTION cdc_create_fact IS 'Declares a fact table whose rows have the keys of the dimension versions valid at their time';

ALTER FUNCTION cdc_create_hub RENAME TO old_cdc_create_hub;
CREATE FUNCTION cdc_create_hub(
    name                 text,
    source               regclass,
    business_key         text[] DEFAULT NULL,
    key_style            text DEFAULT 'hash',
    hash_profile         text DEFAULT 'native',
    record_source        text DEFAULT NULL,
    filter               text DEFAULT NULL,
    column_names         jsonb DEFAULT NULL,
    replace              boolean DEFAULT false,
    allow_publication    boolean DEFAULT false,
    load_date            text DEFAULT NULL,
    record_source_column text DEFAULT NULL,
    time_zone            text DEFAULT 'UTC')
RETURNS text LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_create_hub';
COMMENT ON FUNCTION cdc_create_hub IS 'Declares a hub: every business key that its sources have held';

ALTER FUNCTION cdc_create_link RENAME TO old_cdc_create_link;
CREATE FUNCTION cdc_create_link(
    name                 text,
    source               regclass,
    hubs                 text[],
    dependent_keys       text[] DEFAULT NULL,
    driving_key          text DEFAULT NULL,
    record_source        text DEFAULT NULL,
    filter               text DEFAULT NULL,
    column_names         jsonb DEFAULT NULL,
    replace              boolean DEFAULT false,
    allow_publication    boolean DEFAULT false,
    load_date            text DEFAULT NULL,
    record_source_column text DEFAULT NULL,
    time_zone            text DEFAULT 'UTC')
RETURNS text LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_create_link';
COMMENT ON FUNCTION cdc_create_link IS 'Declares a link: every combination of hub keys that its sources have held';

ALTER FUNCTION cdc_add_source RENAME TO old_cdc_add_source;
CREATE FUNCTION cdc_add_source(
    name                 text,
    source               regclass,
    business_key         text[] DEFAULT NULL,
    hubs                 text[] DEFAULT NULL,
    dependent_keys       text[] DEFAULT NULL,
    record_source        text DEFAULT NULL,
    filter               text DEFAULT NULL,
    load_date            text DEFAULT NULL,
    record_source_column text DEFAULT NULL,
    time_zone            text DEFAULT 'UTC')
RETURNS text LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_add_source';
COMMENT ON FUNCTION cdc_add_source IS 'Feeds a hub or a link from one more table';

ALTER FUNCTION cdc_create_satellite RENAME TO old_cdc_create_satellite;
CREATE FUNCTION cdc_create_satellite(
    name                 text,
    source               regclass,
    parent               text,
    attributes           text[] DEFAULT NULL,
    historized           boolean DEFAULT true,
    multi_active_key     text[] DEFAULT NULL,
    record_source        text DEFAULT NULL,
    filter               text DEFAULT NULL,
    column_names         jsonb DEFAULT NULL,
    replace              boolean DEFAULT false,
    allow_publication    boolean DEFAULT false,
    load_date            text DEFAULT NULL,
    record_source_column text DEFAULT NULL,
    time_zone            text DEFAULT 'UTC',
    unhashed_attributes  text[] DEFAULT NULL)
RETURNS text LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_create_satellite';
COMMENT ON FUNCTION cdc_create_satellite IS 'Declares a satellite: a row for each change to the attributes of a hub or link';

ALTER FUNCTION cdc_create_pit RENAME TO old_cdc_create_pit;
CREATE FUNCTION cdc_create_pit(
    name              text,
    parent            text,
    satellites        text[] DEFAULT NULL,
    every             interval DEFAULT '1 day',
    time_zone         text DEFAULT 'UTC',
    filter            text DEFAULT NULL,
    column_names      jsonb DEFAULT NULL,
    replace           boolean DEFAULT false,
    allow_publication boolean DEFAULT false)
RETURNS text LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_create_pit';
COMMENT ON FUNCTION cdc_create_pit IS 'Declares a point-in-time table: the rows of satellites that held at regular dates';

ALTER FUNCTION cdc_create_bridge RENAME TO old_cdc_create_bridge;
CREATE FUNCTION cdc_create_bridge(
    name              text,
    path              text[],
    every             interval DEFAULT '1 day',
    time_zone         text DEFAULT 'UTC',
    filter            text DEFAULT NULL,
    column_names      jsonb DEFAULT NULL,
    replace           boolean DEFAULT false,
    allow_publication boolean DEFAULT false)
RETURNS text LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_create_bridge';
COMMENT ON FUNCTION cdc_create_bridge IS 'Declares a bridge table: the keys along hub, link, hub and so on at regular dates';

ALTER FUNCTION cdc_generate_vault RENAME TO old_cdc_generate_vault;
CREATE FUNCTION cdc_generate_vault(
    source_schema     text,
    target_schema     text,
    dry_run           boolean DEFAULT false,
    allow_publication boolean DEFAULT false)
RETURNS SETOF text LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_generate_vault';
COMMENT ON FUNCTION cdc_generate_vault IS 'Declares hubs, links and satellites for a schema, from its keys; returns the calls';

ALTER FUNCTION cdc_forget RENAME TO old_cdc_forget;
CREATE FUNCTION cdc_forget(name text, key_values text[], columns text[] DEFAULT NULL) RETURNS bigint
LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_forget';
COMMENT ON FUNCTION cdc_forget IS 'Erases a deleted key, or a key''s past values in some columns, from changes, history and models, and counts the rows';

CREATE FUNCTION cdc_purge_column(name text, column_name text) RETURNS bigint
LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_purge_column';
COMMENT ON FUNCTION cdc_purge_column IS 'Erases a dropped or excluded column from changes, history and models, and counts the rows';

ALTER FUNCTION cdc_create_cube RENAME TO old_cdc_create_cube;
CREATE FUNCTION cdc_create_cube(
    name              text,
    fact              text,
    dimensions        text[] DEFAULT NULL,
    hierarchies       text[] DEFAULT NULL,
    main_hierarchies  text[] DEFAULT NULL,
    measures          text[] DEFAULT NULL,
    optimize          text[] DEFAULT NULL,
    max_aggregates    int DEFAULT 16,
    filter            text DEFAULT NULL,
    column_names      jsonb DEFAULT NULL,
    replace           boolean DEFAULT false,
    allow_publication boolean DEFAULT false,
    attributes        text[] DEFAULT NULL)
RETURNS text LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_create_cube';
COMMENT ON FUNCTION cdc_create_cube IS 'Declares a cube on a fact, with aggregates that are kept current';

ALTER TABLE cdc.formulas ADD solve_order int;
ALTER FUNCTION cdc_add_calculated_member RENAME TO old_cdc_add_calculated_member;
CREATE FUNCTION cdc_add_calculated_member(
    cube text, dimension text, member text, formula text, parent text DEFAULT NULL, solve_order int DEFAULT NULL)
RETURNS void LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_add_calculated_member';
COMMENT ON FUNCTION cdc_add_calculated_member IS 'Defines a member or a measure of a cube by a formula';

ALTER FUNCTION cdc.cube_structure_rows RENAME TO old_cube_structure_rows;
CREATE FUNCTION cdc.cube_structure_rows()
RETURNS TABLE (dimension text, hierarchy text, level int, column_name text, cube text)
LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'cdc_cube_structure_rows';
COMMENT ON FUNCTION cdc.cube_structure_rows IS 'Internal: see cdc.cube_structure';

CREATE OR REPLACE VIEW cdc.cube_structure AS SELECT * FROM cdc.cube_structure_rows();
COMMENT ON COLUMN cdc.cube_structure.cube IS 'The cube that has it; NULL for a dimension that is in none';

CREATE OR REPLACE VIEW cdc.calculated_members WITH (security_barrier) AS
SELECT o.name COLLATE "default" AS cube, f.dimension, f.member, f.formula, f.parent,
       coalesce(f.solve_order, f.ordinal) AS solve_order
FROM cdc.formulas f JOIN cdc.objects o USING (object_id)
WHERE cdc.may_read(object_id);
COMMENT ON COLUMN cdc.calculated_members.dimension IS 'A role, a level or attribute, or measures';

CREATE OR REPLACE VIEW cdc.cube_aggregates WITH (security_barrier) AS
SELECT o.name COLLATE "default" AS cube, r.relation AS aggregate,
       ARRAY(SELECT a.attname::text FROM pg_catalog.pg_attribute a
             WHERE a.attrelid = r.relation AND a.attnum > 0 AND a.attnotnull
               AND a.atttypid <> 'smallint'::pg_catalog.regtype
             ORDER BY a.attnum) AS key_columns
FROM cdc.relations r JOIN cdc.objects o USING (object_id)
WHERE o.kind = 'cube' AND r.role IN ('table', 'aggregate') AND cdc.may_read(object_id);
COMMENT ON COLUMN cdc.cube_aggregates.key_columns IS 'The keys of the dimensions and attributes that it has';

ALTER FUNCTION cdc_create_flow RENAME TO old_cdc_create_flow;
CREATE FUNCTION cdc_create_flow(
    name               text,
    query              text,
    target             text DEFAULT NULL,
    target_file        text DEFAULT NULL,
    file_format        text DEFAULT NULL,
    mode               text DEFAULT NULL,
    max_deleted        float DEFAULT 0.5,
    key_columns        text[] DEFAULT NULL,
    update_key_columns boolean DEFAULT false,
    match_columns      text DEFAULT 'name',
    ignore_value       text DEFAULT NULL,
    on_error           text DEFAULT 'fail',
    max_errors         int DEFAULT NULL,
    allow_publication  boolean DEFAULT NULL,
    replace            boolean DEFAULT false)
RETURNS text LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_create_flow';
COMMENT ON FUNCTION cdc_create_flow IS 'Declares a step that moves the result of a query into a table or a file';

ALTER FUNCTION cdc_create_task RENAME TO old_cdc_create_task;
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

ALTER FUNCTION cdc_create_consumer RENAME TO old_cdc_create_consumer;
CREATE FUNCTION cdc_create_consumer(name text, sources text[], replace boolean DEFAULT false, snapshot boolean DEFAULT false)
RETURNS text
LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_create_consumer';
COMMENT ON FUNCTION cdc_create_consumer IS 'Starts a reader of some tables'' changes at the horizon; they are kept until it has read them';

CREATE FUNCTION cdc_create_sink(
    name text,
    server text,
    sources text[],
    target_schema text DEFAULT 'public',
    origin text DEFAULT pg_catalog.current_database(),
    distribute_by jsonb DEFAULT NULL,
    replace boolean DEFAULT false
) RETURNS text
LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_create_sink';
COMMENT ON FUNCTION cdc_create_sink IS 'Keeps copies of stores and models in another database, which needs no pg_cdc';

CREATE FUNCTION cdc_read(name text, max_changes int DEFAULT 1000, wait interval DEFAULT '0', format text DEFAULT 'json')
RETURNS TABLE (event_id text, lsn bigint, capture_instance text, event jsonb)
LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_read';
COMMENT ON FUNCTION cdc_read IS 'A consumer''s next events, in the order of replay; it acknowledges nothing';

CREATE FUNCTION cdc_ack(name text, event_id text) RETURNS void
LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_ack';
COMMENT ON FUNCTION cdc_ack IS 'Acknowledges a consumer''s events up to and including this one';

ALTER FUNCTION cdc_create_file_format RENAME TO old_cdc_create_file_format;
CREATE FUNCTION cdc_create_file_format(
    name            text,
    columns         text,
    delimiter       text DEFAULT ',',
    header          boolean DEFAULT true,
    skip_rows       int DEFAULT 0,
    encoding        text DEFAULT 'UTF8',
    quote           text DEFAULT '"',
    null_string     text DEFAULT '',
    date_format     text DEFAULT NULL,
    decimal_mark    text DEFAULT '.',
    escape_formulas boolean DEFAULT true,
    replace         boolean DEFAULT false,
    thousands_mark  text DEFAULT NULL,
    skip_footer     int DEFAULT NULL,
    escape          text DEFAULT NULL,
    date_formats    jsonb DEFAULT NULL)
RETURNS text LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_create_file_format';
COMMENT ON FUNCTION cdc_create_file_format IS 'Describes a kind of delimited file, and makes cdc.read_<name>(path) to read it';

ALTER FUNCTION cdc_create_workflow RENAME TO old_cdc_create_workflow;
CREATE FUNCTION cdc_create_workflow(name text, steps text[], replace boolean DEFAULT false) RETURNS text
LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_create_workflow';
COMMENT ON FUNCTION cdc_create_workflow IS 'Declares a list of steps that jobs and other workflows can use as one';

ALTER FUNCTION cdc_create_job RENAME TO old_cdc_create_job;
CREATE FUNCTION cdc_create_job(
    name          text,
    steps         text[],
    every         interval DEFAULT NULL,
    starting_at   timestamptz DEFAULT now(),
    variables     jsonb DEFAULT NULL,
    configuration text DEFAULT NULL,
    retries       int DEFAULT 0,
    timeout       interval DEFAULT NULL,
    trace         boolean DEFAULT false,
    time_zone     text DEFAULT 'UTC',
    cron          text DEFAULT NULL,
    on_failure    text DEFAULT NULL,
    replace       boolean DEFAULT false)
RETURNS text LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_create_job';
COMMENT ON FUNCTION cdc_create_job IS 'Declares a list of steps that can be run or scheduled';

ALTER FUNCTION cdc_create_configuration RENAME TO old_cdc_create_configuration;
CREATE FUNCTION cdc_create_configuration(
    name text, search_path text DEFAULT NULL, variables jsonb DEFAULT NULL, replace boolean DEFAULT false)
RETURNS text LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_create_configuration';
COMMENT ON FUNCTION cdc_create_configuration IS 'Names a search_path and variables for jobs to run under';

CREATE FUNCTION cdc_definition(name text) RETURNS text
LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_definition';
COMMENT ON FUNCTION cdc_definition IS 'The calls that make an object as it is now';

CREATE FUNCTION cdc_export_definitions() RETURNS text
LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_export_definitions';
COMMENT ON FUNCTION cdc_export_definitions IS 'One script that makes all that the user owns, and can be run again';

CREATE FUNCTION cdc_audit_log(name text DEFAULT NULL, key_values text[] DEFAULT NULL,
                              from_time timestamptz DEFAULT NULL, to_time timestamptz DEFAULT NULL,
                              lsn bigint DEFAULT NULL, actor text DEFAULT NULL, login text DEFAULT NULL)
RETURNS TABLE (lsn bigint, committed_at timestamptz, capture_instance text, operation text, key jsonb, old_row jsonb,
               new_row jsonb, changed_columns text[], login text, actor text)
LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'cdc_audit_log';
COMMENT ON FUNCTION cdc_audit_log IS 'The inserts, updates and deletes of all tables whose history the user may read, in commit order';

CREATE FUNCTION cdc_diff(name text, from_time timestamptz, to_time timestamptz DEFAULT pg_catalog.now())
RETURNS TABLE (operation text, key jsonb, old_row jsonb, new_row jsonb, changed_columns text[])
LANGUAGE c STABLE AS 'MODULE_PATHNAME', 'cdc_diff';
COMMENT ON FUNCTION cdc_diff IS 'Each key of a captured table whose row differs between two instants';

-- A function that has gained arguments keeps its grants.
DO $$
DECLARE
    statement text;
BEGIN
    FOR statement IN
        WITH pair AS (
            SELECT new.oid::regprocedure AS function, new.proacl AS given, old.proacl AS kept, old.proowner AS owner
            FROM pg_catalog.pg_proc old JOIN pg_catalog.pg_proc new
              ON old.proname = 'old_' || new.proname AND old.pronamespace = new.pronamespace
            WHERE old.probin = 'MODULE_PATHNAME' AND new.probin = old.probin AND old.proacl IS DISTINCT FROM new.proacl)
        SELECT pg_catalog.format(pattern, function, CASE WHEN grantee = 0 THEN 'PUBLIC' ELSE grantee::regrole::text END,
                                 CASE WHEN is_grantable THEN 'WITH GRANT OPTION' END)
        FROM pair, LATERAL (VALUES (1, given, 'REVOKE ALL ON FUNCTION %s FROM %s'),
                                   (2, kept, 'GRANT ALL ON FUNCTION %s TO %s %s')) steps (step, acl, pattern),
             pg_catalog.aclexplode(coalesce(acl, pg_catalog.acldefault('f', owner)))
        ORDER BY step
    LOOP
        EXECUTE statement;
    END LOOP;
END
$$;
DROP FUNCTION old_cdc_create_task, old_cdc_create_consumer, old_cdc_create_file_format, old_cdc_create_workflow;
DROP FUNCTION old_cdc_create_job, old_cdc_create_configuration;
DROP FUNCTION old_cdc_forget;
DROP FUNCTION old_cdc_add_calculated_member, cdc.old_cube_structure_rows;
DROP FUNCTION old_cdc_enable_table, old_cdc_enable_schema;
DROP FUNCTION old_cdc_create_dimension, old_cdc_create_date_dimension, old_cdc_create_hierarchy, old_cdc_create_fact;
DROP FUNCTION old_cdc_create_hub, old_cdc_create_link, old_cdc_add_source, old_cdc_create_satellite, old_cdc_create_pit;
DROP FUNCTION old_cdc_create_bridge, old_cdc_generate_vault, old_cdc_create_cube, old_cdc_create_flow;

CREATE FUNCTION cdc.note_truncate() RETURNS trigger
LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_note_truncate';
COMMENT ON FUNCTION cdc.note_truncate IS 'Internal: the trigger on the tables of stores and models';

CREATE FUNCTION cdc.mark_row() RETURNS trigger
LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_mark_row';
COMMENT ON FUNCTION cdc.mark_row IS 'Internal: the trigger on the table of a model that a sink ships';

CREATE TABLE cdc.follows (
    schema_name   text COLLATE "C" PRIMARY KEY,
    follower      regrole,         -- NULL once it is dropped
    except_tables text[] NOT NULL,
    arguments     jsonb NOT NULL
);
COMMENT ON TABLE cdc.follows IS 'Internal: see cdc.followed_schemas';

CREATE TABLE cdc.skipped_tables (
    relation      regclass NOT NULL,
    reason        text NOT NULL,
    retry_at      timestamptz,  -- NULL if the table is left alone until a user enables it
    failures      int NOT NULL,
    failing_since timestamptz   -- NULL unless the table could be captured, but enabling it fails
);
CREATE INDEX skipped_tables_relation_idx ON cdc.skipped_tables (relation);
CREATE INDEX skipped_tables_retry_idx ON cdc.skipped_tables (retry_at);
ALTER TABLE cdc.skipped_tables REPLICA IDENTITY FULL;
COMMENT ON TABLE cdc.skipped_tables IS 'Internal: why tables of followed schemas are not captured';

CREATE FUNCTION cdc.uncaptured_rows() RETURNS TABLE (source regclass, reason text)
LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_uncaptured_rows';
COMMENT ON FUNCTION cdc.uncaptured_rows IS 'Internal: see cdc.uncaptured_tables';

CREATE VIEW cdc.uncaptured_tables AS SELECT * FROM cdc.uncaptured_rows();
COMMENT ON VIEW cdc.uncaptured_tables IS 'What is not captured in the schemas that are followed or have captured tables';
COMMENT ON COLUMN cdc.uncaptured_tables.source IS 'The table';
COMMENT ON COLUMN cdc.uncaptured_tables.reason IS 'Why it is not captured';

CREATE VIEW cdc.followed_schemas WITH (security_barrier) AS
SELECT schema_name COLLATE "default" AS schema_name, follower AS followed_by, except_tables, arguments
FROM cdc.follows JOIN pg_catalog.pg_namespace n ON n.nspname::text = schema_name
WHERE pg_catalog.has_schema_privilege(n.oid, 'USAGE, CREATE') OR pg_catalog.pg_has_role('pg_monitor', 'USAGE');
COMMENT ON VIEW cdc.followed_schemas IS 'The schemas whose new tables are captured by themselves';
COMMENT ON COLUMN cdc.followed_schemas.schema_name IS 'The schema';
COMMENT ON COLUMN cdc.followed_schemas.followed_by IS 'Only the tables that this role could enable are captured';
COMMENT ON COLUMN cdc.followed_schemas.except_tables IS 'The names of the tables that are left alone';
COMMENT ON COLUMN cdc.followed_schemas.arguments IS 'The arguments of cdc_enable_schema that new tables get';

GRANT SELECT ON cdc.uncaptured_tables, cdc.followed_schemas TO PUBLIC;

CREATE FUNCTION cdc.failure_of(statement text, VARIADIC parameters "any") RETURNS text
LANGUAGE c STABLE COST 1000 AS 'MODULE_PATHNAME', 'cdc_failure_of';
COMMENT ON FUNCTION cdc.failure_of IS 'Internal: the error of an expression of a transform for one row, or NULL';

CREATE FUNCTION cdc.is_loaded(instance int) RETURNS boolean
LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'cdc_is_loaded';
COMMENT ON FUNCTION cdc.is_loaded IS 'Internal: keeps the views of a table empty until its first load is whole';

CREATE FUNCTION cdc.guard_catalog() RETURNS trigger
    LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_guard_catalog';
COMMENT ON FUNCTION cdc.guard_catalog IS 'Internal: keeps all but the owner of the extension from writing its catalog';

CREATE FUNCTION cdc.key_text(part anyelement) RETURNS text
LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'cdc_key_text';
COMMENT ON FUNCTION cdc.key_text IS 'Internal: a value as text, the same in every session';

CREATE FUNCTION cdc.key_hash(key text) RETURNS bytea
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'cdc_key_hash';
COMMENT ON FUNCTION cdc.key_hash IS 'Internal: SHA-1 of a text in UTF-8';

CREATE FUNCTION cdc.stored_time(base timestamptz, offsets bytea, place int) RETURNS timestamptz
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'cdc_add_offset';
COMMENT ON FUNCTION cdc.stored_time IS 'Internal: a time that a version stores as an offset from another';

CREATE FUNCTION cdc.stored_lsn(base timestamptz, offsets bytea, place int) RETURNS bigint
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'cdc_add_offset';
COMMENT ON FUNCTION cdc.stored_lsn IS 'Internal: an LSN that a version stores as an offset from a time';

-- The current and history views outlast the extension, so those four have twins that need no library.

CREATE FUNCTION cdc.key_text_in_sql(part anyelement) RETURNS text
LANGUAGE sql STABLE STRICT PARALLEL SAFE
SET search_path = pg_catalog, pg_temp SET DateStyle = 'ISO, YMD' SET TimeZone = 'UTC' SET IntervalStyle = 'postgres'
SET extra_float_digits = 1 SET bytea_output = 'hex'
AS 'SELECT concat(part)';
COMMENT ON FUNCTION cdc.key_text_in_sql IS 'Internal: becomes cdc.key_text when the extension is dropped';

CREATE FUNCTION cdc.key_hash_in_sql(key text) RETURNS bytea
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    -- A block takes 81 steps: one that adds the last block's result and reads the 16 words, and the 80 rounds.
    WITH RECURSIVE padded AS (
        SELECT bytes || '\x80'::bytea || decode(repeat('00', (119 - length(bytes) % 64) % 64), 'hex')
               || int8send(8 * length(bytes)::bigint) AS message
        FROM convert_to(key, CASE getdatabaseencoding() WHEN 'SQL_ASCII' THEN 'SQL_ASCII' ELSE 'UTF8' END) bytes),
    step (n, state, sums, words) AS (
        SELECT 0, '{1732584193, 4023233417, 2562383102, 271733878, 3285377520}'::bigint[], '{0, 0, 0, 0, 0}'::bigint[],
               NULL::bigint[]
        UNION ALL
        SELECT n + 1,
               CASE WHEN n % 81 = 0 THEN ARRAY(SELECT (state[i] + sums[i]) & 4294967295 FROM generate_series(1, 5) i)
               ELSE ARRAY[((a << 5 | (a >> 27)) + e + words[1] + CASE (n % 81 - 1) / 20
                               WHEN 0 THEN ((b & c) | ((~b) & d)) + 1518500249
                               WHEN 1 THEN (b # c # d) + 1859775393
                               WHEN 2 THEN ((b & c) | (b & d) | (c & d)) + 2400959708
                               ELSE (b # c # d) + 3395469782 END) & 4294967295,
                          a, (b << 30 | (b >> 2)) & 4294967295, c, d] END,
               CASE WHEN n % 81 = 0 THEN ARRAY(SELECT (state[i] + sums[i]) & 4294967295 FROM generate_series(1, 5) i)
               ELSE sums END,
               CASE WHEN n % 81 = 0 THEN ARRAY(
                   SELECT ('x' || encode(substr(message, n / 81 * 64 + i, 4), 'hex'))::bit(32)::bigint
                   FROM generate_series(1, 64, 4) i)
               ELSE words[2:] || ((word << 1 | (word >> 31)) & 4294967295) END
        FROM step, padded, LATERAL (SELECT state[1], state[2], state[3], state[4], state[5],
                                           words[14] # words[9] # words[3] # words[1]) named (a, b, c, d, e, word)
        WHERE n <= length(message) / 64 * 81)
    SELECT (SELECT string_agg(substr(int8send(part), 5), '' ORDER BY i) FROM unnest(state) WITH ORDINALITY p (part, i))
    FROM step, padded WHERE n > length(message) / 64 * 81
$$;
COMMENT ON FUNCTION cdc.key_hash_in_sql IS 'Internal: becomes cdc.key_hash when the extension is dropped';

CREATE FUNCTION cdc.stored_time_in_sql(base timestamptz, offsets bytea, place int) RETURNS timestamptz
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE SET search_path = pg_catalog, pg_temp AS $$
    SELECT base + (coalesce(('x' || encode(substr(offsets, 3 + start, size), 'hex'))::bit(64)::bigint >> (64 - 8 * size), 0)
                   || ' microseconds')::interval
    FROM (SELECT coalesce(sum(size) FILTER (WHERE i < place), 0)::int, max(size) FILTER (WHERE i = place)
          FROM (SELECT i, get_byte(offsets, i / 2) >> (4 - i % 2 * 4) & 15 FROM generate_series(0, 3) i
                WHERE length(offsets) >= 2) sizes (i, size)) number (start, size)
$$;
COMMENT ON FUNCTION cdc.stored_time_in_sql IS 'Internal: becomes cdc.stored_time when the extension is dropped';

CREATE FUNCTION cdc.stored_lsn_in_sql(base timestamptz, offsets bytea, place int) RETURNS bigint
LANGUAGE sql IMMUTABLE STRICT PARALLEL SAFE
RETURN ((extract(epoch FROM cdc.stored_time(base, offsets, place)) - 946684800.0) * 1000000.0)::bigint;
COMMENT ON FUNCTION cdc.stored_lsn_in_sql IS 'Internal: becomes cdc.stored_lsn when the extension is dropped';

CREATE FUNCTION cdc.parting_statements() RETURNS SETOF text
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    WITH pair AS (
        SELECT f.oid::regprocedure AS used, twin.oid AS twin
        FROM pg_proc f JOIN pg_proc twin ON (twin.pronamespace, twin.proname) = (f.pronamespace, f.proname || '_in_sql')
        WHERE f.pronamespace = 'cdc'::regnamespace),
    home AS (
        SELECT name FROM generate_series(0, (SELECT count(*) FROM pg_namespace)) n, concat('cdc_remains', nullif(n, 0)) name
        WHERE to_regnamespace(name) IS NULL
          AND EXISTS (SELECT FROM pg_depend JOIN pair ON (refclassid, refobjid) = ('pg_proc'::regclass, used)
                      WHERE classid = 'pg_rewrite'::regclass)
        ORDER BY n LIMIT 1)
    SELECT statement FROM (
        SELECT 0, format('CREATE SCHEMA %I', name) FROM home
        UNION ALL
        SELECT s.* FROM home, pair, LATERAL (VALUES
            (1, format('ALTER EXTENSION pg_cdc DROP FUNCTION %s', used)),
            (2, replace(pg_get_functiondef(twin), '_in_sql', '')),
            (3, format('ALTER FUNCTION %s SET SCHEMA %I', used, name))) s) statements (step, statement)
    ORDER BY step
$$;
COMMENT ON FUNCTION cdc.parting_statements IS 'What DROP EXTENSION runs first, so that the current and history views outlast it';

CREATE FUNCTION cdc.expand_policies(request internal) RETURNS internal
LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'cdc_expand_policies';
COMMENT ON FUNCTION cdc.expand_policies IS 'Internal: gives the planner the reader''s policies in place of cdc.is_visible';

CREATE FUNCTION cdc.is_visible(current_table regclass, stored_row record) RETURNS boolean
LANGUAGE c STABLE PARALLEL SAFE SUPPORT cdc.expand_policies AS 'MODULE_PATHNAME', 'cdc_is_visible';
COMMENT ON FUNCTION cdc.is_visible IS 'Internal: whether the policies of a source let the current user see a stored row';

CREATE FUNCTION cdc.gap_end(instance int, column_ordinal int, once_applied boolean) RETURNS timestamptz
LANGUAGE sql STABLE STRICT PARALLEL SAFE SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
    SELECT coalesce(cdc.lsn_time(max(g.ended)), 'infinity') FROM cdc.gaps g
    WHERE g.object_id = instance AND g.ordinal = column_ordinal
      AND NOT (once_applied AND EXISTS (
          SELECT FROM cdc.commits c
          WHERE c.object_id = instance AND c.changes > 0 AND c.lsn <= g.ended
            AND c.lsn > (SELECT max(a.lsn) FROM cdc.cursors a WHERE a.object_id = instance)))
$$;
COMMENT ON FUNCTION cdc.gap_end IS 'Internal: the instant after which a NULL in a column that was added later is a true NULL';

CREATE FUNCTION cdc.check_row_security(source regclass) RETURNS boolean
LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'cdc_check_row_security';
COMMENT ON FUNCTION cdc.check_row_security IS 'Internal: refuses to apply policies while the setting row_security is off';

CREATE FUNCTION cdc.sees_all_rows(object_id int) RETURNS boolean
LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'cdc_sees_all_rows';
COMMENT ON FUNCTION cdc.sees_all_rows IS 'Internal: false if row security keeps some of an object''s rows from the current user';

CREATE FUNCTION cdc.require_all_rows(instance int) RETURNS boolean
LANGUAGE c STABLE STRICT AS 'MODULE_PATHNAME', 'cdc_require_all_rows';
COMMENT ON FUNCTION cdc.require_all_rows IS 'Internal: refuses a user to whom a table''s views would show only some rows';

CREATE OR REPLACE VIEW cdc.error_log WITH (security_barrier) AS
SELECT run_id, logged_at, step, sqlstate, message, line, row_data
FROM cdc.errors LEFT JOIN cdc.objects o USING (object_id)
WHERE CASE WHEN run_id IS NULL THEN cdc.may_read(object_id) AND cdc.sees_all_rows(object_id)
           ELSE pg_has_role(coalesce(o.owner, 0), 'USAGE') END;

CREATE OR REPLACE VIEW cdc.lsn_time_mapping WITH (security_barrier) AS
SELECT DISTINCT ON (lsn) lsn AS start_lsn, least(cdc.lsn_time(tx), commit_time) AS tran_begin_time,
       commit_time AS tran_end_time, tx AS tran_id, login AS tran_user, actor AS tran_actor
FROM cdc.commits
WHERE lsn > 0 AND changes > 0
  AND object_id = ANY (ARRAY(SELECT object_id FROM cdc.instances WHERE cdc.may_read(object_id) AND cdc.sees_all_rows(object_id)))
ORDER BY lsn, tables = 0;

CREATE VIEW cdc.subscribed_tables WITH (security_barrier) AS
SELECT capture_instance, subscription, CASE WHEN NOT is_copying THEN complete_until END AS complete_until
FROM (
    SELECT o.object_id, o.name COLLATE "default" AS capture_instance, m.subscription,
           EXISTS (SELECT FROM pg_catalog.pg_subscription_rel WHERE srsubid = s.oid AND srsubstate NOT IN ('s', 'r')) AS is_copying,
           max(coalesce((SELECT commit_time FROM cdc.commits WHERE object_id = m.object_id AND lsn BETWEEN 1 AND cdc_get_max_lsn()
                         ORDER BY lsn DESC LIMIT 1),
                        cdc.lsn_time(coalesce(nullif(k.remote_lsn, 0), k.min_lsn - 1)))) OVER (PARTITION BY s.oid) AS complete_until
    FROM (SELECT DISTINCT * FROM cdc.subscribed) m
    JOIN cdc.objects o USING (object_id)
    LEFT JOIN cdc.cursors k USING (object_id)
    JOIN pg_catalog.pg_subscription s ON s.subname = m.subscription::name
    JOIN pg_catalog.pg_database d ON d.oid = s.subdbid AND d.datname = pg_catalog.current_database()) t
WHERE cdc.may_read(object_id);
COMMENT ON VIEW cdc.subscribed_tables IS 'The captured tables that each subscription has written to';
COMMENT ON COLUMN cdc.subscribed_tables.capture_instance IS 'The captured table';
COMMENT ON COLUMN cdc.subscribed_tables.subscription IS 'The subscription';
COMMENT ON COLUMN cdc.subscribed_tables.complete_until IS 'Up to here the history of all its tables is final; NULL while it copies a table';
GRANT SELECT ON cdc.subscribed_tables TO PUBLIC;

CREATE OR REPLACE VIEW cdc.remote_feeds WITH (security_barrier) AS
SELECT t.source_schema, t.source_table, t.capture_instance, c.relname::text AS feed_view, t.key_columns,
       -- Only for a row that is asked for, and before the other database reads any change.
       CASE WHEN cdc.require_all_rows(t.object_id) THEN t.start_lsn END AS min_lsn,
       cdc_get_max_lsn() AS horizon, NULL::text AS consumer, NULL::bigint AS acknowledged_lsn,
       n.nspname::text AS rows_schema, v.relname::text AS rows_view, k.lsn AS applied_lsn,
       s.relfilenode IS DISTINCT FROM pg_catalog.pg_relation_filenode(s.oid) AS is_rewritten, -- since the snapshot
       -- A table that is itself pulled or subscribed has the commit times of its origin, which it lags behind.
       CASE WHEN t.object_id IN (SELECT object_id FROM cdc.subscribed) THEN
           coalesce((SELECT commit_time FROM cdc.commits WHERE object_id = k.object_id AND lsn BETWEEN 1 AND k.lsn ORDER BY lsn DESC LIMIT 1),
                    cdc.lsn_time(coalesce(nullif(k.remote_lsn, 0), k.min_lsn - 1)))
       WHEN t.capture <> 'remote' THEN cdc.lsn_time(k.lsn) ELSE least(cdc.lsn_time(k.remote_lsn), (
           SELECT min(commit_time) - interval '1 microsecond' FROM cdc.commits
           WHERE object_id = t.object_id AND lsn > k.lsn AND changes > 0)) END AS applied_time
FROM cdc.change_tables t
JOIN pg_catalog.pg_class c ON c.oid = t.change_table
LEFT JOIN cdc.cursors k ON k.object_id = t.object_id
LEFT JOIN cdc.relations r ON r.object_id = t.object_id AND r.role = 'current view'
LEFT JOIN pg_catalog.pg_class v ON v.oid = r.relation
LEFT JOIN pg_catalog.pg_namespace n ON n.oid = v.relnamespace
LEFT JOIN cdc.relations u ON u.object_id = t.object_id AND u.role = 'table'
LEFT JOIN pg_catalog.pg_class s ON s.oid = u.relation;
COMMENT ON COLUMN cdc.status.lag IS 'The age of the oldest of them, or how long it or an input has been halted';
COMMENT ON COLUMN cdc.ddl_history.ddl_command IS 'The statement';

ALTER TABLE cdc.ddl_log ADD login text;
CREATE OR REPLACE VIEW cdc.ddl_history WITH (security_barrier) AS
SELECT o.name COLLATE "default" AS capture_instance, d.ddl_time, d.ddl_lsn, d.command AS ddl_command, d.login AS ddl_user
FROM cdc.ddl_log d JOIN cdc.objects o USING (object_id)
WHERE cdc.may_read(object_id);
COMMENT ON COLUMN cdc.ddl_history.ddl_user IS 'The login role that ran it; NULL if version 0.1.0 logged it';

CREATE TABLE cdc.admin_calls (
    logged_at timestamptz NOT NULL,
    login     text,
    call      text NOT NULL,
    name      text NOT NULL,
    object_id int,   -- of an object that may be gone,
    owner     text   -- and its owner at the time
);
ALTER TABLE cdc.admin_calls REPLICA IDENTITY FULL;
COMMENT ON TABLE cdc.admin_calls IS 'Internal: see cdc.admin_log';

CREATE VIEW cdc.admin_log WITH (security_barrier) AS
SELECT logged_at, login, call, name
FROM cdc.admin_calls
WHERE pg_catalog.pg_has_role('pg_monitor', 'USAGE') OR pg_catalog.pg_has_role('pg_database_owner', 'USAGE')
   OR owner IN (SELECT rolname::text COLLATE "default" FROM pg_catalog.pg_roles WHERE pg_catalog.pg_has_role(oid, 'USAGE'))
   OR cdc.may_read(object_id);
COMMENT ON VIEW cdc.admin_log IS 'Who enabled, altered, erased or dropped what; only a superuser can delete from it';
COMMENT ON COLUMN cdc.admin_log.logged_at IS 'When the call did its work';
COMMENT ON COLUMN cdc.admin_log.login IS 'The login role of the session';
COMMENT ON COLUMN cdc.admin_log.call IS 'The function that was called';
COMMENT ON COLUMN cdc.admin_log.name IS 'The object that it changed, which may be gone';
GRANT SELECT ON cdc.admin_log TO PUBLIC;

CREATE INDEX errors_object_idx ON cdc.errors (object_id, logged_at);

CREATE FUNCTION cdc_create_transform(
    name              text,
    query             text,
    key_columns       text[] DEFAULT NULL,
    every             interval DEFAULT NULL,
    time_zone         text DEFAULT 'UTC',
    history           boolean DEFAULT true,
    replace           boolean DEFAULT false,
    allow_publication boolean DEFAULT false)
RETURNS text LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_create_transform';
COMMENT ON FUNCTION cdc_create_transform IS 'Declares a table that is kept equal to a query, with the history of its result';

CREATE FUNCTION cdc_create_check(
    name              text,
    query             text,
    key_columns       text[] DEFAULT NULL,
    replace           boolean DEFAULT false,
    allow_publication boolean DEFAULT false)
RETURNS text LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_create_check';
COMMENT ON FUNCTION cdc_create_check IS 'Declares a transform whose rows are violations, which cdc.status and cdc_health report';

CREATE FUNCTION cdc_explain(name text)
RETURNS SETOF text LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_explain';
COMMENT ON FUNCTION cdc_explain IS 'Says how each part of a transform is kept, and what makes a change expensive';

CREATE FUNCTION cdc_health(max_lag interval DEFAULT '1 minute') RETURNS TABLE (name text, problem text)
LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_health';
COMMENT ON FUNCTION cdc_health IS 'Lists all that needs attention; no rows when all is well';

CREATE FUNCTION cdc.storage_rows() RETURNS TABLE (name text, kind text, part text, bytes bigint)
LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_storage_rows';
COMMENT ON FUNCTION cdc.storage_rows IS 'Internal: see cdc.storage';

CREATE VIEW cdc.storage AS SELECT * FROM cdc.storage_rows();
COMMENT ON VIEW cdc.storage IS 'The disk space of each captured table and model, by part';
COMMENT ON COLUMN cdc.storage.name IS 'As in cdc.status';
COMMENT ON COLUMN cdc.storage.kind IS 'table, or the kind of model';
COMMENT ON COLUMN cdc.storage.part IS 'changes, current, history, large values or indexes; for a model rows, journal, aggregates and so on';
COMMENT ON COLUMN cdc.storage.bytes IS 'The size of its files, with TOAST and free space';
GRANT SELECT ON cdc.storage TO PUBLIC;

ALTER TABLE cdc.runs ADD failed_at timestamptz, ADD is_handled boolean NOT NULL DEFAULT false;
CREATE OR REPLACE VIEW cdc.job_runs WITH (security_barrier) AS
SELECT r.run_id, o.name COLLATE "default" AS job,
       CASE WHEN r.finished_at IS NOT NULL THEN r.status WHEN cdc.is_cut_off(r.run_id) THEN 'failed' ELSE 'running' END
           AS status,
       r.started_at, r.finished_at,
       CASE WHEN r.failed_at IS NULL THEN NULL WHEN r.is_handled THEN 'succeeded'
            WHEN r.finished_at IS NOT NULL OR cdc.is_cut_off(r.run_id) THEN 'failed' ELSE 'running' END AS on_failure
FROM cdc.runs r JOIN cdc.objects o USING (object_id)
WHERE pg_has_role(coalesce(o.owner, 0), 'USAGE') OR pg_has_role('pg_monitor', 'USAGE');
COMMENT ON COLUMN cdc.job_runs.on_failure IS 'How the on_failure step went: running, succeeded or failed; NULL if it was not run';

CREATE FUNCTION cdc.call_back(number int, sample anyelement, arguments record) RETURNS anyelement
LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_call_back';
COMMENT ON FUNCTION cdc.call_back IS 'Internal: converts a stored value while a schema change rewrites its table';

CREATE FUNCTION cdc.refuse_misfit(column_name text, kept_as text, old_value "any") RETURNS boolean
LANGUAGE c STABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'cdc_refuse_misfit';
COMMENT ON FUNCTION cdc.refuse_misfit IS 'Internal: refuses to read an old value that has no form in its column''s type';
COMMENT ON COLUMN cdc.lsn_time_mapping.tran_actor IS 'Its pg_cdc.actor at the commit, or else at its first change';

CREATE VIEW cdc.actor_changes WITH (security_barrier) AS
SELECT o.name COLLATE "default" AS capture_instance, c.lsn, c.actor_from, c.actors
FROM cdc.commits c JOIN cdc.objects o USING (object_id)
WHERE c.actors IS NOT NULL AND cdc.may_read(object_id) AND cdc.sees_all_rows(object_id);
COMMENT ON VIEW cdc.actor_changes IS 'Internal: another database reads here who made each change of a transaction';
GRANT SELECT ON cdc.actor_changes TO PUBLIC;

-- Histories that were kept elsewhere

CREATE TABLE cdc.imports (
    object_id   int,
    fingerprint bigint,                -- of the imported rows; 0 for the first load of a remote table
    began       timestamptz NOT NULL,  -- the start of the earliest version
    first_load  timestamptz NOT NULL,  -- at which imports are cut
    PRIMARY KEY (object_id, fingerprint)
);
COMMENT ON TABLE cdc.imports IS 'Internal: the histories that each store has taken from elsewhere';

CREATE FUNCTION cdc_import_history(name text, source regclass, valid_from text DEFAULT NULL,
                                   valid_to text DEFAULT NULL, period text DEFAULT NULL)
RETURNS bigint
LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_import_history';
COMMENT ON FUNCTION cdc_import_history IS 'Puts a history that was kept elsewhere in front of a table''s own, and counts the versions';

-- A table has a row for each of its gaps and each column of misfits, or else one row.
CREATE VIEW cdc.remote_histories WITH (security_barrier) AS
SELECT o.name COLLATE "default" AS capture_instance, n.nspname::text AS history_schema, v.relname::text AS history_view,
       k.history_from, p.relfilenode IS DISTINCT FROM pg_catalog.pg_relation_filenode(p.oid) AS is_rewritten,
       g.unknown_column, g.unknown_from, g.unknown_until, g.misfit_column
FROM cdc.objects o
JOIN cdc.cursors k ON k.object_id = o.object_id
JOIN cdc.relations r ON r.object_id = o.object_id AND r.role = 'history view'
JOIN pg_catalog.pg_class v ON v.oid = r.relation
JOIN pg_catalog.pg_namespace n ON n.oid = v.relnamespace
JOIN cdc.relations u ON u.object_id = o.object_id AND u.role = 'prior'
JOIN pg_catalog.pg_class p ON p.oid = u.relation
LEFT JOIN (
    SELECT a.object_id, c.name, cdc.lsn_time(a.began), coalesce(cdc.lsn_time(a.ended), 'infinity'), NULL
    FROM cdc.gaps a LEFT JOIN cdc.columns c ON (c.object_id, c.ordinal) = (a.object_id, a.ordinal)
    WHERE NOT c.dropped OR a.ordinal = 0 AND a.ended IS NOT NULL
    UNION ALL
    SELECT c.object_id, c.name, NULL, NULL, m.name
    FROM cdc.columns c JOIN cdc.columns m ON (m.object_id, m.misfit_of) = (c.object_id, c.ordinal) WHERE NOT c.dropped
) g (object_id, unknown_column, unknown_from, unknown_until, misfit_column) ON g.object_id = o.object_id
WHERE pg_catalog.has_table_privilege(v.oid, 'SELECT');
COMMENT ON VIEW cdc.remote_histories IS 'Internal: another database reads here where to find a table''s history';
GRANT SELECT ON cdc.remote_histories TO PUBLIC;

DROP FUNCTION cdc.copy_bit, cdc.try_convert;

DROP EVENT TRIGGER pg_cdc_ddl_start, pg_cdc_ddl_end;
CREATE EVENT TRIGGER pg_cdc_ddl_start ON ddl_command_start EXECUTE FUNCTION cdc.follow_ddl();
CREATE EVENT TRIGGER pg_cdc_ddl_end ON ddl_command_end EXECUTE FUNCTION cdc.follow_ddl();
ALTER EVENT TRIGGER pg_cdc_ddl_start ENABLE ALWAYS;
ALTER EVENT TRIGGER pg_cdc_ddl_end ENABLE ALWAYS;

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

CREATE FUNCTION cdc_instant() RETURNS timestamptz
LANGUAGE c STABLE PARALLEL SAFE AS 'MODULE_PATHNAME', 'cdc_instant';
COMMENT ON FUNCTION cdc_instant IS 'In the query of a transform with every, the instant as of which it is evaluated';

CREATE FUNCTION cdc.fixed_time(value text) RETURNS text
LANGUAGE c IMMUTABLE STRICT PARALLEL SAFE AS 'MODULE_PATHNAME', 'cdc_fixed_time';
COMMENT ON FUNCTION cdc.fixed_time IS 'Internal: refuses a text such as ''now'' that a transform casts to a date or a time';

CREATE FUNCTION cdc.enter_policy(unused internal) RETURNS internal
LANGUAGE c STABLE PARALLEL RESTRICTED AS 'MODULE_PATHNAME', 'cdc_enter_policy';
COMMENT ON FUNCTION cdc.enter_policy IS 'Internal: has the functions of a policy read the present';

CREATE FUNCTION cdc.leave_policy(entered internal, result anyelement) RETURNS anyelement
LANGUAGE c STABLE PARALLEL RESTRICTED AS 'MODULE_PATHNAME', 'cdc_leave_policy';
COMMENT ON FUNCTION cdc.leave_policy IS 'Internal: ends what cdc.enter_policy began';

-- Nobody keeps a right to write the catalog. Rights to read the earlier tables, and to call the functions that manage,
-- stay as they are. The new tables hold values of users' rows, so default privileges don't reach them.
DO $$
DECLARE
    statement text;
    earlier_tables oid[] := (SELECT extconfig FROM pg_catalog.pg_extension WHERE extname = 'pg_cdc');
BEGIN
    -- pg_dump saves the rows of every catalog table. The database's owner can read them, and so can still dump it.
    FOR statement IN
        SELECT pg_catalog.format('SELECT pg_catalog.pg_extension_config_dump(%1$L, %2$L); '
                                 'GRANT SELECT ON %1$s TO pg_database_owner', oid::regclass, '')
        FROM pg_catalog.pg_class WHERE relnamespace = 'cdc'::regnamespace AND relkind IN ('r', 'S') ORDER BY relname
    LOOP
        EXECUTE statement;
    END LOOP;

    -- Privileges don't stop a member of pg_write_all_data, who could otherwise have a job run as anyone.
    FOR statement IN
        SELECT pg_catalog.format('CREATE OR REPLACE TRIGGER guard_catalog BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE '
                                 'ON %1$s EXECUTE FUNCTION cdc.guard_catalog(); '
                                 'ALTER TABLE %1$s ENABLE ALWAYS TRIGGER guard_catalog', oid::regclass)
        FROM pg_catalog.pg_class WHERE relnamespace = 'cdc'::regnamespace AND relkind = 'r'
    LOOP
        EXECUTE statement;
    END LOOP;

    FOR statement IN
        WITH member AS (
            SELECT classid, objid, e.extowner
            FROM pg_catalog.pg_depend d JOIN pg_catalog.pg_extension e ON (e.tableoid, e.oid) = (refclassid, refobjid)
            WHERE e.extname = 'pg_cdc' AND deptype = 'e'),
        granted AS (
            SELECT 'TABLE ' || c.oid::regclass AS object, m.*, a.*
            FROM member m JOIN pg_catalog.pg_class c ON (c.tableoid, c.oid) = (classid, objid),
                 pg_catalog.aclexplode(c.relacl) a
            WHERE NOT (c.relkind = 'v' AND (privilege_type = 'SELECT'
                                            OR c.relname = 'remote_feeds' AND privilege_type = 'INSERT'))
            UNION ALL
            SELECT 'SCHEMA cdc', m.*, a.*
            FROM member m JOIN pg_catalog.pg_namespace n ON (n.tableoid, n.oid) = (classid, objid),
                 pg_catalog.aclexplode(n.nspacl) a
            WHERE privilege_type <> 'USAGE')
        SELECT pg_catalog.format('REVOKE %s ON %s FROM %s CASCADE', privilege_type, object,
                                 CASE WHEN grantee = 0 THEN 'PUBLIC' ELSE grantee::regrole::text END)
        FROM granted
        WHERE grantee <> extowner
          AND (privilege_type <> 'SELECT' OR objid <> ALL (earlier_tables) AND grantee <> 'pg_database_owner'::regrole)
        UNION ALL
        -- Each function checks the rights that it needs.
        SELECT pg_catalog.format('GRANT EXECUTE ON ROUTINE %s TO PUBLIC', p.oid::regprocedure)
        FROM member m JOIN pg_catalog.pg_proc p ON (p.tableoid, p.oid) = (classid, objid)
        WHERE (p.pronamespace = 'cdc'::regnamespace OR p.provolatile <> 'v' OR p.proname = 'cdc_health')
          AND NOT pg_catalog.has_function_privilege('public', p.oid, 'EXECUTE')
    LOOP
        EXECUTE statement;
    END LOOP;
END
$$;

-- The database's owner reads these views as everyone does.
REVOKE SELECT ON cdc.calculated_members, cdc.captured_columns, cdc.change_tables, cdc.consumers, cdc.cube_aggregates,
    cdc.cube_structure, cdc.ddl_history, cdc.error_log, cdc.job_runs, cdc.lsn_time_mapping, cdc.monitor_log,
    cdc.remote_feeds, cdc.status, cdc.tasks, cdc.trace_log
FROM pg_database_owner;

SELECT cdc.regenerate();
