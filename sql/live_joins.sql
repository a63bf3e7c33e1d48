-- A join probes a live view key by key, and reads all its keys once that is cheaper.
\i sql/include/store.sql
\i sql/include/pages.sql
SET enable_hashjoin = off;
SET enable_mergejoin = off;
SET max_parallel_workers_per_gather = 0;
CREATE FUNCTION answer(statement text, relation text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('SELECT count(*) || '' '' || md5(string_agg(r::text, '' '' ORDER BY r::text)) FROM (%s) r',
                   format(statement, relation)) INTO statement;
    RETURN statement;
END $$;
CREATE FUNCTION is_right(statement text, source text) RETURNS boolean LANGUAGE sql
RETURN answer(statement, source) = answer(statement, 'ods.' || source || '_live');

-- Keys of two columns, of a type that has no hash, and of one whose equal values differ.
CREATE TABLE pair (shop text, id bigint, v int, PRIMARY KEY (shop, id));
CREATE TABLE bits (id varbit PRIMARY KEY, v int);
CREATE TABLE amount (id numeric PRIMARY KEY, v int);
INSERT INTO pair SELECT 'shop ' || n % 5, n / 5, 0 FROM generate_series(1, 6000) n;
INSERT INTO bits SELECT n::bit(12), 0 FROM generate_series(1, 300) n;
INSERT INTO amount SELECT n + 0.00, 0 FROM generate_series(1, 3000) n;
SELECT cdc_enable_table('pair'), cdc_enable_table('bits'), cdc_enable_table('amount');
UPDATE pair SET v = 1 WHERE id % 2 = 0;
DELETE FROM pair WHERE id % 7 = 0;
UPDATE pair SET id = id + 2000 WHERE id % 11 = 0;
UPDATE bits SET v = 1 WHERE id::bit(12)::int % 2 = 0;
UPDATE amount SET v = 1, id = round(id, 1) WHERE id % 2 = 0;
ANALYZE;
CREATE VIEW wrong AS
SELECT probes, statement FROM unnest('{12, 2500}'::int[]) probes, (VALUES
    ('pair', 'SELECT i, p.v FROM generate_series(1, N) i LEFT JOIN %s p ON (p.shop, p.id) = (''shop '' || i %% 6, i)'),
    ('pair', 'SELECT i, p.v FROM generate_series(1, N) i JOIN %s p ON p.shop = ''shop 1'' AND p.id = i / 2'),
    ('pair', 'SELECT i, (SELECT sum(v) FROM %s p WHERE p.shop = ''shop '' || i) FROM generate_series(1, 7) i'),
    ('pair', 'SELECT i, a.v, b.v, c.v FROM generate_series(1, N) i
              JOIN %1$s a ON (a.shop, a.id) = (''shop '' || i %% 5, i)
              LEFT JOIN %1$s b ON (b.shop, b.id) = (a.shop, a.id + 1) LEFT JOIN %1$s c ON (c.shop, c.id) = (a.shop, a.id + 2)'),
    ('bits', 'SELECT i, (SELECT v FROM %s b WHERE b.id = i::bit(12)::varbit) FROM generate_series(1, N) i'),
    ('amount', 'SELECT i, (SELECT a.id::text || v FROM %s a WHERE a.id = nullif(i, 3)::numeric) FROM generate_series(1, N) i')
) q (source, statement)
WHERE is_right(replace(statement, ' N)', ' ' || probes || ')'), source) IS NOT TRUE;
TABLE wrong;
SET work_mem = 64;
TABLE wrong;
BEGIN;
UPDATE pair SET v = v + 10 WHERE id % 3 = 0;
DELETE FROM amount WHERE id < 9;
TABLE wrong;
ROLLBACK;
RESET work_mem;

-- The changes of a key can be joined too.
SELECT answer(statement, 'ods.pair_changes') = answer(statement, '(TABLE ods.pair_changes OFFSET 0)') AS same
FROM (VALUES ('SELECT c.* FROM generate_series(1, 30) i JOIN %s c ON (c.shop, c.id) = (''shop '' || i %% 5, i)')) q (statement);

-- A backlog that is too large for the index to stay in memory is passed over once, and nothing is sorted on disk.
CREATE TABLE big (id int PRIMARY KEY, v int);
SELECT cdc_enable_table('big');
INSERT INTO big SELECT n, n FROM generate_series(1, 300000) n;
SET work_mem = 64;
SET temp_file_limit = '4MB';
\set probe 'SELECT i, b.v FROM generate_series(1, 300000, 15000) i JOIN ods.big_live b ON b.id = i'
SELECT count(*), bool_and(i = v) AS are_right FROM (:probe) p;
SELECT pages_read('big', :'probe') < pages_read('big', 'SELECT FROM ods.big_live WHERE id = 1') + 50 AS reads_once;
SELECT count(*) AS files_left FROM pg_ls_tmpdir();
