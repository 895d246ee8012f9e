# Random tables, histories and queries: every plan answers as a sequential scan.
use strict;
use warnings FATAL => 'all';

use File::Basename qw(dirname);
use IPC::Run;
use Test::More;
use ZonemapTest qw(scale seed start_node);

my $node = start_node('differential', 'max_prepared_transactions = 1');
my $report;

local @ENV{qw(PGHOST PGPORT PGDATABASE)} =
  ($node->host, $node->port, 'postgres');
my $agreed = IPC::Run::run(
	[
		$^X, dirname(__FILE__) . '/../differential/run',
		'--seed' => seed(),
		'--rounds' => int(40 * scale())
	],
	'>', \$report);

if (ok($agreed, 'every answer is right'))
{
	note $report;
	like($report, qr/^ *\d{2,} \Q$_\E$/m, "ran at least ten times: $_")
	  for 'Bitmap Index Scan',
	  (map { "Zonemap Scan, $_" } 'skipped zones', 'parallel', 'parameterized'),
	  (map { "Zonemap Ordered Scan, $_" } 'skipped zones', 'spilled'),
	  (map { "Zonemap Aggregate, $_" } 'skipped zones', 'used summaries');
}
else
{
	diag $report;
}

done_testing();
