\set ECHO none
-- Batches don't matter. The same models are kept in a schema for each pace: `eager` is applied after every commit,
-- `sporadic` now and then and some models at a time, `once` at the end, and `late` is declared last. A test has its
-- sources in `public`, and defines:
--   declare(pace)    declares the models
--   change_a_row()   makes one random change
--   mend()           removes bad data
--   test.cases       for each model a query of it, with %1$I for its schema, and a recomputation from `was`
-- It then includes sql/include/paces_run.sql.
\i sql/include/store.sql
\i sql/include/models.sql
\set ECHO none
SET client_min_messages = error;
SET jit = off;

CREATE TABLE test.cases (model text, actual text, expected text);
CREATE VIEW test.paces (pace) AS VALUES ('eager'), ('sporadic'), ('once'), ('late');
CREATE VIEW test.sources AS
SELECT oid::regclass AS source, relname FROM pg_class WHERE relnamespace = 'public'::regnamespace AND relkind = 'r' ORDER BY oid;

-- Commits are steps 1 and up, after the first load. Days of business time are steps below 0.
CREATE FUNCTION test.day(step int) RETURNS date LANGUAGE sql RETURN date '2020-02-01' + step;
CREATE TABLE test.steps (step int PRIMARY KEY, after timestamptz UNIQUE);
INSERT INTO test.steps SELECT step, test.day(step) FROM generate_series(-20, -1) step;
CREATE FUNCTION test.step_of(timestamptz) RETURNS int LANGUAGE sql STABLE
    RETURN (SELECT step FROM test.steps WHERE after >= $1 ORDER BY after LIMIT 1);

-- `was` has a copy of each source as it was after each step.
CREATE SCHEMA was;
CREATE PROCEDURE test.copy_sources() LANGUAGE plpgsql AS $$
DECLARE
    next int = (SELECT max(step) + 1 FROM test.steps);
    name text;
BEGIN
    INSERT INTO test.steps VALUES (next, clock_timestamp());
    FOR name IN SELECT relname FROM test.sources LOOP
        EXECUTE format(CASE next WHEN 0 THEN 'CREATE TABLE was.%I AS' ELSE 'INSERT INTO was.%I' END
                       || ' SELECT %s AS step, * FROM %1$I', name, next);
    END LOOP;
END $$;

-- The versions that a query of (key, step, state) makes. From its step on, a key has that state, or is absent for NULL.
CREATE FUNCTION test.versions_of_events(events text)
RETURNS TABLE (key text, state text, step int, until int, version int, status text) LANGUAGE plpgsql AS $$
BEGIN
    RETURN QUERY EXECUTE format($q$
        WITH events AS (SELECT key::text, step, state::text FROM (%s) e (key, step, state)),
        changes AS (SELECT *, state IS DISTINCT FROM lag(state) OVER (PARTITION BY key ORDER BY step) AS differs FROM events),
        periods AS (SELECT *, lead(step) OVER w AS until, lead(state) OVER w AS next
                    FROM changes WHERE differs WINDOW w AS (PARTITION BY key ORDER BY step))
        SELECT key, state, step, until, row_number() OVER (PARTITION BY key ORDER BY step)::int,
               CASE WHEN until IS NULL THEN 'OK' WHEN next IS NULL THEN 'DELETED' ELSE 'UPDATED' END
        FROM periods WHERE state IS NOT NULL$q$, events);
END $$;

-- The same for a query of all that is there after each step. A key that is there twice, or has a NULL state, is bad data
-- and stays as it was.
CREATE FUNCTION test.versions_of(copies text)
RETURNS TABLE (key text, state text, step int, until int, version int, status text) LANGUAGE sql AS $$
    SELECT * FROM test.versions_of_events(format($q$
        WITH held AS (SELECT key::text, step, state::text, 1 AS one FROM (%s) c (key, step, state) WHERE key::text IS NOT NULL)
        SELECT key, step, min(state) FROM (SELECT DISTINCT key FROM held) k CROSS JOIN test.steps LEFT JOIN held USING (key, step)
        GROUP BY key, step HAVING count(one) <= 1 AND count(state) = count(one)$q$, copies)) $$;

CREATE PROCEDURE test.work(commits int) LANGUAGE plpgsql AS $$
DECLARE
    sporadic text[] = ARRAY(SELECT name FROM cdc.status WHERE name ~ '^sporadic\.' ORDER BY name COLLATE "C");
    resumed text[];
BEGIN
    PERFORM cdc_pause(name) FROM cdc.status WHERE name ~ '^(sporadic|once|late)\.';
    FOR i IN 1..commits LOOP
        PERFORM change_a_row() FROM generate_series(0, test.draw(8));
        PERFORM mend() WHERE i = commits;
        COMMIT;
        CALL test.copy_sources();
        resumed = ARRAY(SELECT name FROM unnest(sporadic) name WHERE i % 3 = 0 AND test.draw(3) > 0);
        PERFORM cdc_resume(name) FROM unnest(resumed) name;
        PERFORM cdc_apply();
        PERFORM cdc_pause(name) FROM unnest(resumed) name;
        COMMIT;
    END LOOP;
    PERFORM cdc_resume(name) FROM cdc.status;
END $$;

-- The first rows that only one of two queries has.
CREATE FUNCTION test.difference(actual text, expected text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    result text;
BEGIN
    EXECUTE format($q$
        WITH actual AS (SELECT ROW(a.*)::text AS line FROM (%s) a), expected AS (SELECT ROW(e.*)::text AS line FROM (%s) e)
        SELECT string_agg(line, ', ')
        FROM ((SELECT 'extra ' || line FROM (TABLE actual EXCEPT ALL TABLE expected) d ORDER BY 1 LIMIT 3)
              UNION ALL
              (SELECT 'missing ' || line FROM (TABLE expected EXCEPT ALL TABLE actual) d ORDER BY 1 LIMIT 3)
              UNION ALL
              SELECT 'nothing to compare' WHERE NOT EXISTS (TABLE expected)) d (line)$q$, actual, expected) INTO result;
    RETURN result;
END $$;

-- Every row of a pace's tables.
CREATE FUNCTION test.contents(pace text) RETURNS TABLE (model name, content jsonb) LANGUAGE plpgsql AS $$
BEGIN
    FOR model IN SELECT tablename FROM pg_tables WHERE schemaname = pace AND tablename !~ '^pit|^bridge|^snap' LOOP
        RETURN QUERY EXECUTE format('SELECT $1, jsonb_strip_nulls(to_jsonb(t)) FROM %I.%I t', pace, model) USING model;
    END LOOP;
END $$;

-- The same without surrogate numbers, and without the members that facts add.
CREATE FUNCTION test.essence(pace text) RETURNS TABLE (model name, content jsonb) LANGUAGE sql AS $$
    SELECT model, content - ARRAY(SELECT key FROM jsonb_each(content) WHERE key ~ '_key$' AND jsonb_typeof(value) = 'number')
    FROM test.contents(pace) WHERE NOT content @> '{"start_date": "-infinity"}' $$;

CREATE VIEW test.verdict AS
SELECT model, coalesce(string_agg(pace || ': ' || problem, E'\n    ' ORDER BY pace), 'ok') AS verdict
FROM (SELECT model, pace, test.difference(format(actual, pace), format(expected, pace)) FROM test.cases, test.paces
      UNION ALL
      SELECT 'same at each pace', pace, test.difference(format('SELECT * FROM test.essence(%L)', pace), $$SELECT * FROM test.essence('eager')$$)
      FROM test.paces) checks (model, pace, problem)
GROUP BY model ORDER BY model COLLATE "C";

-- What rebuilding every model of a pace changes, surrogate numbers included.
CREATE FUNCTION test.rebuilt(pace text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    CREATE TEMP TABLE before ON COMMIT DROP AS SELECT * FROM test.contents(pace);
    PERFORM cdc_rebuild(name) FROM cdc.status WHERE starts_with(name, pace || '.');
    PERFORM cdc_apply();
    RETURN coalesce(test.difference(format('SELECT * FROM test.contents(%L)', pace), 'TABLE before'), 'unchanged');
END $$;

-- Renames every source and each of its columns, and widens its integers.
CREATE PROCEDURE test.alter_sources() LANGUAGE plpgsql AS $$
DECLARE
    statement text;
BEGIN
    FOREACH statement IN ARRAY ARRAY(
        SELECT format('ALTER TABLE %s ALTER %I TYPE bigint', source, attname)
        FROM test.sources JOIN pg_attribute ON attrelid = source AND attnum > 0 AND atttypid = 'int'::regtype
        UNION ALL
        SELECT format('ALTER TABLE %s RENAME %I TO %I', source, attname, 'New ' || attname)
        FROM test.sources JOIN pg_attribute ON attrelid = source AND attnum > 0
        UNION ALL
        SELECT format('ALTER TABLE %s RENAME TO %I', source, 'New ' || relname) FROM test.sources)
    LOOP
        EXECUTE statement;
    END LOOP;
END $$;
\set ECHO all
