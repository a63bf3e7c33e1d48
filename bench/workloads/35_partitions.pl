# Housekeeping on a partitioned table: each round adds a day and drops the oldest.
package Bench::Workload::Partitions;

use strict;
use warnings;

use List::Util qw(max);

use Bench::Database qw(empty_database);
use Bench::Measure qw(alternate_warm);
use Bench::Options qw(scaled);
use Bench::Report qw(column commas compare);

my $ROWS_A_DAY = 1_000;

sub partitions {
    my %days = (small => 10, large => max(scaled(1_000), 10));
    my %db = map { $_ => empty_database() } keys %days;
    for my $side (keys %days) {
        $db{$side}->run($_, days => $days{$side}) for qw(create_events freeze);
    }
    my %oldest;
    my $times = alternate_warm([qw(small large)], sub {
        my ($side) = @_;
        my $day = ++$oldest{$side};
        my $create = $db{$side}->timed('create_day', day => $day + $days{$side});
        $db{$side}->expect($ROWS_A_DAY, 'fill_day', day => $day + $days{$side});
        return { create => $create, drop => $db{$side}->timed_expect($ROWS_A_DAY, 'drop_day', day => $day) };
    });
    $db{$_}->expect($days{$_} * $ROWS_A_DAY . '|t', 'count_events') for keys %days;
    compare(work => 'Create a partition beside ' . commas($days{large}), baseline => "beside $days{small}",
        values => column($times->{large}, 'create'), base => column($times->{small}, 'create'), at_most => 3, aim => 1.2);
    return compare(work => 'Drop a partition of ' . commas($ROWS_A_DAY) . ' rows from '
            . commas($days{large} * $ROWS_A_DAY) . ', and its apply',
        baseline => 'from ' . commas($days{small} * $ROWS_A_DAY),
        values => column($times->{large}, 'drop'), base => column($times->{small}, 'drop'), at_most => 3, aim => 1.2);
}

return (partitions => \&partitions);
