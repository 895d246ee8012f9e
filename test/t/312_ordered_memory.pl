# An ordered scan stays within work_mem, give or take a row, even where one page
# holds many values that are huge once decompressed.
use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use Test::More;
use ZonemapTest qw(sql start_node);

plan skip_all => 'this needs Linux' unless $^O eq 'linux';

my $node = start_node('wide', 'work_mem = 4MB');

# 60 values of 2 MB have their pointers on the first page.
sql($node, q{
	CREATE TABLE wide (id int, doc text COLLATE "C");
	INSERT INTO wide
	SELECT n, lpad(n::text, 8, '0') || repeat('x', CASE WHEN n <= 60 THEN 2000000 ELSE 0 END)
	FROM generate_series(1, 5000) n;
	CREATE INDEX ON wide USING zonemap (doc, (doc || '.'));
	VACUUM ANALYZE wide;});

for my $order ('doc', 'doc DESC', q{doc || '.'})
{
	my $query = "SELECT id FROM wide WHERE id <= 60 ORDER BY $order LIMIT 3";
	my $peak = q{SELECT substring(pg_read_file('/proc/self/status') FROM 'VmHWM:\s*(\d+)');};
	my ($before, @rest) = split /\n/, sql($node,
		"SET enable_seqscan = off; $peak EXPLAIN (ANALYZE, COSTS OFF) $query; $peak");
	my $grown_mb = (pop(@rest) - $before) / 1024;

	like("@rest", qr/Zonemap Ordered Scan/, "the node sorts by $order");
	cmp_ok($grown_mb, '<', 60, 'in far less memory than the page\'s 120 MB');
	like(sql($node, "SELECT by_node(\$q\$$query\$q\$)"), qr/^3 rows/, 'and rightly');
}

done_testing();
