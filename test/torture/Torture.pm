# Eight clients make transfers while processes are killed; then the history and the models are checked against what
# committed. The run is a series of rounds, each of which starts pgbench, samples the views, does an administrator's
# chores and ends with one kill.
package Torture;

use strict;
use warnings;

use Carp qw(croak);
use CdcTest qw(start_node sql wait_until_applied views_equal_source verifies);
use Chores qw(change_schema change_partitions repack report_chores);
use Exporter qw(import);
use File::Basename qw(dirname);
use IPC::Run;
use List::Util qw(max shuffle);
use Models qw(check_models);
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;
use Time::HiRes qw(sleep time);

our @EXPORT_OK = qw(torture);

my $folder          = dirname(__FILE__);
my %size            = (accounts => 1000, customers => 50_000);
my $total           = 2 * 1000 * $size{accounts};
my $rounds_per_load = 5;
my $repacking_round = 3;    # of those five

my $node;
my (%count, %killed, %faults);
my @horizons;          # each with the number of changes that were then between it and the one before
my $visits_at_enabling;

sub fault {
    my ($check, $what) = @_;
    push @{ $faults{$check} }, $what;
    return;
}

sub passes {
    my ($check, $label) = @_;
    my @found = @{ $faults{$check} // [] };
    return ok(!@found, $label) || diag join "\n", @found . ' faults, starting with:', splice @found, 0, 5;
}

# The query is an argument: written to the input of a psql that a recovering server has turned away, it breaks the pipe.
sub wait_for {
    my ($condition) = @_;
    my @command = (qw(psql --no-psqlrc --tuples-only --no-align --dbname), $node->connstr('postgres'));
    for (1 .. 1800) {
        IPC::Run::run([ @command, '--command', "SELECT $condition" ], '<', \undef, '&>', \my $output);
        return if $output =~ /^t$/m;
        sleep 0.1;
    }
    croak "timed out waiting for $condition";
}

# Kills

sub process_of {
    my ($condition) = @_;
    my $processes = "FROM pg_stat_activity WHERE datname = 'postgres' AND $condition";
    wait_for("EXISTS (SELECT $processes)");
    return sql($node, "SELECT pid $processes ORDER BY random() LIMIT 1");
}

sub client { return process_of(q{application_name = 'client'}) }

# Any of the workers, at a time when there are several.
sub worker {
    my $is_worker = q{backend_type = 'pg_cdc worker'};
    wait_for("count(*) > 1 FROM pg_stat_activity WHERE datname = 'postgres' AND $is_worker");
    return process_of($is_worker);
}

sub terminate {
    my ($pid) = @_;
    return sql($node, "SELECT pg_terminate_backend($pid, 60000)");
}

# The postmaster answers by ending every other process, and recovering.
sub crash {
    my ($pid) = @_;
    my $offset = -s $node->logfile;
    kill 'KILL', $pid or croak "cannot kill process $pid: $!";
    $node->wait_for_log(qr/all server processes terminated; reinitializing/, $offset);
    return wait_for('true');
}

# The server refuses to start until all of the old one's processes are gone.
sub crash_server {
    my ($postmaster) = slurp_file($node->data_dir . '/postmaster.pid') =~ /^(\d+)/;
    $node->kill9;
    for (1 .. 1200) {
        return if !kill(0, $postmaster) && $node->start(fail_ok => 1);
        sleep 0.05;
    }
    croak 'the server does not start again';
}

my %kills = (
    'client terminated' => sub { terminate(client()) },
    'client killed'     => sub { crash(client()) },
    'worker terminated' => sub { terminate(worker()) },
    'worker killed'     => sub { crash(worker()) },
    'server killed'     => \&crash_server,
);

# Samples

# Samples a snapshot, as the clients do, and notes its horizon where no crash can undo the note.
sub sample {
    my $previous = @horizons ? $horizons[-1]{lsn} : 0;
    my ($horizon, $changes) = split /[|]/, sql($node, <<~"SQL");
        INSERT INTO samples TABLE snapshot;
        SELECT FROM sample_bills();
        SELECT coalesce(cdc_get_max_lsn(), 0), count(*) FROM cdc.public_checking_ct
        WHERE "__\$start_lsn" > $previous AND "__\$start_lsn" <= cdc_get_max_lsn() AND "__\$operation" = 4
        SQL
    fault(horizon => "it fell from $previous to $horizon") if $horizon < $previous;
    push @horizons, { lsn => $horizon, changes => $changes } if $horizon > $previous;
    return;
}

sub check_samples {
    my ($samples, $unequal, $unbalanced) = split /[|]/, sql($node, <<~"SQL");
        SELECT count(*), count(*) FILTER (WHERE mismatches > 0), count(*) FILTER (WHERE applied_total <> $total)
        FROM samples
        SQL
    is($unequal,    0, "the live views equal their sources in all $samples sampled snapshots");
    is($unbalanced, 0, 'the current views balance in each of them');

    my ($answers, $refusals, $wrong) = split /[|]/, sql($node, <<~'SQL');
        SELECT count(mismatches), count(*) - count(mismatches), count(*) FILTER (WHERE mismatches > 0) FROM live_samples
        SQL
    ok($answers > 0 && $wrong == 0,
        "the live views of tables that go stale or load gave $answers answers, $wrong of them wrong, and $refusals refusals");
    return;
}

# The low work_mem makes the feed spill.
sub check_horizons {
    my $bounds = join ',', map { $_->{lsn} + 1 } @horizons;
    my %now    = split /[|\n]/, sql($node, <<~"SQL");
        SET work_mem = '1MB';
        SELECT width_bucket("__\$start_lsn", '{$bounds}'::bigint[]), count(*)
        FROM cdc.public_checking_ct WHERE "__\$operation" = 4 GROUP BY 1
        SQL
    while (my ($i, $then) = each @horizons) {
        my $changes = $now{$i} // 0;
        fault(horizon => "$then->{changes} changes below $then->{lsn} became $changes") if $changes != $then->{changes};
    }
    fault(horizon => "the changes just below $_ are not what they were") for split /\n/,
        sql($node, 'SELECT horizon FROM samples WHERE changes_just_below <> changes_just_below(horizon)');
    return;
}

# First loads

sub is_loading { return sql($node, q{SELECT state FROM cdc.status WHERE name = 'public_customers'}) eq 'loading' }

# Returns once the worker is at the load, or past it.
sub start_load {
    $visits_at_enabling = sql($node, <<~'SQL');
        BEGIN;
        SELECT FROM cdc_enable_table('customers', task => 'crm', initial_load => 'background');
        SELECT sum(visits) FROM customers;
        COMMIT;
        SELECT FROM sample_live('customers', 'crm.customers_live', 'id, visits');
        SQL
    my $waiting = q{SELECT state = 'loading' AND progress IS NULL FROM cdc.status WHERE name = 'public_customers'};
    for (1 .. 500) {
        last if sql($node, $waiting) eq 'f';
    }
    return;
}

# The load must be the table as it was at enabling, and each later version must be one visit on.
sub check_load {
    wait_until_applied($node);
    my $found = sql($node, <<~'SQL');
        SELECT count(*) FILTER (WHERE loaded), sum(visits) FILTER (WHERE loaded), count(*) FILTER (WHERE step <> 1),
               count(*) - (SELECT sum(visits) FROM customers), (SELECT count(*) FROM cdc_verify('customers'))
        FROM (SELECT hdr__operation = 'L' AS loaded, visits,
                     visits - lag(visits) OVER (PARTITION BY id ORDER BY hdr__from_timestamp) AS step
              FROM crm.customers_history) v
        SQL
    my $expected = join '|', $size{customers}, $visits_at_enabling, 0, $size{customers} - $visits_at_enabling, 0;
    fault(load => "expected $expected, found $found") if $found ne $expected;
    $count{loads}++;
    return sql($node, q{SELECT cdc_disable_table('customers', keep_history => false)});
}

# Rounds

sub committed { return sql($node, 'SELECT count(*) FROM ledger') }
sub begun     { return sql($node, 'SELECT last_value FROM transfers') }

# Settles, either way, the prepared transactions whose clients have gone.
sub resolve_orphans {
    my ($round) = @_;
    for my $name (split /\n/, sql($node, "SELECT gid FROM pg_prepared_xacts WHERE gid NOT LIKE '$round/%'")) {
        sql($node, (rand() < 0.5 ? 'COMMIT' : 'ROLLBACK') . " PREPARED '$name'");
        $count{orphans}++;
    }
    return;
}

sub start_clients {
    my ($round, $output) = @_;
    my @command = (
        qw(pgbench --no-vacuum --client=8 --time=3600), "--file=$folder/client.sql",
        '--random-seed=' . int rand 1e9, "--define=round=$round", (map { "--define=$_=$size{$_}" } keys %size),
        $node->connstr('postgres') . ' application_name=client'
    );
    return IPC::Run::start(\@command, '<', \undef, '&>', $output);
}

sub play_round {
    my ($round, $transactions, $kill) = @_;
    sql($node, 'ALTER SYSTEM SET pg_cdc.max_workers_per_database = ' . (2 + $round % 2) . '; SELECT pg_reload_conf()');
    my $goal    = begun() + $transactions;
    my $output  = $node->basedir . "/clients_$round.log";
    my $clients = start_clients($round, $output);
    sample();
    resolve_orphans($round);
    change_schema($node);
    if ($round % $rounds_per_load == $repacking_round) {
        fault(repack => $_) for repack($node);
    }
    while (begun() < $goal) {
        $clients->reap_nb;
        croak "the clients have stopped:\n" . slurp_file($output) if !$clients->pumpable;
        sample();
        sleep rand 0.4;
    }
    change_partitions($node);
    start_load() if $round % $rounds_per_load == 1;
    $count{interrupted_loads}++ if defined $visits_at_enabling && is_loading() && $kill ne 'client terminated';

    $kills{$kill}->();
    $killed{$kill}++;
    sample();
    $clients->kill_kill;

    # A backend that waits for a prepared transaction's row doesn't notice that its client has gone.
    wait_for(q{count(pg_terminate_backend(pid)) = 0 FROM pg_stat_activity WHERE application_name = 'client'});
    fault(client => $_) for slurp_file($output) =~ /(ERROR: .*)/g;
    return;
}

sub end_load {
    resolve_orphans(0);
    check_load() if defined $visits_at_enabling;
    undef $visits_at_enabling;
    return;
}

sub check_history {
    my $committed = committed();
    is( sql($node, <<~'SQL'), "0|$committed|$committed", "each of $committed transfers has one version in each table");
        SELECT (SELECT count(*) FROM version_mismatches),
               (SELECT count(*) FROM ods.checking_history WHERE hdr__operation <> 'L'),
               (SELECT count(*) FROM ods.savings_history WHERE hdr__operation <> 'L')
        SQL

    # Only the first load moves the total.
    is( sql($node, 'SELECT count(*) - 1, array_agg(amount) FILTER (WHERE amount <> 0) FROM movements'),
        "$committed|{$total}", "the total is constant as of all $committed commit times");
    is( sql($node, <<~'SQL'), $total, 'the as-of functions give that total at 5 of them');
        SELECT DISTINCT (SELECT sum(balance) FROM ods.checking_as_of(t)) + (SELECT sum(balance) FROM ods.savings_as_of(t))
        FROM (SELECT hdr__from_timestamp AS t FROM ods.checking_history ORDER BY random() LIMIT 5) instants
        SQL
    verifies($node, $_) for qw(checking savings bills);
    views_equal_source($node, 'bills');
    return;
}

# Runs until at least so many `transactions` have committed and so many `kills` are done. `seed` repeats the choices,
# though not the timing.
sub torture {
    my (%goal) = @_;
    my $started = time;
    note 'seed ', $goal{seed} ? srand $goal{seed} : srand;
    $node = start_node('torture', preload => 1, settings => <<~'SETTINGS');
        restart_after_crash = on
        max_prepared_transactions = 32
        shared_buffers = 256MB
        max_wal_size = 64MB
        autovacuum_naptime = 2s
        log_checkpoints = off
        jit = off
        SETTINGS
    sql($node, join "\n", (map { "\\set $_ $size{$_}" } keys %size), map { slurp_file("$folder/$_.sql") } qw(schema models));

    my ($round, $committed, @deck) = (0, 0);
    while ($round < $goal{kills} || $committed < $goal{transactions}) {
        my $share = ($goal{transactions} - $committed) / max($goal{kills} - $round, 1);
        @deck = shuffle sort keys %kills if !@deck;
        my $kill = pop @deck;
        play_round(++$round, max($share * (0.5 + rand), 500), $kill);
        end_load() if $round % $rounds_per_load == 0;
        $committed = committed();
        note sprintf '%4d s %9d transactions %4d kills  (%s)', time - $started, $committed, $round, $kill;
    }
    end_load();
    wait_until_applied($node);
    sample();
    check_horizons();

    $count{$_} //= 0 for qw(orphans interrupted_loads);
    note committed(), " transactions committed; $count{orphans} were found prepared after a kill";
    note "$round kills: ", join ', ', map { "$killed{$_} $_" } sort keys %killed;
    note "$count{interrupted_loads} first loads were unfinished as their worker was about to be killed";
    report_chores();
    passes(repack => 'pg_repack met no error');
    passes(client => 'no client met an error other than its kill');
    check_samples();
    passes(horizon => 'nothing appeared or vanished below their horizons, or below ' . @horizons . ' more noted between kills');
    passes(load    => "all $count{loads} background first loads are exact");
    check_history();
    check_models($node);
    my $overlaps = sql($node, <<~'SQL');
        SELECT count(DISTINCT a.ctid) FROM dawdles a JOIN dawdles b ON a.pid <> b.pid AND a.during && b.during
        SQL
    ok($overlaps > 0, "$overlaps slow applies of a worker overlapped those of another");
    is(sql($node, 'SELECT DISTINCT message FROM cdc.error_log'), '', 'apply logged no error');
    unlike(slurp_file($node->logfile), qr/terminated by signal (?!9:)/, 'no process crashed by itself');
    note sprintf 'done in %d s', time - $started;
    return;
}

1;
