-- Writers leave out the large values that the store already has. No reader may be able to tell.
\i sql/include/store.sql
CREATE FUNCTION large(seed int) RETURNS text LANGUAGE sql IMMUTABLE
RETURN seed || ' ' || (SELECT string_agg(md5(seed || ':' || i), '') FROM generate_series(1, 70) i);
CREATE FUNCTION brief(value text) RETURNS text LANGUAGE sql IMMUTABLE
RETURN CASE WHEN value = large(split_part(value, ' ', 1)::int) THEN 'large ' || split_part(value, ' ', 1) ELSE value END;

CREATE TABLE t (id int PRIMARY KEY, n int, doc text);
ALTER TABLE t ALTER doc SET STORAGE external;
INSERT INTO t SELECT i, 0, large(i) FROM generate_series(1, 3) i;
SELECT cdc_enable_table('t');
CREATE VIEW stored AS
SELECT hdr__operation, id, n, brief(doc) AS doc, brief(hdr__old_3) AS old_doc, hdr__omitted
FROM ods_internal.t__changes ORDER BY hdr__tx, hdr__sequence;
CREATE VIEW feed AS
SELECT "__$operation", "__$update_mask", id, n, brief(doc) FROM cdc.public_t_ct
ORDER BY "__$start_lsn", "__$seqval", "__$operation";

UPDATE t SET n = 1 WHERE id = 1;
UPDATE t SET doc = large(10) WHERE id = 1;
UPDATE t SET n = 2 WHERE id = 1;
DELETE FROM t WHERE id = 2;
-- Only a row's first change in a transaction can lean on the store.
BEGIN;
UPDATE t SET n = 1 WHERE id = 3;
SELECT id, n, brief(doc) FROM ods.t_live ORDER BY id;
UPDATE t SET n = 2 WHERE id = 3;
COMMIT;
TABLE stored;
SELECT cdc_scan() > 0 AS published;
TABLE feed;
-- A range that starts after the change that brought the value.
SELECT id, n, brief(doc) FROM cdc.public_t_ct
WHERE "__$start_lsn" = (SELECT start_lsn FROM cdc.lsn_time_mapping ORDER BY 1 DESC OFFSET 2 LIMIT 1);

-- The feed outlives the history.
CREATE TABLE feed_before AS TABLE feed;
SELECT settle('t');
TABLE stored;
DELETE FROM ods_internal.t__prior;
(TABLE feed EXCEPT ALL TABLE feed_before) UNION ALL (TABLE feed_before EXCEPT ALL TABLE feed);

-- Nothing is left out while the store may lack a row: when it is stale, or before its first load.
ALTER TABLE t DISABLE TRIGGER pg_cdc_capture;
UPDATE t SET doc = large(20) WHERE id = 1;
ALTER TABLE t ENABLE ALWAYS TRIGGER pg_cdc_capture;
UPDATE t SET n = 3 WHERE id = 1;
SELECT * FROM stored WHERE n = 3;
SELECT settle('t');
CREATE TABLE later (LIKE t INCLUDING ALL);
INSERT INTO later TABLE t;
SELECT cdc_enable_table('later', initial_load => 'background');
DELETE FROM later WHERE id = 1;
SELECT brief(doc), hdr__omitted FROM ods_internal.later__changes;
SELECT count(*) > 0 AS loaded FROM cdc_apply();
SELECT hdr__operation, brief(doc) FROM ods.later_history WHERE id = 1 ORDER BY hdr__from_timestamp;

-- Changes that move when they are made whole are still found through their commit row's pages. Published tables
-- share no values.
CREATE TABLE p (LIKE t INCLUDING ALL);
INSERT INTO p SELECT i, 0, large(i) FROM generate_series(100, 399) i;
SELECT cdc_enable_table('p');
SET client_min_messages = error;
CREATE PUBLICATION p FOR TABLE ods_internal.p__current;
SET client_min_messages = warning;
SELECT settle('p');
UPDATE p SET n = 4;
SELECT settle('p');
SELECT count(doc) AS changes, count(*) FILTER (WHERE NOT EXISTS (
           SELECT FROM generate_series(1, cardinality(c.pages), 2) i
           WHERE (r.ctid::text::point)[0] - c.pages[i] BETWEEN 0 AND c.pages[i + 1] - 1)) AS unlisted
FROM ods_internal.p__changes r JOIN cdc.commits c ON c.tx = r.hdr__tx WHERE n = 4;

-- A row that is frozen as it is copied in is still this transaction's own.
BEGIN;
TRUNCATE later;
COPY later FROM PROGRAM $$printf '2\t0\t%05000d\n4\t0\t%05000d\n' 2 4$$ (FREEZE);
UPDATE later SET n = 1;
COMMIT;
SELECT id, n, length(doc) FROM ods.later_live ORDER BY id;
SELECT settle('later');

-- The column that keeps what a new type loses gets the omitted values too.
CREATE TABLE retyped (LIKE t INCLUDING ALL);
INSERT INTO retyped SELECT i, 0, large(i) FROM generate_series(1, 3) i;
SELECT cdc_enable_table('retyped');
UPDATE retyped SET n = 1 WHERE id = 1;
DELETE FROM retyped WHERE id = 2;
UPDATE retyped SET doc = large(9) WHERE id = 3;
ALTER TABLE retyped ALTER doc TYPE varchar(3) USING left(doc, 3);
SELECT settle('retyped');
SELECT "__$operation", id, n, doc, brief(doc__4) FROM cdc.public_retyped_ct ORDER BY id, 1;

-- The same random writes go to a table whose values stay in their rows, and to one where they don't.
CREATE SEQUENCE draws;
CREATE FUNCTION pick(n int) RETURNS int LANGUAGE sql RETURN ('x' || left(md5(nextval('draws')::text), 7))::bit(28)::int % n;
CREATE FUNCTION random_write() RETURNS text LANGUAGE sql RETURN CASE pick(10)
    WHEN 0 THEN format('DELETE FROM ~ WHERE id = %s', pick(6))
    WHEN 1 THEN format('UPDATE ~ SET id = %s WHERE id = %s AND NOT EXISTS (SELECT FROM ~ WHERE id = %1$s)', pick(6), pick(6))
    WHEN 2 THEN format('UPDATE ~ SET a = large(nullif(%s, 0)) WHERE id %% 2 = %s', pick(4), pick(2))
    WHEN 3 THEN format('UPDATE ~ SET b = large(%s), n = n + 1 WHERE id = %s', pick(3), pick(6))
    WHEN 4 THEN CASE WHEN pick(5) = 0 THEN 'TRUNCATE ~' ELSE 'UPDATE ~ SET a = b, b = a' END
    WHEN 5 THEN format('UPDATE ~ SET n = -1 WHERE id = %s', pick(6))
    WHEN 6 THEN format('UPDATE ~ SET n = n + 1 WHERE id < %s', pick(7))
    WHEN 7 THEN format('UPDATE ~ SET n = n + 1, b = b || '''' WHERE id = %s', pick(6))
    ELSE format('INSERT INTO ~ (id, n, a, b) VALUES (%s, 0, large(%s), large(%s)) ON CONFLICT DO NOTHING', pick(6), pick(3), pick(3)) END;

-- It fires before the capture trigger, so a row's second change is recorded before its first.
CREATE FUNCTION overtake() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('UPDATE %I SET n = 0, a = large(7) WHERE id = $1', TG_TABLE_NAME) USING NEW.id;
    RETURN NULL;
END $$;

CREATE FUNCTION differences(query text) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    result bigint;
BEGIN
    EXECUTE format('SELECT count(*) FROM ((%s EXCEPT ALL %s) UNION ALL (%2$s EXCEPT ALL %1$s)) d',
                   replace(query, '~', 'inside'), replace(query, '~', 'outside')) INTO result;
    RETURN result;
END $$;

CREATE PROCEDURE run(padding int, options text) LANGUAGE plpgsql AS $$
DECLARE
    name text;
    write text;
    lsn bigint;
    omitted bigint := 0;
BEGIN
    FOREACH name IN ARRAY ARRAY['inside', 'outside'] LOOP
        EXECUTE format('CREATE TABLE %I (id int PRIMARY KEY, n int, a text, %s b text)', name,
                       (SELECT string_agg(format('p%s bool, ', i), '') FROM generate_series(1, padding) i));
        EXECUTE format('ALTER TABLE %I ALTER a SET STORAGE %s, ALTER b SET STORAGE %2$s', name,
                       CASE name WHEN 'inside' THEN 'main' ELSE 'external' END);
        EXECUTE format('CREATE TRIGGER overtake AFTER UPDATE ON %I FOR EACH ROW WHEN (NEW.n = -1) EXECUTE FUNCTION overtake()', name);
        EXECUTE format('SELECT cdc_enable_table(%L, %s)', name, options);
    END LOOP;
    COMMIT;
    FOR i IN 1..120 LOOP
        FOR step IN 0..pick(3) LOOP
            write := random_write();
            EXECUTE replace(write, '~', 'inside');
            EXECUTE replace(write, '~', 'outside');
        END LOOP;
        ASSERT differences('SELECT id, n, a, b FROM ods.~_live') = 0, format('live in transaction %s', i);
        COMMIT;
        IF pick(6) = 0 THEN
            omitted := omitted + (SELECT count(hdr__omitted) FROM ods_internal.outside__changes);
            PERFORM cdc_apply();
            COMMIT;
        END IF;
        lsn := cdc_scan();
        ASSERT differences(format('SELECT "__$operation", "__$update_mask", id, n, a, b FROM cdc.public_~_ct WHERE "__$start_lsn" >= %s',
                                  (SELECT min(start_lsn) FROM (SELECT start_lsn FROM cdc.lsn_time_mapping
                                                               ORDER BY 1 DESC LIMIT 1 + pick(8)) recent))) = 0,
               format('feed after transaction %s', i);
        COMMIT;
    END LOOP;
    ASSERT omitted > 50 AND NOT EXISTS (SELECT FROM ods_internal.inside__changes WHERE hdr__omitted IS NOT NULL);
    ASSERT settle('outside') = 'ok';
    ASSERT differences('SELECT "__$start_lsn", "__$operation", id, n, a, b FROM cdc.public_~_ct') = 0;
    ASSERT options ~ 'history' OR differences('SELECT hdr__lsn, hdr__changed_columns, id, n, a, b FROM ods.~_history WHERE hdr__operation <> ''L''') = 0;
    PERFORM cdc_disable_table('inside', keep_history => false), cdc_disable_table('outside', keep_history => false);
    DROP TABLE inside, outside;
END $$;
CALL run(0, 'live_views => true');
CALL run(0, 'history => false');
CALL run(0, $$ignore_changes_to => '{a}'$$);
-- Too wide for a change to hold its old values in the same row.
CALL run(130, 'live_views => true');
-- The store compresses these too well to share them, so apply writes them into the changes.
CREATE OR REPLACE FUNCTION large(seed int) RETURNS text LANGUAGE sql IMMUTABLE
RETURN seed || repeat(' ' || seed, 1500);
CALL run(0, 'live_views => true');
