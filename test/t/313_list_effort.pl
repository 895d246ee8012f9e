# A long list is sorted once and then searched, and its preparation can be
# cancelled. Work is measured in calls of the comparison function.
use strict;
use warnings FATAL => 'all';

use Test::More;
use ZonemapTest qw(sql start_node);

my $node = start_node('lists', join "\n", 'enable_seqscan = off', 'enable_bitmapscan = off',
	'log_min_error_statement = fatal');
my ($rows, $length) = (8000, 1000);

sql($node, qq{
	CREATE EXTENSION zonemap_test;
	CREATE OPERATOR CLASS counted_ops FOR TYPE int USING zonemap AS
		OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >,
		FUNCTION 1 counted_cmp(int, int);
	CREATE TABLE t AS SELECT n, n AS sorted, n * 7919 % 8009 AS c, n * 7919 % 8009 % 50 AS dev
	FROM generate_series(1, $rows) n;
	CREATE INDEX ON t USING zonemap (n, sorted counted_ops, c counted_ops, dev counted_ops)
	WITH (pages_per_zone = 1);
	ANALYZE t;});

my @values = map { $_ * 3889 % 7993 } 1 .. $length;
my $list = join q{,}, @values;
my $pairs = join q{,}, map { "($_," . $_ % 50 . ')' } @values;
my $rescans = "FROM generate_series(1, 300) g";

my %queries = (
	'NOT IN' => "SELECT n FROM t WHERE c NOT IN ($list)",
	'a chain of OR' => 'SELECT n FROM t WHERE ' . join(' OR ', map { "c = $_" } @values),
	'rows IN' => "SELECT n FROM t WHERE (c, dev) IN ($pairs)",
	'rows NOT IN' => "SELECT n FROM t WHERE (c, dev) NOT IN ($pairs)",
	'a list under rescans' => "SELECT (SELECT n FROM t WHERE n = g AND c IN ($list)) $rescans",
	'rows under rescans' =>
	  "SELECT (SELECT n FROM t WHERE n = g AND (c, dev) NOT IN ($pairs)) $rescans",
	'a list and a changing key of one column' =>
	  "SELECT (SELECT n FROM t WHERE sorted = g AND sorted IN ($list)) $rescans",
	q{a subquery's list under rescans} =>
	  "SELECT (SELECT n FROM t WHERE n = g AND c = ANY ((SELECT ARRAY[$list])::int[])) $rescans");

for my $name (sort keys %queries)
{
	my $query = $queries{$name};
	my $count = (split /\n/, sql($node, "$query; SELECT take_comparisons()"))[-1];

	like(sql($node, "SELECT planned(\$q\$$query\$q\$)"), qr/Zonemap Scan/,
		"$name: the node gives the right rows");

	# Walking the list for each row, or sorting it for each rescan, takes millions.
	cmp_ok($count, '<', 1_200_000, "$name: the list is searched");
}

my $long = 'ARRAY(SELECT hashint4(g) FROM generate_series(1, 50000) g)';
my $constant = sql($node, "SELECT $long");
for my $query (
	"SELECT n FROM t WHERE c <> ALL ($long)",
	"SELECT n FROM t WHERE c > ALL ($long)",
	"EXPLAIN SELECT n FROM t WHERE c <> ALL ('$constant')",
	"EXPLAIN SELECT n FROM t WHERE (c, dev) IN ($pairs)")
{
	my (undef, $output, $errors) = $node->psql('postgres',
		"SELECT take_comparisons(5000); $query; SELECT take_comparisons();", on_error_stop => 0);

	like($errors, qr/canceling statement/, 'cancelled: ' . substr $query, 0, 50);
	cmp_ok((split /\n/, $output)[-1], '<', 7000, 'without finishing the list');
}

done_testing();
