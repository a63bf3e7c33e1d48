# What else works on a subscriber's tables, whose commit times lie before their LSNs.
use strict;
use warnings;

use CdcTest qw(start_node sql views_equal_source verifies);
use PostgreSQL::Test::Utils qw(run_command);
use Test::More;

my $publisher = start_node(
    'publisher',
    init     => [allows_streaming => 'logical'],
    settings => "track_commit_timestamp = on\npg_cdc.background = off"
);
my $subscriber = start_node('subscriber', settings => "wal_retrieve_retry_interval = 50ms\npg_cdc.background = off");

sql($_, 'CREATE TABLE item (id int PRIMARY KEY, n int, secret text)') for $publisher, $subscriber;
sql($publisher, q{INSERT INTO item SELECT i, 0, 'first' FROM generate_series(1, 3) i; CREATE PUBLICATION shop FOR TABLE item});
sql($subscriber, <<~"SQL");
    SELECT cdc_enable_table('item');
    SELECT cdc_create_transform('total', 'SELECT sum(n) AS n, max(secret) AS secret FROM item');
    CREATE SUBSCRIPTION shop CONNECTION '@{[ $publisher->connstr ]} dbname=postgres' PUBLICATION shop;
    SQL
$subscriber->wait_for_subscription_sync($publisher, 'shop');

sub stop_subscription {
    sql($subscriber, 'ALTER SUBSCRIPTION shop DISABLE');
    $subscriber->poll_query_until('postgres', 'SELECT count(pid) = 0 FROM pg_stat_subscription');
    return;
}

sub catch_up {
    sql($subscriber, 'ALTER SUBSCRIPTION shop ENABLE');
    $publisher->wait_for_catchup('shop');
    sql($subscriber, 'SELECT cdc_apply()');
    return;
}

# Returns the commit time.
sub publish {
    my ($statement) = @_;
    my $xid = sql($publisher, "BEGIN; $statement; SELECT pg_current_xact_id(); COMMIT");
    return sql($publisher, "SELECT pg_xact_commit_timestamp('$xid')");
}

# Another database pulls the table onward.
sql($publisher, <<~"SQL");
    CREATE EXTENSION postgres_fdw;
    CREATE SERVER subscriber FOREIGN DATA WRAPPER postgres_fdw
        OPTIONS (host '${\ $subscriber->host}', port '${\ $subscriber->port}', dbname 'postgres');
    CREATE USER MAPPING FOR CURRENT_USER SERVER subscriber;
    CREATE FOREIGN TABLE pulled (id int, n int, secret text) SERVER subscriber OPTIONS (table_name 'item');
    SQL

# The changes are on their way while the consumer and the pull begin.
stop_subscription();
my @times = map { publish($_) } q{UPDATE item SET n = 1, secret = 'second' WHERE id = 1},
    q{UPDATE item SET n = 2, secret = 'third' WHERE id = 1}, 'DELETE FROM item WHERE id = 2';
sql($subscriber, q{SELECT cdc_apply(); SELECT cdc_create_consumer('app', '{item}', snapshot => true)});
sql($publisher,  q{SELECT cdc_enable_table('pulled', capture => 'remote'); SELECT cdc_apply()});
sql($publisher,  q{SELECT cdc_create_consumer('far', '{pulled}')});
catch_up();

my $event_times = q{SELECT (event ->> 'committed_at')::timestamptz FROM cdc_read};
is(sql($subscriber, q{SELECT sum((event #>> '{after,n}')::int), count(*) FROM cdc_read('app')}),
    '0|3', 'a snapshot lacks what has yet to arrive');
sql($subscriber, q{SELECT cdc_ack('app', max(event_id)) FROM cdc_read('app')});
is(sql($subscriber, "$event_times('app')"), join("\n", @times), 'the events follow, with the publisher\'s times');

sql($publisher, 'SELECT cdc_apply()');
is(sql($publisher, "$event_times('far')"), join("\n", @times), 'so do those of an onward pull');
sql($publisher, q{SELECT cdc_create_consumer('copy', '{pulled}', snapshot => true)});
is(sql($publisher, q{SELECT sum((event #>> '{after,n}')::int), count(*) FROM cdc_read('copy')}),
    '2|2', 'whose snapshot has what is pulled');
my $versions = 'SELECT id, n, hdr__operation, hdr__from_timestamp, hdr__to_timestamp FROM ods.%s_history ORDER BY 1, 4';
is(sql($publisher, sprintf $versions, 'pulled'), sql($subscriber, sprintf $versions, 'item'), 'and whose history is the same');

is(sql($subscriber, q{SELECT cdc_undo(lsn, dry_run => true) FROM cdc_read('app') WHERE event #>> '{after,n}' = '2'}),
    1, 'a replicated transaction can be undone');
is(sql($subscriber, "SELECT count(*) FROM cdc_diff('item', '$times[0]', '$times[1]')"), 1, 'a diff goes by those times');

# A change that is on its way during an erasure is not erased.
stop_subscription();
my $late = publish(q{UPDATE item SET n = 3, secret = 'fourth' WHERE id = 1});
sql($subscriber, q{SELECT cdc_forget('item', '{2}'); SELECT cdc_forget('item', '{1}', columns => '{secret}')});
catch_up();
is(sql($subscriber, q{SELECT string_agg(coalesce(secret, '-'), ' ' ORDER BY n) FROM ods.item_history WHERE id = 1}),
    '- - third fourth', 'erasing reaches the past values');
is( sql($subscriber, q{SELECT string_agg(coalesce(event #>> '{after,secret}', '-'), ' ') FROM cdc_read('app')}),
    '- third fourth', 'in the events too'
);
verifies($subscriber, $_) for qw(item total);

# Nor is a key that comes back after it was forgotten, alone or with its partition.
sql($publisher, 'CREATE TABLE log (id int PRIMARY KEY, n int); ALTER PUBLICATION shop ADD TABLE log');
sql($subscriber, <<~'SQL');
    CREATE TABLE log (id int PRIMARY KEY, n int) PARTITION BY RANGE (id);
    CREATE TABLE log_old PARTITION OF log FOR VALUES FROM (0) TO (10);
    CREATE TABLE log_new PARTITION OF log FOR VALUES FROM (10) TO (20);
    SELECT cdc_enable_table('log', on_partition_drop => 'forget');
    SELECT cdc_create_transform('logged', 'SELECT sum(n) AS n FROM log');
    SELECT cdc_create_dimension('dim_log', 'log');
    ALTER SUBSCRIPTION shop REFRESH PUBLICATION;
    SQL
$subscriber->wait_for_subscription_sync($publisher, 'shop');
publish('INSERT INTO log VALUES (1, 1), (11, 10), (12, 100)');
publish('DELETE FROM log WHERE id = 12');
catch_up();
stop_subscription();
publish('INSERT INTO log VALUES (12, 1000)');
sql($subscriber, q{SELECT cdc_forget('log', '{12}')});
catch_up();
is(sql($subscriber, 'SELECT n FROM ods.log_history WHERE id = 12'), 1000, 'a forgotten key can come back');
stop_subscription();
publish('INSERT INTO log VALUES (2, 2)');
sql($subscriber, 'DROP TABLE log_old; CREATE TABLE log_old PARTITION OF log FOR VALUES FROM (0) TO (10)');
catch_up();
is(sql($subscriber, q{SELECT string_agg(id::text, ' ' ORDER BY id) FROM ods.log_history}),
    '2 11 12', 'a forgotten partition takes only its own rows');
sql($subscriber, 'SELECT cdc_apply()');
is(sql($subscriber, 'SELECT n FROM logged'), 1012, 'also from a transform');
verifies($subscriber, $_) for qw(log logged dim_log);

# A restored database goes on from the same slot.
stop_subscription();
my $dump   = PostgreSQL::Test::Utils::tempdir() . '/dump.sql';
my $before = sql($subscriber, 'SELECT max(complete_until) FROM cdc.subscribed_tables');
run_command(['pg_dump', '--no-sync', '--dbname', $subscriber->connstr('postgres'), '--file', $dump]);
sql($subscriber, 'ALTER SUBSCRIPTION shop SET (slot_name = NONE); DROP SUBSCRIPTION shop');
$publisher->poll_query_until('postgres', 'SELECT NOT active FROM pg_replication_slots');
sql($publisher, q{SELECT pg_replication_slot_advance('shop', pg_current_wal_lsn())});
my $during = publish('UPDATE item SET n = 4 WHERE id = 1');
$subscriber->safe_psql('template1', 'DROP DATABASE postgres WITH (FORCE); CREATE DATABASE postgres');
run_command([qw(psql --no-psqlrc --quiet --dbname), $subscriber->connstr('postgres'), '--file', $dump]);
is(sql($subscriber, 'SELECT max(complete_until) FROM cdc.subscribed_tables'), $before, 'a restore keeps how far it is complete');
sql($subscriber, <<~"SQL");
    ALTER SUBSCRIPTION shop SET (slot_name = NONE);
    DROP SUBSCRIPTION shop;
    CREATE SUBSCRIPTION shop CONNECTION '@{[ $publisher->connstr ]} dbname=postgres' PUBLICATION shop
        WITH (create_slot = false, copy_data = false);
    SQL
catch_up();
is(sql($subscriber, "$event_times('app') OFFSET 2"), "$late\n$during", 'and later changes have the publisher\'s times');
views_equal_source($subscriber, 'item');
verifies($subscriber, $_) for qw(item total);

done_testing();
