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
	like(sql($node, $totals), qr/^5 rows; Zonemap Aggregate/, 'totals are right');
	cmp_ok(sql($node, q{SELECT pg_relation_size('t')}), '<', $size, 'the table is truncated');

	sql($node, 'VACUUM t');
	cmp_ok(sql($node, q{SELECT count(cohorts) FROM zonemap_rollups('t_map')}), '>', 0, 'with room, the rollups are made');
}

done_testing();
