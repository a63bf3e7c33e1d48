# Other programs in the same server: pg_repack, logical decoding, a restore beside writers, and a migration that waits.
use strict;
use warnings;

use CdcTest qw(start_node sql views_equal_source verifies);
use IPC::Run qw(start);
use PostgreSQL::Test::Utils qw(command_ok);
use Test::More;

my $node = start_node('neighbours', settings => "wal_level = logical\npg_cdc.background = off");
my $folder = PostgreSQL::Test::Utils::tempdir();

sub wait_for {
    my ($condition) = @_;
    $node->poll_query_until('postgres', "SELECT $condition") or BAIL_OUT("never true: $condition");
    return;
}

# Logical decoding sees a first load once, or sees the first attempt go.
sql($node, q{
    CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE b (id int PRIMARY KEY);
    INSERT INTO a VALUES (1), (2); INSERT INTO b VALUES (1);
    SELECT pg_create_logical_replication_slot('slot', 'test_decoding');
    BEGIN; SELECT cdc_enable_table('a'); COMMIT;
    DO $$ BEGIN PERFORM cdc_enable_table('b'); INSERT INTO b VALUES (2); END $$;
});
my $decoded = q{SELECT string_agg(substring(data FROM '__current: (\w+)'), ' ')
                FROM pg_logical_slot_peek_changes('slot', NULL, NULL) WHERE data LIKE };
is(sql($node, "$decoded '%.a__current:%'"), 'INSERT INSERT', 'a load in a transaction block is decoded once');
is(sql($node, "$decoded '%.b__current:%'"), 'INSERT TRUNCATE INSERT INSERT', 'a load that is repeated is taken back first');
sql($node, q{SELECT pg_drop_replication_slot('slot')});

# While DDL waits for the reader of a view, the source is free.
my $reader = $node->background_psql('postgres');
$reader->query_safe('BEGIN; SELECT count(*) FROM ods.a_history');
my $ddl = start(['psql', '-X', '-d', $node->connstr('postgres'), '-c', q{SET lock_timeout = '5min'; ALTER TABLE a ADD v int}],
    '>', \my $ddl_output);
wait_for(q{EXISTS (SELECT FROM pg_stat_activity WHERE query LIKE '%ADD v int' AND pid <> pg_backend_pid())});
is(sql($node, q{SET lock_timeout = '1s'; INSERT INTO a VALUES (3) RETURNING id}), '3', 'a writer passes the waiting DDL');
$reader->query_safe('COMMIT');
ok($ddl->finish, 'which then goes through');

# pg_repack copies a table, waits for older transactions, and replays what its trigger has seen.
sql($node, 'CREATE EXTENSION pg_repack; SELECT count(*) FROM cdc_apply()');
for my $table (qw(cdc.commits cdc.cursors ods_internal.a__current ods_internal.a__prior)) {
    my $file = sql($node, "SELECT pg_relation_filenode('$table')");
    $reader->query_safe('BEGIN; SELECT txid_current()');
    my $repack = start(['pg_repack', '-h', $node->host, '-p', $node->port, '-t', $table, 'postgres'], '>&', \my $output);
    wait_for(q{EXISTS (SELECT FROM pg_class WHERE relnamespace = 'repack'::regnamespace AND relname LIKE 'table\_%')});
    sql($node, 'UPDATE a SET v = coalesce(v, 0) + 1; SELECT count(*) FROM cdc_apply(); UPDATE a SET v = v + 1');
    my $late = $node->background_psql('postgres', on_error_stop => 0);
    $late->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1');
    $reader->query_safe('COMMIT');
    ok($repack->finish, "pg_repack takes $table") or diag($output);
    isnt(sql($node, "SELECT pg_relation_filenode('$table')"), $file, 'and rewrites it');
    if ($table =~ /^cdc/) {
        like($late->query("SELECT count(*) FROM ods.a_live;\n\\echo :SQLSTATE"), qr/^(3\n00000|40001)$/,
            'an older snapshot gets the right answer or an error');
    }
    $late->quit;
}
$reader->quit;
is(sql($node, q{SELECT count(*) FROM cdc_apply(); SELECT count(*) FROM ods.a_history WHERE hdr__operation = 'U'}) =~ s/.*\n//r,
    '24', 'no change is lost');
verifies($node, 'a');
sql($node, 'DROP EXTENSION pg_repack');

# An extension's table has no triggers in a dump, and a write may come before a restore has made any.
sql($node, q{CREATE EXTENSION citext; CREATE TABLE owned (id int PRIMARY KEY); SELECT cdc_enable_table('owned');
             CREATE TABLE quiet (id int PRIMARY KEY); INSERT INTO quiet VALUES (1); SELECT cdc_enable_table('quiet')});
command_ok(['pg_dump', '-Fc', '--no-comments', '-f', "$folder/dump", $node->connstr('postgres')], 'a dump');
sql($node, 'CREATE DATABASE copy');
my @restore = ('pg_restore', '--exit-on-error', '-d', $node->connstr('copy'));
command_ok([@restore, '--section=pre-data', '--section=data', "$folder/dump"], 'its data is restored');
$node->safe_psql('copy', 'UPDATE a SET v = 100 WHERE id = 1; ALTER EXTENSION citext ADD TABLE owned');
my $items = `pg_restore --list --section=post-data $folder/dump`;    ## no critic (ProhibitBacktickOperators)
my @items = grep { !/TRIGGER public owned/ } split /^/, $items;
PostgreSQL::Test::Utils::append_to_file("$folder/most", join '', grep { !/MATERIALIZED VIEW DATA/ } @items);
command_ok([@restore, '--section=post-data', '-L', "$folder/most", "$folder/dump"], 'and its triggers');
$node->safe_psql('copy', 'DELETE FROM b; REFRESH MATERIALIZED VIEW cdc.restored; INSERT INTO owned VALUES (1)');
is($node->safe_psql('copy', q{SELECT name, state, split_part(detail, '; ', 1) FROM cdc.status WHERE state <> 'streaming'}),
    "public_a|stale|it was written while a restore was running\npublic_b|stale|it was written while a restore was running",
    'just the tables that were written are stale');
is($node->safe_psql('copy', q{SELECT FROM cdc_apply();
    SELECT (SELECT max(v) FROM ods.a_live), (SELECT count(*) FROM ods.b_live), (SELECT count(*) FROM ods.owned_live)}) =~ s/^\n+//r,
    '100|0|1', q{they mend, and the extension's table is captured});
views_equal_source($node, 'a');

# A shared value isn't logged with each update for logical decoding, and outlasts pg_repack and a dump.
sql($node, q{
    CREATE EXTENSION pg_repack;
    CREATE TABLE c (id int PRIMARY KEY, n int, doc text);
    INSERT INTO c SELECT g, 0, (SELECT string_agg(md5(i::text), '') FROM generate_series(1, 30000) i) FROM generate_series(1, 2) g;
    SELECT cdc_enable_table('c');
    UPDATE c SET n = 1; UPDATE c SET doc = NULL WHERE id = 2; SELECT FROM cdc_apply('c');
});
my $position = sql($node, 'SELECT pg_current_wal_insert_lsn()');
sql($node, q{UPDATE c SET n = 2; SELECT FROM cdc_apply('c')});
cmp_ok(sql($node, "SELECT pg_current_wal_insert_lsn() - '$position'"), '<', 500_000, 'apply logs no unchanged large value');
$node->command_ok(['pg_repack', '-t', 'ods_internal.c__values_3', 'postgres'], 'pg_repack takes a table of runs');
sql($node, 'DROP EXTENSION pg_repack; CREATE DATABASE restored');
ok(start(['pg_dump', '-d', $node->connstr('postgres')], '|', ['psql', '-X', '-d', $node->connstr('restored')], '>&', \my $log)->finish,
    'a dump is restored');
my $values = 'SELECT count(doc), (SELECT count(doc) FROM ods.c_changes) FROM ods.c_history';
is($node->safe_psql($_, $values), '5|3', "database $_ has each value") for qw(postgres restored);

done_testing();
