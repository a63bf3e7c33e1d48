-- What history costs to keep, and to read as of an instant.

-- name: update_all_and_apply
UPDATE {table} SET visits = visits + 1;
SELECT sum(changes) FROM cdc_apply();

-- name: wal_position
SELECT pg_current_wal_insert_lsn() - '0/0';

-- name: bytes_a_version
SELECT cdc_alter('{table}', 'retention', '0') \gset
SELECT cdc_cleanup() \gset
VACUUM FULL ods_internal.{table}__current, ods_internal.{table}__prior;
SELECT (pg_total_relation_size('ods_internal.{table}__current') + pg_total_relation_size('ods_internal.{table}__prior'))
       / count(*)::float8
FROM ods.{table}_history;

-- name: create_documents
CREATE TABLE {table} (id bigint PRIMARY KEY, visits int, document text);
INSERT INTO {table} SELECT 1, 0, string_agg(md5(n::text), '') FROM generate_series(1, 32768) n;

-- name: store_megabytes
SELECT sum(pg_total_relation_size(oid)) / 1048576.0 FROM pg_class WHERE relname LIKE '{table}\_\_%' AND relkind = 'r';

-- name: count_whole_documents
SELECT (SELECT count(*) FROM ods.{table}_history h JOIN {table} t USING (id) WHERE h.document = t.document)
     + (SELECT count(*) FROM ods.{table}_changes c JOIN {table} t USING (id) WHERE c.document = t.document);

-- name: vacuum_current
-- As autovacuum would.
VACUUM {table}, ods_internal.{table}__current;

-- name: scan_as_of
SELECT count(*), sum(visits) FROM ods.{table}_as_of('{instant}');

-- name: make_hot_key
SET synchronous_commit = off;
DO $$
BEGIN
    FOR i IN 1..{versions} LOOP
        UPDATE {table} SET visits = i WHERE id = 1;
        COMMIT;
    END LOOP;
END $$;
SELECT FROM cdc_apply();
CREATE TABLE events AS
SELECT id, visits, hdr__from_timestamp AS at FROM ods.{table}_history
WHERE id = 1 AND visits > 0 AND visits % ({versions} / 200) = 0 LIMIT 200;

-- name: join_as_of
SELECT count(*) FROM events e, ods.{table}_as_of(e.at) v WHERE v.id = e.id AND v.visits = e.visits;
