# DROP EXTENSION leaves the sources writable and the stored history readable, with a worker running.
use strict;
use warnings;

use CdcTest qw(start_node sql wait_until_applied);
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;

my $node = start_node('drop');
sql($node, slurp_file('test/fixtures/shop.sql'));
sql($node, q{SELECT cdc_create_transform('dw.cities', 'SELECT city, count(*) FROM customer GROUP BY city')});
wait_until_applied($node);

my @kept = map { "SELECT count(*), md5(string_agg(v::text, '' ORDER BY v::text)) FROM $_ v" }
    qw(ods.customer_current ods.customer_history ods.sale_current ods.sale_history dw.dim_customer dw.dim_customer_current
    dw.cities dw.cities_history);
my $before = sql($node, join ';', @kept);

my (undef, undef, $error) = $node->psql('postgres', 'DROP EXTENSION pg_cdc');
like($error, qr/other\sobjects\sdepend\son\sit/x, 'it takes CASCADE');

# The session has used the triggers, and its transaction has changes for a catalog that is gone by the commit.
sql($node, <<~'SQL');
    BEGIN;
    UPDATE customer SET city = 'Bern' WHERE id = 1;
    DROP EXTENSION pg_cdc CASCADE;
    UPDATE customer SET city = 'Bern' WHERE id = 2;
    COMMIT;
    INSERT INTO sale VALUES (400, 'south', 1);
    TRUNCATE sale;
    ALTER TABLE customer DROP COLUMN name;
    SQL
is(sql($node, q{SELECT count(*) FROM customer WHERE city = 'Bern'}), 2,       'the sources are writable');
is(sql($node, 'SELECT count(*) FROM pg_trigger WHERE NOT tgisinternal'), 0,   'no trigger is left');
is(sql($node, join ';', @kept),                                      $before, 'the histories and models are as they were');
ok($node->poll_query_until('postgres', q{SELECT count(*) = 0 FROM pg_stat_activity WHERE backend_type = 'pg_cdc worker'}),
    'the worker leaves');

sql($node, <<~'SQL');
    CREATE EXTENSION pg_cdc;
    SELECT cdc_enable_table('customer', view_name => 'client');
    UPDATE customer SET city = 'Riga' WHERE id = 3;
    SQL
wait_until_applied($node);
is(sql($node, 'SELECT city FROM ods.client_current WHERE id = 3'), 'Riga',  'a new extension captures beside the old history');
is(sql($node, join ';', @kept),                                    $before, 'and leaves that alone');

# Without event triggers, as when the library is missing, the same takes a statement. The first remains keep their schema.
my $client = q{SELECT md5(string_agg(v::text, '' ORDER BY v::text)) FROM ods.client_history v};
my $digest = sql($node, $client);
sql($node, <<~'SQL');
    ALTER EVENT TRIGGER pg_cdc_ddl_start DISABLE;
    SELECT cdc.parting_statements() \gexec
    DROP EXTENSION pg_cdc CASCADE;
    SQL
is(sql($node, join ';', $client, @kept), "$digest\n$before", 'both histories outlast the second extension');

done_testing();
