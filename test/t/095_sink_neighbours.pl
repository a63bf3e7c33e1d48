# Sinks together with the rest: unusual sources, names and targets, dumps, and dropping the extension.
use strict;
use warnings;

use CdcTest qw(start_node sql);
use SinkTest qw(start_target connect_target same_store error_of);
use Test::More;

my $target = start_target();
my $node   = start_node('main', settings => 'pg_cdc.background = off');
connect_target($node, $target);

sub arrives {
    my ($label, @statements) = @_;
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    my ($status, $differences, $error) = $node->psql('postgres', join ";\n", '\o /dev/null' . "\nSELECT", @statements,
        'SELECT cdc_apply()', "\\o\nSELECT v.* FROM cdc.status s, cdc_verify(s.name) v WHERE kind = 'sink' LIMIT 5");
    is($status == 0 ? $differences : $error, '', $label);
    return;
}

my $long = 'n' x 62;
my $wide = join ', ', map { "c$_ int" } 1 .. 1000;
arrives('odd names', <<~"SQL");
    CREATE TABLE "a {b} 'c" ("k ""{x}" text PRIMARY KEY, "\$1" text, t int, r int, v int, key int, c1 int);
    INSERT INTO "a {b} 'c" VALUES (E'\\t\\\\N', '', 1);
    CREATE TABLE $long (id int PRIMARY KEY);
    SELECT cdc_create_sink('odd', 'target', ARRAY[\$\$"a {b} 'c"\$\$], target_schema => '"O d"', origin => 'o''1')
    SQL
arrives('their changes', q{UPDATE "a {b} 'c" SET t = 2});
like(error_of($node, "SELECT cdc_create_sink('long', 'target', '{$long}')"), qr/would need the name/, 'a name that is too long');
arrives('1,000 columns', "CREATE TABLE wide (id int PRIMARY KEY, $wide)", 'INSERT INTO wide VALUES (1)',
    q{SELECT cdc_create_sink('broad', 'target', '{wide}', target_schema => 'dw')});
arrives('their changes', 'UPDATE wide SET c1000 = 1');
arrives('dropping', q{SELECT cdc_drop('broad')}, q{SELECT cdc_disable_table('wide')});
arrives('compared tables and large values', <<~'SQL');
    CREATE TABLE doc (id int PRIMARY KEY, body text, n int);
    INSERT INTO doc SELECT 1, string_agg(md5(i::text), ''), 0 FROM generate_series(1, 1000) i;
    CREATE TABLE seen (id int PRIMARY KEY, n int); INSERT INTO seen VALUES (1, 1), (2, 2);
    SELECT cdc_enable_table('doc'), cdc_enable_table('seen', capture => 'compare');
    SELECT cdc_create_dimension('dim_doc', 'doc', attributes => '{n}');
    SELECT cdc_create_sink('lake', 'target', '{doc, seen, dim_doc}', target_schema => 'dw')
    SQL
arrives('their changes', 'UPDATE doc SET n = 1', 'UPDATE doc SET n = 2', 'DELETE FROM seen WHERE id = 1', q{SELECT cdc_apply('seen')});
same_store($node, $target, 'doc', 'shared values');
arrives('a renamed column of a model', 'ALTER TABLE doc RENAME n TO m', 'UPDATE doc SET m = 3');
arrives('a sink made again after expiry', q{SELECT cdc_drop('lake')}, 'UPDATE doc SET m = 4', q{SELECT cdc_alter('doc', 'history_retention', '0'), cdc_alter('doc', 'retention', '0')},
    'SELECT cdc_apply()', 'SELECT cdc_cleanup()', q{SELECT cdc_create_sink('lake', 'target', '{doc, dim_doc}', target_schema => 'dw')});
is(sql($target, 'SELECT string_agg(m::text, $$ $$ ORDER BY m) FROM dw.doc_history'), '0 1 2 3 4', 'keeps the old versions');

sql($target, 'CREATE SCHEMA taken; CREATE TABLE taken.dim_doc (x int)');
like(error_of($node, q{SELECT cdc_create_sink('clash', 'target', '{dim_doc}', target_schema => 'taken'); SELECT cdc_apply('clash')}),
    qr/"dim_doc" already exists/, 'a table of that name is left alone');
sql($target, 'DROP TABLE taken.dim_doc');
arrives('until it is gone');
sql($target, q{CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0});
arrives('another encoding', <<~"SQL", q{UPDATE "a {b} 'c" SET "$1" = chr(233)});
    CREATE SERVER latin FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '${\$target->host}', port '${\$target->port}', dbname 'latin');
    CREATE USER MAPPING FOR CURRENT_USER SERVER latin;
    SELECT cdc_create_sink('west', 'latin', ARRAY[\$\$"a {b} 'c"\$\$]); SELECT cdc_apply()
    SQL
arrives('this same database', <<~"SQL", 'UPDATE doc SET m = 7');
    CREATE SERVER here FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host '${\$node->host}', port '${\$node->port}', dbname 'postgres');
    CREATE USER MAPPING FOR CURRENT_USER SERVER here;
    SELECT cdc_create_sink('mirror', 'here', '{doc, dim_doc}', target_schema => 'mirror'); SELECT cdc_apply()
    SQL

my $dump = $node->basedir . '/dump';
$node->command_ok(['pg_dump', '-Fc', '-f', $dump, 'postgres'], 'a dump');
sql($node, 'CREATE DATABASE restored');
$node->command_ok(['pg_restore', '--exit-on-error', '-d', 'restored', $dump], 'is restored');
like(($node->psql('restored', q{SELECT cdc_apply('lake')}))[2], qr/another database/, 'and refused beside its original');
is(($node->psql('restored', q{SELECT cdc_rebuild('lake'); UPDATE doc SET m = 8; SELECT cdc_apply('lake')}))[2], '', 'until it takes over');
is(sql($target, 'SELECT count(*) FROM dw.dim_doc d WHERE to_jsonb(d) @> ANY (ARRAY[jsonb_build_object($$m$$, 8), jsonb_build_object($$n$$, 8)])'), 1, 'with the trigger of its model');
unlike(error_of($node, 'DROP EXTENSION pg_cdc CASCADE; DELETE FROM dim_doc'), qr/ERROR/, 'the extension can be dropped');

done_testing();
