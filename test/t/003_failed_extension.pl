# The index file cannot grow, at each step of adding levels and pages.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib "$FindBin::RealBin/../lib";

use Test::More;
use ZonemapTest qw(sql start_node);

my $node = start_node('extension');

# The index is partial, so an update that adds no heap page can need new roots
# and a whole branch under them.
sql($node, q{
	CREATE EXTENSION zonemap_test;
	CREATE TABLE t (n int, u uuid, pad char(500) DEFAULT '') WITH (fillfactor = 10);
	INSERT INTO t SELECT generate_series(0, 599);
	CREATE INDEX t_map ON t USING zonemap (n, u, u, u, u, u, u, u, u, u, u)
		WITH (pages_per_zone = 1) WHERE n <= 0;});

my $update = q{UPDATE t SET n = -1 WHERE ctid = ANY (ARRAY(SELECT ctid FROM t WHERE n = 599))};
my $search = q{
	SELECT zonemap_verify('t_map');
	SELECT by_node('SELECT n FROM t WHERE n <= 0');};
my $failures = 0;

# Each try gets half a page further. The limit holds for WAL too, so it is
# lifted before the commit.
for (my $limit = sql($node, "SELECT pg_relation_size('t_map')");; $limit += 4096)
{
	my $error = sql($node, qq{
		BEGIN;
		SELECT limit_file_size($limit) \\gset
		SELECT error_of('$update');
		SELECT limit_file_size(NULL) \\gset
		COMMIT;});

	last if $error eq 'no error';
	like($error, qr/could not extend file/, "no room beyond $limit bytes")
	  or last;
	like(sql($node, $search), qr/^1 rows; Zonemap Scan/m, 'the index is sound');
	$failures++;
}

cmp_ok($failures, '>=', 8, 'two roots and a branch failed in turn');
like(sql($node, $search), qr/^2 rows; Zonemap Scan/m, 'the row is found');

$node->stop('immediate');
$node->start;
like(sql($node, $search), qr/^2 rows; Zonemap Scan/m, 'and after recovery');

done_testing();
