# Whatever rewrites a store's past or a model's rows reaches a sink's target, and retention doesn't.
use strict;
use warnings;

use CdcTest qw(start_node sql);
use SinkTest qw(start_target connect_target same_on_both same_store error_of);
use Test::More;

my $target = start_target();
my $node   = start_node('main', settings => 'pg_cdc.background = off');
connect_target($node, $target);

my @models = qw(dim_customer dim_tree dim_date fact_sale fact_sums sales hub_customer hub_sale link_bought sat_customer
    pit_customer spent);

sub ship {
    my (@statements) = @_;
    sql($node, join ";\n", @statements, 'SELECT cdc_apply()');
    return;
}

sub same_table {
    my ($here, $there, $label) = @_;
    my $columns = sql($node, <<~"SQL");
        SELECT string_agg(quote_ident(attname), ', ') FROM pg_attribute
        WHERE attrelid = '$here'::regclass AND attnum > 0 AND NOT attisdropped
        SQL
    same_on_both([$node, "SELECT $columns FROM $here"], [$target, "SELECT $columns FROM $there"], "$label: $here");
    return;
}

sub arrives {
    my ($label, @names) = @_;
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    for my $name (@names) {
        if (grep { $_ eq $name } @models) {
            same_table("dw.$name", "dw.$name", $label);
        } elsif ($name eq 'by_city' || $name eq 'loud') {
            my $columns = $name eq 'loud' ? 'id, name' : 'city, last';
            same_on_both([$node, "SELECT $columns, valid_from, coalesce(valid_to, 'infinity') FROM dw.${name}_history"],
                [$target, "SELECT $columns, hdr__from_timestamp, hdr__to_timestamp FROM dw.${name}_history WHERE NOT hdr__deleted"],
                "$label: $name");
        } else {
            same_store($node, $target, $name, $label);
        }
    }
    is(sql($node, q{TABLE cdc.sink_marks; SELECT * FROM cdc_verify('lake') LIMIT 5}), '', "$label: nothing is left to ship");
    return;
}

# How many rows of the target's tables have a text.
sub traces_of {
    my ($word) = @_;
    return sql($target, <<~"SQL");
        SELECT sum((xpath('//n/text()', query_to_xml(
            format('SELECT count(*) AS n FROM %s t WHERE t::text ILIKE %L', oid::regclass, '%$word%'), false, true, '')))[1]::text::int)
        FROM pg_class WHERE relkind = 'r' AND relnamespace::regnamespace::text IN ('dw', 'old')
        SQL
}

sql($node, <<~'SQL');
    CREATE TYPE tier AS ENUM ('low', 'high');
    CREATE TYPE spot AS (x int);
    CREATE TABLE customer (id int PRIMARY KEY, name text, city text, tier tier, spot spot, score int, boss int, seen int);
    INSERT INTO customer SELECT i, 'name' || i, 'city' || i % 3, 'low', ROW(i)::spot, i, nullif(i / 2, 0), 0 FROM generate_series(1, 9) i;
    CREATE TABLE sale (id int PRIMARY KEY, customer_id int, day date, amount int);
    INSERT INTO sale SELECT i, i % 4 + 1, date '2024-01-01' + i % 3, i FROM generate_series(1, 12) i;
    CREATE TABLE item (id int PRIMARY KEY, shop int NOT NULL, price text);
    INSERT INTO item VALUES (1, 1, '10'), (2, 1, 'ask');
    SELECT cdc_enable_table('customer', ignore_changes_to => '{seen}'), cdc_enable_table('sale'), cdc_enable_table('item');
    SELECT cdc_create_dimension('dw.dim_customer', 'customer', attributes => '{name, city, tier, spot, score}', type1 => '{city}');
    SELECT cdc_create_hierarchy('dw.dim_tree', 'customer', member => 'id', parent => 'boss', label => 'name');
    SELECT cdc_create_date_dimension('dw.dim_date', '2024-01-01', '2024-01-05');
    SELECT cdc_create_fact('dw.fact_sale', 'sale', '{dw.dim_customer(customer_id), dw.dim_date(day)}', measures => '{amount}');
    SELECT cdc_create_fact('dw.fact_sums', 'sale', '{dw.dim_date(day)}', measures => '{amount}', aggregate => true);
    SELECT cdc_create_cube('dw.sales', 'dw.fact_sale');
    SELECT cdc_create_hub('dw.hub_customer', 'customer'), cdc_create_hub('dw.hub_sale', 'sale');
    SELECT cdc_create_link('dw.link_bought', 'sale', '{dw.hub_sale(id), dw.hub_customer(customer_id)}');
    SELECT cdc_create_satellite('dw.sat_customer', 'customer', 'dw.hub_customer', attributes => '{name, tier, score}');
    SELECT cdc_create_pit('dw.pit_customer', 'dw.hub_customer');
    SELECT cdc_create_transform('dw.spent', 'SELECT nullif(customer_id, 1) AS id, sum(amount) FROM sale GROUP BY 1', history => false);
    SELECT cdc_create_transform('dw.by_city', 'SELECT city, max(name) AS last FROM customer GROUP BY city');
    SELECT cdc_create_transform('dw.loud', 'SELECT id, upper(name) AS name FROM customer');
    SQL
my @all = (qw(customer sale item by_city loud), @models);
my $sources = join ', ', qw(customer sale item), map { "dw.$_" } qw(by_city loud), @models;
ship("SELECT cdc_create_sink('lake', 'target', '{$sources}', target_schema => 'dw')");
arrives('the first copy');

ship(q{UPDATE customer SET name = 'secret' || id WHERE id > 6}, q{UPDATE customer SET score = 50 WHERE id = 1},
    'UPDATE sale SET customer_id = 5, amount = 100 WHERE id < 3', 'DELETE FROM sale WHERE id = 5');
ship(q{UPDATE customer SET city = 'Oslo' WHERE id = 1}, 'UPDATE customer SET seen = 1', q{UPDATE item SET price = '5'});
arrives('changes, type 1 and ignored ones included', @all);

# The owner's own commands on a model's table.
ship(q{SET TimeZone = 'Asia/Kolkata'}, q{SET DateStyle = 'SQL, DMY'}, 'SET session_replication_role = replica',
    'UPDATE dw.sat_customer SET score = -1 WHERE score = 2', 'UPDATE dw.spent SET id = 99 WHERE id IS NULL',
    'RESET session_replication_role');
arrives('an update by hand, of a key too', qw(sat_customer spent));
ship(q{SELECT cdc_rebuild('dw.sat_customer'), cdc_rebuild('dw.spent'), cdc_rebuild('dw.sales')});
arrives('a rebuild', qw(sat_customer spent sales));
ship(q{ALTER TABLE dw.dim_date ADD note text DEFAULT 'a'});
ship(q{ALTER TABLE dw.dim_date ALTER note TYPE text USING note || 'b'});
arrives('a rewrite that keeps the type', 'dim_date');
ship('DELETE FROM sale WHERE customer_id = 2', 'TRUNCATE dw.spent');
arrives('TRUNCATE', 'spent');
sql($node, q{ALTER TABLE dw.dim_date DISABLE TRIGGER USER; UPDATE dw.dim_date SET note = 'c'});
like(error_of($node, q{SELECT cdc_apply('lake')}), qr/has been dropped or disabled/, 'a disabled trigger stops the sink');
ship('ALTER TABLE dw.dim_date ENABLE TRIGGER USER');
arrives('what was written meanwhile', 'dim_date');
ship('DROP TRIGGER pg_cdc_sink ON dw.dim_date', q{UPDATE dw.dim_date SET note = 'd'}, q{SELECT cdc_rebuild('lake')});
arrives('what was written without the trigger', 'dim_date');
like(error_of($node, 'CREATE TRIGGER t BEFORE INSERT ON item EXECUTE FUNCTION cdc.mark_row(); INSERT INTO item VALUES (3, 3)'),
    qr/only run as an AFTER ROW trigger/, 'the function serves no other trigger');
sql($node, 'DROP TRIGGER t ON item');

# Replacing, with changes that are yet to be applied.
ship(q{UPDATE customer SET name = 'other' WHERE id = 2}, <<~'SQL');
    SELECT cdc_create_transform('dw.by_city', 'SELECT city, min(name) AS last FROM customer GROUP BY city', replace => true);
    UPDATE customer SET name = 'a' WHERE id = 3;
    SELECT cdc_create_transform('dw.spent', 'SELECT day, sum(amount) FROM sale GROUP BY 1', history => false, replace => true);
    SELECT cdc_create_cube('dw.sales', 'dw.fact_sale', measures => '{max(amount) AS top}', replace => true)
    SQL
arrives('replace', qw(by_city spent sales));

ship(<<~'SQL');
    CREATE TABLE past AS SELECT id, 'once' AS name, city, timestamptz '2020-01-01' AS valid_from,
        timestamptz '2021-01-01' AS valid_to FROM customer WHERE id < 4 UNION ALL SELECT 20, 'gone', 'x', '2020-01-01', '2020-06-01';
    SELECT cdc_import_history('customer', 'past', 'valid_from', 'valid_to')
    SQL
arrives('an import', qw(customer by_city dim_customer pit_customer));

# Schema changes that rewrite the past.
ship('ALTER TABLE customer ALTER score TYPE int USING score * 10');
arrives('USING', qw(customer dim_customer sat_customer));
ship(q{ALTER TYPE tier RENAME VALUE 'low' TO 'basic'});
arrives('a renamed label', qw(customer dim_customer sat_customer));
ship('ALTER TYPE spot ADD ATTRIBUTE y int');
arrives('a new attribute', qw(customer dim_customer));
ship('ALTER TABLE item ALTER price TYPE int USING price::int', 'ALTER TABLE item ADD unit int DEFAULT 1');
arrives('misfits and a default', 'item');
ship('ALTER TABLE item DROP CONSTRAINT item_pkey, ADD PRIMARY KEY (shop, id)', 'UPDATE item SET shop = id',
    'ALTER TABLE item DROP CONSTRAINT item_pkey, ADD PRIMARY KEY (id)');
arrives('a key that has changed twice', 'item');
ship(q{SELECT cdc_disable_table('item')}, 'UPDATE item SET price = 6', q{SELECT cdc_enable_table('item')});
arrives('enabling again', 'item');
ship('CREATE TABLE item2 (LIKE item INCLUDING ALL)', 'INSERT INTO item2 VALUES (1, 1, 7, 1), (3, 1, 8, 1)',
    'BEGIN', 'DROP TABLE item', 'ALTER TABLE item2 RENAME TO item', 'COMMIT', 'UPDATE item SET price = price + 1');
arrives('another table', 'item');

# Erasing.
ok(traces_of('secret7') > 3, 'the target has what is about to be erased');
ship('DELETE FROM customer WHERE id = 7', q{SELECT cdc_forget('customer', '{7}')});
is(traces_of('secret7'), 0, 'a forgotten key is nowhere in the target');
ship(q{SELECT cdc_alter('dw.by_city', 'history_retention', '100 years')}, q{INSERT INTO customer VALUES (30, 'secret30', 'Rome')},
    'DELETE FROM customer WHERE id = 30', q{INSERT INTO customer VALUES (31, 'later', 'Rome')});
ship(q{SELECT cdc_forget('customer', '{30}')});
is(traces_of('secret30'), 0, 'nor are the first versions of a group that goes on');
ship(q{UPDATE customer SET name = 'nobody' WHERE id = 8}, q{SELECT cdc_forget('customer', '{8}', '{name}')},
    'DELETE FROM customer WHERE id = 9', q{SELECT cdc_forget('customer', '{9}', '{name}')},
    q{INSERT INTO customer (id, name) VALUES (9, 'new')});
is(traces_of('secret'), 0, 'nor are forgotten values');
arrives('forgetting', qw(customer by_city loud dim_tree sat_customer));
ship('UPDATE item SET id = 4 WHERE id = 3');
ship(q{SELECT cdc_forget('item', '{3}')}, 'ALTER TABLE item DROP unit', q{SELECT cdc_purge_column('item', 'unit')});
arrives('a purge, and forgetting a key that has changed', 'item');

sql($node, q{SELECT cdc_drop('lake')});
is(sql($node, q{SELECT count(*) FROM cdc.shipments}), 0, 'a dropped sink leaves nothing');
is(sql($node, q{SELECT count(*) FROM pg_trigger WHERE tgname = 'pg_cdc_sink'}), 0, 'not even its triggers');

# Retention.
sql($node, <<~'SQL');
    CREATE TABLE person (id int PRIMARY KEY, name text, city text, ssn text);
    INSERT INTO person SELECT i, 'first' || i, 'Oslo', 'digits' || i FROM generate_series(1, 4) i;
    CREATE TABLE event (id int PRIMARY KEY, what text) PARTITION BY RANGE (id);
    CREATE TABLE event_0 PARTITION OF event FOR VALUES FROM (0) TO (10);
    CREATE TABLE event_1 PARTITION OF event FOR VALUES FROM (10) TO (20);
    INSERT INTO event VALUES (1, 'a'), (2, 'private'), (11, 'c');
    SELECT cdc_enable_table('person', retention => '0', history_retention => '0'), cdc_enable_table('event', on_partition_drop => 'forget');
    SELECT cdc_create_transform('old.names', 'SELECT id, upper(name) AS name FROM person');
    SELECT cdc_create_transform('old.cities', 'SELECT city, count(*) FROM person GROUP BY city');
    SELECT cdc_alter('old.names', 'history_retention', '0'), cdc_alter('old.cities', 'history_retention', '0');
    SELECT cdc_apply();
    SELECT cdc_create_sink('lake', 'target', '{person, event, old.names, old.cities}', target_schema => 'old');
    SELECT cdc_pause('lake');
    SQL

sub versions_of {
    my ($where, $view) = @_;
    return sql($where, "SELECT count(*) FROM $view");
}

my $cleanup = 'SELECT cdc_apply(); SELECT cdc_cleanup()';
ship(q{UPDATE person SET name = 'second' || id}, $cleanup);
is(versions_of($node, 'ods.person_history'), 8, 'nothing expires before the first copy');
like(sql($node, q{SELECT detail FROM cdc.status WHERE name LIKE '%person'}), qr/sink "lake"/, 'the status names the sink');
ship(q{SELECT cdc_resume('lake')}, $cleanup, q{SELECT cdc_pause('lake')});
is(versions_of($node, 'ods.person_history'), 4, 'what is shipped expires');
ship(q{UPDATE person SET name = 'third' || id}, 'DELETE FROM person WHERE id = 1', q{UPDATE event SET what = 'b' WHERE id = 1},
    'DROP TABLE event_0', $cleanup);
is(versions_of($node, 'ods.person_history'), 9, 'unshipped versions and deleted keys stay');
is(versions_of($node, 'ods.person_changes') > 0, 1, 'and so do their changes');
is(versions_of($node, 'ods.event_history'), 1, 'a dropped partition does not wait for the sink');
ship(q{SELECT cdc_resume('lake')}, 'SELECT cdc_apply()', $cleanup);
is(join(' ', map { versions_of($node, $_) } qw(ods.person_history old.names_history ods.event_history)), '3 3 1', 'until they are shipped');
is(join(' ', map { versions_of($target, "old.${_}_history") } qw(person names event)), '13 12 4', 'the target keeps them');
ship(q{SELECT cdc_rebuild('old.names')}, q{SELECT cdc_rebuild('lake')});
is(join(' ', map { versions_of($target, "old.${_}_history") } qw(person names event)), '13 12 4', 'also through rebuilds');

# Erasing what only the target has.
sql($node, q{SELECT cdc_pause('lake')});
my $warnings = error_of($node, q{SELECT cdc_forget('person', '{1}')});
like($warnings, qr/sink "lake" is paused/, 'forgetting warns of a paused sink');
like($warnings, qr/may keep the erased values in [(]city[)] of transform "old.cities"/, 'and of versions that it cannot trace');
unlike($warnings, qr/old[.]names/, 'but not of those that it can');
like(error_of($node, 'CREATE ROLE other; SET ROLE other; TABLE cdc.sink_marks'), qr/permission denied/, 'others cannot read the key');
ship(q{SELECT cdc_resume('lake')}, q{SELECT cdc_forget('event', '{2}')}, q{SELECT cdc_forget('person', '{2}', '{name}')});
is(traces_of($_), 0, "the target loses $_") for qw(first1 third1 private first2 second2);
is(traces_of($_), 2, "and keeps $_") for qw(third2 first3);
ship('ALTER TABLE person DROP ssn', q{SELECT cdc_purge_column('person', 'ssn')});
is(traces_of('digits'), 0, 'a purge reaches expired versions');
is(versions_of($target, 'old.person_history'), 9, 'which stay');
arrives('erasing');

done_testing();
