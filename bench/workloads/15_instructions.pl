# What capture adds to a one-row transaction, in instructions, which don't vary with the machine's speed.
package Bench::Workload::Instructions;

use strict;
use warnings;

use File::Temp;

use Bench::Report qw(compare);
use Bench::Statements qw(statement);

my $ROWS = 20_000;
my $TRANSACTIONS = 1000;
my $WARM_UP = 200;
my $KEY_STEP = 7919;

sub script {
    my @statements = @_;
    my $file = File::Temp->new;
    print {$file} map { s/\s*\z/\n\n/r } @statements;
    close $file;
    return $file;
}

# The instructions of a server that starts, runs some transactions and stops.
sub count {
    my ($side, $transactions) = @_;
    my @setup = ('create_common_objects', 'create_table', 'insert_rows', "attach_$side", 'settle_table');
    my @files = (
        script(map { split /(?<=;)\n/, statement($_, table => 'customers', rows => $ROWS) } @setup),
        script(statement('prepare_one_row'),
            (map { statement('execute_one_row', id => 1 + $_ * $KEY_STEP % $ROWS) } 1 .. $transactions),
            $side eq 'pg_cdc' ? statement('require_last_change', id => 1 + $transactions * $KEY_STEP % $ROWS) : ()));
    open my $output, '-|', 'scripts/count-instructions', @files or die "count-instructions: $!\n";
    my $instructions = <$output>;
    close $output or die "count-instructions failed\n";
    return $instructions;
}

# The difference of two runs leaves out the start, the stop and the filling of caches.
sub per_transaction {
    my ($side) = @_;
    my $fixed = count($side, $WARM_UP);
    return (count($side, $WARM_UP + $TRANSACTIONS) - $fixed) / $TRANSACTIONS;
}

sub one_row {
    my %instructions = map { $_ => [ per_transaction($_) ] } qw(plain pg_cdc);
    return compare(work => 'One-row UPDATE transaction, in instructions', baseline => 'no capture', unit => 'instr.',
        values => $instructions{pg_cdc}, base => $instructions{plain}, at_most => 1.35, aim => 1.2);
}

return (capture_instructions => \&one_row);
