# A running worker gives way to the application, writes nothing when idle, and doesn't grow.
use strict;
use warnings;

use CdcTest qw(start_node sql wait_until_applied views_equal_source);
use List::Util qw(min);
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;

my $node = start_node('conduct',
    settings => "autovacuum = off\nwal_level = minimal\nmax_wal_senders = 0\npg_cdc.max_workers_per_database = 1");
my $workers = q{FROM pg_stat_activity WHERE backend_type = 'pg_cdc worker' AND datname = 'postgres'};

sub wait_for {
    my ($condition) = @_;
    return $node->poll_query_until('postgres', "SELECT $condition") || BAIL_OUT("timed out waiting for $condition");
}

sub commits { return sql($node, q{SELECT xact_commit FROM pg_stat_database WHERE datname = 'postgres'}) }

sub wait_for_cycles {
    my ($cycles) = @_;
    my $goal = commits() + $cycles;
    return wait_for("xact_commit > $goal FROM pg_stat_database WHERE datname = 'postgres'");
}

# Bytes in use in the worker's memory contexts.
sub sample_memory {
    my $offset = -s $node->logfile;
    sql($node, "SELECT pg_log_backend_memory_contexts(pid) $workers");
    $node->wait_for_log(qr/Grand total: .* used/, $offset);
    my ($used) = slurp_file($node->logfile, $offset) =~ /Grand total: .* (\d+) used/;
    return $used;
}

# A sample that falls within a query counts that query's memory too.
sub worker_memory {
    return min(map { sample_memory() } 1 .. 10);
}

sql($node, <<'SQL');
CREATE TABLE item (id int PRIMARY KEY, amount int);
INSERT INTO item SELECT i, 0 FROM generate_series(1, 10) i;
SELECT cdc_enable_table('item');
SELECT cdc_create_dimension('dw.dim_item', 'item', attributes => ARRAY['amount']);

-- Keeps the worker in its transaction for as long as the table `stall` has a row.
CREATE TABLE stall AS SELECT;
CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    WHILE EXISTS (SELECT FROM public.stall) LOOP PERFORM pg_sleep(0.05); END LOOP;
    RETURN NEW;
END $$;
SQL
wait_until_applied($node);

sql($node, <<'SQL');
CREATE TRIGGER stall BEFORE INSERT ON dw.dim_item FOR EACH ROW EXECUTE FUNCTION stall();
UPDATE item SET amount = 1;
SQL
my $stalled = "EXISTS (SELECT $workers AND wait_event = 'PgSleep')";
wait_for($stalled);
my $pid = sql($node, "SELECT pid $workers");
is($node->psql('postgres', q{SET lock_timeout = '20s'; ALTER TABLE dw.dim_item ALTER amount SET STATISTICS 10;
                             BEGIN; LOCK dw.dim_item; COMMIT}), 0, 'a busy worker gives way to DDL');

wait_for($stalled);
is(sql($node, "SELECT pid $workers"), $pid, 'the same process tries again');
is($node->psql('template1', 'CREATE DATABASE clone TEMPLATE postgres; DROP DATABASE clone'),
    0, 'a busy worker leaves a database that is being cloned');
unlike(slurp_file($node->logfile), qr/canceling statement/, 'giving way is not logged');

sql($node, 'DELETE FROM stall');
wait_until_applied($node);
is(sql($node, 'SELECT count(*) FROM dw.dim_item WHERE amount = 1'), 10, 'the interrupted work is done once');

sql($node, q{SELECT cdc_alter('ods', 'apply_interval', '1 ms')});
sql($node, 'UPDATE item SET amount = amount + 1;' x 200);
wait_until_applied($node);
wait_for_cycles(500);
my $memory = worker_memory();
$pid = sql($node, "SELECT pid $workers");

my $wal = sql($node, 'SELECT pg_current_wal_insert_lsn()');
my $graph_reads = q{SELECT idx_scan FROM pg_stat_user_tables WHERE relid = 'cdc.dependencies'::regclass};
my $reads_before = sql($node, $graph_reads);
wait_for_cycles(2000);
cmp_ok(sql($node, $graph_reads) - $reads_before, '<', 500, 'an idle worker leaves the models alone');
is(sql($node, 'SELECT pg_current_wal_insert_lsn()'), $wal, 'an idle worker writes no WAL');

sql($node, 'UPDATE item SET amount = amount + 1; SELECT pg_sleep(0.002);' x 1000);
wait_for_cycles(7500);
is(sql($node, "SELECT pid $workers"), $pid, 'one process ran all the cycles');
my $growth = worker_memory() - $memory;
note "memory grew by $growth bytes from $memory";
cmp_ok($growth, '<', 100_000, 'memory is flat over 10,000 cycles');
views_equal_source($node, 'item');

wait_for(q{n_tup_ins > 0 FROM pg_stat_user_tables WHERE relname = 'dim_item'});
pass("the worker's writes reach the statistics that autovacuum reads");

sql($node, q{
    SELECT cdc_create_hub('dv.hub_item', 'item');
    SELECT cdc_create_satellite('dv.sat_item', 'item', 'dv.hub_item', ARRAY['amount']);
    SELECT cdc_create_pit('dv.pit_item', 'dv.hub_item', every => '1 second')});
wait_for('count(DISTINCT snapshot_date) > 0 FROM dv.pit_item');
my $filled_at = sql($node, 'SELECT now()');
wait_for("max(snapshot_date) > timestamptz '$filled_at' + '1 second' FROM dv.pit_item");
pass('a model gets its scheduled work while nothing else commits');

sql($node, q{SELECT cdc_create_fact('dv.stock', 'item', ARRAY['dw.dim_item(id)'], every => '1 second')});
my $declared_at = sql($node, 'SELECT now()');
wait_for("max(snapshot_date) > timestamptz '$declared_at' + '1 second' FROM dv.stock");
pass('a fact gets its snapshots while nothing else commits');

done_testing();
