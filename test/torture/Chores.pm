# What an administrator does beside the clients: schema changes, partitions that come and go, and pg_repack.
package Chores;

use strict;
use warnings;

use Carp qw(croak);
use CdcTest qw(sql);
use Exporter qw(import);
use IPC::Run;
use List::Util qw(shuffle);
use Test::More;

our @EXPORT_OK = qw(change_schema change_partitions repack report_chores);

# Each list is gone through in order, again and again. Nothing here may rewrite checking: that would make it stale, and
# a stale table is not applied in step with savings.
my @schema_changes = (
    'ALTER TABLE bills ADD COLUMN fee int DEFAULT 7',
    'ALTER TABLE checking ADD COLUMN branch varchar(9)',
    'ALTER TABLE bills ALTER amount TYPE bigint',
    'ALTER TABLE bills ALTER fee TYPE numeric USING fee + id',
    'ALTER TABLE checking ALTER branch TYPE text',
    'ALTER TABLE bills RENAME fee TO charge',
    'ALTER TABLE checking DROP COLUMN branch',
    'ALTER TABLE bills ALTER amount TYPE int',
    'ALTER TABLE bills DROP COLUMN charge',
);

my $new_bills = 'SELECT i, 1 + i % 900, 1 + i % 700, i FROM generate_series(1000, 1499) i';
my @partition_changes = (
    "CREATE TABLE bills_extra (LIKE bills); INSERT INTO bills_extra $new_bills;
     ALTER TABLE bills ATTACH PARTITION bills_extra FOR VALUES FROM (1000) TO (1500)",
    'ALTER TABLE bills DETACH PARTITION bills_extra; DROP TABLE bills_extra',
    "CREATE TABLE bills_extra PARTITION OF bills FOR VALUES FROM (1000) TO (1500); INSERT INTO bills $new_bills",
    "LOCK bills; TRUNCATE bills_extra; INSERT INTO bills_extra $new_bills",
    'DROP TABLE bills_extra',
);

my %count = map { $_ => 0 } qw(schema_changes partition_changes retries repacks repacked_tables);
my @unrepacked;

# DDL may be told to try again while a generated object is in use.
sub run_ddl {
    my ($node, $statements) = @_;
    for (1 .. 100) {
        my (undef, undef, $error) = $node->psql('postgres', "\\set VERBOSITY verbose\nBEGIN; $statements; COMMIT");
        return if $error !~ /ERROR:|FATAL:|connection/;
        croak "$statements: $error" if $error !~ /ERROR: +(?:55P03|40P01):/;
        $count{retries}++;
    }
    croak "$statements: never got its locks";
}

sub change_schema {
    my ($node) = @_;
    return run_ddl($node, $schema_changes[ $count{schema_changes}++ % @schema_changes ]);
}

sub change_partitions {
    my ($node) = @_;
    return run_ddl($node, $partition_changes[ $count{partition_changes}++ % @partition_changes ]);
}

sub files_of {
    my ($node) = @_;
    return split /[|\n]/, sql($node, 'SELECT relname, pg_relation_filenode(relid) FROM repack.tables WHERE pkid IS NOT NULL');
}

# pg_repack takes up to a second for each table. So it gets the commit log and three tables whose turn it is, except that
# the third call repacks the whole database. Returns what went wrong.
sub repack {
    my ($node) = @_;
    return if !sql($node, q{SELECT name FROM pg_available_extensions WHERE name = 'pg_repack'});
    sql($node, 'CREATE EXTENSION IF NOT EXISTS pg_repack');

    my %before = files_of($node);
    @unrepacked = grep { $before{$_} } @unrepacked;
    @unrepacked = shuffle sort grep { $_ ne 'cdc.commits' } keys %before if !@unrepacked;
    my $is_whole = ++$count{repacks} == 3;
    my @tables   = $is_whole ? keys %before : ('cdc.commits', splice @unrepacked, 0, 3);

    my @command = (qw(pg_repack --no-kill-backend --dbname=postgres), '--host=' . $node->host, '--port=' . $node->port);
    push @command, map { "--table=$_" } @tables if !$is_whole;

    # pg_repack limits its wait for a lock by a short statement_timeout, which on a busy machine can hit its next statement.
    my ($succeeded, $output);
    for (1 .. 5) {
        $succeeded = IPC::Run::run(\@command, '<', \undef, '&>', \$output);
        last if $output !~ /canceling statement due to statement timeout/;
    }

    my %after    = files_of($node);
    my @replaced = grep { ($after{$_} // 0) != $before{$_} } @tables;
    $count{repacked_tables} += @replaced;
    return if $succeeded && $output !~ /ERROR/ && grep { $_ eq 'cdc.commits' } @replaced;
    return "pg_repack of @tables: $output";
}

sub report_chores {
    note "$count{schema_changes} schema changes and $count{partition_changes} changes of partitions, with $count{retries} retries";
    note $count{repacks} ? "$count{repacks} runs of pg_repack rewrote $count{repacked_tables} tables" : 'pg_repack did not run';
    return;
}

1;
