\set ECHO none
-- Holds transforms against what their plain queries gave after each commit. Nothing of pg_cdc computes an expected row.
-- A transform dw.N has a view plain.N of the same query, so a query over other transforms reads either by search_path.
CREATE SCHEMA dw;
CREATE SCHEMA plain;

CREATE TABLE test.transforms (
    name        text PRIMARY KEY,
    query       text,
    key         text[],
    names_key   boolean, -- whether the call gives key_columns
    every       interval,
    declared_at int,     -- a step
    pace        int      -- it is applied after one commit in so many
);

-- Step 0 is the first load, and each later one a commit between two readings of the clock.
CREATE TABLE test.steps (step int PRIMARY KEY, before timestamptz, after timestamptz);
CREATE TABLE test.expected (name text, step int, key text, line text);
CREATE INDEX ON test.expected (name, step);
CREATE TABLE test.duplicates (name text, step int, key text);
CREATE TABLE test.problems (name text PRIMARY KEY, problem text);

-- Keeps a transform's first problem.
CREATE FUNCTION test.note(name text, problem text) RETURNS void LANGUAGE sql AS $$
    INSERT INTO test.problems SELECT name, problem WHERE problem IS NOT NULL ON CONFLICT DO NOTHING $$;

CREATE VIEW test.sound AS
SELECT * FROM test.transforms WHERE name NOT IN (SELECT name FROM test.problems) ORDER BY name;

-- An expression that is the same text for equal keys.
CREATE FUNCTION test.key_text(key text[]) RETURNS text LANGUAGE sql
    RETURN format('ROW(%s)::text', array_to_string(array_replace(key, 'y', 'trim_scale(y)'), ', '));

-- A key that the query gives twice is bad data, and keeps the row that it had.
CREATE PROCEDURE test.record(step int) LANGUAGE plpgsql AS $$
DECLARE
    one test.transforms;
BEGIN
    FOR one IN TABLE test.sound LOOP
        EXECUTE format($q$
            WITH keys AS (SELECT %s AS key, min(ROW(id, x, y, t)::text) AS line, count(*) FROM plain.%I GROUP BY 1),
            twice AS (INSERT INTO test.duplicates SELECT $1, $2, key FROM keys WHERE count > 1 RETURNING key)
            INSERT INTO test.expected
            SELECT $1, $2, key, line FROM keys WHERE count = 1
            UNION ALL
            SELECT $1, $2, key, line FROM test.expected JOIN twice USING (key) WHERE name = $1 AND step = $2 - 1$q$,
            test.key_text(one.key), one.name) USING one.name, step;
    END LOOP;
END $$;

-- How the rows of a relation differ from those of a step, or NULL. The relation may name the instant as $1.
CREATE FUNCTION test.difference(name text, step int, relation text, instant timestamptz = NULL) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    result text;
BEGIN
    EXECUTE format($q$
        WITH actual AS (SELECT ROW(id, x, y, t)::text AS line FROM %s),
        expected AS (SELECT line FROM test.expected WHERE name = $2 AND step = $3)
        SELECT string_agg(line, ', ')
        FROM ((SELECT 'extra ' || line FROM (TABLE actual EXCEPT ALL TABLE expected) d ORDER BY 1 LIMIT 3)
              UNION ALL
              (SELECT 'missing ' || line FROM (TABLE expected EXCEPT ALL TABLE actual) d ORDER BY 1 LIMIT 3)) d (line)$q$, relation)
        INTO result USING instant, name, step;
    RETURN format('step %s, %s: ', step, relation) || result;
END $$;

CREATE FUNCTION test.declare(one test.transforms) RETURNS void LANGUAGE plpgsql SET search_path = dw, public AS $$
BEGIN
    PERFORM cdc_create_transform('dw.' || one.name, one.query, CASE WHEN one.names_key THEN one.key END, one.every);
    PERFORM cdc_pause('dw.' || one.name);
EXCEPTION WHEN OTHERS THEN
    PERFORM test.note(one.name, 'declaring: ' || SQLERRM);
END $$;

-- Before an apply, _as_of must know the step already.
CREATE FUNCTION test.read_ahead(one test.transforms, last int) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM test.note(one.name, 'unapplied ' || test.difference(one.name, step, format('dw.%s_as_of($1)', one.name), after))
    FROM test.steps WHERE step = last AND one.every IS NULL AND NOT EXISTS (SELECT FROM test.duplicates WHERE name = one.name);
EXCEPTION WHEN OTHERS THEN
    PERFORM test.note(one.name, format('reading step %s unapplied: %s', last, SQLERRM));
END $$;

-- Applies some transforms, while the others are paused. Those that read no paused one must then have the step's rows,
-- and be in error just if a key is there twice.
CREATE PROCEDURE test.apply(names text[], last int) LANGUAGE plpgsql AS $$
BEGIN
    PERFORM cdc_resume('dw.' || name) FROM unnest(names) name;
    PERFORM cdc_apply();
    PERFORM test.note(t.name, CASE
        WHEN (state = 'error') <> EXISTS (SELECT FROM test.duplicates WHERE name = t.name AND step = last)
        THEN format('step %s, status: %s, %s', last, state, last_error)
        WHEN every IS NULL THEN test.difference(t.name, last, s.name) END)
    FROM test.transforms t JOIN cdc.status s ON s.name = 'dw.' || t.name
    WHERE t.name = ANY (names) AND ARRAY(SELECT (regexp_matches(query, '\mt\d{4}', 'g'))[1]) <@ names;
    PERFORM cdc_pause('dw.' || name) FROM unnest(names) name;
END $$;

-- The instants to compare, each with the step that held then. With `every` that is the step at the last multiple,
-- unless a commit was under way at that multiple.
CREATE FUNCTION test.instants(every interval) RETURNS TABLE (instant timestamptz, step int) LANGUAGE sql AS $$
    WITH periods AS (SELECT step, after, lead(before, 1, 'infinity') OVER (ORDER BY step) AS until FROM test.steps)
    SELECT s.after, p.step
    FROM test.steps s, coalesce(date_bin(every, s.after, '2001-01-01 UTC'), s.after) held, periods p
    WHERE p.after <= held AND held < p.until ORDER BY 1 $$;

CREATE FUNCTION test.wrong_instant(one test.transforms) RETURNS text LANGUAGE sql AS $$
    SELECT problem
    FROM test.instants(one.every),
         unnest(ARRAY['dw.%s_as_of($1)', 'dw.%s_history WHERE valid_from <= $1 AND $1 < coalesce(valid_to, ''infinity'')']) relation,
         test.difference(one.name, step, format(relation, one.name), instant) problem
    WHERE problem IS NOT NULL ORDER BY instant LIMIT 1 $$;

-- Versions start and end at commits or at multiples of `every`, and differ from their neighbours.
CREATE FUNCTION test.wrong_version(one test.transforms) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    result text;
BEGIN
    EXECUTE format($q$
        WITH versions AS (SELECT %s AS key, ROW(id, x, y, t)::text AS line, valid_from, valid_to FROM dw.%s_history)
        SELECT line || ' is empty or overlaps the next version'
        FROM (SELECT *, lead(valid_from) OVER (PARTITION BY key ORDER BY valid_from) AS next FROM versions) v
        WHERE valid_to <= valid_from OR next < coalesce(valid_to, 'infinity')
        UNION ALL
        SELECT line || ' is two versions' FROM versions v JOIN versions next USING (line) WHERE next.valid_from = v.valid_to
        UNION ALL
        SELECT line || ' starts or ends between commits' FROM versions, unnest(ARRAY[valid_from, valid_to]) edge
        WHERE isfinite(edge) AND edge > (SELECT after FROM test.steps WHERE step = 0)
          AND NOT coalesce(edge = date_bin($1, edge, '2001-01-01 UTC'), EXISTS (SELECT FROM test.steps WHERE edge BETWEEN before AND after))$q$,
        test.key_text(one.key), one.name) INTO result USING one.every;
    RETURN result;
END $$;

-- All checks of a transform that is applied up to the last step.
CREATE FUNCTION test.examine(one test.transforms) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    model text = 'dw.' || one.name;
    is_bad boolean = EXISTS (SELECT FROM test.duplicates WHERE name = one.name AND step = (SELECT max(step) FROM test.steps));
BEGIN
    PERFORM test.note(one.name, coalesce(
        test.wrong_instant(one),
        test.wrong_version(one),
        (SELECT 'cdc_verify: ' || v::text FROM cdc_verify(model) v WHERE NOT is_bad LIMIT 1)));
    IF test.draw(4) = 0 AND NOT is_bad THEN
        PERFORM test.note(one.name, 'rows that cdc_rebuild wrote: ' || nullif(cdc_rebuild(model), 0));
    END IF;
EXCEPTION WHEN OTHERS THEN
    PERFORM test.note(one.name, 'examining: ' || SQLERRM);
END $$;
\set ECHO all
