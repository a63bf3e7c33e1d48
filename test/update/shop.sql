-- The other server, from which the fixture pulls a remote table.
CREATE ROLE puller LOGIN;
CREATE TABLE stock (id int PRIMARY KEY, units int, note text);
INSERT INTO stock SELECT i, i, 'note ' || i FROM generate_series(1, 50) i;
GRANT SELECT ON stock TO puller;
SELECT cdc_enable_table('stock', role_name => 'puller');
