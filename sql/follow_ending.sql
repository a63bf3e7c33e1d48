-- In a followed schema, DDL that capture can't follow ends that capture rather than fail.
\i sql/include/store.sql
\i sql/include/following.sql
CREATE SCHEMA app;
SET search_path = app, public, test;
SELECT * FROM cdc_enable_schema('app', follow => true, except_tables => '{guarded}');
CREATE TABLE t (id int PRIMARY KEY, v text);
INSERT INTO t VALUES (1, 'a');
SELECT cdc_alter('t', 'retention', '1 day');

-- The history goes on once the table allows it, with the options that it had.
ALTER TABLE t SET UNLOGGED;
UPDATE t SET v = 'b';
TABLE cdc.uncaptured_tables;
ALTER TABLE t SET LOGGED;
SELECT settle('t');

ALTER TABLE t DROP CONSTRAINT t_pkey;
UPDATE t SET v = 'c';
TABLE cdc.uncaptured_tables;
CREATE UNIQUE INDEX t_key ON t (id);
SELECT settle('t');

DROP INDEX t_key;
TABLE cdc.uncaptured_tables;
ALTER TABLE t ADD PRIMARY KEY (id);
CREATE TABLE child () INHERITS (t);
TABLE cdc.uncaptured_tables;
DROP TABLE child;
ALTER TABLE t SET (fillfactor = 90);
ALTER TABLE t ADD hdr__lsn int;
TABLE cdc.uncaptured_tables;
ALTER TABLE t DROP hdr__lsn;

-- A rollback takes the end back.
BEGIN;
ALTER TABLE t SET UNLOGGED;
ROLLBACK;
UPDATE t SET v = 'd';
SELECT settle('t');
SELECT versions('ods.t_history');
SELECT capture_instance, retention FROM cdc.change_tables;

-- Another key starts another history, which leaves out what the first did.
SELECT cdc_alter('t', 'excluded_columns', '{v}');
BEGIN;
ALTER TABLE t ADD code text NOT NULL DEFAULT 'x';
ALTER TABLE t DROP id;
ALTER TABLE t ADD PRIMARY KEY (code);
COMMIT;
SELECT versions('ods.t_2_history', 'code');
SELECT count(*) AS kept FROM ods.t_history;

CREATE TABLE merging (id numeric PRIMARY KEY);
INSERT INTO merging VALUES (1.1), (1.2);
DELETE FROM merging WHERE id = 1.1;
ALTER TABLE merging ALTER id TYPE int;
TABLE captured;

-- DDL on a partition counts as DDL on its table.
CREATE TABLE parted (id int PRIMARY KEY) PARTITION BY RANGE (id);
CREATE UNLOGGED TABLE parted_1 PARTITION OF parted DEFAULT;
TABLE cdc.uncaptured_tables;
DROP TABLE parted;

-- A table that is disabled meanwhile stays so.
ALTER TABLE merging SET UNLOGGED;
SELECT cdc_disable_table('merging');
ALTER TABLE merging SET LOGGED;
TABLE cdc.uncaptured_tables;

-- The refusals stay for a table in except_tables, and where a user's view would break.
CREATE TABLE guarded (id int PRIMARY KEY);
SELECT cdc_enable_table('guarded');
SELECT refusal('ALTER TABLE guarded SET UNLOGGED');
CREATE TABLE watched (id int PRIMARY KEY, v text);
CREATE VIEW report AS SELECT v FROM ods.watched_live;
SELECT refusal('ALTER TABLE watched DROP v');
