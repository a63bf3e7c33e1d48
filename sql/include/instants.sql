\set ECHO none
-- For holding what _as_of says of the past against what it said before a schema change.
CREATE TABLE test.remembered (stem text, instant timestamptz, rows jsonb[]);

CREATE FUNCTION test.rows_as_of(stem text, instant timestamptz, columns text) RETURNS jsonb[] LANGUAGE plpgsql AS $$
DECLARE
    result jsonb[];
BEGIN
    EXECUTE format('SELECT ARRAY(SELECT to_jsonb(r) FROM (SELECT %s FROM ods.%s_as_of($1)) r ORDER BY 1)', columns, stem)
        INTO result USING instant;
    RETURN result;
END $$;

-- Notes the rows at the start of each version, and returns the number of those instants.
CREATE FUNCTION test.remember(stem text, columns text DEFAULT '*') RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM test.remembered r WHERE r.stem = remember.stem;
    EXECUTE format($q$INSERT INTO test.remembered SELECT $1, t, test.rows_as_of($1, t, $2)
                      FROM (SELECT DISTINCT hdr__from_timestamp FROM ods.%s_live_history) h (t)$q$, stem) USING stem, columns;
    RETURN (SELECT count(*) FROM test.remembered r WHERE r.stem = remember.stem);
END $$;

CREATE FUNCTION test.past(stem text, columns text DEFAULT '*') RETURNS text LANGUAGE sql AS $$
    SELECT coalesce(string_agg(format('%s became %s', rows, test.rows_as_of(stem, instant, columns)), '; '), 'same past')
    FROM test.remembered r WHERE r.stem = past.stem AND rows <> test.rows_as_of(stem, instant, columns)
$$;

CREATE FUNCTION test.key_of(instance text) RETURNS text LANGUAGE sql AS $$
    SELECT string_agg(column_name, ', ' ORDER BY key_position) FROM cdc.captured_columns
    WHERE capture_instance = instance AND key_position > 0
$$;
\set ECHO all
