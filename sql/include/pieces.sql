\set ECHO none
-- Long work one piece at a time, as a worker does it: see test/module/pieces.cpp.
LOAD 'pg_cdc';
CREATE FUNCTION test.fetch_piece(int) RETURNS boolean STRICT LANGUAGE c AS 'pg_cdc_test';

-- Returns whether more remains. A first piece has up to 1,000 rows, and any other up to `size`.
CREATE FUNCTION test.piece(source text, size int DEFAULT 500) RETURNS boolean LANGUAGE sql AS $$
    UPDATE cdc.sweeps SET piece_rows = size;
    SELECT test.fetch_piece(object_id) FROM cdc.objects WHERE name = 'public_' || source
$$;

-- Commits pieces until none remains, and runs a statement after each.
CREATE PROCEDURE test.all_pieces(source text, size int DEFAULT 500, statement text DEFAULT 'SELECT') LANGUAGE plpgsql AS $$
BEGIN
    WHILE test.piece(source, size) LOOP
        COMMIT;
        EXECUTE statement;
        COMMIT;
    END LOOP;
END $$;

-- How many rows are in only one of two queries.
CREATE FUNCTION test.differences(a text, b text, OUT differences bigint) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('SELECT count(*) FROM ((%1$s EXCEPT ALL %2$s) UNION ALL (%2$s EXCEPT ALL %1$s)) d', a, b) INTO differences;
END $$;
\set ECHO all
