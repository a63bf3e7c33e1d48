# Apply and the first load against hand-written SQL, and apply under conditions that should not slow it.
package Bench::Workload::Apply;

use strict;
use warnings;

use Bench::Apply qw(compare_with_plain_apply few_changes scatter time_apply);
use Bench::Database qw(empty_database loaded_database loaded_rows);
use Bench::Measure qw(alternate alternate_warm pgbench_script);
use Bench::Options qw(rounds scaled);
use Bench::Report qw(commas compare);
use Bench::Session;

my %CUSTOMERS = (table => 'customers', rows => loaded_rows());

sub title {
    my ($changes) = @_;
    return 'Apply ' . commas($changes) . ' updates to ' . commas(loaded_rows()) . ' rows';
}

sub many {
    my $changes = scaled(100_000);
    my ($db, $hand) = (loaded_database(), empty_database());
    $hand->run($_, %CUSTOMERS) for qw(create_table insert_rows attach_trigger create_apply_by_hand freeze);
    my $times = alternate([qw(hand pg_cdc)], sub {
        my ($side, $round) = @_;
        my %batch = (rows => loaded_rows(), changes => $changes, round => $round);
        return time_apply($db, %batch) if $side eq 'pg_cdc';
        my $applied = $hand->run('last_logged');
        scatter($hand, %batch);
        $hand->run('analyze_log');
        return $hand->timed('apply_by_hand', applied => $applied);
    });
    $hand->expect($changes * rounds(), 'count_rows', table => 'hand_prior');
    return compare(work => title($changes), baseline => '`apply_by_hand()`',
        values => $times->{pg_cdc}, base => $times->{hand}, at_most => 0.8, aim => 0.5);
}

sub few {
    my ($db, $hand) = (loaded_database(), loaded_database());
    $hand->run($_, %CUSTOMERS) for qw(detach_pg_cdc create_snapshot_by_hand freeze);
    my $times = alternate_warm([qw(hand pg_cdc)], sub {
        my ($side, $round) = @_;
        my %batch = (rows => loaded_rows(), changes => few_changes(), round => $round);
        return time_apply($db, %batch) if $side eq 'pg_cdc';
        scatter($hand, %batch);
        return $hand->timed('snapshot_by_hand');
    });
    $hand->expect(loaded_rows() + few_changes() * (rounds() + 1), 'count_rows', table => 'hand_snapshot');
    return compare(work => title(few_changes()), baseline => '`snapshot_by_hand()`', faster => 1,
        values => $times->{pg_cdc}, base => $times->{hand}, at_least => 50, aim => 150);
}

sub idle_tables {
    my $tables = scaled(1000);
    my $db = loaded_database();
    for my $number (1 .. $tables) {
        $db->run($_, table => "idle_$number") for qw(create_table attach_pg_cdc);
    }

    # Each table's enabling has to be applied once, and a call takes only some hundreds of tables.
    $db->run('apply') for 0 .. $tables / 100;
    return compare_with_plain_apply(db => $db,
        condition => 'beside ' . commas($tables) . ' idle captured tables', baseline => 'none');
}

# Both sides go through the same applies first, whose dead rows only the plain side can remove.
sub old_snapshot {
    my $applies = scaled(1000);
    my ($db, $plain) = (loaded_database(), loaded_database());
    my $holder = Bench::Session->new($db->database);
    $holder->run('hold_snapshot');
    pgbench_script($_, "--transactions=$applies", 'update_and_apply', %CUSTOMERS) for $db, $plain;
    return compare_with_plain_apply(db => $db, plain => $plain,
        condition => 'under a snapshot that is ' . commas($applies) . ' applies old', baseline => 'no old snapshot');
}

sub first_load {
    my $db = loaded_database();
    $db->run('detach_pg_cdc', %CUSTOMERS);
    my $times = alternate([qw(insert pg_cdc)], sub {
        my ($side) = @_;
        my $seconds;
        $db->run('settle');
        if ($side eq 'pg_cdc') {
            $seconds = $db->timed('attach_pg_cdc', %CUSTOMERS);
            $db->expect(loaded_rows(), 'count_current', %CUSTOMERS);
            $db->run('detach_pg_cdc', %CUSTOMERS);
        }
        else {
            $db->run('create_table', table => 'copied');
            $seconds = $db->timed('copy_rows', table => 'copied');
            $db->run('drop_table', table => 'copied');
        }
        return $seconds;
    });
    return compare(work => 'First load of ' . commas(loaded_rows()) . ' rows',
        baseline => 'INSERT … SELECT into an indexed table',
        values => $times->{pg_cdc}, base => $times->{insert}, at_most => 1.3, aim => 0.8);
}

return (
    apply_many         => \&many,
    apply_few          => \&few,
    apply_idle_tables  => \&idle_tables,
    apply_old_snapshot => \&old_snapshot,
    first_load         => \&first_load,
);
