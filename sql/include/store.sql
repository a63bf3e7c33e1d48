\set ECHO none
-- What the tests of capture and the store share. Each starts with \i sql/include/store.sql.
\pset format unaligned
\pset footer off
\pset null ~
SET client_min_messages = warning;
CREATE SCHEMA test;
GRANT USAGE ON SCHEMA test TO PUBLIC;
SET search_path = public, test;

-- The rows of a relation as sorted text, without header columns.
CREATE FUNCTION test.rows_of(relation text) RETURNS text[] LANGUAGE plpgsql AS $$
DECLARE
    columns text;
    result text[];
BEGIN
    SELECT string_agg(quote_ident(attname), ', ' ORDER BY attnum) INTO columns
    FROM pg_attribute WHERE attrelid = relation::regclass AND attnum > 0 AND NOT attisdropped AND attname !~ '^hdr__';
    EXECUTE format('SELECT ARRAY(SELECT ROW(%s)::text COLLATE "C" FROM %s ORDER BY 1)', columns, relation) INTO result;
    RETURN result;
END $$;

-- Columns and types, without header columns.
CREATE FUNCTION test.shape_of(relation regclass) RETURNS text LANGUAGE sql AS $$
    SELECT string_agg(attname || ' ' || format_type(atttypid, atttypmod), ', ' ORDER BY attnum)
    FROM pg_attribute WHERE attrelid = relation AND attnum > 0 AND NOT attisdropped AND attname !~ '^hdr__'
$$;

-- 'ok' if the live view equals the source, and after an apply the current view does too and periods tile.
-- A stale table's live view is refused until the apply.
CREATE FUNCTION test.settle(source text, stem text DEFAULT NULL) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    view text := 'ods.' || coalesce(stem, source);
    was_stale boolean := EXISTS (SELECT FROM cdc.status WHERE state = 'stale' AND kind = 'table');
    problems text[];
BEGIN
    IF NOT was_stale AND test.rows_of(view || '_live') <> test.rows_of(source) THEN
        problems := problems || format('live before apply: %s', test.rows_of(view || '_live'));
    END IF;
    PERFORM public.cdc_apply();
    problems := problems || ARRAY(
        SELECT format('%s: %s', suffix, test.rows_of(view || suffix)) FROM unnest(ARRAY['_live', '_current']) suffix
        WHERE test.rows_of(view || suffix) <> test.rows_of(source)
        UNION ALL
        SELECT format('%s: %s', v.key, v.problem) FROM public.cdc_verify(source) v);
    RETURN CASE WHEN problems <> '{}' THEN array_to_string(problems, '; ') WHEN was_stale THEN 'stale, then ok' ELSE 'ok' END;
END $$;

-- A history view's versions, one line for each key.
CREATE FUNCTION test.versions(history text, key text DEFAULT 'id') RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    columns text;
BEGIN
    SELECT string_agg(quote_ident(attname), ', ' ORDER BY attnum) INTO columns
    FROM pg_attribute WHERE attrelid = history::regclass AND attname !~ '^hdr__' AND attnum > 0;
    RETURN QUERY EXECUTE format($q$SELECT string_agg(hdr__operation || ROW(%s)::text, ' ' ORDER BY hdr__from_timestamp)
                                   FROM %s GROUP BY %3$s ORDER BY %3$s$q$, columns, history, key);
END $$;

-- The SQLSTATE, message and hint with which a statement fails.
CREATE FUNCTION test.refusal(statement text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    hint text;
BEGIN
    EXECUTE statement;
    RETURN 'NOT REFUSED';
EXCEPTION WHEN OTHERS THEN
    GET STACKED DIAGNOSTICS hint = PG_EXCEPTION_HINT;
    RETURN SQLSTATE || ' ' || SQLERRM || coalesce(E'\n      ' || nullif(hint, ''), '');
END $$;

-- Everything that enabling can leave behind.
CREATE VIEW test.footprint AS
SELECT (SELECT count(*) FROM pg_class) AS relations, (SELECT count(*) FROM pg_proc) AS functions,
       (SELECT count(*) FROM pg_trigger) AS triggers, (SELECT count(*) FROM pg_namespace) AS schemas,
       (SELECT count(*) FROM cdc.objects) + (SELECT count(*) FROM cdc.relations) + (SELECT count(*) FROM cdc.columns) AS entries;
\set ECHO all
