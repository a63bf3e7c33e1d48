# Two servers ship Pagila's stores and a star into one target under writes. On Citus, shards move meanwhile.
use strict;
use warnings;

use CdcTest qw(start_node sql dataset load_dataset wait_until_applied verifies);
use IPC::Run ();
use PostgreSQL::Test::Utils qw(append_to_file);
use SinkTest qw(is_on_citus start_target citus_workers connect_target);
use Test::More;

my $target = start_target();
my $pagila = dataset('pagila');
my %shops  = map { $_ => start_node($_, preload => 1) } qw(east west);
my @stores = qw(customer address film rental payment);
my @models = qw(dim_customer dim_film fact_rental fact_payment);

while (my ($origin, $node) = each %shops) {
    load_dataset($node, $pagila);
    connect_target($node, $target);
    sql($node, <<~"SQL");
        CREATE SEQUENCE next_id START 100000;
        SELECT cdc_create_dimension('dw.dim_customer', 'customer', attributes => '{email, address.address AS address}',
            lookups => '{address ON address.address_id = customer.address_id}');
        SELECT cdc_create_dimension('dw.dim_film', 'film', attributes => '{title, rating}');
        SELECT cdc_create_fact('dw.fact_rental', 'rental', '{dw.dim_customer(customer_id)}', '{staff_id}');
        SELECT cdc_create_fact('dw.fact_payment', 'payment', '{dw.dim_customer(customer_id)}', '{amount}');
        SELECT cdc_create_sink('lake', 'target', '{${\join ',', @stores, map { "dw.$_" } @models}}', target_schema => 'dw',
            origin => '$origin', distribute_by => '{"rental": "customer_id", "payment": "customer_id"}');
        SELECT cdc_alter('ods', 'apply_interval', '100 ms');
        SQL
}

sub wait_until_shipped {
    wait_until_applied($_) for values %shops;
    my $now = sql($target, 'SELECT now()');
    $target->poll_query_until('postgres', "SELECT count(*) = 2 FROM dw.cdc_sink_positions WHERE complete_until >= '$now'")
        or BAIL_OUT(sql($shops{east}, 'SELECT to_json(s) FROM cdc.status s'));
    return;
}
wait_until_shipped();

# A rental and its payment commit together.
my $script = PostgreSQL::Test::Utils::tempdir() . '/change';
append_to_file($script, <<'SQL');
\set n random(1, 150)
\set kind random(1, 4)
BEGIN;
\if :kind = 1
UPDATE customer SET email = left(email, 20) || :n || random() WHERE customer_id = :n;
\elif :kind = 2
UPDATE address SET address = 'Street ' || random() WHERE address_id = :n;
\else
INSERT INTO rental VALUES (nextval('next_id'), clock_timestamp(), :n, :n, NULL, 1);
INSERT INTO payment VALUES (currval('next_id'), :n, 1, currval('next_id'), 2.99, clock_timestamp());
\endif
COMMIT;
SQL
my $seconds = is_on_citus() ? 12 : 2;
my @loads   = map {
    IPC::Run::start(['pgbench', '--no-vacuum', "--time=$seconds", '--rate=100', '--random-seed=1', "--file=$script", $_->connstr('postgres')],
        '>', \my $output, '2>', \my $errors)
} values %shops;

if (is_on_citus()) {
    my @ports = map { $_->port } citus_workers();
    my $lsn   = 'SELECT min(lsn) FROM dw.cdc_sink_positions';
    for my $move ([qw(payment__prior force_logical)], [qw(fact_payment block_writes)], [qw(rental__current auto)]) {
        my ($table, $mode) = @{$move};
        my $before = sql($target, $lsn);
        $target->poll_query_until('postgres', "SELECT ($lsn) > $before");
        my ($shard, $from) = split /[|]/x,
            sql($target, "SELECT shardid, nodeport FROM citus_shards WHERE table_name = 'dw.$table'::regclass ORDER BY 1 LIMIT 1");
        my ($to) = grep { $_ != $from } @ports;
        sql($target, "SELECT citus_move_shard_placement($shard, '127.0.0.1', $from, '127.0.0.1', $to, '$mode')");
        is(sql($target, "SELECT nodeport FROM citus_shards WHERE shardid = $shard"), $to, "a shard of $table has moved");
    }
}
ok($_->finish, 'the writers have met no error') for @loads;
wait_until_shipped();

sub checksums_agree {
    my ($origin, $here, $there) = @_;
    my $columns = sql($shops{$origin}, <<~"SQL");
        SELECT string_agg(quote_ident(attname), ', ' ORDER BY attnum) FROM pg_attribute
        WHERE attrelid = '$here'::regclass AND attnum > 0 AND NOT attisdropped
        SQL
    my $sum = "SELECT count(*), sum(hashtextextended(ROW($columns)::text, 0))";
    return is(sql($target, "$sum FROM $there WHERE hdr__origin = '$origin'"), sql($shops{$origin}, "$sum FROM $here"),
        "$origin: $there has the same checksum");
}

for my $origin (sort keys %shops) {
    checksums_agree($origin, "ods.$_", "dw.$_") for map { ("${_}_current", "${_}_history") } @stores;
    checksums_agree($origin, "dw.$_",  "dw.$_") for @models;
    verifies($shops{$origin}, 'lake');
}

if (is_on_citus()) {
    my %queries = (
        'a star join' => <<~'SQL',
            SELECT d.address, sum(f.amount) FROM dw.fact_payment f JOIN dw.dim_customer d USING (hdr__origin, customer_key) GROUP BY 1
            SQL
        'a join as of an instant' => <<~'SQL');
            SELECT count(*) FROM dw.rental_history r JOIN dw.customer_history c USING (hdr__origin, customer_id)
            WHERE r.hdr__from_timestamp <= now() AND r.hdr__to_timestamp > now() AND NOT r.hdr__deleted
              AND c.hdr__from_timestamp <= now() AND c.hdr__to_timestamp > now() AND NOT c.hdr__deleted
            SQL
    for my $name (sort keys %queries) {
        my $plan = sql($target, "EXPLAIN $queries{$name}");
        ok($plan =~ /Task[ ]Count:[ ]4/x && $plan !~ /Subplan/x, "$name runs on the shards") or diag $plan;
    }
}

done_testing();
