-- Disabling, resuming, and enabling over what a schema-only restore leaves.
\i sql/include/store.sql
SELECT cdc_enable_db();
CREATE TABLE t (id int PRIMARY KEY, v text);
INSERT INTO t VALUES (1, 'a'), (2, 'b'), (3, 'c');
SELECT f::text AS before FROM footprint f \gset
SELECT cdc_enable_table('t');

-- Changes that were pending are kept; later ones are not captured
UPDATE t SET v = 'pending' WHERE id = 1;
SELECT cdc_disable_table('t'), cdc_disable_table('public_t');
UPDATE t SET v = 'unseen' WHERE id = 2;
DELETE FROM t WHERE id = 3;
INSERT INTO t VALUES (4, 'd');
SELECT state FROM cdc.status;
SELECT versions('ods.t_live_history');

-- Enabling again records the difference, and follows the columns
ALTER TABLE t ADD w int;
SELECT refusal($$SELECT cdc_enable_table('t', history => false)$$);
SELECT cdc_enable_table('t');
SELECT settle('t');
UPDATE t SET w = 1 WHERE id = 4;
SELECT settle('t');
SELECT versions('ods.t_history');

-- So does enabling a new table of the same name
DROP TABLE t;
CREATE TABLE t (id int PRIMARY KEY, v text, w int);
INSERT INTO t VALUES (1, 'pending'), (3, 'back');
SELECT cdc_enable_table('t');
SELECT settle('t');
SELECT versions('ods.t_history');

-- Off and on within one transaction
BEGIN;
UPDATE t SET w = 1 WHERE id = 1;
SELECT cdc_disable_table('t');
UPDATE t SET w = 2;
SELECT cdc_enable_table('t');
UPDATE t SET w = 3 WHERE id = 3;
COMMIT;
SELECT settle('t');

-- Without keep_history nothing stays, but a user's view is never dropped along
CREATE VIEW mine AS SELECT id FROM ods.t_history;
SELECT refusal($$SELECT cdc_disable_table('t', keep_history => false)$$);
DROP VIEW mine;
SELECT cdc_disable_table('t', keep_history => false);
SELECT f::text = :'before' AS nothing_left FROM footprint f;

-- A schema-only restore brings triggers and empty generated objects, and no catalog rows
CREATE ROLE reader;
CREATE TABLE parts (id int PRIMARY KEY, gone int, v text) PARTITION BY HASH (id);
CREATE TABLE part PARTITION OF parts FOR VALUES WITH (MODULUS 1, REMAINDER 0);
SELECT cdc_enable_table('t'), cdc_enable_table('parts');
ALTER TABLE parts DROP gone;
CREATE VIEW mine AS SELECT id, v FROM ods.parts_live;
CREATE VIEW mine_then AS SELECT id, v FROM ods.parts_as_of(now());
GRANT SELECT ON ods.parts_live TO reader;
\setenv PGDATABASE :DBNAME
CREATE DATABASE copy;
\! pg_dump --schema-only | psql -Xq -o /dev/null copy
\c copy
SET search_path = public, test;
INSERT INTO t VALUES (1, 'restored');
INSERT INTO parts VALUES (1, 'restored');
SELECT cdc_enable_table('t'), cdc_enable_table('parts');
UPDATE t SET v = 'captured';
UPDATE parts SET v = 'captured';
SELECT settle('t'), settle('parts');
SELECT versions('ods.t_history') UNION ALL SELECT versions('ods.parts_history');
SELECT *, has_table_privilege('reader', 'ods.parts_live', 'SELECT') AS granted FROM mine, mine_then;

-- A history that cdc_drop left is set aside
SELECT cdc_drop('t');
SELECT cdc_enable_table('t', view_name => 't');
SELECT versions('ods_internal.t_dropped__history');
