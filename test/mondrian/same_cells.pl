# Mondrian, given the exported schema, returns the cells of cdc_query_cube: from the fact, and from the aggregates.
use strict;
use warnings;

use Carp qw(croak);
use CdcTest qw(start_node sql dataset load_dataset);
use PostgreSQL::Test::Utils qw(append_to_file run_command slurp_file);
use Test::More;

my $jars       = $ENV{JAR_FOLDER} // '/usr/share/java';
my $class_path = join ':', map { "$jars/$_.jar" } qw(mondrian olap4j eigenbase-properties eigenbase-resgen eigenbase-xom
    postgresql log4j-1.2 commons-collections3 commons-dbcp commons-pool commons-logging commons-math commons-vfs2
    commons-io cup xercesImpl);
my $folder = PostgreSQL::Test::Utils::tempdir();

my $finance = dataset('finance');
my $node    = start_node('mondrian', settings => "listen_addresses = '127.0.0.1'\nlog_statement = all\njit = off");
load_dataset($node, $finance);
sql($node, slurp_file('test/fixtures/finance.sql'));
sql($node, <<~'SQL');
    SELECT cdc_add_calculated_member('dw.finance', 'account', 'it''s <a&b> [margin]',
                                     '100 * ["account"="49"] / (["account"="50"] - ["account"="53"])', '48');
    SELECT cdc_add_calculated_member('dw.finance', 'scenario', 'variance', '["scenario"="1"] - ["scenario"="2"]');
    SELECT cdc_create_cube('dw.balances', 'dw.fact_posting', '{account, scenario, date}',
        measures => ARRAY['count(*) AS postings', 'min(amount) AS low', 'max(amount) AS high', 'avg(amount) AS mean',
                          'last(amount) AS closing']);
    SELECT cdc_add_calculated_member('dw.balances', 'measures', 'spread', '["measures"="high"] - ["measures"="low"]');
    SELECT cdc_create_cube('dw.flat', 'dw.fact_posting', '{scenario, date}', measures => '{amount, count(*) AS postings}',
                           filter => 'amount < 1000 AND scenario_key > 0');
    SELECT cdc_create_dimension('dw.dim_named', 'scenario', label => $$'scenario ' || scenario_id$$);
    SELECT cdc_create_fact('dw.fact_sized', 'posting', ARRAY['dw.dim_named(scenario_id)', 'dw.dim_date(date_id)'],
        measures => '{amount}', attributes => ARRAY[$$CASE WHEN amount > 5000 THEN 'big' WHEN amount > 0 THEN 'small' END AS size$$]);
    SELECT cdc_create_cube('dw.sized', 'dw.fact_sized', attributes => '{size}');
    SELECT cdc_add_calculated_member('dw.sized', 'size', 'ratio', '["size"="big"] / ["size"="small"]', solve_order => 9);
    SELECT cdc_add_calculated_member('dw.sized', 'date.fiscal_year', 'growth',
                                     '["date.fiscal_year"="2012"] - ["date.fiscal_year"="2011"]', solve_order => 1);
    SELECT cdc_add_calculated_member('dw.sized', 'date', 'rest', '["date.year"="2012"] - ["date.calendar"="2012/1"]', solve_order => 2);
    ALTER TABLE dw.dim_date ADD half int;
    UPDATE dw.dim_date SET half = (month + 5) / 6;
    SELECT cdc_create_cube('dw.trend', 'dw.fact_posting', measures => ARRAY[
        'ytd(amount)', 'ytd(avg(amount)) AS mean', 'ytd(max(amount)) AS high', 'prior(amount, date.year)',
        'prior(amount_ytd, date.year)', 'share(amount, scenario)', 'count(distinct organization) AS units', 'ytd(units)']);
    SELECT cdc_create_cube('dw.recent', 'dw.fact_posting', '{scenario, date}', measures => ARRAY[
        'amount', 'prior(amount, date.month)', 'prior(amount, date.quarter)', 'ytd(last(amount)) AS closing',
        'share(amount, date)', 'count(distinct account_key) AS accounts']);
    UPDATE account SET parent_id = 88 WHERE account_id = 64;
    INSERT INTO posting VALUES (100001, 20140101, 3, 1, 1, 65, 1000), (100002, 20140101, NULL, 1, 1, NULL, 70);
    SELECT cdc_apply();
    SQL

# For each cube, axes and a slice for cdc_query_cube, and the same as a set and a tuple of MDX.
my $years = '[date.calendar].[year].Members';
my %cases = (
    finance => [
        [ '{account}',           '{"scenario": 1}',     '[account].AllMembers', '[scenario].[1]' ],
        [ '{account, scenario}', '{"date.year": 2011}', '[account].AllMembers * [scenario].AllMembers', '[date.calendar].[2011]' ],
        [ '{organization}',      '{"account": 98}',     '[organization].Members', '[account].[98]' ],
        [ '{organization, date.year}', '{}',            "NON EMPTY [organization].Members * $years" ],
        [ '{account.account_type}', '{"scenario": 1}',  '[account.account_type].Members', '[scenario].[1]' ] ],
    sized => [
        [ '{size, date.fiscal_year}', '{}', '[size].AllMembers * [date.fiscal_year].AllMembers' ],
        [ '{size, date.month}', '{"date": "rest"}', '[size].AllMembers * [date.month].Members', '[date].[rest]' ],
        [ '{named, date.half}', '{"date": {"from": "2011-01-01", "to": "2011-12-31"}}', '[named].Members * [date.half].Members',
            '[date.calendar].[2011].[1] : [date.calendar].[2011].[4]' ] ],
    balances => [ [ '{account}', '{"scenario": 1}', '[account].Members', '[scenario].[1]' ], [ '{date.year}', '{}', $years ] ],
    trend    => [
        [ '{date.quarter}', '{"date.year": 2012, "scenario": 1}', '[date.calendar].[2012].Children', '[scenario].[1]' ],
        [ '{scenario}', '{"date.calendar": "2011/3", "account": 47}', '[scenario].Members', '([date.calendar].[2011].[3], [account].[47])' ] ],
    recent   => [
        [ '{date.month}', '{"date.calendar": "2012/1"}', '[date.calendar].[2012].[1].Children' ],
        [ '{date}', '{"date.calendar": "2012/2/5"}', '[date.calendar].[2012].[2].[5].Children' ] ],
    flat     => [ [ '{scenario, date.year}', '{}', "[scenario].Members * $years" ] ]);

# Returns what Mondrian prints for each statement.
sub run_mdx {
    my ($cube, $uses_aggregates, @statements) = @_;
    unlink "$folder/schema.xml", "$folder/query.mdx";
    append_to_file("$folder/schema.xml", sql($node, "SELECT cdc_export_cube('dw.$cube')"));
    append_to_file("$folder/query.mdx",  join "\n", @statements);
    my %properties = (
        'jdbcDrivers'           => 'org.postgresql.Driver',
        'catalogURL'            => "file:$folder/schema.xml",
        'foodmart.jdbcURL'      => 'jdbc:postgresql://127.0.0.1:' . $node->port . '/postgres',
        'test.connectString'    => 'Provider=mondrian;JdbcUser=' . sql($node, 'SELECT current_user'),
        'rolap.aggregates.Use'  => $uses_aggregates,
        'rolap.aggregates.Read' => $uses_aggregates);
    my ($output, $errors) = run_command([ 'java', '-XX:TieredStopAtLevel=1', '-cp', $class_path, (map { "-Dmondrian.$_=$properties{$_}" } keys %properties),
        'mondrian.tui.CmdRunner', '-f', "$folder/query.mdx" ]);
    my (undef, @answers) = split /^Axis \#0:\n/m, $output;
    croak "Mondrian gave too few answers:\n$errors" if @answers != @statements;
    return @answers;
}

# The last part of each unique name in a printed tuple.
sub names_in {
    my ($tuple) = @_;
    return join '|', map { s/\]\]/]/gr =~ s/^\#(?:unknown|null)$//r } $tuple =~ /\[((?:[^\]]|\]\])*)\](?:, |\}$)/g;
}

# Without those of the All members, and of the hidden ones that formulas divide by.
sub mondrian_cells {
    my ($output) = @_;
    my (undef, @axes) = split /^Axis \#\d:\n/m, $output;
    my ($measures, $rows) = map { [ map { names_in($_) } /^(\{.*\})$/mg ] } @axes;
    my (%cells, %seen);
    while ($output =~ /^Row \#(\d+): *(.*)$/mg) {
        my ($row, $value) = ($1, $2);
        my $measure = $measures->[ $seen{$row}++ ];
        $cells{"$rows->[$row]|$measure"} = $value =~ tr/,//dr if length $value && $rows->[$row] !~ /\#all|divisor/;
    }
    return \%cells;
}

sub our_cells {
    my ($cube, $axes, $slice) = @_;
    return { map { /^(.*)\|(.*)$/ } split /\n/, sql($node, <<~"SQL") };
        SELECT array_to_string(members, '|', ''), measure, value FROM cdc_query_cube('dw.$cube', '$axes', NULL, '$slice')
        SQL
}

# Mondrian prints three decimals at most.
sub differences {
    my ($ours, $theirs) = @_;
    my %all = (%$ours, %$theirs);
    return map { "$_: " . ($ours->{$_} // 'none') . ' against ' . ($theirs->{$_} // 'none') }
        grep { !exists $ours->{$_} || !exists $theirs->{$_} || abs($ours->{$_} - $theirs->{$_}) > 0.001 } sort keys %all;
}

sub check_cube {
    my ($cube, $uses_aggregates) = @_;
    my $measures = sql($node, "SELECT string_agg(DISTINCT format('[Measures].[%s]', measure), ', ') FROM cdc_query_cube('dw.$cube', '{date.month, date.year}')");
    my @answers  = run_mdx($cube, $uses_aggregates,
        map { "SELECT {$measures} ON 0, $_->[2] ON 1 FROM [$cube]" . ($_->[3] ? " WHERE $_->[3];" : ';') } @{ $cases{$cube} });
    for my $case (@{ $cases{$cube} }) {
        my $ours      = our_cells($cube, @$case);
        my @different = differences($ours, mondrian_cells(shift @answers));
        cmp_ok(scalar keys %$ours, '>', 3, "$cube by $case->[0] has cells");
        is(join(', ', splice @different, 0, 5), '', "Mondrian agrees on them, with aggregates $uses_aggregates");
    }
    return;
}

for my $uses_aggregates (qw(false true)) {
    my $log_start = -s $node->logfile;
    check_cube($_, $uses_aggregates) for sort keys %cases;
    my $log = slurp_file($node->logfile, $log_start);
    for my $aggregate (qw(finance_by_account_scenario flat)) {
        is($log =~ /"dw"\."$aggregate" as "/ ? 'true' : 'false', $uses_aggregates, "$aggregate is read only if it may be");
    }
}

my ($caption) = run_mdx('sized', 'false', 'WITH MEMBER [Measures].[c] AS [named].[1].Caption SELECT [Measures].[c] ON 0 FROM [sized];');
like($caption, qr/Row \#0: scenario 1$/m, 'a label is a caption');

done_testing();
