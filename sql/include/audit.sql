\set ECHO none
-- What the tests of the audit log share, after sql/include/store.sql.

-- The log with its transactions numbered, and without what differs from run to run.
CREATE FUNCTION test.entries(name text DEFAULT NULL, key_values text[] DEFAULT NULL)
RETURNS TABLE (tx bigint, instance text, op text, key jsonb, old_row jsonb, new_row jsonb, changed text[], actor text)
LANGUAGE sql AS $$
    SELECT dense_rank() OVER (ORDER BY committed_at), capture_instance, operation, key, old_row, new_row, changed_columns, actor
    FROM cdc_audit_log(name, key_values) WITH ORDINALITY ORDER BY ordinality
$$;

-- The arguments with which the log is not what WHERE leaves of the whole log, in the same order. They are each key,
-- time, LSN and author of the entries that meet `sample`, alone and combined.
CREATE FUNCTION test.wrong_filters(sample text DEFAULT 'true') RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    filter record;
    given text[];
    expected text[];
BEGIN
    CREATE TEMPORARY TABLE whole ON COMMIT DROP AS
    SELECT ordinality AS place, ROW(lsn, committed_at, capture_instance, operation, key, old_row, new_row, changed_columns,
                                    login, actor)::text AS entry, a.*
    FROM cdc_audit_log() WITH ORDINALITY a;
    FOR filter IN EXECUTE format($q$
        SELECT DISTINCT format(f.arguments, VARIADIC v) AS arguments, format(f.condition, VARIADIC v) AS condition
        FROM whole, LATERAL (SELECT ARRAY[capture_instance, key->>'id', committed_at::text, coalesce(lsn, 1)::text,
                                          coalesce(actor, 'nobody'), coalesce(login, 'nobody')]) x (v), (VALUES
            ('%%1$L', 'capture_instance = %%1$L'),
            ('%%1$L, ARRAY[%%2$L]', 'capture_instance = %%1$L AND key->>''id'' = %%2$L'),
            ('from_time => %%3$L', 'committed_at >= %%3$L'),
            ('to_time => %%3$L', 'committed_at <= %%3$L'),
            ('from_time => %%3$L, to_time => %%3$L', 'committed_at = %%3$L'),
            ('lsn => %%4$s', 'lsn = %%4$s'),
            ('actor => %%5$L', 'actor = %%5$L'),
            ('login => %%6$L', 'login = %%6$L'),
            ('%%1$L, ARRAY[%%2$L], actor => %%5$L', 'capture_instance = %%1$L AND key->>''id'' = %%2$L AND actor = %%5$L'),
            ('%%1$L, ARRAY[%%2$L], %%3$L, %%3$L, %%4$s, login => %%6$L',
             'capture_instance = %%1$L AND key->>''id'' = %%2$L AND lsn = %%4$s AND login = %%6$L')) f (arguments, condition)
        WHERE %s$q$, sample)
    LOOP
        EXECUTE format('SELECT ARRAY(SELECT a::text FROM cdc_audit_log(%s) a), '
                       'ARRAY(SELECT entry FROM whole WHERE %s ORDER BY place)', filter.arguments, filter.condition)
        INTO given, expected;
        IF given <> expected THEN
            RETURN NEXT filter.arguments;
        END IF;
    END LOOP;
END $$;

-- Removes the applied changes of a table, or its closed versions.
CREATE PROCEDURE test.expire(name text, option text DEFAULT 'retention') LANGUAGE sql AS $$
    SELECT cdc_alter(name, option, '0');
    SELECT cdc_cleanup();
    SELECT cdc_alter(name, option, NULL);
$$;
\set ECHO all
