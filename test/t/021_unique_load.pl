# Writers race for a few hundred keys of a zonemap_unique, with VACUUM and crashes.
# The index is UNIQUE on 18, and an exclusion constraint before that.
#
# ZONEMAP_STATEMENTS is about how many statements the mixed load runs.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib "$FindBin::RealBin/../lib";

use List::Util qw(max min);
use POSIX qw(ceil);
use PostgreSQL::Test::Utils;
use Test::More;
use ZonemapTest qw(scale sql start_load start_node wait_until);

my $statements = $ENV{ZONEMAP_STATEMENTS} // 32_000 * scale();
my $clients = 8;
my $saw_parked_row = qr/LOG:  saw a parked row/;

# How many of the actions in keys_write.sql a load draws from.
my %actions = (plain => 4, mixed => 12);

# The variables of hot_keys.sql for each kind of key. The text is too long for a normalized key,
# and fills several leaves. The runs of an expression never grow, and so most name their rows.
my %uuid = (key_type => 'uuid', key_of_n => 'md5(n::text)::uuid', indexed => 'k', behind_btree => 'off');
my %keys = (
	uuid => \%uuid,
	text => { %uuid, key_type => 'text', key_of_n => 'repeat(md5((n / 2)::text), 8) || n' },
	expression => { %uuid, key_type => 'text', key_of_n => 'md5(n::text)', indexed => 'lower(k)' },
	'second key' => { %uuid, behind_btree => 'on' });

my $node = start_node('unique',
	"restart_after_crash = on\nshared_buffers = 2MB\nwal_level = replica");

sub start_writers
{
	my ($kind) = @_;

	# Only the mixed load may deadlock, as it would with a B-tree.
	local $ENV{PGOPTIONS} =
	  '-c deadlock_timeout=' . ($kind eq 'mixed' ? '20ms' : '10s');
	return start_load($node, { keys_write => 1 },
		"--client=$clients", "--define=actions=$actions{$kind}", '--time=3600');
}

# Runs a load, and gives the number of its statements. It ends in a crash, of
# a writer or of the whole server, once that many are committed.
sub run_load
{
	my ($kind, $count, $crash) = @_;
	my $committed =
	  '(SELECT coalesce(sum(times), 0) FROM hot.ledger WHERE action IS NOT NULL)';
	my $target = sql($node, "SELECT $committed") + $count;
	my $log_start = -s $node->logfile;
	my $writers = start_writers($kind);
	my $tender =
	  start_load($node, { keys_tend => 1 }, '--time=3600', '--rate=40');
	my $loaders = q{FROM pg_stat_activity WHERE application_name = 'pgbench'};
	my $is_over = "$committed >= $target";

	# Each deadlock would hold the plain load up for long, and one fails the test.
	$is_over .= q{ OR EXISTS (SELECT FROM hot.ledger WHERE outcome = 'deadlocked')}
	  if $kind eq 'plain';

	# Once all have connected, a client leaves only for an error.
	wait_until($node, "(SELECT count(*) $loaders) > $clients OR $is_over");
	wait_until($node, "(SELECT count(*) $loaders) <= $clients OR $is_over");

	# The audit only looks now and then, so a short load could end before it has met a parked row.
	$node->wait_for_log($saw_parked_row, $log_start) if $kind eq 'plain';

	if ($crash eq 'server')
	{
		$node->stop('immediate');
		$node->start;
	}
	else
	{
		my $log_size = -s $node->logfile;
		my $pid = sql($node, "SELECT min(pid) $loaders");

		kill 'KILL', $pid or die "could not kill backend $pid: $!";
		$node->wait_for_log(qr/ready to accept connections/, $log_size);
	}

	my $output = join q{}, map { ($_->())[1] } $writers, $tender;
	my ($processed) = $output =~ /actually processed: (\d+)/;

	unlike($output, qr/ERROR/, "the $kind load met no error until the $crash crashed");
	cmp_ok(sql($node, "SELECT $committed"), '>=', $target, 'its commits survived');
	sql($node, 'CALL hot.condense(); VACUUM FULL hot.ledger');
	return $processed;
}

sub is_sound
{
	my ($when) = @_;
	my (undef, undef, $errors) =
	  $node->psql('postgres', q{SELECT zonemap_verify('hot.counters_key')});

	is(sql($node, 'TABLE hot.duplicates'), q{}, "$when: no key is duplicated");
	is(sql($node, 'TABLE hot.miscounted'), q{}, "$when: the counters add up");
	is($errors, q{}, "$when: the index is sound");
	return;
}

sub actions_that_were
{
	my ($outcome) = @_;
	return sql($node,
		"SELECT string_agg(DISTINCT action, ' ') FROM hot.ledger WHERE outcome = '$outcome'");
}

sub note_outcomes
{
	my ($name, $processed) = @_;

	note "$name: $processed statements, of which were committed:\n",
	  sql($node,
		'SELECT action, outcome, sum(times) FROM hot.ledger WHERE action IS NOT NULL GROUP BY 1, 2 ORDER BY 1, 2');
	return;
}

sub create_counters
{
	my ($type) = @_;
	my $variables = $keys{$type};

	sql($node,
		join(q{}, map { "\\set $_ '$variables->{$_}'\n" } sort keys %{$variables})
		  . slurp_file("$FindBin::RealBin/../lib/hot_keys.sql"));
	return;
}

# What each kind of key commits: one statement in eight is rolled back.
my $share = $statements * 7 / 8 / keys %keys;
my $rounds = max(2, ceil($share / 25_000));

sub run_plain_load
{
	my ($type) = @_;
	my $log_size = -s $node->logfile;

	create_counters($type);
	note_outcomes("$type, plain",
		run_load('plain', min($share / 2, 25_000), 'server'));
	is_sound("$type, plain");
	is(actions_that_were('refused'), 'insert', 'inserts were refused');
	is(actions_that_were('deadlocked'), q{},
		'inserts, deletes and updates of one row never deadlocked');
	ok($node->log_contains($saw_parked_row, $log_size),
		'rows waited for one another');
	return;
}

for my $type (sort keys %keys)
{
	my $is_only_key = $keys{$type}{behind_btree} eq 'off';
	my $processed = 0;

	# Only a table's one unique index is sure to be free of deadlocks.
	run_plain_load($type) if $is_only_key;
	create_counters($type);
	for my $round (1 .. $rounds)
	{
		$processed +=
		  run_load('mixed', $share / $rounds, $round % 2 ? 'writer' : 'server');
		is_sound("$type, round $round");
	}
	note_outcomes("$type, mixed", $processed);
	is( actions_that_were('done'),
		'copy delete insert move offer update upsert',
		'every kind of statement took effect');

	# An upsert that names our key can still be refused by the B-tree's.
	like(actions_that_were('refused'), $is_only_key ? qr/^copy insert move$/ : qr/^copy insert move( upsert)?$/,
		'and only those without ON CONFLICT on the key were refused');
}

done_testing();
