\i sql/include/store.sql
\set ECHO none
-- What the tests of cdc_set_as_of share.

-- Instants by name. A temporary table reads as usual.
CREATE TEMP TABLE marks (name text PRIMARY KEY, at timestamptz DEFAULT clock_timestamp());
GRANT SELECT ON marks TO PUBLIC;
CREATE PROCEDURE test.mark(text) LANGUAGE plpgsql AS $$ BEGIN INSERT INTO marks VALUES ($1); END $$;
CREATE FUNCTION test.at(text) RETURNS timestamptz LANGUAGE plpgsql AS $$ BEGIN RETURN at FROM marks WHERE name = $1; END $$;
CREATE PROCEDURE test.go(text, text = 'error') LANGUAGE sql AS $$ SELECT public.cdc_set_as_of(test.at($1), false, $2) $$;

-- A query's rows as sorted text.
CREATE FUNCTION test.answer(statement text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('SELECT string_agg(r::text, '' '' ORDER BY r::text COLLATE "C") FROM (%s) r', statement) INTO statement;
    RETURN statement;
END $$;

-- The SQLSTATE and the message with which a statement fails, without the instants in it.
CREATE FUNCTION test.error(statement text) RETURNS text LANGUAGE sql AS $$
    SELECT regexp_replace(split_part(test.refusal($1), E'\n', 1), '\d{4}-\d\d-\d\d [\d:.+]+', 'T', 'g')
$$;

CREATE FUNCTION test.plan(statement text) RETURNS jsonb LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE 'EXPLAIN (ANALYZE, VERBOSE, FORMAT json) ' || statement INTO statement;
    RETURN statement::jsonb -> 0 -> 'Plan';
END $$;
\set ECHO all
