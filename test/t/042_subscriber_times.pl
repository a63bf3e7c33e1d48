# On a logical subscriber, versions have the publisher's commit times, in the publisher's order.
use strict;
use warnings;

use CdcTest qw(start_node restart sql wait_until_applied same_rows views_equal_source verifies);
use IPC::Run ();
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;

my $publisher = start_node(
    'publisher',
    init     => [allows_streaming => 'logical'],
    settings => "track_commit_timestamp = on\nlogical_decoding_work_mem = 64kB"
);
my $subscriber = start_node('subscriber', settings => 'wal_retrieve_retry_interval = 50ms');

sql($_, <<~'SQL') for $publisher, $subscriber;
    CREATE TABLE account (id int PRIMARY KEY, balance int, note text);
    CREATE TABLE entry (id int PRIMARY KEY, account_id int, amount int);
    CREATE TABLE other (id int PRIMARY KEY, n int);
    SQL
sql($publisher, <<~'SQL');
    INSERT INTO account SELECT i, 0 FROM generate_series(1, 3) i;
    INSERT INTO other VALUES (1, 0);
    CREATE PUBLICATION books FOR TABLE account, entry;
    CREATE PUBLICATION rest FOR TABLE other;
    SELECT pg_replication_origin_create('clock');
    SQL
sql($subscriber, <<~'SQL');
    CREATE TABLE rate (id int PRIMARY KEY, factor int);
    INSERT INTO rate VALUES (1, 1);
    SELECT cdc_enable_table(t) FROM unnest('{account, entry, other, rate}'::regclass[]) t;
    SELECT cdc_create_transform('worth',
        'SELECT a.id, a.balance * r.factor + o.n AS worth FROM account a, rate r, other o WHERE r.id = 1 AND o.id = 1');
    SELECT cdc_create_transform('booked', 'SELECT a.id, a.balance, sum(e.amount) AS total
                                           FROM account a LEFT JOIN entry e ON e.account_id = a.id GROUP BY 1, 2');
    SELECT cdc_create_dimension('dim_account', 'account');
    SELECT cdc_create_dimension('dim_worth', 'worth');
    SQL

my $connection = $publisher->connstr . ' dbname=postgres';
my $streaming  = $subscriber->pg_version >= 16 ? 'parallel' : 'on';
sql($subscriber, <<~"SQL");
    CREATE SUBSCRIPTION books CONNECTION '$connection' PUBLICATION books WITH (streaming = $streaming, two_phase = true);
    CREATE SUBSCRIPTION rest CONNECTION '$connection' PUBLICATION rest;
    SQL
$subscriber->wait_for_subscription_sync($publisher, $_) for qw(books rest);
$subscriber->poll_query_until('postgres', q{SELECT subtwophasestate = 'e' FROM pg_subscription WHERE subname = 'books'});

sub catch_up {
    my (@subscriptions) = @_;
    $publisher->poll_query_until('postgres', <<~"SQL") for @subscriptions;
        SELECT count(*) = 1 FROM pg_stat_replication
        WHERE application_name = '$_' AND write_lsn >= '@{[ $publisher->lsn('write') ]}'
        SQL
    sql($subscriber, 'SELECT cdc_apply()');
    return;
}

# The tests' own times are microseconds after this instant, which is later than all commits so far.
my $base;

sub new_base {
    $base = sql($subscriber, 'SELECT clock_timestamp() FROM pg_sleep(0.001)');
    return;
}

sub at {
    my ($microseconds) = @_;
    return "(timestamptz '$base' + interval '$microseconds microseconds')";
}

# Commits each statement on the publisher with the time before it, which a replication origin can set.
sub commit_at {
    my (@pairs) = @_;
    my $script = q{SELECT pg_replication_origin_session_setup('clock');};
    while (my ($time, $statement) = splice @pairs, 0, 2) {
        $script .= "BEGIN; SELECT pg_replication_origin_xact_setup('0/1', @{[ at($time) ]}); $statement; COMMIT;\n";
    }
    sql($publisher, $script . 'SELECT pg_replication_origin_session_reset()');
    return;
}

# The commits since the base, in the order of their LSNs. One that has the subscriber's time shows as "now".
sub times_of {
    my (@tables) = @_;
    return sql($subscriber, <<~"SQL");
        SELECT string_agg(time, ' ' ORDER BY lsn) FROM (
            SELECT DISTINCT lsn, CASE WHEN commit_time = cdc.lsn_time(lsn) THEN 'now'
                                      ELSE (extract(epoch FROM commit_time - '$base') * 1e6)::bigint::text END AS time
            FROM cdc.commits JOIN cdc.objects USING (object_id)
            WHERE name = ANY ('{@{[ join ',', map {"public_$_"} @tables ]}}') AND cdc.lsn_time(lsn) > '$base') c
        SQL
}

sub lsn_of {
    my ($microseconds) = @_;
    return sql($subscriber, 'SELECT DISTINCT lsn FROM cdc.commits WHERE tables > 0 AND commit_time = ' . at($microseconds));
}

is(sql($subscriber, 'SELECT count(*) FROM ods.account_live WHERE hdr__from_timestamp = cdc.lsn_time(hdr__lsn)'),
    3, 'the first copy has the time at which it arrived');

my %transactions = (
    ordinary  => [1, 'UPDATE account SET balance = 1 WHERE id = 1'],
    streamed  => [2, 'INSERT INTO entry SELECT i, 2, 1 FROM generate_series(1, 1500) i; UPDATE account SET balance = 2 WHERE id = 2'],
    truncated => [3, 'TRUNCATE entry; UPDATE account SET balance = 3 WHERE id = 3'],
);
for my $kind (sort keys %transactions) {
    my ($id, $statements) = @{ $transactions{$kind} };
    sql($publisher, "BEGIN; $statements; COMMIT");
    catch_up('books');
    is( sql($subscriber, "SELECT hdr__from_timestamp FROM ods.account_current WHERE id = $id"),
        sql($publisher,  "SELECT pg_xact_commit_timestamp(xmin) FROM account WHERE id = $id"),
        "$kind: the version has the publisher's commit time"
    );
}

new_base();
sql($publisher, <<~"SQL");
    SELECT pg_replication_origin_session_setup('clock');
    BEGIN;
    SELECT pg_replication_origin_xact_setup('0/1', @{[ at(50) ]});
    UPDATE account SET balance = 4 WHERE id = 1;
    PREPARE TRANSACTION 'slow';
    SELECT pg_replication_origin_session_reset();
    SQL
commit_at(40, 'INSERT INTO entry VALUES (1, 1, 4)');
sql($publisher, q{COMMIT PREPARED 'slow'});
catch_up('books');
is(times_of(qw(account entry)), '50 51', 'a prepared transaction has the time of its PREPARE, and later ones follow it');

new_base();
commit_at(
    100, 'UPDATE account SET balance = 5 WHERE id = 1',
    100, 'UPDATE account SET balance = 6 WHERE id = 1',
    90,  'UPDATE entry SET amount = 6',
    200, 'UPDATE account SET balance = 7 WHERE id = 1; UPDATE entry SET amount = 7',
    300, 'UPDATE account SET id = 4 WHERE id = 3',
);
catch_up('books');
is(times_of(qw(account entry)), '100 101 102 200 300', 'equal and falling times rise, over all tables of a subscription');

commit_at(20, 'UPDATE other SET n = 1');
catch_up('rest');
is(times_of('other'), '20', 'another subscription has its own order');

restart($subscriber);
commit_at(250, 'UPDATE entry SET amount = 8');
catch_up('books');
is(times_of('entry'), '102 200 301', 'the order outlasts a restart');
is( sql($subscriber, <<~"SQL"), "public_account|books|301\npublic_entry|books|301\npublic_other|rest|20",
        SELECT capture_instance, subscription, (extract(epoch FROM complete_until - '$base') * 1e6)::int
        FROM cdc.subscribed_tables ORDER BY 1
        SQL
    'each subscription says up to when it is complete'
);

is( sql($subscriber, "SELECT a.balance, e.amount FROM ods.account_as_of(${\ at(101)}) a, ods.entry_as_of(${\ at(101)}) e WHERE a.id = 1"),
    '6|4', 'as of an instant, the tables show a state of the publisher');
is(sql($subscriber, "SELECT count(*) FROM ods.account_changes WHERE hdr__from_timestamp BETWEEN ${\ at(101)} AND ${\ at(200)} AND balance IN (6, 7) AND hdr__operation = 'U'"),
    2, 'changes are found by their times');
is(sql($subscriber, "SELECT count(*) FROM cdc_audit_log(from_time => ${\ at(102)}, to_time => ${\ at(200)}) WHERE capture_instance IN ('public_account', 'public_entry')"),
    3, 'and so are entries of the audit log');
is(sql($subscriber, "SELECT cdc_map_time_to_lsn('smallest greater than', ${\ at(102)})"), lsn_of(200), 'a time maps to the next LSN');
is(sql($subscriber, "SELECT cdc_map_time_to_lsn('largest less than or equal', ${\ at(20)})"), lsn_of(20), 'and to the last one');
is(sql($subscriber, "SELECT cdc_restore('account', ${\ at(300)}, dry_run => true)"), 0, 'a restore leaves an earlier key change');
is(sql($subscriber, "SELECT cdc_restore('account', ${\ at(299)}, dry_run => true)"), 1, 'and takes back a later one');

new_base();
commit_at(3_600_000_000, 'UPDATE account SET balance = 9 WHERE id = 1');
catch_up('books');
is(times_of('account'), 'now', 'no time is ahead of the subscriber\'s clock');

# Changes that arrive late, after local ones that the models have already read.
new_base();
sql($subscriber, 'UPDATE rate SET factor = 2; SELECT cdc_apply()');
commit_at(10, 'UPDATE account SET balance = 10 WHERE id = 1');
catch_up('books');
is(sql($subscriber, "SELECT worth FROM worth_as_of(${\ at(10)}) WHERE id = 1"), 11, 'a transform takes a late change at its time');

sql($subscriber, 'UPDATE account SET balance = 11 WHERE id = 1');
commit_at(20, 'UPDATE account SET balance = 12 WHERE id = 1');
catch_up('books');
is( sql($subscriber, 'SELECT hdr__to_timestamp - hdr__from_timestamp FROM ods.account_history WHERE balance = 11'),
    '00:00:00.000001', 'a replicated change follows a local write to its table');
verifies($subscriber, $_) for qw(account entry other worth booked dim_account dim_worth);

# Concurrent transfers between two tables, which are copied meanwhile, beside local writers and the worker.
sql($_, 'CREATE TABLE purse (id int PRIMARY KEY, coins int); CREATE TABLE vault (LIKE purse INCLUDING ALL)')
    for $publisher, $subscriber;
sql($publisher, <<~'SQL');
    INSERT INTO purse SELECT i, 0 FROM generate_series(1, 20) i;
    INSERT INTO vault TABLE purse;
    CREATE PUBLICATION coins FOR TABLE purse, vault;
    SQL
sql($subscriber, <<~'SQL');
    INSERT INTO purse VALUES (0, 0);
    SELECT cdc_enable_table('purse'), cdc_enable_table('vault');
    SELECT cdc_create_transform('hoard', 'SELECT p.id, p.coins + v.coins * r.factor AS coins
                                          FROM purse p JOIN vault v USING (id), rate r WHERE r.id = 1');
    SELECT cdc_create_dimension('dim_purse', 'purse');
    SQL

sub start_writers {
    my ($node, $clients, $script) = @_;
    my $output = '';
    return IPC::Run::start(
        ['pgbench', '-n', "-c$clients", '-T2', "-R${clients}00", '-f-', $node->connstr('postgres')],
        '<', \$script, '>&', \$output);
}
my @writers = (start_writers($publisher, 4, <<~'SQL'), start_writers($subscriber, 1, <<~'SQL'));
    \set a random(1, 20)
    \set b random(1, 20)
    BEGIN;
    UPDATE purse SET coins = coins - 1 WHERE id = :a;
    UPDATE vault SET coins = coins + 1 WHERE id = :b;
    COMMIT;
    SQL
    \set a random(1, 10)
    UPDATE purse SET coins = coins + 1 WHERE id = 0 AND :a = 1;
    UPDATE rate SET factor = factor + 1 WHERE :a = 2;
    SQL
$_->pump_nb for @writers;
sql($subscriber, "CREATE SUBSCRIPTION coins CONNECTION '$connection' PUBLICATION coins");
$subscriber->poll_query_until('postgres', q{SELECT bool_and(srsubstate = 'r') FROM pg_subscription_rel});
new_base();
ok($_->finish, 'the writers have finished') for @writers;
sql($publisher, 'BEGIN; UPDATE purse SET coins = coins - 1; UPDATE vault SET coins = coins + 1; COMMIT');
catch_up('coins');
my $commits = q{cdc.commits JOIN cdc.objects USING (object_id) WHERE name IN ('public_purse', 'public_vault')};
is( sql($subscriber, <<~"SQL"), 't', 'times rise with the LSNs');
    SELECT bool_and(rises) FROM (SELECT commit_time > lag(commit_time) OVER (ORDER BY lsn) AS rises
                                 FROM (SELECT DISTINCT lsn, commit_time FROM $commits) c) c
    SQL
is( sql($subscriber, <<~"SQL"), '0', 'the transfers balance as of every commit after the first copies');
    SELECT DISTINCT (SELECT sum(coins) FROM ods.purse_as_of(t) WHERE id > 0) + (SELECT sum(coins) FROM ods.vault_as_of(t))
    FROM (SELECT DISTINCT commit_time AS t FROM $commits AND commit_time > '$base') c
    SQL
verifies($subscriber, $_) for qw(purse vault hoard dim_purse);
sql($subscriber, 'DROP SUBSCRIPTION coins');

# Cleanup removes the commit rows that have the last times, and must keep the large values that later changes share.
new_base();
commit_at(
    100, q{UPDATE account SET note = (SELECT string_agg(md5(i::text), '') FROM generate_series(1, 500) i) WHERE id = 2},
    200, 'UPDATE entry SET amount = 9',
);
catch_up('books');
sql($subscriber, q{SELECT cdc_create_consumer('holder', ARRAY['account'])});
commit_at(300, 'UPDATE account SET balance = 13 WHERE id = 2', 400, q{UPDATE account SET note = '' WHERE id = 2});
catch_up('books');
sql($subscriber, <<~'SQL');
    SELECT cdc_alter('entry', 'retention', '0'), cdc_alter('account', 'retention', '0');
    SELECT cdc_alter('account', 'history_retention', '0');
    SELECT cdc_cleanup();
    SQL
is(sql($subscriber, q{SELECT DISTINCT length(note) FROM ods.account_changes WHERE balance = 13 AND note IS DISTINCT FROM ''}),
    16000, 'a retained change keeps its shared value');

sql($subscriber, q{SELECT cdc_drop('holder'); SELECT cdc_cleanup()});
restart($subscriber);
commit_at(150, 'UPDATE entry SET amount = 10');
catch_up('books');
is(sql($subscriber, 'SELECT hdr__from_timestamp = ' . at(401) . ' FROM ods.entry_current WHERE id = 1'),
    't', 'the order outlasts cleanup');

sql($publisher, 'CREATE DATABASE lake');
sql($subscriber, <<~"SQL");
    CREATE EXTENSION postgres_fdw;
    CREATE SERVER lake FOREIGN DATA WRAPPER postgres_fdw
        OPTIONS (host '${\ $publisher->host}', port '${\ $publisher->port}', dbname 'lake');
    CREATE USER MAPPING FOR CURRENT_USER SERVER lake;
    SELECT cdc_create_sink('lake', 'lake', sources => ARRAY['entry'], target_schema => 'dw');
    SELECT cdc_apply();
    SQL
wait_until_applied($subscriber);
is($publisher->safe_psql('lake', 'SELECT complete_until = ' . at(401) . ' FROM dw.cdc_sink_positions'),
    't', 'a sink is complete only as far as the subscription');

views_equal_source($subscriber, $_) for qw(account entry other);
verifies($subscriber, $_)           for qw(account entry booked);

sql($subscriber, q{DROP SUBSCRIPTION rest});
is(sql($subscriber, 'SELECT DISTINCT subscription FROM cdc.subscribed_tables'), 'books', 'a dropped subscription is not listed');
unlike(slurp_file($subscriber->logfile), qr/\b(?:ERROR|PANIC):/x, 'the subscriber has logged no error');

done_testing();
