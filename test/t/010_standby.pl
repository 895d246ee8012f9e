# A standby: replay, long snapshots, heap truncation and promotion.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib "$FindBin::RealBin/../lib";

use Orders qw(create_orders rolled_up striped);
use Test::More;
use Tickets qw(define_tickets located shape tickets_sql);
use ZonemapTest
  qw(agrees create_events index_sql park sql start_load start_node start_standby wait_until);

# Replay stops for good if a page comes out differently than on the primary.
my $primary = start_node('primary', 'wal_consistency_checking = generic',
	allows_streaming => 1);
my $standby = start_standby($primary,
	"max_standby_streaming_delay = -1\nwal_receiver_status_interval = 1");

sub replicate
{
	my ($sql) = @_;
	sql($primary, $sql);
	$primary->wait_for_catchup($standby, 'replay', flushed_position());
	return;
}

# VACUUM commits nothing, so its WAL may not have been flushed yet.
sub flushed_position
{
	return sql($primary,
		q{SELECT pg_logical_emit_message(true, 'flush', '')});
}

sub replayed
{
	my ($name) = @_;
	my $zones = q{SELECT md5(array_agg(z)::text) FROM zonemap_zones('events_map') z};

	is(sql($standby, $zones), sql($primary, $zones), "$name: the same zones");
	agrees($standby, 'events', "$name: the right answers");
	return;
}

sub configure_standby
{
	my ($name, $value) = @_;
	sql($standby, "ALTER SYSTEM SET $name = $value; SELECT pg_reload_conf()");
	wait_until($standby, "current_setting('$name') = '$value'");
	return;
}

create_events($primary, 3000);
create_orders($primary);
replicate('SELECT');
replayed('a build');
rolled_up($standby, 'new rollups answer');
is(striped($standby, 'and so do new stripes'), 0, 'for every page');

replicate('CHECKPOINT; INSERT INTO events SELECT * FROM new_events(3000)');
replayed('growth');

my ($succeeded, $output) =
  start_load($primary,
	{ write => 10, maintain => 1, orders_write => 4, orders_vacuum => 1 },
	'--transactions=200')->();
ok($succeeded, 'mixed writes') or diag $output;
replicate('VACUUM events; VACUUM (INDEX_CLEANUP on) orders');
replayed('mixed writes');
rolled_up($standby, 'rewritten rollups answer');
is(striped($standby, 'and so do rewritten stripes'), 0, 'for every page');

replicate('DROP INDEX events_map;' . index_sql('events', 'CONCURRENTLY'));
replayed('a concurrent build');

like(
	sql($standby, q{SELECT error_of($$SELECT zonemap_refresh('events_map')$$)}),
	qr/^25006 /,
	'a standby refuses to refresh');

# The locator gains a level, loses most of its pages, and uses them again.
sub locator_replayed
{
	my ($name, $sql) = @_;

	replicate($sql);
	my $shape = shape($standby, 'tickets');
	is_deeply($shape, shape($primary, 'tickets'), "$name: the same shape");
	located($standby, 'tickets', "$name: the locator finds the rows");
	return $shape;
}

define_tickets($primary);
my $built = locator_replayed('a built locator', tickets_sql('tickets', 11000));
my $grown = locator_replayed('splits', 'INSERT INTO tickets SELECT * FROM new_tickets(11001, 13000)');
is("$built->{levels} $grown->{levels}", '2 3', 'the root was split');

my $shrunk = locator_replayed('joins',
	'DELETE FROM tickets WHERE n > 1000; VACUUM (INDEX_CLEANUP on) tickets');
cmp_ok($shrunk->{free}, '>', $grown->{leaves} / 2, 'most leaves were freed');

my $refilled = locator_replayed('reuse', 'INSERT INTO tickets SELECT * FROM new_tickets(20001, 21000)');
ok($refilled->{free} < $shrunk->{free} && $refilled->{pages} == $shrunk->{pages},
	'splits took free pages');

replicate('TRUNCATE events; ALTER SEQUENCE event_numbers RESTART;'
	  . 'INSERT INTO events SELECT * FROM new_events(3000); VACUUM events');

my $reader = $standby->background_psql('postgres', on_error_stop => 0);
my $vacuum =
  "VACUUM (INDEX_CLEANUP on, TRUNCATE off) events; SELECT zonemap_refresh('events_map')";

sub rows_up_to
{
	my ($n) = @_;
	return $reader->query_safe(
		"SELECT check_table('events') \\gset\n"
		  . "SELECT expect(by_node('SELECT n FROM events WHERE n <= $n'), 'Zonemap Scan')"
	) =~ s/ rows;.*//r;
}

sub take_snapshot
{
	return $reader->query_safe('BEGIN ISOLATION LEVEL REPEATABLE READ;'
		  . 'SELECT pg_snapshot_xmin(pg_current_snapshot())');
}

sub rollups_used
{
	return $reader->query_safe('SELECT check_orders()');
}

sub pages_without_stripes
{
	return $reader->query_safe('SELECT from_heap FROM check_stripes(0)');
}

sub vacuum_until_replay_waits
{
	my ($statement) = @_;

	sql($primary, $statement // $vacuum);
	flushed_position();
	wait_until($standby,
		q{wait_event = 'RecoveryConflictSnapshot' FROM pg_stat_activity WHERE backend_type = 'startup'}
	);
	return;
}

# Without feedback, the primary knows nothing of the snapshot.
take_snapshot();
replicate(
	"DELETE FROM events WHERE n <= 30; SELECT zonemap_refresh('events_map')");
is(rows_up_to(100), 100, 'a refresh takes no deleted rows from a snapshot');
vacuum_until_replay_waits();
is(rows_up_to(100), 100, 'nor does a VACUUM, whose replay waits');
$reader->query_safe('COMMIT');
replicate('SELECT');
is(rows_up_to(100), 70, 'a new snapshot does not see them');

take_snapshot();
replicate('INSERT INTO events (n, amount) VALUES (0, 1)');
vacuum_until_replay_waits();
is(rows_up_to(100), 70, 'no seal shows a snapshot a later row');
$reader->query_safe('COMMIT');
replicate('SELECT');

my $all_rollups = rollups_used();
take_snapshot();
replicate(q{UPDATE orders SET status = 'lost' WHERE ctid = ANY ((SELECT claim_orders(500, 1))::tid[])});
vacuum_until_replay_waits('VACUUM (INDEX_CLEANUP on) orders');
cmp_ok(rollups_used(), '<', $all_rollups, 'no rollup shows a snapshot a later row');
cmp_ok(pages_without_stripes(), '>', 0, 'nor does a stripe');
$reader->query_safe('COMMIT');
replicate('SELECT');
cmp_ok(rollups_used(), '>=', $all_rollups, 'a new snapshot takes the new rollup');
is(pages_without_stripes(), 0, 'and the new stripe');

# A queue, whose pages keep so much room that only our searches have them pruned. Its runs name
# their rows in one index, and whole pages in the other.
replicate(q{
	CREATE TABLE jobs (n int, pad char(1700) DEFAULT '');
	ALTER TABLE jobs ALTER pad SET STORAGE PLAIN;
	INSERT INTO jobs SELECT generate_series(1, 600);
	CREATE INDEX jobs_map ON jobs USING zonemap (n);
	CREATE INDEX jobs_named ON jobs USING zonemap ((n + 0));});

my @job_keys = ('n', 'n + 0');
my $job_runs = q{SELECT a.runs, b.runs FROM zonemap_locator('jobs_map') a, zonemap_locator('jobs_named') b};

sub job_search
{
	my ($key) = @_;
	return "SELECT n FROM jobs WHERE $key = ANY (ARRAY(SELECT generate_series(1, 200, 4)))";
}

# Deletes the first jobs on the primary, and looks for them there by each index.
sub finish_jobs
{
	my ($last) = @_;

	return "DELETE FROM jobs WHERE n * 1 <= $last;" . join q{},
	  map { "SET enable_seqscan = off; SET enable_bitmapscan = off; SELECT n FROM jobs WHERE $_ > 0 ORDER BY $_ LIMIT 1;" } @job_keys;
}

sub jobs_found
{
	return join q{ }, map { $reader->query_safe("SELECT by_node('" . job_search($_) . "')") =~ s/ rows; Zonemap Scan.*//r } @job_keys;
}

my @all_runs = split /\|/, sql($primary, $job_runs);
take_snapshot();
vacuum_until_replay_waits(finish_jobs(100));
my @runs_left = split /\|/, sql($primary, $job_runs);
cmp_ok($runs_left[$_], '<', $all_runs[$_], "a search on the primary has trimmed the runs of $job_keys[$_]") for 0, 1;
is(jobs_found(), '50 50', 'replay waits at its pruning, and a snapshot loses no row');
$reader->query_safe('COMMIT');
replicate('SELECT');
is(jobs_found(), '25 25', 'a new snapshot does not see those rows');
is(sql($standby, $job_runs), join(q{|}, @runs_left), 'and their runs are gone');

configure_standby('hot_standby_feedback', 'on');
take_snapshot();
wait_until($primary, 'backend_xmin IS NOT NULL FROM pg_stat_replication');
replicate('DELETE FROM events WHERE n <= 60;'
	  . "UPDATE events SET n = n + 5000 WHERE n <= 100; $vacuum");
is(rows_up_to(100), 71, 'with feedback, replay goes on and the rows stay');
replicate(finish_jobs(200));
is(jobs_found(), '25 25', 'and a search on the primary leaves their runs');
$reader->query_safe('COMMIT');
configure_standby('hot_standby_feedback', 'off');
wait_until($primary, 'backend_xmin IS NULL FROM pg_stat_replication');

# The reader has seen the heap longer. It comes to end inside a zone.
replicate(q{DELETE FROM events WHERE ctid >= '(101,0)'; VACUUM events});
is(sql($standby, "SELECT pg_relation_size('events') / 8192"),
	101, 'the heap is truncated');
is( rows_up_to(9999),
	sql($primary, 'SELECT count(n + 0) FROM events'),
	'scans stop at its new end');

configure_standby('max_standby_streaming_delay', 0);
take_snapshot();
replicate("DELETE FROM events WHERE n <= 200; $vacuum");
ok($standby->log_contains(qr/due to conflict with recovery/),
	'a snapshot that may not hold replay back is cancelled');
$reader->{run}->kill_kill;

# The primary is lost with a sealer and a writer halfway.
sql($primary,
	'INSERT INTO events SELECT * FROM new_events(3000); VACUUM (INDEX_CLEANUP off) events'
);
my (undef, $forget_sealer) =
  park($primary, 'seal-after-mark', "SELECT zonemap_refresh('events_map')");
my (undef, $forget_writer) = park($primary, 'insert-between-levels',
	'UPDATE events SET amount = -1 WHERE n = 300');
replicate('SELECT');
$primary->stop('immediate');
$_->() for $forget_sealer, $forget_writer;

$standby->promote;
like(sql($standby, "SELECT states('events_map')"),
	qr/sealing/, 'the promoted server inherits marks');
agrees($standby, 'events', 'and answers');
sql($standby, 'DELETE FROM orders WHERE n % 50 = 0; VACUUM (INDEX_CLEANUP on) orders');
rolled_up($standby, 'it takes the rollups over');
is(striped($standby, 'and the stripes'), 0, 'of every page');
sql($standby, q{
	UPDATE events SET amount = -1 WHERE n = 300;
	INSERT INTO events SELECT * FROM new_events(1000);
	VACUUM (INDEX_CLEANUP on) events;});
unlike(sql($standby, "SELECT states('events_map')"),
	qr/sealing/, 'its VACUUM takes them over');
agrees($standby, 'events', 'and it answers after writes of its own');
sql($standby, 'INSERT INTO tickets SELECT * FROM new_tickets(30001, 33000)');
cmp_ok(shape($standby, 'tickets')->{free}, '<', $refilled->{free}, 'it takes the free pages over');
located($standby, 'tickets', 'and its locator finds the rows');

done_testing();
