# Shared by the TAP tests of the index.
#
# ZONEMAP_SEED picks other random choices, and ZONEMAP_SCALE multiplies the
# length of the tests that make them.
package ZonemapTest;

use strict;
use warnings FATAL => 'all';

use Exporter 'import';
use File::Basename qw(dirname);
use IPC::Run;
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

our @EXPORT_OK = qw(
  agrees allows_hot create_events edit_file index_sql new_node park pick relation_file
  scale seed sql start_load start_node start_standby wait_until);

my $root = dirname(__FILE__) . '/../..';

sub seed  { return $ENV{ZONEMAP_SEED}  // 1; }
sub scale { return $ENV{ZONEMAP_SCALE} // 1; }

sub pick
{
	my @choices = @_;
	return $choices[ rand @choices ];
}

sub sql
{
	my ($node, $sql) = @_;
	return $node->safe_psql('postgres', $sql);
}

sub wait_until
{
	my ($node, $condition) = @_;
	$node->poll_query_until('postgres', "SELECT $condition")
	  or die "timed out waiting until $condition";
	return;
}

# An empty cluster. $settings go in postgresql.conf, and the options are those
# of a new cluster, or its install_path.
sub new_node
{
	my ($name, $settings, %options) = @_;
	my $node = PostgreSQL::Test::Cluster->new($name,
		install_path => delete $options{install_path});

	# Without checksums, damage reaches the index's own checks.
	$node->init(
		%options,
		extra => [
			'--encoding=UTF8', '--no-locale',
			$node->pg_version >= 18 ? '--no-data-checksums' : ()
		]);
	$node->append_conf(
		'postgresql.conf', join "\n",
		'autovacuum = off', 'jit = off', 'log_statement = none',
		'max_connections = 30', 'shared_buffers = 64MB', $settings // q{});
	return $node;
}

# A server with the extension, the regression tests' helpers and our own.
sub start_node
{
	my @arguments = @_;
	my $node = new_node(@arguments);

	$node->start;
	sql($node, join "\n",
		map { slurp_file("$root/$_") } qw(sql/setup.sql test/lib/events.sql));

	# Not before now: the choice of a port draws on the same generator.
	note 'seed ' . seed() . ', scale ' . scale();
	srand seed();
	return $node;
}

# Can an update of an indexed column be HOT?  That depends on the server's major and its assertions.
sub allows_hot
{
	my ($node) = @_;

	return sql($node, q{
		BEGIN;
		CREATE TEMP TABLE hot AS SELECT 1 AS n;
		CREATE INDEX ON hot USING zonemap (n);
		UPDATE hot SET n = 2;
		SELECT pg_stat_get_xact_tuples_hot_updated('hot'::regclass);
		ROLLBACK;});
}

sub start_standby
{
	my ($primary, $settings) = @_;
	my $standby = PostgreSQL::Test::Cluster->new('standby');

	$primary->backup('base');
	$standby->init_from_backup($primary, 'base', has_streaming => 1);
	$standby->append_conf('postgresql.conf', $settings);
	$standby->start;
	return $standby;
}

sub index_sql
{
	my ($table, $how) = @_;
	return sprintf 'CREATE INDEX %s %s_map ON %s USING zonemap'
	  . ' (n, id, ts, amount, price, tag, (-n) int8_bloom_ops) WITH (pages_per_zone = 2);',
	  $how // q{}, $table, $table;
}

# The table "events", indexed and sealed, with n from 1 to $rows.
sub create_events
{
	my ($node, $rows) = @_;

	sql($node,
			'CREATE TABLE events OF event WITH (fillfactor = 80);'
		  . "INSERT INTO events SELECT * FROM new_events($rows);"
		  . index_sql('events')
		  . 'VACUUM ANALYZE events;');
	return;
}

# A test that the table's index is sound, and that every plan that uses it
# answers as a sequential scan does.
sub agrees
{
	my ($node, $table, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	my (undef, undef, $errors) =
	  $node->psql('postgres', "SELECT check_table('$table')");
	return is($errors, q{}, $name);
}

# Runs a statement until it stops at the wait point. Returns its process id, and
# a function that cleans up after the caller has crashed or stopped the server.
sub park
{
	my ($node, $point, $statement) = @_;
	my $waiter = "FROM pg_locks WHERE locktype = 'advisory' AND NOT granted"
	  . " AND objid = hashtext('$point')::oid";
	my @sessions = map { $node->background_psql('postgres') } 1 .. 2;

	$sessions[0]->query_safe("SELECT pg_advisory_lock(hashtext('$point'))");
	$sessions[1]->query_until(qr/started/,
		"SET zonemap.debug_wait_point = '$point';\n\\echo started\n$statement;\n"
	);
	wait_until($node, "EXISTS (SELECT $waiter)");
	return (sql($node, "SELECT pid $waiter"),
		sub { $_->{run}->kill_kill for @sessions; });
}

# Starts pgbench with scripts of test/lib/load, given as name => weight. Returns
# a function that waits for its end and gives its success and its output.
sub start_load
{
	my ($node, $weights, @options) = @_;
	my $output = q{};
	local $ENV{PGAPPNAME} = 'pgbench';
	my $run = IPC::Run::start(
		[
			'pgbench', '--no-vacuum', '--random-seed=' . int rand 1e9, @options,
			(
				map { "--file=$root/test/lib/load/$_.sql\@$weights->{$_}" }
				sort keys %{$weights}),
			$node->connstr('postgres')
		],
		'<', \undef, '&>', \$output,
		IPC::Run::timeout($PostgreSQL::Test::Utils::timeout_default * scale()));

	return sub {
		my $succeeded = $run->finish;
		return ($succeeded, $output);
	};
}

sub relation_file
{
	my ($node, $name) = @_;
	return $node->data_dir . q{/}
	  . sql($node, "SELECT pg_relation_filepath('$name')");
}

# Lets a function change a file's bytes in $_. The server must be stopped.
sub edit_file
{
	my ($path, $edit) = @_;
	local $_ = slurp_file($path);

	$edit->();
	open my $file, '>:raw', $path or die "could not open $path: $!";
	print {$file} $_;
	close $file or die "could not write $path: $!";
	return;
}

1;
