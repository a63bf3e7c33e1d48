-- Reading a little beside a large backlog, many retained changes, or a transaction's own writes.

-- name: update_first_rows
UPDATE customers SET visits = visits + 1 WHERE id <= {rows};
SELECT max(lsn) FROM cdc.commits;

-- name: update_in_transactions
DO $$
BEGIN
    FOR batch IN 0 .. {transactions} - 1 LOOP
        UPDATE customers SET visits = visits + 1 WHERE id > batch * {each} AND id <= (batch + 1) * {each};
        COMMIT;
    END LOOP;
END $$;

-- name: join_keys
SELECT count(*), sum(c.visits), max(c.name) FROM generate_series(1, 20) n JOIN {relation} c ON c.id = n * {step};

-- name: use_work_mem
SET work_mem = '{megabytes}MB';

-- name: time_of_lsn
SELECT cdc_map_lsn_to_time({lsn});

-- name: read_changes
SELECT count(c.*) FROM ods.customers_changes c WHERE {condition};

-- name: create_write_and_read
-- Returns the seconds of each read. The server's own updates of one row are quadratic, so they are left out.
CREATE FUNCTION write_and_read(writes int, keys int) RETURNS float LANGUAGE plpgsql AS $$
DECLARE
    started timestamptz;
    reading interval := '0';
BEGIN
    FOR n IN 1 .. writes LOOP
        UPDATE customers SET visits = -n WHERE id = 1 + n % keys;
        started := clock_timestamp();
        ASSERT (SELECT visits FROM ods.customers_live WHERE id = 1 + n % keys) = -n;
        reading := reading + (clock_timestamp() - started);
    END LOOP;
    RETURN extract(epoch FROM reading) / writes;
END $$;

-- name: write_and_read
BEGIN;
SELECT write_and_read({writes}, {keys});
ROLLBACK;
