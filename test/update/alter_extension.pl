# A server of the earlier release gets the new library, works on the old catalog, and is then updated.
use strict;
use warnings;

use lib 'test/update';
use CdcTest qw(sql);
use PostgreSQL::Test::Cluster;
use Release qw(start_release contents reads_as check_writes check_catalog check_applied);
use Test::More;

my $release  = start_release();
my $contents = contents($release);
$release->stop;
$release->backup_fs_cold('data');

my $node = PostgreSQL::Test::Cluster->new('updated');
$node->init_from_backup($release, 'data');
$node->start;

my $is_current = q{SELECT installed_version = default_version FROM pg_available_extensions WHERE name = 'pg_cdc'};
is(sql($node, $is_current), 'f', 'the catalog is older than the library');
reads_as($node, $contents, 'as under the old library');
check_writes($node);
is(sql($node, 'SET ROLE pg_monitor; SELECT name, state FROM cdc.status'),
    sql($node, 'SELECT name, state FROM cdc.status'), 'a monitor sees the status already');
$contents = contents($node);

is(sql($node, <<'SQL'), 'commits', 'default privileges open no new table of the catalog, and an earlier grant stays');
BEGIN;
CREATE ROLE analyst;
GRANT SELECT ON cdc.commits TO analyst;
ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO analyst;
ALTER EXTENSION pg_cdc UPDATE;
SELECT relname FROM pg_extension, pg_class c WHERE c.oid = ANY (extconfig) AND has_table_privilege('analyst', c.oid, 'SELECT');
ROLLBACK;
SQL

# What grows with the history: the tables of stores and models and the commit log, with their indexes and TOAST tables.
sql($node, <<'SQL');
CREATE SCHEMA test_internal;
CREATE TABLE test_internal.history AS
WITH heap AS (SELECT oid, reltoastrelid FROM pg_class
              WHERE relkind = 'r' AND (oid IN (SELECT relation FROM cdc.relations WHERE role !~ 'source|partition')
                                       OR oid = 'cdc.commits'::regclass)),
     storage AS (SELECT oid FROM heap UNION SELECT reltoastrelid FROM heap)
SELECT oid::regclass AS relation, relfilenode FROM pg_class
WHERE oid IN (TABLE storage UNION SELECT indexrelid FROM pg_index WHERE indrelid IN (TABLE storage))
SQL
is(sql($node, q{SELECT count(*) FROM test_internal.history WHERE relation::text ~ '[.](customer__(changes|current|prior)|fact_sale)$'}),
    4, 'stores and models are watched');

# The statistics of a transaction leave out what parallel workers do.
is(sql($node, <<'SQL'), '', 'the update reads and writes no row of the history');
SET max_parallel_workers = 0;
BEGIN;
ALTER EXTENSION pg_cdc UPDATE;
SELECT relation, touched
FROM test_internal.history,
     LATERAL (SELECT pg_stat_get_xact_tuples_returned(relation) + pg_stat_get_xact_tuples_fetched(relation) +
                     pg_stat_get_xact_tuples_inserted(relation) + pg_stat_get_xact_tuples_updated(relation) +
                     pg_stat_get_xact_tuples_deleted(relation)) s(touched)
WHERE touched > 0;
COMMIT;
SQL
is(sql($node, 'SELECT relation FROM test_internal.history WHERE relfilenode IS DISTINCT FROM pg_relation_filenode(relation)'),
    '', 'and rewrites none of its files');
sql($node, 'DROP TABLE test_internal.history; DROP SCHEMA test_internal');

is(sql($node, $is_current), 't', 'the catalog is current');
reads_as($node, $contents, 'as before the update');
check_applied($node, sub { sql($node, 'SELECT FROM cdc_apply()') });
check_catalog($node);

done_testing();
