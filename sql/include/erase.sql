\i sql/include/store.sql
\i sql/include/models.sql
\set ECHO none
-- What the tests of erasing share.

-- The tables, and the stored defaults, in which a dump would find a text. The tests' sources are in `public`.
CREATE FUNCTION test.found(part text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    each regclass;
    rows bigint;
    places text[];
BEGIN
    FOR each IN SELECT oid FROM pg_class
                WHERE relkind = 'r' AND relnamespace::regnamespace::text !~ '^(pg_|information_schema|public$|test$)'
                ORDER BY oid::regclass::text COLLATE "C" LOOP
        EXECUTE format('SELECT count(*) FROM %s t WHERE strpos(t::text, $1) > 0', each) INTO rows USING part;
        rows := rows + (SELECT count(*) FROM pg_attribute WHERE attrelid = each AND strpos(attmissingval::text, part) > 0);
        places := places || CASE WHEN rows > 0 THEN ARRAY[each::text] END;
    END LOOP;
    RETURN coalesce(array_to_string(places, ' '), 'nowhere');
END $$;

-- The number of rows that a rebuild of every model has to write.
CREATE FUNCTION test.rebuilt() RETURNS numeric LANGUAGE sql
    RETURN (SELECT sum(cdc_rebuild(name)) FROM cdc.status WHERE kind NOT IN ('table', 'task', 'consumer', 'cube'));
\set ECHO all
