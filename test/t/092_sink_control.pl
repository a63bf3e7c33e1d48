# A sink is an object like the others: the worker runs it, it can be watched and managed, and it delays nothing else.
use strict;
use warnings;

use CdcTest qw(start_node sql wait_until_applied verifies);
use IPC::Run ();
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils qw(slurp_file);
use SinkTest qw(start_target connect_target same_store error_of);
use Test::More;

my $node   = start_node('shop', preload => 1, init => [allows_streaming => 1]);
my $target = start_target();
connect_target($node, $target);

sub eventually {
    my ($where, $condition, $label) = @_;
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    return ok($where->poll_query_until('postgres', "SELECT $condition"), $label)
        || diag(sql($node, 'SELECT to_json(s) FROM cdc.status s'));
}

sub status_is {
    my ($condition, $label) = @_;
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    return eventually($node, "$condition FROM cdc.status WHERE name = 'lake'", $label);
}

# The sink "near" ships into another schema of the same database.
sql($node, <<~"SQL");
    CREATE SERVER near FOREIGN DATA WRAPPER postgres_fdw
        OPTIONS (host '${\$node->host}', port '${\$node->port}', dbname 'postgres');
    CREATE USER MAPPING FOR CURRENT_USER SERVER near;
    CREATE ROLE watcher IN ROLE pg_monitor;
    CREATE ROLE stranger;
    CREATE TABLE debit (id int PRIMARY KEY, amount int);
    CREATE TABLE credit (id int PRIMARY KEY, amount int);
    INSERT INTO debit SELECT g, 0 FROM generate_series(1, 5000) g;
    INSERT INTO credit VALUES (1, 0);
    CREATE TABLE stop ();
    SELECT cdc_create_task('other', schema_name => 'other', apply_interval => '50 ms');
    SELECT cdc_enable_table('credit', task => 'other');
    SELECT cdc_create_transform('total', 'SELECT sum(amount) AS amount FROM debit', history => false);
    SELECT cdc_alter('ods', 'apply_interval', '50 ms');
    SELECT cdc_create_sink('lake', 'target', '{debit, credit, total}', target_schema => 'dw');
    SELECT cdc_create_sink('beside', 'near', '{debit}', target_schema => 'beside');
    SQL
wait_until_applied($node);
same_store($node, $target, 'debit', 'the worker makes the first copy');
is(sql($node, 'SELECT * FROM cdc_health()'), '', 'all is well');

# Transfers go on all the time, and one of their tables is hardly ever applied by its own task.
sql($node, q{SELECT cdc_alter('other', 'apply_interval', '1 hour')});
my $transfers = IPC::Run::start(['psql', '-Xq', $node->connstr('postgres'), '-c', <<~'SQL']);
    DO $$ BEGIN
        WHILE NOT EXISTS (TABLE stop) LOOP
            UPDATE debit SET amount = amount - 1 WHERE id = 1;
            UPDATE credit SET amount = amount + 1;
            COMMIT;
            PERFORM pg_sleep(0.02);
        END LOOP;
    END $$
    SQL
eventually($target, 'amount > 0 FROM dw.credit_current', 'a sink whose sources are never level by themselves ships');
is( sql($target, 'SELECT c.amount + d.amount, c.amount + t.amount FROM dw.credit_current c, dw.debit_current d, dw.total t WHERE d.id = 1'),
    '0|0', 'and all of them at one LSN');
sql($node, q{INSERT INTO stop DEFAULT VALUES; SELECT cdc_alter('other', 'apply_interval', '50 ms')});
$transfers->finish;
wait_until_applied($node);

my $now = sql($node, 'SELECT clock_timestamp()');
eventually($target, "complete_until > '$now' FROM dw.cdc_sink_positions", 'an idle sink is complete up to the clock');

# A halted source.
sql($node, <<~'SQL');
    SELECT cdc_pause('credit');
    UPDATE credit SET amount = 7;
    UPDATE debit SET amount = 7 WHERE id = 2;
    SQL
like(error_of($node, q{SELECT cdc_apply('lake')}), qr/waits[ ]for[ ].*credit.*paused/x, 'cdc_apply says what a sink waits for');
status_is(q{state = 'stale' AND detail LIKE '%credit%paused%' AND pending_changes = 2}, 'and so does its status');
is(sql($target, 'SELECT amount FROM dw.debit_current WHERE id = 2'), 0, 'no source goes ahead of it');
sql($node, q{SELECT cdc_resume('credit')});
eventually($target, 'amount = 7 FROM dw.debit_current WHERE id = 2', 'it goes on with its source');

# A target that answers nothing.
my @frozen;
END { kill 'CONT', @frozen if @frozen }

sub await_stuck_worker {
    return $node->poll_query_until('postgres', <<~'SQL') || BAIL_OUT('no worker waits for the target');
        SELECT EXISTS (SELECT FROM pg_stat_activity
                       WHERE query = 'shipping sink "lake"' AND state = 'active' AND xact_start < now() - interval '0.1 s')
        SQL
}

sub goes_on {
    my ($statements, $label) = @_;
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    await_stuck_worker();
    return unlike(error_of($node, "SET statement_timeout = '8s'; $statements"), qr/ERROR/x, $label);
}

sql($node, q{SELECT cdc_create_job('nightly', '{lake}')});
@frozen = split /\n/x, sql($target, q{SELECT pid FROM pg_stat_activity WHERE application_name = 'pg_cdc'});
push @frozen, slurp_file($target->data_dir . '/postmaster.pid') =~ /\A(\d+)/x;
kill 'STOP', @frozen;
sql($node, 'UPDATE debit SET amount = 8 WHERE id = 2');
await_stuck_worker();
sql($node, 'UPDATE debit SET amount = 9 WHERE id = 2');
eventually($node, 'amount = 9 FROM beside.debit_current WHERE id = 2', 'applying and other sinks go on');
status_is(q{pending_changes = 2 AND lag > '0' AND last_error IS NULL}, 'while the shipment still waits, and lags');
like(sql($node, q{SELECT problem FROM cdc_health('0') WHERE name = 'lake'}), qr/lags/x, 'cdc_health tells');
goes_on('SELECT cdc_apply()',                                   'a plain cdc_apply() goes on');
goes_on('ALTER TABLE debit ADD note text; SELECT cdc_apply()',  'DDL on a source goes on');
goes_on(q{BEGIN; SELECT cdc_drop('lake', cascade => true); ROLLBACK}, 'the sink can be dropped');
goes_on(q{SELECT cdc_pause('lake')},                            'and paused');
kill 'CONT', splice @frozen;

# A target that is down.
$target->stop;
sql($node, q{SELECT cdc_resume('lake')});
status_is(q{state = 'error' AND last_error LIKE '%target%'}, 'a target that is down is an error');
like(error_of($node, q{SELECT cdc_apply('lake')}), qr/ERROR:.*connect/x, 'which cdc_apply raises');
like(sql($node, q{SET ROLE watcher; SELECT last_error FROM cdc.status WHERE name = 'lake'}),
    qr/\ASQLSTATE[ ]08/x, 'a monitor gets only its code');
is( sql($node, <<~'SQL'), '0|0|0', 'and others nothing');
    SET ROLE stranger;
    SELECT (SELECT count(*) FROM cdc.status), (SELECT count(*) FROM cdc.error_log), (SELECT count(*) FROM cdc_health())
    SQL
like(error_of($node, "SET ROLE stranger; SELECT $_('lake')"), qr/must[ ]be[ ]owner/x, "$_ is for its owner")
    for qw(cdc_apply cdc_verify cdc_rebuild cdc_pause cdc_drop cdc_definition);
$target->start;
wait_until_applied($node);
same_store($node, $target, 'debit', 'the error mends itself');

# A standby shows the sink.
$node->backup('base');
my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($node, 'base', has_streaming => 1);
$standby->start;
is(sql($standby, q{SELECT state FROM cdc.status WHERE name = 'lake'}), 'streaming', 'a standby has its status');
$standby->stop;

# Without a worker.
sql($node, 'ALTER SYSTEM SET pg_cdc.background = off; SELECT pg_reload_conf()');
eventually($node, q{NOT EXISTS (SELECT FROM pg_stat_activity WHERE backend_type = 'pg_cdc worker')}, 'the worker leaves');
is( sql($node, q{UPDATE debit SET amount = 1 WHERE id = 3; SELECT name FROM cdc_apply() WHERE kind = 'sink' ORDER BY 1}),
    "beside\nlake", 'cdc_apply() ships every sink');
sql($node, q{UPDATE debit SET amount = 2 WHERE id = 3; CALL cdc_run_job('nightly')});
same_store($node, $target, 'debit', 'a job ships');
verifies($node, 'lake');

# A dump has the sink as it was.
my $dump = PostgreSQL::Test::Utils::tempdir() . '/dump.sql';
sql($node, 'CREATE DATABASE restored');
PostgreSQL::Test::Utils::system_or_bail('pg_dump', '--file', $dump, $node->connstr('postgres'));
$node->safe_psql('restored', slurp_file($dump));
my $definition = q{SELECT cdc_definition('lake')};
is($node->safe_psql('restored', $definition), sql($node, $definition), 'a dump keeps the definition');

sql($target, 'DELETE FROM dw.debit__current WHERE id = 4');
is(sql($node, q{SELECT count(*) FROM cdc_verify('lake')}), 1, 'cdc_verify finds a row that the target has lost');
cmp_ok(sql($node, q{SELECT cdc_rebuild('lake')}), '>', 5000, 'cdc_rebuild ships all rows');
verifies($node, 'lake');

sql($node, q{SELECT cdc_create_sink('lake', 'target', '{debit}', 'dw', 'eu1', replace => true); SELECT cdc_apply('lake')});
same_store($node, $target, 'debit', 'under a new origin all is copied again', origin => 'eu1');

sql($node, q{SELECT cdc_create_sink('lake', 'target', '{debit, total}', 'dw', 'eu1', replace => true)});
sql($node, q{SELECT cdc_disable_db(); SELECT cdc_apply('lake')});
verifies($node, 'lake');
sql($node, 'DROP EXTENSION pg_cdc CASCADE; UPDATE total SET amount = 0');
is(sql($target, q{SELECT count(*) FROM dw.debit_current WHERE hdr__origin = 'eu1'}), 5000, 'the target outlasts the extension');

done_testing();
