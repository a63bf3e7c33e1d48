# A dump lacks what has been erased, and the restored database still knows which NULLs are no values.
use strict;
use warnings;

use CdcTest qw(start_node sql verifies);
use PostgreSQL::Test::Utils qw(run_command slurp_file);
use Test::More;

my $node = start_node('node', settings => 'pg_cdc.background = off');
my $dump = PostgreSQL::Test::Utils::tempdir() . '/dump';

sub dumped {
    run_command(['pg_dump', '--no-sync', '--dbname', $node->connstr('postgres'), '--file', $dump]);
    return slurp_file($dump);
}

sql($node, <<'SQL');
CREATE TABLE person (id int PRIMARY KEY, name text, city text);
INSERT INTO person VALUES (1, 'HIDDEN name', 'Oslo'), (2, 'bob', 'Rome');
ALTER TABLE person ENABLE ROW LEVEL SECURITY;
CREATE POLICY unnamed ON person USING (name IS NULL);
CREATE ROLE reader;
SELECT cdc_enable_table('person', role_name => 'reader');
SELECT cdc_create_dimension('dw.dim_person', 'person', attributes => ARRAY['coalesce(name, ''none'') AS name', 'city']);
SELECT cdc_apply();
ALTER TABLE person ADD ssn text DEFAULT 'PURGED number';
SQL
my $before = sql($node, 'SELECT clock_timestamp()');
sql($node, q{UPDATE person SET name = 'anonymous', city = 'Bergen' WHERE id = 1; ALTER TABLE person DROP ssn});
like(dumped(), qr/HIDDEN.*PURGED/s, 'a dump has the old values');

sql($node, q{SELECT cdc_forget('person', '{1}', '{name}'); SELECT cdc_purge_column('person', 'ssn')});
unlike(dumped(), qr/HIDDEN|PURGED/, 'and lacks them once they are erased');

$node->safe_psql('template1', 'DROP DATABASE postgres; CREATE DATABASE postgres');
my (undef, $errors) =
  run_command([qw(psql --no-psqlrc --quiet --dbname), $node->connstr('postgres'), '--file', $dump]);
is($errors, '', 'the dump is restored');
is(sql($node, 'SET ROLE reader; SELECT count(*) FROM ods.person_history'), 0, 'the policy passes no erased value');
is(sql($node, qq{SELECT cdc_restore('person', '$before'); SELECT name, city FROM person WHERE id = 1}),
    "1\nanonymous|Oslo", 'a restore leaves the erased column alone');
sql($node, q{SELECT cdc_apply()});
is(sql($node, q{SELECT cdc_rebuild('dw.dim_person')}), 0, 'a rebuild makes no value of the NULL');
verifies($node, $_) for qw(person dw.dim_person);

done_testing();
