# A cluster that release 2.0.0 wrote works with this library, before and after
# ALTER EXTENSION UPDATE.  Its indexes keep format 2, so that release can still use them.
#
# ZONEMAP_LIBRARY_2 is the path of that release's library.  Without it, only
# the old SQL is tested, and 102_stored_format.pl stands in for the old files.
use strict;
use warnings FATAL => 'all';

use File::Basename qw(dirname);
use PostgreSQL::Test::Utils;
use Test::More;
use ZonemapTest qw(new_node sql);

my $released = $ENV{ZONEMAP_LIBRARY_2};
my $node = new_node('update', 'max_parallel_maintenance_workers = 0');
$node->start;

# New sessions load this library.
sub use_library
{
	my ($path) = @_;

	sql($node, "UPDATE pg_proc SET probin = '$path' WHERE probin ~ '/zonemap([.]so)?\$'");
	return;
}

my $helpers = join "\n",
  map { slurp_file(dirname(__FILE__) . "/../../$_") } qw(sql/setup.sql test/lib/events.sql test/lib/sales.sql);
$helpers =~ s/^CREATE EXTENSION zonemap\K;/ VERSION '2.0.0';/m
  or die 'setup.sql does not create the extension';
sql($node, "SET check_function_bodies = off;\n$helpers");

use_library($released) if $released;
sql($node, q{
	CALL create_sales('sales');
	CREATE VIEW my_health AS SELECT * FROM zonemap_health;
	CREATE VIEW my_rows AS SELECT h FROM zonemap_health h;
	CREATE ROLE watcher;
	GRANT SELECT ON zonemap_health TO watcher WITH GRANT OPTION;
	CHECKPOINT;
	VACUUM ANALYZE sales;});
my $format = $released ? 2 : 3;
my $rollups = q{SELECT * FROM zonemap_rollups('sales_map')};
my $old_rollups = sql($node, $rollups);

# The old release's last writes are replayed.
use_library('$libdir/zonemap');
$node->stop('immediate');
$node->start;
is(sql($node, $rollups), $old_rollups, 'the rollups read the same');

my $grouped = 'SELECT at::date, status, count(*), min(cents), sum(price) FROM sales GROUP BY 1, 2';

sub works
{
	my ($when) = @_;
	my $check = "SELECT zonemap_verify('sales_map'), rollups_used('$grouped')";
	my ($before) = sql($node, $check) =~ /^[|](\d+)$/;

	cmp_ok($before, '>=', 3, "$when: the rollups verify, and answer");
	like(sql($node, q{SELECT by_node('SELECT at FROM sales WHERE cents < -600')}),
		qr/Zonemap Scan read (\d+) of (?!\1\b)/, "$when: an included column prunes");
	sql($node, q{
		INSERT INTO sales SELECT (SELECT max(at) FROM sales) + n * interval '2 min', 'new', n, 1.25
		FROM generate_series(1, 2400) n;
		UPDATE sales SET cents = -999 WHERE at = '1999-12-28 10:00';
		VACUUM (ANALYZE, INDEX_CLEANUP on) sales;});
	cmp_ok(sql($node, $check) =~ s/^[|]//r, '>', $before, "$when: VACUUM replaces rollups, and adds some");
	is(sql($node, q{SELECT index_name, format, rollup_share FROM my_health}),
		"sales_map|$format|1", "$when: a view on zonemap_health reads");
	return;
}

# Format 2 cuts and folds a key sooner, so both releases must go on doing that in its indexes.
sub add_long_keys
{
	my ($library, $rows) = @_;

	use_library($library);
	return sql($node, qq{
		INSERT INTO paths SELECT repeat('d/', 30 + g % 120) || g FROM generate_series(1, $rows) g ON CONFLICT DO NOTHING;
		SELECT count(*), zonemap_verify('paths_key'), zonemap_verify('paths_map') FROM paths});
}

use_library($released) if $released;
sql($node, q{
	CREATE TABLE paths (path text, CONSTRAINT paths_key EXCLUDE USING zonemap_unique (path WITH =));
	CREATE INDEX paths_map ON paths USING zonemap (path)});
is(add_long_keys($_->[0] // '$libdir/zonemap', $_->[1]), "$_->[1]||", "$_->[1] long keys are found and kept unique")
  for [ $released, 1000 ], [ undef, 3000 ], [ $released, 4000 ], [ undef, 5000 ];
like(sql($node, q{SET enable_sort = off; SELECT by_node('SELECT path FROM paths ORDER BY path DESC LIMIT 300'); DROP TABLE paths}),
	qr/^300 rows; Zonemap Ordered Scan/, 'and are listed in order');

# The old release let the run of a whole key stand for a folded key that starts with it.
SKIP:
{
	skip 'ZONEMAP_LIBRARY_2 is not set', 3 if !$released;

	use_library($released);
	sql($node, q{
		CREATE TABLE folded (a text COLLATE "C", b text COLLATE "C");
		INSERT INTO folded SELECT repeat('x', 69), CASE WHEN g % 20 <> 0 THEN md5(g::text) END FROM generate_series(1, 1000) g;
		ALTER TABLE folded ADD CONSTRAINT folded_key EXCLUDE USING zonemap_unique (a WITH =, b WITH =) WITH (pages_per_lookup = 32)});
	use_library('$libdir/zonemap');
	like(($node->psql('postgres', q{SELECT zonemap_verify('folded_key')}))[2], qr/No run of the locator covers a row/,
		'zonemap_verify finds a folded key with no run of its own');
	is(sql($node, 'DELETE FROM folded WHERE b IS NULL; VACUUM folded; INSERT INTO folded TABLE folded ON CONFLICT DO NOTHING RETURNING b'),
		q{}, 'VACUUM keeps the run that it has');
	is(sql($node, q{REINDEX INDEX folded_key; SELECT zonemap_verify('folded_key'); DROP TABLE folded}), q{}, 'and REINDEX mends it');
}

works('under the old SQL');
sql($node, q{CALL create_sales('early'); VACUUM ANALYZE early});
is(sql($node, q{SELECT format FROM my_health WHERE index_name = 'early_map'::regclass}),
	3, 'under the old SQL: a new index has format 3');

SKIP:
{
	skip 'ZONEMAP_LIBRARY_2 is not set', 7 if !$released;

	use_library($released);
	for my $statement ('INSERT INTO early (cents) VALUES (1)', q{SELECT zonemap_verify('early_map')})
	{
		my (undef, undef, $errors) = $node->psql('postgres', $statement);
		like($errors, qr/ERROR:  zonemap index "early_map" has unknown format version 3\n.*up to 2.*HINT: .*REINDEX/s,
			"the old release refuses it: $statement");
	}
	is(sql($node, q{REINDEX INDEX early_map; SELECT format FROM zonemap_locator('early_map')}),
		2, 'and can rebuild it');
	sql($node, 'DROP TABLE early');
	works('with the old release again');
	use_library('$libdir/zonemap');
}

sql($node, 'DROP TABLE IF EXISTS early; ALTER EXTENSION zonemap UPDATE');
works('after the update');
is(sql($node, q{SELECT (h).stripe_bytes IS NOT DISTINCT FROM (SELECT stripe_bytes FROM zonemap_health) FROM my_rows}),
	't', 'a view on its whole rows has the new columns');
is(sql($node, q{SELECT has_table_privilege('watcher', 'zonemap_health', 'SELECT WITH GRANT OPTION')}),
	't', 'and a grant on it stays');

my $stripes = q{SELECT count(*) > 0 FROM zonemap_stripes('sales_map')};

SKIP:
{
	skip 'ZONEMAP_LIBRARY_2 is not set', 2 if !$released;

	is(sql($node, $stripes), 'f', 'the old index has no stripes');
	is(sql($node, q{SELECT remedy FROM zonemap_health WHERE problem ~ 'release 2.0.0'}),
		'REINDEX INDEX CONCURRENTLY public.sales_map;', 'zonemap_health asks for a rebuild');
}

sql($node, 'REINDEX INDEX CONCURRENTLY sales_map; VACUUM (INDEX_CLEANUP on) sales');
is(sql($node, $stripes), 't', 'REINDEX gives stripes');
is(sql($node, q{SELECT format, stripe_bytes > 0, stripe_share FROM zonemap_health}), '3|t|1', 'which zonemap_health shows');
$format = 3;
works('rebuilt');

done_testing();
