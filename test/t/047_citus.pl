# Citus in the same server. Its tables keep their rows in shards, where neither triggers nor apply would find them.
use strict;
use warnings;

use CdcTest qw(start_node sql views_equal_source);
use PostgreSQL::Test::Utils qw(run_command);
use Test::More;

my ($share) = run_command(['pg_config', '--sharedir']);
plan skip_all => 'Citus is not installed' if !-e "$share/extension/citus.control";

my $node = start_node('citus', settings => <<'SETTINGS');
shared_preload_libraries = 'citus'
citus.enable_statistics_collection = off
citus.shard_count = 2
listen_addresses = '127.0.0.1'
citus.local_hostname = '127.0.0.1'
pg_cdc.background = off
SETTINGS

sub error_of {
    my ($statements) = @_;
    return ($node->psql('postgres', $statements))[2];
}

sub status_of {
    my ($name) = @_;
    return sql($node, "SELECT state, last_error FROM cdc.status WHERE name = '$name'");
}

sql($node, <<'SQL');
CREATE EXTENSION citus;
CREATE EXTENSION IF NOT EXISTS citus_columnar;
SELECT citus_set_coordinator_host('127.0.0.1');
SELECT citus_set_node_property('127.0.0.1', current_setting('port')::int, 'shouldhaveshards', true);
CREATE TABLE spread (id int PRIMARY KEY, v int);
CREATE TABLE country (id int PRIMARY KEY);
SELECT create_distributed_table('spread', 'id'), create_reference_table('country');
CREATE TABLE office (id int PRIMARY KEY, country int REFERENCES country);
CREATE TABLE columns (id int PRIMARY KEY) USING columnar;
INSERT INTO spread VALUES (1, 1), (2, 2);
SQL
like(error_of("SELECT cdc_enable_table('$_')"), qr/cannot capture public.$_: it is managed by Citus/, "$_ is refused")
    for qw(spread country office);
like(error_of(q{SELECT cdc_enable_table('columns')}), qr/another access method/, 'and so is a columnar table');

sql($node, q{SELECT cdc_enable_table('spread', capture => 'compare', key_columns => '{id}')});
is(sql($node, 'SELECT sum(v) FROM ods.spread_live'), '3', 'a distributed table can be loaded for comparing');
is(sql($node, q{UPDATE spread SET v = 5 WHERE id = 1; SELECT cdc_reload('spread')}), '1', 'and compared');
is(sql($node, q{CREATE TABLE near (id int PRIMARY KEY, w int); INSERT INTO near VALUES (1, 1), (2, 1); SELECT FROM cdc_enable_table('near');
                UPDATE near SET w = 10 WHERE id = 1; SELECT sum(v * w) FROM spread JOIN ods.near_live USING (id)}) =~ s/^\n//r,
    '52', 'a live view joins a distributed table');

# A later conversion is either refused or noticed.
my %conversions = (
    source    => q{SET citus.enable_unsafe_triggers = on; SELECT create_distributed_table('source', 'id')},
    referring => 'ALTER TABLE referring ADD FOREIGN KEY (v) REFERENCES country',
    localized => q{SELECT citus_add_local_table_to_metadata('localized')},
    store     => q{SET citus.enable_unsafe_triggers = on; SELECT create_distributed_table('ods_internal.store__current', 'id')},
    history   => q{SET citus.enable_unsafe_triggers = on; SELECT create_distributed_table('ods_internal.history__prior', 'id')},
    changes   => q{SET citus.enable_unsafe_triggers = on; SELECT create_distributed_table('ods_internal.changes__changes', 'id')},
    converted => q{SELECT alter_table_set_access_method('converted', 'columnar')});
for my $table (sort keys %conversions) {
    sql($node, "CREATE TABLE $table (id int PRIMARY KEY, v int); INSERT INTO $table VALUES (1); SELECT cdc_enable_table('$table')");
    my $is_refused = error_of($conversions{$table}) =~ /ERROR/;
    sql($node, "INSERT INTO $table VALUES (2)");
    error_of("SELECT cdc_apply('public_$table')");
    if ($is_refused) {
        views_equal_source($node, $table);
    } else {
        like(status_of("public_$table"), qr/^(error\|.*managed by Citus|disabled)/, "$table shows its conversion");
        like(error_of("TABLE ods.${table}_live"), qr/cannot show the live rows/, 'and its live view says so');
    }
}

sql($node, q{CREATE TABLE c (id int PRIMARY KEY); SELECT cdc_create_dimension('dim_c', 'c'); SELECT cdc_apply('dim_c');
             SET citus.enable_unsafe_triggers = on; SELECT create_reference_table('dim_c'); INSERT INTO c VALUES (1)});
like(error_of(q{SELECT cdc_apply('dim_c')}), qr/dim_c is managed by Citus/, q{a model's table is not written});
like(status_of('public.dim_c'), qr/^error/, 'and is in error');

done_testing();
