# Waiting for another transaction's commit ends with lock_timeout or a cancel.
use strict;
use warnings;

use CdcTest qw(start_node sql views_equal_source);
use IPC::Run ();
use Test::More;

my $node = start_node('waits', init => [allows_streaming => 1],
    settings => "pg_cdc.background = off\nsynchronous_standby_names = 'absent'\nsynchronous_commit = local");
sql($node, q{CREATE TABLE t (id int PRIMARY KEY); SELECT cdc_enable_table('t')});

# This commit has drawn its LSN, and waits for a standby.
my $writer = IPC::Run::start(
    ['psql', '-X', '-d', $node->connstr('postgres'), '-c', 'SET synchronous_commit = on', '-c', 'INSERT INTO t VALUES (1)'],
    '>', \my $output, '2>', \my $errors);
my $waiting = q{FROM pg_stat_activity WHERE wait_event = 'SyncRep'};
$node->poll_query_until('postgres', "SELECT EXISTS (SELECT $waiting)") or die "the writer does not wait\n";

for my $limit (qw(lock statement)) {
    my $error = ($node->psql('postgres', "SET statement_timeout = '1min'; SET ${limit}_timeout = '50ms'; SELECT cdc_scan()"))[2];
    like($error, qr/due to $limit timeout/, "${limit}_timeout ends the wait");
}

sql($node, "SELECT pg_cancel_backend(pid) $waiting");
$writer->finish;
sql($node, 'SELECT cdc_apply()');
views_equal_source($node, 't');

done_testing();
