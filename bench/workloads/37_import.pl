# Importing a history that was kept elsewhere.
package Bench::Workload::Import;

use strict;
use warnings;

use Bench::Database qw(empty_database);
use Bench::Measure qw(alternate peak_memory);
use Bench::Options qw(scaled);
use Bench::Report qw(absolute commas compare);
use Bench::Session;

my $VERSIONS = 5;
my $WORK_MEM = 4;

sub import_history {
    my $keys = scaled(200_000);
    my $rows = $keys * $VERSIONS;
    my $db = empty_database();
    $db->run($_, table => 'customers', rows => $keys, versions => $VERSIONS)
        for qw(create_table insert_rows create_snapshot freeze);
    my $times = alternate([qw(plain pg_cdc)], sub {
        my ($side) = @_;
        $db->run("prepare_${side}_import");
        return $db->timed_expect($rows, "${side}_import");
    });
    $db->expect("$keys|" . $keys * ($VERSIONS - 1), 'scan_first_day');
    compare(work => 'Import of ' . commas($rows) . ' versions', baseline => 'INSERT … SELECT into an indexed table',
        values => $times->{pg_cdc}, base => $times->{plain}, at_most => 3, aim => 1.5);

    $db->run('prepare_pg_cdc_import');
    my $session = Bench::Session->new($db->database);
    my ($before) = peak_memory($session, 'use_work_mem', megabytes => $WORK_MEM);
    my ($peak, $imported) = peak_memory($session, 'pg_cdc_import');
    die "the import made $imported versions, not $rows\n" if $imported != $rows;
    return absolute(work => '… private memory', baseline => "beyond `work_mem`, $WORK_MEM MB", unit => 'MB',
        values => [ $peak - $before - $WORK_MEM ], at_most => 20, aim => 10);
}

return (history_import => \&import_history);
