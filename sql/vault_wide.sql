-- In a vault whose tables all refer to one, a change costs only the models of its own table.
\i sql/include/store.sql
CREATE SCHEMA app;
CREATE TABLE app.center (id int PRIMARY KEY, name text);
INSERT INTO app.center VALUES (1, 'a'), (2, 'b');
DO $$ BEGIN
    FOR n IN 1..12 LOOP
        EXECUTE format('CREATE TABLE app.t%s (id %s PRIMARY KEY, center_id %2$s REFERENCES app.center, v int)',
                       n, CASE WHEN n = 7 THEN 'bigint' ELSE 'int' END);
    END LOOP;
END $$;
INSERT INTO app.t12 VALUES (1, 2, 0);
CREATE VIEW faults AS SELECT s.name, v.* FROM cdc.status s, cdc_verify(s.name) v;

-- Generating keeps no lock on what it has created, and every lock on what was there before.
BEGIN;
CREATE TABLE own ();
SELECT count(*) FROM cdc_generate_vault('app', 'dv');
SELECT relnamespace::regnamespace::text AS schema, count(DISTINCT relation) FROM pg_locks JOIN pg_class c ON c.oid = relation
WHERE pid = pg_backend_pid() AND relkind = 'r' AND relnamespace::regnamespace::text IN ('app', 'dv', 'ods_internal', 'public')
GROUP BY 1 ORDER BY 1;
COMMIT;
SELECT count(*) FROM cdc_apply();
SELECT pg_typeof(id) FROM dv.hub_center LIMIT 1;

-- The hub probes no other table for a key that its first source holds, or that it has never seen.
CREATE VIEW probed AS SELECT count(*) FROM pg_stat_xact_user_tables WHERE relname = 't12__current' AND seq_scan + idx_scan > 0;
INSERT INTO app.t1 VALUES (1, 1, 0);
INSERT INTO app.center VALUES (3, 'c');
UPDATE app.center SET name = 'z' WHERE id = 1;
SELECT pg_stat_force_next_flush();
BEGIN;
SELECT name, changes FROM cdc_apply() ORDER BY name COLLATE "C";
TABLE probed;
COMMIT;

-- The other links are complete, and hold back no cleanup.
SELECT count(DISTINCT applied_lsn) AS positions, sum(pending_changes) AS pending FROM cdc.status;
SELECT cdc_alter('app_t1', 'retention', '0');
SELECT cdc_cleanup();

-- A key that only an unchanged table still holds stays in the hub.
ALTER TABLE app.t12 DROP CONSTRAINT t12_center_id_fkey;
DELETE FROM app.center WHERE id IN (2, 3);
SELECT count(*) > 0 FROM cdc_apply();
SELECT id FROM dv.hub_center_current ORDER BY id;
TABLE faults;
