# A database with pending changes survives pg_dump, and each way of restoring it into a cluster whose workers run.
use strict;
use warnings;

use CdcTest qw(start_node sql wait_until_applied same_rows views_equal_source);
use PostgreSQL::Test::Utils qw(run_command slurp_file);
use Test::More;

my $folder = PostgreSQL::Test::Utils::tempdir();

# The database's owner is no superuser, and owns every table.
my $origin = start_node('origin', settings => 'pg_cdc.background = off');
sql($origin, 'CREATE ROLE keeper LOGIN; ALTER DATABASE postgres OWNER TO keeper');

# The origin's clock is a day ahead of the other cluster's.
sql($origin, q{INSERT INTO cdc.horizons SELECT extract(epoch FROM now() + '1 day' - timestamptz '2000-01-01') * 1e6});
sql($origin, "SET ROLE keeper;\n" . slurp_file('test/fixtures/shop.sql'));

sql($origin, q{SET ROLE keeper; SELECT cdc_create_history_index('sale', '{amount}')});
sql($origin, <<~'SQL');
    SET ROLE keeper;
    CREATE TABLE migrated (id int PRIMARY KEY, v text);
    INSERT INTO migrated VALUES (1, 'new');
    CREATE VIEW migrated_past AS SELECT 1 AS id, 'old' AS v, daterange('1999-01-01', NULL) AS during;
    SELECT cdc_enable_table('migrated');
    SELECT cdc_import_history('migrated', 'migrated_past');
    SQL

my $totals = 'SELECT region, count(*) AS sales, sum(amount) AS total FROM sale GROUP BY region';
sql($origin, "SET ROLE keeper; SELECT cdc_create_transform('dw.totals', '$totals')");
sql($origin, q{SET ROLE keeper; SELECT cdc_create_check('dw.gaps', 'SELECT id FROM migrated WHERE length(v) = 3')});
sql($origin, q{SELECT cdc_apply('dw.gaps')});
my $gaps = sql($origin, 'TABLE dw.gaps_history');

my $fingerprint = sql($origin, 'TABLE fingerprint');
my $admin_log   = sql($origin, 'TABLE cdc.admin_log ORDER BY logged_at');
my $last_lsn    = sql($origin, 'SELECT cdc_scan()');
my $pending     = q{SELECT pending_changes FROM cdc.status WHERE name = 'public_sale'};
my $sale_behind = sql($origin, $pending);
cmp_ok($sale_behind, '>', 0, 'changes are pending at the dump');

sub runs_silently {
    my ($label, @command) = @_;
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    return is((run_command(\@command))[1], '', "$label has nothing to complain of");
}

sub dump_to {
    my ($file, @options) = @_;
    runs_silently("the dump to $file", 'pg_dump', '--no-sync', '--dbname', $origin->connstr('postgres'),
        '--file', "$folder/$file", @options);
    return;
}

dump_to('plain');
dump_to('archive',  '--format=custom');
dump_to('schema',   '--schema-only');
dump_to('by_owner', '--username=keeper');

my $target = start_node('target', preload => 1);
sql($target, 'CREATE ROLE keeper');
my @into_target = ('--dbname', $target->connstr('postgres'));

sub empty_target {
    $target->safe_psql('template1', 'DROP DATABASE postgres; CREATE DATABASE postgres OWNER keeper');
    return;
}

sub run_script {
    my ($file) = @_;
    empty_target();
    runs_silently("the restore of $file", qw(psql --no-psqlrc --quiet), @into_target, '--file', "$folder/$file");
    return;
}

sub check_restored {
    my ($label) = @_;
    return subtest $label => sub {
        is(sql($target, 'TABLE fingerprint'), $fingerprint, 'history and feed are as dumped');
        is(sql($target, 'SET ROLE keeper; TABLE cdc.admin_log ORDER BY logged_at'), $admin_log || 'some rows', 'so is the admin log');
        views_equal_source($target, $_, 'live') for qw(customer sale);
        is(sql($target, $pending), $sale_behind, 'no restored row was captured');
        is(sql($target, q{SELECT count(*) FROM pg_indexes WHERE tablename ~ '^sale__' AND indexdef ~ '[(]amount'}),
            2, 'the history index is there');
        is(sql($target, q{SELECT v, cdc_import_history('migrated', 'migrated_past') FROM ods.migrated_as_of('2000-01-01')}),
            'old|0', 'an import is there, and is known to have been made');

        sql($target, q{UPDATE customer SET city = 'Bern' WHERE id = 10; INSERT INTO sale_south VALUES (5, 'south', 400)});
        is(sql($target, "SELECT count(*) FROM ods.${_}_changes WHERE hdr__lsn > $last_lsn"),
            1, "a new change to $_ follows the old ones")
            for qw(customer sale);

        sql($target, q{SELECT cdc_resume('sale')});
        wait_until_applied($target);
        views_equal_source($target, $_) for qw(customer sale);
        same_rows(
            $target,
            'SELECT id, city FROM dw.dim_customer_current',
            'SELECT id, upper(city) FROM customer',
            'the dimension has caught up'
        );
        same_rows(
            $target,
            'SELECT id, city FROM dv.link_home_current JOIN dv.hub_customer USING (customer_key)
             JOIN dv.hub_city USING (city_key)',
            'SELECT id, city FROM customer',
            'so has the vault'
        );
        same_rows(
            $target,
            'SELECT id, city_city, city FROM dw.fact_home JOIN dw.dim_resident USING (resident_key)
             WHERE start_date <= event_time AND event_time < end_date',
            'SELECT id, city, city FROM customer',
            'and the star on it'
        );
        same_rows($target, 'TABLE dw.totals', $totals, 'and a transform');
        is(sql($target, 'TABLE dw.gaps_history'), $gaps || 'some rows', 'a check has its history');
        is(sql($target, 'SELECT name, v.* FROM cdc.status, cdc_verify(name) v LIMIT 5'), '', 'everything verifies');

        sql($target, <<~'SQL');
            ALTER TABLE customer ADD COLUMN points int DEFAULT 3;
            TRUNCATE sale_north;
            CREATE TABLE newcomer (id int PRIMARY KEY);
            SELECT cdc_enable_table('newcomer');
            SQL
        views_equal_source($target, $_, 'live') for qw(customer sale newcomer);
        sql($target, q{SELECT cdc_disable_table('newcomer', keep_history => false); DROP TABLE newcomer});
    };
}

run_script('plain');
check_restored('plain');

run_script('by_owner');
check_restored('dumped by the owner');

empty_target();
runs_silently('a parallel restore', 'pg_restore', @into_target, '--jobs=4', "$folder/archive");
check_restored('parallel');

# The database has gone on since, and its worker is running.
runs_silently('a restore over the database', 'pg_restore', @into_target, '--clean', "$folder/archive");
check_restored('clean');

runs_silently('a restore in one transaction',
    'pg_restore', @into_target, qw(--clean --if-exists --single-transaction), "$folder/archive");
check_restored('clean, in one transaction');

run_script('schema');
sql($target, q{INSERT INTO customer VALUES (1, 'a', 'b'); INSERT INTO sale VALUES (1, 'north', 1); TRUNCATE sale});
is(sql($target, 'SELECT count(*) FROM cdc.status'),  0, 'a restore of the schema alone has no captured table');
is(sql($target, 'SELECT count(*) FROM cdc.commits'), 0, 'and its triggers record nothing');
is(sql($target, 'SELECT count(*) FROM cdc_apply()'), 0, 'and there is nothing to apply');

sql($target, q{SELECT cdc_enable_table('customer'); INSERT INTO customer VALUES (2, 'c', 'd')});
wait_until_applied($target);
views_equal_source($target, 'customer');

unlike(slurp_file($target->logfile), qr/\b(?:ERROR|PANIC):/x, 'the server has logged no error');

empty_target();
runs_silently('a restore that stops after the data',
    'pg_restore', @into_target, qw(--section=pre-data --section=data), "$folder/archive");
like(($target->psql('postgres', "SELECT $_"))[2], qr/only partly restored/, "$_ refuses meanwhile")
    for q{cdc_reload('customer')}, 'cdc_apply()', 'cdc_scan()', 'cdc_cleanup()';
runs_silently('the rest of it', 'pg_restore', @into_target, '--section=post-data', "$folder/archive");
check_restored('in two parts');

done_testing();
