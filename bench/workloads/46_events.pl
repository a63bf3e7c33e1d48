# Reading events in pages costs a small multiple of making JSON of as many rows, whatever the transactions' size.
package Bench::Workload::Events;

use strict;
use warnings;

use Bench::Database qw(empty_database);
use Bench::Measure qw(alternate);
use Bench::Options qw(rounds scaled);
use Bench::Report qw(commas compare);

my $SMALL_TRANSACTION = 10;

# Each round has a consumer of its own, which starts before the changes.
sub changed_table {
    my ($db, $table, $rows, $statement) = @_;
    my %table = (table => $table, rows => $rows, size => $SMALL_TRANSACTION);
    $db->run($_, %table) for qw(create_table insert_rows attach_pg_cdc);
    $db->run('events_create_consumer', %table, consumer => "$table $_") for 1 .. rounds();
    $db->run($statement, %table);
    return;
}

sub events {
    my $rows = $SMALL_TRANSACTION * int(scaled(1_000_000) / $SMALL_TRANSACTION);
    my %transactions = (small => $rows / $SMALL_TRANSACTION, large => 1);
    my $db = empty_database();
    changed_table($db, 'small', $rows, 'events_small_transactions');
    changed_table($db, 'large', $rows, 'events_one_transaction');
    $db->run($_) for qw(events_create_reader apply freeze);
    my $times = alternate([qw(to_jsonb small large)], sub {
        my ($side, $round) = @_;
        return $db->timed_expect($rows, 'events_to_jsonb', table => 'small') if $side eq 'to_jsonb';
        my $time = $db->timed('events_read_all', consumer => "$side $round");
        $db->expect("$rows in $transactions{$side}", 'events_were_read');
        return $time;
    });
    my %work = (
        small => 'Read ' . commas($rows) . " events in pages of 1,000, from transactions of $SMALL_TRANSACTION rows",
        large => '… from one transaction');
    compare(work => $work{$_}, baseline => '`to_jsonb` of as many rows', values => $times->{$_},
        base => $times->{to_jsonb}, at_most => 5, aim => 2.5) for qw(small large);
    return;
}

return (events => \&events);
