# How soon a waiting cdc_read has a commit, while the worker applies one large transaction of another table.
package Bench::Workload::Waiting;

use strict;
use warnings;

use Bench::Database qw(loaded_database loaded_rows);
use Bench::Measure qw(alternate);
use Bench::Report qw(absolute commas);
use Bench::Session;

my $PATIENCE_SECONDS = 300;

# Commits a row every 10 ms until the update is applied. Returns the 99th percentile of the reader's delays.
sub delay_during_apply {
    my ($db, $reader, $round) = @_;
    $db->run('update_while_paused');
    my ($ticks, $has_ended, $deadline) = (0, 0, time + $PATIENCE_SECONDS);
    $reader->watch(sub {
        return if $has_ended;
        die "waited $PATIENCE_SECONDS s for the apply\n" if time > $deadline;
        $db->run('resume_customers') if $ticks == 0;
        $has_ended = $db->run('is_update_applied', visits => $round) eq 't';
        $db->run('signal', is_last => $has_ended ? 'true' : 'false');
        $ticks++;
    }, 'read_signals');
    $reader->expect("$ticks|$ticks", 'count_delays');
    return $reader->run('take_delay_percentile');
}

sub beside_apply {
    my $db = loaded_database();
    $db->run('create_signals');
    $db->run('allow_workers', count => 2);
    my $reader = Bench::Session->new($db->database);
    my $delays = alternate(['reader'], sub { delay_during_apply($db, $reader, $_[1]) });
    return absolute(work => 'Commit to a waiting `cdc_read`, 99th percentile, beside an apply of '
            . commas(loaded_rows()) . ' updates', values => $delays->{reader}, unit => 'ms', at_most => 100, aim => 10);
}

return (events_waiting => \&beside_apply);
