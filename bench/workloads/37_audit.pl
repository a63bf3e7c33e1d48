# The audit log and a diff cost as much as their results, however long the history is.
package Bench::Workload::Audit;

use strict;
use warnings;

use List::Util qw(max);

use Bench::Database qw(empty_database);
use Bench::Measure qw(alternate_warm);
use Bench::Options qw(scaled);
use Bench::Report qw(commas compare);

my $VERSIONS_A_KEY = 5;
my $CALLS = 50;

# Returns the session, and the parameters of the statements.
sub audited_history {
    my ($versions) = @_;
    my $db = empty_database();
    my %table = (table => 'customers', rows => int($versions / $VERSIONS_A_KEY));
    $db->run($_, %table) for qw(create_table insert_rows attach_pg_cdc);
    $db->expect($table{rows}, 'update_all_and_apply', %table) for 2 .. $VERSIONS_A_KEY;
    my $instant = $db->run('audit_recent_changes', %table);
    $db->run($_) for qw(apply freeze);
    my $lsn = $db->run('audit_last_lsn', %table);
    return { db => $db, parameters => [ %table, calls => $CALLS, instant => $instant, lsn => $lsn ] };
}

sub audit_log {
    my %versions = (few => 10_000, many => max(10_000, scaled(1_000_000)));
    my %side = map { $_ => audited_history($versions{$_}) } keys %versions;
    my $size = commas($versions{many}) . ' versions';
    for my $read (
        [ 'audit_by_key',  $VERSIONS_A_KEY, "`cdc_audit_log` by key, $size" ],
        [ 'audit_by_lsn',  5,               '… by LSN' ],
        [ 'audit_by_time', 100,             '… of the last 20 transactions, by time' ],
        [ 'audit_diff',    100,             '… `cdc_diff` of that time' ])
    {
        my ($statement, $rows, $work) = @$read;
        my $times = alternate_warm([qw(few many)], sub {
            my $side = $side{ $_[0] };
            return $side->{db}->timed_expect($CALLS * $rows, $statement, @{ $side->{parameters} }) / $CALLS;
        });
        compare(work => $work, baseline => '10,000 versions', values => $times->{many}, base => $times->{few},
            at_most => 3, aim => 1.2);
    }
    return;
}

return (audit_log => \&audit_log);
