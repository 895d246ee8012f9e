# Random damage to an index file never crashes or hangs the server.
# 103_damaged_locator.pl aims at the locator.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib "$FindBin::RealBin/../lib";

use PostgreSQL::Test::Utils;
use Test::More;
use ZonemapTest qw(edit_file pick scale sql start_node);

my $node = start_node('damage');
my @tables = map { "t$_" } 1 .. 40;

# A column for each sort of summary. The entries are wide, so the tree is tall.
sql($node, q{
	CREATE TABLE model (n int8, id uuid, ts timestamptz, f float8, price numeric, span interval,
		tag text COLLATE "C", word text COLLATE words, list int[], prices numeric[],
		bits varbit, m int, name text COLLATE words, pad char(400));
	INSERT INTO model
	SELECT n, lpad(to_hex(n), 32, '0')::uuid, timestamptz '2026-01-01' + n * interval '1 hour',
		nullif(n % 7, 0), n * 0.25, n * interval '1 min', lpad(n::text, 8, '0'),
		'w' || n, ARRAY[n, 1], ARRAY[n * 0.5], n::bit(11), n, 'n' || n, ''
	FROM generate_series(1, 120) n;});

sub create_table
{
	my ($table) = @_;
	return qq{
		DROP TABLE IF EXISTS $table;
		CREATE TABLE $table WITH (fillfactor = 20) AS TABLE model;
		VACUUM $table;
		CREATE INDEX ${table}_map ON $table
			USING zonemap (n, id, ts, f, price, span, tag, word, list, prices, bits) INCLUDE (m, name)
			WITH (pages_per_zone = 1);
		SELECT pg_relation_filepath('${table}_map');};
}

# Most of a page can be unused, so aim at the bytes that mean something.
sub some_offset
{
	my $page = 8192 * pick(0, (int rand length() / 8192) x 3);
	my $place = pick(qw(start opaque used used));

	return $page + int rand 64 if $place eq 'start';
	return $page + 8191 - int rand 16 if $place eq 'opaque';

	my $bytes = substr $_, $page, 8192;
	my @used;
	push @used, $-[0] while $bytes =~ /[^\0]/g;
	return $page + pick(@used, 0);
}

my @damages = (
	sub { vec($_, 8 * some_offset() + int rand 8, 1) ^= 1; },
	sub { vec($_, some_offset(), 8) = pick(0, 1, 2, 255, int rand 256); },
	sub {
		for my $i (1 .. 10) { vec($_, some_offset(), 8) ^= 1 + int rand 255; }
	},
	sub {
		my ($from, $to) = (some_offset(), some_offset());
		substr $_, $to & ~8191, 8192, substr $_, $from & ~8191, 8192;
	},
	sub { $_ = substr $_, 0, some_offset(); });

my @conditions = (
	'n BETWEEN 10 AND 110', "id > '00000000000000000000000000000020'",
	"ts < '2026-01-03'", 'f IS NULL', 'price IN (1, 10, 29)',
	"span > '1 hour'", "tag LIKE '000001%'", "list >= '{50}'",
	"prices < '{20}'", "bits > '00001'", "word > 'w5'", 'm < 9', "name > 'n5'");

sub reads
{
	my ($table) = @_;
	return join "\n", "SELECT zonemap_verify('${table}_map');",
	  "SELECT count(fields) FROM zonemap_zones('${table}_map');",
	  map { "SELECT by_node(\$\$$_\$\$);" }
	  (map { "SELECT n FROM $table WHERE $_" } @conditions),
	  "SELECT count(f), sum(n), avg(price), sum(span), max(tag), min(ts) FROM $table";
}

sub writes
{
	my ($table) = @_;
	return qq{
		UPDATE $table SET n = -n, price = -price, tag = '', list = '{}' WHERE n % 9 = 0;
		INSERT INTO $table TABLE model;
		DELETE FROM $table WHERE n % 10 = 1;
		VACUUM (ANALYZE, INDEX_CLEANUP on) $table;
		SELECT zonemap_refresh('${table}_map');};
}

# The errors that a script meets. It fails if the server does not survive.
sub errors_of
{
	my ($script) = @_;
	my ($status, undef, $errors) = $node->psql(
		'postgres', $script,
		on_error_stop => 0,
		timeout => $PostgreSQL::Test::Utils::timeout_default);

	die "the connection was lost: $errors" if $status != 0;
	return grep { /ERROR: / } split /^(?=psql:)/m, $errors;
}

my $detected = 0;
for my $round (1 .. scale())
{
	my @files = split /\n/, sql($node, join q{}, map { create_table($_) } @tables);

	$node->stop;
	edit_file($node->data_dir . "/$files[$_]", $damages[ $_ % @damages ])
	  for 0 .. $#files;
	$node->start;

	for my $table (@tables)
	{
		my @errors = errors_of(reads($table));
		my $verified = !grep { /^psql:<stdin>:1: / } @errors;

		$detected++ if !$verified;
		is_deeply(\@errors, [], "$round/$table: what verifies also answers")
		  if $verified;

		# The server itself refuses a page with a bad header, and to print a
		# bound that is no timestamp.
		is_deeply(
			[
				grep { !/HINT: .*REINDEX|invalid page in block|timestamp out of range|wrong answer/ }
				  @errors, errors_of(writes($table))
			],
			[],
			"$round/$table: errors suggest REINDEX");
		is_deeply([ errors_of("REINDEX INDEX ${table}_map;" . reads($table)) ],
			[], "$round/$table: which repairs it");
	}
}
cmp_ok($detected, '>', @tables * scale() / 3, 'much of the damage mattered');

done_testing();
