-- Several workers for one database.

-- name: allow_workers
ALTER SYSTEM SET pg_cdc.background = on;
ALTER SYSTEM SET pg_cdc.max_workers_per_database = {count};
SELECT FROM pg_reload_conf();
SET pg_cdc.background = on;
SELECT FROM cdc.status;

-- name: count_workers
SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'pg_cdc worker' AND datname = current_database();

-- name: create_load_tables
CREATE UNLOGGED TABLE large (id bigint, amount int, note text);
INSERT INTO large SELECT n, n % 1000, 'row' FROM (SELECT generate_series(1, {rows}) AS n) numbers;
ALTER TABLE large SET LOGGED, ADD PRIMARY KEY (id);
CREATE TABLE ticks (id serial PRIMARY KEY, at timestamptz DEFAULT clock_timestamp());
SELECT FROM cdc_enable_table('ticks');

-- name: start_large_load
SELECT FROM cdc_enable_table('large', initial_load => 'background');

-- name: is_large_loaded
SELECT EXISTS (SELECT FROM cdc.cursors JOIN cdc.objects USING (object_id) WHERE name = 'public_large');

-- name: drop_large_store
SELECT FROM cdc_disable_table('large', keep_history => false);

-- name: tick
INSERT INTO ticks DEFAULT VALUES RETURNING id;

-- name: last_tick_applied
SELECT coalesce(max(id), 0) FROM ods.ticks_current;

-- name: create_backlog_table
CREATE TABLE {table} (LIKE shape INCLUDING INDEXES);
INSERT INTO {table} SELECT n, 'Customer ' || n, 'c' || n || '@example.org', 'City ' || n % 500, 'active', 0, 0, now()
FROM generate_series(1, {rows}) n;
SELECT FROM cdc_create_task('for_{table}', apply_interval => '50 ms');
SELECT FROM cdc_enable_table('{table}', task => 'for_{table}', initial_load => 'now');

-- name: pile_up_backlog
-- Updates every row, in transactions of 1,000.
SELECT FROM cdc_pause('for_{table}');
DO $$ BEGIN
    FOR low IN 1 .. {rows} BY 1000 LOOP
        UPDATE {table} SET visits = visits + 1 WHERE id BETWEEN low AND low + 999;
        COMMIT;
    END LOOP;
END $$;

-- name: resume_backlogs
SELECT FROM unnest(ARRAY['for_east', 'for_west']) task, cdc_resume(task);

-- name: are_backlogs_applied
SELECT (SELECT visits FROM for_east.east_current WHERE id = {rows}) = {visits}
   AND (SELECT visits FROM for_west.west_current WHERE id = {rows}) = {visits};

-- name: sum_backlog_visits
SELECT sum(visits) FROM for_{table}.{table}_current;

-- name: create_tpcb_star
ALTER TABLE pgbench_history ADD hid bigserial PRIMARY KEY;
UPDATE pgbench_branches SET filler = 'Branch ' || bid;
SELECT FROM unnest(ARRAY['pgbench_accounts', 'pgbench_tellers', 'pgbench_branches', 'pgbench_history']::regclass[]) source,
    cdc_enable_table(source, initial_load => 'now');
SELECT FROM cdc_create_dimension('dw.dim_account', 'pgbench_accounts', attributes => ARRAY['bid', 'abalance']);
SELECT FROM cdc_create_dimension('dw.dim_teller', 'pgbench_tellers', attributes => ARRAY['b.filler AS branch'],
                                 lookups => ARRAY['pgbench_branches AS b ON b.bid = pgbench_tellers.bid']);
SELECT FROM cdc_create_hub('dv.hub_account', 'pgbench_accounts');
SELECT FROM cdc_create_satellite('dv.sat_account', 'pgbench_accounts', 'dv.hub_account', ARRAY['abalance']);
SELECT FROM cdc_create_fact('dw.fact_move', 'pgbench_history', ARRAY['dw.dim_account(aid)', 'dw.dim_teller(tid)'],
                            ARRAY['delta']);
SELECT FROM cdc_create_cube('dw.moves', 'dw.fact_move', ARRAY['teller'], measures => ARRAY['delta', 'count(*) AS moves']);
SELECT FROM cdc_apply();

-- name: greatest_lag
SELECT extract(epoch FROM max(lag)) FROM cdc.status;

-- name: is_all_applied
SELECT bool_and(pending_changes = 0 AND state = 'streaming') FROM cdc.status;

-- name: star_matches_tpcb
SELECT (SELECT (count(*), sum(delta)) FROM pgbench_history) = (SELECT (count(*), sum(delta)) FROM dw.fact_move)
   AND (SELECT sum(abalance) FROM pgbench_accounts) = (SELECT sum(abalance) FROM dw.dim_account_current)
   AND NOT EXISTS (SELECT FROM cdc_verify('dw.moves'));
