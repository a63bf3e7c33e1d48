-- The first load is the state at the enabling transaction's commit, whenever it is made.
\i sql/include/store.sql
CREATE TABLE model (id int PRIMARY KEY, v text);
INSERT INTO model VALUES (1, 'a'), (2, 'b'), (3, 'c');
SELECT format('CREATE TABLE %1$s (LIKE model INCLUDING ALL); INSERT INTO %1$s TABLE model', name)
FROM unnest('{a,b,c,d,e}'::text[]) name \gexec

-- Changes in the enabling transaction belong to the load
BEGIN;
UPDATE a SET v = 'before' WHERE id = 1;
SELECT cdc_enable_table('a');
UPDATE a SET v = 'after' WHERE id = 2;
DELETE FROM a WHERE id = 3;
INSERT INTO a VALUES (4, 'd');
SELECT rows_of('ods.a_live');
COMMIT;
SELECT settle('a');
SELECT versions('ods.a_history');
SELECT count(*) AS changes FROM ods.a_changes;

-- So do its schema changes
BEGIN;
CREATE TABLE fresh (id int PRIMARY KEY, v int);
SELECT cdc_enable_table('fresh');
INSERT INTO fresh VALUES (1, 1);
ALTER TABLE fresh ADD w int DEFAULT 7, ALTER v TYPE text;
COMMIT;
SELECT settle('fresh');
SELECT versions('ods.fresh_history');

-- Enabling that is rolled back or undone leaves nothing
SELECT f::text AS before FROM footprint f \gset
BEGIN;
SAVEPOINT s;
SELECT cdc_enable_table('b');
UPDATE b SET v = 'undone';
ROLLBACK TO s;
UPDATE b SET v = 'x' WHERE id = 1;
SELECT cdc_enable_table('b');
UPDATE b SET v = 'y' WHERE id = 1;
SELECT cdc_disable_table('b', keep_history => false);
COMMIT;
SELECT f::text = :'before' AS nothing_left FROM footprint f;

-- A prepared transaction may enable
BEGIN;
SELECT cdc_enable_table('b');
UPDATE b SET v = 'prepared' WHERE id = 1;
PREPARE TRANSACTION 'enabling';
COMMIT PREPARED 'enabling';
SELECT settle('b');
SELECT versions('ods.b_history');

-- In the background: views are empty until the load, which rewinds what changed meanwhile
BEGIN;
SELECT cdc_enable_table('c', initial_load => 'background');
UPDATE c SET v = 'enabling' WHERE id = 1;
COMMIT;
SELECT clock_timestamp() AS enabled \gset
UPDATE c SET v = 'one' WHERE id = 1;
UPDATE c SET v = 'two' WHERE id = 1;
DELETE FROM c WHERE id = 2;
INSERT INTO c VALUES (4, 'd');
UPDATE c SET id = 5 WHERE id = 3;
SELECT state, refusal('TABLE ods.c_live') AS live, refusal('TABLE ods.c_live_history') AS history
FROM cdc.status WHERE name = 'public_c';
SELECT name, mode FROM cdc_apply('c');
SELECT settle('c');
SELECT versions('ods.c_history');
SELECT * FROM ods.c_as_of(:'enabled') ORDER BY id;
UPDATE c SET v = 'three' WHERE id = 1;
SELECT name, mode, changes FROM cdc_apply('c');

-- TRUNCATE and schema changes before a background load
SELECT cdc_enable_table('d', initial_load => 'background'), cdc_enable_table('e', initial_load => 'background');
TRUNCATE d;
INSERT INTO d VALUES (1, 'new');
UPDATE e SET v = 'x' WHERE id = 1;
ALTER TABLE e ADD w int DEFAULT 7;
ALTER TABLE e RENAME v TO u;
UPDATE e SET w = 8 WHERE id = 2;
SELECT name, mode FROM cdc_apply() ORDER BY name;
SELECT settle('d'), settle('e');
SELECT versions('ods.d_history') UNION ALL SELECT versions('ods.e_history');

-- 'auto' leaves a table of 32 MB to the background
CREATE TABLE big (id int PRIMARY KEY, pad char(1000)) WITH (fillfactor = 10);
INSERT INTO big SELECT generate_series(1, 4200), 'x';
SELECT cdc_enable_table('big');
SELECT state FROM cdc.status WHERE name = 'public_big';
SELECT name, mode, changes FROM cdc_apply('big');
