-- Until the extension is updated, cdc.runs lacks the column failed_at. The state of a job can be read all the same.
SELECT cdc_create_job('broken', '{"sql: SELECT 1 / 0"}');
\set VERBOSITY terse
CALL cdc_run_job('broken');
BEGIN;
ALTER TABLE cdc.runs RENAME failed_at TO absent;
SELECT name, state, last_error FROM cdc.status;
SELECT * FROM cdc_health() WHERE name = 'broken';
ROLLBACK;
