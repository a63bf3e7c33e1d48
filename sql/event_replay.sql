-- Replaying events in small pages makes a copy equal to its source, for each way in which changes are stored.
\set SHOW_CONTEXT never
CREATE TABLE copies (instance text, key jsonb, image jsonb, PRIMARY KEY (instance, key));
CREATE FUNCTION replay(size int, pages int = 1000) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    e record;
    held jsonb;
    last text := '';
    events int := 0;
BEGIN
    FOR i IN 1..pages LOOP
        FOR e IN SELECT * FROM cdc_read('app', size) LOOP
            DELETE FROM copies WHERE instance = e.capture_instance AND key = e.event -> 'key' RETURNING image INTO held;
            IF coalesce(held, 'null') <> e.event -> 'before' OR e.event_id <= last THEN
                RETURN format('%s does not follow %s', e.event, held);
            END IF;
            INSERT INTO copies SELECT e.capture_instance, e.event -> 'key', e.event -> 'after' WHERE e.event ->> 'op' <> 'D';
            last := e.event_id;
            events := events + 1;
        END LOOP;
        EXIT WHEN NOT FOUND;
        PERFORM cdc_ack('app', last);
    END LOOP;
    RETURN events || ' events';
END $$;
CREATE FUNCTION differences(source regclass) RETURNS SETOF bigint LANGUAGE plpgsql AS $$
BEGIN
    RETURN QUERY EXECUTE format('SELECT count(*) FROM %s s FULL JOIN (SELECT image FROM copies WHERE instance = %L) c
                                 ON image = to_jsonb(s) WHERE image IS NULL OR s.id IS NULL', source, 'public_' || source);
END $$;

-- A table so wide that an update takes two rows, a deferrable key, and a compared source.
SELECT format('CREATE TABLE wide (id int PRIMARY KEY, %s)', string_agg('c' || i || ' int', ', ')) AS create_wide
FROM generate_series(1, 130) i \gset
:create_wide;
CREATE TABLE seats (id int PRIMARY KEY DEFERRABLE, guest int NOT NULL);
CREATE TABLE compared (id int PRIMARY KEY, n int);
INSERT INTO wide (id, c130) SELECT i, 0 FROM generate_series(1, 150) i;
INSERT INTO seats SELECT i, i FROM generate_series(1, 900) i;
INSERT INTO compared VALUES (1, 1), (2, 2);
SELECT cdc_enable_table('wide'), cdc_enable_table('seats'), cdc_enable_table('compared', capture => 'compare');
SELECT cdc_create_consumer('app', ARRAY['wide', 'seats', 'compared'], snapshot => true);
SELECT replay(333);
BEGIN;
UPDATE wide SET c130 = 1;
INSERT INTO compared VALUES (3, 3);
UPDATE seats SET id = id + 1;
UPDATE wide SET c130 = 2 WHERE id = 1;
INSERT INTO seats VALUES (5000, 0);
UPDATE wide SET c130 = c130 + 5 WHERE id % 2 = 1;
DELETE FROM seats WHERE id = 5000;
UPDATE compared SET n = 20 WHERE id = 2;
COMMIT;
SELECT cdc_reload('compared');
SELECT count(*) > 0 AS applied FROM cdc_apply();
SELECT replay(50, 1);
SELECT count(*) > 0 AS has_moves FROM cdc.event_chunks WHERE moves <> '{}';

-- A table can't join in the middle of a transaction, since its events so far would be passed over.
BEGIN;
SELECT cdc_create_consumer('app', ARRAY['wide'], replace => true);
SELECT cdc_create_consumer('app', ARRAY['wide', 'seats'], replace => true);
ROLLBACK;
SELECT replay(97);
SELECT differences('wide') AS wide, differences('seats') AS seats, differences('compared') AS compared;

-- When the key gains a column, an unread update of that column becomes a delete and an insert.
CREATE TABLE stock (id int PRIMARY KEY, shelf int NOT NULL);
SELECT cdc_enable_table('stock');
INSERT INTO stock VALUES (1, 1), (2, 1);
SELECT cdc_create_consumer('shelves', ARRAY['stock'], snapshot => true);
UPDATE stock SET shelf = 2;
ALTER TABLE stock DROP CONSTRAINT stock_pkey, ADD PRIMARY KEY (id, shelf);
SELECT count(*) > 0 AS applied FROM cdc_apply();
SELECT event ->> 'op' AS op, event -> 'key' AS key FROM cdc_read('shelves');
SELECT cdc_ack('shelves', max(event_id)) FROM cdc_read('shelves');
SELECT cdc_ack('shelves', max(event_id)) FROM cdc_read('shelves', 1);
SELECT event ->> 'op' AS op, event -> 'key' AS key FROM cdc_read('shelves');
