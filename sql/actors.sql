-- A change's actor is the one in force when it was written, or else the one at the commit.
\i sql/include/store.sql
CREATE TABLE t (id int PRIMARY KEY, v int);
CREATE TABLE other (id int PRIMARY KEY);
SELECT cdc_enable_table('t'), cdc_enable_table('other');
CREATE VIEW actors AS
SELECT string_agg(id || ':' || coalesce(hdr__actor, '~'), ' ' ORDER BY id) AS actors FROM ods.t_live;
CREATE FUNCTION as_robot(id int) RETURNS void LANGUAGE sql SET pg_cdc.actor = 'robot' AS 'INSERT INTO t VALUES (id)';

BEGIN;
SET LOCAL pg_cdc.actor = 'alice';
INSERT INTO t VALUES (1);
INSERT INTO other VALUES (1);
SAVEPOINT s;
SET LOCAL pg_cdc.actor = 'nobody';
INSERT INTO t VALUES (0);
ROLLBACK TO s;
INSERT INTO t VALUES (2);
SET LOCAL pg_cdc.actor = 'bob';
INSERT INTO t VALUES (3);
TABLE actors;
COMMIT;
BEGIN;
INSERT INTO t VALUES (4);
SET LOCAL pg_cdc.actor = 'carol';
INSERT INTO t VALUES (5);
SET LOCAL pg_cdc.actor = 'dave';
COMMIT;
BEGIN;
SELECT as_robot(6);
INSERT INTO t VALUES (7);
COMMIT;
TABLE actors;
SELECT settle('t');
TABLE actors;
SELECT hdr__actor FROM ods.other_current;
SELECT tran_actor FROM cdc.lsn_time_mapping ORDER BY start_lsn;

-- Each change keeps its own, and a version has that of its last change.
BEGIN;
SET LOCAL pg_cdc.actor = 'alice';
UPDATE t SET v = 1 WHERE id = 1;
SET LOCAL pg_cdc.actor = 'bob';
UPDATE t SET v = 2 WHERE id = 1;
COMMIT;
SELECT v, hdr__actor FROM ods.t_changes WHERE id = 1 ORDER BY hdr__change_identifier;
SELECT v, hdr__actor FROM ods.t_live WHERE id = 1;

-- One actor costs nothing beyond the commit row's own column.
SET pg_cdc.actor = 'erin';
DELETE FROM t;
SELECT actor, actors FROM cdc.commits ORDER BY lsn DESC LIMIT 1;

-- Another database pulls each change's actor, also after the foreign table has gained a column.
RESET pg_cdc.actor;
SELECT current_database() AS shop, current_setting('unix_socket_directories') AS host FROM cdc_apply() LIMIT 1 \gset
CREATE DATABASE warehouse;
\c warehouse
CREATE EXTENSION pg_cdc;
CREATE EXTENSION postgres_fdw;
CREATE SERVER shop FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host :'host', dbname :'shop');
CREATE USER MAPPING FOR CURRENT_USER SERVER shop OPTIONS (user 'postgres');
CREATE FOREIGN TABLE t (id int) SERVER shop;
SELECT cdc_enable_table('t', capture => 'remote');
ALTER FOREIGN TABLE t ADD v int;
\c :shop
BEGIN;
SELECT as_robot(1);
INSERT INTO t VALUES (2, 2);
SET LOCAL pg_cdc.actor = 'alice';
COMMIT;
SELECT cdc_scan() > 0 AS has_scanned;
\c warehouse
SELECT name, changes FROM cdc_apply();
SELECT id, v, hdr__actor FROM ods.t_current ORDER BY id;
