# A large table is replaced by a partitioned one. The worker converts its store beside writers, and so does a database
# that is restored from a dump taken before the conversion.
use strict;
use warnings;

use CdcTest qw(start_node sql wait_until_applied views_equal_source verifies);
use PostgreSQL::Test::Utils qw(append_to_file command_ok);
use Test::More;

my $node = start_node('table_swap');
my $folder = PostgreSQL::Test::Utils::tempdir();
sql($node, <<~'SQL');
    CREATE TABLE t (id int PRIMARY KEY, part int, n int, pad text);
    INSERT INTO t SELECT i, nullif(i % 3, 0), 0, repeat('x', 1500) FROM generate_series(1, 3000) i;
    SELECT cdc_enable_table('t'), cdc_create_dimension('dim_t', 't', attributes => '{part, n}');
    UPDATE t SET part = 1 WHERE id <= 30;
    SQL
wait_until_applied($node);
my $instant = sql($node, 'SELECT min(hdr__from_timestamp) FROM ods.t_history');
my $past = "SELECT md5(string_agg(r::text, '' ORDER BY id)) FROM ods.t_as_of('$instant') r";
my $before = sql($node, $past);
my $key = q{SELECT key_columns FROM cdc.remote_feeds};

sql($node, <<~'SQL');
    SELECT cdc_pause('t');
    BEGIN;
    ALTER TABLE t RENAME TO t_old;
    CREATE TABLE t (LIKE t_old, PRIMARY KEY (id, part)) PARTITION BY LIST (part);
    CREATE TABLE t_1 PARTITION OF t FOR VALUES IN (1);
    CREATE TABLE t_rest PARTITION OF t DEFAULT;
    INSERT INTO t SELECT id, coalesce(part, 2), n, pad FROM t_old;
    DROP TABLE t_old;
    COMMIT;
    SQL
is(sql($node, $key), '{id}', 'the swap leaves the conversion to apply');
command_ok(['pg_dump', '-f', "$folder/before", $node->connstr('postgres')], 'a dump before it');

append_to_file("$folder/writer", <<~'SQL');
    \set id random(1, 1500) * 2 - :client_id
    UPDATE t SET n = n + 1, part = 3 - part WHERE id = :id;
    SELECT cdc_resume('t') WHERE :id % 50 = 0;
    SQL
command_ok(['pgbench', '-n', '-c2', '-t200', '-R400', '-f', "$folder/writer", $node->connstr('postgres')], 'writers');
sql($node, q{SELECT cdc_resume('t')});
wait_until_applied($node);
is(sql($node, $key), '{id,part}', 'the worker has changed the key');
is(sql($node, $past), $before, 'the past is the same');
views_equal_source($node, 't', qw(live current));
verifies($node, $_) for qw(t dim_t);
command_ok(['pg_dump', '-f', "$folder/after", $node->connstr('postgres')], 'a dump after it');

for my $copy (qw(before after)) {
    sql($node, "CREATE DATABASE $copy");
    $node->safe_psql($copy, "\\i $folder/$copy");
    $node->safe_psql($copy, q{UPDATE t SET part = 5 WHERE id = 1; SELECT cdc_resume('t'); SELECT cdc_apply()});
    is($node->safe_psql($copy, $key), '{id,part}', "the copy from $copy has the new key");
    is($node->safe_psql($copy, $past), $before, 'and the same past');
    is($node->safe_psql($copy, q{SELECT * FROM cdc_verify('t') UNION ALL SELECT * FROM cdc_verify('dim_t')}), '', 'and verifies');
}

done_testing();
