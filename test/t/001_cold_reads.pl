# A new backend on a server that has just started: no preload, and no page cached.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib "$FindBin::RealBin/../lib";

use Test::More;
use ZonemapTest qw(create_events sql start_node);

my $node = start_node('cold');
create_events($node, 6000);

# A page for each row. The first group's zones are read, but for its last.
sql($node, q{
	CREATE TABLE alike (k int, v numeric, pad char(500) DEFAULT '') WITH (fillfactor = 10);
	INSERT INTO alike SELECT greatest(g, 9), g FROM generate_series(0, 600) g;
	CREATE INDEX ON alike USING zonemap (k, v) WITH (pages_per_zone = 1, locator = off);
	VACUUM ANALYZE alike;
	BEGIN; DELETE FROM alike WHERE ctid < '(9,0)'; ROLLBACK;});

like(
	sql($node, 'EXPLAIN (COSTS OFF) SELECT * FROM events WHERE n = 3000'),
	qr/Zonemap Scan/,
	"a backend's first query uses the node");
is(sql($node, 'SHOW shared_preload_libraries'), q{}, 'without a preload');

my $by_node = 'SET enable_seqscan = off; SET enable_bitmapscan = off;';
my $sequentially = 'SET zonemap.enable = off; SET enable_bitmapscan = off;'
  . 'SET synchronize_seqscans = off;';
my $counters = q{
	SELECT pg_stat_get_xact_numscans('events_map'::regclass) > 0,
		pg_stat_get_xact_blocks_fetched('events'::regclass) -
		pg_stat_get_xact_blocks_hit('events'::regclass) > 1;};

my %scripts = (
	'scattered zones, wholly and partly matched' => q{
		SELECT n FROM events
		WHERE n BETWEEN 105 AND 1500 OR n IN (2000, 2500, 2501) OR n > 5900;},
	'totals of the zones that no seal answers' =>
	  'SELECT count(*), sum(n) FROM events WHERE n > 100 AND amount < 50;',
	'a scan that stops early' =>
	  'SELECT n FROM events WHERE n > 100 LIMIT 300;',
	'rescans that drop what was read ahead' => q{
		SELECT e.n FROM generate_series(5500, 0, -500) first,
			LATERAL (SELECT n FROM events WHERE n > first LIMIT 70) e;},
	'rescans that run to the end' => q{
		SELECT ARRAY(SELECT n FROM events WHERE n BETWEEN first AND first + 90)
		FROM generate_series(0, 6500, 500) first;},
	'cursors that take turns, and outlive a savepoint' => q{
		DECLARE a SCROLL CURSOR FOR SELECT n FROM events WHERE n < 3000;
		DECLARE b CURSOR FOR SELECT n FROM events WHERE n > 3000;
		FETCH 100 FROM a; SAVEPOINT s; FETCH 200 FROM b; FETCH 200 FROM a;
		ROLLBACK TO s; FETCH 200 FROM b; FETCH BACKWARD 50 FROM a; CLOSE b;
		FETCH ALL FROM a;},
	'a cursor whose rows change after their pages were read ahead' => q{
		DECLARE a CURSOR FOR SELECT n, amount FROM events WHERE n < 1000;
		FETCH 100 FROM a;
		UPDATE events SET n = -n, amount = 0 WHERE n BETWEEN 90 AND 300;
		FETCH ALL FROM a;});

for my $name (sort keys %scripts)
{
	$node->restart;
	my (undef, $got, $errors) = $node->psql('postgres',
		"$by_node BEGIN; $scripts{$name} $counters ROLLBACK");
	my $wanted = sql($node, "$sequentially BEGIN; $scripts{$name} ROLLBACK");

	# A leaked pin would be a warning.
	is($errors, q{}, "$name: no complaint");
	is($got, "$wanted\nt|t", "$name: the node reads the same rows from disk");
}

$node->restart;
like(
	sql($node, q{SET work_mem = '64kB'; SET enable_sort = off;
				 SELECT by_node('SELECT k, max(v) FROM alike GROUP BY k')}),
	qr/^592 rows; Zonemap Aggregate read 9 of/,
	'summaries that overtake rows join the same groups');

# A backend notes which buffer held a leaf. Other pages now pass through a
# small cache, each read so many times.
$node->append_conf('postgresql.conf', 'shared_buffers = 512kB');
$node->restart;
sql($node, q{
	CREATE FUNCTION misses_while_crowded(reads int, look_between bool, wanted tid[]) RETURNS int8 LANGUAGE plpgsql AS $$
	DECLARE
		ix oid := 'alike_k_v_idx'::regclass;
		before int8;
	BEGIN
		FOR page IN 90 .. 600 LOOP
			IF page < 100 OR look_between OR page = 600 THEN
				ASSERT ARRAY(SELECT ctid FROM alike WHERE k = 20) = wanted;
			END IF;
			IF page = 100 THEN
				before := pg_stat_get_xact_blocks_fetched(ix) - pg_stat_get_xact_blocks_hit(ix);
			END IF;
			FOR i IN 1 .. reads LOOP PERFORM FROM alike WHERE ctid = format('(%s,1)', page)::tid; END LOOP;
		END LOOP;
		RETURN pg_stat_get_xact_blocks_fetched(ix) - pg_stat_get_xact_blocks_hit(ix) - before;
	END $$;});
my $wanted = sql($node, "$sequentially SELECT ARRAY(SELECT ctid FROM alike WHERE k = 20)");
is($wanted, '{"(20,1)"}', 'a sequential scan finds the row that the lookups must');
is(sql($node, "$by_node SELECT misses_while_crowded(6, false, '$wanted')"),
	3, "the root, the key's leaf and the open leaf are read again once evicted");
is(sql($node, "$by_node SELECT misses_while_crowded(1, true, '$wanted')"),
	0, 'a leaf that stays in use keeps its buffer');

done_testing();
