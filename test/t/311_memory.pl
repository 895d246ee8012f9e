# COPY, a build and VACUUM take no more memory for ten times the rows.
# ZONEMAP_SCALE=50 makes it 10 million.
use strict;
use warnings FATAL => 'all';

use IPC::Cmd qw(can_run);
use PostgreSQL::Test::Utils;
use Test::More;
use ZonemapTest qw(scale sql start_node);

plan skip_all => 'this needs Linux and prlimit'
  unless $^O eq 'linux' && can_run('prlimit');

my $rows = int(200_000 * scale());
my $node = start_node('memory', join "\n", 'maintenance_work_mem = 1MB',
	'max_parallel_maintenance_workers = 0', 'max_wal_size = 4GB');
my $index = 'USING zonemap (n, price, word, list, (lower(word)) text_bloom_ops)'
  . ' WITH (pages_per_zone = 1)';

# Both tables get the same statements, in one session.
sub statements
{
	my ($table, $count) = @_;
	my $print = q{printf qq{%d\t%d.25\tword %09d\t{%d,1}\n}, ($_) x 4};

	return (
		COPY => "CREATE TABLE $table (n int8, price numeric, word text COLLATE words, list int[]);"
		  . "CREATE INDEX ${table}_map ON $table $index;"
		  . "COPY $table FROM PROGRAM \$p\$$^X -e '$print for 1 .. $count'\$p\$",
		build => "REINDEX INDEX ${table}_map",
		VACUUM => "DELETE FROM $table WHERE n % 500 = 0; VACUUM (INDEX_CLEANUP on) $table");
}

my %small = statements('small', $rows / 10);
my %large = statements('large', $rows);
my @steps = qw(COPY build VACUUM);
my $session = $node->background_psql('postgres',
	on_error_stop => 0,
	timeout => $PostgreSQL::Test::Utils::timeout_default * scale());
my $pid = $session->query_safe('SELECT pg_backend_pid()');

$session->query_safe($small{$_}) for @steps;

# The limit is on private memory, which leaves out the shared buffers.
my ($used_kb) = slurp_file("/proc/$pid/status") =~ /^VmData:\s*(\d+)/m;
my $limit = ($used_kb + 4096) * 1024;
system_or_bail('prlimit', "--pid=$pid", "--data=$limit");
note "the limit is $limit bytes";

for my $step (@steps)
{
	$session->query($large{$step});
	is($session->{stderr}, q{}, "$step stays within the limit");
	$session->{stderr} = q{};
}
$session->query('SELECT cardinality(array_fill(1, ARRAY[4000000]))');
like($session->{stderr}, qr/out of memory/, 'which 16 MB more would not');
$session->quit;

is(sql($node, q{SELECT count(*), zonemap_verify('large_map') FROM large}),
	$rows - int($rows / 500) . q{|}, 'all the rows are there and indexed');

done_testing();
