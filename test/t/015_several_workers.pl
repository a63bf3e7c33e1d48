# Long work doesn't hold up short work: a second worker comes for it, or long work makes room, or it is done in pieces.
use strict;
use warnings;

use CdcTest qw(start_node restart sql wait_until_applied verifies);
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;

# The launcher of logical replication would take a slot.
my $node    = start_node('several', settings => "max_logical_replication_workers = 0\nautovacuum = off");
my $workers = q{FROM pg_stat_activity WHERE backend_type LIKE 'pg_cdc %' AND datname = 'postgres'};
my $next_id = 0;

sub eventually {
    my ($query, $expected, $label) = @_;
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    return ok($node->poll_query_until('postgres', $query, $expected), $label) || BAIL_OUT($label);
}

sub stalled_are {
    my ($expected, $label) = @_;
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    return eventually(qq{SELECT string_agg(substring(query FROM '"public[._](.*)"'), ' ' ORDER BY query) $workers
                         AND wait_event = 'PgSleep' AND xact_start < now() - interval '1.5 s'}, $expected, $label);
}

sub short_work_goes_on {
    my ($label) = @_;
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    sql($node, 'INSERT INTO small VALUES (' . ++$next_id . ')');
    return eventually('SELECT max(id) FROM dim_small', $next_id, $label);
}

sub reconfigure {
    my ($settings) = @_;
    $node->append_conf('postgresql.conf', $settings);
    return restart($node);
}

sub release {
    sql($node, 'DELETE FROM stall');
    return wait_until_applied($node);
}

# Applying `a` or `b` lasts for as long as the table `stall` has a row.
sql($node, <<'SQL');
CREATE TABLE stall ();
CREATE FUNCTION stall() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    WHILE EXISTS (SELECT FROM public.stall) LOOP PERFORM pg_sleep(0.05); END LOOP;
    RETURN NULL;
END $$;
CREATE TABLE small (id int PRIMARY KEY);
CREATE TABLE a (id serial PRIMARY KEY);
CREATE TABLE b (id serial PRIMARY KEY);
SELECT cdc_create_task(name, apply_interval => '100 ms') FROM unnest('{ods, for_a, for_b}'::text[]) name;
SELECT cdc_enable_table('small'), cdc_enable_table('a', task => 'for_a'), cdc_enable_table('b', task => 'for_b');
SELECT cdc_create_dimension('dim_small', 'small'), cdc_create_dimension('dim_b', 'b');
SELECT cdc_apply();
CREATE TRIGGER stall AFTER INSERT ON for_a_internal.a__current EXECUTE FUNCTION stall();
CREATE TRIGGER stall AFTER INSERT ON dim_b EXECUTE FUNCTION stall();
SQL
eventually("SELECT count(*) $workers", 1, 'an idle database has one worker');

sql($node, 'INSERT INTO stall DEFAULT VALUES; INSERT INTO a DEFAULT VALUES');
stalled_are('a', 'a task takes long');
my $apply_of_a = "SELECT pid, xact_start $workers AND query LIKE '%public_a%' AND state = 'active'";
my $first      = sql($node, $apply_of_a);
short_work_goes_on('a second worker applies another task and its model');

sql($node, 'INSERT INTO b DEFAULT VALUES');
stalled_are('a dim_b', 'two pieces of long work run side by side while nothing waits');
short_work_goes_on('the later one makes room for short work') for 1 .. 2;
stalled_are('a dim_b', 'and comes back');
is(sql($node, $apply_of_a),                $first, 'the earlier one has never been disturbed');
is(sql($node, "SELECT count(*) $workers"), 2,      'no third worker has come');

is($node->psql('postgres', q{SET lock_timeout = '60s'; BEGIN; LOCK dim_b, for_a_internal.a__current; COMMIT}),
    0, 'both give way to the application');
stalled_are('a dim_b', 'and try again');
is($node->psql('template1', 'CREATE DATABASE clone TEMPLATE postgres; DROP DATABASE clone'),
    0, 'both leave a database that is being cloned');

$node->append_conf('postgresql.conf', 'pg_cdc.max_workers_per_database = 3');
$node->reload;
stalled_are('a dim_b', 'they return');
my $both = sql($node, "SELECT pid, xact_start $workers AND wait_event = 'PgSleep' ORDER BY 1");
short_work_goes_on('with room for a third, short work goes on');
eventually("SELECT count(*) $workers", 3, 'the third has come');
eventually("SELECT pid, xact_start $workers AND wait_event = 'PgSleep' ORDER BY 1", $both, 'so neither makes room');
release();
sql($node, q{SELECT cdc_alter('ods', 'apply_interval', '1 microsecond')});
eventually("SELECT count(*) $workers", 1, 'idle workers leave, however often they look for work');
sql($node, q{SELECT cdc_alter('ods', 'apply_interval', '100 ms')});

reconfigure("max_worker_processes = 2\npg_cdc.max_workers_per_database = 2");
sql($node, 'INSERT INTO stall DEFAULT VALUES; INSERT INTO a DEFAULT VALUES');
short_work_goes_on('with one slot beside the launcher, work begins');
stalled_are('a', 'long work has that slot');
short_work_goes_on("the launcher's process does the short work");
is($node->psql('postgres', q{SET lock_timeout = '60s'; BEGIN; LOCK for_a_internal.a__current; COMMIT}),
    0, 'and still makes the worker give way');
sql($node, 'INSERT INTO b DEFAULT VALUES');
short_work_goes_on('it takes on no long work') for 1 .. 3;
release();
eventually(q{SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'pg_cdc launcher' AND datname IS NULL},
    1, 'afterwards it is the launcher again');

# Applying a thousand rows of `b` now takes a tenth of a second, and `batches` shows the order of the work.
reconfigure("max_worker_processes = 8\npg_cdc.max_workers_per_database = 1");
sql($node, <<'SQL');
CREATE TABLE batches (n serial, target text);
CREATE FUNCTION note_batch() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO public.batches (target) SELECT TG_TABLE_NAME FROM pg_sleep(0.1);
    RETURN NULL;
END $$;
CREATE TRIGGER note AFTER INSERT ON ods_internal.small__current EXECUTE FUNCTION note_batch();
CREATE TRIGGER note AFTER INSERT ON for_b_internal.b__current FOR EACH ROW WHEN (new.id % 1000 = 0)
    EXECUTE FUNCTION note_batch();
CREATE TRIGGER note AFTER INSERT ON dim_b FOR EACH ROW WHEN (new.id % 1000 = 0) EXECUTE FUNCTION note_batch();
SQL
for my $case (['for_b', 'b__current', 'a task'], ['public_b', 'b__current', 'a table that was paused'],
    ['dim_b', 'dim_b', 'a model'])
{
    my ($paused, $target, $what) = @$case;
    sql($node, "SELECT cdc_pause('$paused');" . 'INSERT INTO b SELECT FROM generate_series(1, 1000);' x 40);
    sql($node, "SELECT cdc_apply('for_b')") if $paused ne 'for_b';
    sql($node, "TRUNCATE batches; SELECT cdc_resume('$paused')");
    eventually("SELECT count(*) > 0 FROM batches WHERE target = '$target'", 't', "a lone worker begins with the backlog of $what");
    short_work_goes_on('does the short work');
    wait_until_applied($node);
    is(sql($node, "SELECT max(n) FILTER (WHERE target = 'small__current') < max(n) FILTER (WHERE target = '$target')
                   FROM batches"), 't', 'and only then the rest');
}
is(sql($node, "SELECT count(*) $workers"), 1, 'it has stayed alone');

verifies($node, $_) for qw(small a b dim_small dim_b);
unlike(slurp_file($node->logfile), qr/WARNING|ERROR/, 'none of this is logged as a problem');

done_testing();
