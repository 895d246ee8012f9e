# Random tables, histories and queries: every plan answers as a sequential scan,
# raises no error of its own, and shows no hidden row to a function.
use strict;
use warnings FATAL => 'all';

use File::Basename qw(dirname);
use IPC::Run;
use List::Util qw(max sum0);
use PostgreSQL::Test::Utils qw(slurp_file);
use Test::More;
use ZonemapTest qw(scale seed start_node);

# With the default seed and scale. It is a few above the count, which varies with the server's release.
my $most_excused = 40;

# Only the log tells whether a build had workers.
my $node = start_node('differential', "max_prepared_transactions = 1\nlog_min_messages = debug1");
my $report;

local @ENV{qw(PGHOST PGPORT PGDATABASE)} =
  ($node->host, $node->port, 'postgres');

# Runs the tester, and leaves what it printed in $report.
sub agrees
{
	my ($name, $rounds, @options) = @_;
	my $agreed = IPC::Run::run(
		[
			$^X, dirname(__FILE__) . '/../differential/run',
			'--seed' => seed(),
			'--rounds' => int($rounds * scale()),
			@options
		],
		'>', \$report);

	ok($agreed, $name) ? note $report : diag $report;
	return $agreed;
}

sub excused { return sum0($report =~ /^ *(\d+) excused: /mg); }

if (agrees('every answer is right', 40))
{
	like($report, qr/^ *\d{2,} \Q$_\E$/m, "ran at least ten times: $_")
	  for 'Bitmap Index Scan',
	  (map { "Zonemap Scan, $_" } 'skipped zones', 'by the locator', 'parallel', 'parameterized'),
	  (map { "Zonemap Ordered Scan, $_" } 'skipped zones', 'by the locator', 'parameterized', 'spilled'),
	  (map { "skipping, with $_" } 'SELECT DISTINCT', 'DISTINCT ON', 'min or max by group', 'declared order'),
	  (map { "Zonemap Aggregate, $_" } 'skipped zones', 'by the locator', 'used summaries', 'used rollups'),
	  (map { "from rollups, with $_" } 'GROUP BY', 'FILTER', 'expression of categories'),
	  (map { "in the locator's order, with $_" } (
		'NULLs moved', 'mixed directions', 'declared order', 'fixed prefix', 'several prefixes',
		'keyset by a row comparison', 'keyset by OR', 'LATERAL for a prefix',
		'min or max for a prefix', 'cursor', 'row policy')),
	  'B-tree scan', 'keys that took the distinct values';

	like($report, qr/^ *\d{3,} \Q$_\E$/m, "ran at least a hundred times: $_")
	  for map { "Zonemap Aggregate, $_" } 'used stripes', 'used stripes and the heap', 'used stripes under a filter';
	like($report, qr/^ *\d{2,} \Q$_\E$/m, "ran at least ten times: $_")
	  for (map { "from stripes, with $_" } (
		'workers', 'workers on partitions', 'small work_mem', 'GROUP BY', 'FILTER', 'row policy',
		'stripes=on', 'stripes=auto', 'small segments', 'default segments', 'large zones',
		'decimals of one scale', 'decimals of mixed scales', 'floats in quarters', 'floats in short decimals',
		'formula as a condition')),
	  (map { "stripe columns $_" } 'that lack pages', 'with changed pages',
		map { "encoded as $_" } qw(packed decimal dictionary)),
	  'Zonemap Aggregate, parallel', 'with stripes=off';
	cmp_ok(scalar(() = slurp_file($node->logfile) =~ /zonemap build launched [1-9]/g), '>=', 5, 'workers built indexes');

	# A feature is counted only when a zonemap helped to answer the query.
	like($report, qr/^ *\d+ \Q$_\E$/m, "exercised: $_")
	  for 'builds over old versions that fail', 'keys built', 'keys that were refused',
	  'Zonemap Aggregate, used stripes and rollups', (map { "from stripes, with $_ values" } qw(long distinct)),
	  (map { "stripe columns encoded as $_" } qw(plain omitted)),
	  (map { "from summaries, with $_" } (
		'extract', 'to_char', 'epoch arithmetic', 'integer division',
		'constant input', 'widening cast', 'coalesce', 'CASE', 'condition as input',
		'SELECT DISTINCT', 'count(DISTINCT)', 'grouping sets')),
	  map { "with $_" } (
		'rival B-tree', 'temporary table', 'ON COMMIT DELETE ROWS',
		'cursor', 'SCROLL cursor', 'self-join', 'Hash Join', 'Merge Join',
		'failing argument', 'failing outer argument',
		(map { "$_ date_bin or date_trunc" } qw(extreme invalid)),
		(map { "long $_" } 'IN', 'NOT IN', 'ANY', 'ALL', 'row-valued IN', 'OR'),
		'long list under rescans', 'negated row comparison', 'range value', 'containment', 'boxes and points',
		map { ("row policy, function in $_", "barrier view, function in $_") }
		  'a condition', 'a sort key', 'a group key', 'an aggregate');

	# A change that makes more statements fail must not hide behind the excuses.
	my $most = seed() == 1 && scale() == 1 ? $most_excused : 4 * $most_excused * max(scale(), 1);
	cmp_ok(excused(), '<=', $most, 'no more errors are excused than before');
}

if (agrees('every answer to a join is right', 10, '--joins'))
{
	like($report, qr/^ *\d{2,} with \Q$_\E$/m, "ran at least ten times: $_")
	  for 'JOIN', 'LEFT JOIN', 'LEFT JOIN to the large table', 'FULL JOIN', 'IN', 'EXISTS', 'NOT EXISTS',
	  'large table inside a semi join', 'IS NULL above an outer join', 'rescanned join', 'empty small side',
	  'several small tables', 'the same small table twice', 'chain of small tables',
	  'composite key', 'decimal key', 'text key', 'key cast to text', 'no equality', 'cross-side condition',
	  'series by range', 'series by date_trunc', 'HAVING', 'view', 'subquery', 'no aggregate', 'partitions',
	  'DISTINCT aggregate', 'grouping sets', 'variance', 'input times a small column',
	  (map { "$_ a small column" } 'FILTER on', 'CASE on', 'aggregate of'),
	  (map { "$_ that is not NULL for a NULL row" } 'input', 'group key'),
	  'WITH query', 'condition on no table', 'FILTER that guards a division', 'column that depends on a key',
	  'input that fails on rows that do not join', 'recording input';

	like($report, qr/^ *\d{2,} Zonemap Aggregate, under a join$/m, 'aggregates ran under joins at least ten times');
	like($report, qr/^ *\d{2,} Zonemap (Scan|Aggregate), given keys$/m, 'nodes were given keys at least ten times');

	like($report, qr/^ *\d+ from stripes, with \Q$_\E$/m, "exercised on stripes: $_")
	  for map { ("failing expression behind $_", "recording expression behind $_") } qw(WHERE FILTER CASE DELETE);

	cmp_ok(excused(), '<=', seed() == 1 && scale() == 1 ? 0 : 5 * max(scale(), 1), 'errors in joins are hardly ever excused');
}

done_testing();
