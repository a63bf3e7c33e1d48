# A job's process leaves no lock behind, however it ends.
use strict;
use warnings;

use CdcTest qw(start_node sql);
use PostgreSQL::Test::Utils ();
use Test::More;

my $node = start_node('job_locks', settings => 'pg_cdc.background = off');
my $folder = PostgreSQL::Test::Utils::tempdir();

sub leaves_no_lock {
    my ($label) = @_;
    $node->poll_query_until('postgres', q{SELECT NOT EXISTS (SELECT FROM pg_stat_activity WHERE backend_type = 'pg_cdc job')})
        or die "the job does not end\n";
    return ok($node->poll_query_until('postgres', q{SELECT NOT EXISTS (SELECT FROM pg_locks WHERE locktype = 'object')}),
        $label);
}

sql($node, <<~"SQL");
    SELECT cdc_create_job('plain', ARRAY['sql: SELECT 1']);
    SELECT cdc_create_flow('write', 'SELECT pg_sleep(1000)::text AS a', target_file => '$folder/out.csv');
    SELECT cdc_create_job('file', ARRAY['write']);
    SQL

sql($node, q{BEGIN; SELECT cdc_start_job('plain'); ROLLBACK});
leaves_no_lock('the starter rolls back');

sql($node, q{BEGIN; SAVEPOINT s; SELECT cdc_start_job('plain'); ROLLBACK TO s; COMMIT});
leaves_no_lock('the starter rolls back to a savepoint');

for my $way (qw(cancel terminate)) {
    sql($node, q{SELECT cdc_start_job('file')});
    $node->poll_query_until('postgres', q{SELECT EXISTS (SELECT FROM pg_stat_activity WHERE wait_event = 'PgSleep')})
        or die "the job does not start\n";
    my ($pid) = ($node->psql('postgres', q{SELECT cdc_drop('file')}))[2] =~ /pg_cancel_backend[(](\d+)[)]/x;
    is(sql($node, "SELECT pg_${way}_backend($pid)"), 't', 'the hint names the process');
    leaves_no_lock("pg_${way}_backend while it has a file");
}

unlike(PostgreSQL::Test::Utils::slurp_file($node->logfile), qr/terminated by signal/, 'nothing has crashed');

done_testing();
