-- When an instant begins and ends, and that no plan, cursor or check mixes it with the present.
\i sql/include/as_of.sql
CREATE TABLE t (id int PRIMARY KEY, v text);
INSERT INTO t VALUES (1, 'first'), (2, 'first');
SELECT cdc_enable_table('t');
CALL mark('first');
UPDATE t SET v = 'second';
CALL mark('second');
UPDATE t SET v = 'now';
DELETE FROM t WHERE id = 2;
INSERT INTO t VALUES (3, 'now');
CREATE FUNCTION v() RETURNS text LANGUAGE plpgsql STABLE AS $$ BEGIN RETURN v FROM t WHERE id = 1; END $$;
CREATE FUNCTION sql_v() RETURNS text LANGUAGE sql AS 'SELECT v FROM t WHERE id = 1';
PREPARE q AS SELECT v, v(), (SELECT name FROM marks WHERE at = cdc_get_as_of()) FROM t WHERE id = 1;
\pset tuples_only on

SELECT error(q) FROM unnest(ARRAY[$$SELECT cdc_set_as_of(now(), false, 'Current')$$, 'SELECT cdc_set_as_of(now(), NULL)',
                                  $$SET pg_cdc.as_of = '1 0 0'$$]) q;

-- Saved plans.
EXECUTE q;
CALL go('first');
EXECUTE q;
CALL go('second');
EXECUTE q;
SELECT cdc_set_as_of(NULL);
EXECUTE q;

-- The planner puts the result of a function that is declared IMMUTABLE into the plan.
CREATE FUNCTION fixed_v(int) RETURNS text LANGUAGE sql IMMUTABLE AS 'SELECT v FROM t WHERE id = $1';
CREATE FUNCTION calls_fixed_v() RETURNS text LANGUAGE plpgsql AS $$ BEGIN RETURN fixed_v(1); END $$;
PREPARE folded AS SELECT v, fixed_v(1), calls_fixed_v() FROM t WHERE id = 1;
CALL go('first');
EXECUTE folded;
CALL go('second');
EXECUTE folded;
SELECT cdc_set_as_of(NULL);

-- Transactions and savepoints.
BEGIN; SELECT cdc_set_as_of(at('first'), true); EXECUTE q; COMMIT;
EXECUTE q;
BEGIN; CALL go('first'); EXECUTE q; ROLLBACK;
EXECUTE q;
BEGIN; CALL go('first'); SAVEPOINT s; SELECT cdc_set_as_of(NULL); EXECUTE q; ROLLBACK TO s; EXECUTE q; COMMIT;
EXECUTE q;
BEGIN; SELECT cdc_set_as_of(NULL, true); EXECUTE q; SELECT 1 / 0; ROLLBACK;
EXECUTE q;
RESET ALL;
SET search_path = public, test;
SET client_min_messages = warning;
EXECUTE q;

-- Another instant needs no other plan: the planner calls this function once.
CREATE FUNCTION planned() RETURNS int LANGUAGE plpgsql IMMUTABLE AS $$ BEGIN RAISE WARNING 'planned'; RETURN 1; END $$;
PREPARE once AS SELECT v FROM t WHERE id = planned();
CALL go('first');
EXECUTE once;
CALL go('second');
EXECUTE once;
SELECT cdc_set_as_of(NULL);

-- A cursor keeps the time at which it was opened, also in the functions that it calls.
BEGIN;
DECLARE before CURSOR FOR SELECT id, v, v() FROM t ORDER BY id;
SELECT cdc_set_as_of(at('first'), true);
DECLARE under SCROLL CURSOR FOR SELECT v, v() FROM t;
DECLARE held CURSOR WITH HOLD FOR SELECT v, v() FROM t;
FETCH before;
SELECT cdc_set_as_of(at('second'), true);
FETCH under;
SELECT cdc_set_as_of(NULL, true);
FETCH under;
FETCH BACKWARD under;
EXECUTE q;
COMMIT;
FETCH ALL held;
CLOSE held;

-- So does a statement whose functions choose other instants.
CREATE FUNCTION v_at(mark text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    earlier timestamptz := cdc_get_as_of();
    result text;
BEGIN
    PERFORM cdc_set_as_of(at(mark), true);
    result := v();
    PERFORM cdc_set_as_of(earlier, true);
    RETURN result;
END $$;
SELECT v_at('first'), v_at('second'), v_at(NULL), v();
CALL go('first');
SELECT v, v_at('second'), v_at(NULL), sql_v() FROM t;
SELECT cdc_set_as_of(NULL);
SELECT cdc_set_as_of(at(m), true), sql_v() FROM unnest('{first, second, NULL, first}'::text[]) m;
SELECT error($$SELECT cdc_set_as_of(at(m), true), sql_v() FROM unnest('{NULL, first}'::text[]) m$$)
       ~ '^55000 .* a plan that was made for the present' OR current_setting('server_version_num')::int >= 180000;
SELECT cdc_set_as_of(NULL);

-- No statement changes a captured table or locks its rows, however it gets there.
CREATE TABLE parent (id int PRIMARY KEY);
CREATE TABLE child (id int PRIMARY KEY, parent int REFERENCES parent ON DELETE CASCADE);
CREATE TABLE tree (id int PRIMARY KEY) PARTITION BY RANGE (id);
CREATE TABLE leaf PARTITION OF tree DEFAULT;
CREATE TABLE note (id int PRIMARY KEY REFERENCES t, v text, seen text);
INSERT INTO parent VALUES (1);
INSERT INTO child VALUES (1, 1);
SELECT cdc_enable_table('child', history => false), cdc_enable_table('leaf');
CREATE VIEW over_t AS TABLE t;
CREATE MATERIALIZED VIEW kept AS TABLE t;
CREATE FUNCTION see() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    NEW.seen := v();
    IF NEW.v = 'write' THEN UPDATE t SET v = 'by a trigger'; END IF;
    IF NEW.v = 'travel' THEN CALL go('second'); END IF;
    RETURN NEW;
END $$;
CREATE TRIGGER see BEFORE INSERT ON note FOR EACH ROW EXECUTE FUNCTION see();
PREPARE write AS UPDATE t SET v = v;
EXECUTE write;
CALL go('first', 'current');
SELECT error(q) FROM unnest(ARRAY[
    'INSERT INTO t VALUES (9)', 'EXECUTE write', 'DELETE FROM over_t', 'MERGE INTO t USING marks ON false WHEN MATCHED THEN DELETE',
    'WITH gone AS (DELETE FROM t RETURNING id) SELECT FROM gone', $$COPY t FROM '/dev/null'$$, 'TRUNCATE t, note',
    'SELECT FROM t FOR UPDATE', 'SELECT FROM over_t FOR KEY SHARE', 'SELECT (SELECT v FROM t LIMIT 1 FOR SHARE)',
    'DELETE FROM parent', 'TRUNCATE parent CASCADE', 'INSERT INTO tree VALUES (1)', $$COPY tree FROM '/dev/null'$$,
    $$INSERT INTO note VALUES (1, 'write')$$, $$INSERT INTO note VALUES (1, 'travel')$$,
    'REFRESH MATERIALIZED VIEW kept', 'CREATE MATERIALIZED VIEW other AS TABLE t', 'EXPLAIN ANALYZE CREATE MATERIALIZED VIEW other AS TABLE t']) q;

-- Other tables can take the past. Their triggers and foreign keys judge by the present, where 2 is gone and 3 is new.
CALL go('first');
SELECT v();
INSERT INTO note SELECT id, v() FROM t WHERE id = 1 RETURNING *;
INSERT INTO note VALUES (3) RETURNING *;
SELECT v(), error('INSERT INTO note VALUES (2)');
CREATE TABLE copied AS TABLE t;
SELECT * INTO TEMP scratch FROM t;
UPDATE scratch s SET v = s.v || t.v FROM t WHERE t.id = s.id RETURNING s.*;
SELECT error('ALTER TABLE copied ADD FOREIGN KEY (id) REFERENCES t');
SELECT error(q) FROM unnest(ARRAY['TABLE copied', 'DELETE FROM copied', 'INSERT INTO note VALUES (1) ON CONFLICT (id) DO UPDATE SET v = note.v']) q;

-- DDL and pg_cdc's own calls work on the present.
ALTER TABLE t ADD CONSTRAINT t_check CHECK (v = v()) NOT VALID;
ALTER TABLE t VALIDATE CONSTRAINT t_check;
ALTER TABLE t DROP CONSTRAINT t_check;
CREATE INDEX CONCURRENTLY ON t (v);
SELECT cdc_enable_table('parent');
SELECT name, changes FROM cdc_apply('t');
SELECT (SELECT count(*) FROM cdc_verify('t')), cdc_reload('t'), cdc_restore('t', at('second'), filter => 'id = 1');
SELECT name, state FROM cdc.status ORDER BY name;
SELECT answer('SELECT id, v FROM ods.t_live'), answer('SELECT id FROM ods.parent_current');
EXECUTE q;

-- So do event triggers, even that of a command which reads the past.
CREATE FUNCTION announce() RETURNS event_trigger LANGUAGE plpgsql AS $$ BEGIN RAISE WARNING '%', v(); END $$;
CREATE EVENT TRIGGER announce ON ddl_command_end EXECUTE FUNCTION announce();
CREATE TEMP TABLE announced AS SELECT v();
DROP EVENT TRIGGER announce;
TABLE announced;

-- As a pooler ends a client's use of a session.
DISCARD ALL;
SELECT cdc_get_as_of(), test.answer('TABLE t'), test.answer('TABLE copied'), test.answer('TABLE kept');

-- Without the extension there is no past.
SELECT cdc_set_as_of(now());
SET client_min_messages = warning;
DROP EXTENSION pg_cdc CASCADE;
DELETE FROM t WHERE id = 9;
SELECT count(*) FROM copied;
