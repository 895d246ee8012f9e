# Reads the bytes of an index file by docs/format.md alone, with no help from the
# extension.  The tests use it to check that document, and to aim their damage.
package StoredIndex;

use strict;
use warnings FATAL => 'all';

use Exporter 'import';
use List::Util qw(min sum0);

our @EXPORT_OK = qw(
  crc32c directory_entry directory_pages free_pages free_shelves leaves_under locator_page
  meta_tail object_bytes page_of parse_rollup parse_stripe pieces_of runs_of %AT);

# Offsets in a page of the locator, and in any page's trailer.
our %AT = (
	low => 24,
	high => 112,
	count => 200,
	end => 202,
	tail_count => 204,
	tail_end => 206,
	body => 208,
	link => 8180,
	level => 8184,
	flags => 8185);

sub page_of
{
	my ($file, $block) = @_;
	return substr $file, 8192 * $block, 8192;
}

# What follows the fields in a metapage of format 2 or 3, and at which offset.
sub meta_tail
{
	my ($file) = @_;
	my %tail = (offset => 308 + 16 * unpack '@38 S', $file);

	@tail{qw(anchor key_columns pages_per_lookup)} =
	  unpack "\@$tail{offset} L S S", $file;
	@tail{qw(zones_per_segment directory shelves keeps)} = unpack "\@$tail{offset} x164 L3 x12 L", $file;
	$tail{root} = $tail{anchor} + 1;
	return \%tail;
}

sub fence_at
{
	my ($page, $offset) = @_;
	my %fence;
	my ($low_overflow, $high_overflow) = map { $_ > 80 ? $_ - 80 : 0 } map { vec $page, $AT{$_} + 4, 8 } qw(low high);
	my $overflow_at = $AT{body} + 7968 - $low_overflow - ($offset == $AT{high} ? $high_overflow : 0);

	($fence{block}, my $length, my $start, $fence{infinite}) = unpack "\@$offset L C a80 C", $page;
	$fence{key} = substr $start . substr($page, $overflow_at), 0, $length;
	return \%fence;
}

# A page's header and body.  An inner page also gets its downlinks, each with its
# offset in the page.
sub locator_page
{
	my ($file, $block) = @_;
	my $bytes = page_of($file, $block);
	my %page = (block => $block, format => unpack('@28 L', $file), map { $_ => fence_at($bytes, $AT{$_}) } qw(low high));

	@page{qw(count end tail_count tail_end body level)} =
	  unpack "\@$AT{count} S4 a7968 \@$AT{level} C", $bytes;
	return \%page if $page{level} == 0 || $page{level} == 255;

	for my $offset (unpack "S$page{count}", $page{body})
	{
		my %downlink = (offset => $AT{body} + $offset);

		@downlink{qw(child block key)} = unpack "\@$offset L L C/a", $page{body};
		push @{ $page{downlinks} }, \%downlink;
	}
	return \%page;
}

# The leaves under a block, from left to right.
sub leaves_under
{
	my ($file, $block) = @_;
	my $page = locator_page($file, $block);

	return $page if $page->{level} == 0;
	return map { leaves_under($file, $_->{child}) } @{ $page->{downlinks} };
}

# The blocks in the list of free pages.
sub free_pages
{
	my ($file) = @_;
	my $block = unpack '@24 L', page_of($file, meta_tail($file)->{anchor});
	my @blocks;

	for (; $block != 0; $block = locator_page($file, $block)->{low}{block})
	{
		push @blocks, $block;
	}
	return @blocks;
}

# These three take their bytes off the front of a string.
sub take
{
	my ($bytes, $count) = @_;
	return substr ${$bytes}, 0, $count, q{};
}

sub take_end
{
	my ($bytes, $counts, $before) = @_;
	my ($drop, $add) = map { $_ == 7 ? ord take($bytes, 1) : $_ } $counts >> 3 & 7, $counts & 7;

	return substr($before, 0, length($before) - $drop) . take($bytes, $add);
}

sub take_difference
{
	my ($bytes) = @_;
	my $code = ord take($bytes, 1);

	if ($code >= 254)
	{
		$code = hex unpack 'H*', take($bytes, $code - 251);
	}
	elsif ($code >= 128)
	{
		$code = 128 + ($code - 128) * 256 + ord take($bytes, 1);
	}
	return $code % 2 ? -($code + 1) / 2 : $code / 2;
}

sub group_runs
{
	my ($bytes, $format) = @_;
	my ($before, @runs) = ({ last => q{}, block => 0 });

	while (length $bytes)
	{
		my $flags = ord take(\$bytes, 1);
		my %run = (whole => $flags >> 7, first => take_end(\$bytes, $flags, $before->{last}));

		$run{last} = $flags & 0x40 ? take_end(\$bytes, ord take(\$bytes, 1), $run{first}) : $run{first};
		$run{block} = ($before->{block} + take_difference(\$bytes)) % 2**32;
		$run{row} = $format < 3 || $flags & 0x40 ? 0 : ord take(\$bytes, 1);
		$run{row} += ord take(\$bytes, 1) if $run{row} == 255;
		push @runs, $before = \%run;
	}
	return @runs;
}

sub packed_runs
{
	my ($leaf) = @_;
	my $directory = $leaf->{end} - 4 * $leaf->{count};
	my @at = (unpack("\@$directory (S x2)$leaf->{count}", $leaf->{body}), $directory);

	return map { group_runs(substr($leaf->{body}, $at[$_], $at[ $_ + 1 ] - $at[$_]), $leaf->{format}) } 0 .. $#at - 1;
}

sub tail_runs
{
	my ($leaf) = @_;
	my $bytes = substr $leaf->{body}, $leaf->{end}, $leaf->{tail_end} - $leaf->{end};
	my @runs;

	while (length $bytes)
	{
		my ($block, $first_length, $code) = unpack 'L C C', substr $bytes, -6, 6, q{};
		my $last_length = $code == 0x7F ? 2 : ($code & 0x7F) == 0x7E ? ord chop $bytes : $code & 0x7F;
		my $ends = substr $bytes, -($first_length + $last_length), length $bytes, q{};
		my %run = (in_tail => 1, block => $block, whole => $code >> 7, first => take(\$ends, $first_length));

		@run{qw(row whole)} = $code == 0x7F ? (unpack('S', take(\$ends, 2)), 1) : (0, $run{whole});
		$run{last} = length $ends ? $ends : $run{first};
		unshift @runs, \%run;
	}
	return @runs;
}

# A leaf's runs, the packed ones first.
sub runs_of
{
	my ($leaf) = @_;
	return packed_runs($leaf), tail_runs($leaf);
}

# The pieces on a shelf, each with its offset in the page.
sub pieces_on
{
	my ($file, $block) = @_;
	my $page = page_of($file, $block);
	my ($offset, @pieces) = (32);

	while ($offset < 32 + unpack '@28 L', $page)
	{
		my %piece = (block => $block, offset => $offset);

		@piece{qw(object version left next bytes)} = unpack "\@$offset L4 L/a", $page;
		$offset += 20 + length $piece{bytes};
		push @pieces, \%piece;
	}
	return @pieces;
}

# The blocks of a list that starts at this one, and has its links at this offset.
sub blocks_from
{
	my ($file, $block, $offset) = @_;
	return $block == 0 ? () : ($block, blocks_from($file, unpack("\@$offset L", page_of($file, $block)), $offset));
}

sub directory_pages
{
	my ($file) = @_;
	return blocks_from($file, meta_tail($file)->{directory}, 24);
}

sub free_shelves
{
	my ($file) = @_;
	my (undef, @shelves) = blocks_from($file, meta_tail($file)->{directory}, $AT{link});

	return @shelves;
}

# An object's directory entry, with its offset in its page.
sub directory_entry
{
	my ($file, $object) = @_;
	my $page = (directory_pages($file))[ $object / 1018 ];
	my %entry = (offset => 32 + 8 * ($object % 1018));

	@entry{qw(block version)} = $page ? unpack "\@$entry{offset} L2", page_of($file, $page) : (0, 0);
	return \%entry;
}

# The pieces of an object, in order.
sub pieces_of
{
	my ($file, $object) = @_;
	my ($block, $version) = @{ directory_entry($file, $object) }{qw(block version)};
	my @pieces;

	for (; $block != 0; $block = $pieces[-1]{next})
	{
		my ($piece) = grep { $_->{object} == $object && $_->{version} == $version } pieces_on($file, $block);
		push @pieces, $piece // die "shelf $block has no piece of object $object";
	}
	return @pieces;
}

sub object_bytes
{
	my ($file, $object) = @_;
	return join q{}, map { $_->{bytes} } pieces_of($file, $object);
}

# Takes a packed array off the front of an object of that size. It comes with the
# offsets in the object of its base and of its numbers.
sub take_packed
{
	my ($bytes, $size, $count) = @_;
	my $widths = ord take($bytes, 1);
	my $number = sub { return unpack 'Q<', pack 'a8', take($bytes, $_[0]); };
	my %array = (base_at => $size - length ${$bytes});

	$array{base} = $number->($widths >> 4);
	$array{at} = $size - length ${$bytes};
	$array{numbers} = [ map { $array{base} + $number->($widths & 15) } 1 .. $count ];
	return \%array;
}

# A rollup's packed arrays. For each column, a string says whether it has "bounds" and a "sum".
sub parse_rollup
{
	my ($bytes, @columns) = @_;
	my $size = length $bytes;
	my $array = sub { return take_packed(\$bytes, $size, @_); };
	my %rollup = map { $_ => $array->(1) } qw(cohorts combinations split unit);
	my ($cohorts, $combinations, $split) = map { $rollup{$_}{numbers}[0] } qw(cohorts combinations split);

	$rollup{$_} = $array->($cohorts) for qw(rows combination);
	for my $i (0 .. $#columns)
	{
		my %column = map { $_ => $array->($cohorts) } 'nulls',
		  $columns[$i] =~ /bounds/ ? qw(least spread) : (),
		  $columns[$i] =~ /sum/ ? qw(sum_low sum_high sum_flags) : ();

		push @{ $rollup{columns} }, \%column;
		next if !($split >> $i & 1);

		my $codes = $array->(1)->{numbers}[0];
		$column{codes} = $array->($combinations);
		$column{ends} = $array->($codes);
		$column{values_at} = $size - length $bytes;

		my $ends = $column{ends}{numbers};
		$column{values} = [ undef, map { take(\$bytes, $ends->[$_] - $ends->[ $_ - 1 ]) } 1 .. $codes - 1 ];
	}
	die 'the rollup has bytes left over' if length $bytes;
	return \%rollup;
}

my @crc_table = map {
	my $crc = $_;
	$crc = $crc >> 1 ^ ($crc & 1) * 0x82F63B78 for 1 .. 8;
	$crc
} 0 .. 255;

sub crc32c
{
	my ($bytes) = @_;
	my $crc = 0xFFFFFFFF;

	$crc = $crc >> 8 ^ $crc_table[ ($crc ^ $_) & 255 ] for unpack 'C*', $bytes;
	return $crc ^ 0xFFFFFFFF;
}

# Takes a block of so many words off the front of a chunk of that size. It comes with the
# offsets in the chunk of its header and of its strays.
sub take_block
{
	my ($bytes, $size, $count) = @_;
	my %block = (at => $size - length ${$bytes});

	@block{qw(base width zeros strays)} = unpack 'q C C S', take($bytes, 12);

	my $length = int((int(($count + 7) / 8) * $block{width} + 63) / 64);
	my @lanes = (q{}) x 8;

	$lanes[ $_ % 8 ] .= unpack 'b64', pack 'Q<', unpack 'Q', take($bytes, 8) for 0 .. 8 * $length - 1;
	for my $i (0 .. $count - 1)
	{
		use integer;
		my $steps = unpack 'q<', pack 'b64', take(\$lanes[ $i % 8 ], $block{width});

		push @{ $block{numbers} }, $block{base} + $steps * 10**$block{zeros};
	}

	$block{strays_at} = $size - length ${$bytes};
	my %strays = unpack '(S q)*', take($bytes, 10 * $block{strays});
	@{ $block{numbers} }[ keys %strays ] = values %strays;
	return \%block;
}

sub take_words
{
	my ($bytes, $size, $count) = @_;
	return [ map { take_block($bytes, $size, min(512, $count - 512 * $_)) } 0 .. ($count - 1) / 512 ];
}

# Takes a value off the front of a chunk of that size, and returns it without its length word.
sub take_value
{
	my ($bytes, $size, $length, $alignment) = @_;

	return substr take($bytes, ord(${$bytes}) >> 1), 1 if $length < 0 && ord(${$bytes}) & 1;
	take($bytes, (length(${$bytes}) - $size) % $alignment);
	return take($bytes, $length > 0 ? $length : (unpack('V', take($bytes, 4)) >> 2) - 4);
}

# A chunk's parts, and its "rows": for each a word, a value's bytes, 1 if it is omitted, or undef for NULL.
sub parse_chunk
{
	my ($bytes, $count, @type) = @_;
	my $size = length $bytes;
	my ($encoding, $scale, $has_nulls, $nvalues) = unpack 'C3 L', take(\$bytes, 7);
	my %chunk = (encoding => $encoding, scale => $scale);

	$chunk{words} = $encoding != 0 && $encoding != 4 ? take_words(\$bytes, $size, $count) : [];
	$chunk{nulls} = $has_nulls ? take_words(\$bytes, $size, $count) : [];
	$chunk{values_at} = $size - length $bytes;

	my @values = (undef, map { take_value(\$bytes, $size, @type) } $encoding >= 3 ? 1 .. $nvalues : ());
	my @words = map { @{ $_->{numbers} } } @{ $chunk{words} };
	my @nulls = map { @{ $_->{numbers} } } @{ $chunk{nulls} };
	my @rows =
		$encoding == 0 ? (1) x $count
	  : $encoding == 3 ? @values[@words]
	  : $encoding == 4 ? @values[ 1 .. $count ]
	  : @words;

	die 'the chunk has bytes left over' if length $bytes;
	$chunk{rows} = [ map { $nulls[$_] ? undef : $rows[$_] } 0 .. $count - 1 ];
	return \%chunk;
}

# A segment's stripe. Each column is described by a name, and its type's length and alignment.
sub parse_stripe
{
	my ($file, $segment, @columns) = @_;
	my %stripe = (object => $segment * (2 + @columns) + 1);
	my $bytes = object_bytes($file, $stripe{object});
	my $checksum = unpack 'L', substr $bytes, -4, 4, q{};
	my $size = length $bytes;

	die 'the checksum of the contents is wrong' if $checksum != crc32c($bytes);
	$stripe{size} = $size + 4;
	$stripe{pages} = take_packed(\$bytes, $size, 1)->{base};
	$stripe{$_} = take_packed(\$bytes, $size, $stripe{pages}) for qw(rows lacking);

	my $count = sum0(map { $_ && $_ - 1 } @{ $stripe{rows}{numbers} });
	for my $i (0 .. $#columns)
	{
		my $object = $stripe{object} + 1 + $i;
		my $numbers = take_packed(\$bytes, $size, 3);
		my $stored = object_bytes($file, $object);
		my $chunk = parse_chunk($stored, $count, @{ $columns[$i] }[ 1, 2 ]);

		die "column $i is not as the contents say"
		  if "@{ $numbers->{numbers} }" ne join q{ }, $chunk->{encoding}, length $stored, crc32c($stored);
		push @{ $stripe{columns} }, { %{$chunk}, object => $object, numbers => $numbers };
	}
	die 'the contents have bytes left over' if length $bytes;
	return \%stripe;
}

1;
