# Writers, VACUUM and refresh at once, with readers on a primary and a standby.
# A second load makes the locator's leaves split and join all the time.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib "$FindBin::RealBin/../lib";

use Orders qw(create_orders rolled_up striped);
use PostgreSQL::Test::Utils;
use Test::More;
use Time::HiRes qw(sleep time);
use ZonemapTest
  qw(agrees create_events scale sql start_load start_node start_standby);

sub finish_loads
{
	my %loads = @_;

	for my $name (sort keys %loads)
	{
		my ($succeeded, $output) = $loads{$name}->();

		note $output;
		ok($succeeded, "$name met no error") or diag $output;
		like($output, qr/actually processed: [1-9]/, "$name made progress");
	}
	return;
}

my $primary = start_node('primary', undef, allows_streaming => 1);
create_events($primary, 3000);
create_orders($primary);

# With no feedback, the primary seals and narrows under the standby's snapshots.
my $standby = start_standby($primary, 'max_standby_streaming_delay = -1');

my $time = '--time=' . 6 * scale();

sub start_mixed_loads
{
	return (
		'writers' =>
		  start_load($primary, { write => 1 }, $time, '--client=3', '--rate=150'),
		'sealers' =>
		  start_load($primary, { maintain => 1 }, $time, '--client=2', '--rate=30'),

		"the orders' writers" => start_load(
			$primary, { orders_write => 3, orders_vacuum => 1 },
			$time, '--client=3', '--rate=60'),

		# Its pauses give VACUUM the chance to truncate.
		"the primary's reader" =>
		  start_load($primary, { read => 1, orders_read => 1 }, $time, '--rate=30'),

		"the primary's reader of stripes" => start_load($primary, { stripes_read => 1 }, $time, '--rate=8'),

		# A reader that holds a pin against replay can be cancelled.
		"the standby's reader of stripes" =>
		  start_load($standby, { stripes_read => 1 }, $time, '--rate=8', '--max-tries=100'),
		"the standby's reader" =>
		  start_load($standby, { read => 1, orders_read => 1 }, $time, '--max-tries=100'));
}

# A page is missing from a stripe that was rewritten while it was not all-visible.
# The first 25 segments had all their six pages from the start.
# That takes a race, which a short load can miss, so it is repeated until one has been seen.
my %pages;
for (1 .. 5)
{
	my %running = start_mixed_loads();
	my $stop = time + 6 * scale();

	while (time < $stop && keys %pages < 2)
	{
		$pages{$_} = 1 for split q{ }, sql($primary, q{
			SELECT concat_ws(' ', CASE WHEN bool_or(current_pages BETWEEN 1 AND pages - 1) THEN 'changed' END,
				CASE WHEN bool_or(pages < 6 AND segment < 25) THEN 'missing' END)
			FROM zonemap_stripes('orders_map')});
		sleep 0.01;
	}
	finish_loads(%running);
	last if keys %pages == 2;
}
ok($pages{$_}, "stripes had $_ pages meanwhile") for qw(changed missing);

sql($primary, 'VACUUM (INDEX_CLEANUP on) orders; SELECT pg_current_xact_id(); SELECT pg_switch_wal()');
$primary->wait_for_catchup($standby);
for my $node ($primary, $standby)
{
	my $name = $node->name;

	ok($node->log_contains(qr/LOG:  answered from $_/), "the $name used $_ meanwhile")
	  for qw(seals rollups), map { "stripes and the heap $_" } 'alone', 'with workers';
	agrees($node, 'events', "in the end, the $name agrees");
	rolled_up($node, 'and so do its rollups');
	is(striped($node, 'and its stripes'), 0, 'which have every page');
}

sql($primary, slurp_file("$FindBin::RealBin/../lib/tenants.sql"));
$primary->wait_for_catchup($standby);

my $end = time + 6 * scale();
my %loads = (
	"the tenants' writers" => start_load(
		$primary, { tenants_write => 1 }, $time, '--client=4', '--rate=100'),
	"the tenants' VACUUM" =>
	  start_load($primary, { tenants_vacuum => 1 }, $time, '--rate=15'),
	"the tenants' reader on the primary" =>
	  start_load($primary, { tenants_read => 1 }, $time, '--rate=25'),
	"the tenants' reader on the standby" =>
	  start_load($standby, { tenants_read => 1 }, $time, '--max-tries=100'));

my ($leaves, $free, %seen) = (1, 0);
while (time < $end)
{
	my ($leaves_before, $free_before) = ($leaves, $free);

	($leaves, $free) = split /[|]/,
	  sql($primary, q{SELECT leaves, free_bytes FROM zonemap_locator('tenants_map')});
	$seen{split}++ if $leaves > $leaves_before;
	$seen{joined}++ if $leaves < $leaves_before;
	$seen{reused}++ if $free < $free_before;
	sleep 0.05;
}
finish_loads(%loads);

note "$_ $seen{$_} times" for sort keys %seen;
ok($seen{$_}, "the locator's leaves were $_ meanwhile") for qw(split joined reused);
$primary->wait_for_catchup($standby);
for my $node ($primary, $standby)
{
	my $name = $node->name;
	my (undef, undef, $errors) = $node->psql('postgres',
		q{SELECT zonemap_verify('tenants_map'), check_tenant(t) FROM generate_series(1, 8) t});

	ok($node->log_contains(qr/LOG:  searched several leaves/),
		"the $name searched the locator meanwhile");
	is($errors, q{}, "in the end, the $name agrees about the tenants");
}

unlike(slurp_file($primary->logfile), qr/deadlock/, 'there was no deadlock');

# Each round rewrites every rollup and stripe, longer or shorter than it was.
sub size_after_rewrites
{
	my @rounds = @_;

	sql($primary, join q{}, map {
		"UPDATE orders SET status = (ARRAY['new', 'paid', 'lost'])[1 + n % (1 + $_ % 4)],"
		  . " amount = (n % 1000) << ($_ % 3 * 8);"
		  . 'VACUUM (INDEX_CLEANUP on) orders;'
	} @rounds);
	return sql($primary, q{SELECT pg_relation_size('orders_map')});
}

$standby->stop;
sql($primary, q{
	TRUNCATE orders;
	ALTER TABLE orders SET (fillfactor = 40);
	ALTER INDEX orders_map SET (locator = off);
	REINDEX INDEX orders_map;
	INSERT INTO orders SELECT * FROM new_orders(1200);});
my $size = size_after_rewrites(1 .. 12);
is(size_after_rewrites(13 .. 38), $size, 'rewritten rollups and stripes reuse their room');
rolled_up($primary, 'the rollups answer');
striped($primary, 'and so do the stripes');

done_testing();
