# What pg_stat_progress_create_index shows in each phase of a build.
use strict;
use warnings FATAL => 'all';

use Test::More;
use ZonemapTest qw(sql start_node wait_until);

my $node = start_node('main', "client_min_messages = warning\nmax_parallel_maintenance_workers = 0\nwal_level = replica");
my ($gate, $builder) = map { $node->background_psql('postgres') } 1 .. 2;
my @points;

# Two rows fill a page, which is too few for them to share a run.
sql($node, q{
	CREATE TABLE t (n int, pad char(300) DEFAULT '') WITH (fillfactor = 10, parallel_workers = 1);
	INSERT INTO t SELECT generate_series(1, 4000);});

# Starts a statement that will stop at each of these points, in this order.
sub start_build
{
	my ($statement, @names) = @_;
	my $setting = join ',', @points = map { "build-after-$_" } @names;

	$gate->query_safe("SELECT pg_advisory_lock(hashtext('$_'))") for @points;
	$builder->query_until(qr/started/, "SET zonemap.debug_wait_point = '$setting';\n\\echo started\n$statement;\n");
	return;
}

sub await_stop
{
	my ($processes) = @_;

	wait_until($node, "count(*) = $processes FROM pg_locks"
		  . " WHERE locktype = 'advisory' AND NOT granted AND objid = hashtext('$points[0]')::oid");
	return;
}

sub go_on { return $gate->query_safe("SELECT pg_advisory_unlock(hashtext('${\ shift @points}'))"); }

# What the view shows at the next stop.
sub next_stop
{
	await_stop(1);
	my $shown = sql($node, q{
		SELECT format('%s; blocks %s of %s; tuples %s of %s', replace(phase, 'building index: ', ''),
			blocks_done, blocks_total, tuples_done, tuples_total)
		FROM pg_stat_progress_create_index WHERE relid = 't'::regclass});
	go_on();
	return $shown;
}

sub index_pages { return $builder->query_safe(q{SELECT pg_relation_size('t_map') / current_setting('block_size')::int}); }

my $definition = 't_map ON t USING zonemap (n) WITH (pages_per_zone = 1, rollups = off)';
for (
	[ 'a serial build', "CREATE INDEX $definition", 1 ],
	[ 'a concurrent build', "DROP INDEX t_map; CREATE INDEX CONCURRENTLY $definition", 1 ],
	[ 'REINDEX', 'REINDEX INDEX t_map', 1 ],
	[ 'a parallel build', 'SET max_parallel_maintenance_workers = 1; REINDEX INDEX t_map', 2 ],
	[ 'a parallel concurrent build', 'REINDEX INDEX CONCURRENTLY t_map', 2 ])
{
	my ($name, $statement, $processes) = @{$_};

	# Each participant reads some pages before any goes on, so the leader cannot have read them all.
	start_build($statement, qw(leaf sort load parents log));
	await_stop($processes);
	is( sql($node, q{SELECT phase, blocks_total, blocks_done BETWEEN 1 AND 1999, tuples_done > 0
			FROM pg_stat_progress_create_index}),
		'building index: scanning table|2000|t|t',
		"$name scans the table");
	go_on();
	is(next_stop(), 'sorting runs; blocks 2000 of 2000; tuples 4000 of 0', "$name counts every page and row");
	is(next_stop(), 'loading runs in locator; blocks 0 of 0; tuples 4000 of 4000', "$name loads the locator");
	is(next_stop(), 'merging summaries; blocks 0 of 0; tuples 0 of 0', "$name does the upper levels");
	my $logged = next_stop();
	my $pages = index_pages();
	is($logged, "writing WAL; blocks $pages of $pages; tuples 0 of 0", "$name logs the index");
}
$builder->query_safe('RESET max_parallel_maintenance_workers; DROP INDEX t_map');

# The table's last zone has room for the new pages.
start_build('CREATE INDEX CONCURRENTLY t_map ON t USING zonemap (n) WITH (pages_per_zone = 3, rollups = off) WHERE n > 1000',
	qw(leaf sort));
await_stop(1);
sql($node, 'INSERT INTO t SELECT generate_series(4001, 4010)');
go_on();
is(next_stop(), 'sorting runs; blocks 2000 of 2000; tuples 3000 of 0',
	'pages that are added meanwhile do not count, nor rows that are not indexed');
$builder->query_safe('DROP INDEX t_map');

# Only the pages with a NULL have a key in common.
sql($node, 'UPDATE t SET n = NULL WHERE n IN (1, 3, 2001)');
start_build('ALTER TABLE t ADD EXCLUDE USING zonemap_unique (n WITH =)', 'repeats');
is(next_stop(), 'checking for duplicates; blocks 3 of 3; tuples 0 of 0', "a key's build reads some pages again");

SKIP:
{
	skip 'unique indexes need PostgreSQL 18', 1 if $node->pg_version < 18;

	start_build('CREATE UNIQUE INDEX t_map ON t USING zonemap_unique (n)', 'repeats');
	is(next_stop(), 'checking for duplicates; blocks 3 of 3; tuples 0 of 0', 'so does a unique build');
}

is( sql($node, q{SELECT count(pg_indexam_progress_phasename(a.oid, phase))
		FROM pg_am a, generate_series(-1, 20) phase WHERE amname = 'zonemap'}),
	7, 'other numbers have no name');

$_->quit for $gate, $builder;
done_testing();
