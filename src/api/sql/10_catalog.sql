-- The catalog. src/catalog and src/capture read these tables by column position, so new columns go last.
-- It holds names and regclass values only, which survive a dump.

CREATE SEQUENCE cdc.object_ids AS int;

CREATE TABLE cdc.objects (
    object_id  int PRIMARY KEY,
    name       text COLLATE "C" NOT NULL UNIQUE,
    kind       text NOT NULL,
    owner      regrole,                         -- NULL where it is the owner of the object's table, or is dropped
    task_id    int,
    options    jsonb NOT NULL,
    paused     boolean NOT NULL DEFAULT false,
    due        boolean NOT NULL DEFAULT false,  -- has work to do even without a new commit
    last_error text,
    format     int NOT NULL DEFAULT 1,          -- of what is stored for it; a dump of 0.1.0 lacks the column
    state_since timestamptz NOT NULL DEFAULT now()  -- when it was last made, paused, disabled, put in error or mended
);
CREATE INDEX objects_kind_idx ON cdc.objects (kind);
CREATE INDEX objects_due_idx ON cdc.objects (object_id) WHERE due;
CREATE INDEX objects_outdated_idx ON cdc.objects (object_id) WHERE format < 2;
COMMENT ON TABLE cdc.objects IS 'Internal: every task, captured table, model and consumer';

CREATE TABLE cdc.relations (
    relation  regclass,
    object_id int,
    role      text COLLATE "C",
    PRIMARY KEY (relation, object_id, role)
);
CREATE INDEX relations_object_idx ON cdc.relations (object_id) WHERE role <> 'partition';
CREATE INDEX relations_partitions_idx ON cdc.relations (object_id) WHERE role = 'partition';
COMMENT ON TABLE cdc.relations IS 'Internal: the relations that each object reads or has generated';

CREATE TABLE cdc.dependencies (
    object_id    int,
    reads_id     int,
    is_following boolean NOT NULL DEFAULT false,  -- it reads that model's journal
    first_unread bigint,                          -- a batch of the journal; 0 if it must read the whole table
    last_batch   bigint,                          -- the journal's latest
    PRIMARY KEY (object_id, reads_id)
);
CREATE INDEX dependencies_reads_idx ON cdc.dependencies (reads_id);
COMMENT ON TABLE cdc.dependencies IS 'Internal: which objects each object reads';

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

CREATE TABLE cdc.instances (
    object_id            int PRIMARY KEY,
    capture              text NOT NULL,
    enabled              boolean NOT NULL,
    start_lsn            bigint,
    captures_new_columns boolean NOT NULL,
    excluded_columns     text[] NOT NULL,
    deferrable_key       boolean NOT NULL
);
CREATE INDEX instances_untriggered_idx ON cdc.instances (object_id) WHERE capture <> 'trigger';
COMMENT ON TABLE cdc.instances IS 'Internal: how each table is captured';

CREATE TABLE cdc.columns (
    object_id    int,
    ordinal      int,
    name         text NOT NULL,
    key_position int,
    ignored      boolean NOT NULL,
    dropped      boolean NOT NULL,
    original_of  int,  -- the column whose values this one holds as they were before a conversion
    misfit_of    int,  -- the column whose values this one holds where they have no form in that column's type
    PRIMARY KEY (object_id, ordinal)
);
COMMENT ON TABLE cdc.columns IS 'Internal: the stored columns of each captured table';

CREATE TABLE cdc.cursors (
    object_id    int,
    lsn          bigint,
    applied_at   timestamptz NOT NULL,
    min_lsn      bigint NOT NULL,
    history_from timestamptz NOT NULL,
    file_stamp   bigint NOT NULL,
    remote_lsn   bigint NOT NULL,
    compared_lsn bigint NOT NULL DEFAULT 0,
    unversioned_lsn bigint NOT NULL DEFAULT 9223372036854775807,  -- each applied change above it has made a version
    PRIMARY KEY (object_id, lsn)
);
COMMENT ON TABLE cdc.cursors IS 'Internal: how far each object has come, and how far back it reaches';

CREATE TABLE cdc.stale_marks (
    object_id int NOT NULL,
    reason    text NOT NULL,
    since     timestamptz NOT NULL DEFAULT now(),
    cause     "char",   -- a partition was attached, was removed, or is to be forgotten; NULL for the whole table
    scope     text,     -- the condition that the partition's keys meet,
    is_exact  boolean,  -- whether no others do,
    parts     int[],    -- the parts of the key that it bounds,
    rows      float,    -- and about how many rows it had
    lsn       bigint,   -- when a partition that is to be forgotten was removed
    is_taken  boolean   -- the comparison that is under way will mend this
);
ALTER TABLE cdc.stale_marks REPLICA IDENTITY FULL;
COMMENT ON TABLE cdc.stale_marks IS 'Internal: tables whose rows changed without a trigger firing';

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

CREATE TABLE cdc.commits (
    lsn         bigint,
    object_id   int,
    tables      int NOT NULL DEFAULT 1,  -- how many instances the transaction changed; 0 in a transform's row
    tx          bigint NOT NULL,
    changes     bigint NOT NULL,
    commit_time timestamptz NOT NULL,
    pages       int[],
    login       text,
    actor       text,
    actor_from  int[],   -- where not all changes are by that actor: the sequence numbers at which the actor changes,
    actors      text[],  -- and the actor from each of them on
    PRIMARY KEY (object_id, lsn)
);
CREATE INDEX commits_lsn_idx ON cdc.commits (lsn);
COMMENT ON TABLE cdc.commits IS 'Internal: one row for each transaction and captured table that it changed';

CREATE TABLE cdc.horizons (
    lsn bigint NOT NULL
);
CREATE INDEX horizons_lsn_idx ON cdc.horizons (lsn);
ALTER TABLE cdc.horizons REPLICA IDENTITY FULL;
COMMENT ON TABLE cdc.horizons IS 'Internal: the highest row is the published horizon';

CREATE TABLE cdc.ddl_log (
    object_id int NOT NULL,
    ddl_time  timestamptz NOT NULL,
    ddl_lsn   bigint,
    command   text NOT NULL,
    login     text
);
CREATE INDEX ddl_log_object_idx ON cdc.ddl_log (object_id, ddl_lsn);
ALTER TABLE cdc.ddl_log REPLICA IDENTITY FULL;
COMMENT ON TABLE cdc.ddl_log IS 'Internal: see cdc.ddl_history';

CREATE TABLE cdc.errors (
    object_id int NOT NULL,
    run_id    bigint,
    logged_at timestamptz NOT NULL,
    step      text NOT NULL,
    sqlstate  text NOT NULL,
    message   text NOT NULL,
    line      bigint,
    row_data  text
);
CREATE INDEX errors_logged_at_idx ON cdc.errors (logged_at);
CREATE INDEX errors_object_idx ON cdc.errors (object_id, logged_at);
ALTER TABLE cdc.errors REPLICA IDENTITY FULL;
COMMENT ON TABLE cdc.errors IS 'Internal: see cdc.error_log';

