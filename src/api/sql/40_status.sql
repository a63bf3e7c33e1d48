-- What is going on. Each user sees the objects that they may read, and a member of pg_monitor the state of all.

CREATE FUNCTION cdc.status_rows()
RETURNS TABLE (name text, kind text, source text, state text, pending_changes bigint, lag interval, applied_lsn bigint,
               last_execution timestamptz, progress float, last_error text, detail text)
LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_status_rows';
COMMENT ON FUNCTION cdc.status_rows IS 'Internal: see cdc.status';

CREATE VIEW cdc.status AS SELECT * FROM cdc.status_rows();
COMMENT ON VIEW cdc.status IS 'The state of each captured table, model and job';
COMMENT ON COLUMN cdc.status.name IS 'What other functions take as name';
COMMENT ON COLUMN cdc.status.kind IS 'table, job, or the kind of model';
COMMENT ON COLUMN cdc.status.source IS 'What it reads';
COMMENT ON COLUMN cdc.status.state IS 'loading, streaming, stale, paused, error or disabled; for a job also idle, scheduled or running';
COMMENT ON COLUMN cdc.status.pending_changes IS 'Committed changes that it has yet to apply';
COMMENT ON COLUMN cdc.status.lag IS 'The age of the oldest of them, or how long it or an input has been halted';
COMMENT ON COLUMN cdc.status.applied_lsn IS 'It is complete up to here';
COMMENT ON COLUMN cdc.status.last_execution IS 'When it last had something to apply, or a job last started';
COMMENT ON COLUMN cdc.status.progress IS 'From 0 to 1, during long work';
COMMENT ON COLUMN cdc.status.last_error IS 'Why it is in error';
COMMENT ON COLUMN cdc.status.detail IS 'Why it is stale or waits, and who holds its cleanup back';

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

CREATE FUNCTION cdc_graph() RETURNS text
LANGUAGE c AS 'MODULE_PATHNAME', 'cdc_graph';
COMMENT ON FUNCTION cdc_graph IS 'The lineage of sources, stores, models, cubes and jobs, with their states, as a Mermaid diagram';

CREATE VIEW cdc.ddl_history WITH (security_barrier) AS
SELECT o.name COLLATE "default" AS capture_instance, d.ddl_time, d.ddl_lsn, d.command AS ddl_command, d.login AS ddl_user
FROM cdc.ddl_log d JOIN cdc.objects o USING (object_id)
WHERE cdc.may_read(object_id);
COMMENT ON VIEW cdc.ddl_history IS 'The schema changes of captured tables';
COMMENT ON COLUMN cdc.ddl_history.capture_instance IS 'The table';
COMMENT ON COLUMN cdc.ddl_history.ddl_time IS 'Commit time';
COMMENT ON COLUMN cdc.ddl_history.ddl_lsn IS 'The transaction';
COMMENT ON COLUMN cdc.ddl_history.ddl_command IS 'The statement';
COMMENT ON COLUMN cdc.ddl_history.ddl_user IS 'The login role that ran it; NULL if version 0.1.0 logged it';

CREATE VIEW cdc.error_log WITH (security_barrier) AS
SELECT run_id, logged_at, step, sqlstate, message, line, row_data
FROM cdc.errors LEFT JOIN cdc.objects o USING (object_id)
WHERE CASE WHEN run_id IS NULL THEN cdc.may_read(object_id) AND cdc.sees_all_rows(object_id)
           ELSE pg_has_role(coalesce(o.owner, 0), 'USAGE') END;
COMMENT ON VIEW cdc.error_log IS 'The errors of the last 30 days';
COMMENT ON COLUMN cdc.error_log.run_id IS 'NULL for an error of apply';
COMMENT ON COLUMN cdc.error_log.logged_at IS 'When it happened';
COMMENT ON COLUMN cdc.error_log.step IS 'The name of what failed';
COMMENT ON COLUMN cdc.error_log.sqlstate IS 'The error''s code';
COMMENT ON COLUMN cdc.error_log.message IS 'The error''s message';
COMMENT ON COLUMN cdc.error_log.line IS 'The line of the file, or the row of the query, that a flow failed on';
COMMENT ON COLUMN cdc.error_log.row_data IS 'The row that was skipped, if one was';

GRANT SELECT ON cdc.status, cdc.storage, cdc.ddl_history, cdc.error_log TO PUBLIC;

