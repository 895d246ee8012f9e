# VACUUM freezes and truncates a table although its zonemap cannot grow.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib "$FindBin::RealBin/../lib";

use Test::More;
use ZonemapTest qw(sql start_node);

# Any other kind of shared memory is a file, which the limit would apply to.
my $node = start_node('no_room', "min_parallel_index_scan_size = 0\ndynamic_shared_memory_type = sysv");
my $totals = q{SELECT by_node('SELECT c, count(*), sum(a) FROM t GROUP BY 1')};

my $all_stored = q{
	SET enable_seqscan = off;
	SET zonemap.enable_rollups = off;
	SELECT sum((n->'Pages From Stripes')::int) = pg_relation_size('t') / 8192
	FROM format('SELECT c, count(*), sum(a) FROM t GROUP BY 1') q, plan_nodes(q) n WHERE by_node(q) IS NOT NULL};

sql($node, 'CREATE EXTENSION zonemap_test');
for my $workers (0, 1)
{
	# The limit holds for every file that the backend writes, so the table has no WAL.
	sql($node, q{
		DROP TABLE IF EXISTS t;
		CREATE UNLOGGED TABLE t (ts timestamptz UNIQUE, c int, a int UNIQUE);
		CREATE INDEX t_map ON t USING zonemap (ts) INCLUDE (c, a);
		INSERT INTO t SELECT timestamptz '2026-01-01' + g * interval '1 min', g % 5, g FROM generate_series(1, 60000) g;
		DELETE FROM t WHERE a > 40000;});
	my $size = sql($node, q{SELECT pg_relation_size('t')});

	my ($status, undef, $messages) = $node->psql('postgres', qq{
		SELECT limit_file_size(pg_relation_size('t_map'));
		VACUUM (FREEZE, VERBOSE, PARALLEL $workers) t;
		SELECT limit_file_size(NULL);});

	is($status, 0, "VACUUM with $workers workers succeeds") or diag $messages;
	like($messages, qr/parallel vacuum worker/, 'in parallel') if $workers;
	like($messages, qr/WARNING: .*"t_map": could not extend file.*HINT:  Check free disk space/s, 'and warns');
	is( sql($node, q{SELECT age(relfrozenxid) < (SELECT min(age(xmin)) FROM t) FROM pg_class WHERE relname = 't'}),
		't', 'the table is frozen');
	like(sql($node, q{SELECT zonemap_verify('t_map'), states('t_map')}), qr/\d{2,} sealed/, 'its zones are sealed');
	is(sql($node, q{SELECT count(cohorts) FROM zonemap_rollups('t_map')}), 0, 'it has no rollup');
	is(sql($node, q{SELECT count(*) FROM zonemap_stripes('t_map')}), 0, 'and no stripe');
	like(sql($node, $totals), qr/^5 rows; Zonemap Aggregate/, 'totals are right');
	cmp_ok(sql($node, q{SELECT pg_relation_size('t')}), '<', $size, 'the table is truncated');

	sql($node, 'VACUUM t');
	cmp_ok(sql($node, q{SELECT count(cohorts) FROM zonemap_rollups('t_map')}), '>', 0, 'with room, the rollups are made');
	is(sql($node, $all_stored), 't', 'and so are the stripes');
}

# The room runs out when the old stripe has been removed, as the new one is larger.
sql($node, q{
	DROP TABLE t;
	CREATE UNLOGGED TABLE t (ts int, c int, a int) WITH (fillfactor = 45);
	INSERT INTO t SELECT g, g % 5, 0 FROM generate_series(1, 20000) g;
	CREATE INDEX t_map ON t USING zonemap (ts) INCLUDE (c, a) WITH (pages_per_rollup = 100, rollups = off);
	VACUUM ANALYZE t});
is(sql($node, $all_stored), 't', 'small stripes have every page');
sql($node, 'UPDATE t SET a = hashint4(ts) WHERE ts <= 9000');

my ($status, undef, $messages) = $node->psql('postgres', q{
	VACUUM (INDEX_CLEANUP off) t;
	SELECT limit_file_size(pg_relation_size('t_map'));
	VACUUM (INDEX_CLEANUP on) t;
	SELECT limit_file_size(NULL);});
is($status, 0, 'VACUUM succeeds with no room for a larger stripe') or diag $messages;
like($messages, qr/WARNING: .*"t_map": could not extend file/, 'and warns');
like(sql($node, q{SELECT zonemap_verify('t_map'), states('t_map')}), qr/^[|]\d+ sealed\z/, 'all zones are sealed');
is(sql($node, q{SELECT min(segment) FROM zonemap_stripes('t_map')}), 1, 'only the first segment has lost its stripe');
is(sql($node, $all_stored), 'f', 'totals are right, from the heap and the other stripes');

sql($node, 'VACUUM t');
is(sql($node, $all_stored), 't', 'with room, it gets a new one');

done_testing();
