# Shipping versions into another database.
package Bench::Workload::Sink;

use strict;
use warnings;

use Bench::Database qw(empty_database);
use Bench::Measure qw(alternate_warm);
use Bench::Options qw(rounds scaled);
use Bench::Report qw(commas compare progress);

my $VERSIONS = 5;

sub origin_and_target {
    my ($keys) = @_;
    my ($db, $target) = (empty_database(), empty_database());
    $db->run($_, table => 'customers', rows => $keys) for qw(create_table insert_rows attach_pg_cdc);
    $db->run('connect_sink_target', database => $target->database);
    return ($db, $target);
}

# Each round copies five versions of each key into new tables, and then ships five more.
sub ship_versions {
    my $keys = scaled(200_000);
    my $rows = $keys * $VERSIONS;
    my %times;
    for my $round (1 .. rounds()) {
        progress("  round $round of " . rounds());
        my ($db, $target) = origin_and_target($keys);
        my $change = sub { $db->run('change_for_sink', rows => $keys, changes => $keys, round => 0) for 1 .. shift };
        my $measure = sub {
            my ($work, $shipped, $visits) = @_;
            $db->run('settle');
            push @{ $times{$work} }, $db->timed_expect($shipped, 'ship', sink => 'lake');
            $target->run('prepare_plain_shipment', sink => 'lake', visits => $visits);
            push @{ $times{"plain $work"} }, $target->timed_expect($rows, 'plain_shipment');
        };
        $change->($VERSIONS - 1);
        $db->run('create_sink', sink => 'lake');
        $measure->('copy', $rows, 0);
        $change->($VERSIONS);
        $measure->('changes', $rows + $keys, $VERSIONS);
        $db->expect(0, 'verify_sink', sink => 'lake') if $round == 1;
    }
    my %row = (baseline => 'COPY of them into the same target', at_most => 2, aim => 1.3);
    return (
        compare(%row, work => 'Shipping ' . commas($rows) . ' versions: the first copy',
            values => $times{copy}, base => $times{'plain copy'}),
        compare(%row, work => '… as changes', values => $times{changes}, base => $times{'plain changes'}));
}

sub ship_small_batch {
    my ($keys, $changes, $factor) = (scaled(100_000), scaled(1000), 100);
    my ($db, $target) = origin_and_target($keys);
    for my $sink (qw(small large)) {
        $db->run('create_sink', sink => $sink);
        $db->expect($keys, 'ship', sink => $sink);
    }
    $target->run('add_old_versions', sink => 'large', versions => $factor - 1);
    $target->run('freeze');
    my $last_round = -1;
    my $times = alternate_warm([qw(large small)], sub {
        my ($sink, $round) = @_;
        $db->run('change_for_sink', rows => $keys, changes => $changes, round => $round) if $round != $last_round;
        $last_round = $round;
        return $db->timed_expect(2 * $changes, 'ship', sink => $sink);
    });
    return compare(work => 'Shipping ' . commas($changes) . ' changes, ' . commas($keys * $factor) . ' versions there',
        baseline => commas($keys) . ' there', values => $times->{large}, base => $times->{small}, at_most => 2, aim => 1.1);
}

return (sink_versions => \&ship_versions, sink_small_batch => \&ship_small_batch);
