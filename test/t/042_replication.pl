# Logical replication: capture under a publication of all tables, and capture on a subscriber.
use strict;
use warnings;

use CdcTest qw(start_node sql wait_until_applied same_rows views_equal_source verifies);
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;

my $publisher  = start_node('publisher', init => [allows_streaming => 'logical']);
my $subscriber = start_node('subscriber');

my $tables = <<~'SQL';
    CREATE TABLE item (id int PRIMARY KEY, name text, body text);
    CREATE TABLE event (id int PRIMARY KEY, what text) PARTITION BY RANGE (id);
    CREATE TABLE event_low PARTITION OF event FOR VALUES FROM (0) TO (100);
    CREATE TABLE event_high PARTITION OF event FOR VALUES FROM (100) TO (200);
    SQL
sql($_, $tables) for $publisher, $subscriber;
sql($publisher, <<~'SQL');
    INSERT INTO item SELECT i, 'item ' || i FROM generate_series(1, 50) i;
    INSERT INTO event SELECT i, 'event ' || i FROM generate_series(90, 110) i;
    CREATE SCHEMA shop CREATE TABLE customer (id int PRIMARY KEY, name text);
    SELECT cdc_enable_table('shop.customer');
    CREATE PUBLICATION everything FOR ALL TABLES;
    CREATE PUBLICATION sources FOR TABLE item, event WITH (publish_via_partition_root = true);
    SQL

my (undef, undef, $refusal) = $publisher->psql('postgres', q{SELECT cdc_enable_table('item')});
like($refusal, qr/ERROR:\s+publication\s"everything".*allow_publication/sx, 'a publication of all tables is in the way');
sql($publisher, q{SELECT cdc_enable_table('item', allow_publication => true)});
sql($subscriber, q{SELECT cdc_enable_table('item'); SELECT cdc_enable_table('event')});

for my $call (
    q{cdc_create_dimension('dim_item', 'item'},
    q{cdc_create_fact('fact_item', 'item', ARRAY['dim_item (id)']},
    q{cdc_create_cube('cube_item', 'fact_item', measures => ARRAY['count(*) AS items']},
    q{cdc_create_flow('copy_item', 'SELECT id FROM item', target => 'item_copy'},
    q{cdc_generate_vault('shop', 'vault'},
    )
{
    (undef, undef, $refusal) = $publisher->psql('postgres', "SELECT $call)");
    like($refusal, qr/ERROR:\s+publication\s"everything".*allow_publication/sx, "it is in the way of $call)");
    sql($publisher, "SELECT $call, allow_publication => true)");
}
is(sql($publisher, q{SELECT cdc_create_dimension('dim_item', 'item')}),
    'public.dim_item', 'a repeated call creates nothing, so it needs no leave');
is(sql($publisher, q{SELECT cdc_create_flow('refill', 'SELECT id FROM item', target => 'item_copy')}),
    'refill', 'nor does a flow into a table that exists');

my $connection = $publisher->connstr . ' dbname=postgres';
sql($subscriber, "CREATE SUBSCRIPTION copy CONNECTION '$connection' PUBLICATION sources WITH (two_phase = true)");
$subscriber->wait_for_subscription_sync($publisher, 'copy');
is(sql($subscriber, 'SELECT hdr__operation, count(*) FROM ods.item_live GROUP BY 1'), 'I|50',
    'the first copy is captured');

sql($publisher, <<~'SQL');
    UPDATE item SET body = (SELECT string_agg(md5(i::text), '') FROM generate_series(1, 1000) i) WHERE id = 1;
    UPDATE item SET name = 'renamed' WHERE id <= 10;
    BEGIN;
    DELETE FROM item WHERE id > 45;
    UPDATE event SET id = 150 WHERE id = 90;
    COMMIT;
    BEGIN;
    UPDATE item SET id = 60 WHERE id = 20;
    PREPARE TRANSACTION 'two phases';
    COMMIT PREPARED 'two phases';
    UPDATE event SET what = 'changed' WHERE id = 91;
    SQL
$publisher->wait_for_catchup('copy');
wait_until_applied($_) for $publisher, $subscriber;
views_equal_source($subscriber, $_) for qw(item event);

my $versions = 'SELECT id, name, md5(body), hdr__deleted FROM ods.item_history ORDER BY id, hdr__lsn';
is(sql($subscriber, $versions), sql($publisher, $versions), 'both servers have the same versions');
same_rows(
    $subscriber,
    'SELECT hdr__lsn FROM ods.item_history WHERE id = 50 AND hdr__deleted',
    'SELECT hdr__lsn FROM ods.event_history WHERE id = 150',
    'a replicated transaction has one LSN'
);

sql($publisher, q{TRUNCATE item, event; INSERT INTO item VALUES (1, 'again')});
$publisher->wait_for_catchup('copy');
wait_until_applied($_) for $publisher, $subscriber;
views_equal_source($subscriber, $_) for qw(item event);
verifies($subscriber, $_)           for qw(item event);
views_equal_source($publisher, 'item');
verifies($publisher, $_) for qw(item dim_item);

# Each of these updates or deletes rows of published tables.
sql($publisher, <<~'SQL');
    ALTER TABLE item ADD COLUMN price int DEFAULT random() * 100;
    SELECT cdc_apply();
    SELECT cdc_rebuild('dim_item');
    SELECT cdc_alter('item', 'retention', '0'), cdc_alter('item', 'history_retention', '0');
    SELECT cdc_cleanup();
    SQL
is(sql($publisher, 'SELECT count(*) FROM ods.item_changes'), 0, 'cleanup works under the publication');
sql($publisher, q{SELECT cdc_drop('item', cascade => true)});

unlike(slurp_file($_->logfile), qr/\b(?:ERROR|PANIC):(?!\s+publication)/x, $_->name . ' has logged no other error')
    for $publisher, $subscriber;

done_testing();
