-- The step that runs after a failed run.
\i sql/include/jobs.sql
CREATE TABLE alert (job text, is_latest boolean, step text, code text, message text);
CREATE TABLE divisor AS SELECT 0 AS n;
CREATE TABLE done (n int);
CREATE VIEW ending AS SELECT status, on_failure, last_error FROM cdc.job_runs JOIN cdc.status ON name = job
    WHERE run_id = (SELECT run_id FROM latest);
CREATE FUNCTION alerts() RETURNS SETOF alert LANGUAGE sql AS 'DELETE FROM alert RETURNING *';
SELECT cdc_create_flow('record', $$
    SELECT cdc_variable('failed_job') AS job, cdc_variable('failed_run')::bigint = run_id AS is_latest,
           cdc_variable('failed_step') AS step, cdc_variable('error_sqlstate') AS code, cdc_variable('error_message') AS message
    FROM latest$$, 'alert');
SELECT cdc_create_workflow('tell', '{record}');

-- It runs once, after the retries, and again after each failure. Resuming takes over nothing from it.
SELECT cdc_create_job('job', '{sql: INSERT INTO done VALUES (1), sql: SELECT 1 / n FROM divisor}', retries => 1,
                      on_failure => 'tell');
CALL cdc_run_job('job');
SELECT step, message FROM cdc.trace_log ORDER BY logged_at;
TABLE counts;
TABLE ending;
SELECT cdc_alter('job', 'retries', '0');
CALL cdc_run_job('job', resume => true);
SELECT * FROM alerts();
UPDATE divisor SET n = 1;
CALL cdc_run_job('job', resume => true);
TABLE ending;
SELECT (SELECT count(*) FROM done) AS done, (SELECT count(*) FROM alert) AS alerts, array_agg(variables) FROM cdc.runs;

-- The message stays text. The step sees the run's variables and the row of the loop's round that failed.
SELECT cdc_create_job('quotes', ARRAY[$$for each (VALUES ('1'), ('''); DROP TABLE done; --')): sql: SELECT cdc_variable('column1')::int$$],
    variables => '{"who": "ops", "error_message": "hidden"}',
    on_failure => $$sql: INSERT INTO alert (job, step, message)
                         VALUES (cdc_variable('who'), cdc_variable('column1'), cdc_variable('error_message'))$$);
CALL cdc_run_job('quotes');
SELECT job, step, message, (SELECT count(*) FROM done) FROM alerts();

-- It follows a timeout, a cancel, and a check that fails before the first step.
SELECT cdc_create_job('slow', '{sql: SELECT pg_sleep(60)}', timeout => '2 s', on_failure => 'record');
CALL cdc_run_job('slow');
SELECT cdc_create_job('cancelled', ARRAY['sql: SELECT pg_cancel_backend(pg_backend_pid()), pg_sleep(60)'], on_failure => 'record');
CALL cdc_run_job('cancelled');
CREATE TABLE gone (n int);
SELECT cdc_create_job('unfit', ARRAY[cdc_create_flow('copy', 'TABLE gone', 'done')], on_failure => 'record');
DROP TABLE gone;
\set VERBOSITY terse
CALL cdc_run_job('unfit');
SELECT * FROM alerts();

-- Its own failure hides nothing, and it cannot start its job again.
SELECT cdc_create_job('job', '{sql: SELECT 1 / 0}', on_failure => $$sql: SELECT cdc_start_job('job')$$, replace => true);
CALL cdc_run_job('job');
TABLE errors;
TABLE ending;

-- If it is broken, a run can still succeed.
SELECT cdc_create_job('job', '{sql: SELECT 1 / n FROM divisor}', on_failure => 'tell', replace => true);
ALTER TABLE latest RENAME TO former;
CALL cdc_run_job('job');
UPDATE divisor SET n = 0;
CALL cdc_run_job('job');
ALTER TABLE former RENAME TO latest;
TABLE errors;
TABLE ending;

-- It is checked, depended on, drawn and exported like any step.
SELECT cdc_alter('job', 'on_failure', '');
SELECT cdc_alter('job', 'on_failure', 'nothing');
SELECT cdc_alter('job', 'on_failure', 'sql: COMMIT');
SELECT cdc_alter('job', 'on_failure', 'slow');
SELECT cdc_drop('tell');
SELECT cdc_definition('job');
SELECT count(*) AS dotted_arrows FROM regexp_matches(cdc_graph(), '-\.->', 'g');
SELECT cdc_alter('job', 'on_failure', NULL);
SELECT count(*) AS dotted_arrows FROM regexp_matches(cdc_graph(), '-\.->', 'g');
SELECT cdc_drop('tell');
CREATE ROLE regress_failure_stranger;
SET ROLE regress_failure_stranger;
SELECT cdc_create_job('foreign', '{sql: SELECT}', on_failure => 'record');
RESET ROLE;
DROP ROLE regress_failure_stranger;
