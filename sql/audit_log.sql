-- cdc_audit_log: its entries from changes and from versions, and its filters.
\i sql/include/store.sql
\i sql/include/audit.sql
CREATE ROLE clerk;
CREATE TABLE item (id int PRIMARY KEY, v text, seen int);
CREATE TABLE note (id int PRIMARY KEY, v text);
INSERT INTO item VALUES (1, 'loaded', 0), (2, 'loaded', 0);
GRANT ALL ON item TO clerk;
SELECT cdc_enable_table('item', ignore_changes_to => '{seen}', live_views => false), cdc_enable_table('note', history => false);

-- The first load is no entry.
SELECT * FROM entries();

-- One transaction in two tables, with several changes of one key by several actors.
BEGIN;
SET LOCAL pg_cdc.actor = 'ann';
UPDATE item SET v = 'a' WHERE id = 1;
INSERT INTO note VALUES (1, NULL);
SET LOCAL pg_cdc.actor = 'bob';
UPDATE item SET v = 'b' WHERE id = 1;
COMMIT;
-- Changes that make no version, a key change, and a key that comes back.
UPDATE item SET seen = 1 WHERE id = 1;
DO $$ BEGIN INSERT INTO item VALUES (9, 'brief', 0); DELETE FROM item WHERE id = 9; END $$;
SET SESSION AUTHORIZATION clerk;
UPDATE item SET id = 0 WHERE id = 2;
RESET SESSION AUTHORIZATION;
INSERT INTO item VALUES (2, 'back', 0);
DELETE FROM note;
SELECT * FROM entries();
SELECT operation, key, login FROM cdc_audit_log(login => 'clerk');
SELECT count(*) AS with_their_own_time FROM cdc_audit_log() WHERE committed_at = cdc_map_lsn_to_time(lsn);
SELECT wrong_filters();

-- Applying changes nothing, and the reader's own uncommitted changes are not there yet.
CREATE TABLE unapplied AS SELECT * FROM cdc_audit_log();
SELECT count(*) FROM cdc_apply();
BEGIN;
DELETE FROM item;
SELECT ARRAY(SELECT a::text FROM cdc_audit_log() a) = ARRAY(SELECT a::text FROM unapplied a) AS is_same;
ROLLBACK;
SELECT wrong_filters();

-- Once the changes have expired, the versions give each transaction's net effect. Later changes follow them: applied
-- ones, and an unapplied one.
CALL expire('item');
CALL expire('note');
UPDATE item SET v = 'c' WHERE id IN (0, 1);
INSERT INTO note VALUES (2, 'kept');
SELECT count(*) FROM cdc_apply();
DELETE FROM item WHERE id = 1;
SELECT * FROM entries();
SELECT wrong_filters();

-- Retained changes outlast their versions. Without either, the oldest version has no old row.
SELECT count(*) FROM cdc_apply();
CALL expire('item', 'history_retention');
SELECT * FROM entries('item');
SELECT wrong_filters();
CALL expire('item');
SELECT * FROM entries('item');
SELECT cdc_drop('item', drop_data => true), cdc_drop('note', drop_data => true);

-- The log of a key is exact in large transactions too: where a version stands for the one change, where it hides
-- several, and after the change table has been rewritten.
CREATE TABLE bulk (id int PRIMARY KEY, v int);
SELECT cdc_enable_table('bulk');
INSERT INTO bulk SELECT n, 0 FROM generate_series(1, 600) n;
UPDATE bulk SET v = 1;
SELECT count(*) FROM cdc_apply();
DO $$ BEGIN UPDATE bulk SET v = 2 WHERE id = 1; UPDATE bulk SET v = 3 WHERE id = 1; END $$;
SELECT count(*) FROM cdc_apply();
SELECT * FROM entries('bulk', '{1}');
DO $$ BEGIN UPDATE bulk SET v = 4; UPDATE bulk SET v = 5 WHERE id = 1; END $$;
SELECT count(*) FROM cdc_apply();
DELETE FROM bulk;
SELECT count(*) FROM cdc_apply();
SELECT * FROM entries('bulk', '{1}');
VACUUM FULL ods_internal.bulk__changes;
SELECT count(*) FROM entries('bulk', '{1}');
-- Change rows that were removed by hand are missed aloud.
DELETE FROM ods_internal.bulk__changes WHERE id = 2;
SELECT count(*) FROM entries('bulk', '{1}');
SELECT cdc_drop('bulk', drop_data => true);

-- Keys are read by their types, and compared by their own equality.
CREATE DOMAIN price AS numeric CHECK (VALUE > 0);
CREATE TABLE "odd table" (v text, "the day" date, amount price, p char(3), PRIMARY KEY (amount, "the day", p));
SELECT cdc_enable_table('"odd table"', capture_instance => 'odd');
INSERT INTO "odd table" VALUES ('one', '2026-02-01', 1.50, 'a'''), ('other', '2026-01-02', 1.50, 'a''');
SELECT count(*) FROM cdc_apply();
SET datestyle = 'ISO, DMY';
SELECT op, key, new_row->>'v' FROM entries('"odd table"', ARRAY['1.5', '01/02/2026', 'a''']);
RESET datestyle;
SELECT count(*) FROM entries('odd', '{-1, 2026-02-01, a}');

-- Wrong arguments.
SELECT refusal('SELECT cdc_audit_log(' || arguments || ')') FROM unnest(ARRAY[
    $$'nothing'$$, $$'unapplied'$$, $$'ods'$$, $$key_values => '{1}'$$, $$'odd', '{1}'$$, $$'odd', '{}'$$,
    $$'odd', '{1, NULL, a}'$$, $$'odd', '{1, soon, a}'$$, $$from_time => '2026-01-02', to_time => '2026-01-01'$$]) arguments;
SELECT (SELECT count(*) FROM cdc_audit_log(lsn => -9223372036854775808)) AS lowest,
       (SELECT count(*) FROM cdc_audit_log(lsn => 9223372036854775807)) AS highest,
       (SELECT count(*) FROM cdc_audit_log(from_time => 'infinity')) AS never,
       (SELECT count(*) FROM cdc_audit_log(from_time => '-infinity', to_time => 'infinity')) AS ever;
SELECT cdc_drop('odd', drop_data => true);

-- A table that is loading, stale, disabled or dropped shows what has been recorded, and so does a compared one.
CREATE TABLE state (id int PRIMARY KEY, v int);
INSERT INTO state VALUES (1, 0);
CREATE VIEW compared AS TABLE state;
SELECT cdc_enable_table('state', initial_load => 'background'),
       cdc_enable_table('compared', capture => 'compare', key_columns => '{id}');
UPDATE state SET v = 1;
SELECT state, (SELECT count(*) FROM entries('state', '{1}')) FROM cdc.status WHERE name = 'public_state';
SELECT count(*) FROM cdc_apply();
ALTER TABLE state DISABLE TRIGGER ALL;
UPDATE state SET v = 2;
SELECT state, (SELECT count(*) FROM entries('state', '{1}')) FROM cdc.status WHERE name = 'public_state';
ALTER TABLE state ENABLE TRIGGER ALL;
SELECT cdc_enable_table('state', initial_load => 'background');
SELECT count(*) FROM cdc_apply();
INSERT INTO state VALUES (2, 0);
SELECT cdc_reload('compared');
SELECT cdc_disable_table('compared');
DROP TABLE state CASCADE;
SELECT * FROM entries();
SELECT wrong_filters();

-- A partition has no log of its own.
CREATE TABLE parted (id int PRIMARY KEY) PARTITION BY RANGE (id);
CREATE TABLE one_part PARTITION OF parted DEFAULT;
SELECT cdc_enable_table('parted');
SELECT refusal($$SELECT cdc_audit_log('one_part')$$);
