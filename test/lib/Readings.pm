# A table whose stripes have every encoding.  Never change its rows or its index:
# test/format/stripes.hex was made from them.
package Readings;

use strict;
use warnings FATAL => 'all';

use Exporter 'import';
use ZonemapTest qw(sql);

our @EXPORT_OK = qw(define_readings readings_sql @READING_TYPES);

# Each column's name, and the length and alignment of its type.
our @READING_TYPES = (
	[ 'at', 8, 8 ], [ 'id', 16, 1 ], [ 'status', -1, 4 ], [ 'n', 8, 8 ], [ 'price', -1, 4 ],
	[ 'weight', 8, 8 ], [ 'ratio', 4, 4 ], [ 'note', -1, 4 ], [ 'wait', 16, 8 ]);

sub define_readings
{
	my ($node) = @_;

	sql($node, q{
		CREATE TYPE reading AS (at timestamp, id uuid, status text COLLATE words, n int8, price numeric,
			weight float8, ratio float4, note text COLLATE "C", wait interval, pad text);

		CREATE FUNCTION new_readings(first int, last int) RETURNS SETOF reading LANGUAGE sql AS $$
			SELECT timestamp '1999-12-31 23:55' + g * interval '1 s', md5(nullif(g, 7)::text)::uuid,
				(ARRAY['new', 'paid', 'réglé'])[g % 4],
				CASE g WHEN 5 THEN -1e15 WHEN 515 THEN 1e18 ELSE nullif(g * g % 1000, 1) - 600 END,
				nullif(g % 400, 3) * 1.25, g % 64 / 4.0, g % 10 / 10.0,
				CASE g WHEN 10 THEN repeat('a', 200) WHEN 700 THEN repeat('b', 1100) ELSE 'n' || g END,
				make_interval(days => g % 3, secs => g), NULL
			FROM generate_series(first, last) g
		$$;

		-- Fails unless the query gives a sequential scan's answer.  Says how many pages stripes gave.
		CREATE FUNCTION stripe_pages(query text) RETURNS bigint
		SET enable_seqscan = off SET enable_bitmapscan = off SET zonemap.enable_rollups = off LANGUAGE sql AS $$
			SELECT coalesce(sum((n->'Pages From Stripes')::int), 0)
			FROM plan_nodes(query) n WHERE by_node(query) IS NOT NULL
		$$;});
	return;
}

# The second stripe has not got page 9, nor the notes of page 10.  With the option "far", a
# third comes after so many empty pages that it is on the directory's third page.
sub readings_sql
{
	my ($table, %options) = @_;
	my $rollups = $options{rollups} // 'on';
	my $gap = qq{
		ALTER TABLE $table SET (fillfactor = 10);
		INSERT INTO $table (pad) SELECT repeat('.', 500) FROM generate_series(1, 1500);
		ALTER TABLE $table RESET (fillfactor);
		INSERT INTO $table SELECT * FROM new_readings(901, 950);
		DELETE FROM $table WHERE pad IS NOT NULL;};

	return qq{
		DROP TABLE IF EXISTS $table;
		CREATE TABLE $table OF reading;
		INSERT INTO $table SELECT * FROM new_readings(1, 900);
		${\($options{far} ? $gap : q{})}
		VACUUM (ANALYZE, INDEX_CLEANUP on) $table;
		DELETE FROM $table WHERE ctid = '(9,1)';
		CREATE INDEX ${table}_map ON $table USING zonemap (at, id)
			INCLUDE (status, n, price, weight, ratio, note, wait)
			WITH (locator = off, rollups = $rollups, pages_per_zone = 4, pages_per_rollup = 8);};
}

1;
