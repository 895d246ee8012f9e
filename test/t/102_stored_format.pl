# The bytes of an index with every kind of field, as docs/format.md specifies.
#
# test/format/index.hex is such an index. A build may come to choose other
# bytes, such as other gaps. Replace the file only if the first test alone fails:
# the others show that an index in a user's cluster still reads the same.
use strict;
use warnings FATAL => 'all';

use File::Basename qw(dirname);
use PostgreSQL::Test::Utils;
use Test::More;
use ZonemapTest qw(edit_file relation_file sql start_node);

my ($page_size, $line_size) = (8192, 32);

plan skip_all => 'the stored index is for 64-bit little-endian machines'
  if pack('L', 1) ne pack('V', 1) || length pack('p', undef) != 8;

my $node = start_node('stored');

plan skip_all => 'the stored index needs 8 kB pages and the locale C.UTF-8'
  if sql($node, q{SELECT current_setting('block_size'), collcollate
				  FROM pg_collation WHERE collname = 'words'}) ne '8192|C.UTF-8';

sql(
	$node, q{
	CREATE TABLE every (n int8, id uuid, price numeric, real float8, wait interval,
		word text COLLATE words, list int2[], names bytea[], bits varbit, code int4,
		label text COLLATE "C") WITH (fillfactor = 10);
	INSERT INTO every
	SELECT CASE g WHEN 3 THEN 1e12 ELSE g - 20 END, md5(g::text)::uuid,
		CASE g WHEN 30 THEN 'NaN' WHEN 40 THEN 1e40 / 3 ELSE g * 1.25 END,
		CASE g WHEN 9 THEN '-Infinity' ELSE nullif(g % 5, 0) / 4.0 END,
		make_interval(months => g, days => 2 * g, secs => 3 * g), 'é' || g,
		CASE g WHEN 1 THEN '[0:0]={0}' ELSE ARRAY[g, NULL] || array_fill(7, ARRAY[g % 4]) END,
		ARRAY[int2send(g::int2), NULL], g::bit(11), g * g, 'label ' || g * g
	FROM generate_series(1, 130) g;
	VACUUM every;
	CREATE INDEX every_map ON every USING zonemap (
		n, id uuid_minmax_ops (intervals = 1), price numeric_minmax_ops (bound_bytes = 8),
		real float8_minmax_ops (intervals = 2), wait, word text_minmax_ops (bound_bytes = 8),
		list array_minmax_ops (bound_bytes = 8), names array_minmax_ops (bound_bytes = 8),
		bits varbit_minmax_ops (bound_bytes = 8), code int4_bloom_ops (n_distinct_per_range = 8),
		label text_bloom_ops (n_distinct_per_range = 8)) WITH (pages_per_zone = 2);
	INSERT INTO every (n) VALUES (500);
});
my $file = relation_file($node, 'every_map');
$node->stop;

# Zeroes what depends on the machine: each page's LSN and checksum, the
# planner's estimates, and the identity and library of the collation version.
sub masked
{
	my ($bytes) = @_;
	my @masks = (
		[ 44, 264 ],
		[ 2 * $page_size + 40, 96 ],
		map { [ $_ * $page_size, 10 ] } 0 .. length($bytes) / $page_size - 1);

	substr $bytes, $_->[0], $_->[1], "\0" x $_->[1] for @masks;
	return $bytes;
}

# A line has a block, an offset and bytes. Lines of zeros are left out.
sub to_lines
{
	my ($bytes) = @_;
	my $position = -$line_size;

	return grep { /: .*[^0 \n]/ } map {
		$position += $line_size;
		sprintf "%d %04d: %s\n", $position / $page_size, $position % $page_size,
		  join q{ }, unpack '(H16)*';
	} unpack "(a$line_size)*", $bytes;
}

sub from_lines
{
	my @lines = @_;
	my $bytes = q{};

	for my $line (@lines)
	{
		my ($block, $offset, @words) = split /:? /, $line =~ s/\n//r;

		$bytes .= "\0" x ($block * $page_size + $offset - length $bytes);
		$bytes .= pack '(H16)*', @words;
	}
	return $bytes;
}

my @built = to_lines(masked(slurp_file($file)));
my @stored = split /^/, slurp_file(dirname(__FILE__) . '/../format/index.hex');

if (!is_deeply(\@built, \@stored, 'a new index has the stored bytes'))
{
	my $path = "$PostgreSQL::Test::Utils::log_path/index.hex";

	append_to_file($path, join q{}, @built);
	diag "the new index is in $path";
}

my $index = from_lines(@stored);
edit_file($file, sub { $_ = $index });
$node->start;

# Decodes the third zone by the specification alone.
my @fields = map { [ unpack 'S s S2 S2 S2' ] } unpack '(a16)*',
  substr $index, 308, 16 * unpack '@38 S', $index;
my $entry = $page_size + 24 + 2 * unpack '@40 S', $index;
my %kinds = map { $_->[0] => 1 } @fields;
is(join(q{ }, sort { $a <=> $b } keys %kinds), '1 2 3 4 5 6 7 8 9 10',
	'it has every kind');
is(unpack('C', substr $index, -8), 0, 'its last page is a second leaf');
is(unpack('C', substr $index, -8 - $page_size), 1, 'under a root');

sub zone_has
{
	my ($kind, $column, $template, $list, $name) = @_;
	my ($field) = grep { $_->[0] == $kind && $_->[1] == $column } @fields;
	my $state = substr $index, $entry + $field->[4], $field->[6];

	is( join(q{|}, unpack $template, $state),
		sql($node, "SELECT $list FROM every WHERE ctid BETWEEN '(4,0)' AND '(6,0)'"), $name);
	return;
}

zone_has(1, -1, 'S', 'count(*)', 'the row count');
zone_has(2, 3, 'S', 'count(*) - count(real)', 'a NULL count');
zone_has(3, 0, 'Q2',
	'9223372036854775808 - 1 - min(n), 9223372036854775808 + max(n)', 'key bounds');
zone_has(7, 0, 'q2 C*', 'sum(n), 0, 1', 'a sum of integers');
zone_has(7, 2, 'q2 C*', '(sum(price) * 100)::int, 0, 1, 2', 'a sum of numerics');
zone_has(7, 3, 'd q C*', 'sum(real), 0, 1', 'a sum of floats');
zone_has(7, 4, 'q l2 C*',
	'sum(n + 20) * 3000000, sum(n + 20) * 2, sum(n + 20), 1', 'a sum of intervals');
zone_has(8, 0, 'Q C', '9223372036854775808 + min(n), 0', 'the base and shift of gaps');

sub answers
{
	my ($when, @conditions) = @_;

	is(sql($node, q{SELECT zonemap_verify('every_map')}), q{}, "$when: it verifies");
	like(
		sql($node, "SELECT by_node(\$\$SELECT n FROM every WHERE $_\$\$)"),
		qr/^1 rows; Zonemap Scan read [1-4] of \d\d$/, "$when: $_")
	  for @conditions;
	like(
		sql($node, q{SELECT by_node('SELECT count(*), sum(n), sum(price), sum(wait), max(n) FROM every')}),
		qr/summarized/, "$when: aggregates use its seals");
	return;
}

answers(
	'as stored', 'n = 33', 'price = 12.5', q{wait = '20 mon 40 days 60 s'},
	q{real = '-Infinity'}, q{list = '{8,NULL}'}, q{names = '{"\\\\x0032",NULL}'},
	'bits = 60::bit(11)', 'code = 2500', q{label = 'label 49'});

# With its identity masked, the stored collation version is a foreign one.
my $by_word = q{SELECT by_node($$SELECT n FROM every WHERE word > 'é98'$$)};
like(sql($node, $by_word), qr/^1 rows; Zonemap Scan read \d\d of/,
	'the bounds of an unknown collation version prune nothing');
sql($node, 'INSERT INTO every (n) VALUES (600); VACUUM (INDEX_CLEANUP on) every');
answers('after writes', 'n = 600', q{word > 'é98'});

done_testing();
