-- A plain UPDATE or DELETE is captured as it runs, without its trigger.
SET pg_cdc.inline_capture = on;
\i sql/include/store.sql
CREATE TABLE tree (id int PRIMARY KEY, parent int REFERENCES tree ON DELETE CASCADE ON UPDATE CASCADE, v text);
INSERT INTO tree SELECT n, CASE WHEN n > 1000 THEN n - 1000 END, n FROM generate_series(1, 1100) n;
ANALYZE tree;
SELECT cdc_enable_table('tree');
CREATE FUNCTION changing(statement text, OUT trigger_calls text, OUT captured bigint, OUT is_live boolean) LANGUAGE plpgsql AS $$
DECLARE
    plan jsonb;
BEGIN
    captured := (SELECT -count(*) FROM ods_internal.tree__changes);
    EXECUTE 'EXPLAIN (ANALYZE, FORMAT json) ' || statement INTO plan;
    trigger_calls := jsonb_path_query_first(plan, '$[0].Triggers[*] ? (@."Trigger Name" == "pg_cdc_capture").Calls');
    captured := captured + (SELECT count(*) FROM ods_internal.tree__changes);
    is_live := rows_of('ods.tree_live') = rows_of('tree');
END $$;
SELECT * FROM changing('DELETE FROM tree WHERE id = 200');
SELECT * FROM changing('DELETE FROM tree WHERE id BETWEEN 201 AND 250 RETURNING v');
SELECT * FROM changing('DELETE FROM tree WHERE id BETWEEN 251 AND 300');
-- A join offers each row twice. A cascade goes through the trigger, as does a statement whose WITH clause writes.
SELECT * FROM changing('DELETE FROM tree USING generate_series(602, 801) n WHERE id = n / 2');
SELECT * FROM changing('DELETE FROM tree WHERE id <= 50');
SELECT * FROM changing('WITH d AS (DELETE FROM tree WHERE id BETWEEN 401 AND 410 RETURNING 1)
                        DELETE FROM tree WHERE id BETWEEN 401 AND 500 AND (SELECT count(*) FROM d) > 0');
-- A BEFORE trigger spares half the rows, and changes those; a transition table still has the others.
CREATE FUNCTION spare() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF TG_LEVEL = 'STATEMENT' THEN
        RAISE WARNING '% deleted, % of them live', (SELECT count(*) FROM gone),
                                                   (SELECT count(*) FROM gone JOIN ods.tree_live USING (id));
    ELSIF OLD.id % 2 = 0 THEN
        RETURN OLD;
    ELSE
        UPDATE tree SET v = 'spared' WHERE id = OLD.id;
    END IF;
    RETURN NULL;
END $$;
CREATE TRIGGER spare BEFORE DELETE ON tree FOR EACH ROW EXECUTE FUNCTION spare();
CREATE TRIGGER tell AFTER DELETE ON tree REFERENCING OLD TABLE gone EXECUTE FUNCTION spare();
SELECT * FROM changing('DELETE FROM tree WHERE id BETWEEN 501 AND 600');
DROP FUNCTION spare CASCADE;
SELECT refusal('DELETE FROM tree WHERE id > 600 AND 1 / (id - 900) < 1');
SELECT settle('tree'), count(*) FROM ods.tree_live;
-- Rows that are older than a column have its default.
ALTER TABLE tree ADD added int DEFAULT 7;
SELECT * FROM changing('DELETE FROM tree WHERE id BETWEEN 601 AND 700');
SELECT added, count(*) FROM ods.tree_live_history WHERE hdr__deleted AND id BETWEEN 601 AND 700 GROUP BY 1;

-- The same for updates: one row, none changed, many, a join, a cascade, and a WITH clause
SELECT * FROM changing($$UPDATE tree SET v = 'one' WHERE id = 101$$);
SELECT * FROM changing($$UPDATE tree SET v = 'one' WHERE id = 101$$);
SELECT * FROM changing($$UPDATE tree SET v = 'returned' WHERE id = 101 RETURNING v$$);
SELECT * FROM changing($$UPDATE tree SET v = repeat('x', id * 5) WHERE id BETWEEN 101 AND 150$$);
SELECT * FROM changing($$UPDATE tree SET v = n FROM generate_series(202, 241) n WHERE id = n / 2$$);
SELECT * FROM changing($$UPDATE tree SET id = -id WHERE id BETWEEN 51 AND 70$$);
SELECT * FROM changing($$WITH u AS (UPDATE tree SET v = 'first' WHERE id BETWEEN 101 AND 110 RETURNING 1)
                         UPDATE tree SET v = 'second' WHERE id BETWEEN 101 AND 130 AND (SELECT count(*) FROM u) > 0$$);
-- A BEFORE trigger skips some rows, alters the others, and changes the row before.
CREATE FUNCTION meddle() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    IF pg_trigger_depth() = 1 THEN
        UPDATE tree SET v = v || ' again' WHERE id = OLD.id - 1 AND v = 'meddled';
        NEW.v := 'meddled';
    END IF;
    RETURN CASE WHEN OLD.id % 10 > 0 THEN NEW END;
END $$;
CREATE TRIGGER meddle BEFORE UPDATE ON tree FOR EACH ROW EXECUTE FUNCTION meddle();
SELECT * FROM changing($$UPDATE tree SET v = 'asked' WHERE id BETWEEN 801 AND 840$$);
DROP FUNCTION meddle CASCADE;
SELECT id, v FROM ods.tree_changes WHERE id IN (801, 830, 831) ORDER BY id, hdr__change_identifier;
SELECT settle('tree');

-- A row that moves to another partition goes through the trigger.
CREATE TABLE parted (id int PRIMARY KEY) PARTITION BY RANGE (id);
CREATE TABLE low PARTITION OF parted FOR VALUES FROM (0) TO (100);
CREATE TABLE high PARTITION OF parted FOR VALUES FROM (100) TO (200);
INSERT INTO parted VALUES (1), (2);
SELECT cdc_enable_table('parted');
UPDATE parted SET id = 101 WHERE id = 1;
UPDATE low SET id = 3;
SELECT settle('parted'), rows_of('ods.parted_live');

-- A statement that drops its own change table fails, and nothing is lost.
CREATE FUNCTION disable_at(id int) RETURNS int LANGUAGE plpgsql AS $$
BEGIN
    IF id = 3 THEN PERFORM cdc_disable_table('doomed', keep_history => false); END IF;
    RETURN id;
END $$;
CREATE TABLE doomed AS SELECT id, 0 AS v FROM generate_series(1, 5) id;
ALTER TABLE doomed ADD PRIMARY KEY (id);
SELECT cdc_enable_table('doomed');
SELECT regexp_replace(refusal('UPDATE doomed SET v = disable_at(id)'), 'OID \d+', 'OID');
SELECT settle('doomed');

-- A function that reads the live view during the statement sees no half of a change that takes two rows.
SELECT format('CREATE TABLE wide (id int PRIMARY KEY, v text, %s)', string_agg(format('c%s int DEFAULT 0', n), ', ')) AS wide
FROM generate_series(1, 130) n \gset
:wide;
INSERT INTO wide SELECT generate_series(1, 200);
SELECT cdc_enable_table('wide');
CREATE FUNCTION live_rows() RETURNS bigint LANGUAGE plpgsql AS $$ BEGIN RETURN (SELECT count(*) FROM ods.wide_live); END $$;
UPDATE wide SET v = repeat('x', id), c130 = live_rows();
UPDATE wide SET id = -id, c1 = live_rows();
SELECT DISTINCT c130, c1 FROM wide;
SELECT settle('wide');
