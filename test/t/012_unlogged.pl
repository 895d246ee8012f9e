# Recovery of what WAL does not describe: unlogged tables, and wal_level = minimal.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib "$FindBin::RealBin/../lib";

use Orders qw(create_orders rolled_up striped);
use Test::More;
use Tickets qw(define_tickets located shape tickets_sql);
use ZonemapTest qw(agrees index_sql sql start_node);

# Files are synced at commit, not logged, however small they are.
my $node =
  start_node('minimal', "wal_level = minimal\nwal_skip_threshold = 0");

sub fill { return "INSERT INTO $_[0] SELECT * FROM new_events(1000);"; }

sub create
{
	my ($table, $kind) = @_;
	return sprintf 'CREATE %s TABLE %s OF event;', $kind // q{}, $table;
}

sub filled
{
	my ($table, $kind) = @_;
	return create($table, $kind) . index_sql($table) . fill($table);
}

my $tablespace = $node->basedir . '/tablespace';
mkdir $tablespace or die "could not create $tablespace: $!";
sql($node, "CREATE TABLESPACE elsewhere LOCATION '$tablespace'");

# For each table: the rows that survive a crash, and its history.
my %tables = (
	scratch => [ 0, filled('scratch', 'UNLOGGED') . 'VACUUM scratch;' ],
	demoted => [ 0, filled('demoted') . 'ALTER TABLE demoted SET UNLOGGED;' ],
	promoted => [
		2000,
		filled('promoted', 'UNLOGGED')
		  . 'ALTER TABLE promoted SET LOGGED;'
		  . fill('promoted')
	],
	created => [ 1000, 'BEGIN;' . filled('created') . 'COMMIT;' ],
	built => [
		3000,
		create('built') . fill('built') . 'VACUUM built; BEGIN;'
		  . index_sql('built') . fill('built') . 'COMMIT;' . fill('built')
	],
	emptied => [
		1000,
		filled('emptied') . 'BEGIN; TRUNCATE emptied;' . fill('emptied')
		  . 'TRUNCATE emptied;' . fill('emptied') . 'COMMIT;'
	],
	spared => [
		3000,
		filled('spared') . 'BEGIN;' . fill('spared')
		  . 'SAVEPOINT s; TRUNCATE spared;' . fill('spared') . 'ROLLBACK TO s;'
		  . fill('spared') . 'COMMIT;'
	],
	moved => [
		3000,
		filled('moved') . 'BEGIN;' . fill('moved')
		  . 'ALTER INDEX moved_map SET TABLESPACE elsewhere;'
		  . fill('moved') . 'COMMIT;'
	]);

# Locators that split and then shrink: one unlogged, and one that splits unlogged
# in the transaction that makes it.
sub grow { return "INSERT INTO $_[0] SELECT * FROM new_tickets(1001, 4000);"; }
sub shrink { return "DELETE FROM $_[0] WHERE n > 1000; VACUUM (INDEX_CLEANUP on) $_[0];"; }

define_tickets($node);
sql($node, tickets_sql('drafts', 1000, 'UNLOGGED') . grow('drafts') . shrink('drafts'));
sql($node, 'BEGIN;' . tickets_sql('tickets', 1000) . grow('tickets') . 'COMMIT;' . shrink('tickets'));
my $shrunk = shape($node, 'tickets');
cmp_ok(shape($node, $_)->{free}, '>', 0, "$_: the locator has shrunk") for qw(drafts tickets);

create_orders($node);
sql($node, 'ALTER TABLE orders SET UNLOGGED; VACUUM orders');
rolled_up($node, 'an unlogged table has rollups');
is(striped($node, 'and stripes'), 0, 'of every page');

# These stripes are written by a build, which logs nothing.
sql($node, q{
	CREATE TABLE archive AS TABLE orders;
	VACUUM ANALYZE archive;
	CREATE INDEX archive_map ON archive USING zonemap (ts) INCLUDE (status, amount) WITH (rollups = off)});

sql($node, $tables{$_}[1]) for sort keys %tables;
$node->stop('immediate');
$node->start;

for my $table (sort keys %tables)
{
	like(
		sql($node, "SELECT by_node('SELECT n FROM $table WHERE n > 0')"),
		qr/^$tables{$table}[0] rows; Zonemap Scan/,
		"$table: the rows that should survive are found");
	sql($node, fill($table) . "VACUUM $table");
	agrees($node, $table, "$table: the index takes more");
}

is(sql($node, 'SELECT check_orders()'), 0, "an unlogged table's rollups are gone with its rows");
is(sql($node, q{SELECT count(*) FROM zonemap_stripes('orders_map')}), 0, 'and so are its stripes');
sql($node, 'INSERT INTO orders SELECT * FROM new_orders(3000); VACUUM ANALYZE orders');
rolled_up($node, 'new rows get new rollups');
is(striped($node, 'and new stripes'), 0, 'of every page');

is( sql($node, q{
		SET enable_seqscan = off;
		SELECT sum((n->'Pages From Stripes')::int) = pg_relation_size('archive') / 8192, zonemap_verify('archive_map')
		FROM format('SELECT status, sum(amount) FROM archive GROUP BY 1') q, plan_nodes(q) n
		WHERE by_node(q) IS NOT NULL}),
	't|', "a build's stripes survive");

is_deeply(shape($node, 'tickets'), $shrunk, 'a logged locator keeps its shape');
located($node, 'tickets', 'and finds the rows');
is_deeply(shape($node, 'drafts'), { levels => 1, leaves => 1, free => 0, pages => 2 },
	'an unlogged locator is empty again');
sql($node, grow('drafts') . grow('tickets'));
is(shape($node, 'drafts')->{levels}, 2, 'and grows');

$node->restart;
located($node, $_, "$_: the locator finds the rows after a clean restart") for qw(drafts tickets);
is(striped($node, 'unlogged stripes survive a clean restart'), 0, 'with all their pages');
like(
	sql($node, "SELECT by_node('SELECT n FROM scratch WHERE n > 0')"),
	qr/^1000 rows; Zonemap Scan/,
	'an unlogged index survives a clean restart');

done_testing();
