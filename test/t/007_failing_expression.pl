# Parallel VACUUM and autovacuum freeze a table whose index expression fails.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib "$FindBin::RealBin/../lib";

use PostgreSQL::Test::Utils;
use Test::More;
use ZonemapTest qw(sql start_node wait_until);

my $node = start_node('failing',
	"min_parallel_index_scan_size = 0\nautovacuum_naptime = 1");
my $warning = qr/WARNING: .*could not refresh all summaries/;
my $frozen = q{age(relfrozenxid) < (SELECT min(age(xmin)) FROM t)
	FROM pg_class WHERE relname = 't'};

sub define_function
{
	my ($body) = @_;
	return sql($node, qq{
		CREATE OR REPLACE FUNCTION f(n int) RETURNS int IMMUTABLE PARALLEL SAFE
		LANGUAGE plpgsql AS 'BEGIN RETURN $body; END'});
}

# The restart empties the cache, so that the error meets an active read stream.
sub create_table
{
	define_function('n');
	sql($node, q{
		DROP TABLE IF EXISTS t;
		CREATE TABLE t (n int PRIMARY KEY, m int UNIQUE);
		CREATE INDEX t_map ON t USING zonemap (f(n));
		INSERT INTO t SELECT n, n FROM generate_series(1, 20000) n;
		VACUUM (INDEX_CLEANUP off) t;});
	define_function('n + 0 / (n % 7000)');
	$node->restart;
	return;
}

for my $workers (0, 1)
{
	create_table();
	my ($status, undef, $messages) =
	  $node->psql('postgres', "VACUUM (PARALLEL $workers, VERBOSE) t");

	is($status, 0, "VACUUM with $workers workers succeeds") or diag $messages;
	like($messages, qr/parallel vacuum worker/, 'in parallel') if $workers;
	is(scalar(() = $messages =~ /WARNING/g), 1, 'it warns once');
	like(
		sql($node, "SELECT states('t_map')"),
		qr/^\d+ sealed, 2 unsealed$/,
		'the zones with bad rows are unsealed');
	sql($node, "VACUUM (PARALLEL $workers, FREEZE) t");
	is(sql($node, "SELECT $frozen"), 't', 'the table is frozen');
}

create_table();
my $log_start = -s $node->logfile;
sql($node, q{
	ALTER TABLE t SET (autovacuum_freeze_min_age = 0, autovacuum_freeze_table_age = 0,
		autovacuum_vacuum_threshold = 0, autovacuum_vacuum_scale_factor = 0,
		autovacuum_analyze_threshold = 1000000);
	DELETE FROM t WHERE n = 1;
	ALTER SYSTEM SET autovacuum = on;});
$node->reload;
wait_until($node, $frozen);
like(slurp_file($node->logfile, $log_start),
	$warning, 'autovacuum warns, and freezes the table');

done_testing();
