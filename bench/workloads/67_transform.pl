# Keeping a query's result at every commit, against computing its last state again.
package Bench::Workload::Transform;

use strict;
use warnings;

use Bench::Database qw(empty_database);
use Bench::Measure qw(alternate alternate_warm);
use Bench::Options qw(rounds scaled);
use Bench::Report qw(absolute column commas compare);

my $CHANGES = scaled(1000);

# A database of captured orders, ten for each customer, and the parameters of its statements.
sub shop {
    my ($orders) = @_;
    my %size = (customers => scaled($orders / 10), orders => scaled($orders));
    my $db = empty_database();
    $db->run($_, %size) for qw(create_orders freeze);
    return { db => $db, size => \%size };
}

sub fill {
    my ($shop, $report) = @_;
    return $shop->{db}->timed('create_transform', report => $report) + $shop->{db}->timed('apply_named', name => "dw.$report");
}

# Makes a change, and returns the seconds that the inputs' apply takes, and then the transform's.
sub change_and_apply {
    my ($shop, $report, $change, $round) = @_;
    my $db = $shop->{db};
    $db->run($_, %{ $shop->{size} }, changes => $CHANGES, round => $round) for $change, 'settle';
    my $inputs = $db->timed('apply_named', name => 'orders');
    return { inputs => $inputs, own => $db->timed('apply_named', name => "dw.$report") };
}

sub against_refresh {
    my ($shop, $report, $change, %row) = @_;
    my $db = $shop->{db};
    my $times = alternate_warm([qw(transform refresh)], sub {
        my ($side, $round) = @_;
        return change_and_apply($shop, $report, $change, $round) if $side eq 'transform';
        return $db->timed('refresh_report', report => $report);
    });
    $db->expect(0, 'count_report_differences', report => $report, expected => $report);
    compare(baseline => 'REFRESH MATERIALIZED VIEW', values => column($times->{transform}, 'own'), base => $times->{refresh}, %row);
    return absolute(work => '… the apply of its inputs', values => [ map { 1000 * $_->{inputs} } @{ $times->{transform} } ], unit => 'ms');
}

# Each one-row transaction of each round, the uncounted one included, must have made a version.
sub expect_every_state {
    my ($shop, $report, $keys) = @_;
    return $shop->{db}->expect($keys + (rounds() + 1) * $CHANGES, 'count_report_versions', report => $report);
}

sub first_fill {
    my ($shop) = @_;
    my ($db, @report) = ($shop->{db}, report => 'by_customer');

    # The first transform also indexes its inputs, and the indexes stay.
    my $first = fill($shop, 'by_customer');
    my $times = alternate([qw(transform copy)], sub {
        my ($side) = @_;
        $db->run('drop_transform', @report) if $side eq 'transform';
        $db->run('settle');
        return fill($shop, 'by_customer') if $side eq 'transform';
        my $seconds = $db->timed('create_report_copy', @report);
        $db->expect(0, 'count_report_differences', @report, expected => 'copy_by_customer');
        $db->run('drop_report_copy', @report);
        return $seconds;
    });
    compare(work => 'Transform of totals by customer, ' . commas($shop->{size}{orders}) . ' orders: the first fill',
        baseline => 'CREATE TABLE AS, with its key', values => $times->{transform}, base => $times->{copy}, at_most => 3, aim => 1.5);
    return absolute(work => '… with indexing its inputs', values => [$first], unit => 's');
}

sub transform {
    my $shop = shop(1_000_000);
    my $db = $shop->{db};
    my %target = (faster => 1, at_least => 15, aim => 100);
    my $transactions = commas($CHANGES) . ' one-row transactions';

    first_fill($shop);
    $db->run($_, report => 'by_customer') for qw(create_materialized_report freeze);
    against_refresh($shop, 'by_customer', 'change_orders_singly', work => "Transform of totals by customer: $transactions", %target);
    expect_every_state($shop, 'by_customer', $shop->{size}{customers});

    fill($shop, 'by_region');
    my $states = $db->run('count_report_versions', report => 'by_region');
    $db->run($_, report => 'by_region') for qw(create_materialized_report freeze);
    against_refresh($shop, 'by_region', 'change_orders_singly', work => "Transform of sums by 20 regions: $transactions", %target);
    expect_every_state($shop, 'by_region', $states);

    $db->run('apply_named', name => 'dw.by_customer');
    return against_refresh($shop, 'by_customer', 'change_a_tenth_of_orders',
        work => 'Transform of totals by customer: one transaction that changes 10% of the orders', at_most => 1.5, aim => 0.7);
}

sub transform_large {
    my %shops = (large => shop(10_000_000), small => shop(1_000_000));
    for my $shop (values %shops) {
        fill($shop, 'by_customer');
        $shop->{db}->run('freeze');
    }
    my $times = alternate_warm([qw(large small)], sub {
        my ($side, $round) = @_;
        return change_and_apply($shops{$side}, 'by_customer', 'change_orders_singly', $round);
    });
    for my $shop (values %shops) {
        expect_every_state($shop, 'by_customer', $shop->{size}{customers});
        $shop->{db}->expect(0, 'count_report_differences', report => 'by_customer', expected => 'by_customer');
    }
    my ($large, $small) = map { commas($shops{$_}{size}{orders}) . ' orders' } qw(large small);
    my $compare = sub {
        my ($part, %row) = @_;
        return compare(baseline => $small, values => column($times->{large}, $part), base => column($times->{small}, $part), %row);
    };
    $compare->('own', work => 'Transform of totals by customer: ' . commas($CHANGES) . " one-row transactions among $large",
        at_most => 1.5, aim => 1.1);
    return $compare->('inputs', work => '… the apply of its inputs');
}

return (transform_totals => \&transform, transform_large => \&transform_large);
