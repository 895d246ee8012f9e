# Searches that skip over leading key columns answer as a sequential scan does, for random
# types, numbers of values, orders of the table and conditions, as built and after writes.
use strict;
use warnings FATAL => 'all';

use Test::More;
use ZonemapTest qw(pick scale sql start_node);

my $node = start_node('skipping', 'max_parallel_workers_per_gather = 0');

# Each makes a value of an integer, and keeps their order.
my @types = (
	'%s', '(%s - 3) * 256::int8', '(%s - 4) * 0.37', q{lpad((%s)::text, 4, '0')},
	q{repeat('p', 230) || lpad((%s)::text, 4, '0')}, q{int2send((%s * 8)::int2)}, q{%s * interval '1 day'});

# A condition on a column whose integers are below $limit.
sub condition
{
	my ($column, $type, $limit, $width) = @_;
	my $low = int rand $limit;
	my ($first, $last, $other) = map { sprintf $type, $_ } $low, $low + int rand $width, int rand $limit;

	return pick(
		"$column = $first", "$column IN ($first, $other)", "$column BETWEEN $first AND $last",
		"$column > $first AND $column < $last", "($column IS NULL OR $column = $first)");
}

# Returns how many of some searches went by the locator, though they leave out its first column.
sub search
{
	my ($types, $groups) = @_;
	my $script = q{SET enable_seqscan = off; SET enable_bitmapscan = off;};

	for (1 .. 12)
	{
		my $leaves_out = rand() < 0.6;
		my $query = 'SELECT ctid FROM t WHERE ' . join ' AND ',
		  $leaves_out ? () : condition('a', $types->[0], $groups, $groups),
		  rand() < 0.3 ? condition('b', $types->[1], 3, 3) : (),
		  condition('c', $types->[2], 2000, 12);

		$script .= qq{
			SELECT n->>'Found By' = 'locator' AND @{[ $leaves_out ? 'true' : 'false' ]}
			FROM (SELECT \$\$$query\$\$) v(query), plan_nodes(query) n
			WHERE by_node(query) IS NOT NULL AND by_bitmap(query) IS NOT NULL;};
	}
	return scalar grep { $_ eq 't' } split /\n/, sql($node, $script);
}

my $skipped = 0;
my $rounds = 10 * scale();

for (1 .. $rounds)
{
	my @chosen = (pick(@types), pick(@types[ 0 .. 3 ]), pick(@types));
	my $groups = pick(1, 2, 7, 30);
	my $values = join ', ',
	  map { 'CASE WHEN hashint4(n + ' . $_->[0] . ") % 500 <> 0 THEN @{[ sprintf $chosen[ $_->[0] ], $_->[1] ]} END" }
	  [ 0, "(n % $groups)" ], [ 1, '(n / 31 % 3)' ], [ 2, '(abs(hashint4(-n)) % 2000)' ];
	my $order = pick('1, 2, 3', '3', 'md5(n::text)');

	note "$values; by $order";
	sql($node, qq{
		SET client_min_messages = warning;
		DROP TABLE IF EXISTS t;
		CREATE UNLOGGED TABLE t (a, b, c) WITH (fillfactor = 40) AS
		SELECT $values FROM generate_series(1, 15000) n ORDER BY $order;
		CREATE INDEX t_map ON t USING @{[ pick('zonemap', 'zonemap_unique') ]} (a, b, c) WITH (pages_per_zone = 128);
		ANALYZE t;});
	$skipped += search(\@chosen, $groups);
	sql($node, qq{
		INSERT INTO t SELECT $values FROM generate_series(15001, 19000) n ORDER BY $order;
		DELETE FROM t WHERE hashtid(ctid) % 9 = 0;
		UPDATE t SET c = @{[ sprintf $chosen[2], '(abs(hashtid(ctid)) % 2000)' ]} WHERE hashtid(ctid) % 9 = 1;});
	$skipped += search(\@chosen, $groups);
}

# A wrong answer has raised an error by now.
cmp_ok($skipped, '>', 4 * $rounds, 'many of the searches skipped, and all were right');

done_testing();
