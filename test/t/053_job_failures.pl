# Cron schedules and on_failure steps in the background.
use strict;
use warnings;

use CdcTest qw(start_node sql);
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;

my $node = start_node('job_failures', preload => 1);
my $folder = PostgreSQL::Test::Utils::tempdir();
my $sleeper = q{FROM pg_stat_activity WHERE backend_type = 'pg_cdc job' AND wait_event = 'PgSleep'};

sub await {
    my ($condition) = @_;
    return $node->poll_query_until('postgres', "SELECT $condition") || die "in vain: $condition\n";
}

# Waits for the job's runs to end, and returns how each went.
sub endings {
    my ($job) = @_;
    await("bool_and(finished_at IS NOT NULL) FROM cdc.job_runs WHERE job = '$job'");
    return sql($node, <<~"SQL");
        SELECT r.status, on_failure, last_error FROM cdc.job_runs r JOIN cdc.status ON name = job WHERE job = '$job'
        SQL
}

sql($node, <<~'SQL');
    CREATE ROLE keeper;
    CREATE TABLE alert (who text, message text);
    GRANT INSERT ON alert TO keeper;
    SET ROLE keeper;
    SELECT cdc_create_job('yearly', '{sql: SELECT 1 / 0}', cron => '@yearly', starting_at => '2100-01-01Z',
        on_failure => $$sql: INSERT INTO alert VALUES (current_user, cdc_variable('error_message'))$$);
    RESET ROLE;
    UPDATE cdc.schedules SET next_run = '2001-01-01Z';
    SQL
is(endings('yearly'), 'failed|succeeded|division by zero', 'a job whose times have passed runs once');
is(sql($node, 'TABLE alert'), 'keeper|division by zero', 'its on_failure step runs as its owner');
is(sql($node, q{SELECT next_run = '2100-01-01Z' FROM cdc.schedules}), 't', 'and it is scheduled again');

sql($node, <<~'SQL');
    SET ROLE keeper;
    SELECT cdc_create_job('awaited', '{sql: SELECT 1 / 0}', on_failure => 'sql: TABLE missing');
    SQL
like(($node->psql('postgres', q{CALL cdc_run_job('awaited')}))[2],
    qr/ERROR: +division by zero/, 'a caller who waits for another process gets the first error');

sql($node, q{SELECT cdc_start_job(cdc_create_job('stuck', '{sql: SELECT 1 / 0}', on_failure => 'sql: SELECT pg_sleep(600)'))});
await("EXISTS (SELECT $sleeper)");
is(sql($node, q{SELECT status, on_failure FROM cdc.job_runs WHERE job = 'stuck'}),
    'running|running', 'a run lasts until its on_failure step ends');
sql($node, "SELECT pg_terminate_backend(pid) $sleeper");
is(endings('stuck'), 'failed|failed|division by zero', 'a run that is cut off in that step keeps its first error');

sql($node, <<~'SQL');
    TRUNCATE alert;
    SELECT cdc_create_job('killed', ARRAY[$$sql: SELECT cdc_set_variable('who', 'set')$$, 'sql: SELECT pg_sleep(600)'],
        on_failure => $$sql: INSERT INTO alert
            VALUES (cdc_variable('who'), cdc_variable('failed_step') || ', ' || cdc_variable('error_sqlstate'))$$);
    SELECT cdc_start_job('killed');
    SQL
await("EXISTS (SELECT $sleeper)");
$node->stop('immediate');
$node->start;
like(endings('killed'), qr/^failed\|succeeded\|the run was cut off/, 'after a crash, a new process runs that step');
is(sql($node, 'TABLE alert'), 'set|sql: SELECT pg_sleep(600), 57P02', 'once, and with the variables of the run');

# A folder in the file's place stops the run between the step's commit and the renaming.
sql($node, <<~"SQL");
    CREATE TABLE gate (is_open boolean);
    CREATE FUNCTION pass_gate() RETURNS boolean LANGUAGE plpgsql AS \$\$
    BEGIN
        WHILE NOT EXISTS (TABLE gate) LOOP PERFORM pg_sleep(0.02); END LOOP;
        RETURN true;
    END \$\$;
    SELECT cdc_create_flow('late', 'SELECT 1 AS n WHERE pass_gate()', target_file => '$folder/late.csv');
    SELECT cdc_create_flow('report', 'SELECT 2 AS n', target_file => '$folder/report.csv');
    SELECT cdc_create_workflow('tell', '{sql: SELECT, report}');
    SELECT cdc_start_job(cdc_create_job('writer', '{late}', on_failure => 'tell'));
    SQL
await("EXISTS (SELECT $sleeper)");
mkdir "$folder/late.csv" or die "mkdir: $!\n";
sql($node, 'INSERT INTO gate VALUES (true)');
endings('writer');
rmdir "$folder/late.csv" or die "rmdir: $!\n";
sql($node, q{CALL cdc_run_job('writer', resume => true)});
is(slurp_file("$folder/late.csv"), "n\n1\n", 'an on_failure step does not make the run forget its staged file');

done_testing();
