-- Conditions on the LSN or the time of _changes choose the commits that are read, and change no answer.
\i sql/include/store.sql
\i sql/include/pages.sql
CREATE TABLE t (id int PRIMARY KEY, v int, seen int);
INSERT INTO t SELECT n, 0, 0 FROM generate_series(1, 2000) n;
SELECT cdc_enable_table('t', ignore_changes_to => '{seen}');
CREATE FUNCTION answer(relation text, condition text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('SELECT string_agg(c::text, '' '' ORDER BY c::text) FROM %s c WHERE %s', relation, condition) INTO condition;
    RETURN condition;
END $$;
CREATE VIEW wrong AS
WITH everything AS MATERIALIZED (SELECT DISTINCT hdr__lsn AS lsn, hdr__timestamp AS time FROM ods.t_changes WHERE id < 5)
SELECT condition FROM everything, unnest(ARRAY[
    'hdr__lsn = %1$s', 'hdr__lsn < %1$s', 'hdr__lsn IN (%1$s, NULL, %1$s + 1)', 'hdr__lsn <= ALL (''{}'')',
    'hdr__timestamp = %2$L', 'hdr__from_timestamp > %2$L', '%2$L::timestamp >= hdr__timestamp',
    'hdr__timestamp >= %2$L::date']) pattern, format(pattern || ' AND id + 0 < 5', lsn, time) condition
WHERE answer('ods.t_changes', condition) IS DISTINCT FROM answer('pg_temp.all_changes', condition);
CREATE FUNCTION count_wrong() RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
    CREATE TEMPORARY TABLE all_changes ON COMMIT DROP AS TABLE ods.t_changes;
    RETURN (SELECT count(*) FROM wrong);
END $$;

-- Changes that make no version: to an ignored column, there and back, and of a row that comes and goes.
UPDATE t SET v = 1 WHERE id < 5;
SELECT settle('t');
UPDATE t SET seen = 1 WHERE id = 1;
SELECT settle('t');
DO $$ BEGIN UPDATE t SET v = 2 WHERE id = 2; UPDATE t SET v = 1 WHERE id = 2; END $$;
DO $$ BEGIN INSERT INTO t VALUES (0); DELETE FROM t WHERE id = 0; END $$;
SELECT settle('t');
-- Then some that each make one, and some that are unapplied.
INSERT INTO t VALUES (0);
UPDATE t SET v = 3 WHERE id IN (0, 1);
DELETE FROM t WHERE id = 2;
SELECT settle('t');
UPDATE t SET v = 4 WHERE id IN (1, 3);
SELECT settle('t');
UPDATE t SET seen = 2 WHERE id IN (3, 4);
INSERT INTO t VALUES (2);
SELECT count_wrong();
SELECT settle('t');
SELECT count_wrong();
-- A change of the reader's own ends the one before it.
BEGIN;
UPDATE t SET v = 9 WHERE id = 3;
SELECT count_wrong();
ROLLBACK;

-- An old commit is read without the many after it, although its changes end at later ones.
UPDATE t SET v = 5 WHERE id IN (100, 2000);
SELECT max(lsn) AS lsn, max(commit_time) AS time FROM cdc.commits \gset
UPDATE t SET v = 6 WHERE id BETWEEN 5 AND 1999;
UPDATE t SET v = 7 WHERE id BETWEEN 5 AND 1999;
SELECT settle('t');
SELECT id, hdr__to_timestamp < 'infinity' AS has_ended FROM ods.t_changes WHERE hdr__lsn = :lsn ORDER BY id;
SELECT pages_read('t', 'TABLE ods.t_changes') > 20 AS has_many_pages;
SELECT pages_read('t', format('SELECT * FROM ods.t_changes WHERE ' || condition, :lsn, :'time')) <= 4 AS reads_few, condition
FROM unnest(ARRAY['hdr__lsn = %1$s', 'hdr__lsn IN (%1$s, 1)', 'hdr__timestamp BETWEEN %2$L AND %2$L',
                  'hdr__from_timestamp = %2$L::timestamp', 'hdr__timestamp > now()',
                  'hdr__timestamp > current_date + 1']) condition;

-- So is one that a join asks for.
CREATE TABLE asked (lsn bigint);
INSERT INTO asked VALUES (:lsn), (1), (NULL), (:lsn);
ANALYZE asked;
CREATE VIEW joined AS SELECT c.* FROM asked LEFT JOIN ods.t_changes c ON hdr__lsn = lsn;
SELECT id, v, hdr__to_timestamp < 'infinity' AS has_ended FROM joined ORDER BY id;
SELECT pages_read('t', query) <= 8 AS reads_few, query
FROM unnest(ARRAY['TABLE joined', 'SELECT v FROM ods.t_changes WHERE hdr__lsn IN (TABLE asked)']) query;

-- A join that asks for many reads the changes once.
INSERT INTO asked SELECT :lsn FROM generate_series(1, 500);
ANALYZE asked;
SELECT pages_read('t', 'TABLE joined') = pages_read('t', 'TABLE ods.t_changes') AS reads_once;

-- Versions that have expired say nothing of when a change ended.
SELECT cdc_alter('t', 'history_retention', '0');
SELECT cdc_cleanup() > 0 AS has_removed;
SELECT id, hdr__to_timestamp = (SELECT min(commit_time) FROM cdc.commits WHERE lsn > :lsn) AS ends_at_the_next
FROM ods.t_changes WHERE hdr__lsn = :lsn AND id = 100;

-- A large value that the trigger left out comes from a commit that the condition passes over.
CREATE TABLE doc (id int PRIMARY KEY, v int, body text);
ALTER TABLE doc ALTER body SET STORAGE external;
INSERT INTO doc VALUES (1, 0, repeat('a', 9000));
SELECT cdc_enable_table('doc');
UPDATE doc SET v = 1;
UPDATE doc SET v = 2, body = repeat('b', 9000);
UPDATE doc SET v = 3;
SELECT min(hdr__lsn) AS first, max(hdr__lsn) AS last FROM ods.doc_changes \gset
SELECT v, left(body, 1) FROM ods.doc_changes WHERE hdr__lsn IN (:first, :last) ORDER BY v;
SELECT v, left(body, 1) FROM ods.doc_changes WHERE hdr__lsn = :last;

-- The changes that another database pulls keep their times, and get LSNs of its own.
SELECT current_database() AS shop, current_setting('unix_socket_directories') AS host \gset
CREATE DATABASE warehouse;
\c warehouse
CREATE EXTENSION pg_cdc;
CREATE EXTENSION postgres_fdw;
CREATE SERVER shop FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host :'host', dbname :'shop');
CREATE USER MAPPING FOR CURRENT_USER SERVER shop OPTIONS (user 'postgres');
CREATE FOREIGN TABLE t (id int, v int) SERVER shop;
SELECT cdc_enable_table('t', capture => 'remote');
\c :shop
UPDATE t SET v = 8 WHERE id = 1;
SELECT max(commit_time) AS time FROM cdc.commits \gset
UPDATE t SET v = 9 WHERE id = 1;
SELECT cdc_scan() > 0 AS has_scanned;
\c warehouse
SELECT name, changes FROM cdc_apply();
SELECT v, hdr__to_timestamp < 'infinity' AS has_ended FROM ods.t_changes WHERE hdr__timestamp = :'time';
