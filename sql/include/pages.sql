-- How many times a statement asks for a page of a table's change table.
\set ECHO none
CREATE FUNCTION test.pages_read(source text, statement text) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    changes oid := (SELECT relation FROM cdc.relations WHERE role = 'changes' AND relation::text ~ (source || '__changes$'));
    before bigint := pg_stat_get_xact_blocks_fetched(changes);
BEGIN
    EXECUTE statement;
    RETURN pg_stat_get_xact_blocks_fetched(changes) - before;
END $$;
\set ECHO all
