# pg_partman makes partitions and retires them, with the worker on; and a dump is taken before they are forgotten.
use strict;
use warnings;

use CdcTest qw(start_node sql wait_until_applied views_equal_source verifies);
use PostgreSQL::Test::Utils qw(command_ok);
use Test::More;

my $node = start_node('partman');
my $version = sql($node, q{SELECT default_version FROM pg_available_extensions WHERE name = 'pg_partman'});
plan skip_all => 'pg_partman is not installed' if $version eq '';
my $folder = PostgreSQL::Test::Utils::tempdir();
my $daily = $version =~ /^4/ ? q{p_type => 'native', p_interval => 'daily'} : q{p_interval => '1 day'};
sql($node, 'CREATE SCHEMA partman; CREATE EXTENSION pg_partman SCHEMA partman');

my %keeps_table = (dropped => 'false', detached => 'true', deleted => 'false');
for my $table (sort keys %keeps_table) {
    my $on_drop = $table eq 'deleted' ? 'delete' : 'forget';
    sql($node, <<~"SQL");
        CREATE TABLE $table (id int, at timestamptz NOT NULL, n int, PRIMARY KEY (id, at)) PARTITION BY RANGE (at);
        SELECT cdc_enable_table('$table', on_partition_drop => '$on_drop');
        SELECT partman.create_parent('public.$table', 'at', $daily, p_start_partition => (current_date - 20)::text);
        INSERT INTO $table SELECT i, current_date - CASE WHEN i <= 30 THEN 15 + i % 3 ELSE 0 END, 0 FROM generate_series(1, 50) i;
        SELECT cdc_create_dimension('dw.dim_$table', '$table');
        UPDATE partman.part_config SET retention = '10 days', retention_keep_table = $keeps_table{$table}
        WHERE parent_table = 'public.$table';
        SQL
}
wait_until_applied($node);
sql($node, q{SELECT cdc_pause('ods')});
sql($node, "UPDATE $_ SET n = 1 WHERE id = 1") for keys %keeps_table;
sql($node, 'CALL partman.run_maintenance_proc()');
command_ok(['pg_dump', '-f', "$folder/dump", $node->connstr('postgres')], 'a dump');
sql($node, q{SELECT cdc_resume('ods')});
wait_until_applied($node);
sql($node, 'CREATE DATABASE copy');
$node->safe_psql('copy', "\\i $folder/dump");
$node->safe_psql('copy', q{SELECT cdc_resume('ods'); SELECT cdc_apply()});

for my $table (sort keys %keeps_table) {
    my $counts = <<~"SQL";
        SELECT (SELECT count(DISTINCT id) FROM ods.${table}_history),
               (SELECT count(*) FROM ods.${table}_changes WHERE hdr__operation = 'd'), count(*), sum(n)
        FROM dw.dim_${table}_current
        SQL
    my $expected = $table eq 'deleted' ? '50|30|20|0' : '20|0|50|1';
    is(sql($node, $counts), $expected, "the store, the feed and the dimension of $table");
    is($node->safe_psql('copy', $counts), $expected, 'and those of the restored database');
    views_equal_source($node, $table);
    verifies($node, $_) for $table, "dw.dim_$table";
}

done_testing();
