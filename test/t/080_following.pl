# The worker captures what a migration in a followed schema could not, and following survives operations.
use strict;
use warnings;

use CdcTest qw(start_node restart sql wait_until_applied views_equal_source);
use PostgreSQL::Test::Utils qw(command_ok);
use Test::More;

# The lock table has 600 to 850 places.
my $node = start_node('following', settings => <<~'CONF');
    max_locks_per_transaction = 16
    max_connections = 10
    CONF
my $folder = PostgreSQL::Test::Utils::tempdir();
my $uncaptured = 'TABLE cdc.uncaptured_tables';
sql($node, q{SELECT cdc_enable_schema('public', follow => true)});

sub is_captured_soon {
    my ($table) = @_;
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    ok($node->poll_query_until('postgres', 'SELECT count(*) = 0 FROM cdc.uncaptured_tables'), "the worker captures $table");
    wait_until_applied($node);
    views_equal_source($node, $table);
    return;
}

sub creation_of {
    my ($table) = @_;
    return "CREATE TABLE $table (id int PRIMARY KEY, v text); INSERT INTO $table VALUES (1, 'a');";
}

sql($node, 'BEGIN ISOLATION LEVEL SERIALIZABLE;' . creation_of('serial') . 'COMMIT');
is_captured_soon('serial');

sql($node, 'BEGIN;' . creation_of('prepared') . q{PREPARE TRANSACTION 'p'; COMMIT PREPARED 'p'});
is(sql($node, 'SELECT v FROM ods.prepared_live'), 'a', 'a prepared transaction captures its table');

sql($node, 'SET client_min_messages = error; CREATE PUBLICATION everything FOR ALL TABLES;' . creation_of('published'));
is( sql($node, $uncaptured),
    'published|publication "everything" would include the tables generated for public.published',
    'a publication of all tables is a reason');
sql($node, 'DROP PUBLICATION everything');
is_captured_soon('published');

# The advisory locks stand for those of a migration with hundreds of tables.
my $many = join q{}, map { creation_of("many_$_") } 1 .. 5;
my $ballast = 'SELECT count(pg_advisory_xact_lock(i)) FROM generate_series(1, 350) i;';
is( sql($node, "BEGIN; $many $ballast COMMIT; SELECT DISTINCT reason FROM cdc.uncaptured_tables"),
    "350\nit awaits the worker, because the lock table was half full", 'a migration with many locks commits');
is_captured_soon('many_5');

sql($node, <<~'SQL');
    CREATE TABLE keyless (id int);
    SELECT cdc_disable_table('serial', keep_history => false);
    SQL
my $state = "$uncaptured; SELECT string_agg(name, ' ' ORDER BY name) FROM cdc.status; TABLE cdc.followed_schemas";
my $before = sql($node, $state);

SKIP: {
    skip 'pg_repack is not installed', 2
        if sql($node, q{SELECT count(*) FROM pg_available_extensions WHERE name = 'pg_repack'}) == 0;
    sql($node, 'CREATE EXTENSION pg_repack');
    command_ok(['pg_repack', '-h', $node->host, '-p', $node->port, qw(-t prepared -t serial postgres)], 'pg_repack');
    is(sql($node, $state), $before, 'pg_repack has nothing captured');
    sql($node, 'DROP EXTENSION pg_repack CASCADE');
}

# pg_dump locks every table, which takes a lock table of the usual size.
$node->append_conf('postgresql.conf', 'max_locks_per_transaction = 64');
restart($node);
command_ok(['pg_dump', '-f', "$folder/dump", $node->connstr('postgres')], 'a dump');
sql($node, 'CREATE DATABASE copy');
$node->safe_psql('copy', "\\i $folder/dump");
is($node->safe_psql('copy', $state), $before, 'a restore captures nothing anew, and keeps the reasons');
is($node->safe_psql('copy', creation_of('restored') . 'SELECT v FROM ods.restored_live'), 'a', 'and following goes on');

done_testing();
