-- A worker's first load commits in pieces, and is the table as it was enabled whatever happens between them.
\i sql/include/store.sql
\i sql/include/pieces.sql
CREATE TABLE t (id int PRIMARY KEY, n int, big text);
ALTER TABLE t ALTER big SET STORAGE EXTERNAL;
INSERT INTO t SELECT 2 * i, 0, CASE WHEN i % 500 = 0 THEN repeat(i::text, 3000) END FROM generate_series(1, 4000) i;
CREATE TABLE original AS TABLE t;
SELECT cdc_enable_table('t', initial_load => 'background');
SELECT piece('t');

-- Nothing shows yet, but the status says how far it is
SELECT (SELECT count(*) FROM ods.t_current) AS current, (SELECT count(*) FROM ods.t_history) AS history,
       refusal('TABLE ods.t_live') AS live, (SELECT count(*) > 0 FROM ods_internal.t__current) AS has_rows;
SELECT state, progress > 0 AND progress < 1 AS is_under_way, detail ~ 'its load has done \d+ of about \d+ rows' AS says_so
FROM cdc.status;

-- Keys move across the boundary both ways, come, go and come back; rows beside large values change; the file is rewritten
UPDATE t SET id = 7001 WHERE id = 2;
UPDATE t SET id = 1 WHERE id = 7002;
UPDATE t SET n = n + 1 WHERE id % 1000 = 0;
DELETE FROM t WHERE id IN (4, 6004, 8000);
INSERT INTO t VALUES (9001, 0), (9003, 0);
SELECT piece('t');
INSERT INTO t VALUES (6004, 5);
DELETE FROM t WHERE id = 9003;
UPDATE t SET n = n + 1 WHERE id % 1000 = 0;
UPDATE t SET n = n WHERE id > 5000;
VACUUM FULL t;

-- A piece that is rolled back leaves the position as it was
SELECT rows_done AS done, last_key[1] AS last FROM cdc.sweeps \gset
BEGIN;
SELECT piece('t');
ROLLBACK;
SELECT rows_done = :done AS is_unmoved FROM cdc.sweeps;

-- A schema change doesn't make it start again
ALTER TABLE t ADD extra int DEFAULT 7;
ALTER TABLE t RENAME id TO key;
SELECT piece('t'), count(*) AS current FROM ods.t_current;
SELECT rows_done > :done AS has_gone_on, last_key[1]::int > :last AS is_further FROM cdc.sweeps;
CALL all_pieces('t', 300, 'UPDATE t SET n = n + 1 WHERE key % 100 = 0');
SELECT differences('SELECT key, n, big, extra FROM ods.t_history', 'SELECT *, 7 FROM original');
SELECT settle('t');
SELECT hdr__operation, key, n FROM ods.t_history WHERE key IN (1, 2, 6004, 7001, 7002, 9003) ORDER BY key, hdr__from_timestamp;
SELECT count(*) AS sweeps FROM cdc.sweeps;

-- Cleanup takes the condition out of the views
SELECT pg_get_viewdef('ods.t_current') ~ 'is_loaded' AS is_gated;
SELECT FROM cdc_cleanup();
SELECT pg_get_viewdef('ods.t_current') || pg_get_viewdef('ods.t_history') ~ 'is_loaded' AS is_gated;

-- TRUNCATE, and more changes than one piece takes; cdc_apply does the rest
CREATE TABLE emptied (id int PRIMARY KEY, n int);
INSERT INTO emptied SELECT i, 0 FROM generate_series(1, 3000) i;
SELECT cdc_enable_table('emptied', initial_load => 'background');
SELECT piece('emptied');
INSERT INTO emptied SELECT i, 1 FROM generate_series(3001, 34000) i;
TRUNCATE emptied;
INSERT INTO emptied VALUES (2999, 2);
SELECT piece('emptied');
SELECT name, mode FROM cdc_apply('emptied');
SELECT count(*), min(id), max(id), max(n) FROM ods.emptied_history WHERE hdr__operation = 'L';
SELECT settle('emptied');

-- The key's order changes under it
CREATE TABLE flipped (id int PRIMARY KEY);
INSERT INTO flipped SELECT generate_series(2, 6000, 2);
SELECT cdc_enable_table('flipped', initial_load => 'background');
INSERT INTO flipped VALUES (3), (5001);
SELECT piece('flipped');
ALTER TABLE flipped ALTER id TYPE text;
CALL all_pieces('flipped');
SELECT differences('SELECT id FROM ods.flipped_history', 'SELECT generate_series(2, 6000, 2)::text');
SELECT settle('flipped');

-- So do the labels of its enum, in a key whose types' operators are in two schemas
CREATE EXTENSION citext;
CREATE TYPE side AS ENUM ('left', 'right');
CREATE DOMAIN code AS citext;
CREATE TABLE mixed (side side, code code, PRIMARY KEY (side, code));
INSERT INTO mixed SELECT side, CASE WHEN i % 2 = 0 THEN upper(md5(i::text)) ELSE md5(i::text) END
FROM unnest(enum_range(NULL::side)) side, generate_series(1, 1500) i;
SELECT cdc_enable_table('mixed', initial_load => 'background');
SELECT piece('mixed');
ALTER TYPE side RENAME VALUE 'right' TO 'second';
ALTER TYPE side RENAME VALUE 'left' TO 'right';
CALL all_pieces('mixed', 200);
SELECT count(*) FROM ods.mixed_current;
SELECT settle('mixed');

-- Partitions come and go meanwhile
CREATE TABLE parted (id int, day int, PRIMARY KEY (id, day)) PARTITION BY RANGE (day);
CREATE TABLE parted_0 PARTITION OF parted FOR VALUES FROM (0) TO (1);
CREATE TABLE parted_1 PARTITION OF parted FOR VALUES FROM (1) TO (2);
CREATE TABLE parted_2 AS SELECT i AS id, 2 AS day FROM generate_series(1, 2000) i;
ALTER TABLE parted_2 ALTER id SET NOT NULL, ALTER day SET NOT NULL;
INSERT INTO parted SELECT i / 2, i % 2 FROM generate_series(1, 4000) i;
SELECT cdc_enable_table('parted', initial_load => 'background');
SELECT piece('parted');
DROP TABLE parted_0;
ALTER TABLE parted ATTACH PARTITION parted_2 FOR VALUES FROM (2) TO (3);
CALL all_pieces('parted');
SELECT settle('parted');

-- A key without an index is loaded in one piece
CREATE TABLE bare (id int GENERATED ALWAYS AS IDENTITY, n int);
INSERT INTO bare (n) SELECT generate_series(1, 3000);
SELECT cdc_enable_table('bare', initial_load => 'background');
SELECT piece('bare');
SELECT count(*) FROM ods.bare_current;

-- The views of a loaded table outlast its removal, and the extension
SELECT cdc_disable_table('bare');
SELECT cdc_drop('bare');
DROP EXTENSION pg_cdc CASCADE;
SELECT (SELECT count(*) FROM ods.bare_current) AS bare, (SELECT count(*) FROM ods.mixed_history) AS mixed;
