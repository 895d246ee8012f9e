# An ordered scan stays within work_mem, give or take a row, whether the zones or
# the locator give its order.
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
	CREATE INDEX wide_ix ON wide USING zonemap (doc, (doc || '.')) WITH (locator = off);
	VACUUM ANALYZE wide;});

sub sorts_wide_values
{
	my ($order, $found_by) = @_;
	my $query = "SELECT id FROM wide WHERE id <= 60 ORDER BY $order LIMIT 3";
	my $peak = q{SELECT substring(pg_read_file('/proc/self/status') FROM 'VmHWM:\s*(\d+)');};
	my ($before, @rest) = split /\n/, sql($node,
		"SET enable_seqscan = off; $peak EXPLAIN (ANALYZE, COSTS OFF) $query; $peak");
	my $grown_mb = (pop(@rest) - $before) / 1024;

	like("@rest", qr/Zonemap Ordered Scan.*Found By: $found_by/,
		"the node sorts by $order, from the $found_by");
	cmp_ok($grown_mb, '<', 60, 'in far less memory than the page\'s 120 MB');
	like(sql($node, "SELECT by_node(\$q\$$query\$q\$)"), qr/^3 rows/, 'and rightly');
	return;
}

sorts_wide_values($_, 'zones') for 'doc', 'doc DESC', q{doc || '.'};
sql($node, 'DROP INDEX wide_ix; CREATE INDEX ON wide USING zonemap (doc)');
sorts_wide_values($_, 'locator') for 'doc', 'doc DESC';

# Many rows in no order. Half belong to tenant 0, and the rest to 20 others.
# most_kb_held() goes through a query's rows, and gives the most memory that the
# backend has gained at any of its stops.
sql($node, q{
	CREATE TABLE narrow AS
	SELECT n % 2 * (1 + n / 2 % 20) AS tenant, n::int8 * 7919 % 80021 AS at
	FROM generate_series(1, 80000) n;
	CREATE INDEX ON narrow USING zonemap (tenant, at);
	VACUUM ANALYZE narrow;

	CREATE FUNCTION kb_held() RETURNS numeric LANGUAGE sql
		AS 'SELECT sum(total_bytes) / 1024 FROM pg_backend_memory_contexts';
	CREATE FUNCTION most_kb_held(query text) RETURNS int LANGUAGE plpgsql AS $$
	DECLARE
		walk refcursor;
		before numeric;
		most int := 0;
	BEGIN
		OPEN walk NO SCROLL FOR EXECUTE query;
		before := kb_held();
		LOOP
			MOVE FORWARD 1999 FROM walk;
			EXIT WHEN NOT FOUND;
			most := greatest(most, kb_held() - before);
		END LOOP;
		RETURN most;
	END $$;});

# For all the rows the planner would take the zones, so these are cursors that want the first soon.
my $settings = 'SET work_mem = 256; SET cursor_tuple_fraction = 0; SET enable_sort = off;';
for my $case (
	[ 'the whole key', 'ORDER BY tenant, at' ],
	[ '21 prefixes, merged', 'WHERE tenant IN (' . join(', ', 0 .. 20) . ') ORDER BY at DESC' ],
	[ '40,000 ties on what the locator orders', 'ORDER BY tenant, at DESC', 'spills' ])
{
	my ($name, $clauses, $spills) = @{$case};
	my $query = "SELECT * FROM narrow $clauses";
	my $cursor = "DECLARE walk NO SCROLL CURSOR FOR $query";
	my $plan = sql($node, "$settings EXPLAIN (ANALYZE, COSTS OFF) $cursor");
	my $held = sql($node, "$settings SELECT most_kb_held('$query')");

	like($plan, qr/\ACustom Scan \(Zonemap Ordered Scan.*Found By: locator/s,
		"the locator gives the order: $name");
	like($plan, qr/Spills: 1/, 'the rows in waiting go to disk') if $spills;
	ok($held > 0 && $held < 256 + 512, "in work_mem, and half a megabyte for fixed buffers: $held kB");
	ok( sql($node, "$settings BEGIN; $cursor; FETCH ALL walk") eq
		  sql($node, "SET zonemap.enable = off; SET enable_bitmapscan = off; $query"),
		'and rightly');
}

done_testing();
