# A Django project migrates forwards, backwards and forwards again in a followed schema. Through pgbouncer in
# transaction mode, its unchanged queries then give their earlier answers under cdc_set_as_of.
use strict;
use warnings;

use Carp qw(croak);
use CdcTest qw(start_node sql wait_until_applied);
use IPC::Run ();
use JSON::PP qw(decode_json);
use List::Util qw(first);
use PostgreSQL::Test::Utils qw(append_to_file);
use Test::More;
use Time::HiRes qw(usleep);

# The distribution's packages are for its own interpreter.
my $python = '/usr/bin/python3';
my $pgbouncer = first { -x } map { "$_/pgbouncer" } split(/:/, $ENV{PATH}), '/usr/sbin';
plan skip_all => 'pgbouncer is not installed' if !$pgbouncer;
plan skip_all => "$python lacks Django or psycopg2"
    if !-x $python || !IPC::Run::run([$python, '-c', 'import django, psycopg2'], '2>', \my $ignored);

my $node = start_node('django');
sql($node, <<~'SQL');
    CREATE ROLE shop LOGIN;
    CREATE SCHEMA shop AUTHORIZATION shop;
    SET ROLE shop;
    SELECT cdc_enable_schema('shop', follow => true, except_tables => '{django_session}');
    SQL

# It listens only on a socket in this folder. All clients share one server connection.
my $folder = PostgreSQL::Test::Utils::tempdir_short();
my $port = 6432;
append_to_file("$folder/users", qq{"shop" ""\n});
append_to_file("$folder/pgbouncer.ini", <<~"INI");
    [databases]
    postgres = host=@{[ $node->host ]} port=@{[ $node->port ]}
    [pgbouncer]
    unix_socket_dir = $folder
    listen_port = $port
    auth_type = trust
    auth_file = $folder/users
    pool_mode = transaction
    default_pool_size = 1
    INI
my $pool = IPC::Run::start([$pgbouncer, '--quiet', "$folder/pgbouncer.ini"]);
END { local $? = $?; $pool->kill_kill if $pool }
for (1 .. 10 * $PostgreSQL::Test::Utils::timeout_default) {
    last if -S "$folder/.s.PGSQL.$port";
    usleep(100_000);
}

# Runs steps of test/django/run.py, and returns their reports.
sub django {
    my @steps = @_;
    local @ENV{qw(DJANGO_SETTINGS_MODULE POOL_FOLDER POOL_PORT)} = ('settings', $folder, $port);
    my ($output, $errors);
    IPC::Run::run([$python, '-B', 'test/django/run.py', @steps], '>', \$output, '2>', \$errors)
        or croak "@steps failed:\n$errors";
    return map { decode_json($_) } split /\n/, $output;
}

my $captured = q{SELECT string_agg(source, ' ' ORDER BY source COLLATE "C") FROM cdc.status WHERE state <> 'disabled'};
my $tables = join q{ }, map { "shop.$_" } qw(auth_group auth_group_permissions auth_permission auth_user auth_user_groups
    auth_user_user_permissions django_admin_log django_content_type django_migrations shop_customer shop_order
    shop_product shop_product_tags shop_tag);

django('forwards');
is(sql($node, $captured), $tables, 'the migrations have their tables captured');
my $first_life = sql($node, 'SELECT now()');
django('backwards');
is(sql($node, $captured), 'shop.django_migrations', 'they run backwards');
django('forwards');
is(sql($node, $captured), $tables, 'and forwards again');
is(sql($node, 'TABLE cdc.uncaptured_tables'), 'shop.django_session|it is in except_tables', 'only the sessions are left out');
wait_until_applied($node);
is(sql($node, "SELECT count(*) FROM ods.shop_product_as_of('$first_life')"), 2, 'a table that came back has its history');

my ($last_week) = django('last_week', 'report');
is($last_week->{revenue}{total}, '108.00', 'the report has the orders');
my $instant = sql($node, 'SELECT now()');
my ($this_week, $past, $present) = django('this_week', 'report', "report\@$instant", 'report');
my $json = JSON::PP->new->canonical;
isnt($json->encode([$this_week->{$_}]), $json->encode([$last_week->{$_}]), "a week changes the answer for $_")
    for sort keys %{$last_week};
is_deeply($past, $last_week, 'the same queries give the earlier answers');
is_deeply($present, $this_week, 'the next transaction on that connection sees the present');

wait_until_applied($node);
is_deeply(django("report\@$instant"), $last_week, 'the past is the same once it is applied');
is(sql($node, q{SELECT name, v.* FROM cdc.status, cdc_verify(name) v WHERE state <> 'disabled'}), q{}, 'every table verifies');

done_testing();
