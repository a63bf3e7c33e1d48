\i sql/include/erase.sql
\set ECHO none
-- What the tests of a transform's tables share.

-- A transform's versions, one line for each key. A version that no other follows at once ends in a full stop.
CREATE FUNCTION test.story(name text, key text DEFAULT 'id') RETURNS SETOF text LANGUAGE plpgsql AS $$
BEGIN
    RETURN QUERY EXECUTE format($q$
        SELECT string_agg(row || CASE WHEN valid_to < next THEN '.' ELSE '' END, ' ' ORDER BY valid_from)
        FROM (SELECT ROW(%2$s) AS key, ROW(%3$s)::text AS row, valid_from, valid_to,
                     lead(valid_from, 1, 'infinity') OVER (PARTITION BY %2$s ORDER BY valid_from) AS next
              FROM %1$s_history) v
        GROUP BY key ORDER BY key$q$,
        name, key, (SELECT string_agg(quote_ident(attname), ', ' ORDER BY attnum) FROM pg_attribute
                    WHERE attrelid = name::regclass AND attnum > 0 AND NOT attisdropped));
END $$;

-- Whether two transforms have the same versions at the same times.
CREATE FUNCTION test.same_history(a text, b text) RETURNS boolean LANGUAGE sql
    RETURN test.rows_of(a || '_history') = test.rows_of(b || '_history');

-- What a consumer has yet to read of a transform: 1 is a delete, 2 an insert, and 3 and 4 the sides of an update.
CREATE FUNCTION test.consume(consumer text, store text, columns text) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    range record;
BEGIN
    SELECT * INTO range FROM cdc_next_range(consumer);
    IF range.from_lsn <= range.to_lsn THEN
        RETURN QUERY EXECUTE format($q$SELECT "__$operation" || ' ' || ROW(%s)::text
                                       FROM cdc.fn_cdc_get_all_changes_%s($1, $2, 'all update old')$q$, columns, store)
            USING range.from_lsn, range.to_lsn;
    END IF;
END $$;
\set ECHO all
