# cdc_read's wait and the example client, with no worker at all.
use strict;
use warnings;

use CdcTest qw(start_node sql);
use IPC::Run ();
use JSON::PP qw(decode_json);
use PostgreSQL::Test::Cluster;
use Test::More;

my $node = start_node('main', init => [allows_streaming => 1], settings => <<~'CONF');
    pg_cdc.background = off
    shared_buffers = 32MB
    autovacuum = off
    CONF
sql($node, <<~'SQL');
    CREATE TABLE orders (id int PRIMARY KEY, note text);
    CREATE TABLE other (id int PRIMARY KEY);
    SELECT cdc_enable_table(t, initial_load => 'now') FROM unnest('{orders,other}'::regclass[]) t;
    SELECT cdc_create_consumer('billing', '{orders}');
    SQL

my $ids = q{SELECT string_agg(event #>> '{key,id}', ',') FROM cdc_read('billing'};
my $ack_all = q{SELECT cdc_ack('billing', max(event_id)) FROM cdc_read('billing')};
my $is_waiter = q{application_name = 'waiter' AND wait_event_type = 'Extension'};

# Runs $action while a read waits on $server. Returns what the read prints.
sub while_waiting {
    my ($server, $action) = @_;
    my $output = '';
    my $reader = IPC::Run::start([qw(psql -XAtq), $server->connstr('postgres') . ' application_name=waiter', '-c',
        "$ids, wait => '1 hour')"], '>&', \$output, IPC::Run::timeout($PostgreSQL::Test::Utils::timeout_default));
    $server->poll_query_until('postgres', "SELECT count(*) = 1 FROM pg_stat_activity WHERE $is_waiter")
        or BAIL_OUT('the read does not wait');
    $action->();
    $reader->finish;
    chomp $output;
    return $output;
}

sub error_of {
    my ($statements) = @_;
    return ($node->psql('postgres', $statements))[2];
}

is(sql($node, "INSERT INTO orders VALUES (1); $ids)"), 1, 'a read sees the commit before it');
is(sql($node, "BEGIN READ ONLY; $ids); SELECT pg_current_xact_id_if_assigned() IS NULL"), "1\nt", 'and writes nothing');
sql($node, $ack_all);
is(sql($node, "$ids, wait => '20 ms')"), '', 'a wait ends empty');
like(error_of("$ids, wait => '-1 s')"), qr/wait must not be negative/, 'a negative wait is refused');
like(error_of("SET statement_timeout = '100ms'; $ids, wait => '1 hour')"), qr/statement timeout/, 'a timeout ends it');
like(error_of("BEGIN ISOLATION LEVEL REPEATABLE READ; $ids, wait => '1 s')"), qr/only in a READ COMMITTED/,
    'a snapshot that could never show a change may not wait');
like(while_waiting($node, sub { sql($node, "SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE $is_waiter") }),
    qr/due to user request/, 'a cancel ends it');

is(while_waiting($node, sub {
    ok($node->poll_query_until('postgres', "SELECT count(*) = 1 AND bool_and(locktype = 'virtualxid')
        FROM pg_locks JOIN pg_stat_activity USING (pid) WHERE $is_waiter"), 'a waiting read holds no lock');
    sql($node, 'INSERT INTO other VALUES (1); BEGIN; INSERT INTO orders VALUES (9); ROLLBACK;
                ALTER TABLE orders ADD amount int; INSERT INTO orders VALUES (2)');
}), 2, 'it outlasts other tables, a rollback and DDL, and returns with its change');
sql($node, $ack_all);

sql($node, q{BEGIN; INSERT INTO orders VALUES (3); PREPARE TRANSACTION 'early'; INSERT INTO orders VALUES (4)});
is(while_waiting($node, sub { sql($node, q{COMMIT PREPARED 'early'}) }), '3,4', 'it keeps behind a prepared transaction');
sql($node, $ack_all);

# With the WAL writer stopped, nothing else flushes an asynchronous commit.
my $wal_writer = sql($node, q{SELECT pid FROM pg_stat_activity WHERE backend_type = 'walwriter'});
kill 'STOP', $wal_writer;
my (undef, $answers) = $node->psql('postgres', <<~"SQL");
    SET synchronous_commit = off;
    INSERT INTO orders VALUES (5) RETURNING pg_current_wal_insert_lsn() AS written \\gset
    $ids);
    SELECT pg_current_wal_flush_lsn() > :'written';
    SQL
kill 'CONT', $wal_writer;
is($answers, "5\nt", 'an asynchronous commit is on disk once it has been read');
sql($node, $ack_all);

# A commit waits for a synchronous standby that never comes, and a later one doesn't.
sql($node, q{INSERT INTO orders VALUES (20); ALTER SYSTEM SET synchronous_standby_names = 'absent'});
$node->restart;
my $stuck = IPC::Run::start([qw(psql -XAtq), $node->connstr('postgres'), '-c', 'INSERT INTO orders VALUES (21)'],
    IPC::Run::timeout($PostgreSQL::Test::Utils::timeout_default));
$node->poll_query_until('postgres', q{SELECT count(*) = 1 FROM pg_stat_activity WHERE wait_event = 'SyncRep'})
    or BAIL_OUT('the commit does not wait');
is(sql($node, "SET synchronous_commit = local; INSERT INTO orders VALUES (22); SET statement_timeout = '20s'; $ids)"), 20,
    'a read gives up on a stuck commit, and keeps behind it');
sql($node, 'ALTER SYSTEM RESET synchronous_standby_names; SELECT pg_reload_conf()');
$stuck->finish;
is(sql($node, "$ids)"), '20,21,22', 'and gets it once it has ended');
sql($node, $ack_all);

$node->backup('copy');
my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($node, 'copy', has_streaming => 1);
$standby->start;
is(while_waiting($standby, sub { sql($node, 'INSERT INTO orders VALUES (6); SELECT cdc_scan()') }), 6,
    'a read on a standby waits for the published horizon');
$standby->stop;
sql($node, $ack_all);

# Returns whether the client succeeded, and the rows that it printed.
sub client {
    my @arguments = @_;
    local @ENV{qw(PGHOST PGPORT PGDATABASE)} = ($node->host, $node->port, 'postgres');
    my $output = '';
    my $has_succeeded = IPC::Run::run(['examples/cdc-tail', '-e', @arguments], '>', \$output);
    return ($has_succeeded, map { decode_json($_)->{after} } split /\n/, $output);
}

sql($node, q{INSERT INTO orders SELECT n, E'a\tb\n"c\\\\' FROM generate_series(10, 14) n});
ok(!(client(qw(billing false)))[0], 'the client stops when its command fails');
my ($has_succeeded, @rows) = client(qw(-n 2 billing));
ok($has_succeeded, 'it exits at the end');
is_deeply([map { @$_{qw(id note)} } @rows], [map { ($_, qq{a\tb\n"c\\}) } 10 .. 14],
    'it prints each event once, on one line, the failed page too');
is(sql($node, "$ids)"), '', 'and acknowledges them');

sql($node, 'INSERT INTO orders SELECT generate_series(100, 2099)');
is(sql($node, q{SET work_mem = '64kB'; SELECT count(event) FROM cdc_read('billing', 5000, '1 s')}), 2000,
    'a page may spill to disk');
sql($node, q{SELECT cdc_ack('billing', max(event_id)) FROM cdc_read('billing', 5000)});
like(while_waiting($node, sub { sql($node, q{SELECT cdc_drop('billing')}) }), qr/has been dropped/,
    'dropping the consumer ends the wait');

$node->stop;
done_testing();
