-- Reading a consumer's events in pages.

-- name: events_small_transactions
SET synchronous_commit = off;
DO $$
BEGIN
    FOR i IN 0..{rows} / {size} - 1 LOOP
        UPDATE {table} SET visits = visits + 1 WHERE id BETWEEN {size} * i + 1 AND {size} * i + {size};
        COMMIT;
    END LOOP;
END $$;
RESET synchronous_commit;

-- name: events_one_transaction
UPDATE {table} SET visits = visits + 1;

-- name: events_create_consumer
SELECT cdc_create_consumer('{consumer}', ARRAY['{table}']);

-- name: events_create_reader
CREATE TABLE events_read (events bigint, ends bigint);
CREATE PROCEDURE read_events(consumer text) LANGUAGE plpgsql AS $$
DECLARE
    page record;
    events bigint := 0;
    ends bigint := 0;
BEGIN
    LOOP
        SELECT count(*) AS events, count(*) FILTER (WHERE (event -> 'last')::boolean) AS ends,
               max(event_id COLLATE "C") AS last_id
        INTO page FROM cdc_read(consumer, 1000);
        EXIT WHEN page.events = 0;
        PERFORM cdc_ack(consumer, page.last_id);
        COMMIT;
        events := events + page.events;
        ends := ends + page.ends;
    END LOOP;
    DELETE FROM events_read;
    INSERT INTO events_read VALUES (events, ends);
END $$;

-- name: events_read_all
CALL read_events('{consumer}');

-- name: events_were_read
SELECT events || ' in ' || ends FROM events_read;

-- name: events_to_jsonb
SET max_parallel_workers_per_gather = 0;
SELECT count(to_jsonb(t)) FROM {table} t;
