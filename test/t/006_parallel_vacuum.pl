# A parallel VACUUM seals what it can without running parallel unsafe functions.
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
	CREATE TABLE t (n int PRIMARY KEY, word text UNIQUE);
	CREATE INDEX plain ON t USING zonemap (n);
	CREATE INDEX safe ON t USING zonemap ((n + 1));
	CREATE INDEX unsafe ON t USING zonemap (number_in(word));
	CREATE INDEX unsafe_predicate ON t USING zonemap (n) WHERE number_in(word) > 0;
	INSERT INTO t SELECT n, n FROM generate_series(1, 2000) n;});

my ($status, undef, $messages) =
  $node->psql('postgres', 'VACUUM (PARALLEL 1, VERBOSE) t');
is($status, 0, 'VACUUM succeeds') or diag $messages;
like($messages, qr/parallel vacuum worker/, 'in parallel');
like(sql($node, "SELECT states('plain')"), qr/^\d+ sealed$/, 'and seals');
like(
	sql($node, "SELECT states('safe')"),
	$node->pg_version >= 17 ? qr/^\d+ sealed$/ : qr/^\d+ unsealed$/,
	'an expression too, where an error in it could be caught');

sql($node, 'VACUUM (PARALLEL 0) t');
like(sql($node, "SELECT states('unsafe')"),
	qr/^\d+ sealed$/, 'a serial VACUUM seals the rest');
like(
	sql($node, q{SELECT by_node('SELECT n FROM t WHERE number_in(word) = 7')}),
	qr/^1 rows; Zonemap Scan read 1 of/,
	'which answers');

done_testing();
