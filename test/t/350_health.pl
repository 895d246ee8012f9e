# zonemap_health beside other sessions, autovacuum and damage. sql/health.sql has the rest.
use strict;
use warnings FATAL => 'all';

use Test::More;
use ZonemapTest qw(edit_file relation_file sql start_node wait_until);

my $node = start_node('health', "autovacuum = on\nautovacuum_naptime = 1");

sql($node, qq{
	CREATE TABLE $_ (at timestamptz, status int, cents int) WITH (fillfactor = 10, autovacuum_enabled = off);
	INSERT INTO $_ SELECT to_timestamp(n), n % 3, n FROM generate_series(1, 40000) n;
	CREATE INDEX ${_}_map ON $_ USING zonemap (at) INCLUDE (status, cents)
		WITH (stripes = @{[ $_ eq 'busy' ? 'off' : 'auto' ]});
	VACUUM ANALYZE $_;})
  for qw(busy striped other);

sub health
{
	my ($columns, $table) = @_;
	return sql($node, "SET lock_timeout = '10s'; SELECT $columns FROM zonemap_health WHERE table_name::text = '$table'");
}

is(health('problem', $_), q{}, "a table that was only loaded needs no settings: $_") for qw(busy striped);

sql($node, 'UPDATE busy SET status = 9 WHERE cents % 1000 = 0');
like(health('remedy', 'busy'), qr/^VACUUM /, 'without stripes, a few updates call for VACUUM');
sql($node, health('remedy', 'busy'));
wait_until($node, q{remedy ~ '^ALTER TABLE public.busy SET .autovacuum_enabled = on, ' FROM zonemap_health WHERE table_name = 'busy'::regclass});
sql($node, health('remedy', 'busy'));
is(health('problem', 'busy'), q{}, 'and then for settings, which end the problem');

# An autovacuum that was under way would overwrite the count of these dead rows, so the lock keeps any out.
sql($node, 'BEGIN; LOCK busy IN SHARE UPDATE EXCLUSIVE MODE; UPDATE busy SET status = 8 WHERE cents % 500 = 1; COMMIT');
wait_until($node, q{pg_stat_get_autovacuum_count(table_name) > 0 AND rollup_share = 1 AND problem IS NULL
	FROM zonemap_health WHERE table_name = 'busy'::regclass});
like(sql($node, q{SELECT planned('SELECT status, sum(cents) FROM busy GROUP BY 1')}),
	qr/Zonemap Aggregate read 0 of/, 'with them, autovacuum makes up for 80 updates');

# The table has 2,500 pages of 16 rows, and about 1,000 dead rows are many.
sub delete_striped
{
	my ($condition) = @_;
	my $before = sql($node, q{SELECT pg_stat_get_tuples_deleted('striped'::regclass)});

	sql($node, "DELETE FROM striped WHERE $condition");
	wait_until($node, "pg_stat_get_tuples_deleted('striped'::regclass) > $before");
	return health('remedy', 'striped');
}

is(delete_striped('cents % 1000 = 0'), q{}, 'with stripes, a few changes are no problem');
is(delete_striped('cents BETWEEN 1000 AND 2500'), q{}, 'nor are many dead rows on a few pages');
sql($node, 'VACUUM (INDEX_CLEANUP on) striped');
is(health('problem', 'striped'), q{}, 'and no settings are asked for after VACUUM');
like(delete_striped('cents % 80 = 1'), qr/^VACUUM /, 'a few dead rows on many pages call for VACUUM');
like(delete_striped('cents % 40 = 2'), qr/^ALTER TABLE public.striped SET .autovacuum_enabled = on, /,
	'many on many pages call for settings');

# The options are never committed, so that autovacuum cannot come first.
for my $case ([ 0.2, qr/^ALTER TABLE public.striped SET .autovacuum_vacuum_/, 'is still waiting' ],
	[ 0.03, qr/^VACUUM /, 'is due' ])
{
	my ($factor, $remedy, $state) = @{$case};

	like(sql($node, qq{
		BEGIN;
		ALTER TABLE striped SET (autovacuum_enabled = on, autovacuum_vacuum_scale_factor = $factor);
		SELECT remedy FROM zonemap_health WHERE table_name = 'striped'::regclass;
		ROLLBACK;}), $remedy, "the remedy when autovacuum $state");
}
sql($node, health('remedy', 'striped'));
wait_until($node, q{pg_stat_get_autovacuum_count(table_name) > 0 AND problem IS NULL
	FROM zonemap_health WHERE table_name = 'striped'::regclass});
like(sql($node, q{SELECT planned('SELECT status, sum(cents) FROM striped GROUP BY 1')}),
	qr/Zonemap Aggregate read 0 of/, 'with the settings, autovacuum ends the problem');

my $session = $node->background_psql('postgres');
for my $statement ('LOCK busy', 'REINDEX INDEX busy_map')
{
	$session->query_safe("BEGIN; $statement");
	is(health('count(*), count(format), count(problem)', 'busy'), '1|0|0', "the view does not wait for $statement");
	is(health('format', 'other'), 3, 'and measures the other table');
	$session->query_safe('ROLLBACK');
}

$session->query_safe('CREATE TEMP TABLE private AS SELECT 1 AS n; CREATE INDEX ON private USING zonemap (n)');
is(sql($node, q{SELECT count(*), count(format) FROM zonemap_health WHERE table_name::text ~ 'private'}), '1|0',
	"another session's temporary index is not examined");
like(sql($node, q{SELECT error_of(format('SELECT zonemap_advise(%s)', oid)) FROM pg_class WHERE relname = 'private'}), qr/^0A000 /,
	'nor is its table advised on');

# The open transaction holds up the build.
my $builder = $node->background_psql('postgres');
$session->query_safe('BEGIN; INSERT INTO other DEFAULT VALUES');
$builder->query_until(qr/started/, "SET client_min_messages = warning;\n\\echo started\nCREATE INDEX CONCURRENTLY unfinished ON other USING zonemap (cents);\n");
wait_until($node, q{count(*) = 1 FROM pg_stat_progress_create_index WHERE phase = 'waiting for writers before build'});
is(health('count(*), count(problem)', 'other'), '2|0', 'an index that is being built is no problem');
$session->query_safe('ROLLBACK');
$builder->query_safe('DROP INDEX unfinished');
$_->quit for $session, $builder;

my $file = relation_file($node, 'other_map');
$node->stop;
edit_file($file, sub { substr $_, 24, 4, 'junk' });
$node->append_conf('postgresql.conf', 'ignore_checksum_failure = on');
$node->start;
like(health('problem', 'other'), qr/^It is damaged/, 'damage is a problem of one index');
is(sql($node, 'SELECT count(format) FROM zonemap_health'), 2, 'and leaves the view working');
sql($node, health('remedy', 'other'));
is(health('format', 'other'), 3, 'the remedy repairs it');

done_testing();
