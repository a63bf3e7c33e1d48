-- What a member of pg_monitor sees, and what cdc_health lists. No worker runs here; 072_health.pl has one.
\i sql/include/store.sql
CREATE ROLE ann;
CREATE ROLE bob;
CREATE ROLE reader;
CREATE ROLE watcher IN ROLE pg_monitor;
GRANT CREATE ON SCHEMA public TO ann, bob;
GRANT CREATE ON DATABASE :"DBNAME" TO ann;

-- The problems of objects, with the default limit, and with none after a wait.
CREATE VIEW test.urgent AS SELECT * FROM cdc_health() WHERE name IS NOT NULL;
CREATE VIEW test.problems AS SELECT h.* FROM pg_sleep(0.002), cdc_health('0') h WHERE name IS NOT NULL;
CREATE VIEW test.states AS
SELECT name, state, last_error, nullif(regexp_replace(detail, '(; )?no worker[^;]*', ''), '') AS detail FROM cdc.status;
GRANT SELECT ON ALL TABLES IN SCHEMA test TO PUBLIC;

-- A database without objects needs no worker.
SELECT * FROM cdc_health();
SELECT refusal('SELECT cdc_health(NULL)'), refusal($$SELECT cdc_health('-1 second')$$);

SET ROLE ann;
CREATE TABLE t (id text PRIMARY KEY, v text);
CREATE TABLE slow (id int PRIMARY KEY, v int);
SELECT cdc_create_task('hourly', apply_interval => '1 hour');
SELECT cdc_enable_table('t', role_name => 'reader'), cdc_enable_table('slow', task => 'hourly');
SELECT cdc_create_dimension('dim', 't', attributes => '{"v::int AS number"}'), cdc_create_dimension('dim_slow', 'slow');
TABLE urgent;
TABLE problems;
SELECT count(*) FROM cdc_apply();

-- Idle objects are well, however old. The missing worker concerns those who have objects.
SELECT * FROM cdc_health('0');
SELECT * FROM cdc_health('178000000 years');
SET ROLE bob;
SELECT * FROM cdc_health('0');
SELECT count(*) FROM cdc.status;

-- Lag counts from a task's turn.
SET ROLE ann;
INSERT INTO t VALUES ('a', '1');
INSERT INTO slow VALUES (1, 1);
TABLE urgent;
TABLE problems;
SELECT count(*) FROM cdc_apply();

-- A pause matters once changes wait. A disabled table matters to its models.
SELECT cdc_pause('t');
TABLE problems;
UPDATE t SET v = '2';
TABLE problems;
SELECT cdc_resume('t');
SELECT count(*) FROM cdc_apply();
SELECT cdc_disable_table('t');
TABLE problems;

-- A stale table mends itself, unless its triggers are off.
SELECT cdc_enable_table('t', role_name => 'reader', initial_load => 'background');
TABLE urgent;
TABLE problems;
TABLE states;
SET ROLE watcher;
TABLE states;
SET ROLE ann;
SELECT count(*) FROM cdc_apply();
TABLE problems;
BEGIN;
ALTER TABLE t DISABLE TRIGGER USER;
TABLE urgent;
ROLLBACK;

-- A load that doesn't begin is the table's problem, and not that of the model which waits for it.
CREATE TABLE late (id int PRIMARY KEY, v int);
SELECT cdc_enable_table('late', initial_load => 'background'), cdc_create_dimension('dim_late', 'late');
TABLE urgent;
TABLE problems;
SELECT cdc_drop('late', cascade => true);

-- Errors of a model, a table and a job, each of which quotes a value.
INSERT INTO t VALUES ('secret key', 'secret value');
SET client_min_messages = error;
SELECT count(*) FROM cdc_apply();
RESET ROLE;
CREATE FUNCTION complain() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN RAISE check_violation USING MESSAGE = 'secret ' || NEW.v; END $$;
CREATE TRIGGER complain BEFORE INSERT ON hourly_internal.slow__current FOR EACH ROW EXECUTE FUNCTION complain();
SET ROLE ann;
INSERT INTO slow VALUES (2, 4711);
SELECT count(*) FROM cdc_apply();
SELECT cdc_create_job('nightly', '{"sql: SELECT max(v)::int FROM t"}', variables => '{"word": "secret"}');
\set VERBOSITY sqlstate
CALL cdc_run_job('nightly');
\set VERBOSITY default
TABLE states;
TABLE urgent;
SET ROLE reader;
TABLE states;
TABLE urgent;
SELECT count(*) FROM cdc.job_runs;
SET ROLE watcher;
TABLE states;
TABLE urgent;
SELECT job, status FROM cdc.job_runs;

-- No view gives a monitor any of those values.
CREATE FUNCTION pg_temp.leaks(relation regclass) RETURNS boolean LANGUAGE plpgsql AS $$
DECLARE
    found boolean;
BEGIN
    EXECUTE format($q$SELECT EXISTS (SELECT FROM %s r WHERE r::text ~ 'secret')$q$, relation) INTO found;
    RETURN found;
END $$;
CREATE TEMP VIEW leaks AS
WITH views AS MATERIALIZED (
    SELECT oid::regclass FROM pg_class
    WHERE relnamespace = 'cdc'::regnamespace AND relkind IN ('r', 'v') AND has_table_privilege(oid, 'SELECT'))
SELECT oid FROM views WHERE pg_temp.leaks(oid) ORDER BY oid::text;
GRANT SELECT ON leaks TO ann;
TABLE leaks;
SELECT cdc_graph() ~ 'dim|nightly' AS draws_them;
SET ROLE ann;
TABLE leaks;

-- A monitor who is also a reader sees the message, unless row security hides rows.
RESET ROLE;
GRANT SELECT ON hourly.slow_current TO watcher;
SET ROLE watcher;
SELECT last_error FROM cdc.status WHERE name = 'public_slow';
SET ROLE ann;
ALTER TABLE slow ENABLE ROW LEVEL SECURITY;
SET ROLE watcher;
SELECT last_error FROM cdc.status WHERE name = 'public_slow';

-- An error outlasts its line in the log.
RESET ROLE;
DELETE FROM cdc.errors WHERE run_id IS NULL;
SET ROLE watcher;
SELECT last_error FROM cdc.status WHERE name = 'public_slow';
RESET ROLE;
DROP TRIGGER complain ON hourly_internal.slow__current;
DELETE FROM t WHERE id = 'secret key';
SELECT count(*) > 0 AS applied FROM cdc_apply();
SELECT cdc_pause('nightly');
TABLE problems;

-- A monitor isn't shown the step of a running job. A job that is due needs a worker to start it.
CREATE TABLE seen (detail text);
CREATE FUNCTION as_watcher() RETURNS text SECURITY DEFINER LANGUAGE sql
RETURN (SELECT regexp_replace(detail, '\d+', 'N', 'g') FROM cdc.status WHERE name = 'peek');
ALTER FUNCTION as_watcher OWNER TO watcher;
SELECT cdc_create_job('peek', $${"sql: INSERT INTO seen SELECT as_watcher() WHERE 'secret' <> ''"}$$);
CALL cdc_run_job('peek');
TABLE seen;
SELECT cdc_create_job('due', '{"sql: SELECT 1"}', every => '1 millisecond');
TABLE urgent;
TABLE problems;
SELECT cdc_drop('due');

-- A consumer is a problem once what it hasn't read has expired. Its owner and the table's readers are told.
SET ROLE reader;
SELECT cdc_create_consumer('export', '{t}');
SET ROLE ann;
UPDATE t SET v = '3';
SELECT count(*) FROM cdc_apply();
TABLE problems;
SELECT cdc_alter('t', 'retention', '0');
TABLE urgent;
TABLE problems;
SET ROLE bob;
TABLE problems;
SET ROLE reader;
TABLE problems;
SELECT count(*) FROM cdc_next_range('export');
TABLE problems;

-- So is a snapshot that it hasn't read.
SELECT cdc_create_consumer('copy', '{t}', snapshot => true);
TABLE urgent;
TABLE problems;
SELECT cdc_ack('copy', max(event_id)) FROM cdc_read('copy');
TABLE problems;
SELECT cdc_drop('copy');
