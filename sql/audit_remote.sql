-- The audit log of a table in another database has that database's commit times, and this one's LSNs.
\i sql/include/store.sql
SELECT current_database() AS shop, current_setting('unix_socket_directories') AS host, current_setting('port') AS port \gset
CREATE DATABASE warehouse;
CREATE TABLE item (id int PRIMARY KEY, v int);
INSERT INTO item VALUES (1, 0);
SELECT cdc_enable_table('item');

\c warehouse
CREATE EXTENSION pg_cdc;
CREATE EXTENSION postgres_fdw;
\i sql/include/store.sql
\i sql/include/audit.sql
CREATE SERVER shop FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host :'host', port :'port', dbname :'shop');
CREATE USER MAPPING FOR CURRENT_USER SERVER shop OPTIONS (user :'USER');
IMPORT FOREIGN SCHEMA public LIMIT TO (item) FROM SERVER shop INTO public;
CREATE TABLE here (id int PRIMARY KEY);
SELECT cdc_enable_table('item', capture => 'remote'), cdc_enable_table('here');

\c :shop
SET pg_cdc.actor = 'ann';
UPDATE item SET v = 1;
SELECT clock_timestamp() AS between \gset
INSERT INTO item VALUES (2, 0);
DELETE FROM item WHERE id = 1;
SELECT array_agg(committed_at) AS times FROM cdc_audit_log() \gset
SELECT FROM cdc_scan();

-- A local change that is made later comes later, although its LSN is lower.
\c warehouse
SET search_path = public, test;
INSERT INTO here VALUES (1);
SELECT count(*) FROM cdc_apply();
SELECT * FROM entries();
SELECT array_agg(committed_at) = :'times' AS has_their_times FROM cdc_audit_log('item');
SELECT wrong_filters();
SELECT * FROM cdc_diff('item', :'between');
CALL expire('item');
SELECT * FROM entries();
SELECT wrong_filters();
SELECT * FROM cdc_diff('item', :'between');
