# Apply takes at most a quarter of the server's lock table, however many tables have changed.
use strict;
use warnings;

use CdcTest qw(start_node sql wait_until_applied);
use Test::More;

my $tables = 150;
my $node   = start_node('locks', settings => "max_locks_per_transaction = 10\npg_cdc.background = off");
my $quarter = sql($node, <<'SQL');
SELECT 10 * (1 + sum(setting::int)) / 4 FROM pg_settings
WHERE name IN ('max_connections', 'autovacuum_max_workers', 'max_worker_processes', 'max_wal_senders',
               'max_prepared_transactions')
SQL

# The trigger notes the locks that its transaction holds as each table is applied.
sql($node, <<"SQL");
CREATE TABLE held (transaction xid8, locks bigint);
CREATE FUNCTION note_locks() RETURNS trigger LANGUAGE plpgsql AS \$\$
BEGIN
    INSERT INTO public.held SELECT pg_current_xact_id(), count(*) FROM pg_locks WHERE pid = pg_backend_pid();
    RETURN NULL;
END \$\$;
CREATE TABLE lone (id int PRIMARY KEY);
SELECT cdc_create_task('other'), cdc_enable_table('lone', task => 'other');
SELECT format('CREATE TABLE t%s (id int PRIMARY KEY, v text)', i), format('SELECT cdc_enable_table(''t%s'')', i),
       format('CREATE TRIGGER note AFTER INSERT ON ods_internal.t%s__current EXECUTE FUNCTION note_locks()', i)
FROM generate_series(1, $tables) i \\gexec
SELECT cdc_create_dimension('dim_last', 't$tables'), cdc_create_job('all', ARRAY['ods']);
SELECT cdc_apply('dim_last');
SQL

sub change_all {
    my ($id) = @_;
    return sql($node, "TRUNCATE held; BEGIN;" . join('', map { "INSERT INTO t$_ VALUES ($id, 'v');" } 1 .. $tables) . 'COMMIT');
}

sub applied_in_parts {
    my ($who) = @_;
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    my ($applied, $transactions, $most) =
        split /\|/, sql($node, 'SELECT count(*), count(DISTINCT transaction), max(locks) FROM held');
    is($applied, $tables, "$who applies each table once");
    cmp_ok($transactions, '>', 1, 'in several transactions');
    cmp_ok($most, '<=', $quarter,     'each within a quarter of the lock table');
    cmp_ok($most, '>',  $quarter / 2, 'and not far below it');
    return is(sql($node, q{SELECT sum(pending_changes) FROM cdc.status WHERE kind = 'table'}), 0, 'nothing is left');
}

is(sql($node, q{SELECT count(*), bool_or(name = 'public_lone') FROM cdc.status WHERE detail ~ 'applied in several'}),
    "$tables|f", 'status names the tables of the task that is too large');

change_all(1);
my $warning = ($node->psql('postgres', <<'SQL'))[2];
BEGIN;
SELECT FROM cdc_apply(), generate_series(1, 1);
SELECT FROM cdc_apply();
SELECT FROM cdc_apply();
COMMIT;
SQL
like($warning, qr/WARNING:\s+\d+\stables\sand\smodels\sare\snot\sapplied\syet/x, 'cdc_apply says what it has left');
for (1 .. $tables) {
    last if ($node->psql('postgres', 'SELECT cdc_apply()'))[2] eq '';
}
applied_in_parts('cdc_apply');
is(sql($node, 'SELECT count(*) FROM dim_last WHERE id = 1'), 1, 'the model follows');

change_all(2);
sql($node, q{CALL cdc_run_job('all')});
applied_in_parts('a step of a job');

change_all(3);
sql($node, q{ALTER SYSTEM SET pg_cdc.background = on; SELECT pg_reload_conf()});
wait_until_applied($node);
applied_in_parts('the worker');
ok($node->poll_query_until('postgres', q{
    SELECT lsn = cdc_get_max_lsn() FROM cdc.cursors JOIN cdc.objects USING (object_id) WHERE name = 'ods'}),
    "the task's cursor follows");

sql($node, 'TRUNCATE held; BEGIN;' . join('', map { "INSERT INTO t$_ VALUES (4);" } 1 .. 10) . 'COMMIT');
wait_until_applied($node);
is(sql($node, 'SELECT count(*), count(DISTINCT transaction) FROM held'), '10|1', 'tables that fit still move together');

done_testing();
