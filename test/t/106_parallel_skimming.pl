# Workers leave leaves of the zone tree unread as a lone process does, and give each row once.
# This is no SQL test because it needs a table that VACUUM has made wholly visible.
use strict;
use warnings FATAL => 'all';

use Test::More;
use ZonemapTest qw(sql start_node);

my $node = start_node(
	'main', join "\n",
	'parallel_setup_cost = 0', 'parallel_tuple_cost = 0', 'min_parallel_table_scan_size = 0',
	'parallel_leader_participation = off', 'enable_seqscan = off', 'enable_bitmapscan = off',
	'zonemap.enable_rollups = off');

# 6,000 pages of 20 rows.  "most" is 1 on all but 600 of them.
sql($node, q{
	CREATE TABLE readings (n int, most int, value int, pad char(350) DEFAULT '');
	INSERT INTO readings SELECT n, n % 2 * (n / 20 % 10 > 0)::int, n * 7919 % 1000 FROM generate_series(0, 119999) n;
	VACUUM ANALYZE readings;
	CREATE INDEX ON readings USING zonemap (n) INCLUDE (most, value) WITH (pages_per_zone = 1);});

for my $change (
	'SELECT',
	'DELETE FROM readings WHERE n % 2500 = 1; UPDATE readings SET most = 1, value = -1 WHERE n % 3000 = 2')
{
	sql($node, $change);
	for my $query ('SELECT count(*), sum(value) FROM readings WHERE most = 1',
		'SELECT n, value FROM readings WHERE most = 1 AND value < 500')
	{
		my ($workers, $skipped, $stored) = split /\|/, sql($node, qq{
			SELECT sum((n->'Workers Launched')::int), sum((n->'Zones Skipped')::int), sum((n->'Pages From Stripes')::int)
			FROM plan_nodes('$query') n});

		cmp_ok($workers, '>', 0, "$query: has workers");
		cmp_ok($stored, '>', 5400, '... which read stripes');
		cmp_ok($skipped, '<', 450, '... and leave many zones unjudged');

		# A cursor would have no workers.
		is(sql($node, "CREATE TEMP TABLE got AS $query; SELECT answer('TABLE got') = sequential_answer('$query')"),
			't', '... with the answer of a sequential scan');
	}
}

done_testing();
