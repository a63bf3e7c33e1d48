# Capture and the workers need none of the server's spare shared memory, which the lock table takes when it overflows.
use strict;
use warnings;

use CdcTest qw(start_node restart sql wait_until_applied views_equal_source);
use Test::More;

sub overflow_lock_table {
    my ($node) = @_;
    my $error = ($node->psql('postgres', 'SELECT count(pg_advisory_xact_lock(g)) FROM generate_series(1, 1000000) g'))[2];
    return like($error, qr/out of shared memory/, 'the lock table overflows');
}

for my $preload (0, 1) {
    my $node = start_node("memory_$preload", preload => $preload,
        settings => "max_connections = 500\npg_cdc.background = off");
    sql($node, q{CREATE TABLE t (id serial PRIMARY KEY); SELECT cdc_enable_table('t')});

    # The second round finds the files of the first, whose segments are gone.
    for my $round (1, 2) {
        restart($node);
        overflow_lock_table($node);
        sql($node, 'INSERT INTO t DEFAULT VALUES') for 1 .. 3;
        is(sql($node, q{SELECT count(*) FROM pg_shmem_allocations WHERE name = 'pg_cdc clock'}), 0,
            'captured writes succeed with a clock outside the main segment');
    }

    # One session raises the clock, and another, in a database that stores no such time, must count on from there.
    sql($node, 'CREATE DATABASE other');
    $node->safe_psql('other', <<~'SQL');
        CREATE EXTENSION pg_cdc;
        CREATE TABLE t (id serial PRIMARY KEY);
        SELECT cdc_enable_table('t');
        UPDATE cdc.commits SET lsn = lsn + 3600e6;
        SQL
    $node->safe_psql('other', 'INSERT INTO t DEFAULT VALUES');
    sql($node, 'INSERT INTO t DEFAULT VALUES');
    is(sql($node, q{SELECT max(hdr__timestamp) > now() + interval '30 minutes' FROM ods.t_changes}), 't',
        'sessions share one clock');
    sql($node, 'DROP DATABASE other');

    $node->append_conf('postgresql.conf', 'pg_cdc.background = on');
    $node->reload;
    $node->poll_query_until('postgres', q{SELECT current_setting('pg_cdc.background', true) = 'on'});
    sql($node, 'INSERT INTO t DEFAULT VALUES');
    wait_until_applied($node);
    views_equal_source($node, 't');
    $node->stop;
}

done_testing();
