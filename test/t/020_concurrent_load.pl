# Writers, VACUUM and refresh at once, with readers on a primary and a standby.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib "$FindBin::RealBin/../lib";

use PostgreSQL::Test::Utils;
use Test::More;
use ZonemapTest
  qw(agrees create_events scale sql start_load start_node start_standby);

my $primary = start_node('primary', undef, allows_streaming => 1);
create_events($primary, 3000);

# With no feedback, the primary seals and narrows under the standby's snapshots.
my $standby = start_standby($primary, 'max_standby_streaming_delay = -1');

my $time = '--time=' . 6 * scale();
my %loads = (
	'writers' =>
	  start_load($primary, { write => 1 }, $time, '--client=3', '--rate=150'),
	'sealers' =>
	  start_load($primary, { maintain => 1 }, $time, '--client=2', '--rate=30'),

	# Its pauses give VACUUM the chance to truncate.
	"the primary's reader" =>
	  start_load($primary, { read => 1 }, $time, '--rate=25'),

	# A reader that holds a pin against replay can be cancelled.
	"the standby's reader" =>
	  start_load($standby, { read => 1 }, $time, '--max-tries=100'));

for my $name (sort keys %loads)
{
	my ($succeeded, $output) = $loads{$name}->();

	note $output;
	ok($succeeded, "$name met no error") or diag $output;
	like($output, qr/actually processed: [1-9]/, "$name made progress");
}

unlike(slurp_file($primary->logfile), qr/deadlock/, 'there was no deadlock');
ok($_->log_contains(qr/LOG:  answered from seals/),
	'the ' . $_->name . ' used seals meanwhile')
  for $primary, $standby;
$primary->wait_for_catchup($standby);
agrees($_, 'events', 'in the end, the ' . $_->name . ' agrees')
  for $primary, $standby;

done_testing();
