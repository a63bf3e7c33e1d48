# A cube's ytd, prior and ranges against its plain measure, and its distinct counts against the star.
package Bench::Workload::CubeMeasures;

use strict;
use warnings;

use Bench::Database qw(empty_database);
use Bench::Measure qw(alternate_warm);
use Bench::Options qw(scaled);
use Bench::Report qw(commas compare);

my %labels = (ytd => '`ytd`', prior => '`prior`', range => 'a range of days');

sub compare_with_plain {
    my ($db, $facts) = @_;
    my %expected = map { $_ => $db->run("star_$_") } 'plain', keys %labels;
    my $times    = alternate_warm([ sort keys %expected ], sub { $db->timed_expect($expected{ $_[0] }, "cube_$_[0]") });
    for my $name (sort keys %labels) {
        compare(work => "Cube of $facts facts by category and month: $labels{$name}", baseline => 'the plain measure',
            values => $times->{$name}, base => $times->{plain}, at_most => 3, aim => 1.5);
    }
    return;
}

sub cube_measures {
    my $db    = empty_database();
    my $facts = scaled(5_000_000);
    $db->run($_, rows => $facts, customers => scaled(10_000)) for qw(create_purchases create_purchases_cube freeze);
    compare_with_plain($db, commas($facts));

    my $expected = $db->run('star_buyers');
    my $times    = alternate_warm([qw(star_buyers cube_buyers)], sub { $db->timed_expect($expected, $_[0]) });
    return compare(work => 'That cube: distinct customers by two levels', baseline => 'the query on the star',
        values => $times->{cube_buyers}, base => $times->{star_buyers}, faster => 1, at_least => 5, aim => 50);
}

return (cube_measures => \&cube_measures);
