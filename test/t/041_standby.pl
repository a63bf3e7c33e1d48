# A standby answers from every view, and takes over capture and apply when it is promoted.
use strict;
use warnings;

use CdcTest qw(start_node restart sql wait_until_applied views_equal_source verifies);
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;

my $primary = start_node('primary', preload => 1, init => [allows_streaming => 1], settings => 'pg_cdc.background = off');
$primary->backup('base');

my $standby = PostgreSQL::Test::Cluster->new('standby');
$standby->init_from_backup($primary, 'base', has_streaming => 1);
$standby->append_conf('postgresql.conf', 'pg_cdc.background = on');
$standby->start;

# The primary's clock is a day ahead. On the standby, this is the first that is known of it.
sql($primary, q{INSERT INTO cdc.horizons SELECT extract(epoch FROM now() + '1 day' - timestamptz '2000-01-01') * 1e6});
restart($primary);
sql($primary, slurp_file('test/fixtures/shop.sql'));
sql($primary, q{BEGIN; UPDATE customer SET city = 'Kyiv' WHERE id = 250; PREPARE TRANSACTION 'in doubt'});
sql($primary, q{UPDATE customer SET city = 'Baku' WHERE id = 251});
$primary->wait_for_catchup($standby);

my $range = sql($primary, q{SELECT min(hdr__lsn) || ', ' || max(hdr__lsn) FROM ods.sale_changes});
views_equal_source($standby, $_, 'live') for qw(customer sale);
for my $query (
    'TABLE fingerprint',
    'SELECT count(*) FROM ods.customer_current',
    'SELECT count(*) FROM ods.customer_history',
    'SELECT count(*) FROM ods.customer_changes',
    q{SELECT count(*) FROM ods.customer_as_of('infinity')},
    q{SELECT FROM cdc_set_as_of((SELECT min(hdr__from_timestamp) FROM ods.customer_history));
      SELECT count(*), md5(string_agg(c::text, '' ORDER BY id)) FROM customer c},
    'SELECT count(*) FROM dw.dim_customer',
    'SELECT name, state, pending_changes FROM cdc.status ORDER BY name',
    'SELECT count(*) FROM cdc.ddl_history',
    'SELECT count(*), md5(string_agg(a::text, $$$$)) FROM cdc_audit_log() a',
    q{SELECT count(*) FROM cdc_audit_log('customer', '{251}')},
    q{SELECT key FROM cdc_diff('customer', (SELECT min(committed_at) FROM cdc_audit_log('customer')), 'infinity')},
    'SELECT count(*) FROM cdc.admin_log',
    'SELECT name, part FROM cdc.storage ORDER BY 1, 2',
    "SELECT count(*) FROM cdc.fn_cdc_get_all_changes_public_sale($range)",
    "SELECT count(*) FROM cdc.fn_cdc_get_net_changes_public_sale($range)",
    )
{
    is(sql($standby, $query), sql($primary, $query), "the standby answers $query");
}
verifies($standby, $_) for qw(customer sale);

for my $call ('cdc_apply()', 'cdc_scan()', q{cdc_reload('customer')}, q{cdc_pause('customer')}) {
    my (undef, undef, $error) = $standby->psql('postgres', "\\set VERBOSITY sqlstate\nSELECT $call");
    like($error, qr/ERROR:\s+25006/x, "the standby refuses $call as read-only");
}
is(sql($standby, q{SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'pg_cdc worker'}), 0, 'it has no worker');
is(sql($standby, 'SELECT * FROM cdc_health()'), '', 'which is no problem there');

my $fingerprint = sql($primary, 'TABLE fingerprint');
my $last_lsn    = sql($primary, 'SELECT max(hdr__lsn) FROM ods.customer_changes');
$primary->stop('immediate');
$standby->promote;

ok($standby->poll_query_until('postgres', q{SELECT count(*) = 21 FROM ods.customer_current WHERE city = 'Graz'}),
    'after promotion a worker applies what was pending');
is(sql($standby, 'TABLE fingerprint'), $fingerprint, 'history and feed are unchanged');

sql($standby, q{COMMIT PREPARED 'in doubt'});
sql($standby, q{UPDATE customer SET city = 'Bern' WHERE id = 250; SELECT cdc_resume('sale')});
wait_until_applied($standby);
is(sql($standby, "SELECT city, hdr__lsn > $last_lsn FROM ods.customer_history WHERE id = 250 ORDER BY hdr__lsn"),
    "city 5|f\nKyiv|f\nBern|t", 'the prepared change is applied once, and new LSNs follow the old');
views_equal_source($standby, $_) for qw(customer sale);
verifies($standby, $_)           for qw(customer sale dw.dim_customer);

done_testing();
