# The workers of one database: short work beside long, two backlogs side by side, and a star under TPC-B.
package Bench::Workload::Workers;

use strict;
use warnings;

use List::Util qw(max);
use Time::HiRes qw(sleep time);

use Bench::Database qw(empty_database);
use Bench::Measure qw(alternate finish_pgbench start_pgbench);
use Bench::Options qw(rounds scaled seconds);
use Bench::Report qw(absolute commas compare);

my $APPLY_INTERVAL = 1;
my $POLL_SECONDS = 0.01;
my $PATIENCE_SECONDS = 300;

# Calls $is_done every 10 ms until it says so.
sub poll_until {
    my ($what, $is_done) = @_;
    my $deadline = time + $PATIENCE_SECONDS;
    until ($is_done->()) {
        die "waited $PATIENCE_SECONDS s for $what\n" if time > $deadline;
        sleep $POLL_SECONDS;
    }
    return;
}

sub allow_workers {
    my ($db, $count) = @_;
    $db->run('allow_workers', count => $count);
    return poll_until('one idle worker', sub { $db->run('count_workers') == 1 });
}

# Commits a row at each poll until the load is done. Returns the 99th percentile of the time until a poll sees the row.
sub delay_during_load {
    my ($db, $rows) = @_;
    my (%committed_at, @delays, $is_loaded);
    $db->run('start_large_load');
    poll_until('the load', sub {
        $committed_at{ $db->run('tick') } = time if !$is_loaded;
        my $applied = $db->run('last_tick_applied');
        push @delays, map { time - delete $committed_at{$_} } grep { $_ <= $applied } keys %committed_at;
        $is_loaded ||= $db->run('is_large_loaded') eq 't';
        return $is_loaded && !%committed_at;
    });
    $db->expect($rows, 'count_current', table => 'large');
    $db->run('drop_large_store');
    @delays = sort { $a <=> $b } @delays;
    return $delays[ 0.99 * $#delays ];
}

# Each load gives a thousand delays, so one round will do.
sub beside_load {
    my $rows = scaled(10_000_000);
    my $db = empty_database();
    $db->run('create_load_tables', rows => $rows);
    for my $count (2, 1) {
        allow_workers($db, $count);
        my $delay = delay_during_load($db, $rows) - $APPLY_INTERVAL;
        absolute(work => 'Commit to `_current` beside a first load of ' . commas($rows) . ' rows, 99th percentile'
                . ($count == 1 ? ', one worker' : ''),
            baseline => "beyond `apply_interval`, $APPLY_INTERVAL s", values => [$delay], unit => 's',
            at_most => 1, aim => 0.2);
    }
    return;
}

sub two_backlogs {
    my $rows = scaled(400_000);
    my $db = empty_database();
    my @tables = qw(east west);
    my $visits = 0;
    $db->run('create_backlog_table', table => $_, rows => $rows) for @tables;
    my $times = alternate([1, 2], sub {
        my ($count) = @_;
        $db->run('pile_up_backlog', table => $_, rows => $rows) for @tables;
        $visits++;
        allow_workers($db, 1);
        allow_workers($db, $count);
        my $start = time;
        $db->run('resume_backlogs');
        poll_until('the backlogs', sub { $db->run('are_backlogs_applied', rows => $rows, visits => $visits) eq 't' });
        return time - $start;
    });
    $db->expect($rows * $visits, 'sum_backlog_visits', table => $_) for @tables;
    return compare(work => 'Backlogs of ' . commas($rows) . ' updates in each of two tasks, two workers',
        baseline => 'one worker', faster => 1, values => $times->{2}, base => $times->{1}, at_least => 1.5, aim => 1.9);
}

# One run, whose stretches are the rounds, so that a lag that grows shows in the last.
sub star_lag {
    my $db = empty_database();
    system('pgbench', qw(--initialize --quiet --init-steps=dtGp), '--scale=' . scaled(5), $db->database) == 0
        or die "pgbench could not make its tables\n";
    $db->run($_) for qw(create_tpcb_star freeze);
    system 'sync';
    $db->run('change_setting', name => 'fsync', value => 'on');
    allow_workers($db, 2);
    my $clients = start_pgbench($db, qw(--client=4 --jobs=2), '--time=' . rounds() * seconds(4));
    my @lags;
    for (1 .. rounds()) {
        my ($end, $lag) = (time + seconds(4), 0);
        while (time < $end) {
            sleep 0.2;
            $lag = max($lag, $db->run('greatest_lag'));
        }
        push @lags, $lag;
    }
    my $rate = commas(int finish_pgbench($clients)->{rate});
    poll_until('the star', sub { $db->run('is_all_applied') eq 't' });
    $db->expect('t', 'star_matches_tpcb');
    my %target = (unit => 's', at_most => 3, aim => 1.5);
    absolute(work => "Greatest lag of a star, a hub, a satellite and a cube under TPC-B at $rate tps",
        values => \@lags, %target);
    return absolute(work => '… in the last ' . seconds(4) . ' s', values => [ $lags[-1] ], %target);
}

return (workers_beside_load => \&beside_load, workers_backlogs => \&two_backlogs, workers_star => \&star_lag);
