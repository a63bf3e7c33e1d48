\set ECHO none
-- Helpers for the tests of cdc_undo and cdc_restore.
\set SHOW_CONTEXT never
\pset null '-'
\pset format unaligned
\pset tuples_only on

CREATE FUNCTION last_lsn() RETURNS bigint LANGUAGE sql SECURITY DEFINER AS 'SELECT max(lsn) FROM cdc.commits';

-- Every row of every table of schema public.
CREATE FUNCTION all_rows() RETURNS text LANGUAGE sql SECURITY DEFINER AS $$
    SELECT string_agg(query_to_xml(format('SELECT t::text FROM %s t ORDER BY 1', oid::regclass), false, false, '')::text,
                      '' ORDER BY oid)
    FROM pg_class WHERE relnamespace = 'public'::regnamespace AND relkind = 'r'
$$;

CREATE FUNCTION outcome(call text, dry_run boolean) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    result text;
    detail text;
BEGIN
    EXECUTE call INTO result USING dry_run;
    RETURN result;
EXCEPTION WHEN OTHERS THEN
    GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
    RETURN concat_ws(E'\n', SQLSTATE || ' ' || regexp_replace(SQLERRM, '\d{9,}', '<lsn>'), nullif(detail, ''));
END $$;

-- Makes a call as a dry run and then in earnest. Both must answer alike, and only a count may come with a change.
CREATE FUNCTION twice(call text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    before text = all_rows();
    dry text = outcome(call, true);
    after_dry text = all_rows();
    real text = outcome(call, false);
BEGIN
    ASSERT after_dry = before, 'the dry run changed rows';
    ASSERT dry = real, format('the dry run gave %s, and the call %s', dry, real);
    ASSERT real ~ '^\d+$' OR all_rows() = before, 'the refusal changed rows';
    RETURN real;
END $$;

CREATE FUNCTION undo(lsn bigint DEFAULT last_lsn()) RETURNS text LANGUAGE sql AS $$
    SELECT twice(format('SELECT cdc_undo(%s, $1)', lsn))
$$;

CREATE FUNCTION restore(name text, as_of timestamptz, filter text DEFAULT NULL) RETURNS text LANGUAGE sql AS $$
    SELECT twice(format('SELECT cdc_restore(%L, %L, %L, 1, $1)', name, as_of, filter))
$$;
\set ECHO all
