# One script builds a warehouse with every feature of stars, cubes and staged vaults. Its measures equal plain SQL on
# the star, and its export builds the same warehouse on a copy of the sources.
use strict;
use warnings;

use CdcTest qw(start_node sql dataset load_dataset same_rows);
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;

my $node = start_node('warehouse', settings => "pg_cdc.background = off\nmax_locks_per_transaction = 256");
load_dataset($node, dataset($_)) for qw(pagila finance);
sql($node, <<'SQL');
COMMENT ON COLUMN customer.last_name IS 'As on the card';
CREATE TABLE stock (film_id int PRIMARY KEY, copies int);
INSERT INTO stock VALUES (1, 5), (2, 7);
CREATE TABLE staged_member (id serial PRIMARY KEY, member int, city text, note text, loaded timestamptz, file text);
INSERT INTO staged_member (member, city, note, loaded, file)
VALUES (1, 'Rome', 'c', '2020-03-01', 'march'), (1, 'Oslo', 'a', '2020-01-01', 'january'), (1, 'Oslo', 'b', '2020-01-15', 'mid');
CREATE TABLE staged_visit (id serial PRIMARY KEY, member int, shop int, clerk int, loaded timestamptz);
INSERT INTO staged_visit (member, shop, clerk, loaded) VALUES (1, 1, 2, '2020-02-01'), (1, 1, 1, '2020-01-01'), (1, 2, 1, '2020-01-01');
ANALYZE;
SQL
$node->safe_psql('template1', 'CREATE DATABASE copy TEMPLATE postgres');

my $script = slurp_file('test/fixtures/warehouse.sql');
my $apply  = 'SELECT cdc_apply();';
my $export = 'SELECT cdc_export_definitions()';

# The rows of all models, without the numbers and the commit times that differ between two databases.
# An export has no column that the owner added.
sub contents {
    my ($database) = @_;
    return $node->safe_psql($database, <<~'SQL');
        SELECT format($$SELECT %1$L, count(*), sum(hashtext((to_jsonb(t) - %2$L::text[])::text)) FROM %1$s t$$, c.oid::regclass,
                      ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = c.oid
                            AND (attname = 'season' OR attname ~ '_key$' AND atttypid = 'int8'::regtype
                                 OR relnamespace <> 'dv'::regnamespace AND atttypid = 'timestamptz'::regtype)))
        FROM pg_class c JOIN cdc.status s ON s.name = c.oid::regclass::text ORDER BY s.name \gexec
        SELECT * FROM cdc_query_cube('fin.ledger', '{organization, date.year}');
        SELECT * FROM cdc_query_cube('dw.payments', '{staff, date.month}');
        SQL
}

# Where each row of the warehouse is stored, which tells whether it has been written.
sub placement {
    my ($database) = @_;
    return $node->safe_psql($database, <<~'SQL');
        SELECT format('SELECT %1$L, %2$s, count(*), max(xmin::text::int8) FROM %1$s', oid::regclass, relfilenode) FROM pg_class
        WHERE relkind = 'r' AND relnamespace::regnamespace::text IN ('dw', 'fin', 'dv') ORDER BY oid \gexec
        SELECT object_id, name FROM cdc.objects ORDER BY 1;
        TABLE cdc.calculated_members;
        SQL
}

sub all_verify {
    my ($label) = @_;
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    return is(sql($node, <<~'SQL'), q{}, $label);
        SELECT name, state, last_error FROM cdc.status WHERE kind <> 'job' AND state <> 'streaming';
        SELECT name, v FROM cdc.status, cdc_verify(name) v WHERE kind NOT IN ('job', 'table') LIMIT 5;
        SQL
}

sql($node, $script . $apply);
my ($built, $exported) = (contents('postgres'), sql($node, $export));

$node->safe_psql('copy', "$exported\n$apply");
is(contents('copy'),                  $built,    'the export builds the same warehouse on a copy of the sources');
is($node->safe_psql('copy', $export), $exported, 'whose export is the same');
my $placed = placement('copy');
$node->safe_psql('copy', "$exported\n$apply");
is(placement('copy'), $placed, 'run again, it changes nothing');

sql($node, $script . $apply);
is(sql($node, $export),  $exported, 'the script can be run again');
is(contents('postgres'), $built,    'and gives the same rows');

# A day in the life of the application
my $facts = 'SELECT count(*), sum(amount) FROM dw.fact_payment';
my $rates = 'SELECT count(*), sum(rate) FROM dw.fact_rental';
my $films = 'SELECT count(*) FROM dw.fact_film';
my $past  = sql($node, "$facts; $rates; $films");
sql($node, <<"SQL");
UPDATE film SET rental_rate = rental_rate + 1;
INSERT INTO film (film_id, title) VALUES (9999, 'Withdrawn');
DELETE FROM payment WHERE payment_id % 10 = 0 AND payment_date < now() - interval '91 days';
UPDATE customer SET last_name = 'MARRIED' WHERE customer_id = 1;
$apply
DELETE FROM film WHERE film_id = 9999;
$apply
SQL
is(sql($node, "$facts; $rates; $films WHERE film_id <> 9999"), $past, 'neither a new price nor a purge restates the past');
is(sql($node, "$films WHERE film_id = 9999"), 1, 'a fact may ignore deletes');

sql($node, <<"SQL");
INSERT INTO payment (payment_id, customer_id, staff_id, amount, payment_date)
VALUES (900001, NULL, 1, 3, now()), (900002, 1, 1, 7, now()), (900003, 2, 1, 7, now()), (900004, 3, 1, 7, now());
INSERT INTO rental (rental_id, rental_date, inventory_id, customer_id) VALUES (800000, clock_timestamp(), 1, 1);
$apply
DELETE FROM payment WHERE payment_id = 900003;
UPDATE payment SET amount = -1 WHERE payment_id = 900004;
UPDATE rental SET return_date = '2000-01-01' WHERE rental_id = 800000;
INSERT INTO staged_member (member, city, note, loaded, file) VALUES (1, 'Bern', 'd', '2020-02-01', 'late');
$apply
SQL
is(sql($node, <<'SQL'), "900001|Nobody|1900\n900002|MARRIED|now", 'a recent delete or a refund removes a fact');
SELECT payment_id, last_name, CASE WHEN start_date > now() - interval '1 day' THEN 'now' ELSE to_char(start_date, 'YYYY') END
FROM dw.fact_payment JOIN dw.dim_customer USING (customer_key) WHERE payment_id > 900000 ORDER BY 1
SQL
same_rows($node, 'SELECT rate, returned_at, returned_key FROM dw.fact_rental WHERE rental_id = 800000', <<'SQL', 'a new rental has the new price, and its milestone');
SELECT rental_rate, h.hdr__from_timestamp, to_char(h.hdr__from_timestamp, 'YYYYMMDD') FROM ods.rental_history h JOIN inventory USING (inventory_id) JOIN film USING (film_id)
WHERE rental_id = 800000 AND return_date IS NOT NULL
SQL

my $today = sql($node, 'SELECT current_date');
sql($node, <<"SQL");
CREATE TABLE stock_past (film_id, copies, valid_from, valid_to) AS
VALUES (1, 3, timestamptz '$today' - interval '71 hours', timestamptz '$today' - interval '23 hours'),
       (1, 5, timestamptz '$today' - interval '23 hours', NULL);
SELECT cdc_import_history('stock', 'stock_past');
$apply
SQL
is(sql($node, <<"SQL"), "-2|3\n-1|3\n0|5", 'daily snapshots are filled from history');
SELECT date - '$today', copies FROM dw.fact_stock JOIN dw.dim_date USING (date_key) WHERE film_id = 1 AND date <= '$today' ORDER BY 1
SQL

is(sql($node, q{SELECT string_agg(concat_ws(' ', load_date::date, city, note, record_source), ', ' ORDER BY load_date) FROM dv.sat_member WHERE city <> ''}),
    '2020-01-01 Oslo a january, 2020-02-01 Bern d late, 2020-03-01 Rome c march', 'a late file is slotted in, and a new note makes no row');
is(sql($node, q{SELECT count(*) FROM dv.link_visit_current WHERE load_date > '2000-01-01'}), 2, 'a driving key of two roles');
is(sql($node, q{SELECT count(*) FROM dv.hub_member WHERE member_key = sha256('1')}), 1, 'keys are hashed by SHA-256');

is(sql($node, <<'SQL'), '3|t|As on the card|0', 'a BI tool finds foreign keys, all days, comments and no internal table');
SELECT (SELECT count(*) FROM pg_constraint WHERE conrelid = 'dw.fact_payment'::regclass AND contype = 'f' AND convalidated),
       (SELECT max(date) - min(date) + 1 = count(*) FROM dw.dim_date WHERE date_key > 0),
       (SELECT col_description(attrelid, attnum) FROM pg_attribute WHERE attrelid = 'dw.dim_customer'::regclass AND attname = 'last_name'),
       (SELECT count(*) FROM pg_class WHERE relnamespace::regnamespace::text IN ('dw', 'fin', 'dv') AND obj_description(oid, 'pg_class') ~ '^Internal')
SQL

sql($node, <<'SQL');
CREATE VIEW star AS
SELECT amount, is_large, customer_id, staff_id, username, d.*, date_trunc('month', date)::date AS first_day
FROM dw.fact_payment JOIN dw.dim_customer USING (customer_key) JOIN dw.dim_staff USING (staff_key) JOIN dw.dim_date d USING (date_key);
CREATE VIEW months AS SELECT DISTINCT year, month, date_trunc('month', date)::date AS first_day FROM dw.dim_date WHERE date_key > 0;
CREATE VIEW monthly AS SELECT first_day, sum(amount) AS amount FROM star GROUP BY 1;
CREATE VIEW yearly AS
SELECT name, year, sum(amount) AS amount
FROM fin.fact_posting JOIN fin.dim_scenario USING (scenario_key) JOIN fin.dim_date USING (date_key) GROUP BY 1, 2;
SQL

# Compares the labels and values of a cube's cells with those of a query that gives an array and a number.
sub cells_are {
    my ($request, $query, $label) = @_;
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    my $expected = "SELECT labels::text[], round(value, 8) FROM ($query) q (labels, value) WHERE value IS NOT NULL";
    sql($node, "SELECT EXISTS ($expected)") eq 't' or return fail("$label: no cells");
    return same_rows($node, "SELECT labels, round(value, 8) FROM cdc_query_cube($request)", $expected, $label);
}

cells_are(q{'dw.payments', '{date.year, date.month}', '{buyers}'},
    'SELECT ARRAY[year, month], count(DISTINCT customer_id) FROM star GROUP BY 1', 'distinct members of a role');
cells_are(q{'dw.payments', '{staff}', '{sizes}'},
    'SELECT ARRAY[username], count(DISTINCT is_large) FROM star GROUP BY 1', 'distinct values of a column, by label');
cells_are(q{'dw.payments', '{date.year, date.month}', '{so_far}'}, <<'SQL', 'year to date');
SELECT ARRAY[year, month], sum(amount) OVER (PARTITION BY year ORDER BY month) FROM months LEFT JOIN monthly USING (first_day)
SQL
cells_are(q{'dw.payments', '{date.year, date.month}', '{last_month}'}, <<'SQL', 'the prior month');
SELECT ARRAY[year, month], amount FROM months m JOIN monthly p ON p.first_day = m.first_day - interval '1 month'
SQL
cells_are(q{'dw.payments', '{staff, date.season}', '{part}'}, <<'SQL', 'a share, by a column that the owner added');
SELECT ARRAY[username, season], sum(amount) / sum(sum(amount)) OVER (PARTITION BY season) FROM star GROUP BY username, season
SQL
cells_are(q{'dw.payments', '{is_large}', '{per_buyer}'}, <<'SQL', 'a formula on a distinct count, by an attribute of the fact');
SELECT ARRAY[is_large], sum(amount) / count(DISTINCT customer_id) FROM star GROUP BY 1
SQL
my ($from, $to) = split /[|]/, sql($node, 'SELECT min(date) + 10, min(date) + 70 FROM star');
cells_are(qq{'dw.payments', '{staff}', '{buyers}', '{"date": {"from": "$from", "to": "$to"}}'},
    "SELECT ARRAY[username], count(DISTINCT customer_id) FROM star WHERE date BETWEEN '$from' AND '$to' GROUP BY 1", 'a range of days');

my $years = <<'SQL';
(WITH y AS (SELECT name, year, a.amount, b.amount AS last_year
            FROM yearly a FULL JOIN (SELECT name, year + 1 AS year, amount FROM yearly WHERE year < 2014) b USING (name, year))
 SELECT name, year::text, amount, last_year FROM y
 UNION ALL
 SELECT name, 'change', sum(amount * sign), sum(last_year * sign)
 FROM y JOIN (VALUES (2012, 1), (2011, -1)) s (year, sign) USING (year) GROUP BY 1) y
SQL
my %ledger = (amount => 'amount', last_year => 'last_year', growth => 'amount / nullif(last_year, 0)');
cells_are(qq{'fin.ledger', '{scenario, date.year}', '{$_}'}, "SELECT ARRAY[name, year], $ledger{$_} FROM $years", "$_, with a formula on years")
    for sort keys %ledger;
is(sql($node, q{SELECT string_agg(DISTINCT cube, ' ') FROM cdc.cube_structure}), 'dw.payments fin.ledger', 'the structure names its cubes');

all_verify('every model verifies');

done_testing();
