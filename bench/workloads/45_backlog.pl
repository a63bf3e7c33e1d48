# Reads whose cost must follow what they ask for, not what is pending or retained.
package Bench::Workload::Backlog;

use strict;
use warnings;

use Bench::Database qw(empty_database loaded_database);
use Bench::Measure qw(alternate_warm peak_memory);
use Bench::Options qw(scaled);
use Bench::Report qw(absolute commas compare);
use Bench::Session;

my $EACH = 100;
my $WORK_MEM = 4;

sub join_beside_backlog {
    my ($db, $pending) = @_;
    my %arguments = (step => $pending / 20);
    my %expected = map { $_ => $db->run($_, relation => 'customers', %arguments) } qw(join_keys scan);
    my $read = sub { ($expected{ $_[0] }, $_[0], relation => 'ods.customers_live', %arguments) };
    my $work = '20 keys joined to `_live`, ' . commas($pending) . ' pending';
    my $times = alternate_warm([qw(join_keys scan)], sub { $db->timed_expect($read->($_[0])) });
    compare(work => $work, baseline => 'a scan of the view', faster => 1, at_least => 5, aim => 15,
        values => $times->{join_keys}, base => $times->{scan});

    my $session = Bench::Session->new($db->database);
    my ($before) = peak_memory($session, 'use_work_mem', megabytes => $WORK_MEM);
    my ($expected, @statement) = $read->('join_keys');
    my ($peak, $found) = peak_memory($session, @statement);
    die "the join gave '$found', not '$expected'\n" if $found ne $expected;
    return absolute(work => '… private memory', baseline => "beyond `work_mem`, $WORK_MEM MB", unit => 'MB',
        values => [ $peak - $before - $WORK_MEM ], at_most => 20, aim => 5);
}

sub table_of {
    my ($rows) = @_;
    my $db = empty_database();
    $db->run($_, table => 'customers', rows => $rows) for qw(create_table insert_rows attach_pg_cdc);
    return $db;
}

sub backlog {
    my %db = (many => loaded_database(), none => table_of($EACH));
    my %lsn = map { $_ => $db{$_}->run('update_first_rows', rows => $EACH) } keys %db;
    my $transactions = scaled(5000);
    $db{many}->run('update_in_transactions', transactions => $transactions, each => $EACH);
    join_beside_backlog($db{many}, $transactions * $EACH);

    $_->run('apply') for values %db;
    my %time = map { $_ => $db{$_}->run('time_of_lsn', lsn => $lsn{$_}) } keys %db;
    my %conditions = map { $_ => { LSN => "hdr__lsn = $lsn{$_}", time => "hdr__timestamp <= '$time{$_}'" } } keys %db;
    for my $filter (qw(LSN time)) {
        my $times = alternate_warm([qw(none many)],
            sub { $db{ $_[0] }->timed_expect($EACH, 'read_changes', condition => $conditions{ $_[0] }{$filter}) });
        compare(work => "`_changes`: $EACH old changes by $filter, " . commas($transactions * $EACH) . ' later ones',
            baseline => 'no later ones', values => $times->{many}, base => $times->{none}, at_most => 3, aim => 1.5);
    }
    return;
}

sub own_writes {
    my %writes = (few => scaled(1000), many => scaled(10_000));
    my $db = table_of($writes{many});
    $db->run('create_write_and_read');
    for my $keys ($writes{many}, 1) {
        my $times = alternate_warm([qw(few many)], sub {
            $db->run('settle_table', table => 'customers');
            return $db->run('write_and_read', writes => $writes{ $_[0] }, keys => $keys);
        });
        compare(work => '`_live` after each of ' . commas($writes{many}) . ' writes of a transaction, '
                . ($keys == 1 ? 'to one key' : 'to as many keys'),
            baseline => 'after each of ' . commas($writes{few}), values => $times->{many}, base => $times->{few},
            at_most => 1.5, aim => 1.1);
    }
    return;
}

return (read_backlog => \&backlog, read_own_writes => \&own_writes);
