# Crashes under load, and at each step of a write, a VACUUM and a build.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib "$FindBin::RealBin/../lib";

use Orders qw(create_orders rolled_up striped);
use Test::More;
use Tickets qw(define_tickets located shape tickets_sql);
use ZonemapTest
  qw(agrees create_events index_sql park pick scale sql start_load start_node wait_until);

# With few buffers, some of the changed pages are on disk and some are not.
my $node = start_node('crash',
	"restart_after_crash = on\nshared_buffers = 2MB\nwal_level = replica");
create_events($node, 3000);
create_orders($node);

sub crash
{
	my ($pid) = @_;
	my $log_size = -s $node->logfile;

	if (pick(qw(stop kill)) eq 'stop')
	{
		$node->stop('immediate');
		$node->start;
		return;
	}
	kill 'KILL', $pid or die "could not kill backend $pid: $!";
	$node->wait_for_log(qr/ready to accept connections/, $log_size);
	return;
}

sub crash_under_load
{
	my $target = sql($node, 'SELECT last_event()') + 100 + int rand 500;
	my $finish = start_load($node,
		{ write => 10, maintain => 1, orders_write => 1, orders_vacuum => 1 },
		'--client=3', '--time=600', '--rate=500');

	wait_until($node, "last_event() > $target");
	crash(
		sql($node,
			"SELECT min(pid) FROM pg_stat_activity WHERE application_name = 'pgbench'"
		));
	$finish->();
	return;
}

sub crash_at
{
	my ($point, $before, $statement) = @_;

	sql($node, $before);
	my ($pid, $forget) = park($node, $point, $statement);

	# Either way, the work so far survives.
	sql($node,
		pick('CHECKPOINT', q{SELECT pg_logical_emit_message(true, 'flush', '')}));
	crash($pid);
	$forget->();
	return;
}

my $vacuum = 'VACUUM (INDEX_CLEANUP on) events';
my $insert = 'INSERT INTO events SELECT * FROM new_events(200)';
my $update = 'UPDATE events SET amount = -abs(coalesce(amount, 0)) - 1'
  . ' WHERE n = (SELECT min(n + 0) FROM events)';
my $delete = "$insert; DELETE FROM events WHERE n % 50 = last_event() / 7 % 50";

# For each wait point: what comes before, and what is cut short.
my %interruptions = (
	'insert-between-levels' => [ $vacuum, $update ],
	'grow-before-close' => [
		'REINDEX INDEX events_map',
		'INSERT INTO events SELECT * FROM new_events(20000)'
	],
	'vacuum-before-seal' => [ $delete, $vacuum ],
	'seal-after-read' => [ $delete, $vacuum ],
	'build-after-leaf' => [ $insert, 'REINDEX INDEX events_map' ]);

for my $round (1 .. scale())
{
	for my $point (sort keys %interruptions)
	{
		crash_at($point, @{ $interruptions{$point} });
		agrees($node, 'events', "round $round: a crash at $point");
		sql($node, "$update; $vacuum");
		agrees($node, 'events', 'and the writes that follow it');
	}
	for (1 .. 3)
	{
		crash_under_load();
		agrees($node, 'events', "round $round: a crash under load");
		rolled_up($node, 'and the rollups that it left');
		striped($node, 'and the stripes');
	}
	sql($node, 'DELETE FROM events WHERE n < last_event() - 4000; VACUUM FULL events');

	# In a long run the load can thin the orders out, until they are too few to get workers.
	sql($node, 'INSERT INTO orders SELECT * FROM new_orders(3000 - (SELECT count(*)::int FROM orders))');
}

# A rollup is stored but not listed, or listed but its zones are not flagged.
my $roll = 'VACUUM (INDEX_CLEANUP on) orders';
for my $point (qw(store-before-directory builder-before-flags))
{
	crash_at($point,
		"$roll; DELETE FROM orders WHERE ctid = ANY ((SELECT claim_orders(500, 1))::tid[])", $roll);
	my $left = rolled_up($node, "a crash at $point");
	sql($node, $roll);
	is(rolled_up($node, 'and the VACUUM that follows it'), $left + 1, 'which restores the rollup');
}

# Without rollups, it is a stripe whose contents are unlisted, or whose pages are not flagged.
# Its forty long pads make each stripe larger than a shelf.
sql($node, q{
	TRUNCATE orders;
	DROP INDEX orders_map;
	INSERT INTO orders SELECT n, ts, status, amount, note, rpad('', 300, md5((n % 40)::text)) FROM new_orders(3000);
	CREATE INDEX orders_map ON orders USING zonemap (ts) INCLUDE (status, amount, pad)
		WITH (pages_per_zone = 2, pages_per_rollup = 6, rollups = off);
	VACUUM ANALYZE orders});
my $size = q{SELECT pg_relation_size('orders_map')};
my $size_before = sql($node, $size);
for my $case ([ 'builder-after-read', 1 ], [ 'store-before-directory', 6 ], [ 'builder-before-flags', 1 ])
{
	my ($point, $lost) = @{$case};

	crash_at($point, 'DELETE FROM orders WHERE ctid = ANY ((SELECT claim_orders(500, 1))::tid[])', $roll);
	is(striped($node, "a crash at $point of a stripe"), $lost, "leaves $lost of the pages to the heap");
	sql($node, $roll);
	is(striped($node, 'and the VACUUM that follows it'), 0, 'which restores the stripe');
	is(sql($node, $size), $size_before, 'in the room that it had');
}

# Recovery replays a locator's splits and joins, and finds one of them about to begin.
define_tickets($node);
sql($node, tickets_sql('tickets', 11000));
my $built = shape($node, 'tickets');
my $purge = 'VACUUM (INDEX_CLEANUP on) tickets';

crash_at('locator-before-reshape',
	'CHECKPOINT; INSERT INTO tickets SELECT * FROM new_tickets(11001, 13000)',
	'INSERT INTO tickets SELECT * FROM new_tickets(13001, 20000)');
my $grown = shape($node, 'tickets');
is("$built->{levels} $grown->{levels}", '2 3', 'the root was split');
located($node, 'tickets', 'a crash before a split');

crash_at('locator-before-reshape', 'DELETE FROM tickets WHERE n > 1000', $purge);
located($node, 'tickets', 'a crash between trimming a leaf and joining it');

crash_at('seal-after-sweep', 'SELECT', $purge);
my $shrunk = shape($node, 'tickets');
cmp_ok($shrunk->{free}, '>', $grown->{leaves} / 2, 'the next VACUUM freed most leaves');
located($node, 'tickets', 'a crash between the sweep and the seals');

crash_at('insert-before-locator',
	'INSERT INTO tickets SELECT * FROM new_tickets(20001, 23000)',
	'INSERT INTO tickets SELECT * FROM new_tickets(23001, 23001)');
my $refilled = shape($node, 'tickets');
ok($refilled->{free} < $shrunk->{free} && $refilled->{pages} == $shrunk->{pages},
	'splits took free pages');
located($node, 'tickets', 'a crash before a row reached the locator');
sql($node, $purge);
located($node, 'tickets', 'and the VACUUM that follows it');

done_testing();
