-- Triggers rely on the constraints of the key.
\i sql/include/store.sql
\set VERBOSITY terse

-- An index proves nothing if it tells apart what its column holds equal.
CREATE COLLATION any_case (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
CREATE TABLE words (word text COLLATE any_case NOT NULL);
CREATE UNIQUE INDEX by_bytes ON words (word COLLATE "C");
SELECT cdc_enable_table('words', index_name => 'by_bytes');
SELECT cdc_enable_table('words', key_columns => '{word}');
CREATE TYPE amount AS (n numeric);
CREATE TABLE amounts (a amount NOT NULL);
CREATE UNIQUE INDEX ON amounts (a record_image_ops);
SELECT cdc_enable_table('amounts', key_columns => '{a}');
CREATE TABLE codes (code varchar NOT NULL);
CREATE UNIQUE INDEX by_pattern ON codes (code COLLATE "POSIX" varchar_pattern_ops);
SELECT cdc_enable_table('codes', index_name => 'by_pattern');

-- A transaction may drop them and add them again.
CREATE TABLE t (id int PRIMARY KEY, v text);
INSERT INTO t VALUES (1, 'a');
SELECT cdc_enable_table('t');
BEGIN;
ALTER TABLE t DROP CONSTRAINT t_pkey;
CREATE UNIQUE INDEX t_id ON t (id);
INSERT INTO t VALUES (2, 'b');
DROP INDEX t_id;
ALTER TABLE t ADD PRIMARY KEY (id);
UPDATE t SET v = 'c';
COMMIT;
SELECT settle('t');

-- What it writes in between need not have a key, and is found by comparing.
BEGIN;
ALTER TABLE t DROP CONSTRAINT t_pkey, ALTER id DROP NOT NULL;
INSERT INTO t VALUES (NULL, 'd'), (1, 'twin');
UPDATE t SET id = 3 WHERE id IS NULL;
DELETE FROM t WHERE v = 'twin';
ALTER TABLE t ADD PRIMARY KEY (id);
COMMIT;
SELECT settle('t');

-- A savepoint brings them back, and a commit without them is refused.
BEGIN;
SAVEPOINT s;
ALTER TABLE t DROP CONSTRAINT t_pkey;
ROLLBACK TO s;
DELETE FROM t WHERE id = 2;
COMMIT;
BEGIN;
ALTER TABLE t DROP CONSTRAINT t_pkey;
DELETE FROM t;
COMMIT;
SELECT settle('t');
SELECT versions('ods.t_history');

-- A disabled table can begin a second history beside the first.
\set VERBOSITY default
ALTER TABLE t DROP CONSTRAINT t_pkey;
SELECT cdc_disable_table('t');
ALTER TABLE t DROP CONSTRAINT t_pkey, ADD PRIMARY KEY (id, v);
SELECT cdc_enable_table('t', capture_instance => 't2', view_name => 't2');
SELECT rows_of('ods.t_current'), rows_of('ods.t2_live');
CREATE TABLE again (id int PRIMARY KEY);
SELECT cdc_enable_table('again');
DROP TABLE again;
CREATE TABLE again (code text PRIMARY KEY);
SELECT cdc_enable_table('again');
SELECT cdc_drop('public_again', drop_data => true);
SELECT cdc_enable_table('again');
