-- Shipping into another database of the same server.

-- name: connect_sink_target
CREATE EXTENSION postgres_fdw;
SELECT format('CREATE SERVER target FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host %L, port %L, dbname %L)',
              split_part(current_setting('unix_socket_directories'), ',', 1), current_setting('port'), '{database}') \gexec
SELECT format('CREATE USER MAPPING FOR CURRENT_USER SERVER target OPTIONS (user %L)', current_user) \gexec

-- name: create_sink
SELECT cdc_create_sink('{sink}', 'target', ARRAY['customers'], target_schema => '{sink}');

-- name: ship
SELECT changes FROM cdc_apply('{sink}') WHERE kind = 'sink';

-- name: change_for_sink
UPDATE customers SET visits = visits + 1, balance = balance + 1 WHERE id = ANY (batch_keys({rows}, {changes}, {round}));
SELECT count(*) FROM cdc_apply('customers');

-- name: verify_sink
SELECT count(*) FROM cdc_verify('{sink}');

-- name: prepare_plain_shipment
-- The rows that the target got last, in a file, and an empty table with the same key.
DROP TABLE IF EXISTS copied;
CREATE TABLE copied (LIKE {sink}.customers_history, PRIMARY KEY (id, hdr__origin, hdr__to_timestamp));
SELECT current_setting('data_directory') || '/shipment' AS file \gset
COPY (SELECT * FROM {sink}.customers_history WHERE visits >= {visits} ORDER BY id) TO :'file';
CHECKPOINT;

-- name: plain_shipment
COPY copied FROM :'file';
\echo :ROW_COUNT

-- name: add_old_versions
-- As if they had expired in the origin.
INSERT INTO {sink}.customers__prior (hdr__origin, hdr__from_timestamp, hdr__to_timestamp, hdr__operation, id, name, visits)
SELECT hdr__origin, day, day + interval '1 day', 'U', id, name, -1
FROM (SELECT * FROM {sink}.customers__current ORDER BY id) c,
     generate_series(timestamptz '2020-01-01', timestamptz '2020-01-01' + ({versions} - 1) * interval '1 day', '1 day') day;
