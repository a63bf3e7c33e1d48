-- cdc_import_history: the forms of history that it reads, how they join the store's own, and what it refuses.
\i sql/include/store.sql
\i sql/include/audit.sql
\i sql/include/import.sql

-- A dbt snapshot. Keys 1 to 4 are in the first load: equal to their last version, different, deleted before, and new.
-- Keys 5 to 7 are not. Keys 8 and 9 change after the load, and 10 comes back.
CREATE TABLE t (id int PRIMARY KEY, v text, n int);
INSERT INTO t VALUES (1, 'b', 1), (2, 'new', 1), (3, 'back', 1), (4, 'a', 1), (8, 'a', 1), (9, 'new', 1);
SELECT cdc_enable_table('t');
UPDATE t SET n = 2 WHERE id IN (8, 9);
INSERT INTO t VALUES (10, 'again', 1);
SELECT changes FROM cdc_apply('t');
INSERT INTO t VALUES (5, 'pending', 1);
CREATE TABLE snap (id bigint, v varchar(9), n numeric, dbt_scd_id text, dbt_valid_from timestamp, dbt_valid_to timestamp,
                   dbt_is_deleted text DEFAULT 'False');
INSERT INTO snap (id, v, n, dbt_valid_from, dbt_valid_to) VALUES
    (1, 'a', 1, '2019-01-01', '2019-06-01'), (1, 'a', 1, '2019-06-01', '2020-01-01'), (1, 'b', 1, '2020-01-01', NULL),
    (2, 'old', 1, '2019-01-01', '9999-12-31'),
    (3, 'a', 1, '2019-01-01', '2019-02-01'), (3, 'a', 1, '2019-03-01', '2019-04-01'),
    (5, 'open', 1, '2019-01-01', 'infinity'),
    (6, 'a', 1, '2019-01-01', '2019-02-01'), (6, 'empty', 1, '2019-02-01', '2019-02-01'), (6, 'a', 2, '2019-02-01', '2019-03-01'),
    (7, 'cut', 1, '2019-01-01', '2500-01-01'), (7, 'beyond', 1, '2500-01-01', NULL),
    (8, 'a', 1, '2019-01-01', NULL), (9, 'old', 1, '2019-01-01', NULL), (10, 'a', 1, '2019-01-01', '2019-02-01');
INSERT INTO snap VALUES (6, 'a', 2, NULL, '2019-03-01', NULL, 'True');
CREATE TABLE feed_before AS SELECT c::text, cdc_get_min_lsn('t') FROM cdc.public_t_ct c;
SELECT split_part(refusal($$SELECT ods.t_as_of('2019-01-15')$$), E'\n', 1);
SELECT cdc_import_history('t', 'snap');
SELECT past('t', 'v, n');
SELECT * FROM ods.t_as_of('2019-03-15') ORDER BY id;
BEGIN;
SELECT FROM cdc_set_as_of('2019-03-15', is_local => true);
SELECT string_agg(t::text, ' ' ORDER BY id) FROM t;
COMMIT;
SELECT refusal($$SELECT ods.t_as_of('2018-12-31')$$);
(SELECT c::text, cdc_get_min_lsn('t') FROM cdc.public_t_ct c EXCEPT TABLE feed_before)
UNION ALL (TABLE feed_before EXCEPT SELECT c::text, cdc_get_min_lsn('t') FROM cdc.public_t_ct c);
SELECT settle('t');
SELECT id FROM ods.t_current WHERE hdr__inserted_timestamp <> '2019-01-01';
SELECT DISTINCT hdr__lsn = cdc_get_min_lsn('t') - 1 AS at_first_load, hdr__user FROM ods.t_history
WHERE hdr__from_timestamp < '2021-01-01';

-- The audit log reaches back.
SELECT tx, op, key->>'id' AS id, old_row - 'id' AS old, new_row - 'id' AS new, changed FROM entries('t');
SELECT wrong_filters($$key->>'id' IN ('2', '6')$$);

-- A repetition does nothing, even once the snapshot has gone on, or a key has been forgotten.
UPDATE snap SET dbt_valid_to = now() WHERE id = 1 AND dbt_valid_to IS NULL;
INSERT INTO snap (id, v, n, dbt_valid_from) SELECT 1, 'c', 1, max(dbt_valid_to) FROM snap WHERE id = 1;
SELECT cdc_forget('t', '{6}') > 0 AS forgotten;
SELECT cdc_import_history('t', 'snap'), (SELECT count(*) FROM ods.t_history WHERE id = 6);
SELECT call, name FROM cdc.admin_log WHERE call = 'cdc_import_history';

-- Another history goes in front, key by key, unless it has a version of a time that is known.
UPDATE snap SET v = 'mended' WHERE id = 2;
SELECT import_refusal($$'t', 'snap'$$);
CREATE TABLE older (id int, v text, n int, valid_from date, valid_to date);
INSERT INTO older VALUES (1, 'a', 1, '1990-01-01', NULL), (2, 'older', 1, NULL, '2019-01-01'),
    (3, 'older', 1, '-infinity', '2001-01-01'), (4, 'a', 1, '2020-01-01', NULL);
SELECT cdc_import_history('t', 'older');
SELECT past('t', 'v, n') LIMIT 4;
SELECT cdc_import_history('t', 'older'), settle('t');

-- A restore reaches back.
SELECT cdc_restore('t', '2019-01-15');
TABLE t ORDER BY id;

-- An imported delete and insert have one LSN, which doesn't make them a key change.
CREATE TABLE k (id int PRIMARY KEY, v text);
INSERT INTO k VALUES (2, 'same');
SELECT cdc_enable_table('k');
CREATE VIEW k_past (id, v, during) AS VALUES
    (1, 'first', daterange '[2018-01-01,2019-01-01)'), (1, 'same', '[2019-01-01,2019-02-01)'), (2, 'same', '[2020-01-01,)');
SELECT cdc_import_history('k', 'k_past');
SELECT cdc_restore('k', '2019-01-15');

-- The history of another instance, in the session's time zone for times that have none.
CREATE TABLE copied (LIKE t INCLUDING ALL);
SELECT cdc_enable_table('copied');
SELECT cdc_import_history('copied', 'ods.t_live_history') > 0 AS imported;
SELECT rows_of('copied') = '{}' AS is_empty,
       ARRAY(SELECT c::text FROM ods.copied_as_of('2019-03-15') c ORDER BY id)
       = ARRAY(SELECT c::text FROM ods.t_as_of('2019-03-15') c ORDER BY id) AS is_same;
CREATE TABLE zoned (id int PRIMARY KEY);
SELECT cdc_enable_table('zoned');
CREATE VIEW zoned_past AS SELECT 1 AS id, date '2020-01-01' AS "From", timestamp '2020-01-02 12:00' AS until;
SET TimeZone = 'Asia/Tokyo';
SELECT cdc_import_history('zoned', 'zoned_past', '"From"', 'UNTIL');
RESET TimeZone;
SELECT past('zoned', 'id');

-- temporal_tables: the present rows are in the table, with their starts. One has changed since the first load.
CREATE TABLE tt (id int PRIMARY KEY, v text, sys_period tstzrange);
INSERT INTO tt VALUES (1, 'b', '[2020-01-01,)'), (2, 'untouched', '[2018-01-01,)'), (4, 'a', '[2019-01-01,)');
CREATE TABLE tt_history (LIKE tt);
INSERT INTO tt_history VALUES (1, 'a', '[2019-01-01,2020-01-01)'), (3, 'gone', '[2019-01-01,2020-01-01)'), (1, 'none', 'empty');
CREATE TABLE bare (LIKE tt INCLUDING ALL);
INSERT INTO bare TABLE tt;
SELECT cdc_enable_table('tt'), cdc_enable_table('bare', excluded_columns => '{sys_period}');
CREATE PROCEDURE change(key int) LANGUAGE sql AS $$
    INSERT INTO tt_history SELECT id, v, tstzrange(lower(sys_period), now()) FROM tt WHERE id = key;
    UPDATE tt SET v = 'changed', sys_period = tstzrange(now(), NULL) WHERE id = key;
    UPDATE bare SET v = 'changed', sys_period = tstzrange(now(), NULL) WHERE id = key $$;
CALL change(4);
SELECT cdc_import_history('tt', 'tt_history'), cdc_import_history('bare', 'tt_history', period => 'sys_period');
SELECT past('tt', 'v');
SELECT ARRAY(SELECT past('bare', 'v')) = ARRAY(SELECT regexp_replace(past('tt', 'v'), ',sys_period', '', 'g')) AS is_same;
SELECT * FROM ods.tt_as_of('2019-06-01') ORDER BY id;
CALL change(2);
SELECT cdc_import_history('tt', 'tt_history'), settle('tt');

-- Ranges of each type, with each kind of bound.
CREATE TABLE r (id int PRIMARY KEY, v int);
SELECT cdc_enable_table('r');
CREATE VIEW r_times (id, v, during) AS VALUES (1, 1, tsrange '(2020-01-01,2020-02-01]'), (1, 2, '(2020-02-01,2020-03-01)');
CREATE VIEW r_days (id, v, during) AS VALUES (2, 1, daterange '(,2020-01-31]'), (2, 2, '[2020-02-01,infinity]');
SELECT cdc_import_history('r', 'r_times'), cdc_import_history('r', 'r_days');
SELECT past('r', 'v');

-- Columns: one is missing, so its past is unknown; one is excluded; changes to one are ignored; one is a domain.
CREATE DOMAIN positive AS int CHECK (VALUE > 0);
CREATE TABLE c (id int PRIMARY KEY, code varchar(3), amount positive, tenant text, secret text, seen int);
INSERT INTO c VALUES (1, 'b', 1, 'north', 'hush', 3);
SELECT cdc_enable_table('c', excluded_columns => '{secret}', ignore_changes_to => '{seen}', role_name => 'public');
ALTER TABLE c ENABLE ROW LEVEL SECURITY;
CREATE POLICY unowned ON c USING (tenant IS DISTINCT FROM 'south');
CREATE TABLE c_past (id int, code text, amount int, secret text, seen int, valid_from timestamptz, valid_to timestamptz);
INSERT INTO c_past VALUES (1, 'long', 1, 'hush', 1, '2019-01-01', '2019-06-01'), (1, 'a', 0, 'hush', 2, '2019-06-01', NULL);
SELECT import_refusal($$'c', 'c_past'$$);
UPDATE c_past SET code = 'a';
SELECT import_refusal($$'c', 'c_past'$$);
UPDATE c_past SET amount = 1;
PREPARE tenants AS SELECT tenant FROM c;
SELECT FROM cdc_set_as_of(now());
EXECUTE tenants;
SELECT FROM cdc_set_as_of(NULL);
SELECT cdc_import_history('c', 'c_past');
SELECT FROM cdc_set_as_of('2020-01-01');
\set VERBOSITY terse
EXECUTE tenants;
SELECT code FROM c;
SELECT FROM cdc_set_as_of(NULL);
SELECT past('c', 'code, amount, tenant, seen');
SELECT count(*) AS secrets FROM ods_internal.c__prior p WHERE p::text ~ 'hush';
CREATE ROLE reader;
GRANT SELECT ON c TO reader;
SET ROLE reader;
SELECT hdr__operation, tenant FROM ods.c_history;
RESET ROLE;
SELECT cdc_restore('c', '2020-01-01');
TABLE c;

-- A first version whose large value is in a run, and a large imported value.
CREATE TABLE doc (id int PRIMARY KEY, n int, body text);
ALTER TABLE doc ALTER body SET STORAGE EXTERNAL;
INSERT INTO doc SELECT i, 0, string_agg(md5((i * j)::text), '') FROM generate_series(1, 3) i, generate_series(1, 300) j GROUP BY i;
CREATE TABLE doc_past AS SELECT *, date '2020-01-01' AS valid_from, NULL::date AS valid_to FROM doc;
UPDATE doc_past SET body = reverse(body) WHERE id = 3;
SELECT cdc_enable_table('doc');
UPDATE doc SET n = 1;
UPDATE doc SET body = 'short' WHERE id = 2;
SELECT changes FROM cdc_apply('doc');
SELECT cdc_import_history('doc', 'doc_past');
SELECT past('doc', 'n, left(body, 4), length(body)');
SELECT settle('doc');

-- Refusals. Each leaves nothing behind.
CREATE TABLE e (id int PRIMARY KEY, v int);
CREATE TABLE e_past (id int, v int, valid_from date, valid_to date);
INSERT INTO e_past VALUES (1, 1, '2019-01-01', NULL), (2, 1, '2019-01-01', '2019-03-01'), (2, 2, '2019-02-01', NULL);
BEGIN;
SELECT cdc_enable_table('e');
SELECT import_refusal($$'e', 'e_past'$$);
COMMIT;
CREATE VIEW null_key AS SELECT NULL::int AS id, valid_from, valid_to FROM e_past;
CREATE VIEW no_key AS SELECT v, valid_from, valid_to FROM e_past;
CREATE VIEW as_text AS SELECT id, v::text, valid_from, valid_to FROM e_past;
CREATE VIEW two_periods AS SELECT *, NULL::daterange AS during FROM e_past;
SELECT import_refusal(arguments) FROM unnest(ARRAY[
    $$'e', 'e_past'$$, $$'e', 'e_past', 'valid_to', 'valid_from'$$, $$'e', 'null_key'$$, $$'e', 'no_key'$$,
    $$'e', 'as_text'$$, $$'e', 'two_periods'$$, $$'e', 'two_periods', period => 'during'$$, $$'e', 'e'$$,
    $$'e', 'e_past', 'valid_from'$$, $$'e', 'e_past', 'valid_from', 'valid_to', 'v'$$, $$'e', 'e_past', 'v', 'valid_to'$$,
    $$'e', 'e_past', 'valid_to', 'valid_to'$$, $$'e', 'e_past', period => 'nothing'$$, $$'e', 'e_past', period => 'valid_to'$$,
    $$'e', 'e_pkey'$$, $$'e', 0$$, $$'e', NULL$$]) arguments;
SELECT count(*) FROM ods.e_history;
DELETE FROM e_past WHERE v = 2;
CREATE TABLE loading (LIKE e INCLUDING ALL);
CREATE TABLE without (LIKE e INCLUDING ALL);
CREATE TABLE expired (LIKE e INCLUDING ALL);
CREATE TABLE parted (LIKE e INCLUDING ALL) PARTITION BY LIST (id);
CREATE TABLE part PARTITION OF parted FOR VALUES IN (1);
INSERT INTO expired VALUES (1, 1);
INSERT INTO parted VALUES (1, 1);
SELECT cdc_enable_table('without', history => false), cdc_enable_table('expired', history_retention => '0'),
       cdc_enable_table('parted', on_partition_drop => 'forget');
UPDATE expired SET v = 2;
DROP TABLE part;
SELECT count(*) > 0 AS applied FROM cdc_apply();
SELECT cdc_cleanup() > 0 AS cleaned;
SELECT cdc_enable_table('loading', initial_load => 'background');
SELECT import_refusal(format($$%L, 'e_past'$$, name)) FROM unnest('{loading, without, expired, parted}'::text[]) name;

-- Only the owner imports, reading with their own rights. Domain checks run as the owner, whoever calls.
CREATE ROLE keeper;
GRANT CREATE ON SCHEMA public TO keeper;
SET ROLE keeper;
CREATE DOMAIN checked AS int CHECK (current_user = 'keeper');
CREATE TABLE own (id int PRIMARY KEY, v checked);
SELECT cdc_enable_table('own');
SELECT import_refusal($$'e', 'e_past'$$), import_refusal($$'own', 'e_past'$$);
RESET ROLE;
GRANT SELECT ON e_past TO keeper;
ALTER TABLE e_past ENABLE ROW LEVEL SECURITY;
CREATE POLICY first ON e_past USING (id = 1);
SET ROLE keeper;
SELECT import_refusal($$'own', 'e_past'$$);
RESET ROLE;
SELECT cdc_import_history('own', 'e_past');

-- Dropping a table takes the record of its imports along.
SELECT count(*) AS imports FROM cdc.imports \gset
SELECT cdc_drop('own', drop_data => true);
SELECT :imports - count(*) AS removed FROM cdc.imports;

-- A scan of a recent instant passes over the imported versions, and a scan of an old one finds them.
CREATE TABLE big (id int PRIMARY KEY, v int);
INSERT INTO big SELECT i, 0 FROM generate_series(1, 10000) i;
SELECT cdc_enable_table('big');
SELECT now() AS loaded \gset
UPDATE big SET v = 1 WHERE id % 20 = 0;
SELECT changes FROM cdc_apply('big');
CREATE VIEW big_past AS
SELECT id, n AS v, date '2019-01-01' + n AS valid_from, date '2019-01-02' + n AS valid_to
FROM generate_series(1, 10000) id, generate_series(1, 4) n;
SET work_mem = '256kB';
SELECT cdc_import_history('big', 'big_past');
ANALYZE ods_internal.big__prior;
SET pg_cdc.live_scan = on;
SELECT count(*), sum(v) FROM ods.big_as_of('2019-01-04');
BEGIN;
SELECT pg_stat_get_xact_blocks_fetched('ods_internal.big__prior'::regclass) AS before \gset
SELECT count(*), sum(v) FROM ods.big_as_of(:'loaded');
SELECT pg_stat_get_xact_blocks_fetched('ods_internal.big__prior'::regclass) - :before
       < pg_relation_size('ods_internal.big__prior') / 8192 / 4 AS reads_few_pages;
COMMIT;
