-- What cdc_audit_log and cdc_diff read doesn't grow with the history, or with the number of tables.
\i sql/include/store.sql
\i sql/include/audit.sql
-- The rows that a query gives, and how many times it asks for a page of the stores whose names match.
CREATE FUNCTION cost(query text, stores text, OUT rows bigint, OUT pages bigint) LANGUAGE plpgsql AS $$
DECLARE
    fetched text := $q$SELECT sum(pg_stat_get_xact_blocks_fetched(oid)) FROM pg_class
                       WHERE relnamespace = 'ods_internal'::regnamespace AND relkind = 'r' AND relname ~ $1$q$;
    before bigint;
BEGIN
    EXECUTE fetched INTO before USING stores;
    EXECUTE 'SELECT count(*) FROM ' || query INTO rows;
    EXECUTE fetched INTO pages USING stores;
    pages := pages - before;
END $$;
CREATE TABLE t (id int PRIMARY KEY, v int, filler text);
CREATE TABLE idle (id int PRIMARY KEY);
INSERT INTO t SELECT n, 0, repeat('x', 400) FROM generate_series(1, 4000) n;
SELECT cdc_enable_table('t'), cdc_enable_table('idle');
INSERT INTO idle VALUES (1);
UPDATE t SET v = 1;
UPDATE t SET v = 2;
SELECT count(*) FROM cdc_apply();
CALL expire('idle');
SELECT clock_timestamp() AS recent \gset
DO $$ BEGIN UPDATE t SET v = 3 WHERE id = 7; UPDATE t SET v = 4 WHERE id = 7; INSERT INTO t VALUES (0); END $$;
SELECT count(*) FROM cdc_apply();
UPDATE t SET v = 5 WHERE id = 7;
SELECT min(lsn) AS lsn FROM cdc_audit_log(from_time => :'recent') \gset
CREATE TABLE calls (label, call) AS VALUES
    ('by key', $$cdc_audit_log('t', '{7}')$$), ('by LSN', format('cdc_audit_log(lsn => %s)', :lsn)),
    ('by time', format('cdc_audit_log(from_time => %L)', :'recent')), ('diff', format('cdc_diff(''t'', %L)', :'recent'));
SELECT min(pg_relation_size(oid)) / 8192 > 200 AS are_large FROM pg_class WHERE relname ~ '^t__(changes|current|prior)$';
SELECT label, t.rows, t.pages < 30 AS reads_little, idle.pages AS idle_pages
FROM calls, cost(call, '^t__') t, cost(call, '^idle__') idle;
-- By actor it passes over the commit rows, but not over the changes.
SELECT rows, pages FROM cost($$cdc_audit_log('t', actor => 'nobody')$$, '^t__');

-- The log keeps no lock on a store.
BEGIN;
SELECT count(*) FROM cdc_audit_log(from_time => :'recent');
SELECT count(*) FROM pg_locks l JOIN pg_class c ON c.oid = l.relation WHERE relnamespace = 'ods_internal'::regnamespace;
COMMIT;

-- What doesn't fit work_mem goes to temporary files, also for a reader with policies.
CREATE ROLE reader;
SELECT cdc_alter('t', 'role_name', 'reader');
ALTER TABLE t ENABLE ROW LEVEL SECURITY;
CREATE POLICY most ON t USING (id > 1000);
SET work_mem = '64kB';
SET ROLE reader;
SELECT count(*), count(*) FILTER (WHERE lsn < last) AS out_of_order
FROM (SELECT lsn, lag(lsn) OVER () AS last FROM cdc_audit_log()) e;
RESET ROLE;
SET temp_file_limit = 0;
SELECT left(refusal($$SELECT cdc_audit_log('t')$$), 33) AS refusal;
RESET ALL;
SET search_path = public, test;

-- After the changes have expired, a key is still looked up. An LSN or a time needs indexes on the versions' starts.
SELECT count(*) FROM cdc_apply();
CALL expire('t');
SELECT label, rows, pages < 30 AS reads_little FROM calls, cost(call, '^t__') WHERE label = 'by key';
CREATE INDEX ON ods_internal.t__current (hdr__from_timestamp);
CREATE INDEX ON ods_internal.t__prior (hdr__from_timestamp);
ANALYZE ods_internal.t__current, ods_internal.t__prior;
SELECT label, rows, pages < 30 AS reads_little FROM calls, cost(call, '^t__') WHERE label IN ('by LSN', 'by time');
