# What the tests of the way from an earlier release share: a database that the release has made, and the checks of what
# becomes of that database. $PG_CDC_RELEASE is the installation of PostgreSQL that has the release.
package Release;

use strict;
use warnings;
use feature qw(state);

use Carp qw(croak);
use CdcTest qw(start_node sql same_rows);
use Exporter qw(import);
use File::Basename qw(dirname);
use PostgreSQL::Test::Utils qw(run_command slurp_file);
use Test::More;

our @EXPORT_OK = qw(start_release start_current contents reads_as check_writes check_catalog check_applied);

my $folder = dirname(__FILE__);
my ($shop, $files);

sub run_file {
    my ($node, $name) = @_;
    return sql($node, slurp_file("$folder/$name"));
}

# Starts a server of the current version that has the fixture's roles. Its workers are off.
sub start_current {
    my ($name, %options) = @_;
    my $node = start_node($name, preload => 1, settings => "pg_cdc.background = off\nautovacuum = off\njit = off", %options);
    run_file($node, 'roles.sql');
    return $node;
}

sub load_fixture {
    my ($node) = @_;
    my %variables = (shop_host => $shop->host, shop_port => $shop->port, files => $files);
    my $settings  = join '', map { "\\set $_ '$variables{$_}'\n" } keys %variables;
    sql($node, $settings . slurp_file($_)) for glob "$folder/fixture/*.sql";
    return;
}

# Starts a server of the earlier release that has the fixture. The server that it pulls from is never updated.
sub start_release {
    my @release = (install_path => $ENV{PG_CDC_RELEASE} // croak 'run this test by "make test-update"');
    $files = PostgreSQL::Test::Utils::tempdir();
    $shop  = start_node('shop', settings => 'pg_cdc.background = off', @release);
    run_file($shop, 'shop.sql');
    my $node = start_current('release', @release);
    load_fixture($node);
    return $node;
}

sub digest_of {
    my ($query, $label) = @_;
    return qq{SELECT \$l\$$label\$l\$, count(*), md5(string_agg(ROW(r.*)::text, '' ORDER BY ROW(r.*)::text COLLATE "C"))
              FROM ($query) r;\n};
}

# Returns a script that gives a digest of each table and view that users read, and the script's output. The script names
# the present columns, since a later version may add more.
sub contents {
    my ($node) = @_;
    my %columns = split /[|\n]/, sql($node, <<~'SQL');
        SELECT c.oid::regclass, string_agg(quote_ident(attname), ', ' ORDER BY attnum)
        FROM pg_class c JOIN pg_attribute ON attrelid = c.oid AND attnum > 0 AND NOT attisdropped
        WHERE relnamespace::regnamespace::text !~ '^pg_|^information_schema$|_internal$'
          AND (relkind = 'v' OR relkind IN ('r', 'p') AND relnamespace <> 'cdc'::regnamespace)
          AND c.oid::regclass::text NOT IN (SELECT relation FROM meant_to_differ)
        GROUP BY c.oid
        SQL
    my $script = join '', map { digest_of("SELECT $columns{$_} FROM $_", $_) } sort keys %columns;
    return { script => $script, digests => [ split /\n/, sql($node, $script) ] };
}

sub reads_as {
    my ($node, $contents, $label) = @_;
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    my (undef, $output, $errors) = $node->psql('postgres', $contents->{script}, on_error_stop => 0);
    return same_lines([ map { split /\n/ } $output, $errors ],
        $contents->{digests}, @{ $contents->{digests} } . " tables and views read $label");
}

# Compares two lists in any order, and shows all that differs.
sub same_lines {
    my ($got, $expected, $label) = @_;
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    my %surplus;
    $surplus{$_}++ for @{$got};
    $surplus{$_}-- for @{$expected};
    my @differences = map { ($surplus{$_} > 0 ? 'unexpected: ' : 'missing:    ') . $_ } grep { $surplus{$_} } sort keys %surplus;
    return ok(@{$expected} && !@differences, $label) || diag join "\n", @differences;
}

# Checks one view of each enabled table that has it against the table's source, in the columns that both have.
sub sources_equal {
    my ($node, $role, $condition) = @_;
    my $pairs = sql($node, <<~"SQL");
        SELECT source_object_id, r.relation, string_agg(quote_ident(column_name), ', ')
        FROM cdc.change_tables t JOIN cdc.relations r USING (object_id) JOIN cdc.captured_columns c USING (object_id)
        WHERE enabled AND r.role = '$role' AND NOT is_dropped AND $condition GROUP BY 1, 2
        SQL
    croak "no table has a $role" if !$pairs;
    for (split /\n/, $pairs) {
        my ($source, $view, $columns) = split /[|]/;
        same_rows($node, "SELECT $columns FROM $view", "SELECT $columns FROM $source", "$view equals its source");
    }
    return;
}

# Makes the application's writes, and checks that they are captured.
sub check_writes {
    my ($node) = @_;
    my $horizon = sql($node, 'SELECT cdc_get_max_lsn()');
    run_file($node, 'writes.sql');
    is(sql($node, <<~"SQL"), '7|t', 'new changes are captured with their actor, and follow the old ones');
        SELECT count(*), min(hdr__lsn) > $horizon
        FROM (SELECT hdr__lsn, hdr__actor FROM ods.customer_live_history
              UNION ALL SELECT hdr__lsn, hdr__actor FROM ods.sale_live_history) v
        WHERE hdr__actor = 'new library'
        SQL
    sources_equal($node, 'live view', q{capture = 'trigger' AND r.relation::text NOT IN (SELECT relation FROM meant_to_differ)});
    return;
}

# Returns the statements of a dump of the schema, which has all that pg_cdc has generated. Parentheses are left out,
# since a restore flattens nested conditions.
sub schema_of {
    my ($node, @options) = @_;
    sql($node, 'SELECT cdc_cleanup()');    # which makes the indexes that it needs
    my ($dump, $errors) = run_command([ qw(pg_dump --schema-only --dbname), $node->connstr('postgres'), @options ]);
    croak $errors if $errors;
    $dump =~ s/^(?:--|\\).*\n//mg;
    my @statements = map { s/[\s()]+/ /gr =~ s/^ //r } split /;\n\n/, $dump;

    # The tables of versions keep the release's columns, since a change would rewrite them, and the views read those too.
    for (@statements) {
        s/^(CREATE TABLE \S.*?__(?:current|prior)"?) .*/$1/;
        s/COALESCE (cdc[.]stored_.*?hdr__offsets, \d) , .*?[.]hdr__\w+/$1/g;
        s/ p[.]hdr__(?:lsn|inserted_timestamp|was_current_\w+),//g;
    }

    # Models share the indexes that they give a store, and drop none. Those by which 0.1.0 found a numeric key as text stay.
    return [ grep { !/^CREATE INDEX .*_[0-9a-f]{8}_idx"? ON .*percent ::text/ } @statements ];
}

# Checks the extension's members, and the generated objects, against those of a database that has had the fixture and
# the writes under the current version from the start. The database must have been applied. Options are
# those of pg_dump.
sub check_catalog {
    my ($node, @options) = @_;
    my $definitions = <<~'SQL';
        SELECT name, options - '{call,inputs,state}'::text[], options #> '{state,hierarchies}', options #> '{state,tree_depths}',
               (SELECT jsonb_agg(input - 'call') FROM jsonb_array_elements(options -> 'inputs') input)
        FROM cdc.objects WHERE name ~ '^d[vw][.]' ORDER BY name
        SQL
    state $fresh = do {
        my $new = start_current('fresh');
        load_fixture($new);
        run_file($new, 'writes.sql');
        sql($new, q{SELECT cdc_resume('paused'); SELECT FROM cdc_apply()});
        $new;
    };
    same_lines((map { [ split /\n/, run_file($_, 'members.sql') ] } $node, $fresh), "the extension's members are as new");
    same_lines(schema_of($node, @options), schema_of($fresh, @options), 'the generated objects are as new');
    same_lines((map { [ split /\n/, sql($_, $definitions) ] } $node, $fresh), "the models' definitions are as new");
    my $call = q{SELECT options #>> '{call,arguments,attributes}' FROM cdc.objects WHERE name = 'dv.sat_customer'};
    is(sql($fresh, $call), '{city,tier}', 'a new model keeps its arguments');
    is(sql($node,  $call), '',            'those of an old model are unknown');
    return;
}

# Calls a function that applies everything, and checks the result.
sub check_applied {
    my ($node, $apply) = @_;
    my $versions = 'SELECT hdr__operation, hdr__lsn, hdr__from_timestamp, hdr__to_timestamp, hdr__actor, id, name, biography';
    my $history  = sql($node, digest_of("$versions FROM ods.customer_live_history", 'versions'));
    sql($shop, 'UPDATE stock SET units = units + 1 WHERE id <= 5; SELECT cdc_scan()');
    is(sql($node, q{SELECT state, pending_changes FROM cdc.status WHERE name = 'public_paused'}),
        'paused|2', 'a paused table has stayed so');
    sql($node, q{SELECT cdc_resume('paused')});
    $apply->();

    is(sql($node, <<~'SQL'), "public_disabled|disabled|\npublic_dropped|disabled|", 'all else is streaming');
        SELECT name, state, last_error FROM cdc.status
        WHERE kind <> 'job' AND (state <> 'streaming' OR pending_changes > 0) ORDER BY name
        SQL
    is(sql($node, digest_of("$versions FROM ods.customer_history", 'versions')),
        $history, 'the pending versions have their large values');
    sources_equal($node, 'current view', 'true');
    is(sql($node, q{SELECT name, v.* FROM cdc.status, cdc_verify(name) v WHERE kind <> 'job' AND state <> 'disabled'}),
        '', 'every table and model verifies');
    is(sql($node, q{SELECT sum(value) FROM cdc_query_cube('dw.sales', '{account}', '{amount}') WHERE members = '{gross}'}),
        sql($node, 'SELECT sum(amount) FROM sale'), 'the cube has the sales, by a calculated member');
    is(sql($node, <<~'SQL'), 't', 'the consumer goes on where it was');
        SET ROLE keeper;
        SELECT acknowledged_lsn AS lsn FROM cdc.consumers \gset
        SELECT from_lsn = :lsn + 1 AND to_lsn > from_lsn FROM cdc_next_range('export')
        SQL
    is(sql($node, q{SET ROLE keeper; CALL cdc_run_job('yearly'); SELECT price FROM imported_price WHERE sku = 'coffee'}),
        6, 'the job runs');
    is(sql($node, 'SET ROLE reader; SELECT count(*) FROM ods.customer_live'),
        sql($node, 'SELECT count(*) FROM customer'), 'role_name reads its table');
    is(sql($node, 'SET ROLE reader; SELECT DISTINCT addressee FROM ods.letter_history'),
        'reader', "and only the rows that the source's row security allows");
    is(sql($node, 'SELECT message FROM cdc.error_log'), '', 'no error was logged');
    return;
}

1;
