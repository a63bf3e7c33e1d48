# What a change costs a model must follow the change, and not the size of what it touches.
package Bench::Workload::ModelCost;

use strict;
use warnings;

use Bench::Database qw(empty_database);
use Bench::Measure qw(alternate_warm peak_memory);
use Bench::Options qw(rounds scaled);
use Bench::Report qw(absolute column commas compare);
use Bench::Session;

my %KEYS = (many => 1, few => 2);

# In the order in which they are applied, each with the rows that one change writes.
my @LONG_KEY_MODELS = (
    [ hub           => 0, 'hub' ],
    [ link          => 0, 'link' ],
    [ satellite     => 1, 'satellite' ],
    [ pit           => 0, 'PIT table' ],
    [ on_satellite  => 2, 'dimension on a satellite' ],
    [ type_1        => 2, 'type 1' ],
    [ type_3        => 2, 'type 3' ],
    [ type_6        => 2, 'type 6' ],
    [ business_time => 2, 'business time' ],
    [ landed_rows   => 2, 'business time of landed rows' ],
    [ hierarchy     => 2, 'hierarchy' ],
    [ fact          => 1, 'fact' ],
);

sub unread_column {
    my %rows = (many => scaled(10_000), few => scaled(100));
    my $updates = scaled(1000);
    my %db = map { $_ => empty_database() } keys %rows;
    for my $side (keys %rows) {
        $db{$side}->run($_, rows => $rows{$side}) for qw(create_branches freeze);
    }
    my $times = alternate_warm([qw(many few)], sub {
        my $db = $db{ $_[0] };
        $db->run($_, updates => $updates) for qw(update_balance apply_all_tables settle);
        return $db->timed_expect(0, 'apply_named', name => 'dw.dim_account')
            + $db->timed_expect(0, 'apply_named', name => 'dw.fact_account');
    });
    $db{few}->expect(0, 'count_wrong_rows', name => 'dw.dim_account');
    return compare(
        work => 'Dimension and fact: ' . commas($updates) . ' updates of an unread column, in a row that '
            . commas($rows{many}) . ' look up',
        baseline => commas($rows{few}) . ' look it up',
        values => $times->{many}, base => $times->{few}, at_most => 2, aim => 1.1);
}

sub long_key {
    my %versions = (many => scaled(100_000), few => scaled(1000));
    my $db = empty_database();
    $db->run($_, %versions) for qw(create_long_keys freeze);
    my $times = alternate_warm([qw(many few)], sub {
        $db->run($_, key => $KEYS{ $_[0] }, name => 'dw.hub_item') for qw(change_long_key apply_all_tables apply_named);
        return { map { $_->[0] => $db->timed_expect($_->[1], 'apply_named', name => "dw.$_->[0]") } @LONG_KEY_MODELS };
    });
    $db->expect(0, 'count_wrong_rows', name => "dw.$_") for qw(link type_3 landed_rows fact);
    for my $model (@LONG_KEY_MODELS) {
        my ($name, undef, $title) = @$model;
        compare(work => 'One change to a key with ' . commas($versions{many}) . " versions: $title",
            baseline => commas($versions{few}) . ' versions',
            values => column($times->{many}, $name), base => column($times->{few}, $name), at_most => 3, aim => 1.2);
    }
    return;
}

sub shared_key {
    my %rows = (many => scaled(300_000), few => scaled(3000));
    my $loader = empty_database();
    $loader->run($_, %rows) for qw(create_shared_keys freeze);
    my $db = Bench::Session->new($loader->database);
    my $times = alternate_warm([qw(many few)], sub {
        $db->run('add_order', key => $KEYS{ $_[0] });
        return $db->timed_expect(1, 'apply_named', name => 'dw.link');
    });
    $db->run('add_order', key => $KEYS{many});
    my ($megabytes) = peak_memory($db, 'apply_named', name => 'dw.link');
    $db->expect($rows{many} + $rows{few} + 2 * rounds() + 1, 'count_displaced');
    compare(work => 'Link: one row under a driving key that ' . commas($rows{many}) . ' rows share',
        baseline => commas($rows{few}) . ' rows', values => $times->{many}, base => $times->{few}, at_most => 3, aim => 1.2);
    return absolute(work => '… private memory', values => [$megabytes], unit => 'MB', at_most => 30);
}

sub long_formula {
    my $loader = empty_database();
    $loader->run($_) for qw(create_small_star add_long_formula freeze);
    my ($megabytes, $value) = peak_memory(Bench::Session->new($loader->database), 'query_long_formula');
    die "the formula gave '$value'\n" if $value != 1000;
    return absolute(work => 'Cube: a formula of 1,000 operands, private memory', values => [$megabytes], unit => 'MB',
        at_most => 40, aim => 20);
}

# A snapshot keeps dead rows only in its own database.
sub old_snapshot {
    my $rows = scaled(400_000);
    my $batches = 8;
    my %db = map { $_ => empty_database() } qw(held free);
    $_->run('create_small_star') for values %db;
    my $holder = Bench::Session->new($db{held}->database);
    $holder->run('keep_old_snapshot');
    for my $db (values %db) {
        for (1 .. $batches) {
            $db->run($_, rows => int($rows / $batches), name => 'dw.sales') for qw(add_small_sales apply_named);
        }
        $db->run('freeze');
    }
    my $times = alternate_warm([qw(held free)], sub {
        my $db = $db{ $_[0] };
        $db->run('add_small_sales', rows => 1);
        return $db->timed('apply_named', name => 'dw.sales');
    });
    $_->expect(1000 + $batches * int($rows / $batches) + rounds() + 1, 'sum_small_cube') for values %db;
    return compare(work => 'Cube: one fact, under a snapshot from before the last ' . commas($rows),
        baseline => 'no old snapshot', values => $times->{held}, base => $times->{free}, at_most => 3, aim => 1.2);
}

return (
    model_unread_column => \&unread_column,
    model_long_key      => \&long_key,
    model_shared_key    => \&shared_key,
    cube_long_formula   => \&long_formula,
    cube_old_snapshot   => \&old_snapshot,
);
