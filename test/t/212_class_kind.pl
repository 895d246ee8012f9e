# A kind of summary that an operator class brings, with operators of its own and
# perhaps no order. Every query is compared with a sequential scan.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib "$FindBin::RealBin/../lib";

use Test::More;
use ZonemapTest qw(sql start_node);

my $node = start_node('main');
sql($node, 'CREATE EXTENSION zonemap_kind_test');

sub through
{
	my ($helper, $query) = @_;
	return sql($node, "SELECT $helper(\$\$$query\$\$)");
}

sub zones_read
{
	my ($condition) = @_;
	return sql($node, "SELECT zones_read('t', \$\$$condition\$\$)");
}

# A page holds 22 rows. Each 100 pages have one of the bits 0 to 9, and every
# other row has bit 20. So that the tree has levels, a zone is one page.
sub insert_pages
{
	my ($from, $to) = @_;
	return 'INSERT INTO t SELECT n, (1 << n / 2200) | (n % 2 << 20)'
	  . " FROM generate_series($from * 22, $to * 22 - 1) n;";
}

for my $class (qw(bits_ops ordered_bits_ops))
{
	is( sql($node,
			"SELECT amvalidate(oid) FROM pg_opclass WHERE opcname = '$class'"),
		't', "$class is valid");

	sql($node,
			'DROP TABLE IF EXISTS t; CREATE TABLE t (n int, flags int) WITH (fillfactor = 10);'
		  . insert_pages(0, 500)
		  . "CREATE INDEX t_map ON t USING zonemap (flags $class, n) WITH (pages_per_zone = 1, rollups = off);"
		  . insert_pages(500, 1000)
		  . 'INSERT INTO t SELECT -1, NULL FROM generate_series(1, 22);'
		  . q{ANALYZE t; SELECT zonemap_verify('t_map')});

	is(zones_read('flags &? 2'), 100, "$class: built zones are pruned");
	is(zones_read('flags &? 256'), 100, "$class: inserted zones are pruned");
	sql($node, q{VACUUM t; SELECT zonemap_verify('t_map')});

	for my $case (
		[ '4 &? flags', 100 ],
		[ 'flags &? 4096', 0 ],
		[ 'flags &? (SELECT 6)', 200 ],
		[ 'flags &? (SELECT NULL::int)', 0 ],
		[ 'flags &? (1 << 20)', 1000 ],
		[ q{flags &? ANY ('{1, NULL, 512}')}, 200 ],
		[ q{flags &? ALL ('{3, 6}')}, 100 ],
		[ 'flags &? ANY (ARRAY(SELECT (i << 21) | 8 FROM generate_series(1, 100) i))', 100 ],
		[ 'flags &? 1 AND n < 220', 10 ],
		[ 'flags &? 1 OR flags IS NULL', 101 ],
		[ 'flags &? 1 OR n = 11000', 101 ],
		[ 'flags &? 3 AND flags &! 1', 200 ],
		[ 'flags &? 3 AND NOT flags &? 1', 200 ])
	{
		is(zones_read($case->[0]), $case->[1], "$class: $case->[0]");
	}

	like(
		through('by_bitmap', "SELECT n FROM t WHERE flags &? $_"),
		qr/^2200 rows; bitmap$/, "$class: a bitmap for $_"
	) for '16', q{ANY ('{16, 4096}')};
	cmp_ok(
		sql($node, <<~'SQL'), '<', 10, "$class: inner entries prune too");
		SET enable_seqscan = off; SET zonemap.enable = off;
		SELECT (n->'Shared Hit Blocks')::int + (n->'Shared Read Blocks')::int
		FROM plan_nodes('SELECT n FROM t WHERE flags &? 4096') n
		WHERE n->>'Node Type' = 'Bitmap Index Scan'
		SQL
	cmp_ok(sql($node, q{SELECT pg_relation_size('t_map') / 8192}),
		'>=', 10, "$class: the index has more pages than that");

	like(
		through('by_node',
			'SELECT m, n FROM (VALUES (1), (32), (NULL)) v(m) JOIN t ON flags &? m'),
		qr/^4400 rows; Zonemap Scan read 200 /,
		"$class: a join prunes for each outer row");
	like(
		through('by_node', 'SELECT count(*), sum(flags), count(flags) FROM t'),
		qr/Zonemap Aggregate read 0 /,
		"$class: aggregates come from the index");

	like(
		through('by_node', 'SELECT count(*), sum(n), min(n) FROM t WHERE flags &? 6'),
		qr/Zonemap Aggregate read 0 of 1001, summarized 200/,
		"$class: zones whose rows all pass are summarized");

	for my $query (
		'SELECT count(*) FROM t WHERE flags &? (1 << 20) AND n < 500',
		'SELECT count(*) FROM t WHERE flags &! 1',
		'SELECT min(flags), max(flags) FROM t',
		'SELECT flags, count(*) FROM t GROUP BY 1',
		'SELECT flags FROM t ORDER BY flags DESC LIMIT 30',
		'SELECT n FROM t WHERE flags &? 64 ORDER BY n LIMIT 3',
		'SELECT n FROM t WHERE flags = 4 OR flags > 1049000')
	{
		my $how = through('by_node', $query);
		like($how, qr/^[1-9]\d* rows/, "$class: $query ($how)");
	}

	is( sql($node, <<~'SQL'), '1048578|2', "$class: zonemap_zones prints the kind");
		SELECT fields->'flags'->'or', fields->'flags'->'and'
		FROM zonemap_zones('t_map') WHERE zone = 100
		SQL
	is( sql($node, <<~'SQL'),
		SELECT min, min_exact, nulls FROM zonemap_stats('t_map') WHERE column_name = 'flags'
		SQL
		$class eq 'bits_ops' ? '|f|22' : '1|t|22',
		"$class: zonemap_stats has a minimum only if there is an order");
	is(sql($node, q{SELECT count(*) FROM zonemap_advise('t')}),
		2, "$class: zonemap_advise covers both columns");

	sql($node, 'UPDATE t SET flags = 4096 WHERE n = 50');
	is(zones_read('flags &? 4096'), 1, "$class: an update widens every level");
	sql($node,
		q{DELETE FROM t WHERE n = 50; VACUUM (INDEX_CLEANUP ON) t; SELECT zonemap_verify('t_map')});
	is(zones_read('flags &? 4096'), 0, "$class: VACUUM narrows them again");
}

is( ($node->psql('postgres', 'CREATE INDEX ON t USING zonemap (flags bits_ops) WITH (pages_per_zone = 1)'))[2],
	q{}, 'a column with no order is not said to prune little');
is( through('error_of', 'CREATE INDEX ON t USING zonemap (flags reserved_id_ops)'),
	'42P17 kind of summary "bits" has invalid id 32767 (with a hint)',
	'an id that belongs to zonemap is refused');

$node->stop;
done_testing();
