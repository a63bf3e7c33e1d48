-- An unchanged large value is stored once. The test large_values has random writes.
\i sql/include/store.sql
CREATE FUNCTION large(seed int) RETURNS text LANGUAGE sql IMMUTABLE
RETURN seed || ' ' || (SELECT string_agg(md5(seed || ':' || i), '') FROM generate_series(1, 3000) i);
CREATE FUNCTION brief(value text) RETURNS text LANGUAGE sql IMMUTABLE
RETURN CASE WHEN value !~ '^\d+ ' THEN value WHEN value = large(split_part(value, ' ', 1)::int) THEN '#' || split_part(value, ' ', 1) END;
CREATE FUNCTION copies(stem text) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    relation regclass;
    total bigint := 0;
    found bigint;
BEGIN
    FOR relation IN SELECT reltoastrelid FROM pg_class WHERE relname LIKE stem || '\_\_%' AND reltoastrelid <> 0 LOOP
        EXECUTE format('SELECT count(DISTINCT chunk_id) FROM %s', relation) INTO found;
        total := total + found;
    END LOOP;
    RETURN total;
END $$;
CREATE FUNCTION story(stem text, key int DEFAULT 1, value text DEFAULT 'doc') RETURNS TABLE (history text, feed text)
LANGUAGE plpgsql AS $$
BEGIN
    RETURN QUERY EXECUTE format($q$SELECT
        (SELECT string_agg(hdr__operation || n || coalesce(brief(%3$s), '~'), ' ' ORDER BY hdr__from_timestamp)
         FROM ods.%1$s_history WHERE id = %2$s),
        (SELECT string_agg("__$operation" || ':' || n || coalesce(brief(%3$s), '~'), ' ' ORDER BY "__$start_lsn", "__$operation")
         FROM cdc.public_%1$s_ct WHERE id = %2$s)$q$, stem, key, value);
END $$;

CREATE TABLE many (id int PRIMARY KEY, n int, doc varchar(200000));
INSERT INTO many VALUES (1, 0, large(1));
SELECT cdc_enable_table('many');
DO $$ BEGIN FOR i IN 1..100 LOOP
    UPDATE many SET n = i;
    COMMIT;
    IF i < 50 THEN PERFORM cdc_apply(); COMMIT; END IF;
END LOOP; END $$;
SELECT settle('many');
SELECT copies('many'), count(*) FILTER (WHERE doc = large(1)) AS versions,
       (SELECT count(*) FROM ods.many_changes WHERE doc = large(1)) AS changes, shape_of('ods.many_history')
FROM ods.many_history;

-- A run ends where its value changes, and covers no NULL of its own.
CREATE TABLE t (id int PRIMARY KEY, n int, doc text, note text);
INSERT INTO t VALUES (1, 0, large(1)), (2, 0, large(2)), (3, 0, large(3));
CREATE ROLE reader;
SELECT cdc_enable_table('t', role_name => 'reader');
GRANT SELECT ON ods_internal.t__prior TO reader;
UPDATE t SET n = 1;
SELECT settle('t');
SELECT now() AS early \gset
UPDATE t SET n = 2, doc = NULL WHERE id = 1;
UPDATE t SET n = 3, doc = large(4) WHERE id = 1;
UPDATE t SET n = 4 WHERE id = 1;
UPDATE t SET n = 5, doc = 'small' WHERE id = 1;
UPDATE t SET n = 6, doc = large(5) WHERE id = 1;
UPDATE t SET n = 7 WHERE id = 1;
DELETE FROM t WHERE id = 2;
SELECT settle('t');
SELECT s.* FROM generate_series(1, 3) id, story('t', id) s;
SET ROLE reader;
SELECT id, brief(doc) FROM ods.t_as_of(:'early') ORDER BY id;
SELECT count(*) AS runs FROM ods_internal.t__values_3;
RESET ROLE;

-- Models, undo and restore read the values.
SELECT cdc_create_dimension('dw.dim_t', 't');
SELECT settle('t');
SELECT string_agg(n || coalesce(brief(doc), '~'), ' ' ORDER BY n) FROM dw.dim_t WHERE id = 1;
SELECT cdc_drop('dw.dim_t', drop_data => true);
SELECT cdc_undo(hdr__lsn) FROM ods.t_changes WHERE hdr__operation = 'D';
SELECT cdc_restore('t', :'early');
SELECT id, n, brief(doc) FROM t ORDER BY id;
SELECT settle('t');
CREATE TABLE told AS SELECT id, s.* FROM generate_series(1, 3) id, story('t', id) s;
CREATE FUNCTION is_as_told(value text DEFAULT 'doc') RETURNS boolean LANGUAGE sql
RETURN (SELECT bool_and((s.history, s.feed) = (told.history, told.feed)) FROM told, story('t', id, value) s);

-- Rewrites and schema changes
VACUUM FULL;
SELECT is_as_told();
ALTER TABLE t RENAME doc TO body;
ALTER TABLE t ALTER body TYPE varchar, ALTER id TYPE bigint, ALTER note TYPE int USING length(note), ADD more int DEFAULT 1;
SELECT is_as_told('body'), shape_of('ods_internal.t__values_3');
SELECT refusal('DROP TABLE ods_internal.t__values_3 CASCADE');
SELECT refusal('ALTER TABLE ods_internal.t__values_3 RENAME body TO other');
SELECT refusal('TRUNCATE ods_internal.t__values_3');
TRUNCATE ods_internal.t__current;
SELECT feed = (SELECT feed FROM told WHERE id = 1) AS same_feed, history FROM story('t', 1, 'body');

-- A conversion sees each row's value, also of another column. Sharing then begins anew.
CREATE TABLE r (id int PRIMARY KEY, n int, doc text, other text);
INSERT INTO r VALUES (1, 0, large(1), large(2));
SELECT cdc_enable_table('r');
UPDATE r SET n = 1;
UPDATE r SET n = 2, doc = NULL;
UPDATE r SET n = 3, doc = large(3);
SELECT settle('r');
UPDATE r SET n = 4;
ALTER TABLE r ALTER doc TYPE bytea USING convert_to(coalesce(doc, 'none'), 'UTF8');
SELECT settle('r');
SELECT * FROM story('r', 1, $$convert_from(doc, 'UTF8')$$) UNION ALL SELECT * FROM story('r', 1, 'other');
ALTER TABLE r ALTER n TYPE text USING n || left(other, 1);
UPDATE r SET n = '5';
ALTER TABLE r DROP other;
UPDATE r SET n = '6';
SELECT settle('r');
SELECT * FROM story('r', 1, 'other');

-- An ignored column is overwritten, and its old value stays only while a change or an older version has it.
CREATE TABLE i (id int PRIMARY KEY, n int, doc text);
INSERT INTO i VALUES (1, 0, large(1));
SELECT cdc_enable_table('i', ignore_changes_to => '{doc}');
UPDATE i SET n = 1;
UPDATE i SET doc = large(2);
UPDATE i SET doc = large(3);
UPDATE i SET n = 2;
SELECT settle('i');
SELECT * FROM story('i');
SELECT cdc_alter('i', 'retention', '0'), cdc_cleanup() > 0 AS has_cleaned;
SELECT *, copies('i') FROM story('i');

-- Each retention leaves what the other still needs.
CREATE TABLE e (id int PRIMARY KEY, n int, doc text);
INSERT INTO e VALUES (1, 0, large(1)), (2, 0, large(2)), (3, 0, large(3));
SELECT cdc_enable_table('e', history_retention => '0');
UPDATE e SET n = 1;
UPDATE e SET doc = large(4) WHERE id = 1;
DELETE FROM e WHERE id > 1;
SELECT settle('e'), cdc_cleanup() > 0 AS has_cleaned;
SELECT s.* FROM generate_series(1, 2) id, story('e', id) s;
SELECT cdc_forget('e', '{3}') > 0 AS has_forgotten;
SELECT id, brief(doc) FROM ods_internal.e__values_3 ORDER BY id;
SELECT cdc_alter('e', 'retention', '0'), cdc_cleanup() > 0 AS has_cleaned;
SELECT *, copies('e') FROM story('e');

-- A forgotten partition leaves its values to the changes that are retained.
CREATE TABLE p (id int PRIMARY KEY, n int, doc text) PARTITION BY LIST (id);
CREATE TABLE p1 PARTITION OF p DEFAULT;
INSERT INTO p VALUES (1, 0, large(1));
SELECT cdc_enable_table('p', on_partition_drop => 'forget');
UPDATE p SET n = 1;
SELECT settle('p');
DROP TABLE p1;
SELECT count(*) > 0 AS has_applied FROM cdc_apply();
SELECT * FROM story('p');
SELECT cdc_alter('p', 'retention', '0'), cdc_cleanup() > 0 AS has_cleaned;
SELECT copies('p');

-- Row security covers the runs.
CREATE TABLE s (id int PRIMARY KEY, n int, doc text);
INSERT INTO s VALUES (1, 0, large(1)), (2, 0, large(2));
ALTER TABLE s ENABLE ROW LEVEL SECURITY;
CREATE POLICY first ON s USING (doc LIKE '1 %');
SELECT cdc_enable_table('s', role_name => 'reader');
UPDATE s SET n = 1;
SELECT settle('s');
GRANT pg_read_all_data TO reader;
SET ROLE reader;
SELECT id, n, brief(doc) FROM ods.s_history ORDER BY id, n;
SELECT count(*) FROM ods_internal.s__values_3;
RESET ROLE;

-- The history needs nothing of the extension.
DROP TABLE told CASCADE;
DROP EXTENSION pg_cdc CASCADE;
SELECT count(*) FILTER (WHERE doc = large(1)) AS versions FROM ods.many_history;
