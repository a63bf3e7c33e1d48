# One script declares an object of each kind again, over what cdc_drop, a restore of the schema alone and an ORM leave.
use strict;
use warnings;

use CdcTest qw(start_node sql);
use PostgreSQL::Test::Utils qw(run_command);
use Test::More;

my $node = start_node('leftovers', settings => 'pg_cdc.background = off');

my $tables = <<'SQL';
CREATE TABLE shop (id int PRIMARY KEY, parent int, city text);
CREATE TABLE sale (id int PRIMARY KEY, shop int, day date, amount int);
SQL
my $rows = <<'SQL';
INSERT INTO shop VALUES (1, NULL, 'Oslo'), (2, 1, 'Bern');
INSERT INTO sale VALUES (1, 1, '2024-01-01', 10), (2, 2, '2024-03-01', 20), (3, NULL, '2024-01-02', 30);
SQL
my @calls = split /;\n/, <<'SQL';
cdc_enable_table('shop');
cdc_enable_table('sale');
cdc_create_dimension('dw.dim_shop', 'shop');
cdc_create_hierarchy('dw.dim_chain', 'shop', 'id', 'parent');
cdc_create_date_dimension('dw.dim_date', '2024-01-01', '2024-01-03');
cdc_create_fact('dw.fact_sale', 'sale', '{dw.dim_shop(shop), dw.dim_chain(shop), dw.dim_date(day)}', '{amount}');
cdc_create_fact('dw.fact_sum', 'sale', '{dw.dim_shop(shop)}', '{amount}', aggregate => true);
cdc_create_cube('dw.sales', 'dw.fact_sale');
cdc_create_hub('dw.hub_shop', 'shop');
cdc_create_link('dw.link_sale', 'sale', '{dw.hub_shop(shop)}', '{id}');
cdc_create_satellite('dw.sat_shop', 'shop', 'dw.hub_shop');
cdc_create_pit('dw.pit_shop', 'dw.hub_shop');
cdc_create_transform('dw.totals', 'SELECT shop, sum(amount) AS total FROM sale GROUP BY 1');
cdc_create_file_format('prices', 'sku text, price numeric');
cdc_create_flow('copy_shops', 'TABLE shop', target => 'dw.shops', mode => 'replace');
SQL
my $script = join q{}, map { "SELECT $_;\n" } @calls;

my $relations = <<'SQL';
SELECT string_agg(oid::regclass::text, ' ' ORDER BY oid::regclass::text) FROM pg_class
WHERE relnamespace::regnamespace::text IN ('dw', 'ods', 'ods_internal') AND relkind IN ('r', 'v') AND relname !~ '_dropped'
SQL

sub error_of {
    my ($statement) = @_;
    return ($node->psql('postgres', $statement))[2];
}

sub works {
    my ($total, $label) = @_;
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    sql($node, 'SELECT cdc_apply()');
    return is(sql($node, <<~'SQL'), "$total|$total|$total|$total|13|0", $label);
        SELECT (SELECT value FROM cdc_query_cube('dw.sales', '{}')), (SELECT sum(total) FROM dw.totals_as_of(now())),
               (SELECT sum(amount) FROM dw.fact_sum), (SELECT sum(amount) FROM ods.sale_current),
               count(*) FILTER (WHERE state = 'streaming'), sum((SELECT count(*) FROM cdc_verify(name)))
        FROM cdc.status
        SQL
}

# Runs each call, and the DROP TABLE that its error suggests. Returns the tables that those name first.
sub follow_hints {
    my @refused;
    for my $call (@calls) {
        my ($drop, $table) = error_of("SELECT $call") =~ /ERROR: .* run[ ](DROP[ ]TABLE[ ]([\w.]+) .*? CASCADE)/xs or next;
        push @refused, $table;
        sql($node, "$drop; SELECT $call");
    }
    return "@refused";
}

sql($node, $tables . $rows . $script);
sql($node, q{UPDATE shop SET city = 'Rome' WHERE id = 1});
works(60, 'the script builds the warehouse');
sql($node, <<'SQL');
CREATE ROLE analyst;
GRANT SELECT ON dw.fact_sale, dw.dim_shop_current, ods.shop_history TO analyst;
CREATE VIEW dw.report AS SELECT count(*) FROM dw.fact_sale, dw.dim_shop_current, dw.totals_history, ods.shop_current;
COMMENT ON TABLE dw.fact_sum IS 'Our own words';
SQL
my $built  = sql($node, $relations);
my $grants = q{SELECT count(*) FROM pg_class, aclexplode(relacl) WHERE grantee = 'analyst'::regrole};
my ($schema) = run_command(['pg_dump', '--schema-only', $node->connstr('postgres')]);
my ($bare)   = run_command(['pg_dump', '--schema-only', '--no-comments', $node->connstr('postgres')]);

my $drop_models = q{SELECT cdc_drop(name) FROM (SELECT name FROM cdc.objects WHERE name ~ '^dw[.]|prices|copy' ORDER BY object_id DESC) o};
my $history     = 'SELECT * FROM dw.dim_shop d, dw.sat_shop s, dw.dim_chain c ORDER BY d, s, c';
my $before      = sql($node, $history);
sql($node, $drop_models);
sql($node, q{INSERT INTO sale VALUES (4, 1, '2024-01-01', 40)});
like(error_of(q{SELECT cdc_create_dimension('dw.dim_shop', 'shop', attributes => '{city}')}),
    qr/another definition/, 'another definition must ask to replace');
like(error_of(q{SELECT cdc_create_transform('dw.fact_sum', 'TABLE shop')}), qr/another kind/, 'another kind is refused');
sql($node, $script);
works(100, 'models are declared again after cdc_drop');
is(sql($node, $history),   $before, 'with their rows and surrogate keys');
is(sql($node, $relations), $built,  'and under their names');

sql($node, q{SELECT cdc_drop('public_sale', cascade => true), cdc_drop('public_shop', cascade => true)});
like(error_of(q{SELECT cdc_enable_table('shop')}), qr/kept in ods_internal.shop_dropped__history/, 'a dropped history is set aside');
is(sql($node, q{SELECT string_agg(city, ' ' ORDER BY city) FROM ods_internal.shop_dropped__history}), 'Bern Oslo Rome', 'in full');
is(sql($node, $grants), 3, 'grants stay');
my $uncomputable = 'dw.dim_chain dw.fact_sale dw.fact_sum dw.sales dw.hub_shop dw.link_sale dw.sat_shop dw.pit_shop dw.totals';
is(follow_hints(), $uncomputable, 'rows of a history that is gone are not recomputed');
works(100, 'and the hints lead to a whole warehouse');
is(sql($node, q{SELECT count(*) FROM dw.dim_shop WHERE city = 'Oslo'}), 1, 'in which the dimension has its old versions');

sql($node, 'DROP SCHEMA public CASCADE; CREATE SCHEMA public; CREATE EXTENSION pg_cdc');
sql($node, $tables . $rows);
is(follow_hints(), $uncomputable, 'likewise when the extension has gone with the schema public');
works(60, 'and the hints lead to a whole warehouse');
is(sql($node, $relations), $built =~ s/ dw.report//r, 'under the same names');

for my $case (['a restore of the schema alone', $schema], ['one without comments', $bare]) {
    my ($label, $dump) = @{$case};
    $node->safe_psql('template1', 'DROP DATABASE postgres WITH (FORCE); CREATE DATABASE postgres');
    sql($node, $dump);
    sql($node, $rows . $script);
    works(60, "the script runs over $label");
    is(sql($node, "$relations; $grants"), "$built\n3", 'and keeps the names, views and grants');
}

# The table of the user's own has no sign of pg_cdc, although it is like a model's.
sql($node, 'CREATE TABLE dw.mine (LIKE dw.fact_sum INCLUDING ALL)');
like(error_of("SELECT cdc_create_$_"), qr/name dw.mine is already taken/, "a user's table is not taken by $_")
    for q{fact('dw.mine', 'sale', '{dw.dim_shop(shop)}', '{amount}')}, q{cube('dw.mine', 'dw.fact_sum')},
    q{transform('dw.mine', 'TABLE shop')};

sql($node, q{SELECT cdc_drop('dw.fact_sum'); DROP TABLE dw.fact_sum, dw.fact_sum_detail});
is(sql($node, 'SELECT count(*) FROM cdc.leftovers'), 0, 'a leftover that is dropped is forgotten');

done_testing();
