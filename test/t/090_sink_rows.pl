# What a sink's target gets: every kind of value and key, and the schema changes of two origins that migrate apart.
use strict;
use warnings;

use CdcTest qw(start_node sql verifies);
use SinkTest qw(is_on_citus start_target connect_target same_on_both same_store error_of);
use Test::More;

my $target = start_target();
my ($east, $west) = map { start_node($_, settings => 'pg_cdc.background = off') } qw(east west);
connect_target($_, $target) for $east, $west;

sub ship {
    my ($node, @statements) = @_;
    sql($node, join ";\n", @statements, q{SELECT cdc_apply('lake')});
    return;
}

sub columns_of {
    my ($relation) = @_;
    return sql($target, <<~"SQL");
        SELECT string_agg(attname || ' ' || format_type(atttypid, atttypmod), ', ' ORDER BY attnum) FROM pg_attribute
        WHERE attrelid = '$relation'::regclass AND attnum > 0 AND NOT attisdropped AND attname !~ '^hdr__'
        SQL
}

# Values and keys.
sql($east, <<~'SQL');
    CREATE EXTENSION citext;
    CREATE TYPE mood AS ENUM ('sad', 'glad');
    CREATE TYPE pair AS (a int, b text);
    CREATE DOMAIN code AS varchar(5);
    CREATE TABLE odd (id int, "Part ""2""" code, t text, m mood, moods mood[], p pair, n numeric(8, 2), f float8, b bytea,
        j json, a int[], at timestamptz, span interval, c char(3), bits bit(3), cash money, r regclass,
        PRIMARY KEY (id, "Part ""2"""));
    INSERT INTO odd VALUES
        (1, 'a''{', E'tab\there\nline\r\\N \\. "ø"', 'sad', '{glad,NULL}', (1, 'x,"y'), 1.5, 0.1::float8 + 0.2, '\x005c', '{"a":  1}',
         '{{1,2},{3,NULL}}', 'infinity', '-1 month 2 days', 'a', B'101', 1.25, 'pg_class'),
        (2, '', repeat(md5('x'), 2000), NULL, NULL, NULL, 'NaN', '-0', '', NULL, '{}', '0044-03-15 BC', NULL, NULL, NULL, NULL, NULL);
    CREATE TABLE person (email citext PRIMARY KEY, city text, seen int);
    INSERT INTO person VALUES ('Ann@x', 'Oslo', 0), ('bo@x', NULL, 0), ('cy@x', 'Rome', 0);
    CREATE TABLE flag (id int PRIMARY KEY, is_on bool);
    INSERT INTO flag VALUES (1, true), (2, false);
    SELECT cdc_enable_table('person', ignore_changes_to => '{seen}'), cdc_enable_table('flag', history => false);
    SELECT cdc_create_transform('by_city', 'SELECT city, count(*) AS people FROM person GROUP BY city');
    SELECT cdc_create_transform('total', 'SELECT count(*) AS people FROM person', history => false);
    SELECT cdc_create_sink('lake', 'target', '{odd, person, flag, by_city, total}', target_schema => 'dw');
    SQL

sub values_arrive {
    my ($label) = @_;
    same_store($east, $target, $_, $label) for qw(odd person flag);
    same_on_both([$east, 'TABLE by_city'], [$target, 'SELECT city, people FROM dw.by_city_current'], "$label: a NULL key");
    same_on_both([$east, 'TABLE by_city_history'], [$target, 'SELECT city, people, valid_from, valid_to FROM dw.by_city_history'],
        "$label: a transform's history");
    same_on_both([$east, 'TABLE total'], [$target, 'SELECT people FROM dw.total'], "$label: no key");
    verifies($east, 'lake');
    return;
}

ship($east, q{SET DateStyle = 'SQL, DMY'}, 'SET extra_float_digits = -3', 'SET IntervalStyle = sql_standard');
values_arrive('the first copy');
ship($east, split /;\n/x, <<~'SQL');
    UPDATE odd SET n = 2, m = 'glad';
    UPDATE odd SET id = 3 WHERE id = 2;
    UPDATE odd SET f = 1e300 WHERE id = 3;
    UPDATE person SET email = 'ann@X' WHERE email = 'ann@x';
    UPDATE person SET seen = 7 WHERE email = 'cy@x';
    INSERT INTO person VALUES ('di@x', NULL, 0);
    DELETE FROM flag WHERE id = 1;
    UPDATE flag SET is_on = NULL
    SQL
values_arrive('changes');
like(columns_of('dw.odd_current'), qr/\QPart "2" character varying(5), t text, m text, moods text[], p text, n numeric(8,2)\E/x,
    'a domain travels as its base type, and other own types as text');
is(sql($target, 'SELECT origin, name, lsn > 0, complete_until <= now() FROM dw.cdc_sink_positions'),
    'postgres|lake|t|t', 'the target has the position');

# Verifying.
sql($east,   q{UPDATE odd SET n = 3 WHERE id = 3; SELECT cdc_apply('odd')});
sql($target, <<~'SQL');
    UPDATE dw.odd__current SET t = 'other' WHERE id = 1;
    DELETE FROM dw.person__current WHERE email = 'bo@x';
    INSERT INTO dw.flag__current (hdr__origin, hdr__from_timestamp, hdr__operation, id) VALUES ('postgres', now(), 'I', 9);
    SQL
is(sql($east, q{SELECT key, regexp_replace(problem, ' from .*', '') FROM cdc_verify('lake') ORDER BY 2}), <<~'ROWS' =~ s/\n$//xr,
    (id)=(9)|only the target's flag has its version
    (id, Part "2")=(1,a'{)|the target's odd has other values in its version
    (email)=(bo@x)|the target's person lacks its version
    ROWS
    'cdc_verify finds each kind of difference, and passes over what is unshipped');
sql($east, q{SELECT cdc_rebuild('lake')});
values_arrive('a rebuild');
sql($target, 'DROP TABLE dw.odd__current, dw.odd__prior CASCADE');
ship($east);
values_arrive('tables that were dropped there');
my $replace = q{SELECT cdc_create_sink('lake', 'target', '{%s}', target_schema => 'dw', replace => true)};
ship($east, sprintf($replace, 'odd'), 'DELETE FROM flag', 'INSERT INTO flag VALUES (3, true)', q{DELETE FROM person WHERE city = 'Rome'});
ship($east, sprintf $replace, 'odd, person, flag, by_city, total');
values_arrive('sources that were left out for a while');
sql($east, q{SELECT cdc_drop('lake')});

# Two origins.
for ([$east, 'east'], [$west, 'west']) {
    my ($node, $origin) = @{$_};
    sql($node, <<~"SQL");
        CREATE TABLE orders (id int PRIMARY KEY, customer int NOT NULL, cents int, note varchar(10), spare text);
        INSERT INTO orders SELECT g, g % 7, g * 100, '$origin', 's' FROM generate_series(1, 30) g;
        SELECT cdc_create_dimension('dim_order', 'orders', attributes => '{note}');
        SELECT cdc_create_sink('lake', 'target', '{orders, dim_order}', target_schema => 'dw', origin => '$origin',
            distribute_by => '{"orders": "customer"}');
        SQL
    ship($node, 'UPDATE orders SET customer = customer + 1, note = NULL WHERE id < 9');
}

sub both_arrive {
    my ($label) = @_;
    for ([$east, 'east'], [$west, 'west']) {
        my ($node, $origin) = @{$_};
        same_store($node, $target, 'orders', "$label, $origin", origin => $origin);
        my $columns = sql($node, q{SELECT string_agg(attname, ',') FROM pg_attribute WHERE attrelid = 'dim_order'::regclass AND attnum > 0 AND NOT attisdropped});
        same_on_both([$node, "SELECT $columns FROM dim_order"],
            [$target, "SELECT $columns FROM dw.dim_order WHERE hdr__origin = '$origin'"], "$label, $origin: the dimension");
    }
    return;
}

# Each origin goes on shipping while only the other has migrated.
sub migrate {
    my ($label, $migration, $later) = @_;
    my $write = 'UPDATE orders SET customer = customer + 1 WHERE id % 3 = 0';
    ship($east, $write, $migration, $later // ());
    ship($west, $write);
    verifies($_, 'lake') for $east, $west;
    ship($west, $migration, $later // ());
    both_arrive($label);
    return;
}

ship($_, 'UPDATE orders SET customer = 99 WHERE id < 4', 'DELETE FROM orders WHERE id = 5') for $east, $west;
both_arrive('rows that move between shards');
sql($target, <<~'SQL');
    CREATE ROLE analyst;
    GRANT SELECT ON dw.orders_current TO analyst;
    CREATE VIEW report AS SELECT id, note FROM dw.orders_current;
    SQL
migrate('a new column',  'ALTER TABLE orders ADD tax int', 'UPDATE orders SET tax = 1 WHERE id = 2');
migrate('a default',     'ALTER TABLE orders ADD rate int DEFAULT 25');
migrate('swapped names', 'ALTER TABLE orders RENAME tax TO x; ALTER TABLE orders RENAME rate TO tax; ALTER TABLE orders RENAME x TO rate');
is(sql($target, 'SELECT count(*) FROM report'), 58, "a user's view has stayed");
sql($target, 'DROP VIEW report');
migrate('wider types',   'ALTER TABLE orders ALTER id TYPE bigint, ALTER customer TYPE bigint, ALTER note TYPE varchar(20)');
migrate('a dropped column', 'ALTER TABLE orders DROP spare');
is(columns_of('dw.orders_current'), 'id bigint, customer bigint, cents integer, note character varying(20), rate integer, tax integer',
    'the view has the columns of the sources');
is(sql($target, q{SELECT has_table_privilege('analyst', 'dw.orders_current', 'SELECT')}), 't', 'and its grants');
migrate('another type', q{ALTER TABLE orders ALTER rate TYPE text USING rate || '%'});
migrate('another key',  'ALTER TABLE orders ADD line int NOT NULL DEFAULT 1, DROP CONSTRAINT orders_pkey, ADD PRIMARY KEY (id, line)');

sub periods_tile {
    my ($label) = @_;
    return is(sql($target, <<~'SQL'), 0, $label);
        SELECT count(*) FROM (
            SELECT hdr__to_timestamp, lead(hdr__from_timestamp, 1, 'infinity') OVER (PARTITION BY id ORDER BY hdr__from_timestamp) AS next
            FROM dw.orders_history WHERE hdr__origin = 'east') v
        WHERE hdr__to_timestamp <> next
        SQL
}

# Retention stays here.
my $versions = q{SELECT count(*) FROM dw.orders_history WHERE hdr__origin = 'east'};
my $before   = sql($target, $versions);
sql($east, q{SELECT cdc_alter('orders', 'history_retention', '0'); SELECT cdc_cleanup()});
is(sql($east, 'SELECT count(*) FROM ods.orders_history'), 29, 'the history has expired here');
ship($east, 'INSERT INTO orders (id, customer, cents) VALUES (5, 1, 500)');
is(sql($target, $versions), $before + 1, 'a key that comes back keeps its versions there');
periods_tile('the last of which has ended');
sql($east, q{SELECT cdc_rebuild('lake')});
is(sql($target, $versions), $before + 1, 'and so does a rebuild');
ship($east, 'ALTER TABLE orders ALTER cents TYPE numeric USING cents / 100.0');
is(sql($target, <<~'SQL'), '1|t', 'an expired value that could not be converted is set aside');
    SELECT max(cents)::int, count(*) FILTER (WHERE cents IS NULL AND cents__before_3 = 100) > 0
    FROM dw.orders_history WHERE hdr__origin = 'east' AND id = 1
    SQL
periods_tile('the periods tile');
verifies($east, 'lake');

# Tables that can't be shared.
sql($west, <<~'SQL');
    CREATE TABLE flag (id int PRIMARY KEY, is_on date);
    SELECT cdc_create_sink('flags', 'target', '{flag}', target_schema => 'dw', origin => 'west');
    SQL
like(error_of($west, q{SELECT cdc_apply('flags')}), qr/\Qanother origin ships column "is_on" as boolean, not as date\E/x, 'types must fit');

if (is_on_citus()) {
    is(sql($target, q{SELECT string_agg(concat_ws(' ', table_name, distribution_column), ', ' ORDER BY table_name::text)
                      FROM citus_tables WHERE table_name::text ~ 'order'}),
        'dw.dim_order <none>, dw.orders__current customer, dw.orders__prior customer', 'the tables are spread as asked');
    like(error_of($west, q{ALTER TABLE orders ALTER customer DROP NOT NULL; UPDATE orders SET customer = NULL WHERE id = 1; SELECT cdc_apply('lake')}),
        qr/\QCitus cannot place a row of "orders" whose "customer" is NULL\E/x, 'a NULL has no shard');
    ship($west, q{SELECT cdc_create_sink('lake', 'target', '{orders, dim_order}', target_schema => 'dw', origin => 'west', replace => true)});
    verifies($_, 'lake') for $east, $west;
}

done_testing();
