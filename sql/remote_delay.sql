-- A remote table notices that its other database is stalled, although every pull succeeds.
\pset format unaligned
\pset footer off
\set SHOW_CONTEXT never
SELECT current_database() AS shop, current_setting('unix_socket_directories') AS host, current_setting('port') AS port \gset
CREATE TABLE item (id int PRIMARY KEY, label text);
INSERT INTO item VALUES (1, 'old');
SELECT cdc_enable_table('item', retention => '0');
CREATE DATABASE warehouse;
\c warehouse
CREATE EXTENSION pg_cdc;
CREATE EXTENSION postgres_fdw;
CREATE SERVER shop FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host :'host', port :'port', dbname :'shop');
CREATE USER MAPPING FOR CURRENT_USER SERVER shop OPTIONS (user 'postgres');
IMPORT FOREIGN SCHEMA public LIMIT TO (item) FROM SERVER shop INTO public;
SELECT cdc_enable_table('item', capture => 'remote');
CREATE FUNCTION pull() RETURNS TABLE (label text, reason text) LANGUAGE sql AS $$
    SELECT count(*) FROM cdc_apply();
    SELECT label, (SELECT reason FROM cdc.remote_delays) FROM ods.item_live;
$$;

-- Without a commit to publish, a missing worker delays nothing.
SELECT * FROM pull();

-- With one it does, since that commit. Finding the same again writes nothing.
\c :shop
UPDATE item SET label = 'new';
SELECT hdr__from_timestamp AS committed FROM ods.item_live \gset
\c warehouse
SELECT * FROM pull();
SELECT since = :'committed' AS since_commit FROM cdc.remote_delays;
SELECT xmin AS writer FROM cdc.remote_delays \gset
SELECT * FROM pull();
SELECT xmin = :'writer' AS is_unchanged FROM cdc.remote_delays;
\c :shop
SELECT cdc_scan() > 0 AS scanned;
\c warehouse
SELECT * FROM pull();

-- Any state there but streaming is a delay.
\c :shop
SELECT cdc_pause('item');
\c warehouse
SELECT * FROM pull();
\c :shop
SELECT cdc_resume('item');
ALTER TABLE item DISABLE TRIGGER ALL;
UPDATE item SET label = 'unseen';
\c warehouse
SELECT * FROM pull();
\c :shop
SELECT cdc_disable_table('item');
\c warehouse
SELECT * FROM pull();
\c :shop
SELECT cdc_enable_table('item', retention => '0');
SELECT count(*) FROM cdc_apply();
\c warehouse
SELECT * FROM pull();

-- If changes were removed before they were pulled, the hint leads to a new capture beside the old history.
\c :shop
SELECT cdc_drop(name) FROM cdc.consumers;
UPDATE item SET label = 'lost';
SELECT count(*) FROM cdc_apply();
SELECT cdc_cleanup() > 0 AS cleaned;
\c warehouse
SELECT changes FROM cdc_apply('item');
SELECT cdc_disable_table('item');
SELECT cdc_enable_table('item', capture => 'remote', capture_instance => 'item_2', view_name => 'item_2');
SELECT ARRAY(SELECT label FROM ods.item_history ORDER BY hdr__from_timestamp) AS old, label FROM ods.item_2_current;
