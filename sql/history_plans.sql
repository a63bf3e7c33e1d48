-- Reading an instant doesn't read the whole history.
\i sql/include/store.sql
SET pg_cdc.live_scan = on;
SET max_parallel_workers_per_gather = 0;

-- How many rows a query fetches from a prior table.
CREATE FUNCTION rows_read(query text) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    plan jsonb;
BEGIN
    EXECUTE 'EXPLAIN (ANALYZE, FORMAT json) ' || query INTO plan;
    RETURN (SELECT sum((round((n->>'Actual Rows')::numeric) + coalesce((n->>'Rows Removed by Filter')::numeric, 0)
                        + coalesce((n->>'Rows Removed by Index Recheck')::numeric, 0)) * (n->>'Actual Loops')::numeric)
            FROM jsonb_path_query(plan, 'strict $.** ? (@."Relation Name" like_regex "__prior$")') n);
END $$;

-- One key has 3,000 versions, and the others two.
CREATE TABLE hot (region text, id bigint, n int, PRIMARY KEY (id, region));
INSERT INTO hot SELECT 'a', i, 0 FROM generate_series(1, 3000) i;
SELECT cdc_enable_table('hot');
UPDATE hot SET n = -1;
SET synchronous_commit = off;
DO $$ BEGIN FOR i IN 1..3000 LOOP
    IF i = 1500 THEN DELETE FROM hot WHERE id = 1;
    ELSE INSERT INTO hot VALUES ('a', 1, i) ON CONFLICT (id, region) DO UPDATE SET n = i;
    END IF;
    COMMIT;
END LOOP; END $$;
SELECT settle('hot');
CREATE TABLE event AS
SELECT id::int, region::varchar, n, hdr__from_timestamp AS at FROM ods.hot_history WHERE n % 15 IN (0, 14) AND n BETWEEN 1 AND 1500;
ANALYZE;
SELECT at AS early FROM event WHERE n = 15 \gset
CREATE TABLE queries (name text, query text);
INSERT INTO queries VALUES
    ('lookup', format($$SELECT n FROM ods.hot_as_of(%L) WHERE id = 1 AND region = 'a'$$, :'early')),
    ('function', $$SELECT count(*), sum(h.n - e.n) FROM event e, ods.hot_as_of(e.at) h WHERE (h.id, h.region) = (e.id, e.region)$$),
    ('view', $$SELECT count(*), sum(h.n - e.n) FROM event e JOIN ods.hot_history h USING (id, region)
               WHERE e.at >= hdr__from_timestamp AND e.at < hdr__to_timestamp$$),
    ('range', $$SELECT count(*) FROM event e JOIN ods.hot_history h USING (id, region)
                WHERE e.n = 15 AND hdr__from_timestamp <= (SELECT at FROM event WHERE n = 30) AND hdr__to_timestamp >= e.at$$),
    ('no instant', $$SELECT count(*) FROM event e JOIN ods.hot_history h USING (id, region)
                     WHERE nullif(e.at, e.at) >= hdr__from_timestamp AND nullif(e.at, e.at) < hdr__to_timestamp$$);
CREATE FUNCTION answer(statement text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('SELECT r::text FROM (%s) r', statement) INTO statement;
    RETURN statement;
END $$;
SELECT name, answer(query), rows_read(query) FROM queries;
SET pg_cdc.live_scan = off;
SELECT name, answer(query), rows_read(query) > 2000 AS reads_many FROM queries WHERE name <> 'no instant';
SET pg_cdc.live_scan = on;

-- 21 versions a key, the first eleven from one apply, and no statistics.
CREATE TABLE deep (id int PRIMARY KEY, n int);
INSERT INTO deep SELECT i, 0 FROM generate_series(1, 5000) i;
SELECT cdc_enable_table('deep');
ALTER TABLE ods_internal.deep__prior SET (autovacuum_enabled = off);
DO $$ BEGIN FOR i IN 1..20 LOOP
    UPDATE deep SET n = i;
    COMMIT;
    IF i >= 10 THEN PERFORM cdc_apply(); COMMIT; END IF;
END LOOP; END $$;
SELECT n, answer(query), rows_read(query) < (20 - n + 2) * 5000 AS reads_only_later_versions
FROM (SELECT n, format('SELECT count(*), avg(n)::int FROM ods.deep_as_of(%L)', hdr__from_timestamp)
      FROM ods.deep_history WHERE id = 1 AND n IN (8, 19, 20)) instants (n, query) ORDER BY n;
SET max_parallel_workers_per_gather = 2;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
SELECT answer(format('SELECT count(*), avg(n)::int FROM ods.deep_as_of(%L)', hdr__from_timestamp))
FROM ods.deep_history WHERE id = 1 AND n = 18;
