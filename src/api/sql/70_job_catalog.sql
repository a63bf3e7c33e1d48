-- What jobs keep. src/job writes cdc.traces and cdc.step_counts by column position.

CREATE TABLE cdc.schedules (
    object_id int PRIMARY KEY,
    next_run  timestamptz NOT NULL
);
COMMENT ON TABLE cdc.schedules IS 'Internal: when each scheduled job is next due';

CREATE SEQUENCE cdc.run_ids;

CREATE TABLE cdc.runs (
    run_id        bigint PRIMARY KEY,
    object_id     int NOT NULL,
    status        text NOT NULL,   -- as in cdc.job_runs, or waiting for a process
    started_at    timestamptz NOT NULL,
    finished_at   timestamptz,
    configuration text,
    variables     jsonb NOT NULL,  -- those that the run was given or has set
    trace         boolean NOT NULL,
    step          text,
    progress      float,
    pid           int,
    staged_file   text,            -- a file that a finished step has yet to put in place
    failed_at     timestamptz,     -- when the on_failure step began; later errors are not the run's failure
    is_handled    boolean NOT NULL DEFAULT false  -- whether the on_failure step succeeded
);
CREATE INDEX runs_object_idx ON cdc.runs (object_id, run_id);
CREATE INDEX runs_finished_at_idx ON cdc.runs (finished_at);
CREATE INDEX runs_staged_idx ON cdc.runs (object_id) WHERE staged_file IS NOT NULL;
COMMENT ON TABLE cdc.runs IS 'Internal: see cdc.job_runs';

CREATE TABLE cdc.finished_steps (
    object_id int,
    step_key  bytea,  -- SHA-256 of the step's place in the job
    PRIMARY KEY (object_id, step_key)
);
COMMENT ON TABLE cdc.finished_steps IS 'Internal: the steps that a job skips when it is resumed';

CREATE TABLE cdc.traces (
    object_id int NOT NULL,
    run_id    bigint NOT NULL,
    logged_at timestamptz NOT NULL,
    step      text NOT NULL,
    message   text NOT NULL
);
CREATE INDEX traces_run_idx ON cdc.traces (run_id);
ALTER TABLE cdc.traces REPLICA IDENTITY FULL;
COMMENT ON TABLE cdc.traces IS 'Internal: see cdc.trace_log';

CREATE TABLE cdc.step_counts (
    object_id     int NOT NULL,
    run_id        bigint NOT NULL,
    step          text NOT NULL,
    rows_read     bigint NOT NULL,
    rows_inserted bigint NOT NULL,
    rows_updated  bigint NOT NULL,
    rows_deleted  bigint NOT NULL,
    rows_rejected bigint NOT NULL,
    duration      interval NOT NULL
);
CREATE INDEX step_counts_run_idx ON cdc.step_counts (run_id);
ALTER TABLE cdc.step_counts REPLICA IDENTITY FULL;
COMMENT ON TABLE cdc.step_counts IS 'Internal: see cdc.monitor_log';

