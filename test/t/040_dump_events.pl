# A consumer that has stopped within a snapshot or a large transaction goes on with the same events after a restore.
use strict;
use warnings;

use CdcTest qw(start_node sql);
use PostgreSQL::Test::Utils qw(run_command);
use Test::More;

my $node = start_node('node', settings => 'pg_cdc.background = off');
my $dump = PostgreSQL::Test::Utils::tempdir() . '/dump';

sub page {
    my ($consumer) = @_;
    return sql($node, "SELECT count(*), md5(string_agg(event_id || event::text, '')) FROM cdc_read('$consumer', 5000)");
}

sub acknowledge {
    my ($consumer, $events) = @_;
    return sql($node, "SELECT cdc_ack('$consumer', max(event_id)) FROM cdc_read('$consumer', $events)");
}

sql($node, <<'SQL');
CREATE TABLE item (id int PRIMARY KEY, n int);
SELECT cdc_enable_table('item', retention => '0');
INSERT INTO item SELECT i, 0 FROM generate_series(1, 2500) i;
SELECT cdc_create_consumer('rows', ARRAY['item'], snapshot => true), cdc_create_consumer('changes', ARRAY['item']);
UPDATE item SET n = 1;
SELECT cdc_apply();
SELECT cdc_cleanup();
SQL
acknowledge($_, 700) for qw(rows changes);
my %expected = map { $_ => page($_) } qw(rows changes);
like($expected{$_}, qr/^1800\|/, "$_: the rest is unread") for qw(rows changes);

run_command(['pg_dump', '--no-sync', '--dbname', $node->connstr('postgres'), '--file', $dump]);
$node->safe_psql('template1', 'DROP DATABASE postgres; CREATE DATABASE postgres');
my (undef, $errors) = run_command([qw(psql --no-psqlrc --quiet --dbname), $node->connstr('postgres'), '--file', $dump]);
is($errors, '', 'the dump is restored');
is(page($_), $expected{$_}, "$_: the events and their ids are the same") for qw(rows changes);

sql($node, 'SELECT cdc_apply(); SELECT cdc_cleanup()');
is(page($_), $expected{$_}, "$_: also after cleanup") for qw(rows changes);
acknowledge($_, 1000) for qw(rows changes);
like(page($_), qr/^800\|/, "$_: the consumer goes on") for qw(rows changes);
acknowledge('rows', 5000);
like(page('rows'), qr/^2500\|/, 'the changes follow the snapshot');

done_testing();
