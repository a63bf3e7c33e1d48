# NOTIFY pg_cdc: who sends it, for whom, and that it waits for no apply.
use strict;
use warnings;

use CdcTest qw(start_node sql wait_until_applied);
use IPC::Run ();
use Test::More;
use Time::HiRes qw(sleep);

my $node = start_node('main', preload => 1, settings => 'pg_cdc.max_workers_per_database = 1');
sql($node, <<~'SQL');
    SELECT cdc_create_task('hourly', apply_interval => '1 hour');
    CREATE TABLE orders (id int PRIMARY KEY);
    CREATE TABLE notes (id int PRIMARY KEY);
    CREATE TABLE other (id int PRIMARY KEY);
    SELECT cdc_enable_table(t, task => 'hourly', initial_load => 'now') FROM unnest('{orders,notes}'::regclass[]) t;
    SELECT cdc_enable_table('other', initial_load => 'now');
    SELECT cdc_pause('hourly');
    SELECT cdc_create_consumer('billing', '{orders}'), cdc_create_consumer('it''s "search"', '{notes}');
    SQL

my ($input, $output) = ("LISTEN pg_cdc;\n\\echo listening\n", '');
my $listener = IPC::Run::start([qw(psql -XAtq), $node->connstr('postgres')], \$input, \$output,
    IPC::Run::timeout($PostgreSQL::Test::Utils::timeout_default));
$listener->pump until $output =~ /listening/;

# Returns the payloads that have come since the last call, and the last sender's pid, once there is one.
sub heard {
    $output = '';
    until ($output =~ /payload/) {
        sleep 0.02;
        $output = '';
        $input .= "SELECT;\n\\echo done\n";
        $listener->pump until $output =~ /done/;
    }
    return (join(', ', $output =~ /payload "(.*)" received/g), ($output =~ /PID (\d+)/g)[-1]);
}

sub type_of {
    my ($pid) = @_;
    return sql($node, "SELECT backend_type FROM pg_stat_activity WHERE pid = $pid");
}

sql($node, 'INSERT INTO orders VALUES (1)');
my ($names, $sender) = heard();
is($names, 'billing', 'only the consumer of the changed table is named, although its task is paused');
is(type_of($sender), 'pg_cdc worker', 'the worker sends it');
is(sql($node, q{SELECT count(*) FROM cdc_next_range('billing') r, cdc.commits WHERE lsn BETWEEN from_lsn AND to_lsn
                AND changes > 0}), 1, 'by then the change is below the horizon');

sql($node, 'INSERT INTO other VALUES (1); BEGIN; INSERT INTO orders VALUES (2); ROLLBACK; INSERT INTO notes VALUES (1)');
is((heard())[0], q{it's "search"}, 'neither another table nor a rollback is announced');

sql($node, q{BEGIN; INSERT INTO orders VALUES (3); PREPARE TRANSACTION 'late'});
sleep 0.2;
sql($node, q{COMMIT PREPARED 'late'});
is((heard())[0], 'billing', 'a prepared transaction is announced, and what was announced before is not');

# The trigger keeps the only worker in one apply until the sequence is drawn from.
wait_until_applied($node);
sql($node, <<~'SQL');
    CREATE SEQUENCE go_on;
    CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
        WHILE NOT (SELECT is_called FROM public.go_on) LOOP PERFORM pg_sleep(0.02); END LOOP;
        RETURN NULL;
    END $$;
    SELECT cdc_create_dimension('dim_other', 'other');
    SELECT cdc_apply('dim_other');
    CREATE TRIGGER hold AFTER INSERT ON dim_other EXECUTE FUNCTION hold();
    INSERT INTO other VALUES (2);
    SQL
my $is_held = q{SELECT count(*) = 1 FROM pg_stat_activity WHERE backend_type = 'pg_cdc worker' AND wait_event = 'PgSleep'};
ok($node->poll_query_until('postgres', $is_held), 'the only worker is in a long apply');
sql($node, 'INSERT INTO orders VALUES (4)');
($names, $sender) = heard();
is($names, 'billing', 'a change is announced meanwhile, and nothing earlier is repeated');
is(type_of($sender), 'pg_cdc notifier', 'by a notifier');

sql($node, q{SELECT nextval('go_on')});
ok($node->poll_query_until('postgres', "SELECT NOT EXISTS (SELECT FROM pg_stat_activity WHERE pid = $sender)"),
    'the notifier leaves once the worker is idle');
sql($node, 'INSERT INTO notes VALUES (2)');
is((heard())[0], q{it's "search"}, 'the worker takes over where the notifier stopped');

$input .= "\\q\n";
$listener->finish;
unlike(PostgreSQL::Test::Utils::slurp_file($node->logfile), qr/WARNING|ERROR/, 'nothing is logged');
$node->stop;
done_testing();
