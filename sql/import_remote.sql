-- A remote table's first load brings the other database's retained history.
\i sql/include/store.sql
\set SHOW_CONTEXT never
SELECT current_database() AS shop, current_setting('unix_socket_directories') AS host, current_setting('port') AS port \gset
CREATE DATABASE warehouse;

CREATE TABLE item (id int PRIMARY KEY, label text, stock int);
INSERT INTO item SELECT i, 'first', i FROM generate_series(1, 3) i;
CREATE TABLE trimmed (LIKE item INCLUDING ALL);
CREATE TABLE plain (LIKE item INCLUDING ALL);
CREATE TABLE older (LIKE item INCLUDING ALL);
INSERT INTO trimmed TABLE item;
INSERT INTO plain TABLE item;
INSERT INTO older SELECT * FROM item WHERE id = 1;
SELECT cdc_enable_table('item'), cdc_enable_table('trimmed'), cdc_enable_table('plain', history => false), cdc_enable_table('older');
CREATE VIEW older_past AS SELECT 1 AS id, 'imported' AS label, date '2019-01-01' AS valid_from, NULL::date AS valid_to;
SELECT cdc_import_history('older', 'older_past');
SET pg_cdc.actor = 'ann';
UPDATE item SET label = 'second' WHERE id = 1;
UPDATE item SET stock = 9 WHERE id = 1;
UPDATE trimmed SET label = 'second' WHERE id = 1;
UPDATE plain SET label = 'second' WHERE id = 1;
SET pg_cdc.actor = 'bob';
DELETE FROM item WHERE id > 1;
RESET pg_cdc.actor;
INSERT INTO item VALUES (3, 'back', 3);
SELECT count(*) > 0 AS applied FROM cdc_apply();
SELECT cdc_alter('trimmed', 'history_retention', '0'), cdc_cleanup(), cdc_alter('trimmed', 'history_retention', NULL);
SELECT hdr__from_timestamp AS trimmed_at FROM ods.trimmed_current WHERE id = 1 \gset
UPDATE trimmed SET label = 'third' WHERE id = 1;
SELECT count(*) > 0 AS applied FROM cdc_apply();
UPDATE item SET label = 'unapplied' WHERE id = 1;
SELECT cdc_scan() > 0 AS scanned;
\set digest 'md5(string_agg((id, label, stock, hdr__operation, hdr__from_timestamp, hdr__to_timestamp, hdr__changed_columns, hdr__user, hdr__actor)::text, '''' ORDER BY id, hdr__from_timestamp))'
SELECT :digest AS there FROM ods.item_live_history \gset

\c warehouse
CREATE EXTENSION pg_cdc;
CREATE EXTENSION postgres_fdw;
\i sql/include/store.sql
CREATE SERVER shop FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host :'host', port :'port', dbname :'shop');
CREATE USER MAPPING FOR CURRENT_USER SERVER shop OPTIONS (user 'postgres');
IMPORT FOREIGN SCHEMA public LIMIT TO (item, trimmed, plain, older) FROM SERVER shop INTO public;
CREATE FOREIGN TABLE narrow (code int OPTIONS (column_name 'id'), label text) SERVER shop OPTIONS (table_name 'item');
CREATE FOREIGN TABLE rekeyed (id int, stock int) SERVER shop OPTIONS (table_name 'item');
CREATE FOREIGN TABLE latest (id int, stock int) SERVER shop OPTIONS (table_name 'item');
SELECT cdc_enable_table(source, capture => 'remote') FROM unnest('{item, trimmed, plain, older}'::regclass[]) source;
SELECT cdc_enable_table('narrow', capture => 'remote', initial_load => 'background'),
       cdc_enable_table('rekeyed', capture => 'remote', key_columns => '{stock}'),
       cdc_enable_table('latest', capture => 'remote', history => false);
SELECT cdc_create_dimension('dim_item', 'item'), cdc_create_dimension('dim_older', 'older', attributes => '{"coalesce(stock, 0) AS stock"}');
SELECT name, mode, changes FROM cdc_apply() WHERE name = 'public_narrow';

-- Each version has its period, operation, changed columns and author, and the feed has only what was pulled.
SELECT :digest = :'there' AS is_same, (SELECT count(*) FROM ods.item_changes) AS changes FROM ods.item_history;
SELECT operation, key, changed_columns, actor, lsn IS NULL AS is_imported FROM cdc_audit_log('item');
SELECT id, label, stock, record_status FROM dim_item ORDER BY id, version;
SELECT bool_and(hdr__inserted_timestamp = (SELECT min(hdr__from_timestamp) FROM ods.item_history)) FROM ods.item_current;

-- With fewer columns there are fewer versions. Another key, or no history on either side, leaves the current rows.
SELECT versions('ods.narrow_history', 'code');
SELECT versions('ods.rekeyed_history', 'stock');
SELECT versions('ods.plain_history');
SELECT rows_of('ods.latest_current');

-- What has expired there is missing here, and so is what was unknown there.
SELECT versions('ods.trimmed_history');
SELECT count(*), left(refusal(format('SELECT ods.trimmed_as_of(%L)', :'trimmed_at'::timestamptz - '1 us'::interval)), 5)
FROM ods.trimmed_as_of(:'trimmed_at');
SELECT stock, start_date = '2019-01-01' AS is_imported FROM dim_older ORDER BY version;

-- An import goes in front of that history.
CREATE VIEW item_past AS SELECT 1 AS id, 'oldest' AS label, 1 AS stock, date '2019-01-01' AS valid_from, NULL::date AS valid_to;
SELECT cdc_import_history('item', 'item_past');
SELECT count(*) > 0 AS applied FROM cdc_apply();
SELECT versions('ods.item_history') LIMIT 1;
SELECT name, problem FROM cdc.status, cdc_verify(name);

-- A misfit there is unknown here, and so is a time without capture. The load waits until no present row has a misfit.
\c :shop
CREATE TABLE retyped (id int PRIMARY KEY, code text);
INSERT INTO retyped VALUES (1, 'x'), (2, '2');
SELECT cdc_enable_table('retyped');
SELECT clock_timestamp() AS with_misfit \gset
UPDATE retyped SET code = '1' WHERE id = 1;
SELECT clock_timestamp() AS after_misfit \gset
ALTER TABLE retyped ALTER code TYPE int USING code::int;
SELECT cdc_disable_table('retyped');
SELECT clock_timestamp() AS disabled \gset
SELECT cdc_enable_table('retyped');
\c warehouse
IMPORT FOREIGN SCHEMA public LIMIT TO (retyped) FROM SERVER shop INTO public;
SELECT cdc_enable_table('retyped', capture => 'remote');
\c :shop
SELECT count(*) FROM cdc_apply('retyped');
\c warehouse
SET search_path = public, test;
SELECT cdc_enable_table('retyped', capture => 'remote');
SELECT FROM cdc_set_as_of(:'with_misfit');
SELECT count(id), left(refusal('SELECT count(code) FROM retyped'), 70) FROM retyped;
SELECT FROM cdc_set_as_of(:'after_misfit');
SELECT * FROM retyped ORDER BY id;
SELECT FROM cdc_set_as_of(:'disabled');
SELECT left(refusal('TABLE retyped'), 67);
SELECT FROM cdc_set_as_of(NULL);
SELECT old_row, new_row, changed_columns FROM cdc_audit_log('retyped');

-- Version 0.1.0 has no view that says where a history is, or where it starts.
\c :shop
ALTER VIEW cdc.remote_histories RENAME TO hidden;
\c warehouse
SET search_path = public, test;
SELECT count(cdc_drop(name, cascade => true, drop_data => true)) FROM unnest('{item, trimmed, plain}'::text[]) name;
SELECT cdc_enable_table(source, capture => 'remote') FROM unnest('{item, trimmed, plain}'::regclass[]) source;
SELECT count(*) > 0 AS applied FROM cdc_apply();
SELECT :digest = :'there' AS is_same FROM ods.item_history;
SELECT versions('ods.plain_history');
SELECT count(*), left(refusal(format('SELECT ods.trimmed_as_of(%L)', :'trimmed_at'::timestamptz - '1 us'::interval)), 5)
FROM ods.trimmed_as_of(:'trimmed_at');
