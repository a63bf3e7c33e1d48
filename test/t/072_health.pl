# cdc_health beside a worker, a prepared transaction and a standby.
use strict;
use warnings;

use CdcTest qw(start_node restart sql wait_until_applied);
use PostgreSQL::Test::Cluster;
use Test::More;

my $node = start_node('health', init => [allows_streaming => 1]);

sub health {
    my ($server, $max_lag) = @_;
    return sql($server, "SET ROLE pg_monitor; SELECT * FROM cdc_health('$max_lag')");
}

sub wait_for {
    my ($server, $query) = @_;
    $server->poll_query_until('postgres', $query) or BAIL_OUT("never true: $query");
    return;
}

sql($node, <<'SQL');
CREATE TABLE t (id int PRIMARY KEY);
SELECT cdc_create_dimension('dim', 't');
INSERT INTO t VALUES (1);
SQL
is(health($node, '1 minute'), '', 'a worker that is starting is no problem');
wait_until_applied($node);
is(health($node, '0'), '', 'nor is anything else, once it has applied');

sql($node, q{BEGIN; INSERT INTO t VALUES (2); PREPARE TRANSACTION 'in doubt'});
is(health($node, '1 minute'), '', 'a prepared transaction has time to finish');
is(health($node, '0'), q{|the horizon is held back by prepared transaction 'in doubt'}, 'and is named after that');
sql($node, q{COMMIT PREPARED 'in doubt'});
wait_until_applied($node);

$node->backup('base');
my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($node, 'base', has_streaming => 1);
$standby->start;
$node->wait_for_catchup($standby);
is(health($standby, '0'), '', 'a standby needs no worker');

sql($node, q{SELECT cdc_pause('t'); INSERT INTO t VALUES (3)});
$node->wait_for_catchup($standby);
like(health($standby, '0'), qr/^public_t[|]it is paused and lags/, 'it shows the lag of its primary');

sql($standby, 'SELECT pg_wal_replay_pause()');
wait_for($standby, q{SELECT pg_get_wal_replay_pause_state() = 'paused'});
sql($node, q{SELECT cdc_resume('t')});
wait_for($standby, q{SELECT pg_last_wal_receive_lsn() > pg_last_wal_replay_lsn() AND max(lag) > '1 second' FROM cdc.status});
is(health($standby, '1 second'), '', 'but not a delay of its own replay');
$standby->stop;

$node->append_conf('postgresql.conf', 'max_worker_processes = 0');
restart($node);
like(health($node, '1 hour'), qr/^[|]no worker: waiting for a free worker slot$/, 'a server without slots has a problem');

done_testing();
