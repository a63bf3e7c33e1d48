# The time between installing a library and ALTER EXTENSION UPDATE, and the update itself. An earlier version is played
# by this one, under another number and with other definitions of its generated objects.
use strict;
use warnings;

use CdcTest qw(start_node sql wait_until_applied views_equal_source verifies);
use PostgreSQL::Test::Utils qw(append_to_file);
use Test::More;

my $node = start_node('update', preload => 1);
my $version = sql($node, q{SELECT extversion FROM pg_extension WHERE extname = 'pg_cdc'});
my $folder = sql($node, q{SELECT setting || '/extension' FROM pg_config WHERE name = 'SHAREDIR'});
BAIL_OUT("$folder is not in the sandbox") if index($folder, "$ENV{SANDBOX}/") != 0;

my @scripts = map { "$folder/pg_cdc--$_.sql" } '0.0.1--0.0.2', "0.0.2--$version", "$version--99.0.0";
append_to_file($scripts[0], 'ALTER TABLE cdc.objects ADD COLUMN note text;');
append_to_file($scripts[1], 'ALTER TABLE cdc.objects DROP COLUMN note;');
append_to_file($_, 'SELECT cdc.regenerate();') for @scripts;

sub error_of {
    my ($statements) = @_;
    return ($node->psql('postgres', $statements))[2];
}

sub pretend_version {
    my ($number) = @_;
    sql($node, "UPDATE pg_extension SET extversion = '$number' WHERE extname = 'pg_cdc'");
    $node->poll_query_until('postgres', q{SELECT count(*) = 0 FROM pg_stat_activity WHERE backend_type = 'pg_cdc worker'})
        or BAIL_OUT('the worker stays');
    return;
}

sql($node, <<'SQL');
CREATE ROLE alice;
CREATE ROLE reader;
GRANT CREATE ON DATABASE postgres TO alice;
GRANT CREATE ON SCHEMA public TO alice;
SET ROLE alice;
CREATE TABLE item (id int PRIMARY KEY, name text) PARTITION BY RANGE (id);
CREATE TABLE item_low PARTITION OF item FOR VALUES FROM (0) TO (100);
CREATE TABLE gone (id int PRIMARY KEY);
INSERT INTO item VALUES (1, 'tea');
SELECT cdc_enable_table('item', role_name => 'reader');
SELECT cdc_enable_table('gone');
DROP TABLE gone;
SELECT cdc_create_dimension('dw.dim_item', 'item');
SELECT cdc_generate_vault('public', 'dv');
SELECT cdc_create_fact('dw.fact_item', 'item', '{dw.dim_item(id)}', '{"id * 2 AS size"}');
SELECT cdc_create_cube('dw.items', 'dw.fact_item');
SELECT cdc_create_file_format('items', 'id int');
SELECT cdc_create_job('nothing', '{"sql: SELECT 1"}');
CREATE VIEW report AS SELECT name FROM ods.item_current;
SQL
wait_until_applied($node);

my $definitions = <<'SQL';
SELECT oid, relowner, relacl, pg_get_viewdef(oid) FROM pg_class WHERE relkind = 'v' AND relowner = 'alice'::regrole
UNION ALL
SELECT oid, proowner, proacl, pg_get_functiondef(oid) FROM pg_proc WHERE proowner = 'alice'::regrole ORDER BY 1
SQL
my $fresh = sql($node, $definitions);

pretend_version('0.0.1');
sql($node, <<'SQL');
SELECT format('CREATE OR REPLACE VIEW %s AS SELECT * FROM (%s) v WHERE false', v, rtrim(pg_get_viewdef(v), ';'))
FROM unnest('{ods.item_current, dw.dim_item_current, dv.hub_item_history}'::regclass[]) v \gexec
ALTER FUNCTION ods.item_as_of VOLATILE;
ALTER FUNCTION cdc.read_items VOLATILE;
SQL
isnt(sql($node, $definitions), $fresh, 'the earlier version has other definitions');

sql($node, <<'SQL');
UPDATE item SET name = 'coffee';
SET ROLE alice;
CREATE TABLE item_high PARTITION OF item FOR VALUES FROM (100) TO (200);
INSERT INTO item VALUES (100, 'cocoa');
SQL
views_equal_source($node, 'item', 'live');
like(sql($node, q{SELECT pending_changes, detail FROM cdc.status WHERE name = 'public_item'}),
    qr/^2[|].*ALTER EXTENSION pg_cdc UPDATE/, 'changes are captured, and the status says why they wait');
like(sql($node, 'SET ROLE pg_monitor; SELECT * FROM cdc_health()'), qr/^[|]the library .* UPDATE[.]$/,
    'the pending update is the one problem');

for my $statement (
    'SELECT cdc_apply()', 'SELECT cdc_cleanup()', q{SELECT cdc_reload('item')}, q{SELECT cdc_rebuild('dw.dim_item')},
    q{SELECT cdc_create_task('other')}, q{SELECT cdc_drop('dw.items')}, q{CALL cdc_run_job('nothing')},
    'SELECT cdc.regenerate()', 'ALTER TABLE item ADD COLUMN price int')
{
    like(error_of($statement), qr/extension is version 0[.]0[.]1.*HINT: +Run ALTER EXTENSION/s, "refused: $statement");
}
is(error_of('BEGIN; SET client_min_messages = warning; DROP EXTENSION pg_cdc CASCADE; ROLLBACK'),
    '', 'the extension can still be dropped');

is(error_of('ALTER EXTENSION pg_cdc UPDATE'), '', 'two update scripts run in a row');
is(sql($node, $definitions), $fresh, 'generated objects are as new, with their identities, owners and grants');
is(sql($node, q{SELECT count(*) FROM pg_depend JOIN pg_class c ON c.oid = objid AND c.tableoid = classid
                WHERE deptype = 'e' AND relowner = 'alice'::regrole}), 0, 'none has become a member of the extension');
wait_until_applied($node);
is(sql($node, 'SELECT string_agg(name, $$ $$ ORDER BY name) FROM report'), 'cocoa coffee', 'the worker has caught up');
verifies($node, $_) for qw(item dw.dim_item dw.fact_item dw.items dv.hub_item);

like(error_of('SET ROLE alice; SELECT cdc.regenerate()'), qr/must be owner of extension/, 'only its owner regenerates');
like(error_of(q{ALTER EXTENSION pg_cdc UPDATE TO '99.0.0'}), qr/restart the server/, 'an old library refuses an update');

pretend_version('99.0.0');
sql($node, 'DELETE FROM item WHERE id = 1');
views_equal_source($node, 'item', 'live');
like(error_of('SELECT cdc_apply()'), qr/Install the newer library/, 'and to apply on a newer catalog');

sql($node, "UPDATE pg_extension SET extversion = '$version' WHERE extname = 'pg_cdc'");
sql($node, <<'SQL');
CREATE TABLE shop (id int PRIMARY KEY, city text);
SELECT cdc_create_dimension('dw.dim_shop', 'shop', attributes => '{city}');
ALTER TABLE shop DROP COLUMN city;
SQL
pretend_version('0.0.2');
sql($node, 'ALTER TABLE cdc.objects ADD COLUMN note text');
like(error_of('ALTER EXTENSION pg_cdc UPDATE'), qr/WARNING: +dimension "dw.dim_shop" keeps its old views/,
    'a broken model is named');
is(sql($node, q{SELECT extversion FROM pg_extension WHERE extname = 'pg_cdc'}), $version, 'and holds nothing up');

unlink @scripts;
done_testing();
