\set ECHO none
-- What the tests of imports share, after sql/include/store.sql.
\set SHOW_CONTEXT never

-- A table's versions, one line for each key: the operation, the start, what changed, and the values.
CREATE FUNCTION test.past(stem text, columns text) RETURNS SETOF text LANGUAGE plpgsql AS $$
BEGIN
    RETURN QUERY EXECUTE format($q$
        SELECT id || ': ' || string_agg(concat(hdr__operation, ' ',
                   CASE WHEN hdr__from_timestamp = create_date THEN 'load' WHEN hdr__from_timestamp > create_date THEN 'later'
                        ELSE regexp_replace(hdr__from_timestamp::text, '( 00:00:00)?\+00$', '') END,
                   ' ', hdr__changed_columns, ROW(%s)), '; ' ORDER BY hdr__from_timestamp)
        FROM ods.%I, cdc.change_tables WHERE capture_instance = %L GROUP BY id ORDER BY id$q$,
        columns, stem || '_live_history', 'public_' || stem);
END $$;

CREATE FUNCTION test.import_refusal(arguments text) RETURNS text LANGUAGE sql
    RETURN test.refusal('SELECT cdc_import_history(' || arguments || ')');
\set ECHO all
