# What history costs to keep, and to read as of an instant.
package Bench::Workload::History;

use strict;
use warnings;

use List::Util qw(max sum);

use Bench::Apply qw(scatter);
use Bench::Database qw(empty_database);
use Bench::Measure qw(alternate alternate_warm);
use Bench::Options qw(scaled);
use Bench::Report qw(absolute column commas compare);

my $READS_PER_ROUND = 5;

# Each round has new tables, so that each makes a key's second version.
sub cost {
    my $rows = scaled(200_000);
    my $results = alternate([qw(plain pg_cdc)], sub {
        my ($side) = @_;
        my $db = empty_database();
        my %table = (table => 'customers', rows => $rows);
        $db->run($_, %table) for 'create_table', 'insert_rows', "attach_$side", 'freeze';
        my $start = $db->run('wal_position');
        my %result = (seconds => $side eq 'plain'
            ? $db->timed('update_rows', %table) : $db->timed_expect($rows, 'update_all_and_apply', %table));
        $result{wal} = ($db->run('wal_position') - $start) / $rows;
        $result{bytes} = $db->run('bytes_a_version', %table) if $side eq 'pg_cdc';
        return \%result;
    });
    my $against_plain = sub {
        my ($field, @row) = @_;
        compare(baseline => 'no capture', @row,
            values => column($results->{pg_cdc}, $field), base => column($results->{plain}, $field));
    };
    $against_plain->('seconds', work => 'UPDATE of ' . commas($rows) . ' rows and its apply', at_most => 3.7, aim => 2.5);
    $against_plain->('wal', work => '… WAL', unit => 'B', at_most => 2.9, aim => 1.9);
    return absolute(work => '… bytes a version, with indexes', values => column($results->{pg_cdc}, 'bytes'),
        unit => 'B', at_most => 200, aim => 160);
}

sub large_value {
    my $updates = 100;
    my $db = empty_database();
    my %table = (table => 'documents');
    $db->run($_, %table) for qw(create_documents attach_pg_cdc freeze);
    my $start = $db->run('wal_position');
    $db->expect(1, 'update_all_and_apply', %table) for 1 .. $updates;
    my $wal = ($db->run('wal_position') - $start) / 2**20;
    $db->expect(2 * $updates + 1, 'count_whole_documents', %table);
    absolute(work => "$updates updates beside an unchanged 1 MB value: the store, indexes included",
        values => [ $db->run('store_megabytes', %table) ], unit => 'MB', at_most => 3, aim => 1.5);
    return absolute(work => '… WAL of the updates and their applies', values => [$wal], unit => 'MB', at_most => 3);
}

sub captured {
    my ($rows) = @_;
    my $db = empty_database();
    $db->run($_, table => 'customers', rows => $rows) for qw(create_table insert_rows attach_pg_cdc);
    return $db;
}

sub mean_time {
    my ($db, @check) = @_;
    return sum(map { $db->timed_expect(@check) } 1 .. $READS_PER_ROUND) / $READS_PER_ROUND;
}

sub as_of_scan {
    my $rows = scaled(100_000);
    my %updates = (shallow => 0, deep => 20);
    my (%db, %instant);
    for my $side (keys %updates) {
        my $db = $db{$side} = captured($rows);
        for (1 .. $updates{$side}) {
            $db->expect($rows, 'update_all_and_apply', table => 'customers');
            $db->run('vacuum_current', table => 'customers');
        }
        $instant{$side} = $db->run('now');
        scatter($db, rows => $rows, changes => $rows / 100, round => 0);
        $db->run($_) for qw(apply freeze);
    }
    my $times = alternate_warm([qw(shallow deep)], sub {
        my ($side) = @_;
        return mean_time($db{$side}, "$rows|" . $rows * $updates{$side}, 'scan_as_of',
            table => 'customers', instant => $instant{$side});
    });
    return compare(work => 'As-of scan of a recent instant, ' . commas($rows) . ' keys with 21 versions',
        baseline => 'one version a key', values => $times->{deep}, base => $times->{shallow}, at_most => 2, aim => 1.1);
}

sub as_of_join {
    my %versions = (few => 1000, many => max(1000, scaled(100_000)));
    my %db = map { $_ => captured(1000) } keys %versions;
    for my $side (keys %versions) {
        $db{$side}->run($_, table => 'customers', versions => $versions{$side}) for qw(make_hot_key freeze);
    }
    my $times = alternate_warm([qw(few many)], sub { mean_time($db{ $_[0] }, 200, 'join_as_of', table => 'customers') });
    return compare(work => 'As-of join of 200 rows on a key with ' . commas($versions{many}) . ' versions',
        baseline => '1,000 versions', values => $times->{many}, base => $times->{few}, at_most => 3, aim => 1.2);
}

return (
    history_cost        => \&cost,
    history_large_value => \&large_value,
    history_as_of_scan  => \&as_of_scan,
    history_as_of_join  => \&as_of_join,
);
