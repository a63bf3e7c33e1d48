# What the tests of sinks share. A target has no pg_cdc. With SINK_TARGET=citus it is a coordinator with two workers.
package SinkTest;

use strict;
use warnings;

use CdcTest qw(sql);
use Exporter qw(import);
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils qw(run_command);
use Test::More;

our @EXPORT_OK = qw(is_on_citus start_target citus_workers connect_target same_on_both same_store error_of);

my @workers;

sub is_on_citus { return ($ENV{SINK_TARGET} // '') eq 'citus' }
sub citus_workers { return @workers }

sub start_plain {
    my ($name, $settings) = @_;
    my $node = PostgreSQL::Test::Cluster->new($name);
    $node->init(extra => ['--encoding=UTF8', '--locale=C']);
    $node->append_conf('postgresql.conf', "timezone = 'UTC'\nlog_statement = none\n$settings");
    $node->start;
    return $node;
}

sub start_target {
    return start_plain('target', '') if !is_on_citus();
    my ($share) = run_command(['pg_config', '--sharedir']);
    plan skip_all => 'Citus is not installed' if !-e "$share/extension/citus.control";
    my $settings = <<~'SETTINGS';
        shared_preload_libraries = 'citus'
        listen_addresses = '127.0.0.1'
        wal_level = logical
        max_wal_senders = 10
        max_prepared_transactions = 100
        citus.local_hostname = '127.0.0.1'
        citus.enable_statistics_collection = off
        citus.shard_count = 4
        citus.recover_2pc_interval = 1s
        SETTINGS
    (my $coordinator, @workers) = map { start_plain($_, $settings) } qw(target worker1 worker2);
    sql($_, 'CREATE EXTENSION citus') for $coordinator, @workers;
    sql($coordinator, "SELECT citus_set_coordinator_host('127.0.0.1', ${\$coordinator->port})");
    sql($coordinator, "SELECT citus_add_node('127.0.0.1', ${\$_->port})") for @workers;
    return $coordinator;
}

# Gives a node the foreign server "target".
sub connect_target {
    my ($node, $target) = @_;
    sql($node, <<~"SQL");
        CREATE EXTENSION IF NOT EXISTS postgres_fdw;
        CREATE SERVER target FOREIGN DATA WRAPPER postgres_fdw
            OPTIONS (host '${\$target->host}', port '${\$target->port}', dbname 'postgres');
        CREATE USER MAPPING FOR CURRENT_USER SERVER target;
        SQL
    return;
}

# Checks that a query here and one there give the same rows, of which there are some.
sub same_on_both {
    my ($here, $there, $label) = @_;
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    my ($expected, $got) = map { [sort split /\n/x, sql($_->[0], "SELECT ROW(r.*)::text FROM ($_->[1]) r")] } $here, $there;
    return @{$expected} ? is_deeply($got, $expected, $label) : fail("$label: there are no rows");
}

# Checks that a store's views in the default task equal those of the target. Options: origin, and schema for "dw".
sub same_store {
    my ($node, $target, $table, $label, %options) = @_;
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    my ($origin, $schema) = ($options{origin} // 'postgres', $options{schema} // 'dw');
    for my $view ("${table}_current", "${table}_history") {
        my $columns = sql($node, <<~"SQL") or next;
            SELECT string_agg(quote_ident(attname), ', ' ORDER BY attnum) FROM pg_attribute
            WHERE attrelid = to_regclass('ods.$view') AND attnum > 0
            SQL
        same_on_both([$node, "SELECT $columns FROM ods.$view"],
            [$target, "SELECT $columns FROM $schema.$view WHERE hdr__origin = '$origin'"], "$label: $view");
    }
    return;
}

sub error_of {
    my ($node, $statements) = @_;
    return ($node->psql('postgres', $statements))[2];
}

1;
