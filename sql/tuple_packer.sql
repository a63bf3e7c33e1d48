-- The tuple packer, prepend_columns and the unpacker agree byte for byte with the server's own functions.
-- Each seed stands for a random table shape and ten rows: see test/module/tuples.cpp.
LOAD 'pg_cdc';
CREATE FUNCTION tuple_difference(seed int, compressed text, external text) RETURNS text STRICT LANGUAGE c AS 'pg_cdc_test';

CREATE TABLE stored (compressed text, external text);
ALTER TABLE stored ALTER external SET STORAGE EXTERNAL;
INSERT INTO stored VALUES (repeat('compressed', 1000), repeat('external', 1000));

SELECT tuple_difference(seed, compressed, external), count(*), min(seed) AS first_seed
FROM stored, generate_series(1, 3000) seed GROUP BY 1 ORDER BY 1;
