-- The tables that appear in a followed schema are captured from the commit at which they have a key.
\i sql/include/store.sql
\i sql/include/following.sql
CREATE SCHEMA app CREATE TABLE first (id int PRIMARY KEY) CREATE TABLE session (id int PRIMARY KEY);
CREATE SCHEMA elsewhere CREATE TABLE stray (id int PRIMARY KEY);
SET search_path = app, public, test;
SELECT refusal($$SELECT cdc_enable_schema('cdc', follow => true)$$);
SELECT refusal($$SELECT cdc_enable_schema('app', except_tables => '{elsewhere.stray}')$$);
SELECT * FROM cdc_enable_schema('app', follow => true, except_tables => '{Session, app.cache}', excluded_columns => '{password}');
SELECT schema_name, except_tables, arguments ->> 'excluded_columns' AS excluded FROM cdc.followed_schemas;

-- With a key from the start. An excluded column stays out also if it comes later.
CREATE TABLE account (id int PRIMARY KEY, name text);
INSERT INTO account VALUES (1, 'Ann');
ALTER TABLE account ADD password text;
SELECT versions('ods.account_live_history');

-- The first versions are the rows that the transaction leaves, at its commit time. Savepoints count.
BEGIN;
UPDATE account SET name = 'Anne';
CREATE TABLE seeded (id int PRIMARY KEY, v text);
INSERT INTO seeded VALUES (1, 'a'), (2, 'b');
UPDATE seeded SET v = 'c' WHERE id = 1;
SAVEPOINT s;
CREATE TABLE undone (id int PRIMARY KEY);
DELETE FROM seeded;
ROLLBACK TO s;
CREATE TABLE passing (id int PRIMARY KEY);
DROP TABLE passing;
COMMIT;
SELECT versions('ods.seeded_history');
SELECT s.hdr__from_timestamp = a.hdr__from_timestamp AS together FROM ods.seeded_live s JOIN ods.account_live a USING (id);

BEGIN ISOLATION LEVEL REPEATABLE READ;
CREATE TABLE repeatable AS SELECT 1 AS id;
ALTER TABLE repeatable ADD PRIMARY KEY (id);
COMMIT;
SELECT settle('repeatable');

-- Not yet, or never
CREATE TABLE keyless (id int NOT NULL);
CREATE TABLE copied AS TABLE seeded;
CREATE UNLOGGED TABLE scratch (id int PRIMARY KEY);
CREATE TABLE reserved (id int PRIMARY KEY, hdr__lsn int);
CREATE TABLE cache (id int PRIMARY KEY);
CREATE TEMPORARY TABLE fleeting (id int PRIMARY KEY);
CREATE VIEW a_view AS TABLE seeded;
BEGIN;
CREATE TABLE extensions_own (id int PRIMARY KEY);
ALTER EXTENSION plpgsql ADD TABLE extensions_own;
COMMIT;
SELECT cdc_create_dimension('app.dim_seeded', 'seeded');
ALTER TABLE dim_seeded SET (fillfactor = 90);
TABLE cdc.uncaptured_tables;

CREATE UNIQUE INDEX ON keyless (id);
ALTER TABLE copied ADD PRIMARY KEY (id);
ALTER TABLE scratch SET LOGGED;
ALTER TABLE reserved RENAME hdr__lsn TO lsn;
ALTER TABLE elsewhere.stray SET SCHEMA app;
TABLE cdc.uncaptured_tables;
SELECT settle('copied');

-- A partition is captured with its parent, also one that began as a table. A detached one is left alone.
CREATE TABLE event (id int PRIMARY KEY) PARTITION BY RANGE (id);
CREATE TABLE event_1 PARTITION OF event FOR VALUES FROM (0) TO (10);
CREATE TABLE event_2 (LIKE event INCLUDING ALL);
INSERT INTO event_2 VALUES (11);
ALTER TABLE event ATTACH PARTITION event_2 FOR VALUES FROM (10) TO (20);
INSERT INTO event VALUES (1), (12);
SELECT settle('event');
SELECT versions('ods.event_2_history');
ALTER TABLE event DETACH PARTITION event_1;

-- What a user has disabled stays so, also when the call is repeated.
SELECT cdc_disable_table('first'), cdc_disable_table('copied', keep_history => false), cdc_drop('scratch');
ALTER TABLE first ADD v int;
ALTER TABLE copied ADD w int;
ALTER TABLE scratch ADD v int;
SELECT * FROM cdc_enable_schema('app', follow => true, excluded_columns => '{password}') WHERE skipped IS NOT NULL;
SELECT cdc_enable_table('copied');
TABLE captured;

-- Only except_tables can change.
SELECT refusal($$SELECT cdc_enable_schema('app', follow => true)$$);
SELECT * FROM cdc_enable_schema('app', except_tables => '{session}', excluded_columns => '{password}')
WHERE source::text IN ('cache', 'session');

-- A table that comes back in a later transaction continues its history.
DROP TABLE seeded CASCADE;
CREATE TABLE seeded (id int NOT NULL, v text);
INSERT INTO seeded VALUES (1, 'd');
ALTER TABLE seeded ADD PRIMARY KEY (id);
SELECT settle('seeded');
SELECT versions('ods.seeded_history');

-- The dump of a captured table brings its triggers along.
BEGIN;
CREATE TABLE restored (id int NOT NULL);
INSERT INTO restored VALUES (1);
ALTER TABLE restored ADD PRIMARY KEY (id);
SELECT replace(pg_get_triggerdef(oid), 'app.stray', 'app.restored') FROM pg_trigger
WHERE tgrelid = 'stray'::regclass ORDER BY tgname \gexec
COMMIT;
INSERT INTO restored VALUES (2);
SELECT versions('ods.restored_live_history');

-- Another instance has the default names.
DROP TABLE keyless;
CREATE TABLE keyless (code text PRIMARY KEY);
SELECT * FROM captured WHERE name LIKE 'app_keyless%';
SELECT shape_of('ods.keyless_2_live');

-- Following goes along with a schema's name, and ends on request.
ALTER SCHEMA app RENAME TO renamed;
CREATE SCHEMA app CREATE TABLE namesake (id int PRIMARY KEY);
CREATE TABLE renamed.later (id int PRIMARY KEY);
SELECT count(*) FROM cdc_enable_schema('renamed', follow => false, excluded_columns => '{password}');
CREATE TABLE renamed.too_late (id int PRIMARY KEY);
SELECT * FROM captured WHERE name ~ 'namesake|late';
TABLE cdc.uncaptured_tables;

-- It also ends with the schema, and with cdc_disable_db.
SELECT * FROM cdc_enable_schema('app', follow => true);
CREATE TABLE app.keyless (id int);
DROP SCHEMA app CASCADE;
SELECT (SELECT count(*) FROM cdc.follows) AS follows, (SELECT count(*) FROM cdc.skipped_tables) AS skipped;
SELECT * FROM cdc_enable_schema('elsewhere', follow => true);
SELECT cdc_disable_db();
CREATE TABLE elsewhere.last (id int PRIMARY KEY);
SELECT * FROM captured WHERE state <> 'disabled';
