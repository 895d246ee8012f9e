# Damage to a stripe or to the store gets an error that suggests REINDEX, or a right
# answer from the heap, and never a crash or a hang. VACUUM still finishes. Where the
# checksums are right and the rows are not, zonemap_verify finds it.
use strict;
use warnings FATAL => 'all';

use List::Util qw(min);
use PostgreSQL::Test::Utils;
use Readings qw(define_readings readings_sql @READING_TYPES);
use StoredIndex qw(crc32c directory_entry directory_pages free_shelves meta_tail object_bytes
  page_of parse_stripe pieces_of %AT);
use Test::More;
use ZonemapTest qw(edit_file pick relation_file scale sql start_node);

# A parallel build would not put the pages in the same order each time.
my $node = start_node('stripes', 'max_parallel_maintenance_workers = 0');
define_readings($node);

# Makes the tables, and returns the files of their indexes. Rollups have no checksums,
# and are left to 104_damaged_rollups.pl.
sub create_tables
{
	my ($far, @tables) = @_;

	return map { $node->data_dir . "/$_" } split /\n/, sql($node, join q{}, map {
		readings_sql($_, far => $far, rollups => 'off') . "SELECT pg_relation_filepath('${_}_map');"
	} @tables);
}

# The indexes of each length are all alike, so a model shows where things are in each.
my @models = (create_tables(0, 'model'), create_tables(1, 'far_model'));
sql($node, 'CHECKPOINT');
my ($model, $far_model) = map { slurp_file($_) } @models;

my $tail = meta_tail($model);
my $directory = $tail->{directory};
my $stripe = parse_stripe($model, 0, @READING_TYPES);
my %column = map { $READING_TYPES[$_][0] => $stripe->{columns}[$_] } 0 .. $#READING_TYPES;
my ($at, $status, $n, $price, $note, $wait) = @column{qw(at status n price note wait)};
my ($free) = free_shelves($model);
my ($full) = map { $_->{block} } pieces_of($model, $wait->{object});

my $grouped = q{SELECT status, count(*), min(at), sum(n), sum(price), max(weight), max(ratio), max(note), sum(wait)
	FROM %1$s GROUP BY 1};
my $filtered = q{SELECT upper(status), count(n), max(at), sum(price), min(note), max(wait) FROM %1$s
	WHERE weight < 9 AND ratio > 0.15 GROUP BY 1};
my %statements = (
	verify => q{SELECT zonemap_verify('%1$s_map')},
	group => "SELECT stripe_pages(\$\$$grouped\$\$)",
	filter => "SELECT stripe_pages(\$\$$filtered\$\$)",
	describe => q{SELECT count(*) FROM zonemap_stripes('%1$s_map')},

	# A search by our scan would meet the damage, as any query does.
	write => q{SET zonemap.enable = off; DELETE FROM %1$s WHERE note IN ('n20', 'n800', 'n920');
		RESET zonemap.enable;
		INSERT INTO %1$s SELECT * FROM new_readings(1001, 2000)},
	vacuum => q{VACUUM (INDEX_CLEANUP on) %1$s},
	refresh => q{SELECT zonemap_refresh('%1$s_map')},
	reindex => q{REINDEX INDEX %1$s_map});
$statements{"${_}_again"} = $statements{$_} for qw(verify group vacuum);
my @of_columns = qw(verify group filter);
my @readers = (@of_columns, 'describe');
my @all = (@readers, qw(write vacuum group_again vacuum_again refresh verify_again));

is(sql($node, sprintf $statements{$_}, 'model'), 12, "undamaged, $_ takes all pages but two from stripes")
  for qw(group filter);

# These return functions that damage the file in $_. A template is pack's.
sub put
{
	my ($block, $offset, $template, @values) = @_;
	my $bytes = pack $template, @values;

	return sub { substr $_, 8192 * $block + $offset, length $bytes, $bytes; };
}

sub all_of
{
	my @edits = @_;
	return sub { for my $edit (@edits) { $edit->(); } };
}

sub in_object
{
	my ($part, $offset, $template, @values) = @_;
	my $bytes = pack $template, @values;
	my @places = map {
		my $start = 8192 * $_->{block} + $_->{offset} + 20;
		$start .. $start + length($_->{bytes}) - 1
	} pieces_of($model, $part->{object});

	return sub {
		for my $i (0 .. min(length $bytes, @places - $offset) - 1)
		{
			substr $_, $places[ $offset + $i ], 1, substr $bytes, $i, 1;
		}
	};
}

# The same, in the first stripe's contents or a column of it, and then makes the checksums right.
sub forge
{
	my ($part, @change) = @_;
	my $numbers = $part->{numbers};

	return sub {
		in_object($part, @change)->();
		in_object($stripe, $numbers->{at} + 8, 'V', crc32c(object_bytes($_, $part->{object})) - $part->{encoding})->()
		  if $part != $stripe;

		my $contents = substr object_bytes($_, $stripe->{object}), 0, -4;
		in_object($stripe, length $contents, 'L', crc32c($contents))->();
	};
}

# The arguments that make those change the lowest bit of a byte.
sub flipped
{
	my ($part, $offset) = @_;
	return $part, $offset, 'C', 1 ^ ord substr object_bytes($model, $part->{object}), $offset;
}

sub in_entry
{
	my ($part, $offset, $value) = @_;
	return put($directory, directory_entry($model, $part->{object})->{offset} + $offset, 'L', $value);
}

sub in_piece
{
	my ($part, $number, $offset, $value) = @_;
	my $piece = (pieces_of($model, $part->{object}))[$number];

	return put($piece->{block}, $piece->{offset} + $offset, 'L', $value);
}

sub in_tail { return put(0, $tail->{offset} + shift, 'L', @_); }
sub free_link { return put(shift, $AT{link}, 'L', @_); }
sub flags_of_zone { return put(1, 24 + shift() * unpack('@40 S', $model) + 2, 'C', @_); }

my $untidy = put($directory, $AT{flags}, 'C', 0);
my ($words, $codes) = map { $_->{words}[0] } $n, $status;

# The damage, the detail of its error, and the statements that must meet it. The others
# must give a right answer, or an error that suggests REINDEX. With no detail, all must answer.
my @malformed = (
	[ 'a bit of the contents', in_object(flipped($stripe, 3)), 'checksum of a stripe.s contents', @readers, 'vacuum' ],
	[ 'a bit of their checksum', in_object(flipped($stripe, $stripe->{size} - 1)), 'checksum of a stripe.s contents', @readers ],
	(map { [ "a bit of column $_", in_object(flipped($column{$_}, 9)), 'checksum of a stripe.s column', @of_columns, 'vacuum' ] }
	  qw(at status n price weight ratio note wait)),
	[ 'a bit of an omitted column', in_object(flipped($column{id}, 9)), 'checksum of a stripe.s column', 'verify' ],

	[ 'too many pages', forge($stripe, 1, 'C', 9), 'more pages than its segment', @readers ],
	[ 'too few pages', forge($stripe, 1, 'C', 7), q{}, @readers ],
	[ 'a packed array that is too wide', forge($stripe, 0, 'C', 0x19), 'width', @readers ],
	[ 'too many rows', forge($stripe, $stripe->{rows}{base_at}, 'C2', 255, 255), 'more rows than', @readers ],
	[ 'rows that no column has', forge($stripe, $stripe->{rows}{at}, 'C', 200), q{}, @of_columns ],
	[ 'an unknown encoding in the contents', forge($stripe, $n->{numbers}{at}, 'C', 9), 'encoding', @readers ],
	[ 'another encoding in the contents', forge($stripe, $n->{numbers}{at}, 'C', 1), 'encoding', @of_columns ],
	[ 'another size in the contents', forge(flipped($stripe, $n->{numbers}{at} + 4)), 'checksum', @of_columns ],
	[ 'an unknown encoding', forge($n, 0, 'C', 5), 'encoding', @of_columns ],
	[ 'integers in a dictionary', forge($n, 0, 'C', 3), 'encoding', @of_columns ],
	[ 'strings as words', forge($status, 0, 'C', 1), 'encoding', @of_columns ],
	[ 'too great a scale', forge($price, 1, 'C', 19), 'encoding', @of_columns ],
	[ 'NULLs that are not there', forge($at, 2, 'C', 1), 'ends too soon', @of_columns ],
	[ 'NULLs that are left over', forge($n, 2, 'C', 0), 'left over', @of_columns ],
	[ 'a huge dictionary', forge($status, 3, 'L', 2**32 - 1), 'encoding', @of_columns ],
	[ 'fewer plain values than rows', forge($note, 3, 'L', 5), 'encoding', @of_columns ],
	[ 'words that are too wide', forge($n, $words->{at} + 8, 'C', 65), 'width', @of_columns ],
	[ 'too great a step', forge($n, $words->{at} + 9, 'C', 19), 'width', @of_columns ],
	[ 'too many strays', forge($n, $words->{at} + 10, 'S', 65535), 'ends too soon', @of_columns ],
	[ 'a code beyond the dictionary', forge($status, $codes->{at}, 'q', 1), 'code that is out of range', @of_columns ],
	[ 'a negative code', forge($status, $codes->{at}, 'q', -1), 'code that is out of range', @of_columns ],
	[ 'a value that is out of line', forge($status, $status->{values_at}, 'C', 1), 'out of line', @of_columns ],
	[ 'a value beyond the bytes', forge($status, $status->{values_at}, 'C', 255), 'ends too soon', @of_columns ],

	[ 'contents in the directory', in_entry($stripe, 0, $directory), q{}, @readers, 'vacuum' ],
	[ 'contents beyond the file', in_entry($stripe, 0, 9999), q{}, @readers, 'vacuum' ],
	[ 'unlisted contents', in_entry($stripe, 0, 0) ],
	[ 'contents of another version', in_entry($stripe, 4, 77) ],
	[ 'a column in the zone tree', in_entry($n, 0, 1), q{}, @of_columns, 'vacuum' ],
	[ 'a column on another shelf', in_entry($n, 0, $free) ],
	[ 'an unlisted column', in_entry($n, 0, 0) ],
	[ 'a column of another version', in_entry($n, 4, 77) ],
	[ 'a piece of another object', in_piece($wait, 1, 0, 999) ],
	[ 'a piece that leads to itself', in_piece($wait, 0, 12, $full) ],
	[ 'a piece that leads to the zone tree', in_piece($wait, 0, 12, 1), q{}, @of_columns, 'vacuum' ],
	[ 'a huge column', in_piece($wait, 0, 8, 2**31), 'piece', @of_columns, 'vacuum' ],
	[ 'a zeroed shelf', put($full, 0, 'x8192'), q{}, @of_columns, 'vacuum' ],

	[ 'a free list that starts at the directory', free_link($directory, $directory), 'free shelves', 'vacuum' ],
	[ 'a free list in the zone tree', free_link($directory, 1), q{}, 'vacuum' ],
	[ 'a free list beyond the file', free_link($directory, 9999), q{}, 'vacuum' ],
	[ 'a free list with a shelf that is not free', free_link($directory, $full), 'free shelves', 'vacuum' ],
	[ 'a circle of free shelves', free_link($free, $free), 'free shelves', 'vacuum' ],
	[ 'a lost free list', free_link($directory, 0) ],
	[ 'a full shelf that is free', all_of(free_link($free, $full), put($full, $AT{flags}, 'C', 2)) ],
	[ 'no tidy mark', $untidy ],
	[ 'no tidy mark, and a broken free list', all_of($untidy, free_link($directory, 9999), free_link($free, $free)) ],

	[ 'lost flags', flags_of_zone(0, 0) ],
	[ 'flags of parts that the zone has not got', flags_of_zone(0, 255) ],
	[ 'flags of pages that the stripe has not got', all_of(flags_of_zone(2, 255), flags_of_zone(3, 255)) ]);

# Nothing can use an index whose metapage is wrong.
my @in_metapage = (
	[ 'segments that keep something unknown', in_tail(188, 6) ],
	[ 'segments that keep nothing', in_tail(188, 0) ],
	[ 'segments that are too long for stripes', in_tail(164, 513) ],
	[ 'a share that is no number', in_tail(192, 0x7FC00000) ],
	[ 'a negative size', in_tail(196, 0xBF800000) ]);

my @far_pages = directory_pages($far_model);
my $shortcuts = unpack '@28 L', page_of($far_model, $far_pages[0]);
my $far_shelf = meta_tail($far_model)->{shelves};
my @in_shortcuts = (
	[ 'shortcuts in the zone tree', put($far_pages[0], 28, 'L', 1), q{}, @of_columns ],
	[ 'shortcuts in the directory itself', put($far_pages[0], 28, 'L', $far_pages[0]), q{}, @of_columns ],
	[ 'no shortcuts', put($far_pages[0], 28, 'L', 0) ],
	[ 'a shortcut to a shelf', put($shortcuts, 48, 'L', $far_shelf), q{}, @of_columns ],
	[ 'a shortcut beyond the file', put($shortcuts, 48, 'L', 9999), q{}, @of_columns ],
	[ 'a shortcut to the first page', put($shortcuts, 48, 'L', $far_pages[0]), 'shortcut', 'verify' ],
	[ 'a shortcut to the page before', put($shortcuts, 48, 'L', $far_pages[1]), 'shortcut', 'verify' ],
	[ 'a lost shortcut', put($shortcuts, 48, 'L', 0) ]);

my @planted = (
	[ 'base', forge(flipped($n, $words->{at})) ],
	[ 'step', forge(flipped($at, $at->{words}[0]{at} + 12)) ],
	[ 'stray', forge(flipped($n, $words->{strays_at} + 2)) ],
	[ 'place of a stray', forge($n, $words->{strays_at}, 'S', 65535) ],
	[ 'NULL', forge(flipped($n, $n->{nulls}[0]{at} + 12)) ],
	[ 'NULL of an omitted column', forge(flipped($column{id}, $column{id}{nulls}[0]{at} + 12)) ],
	[ 'scale of numerics', forge(flipped($price, 1)) ],
	[ 'scale of floats', forge(flipped($column{weight}, 1)) ],
	[ 'code', forge(flipped($status, $codes->{at} + 12)) ],
	[ 'value in a dictionary', forge(flipped($status, $status->{values_at} + 1)) ],
	[ 'plain value', forge(flipped($wait, $wait->{values_at} + 1)) ],
	[ 'division into pages', forge($stripe, $stripe->{rows}{at}, 'C2',
		map { $_ - $stripe->{rows}{base} } @{ $stripe->{rows}{numbers} }[ 1, 0 ]) ]);

# Makes a table for each function, and lets that damage its index.
sub damage
{
	my ($far, @edits) = @_;
	my @files = create_tables($far, map { "t$_" } 0 .. $#edits);

	$node->stop;
	edit_file($files[$_], $edits[$_]) for 0 .. $#edits;
	$node->start;
	return;
}

# Runs the statements in one session, which must survive. Returns the errors and warnings by statement.
sub try_statements
{
	my ($table, @names) = @_;
	my ($exit, undef, $errors) = $node->psql(
		'postgres',
		join("\n", '\set VERBOSITY verbose', map { sprintf "$statements{$_};" =~ s/\n//gr, $table } @names),
		on_error_stop => 0,
		timeout => $PostgreSQL::Test::Utils::timeout_default);
	my %errors;

	die "the connection was lost: $errors" if $exit != 0;
	for my $message (split /^(?=psql:)/m, $errors)
	{
		$errors{ $names[ $1 - 2 ] } .= $message if $message =~ /^psql:<stdin>:(\d+): (?:ERROR|WARNING)/;
	}
	return %errors;
}

my $suggests_reindex = qr/XX002: .*HINT: [^\n]*REINDEX/s;

# Runs all the statements. VACUUM may only warn.
sub survives
{
	my ($table, $name, $detail, @failing) = @_;
	my %errors = try_statements($table, @all);

	for my $statement (@failing)
	{
		# VACUUM's warning has a detail of its own.
		my $wanted = $statement eq 'vacuum' ? 'Queries stay correct' : $detail;

		like($errors{$statement} // 'no error', qr/(?=.*DETAIL: [^\n]*$wanted)$suggests_reindex/s, "$name: $statement");
	}
	is_deeply([ grep { !defined $detail || $_ !~ $suggests_reindex } values %errors ],
		[], "$name: no other error, and no wrong answer");
	unlike(join(q{}, map { $errors{$_} // () } qw(write vacuum vacuum_again)), qr/ERROR: /,
		"$name: writes and VACUUM finish");
	return %errors;
}

damage(0, map { $_->[1] } @malformed, @in_metapage, @planted);
my $number = 0;
for my $case (@malformed)
{
	my ($name, undef, @expected) = @{$case};
	my %errors = survives('t' . $number++, $name, @expected);

	is_deeply([ @errors{qw(vacuum_again refresh verify_again)} ], [ (undef) x 3 ], "$name: the next VACUUM mends it")
	  if $name =~ /free/;
}
for my $case (@in_metapage)
{
	my %errors = try_statements('t' . $number++, @readers);

	like($errors{$_} // 'no error', qr/(?=.*at block 0\n.*of the stripes)$suggests_reindex/s, "$case->[0]: $_")
	  for @readers;
}
for my $case (@planted)
{
	my $table = 't' . $number++;
	my %errors = try_statements($table, qw(verify reindex verify_again group));

	like(delete $errors{verify} // 'no error',
		qr/(?=.*segment 0 does not match the rows of heap block 0)$suggests_reindex/s, "a wrong $case->[0] is found");
	is_deeply(\%errors, {}, 'and REINDEX repairs it');
}

damage(1, map { $_->[1] } @in_shortcuts);
survives("t$_", @{ $in_shortcuts[$_] }[ 0, 2 .. $#{ $in_shortcuts[$_] } ]) for 0 .. $#in_shortcuts;

# VACUUM does not rewrite a long stripe for one page, and so leaves that all-visible with no flag.
my %changes = (deleted => q{DELETE FROM %s WHERE note = 'n1'}, updated => q{UPDATE %s SET n = 0 WHERE note = 'n1'});
for my $table (sort keys %changes)
{
	sql($node, qq{
		CREATE TABLE $table WITH (fillfactor = 90) AS SELECT * FROM new_readings(1, 2500);
		VACUUM $table;
		CREATE INDEX ${table}_map ON $table USING zonemap (at) INCLUDE (n) WITH (pages_per_zone = 4);
		${\sprintf $changes{$table}, $table};
		VACUUM (INDEX_CLEANUP on) $table;
		SELECT zonemap_verify('${table}_map');});

	my $file = relation_file($node, "${table}_map");
	$node->stop;
	is(unpack('C', substr slurp_file($file), 8192 + 24 + 2), 0b1110, "the page of the $table row has lost its flag");
	edit_file($file, flags_of_zone(0, 0b1111));
	$node->start;

	my %errors = try_statements($table, 'verify');
	like($errors{verify} // 'no error', qr/(?=.*does not match the rows of heap block 0)$suggests_reindex/s,
		'and a flag that is wrongly set is found');
}

# Random damage to the store. The checksums leave it no way to give a wrong answer.
my @pieces = map { pieces_of($model, $_) } 0 .. 2 * (2 + @READING_TYPES) - 1;

sub some_offset
{
	my $piece = pick(@pieces);

	return pick(
		8192 * $directory + 24 + int rand 200,
		8192 * pick($directory, $piece->{block}) + $AT{link} + int rand 6,
		map { 8192 * $piece->{block} + $_ } 24 + int rand 8,
		$piece->{offset} + int rand 20, $piece->{offset} + 20 + int rand length $piece->{bytes});
}

my @damages = (
	sub { vec($_, 8 * some_offset() + int rand 8, 1) ^= 1; },
	sub { vec($_, some_offset(), 8) = pick(0 .. 8, 0x80, 255); },
	sub { substr $_, some_offset(), 6, pack 'C*', map { int rand 256 } 1 .. 6; });

for my $round (1 .. scale())
{
	damage(0, (@damages) x 8);
	survives("t$_", "$round/$_", q{}) for 0 .. 8 * @damages - 1;
}

done_testing();
