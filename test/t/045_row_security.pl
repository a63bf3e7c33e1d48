# The generated views obey their source's policies on a standby, and during and after a restore.
use strict;
use warnings;

use CdcTest qw(start_node sql);
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils qw(run_command);
use Test::More;

my $primary = start_node('primary', init => [allows_streaming => 1], settings => 'pg_cdc.background = off');
sql($primary, <<~'SQL');
    CREATE ROLE ann;
    CREATE TABLE note (id int PRIMARY KEY, holder text);
    CREATE TABLE gone (LIKE note INCLUDING ALL);
    ALTER TABLE note ENABLE ROW LEVEL SECURITY;
    ALTER TABLE gone ENABLE ROW LEVEL SECURITY;
    CREATE POLICY own ON note USING (holder = current_user);
    SELECT cdc_enable_table(source, role_name => 'ann') FROM unnest('{note, gone}'::regclass[]) source;
    INSERT INTO note VALUES (1, 'ann'), (2, 'bob');
    INSERT INTO gone TABLE note;
    SELECT cdc_apply();
    INSERT INTO note VALUES (3, 'ann'), (4, 'bob');
    DROP TABLE gone;
    SQL

sub keys_in {
    my ($node, $database, $view) = @_;
    my (undef, $keys, $error) = $node->psql($database, "SET ROLE ann; SELECT ARRAY(SELECT id FROM $view ORDER BY 1)");
    return $keys || $error;
}

sub shows_own_rows {
    my ($node, $database, $label) = @_;
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    is(keys_in($node, $database, $_), '{1}', "$label: $_") for qw(ods.note_current ods.note_history);
    is(keys_in($node, $database, $_), '{1,3}', "$label: $_")
        for qw(ods.note_live ods.note_changes cdc.public_note_ct), q{ods.note_as_of('infinity')};
    like(keys_in($node, $database, 'ods.gone_history'), qr/source[ ]has[ ]been[ ]dropped/x, "$label: a dropped source");
    return;
}

sub run_tool {
    my ($tool, $database, @arguments) = @_;
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    return is((run_command([$tool, '--dbname', $primary->connstr($database), @arguments]))[1], '', "$tool runs cleanly");
}

# The policies come in the last section, and the views and their grants in the first.
my $archive = PostgreSQL::Test::Utils::tempdir() . '/archive';
run_tool('pg_dump', 'postgres', qw(--format=custom --no-sync --file), $archive);
sql($primary, 'CREATE DATABASE copy');
run_tool('pg_restore', 'copy', qw(--section=pre-data --section=data), $archive);
like(keys_in($primary, 'copy', 'ods.note_current'), qr/being[ ]restored/x, 'nothing is shown before the policies are back');
run_tool('pg_restore', 'copy', '--section=post-data', $archive);
shows_own_rows($primary, 'copy', 'after a restore');
run_tool('pg_restore', 'copy', qw(--clean --if-exists), $archive);
shows_own_rows($primary, 'copy', 'after a restore over the database');

$primary->backup('base');
my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($primary, 'base', has_streaming => 1);
$standby->start;
shows_own_rows($standby, 'postgres', 'on a standby');
sql($primary, 'ALTER POLICY own ON note USING (holder <> current_user)');
$primary->wait_for_catchup($standby);
is(keys_in($standby, 'postgres', 'ods.note_live'), '{2,4}', 'the standby follows a changed policy');

done_testing();
