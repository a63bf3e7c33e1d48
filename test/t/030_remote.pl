# A warehouse on another server: every version arrives once, with its commit time, whichever server is killed.
use strict;
use warnings;

use CdcTest qw(start_node sql wait_until_applied);
use Test::More;

my $shop      = start_node('shop',      preload => 1);
my $warehouse = start_node('warehouse', preload => 1);

sql($shop, <<~'SQL');
    CREATE ROLE puller LOGIN;
    CREATE TABLE item (id int PRIMARY KEY, label text, stock int);
    INSERT INTO item SELECT g, 'item ' || g, 0 FROM generate_series(1, 2000) g;
    GRANT SELECT ON item TO puller;
    SELECT cdc_enable_table('item', role_name => 'puller', retention => '0');
    CREATE TABLE uncaptured (id int PRIMARY KEY);
    SQL
my ($host, $port) = ($shop->host, $shop->port);
sql($warehouse, <<~"SQL");
    CREATE EXTENSION postgres_fdw;
    CREATE SERVER shop FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '$host', port '$port', dbname 'postgres');
    CREATE USER MAPPING FOR CURRENT_USER SERVER shop OPTIONS (user 'puller');
    CREATE FOREIGN TABLE item (id int, name text OPTIONS (column_name 'label'), stock int) SERVER shop;
    CREATE FOREIGN TABLE uncaptured (id int) SERVER shop;
    SQL
my (undef, undef, $refusal) = $warehouse->psql('postgres', q{SELECT cdc_enable_table('uncaptured', capture => 'remote')});
like($refusal, qr/does[ ]not[ ]capture[ ]public[.]uncaptured/x, 'a table that is not captured there is refused');

sql($warehouse, q{SELECT cdc_enable_table('item', capture => 'remote')});
is(sql($warehouse, 'SELECT count(*) FROM ods.item_current'), 2000, 'the call loads the table');

my $round = 0;

sub change_shop {
    ++$round;
    sql($shop, <<~"SQL");
        SET pg_cdc.actor = 'round $round';
        UPDATE item SET stock = stock + 1;
        DELETE FROM item WHERE id = $round;
        INSERT INTO item VALUES (-$round, 'new', 0);
        SELECT cdc_scan();
        SQL
    return;
}

sub history {
    my ($label) = @_;
    return <<~"SQL";
        SELECT md5(string_agg(concat_ws(',', id, $label, stock, hdr__operation, hdr__from_timestamp, hdr__to_timestamp,
                                        hdr__user, hdr__actor), ';' ORDER BY id, hdr__from_timestamp))
        FROM ods.item_live_history WHERE hdr__operation <> 'L'
        SQL
}

sub histories_agree {
    my ($label) = @_;
    my $expected = sql($shop, history('label'));
    return ok($warehouse->poll_query_until('postgres', history('name'), $expected), $label);
}

# Holds the worker in mid-pull: it has read from the shop, and waits to write. Then one server goes down.
sub crash_in_mid_pull {
    my ($victim) = @_;
    sql($warehouse, q{BEGIN; LOCK ods_internal.item__changes IN SHARE MODE; PREPARE TRANSACTION 'hold'});
    change_shop();
    $warehouse->poll_query_until('postgres',
        q{SELECT EXISTS (SELECT FROM pg_locks WHERE relation = 'ods_internal.item__changes'::regclass AND NOT granted)})
        or BAIL_OUT('the worker does not pull');
    $victim->stop('immediate');
    $warehouse->start if $victim == $warehouse;
    sql($warehouse, q{ROLLBACK PREPARED 'hold'});
    return;
}

change_shop();
histories_agree('versions arrive with their commit times and actors');

crash_in_mid_pull($warehouse);
histories_agree('and once only after the warehouse crashed');

crash_in_mid_pull($shop);
ok($warehouse->poll_query_until('postgres', q{SELECT state = 'error' AND last_error ~ 'connect' FROM cdc.status}),
    'an unreachable server is an error');
$shop->start;
histories_agree('and once only after the shop crashed');
wait_until_applied($warehouse);

sql($warehouse, q{SELECT cdc_pause('item')});
change_shop();
wait_until_applied($shop);
sql($shop, 'SELECT cdc_cleanup()');
like(sql($shop, 'SELECT detail FROM cdc.status'), qr/cleanup[ ]waits[ ]for[ ]consumer[ ]"remote/x, 'the shop keeps what is not pulled');
sql($warehouse, q{SELECT cdc_resume('item')});
histories_agree('which then arrives');
ok($shop->poll_query_until('postgres', 'SELECT count(*) = 0 FROM ods.item_changes'), "the shop's worker then cleans up");
is(sql($warehouse, q{SELECT * FROM cdc_verify('item')}), '', 'the warehouse equals its source');

# A prepared transaction holds the shop's horizon, and a later commit waits above it.
sql($shop, q{BEGIN; UPDATE item SET stock = -1 WHERE id = 100; PREPARE TRANSACTION 'in doubt'});
sql($shop, 'UPDATE item SET stock = -1 WHERE id = 101');
ok($warehouse->poll_query_until('postgres', q{SELECT EXISTS (SELECT FROM cdc.remote_delays WHERE reason ~ 'above its horizon')}),
    "the warehouse's worker notices commits that grow old there");
sql($shop, q{COMMIT PREPARED 'in doubt'});
histories_agree('which arrive when the horizon moves');
ok($warehouse->poll_query_until('postgres', 'SELECT NOT EXISTS (TABLE cdc.remote_delays)'), 'and the delay ends');

# The worker compares a foreign table on its task's schedule, and refuses an emptied one.
sql($shop, 'GRANT SELECT ON uncaptured TO puller; INSERT INTO uncaptured SELECT generate_series(1, 150)');
sql($warehouse, <<~'SQL');
    SELECT cdc_create_task('polled', compare_interval => '100 ms', apply_interval => '100 ms');
    SELECT cdc_enable_table('uncaptured', capture => 'compare', key_columns => '{id}', task => 'polled');
    SQL
sql($shop, 'INSERT INTO uncaptured VALUES (0)');
ok($warehouse->poll_query_until('postgres', 'SELECT count(*) = 151 FROM polled.uncaptured_current'), 'a comparison runs on schedule');
sql($shop, 'TRUNCATE uncaptured');
my $state = q{FROM cdc.status WHERE name = 'public_uncaptured'};
ok($warehouse->poll_query_until('postgres', "SELECT last_error ~ 'refusing to delete 151' $state"), 'a mass delete is refused');
sql($shop, 'INSERT INTO uncaptured SELECT generate_series(0, 150)');
ok($warehouse->poll_query_until('postgres', "SELECT state = 'streaming' $state"), 'the error mends itself');
is(sql($warehouse, 'SELECT count(*) FROM polled.uncaptured_live_history'), 151, 'with the history untouched');

done_testing();
