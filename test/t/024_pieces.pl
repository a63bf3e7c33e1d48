# The worker's first load and comparison end, and are exact, through new partitions, cancels, a crash and a dump.
use strict;
use warnings;

use CdcTest qw(start_node sql wait_until_applied same_rows views_equal_source verifies);
use PostgreSQL::Test::Utils qw(command_ok);
use Test::More;

my $ROWS = 20_000;
my $node = start_node('pieces', preload => 1, settings => 'autovacuum = off');
my $folder = PostgreSQL::Test::Utils::tempdir();

# An index on the store slows each row down, so that the work takes many pieces on any machine.
sql($node, <<~"SQL");
    CREATE TABLE t (id int, day int, n int, PRIMARY KEY (id, day)) PARTITION BY RANGE (day);
    CREATE TABLE t_0 PARTITION OF t FOR VALUES FROM (0) TO (1);
    INSERT INTO t SELECT i, 0, 0 FROM generate_series(1, $ROWS) i;
    CREATE TABLE original AS TABLE t;
    CREATE FUNCTION slow(id int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS
        'BEGIN IF id % 50 = 0 THEN PERFORM pg_sleep(0.01); END IF; RETURN id; END';
    BEGIN;
    SELECT cdc_enable_table('t', initial_load => 'background');
    CREATE INDEX ON ods_internal.t__current (slow(id));
    COMMIT;
    SQL

sub rows_done { return sql($node, 'SELECT coalesce(max(rows_done), 0) FROM cdc.sweeps') }

# Stops the worker, by pausing the table, once it has gone beyond so many rows.
sub pause_beyond {
    my ($rows) = @_;
    sql($node, <<~"SQL");
        DO \$\$ BEGIN
            WHILE NOT EXISTS (SELECT FROM cdc.sweeps WHERE rows_done > $rows) LOOP PERFORM pg_sleep(0.01); COMMIT; END LOOP;
            PERFORM cdc_pause('t');
        END \$\$
        SQL
    return rows_done();
}

my $done = pause_beyond(0);
is(sql($node, q{SELECT progress > 0, (SELECT count(*) FROM ods.t_current) FROM cdc.status}), 't|0',
    'the status shows a load that the views do not');
sql($node, 'UPDATE t SET n = 1 WHERE id % 100 = 0; UPDATE t SET id = -id WHERE id % 1000 = 1');
command_ok(['pg_dump', '-f', "$folder/dump", $node->connstr('postgres')], 'a dump half-way');

$node->stop('immediate');
$node->start;
is(rows_done(), $done, 'a crash loses no piece');
sql($node, q{SELECT cdc_resume('t')});
pause_beyond($done);
sql($node, q{SELECT cdc_resume('t')});
sql($node, q{SELECT pg_cancel_backend(pid) FROM pg_stat_activity WHERE backend_type = 'pg_cdc worker'});

my $day = 0;
while (sql($node, q{SELECT state FROM cdc.status}) eq 'loading') {
    BAIL_OUT('the load does not end') if ++$day > 500;
    sql($node, <<~"SQL");
        CREATE TABLE t_$day PARTITION OF t FOR VALUES FROM ($day) TO ($day + 1);
        INSERT INTO t VALUES ($day * 997 % $ROWS, $day, 0);
        UPDATE t SET n = n + 1 WHERE id % 1000 = $day;
        SELECT pg_sleep(0.3);
        SQL
}
wait_until_applied($node);
my $loaded = q{SELECT id, day, n FROM ods.t_history WHERE hdr__operation = 'L'};
same_rows($node, $loaded, 'TABLE original', 'the load is the table as it was enabled');
views_equal_source($node, 't');
verifies($node, 't');
ok($node->poll_query_until('postgres', q{SELECT pg_get_viewdef('ods.t_current') !~ 'is_loaded'}),
    'the worker frees the views from the extension');

sql($node, 'CREATE DATABASE copy');
$node->safe_psql('copy', "\\i $folder/dump");
is($node->safe_psql('copy', 'SELECT count(*) FROM ods.t_current'), '0', 'the restored views are empty');
$node->safe_psql('copy', q{SELECT cdc_resume('t'); SELECT cdc_apply()});
is($node->safe_psql('copy', "SELECT count(*), (SELECT count(*) FROM cdc_verify('t')) FROM ($loaded INTERSECT TABLE original) r"),
    "$ROWS|0", 'and the restored load ends as the other did');

sql($node, 'BEGIN; ALTER TABLE t_0 DISABLE TRIGGER USER; UPDATE t SET n = -1 WHERE day = 0 AND id % 10 = 0;
            ALTER TABLE t_0 ENABLE TRIGGER USER; COMMIT');
wait_until_applied($node);
is(sql($node, q{SELECT count(*), count(DISTINCT hdr__lsn) > 1 FROM ods.t_changes WHERE hdr__operation = 'u'}),
    $ROWS / 10 . '|t', 'a comparison records each row once, in several pieces');
verifies($node, 't');

done_testing();
