-- Capture moves to a table that takes the name of a captured one.
\i sql/include/store.sql
\i sql/include/instants.sql
CREATE VIEW test.sources AS SELECT name, source, state FROM cdc.status WHERE kind = 'table' ORDER BY name;

-- dbt's swap, with unapplied changes, a model, a consumer and a view. Of the writes to the old table only the one
-- before its renaming counts.
CREATE TABLE x (id int PRIMARY KEY, v text);
INSERT INTO x VALUES (1, 'a'), (2, 'b'), (3, 'c');
SELECT cdc_enable_table('x'), cdc_create_dimension('dim_x', 'x');
SELECT FROM cdc_create_consumer('reader', '{x}');
CREATE VIEW mine AS SELECT id, v FROM ods.x_live;
UPDATE x SET v = 'b2' WHERE id = 2;
SELECT remember('x');
BEGIN;
CREATE TABLE x__dbt_tmp AS SELECT id, v FROM x WHERE id < 3;
UPDATE x SET v = 'a2' WHERE id = 1;
ALTER TABLE x RENAME TO x__dbt_backup;
DELETE FROM x__dbt_backup;
ALTER TABLE x__dbt_tmp RENAME TO x;
INSERT INTO x VALUES (4, 'd');
ALTER TABLE x ADD PRIMARY KEY (id);
COMMIT;
SELECT refusal('TABLE mine'), refusal('TABLE ods.x_current'), refusal('SELECT ods.x_as_of(now())'), past('x');
INSERT INTO x__dbt_backup VALUES (9, 'not captured');
SELECT count(*) FROM pg_trigger WHERE tgrelid = 'x__dbt_backup'::regclass;
DROP TABLE x__dbt_backup CASCADE;
SELECT settle('x'), past('x');
UPDATE x SET v = 'd2' WHERE id = 4;
SELECT settle('x'), shape_of('ods.x_history'), rows_of('mine'), (SELECT count(*) FROM cdc_verify('dim_x'));
SELECT versions('ods.x_history');
SELECT id, string_agg(v, ' ' ORDER BY x_key) FROM dim_x WHERE x_key > 0 GROUP BY 1 ORDER BY 1;
SELECT count(*) FROM cdc_next_range('reader') r, cdc.fn_cdc_get_all_changes_public_x(r.from_lsn, r.to_lsn);
SELECT FROM cdc_drop('reader');

-- DROP and CREATE, in a prepared transaction
BEGIN;
DROP TABLE x;
CREATE TABLE x (id int PRIMARY KEY, v text);
INSERT INTO x VALUES (1, 'a'), (5, 'e');
PREPARE TRANSACTION 'swap';
COMMIT PREPARED 'swap';
SELECT settle('x'), past('x');

-- A table that comes from another schema, and a whole schema that does
CREATE SCHEMA next;
CREATE SCHEMA attic;
CREATE TABLE next.x AS SELECT 1 AS id, text 'from next' AS v;
ALTER TABLE next.x ADD PRIMARY KEY (id);
BEGIN;
ALTER TABLE x SET SCHEMA attic;
ALTER TABLE next.x SET SCHEMA public;
COMMIT;
SELECT settle('x'), rows_of('ods.x_current');
SELECT cdc_enable_table('attic.x', view_name => 'ax');
CREATE TABLE next.x (id int PRIMARY KEY, v text);
BEGIN;
ALTER SCHEMA attic RENAME TO cellar;
ALTER SCHEMA next RENAME TO attic;
COMMIT;
SELECT settle('attic.x', 'ax'), rows_of('ods.ax_current');
SELECT FROM cdc_drop('attic_x', drop_data => true);

-- A swap that is rolled back, a plain rename, and a name that a later transaction takes
BEGIN;
SAVEPOINT s;
ALTER TABLE x RENAME TO y;
CREATE TABLE x (LIKE y INCLUDING ALL);
ROLLBACK TO s;
INSERT INTO x VALUES (2, 'kept');
COMMIT;
SELECT settle('x');
ALTER TABLE x RENAME TO y;
CREATE TABLE x (LIKE y INCLUDING ALL);
TABLE sources;
DROP TABLE x;
ALTER TABLE y RENAME TO x;

-- cdc_enable_table on the new table, as in a post-hook. Under another name it begins another history.
BEGIN;
ALTER TABLE x RENAME TO y;
CREATE TABLE x (LIKE y INCLUDING ALL);
SELECT cdc_enable_table('x');
INSERT INTO x VALUES (6, 'f');
COMMIT;
SELECT settle('x'), rows_of('ods.x_current');
DROP TABLE y;
BEGIN;
ALTER TABLE x RENAME TO y;
CREATE TABLE x (LIKE y INCLUDING ALL);
SELECT cdc_enable_table('x', capture_instance => 'second', view_name => 'second');
COMMIT;
TABLE sources;

-- Two captured tables trade names. Then one replaces the other, whose own instance ends.
INSERT INTO x VALUES (7, 'g');
BEGIN;
ALTER TABLE x RENAME TO z;
ALTER TABLE y RENAME TO x;
ALTER TABLE z RENAME TO y;
COMMIT;
SELECT settle('x', 'second'), settle('y', 'x'), rows_of('ods.second_current'), rows_of('ods.x_current');
BEGIN;
DROP TABLE y;
ALTER TABLE x RENAME TO y;
COMMIT;
SELECT settle('y', 'x'), rows_of('ods.x_current'), rows_of('ods.second_current');
TABLE sources;
SELECT FROM cdc_drop('second', drop_data => true);
ALTER TABLE y RENAME TO x;

-- Another key, another owner, a table that can't be captured, and an instance that was disabled
CREATE ROLE regress_other;
BEGIN; ALTER TABLE x RENAME TO y; CREATE TABLE x (id int, v text PRIMARY KEY); COMMIT;
DROP TABLE x;
BEGIN; ALTER TABLE y RENAME TO x; CREATE TABLE y (LIKE x INCLUDING ALL); ALTER TABLE y OWNER TO regress_other; COMMIT;
DROP TABLE y;
BEGIN; ALTER TABLE x RENAME TO y; CREATE UNLOGGED TABLE x (id int PRIMARY KEY); COMMIT;
DROP TABLE x;
ALTER TABLE y RENAME TO x;
SELECT settle('x');
BEGIN; ALTER TABLE x RENAME TO y; SELECT FROM cdc_disable_table('y'); CREATE TABLE x (LIKE y INCLUDING ALL); COMMIT;
TABLE sources;
DROP TABLE x, y;
CREATE TABLE x (id int PRIMARY KEY, v text);
INSERT INTO x VALUES (1, 'again');
SELECT cdc_enable_table('x');

-- The key comes in a later transaction, after the backup has gone.
BEGIN; ALTER TABLE x RENAME TO y; CREATE TABLE x AS SELECT 2 AS id, text 'keyless' AS v; COMMIT;
DROP TABLE y;
ALTER TABLE x ADD PRIMARY KEY (id);
SELECT settle('x'), past('x'), (SELECT count(*) FROM cdc.former_names);

-- Other columns and types. A view of a column that is gone keeps the table stale, and fails neither swap nor write.
SELECT FROM cdc_drop('dim_x', drop_data => true);
BEGIN; DROP TABLE x; CREATE TABLE x (id bigint PRIMARY KEY, w int); INSERT INTO x VALUES (2, 20); COMMIT;
INSERT INTO x VALUES (3, 30);
SELECT refusal($$SELECT cdc_apply('x')$$);
DROP VIEW mine;
SELECT settle('x');
SELECT shape_of('ods.x_current'), shape_of('ods.x_history');
UPDATE x SET w = 31 WHERE id = 3;
SELECT settle('x');
SELECT * FROM versions('ods.x_history') OFFSET 1 LIMIT 2;

-- Columns in another order. What either table's instance excluded stays out.
CREATE TABLE person (id int PRIMARY KEY, name text, secret text);
CREATE TABLE person_new (pin text, secret text, name text, id int PRIMARY KEY);
SELECT cdc_enable_table('person', excluded_columns => '{secret}'), cdc_enable_table('person_new', excluded_columns => '{pin}');
BEGIN; DROP TABLE person; ALTER TABLE person_new RENAME TO person; COMMIT;
INSERT INTO person VALUES ('1234', 'hush', 'Ann', 1);
SELECT FROM cdc_apply('public_person');
SELECT shape_of('ods.person_history'), rows_of('ods.person_live');

-- Partitioning by time: the old table becomes a partition, and the key gains the time.
CREATE TABLE event (id int PRIMARY KEY, day date NOT NULL, v text);
INSERT INTO event VALUES (1, '2020-01-01', 'a'), (2, '2020-01-02', 'b');
SELECT cdc_enable_table('event');
UPDATE event SET day = '2020-01-03' WHERE id = 2;
SELECT remember('event');
BEGIN;
ALTER TABLE event RENAME TO event_old;
ALTER TABLE event_old DROP CONSTRAINT event_pkey;
CREATE TABLE event (id int, day date, v text, PRIMARY KEY (id, day)) PARTITION BY RANGE (day);
ALTER TABLE event ATTACH PARTITION event_old FOR VALUES FROM (MINVALUE) TO ('2021-01-01');
CREATE TABLE event_new PARTITION OF event DEFAULT;
COMMIT;
INSERT INTO event VALUES (1, '2021-01-01', 'c'), (3, '2020-01-01', 'd');
SELECT key_of('public_event'), settle('event'), past('event');
DROP TABLE event_new;
SELECT settle('event');
SELECT versions('ods.event_history', 'id, day');

-- A large store is converted by the apply, and the writes until then are found by comparing.
CREATE TABLE big (id int PRIMARY KEY, part int NOT NULL DEFAULT 1, pad text);
INSERT INTO big SELECT i, 1, repeat('x', 1500) FROM generate_series(1, 3000) i;
SELECT cdc_enable_table('big');
BEGIN;
ALTER TABLE big RENAME TO big_old;
CREATE TABLE big (LIKE big_old, PRIMARY KEY (id, part)) PARTITION BY LIST (part);
CREATE TABLE big_all PARTITION OF big DEFAULT;
INSERT INTO big TABLE big_old;
COMMIT;
BEGIN;
INSERT INTO big VALUES (1, 2, 'twin');
SELECT count(*) FROM pg_locks WHERE pid = pg_backend_pid() AND relation::regclass::text LIKE '%big__changes';
COMMIT;
SELECT key_of('public_big');
SELECT settle('big');
SELECT key_of('public_big'), (SELECT count(*) FROM ods.big_history), (SELECT count(*) FROM cdc.awaited);

-- A small table's difference is recorded by the swap itself, so no swap is missed and the past is right at once.
CREATE TABLE mart (id int PRIMARY KEY, v text);
INSERT INTO mart VALUES (1, 'a');
SELECT cdc_enable_table('mart');
BEGIN; DROP TABLE mart; CREATE TABLE mart AS SELECT 1 AS id, text 'b' AS v; ALTER TABLE mart ADD PRIMARY KEY (id); COMMIT;
SELECT clock_timestamp() AS after_small \gset
BEGIN;
DROP TABLE mart;
CREATE TABLE mart (id int PRIMARY KEY, v text);
INSERT INTO mart VALUES (1, 'c');
SELECT cdc_enable_table('mart');
COMMIT;
SELECT rows_of('ods.mart_live');

-- Where the next apply records it, the time until then is unknown, and doesn't show the old table's rows.
BEGIN ISOLATION LEVEL REPEATABLE READ;
ALTER TABLE mart RENAME TO mart_old;
CREATE TABLE mart (LIKE mart_old INCLUDING ALL);
COMMIT;
SELECT clock_timestamp() AS while_stale \gset
SELECT settle('mart'), versions('ods.mart_history');
SELECT FROM cdc_set_as_of(:'after_small');
TABLE mart;
SELECT FROM cdc_set_as_of(:'while_stale');
\set VERBOSITY terse
TABLE mart;
\set VERBOSITY default
SELECT FROM cdc_set_as_of(NULL);

-- A large history whose key has another kind of type stays with the old table, and loses none of its writes.
BEGIN;
ALTER TABLE big RENAME TO big_kept;
DELETE FROM big_kept WHERE id = 2;
CREATE TABLE big (id uuid, part int, PRIMARY KEY (id, part));
COMMIT;
SELECT settle('big_kept', 'big');

-- Under capture => 'compare', views and tables without constraints
CREATE VIEW report AS SELECT 1 AS id, 10 AS total;
SELECT cdc_enable_table('report', capture => 'compare', key_columns => '{id}');
BEGIN;
CREATE VIEW report__dbt_tmp AS SELECT 1 AS id, 11 AS total;
ALTER TABLE report RENAME TO report__dbt_backup;
ALTER VIEW report__dbt_tmp RENAME TO report;
COMMIT;
DROP VIEW report__dbt_backup;
SELECT settle('report');
BEGIN; DROP VIEW report; SELECT 1 AS id, 12 AS total INTO report; COMMIT;
SELECT settle('report');
SELECT versions('ods.report_history');

-- The new table's policies apply. Where it lacks the old one's row security, nobody sees more than before.
CREATE TABLE note (id int PRIMARY KEY, who text);
INSERT INTO note VALUES (1, 'regress_other'), (2, 'someone');
SELECT cdc_enable_table('note', role_name => 'regress_other');
BEGIN;
ALTER TABLE note RENAME TO note_old;
CREATE TABLE note (LIKE note_old INCLUDING ALL);
INSERT INTO note TABLE note_old;
ALTER TABLE note ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON note USING (who = current_user);
COMMIT;
SET ROLE regress_other;
SELECT id FROM ods.note_history;
RESET ROLE;
BEGIN; DROP TABLE note; CREATE TABLE note (LIKE note_old INCLUDING ALL); INSERT INTO note TABLE note_old; COMMIT;
SELECT settle('note');
SET ROLE regress_other;
SELECT id FROM ods.note_history;
RESET ROLE;
ALTER TABLE note ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON note USING (who = current_user);
SET ROLE regress_other;
SELECT id FROM ods.note_history;
RESET ROLE;
ALTER TABLE note DISABLE ROW LEVEL SECURITY;
SET ROLE regress_other;
SELECT id FROM ods.note_history ORDER BY 1;
RESET ROLE;

-- An owner without special rights swaps a table whose first load is still to come.
GRANT CREATE ON SCHEMA public TO regress_other;
SET ROLE regress_other;
CREATE TABLE own (id int PRIMARY KEY, v int NOT NULL);
SELECT cdc_enable_table('own', initial_load => 'background');
BEGIN; DROP TABLE own; CREATE TABLE own (id int, w int, PRIMARY KEY (id, w)); INSERT INTO own VALUES (1, 1), (1, 2); COMMIT;
SELECT FROM cdc_apply('own');
SELECT key_of('public_own'), rows_of('ods.own_live');
RESET ROLE;

-- In a followed schema the new table has been captured under its temporary name, and the backup is left alone.
CREATE OR REPLACE VIEW test.sources AS SELECT name, source, state FROM cdc.status WHERE name LIKE 'app%' ORDER BY name;
CREATE SCHEMA app;
SELECT FROM cdc_enable_schema('app', follow => true);
CREATE TABLE app.m (id int PRIMARY KEY, v text);
INSERT INTO app.m VALUES (1, 'a');
CREATE TABLE app.m_tmp (LIKE app.m INCLUDING ALL);
INSERT INTO app.m_tmp VALUES (1, 'b');
BEGIN; ALTER TABLE app.m RENAME TO m_backup; ALTER TABLE app.m_tmp RENAME TO m; COMMIT;
SELECT settle('app.m', 'm');
TABLE sources;

-- There the name may be taken later, after a rename or a drop. The renamed table is then captured anew.
ALTER TABLE app.m RENAME TO kept;
CREATE TABLE app.m (LIKE app.kept INCLUDING ALL);
SELECT settle('app.m', 'm'), settle('app.kept', 'kept');
TABLE sources;
DROP TABLE app.m;
CREATE TABLE app.m (id int PRIMARY KEY);
INSERT INTO app.m VALUES (1);
SELECT settle('app.m', 'm');
SELECT versions('ods.m_history');

-- But not if that would capture what was excluded.
SELECT FROM cdc_alter('app.kept', 'excluded_columns', '{v}');
ALTER TABLE app.kept RENAME TO private;
CREATE TABLE app.kept (id int PRIMARY KEY);
SELECT * FROM cdc.uncaptured_tables WHERE source = 'app.private'::regclass;
