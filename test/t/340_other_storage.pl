# A table whose rows are not all in its heap gets none of our nodes, whichever
# planner hook runs first. The module zonemap_storage_test keeps such tables.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib "$FindBin::RealBin/../lib";

use Test::More;
use ZonemapTest qw(new_node sql);

# Core cannot plan the pruning of the module's Append inside one partition.
my $node = new_node('storage',
	"max_parallel_workers_per_gather = 0\nenable_partition_pruning = off");
$node->start;

# The tables "ordinary", chunks.plain and chunks.split have the ids from 1 to
# 20,000. In the last, the first 100 are cold. It is a partition of "parent",
# whose other partition has higher ids.
sql($node, q{
	CREATE EXTENSION zonemap;
	CREATE SCHEMA chunks;
	CREATE SCHEMA cold;
	CREATE TABLE ordinary AS
		SELECT 1 AS part, id, 0 AS n, repeat('x', 50) AS padding FROM generate_series(1, 20000) id;
	CREATE TABLE chunks.plain AS TABLE ordinary;
	CREATE TABLE chunks.split AS SELECT * FROM ordinary WHERE id > 100;
	CREATE TABLE cold.split AS SELECT * FROM ordinary WHERE id <= 100;
	CREATE TABLE chunks.later AS SELECT 2 AS part, id + 20000 AS id, n, padding FROM ordinary;
	CREATE TABLE parent (LIKE ordinary) PARTITION BY LIST (part);
	ALTER TABLE parent ATTACH PARTITION chunks.split FOR VALUES IN (1);
	ALTER TABLE parent ATTACH PARTITION chunks.later FOR VALUES IN (2);
	CREATE INDEX ON ordinary USING zonemap (id) WITH (pages_per_zone = 1);
	CREATE INDEX ON chunks.plain USING zonemap (id) WITH (pages_per_zone = 1);
	CREATE INDEX ON parent USING zonemap (id) WITH (pages_per_zone = 1);
	CREATE TABLE wanted AS SELECT unnest('{5, 500}'::int[]) AS id;
	VACUUM ANALYZE;

	-- What zonemap reads of TimescaleDB's catalog.
	CREATE SCHEMA _timescaledb_cache;
	CREATE TABLE _timescaledb_cache.cache_inval_hypertable ();
	CREATE SCHEMA _timescaledb_catalog;
	CREATE TABLE _timescaledb_catalog.chunk (relid regclass UNIQUE, status int);
	INSERT INTO _timescaledb_catalog.chunk
		VALUES ('chunks.plain', 0), ('chunks.later', 0), ('chunks.split', 9);});

my $parallel = 'SET max_parallel_workers_per_gather = 2; SET parallel_setup_cost = 0;'
  . ' SET parallel_tuple_cost = 0; SET min_parallel_table_scan_size = 0;';

# Each case has a name, a statement about the table %s, and settings.
my @reads = (
	[ 'scan', 'SELECT id FROM %s WHERE id IN (5, 500) ORDER BY id + 0' ],
	[ 'parallel scan', 'SELECT sum(id + n) FROM %s WHERE id < 9000', $parallel ],
	[   'parameterized scan',
		'SELECT sum(t.id + n) FROM wanted JOIN %s t USING (id)',
		'SET enable_hashjoin = off; SET enable_mergejoin = off;'
	],
	[ 'ordered scan', 'SELECT id FROM %s ORDER BY id LIMIT 3' ],
	[ 'minimum', 'SELECT min(id) FROM %s' ],
	[ 'aggregate', 'SELECT count(*) FROM %s WHERE id <= 20000' ],
	[ 'aggregate beside a Gather', 'SELECT count(*), sum(id) FROM %s WHERE id <= 20000', $parallel ]);
my @writes = (
	[ 'UPDATE', 'UPDATE %s SET n = 1 WHERE id = 5 RETURNING id' ],
	[ 'DELETE', 'DELETE FROM %s WHERE id = 5 RETURNING id' ],
	[   'MERGE',
		'MERGE INTO %1$s t USING wanted w ON t.id = w.id AND t.id < 900'
		  . ' WHEN MATCHED THEN UPDATE SET n = 1; SELECT id FROM %1$s WHERE n = 1 ORDER BY id + 0'
	]);

# The module cannot lock a cold row, so this finds one in the heap.
my $lock = [ 'FOR UPDATE', 'SELECT id FROM %s WHERE id = 500 FOR UPDATE' ];
my $lookup = $reads[0];

my $session = $node->background_psql('postgres');

sub reconnect
{
	my ($commands) = @_;

	$session->quit;
	$session = $node->background_psql('postgres');
	$session->query_safe($commands);
	return;
}

# Returns the output of a case, whose changes are rolled back.
sub run
{
	my ($case, $table, $prefix) = @_;
	my (undef, $statement, $settings) = @{$case};

	return $session->query_safe(join "\n",
		'BEGIN;', $settings // q{}, $prefix, sprintf($statement, $table), '; ROLLBACK;');
}

sub plan_of { my @arguments = @_; return run(@arguments, 'EXPLAIN (COSTS OFF)'); }

my %expected = map { $_->[0] => run($_, 'ordinary', 'SET zonemap.enable = off; SET enable_bitmapscan = off;') }
  @reads, @writes, $lock;

sub answers_right
{
	my ($case, $table, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	return is(run($case, $table, q{}), $expected{ $case->[0] }, "$name: $case->[0] of $table is right");
}

my $our_node_on_split = qr/\(Zonemap [\w ]+\) on split/;

# The hook of the library that is loaded last does its work last.
my %orders = (
	'zonemap on demand' => q{LOAD 'zonemap_storage_test';},
	'zonemap last' => q{LOAD 'zonemap_storage_test'; LOAD 'zonemap';},
	'zonemap first' => q{LOAD 'zonemap'; LOAD 'zonemap_storage_test';});

for my $order (sort keys %orders)
{
	reconnect($orders{$order});
	for my $case (@reads, @writes, $lock)
	{
		for my $table (qw(chunks.split parent))
		{
			answers_right($case, $table, $order);
			unlike(plan_of($case, $table), $our_node_on_split,
				"$order: $case->[0] of $table has no node of ours on the split chunk");
		}
		like(plan_of($case, $_), qr/\(Zonemap /, "$order: $case->[0] of $_ keeps our node")
		  for qw(ordinary chunks.plain);
	}
	like(plan_of($lookup, 'chunks.split'), qr/Bitmap Index Scan on split/,
		"$order: the split chunk keeps the bitmap scan");
	like(plan_of([ 'count', 'SELECT count(*) FROM %s' ], 'parent'), qr/\(Zonemap Aggregate\) on later/,
		"$order: a plain partition keeps our node beside a split one");

	# With no claim, the replaced paths are the only sign, and there is none in
	# a write. If our hook runs first, our scans end up below the Append.
	$session->query_safe('SET zonemap_storage_test.claim = off');
	for my $case (@reads)
	{
		answers_right($case, $_, "$order, unclaimed") for qw(chunks.split parent);
	}
}

reconnect($orders{'zonemap first'});

# This compresses a chunk as TimescaleDB may. The chunk is not invalidated, but
# only the table that signals changes to the catalog.
is( $session->query_safe(q{
		PREPARE remove AS DELETE FROM chunks.plain WHERE id = 5 RETURNING id;
		BEGIN; EXECUTE remove; ROLLBACK;
		BEGIN;
		DELETE FROM chunks.plain WHERE id <= 100;
		CREATE TABLE cold.plain AS SELECT * FROM ordinary WHERE id <= 100;
		UPDATE _timescaledb_catalog.chunk SET status = 1 WHERE relid = 'chunks.plain'::regclass;
		TRUNCATE _timescaledb_cache.cache_inval_hypertable;
		EXECUTE remove;
		ROLLBACK;}),
	"5\n5",
	'a cached plan does not outlive the compression of its chunk');

my $by_name = q{
	DROP TABLE _timescaledb_catalog.chunk;
	CREATE TABLE _timescaledb_catalog.chunk
		(schema_name name, table_name name, status int, UNIQUE (schema_name, table_name));
	INSERT INTO _timescaledb_catalog.chunk VALUES ('chunks', 'plain', 0), ('chunks', 'split', 9);
	EXPLAIN};
like(run($lookup, 'chunks.plain', $by_name), qr/\(Zonemap /,
	'a catalog that lists chunks by name excuses a plain one');
unlike(run($lookup, 'chunks.split', $by_name), qr/\(Zonemap /, 'and not a split one');

# The functions go through a hypertable's chunks, and refuse what they cannot see.
sql($node, q{
	CREATE TABLE hyper (id int);
	CREATE INDEX hyper_map ON hyper USING zonemap (id);
	ALTER TABLE hyper ADD CONSTRAINT hyper_key EXCLUDE USING zonemap_unique (id WITH =);
	CREATE TABLE chunks.one (LIKE hyper INCLUDING INDEXES) INHERITS (hyper);
	CREATE TABLE chunks.two (LIKE hyper INCLUDING INDEXES) INHERITS (hyper);
	INSERT INTO chunks.one VALUES (1), (NULL);
	INSERT INTO chunks.two VALUES (2);});
my $extremes = q{SELECT min, max, nulls FROM zonemap_stats('hyper_map')};

sub error_in { my ($statement) = @_; return ($node->psql('postgres', $statement))[2]; }

is(sql($node, $extremes), '||0', 'plain inheritance is not followed');
sql($node, q{INSERT INTO _timescaledb_catalog.chunk VALUES ('chunks.one', 0), ('chunks.two', 0); VACUUM chunks.one, chunks.two});
is(sql($node, $extremes), '1|2|1', "a hypertable's statistics are those of its chunks");
is(sql($node, $extremes =~ s/hyper_map/hyper_key/r), '1|2|1', 'and so are those of its exclusion constraint');
like(error_in(q{SELECT zonemap_migration('hyper')}), qr/cannot migrate hypertable.*HINT/s, 'a hypertable is not migrated');
like(error_in("BEGIN; DROP INDEX chunks.one_id_idx; $extremes"), qr/It has no such index/, 'a chunk that lacks the index is refused');
is(sql($node, q{ALTER INDEX hyper_map SET (pages_per_zone = 8);
	SELECT count(problem) FROM zonemap_health WHERE table_name = 'hyper'::regclass}), 0, "the hypertable's own index is never to be rebuilt");
sql($node, q{UPDATE _timescaledb_catalog.chunk SET status = 1 WHERE relid = 'chunks.two'::regclass});
like(error_in("SELECT zonemap_stats('$_')"), qr/does not cover all rows of "two".*compressed chunk.*HINT/s, "a compressed chunk is refused: $_")
  for qw(hyper_map chunks.two_id_idx);
is(error_in(q{SELECT zonemap_verify('hyper_map'), zonemap_refresh('hyper_map')}), q{}, 'but it can be verified and refreshed');

sql($node, q{
	CREATE TABLE heir (LIKE ordinary);
	ALTER TABLE parent DETACH PARTITION chunks.split;
	ALTER TABLE chunks.split INHERIT heir;
	ALTER TABLE chunks.plain INHERIT heir;});
my $totals = [ 'totals', 'SELECT count(*), sum(id) FROM %s' ];
is(run($totals, 'heir', q{}), '40000|400020000', 'totals over chunks that inherit are right');
like(plan_of($totals, 'heir'), qr/(?=.*Cold Scan)(?=.*\(Zonemap Aggregate\) on plain)/s, 'and the plain one answers from summaries');

# Only a plan that owes its order to our nodes is materialized for a cursor.
sql($node, 'CREATE INDEX ON wanted (id)');
like(
	run([ 'cursor', 'EXPLAIN DECLARE c CURSOR FOR SELECT * FROM wanted JOIN %s t USING (id) ORDER BY id' ],
		'chunks.split', join q{ }, map { "SET enable_$_ = off;" } qw(sort hashjoin mergejoin)),
	qr/\ANested Loop.*Cold Scan/s, q{a cursor over another extension's node is left as it is});

# What zonemap reads of Citus's catalog.
sql($node, q{
	SET allow_system_table_mods = on;
	CREATE TABLE pg_catalog.pg_dist_partition (logicalrelid regclass CONSTRAINT pg_dist_partition_logical_relid_index UNIQUE);
	INSERT INTO pg_dist_partition VALUES ('ordinary');});
like(error_in("SELECT $_"), qr/are in Citus shards.*run_command_on_shards/s, "a distributed table is refused: $_")
  for q{zonemap_advise('ordinary')}, q{zonemap_migration('ordinary')}, map { "zonemap_$_('ordinary_id_idx')" } qw(stats verify refresh collations zones locator rollups);
is(sql($node, q{SELECT count(*), count(format) FROM zonemap_health WHERE table_name = 'ordinary'::regclass}), '1|0', 'and is not measured');
sql($node, 'DELETE FROM pg_dist_partition');

my %doubts = (
	'there is no catalog' => 'DROP TABLE _timescaledb_catalog.chunk',
	'the catalog does not list it' => 'DELETE FROM _timescaledb_catalog.chunk',
	'the status has another type' => 'ALTER TABLE _timescaledb_catalog.chunk ALTER status TYPE bigint',
	'the key has another name' => 'ALTER TABLE _timescaledb_catalog.chunk RENAME relid TO other',
	'the index is missing' => 'ALTER TABLE _timescaledb_catalog.chunk DROP CONSTRAINT chunk_relid_key',
	'nothing signals changes' => 'DROP TABLE _timescaledb_cache.cache_inval_hypertable',
	'an ordinary user owns the catalog' =>
	  'CREATE ROLE someone; ALTER TABLE _timescaledb_catalog.chunk OWNER TO someone');
for my $doubt (sort keys %doubts)
{
	like(run($lookup, 'chunks.plain', "$doubts{$doubt}; EXPLAIN"), qr/Bitmap Heap Scan/,
		"a claimed table gets no node if $doubt");
}

$session->quit;
done_testing();
