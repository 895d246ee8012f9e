# Copies of an indexed table: by dump and restore, and by logical replication.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib "$FindBin::RealBin/../lib";

use Test::More;
use ZonemapTest qw(agrees create_events index_sql sql start_node);

my $source = start_node('source', undef, allows_streaming => 'logical');
my $target = start_node('target');
my $dump = $source->basedir . '/dump';

create_events($source, 1000);
sql($source, q{
	CREATE TABLE parts (n int, tag text COLLATE "C") PARTITION BY RANGE (n);
	CREATE TABLE part PARTITION OF parts DEFAULT;
	INSERT INTO parts SELECT n, tag FROM events;
	CREATE INDEX ON parts USING zonemap ((n * 2), tag text_minmax_ops (bound_bytes = 24))
		WITH (pages_per_range = 8, autosummarize = on) WHERE n > 10;});

sql($source, 'CREATE DATABASE restored');
$source->command_ok([ 'pg_dump', '--format=custom', "--file=$dump", 'postgres' ],
	'dump');
$source->command_ok(
	[ 'pg_restore', '--exit-on-error', '--dbname=restored', $dump ], 'restore');

my $definitions = q{
	SELECT indexdef FROM pg_indexes WHERE indexdef ~ 'USING zonemap' ORDER BY 1};
is( $source->safe_psql('restored', $definitions),
	sql($source, $definitions),
	'the definitions are restored');
like(
	$source->safe_psql(
		'restored', q{
		SELECT check_table('events');
		SELECT by_node('SELECT n FROM parts WHERE n * 2 = 40 AND n > 10');}),
	qr/^1 rows; Zonemap Scan/m,
	'the restored indexes answer');

# With this identity, the subscriber looks among its indexes for one to use.
sql($source, q{
	ALTER TABLE events REPLICA IDENTITY FULL;
	CREATE PUBLICATION everything FOR TABLE events;});
sql($target,
		'CREATE TABLE events OF event WITH (fillfactor = 80);'
	  . index_sql('events')
	  . "SELECT setval('event_numbers', 1000);"
	  . "CREATE SUBSCRIPTION follower CONNECTION '"
	  . $source->connstr . " dbname=postgres' PUBLICATION everything;");
$target->wait_for_subscription_sync($source, 'follower');
sql($target, 'VACUUM events');
agrees($target, 'events', 'the first copy is indexed');

my $contents = 'SELECT md5(array_agg(e ORDER BY n)::text) FROM events e';
for my $change (
	'UPDATE events SET amount = -n, price = -price WHERE n % 100 = 1',
	'DELETE FROM events WHERE n BETWEEN 20 AND 60',
	'INSERT INTO events SELECT * FROM new_events(500)',
	'TRUNCATE events; INSERT INTO events SELECT * FROM new_events(100)')
{
	sql($source, $change);
	$source->wait_for_catchup('follower');
	sql($target, 'VACUUM events');
	is(sql($target, $contents), sql($source, $contents), "applied: $change");
	agrees($target, 'events', "indexed: $change");
}

done_testing();
