# Pagila's reports, kept as transforms by the worker, stay right under concurrent rentals, payments and corrections.
use strict;
use warnings;

use CdcTest qw(start_node sql dataset load_dataset wait_until_applied same_rows verifies);
use Test::More;

my %reports = (
    sales_by_store => <<'SQL',
SELECT s.store_id, c.city || ', ' || cy.country AS store, m.username AS manager, sum(p.amount) AS total_sales
FROM payment p JOIN rental r USING (rental_id) JOIN inventory i USING (inventory_id) JOIN store s USING (store_id)
     JOIN address a USING (address_id) JOIN city c USING (city_id) JOIN country cy USING (country_id)
     JOIN staff m ON m.staff_id = s.manager_staff_id
GROUP BY 1, 2, 3
SQL
    sales_by_film_category => <<'SQL',
SELECT c.name AS category, sum(p.amount) AS total_sales, avg(p.amount) AS mean, max(p.amount) AS highest
FROM payment p JOIN rental r USING (rental_id) JOIN inventory i USING (inventory_id)
     JOIN film_category fc USING (film_id) JOIN category c USING (category_id)
GROUP BY c.name
SQL
    customer_balance => <<'SQL',
SELECT c.customer_id, coalesce(fees.due, 0) - coalesce(
           (SELECT sum(amount) FROM payment p WHERE p.customer_id = c.customer_id), 0) AS balance
FROM customer c LEFT JOIN (
    SELECT customer_id,
           sum(f.rental_rate + greatest(extract(day FROM return_date - rental_date) - f.rental_duration, 0)) AS due
    FROM rental JOIN inventory USING (inventory_id) JOIN film f USING (film_id) GROUP BY customer_id) fees USING (customer_id)
SQL
);
my %keys = (sales_by_store => 'store_id', sales_by_film_category => 'category', customer_balance => 'customer_id');
my @names = sort keys %reports;

my $node = start_node('transforms', settings => 'jit = off');
load_dataset($node, dataset('pagila'));
sql($node, 'ANALYZE');
sql($node, "SELECT cdc_create_transform('dw.$_', \$\$$reports{$_}\$\$, '{$keys{$_}}')") for @names;
sql($node, q{SELECT cdc_create_dimension('dw.dim_balance', 'dw.customer_balance')});
wait_until_applied($node);

# Writers share an advisory lock. A witness takes it alone, so that nothing commits while it notes the time and the reports.
sql($node, join ';', 'CREATE SEQUENCE next_id START 100000', 'CREATE SCHEMA seen',
    map { "CREATE TABLE seen.$_ AS SELECT now() AS instant, * FROM ($reports{$_}) r WITH NO DATA" } @names);
my $witness = join ";\n", 'BEGIN', 'SELECT pg_advisory_xact_lock(1)',
    (map { "INSERT INTO seen.$_ SELECT statement_timestamp(), * FROM ($reports{$_}) r" } @names), 'COMMIT;';

# Each script changes existing rows in the order rental, payment, inventory, film_category, film, so none deadlocks.
my %writers = (
    'rent@20' => <<'SQL',
INSERT INTO rental VALUES (nextval('next_id'), now(), :item, :customer, NULL, 1);
INSERT INTO payment VALUES (currval('next_id'), :customer, 1, currval('next_id'), 0.99 + :item % 12, now());
SQL
    'return@8' => <<'SQL',
UPDATE rental SET return_date = rental_date + :item % 12 * interval '1 day'
WHERE rental_id = (SELECT max(rental_id) FROM rental WHERE customer_id = :customer);
SQL
    'refund@4' => <<'SQL',
DELETE FROM payment WHERE payment_id = (SELECT max(payment_id) FROM payment WHERE customer_id = :customer);
SQL
    'correct@4' => <<'SQL',
UPDATE payment SET amount = amount + 1, payment_date = payment_date + interval '1 second'
WHERE payment_id = (SELECT min(payment_id) FROM payment WHERE customer_id = :customer);
SQL
    'restock@2' => <<'SQL',
UPDATE inventory SET store_id = 3 - store_id WHERE inventory_id = :item;
UPDATE film_category SET category_id = 1 + category_id % 12 WHERE film_id = :customer;
UPDATE film SET rental_rate = rental_rate + 0.5 WHERE film_id = :customer;
SQL
);
my %scripts = map { $_ => <<"SQL" } keys %writers;
\\set customer random(1, 200)
\\set item random(1, 600)
\\set fate random(1, 10)
BEGIN;
SELECT pg_advisory_xact_lock_shared(1);
$writers{$_}
\\if :fate = 1
ROLLBACK;
\\else
COMMIT;
\\endif
SQL

$node->pgbench('--no-vacuum --client=4 --transactions=80 --rate=150 --random-seed=1',
    0, [qr{processed: 320/320}], [qr{.*}], 'concurrent work', { %scripts, 'witness@1' => $witness });
sql($node, 'UPDATE staff SET username = upper(username)');
sql($node, $witness);
wait_until_applied($node);

for my $name (@names) {
    my $instants = "(SELECT DISTINCT instant FROM seen.$name) i";
    my $results = "SELECT array_agg(to_jsonb(s) - 'instant' ORDER BY $keys{$name}) FROM seen.$name s GROUP BY instant";
    cmp_ok(sql($node, "SELECT count(DISTINCT r) FROM ($results) r"), '>=', 3, "$name was seen to change");
    same_rows($node, "TABLE dw.$name", $reports{$name}, "$name equals its query");
    same_rows($node, "SELECT * FROM $instants, dw.${name}_as_of(instant)", "TABLE seen.$name",
        "$name as of each instant is what the query gave then");
    verifies($node, "dw.$name");
}
same_rows(
    $node,
    'SELECT instant, customer_id, balance FROM (SELECT DISTINCT instant FROM seen.customer_balance) i
     JOIN dw.dim_balance ON start_date <= instant AND instant < end_date',
    'TABLE seen.customer_balance',
    'a dimension on a transform has the same past');
is(sql($node, 'SELECT * FROM cdc.error_log'), '', 'no apply has failed');

$node->stop;
done_testing();
