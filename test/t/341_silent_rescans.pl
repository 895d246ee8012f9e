# Our nodes take up new parameters below a node that does not say that they have
# changed, as the server's scans do. The module zonemap_rescan_test has such a node.
use strict;
use warnings FATAL => 'all';

use Test::More;
use ZonemapTest qw(sql start_node);

my $node = start_node('main', "max_parallel_workers_per_gather = 0\nenable_memoize = off\nenable_sort = off");

sql($node, q{
	CREATE TABLE wrapped AS
		SELECT n, timestamp '2026-01-01' + n * interval '1 minute' AS ts FROM generate_series(1, 20000) n;
	CREATE INDEX ON wrapped USING zonemap (n) INCLUDE (ts);
	VACUUM ANALYZE wrapped;});

# Each condition is costly enough to be kept from one search to the next.
for (
	[ 'Scan', 'n = ANY (ARRAY[g, g + 1]) OFFSET 0' ],
	[ 'Scan', q{n BETWEEN g AND g + 1 AND date_trunc('year', ts) = '2026-01-01' OFFSET 0} ],
	[ 'Ordered Scan', q{n >= g AND date_trunc('year', ts) = '2026-01-01' ORDER BY n LIMIT 2} ])
{
	my ($kind, $condition) = @{$_};
	my $load = q{LOAD 'zonemap'; LOAD 'zonemap_rescan_test'; SET enable_seqscan = off; SET enable_bitmapscan = off;};
	my $query = "SELECT array_agg(n) FROM generate_series(100, 300, 100) g, LATERAL (SELECT n FROM wrapped WHERE $condition) s";

	like(sql($node, "$load EXPLAIN $query"), qr/\(Wrapper\).*\n.*\(Zonemap $kind\)/, "our node is wrapped for $condition");
	is(sql($node, "$load $query"), '{100,101,200,201,300,301}', 'and each search has its own rows');
}

done_testing();
