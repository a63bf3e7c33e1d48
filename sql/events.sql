-- cdc_read and cdc_ack: the order of events, their ids, and pages.
\set SHOW_CONTEXT never
\pset null '-'
CREATE TABLE item (id int PRIMARY KEY, name text, price int);
CREATE TABLE note (id int PRIMARY KEY, body text);
ALTER TABLE note ALTER body SET STORAGE EXTERNAL;
INSERT INTO item VALUES (1, 'loaded', 1);
SELECT cdc_enable_table('item'), cdc_enable_table('note');
SELECT cdc_create_consumer('app', ARRAY['item', 'note']), cdc_create_consumer('notes', ARRAY['note']);
CREATE FUNCTION page(consumer text, size int = 1000) RETURNS TABLE (instance text, event jsonb) LANGUAGE sql AS $$
    SELECT capture_instance, event - '{lsn,committed_at,login,schema,table}'::text[] FROM cdc_read(consumer, size) $$;
CREATE FUNCTION ack(consumer text, size int) RETURNS void LANGUAGE sql AS $$
    SELECT cdc_ack(consumer, max(event_id)) FROM cdc_read(consumer, size) $$;
SELECT * FROM page('app');

BEGIN;
SET LOCAL pg_cdc.actor = 'till "4"';
INSERT INTO item VALUES (2, 'new', 2);
INSERT INTO note VALUES (1, 'first');
UPDATE item SET price = 10 WHERE id = 1;
UPDATE item SET id = 3 WHERE id = 2;
COMMIT;
TRUNCATE note;
SELECT cdc_scan() > 0 AS scanned;
SELECT * FROM page('app');
SELECT * FROM page('notes');
SELECT DISTINCT event ->> 'schema' AS schema, event ->> 'table' AS table, event ->> 'login' = session_user AS is_mine,
       (event -> 'lsn')::bigint = lsn AS has_lsn, (event ->> 'committed_at')::timestamptz = cdc_map_lsn_to_time(lsn) AS has_time
FROM cdc_read('app') ORDER BY 2;

-- Reading writes nothing, and an acknowledgement can stop within a transaction or be rolled back.
SELECT min(event_id) AS first, max(event_id) AS last FROM cdc_read('app') \gset
BEGIN READ ONLY;
SELECT * FROM page('app', 1);
SELECT cdc_ack('app', :'first');
ROLLBACK;
BEGIN;
SELECT ack('app', 100);
SELECT count(*) FROM page('app');
ROLLBACK;
SELECT ack('app', 3);
SELECT cdc_ack('app', :'first');
SELECT * FROM page('app', 2);

-- cdc_next_range gives all of a transaction that is acknowledged in part.
BEGIN;
SELECT count(*) FROM cdc_next_range('app') r, cdc.fn_cdc_get_all_changes_public_item(r.from_lsn, r.to_lsn);
SELECT count(*) FROM page('app');
ROLLBACK;

-- Bad input.
CREATE FUNCTION refusal(consumer text, id text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE detail text;
BEGIN
    PERFORM cdc_ack(consumer, id);
    RETURN 'accepted';
EXCEPTION WHEN invalid_parameter_value THEN
    GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL;
    RETURN detail;
END $$;
SELECT refusal('notes', :'first') AS of_another_table, refusal('app', overlay(:'last' PLACING '1' FROM 1)) AS of_the_future;
SELECT cdc_ack('app', '17');
SELECT cdc_ack('app', repeat('9', 43));
SELECT cdc_ack('app', NULL);
SELECT cdc_read('app', 0);
SELECT cdc_read('app', format => 'avro');
SELECT cdc_read('public_item');
SELECT cdc_ack('app', :'last');
SELECT acknowledged_lsn = left(:'last', 19)::bigint AS is_at_its_end FROM cdc.consumers WHERE name = 'app';

-- Pages of a large transaction equal the feed: two tables, triggers that fire out of order, and large values.
INSERT INTO note SELECT i, repeat(i::text, 5000) FROM generate_series(1, 3) i;
INSERT INTO item SELECT i, 'bulk', 0 FROM generate_series(11, 2500) i;
SELECT count(*) > 0 AS applied FROM cdc_apply();
SELECT ack('app', 10000);
CREATE FUNCTION bump() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    UPDATE item SET price = price + 1 WHERE id = NEW.id + 400;
    RETURN NULL;
END $$;
CREATE TRIGGER "A bump" AFTER UPDATE OF name ON item FOR EACH ROW WHEN (NEW.id % 7 = 0) EXECUTE FUNCTION bump();
BEGIN;
UPDATE note SET id = id + 10 WHERE id = 1;
UPDATE item SET name = 'changed';
UPDATE note SET body = body || '!' WHERE id = 2;
DELETE FROM item WHERE id % 100 = 0;
COMMIT;
SELECT cdc_scan() AS large \gset
DELETE FROM note WHERE id = 3;
SELECT cdc_scan() > 0 AS scanned;
CREATE TABLE whole AS SELECT * FROM cdc_read('app', 100000) WITH ORDINALITY;
SELECT count(*), count(*) FILTER (WHERE (event -> 'last')::boolean) AS ends,
       array_agg(event_id ORDER BY ordinality) = array_agg(DISTINCT event_id) AS ids_are_in_order
FROM whole;
SELECT (SELECT array_agg(coalesce(nullif(event -> 'after', 'null'), event -> 'before') ORDER BY ordinality)
        FROM whole WHERE capture_instance = 'public_item') =
       (SELECT array_agg(jsonb_build_object('id', id, 'name', name, 'price', price))
        FROM cdc.fn_cdc_get_all_changes_public_item(:large, :large)) AS equals_feed;
SELECT event ->> 'op' AS op, event -> 'key' AS key, length(event #>> '{before,body}') AS before, length(event #>> '{after,body}') AS after
FROM whole WHERE capture_instance = 'public_note' ORDER BY ordinality;

CREATE TABLE paged (event_id text, lsn bigint, capture_instance text, event jsonb);
CREATE FUNCTION drain(size int, pages int) RETURNS bigint LANGUAGE plpgsql AS $$
BEGIN
    FOR i IN 1..pages LOOP
        INSERT INTO paged SELECT * FROM cdc_read('app', size);
        PERFORM cdc_ack('app', max(event_id)) FROM paged;
    END LOOP;
    RETURN (SELECT count(*) FROM paged);
END $$;
SELECT change_table IS NOT NULL AS has_feed, (SELECT relation FROM cdc.relations r WHERE r.object_id = t.object_id AND role = 'changes') AS changes
FROM cdc.change_tables t WHERE capture_instance = 'public_item' \gset
CREATE FUNCTION rows_read(changes regclass) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE before bigint := pg_stat_get_xact_tuples_returned(changes);
BEGIN
    PERFORM count(*) FROM cdc_read('app', 10);
    RETURN pg_stat_get_xact_tuples_returned(changes) - before;
END $$;
SELECT drain(127, 4);
\c
\set SHOW_CONTEXT never
SELECT rows_read(:'changes') BETWEEN 10 AND 1500 AS cost_follows_the_page;
SELECT count(*) > 0 AS applied FROM cdc_apply();
SELECT drain(1, 3);
VACUUM FULL :changes;
SELECT drain(300, 2);
SELECT rows_read(:'changes') BETWEEN 10 AND 1500 AS cost_follows_the_page;
SELECT cdc_forget('item', ARRAY['100']) > 0 AS forgotten;
SELECT drain(300, 7);
SELECT count(*) AS differences FROM whole w FULL JOIN paged p USING (event_id) WHERE w.event IS DISTINCT FROM p.event
   AND coalesce(w.event, p.event) -> 'key' <> '{"id": 100}';
SELECT count(*) AS chunks_left FROM cdc.event_chunks;

-- An event has the columns that its table has when it is read.
UPDATE item SET price = 5 WHERE id = 1;
ALTER TABLE item RENAME price TO cost;
ALTER TABLE item ALTER cost TYPE numeric(6, 2), ADD stock int;
ALTER TABLE item RENAME TO article;
SELECT cdc_scan() > 0 AS scanned;
SELECT event ->> 'table' AS table, event -> 'before' AS before, event -> 'after' AS after FROM cdc_read('app');
SELECT ack('app', 100);

-- Rights and row security are those of the feed.
CREATE ROLE regress_events_reader;
CREATE TABLE task (id int PRIMARY KEY, team text);
ALTER TABLE task ENABLE ROW LEVEL SECURITY;
CREATE POLICY red ON task USING (team = 'red');
GRANT SELECT ON task TO regress_events_reader;
INSERT INTO task VALUES (1, 'red'), (2, 'blue'), (3, 'blue');
SELECT cdc_enable_table('task', role_name => 'regress_events_reader');
GRANT EXECUTE ON FUNCTION cdc_create_consumer, cdc_read, cdc_ack TO regress_events_reader;
SET ROLE regress_events_reader;
SELECT cdc_create_consumer('reds', ARRAY['task'], snapshot => true);
SELECT cdc_read('app');
RESET ROLE;
BEGIN;
UPDATE task SET team = CASE team WHEN 'red' THEN 'blue' ELSE 'red' END WHERE id < 3;
INSERT INTO task SELECT i, 'blue' FROM generate_series(4, 2100) i;
COMMIT;
SELECT cdc_scan() > 0 AS scanned;
SET ROLE regress_events_reader;
SELECT * FROM page('reds');
SELECT ack('reds', 100);
SELECT * FROM page('reds');
SELECT ack('reds', 100);
SELECT * FROM page('reds');
RESET ROLE;
SELECT cdc_alter('task', 'role_name', NULL);
SET ROLE regress_events_reader;
SELECT * FROM page('reds');
RESET ROLE;
SELECT cdc_drop('reds');
DROP OWNED BY regress_events_reader;
DROP ROLE regress_events_reader;
