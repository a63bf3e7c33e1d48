-- The logs of jobs. Each owner sees their own. A member of pg_monitor sees all runs, which hold no value from a table.

CREATE FUNCTION cdc.is_cut_off(run_id bigint) RETURNS boolean
LANGUAGE c STRICT AS 'MODULE_PATHNAME', 'cdc_is_cut_off';
COMMENT ON FUNCTION cdc.is_cut_off IS 'Internal: whether a run that has not ended has lost its process';

CREATE VIEW cdc.job_runs WITH (security_barrier) AS
SELECT r.run_id, o.name COLLATE "default" AS job,
       CASE WHEN r.finished_at IS NOT NULL THEN r.status WHEN cdc.is_cut_off(r.run_id) THEN 'failed' ELSE 'running' END
           AS status,
       r.started_at, r.finished_at,
       CASE WHEN r.failed_at IS NULL THEN NULL WHEN r.is_handled THEN 'succeeded'
            WHEN r.finished_at IS NOT NULL OR cdc.is_cut_off(r.run_id) THEN 'failed' ELSE 'running' END AS on_failure
FROM cdc.runs r JOIN cdc.objects o USING (object_id)
WHERE pg_has_role(coalesce(o.owner, 0), 'USAGE') OR pg_has_role('pg_monitor', 'USAGE');
COMMENT ON VIEW cdc.job_runs IS 'The runs of the last 30 days';
COMMENT ON COLUMN cdc.job_runs.run_id IS 'Identifies the run in every log';
COMMENT ON COLUMN cdc.job_runs.job IS 'The job''s name';
COMMENT ON COLUMN cdc.job_runs.status IS 'running, succeeded, succeeded_with_errors (rows were rejected) or failed';
COMMENT ON COLUMN cdc.job_runs.started_at IS 'When it was started';
COMMENT ON COLUMN cdc.job_runs.finished_at IS 'When it ended, or was found to be cut off';
COMMENT ON COLUMN cdc.job_runs.on_failure IS 'How the on_failure step went: running, succeeded or failed; NULL if it was not run';

CREATE VIEW cdc.trace_log WITH (security_barrier) AS
SELECT t.run_id, t.logged_at, t.step, t.message
FROM cdc.traces t JOIN cdc.objects o USING (object_id)
WHERE pg_has_role(coalesce(o.owner, 0), 'USAGE');
COMMENT ON VIEW cdc.trace_log IS 'What each run did';
COMMENT ON COLUMN cdc.trace_log.run_id IS 'The run';
COMMENT ON COLUMN cdc.trace_log.logged_at IS 'When it happened';
COMMENT ON COLUMN cdc.trace_log.step IS 'The step as it was written, or the job''s name';
COMMENT ON COLUMN cdc.trace_log.message IS 'What happened; in a traced run, also each statement and its plan';

CREATE VIEW cdc.monitor_log WITH (security_barrier) AS
SELECT c.run_id, c.step, c.rows_read, c.rows_inserted, c.rows_updated, c.rows_deleted, c.rows_rejected, c.duration
FROM cdc.step_counts c JOIN cdc.objects o USING (object_id)
WHERE pg_has_role(coalesce(o.owner, 0), 'USAGE');
COMMENT ON VIEW cdc.monitor_log IS 'The row counts of each finished step';
COMMENT ON COLUMN cdc.monitor_log.run_id IS 'The run';
COMMENT ON COLUMN cdc.monitor_log.step IS 'The step as it was written';
COMMENT ON COLUMN cdc.monitor_log.rows_read IS 'Rows of its query, rejected ones included; for an apply, changes';
COMMENT ON COLUMN cdc.monitor_log.rows_inserted IS 'Rows added to a table or written to a file';
COMMENT ON COLUMN cdc.monitor_log.rows_updated IS 'Rows changed';
COMMENT ON COLUMN cdc.monitor_log.rows_deleted IS 'Rows removed from a table';
COMMENT ON COLUMN cdc.monitor_log.rows_rejected IS 'Rows sent to cdc.error_log';
COMMENT ON COLUMN cdc.monitor_log.duration IS 'How long it took';

GRANT SELECT ON cdc.job_runs, cdc.trace_log, cdc.monitor_log TO PUBLIC;

