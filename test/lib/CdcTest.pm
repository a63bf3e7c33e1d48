# What the TAP tests of pg_cdc share. Everything works in the database "postgres".
package CdcTest;

use strict;
use warnings;

use Carp qw(croak);
use Exporter qw(import);
use File::Copy qw(copy);
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils ();
use Test::More;

our @EXPORT_OK = qw(start_node restart sql has_outside_data dataset load_dataset wait_until_applied same_rows
    views_equal_source verifies);

# Starts a server with the extension created. Options: preload => 1, settings => 'lines for postgresql.conf',
# init => [arguments for the node's init method], and install_path => 'another installation of PostgreSQL'.
sub start_node {
    my ($name, %options) = @_;
    my $node = PostgreSQL::Test::Cluster->new($name, install_path => $options{install_path});
    $node->init(extra => ['--encoding=UTF8', '--locale=C'], @{ $options{init} // [] });

    my @settings = ("timezone = 'UTC'", 'max_prepared_transactions = 16', 'log_statement = none');
    push @settings, "shared_preload_libraries = 'pg_cdc'" if $options{preload};
    $node->append_conf('postgresql.conf', join "\n", @settings, $options{settings} // ());
    $node->start;
    sql($node, 'CREATE EXTENSION pg_cdc');
    return $node;
}

# `pg_ctl restart` would bypass the script that preloads the sanitizers.
sub restart {
    my ($node) = @_;
    $node->stop;
    $node->start;
    return;
}

# Runs statements and returns their output. Dies on an error.
sub sql {
    my ($node, $statements) = @_;
    return $node->safe_psql('postgres', $statements);
}

# Whether the folder $PG_CDC_DATA has an outside data set of this name.
sub has_outside_data {
    my ($name) = @_;
    return $ENV{PG_CDC_DATA} && -f "$ENV{PG_CDC_DATA}/$name/load.sql";
}

# Returns a folder with the load.sql of a data set: the outside one, or else the generated one that takes its place.
sub dataset {
    my ($name) = @_;
    return "$ENV{PG_CDC_DATA}/$name" if has_outside_data($name);
    my $folder = PostgreSQL::Test::Utils::tempdir();
    copy("test/fixtures/generated/$name.sql", "$folder/load.sql") or croak "no data set '$name': $!";
    return $folder;
}

sub load_dataset {
    my ($node, $folder) = @_;
    sql($node, "\\cd '$folder'\n\\i load.sql");
    return;
}

# Waits until the background worker has left nothing pending for any table or model that it looks after.
sub wait_until_applied {
    my ($node) = @_;
    my $behind = q{FROM cdc.status s WHERE kind <> 'job' AND state NOT IN ('paused', 'disabled')
                   AND (state <> 'streaming' OR pending_changes > 0)};
    $node->poll_query_until('postgres', "SELECT NOT EXISTS (SELECT $behind)")
        or croak "the worker has not caught up:\n" . sql($node, "SELECT to_json(s) $behind");
    return;
}

# Checks that two queries give the same multiset of rows in one snapshot. Rows are compared as text, because
# not every type has an equality.
sub same_rows {
    my ($node, $got, $expected, $label) = @_;
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    return is(sql($node, <<~"SQL"), '', $label);
        WITH got AS (SELECT ROW(r.*)::text FROM ($got) r), expected AS (SELECT ROW(r.*)::text FROM ($expected) r)
        (SELECT 'unexpected', * FROM (TABLE got EXCEPT ALL TABLE expected) d LIMIT 5)
        UNION ALL
        (SELECT 'missing', * FROM (TABLE expected EXCEPT ALL TABLE got) d LIMIT 5)
        SQL
}

# Checks a table against its views in the default task: those named by their suffixes, or else live and current.
sub views_equal_source {
    my ($node, $table, @suffixes) = @_;
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    my $columns = sql($node, <<~"SQL");
        SELECT string_agg(quote_ident(attname), ', ' ORDER BY attnum) FROM pg_attribute
        WHERE attrelid = '$table'::regclass AND attnum > 0 AND NOT attisdropped
        SQL
    for my $suffix (@suffixes ? @suffixes : qw(live current)) {
        my $view = "ods.${table}_$suffix";
        same_rows($node, "SELECT $columns FROM $view", "TABLE $table", "$view equals its source");
    }
    return;
}

# Checks that cdc_verify finds nothing wrong with a table or a model.
sub verifies {
    my ($node, $name) = @_;
    local $Test::Builder::Level = $Test::Builder::Level + 1;
    return is(sql($node, "SELECT * FROM cdc_verify('$name') LIMIT 5"), '', "cdc_verify('$name') is clean");
}

1;
