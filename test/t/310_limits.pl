# Very large conditions, the far end of the heap, and parallel builds.
use strict;
use warnings FATAL => 'all';

use Orders qw(create_orders rolled_up striped);
use Test::More;
use ZonemapTest qw(relation_file sql start_node);

my $node = start_node('limits');

sql(
	$node, q{
	CREATE TABLE t AS SELECT n, lpad(n::text, 7, '0') COLLATE words AS word FROM generate_series(1, 20000) n;
	CREATE INDEX t_map ON t USING zonemap (n, word) WITH (pages_per_zone = 1);
	VACUUM ANALYZE t;
});

# Every depth up to the one that the server refuses, in steps small enough to
# meet whichever recursion takes the most stack.
sub nested
{
	my ($depth) = @_;

	return join(q{}, map { $_ % 2 ? "n > $_ AND (" : "n = -$_ OR (" } 1 .. $depth)
	  . 'n = 19000'
	  . ')' x $depth;
}

for my $query ('SELECT n FROM t WHERE %s', 'SELECT count(*) FROM t WHERE %s',
	'SELECT n FROM t WHERE %s ORDER BY n LIMIT 1')
{
	my %outcomes;

	for (my $depth = 20; $depth < 3000; $depth = int $depth * 1.5)
	{
		my (undef, $answer, $errors) = $node->psql('postgres',
			q{SET max_stack_depth = '100kB'; SET enable_seqscan = off; SET enable_bitmapscan = off;}
			  . sprintf $query, nested($depth));

		$outcomes{ $errors =~ /ERROR:  (.*)/ ? $1 : $errors . $answer } = 1;
	}
	is_deeply(
		[ sort keys %outcomes ],
		[ $query =~ /count/ ? 1 : 19000, 'stack depth limit exceeded' ],
		"deep nesting gives the answer or an error: $query");
}

# One key in seven is there, and the keys come in no order.
my $keys = 'SELECT %s FROM generate_series(1, 100000) g, mod(g * 7919::int8, 100000) k';
for my $case ([ 'n', '(k * 7)::int' ], [ 'word', q{lpad((k * 7)::text, 7, '0')} ])
{
	my ($column, $key) = @{$case};
	my $array = sql($node, sprintf $keys, "quote_literal(array_agg($key))");

	like(
		sql($node, "SELECT by_node(\$\$SELECT n FROM t WHERE $column = ANY ($array)\$\$)"),
		qr/^2857 rows; Zonemap Scan/,
		"100,000 keys for $column");
}

sub messages_of
{
	my ($statement) = @_;
	my ($status, undef, $messages) = $node->psql('postgres', "SET client_min_messages = debug1; $statement");

	die "$statement failed: $messages\n" if $status;
	return $messages;
}

sql($node, 'ALTER TABLE t SET (parallel_workers = 2)');
for my $statement ('REINDEX INDEX t_map', 'REINDEX INDEX CONCURRENTLY t_map', 'VACUUM FULL t')
{
	like(messages_of($statement), qr/zonemap build launched 2 workers/, "$statement launches workers");
	like(
		sql($node, q{SELECT zonemap_verify('t_map'), by_node('SELECT n FROM t WHERE n = 777')}),
		qr/1 rows; Zonemap Scan read 1 of/,
		'and their index is right');
}

# The builders share a directory of several pages, and make what one alone does.
create_orders($node);
sql($node, q{
	INSERT INTO orders SELECT * FROM new_orders(40000);
	VACUUM ANALYZE orders;
	ALTER TABLE orders SET (parallel_workers = 0);
	REINDEX INDEX orders_map;
	ALTER TABLE orders SET (parallel_workers = 2)});
my $stored = q{SELECT md5(ARRAY(SELECT zonemap_stripes('orders_map'))::text),
	md5(ARRAY(SELECT (state, cohorts) FROM zonemap_rollups('orders_map'))::text)};
my $serial = sql($node, $stored);

like(messages_of('REINDEX INDEX orders_map'), qr/zonemap build launched 2 workers/, 'workers build stripes and rollups');
is(sql($node, $stored), $serial, "which are a serial build's");
rolled_up($node, 'the rollups answer');
is(striped($node, 'and so do the stripes'), 0, 'for every page');
sql($node, 'DELETE FROM orders WHERE n % 50 = 0; VACUUM (INDEX_CLEANUP on) orders');
is(striped($node, 'VACUUM rewrites them'), 0, 'all');

# Before 17, this function's subtransaction would fail in a parallel build.
sql($node, q{CREATE FUNCTION careful(n int) RETURNS int IMMUTABLE PARALLEL SAFE LANGUAGE plpgsql
	AS 'BEGIN RETURN n; EXCEPTION WHEN OTHERS THEN RETURN 0; END'});
is(messages_of('CREATE INDEX ON t USING zonemap (careful(n))') =~ /build launched/ ? 1 : 0,
	$node->pg_version >= 17 ? 1 : 0, 'user-defined code runs in workers only from 17 on');
unlike(messages_of('BEGIN; TRUNCATE t; TRUNCATE t; ROLLBACK') =~ s/.*building index "t_map"//sr, qr/build launched/,
	'a table that is emptied in place gets no workers');

# A heap of 32 TB, in sparse files. With no free space map, a row goes to the
# last block.
my $last_block = 2**32 - 2;
my @zone_sizes = (1, 3, 4, 1000);
my ($block_size, $segment_blocks) = split /\n/,
  sql($node, q{SELECT setting FROM pg_settings WHERE name IN ('block_size', 'segment_size') ORDER BY name});

sql($node, join q{;}, 'CREATE TABLE far (' . join(', ', map { "n$_ int" } @zone_sizes) . ')',
	(map { "CREATE INDEX far_$_ ON far USING zonemap (n$_) WITH (pages_per_zone = $_)" } @zone_sizes));
my $heap = relation_file($node, 'far');

sub insert_at
{
	my ($block, $value) = @_;

	for my $segment (0 .. $block / $segment_blocks)
	{
		my $path = $segment ? "$heap.$segment" : $heap;
		my $blocks = $block + 1 - $segment * $segment_blocks;

		$blocks = $segment_blocks if $blocks > $segment_blocks;
		open my $file, '>>', $path or die "could not open $path: $!";
		truncate $file, $blocks * $block_size or die "could not extend $path: $!";
		close $file or die "could not close $path: $!";
	}
	is( sql($node, 'INSERT INTO far VALUES (' . join(', ', ($value) x @zone_sizes) . ') RETURNING ctid'),
		"($block,1)", "a row is in block $block");
	return;
}

insert_at(0, 1);
insert_at(2**31, 2);
insert_at($last_block, 3);

# One session, since each has to open all the files.
my @checks = map {
	(
		[ 'on', "SELECT ctid FROM far WHERE n$_ = 3", "($last_block,1)" ],
		[ 'off', "SELECT ctid FROM far WHERE n$_ = 3", "($last_block,1)" ],
		[ 'on', "SELECT ctid FROM far WHERE n$_ = 2", '(2147483648,1)' ],
		[ 'on', "SELECT ARRAY(SELECT n$_ FROM far ORDER BY 1 DESC LIMIT 5)", '{3,2,1}' ],
		[ 'on', "SELECT count(*), sum(n$_) FROM far WHERE n$_ > 0", '3|6' ])
} @zone_sizes;
my @answers = split /\n/,
  sql($node, join ";\n", 'SET enable_seqscan = off', 'SET max_parallel_workers_per_gather = 0',
	"SET statement_timeout = '${PostgreSQL::Test::Utils::timeout_default}s'",
	map { ("SET zonemap.enable = $_->[0]", 'SET enable_bitmapscan = ' . ($_->[0] eq 'on' ? 'off' : 'on'), $_->[1]) } @checks);
is(shift @answers, $_->[2], "with zonemap.enable $_->[0]: $_->[1]") for @checks;
cmp_ok(sql($node, q{SELECT pg_relation_size('far_1')}), '<', 20 * $block_size,
	'empty stretches of the heap take no index pages');

done_testing();
