# A parallel VACUUM seals every index, though its leader may run no parallel unsafe function.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib "$FindBin::RealBin/../lib";

use Test::More;
use ZonemapTest qw(sql start_node);

my $node = start_node('parallel', 'min_parallel_index_scan_size = 0');
sql($node, q{
	CREATE FUNCTION number_in(text) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$
	BEGIN
		RETURN $1::int;
	EXCEPTION WHEN invalid_text_representation THEN
		RETURN NULL;
	END $$;
	CREATE FUNCTION opens_cursor(n int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$
	DECLARE
		c refcursor;
	BEGIN
		IF n = 7 THEN
			OPEN c FOR SELECT 1;
		END IF;
		RETURN n;
	END $$;
	CREATE TABLE t (n int PRIMARY KEY, word text UNIQUE);
	CREATE INDEX plain ON t USING zonemap (n);
	CREATE INDEX safe ON t USING zonemap ((n + 1));
	CREATE INDEX unsafe ON t USING zonemap (number_in(word));
	CREATE INDEX unsafe_predicate ON t USING zonemap (n) WHERE number_in(word) > 0;
	CREATE INDEX leaves_cursor ON t USING zonemap (opens_cursor(n));
	INSERT INTO t SELECT n, n FROM generate_series(1, 2000) n;});

my ($status, $cursors, $messages) =
  $node->psql('postgres', 'VACUUM (PARALLEL 1, VERBOSE) t; SELECT count(*) FROM pg_cursors');
is($status, 0, 'VACUUM succeeds') or diag $messages;
like($messages, qr/parallel vacuum worker/, 'in parallel');
like(sql($node, "SELECT states('$_')"), qr/^\d+ sealed$/, "and seals the index $_")
  for qw(plain safe unsafe leaves_cursor);
like(sql($node, "SELECT states('unsafe_predicate')"), qr/^\d+ narrowed$/, 'and narrows a partial one');
is($cursors, 0, 'no cursor is left open');
unlike($messages, qr/WARNING/, 'with no warning');
like(
	sql($node, q{SELECT by_node('SELECT n FROM t WHERE number_in(word) = 7')}),
	qr/^1 rows; Zonemap Scan read 1 of/,
	'which answers');

done_testing();
