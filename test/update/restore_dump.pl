# A dump that was made under the earlier release restores into a server that has only the current version.
use strict;
use warnings;

use lib 'test/update';
use CdcTest qw(restart sql wait_until_applied);
use PostgreSQL::Test::Utils qw(run_command);
use Release qw(start_release start_current contents reads_as check_writes check_catalog check_applied);
use Test::More;

my $file     = PostgreSQL::Test::Utils::tempdir() . '/dump';
my $release  = start_release();
my $contents = contents($release);
my $target   = start_current('target');

my $version = sql($release, q{SELECT extversion FROM pg_extension WHERE extname = 'pg_cdc'});
is(sql($target, "SELECT count(*) FROM pg_available_extension_versions WHERE name = 'pg_cdc' AND version = '$version'"),
    0, "the target cannot install $version");

sub runs_silently {
    my ($node, $program, @arguments) = @_;
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    return is((run_command([ $program, '--dbname', $node->connstr('postgres'), @arguments ]))[1],
        '', "$program has nothing to complain of");
}

# The status cannot tell of changes that have yet to be pulled.
sub wait_for_worker {
    $target->poll_query_until('postgres', 'SELECT (SELECT sum(units) FROM stock) = sum(units) FROM ods.stock_current')
        or BAIL_OUT('the worker does not pull');
    return wait_until_applied($target);
}

sub dump_and_restore {
    my ($options, @restore) = @_;
    $target->safe_psql('template1', 'DROP DATABASE postgres; CREATE DATABASE postgres OWNER keeper');
    runs_silently($release, qw(pg_dump --no-sync --file), $file, @{$options});
    runs_silently($target, @restore, $file);
    return;
}

sub check_without_worker {
    reads_as($target, $contents, 'as they were dumped');
    check_writes($target);
    check_applied($target, sub { sql($target, 'SELECT FROM cdc_apply()') });
    return;
}

my @psql = qw(psql --no-psqlrc --quiet --file);

subtest 'plain' => sub {
    dump_and_restore([], @psql);
    check_without_worker();
    check_catalog($target);
};

subtest 'without comments' => sub {
    dump_and_restore(['--no-comments'], @psql);
    check_without_worker();
    check_catalog($target, '--no-comments');
};

subtest 'in parallel' => sub {
    dump_and_restore(['--format=custom'], qw(pg_restore --jobs=4));
    check_without_worker();
    check_catalog($target);
};

subtest 'in parallel, with workers running' => sub {
    $target->append_conf('postgresql.conf', 'pg_cdc.background = on');
    restart($target);
    dump_and_restore(['--format=custom'], qw(pg_restore --jobs=4));
    check_writes($target);
    check_applied($target, \&wait_for_worker);
    check_catalog($target);
};

done_testing();
