# A vault of 200 tables that all refer to one, against one of 20 tables.
package Bench::Workload::ManyModels;

use strict;
use warnings;

use List::Util qw(max sum);
use Time::HiRes qw(clock_gettime sleep CLOCK_MONOTONIC);

use Bench::Database qw(empty_database);
use Bench::Measure qw(alternate_warm peak_memory);
use Bench::Options qw(scaled seconds);
use Bench::Report qw(absolute compare);

my %TABLES = (few => max(4, scaled(20)), many => max(8, scaled(200)));
my %MODELS = map { $_ => 3 * $TABLES{$_} + 2 } keys %TABLES;
my $APPLIES_PER_ROUND = 10;

sub cpu_seconds {
    my ($pid) = @_;
    open my $file, '<', "/proc/$pid/schedstat" or die "the worker has gone\n";
    my ($nanoseconds) = split ' ', <$file>;
    close $file;
    return $nanoseconds / 1e9;
}

sub against_few {
    my ($work, $times, @target) = @_;
    return compare(work => "$MODELS{many} models: $work", baseline => "$MODELS{few} models",
        values => $times->{many}, base => $times->{few}, @target);
}

# It takes one round, since a database can generate its vault only once.
sub generate {
    my (%db) = @_;
    my (%times, %memory);
    for my $side (qw(few many)) {
        $db{$side}->run('create_referring_tables', tables => $TABLES{$side});
        my $start = clock_gettime(CLOCK_MONOTONIC);
        ($memory{$side}, my $models) = peak_memory($db{$side}, 'generate_vault');
        $times{$side} = [ clock_gettime(CLOCK_MONOTONIC) - $start ];
        die "$models models were generated, not $MODELS{$side}\n" if $models ne $MODELS{$side};

        # One call fills as many models as a quarter of the lock table has room for.
        1 while $db{$side}->run('fill_vault') > 0;
        $db{$side}->expect($MODELS{$side}, 'count_streaming');
    }
    against_few('`cdc_generate_vault`', \%times, at_most => 15, aim => 10);
    return absolute(work => "$MODELS{many} models: private memory of `cdc_generate_vault`",
        values => [ $memory{many} ], unit => 'MB', at_most => 200);
}

sub apply_one_change {
    my ($db) = @_;
    my @times;
    for (1 .. $APPLIES_PER_ROUND) {
        $db->run('add_referring_row');
        push @times, $db->timed_expect(4, 'apply_everything');
    }
    return sum(@times) / @times;
}

sub idle_worker {
    my ($db) = @_;
    $db->run('wake_worker');
    my @pids = split ' ', $db->run('worker_pids') or die "no worker has started\n";
    my $seconds = seconds(10);
    my $before = sum map { cpu_seconds($_) } @pids;
    sleep $seconds;
    my $used = sum(map { cpu_seconds($_) } @pids) - $before;
    return absolute(work => "$MODELS{many} models: the idle worker", values => [ 100 * $used / $seconds ],
        unit => '% of a core', at_most => 1, aim => 0.2);
}

sub many_models {
    my %db = map { $_ => empty_database() } qw(few many);
    generate(%db);
    $_->run('settle') for values %db;
    against_few('`cdc_apply()` of one change', alternate_warm([qw(few many)], sub { apply_one_change($db{ $_[0] }) }),
        at_most => 3, aim => 1.2);
    my $times = alternate_warm([qw(few many)], sub { $db{ $_[0] }->timed_expect($MODELS{ $_[0] }, 'count_streaming') });
    against_few('`cdc.status`', $times, at_most => 15, aim => 10);
    return idle_worker($db{many});
}

return (many_models => \&many_models);
