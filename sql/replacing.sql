-- replace => true for jobs, flows, formats, configurations, tasks and consumers.
\pset format unaligned
\pset tuples_only on
CREATE TABLE a (id int PRIMARY KEY);
CREATE TABLE b (id int PRIMARY KEY);

-- A job keeps its runs, and goes on using what is replaced.
SELECT cdc_create_flow('fill', 'SELECT 1 AS n', target => 'filled', replace => true);
SELECT cdc_create_workflow('steps', '{fill}'), cdc_create_configuration('dev', variables => '{"x": "1"}');
SELECT cdc_create_job('daily', '{steps}', every => '1 day', starting_at => '2024-01-01 02:00Z');
CALL cdc_run_job('daily');
SELECT cdc_create_flow('fill', $$SELECT 2 AS n, cdc_variable('x') AS x$$, target => 'filled');
SELECT cdc_create_flow('fill', $$SELECT 2 AS n, cdc_variable('x') AS x$$, target => 'filled', replace => true);
SELECT cdc_create_configuration('dev', variables => '{"x": "new"}', replace => true);
SELECT cdc_create_workflow('steps', '{fill, fill}', replace => true);
SELECT cdc_create_workflow('steps', '{steps}', replace => true);
SELECT cdc_create_job('daily', '{steps}', every => '1 day', configuration => 'dev', replace => true);
CALL cdc_run_job('daily');
SELECT * FROM filled ORDER BY n;
SELECT job, status FROM cdc.job_runs;
SELECT cdc_drop('dev');

-- A starting_at that gives the same times is no difference.
SELECT xmin AS scheduled FROM cdc.schedules \gset
SELECT cdc_create_job('daily', '{steps}', every => '1 day', configuration => 'dev', starting_at => '2024-06-01 02:00Z');
SELECT cdc_create_job('daily', '{steps}', every => '1 day', starting_at => '2024-07-01 02:00Z', replace => true);
SELECT xmin = :'scheduled' FROM cdc.schedules;
SELECT cdc_create_job('daily', '{steps}', every => '1 day', starting_at => '2024-01-01 03:00Z');
SELECT cdc_create_job('daily', '{steps}', every => '1 day', starting_at => '2024-01-01 03:00Z', replace => true);
SELECT (next_run AT TIME ZONE 'UTC')::time FROM cdc.schedules;
SELECT cdc_create_job('monthly', '{steps}', every => '1 month', starting_at => '2024-01-31 00:00Z');
SELECT cdc_create_job('monthly', '{steps}', every => '1 month', starting_at => '2024-03-31 00:00Z');
SELECT cdc_create_job('monthly', '{steps}', every => '1 month', starting_at => '2024-04-30 00:00Z');
SELECT cdc_create_job('monthly', '{steps}', replace => true), cdc_create_job('daily', '{steps}', replace => true);
SELECT count(*) FROM cdc.schedules;

SELECT cdc_create_file_format('f', 'id int');
SELECT cdc_create_file_format('f', 'id int, name text', replace => true);
SELECT attname FROM pg_attribute WHERE attrelid = 'cdc.read_f_row'::regclass ORDER BY attnum;

-- A task with tables can change only its intervals.
SELECT cdc_create_task('t');
SELECT cdc_create_task('t', prefix => 'p_', replace => true);
SELECT cdc_enable_table('a', task => 't');
SELECT cdc_create_task('t', prefix => 'p_', apply_interval => '1 min', replace => true);
SELECT cdc_create_task('t', prefix => 'q_', replace => true);
SELECT cdc_definition('t'), to_regclass('t.p_a_live');

-- A consumer passes over no change for a new source.
SELECT cdc_create_consumer('c', '{a}');
INSERT INTO a VALUES (1);
SELECT cdc_enable_table('b');
SELECT cdc_create_consumer('c', '{a, b}', replace => true);
SELECT cdc_scan() > 0;
SELECT id FROM cdc_next_range('c') r, cdc.fn_cdc_get_all_changes_public_a(r.from_lsn, r.to_lsn);
INSERT INTO a VALUES (2);
SELECT cdc_create_consumer('c', '{a, b}', replace => true);
SELECT id FROM cdc_next_range('c') r, cdc.fn_cdc_get_all_changes_public_a(r.from_lsn, r.to_lsn);
SELECT cdc_create_consumer('c', '{b}', replace => true);
SELECT cdc_drop('a');

CREATE ROLE regress_replacer;
SET ROLE regress_replacer;
SELECT cdc_create_task('t', replace => true);
SELECT cdc_create_job('daily', '{"sql: SELECT 1"}', replace => true);
RESET ROLE;
DROP ROLE regress_replacer;
