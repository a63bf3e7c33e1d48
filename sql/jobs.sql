-- Steps, variables, configurations, retries, timeouts, resuming and the logs.
\i sql/include/jobs.sql
CREATE TABLE done (n serial, what text);
CREATE FUNCTION mark(what text) RETURNS void LANGUAGE sql BEGIN ATOMIC INSERT INTO done (what) VALUES (what); END;
CREATE FUNCTION marks() RETURNS text LANGUAGE sql AS
$$ WITH gone AS (DELETE FROM done RETURNING *) SELECT string_agg(coalesce(what, 'NULL'), ' ' ORDER BY n) FROM gone $$;

-- Workflows, scripts and loops. A variable is a value, never SQL.
CREATE TABLE params AS VALUES ('a'), ('b''); --'), (NULL), ('a');
SELECT cdc_create_flow('one', $$SELECT cdc_variable('code') AS what$$, 'done');
SELECT cdc_create_workflow('each', ARRAY[$$for each (SELECT column1 AS code FROM params WHERE ')' <> ''): one$$]);
SELECT cdc_create_job('all', ARRAY['one', 'each', $$sql: SELECT cdc_set_variable('code', 'set'); ANALYZE done$$, 'one',
    $$for each (VALUES (1), (2)): for each (SELECT generate_series(1, cdc_variable('column1')::int) AS code): one$$],
    variables => '{"code": 7}');
CALL cdc_run_job('all');
SELECT marks();
SELECT step, read, inserted FROM counts LIMIT 8;
SELECT cdc_variable('code');
SELECT cdc_set_variable('code', 'of the session');
CALL cdc_run_job('all', '{"code": "given"}');
SELECT left(marks(), 5), cdc_variable('code');

-- Configurations
CREATE SCHEMA dev;
CREATE SCHEMA prod;
CREATE TABLE dev.src AS SELECT 'dev' AS origin;
CREATE TABLE prod.src AS SELECT 'prod' AS origin;
SELECT cdc_create_configuration('prod', 'prod, public', '{"level": "high"}');
SET search_path = dev, public, test;
SELECT cdc_create_flow('copy', $$SELECT origin, cdc_variable('level') AS level FROM src$$, 'dst');
SELECT cdc_create_job('copying', '{copy}', variables => '{"level": "low"}');
SET search_path = public, test;
CALL cdc_run_job('copying');
CALL cdc_run_job('copying', configuration => 'prod');
SELECT * FROM dev.dst d, prod.dst p;
SHOW search_path;

-- The first failure ends the run. Resuming skips what was finished, and keeps its variables.
CREATE TABLE broken AS SELECT 2 AS at;
SELECT cdc_create_job('long', ARRAY[
    $$sql: SELECT mark('first'), cdc_set_variable('v', 'kept')$$,
    $$for each (SELECT n FROM generate_series(1, 3) n ORDER BY n * (SELECT at FROM broken)): sql:
      SELECT mark(cdc_variable('n')), cdc_set_variable('v', cdc_variable('v') || '+'); SELECT 1 / (at - cdc_variable('n')::int) FROM broken$$,
    $$sql: SELECT mark(cdc_variable('v'))$$]);
CALL cdc_run_job('long');
SELECT marks(), status, sqlstate, message FROM latest, errors;
SELECT state, last_error, progress FROM cdc.status WHERE name = 'long';
CALL cdc_run_job('long', configuration => 'prod', resume => true);
CALL cdc_run_job('long', resume => true);
UPDATE broken SET at = -1;
CALL cdc_run_job('long', resume => true);
SELECT marks(), status FROM latest;
CALL cdc_run_job('long', resume => true);
SELECT marks(), state FROM cdc.status WHERE name = 'long';

-- A job with a broken query doesn't start.
SELECT cdc_create_job('checked', ARRAY[$$sql: SELECT mark('ran')$$, 'each'], variables => '{"code": 1}');
ALTER TABLE params RENAME column1 TO other;
CALL cdc_run_job('checked');
SELECT marks(), status, step, sqlstate FROM latest, errors;

-- A deferred constraint fails its own step, and a script's settings end with it.
CREATE TABLE later (id int UNIQUE INITIALLY DEFERRED);
CALL run('sql: INSERT INTO later VALUES (1), (1)');
SELECT status, sqlstate FROM latest, errors;
SELECT cdc_create_job('settings', ARRAY[$$sql: SET work_mem = '1234kB'; SELECT mark(current_setting('work_mem'))$$,
    $$sql: SELECT mark(current_setting('work_mem')), mark(current_setting('transaction_isolation'))$$]);
SET default_transaction_isolation = serializable;
CALL cdc_run_job('settings');
RESET default_transaction_isolation;
SELECT marks(), current_setting('work_mem');

-- Retries and timeouts
CREATE SEQUENCE tries;
SELECT cdc_create_job('flaky', ARRAY[$$sql: SELECT mark('once')$$, $$sql: SELECT mark('try'), 1 / (nextval('tries') - 1)$$], retries => 1);
CALL cdc_run_job('flaky');
SELECT marks(), status, message FROM latest, errors;
SELECT cdc_create_job('slow', ARRAY[$$sql: SELECT mark('slow'), pg_sleep(600)$$], timeout => '200 ms', retries => 5);
CALL cdc_run_job('slow');
SELECT marks(), status, sqlstate FROM latest, errors;
SELECT cdc_alter('slow', 'timeout', NULL), cdc_alter('slow', 'steps', '{"sql: SELECT pg_cancel_backend(pg_backend_pid()), pg_sleep(600)"}');
CALL cdc_run_job('slow');
SELECT marks(), status, message FROM latest, errors;

-- Tracing
SELECT cdc_create_job('traced', ARRAY['one', 'sql: DELETE FROM done'], variables => '{"code": 1}');
CALL cdc_run_job('traced');
SELECT step, message FROM cdc.trace_log JOIN latest USING (run_id) ORDER BY logged_at;
CALL cdc_run_job('traced', trace => true);
SELECT step, left(split_part(message, '  (cost', 1), 40) FROM cdc.trace_log JOIN latest USING (run_id) ORDER BY logged_at;

-- Applying. A job that reads a table doesn't hold back its cleanup.
CREATE TABLE item (id int PRIMARY KEY, n int);
SELECT cdc_enable_table('item', retention => '0'), cdc_create_dimension('dim_item', 'item', attributes => '{n}');
SELECT cdc_create_flow('report', 'SELECT id FROM ods.item_current', 'report', mode => 'replace');
SELECT cdc_create_job('warehouse', ARRAY['sql: INSERT INTO item SELECT count(*), 1 FROM item', 'item', 'dim_item', 'ods', 'report']);
CALL cdc_run_job('warehouse');
SELECT step, read, inserted FROM counts;
SELECT cdc_cleanup();
SELECT o.name, r.name AS uses FROM cdc.dependencies JOIN cdc.objects o USING (object_id) JOIN cdc.objects r ON r.object_id = reads_id
WHERE o.name IN ('report', 'warehouse') ORDER BY 1, 2;
ALTER TABLE ods_internal.item__current ADD CHECK (id < 1);
\set VERBOSITY sqlstate
CALL run('sql: INSERT INTO item VALUES (1, 1)');
CALL run('ods');
\set VERBOSITY default
SELECT status, message FROM latest, errors;

-- Schedules count from their start, in their time zone.
CREATE FUNCTION next_run(every interval, start timestamptz, zone text) RETURNS timestamptz LANGUAGE sql AS $$
    SELECT cdc_create_job(concat(every, start), '{one}', every, start, time_zone => zone);
    SELECT next_run FROM cdc.schedules JOIN cdc.objects USING (object_id) WHERE name = concat(every, start) $$;
SELECT start, (next AT TIME ZONE 'Europe/Oslo')::time, next - now() BETWEEN '0' AND '25 hours' AS soon
FROM unnest('{2020-01-01 03:30+01, 2020-07-01 03:30+02}'::timestamptz[]) start, next_run('1 day', start, 'Europe/Oslo') next;
SELECT extract(day FROM next + '1 day') AS day_after, next - now() BETWEEN '0' AND '31 days' AS soon FROM next_run('1 month', '2001-01-31', 'UTC') next;
SELECT next_run('1 hour', '2999-01-01', 'UTC'), next_run(NULL, '2999-02-01', 'UTC'), next_run(NULL, '2001-01-01', 'UTC');
SELECT state, detail FROM cdc.status WHERE name LIKE '2999%';

-- Logs are kept for 30 days.
UPDATE cdc.runs SET finished_at = finished_at - interval '31 days' WHERE run_id < (SELECT run_id FROM latest);
SELECT cdc_cleanup() >= 0;
SELECT (SELECT count(*) FROM cdc.job_runs) AS runs, (SELECT count(DISTINCT run_id) FROM cdc.traces) AS traced, (SELECT count(*) FROM cdc.step_counts) AS counted;

-- What is refused.
SELECT cdc_create_workflow('outer', '{w}') FROM cdc_create_workflow('w', '{one}');
SELECT cdc_alter('w', 'steps', '{one, outer}');
SELECT outcome(format('SELECT cdc_create_job(''j'', %s)', arguments)) FROM unnest(ARRAY[
    $$'{}'$$, $$'{NULL}'$$, $$'{nope}'$$, $$'{all}'$$, $$'{prod}'$$, $$'{sql:}'$$, $$'{sql: SELEC}'$$, $$'{sql: COMMIT}'$$,
    $$'{for each (SELECT 1: one}'$$, $$'{for each (TABLE nope): one}'$$, $$ARRAY[repeat('for each (SELECT 1): ', 1000) || 'one']$$,
    $$'{one}', '0'$$, $$'{one}', '1 day', 'infinity'$$, $$'{one}', time_zone => 'Mars'$$, $$'{one}', variables => '[]'$$,
    $$'{one}', configuration => 'one'$$, $$'{one}', retries => -1$$, $$'{one}', timeout => '0'$$]) arguments;
SELECT outcome(statement) FROM unnest(ARRAY[
    $$CALL cdc_run_job('all')$$, $$SELECT cdc_start_job('one')$$, $$SELECT cdc_start_job('nope')$$, $$SELECT cdc_apply('all')$$,
    $$SELECT cdc_pause('one')$$, $$SELECT cdc_drop('w')$$, $$SELECT cdc_create_workflow('one', '{w}')$$]) statement;
SELECT cdc_create_job('itself', ARRAY[$$sql: SELECT cdc_drop('itself')$$]);
\set VERBOSITY terse
CALL cdc_run_job('itself');
\set VERBOSITY default
SELECT cdc_drop('one', cascade => true);
SELECT name FROM cdc.objects WHERE name IN ('all', 'each', 'w', 'outer', 'long');
