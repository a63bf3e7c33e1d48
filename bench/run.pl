# Runs the workloads in bench/workloads against the server that the environment names; see bench/README.md.
use strict;
use warnings;

use FindBin qw($Bin);
use lib "$Bin/lib";

use Bench::Database qw(administer drop_scratch_databases);
use Bench::Report qw(heading failure progress);
use Bench::Statements qw(load_statements);

load_statements($_) for glob "$Bin/sql/*.sql";

# Each file returns pairs of a name and the code to run.
my @workloads;
for my $file (sort glob "$Bin/workloads/*.pl") {
    my @pairs = do $file;
    die "$file: ", $@ || $!, "\n" if @pairs < 2;
    push @workloads, [ splice @pairs, 0, 2 ] while @pairs;
}

my $only = $ENV{ONLY} || '.';
my @chosen = grep { $_->[0] =~ /$only/ } @workloads;
die "no workload matches '$only'; there are: @{[ map { $_->[0] } @workloads ]}\n" if !@chosen;

local $SIG{PIPE} = 'IGNORE';
STDOUT->autoflush(1);
heading();
administer('touch_buffers');

my $failures = 0;
for my $workload (@chosen) {
    my ($name, $code) = @$workload;
    my $start = time;
    progress($name);
    if (!eval { $code->(); 1 }) {
        failure($name, $@);
        $failures++;
    }
    drop_scratch_databases();
    progress("$name took " . (time - $start) . ' s');
}
exit($failures ? 1 : 0);
