-- Live views give the source's answers under every kind of plan.
\i sql/include/store.sql
CREATE TABLE t (id int PRIMARY KEY, parent int, v text);
INSERT INTO t SELECT i, i / 3, 'v' || i FROM generate_series(1, 5000) i;
SELECT cdc_enable_table('t');
UPDATE t SET v = 'applied' WHERE id % 5 = 0;
SELECT settle('t');
ANALYZE;
UPDATE t SET parent = parent + 1, v = 'pending' WHERE id % 7 = 0;
DELETE FROM t WHERE id % 11 = 0;
INSERT INTO t SELECT i, i / 3, 'new' FROM generate_series(5001, 5100) i;

CREATE TABLE queries (query text);
INSERT INTO queries VALUES
    ('SELECT count(*), sum(parent) FROM %1$s a'),
    ('SELECT count(*) FROM %1$s a'),
    ('SELECT v, parent + 1, v, id FROM %1$s a WHERE parent %% 100 = 0'),
    ('SELECT i, (SELECT count(*) FROM %1$s b WHERE b.parent = i) FROM generate_series(1, 5) i'),
    ('SELECT i, b.one FROM generate_series(1, 5) i LEFT JOIN (SELECT 1 AS one, parent FROM %1$s) b ON b.parent = i'),
    ('SELECT id, v FROM %1$s a WHERE id IN (5, 7, 11, 35, 5001)'),
    ('SELECT id, v FROM %1$s a WHERE id = 77::bigint OR id = 14'),
    ('SELECT id, v FROM %1$s a WHERE id = 14::bigint'),
    ('SELECT id FROM %1$s a WHERE v = ''applied'' ORDER BY id DESC LIMIT 9'),
    ('SELECT a.id, b.v FROM %1$s a JOIN %1$s b ON b.id = a.parent WHERE a.id < 200'),
    ('SELECT i, b.v FROM generate_series(4990, 5010) i LEFT JOIN %1$s b ON b.id = i'),
    ('SELECT i, (SELECT v FROM %1$s b WHERE b.id = nullif(i, 3)) FROM generate_series(1, 30) i'),
    ('SELECT id FROM %1$s a WHERE id < 100 AND NOT EXISTS (SELECT FROM %1$s b WHERE b.id = a.parent)');
CREATE FUNCTION answer(statement text, relation text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('SELECT string_agg(r::text, '' '' ORDER BY r) FROM (%s) r', format(statement, relation)) INTO statement;
    RETURN statement;
END $$;
CREATE VIEW wrong AS
SELECT relation, query FROM queries, unnest(ARRAY['ods.t_live', 'ods.t_as_of(now())']) relation
WHERE answer(query, relation) IS DISTINCT FROM answer(query, 't');
CREATE FUNCTION plan_has(statement text, pattern text) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE 'EXPLAIN (FORMAT yaml) ' || statement INTO statement;
    RETURN statement ~ pattern;
END $$;

TABLE wrong;
SET pg_cdc.live_scan = on;
SELECT plan_has('SELECT * FROM ods.t_live WHERE id = 7', 'Seq Scan|Custom Scan') AS live_scans,
       plan_has('SELECT * FROM ods.t_as_of(now()) WHERE id = 7', 'Seq Scan|live rows|Function Scan') AS as_of_scans,
       plan_has('SELECT * FROM ods.t_live', 'pg_cdc live rows') AS has_own_scan;
RESET pg_cdc.live_scan;
SET enable_hashjoin = off;
SET enable_mergejoin = off;
TABLE wrong;
RESET enable_mergejoin;
SET enable_nestloop = off;
TABLE wrong;
RESET enable_hashjoin;
RESET enable_nestloop;
SET work_mem = 64;
TABLE wrong;
RESET work_mem;

-- In parallel, also with the reader's own changes
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
SET parallel_leader_participation = off;
SELECT plan_has('SELECT count(*) FROM ods.t_live', 'Gather') AS is_parallel;
TABLE wrong;
BEGIN;
DELETE FROM t WHERE id % 13 = 0;
UPDATE t SET parent = 1 WHERE id % 17 = 0;
SELECT (SELECT (count(*), sum(parent)) FROM ods.t_live) = (SELECT (count(*), sum(parent)) FROM t) AS same;
COMMIT;
-- The leader is done with its rows before a worker has folded the changes. Some keys are changed and changed back.
RESET parallel_leader_participation;
DO $$ BEGIN UPDATE t SET parent = parent + 1 WHERE id % 19 = 0; UPDATE t SET parent = parent - 1 WHERE id % 19 = 0; END $$;
SELECT count(*) FILTER (WHERE answer(query, 'ods.t_live') = answer(query, 't')) AS same
FROM generate_series(1, 5), concat('SELECT count(*), sum(parent), sum(hashtext(v)) FROM %s') query;
-- Workers would look for a transaction's own changes among all that are retained.
UPDATE t SET parent = parent + 1;
UPDATE t SET parent = parent - 1;
BEGIN;
UPDATE t SET parent = 2 WHERE id = 2;
SELECT plan_has('SELECT count(*) FROM ods.t_live', 'Gather') AS is_parallel;
ROLLBACK;
SET max_parallel_workers_per_gather = 0;

-- A generic plan sees later changes and applies
SET plan_cache_mode = force_generic_plan;
PREPARE lookup AS SELECT v FROM ods.t_live WHERE id = $1;
EXECUTE lookup(1);
UPDATE t SET v = 'changed' WHERE id = 1;
EXECUTE lookup(1);
SELECT settle('t');
EXECUTE lookup(1);

-- A statement may write the source from its own live view
UPDATE t SET v = l.v || '!' FROM ods.t_live l WHERE l.id = t.id AND t.id < 3;
SELECT id, v FROM ods.t_live WHERE id < 3 ORDER BY id;

-- A scan of the whole view gives any choice of columns: every alignment, NULLs, long values, and later columns
CREATE TABLE mixed (flag bool, id int PRIMARY KEY, v text, small int2, list int8[], code name, span interval, n numeric);
INSERT INTO mixed
SELECT nullif(n % 2 = 0, n % 3 = 0), n, CASE WHEN n % 5 > 0 THEN repeat(md5(n::text), n % 7 * (n % 50)) END,
       nullif(n % 11, 0), CASE WHEN n % 6 > 0 THEN array_fill(n::int8, ARRAY[n % 40]) END, nullif(n % 7, 0)::text,
       nullif(n % 4, 0) * interval '1 day', nullif(n % 9, 0) / 7.0
FROM generate_series(1, 500) n;
SELECT cdc_enable_table('mixed');
ALTER TABLE mixed DROP small, ADD late int8 DEFAULT 7, ADD latest text;
UPDATE mixed SET latest = id WHERE id % 3 = 0;
SELECT settle('mixed');
DELETE FROM mixed WHERE id % 10 = 0;
SELECT count(*) AS choices, count(*) FILTER (WHERE answer(query, 'ods.mixed_live') = answer(query, 'mixed')) AS same
FROM unnest('{flag,id,v,list,code,span,n,late,latest}'::text[]) a, unnest('{flag,n,late,latest}'::text[]) b,
     concat('SELECT ', a, ' AS a, ', b, ' AS b FROM %s') query;
