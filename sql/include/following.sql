\set ECHO none
-- What the tests of followed schemas share, after sql/include/store.sql.
CREATE VIEW test.captured AS
SELECT name, source, state FROM cdc.status WHERE kind = 'table' ORDER BY name COLLATE "C";
GRANT SELECT ON test.captured TO PUBLIC;
\set ECHO all
