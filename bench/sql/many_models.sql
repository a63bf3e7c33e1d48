-- A generated vault of many tables that all refer to one.

-- name: create_referring_tables
CREATE SCHEMA app;
CREATE TABLE app.center (id int PRIMARY KEY, name text);
INSERT INTO app.center SELECT n, 'Name' FROM generate_series(1, 10) n;
SELECT format('CREATE TABLE app.t%s (id int PRIMARY KEY, center_id int REFERENCES app.center, v int);
               INSERT INTO app.t%1$s SELECT n, n, 0 FROM generate_series(1, 10) n', n)
FROM generate_series(1, {tables}) n \gexec

-- name: generate_vault
SELECT count(*) FROM cdc_generate_vault('app', 'dv');

-- name: fill_vault
SELECT count(*) FROM cdc_apply();

-- name: add_referring_row
INSERT INTO app.t1 SELECT max(id) + 1, 1, 0 FROM app.t1;

-- The store, the hub, the link and the satellite of that table.
-- name: apply_everything
SELECT count(*) FROM cdc_apply() WHERE changes > 0;

-- name: count_streaming
SELECT count(*) FROM cdc.status WHERE state = 'streaming' AND kind <> 'table';

-- name: wake_worker
ALTER SYSTEM SET pg_cdc.background = on;
SELECT pg_reload_conf();
SET pg_cdc.background = on;
SELECT FROM ods.center_live LIMIT 1;
SELECT pg_sleep(3);

-- name: worker_pids
SELECT pid FROM pg_stat_activity WHERE datname = current_database() AND backend_type = 'pg_cdc worker';
