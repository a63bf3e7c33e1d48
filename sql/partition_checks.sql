-- An apply without work doesn't go through a table's partitions each time, and still finds what has broken unseen.
\i sql/include/store.sql
CREATE PROCEDURE unseen(statement text) LANGUAGE plpgsql AS $$
DECLARE
    name text;
BEGIN
    FOR name IN SELECT evtname FROM pg_event_trigger LOOP EXECUTE format('ALTER EVENT TRIGGER %I DISABLE', name); END LOOP;
    EXECUTE statement;
    FOR name IN SELECT evtname FROM pg_event_trigger LOOP EXECUTE format('ALTER EVENT TRIGGER %I ENABLE ALWAYS', name); END LOOP;
END $$;
CREATE TABLE p (id int PRIMARY KEY) PARTITION BY LIST (id);
CREATE TABLE rest PARTITION OF p DEFAULT PARTITION BY LIST (id);
CREATE PROCEDURE add_partitions(first int, last int) LANGUAGE plpgsql AS $$
BEGIN
    FOR n IN first .. last LOOP EXECUTE format('CREATE TABLE p%s PARTITION OF p FOR VALUES IN (%1$s)', n); END LOOP;
END $$;
CREATE FUNCTION triggers_read_by_each_apply() RETURNS numeric LANGUAGE plpgsql AS $$
DECLARE
    before bigint := pg_stat_get_xact_numscans('pg_trigger_tgrelid_tgname_index'::regclass);
BEGIN
    FOR n IN 1 .. 18 LOOP PERFORM cdc_apply(); END LOOP;
    RETURN (pg_stat_get_xact_numscans('pg_trigger_tgrelid_tgname_index'::regclass) - before) / 18.0;
END $$;
CALL add_partitions(1, 12);
SELECT cdc_enable_table('p');
SELECT settle('p');
SELECT triggers_read_by_each_apply() AS few \gset
CALL add_partitions(13, 80);
SELECT settle('p');
SELECT triggers_read_by_each_apply() < 2 * :few AS is_bounded;

-- DDL shows at the next check, also where it is on a table between the source and its leaves.
CREATE VIEW marks AS SELECT DISTINCT reason FROM cdc.stale_marks;
SELECT count(*) FROM cdc_apply();
CALL unseen('ALTER TABLE p7 DISABLE TRIGGER pg_cdc_capture');
SELECT count(*) FROM cdc_apply();
TABLE marks;
ALTER TABLE p7 ENABLE TRIGGER pg_cdc_capture;
SELECT settle('p');
CREATE TABLE p100 (id int PRIMARY KEY);
INSERT INTO p100 VALUES (100);
SELECT count(*) FROM cdc_apply();
SELECT rows_of('ods.p_live');
CALL unseen('ALTER TABLE rest ATTACH PARTITION p100 FOR VALUES IN (100)');
SELECT refusal('TABLE ods.p_live');
SELECT count(*) FROM cdc_apply();
SELECT id FROM ods.p_current;

-- A write to the system catalogs tells no one, and shows within a check for every 16 partitions.
SELECT count(*) FROM cdc_apply();
UPDATE pg_trigger SET tgenabled = 'D' WHERE tgrelid = 'p9'::regclass;
DO $$ BEGIN FOR n IN 1 .. 6 LOOP PERFORM cdc_apply(); END LOOP; END $$;
TABLE marks;
