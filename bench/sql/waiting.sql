-- A reader that waits for events.

-- name: create_signals
CREATE TABLE signals (id serial PRIMARY KEY, is_last boolean, sent_at timestamptz DEFAULT clock_timestamp());
CREATE UNLOGGED TABLE delays (id int, delay interval);
SELECT FROM cdc_enable_table('signals', initial_load => 'now');
SELECT FROM cdc_create_consumer('listener', ARRAY['signals']);

-- name: update_while_paused
SELECT FROM cdc_pause('customers');
UPDATE customers SET visits = visits + 1;

-- name: resume_customers
SELECT FROM cdc_resume('customers');

-- name: is_update_applied
SELECT visits = {visits} FROM ods.customers_current WHERE id = 1;

-- name: signal
INSERT INTO signals (is_last) VALUES ({is_last});

-- name: read_signals
DO $$
DECLARE
    got record;
    has_ended boolean := false;
BEGIN
    WHILE NOT has_ended LOOP
        FOR got IN SELECT event_id, event -> 'after' AS signal, clock_timestamp() AS read_at
                   FROM cdc_read('listener', wait => '10 s') LOOP
            INSERT INTO delays VALUES ((got.signal ->> 'id')::int, got.read_at - (got.signal ->> 'sent_at')::timestamptz);
            PERFORM cdc_ack('listener', got.event_id);
            has_ended := got.signal ->> 'is_last';
        END LOOP;
        COMMIT;
    END LOOP;
END $$;

-- name: count_delays
SELECT count(*), count(DISTINCT id) FROM delays;

-- name: take_delay_percentile
WITH taken AS (DELETE FROM delays RETURNING delay)
SELECT 1000 * extract(epoch FROM percentile_disc(0.99) WITHIN GROUP (ORDER BY delay)) FROM taken;
