# A write under a changed type spoils an included column's summaries, even if it is rolled
# back. A standby must come to know, in sessions that have the index open or a plan for it.
use strict;
use warnings FATAL => 'all';

use Test::More;
use ZonemapTest qw(sql start_node start_standby);

my $primary = start_node('primary', undef, allows_streaming => 1);

sql($primary, q{
	CREATE TABLE t AS SELECT g AS id, g AS v, repeat('x', 200) AS pad FROM generate_series(1, 2000) g;
	CREATE INDEX t_map ON t USING zonemap (id) INCLUDE (v);
	VACUUM ANALYZE t;});

my $standby = start_standby($primary, "enable_seqscan = off\nenable_bitmapscan = off");
my $reader = $standby->background_psql('postgres');
my $range = 'SELECT id FROM t WHERE v BETWEEN 100 AND 199';
my $totals = 'SELECT count(*), sum(v), max(v) FROM t';

# Neither a rollback nor VACUUM flushes its WAL, so a commit follows.
sub replicate
{
	my ($sql) = @_;

	sql($primary, $sql);
	$primary->wait_for_catchup($standby, 'replay',
		sql($primary, q{SELECT pg_logical_emit_message(true, 'flush', '')}));
	return;
}

sub answers_agree
{
	my ($name) = @_;

	for my $query ([ range => $range ], [ totals => $totals ])
	{
		my ($prepared, $text) = @{$query};
		my $wanted = sql($primary, "SELECT sequential_answer('$text')");

		is($reader->query_safe("SELECT answer('EXECUTE $prepared')"), $wanted, "$name: $prepared by an old plan");
		is($reader->query_safe("SELECT answer('$text')"), $wanted, "$name: $prepared by a new plan");
		is(sql($standby, "SELECT answer('$text')"), $wanted, "$name: $prepared in a new session");
	}
	return;
}

sub is_pruned
{
	return $reader->query_safe("SELECT planned('$range')") =~ /Zonemap Scan read [1-3] of/;
}

$reader->query_safe("PREPARE range AS $range; PREPARE totals AS $totals");
answers_agree('at first');
ok(is_pruned(), 'the included column prunes');
like($reader->query_safe('EXPLAIN EXECUTE range'), qr/Zonemap Scan/, 'in the prepared plan too');
like($reader->query_safe('EXPLAIN EXECUTE totals'), qr/Zonemap Aggregate/, 'and it is summed');

# The summaries of v admit neither of the later rows.
replicate(q{
	BEGIN;
	ALTER TABLE t ALTER v TYPE oid;
	INSERT INTO t VALUES (2001, 2001);
	ROLLBACK;
	INSERT INTO t VALUES (2002, 150), (2003, 9000);});
answers_agree('after the rollback');
ok(!is_pruned(), 'the column no longer prunes');

replicate('VACUUM t');
answers_agree('after VACUUM');

replicate('REINDEX INDEX t_map');
answers_agree('after REINDEX');
ok(is_pruned(), 'it prunes again');

$reader->quit;
done_testing();
