-- The audit log of a key, of a transaction and of the last moments.

-- name: audit_recent_changes
-- Twenty transactions that each change five rows. Gives the instant before them.
SELECT clock_timestamp();
DO $$
BEGIN
    FOR i IN 0..19 LOOP
        UPDATE {table} SET status = 'changed' WHERE id BETWEEN 5 * i + 1 AND 5 * i + 5;
        COMMIT;
    END LOOP;
END $$;

-- name: audit_last_lsn
SELECT max(lsn) FROM cdc_audit_log('{table}', ARRAY['1']);

-- name: audit_by_key
SELECT count(*) FROM generate_series(1, {calls}) n, cdc_audit_log('{table}', ARRAY[n::text]);

-- name: audit_by_lsn
SELECT count(*) FROM generate_series(1, {calls}) n, cdc_audit_log(lsn => {lsn} + 0 * n);

-- name: audit_by_time
SELECT count(*) FROM generate_series(1, {calls}) n, cdc_audit_log(from_time => timestamptz '{instant}' + n * interval '0');

-- name: audit_diff
SELECT count(*) FROM generate_series(1, {calls}) n, cdc_diff('{table}', timestamptz '{instant}' + n * interval '0');
