# Versions that only a sink's target has, and restatements that ship only their keys.
use strict;
use warnings;

use CdcTest qw(start_node sql);
use SinkTest qw(start_target connect_target error_of);
use Test::More;

my $target = start_target();
my $node   = start_node('main', settings => 'pg_cdc.background = off');
connect_target($node, $target);

sub run {
    my (@statements) = @_;
    return sql($node, join ";\n", @statements, 'SELECT cdc_apply()');
}

sub target_has {
    my ($table, $expected, $label) = @_;
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    is(sql($target, <<~"SQL"), $expected, $label);
        SELECT string_agg(concat(id, what, CASE WHEN hdr__deleted THEN '-' WHEN hdr__to_timestamp = 'infinity' THEN '*' END), ' '
            ORDER BY id, hdr__from_timestamp) FROM ${table}_history
        SQL
    is(sql($node, q{SELECT * FROM cdc_verify('lake')}), '', "$label: both sides agree");
    return;
}

my ($pause, $resume) = map { "SELECT cdc_$_('lake')" } qw(pause resume);
run(<<~'SQL');
    CREATE TABLE event (id int PRIMARY KEY, what text) PARTITION BY RANGE (id);
    CREATE TABLE event_0 PARTITION OF event FOR VALUES FROM (0) TO (10);
    CREATE TABLE event_1 PARTITION OF event FOR VALUES FROM (10) TO (20);
    CREATE TABLE event_2 PARTITION OF event FOR VALUES FROM (20) TO (30);
    INSERT INTO event VALUES (1, 'a'), (2, 'private'), (3, 'private'), (11, 'a'), (12, 'a'), (21, 'a');
    SELECT cdc_enable_table('event', on_partition_drop => 'forget');
    SELECT cdc_apply();
    SELECT cdc_create_sink('lake', 'target', '{event}'), cdc_pause('lake')
    SQL
run(q{UPDATE event SET what = 'b' WHERE id = 1}, 'DROP TABLE event_0');
is(sql($node, q{SELECT state FROM cdc.status WHERE name = 'public_event'; SELECT count(*) FROM ods.event_history}),
    "streaming\n3", 'a partition is forgotten before the first copy');
like(error_of($node, 'ALTER TABLE event ALTER what TYPE text USING upper(what)'), qr/sink "lake" has yet to ship/,
    'its rows cannot be converted');
run(q{SELECT cdc_forget('event', '{2}'), cdc_forget('event', '{3}', '{what}')}, 'ALTER TABLE event ADD more int');
is(sql($node, q{SELECT count(*) FROM cdc.sink_marks m WHERE m::text LIKE '%private%'}), 0, 'but they can be erased');
run($resume);
target_has('event', '1a 1b* 3* 11a* 12a* 21a*', 'the target gets them');
is(sql($target, q{SELECT hdr__changed_columns FROM event_history WHERE what = 'b'}), '{what}', 'with their masks');

my $again = 'CREATE TABLE event_1 PARTITION OF event FOR VALUES FROM (10) TO (20)';
run($pause, q{UPDATE event SET what = 'b' WHERE id = 11}, 'DROP TABLE event_1');
is(sql($node, q{SELECT count(*) FROM cdc.sink_marks WHERE action = 'd'}), 2, 'only unshipped keys are set aside');
run($again, q{INSERT INTO event VALUES (11, 'c')}, 'DROP TABLE event_1');
run($again, q{INSERT INTO event VALUES (11, 'd')}, q{UPDATE event SET what = 'e' WHERE id = 11});
run($resume);
target_has('event', '1a 1b* 3* 11a 11b 11c 11d 11e* 12a* 21a*', 'a key that has departed twice and come back');

run(<<~'SQL');
    CREATE TYPE tier AS ENUM ('x', 'y', 'z');
    CREATE TABLE plan (id tier PRIMARY KEY, what text) PARTITION BY LIST (id);
    CREATE TABLE plan_0 PARTITION OF plan FOR VALUES IN ('x', 'y');
    CREATE TABLE plan_1 PARTITION OF plan FOR VALUES IN ('z');
    INSERT INTO plan VALUES ('x', '1'), ('y', '2'), ('z', '3');
    CREATE TABLE person (id int PRIMARY KEY, what text, city int);
    INSERT INTO person SELECT i, 'a', i % 50 FROM generate_series(1, 100) i;
    SELECT cdc_enable_table('plan', on_partition_drop => 'forget'), cdc_enable_table('person');
    SELECT cdc_create_transform('cities', 'SELECT city, count(*) FROM person GROUP BY city');
    SELECT cdc_create_sink('lake', 'target', '{plan, person, cities}', replace => true)
    SQL
run($pause, q{UPDATE plan SET what = '4' WHERE id = 'z'}, 'DROP TABLE plan_1');
run((map { "ALTER TYPE tier RENAME VALUE $_" } q{'x' TO 't'}, q{'y' TO 'x'}, q{'t' TO 'y'}, q{'z' TO 'w'}), $resume);
target_has('plan', 'w3 w4* x2* y1*', 'renamed labels of a key');
run(q{ALTER TYPE tier RENAME VALUE 'w' TO 'v'}, q{SELECT cdc_forget('plan', '{v}')});
target_has('plan', 'x2* y1*', 'are forgotten under their new names');

my $rows = 'SELECT city, xmin FROM cities__current';
run('DELETE FROM person WHERE id = 7');
my %before = map { $_ => 1 } split /\n/x, sql($target, $rows);
run(q{SELECT cdc_forget('person', '{7}')});
is(scalar(grep { !$before{$_} } split /\n/x, sql($target, $rows)), 1, 'a restatement ships only its keys');
is(sql($node, q{SELECT * FROM cdc_verify('lake')}), '', 'with their whole history');

run(q{SELECT cdc_create_sink('lake', 'target', '{person}', replace => true), cdc_drop('cities', drop_data => true)},
    q{SELECT cdc_alter('person', 'retention', '0'), cdc_alter('person', 'history_retention', '0')},
    q{UPDATE person SET what = 'b'}, 'DELETE FROM person WHERE id = 8');
run('SELECT cdc_cleanup()', 'ALTER TABLE person ALTER id TYPE int USING id + 1000');
like(error_of($node, q{SELECT cdc_forget('person', '{1008}')}), qr/under an earlier form of its key/,
    'forgetting warns of versions that it cannot reach');

run(<<~'SQL');
    CREATE EXTENSION citext;
    CREATE TABLE login (id citext PRIMARY KEY, what text) PARTITION BY RANGE (id);
    CREATE TABLE login_0 PARTITION OF login FOR VALUES FROM ('a') TO ('m');
    CREATE TABLE login_1 PARTITION OF login DEFAULT;
    INSERT INTO login VALUES ('Ann', '1'), ('Bob', '2');
    SELECT cdc_enable_table('login', on_partition_drop => 'forget');
    SELECT cdc_create_sink('lake', 'target', '{login}', replace => true)
    SQL
run($pause, q{UPDATE login SET what = '3'}, 'DROP TABLE login_0');
run(q{SELECT cdc_forget('login', '{aNN}')}, $resume);
target_has('login', 'Bob2 Bob3*', 'a key is forgotten in any spelling');

done_testing();
