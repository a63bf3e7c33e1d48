# From a ledger to a cube, directly and through a vault: known figures, a moved account, and a restore.
use strict;
use warnings;

use CdcTest qw(start_node sql has_outside_data dataset load_dataset wait_until_applied same_rows verifies);
use PostgreSQL::Test::Utils qw(run_command slurp_file);
use Test::More;

my $finance = dataset('finance');
my $node    = start_node('finance');
load_dataset($node, $finance);
sql($node, slurp_file('test/fixtures/finance.sql'));
sql($node, <<~'SQL');
    SELECT cdc_create_hub('vault.hub_account', 'account'), cdc_create_hub('vault.hub_scenario', 'scenario');
    SELECT cdc_create_satellite('vault.sat_account', 'account', 'vault.hub_account');
    SELECT cdc_create_satellite('vault.sat_scenario', 'scenario', 'vault.hub_scenario');
    SELECT cdc_create_link('vault.link_posting', 'posting', dependent_keys => ARRAY['posting_id'],
                           hubs => ARRAY['vault.hub_account(account_id)', 'vault.hub_scenario(scenario_id)']);
    SELECT cdc_create_satellite('vault.sat_posting', 'posting', 'vault.link_posting', ARRAY['amount']);

    SELECT cdc_create_hierarchy('mart.dim_account', 'vault.sat_account', 'account_id', 'parent_id', sort_order => 'code',
                                label => 'description', operator => 'operator');
    SELECT cdc_create_dimension('mart.dim_scenario', 'vault.sat_scenario');
    SELECT cdc_create_fact('mart.fact_posting', 'vault.sat_posting', measures => ARRAY['amount'],
        dimensions => ARRAY['mart.dim_account(account_account_id)', 'mart.dim_scenario(scenario_scenario_id)']);
    SELECT cdc_create_cube('mart.finance', 'mart.fact_posting');
    SELECT cdc_add_calculated_member('mart.finance', 'account', '98', '["account"="50"] / ["account"="97"]');
    SQL
wait_until_applied($node);

# The actual totals of four accounts, and the size of the tree of accounts.
my %known = has_outside_data('finance')
    ? (balance => '0.00', assets => '553505459.26', income => '20680620.86', ratio => '511.98', depth => 6, pairs => 407)
    : (balance => '25.00', assets => '252550.00', income => '656425.00', ratio => '194.52', depth => 5, pairs => 66);

my @cubes = qw(dw.finance mart.finance);

sub actuals {
    my ($cube, $as_is) = @_;
    return qq{SELECT members[1]::int AS account, round(value, 2) AS value
              FROM cdc_query_cube('$cube', '{account}', slice => '{"scenario.name": "Actual"}', as_is => $as_is)};
}

# The actual postings that match a condition, rolled up a copy of the table of accounts.
sub rolled_up {
    my ($accounts, $condition) = @_;
    return <<~"SQL";
        (WITH RECURSIVE up (account, value) AS (
            SELECT account_id, sum(amount) FROM posting WHERE scenario_id = 1 AND $condition GROUP BY 1
            UNION ALL
            SELECT parent_id, CASE operator WHEN '+' THEN value ELSE -value END
            FROM up JOIN $accounts ON account_id = account WHERE parent_id IS NOT NULL AND operator <> '~')
        TABLE up)
        SQL
}

sub accounts_are {
    my ($cube, $as_is, $parts, $label) = @_;
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    return same_rows($node, 'SELECT * FROM (' . actuals($cube, $as_is) . ') a WHERE account <> 98',
        "SELECT account, round(sum(value), 2) FROM ($parts) p GROUP BY 1", "$cube: $label");
}

for my $cube (@cubes) {
    is( sql($node, 'SELECT * FROM (' . actuals($cube, 'false') . ') a WHERE account IN (1, 2, 47, 98) ORDER BY 1'),
        "1|$known{balance}\n2|$known{assets}\n47|$known{income}\n98|$known{ratio}", "$cube has the known figures");
    is( sql($node, qq{SELECT round(value, 2) FROM cdc_query_cube('$cube', '{}', slice => '{"scenario": 1}')}),
        $known{income}, "$cube: without accounts, the signed sum of the roots is the net income");
    accounts_are($cube, 'false', rolled_up('account', 'true'), 'every account equals a recursive query');

    my $accounts = $cube =~ s/finance/dim_account/r;
    is(sql($node, "SELECT max(depth), (SELECT count(*) FROM ${accounts}_closure) FROM $accounts"),
        "$known{depth}|$known{pairs}", "$accounts is $known{depth} deep, with $known{pairs} closure pairs");
}

# Travel expenses move from the operating expenses, which are subtracted, to other income, which is added.
sql($node, <<~'SQL');
    CREATE TABLE account_before AS TABLE account;
    UPDATE account SET parent_id = 88 WHERE account_id = 64;
    INSERT INTO posting VALUES (100001, 20140101, 3, 1, 1, 65, 1000, '2014-01-01'),
                               (100002, 20140101, 3, 1, 1, 60, 70, '2014-01-01');
    SQL
wait_until_applied($node);

sub check_moved {
    my ($when) = @_;
    for my $cube (@cubes) {
        my $as_was = join 'UNION ALL', rolled_up('account_before', 'posting_id <= 100000'),
            rolled_up('account', 'posting_id > 100000');
        accounts_are($cube, 'false', $as_was,                      "$when, postings count where their account was");
        accounts_are($cube, 'true',  rolled_up('account', 'true'), "$when, as-is they count where it is");
        for my $as_is (qw(false true)) {
            same_rows($node,
                qq{SELECT round(value, 2) FROM cdc_query_cube('$cube', '{}', NULL, '{"scenario": 1}', $as_is)},
                'SELECT value FROM (' . actuals($cube, $as_is) . ') a WHERE account = 47',
                "$cube: $when, the total follows the net income with as_is => $as_is");
        }
        verifies($node, $cube);
    }
    return;
}

check_moved('after a move');

# The dump has changes that the fact has taken and the cube has not.
sql($node, q{SELECT cdc_pause('dw.finance'); UPDATE posting SET amount = 500 WHERE posting_id = 100001});
wait_until_applied($node);
my $dump = PostgreSQL::Test::Utils::tempdir() . '/dump';
is((run_command([ 'pg_dump', '--no-sync', '--file', $dump, '--dbname', $node->connstr('postgres') ]))[1], '', 'pg_dump');
$node->stop;

$node = start_node('restored');
sql($node, 'DROP EXTENSION pg_cdc');
sql($node, "\\i $dump");
sql($node, q{SELECT cdc_resume('dw.finance'); DELETE FROM posting WHERE posting_id = 100002; SELECT cdc_apply()});
check_moved('after a restore');
is(sql($node, 'SELECT value FROM (' . actuals('dw.finance', 'false') . ') a WHERE account = 98'),
    $known{ratio}, 'the formula is restored');

done_testing();
