# Writers put most entries of the commit log's indexes on their leaves themselves. The indexes must be what the server
# would have made: under concurrent writers, beside cleanup and REINDEX, and after a replay of the WAL.
use strict;
use warnings;

use CdcTest qw(start_node sql views_equal_source);
use Test::More;

my $node = start_node('commit_log', settings => "pg_cdc.background = off\nwal_consistency_checking = btree");
sql($node, 'CREATE EXTENSION amcheck');
sql($node, "CREATE TABLE $_ AS SELECT generate_series(1, 50) id, 0 v; ALTER TABLE $_ ADD PRIMARY KEY (id);"
        . "SELECT cdc_enable_table('$_', retention => '1 microsecond')") for qw(a b c);

sub indexes_are_sound {
    my ($label) = @_;
    return is(sql($node, <<'SQL'), '2', $label);
SELECT count(bt_index_parent_check(indexrelid, heapallindexed => true, rootdescend => true))
FROM pg_index WHERE indrelid = 'cdc.commits'::regclass
SQL
}

my $update = "\\set id random(1, 50)\nUPDATE b SET v = v + 1 WHERE id = :id;\n";
my %writers = (
    'one_table@100'    => $update,
    'three_tables@100' => "BEGIN;\n${update}UPDATE a SET v = v + 1 WHERE id = :id;\n"
        . "UPDATE c SET v = v + 1 WHERE id = :id;\nCOMMIT;\n",
);

sub write_beside {
    my ($label, %others) = @_;
    return $node->pgbench('--no-vacuum --client=4 --transactions=500', 0, [qr{processed: 2000/2000}], [qr/^$/], $label,
        { (map { ("${label}_$_" => $writers{$_}) } keys %writers), %others });
}

write_beside('alone');
indexes_are_sound('after concurrent writers');

# REINDEX locks one index after the other, and so could deadlock with an apply that has read one of them.
write_beside('cleanup', 'clean@1' => "SELECT cdc_apply();\nSELECT cdc_cleanup();\nVACUUM cdc.commits;\n",
    'reindex@1' => "BEGIN;\nLOCK cdc.commits;\nREINDEX TABLE cdc.commits;\nCOMMIT;\n");
indexes_are_sound('after leaves were deleted and the indexes rebuilt under the writers');

$node->stop('immediate');
$node->start;
indexes_are_sound('after a crash');
views_equal_source($node, $_, 'live') for qw(a b c);

done_testing;
