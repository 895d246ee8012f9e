# A long list that is compared with a function of a column, as in ts::date = ANY (...), is
# turned into ranges of the column before the search starts. That can be cancelled.
use strict;
use warnings FATAL => 'all';

use Test::More;
use ZonemapTest qw(sql start_node);

my $node = start_node('mapped', join "\n", 'enable_seqscan = off', 'enable_bitmapscan = off',
	'plan_cache_mode = force_generic_plan', q{timezone = 'Europe/Berlin'}, 'log_min_error_statement = fatal');

sql($node, q{
	CREATE EXTENSION zonemap_test;
	CREATE TABLE t AS SELECT n, timestamptz '2024-01-01' + n * interval '1 hour' AS ts FROM generate_series(1, 2000) n;
	CREATE INDEX ON t USING zonemap (ts) WITH (pages_per_zone = 1);
	VACUUM ANALYZE t;});

my $days = sql($node, q{SELECT array_agg(date '2024-01-01' + 2 * g) FROM generate_series(1, 20000) g});

# Computing the list makes one comparison, which can be set to request the cancel.
my $list = q{array_append($1, date '2024-01-01' + counted_cmp($2, 0))};

for my $test (
	'ts::date = ANY',
	'ts::date <> ALL',
	q{date_trunc('day', ts)::date = ANY},
	q{(ts AT TIME ZONE 'Asia/Tokyo')::date = ANY})
{
	my $query = "SELECT n FROM t WHERE $test ($list)";
	my $execute = "EXECUTE listed('$days', 0)";
	my $heap_pages = q{pg_stat_get_xact_blocks_fetched('t'::regclass)};
	my $wanted = sql($node, "SELECT count(*) FROM t WHERE (SELECT $test ('$days'::date[] || date '2024-01-01'))");
	my (undef, $output, $errors) = $node->psql('postgres', qq{
		PREPARE listed(date[], int) AS $query;
		EXPLAIN $execute;
		BEGIN;
		SELECT $heap_pages AS before, take_comparisons(1) \\gset
		SAVEPOINT s;
		$execute;
		ROLLBACK TO s;
		SELECT 'pages read: ' || $heap_pages - :before;
		SELECT 'rows: ' || cardinality(answer(\$q\$$execute\$q\$));
		COMMIT;}, on_error_stop => 0);

	like($output, qr/Zone Cond: .*array_append/, "$test: the node takes the list");
	like($errors, qr/canceling statement/, 'the query is cancelled');
	like($output, qr/^pages read: 0$/m, 'before it reads the table');
	like($output, qr/^rows: $wanted$/m, 'and the same plan then gives the right rows');
}

done_testing();
