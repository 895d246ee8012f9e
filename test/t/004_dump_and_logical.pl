# Copies of an indexed table: by dump and restore, and by logical replication.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib "$FindBin::RealBin/../lib";

use Test::More;
use ZonemapTest qw(agrees create_events index_sql sql start_node wait_until);

my $source = start_node('source', undef, allows_streaming => 'logical');
my $target = start_node('target', 'wal_retrieve_retry_interval = 50ms');
my $dump = $source->basedir . '/dump';

create_events($source, 1000);
sql($source, q{
	CREATE TABLE parts (n int, tag text COLLATE "C") PARTITION BY RANGE (n);
	CREATE TABLE part PARTITION OF parts DEFAULT;
	INSERT INTO parts SELECT n, tag FROM events;
	CREATE INDEX ON parts USING zonemap ((n * 2), tag text_minmax_ops (bound_bytes = 24))
		WITH (pages_per_range = 8, autosummarize = on) WHERE n > 10;
	CREATE INDEX ON parts USING zonemap (tag text_ops DESC NULLS LAST, n NULLS FIRST) WITH (fillfactor = 80);});

# Before PostgreSQL 18 a key is an exclusion constraint, which replication does not use.
my $has_unique = $source->pg_version >= 18;
my $accounts = q{
	CREATE TABLE accounts (id int NOT NULL, name text, balance int);
	CREATE TABLE aliases (id int, name text, balance int);}
  . ( $has_unique
	? q{CREATE UNIQUE INDEX accounts_key ON accounts USING zonemap_unique (id) INCLUDE (balance);
		ALTER TABLE accounts REPLICA IDENTITY USING INDEX accounts_key;}
	: q{ALTER TABLE accounts REPLICA IDENTITY FULL,
		ADD CONSTRAINT accounts_key EXCLUDE USING zonemap_unique (id WITH =) INCLUDE (balance);});
sql($source, $accounts . q{
	INSERT INTO accounts SELECT g * 7919 % 2003, 'n' || g, 0 FROM generate_series(1, 2000) g;
	INSERT INTO aliases SELECT nullif(id % 100, 0), name, 0 FROM accounts;
	ALTER TABLE aliases REPLICA IDENTITY FULL;});
sql($source, 'CREATE TABLE payments (account int REFERENCES accounts (id))') if $has_unique;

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
	$source->safe_psql('restored', $definitions),
	qr/\(tag text_ops DESC NULLS LAST, n NULLS FIRST\) WITH \(fillfactor='80'\)/, "with a B-tree's words");
like(
	$source->safe_psql(
		'restored', q{
		SELECT check_table('events');
		SELECT by_node('SELECT n FROM parts WHERE n * 2 = 40 AND n > 10');}),
	qr/^1 rows; Zonemap Scan/m,
	'the restored indexes answer');
like(
	$source->safe_psql('restored', q{SELECT error_of('INSERT INTO accounts VALUES (5)')}),
	qr/^23(505|P01) .*"accounts_key"/, 'the restored key is enforced');
like($source->safe_psql('restored', q{SELECT error_of('INSERT INTO payments VALUES (0)')}),
	qr/^23503 /, 'and so is a foreign key to it')
  if $has_unique;

# With this identity, the subscriber looks among its indexes for one to use.
sql($source, q{
	ALTER TABLE events REPLICA IDENTITY FULL;
	CREATE PUBLICATION everything FOR TABLE events, accounts, aliases;});

# The server cannot compare an expression, so it searches this index by only a part of the key.
sql($target, $accounts . ($has_unique
	? 'CREATE UNIQUE INDEX aliases_key ON aliases USING zonemap_unique (id, lower(name))'
	: 'ALTER TABLE aliases ADD CONSTRAINT aliases_key EXCLUDE USING zonemap_unique (id WITH =, lower(name) WITH =)'));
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

for my $table (qw(accounts aliases))
{
	my $rows = "SELECT md5(array_agg(t ORDER BY name)::text) FROM $table t";

	# A row changes twice in one transaction, keys change, and some of the aliases' are NULL.
	sql($source, qq{
		BEGIN;
		UPDATE $table SET balance = 1 WHERE name ~ '7\$' OR id IS NULL;
		UPDATE $table SET name = name || 'x' WHERE balance = 1;
		COMMIT;
		UPDATE $table SET id = -id WHERE id % 50 = 3;
		DELETE FROM $table WHERE name ~ '^n13';
		INSERT INTO $table VALUES (3, 'new', 0);});
	$source->wait_for_catchup('follower');
	is(sql($target, $rows), sql($source, $rows), "changes to $table are applied");
	is(sql($target, "SELECT zonemap_verify('${table}_key')"), q{}, 'and its key verifies');
}

# Holds the subscriber's search for a row at a wait point, while a local update replaces that row by
# an equal one. The B-tree on "moves" keeps the update from being HOT.
sub follows_move
{
	my ($table, $point) = @_;
	my $gate = $target->background_psql('postgres');

	$gate->query_safe("SELECT pg_advisory_lock(hashtext('$point'))");
	sql($source, "UPDATE $table SET balance = balance + 1");
	wait_until($target, q{EXISTS (SELECT FROM pg_locks WHERE locktype = 'advisory' AND NOT granted)});
	sql($target, "BEGIN; UPDATE $table SET moves = 1; UPDATE $table SET moves = NULL; COMMIT");
	$gate->quit;
	$source->wait_for_catchup('mover');
	is( sql($target, "SELECT balance FROM $table"),
		sql($source, "SELECT balance FROM $table"),
		"a change to $table is applied to a row that moved at $point");
	return;
}

if ($has_unique)
{
	my $tables = q{
		CREATE TABLE early (id int NOT NULL, name text, balance int);
		CREATE TABLE late (LIKE early);
		CREATE TABLE partly (LIKE early);
		CREATE UNIQUE INDEX early_key ON early USING zonemap_unique (id);
		CREATE UNIQUE INDEX late_key ON late USING zonemap_unique (id);
		CREATE UNIQUE INDEX ON partly USING zonemap_unique (id, lower(name));
		ALTER TABLE early REPLICA IDENTITY USING INDEX early_key;
		ALTER TABLE late REPLICA IDENTITY USING INDEX late_key;
		ALTER TABLE partly REPLICA IDENTITY FULL;};

	sql($_, $tables . join q{}, map { "INSERT INTO $_ VALUES (1, 'one', 0);" } qw(early late partly))
	  for $source, $target;
	sql($source, 'CREATE PUBLICATION moving FOR TABLE early, late, partly');
	sql($target, "ALTER TABLE $_ ADD moves int; CREATE INDEX ON $_ (moves)") for qw(early late partly);
	sql($target,
			"CREATE SUBSCRIPTION mover CONNECTION '"
		  . $source->connstr . " dbname=postgres' PUBLICATION moving WITH (copy_data = off, enabled = off)");

	for my $case ([ 'tuples-before-pages', qw(early partly) ], [ 'tuples-before-return', 'late' ])
	{
		my ($point, @tables) = @{$case};

		# A worker takes the setting as it starts.
		sql($target, "ALTER DATABASE postgres SET zonemap.debug_wait_point = '$point'; ALTER SUBSCRIPTION mover ENABLE");
		follows_move($_, $point) for @tables;
		sql($target, 'ALTER SUBSCRIPTION mover DISABLE');
		wait_until($target, q{pid IS NULL FROM pg_stat_subscription WHERE subname = 'mover'});
	}

	# A new row meets a local update that is giving its key up. The server then searches for the key
	# again, and fails if it is given the new row twice.
	my $local = $target->background_psql('postgres');
	my $log_size = -s $target->logfile;

	sql($source, 'INSERT INTO early VALUES (2)');
	sql($target, 'INSERT INTO early VALUES (2)');
	$local->query_safe('BEGIN; UPDATE early SET id = 3 WHERE id = 2');
	sql($target, 'ALTER SUBSCRIPTION mover ENABLE');
	wait_until($target, q{EXISTS (SELECT FROM pg_locks WHERE locktype = 'transactionid' AND NOT granted)});
	$local->query_safe('COMMIT');
	$local->quit;
	$source->wait_for_catchup('mover');
	is(sql($target, 'SELECT array_agg(id ORDER BY id) FROM early'), '{1,2,3}', 'a row takes a key that was given up');
	ok(!$target->log_contains(qr/ERROR: .*/, $log_size), 'at the first attempt');

	# The worker reports its counts as it exits.
	sql($target, 'ALTER SUBSCRIPTION follower DISABLE');
	ok( $target->poll_query_until(
			'postgres', "SELECT idx_tup_fetch > 400 FROM pg_stat_user_indexes WHERE indexrelname = '${_}_key'"),
		"the subscriber found the rows of $_ by the index")
	  for qw(accounts aliases);
}

done_testing();
