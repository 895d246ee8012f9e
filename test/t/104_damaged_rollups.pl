# Damage to a rollup gets an error that names a page, or a right answer, and never
# a crash or a hang. Where the pages stay well formed, zonemap_verify finds it.
use strict;
use warnings FATAL => 'all';

use File::Basename qw(dirname);
use PostgreSQL::Test::Utils;
use StoredIndex qw(meta_tail parse_rollup pieces_of %AT);
use Test::More;
use ZonemapTest qw(edit_file pick scale sql start_node);

my $node = start_node('rollups');
sql($node, slurp_file(dirname(__FILE__) . '/../lib/sales.sql'));

# Makes the tables, and returns the files of their indexes. Their stores have only rollups.
sub create_tables
{
	my @tables = @_;

	return map { $node->data_dir . "/$_" } split /\n/, sql($node, join q{}, map {
		qq{CALL create_sales('$_'); ALTER INDEX ${_}_map SET (stripes = off); REINDEX INDEX ${_}_map;
			VACUUM $_; SELECT pg_relation_filepath('${_}_map');}
	} @tables);
}

# The indexes are all alike, so the first shows where things are in each.
my ($model) = create_tables('model');
sql($node, 'CHECKPOINT');
$model = slurp_file($model);

my $tail = meta_tail($model);
my $directory = $tail->{directory};
my @pieces = map { [ pieces_of($model, $_) ] } 0 .. 2;
my ($whole, $first_half, $second_half) = map { @{$_} } @pieces;
my $shelf = $whole->{block};
my $rollup = parse_rollup($whole->{bytes}, 'bounds', q{}, 'bounds sum', 'sum');
my ($at, $status, $cents, $price) = @{ $rollup->{columns} };

is(join(q{ }, map { scalar @{$_} } @pieces[ 0, 1 ]), '1 2', 'one rollup is whole, and one in two pieces');

my $grouped = q{SELECT at::date, status, count(*), sum(cents), max(cents), avg(price) FROM %1$s GROUP BY 1, 2};
my $filtered = q{SELECT upper(status), count(*) FILTER (WHERE status > 'o'), sum(price) FROM %1$s
	WHERE at >= '1999-12-29 10:20' AND status <> 'new' GROUP BY 1};
my %statements = (
	verify => q{SELECT zonemap_verify('%1$s_map')},
	group => "SELECT rollups_used(\$\$$grouped\$\$)",
	filter => "SELECT rollups_used(\$\$$filtered\$\$)",
	describe => q{SELECT count(*) FROM zonemap_rollups('%1$s_map')},
	vacuum => q{DELETE FROM %1$s WHERE cents = 0 OR price = 5; VACUUM (INDEX_CLEANUP on) %1$s});
my @readers = qw(verify group filter describe);
my @all = (@readers, 'vacuum');

is(sql($node, sprintf $statements{$_}, 'model'), 3, "undamaged, $_ uses every rollup") for qw(group filter);

# Returns a function that stores values in a page. The template is pack's.
sub put
{
	my ($block, $offset, $template, @values) = @_;
	my $bytes = pack $template, @values;

	return sub { substr $_, 8192 * $block + $offset, length $bytes, $bytes; };
}

sub in_tail { return put(0, $tail->{offset} + shift, @_); }
sub in_piece { my $piece = shift; return put($piece->{block}, $piece->{offset} + shift, 'L', @_); }
sub in_rollup { return put($shelf, $whole->{offset} + 20 + shift, @_); }

# Also takes the tidy mark away. Only then does a writer follow the store's lists to their ends.
sub untidy
{
	my ($edit) = @_;
	return sub { $edit->(); put($directory, $AT{flags}, 'C', 0)->(); };
}

# Changes the lowest bit of a byte of the first rollup.
sub flip
{
	my ($offset) = @_;
	return in_rollup($offset, 'C', 1 ^ ord substr $whole->{bytes}, $offset);
}

# The damage, the block that the error names, and the statements that must meet it.
# The others must give a right answer or such an error.
my @malformed = (
	[ 'segments that are too long', in_tail(164, 'L', 2**31), 0, @all ],
	[ 'a directory in the zone tree', in_tail(168, 'L', 1), 1, @all ],
	[ 'a directory beyond the file', in_tail(168, 'L', 9999), 9999, @all ],
	[ 'no directory', in_tail(168, 'L', 0) ],
	[ 'a first shelf that is the directory', untidy(in_tail(172, 'L', $directory)), $directory, 'vacuum' ],
	[ 'a first shelf that is the directory, in a tidy store', in_tail(172, 'L', $directory) ],
	[ 'no first shelf', in_tail(172, 'L', 0) ],
	[ 'a share that is no number', in_tail(176, 'L', 0x7FC00000), 0, @all ],
	[ 'a zeroed directory', put($directory, 0, 'x8192'), $directory, @all ],
	[ 'a directory that goes on in a shelf', untidy(put($directory, 24, 'L', $shelf)), $shelf, 'vacuum' ],
	[ 'a directory that goes on in a shelf, in a tidy store', put($directory, 24, 'L', $shelf) ],
	[ 'a directory that goes backwards', untidy(put($directory, 24, 'L', 1)), $directory, 'vacuum' ],
	[ 'a circle of directory pages', untidy(put($directory, 24, 'L', $directory)), $directory, 'vacuum' ],
	[ 'a circle of directory pages, in a tidy store', put($directory, 24, 'L', $directory) ],
	[ 'a directory entry that names the directory', put($directory, 32, 'L', $directory), $directory, @all ],
	[ 'a directory entry beyond the file', put($directory, 32, 'L', 9999), 9999, @all ],
	[ 'a directory entry of another shelf', put($directory, 32, 'L', $first_half->{block}) ],
	[ 'a directory entry of another version', put($directory, 36, 'L', 77) ],
	[ 'a zeroed shelf', put($shelf, 0, 'x8192'), $shelf, @all ],
	[ 'an overfull shelf', put($shelf, 28, 'L', 9000), $shelf, @all ],
	[ 'an emptied shelf', put($shelf, 28, 'L', 0) ],
	[ 'a shelf that ends within a piece', put($shelf, 28, 'L', 30), $shelf, @all ],
	[ 'a circle of shelves', untidy(put($shelf, 24, 'L', $shelf)), $shelf, 'vacuum' ],
	[ 'a circle of shelves, in a tidy store', put($shelf, 24, 'L', $shelf) ],
	[ 'an empty piece', in_piece($whole, 16, 0), $shelf, @all ],
	[ 'a piece beyond its shelf', in_piece($whole, 16, 2**32 - 1), $shelf, @all ],
	[ 'a last piece that goes on', in_piece($whole, 12, $shelf), $shelf, @all ],
	[ 'a huge rollup', in_piece($first_half, 8, 2**31), $first_half->{block}, @all ],
	[ 'a piece that leads to itself', in_piece($first_half, 12, $first_half->{block}) ],
	[ 'a piece that leads to the zone tree', in_piece($first_half, 12, 1), 1, @all ],
	[ 'a piece of another segment', in_piece($second_half, 0, 99) ],
	[ 'a width that is too great', in_rollup(0, 'C', 0x9F), $shelf, @readers ],
	[ 'too many cohorts', in_rollup(1, 'v', 65535), $shelf, @readers ],
	[ 'one cohort more or less', flip(1), $shelf, @readers ],
	[ 'a split by a time', flip($rollup->{split}{base_at}), $shelf, @readers ],
	[ 'an unknown unit', in_rollup($rollup->{unit}{base_at}, 'C', 4), $shelf, @readers ],
	[ 'an unknown combination', in_rollup($rollup->{combination}{at}, 'C', 200), $shelf, qw(verify group filter) ],
	[ 'an unknown code', in_rollup($status->{codes}{at} + 2, 'C', 200), $shelf, qw(verify group filter) ],
	[ 'a value beyond the bytes', in_rollup($status->{ends}{at} + 1, 'C', 200), $shelf, qw(verify group filter) ]);

my @planted = (
	[ 'row count', flip($rollup->{rows}{at}) ],
	[ 'NULL count', flip($cents->{nulls}{at}) ],
	[ 'least time', flip($at->{least}{at}) ],
	[ 'greatest value', flip($cents->{spread}{at}) ],
	[ 'sum of integers', flip($cents->{sum_low}{at}) ],
	[ 'sum of numerics', flip($price->{sum_low}{at}) ],
	[ 'category of a cohort', flip($rollup->{combination}{at}) ],
	[ 'spelling of a category', flip($status->{values_at}) ]);

# Makes a table for each function, and lets that damage its index.
sub damage
{
	my @edits = @_;
	my @files = create_tables(map { "t$_" } 0 .. $#edits);

	$node->stop;
	edit_file($files[$_], $edits[$_]) for 0 .. $#edits;
	$node->start;
	return;
}

# Runs the statements in one session, which must survive. Returns the errors by statement.
# VACUUM gives a warning instead.
sub try_statements
{
	my ($table, @names) = @_;
	my ($exit, undef, $errors) = $node->psql(
		'postgres',
		join("\n", '\set VERBOSITY verbose', map { sprintf "$statements{$_};" =~ s/\n//gr, $table } @names),
		on_error_stop => 0,
		timeout => $PostgreSQL::Test::Utils::timeout_default);

	die "the connection was lost: $errors" if $exit != 0;
	return map { /^psql:<stdin>:(\d+): (?:ERROR|WARNING)/ ? ($names[ $1 - 2 ] => $_) : () } split /^(?=psql:)/m, $errors;
}

# Matches an error that suggests REINDEX, and names the block in its message or in its context.
sub names_block
{
	my ($block) = @_;
	return qr/XX002: (?=.*HINT: [^\n]*REINDEX).*(?:is corrupted at block $block\n|block $block of zonemap index)/s;
}

my $names_a_page = names_block('\d+');

damage(map { $_->[1] } @planted, @malformed);
for my $i (0 .. $#planted)
{
	my %errors = try_statements("t$i", 'verify');

	like($errors{verify} // 'no error', qr/XX002: .* at block $shelf\n.*segment 0 does not match its rows/,
		"a wrong $planted[$i][0] is found");
}
for my $i (0 .. $#malformed)
{
	my ($name, undef, $block, @failing) = @{ $malformed[$i] };
	my %errors = try_statements('t' . (@planted + $i), @all);

	like($errors{$_} // 'no error', names_block($block), "$name: $_") for @failing;
	is_deeply([ grep { $_ !~ $names_a_page } values %errors ], [], "$name: no other error, and no wrong answer");
}

is(sql($node, sprintf "REINDEX INDEX t0_map; $statements{group}, zonemap_verify('t0_map')", 't0'),
	'3|', 'REINDEX repairs a rollup');

# Random damage, mostly where the packed arrays start. It can leave a rollup well formed and wrong.
my @arrays = grep { ref eq 'HASH' } map { values %{$_} } $rollup, @{ $rollup->{columns} };
my @starts = sort { $a <=> $b } map { $_->{base_at} - 1 } @arrays;

sub some_offset
{
	my $piece = pick($whole, $first_half, $second_half);

	return pick(
		$tail->{offset} + 164 + int rand 24,
		8192 * $directory + 24 + int rand 32,
		8192 * $piece->{block} + pick(24 + int rand 8, $piece->{offset} + int rand 40),
		map { 8192 * $shelf + $whole->{offset} + 20 + $_ } int rand length $whole->{bytes},
		map { pick(@starts) + int rand 6 } 1 .. 3);
}

my @damages = (
	sub { vec($_, 8 * some_offset() + int rand 8, 1) ^= 1; },
	sub { vec($_, some_offset(), 8) = pick(0, 1, 8, 0x80, 0x88, 255); },
	sub { substr $_, some_offset(), 12, pack 'C*', map { int rand 256 } 1 .. 12; });

for my $round (1 .. scale())
{
	damage((@damages) x 6);
	for my $i (0 .. 6 * @damages - 1)
	{
		my %errors = try_statements("t$i", @all);

		# Wrong numbers can show as a wrong answer, or as a value that its type cannot hold.
		is_deeply([ grep { $_ !~ $names_a_page && !/ERROR: +(?:P0001: wrong answer|22\w{3}:)/ } values %errors ],
			[], "$round/$i: errors name a page");
		like($errors{verify} // 'no error', $names_a_page, "$round/$i: a wrong answer is found")
		  if grep { /wrong answer/ } values %errors;
	}
}

done_testing();
