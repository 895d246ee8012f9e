# Damage to the locator gets an error that names a page, and never a crash or a hang.
use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use StoredIndex qw(free_pages leaves_under locator_page meta_tail %AT);
use Test::More;
use Tickets qw(define_tickets located tickets_sql);
use ZonemapTest qw(edit_file pick scale sql start_node);

my $node = start_node('locator');
define_tickets($node);

# A root over a few leaves that have tails, and some free pages.
sub history
{
	my ($table) = @_;
	return "DROP TABLE IF EXISTS $table;" . tickets_sql($table, 1000) . qq{
		DELETE FROM $table WHERE code > '8';
		VACUUM (INDEX_CLEANUP on) $table;
		INSERT INTO $table SELECT * FROM new_tickets(1001, 1010) WHERE code < '8';
		SELECT pg_relation_filepath('${table}_map');};
}

# Each of these comes to every leaf. The insert splits them, and the VACUUM joins them.
# A LIMIT that is never reached has the planner take the order from the locator.
my %statements = (
	verify => q{SELECT zonemap_verify('%1$s_map')},
	search => q{SET enable_seqscan = off;
		SELECT count(n) FROM %1$s WHERE code = ANY (ARRAY(SELECT ticket_code(n) FROM generate_series(1, 99) n))},
	up => q{SET enable_sort = off; SELECT n FROM %1$s WHERE n + 0 < 0 ORDER BY code LIMIT 1},
	down => q{SELECT n FROM %1$s WHERE n + 0 < 0 ORDER BY code DESC LIMIT 1},
	describe => q{SELECT zonemap_locator('%1$s_map')},
	insert => q{INSERT INTO %1$s SELECT * FROM new_tickets(2001, 3000)},
	vacuum => q{DELETE FROM %1$s WHERE n > 5; VACUUM (INDEX_CLEANUP on) %1$s});
my @all = qw(verify search up down describe insert vacuum);

# The errors that a script meets. It fails if the server does not survive.
sub errors_of
{
	my ($script) = @_;
	my ($status, undef, $errors) = $node->psql(
		'postgres', "\\set VERBOSITY verbose\n$script",
		on_error_stop => 0,
		timeout => $PostgreSQL::Test::Utils::timeout_default);

	die "the connection was lost: $errors" if $status != 0;
	return grep { /(?:ERROR|WARNING): / } split /^(?=psql:)/m, $errors;
}

# The indexes are all alike, so the first shows where things are in each.
my $model = $node->data_dir . q{/} . sql($node, history('model'));
sql($node, 'CHECKPOINT');
$model = slurp_file($model);

my $tail = meta_tail($model);
my ($anchor, $root) = @{$tail}{qw(anchor root)};
my @downlinks = @{ locator_page($model, $root)->{downlinks} };
my @leaves = leaves_under($model, $root);
my ($first, $second) = map { $_->{block} } @leaves;
my ($tailed) = grep { $_->{tail_count} > 0 } @leaves;
my @free = free_pages($model);
my $directory = $AT{body} + $leaves[0]{end} - 4 * $leaves[0]{count};
my $trailer = $AT{body} + $tailed->{tail_end} - 6;

ok(@leaves >= 3 && @free >= 2 && $tailed, 'the locator has leaves, free pages and a tail');
is(unpack('C', substr $model, 8192 * $tailed->{block} + $trailer + 5), 0x7F, 'whose newest run names its row');

# Returns a function that stores values in a page. The template is pack's.
sub put
{
	my ($block, $offset, $template, @values) = @_;
	my $bytes = pack $template, @values;

	return sub { substr $_, 8192 * $block + $offset, length $bytes, $bytes; };
}

sub child { return put($root, $downlinks[1]{offset}, 'L', $_[0]); }
sub in_tail { return put(0, $tail->{offset} + shift, @_); }

# The damage, the block that the error names, and the statements that must meet it.
my @cases = (
	[ 'a child that is its neighbor', child($first), $first, @all ],
	[ 'a child that is the root', child($root), $root, @all ],
	[ 'a child that is free', child($free[0]), $free[0], @all ],
	[ 'a child that is the anchor', child($anchor), $anchor, @all ],
	[ 'a child in the zone tree', child(1), 1, @all ],
	[ 'a child beyond the file', child(9999), 9999, @all ],
	[ 'a downlink outside its page', put($root, $AT{body} + 2, 'S', 8000), $root, @all ],
	[ 'a long downlink', put($root, $downlinks[1]{offset} + 8, 'C', 249), $root, @all ],
	[ 'no downlinks', put($root, $AT{count}, 'S', 0), $root, @all ],
	[ 'a root that is too high', put($root, $AT{level}, 'C', 16), $root, @all ],
	[ 'a root that is free', put($root, $AT{level}, 'C', 255), $root, @all ],
	[ 'a zeroed root', put($root, 0, 'x8192'), $root, @all ],
	[ 'a zeroed leaf', put($second, 0, 'x8192'), $second, @all ],
	[ 'a leaf on another level', put($second, $AT{level}, 'C', 1), $second, @all ],
	[ 'a fence that leads back', put($second, $AT{high} + 4, 'C', 0), $second, @all ],
	[ 'a fence that takes in the neighbors', put($first, $AT{high} + 6, 'C', 255), $first, 'verify' ],
	[ 'a long fence', put($second, $AT{low} + 4, 'C', 249), $second, @all ],
	[ 'too many runs', put($first, $AT{count}, 'S', 65535), $first, @all ],
	[ 'runs beyond the page', put($first, $AT{end}, 'S3', 9000, 0, 9000), $first, @all ],
	[ 'a group outside its page', put($first, $directory, 'S', 9000), $first, @all ],
	[ 'a run that drops too much', put($first, $AT{body}, 'C', 0x30), $first, @all ],
	[ 'a long run', put($first, $AT{body}, 'C2', 7, 249), $first, @all ],
	[
		'a long run in the tail', put($tailed->{block}, $trailer + 4, 'C', 249),
		$tailed->{block}, @all
	],
	[ 'a row that no page can have', put($tailed->{block}, $trailer - 2, 'S', 292), $tailed->{block}, @all ],
	[ 'a name that is no row', put($tailed->{block}, $trailer - 2, 'S', 0), $tailed->{block}, @all ],
	[ 'a miscounted tail', put($first, $AT{tail_count}, 'S', 500), $first, 'verify' ],
	[ 'a zeroed anchor', put($anchor, 0, 'x8192'), $anchor, qw(verify describe insert vacuum) ],
	[ 'a free page that is in use', put($anchor, 24, 'L', $first), $first, qw(verify insert) ],
	[ 'a free page that is the root', put($anchor, 24, 'L', $root), $root, qw(verify insert) ],
	[ 'a free page that is the anchor', put($anchor, 24, 'L', $anchor), $anchor, qw(verify insert) ],
	[ 'a free page beyond the file', put($anchor, 24, 'L', 9999), 9999, qw(verify insert) ],
	[ 'a circle of free pages', put($free[0], $AT{low}, 'L', $free[0]), "($anchor|$free[0])", qw(verify insert) ],
	[ 'miscounted free pages', put($anchor, 28, 'L', 2**31), $anchor, 'verify' ],
	[ 'no anchor', in_tail(0, 'L', 0), 0, @all ],
	[ 'an anchor elsewhere', in_tail(0, 'L', 9999), '(9999|10000)', @all ],
	[ 'an anchor at the last block', in_tail(0, 'L', 2**32 - 1), '(0|4294967295)', @all ],
	[ 'too many key columns', in_tail(4, 'S', 2), 0, @all ],
	[ 'no pages for a lookup', in_tail(6, 'S', 0), 0, @all ],
	[ 'too many pages for a lookup', in_tail(6, 'S', 33), 0, @all ],
	[ 'a statistic that is no number', in_tail(144, 'L', 0x7FC00000), 0, @all ],
	[
		'a run of another heap page', put($tailed->{block}, $trailer, 'L', 2**32 - 2),
		"$tailed->{block}(?=\\n.*No run of the locator covers a row)", 'verify'
	],
	[
		'a run of another row', put($tailed->{block}, $trailer - 2, 'S', 291),
		"$tailed->{block}(?=\\n.*No run of the locator covers a row)", 'verify'
	],
	[
		'a run of no heap page', put($tailed->{block}, $trailer, 'L', 2**32 - 1),
		"$tailed->{block}(?=\\n.*No run of the locator covers a row)", 'verify'
	],
	[
		'a leaf that has lost its runs', put($second, $AT{count}, 'S4', 0, 0, 0, 0),
		"$second(?=\\n.*No run of the locator covers a row)", 'verify'
	]);

# Makes a table for each function, and lets that damage its index.
sub damage
{
	my @edits = @_;
	my @files = split /\n/, sql($node, join q{}, map { history("t$_") } 0 .. $#edits);

	$node->stop;
	edit_file($node->data_dir . "/$files[$_]", $edits[$_]) for 0 .. $#edits;
	$node->start;
	return;
}

my $names_a_page = qr/XX002: (?:could not refresh [^:]*: )?zonemap index "\w+" is corrupted at block \d+.*HINT: [^\n]*REINDEX/s;

# Runs the statements in one session. Returns the errors by statement, and VACUUM's warnings.
sub try_statements
{
	my ($table, @names) = @_;
	my %errors;

	for my $error (errors_of(join "\n", map { sprintf "$statements{$_};" =~ s/\n//gr, $table } @names))
	{
		my ($line) = $error =~ /^psql:<stdin>:(\d+)/;

		$errors{ $names[ $line - 2 ] } .= $error;
	}
	return %errors;
}

damage((map { $_->[1] } @cases), child($anchor));
for my $i (0 .. $#cases)
{
	my ($name, undef, $block, @failing) = @{ $cases[$i] };
	my %errors = try_statements("t$i", @all);

	like($errors{$_} // 'no error', qr/is corrupted at block $block\n/, "$name: $_") for @failing;
	is_deeply([ grep { $_ !~ $names_a_page } values %errors ], [], "$name: no other errors");
}

# Here the first to follow the pointer is a join, which has the anchor locked.
my %errors = try_statements('t' . @cases, 'vacuum');
like($errors{vacuum}, qr/WARNING: .*is corrupted at block $anchor\n/, 'a join does not wait for itself, and VACUUM goes on');

sql($node, 'REINDEX INDEX t0_map; INSERT INTO t0 SELECT * FROM new_tickets(1, 1000)');
located($node, 't0', 'REINDEX repairs a locator');

# Random damage, to the bytes that mean something.
sub some_offset
{
	my $leaf = pick(@leaves);

	return pick(
		$tail->{offset} + int rand pick(8, 188),
		8192 * $anchor + 24 + int rand 16,
		8192 * pick(@free) + $AT{low} + int rand 4,
		8192 * $root + pick(@downlinks)->{offset} + int rand 12,
		map { 8192 * $leaf->{block} + $_ } pick($AT{low}, $AT{high}) + pick(0 .. 8, 85),
		$AT{count} + int rand 40,
		$AT{body} + $leaf->{end} + int rand 8,
		map { $AT{body} + int rand $leaf->{tail_end} } 1 .. 3);
}

my @damages = (
	sub { vec($_, 8 * some_offset() + int rand 8, 1) ^= 1; },
	sub { vec($_, some_offset(), 8) = pick(0, 1, 80, 81, 126, 248, 249, 254, 255); },
	sub {
		for my $i (1 .. 5) { vec($_, some_offset(), 8) ^= 1 + int rand 255; }
	},
	sub { substr $_, some_offset(), 30, pack 'C*', map { int rand 256 } 1 .. 30; });

for my $round (1 .. scale())
{
	damage((@damages) x 6);
	for my $i (0 .. 6 * @damages - 1)
	{
		my %found = try_statements("t$i", @all);

		is_deeply([ grep { $_ !~ $names_a_page } values %found ], [], "$round/$i: errors name a page");
	}
}

done_testing();
