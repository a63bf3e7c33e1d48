# A sink ships each row once, whatever fails, and only one database writes under an origin.
use strict;
use warnings;

use CdcTest qw(start_node restart sql wait_until_applied verifies);
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils qw(slurp_file);
use SinkTest qw(start_target citus_workers connect_target same_on_both same_store error_of);
use Test::More;
use Time::HiRes qw(usleep);

my $target = start_target();
my $shop   = start_node('shop', preload => 1, init => [allows_streaming => 1], settings => 'restart_after_crash = on');
connect_target($shop, $target);
sql($shop, <<~'SQL');
    CREATE TABLE account (id int PRIMARY KEY, balance int NOT NULL, tier int);
    INSERT INTO account SELECT g, 100, 0 FROM generate_series(1, 12000) g;
    SELECT cdc_enable_table('account', retention => '0');
    SELECT cdc_create_dimension('dim_account', 'account', attributes => '{balance}');
    SELECT cdc_alter('ods', 'apply_interval', '50 ms');
    SQL
wait_until_applied($shop);

sub all_arrives {
    my ($node, $label) = @_;
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    same_store($node, $target, 'account', $label);
    my $columns = 'account_key, id, balance, start_date, end_date';
    same_on_both([$node, "SELECT $columns FROM dim_account"], [$target, "SELECT $columns FROM dw.dim_account"], "$label: the dimension");
    return;
}

sub wait_until_shipped {
    my ($node) = @_;
    my $now = sql($node, 'SELECT now()');
    $target->poll_query_until('postgres', "SELECT complete_until >= '$now' FROM dw.cdc_sink_positions")
        or BAIL_OUT(sql($node, 'SELECT to_json(s) FROM cdc.status s'));
    return;
}

sub transfer {
    my ($node, $times) = @_;
    return sql($node, join '', map { sprintf "UPDATE account SET balance = balance + sign(id - %d - 0.5) WHERE id IN (%1\$d, %1\$d + 1);\n", 2 + int rand 11_990 } 1 .. $times);
}

# The first copy goes in pieces and resumes. Another origin makes the tables, so that they can refuse the last key.
srand 1;
sql($shop, <<~'SQL');
    SELECT cdc_create_sink('other', 'target', '{account}', target_schema => 'dw', origin => 'other');
    SELECT cdc_apply('other');
    SELECT cdc_drop('other');
    SQL
sql($target, <<~'SQL');
    TRUNCATE dw.account__current, dw.cdc_sink_positions;
    ALTER TABLE dw.account__current ADD CONSTRAINT obstacle CHECK (id < 12000);
    SQL
sql($shop, q{SELECT cdc_create_sink('lake', 'target', '{account, dim_account}', target_schema => 'dw')});
$shop->poll_query_until('postgres', q{SELECT last_error ~ 'obstacle' FROM cdc.status WHERE name = 'lake'});
my $first_piece = 'SELECT xmin FROM dw.account__current WHERE id = 1';
my $written_by  = sql($target, $first_piece);
is(sql($target, 'SELECT (SELECT count(*) > 0 FROM dw.account_current), lsn IS NULL FROM dw.cdc_sink_positions'),
    't|t', 'some pieces have arrived, and the origin is not whole');
sql($shop,   'UPDATE account SET tier = 1 WHERE id IN (2, 11999)');
sql($target, 'ALTER TABLE dw.account__current DROP CONSTRAINT obstacle');
wait_until_shipped($shop);
is(sql($target, $first_piece), $written_by, 'the copy has resumed');

# Kills on either side, under writes.
my @kills = (
    sub { sql($shop,   q{SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE backend_type ~ 'pg_cdc worker'}) },
    sub { sql($target, q{SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = 'pg_cdc'}) },
    sub { $shop->stop('immediate'); $shop->start },
    map { my $node = $_; sub { $node->stop('immediate'); $node->start } } $target, (citus_workers())[0] // (),
);
my %totals;
for my $kill (@kills, @kills) {
    transfer($shop, 40);
    usleep(rand 60_000);
    $kill->();
    ++$totals{ sql($target, 'SELECT sum(balance) FROM dw.account_current') } if !citus_workers();
}
wait_until_shipped($shop);
is_deeply([keys %totals], [1_200_000], 'the target never shows half a transaction') if !citus_workers();
all_arrives($shop, 'after kills');

# The worker dies while the target commits.
if (!citus_workers()) {
    sql($target, <<~'SQL');
        CREATE SEQUENCE gate;
        CREATE FUNCTION linger() RETURNS trigger LANGUAGE plpgsql AS
            'BEGIN WHILE NOT is_called FROM public.gate LOOP PERFORM pg_sleep(0.01); END LOOP; RETURN NULL; END';
        CREATE CONSTRAINT TRIGGER linger AFTER INSERT ON dw.account__prior INITIALLY DEFERRED
            FOR EACH ROW WHEN (new.id = 12000) EXECUTE FUNCTION linger();
        SQL
    $written_by = sql($target, $first_piece);
    sql($shop, 'UPDATE account SET tier = 2 WHERE id = 12000');
    $target->poll_query_until('postgres', q{SELECT count(*) = 1 FROM pg_stat_activity WHERE wait_event = 'PgSleep'});
    sql($shop,   q{SELECT pg_terminate_backend(pid, 60000) FROM pg_stat_activity WHERE backend_type ~ 'pg_cdc worker'});
    sql($target, q{SELECT nextval('gate')});
    sql($shop, 'UPDATE account SET tier = 3 WHERE id = 11999');
    wait_until_shipped($shop);
    all_arrives($shop, 'after a commit that only the target has');
    is(sql($target, $first_piece), $written_by, 'which takes no new copy');
    sql($target, 'DROP FUNCTION linger CASCADE');
}

# A failover that loses a transaction which the target has.
$shop->backup('base');
my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($shop, 'base', has_streaming => 1);
$standby->start;
transfer($shop, 5);
$shop->wait_for_catchup($standby);
$standby->stop;
sql($shop, 'INSERT INTO account VALUES (0, 0, 0); UPDATE account SET tier = 4 WHERE id = 7');
wait_until_shipped($shop);
$shop->append_conf('postgresql.conf', 'pg_cdc.background = off');
$shop->stop;
$standby->start;
$standby->promote;
transfer($standby, 5);
like(error_of($standby, q{SELECT cdc_apply('lake')}), qr/takes[ ]over[ ]if[ ]that[ ]one[ ]stays[ ]silent/x,
    'the new primary waits for the old one to be silent');
my $silence = q{UPDATE dw.cdc_sink_writers SET seen_at = '2020-01-01'};
sql($target, $silence);
wait_until_shipped($standby);
all_arrives($standby, 'after the failover');
$standby->stop;
sql($target, $silence);
$shop->start;
my $refusal = qr/another[ ]database,.*writes[ ]under[ ]the[ ]origin[ ]"postgres".*cdc_rebuild/x;
like(error_of($shop, q{SELECT cdc_apply('lake')}), $refusal, 'the old primary is refused');
sql($shop, q{SELECT cdc_rebuild('lake')});
all_arrives($shop, 'until it takes the origin back');

# A clone is refused even if it comes first, and its original is silent.
$shop->safe_psql('template1', 'CREATE DATABASE clone TEMPLATE postgres');
sql($target, $silence);
like(($shop->psql('clone', q{DELETE FROM account; SELECT cdc_apply('lake')}))[2], $refusal, 'a clone is refused');

# The target commits what this side rolls back.
transfer($shop, 5);
sql($shop, q{BEGIN; SELECT cdc_apply('lake'); ROLLBACK});
transfer($shop, 5);
sql($shop, q{SELECT cdc_apply('lake')});
all_arrives($shop, 'after a rollback, which has drawn other surrogate keys');

# The target is restored from a backup.
if (!citus_workers()) {
    my ($data, $backup) = ($target->data_dir, $target->backup_dir . '/earlier');
    $target->stop;
    $target->backup_fs_cold('earlier');
    $target->start;
    transfer($shop, 5);
    sql($shop, q{SELECT cdc_apply('lake'); SELECT cdc_cleanup()});
    $target->stop;
    ok(rename($data, "$data.lost") && rename($backup, $data) && chmod(oct 700, $data), 'the target goes back');
    $target->start;
    sql($shop, q{SELECT cdc_apply('lake')});
    all_arrives($shop, 'after the target has lost a shipment');
}
verifies($shop, 'lake');

# The rules of postgres_fdw for passwords.
sql($target, q{CREATE ROLE clerk LOGIN PASSWORD 'secret'; CREATE SCHEMA clerk AUTHORIZATION clerk});
sql($shop, <<~'SQL');
    CREATE ROLE clerk;
    CREATE SCHEMA clerk AUTHORIZATION clerk;
    GRANT USAGE ON FOREIGN SERVER target TO clerk;
    SET ROLE clerk;
    CREATE USER MAPPING FOR clerk SERVER target OPTIONS (user 'clerk', password 'secret');
    CREATE TABLE clerk.memo (id int PRIMARY KEY);
    SELECT cdc_create_sink('memos', 'target', '{clerk.memo}', target_schema => 'clerk');
    SQL
my $apply = q{SELECT cdc_apply('memos')};
like(error_of($shop, $apply), qr/needs[ ]a[ ]password.*does[ ]not[ ]ask[ ]for[ ]one/x,
    "a superuser's apply connects as the owner, whom a trusting target must not let in");
my $rules = slurp_file($target->data_dir . '/pg_hba.conf');
unlink $target->data_dir . '/pg_hba.conf';
$target->append_conf('pg_hba.conf', "local all clerk scram-sha-256\n$rules");
restart($target);
is(error_of($shop, $apply), '', 'a target that asks for the password is fine');
sql($shop, 'ALTER USER MAPPING FOR clerk SERVER target OPTIONS (DROP password)');
like(error_of($shop, $apply), qr/needs[ ]a[ ]password.*mapping[ ]has[ ]none/x, 'a mapping needs a password');

done_testing();
