# Unchanged queries under cdc_set_as_of, against the same queries of the present.
package Bench::Workload::TimeTravel;

use strict;
use warnings;

use Bench::Database qw(empty_database);
use Bench::Measure qw(alternate alternate_warm pgbench);
use Bench::Options qw(scaled seconds);
use Bench::Report qw(commas compare);
use Bench::Statements qw(statement);
use File::Temp;

# Each client sets its instant once.
sub time_lookups {
    my ($db, $lookup, %parameters) = @_;
    my $script = File::Temp->new;
    print {$script} statement('look_up_as_of', lookup => statement($lookup, number => ':number'), %parameters);
    close $script;
    return pgbench($db, '--time=' . seconds(1), '--define=is_new=1', "--file=$script")->{seconds};
}

sub as_of {
    my $rows = scaled(1_000_000);
    my $db = empty_database();
    $db->run('create_shop', rows => $rows);
    my %instant = (present => q{}, past => $db->run('now'));
    my %lookups = (order_by_key => [ 'by key', $rows ], buyer_by_email => [ 'by an indexed column', $rows / 10 ]);
    my %then = map { $_ => $db->run($_, number => 3) } 'sales_by_region', keys %lookups;
    $db->run($_) for qw(change_a_tenth freeze);
    my %report = (past => $then{sales_by_region}, present => $db->run('sales_by_region'));

    for my $lookup (reverse sort keys %lookups) {
        my ($by, $keys) = @{ $lookups{$lookup} };
        $db->run('set_as_of', instant => $instant{past});
        $db->expect($then{$lookup}, $lookup, number => 3);
        my $times = alternate([qw(present past)], sub { time_lookups($db, $lookup, instant => $instant{ $_[0] }, rows => $keys) });
        compare(work => "Under `cdc_set_as_of`: a prepared lookup $by", baseline => 'the present',
            values => $times->{past}, base => $times->{present}, at_most => 3, aim => 1.5);
    }
    my $times = alternate_warm([qw(present past)], sub {
        my ($side) = @_;
        $db->run('set_as_of', instant => $instant{$side});
        return $db->timed_expect($report{$side}, 'sales_by_region');
    });
    return compare(work => '… a three-table join with GROUP BY over ' . commas($rows) . ' rows, 10% changed since',
        baseline => 'the present', values => $times->{past}, base => $times->{present}, at_most => 3, aim => 1.5);
}

return (time_travel => \&as_of);
