# The bytes of an index, as docs/format.md specifies them.
#
# test/format/index.hex is an index of format 1 with every kind of field that it had.
# locator.hex and rollups.hex are of format 2, and stripes.hex is of format 3. They
# stand for the indexes in users' clusters, so they never change, even if a new index
# comes to get other gaps, runs, cohorts or encodings.
use strict;
use warnings FATAL => 'all';

use File::Basename qw(dirname);
use PostgreSQL::Test::Utils;
use Readings qw(define_readings readings_sql @READING_TYPES);
use StoredIndex qw(directory_entry directory_pages free_pages free_shelves leaves_under locator_page
  meta_tail object_bytes page_of parse_rollup parse_stripe pieces_of runs_of %AT);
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
		label text_bloom_ops (n_distinct_per_range = 8))
		WITH (pages_per_zone = 2, locator = off, rollups = off);
	INSERT INTO every (n) VALUES (500);
});

# The first 300 rows are in order. The others come in pairs on different pages, whose
# keys differ late. The deletion frees a leaf, and the last rows stay in the tails.
sql(
	$node, q{
	CREATE VIEW all_orders AS
	SELECT CASE WHEN n <= 300 THEN n - 1000 WHEN n > 1500 THEN n ELSE pair % 7 END AS shop,
		md5(pair::text)::uuid AS id, nullif(pair % 50, 0) * 1.25 AS price,
		('code ' || n) COLLATE "C" AS code, n, ('é' || n) COLLATE words AS word
	FROM generate_series(1, 1520) n, LATERAL (SELECT n / 200 * 100 + n % 100) p(pair);
	CREATE TABLE orders WITH (fillfactor = 10) AS SELECT * FROM all_orders WHERE n <= 1500;
	CREATE INDEX orders_map ON orders USING zonemap (shop, id, price, code) INCLUDE (n, word)
		WITH (pages_per_zone = 32, rollups = off);
	DELETE FROM orders WHERE shop BETWEEN 1 AND 4;
	VACUUM (INDEX_CLEANUP on, TRUNCATE off) orders;
	ALTER TABLE orders SET (fillfactor = 100);
	INSERT INTO orders SELECT * FROM all_orders WHERE n > 1500;
	INSERT INTO orders (n) VALUES (0);
	INSERT INTO orders SELECT * FROM all_orders WHERE n = 401;
});

sql($node, slurp_file(dirname(__FILE__) . '/../lib/sales.sql') . q{CALL create_sales('sales'); VACUUM sales});
define_readings($node);
sql($node, readings_sql('readings', far => 1));

# For a type and a value, the normalized key, and the key if it is not just the column.
# A lone row's is stored whole, in the root's tail.
my @normkeys = (
	[ 'int8', 'NULL', '02' ],
	[ 'int2', -2, '01 7ffffffffffffffe' ],
	[ 'bool', 'true', '01 0000000000000001' ],
	[ 'date', q{'2000-01-03'}, '01 8000000000000002' ],
	[ 'float4', q{'-0'}, '01 8000000000000000' ],
	[ 'float8', q{'NaN'}, '01 fff8000000000000' ],
	[ 'uuid', q{'000102030405060708090a0b0c0d0e0f'}, '01 000102030405060708090a0b0c0d0e0f' ],
	[ 'bytea', q{'\x610062'}, '01 61 0001 62 0000' ],
	[ 'char(5)', q{'ab'}, '01 6162 0000' ],
	[ 'text COLLATE words', q{'é'}, '01 c3a9 0000' ],
	[ 'text', q{repeat('a', 300)}, '01' . '61' x 247 ],
	[ 'varbit', q{'101'}, '01 a0 0000' ],
	[ 'numeric', q{'-Infinity'}, '01 00' ],
	[ 'numeric', '-12.50', '01 01 7fff fef3 eb77 ff' ],
	[ 'numeric', '0.00', '01 02' ],
	[ 'numeric', '10002', '01 03 8001 0101 0102 00' ],
	[ 'numeric', q{'Infinity'}, '01 04' ],
	[ 'numeric', q{'NaN'}, '01 05' ],
	[ 'interval', q{'1 mon -30 days -1 us'}, '01 7fff ffffffffffffffff' ],
	[ 'timetz', q{'00:00:00.000001+00'}, '01 8000000000000001 80000000' ],
	[ 'int2[]', q{'{-1,NULL}'}, '01 01 7fff 02 00' ],
	[ 'int8[]', q{'{1}'}, '01 01 8000000000000001 00' ],
	[ 'inet', q{'10.129.2.3/9'}, '01 04 0a800000 09 810203' ],
	[ 'jsonb', q{'1.0'}, '01' . sql($node, q{SELECT lpad(to_hex(jsonb_hash('1')), 8, '0')}) ],
	[ 'int8', 'NULL', '01', 'v NULLS FIRST' ],
	[ 'int2', -2, '02 7ffffffffffffffe', 'v DESC NULLS LAST' ],
	[ 'text', q{'a'}, '02 9effff 01 610000', 'v DESC, v' ],
	[ 'text', q{'a'}, '02 9effff 01 610000', 'v, v DESC' ]);

sql($node, join q{}, map {
	qq{CREATE TABLE lone$_ (v $normkeys[$_][0]);
		CREATE INDEX lone${_}_map ON lone$_ USING zonemap (@{[ $normkeys[$_][3] // 'v' ]});
		INSERT INTO lone$_ VALUES ($normkeys[$_][1]);}
} 0 .. $#normkeys);

# For a type and its values, the kind's id and the words of the summary.
my @extents = (
	[ 'int4range', q{('[1,8)'), ('[3,)'), ('empty')}, 11,
		'3 7ffffffffffffffe 8000000000000003 fffffffffffffffd 2 7ffffffffffffff7 ffffffffffffffff fffffffffffffffe ffffffffffffffff' ],
	[ 'numrange', q{('(0,10002]')}, 11,
		'1 fdffffffffffffff 200000000000000 fffffffffffffffe 1 fc7ffefefefefdff 380010101010200 fffffffffffffffe 1' ],
	[ 'inet', q{('10.1.2.3/16'), ('::2/127')}, 12,
		'3 f5feffffffffffff a01000000000000 f5fe000000000000 a01ffffffffffff ffffffffffffffff 0 fffffffffffffffd 2 ffffffffffffffff 0 fffffffffffffffc 3' ],
	[ 'box', q{('(-0,1),(2,4)'), ('(NaN,0),(0,0)')}, 13,
		'3 7fffffffffffffff 8000000000000000 3fffffffffffffff c000000000000000 400fffffffffffff bff0000000000000 3fefffffffffffff c010000000000000' ]);

sql($node, join q{}, map {
	qq{CREATE TABLE wide$_ (v $extents[$_][0]);
		INSERT INTO wide$_ VALUES $extents[$_][1];
		CREATE INDEX wide${_}_map ON wide$_ USING zonemap (v) WITH (locator = off);}
} 0 .. $#extents);

my @extent_files = map { relation_file($node, "wide${_}_map") } 0 .. $#extents;
my ($file, $orders_file, $sales_file, $readings_file, @lone_files) =
  map { relation_file($node, "${_}_map") } qw(every orders sales readings), map { "lone$_" } 0 .. $#normkeys;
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

sub stored
{
	my ($name) = @_;
	return from_lines(split /^/, slurp_file(dirname(__FILE__) . "/../format/$name"));
}

for my $i (0 .. $#normkeys)
{
	my ($type, $value, $normkey) = @{ $normkeys[$i] };
	my $bytes = slurp_file($lone_files[$i]);
	my ($run) = runs_of(locator_page($bytes, meta_tail($bytes)->{root}));

	is(unpack('H*', $run->{first}), $normkey =~ s/ //gr, "the normalized key of $type $value");
}

sub fields_of
{
	my ($bytes) = @_;
	return map { [ unpack 'S s S2 S2 S2' ] } unpack '(a16)*', substr $bytes, 308, 16 * unpack '@38 S', $bytes;
}

for my $i (0 .. $#extents)
{
	my ($type, undef, $kind, $words) = @{ $extents[$i] };
	my $bytes = slurp_file($extent_files[$i]);
	my ($field) = grep { $_->[0] == $kind } fields_of($bytes);

	is(join(q{ }, map { sprintf '%x', $_ } unpack 'Q*', substr $bytes, $page_size + 24 + $field->[4], $field->[6]),
		$words, "the extents of $type");
}

# Without its tail, a new metapage is one of format 1.
my $index = stored('index.hex');
my $built = masked(slurp_file($file));
my $tail_offset = meta_tail($built)->{offset};

is(unpack('@28 L', $built), 3, 'a new index has format 3');
is(unpack('@12 S', $built), $tail_offset + 204, 'and a tail in its metapage');
substr $built, 12, 2, pack 'S', $tail_offset;
substr $built, 28, 4, pack 'L', 1;
is_deeply([ to_lines($built) ], [ to_lines($index) ],
	'with no locator, rollups or stripes, its other bytes are those of format 1');

# This is how the others were made, and how to pin a later format.
append_to_file("$PostgreSQL::Test::Utils::log_path/stripes.hex",
	join q{}, to_lines(masked(slurp_file($readings_file))));

my $new_orders = slurp_file($orders_file);
my ($orders, $sales, $readings) = map { stored("$_.hex") } qw(locator rollups stripes);
edit_file($readings_file, sub { $_ = $readings });
edit_file($sales_file, sub { $_ = $sales });
edit_file($file, sub { $_ = $index });
edit_file($orders_file, sub { $_ = $orders });
$node->start;

# Decodes the third zone by the specification alone.
my @fields = fields_of($index);
my $entry = $page_size + 24 + 2 * unpack '@40 S', $index;
my %kinds = map { $_->[0] => 1 } @fields;
is(join(q{ }, sort { $a <=> $b } keys %kinds), '1 2 3 4 5 6 7 8 9 10',
	'it has every kind of format 1');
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

my $format = q{SELECT format, key_columns FROM zonemap_locator('every_map')};
is(sql($node, $format), '1|', 'it still has format 1, and no locator');
sql($node, 'CHECKPOINT');
is(substr(slurp_file($file), $tail_offset, 204), "\0" x 204, 'nor was a tail written');
sql($node, 'ALTER INDEX every_map RESET (locator)');
my $remedy = sql($node, q{SELECT remedy FROM zonemap_health WHERE format = 1 AND problem ~ 'release 1.0.0'});
is($remedy, 'REINDEX INDEX CONCURRENTLY public.every_map;', 'zonemap_health asks for a rebuild');
sql($node, "$remedy VACUUM every;");
is(sql($node, $format), '3|{n,id,price,real,wait,word,list,names,bits,code,label}', 'REINDEX gives it a locator');
answers('rebuilt', 'n = 600');

# Decodes the stored locator by the specification alone.
my $tail = meta_tail($orders);
my @leaves = leaves_under($orders, $tail->{root});
my @runs = map { runs_of($_) } @leaves;
my @free = free_pages($orders);

is("@{$tail}{qw(anchor key_columns pages_per_lookup)}", '3 4 4', 'the tail of the metapage');
is(unpack('H*', substr $orders, $tail->{offset} + 8, 24),
	'000000000000000000000000000000003eed5698f1595bfc', 'the signatures of the included columns');
is(locator_page($orders, $tail->{root})->{level}, 1, 'the root is above the leaves');
is(locator_page($orders, $free[0])->{level}, 255, 'a page is free');
is(join(q{ }, unpack '@28 L3', page_of($orders, $tail->{anchor})),
	join(q{ }, scalar @free, scalar @leaves, 1), 'the anchor counts the pages');

my %sorts = map {
	join(q{ }, $_->{in_tail} ? 'tail' : 'packed', $_->{first} eq $_->{last} ? 'point' : 'range') => 1
} @runs;
is(join(', ', sort keys %sorts), 'packed point, packed range, tail point, tail range',
	'it has every sort of run');
is( sql($node, q{SELECT format, key_columns, levels, leaves, runs, free_bytes / 8192
				 FROM zonemap_locator('orders_map')}),
	join(q{|}, 2, '{shop,id,price,code}', 2, scalar @leaves, scalar @runs, scalar @free),
	'the extension reads the same shape');

sub normkey_of_order
{
	my ($shop, $id, $price, $code) = @_;
	return "\2" x 4 if $shop eq q{};

	my ($units, $cents) = split /[.]/, $price;
	return join q{}, pack('C Q>', 1, unpack('Q', pack 'q', $shop) ^ 1 << 63),
	  pack('C H32', 1, $id =~ s/-//gr),
	  $price eq q{} ? "\2"
	  : pack('C2 n*', 1, 3, 0x8000, map { $_ + 256 } $units, $cents > 0 ? $cents * 100 : ()) . "\0",
	  "\1$code\0\0";
}

sub is_covered
{
	my ($leaves, $block, $row, $key) = @_;
	my ($leaf) = grep { ($_->{low}{key} cmp $key || $_->{low}{block} <=> $block) <= 0 } reverse @{$leaves};

	return grep {
		$_->{block} == $block && ($_->{row} || $row) == $row && $_->{first} le $key && substr($key, 0, length $_->{last}) le $_->{last}
	} @{ $leaf->{runs} //= [ runs_of($leaf) ] };
}

my @rows = map { [ split /\|/, $_, -1 ] } split /\n/,
  sql($node, 'SELECT (ctid::text::point)[0], (ctid::text::point)[1], shop, id, price, code FROM orders');
my @new_leaves = leaves_under($new_orders, meta_tail($new_orders)->{root});
for my $tree ([ 2, \@leaves ], [ 3, \@new_leaves ])
{
	is(scalar(grep { is_covered($tree->[1], @{$_}[ 0, 1 ], normkey_of_order(@{$_}[ 2 .. 5 ])) } @rows),
		scalar @rows, "format $tree->[0]: a run of its leaf covers each row");
}
my %named = map { ($_->{in_tail} ? 'tail' : 'packed') => 1 } grep { $_->{row} } map { runs_of($_) } @new_leaves;
is(join(q{ }, sort keys %named), 'packed tail', 'in format 3, runs of both sorts name their rows');

sub orders_agree
{
	my ($when) = @_;

	is(sql($node, q{SELECT zonemap_verify('orders_map')}), q{}, "$when: format 2 verifies");
	like(
		sql($node, qq{SET enable_seqscan = off; SET enable_bitmapscan = off;
			SELECT by_node(query), (SELECT min(n->>'Found By') FROM plan_nodes(query) n)
			FROM concat(\$\$SELECT n FROM orders WHERE $_\$\$) query}),
		qr/^[1-9]\d* rows; Zonemap Scan .*\|locator$/, "$when: $_")
	  for 'shop = -900', 'shop = 1510', 'shop IS NULL', q{shop = 6 AND id = md5('202')::uuid},
	  q{shop = 5 AND id = md5('201')::uuid AND price = 1.250 AND code = 'code 501'};
	like(sql($node, q{SELECT by_node('SELECT n FROM orders WHERE n = 501')}),
		qr/^1 rows; Zonemap Scan read [1-3] of/, "$when: an included column prunes");
	return;
}

orders_agree('as stored');

my $shape = q{SELECT free_bytes FROM zonemap_locator('orders_map')};
my $free_bytes = sql($node, $shape);
sql($node, 'INSERT INTO orders SELECT * FROM all_orders WHERE shop BETWEEN 1 AND 4');
cmp_ok(sql($node, $shape), '<', $free_bytes, 'a split takes a stored free page');
sql($node, 'DELETE FROM orders WHERE shop IN (0, 2); VACUUM (INDEX_CLEANUP on) orders');
orders_agree('after writes');

# Decodes the stored rollups by the specification alone.
sub signed { return unpack 'q', pack 'Q', $_[0] ^ 1 << 63; }

sub cohort_line
{
	my ($rollup, $i) = @_;
	my ($at, $status, $cents, $price) = @{ $rollup->{columns} };
	my $of = sub { return $_[0]{numbers}[$i]; };
	my $code = $status->{codes}{numbers}[ $of->($rollup->{combination}) ];
	my $bounds = sub {
		my ($column) = @_;
		my $least = $of->($column->{least});

		return (q{}, q{}) if $of->($column->{nulls}) == $of->($rollup->{rows});
		return map { signed($_) } $least, $least + $of->($column->{spread});
	};

	return join q{|}, $status->{values}[$code] // q{}, $of->($rollup->{rows}),
	  (map { $of->($_->{nulls}) } $at, $status, $cents, $price),
	  $bounds->($at), $bounds->($cents),
	  map { signed($of->($_->{sum_low})), $of->($_->{sum_high}), $of->($_->{sum_flags}) } $cents, $price;
}

is(meta_tail($sales)->{zones_per_segment}, 2, 'a segment is two zones');
is(join(q{ }, map { unpack '@8188 S', page_of($sales, $_) } @{ meta_tail($sales) }{qw(directory shelves)}),
	'6 7', 'the metapage leads to the directory and the shelves');
is(unpack('H*', substr $sales, $page_size + 24, 2), '0202', 'the first zone is sealed and rolled up');
is(scalar pieces_of($sales, 1), 2, 'a rollup is in two pieces');
for my $segment (0 .. 2)
{
	my $rollup = parse_rollup(object_bytes($sales, $segment), 'bounds', q{}, 'bounds sum', 'sum');

	is(join(q{ }, map { $rollup->{$_}{numbers}[0] } qw(combinations split unit)),
		'4 2 1', "segment $segment is parted by status and by hour");
	is_deeply(
		[ map { cohort_line($rollup, $_) } 0 .. $rollup->{cohorts}{numbers}[0] - 1 ],
		[
			split /\n/, sql($node, qq{
				SELECT status, count(*), 0, count(*) - count(status), count(*) - count(cents), 0,
					min(micros), max(micros), min(cents), max(cents),
					coalesce(sum(cents), 0), 0, sign(count(cents)), (sum(price) * 100)::int, 0, 1 + 2 * 256
				FROM sales, int8(extract(epoch FROM at - '2000-01-01') * 1000000) micros
				WHERE (sales.ctid::text::point)[0]::int / 16 = $segment
				GROUP BY date_trunc('hour', at), status
				ORDER BY date_trunc('hour', at), octet_length(status) NULLS FIRST})
		],
		'and its cohorts sum up its rows');
}

my $by_status = q{SELECT zonemap_verify('sales_map'),
	rollups_used('SELECT at::date, status, count(*), min(cents), sum(price) FROM sales GROUP BY 1, 2')};
my $sales_size = q{SELECT pg_relation_size('sales_map')};
is(sql($node, $by_status), '|3', 'the stored rollups verify, and answer');
sql($node, q{DELETE FROM sales WHERE ctid = '(20,1)'});
is(sql($node, $by_status), '|2', 'a deletion makes one stale');
sql($node, 'VACUUM (INDEX_CLEANUP on) sales');
is(sql($node, $by_status), '|3', 'VACUUM writes it again');
is(sql($node, $sales_size), length $sales, 'in the room that it had');

sub bytes_now
{
	my ($path) = @_;

	sql($node, 'CHECKPOINT');
	return slurp_file($path);
}

sub is_tidy
{
	my ($bytes) = @_;
	return unpack("\@$AT{flags} C", page_of($bytes, meta_tail($bytes)->{directory})) == 2;
}

my $written = bytes_now($sales_file);
ok(!is_tidy($written), 'its store gets no tidy mark, which release 2.0.0 would not take away');
is(directory_entry($written, 1)->{version}, directory_entry($sales, 1)->{version} + 1,
	q{a rollup still has its segment's number});
sql($node, q{
	INSERT INTO sales SELECT at + interval '10 days', status, cents, price FROM sales ORDER BY at;
	DELETE FROM sales WHERE cents = 300;
	VACUUM (INDEX_CLEANUP on) sales;
	SELECT zonemap_refresh('sales_map');});
is(sql($node, $by_status), '|5', 'it takes new segments');
is(sql($node, q{SELECT count(*) FROM zonemap_stripes('sales_map')}), 0, 'but no stripes');
$written = bytes_now($sales_file);
is(unpack('@28 L', $written) . substr($written, meta_tail($sales)->{offset} + 188, 16),
	2 . "\0" x 16, 'and keeps format 2, with its shorter tail');
sql($node, 'REINDEX INDEX sales_map');
is(sql($node, q{SELECT count(DISTINCT segment) FROM zonemap_stripes('sales_map')}), 5, 'until REINDEX');

# Decodes the stored stripes by the specification alone.
my @segments = split /\n/, sql($node, 'SELECT DISTINCT (ctid::text::point)[0]::int / 8 FROM readings ORDER BY 1');
my @stripes = map { parse_stripe($readings, $_, @READING_TYPES) } @segments;
my @directory = directory_pages($readings);
my $shortcuts = unpack '@28 L', page_of($readings, $directory[0]);
my %chunk = map { $READING_TYPES[$_][0] => $stripes[0]{columns}[$_] } 0 .. $#READING_TYPES;

is(join(q{ }, unpack('@28 L', $readings), @{ meta_tail($readings) }{qw(zones_per_segment keeps)}),
	'3 2 3', 'format 3, whose segments of two zones keep rollups and stripes');
is(unpack('@48 L', page_of($readings, $shortcuts)), $directory[2], q{the directory's third page has a shortcut});
ok(is_tidy($readings), 'the store is tidy');
is(join(q{ }, map { unpack "\@$AT{flags} C x2 S", page_of($readings, $_) } free_shelves($readings)),
	'2 7', 'a shelf is on the free list');
is(join(q{ }, map { $_->{encoding} } @{ $stripes[0]{columns} }), '1 0 3 1 2 2 2 4 4', 'a stripe has every encoding');
is(join(q{ }, map { $_->{strays} } @{ $chunk{n}{words} }), '1 1', 'two blocks of words have strays');
is($chunk{at}{words}[0]{zeros}, 6, 'times are in steps of a second');
cmp_ok(scalar pieces_of($readings, $chunk{wait}{object}), '>', 1, 'a column is in pieces');
is(parse_rollup(object_bytes($readings, 0), 'bounds', q{}, q{}, 'bounds sum', 'sum', ('bounds sum') x 2, q{}, 'sum')
	  ->{split}{base} & 4, 4, q{a segment's first object is its rollup});
is(join(q{ }, map { sprintf '%04b', unpack 'C', substr $readings, $page_size + 24 + 2 + $_ * unpack '@40 S', $readings } 0 .. 2),
	'1111 1111 1101', 'the leaf flags the pages that are stored');

# Each row of a stripe as its block and its values, with "?" for those that its page lacks.
sub stripe_lines
{
	my ($segment, $stripe) = @_;
	my ($row, @lines) = (0);
	my %decoders = (
		price => sub { return sprintf '%.*f', $_[1], $_[0] / 10**$_[1]; },
		weight => sub { return $_[0] / 10**$_[1]; },
		ratio => sub { return $_[0] / 10**$_[1]; },
		id => sub { return $stripe->{columns}[1]{encoding} == 0 ? 1 : unpack 'H*', $_[0]; },
		wait => sub { return join q{ }, unpack 'q l l', $_[0]; });

	for my $page (0 .. $stripe->{pages} - 1)
	{
		for (2 .. $stripe->{rows}{numbers}[$page])
		{
			push @lines, join q{|}, 8 * $segment + $page, map {
				my ($value, $scale) = ($stripe->{columns}[$_]{rows}[$row], $stripe->{columns}[$_]{scale});

				$stripe->{lacking}{numbers}[$page] >> $_ & 1 ? q{?}
				  : defined $value ? ($decoders{ $READING_TYPES[$_][0] } // sub { $_[0] })->($value, $scale)
				  : q{}
			} 0 .. $#READING_TYPES;
			$row++;
		}
	}
	return @lines;
}

for my $i (0 .. $#segments)
{
	my $id = $stripes[$i]{columns}[1]{encoding} == 0 ? 'sign(length(id::text))' : q{replace(id::text, '-', '')};

	is_deeply(
		[ stripe_lines($segments[$i], $stripes[$i]) ],
		[
			split /\n/, sql($node, qq{
				SELECT block, int8(extract(epoch FROM at - '2000-01-01') * 1000000), $id, status, n, price, weight, ratio,
					CASE block WHEN 10 THEN '?' ELSE note END,
					format('%s %s 0', extract(epoch FROM wait)::int8 % 86400 * 1000000, extract(day FROM wait))
				FROM readings, int4((readings.ctid::text::point)[0]) block
				WHERE block / 8 = $segments[$i] AND block <> 9 ORDER BY readings.ctid})
		],
		"the stripe of segment $segments[$i] has its rows");
}

my $by_stripes = q{SELECT zonemap_verify('readings_map'), stripe_pages($$
	SELECT status, min(at), sum(n), sum(price), max(weight), max(ratio), max(note), sum(wait) FROM readings GROUP BY 1$$)};
my $stored_pages = sql($node, q{
	SELECT count(*) - 2 FROM generate_series(0, pg_relation_size('readings') / 8192 - 1) block
	WHERE block / 4 IN (SELECT (ctid::text::point)[0]::int / 4 FROM readings)});
is(sql($node, $by_stripes), "|$stored_pages", 'the stored stripes verify, and have all but two pages of the zones with rows');
sql($node, q{DELETE FROM readings WHERE note IN ('n1', 'n950')});
is(sql($node, $by_stripes), q{|} . ($stored_pages - 2), 'a deletion takes only its page away');
sql($node, 'VACUUM (INDEX_CLEANUP on) readings');
is(sql($node, $by_stripes), q{|} . ($stored_pages + 1), 'VACUUM stores those again, and the one that was left out');

done_testing();
