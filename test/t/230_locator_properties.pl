# Drives the locator through random histories, and holds it to a model: the keys
# and heap blocks of the live rows. Its pages must really split, join and be
# reused, its lookups stay short, and its file stop growing when the table does.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib "$FindBin::RealBin/../lib";

use List::Util qw(shuffle);
use PostgreSQL::Test::Utils;
use Test::More;
use ZonemapTest qw(allows_hot scale sql start_node);

my $node = start_node('locator',
	"shared_buffers = 128MB\nclient_min_messages = warning\nmax_parallel_workers_per_gather = 0"
);
sql($node, slurp_file("$FindBin::RealBin/../lib/locator_model.sql"));

my $vacuum = 'VACUUM (INDEX_CLEANUP on) t';

# Runs statements under a seed of their own, and returns the tree's shape.
sub step
{
	my @statements = @_;
	my $output = sql($node, join ";\n", 'SELECT setseed(' . rand() . ')',
		@statements, 'TABLE shape');
	my %shape;

	@shape{qw(levels leaves free inner pages runs)} = split /[|]/,
	  (split /\n/, $output)[-1];
	note join ', ', map { "$_ $shape{$_}" } sort keys %shape;
	return \%shape;
}

# Tests the searches since the last call. A run that was stretched ahead of its
# rows can add a page to a lookup, and so can each that is stale or has a cut end.
sub lookups_are_short
{
	my ($pages_per_lookup, $name) = @_;
	my ($mean, $most, $missed, $ranges) = split /[|]/, sql(
		$node, q{
		WITH s AS (DELETE FROM searches RETURNING *)
		SELECT round(avg(extra_pages) FILTER (WHERE kind = 'key'), 1),
		       max(extra_pages) FILTER (WHERE kind = 'key'),
		       count(*) FILTER (WHERE kind = 'key' AND NOT by_locator),
		       count(*) FILTER (WHERE kind = 'range' AND by_locator) FROM s});

	note "$name: a lookup read $mean pages too many, and at most $most";
	ok($missed == 0 && $ranges > 0, "$name: the locator did the searches");
	cmp_ok($mean, '<=', $pages_per_lookup + 1, "$name: lookups are short");
	cmp_ok($most, '<=', 2 * $pages_per_lookup + 10, "$name: none is long");
	return;
}

# Fills a table, disturbs it, empties most of it and fills it again.
sub history
{
	my ($arrival, $pages_per_lookup, $columns, $rows) = @_;
	my $name = "$rows $arrival ($columns) at $pages_per_lookup";
	my $check = "CALL check_model('$columns')";

	my $full = step(
		"CALL make_table('$columns', $pages_per_lookup, 15)",
		"CALL add_rows('$arrival', $rows)", $check);
	cmp_ok($full->{leaves}, '>', 1, "$name: leaves split");

	my $before = step(
		"UPDATE t SET k = key_at(place_of('$arrival', below($rows))) WHERE below(30) = 0",
		'DELETE FROM t WHERE below(10) = 0',
		'BEGIN', "CALL add_rows('$arrival', 500)", 'ROLLBACK', $check);

	# With so little memory, VACUUM sweeps the leaves several times.
	my $kept = int rand $rows * 0.9;
	my $shrunk = step(
		"DELETE FROM t WHERE id NOT BETWEEN $kept AND $kept + $rows / 10",
		"SET maintenance_work_mem = '1MB'", $vacuum, $check);
	cmp_ok($shrunk->{leaves}, '<', $before->{leaves}, "$name: leaves were joined");

	my $refilled = step("CALL add_rows('$arrival', $rows / 2)", $check);
	cmp_ok($refilled->{free}, '<', $shrunk->{free}, "$name: freed pages were reused");

	step('REINDEX INDEX t_map', "CALL add_rows('$arrival', 500)", $check);
	lookups_are_short($pages_per_lookup, $name);
	return {
		levels => $full->{levels},
		inner_joins => $before->{inner} - $shrunk->{inner}
	};
}

for my $arrival (qw(ascending descending clustered random) x scale())
{
	my @columns = shuffle('k', 'k, n', 'n, k');

	# Keys in order make few runs, so it takes more of them to split a leaf.
	my $rows = $arrival =~ /scending/ ? 16_000 : 8000;

	history($arrival, $_, shift @columns, $rows) for 1, 4, 32;
}

my $high = history('clustered', 4, 'k', 60_000);
cmp_ok($high->{levels}, '>=', 3, 'inner pages split, under a new root');
cmp_ok($high->{inner_joins}, '>', 0, 'inner pages were joined');

# These keys share more bytes than a page's header has of a fence. The longer ones are mostly cut.
for my $case ([ 'ascending', 60, 16_000 ], [ 'random', 175, 8000 ], [ 'clustered', 175, 24_000 ])
{
	my ($arrival, $shared, $rows) = @{$case};

	sql($node, "ALTER DATABASE postgres SET model.shared = $shared");
	$high = history($arrival, 4, 'k', $rows);
}
cmp_ok($high->{levels}, '>=', 3, 'inner pages split at long fences');
cmp_ok($high->{inner_joins}, '>', 0, 'and were joined');
sql($node, 'ALTER DATABASE postgres RESET model.shared');

# Keys that differ only beyond their normalized keys are one key to the locator. Each page
# has such a key, a lesser one and a greater one. A long list of values keeps the
# search with the locator, though it names every page.
for my $pages_per_lookup (1, 4, 32)
{
	my $name = "one key on every page at $pages_per_lookup";
	my $long = 'stem(5) || stem(5) || stem(5)';
	my $add = qq{INSERT INTO t SELECT i, CASE i % 4 WHEN 0 THEN stem(4)
		WHEN 1 THEN $long WHEN 2 THEN $long || int4send(i) ELSE int4send(6) END, 0
		FROM generate_series(1, 30000) i};
	my $search = qq{INSERT INTO searches SELECT 'equal', s.*
		FROM (SELECT array_agg(int4send(-i)) FROM generate_series(1, 2000) i) a(absent),
		     search(format('k = ANY (%L)', absent || ($long))) s};
	my @check = (
		q{SELECT zonemap_verify('t_map')}, 'TRUNCATE model',
		"INSERT INTO model SELECT k, n, block_of(ctid) FROM t WHERE k = $long", $search);

	my $full = step("CALL make_table('k', $pages_per_lookup, 15)", $add, @check);
	is( sql($node, "SELECT by_locator AND index_pages >= 3 * $full->{levels} FROM searches"),
		't', "$name: its search goes through several leaves");
	my $shrunk = step('DELETE FROM t WHERE id BETWEEN 3000 AND 27000 OR below(3) = 0', $vacuum, @check);
	cmp_ok($shrunk->{leaves}, '<', $full->{leaves}, "$name: leaves were joined");
	step($add =~ s/30000/15000/r, @check, 'TRUNCATE searches');
}

# Runs a round many times over, and tests that the last half added few pages.
sub stops_growing
{
	my ($name, $rounds, @round) = @_;
	my $halfway = step((@round) x $rounds);
	my $end = step((@round) x ($rounds * scale()), "CALL check_model('k')");

	cmp_ok($end->{pages}, '<=', $halfway->{pages} * 1.15 + 2, "$name: the locator stops growing");
	lookups_are_short(4, $name);
	return;
}

for my $arrival (qw(ascending descending clustered random))
{
	step("CALL make_table('k', 4, 15)", "CALL add_rows('$arrival', 3000)");
	stops_growing(
		"retention of $arrival keys", 10,
		"CALL add_rows('$arrival', 1500)",
		"DELETE FROM t WHERE id <= currval('arrivals') - 3000", $vacuum);
}

# Before version 16, an update of an indexed column is never HOT, and needs VACUUM.
for my $arrival (qw(ascending random))
{
	for my $rows ('id = 1500', 'id % 15 = 0')
	{
		my $times = $rows =~ /%/ ? 15 : 1000;
		my $updates = qq{DO \$\$ BEGIN FOR i IN 1 .. $times LOOP
			UPDATE t SET k = stem(place_of('$arrival', nextval('arrivals')::int)) WHERE $rows;
			COMMIT; END LOOP; END \$\$};

		for my $vacuums (1, allows_hot($node) ? 0 : ())
		{
			step("CALL make_table('k', 4, 30)", "CALL add_rows('$arrival', 3000)",
				'CREATE INDEX ON t (id)');
			stops_growing(
				"$arrival updates where $rows, " . ($vacuums ? 'with' : 'without') . ' VACUUM',
				5, $updates, $vacuums ? $vacuum : ());
		}
	}
}

# The same for keys that a writer cannot read while it holds a leaf. Each is a type, a value and the key.
my %costly = (
	'an expression' => [ 'bigint', 'n', '(k + 0)' ],
	'a bit string' => [ 'varbit', 'n::bit(64)', 'k' ],
	'compressed text' => [ 'text', q{lpad(n::text, 12, '0') || repeat('x', 3000)}, 'k' ]);

for my $kind (allows_hot($node) ? sort keys %costly : ())
{
	my ($type, $value, $key) = @{ $costly{$kind} };

	for my $case ([ 'id = 1', 1500, q{nextval('arrivals')} ], [ 'true', 6, 'below(1000000000)::bigint' ])
	{
		my ($rows, $times, $next) = @{$case};
		my $updates = qq{DO \$\$ BEGIN FOR i IN 1 .. $times LOOP
			UPDATE t SET k = (SELECT $value FROM (SELECT $next + 0 * id) s(n)) WHERE $rows;
			COMMIT; END LOOP; END \$\$};

		step(
			'DROP TABLE t', "CREATE UNLOGGED TABLE t (id int PRIMARY KEY, k $type) WITH (fillfactor = 20)",
			'INSERT INTO t SELECT generate_series(1, 300)', "CREATE INDEX t_map ON t USING zonemap ($key)");
		my $halfway = step(($updates) x 10);
		my $end = step(($updates) x 10, q{SELECT zonemap_verify('t_map')});

		cmp_ok($end->{pages}, '<=', $halfway->{pages} * 1.15 + 2, "HOT updates of $kind where $rows: the locator stops growing");
	}
}

# Writers run no user code on other rows, and call for a VACUUM instead. An open transaction keeps the page from being all-visible.
if (allows_hot($node))
{
	step(
		'DROP TABLE t', 'CREATE UNLOGGED TABLE t (id int, k bigint) WITH (autovacuum_enabled = off)',
		q{CREATE FUNCTION same(k bigint) RETURNS bigint IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN k; END'},
		'INSERT INTO t VALUES (1, 0), (2, 0)', 'CREATE INDEX t_map ON t USING zonemap (public.same(k))');
	my $grown = step(
		q{DO $$ BEGIN FOR i IN 1 .. 5000 LOOP UPDATE t SET k = i WHERE id = 1; COMMIT; END LOOP; END $$},
		'SELECT pg_stat_force_next_flush()');
	my $writer = $node->background_psql('postgres');

	cmp_ok($grown->{runs}, '>', 4000, 'with user code, HOT updates leave their runs');
	cmp_ok(sql($node, q{SELECT pg_stat_get_dead_tuples('t'::regclass)}), '>', 1000, 'which count as dead rows');
	$writer->query_safe('BEGIN; UPDATE t SET k = -1 WHERE id = 2');
	cmp_ok(step($vacuum)->{runs}, '<', 10, 'VACUUM removes them from a page that is being changed');
	$writer->query_safe('COMMIT');
	$writer->quit;
	is(sql($node, q{SELECT zonemap_verify('t_map'); SELECT by_node('SELECT id FROM t WHERE same(k) IN (-1, 5000)') ~ '^2 rows; Zonemap'}) =~ s/^\s+//r,
		't', 'and keeps the others');
}

done_testing();
