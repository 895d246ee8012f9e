# Reads the bytes of an index file by docs/format.md alone, with no help from the
# extension.  The tests use it to check that document, and to aim their damage.
package StoredIndex;

use strict;
use warnings FATAL => 'all';

use Exporter 'import';

our @EXPORT_OK = qw(
  free_pages leaves_under locator_page meta_tail page_of parse_rollup pieces_of
  runs_of %AT);

# Offsets in a page of the locator.
our %AT = (
	low => 24,
	high => 112,
	count => 200,
	end => 202,
	tail_count => 204,
	tail_end => 206,
	body => 208,
	level => 8184);

sub page_of
{
	my ($file, $block) = @_;
	return substr $file, 8192 * $block, 8192;
}

# What follows the fields in a metapage of format 2, and at which offset.
sub meta_tail
{
	my ($file) = @_;
	my %tail = (offset => 308 + 16 * unpack '@38 S', $file);

	@tail{qw(anchor key_columns pages_per_lookup)} =
	  unpack "\@$tail{offset} L S S", $file;
	@tail{qw(zones_per_rollup directory shelves)} = unpack "\@$tail{offset} x164 L3", $file;
	$tail{root} = $tail{anchor} + 1;
	return \%tail;
}

sub fence_at
{
	my ($page, $offset) = @_;
	my %fence;

	@fence{qw(block key infinite)} = unpack "\@$offset L C/a \@${\($offset + 85)} C", $page;
	return \%fence;
}

# A page's header and body.  An inner page also gets its downlinks, each with its
# offset in the page.
sub locator_page
{
	my ($file, $block) = @_;
	my $bytes = page_of($file, $block);
	my %page = (block => $block, map { $_ => fence_at($bytes, $AT{$_}) } qw(low high));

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
	my ($bytes) = @_;
	my ($before, @runs) = ({ last => q{}, block => 0 });

	while (length $bytes)
	{
		my $flags = ord take(\$bytes, 1);
		my %run = (whole => $flags >> 7, first => take_end(\$bytes, $flags, $before->{last}));

		$run{last} = $flags & 0x40 ? take_end(\$bytes, ord take(\$bytes, 1), $run{first}) : $run{first};
		$run{block} = ($before->{block} + take_difference(\$bytes)) % 2**32;
		push @runs, $before = \%run;
	}
	return @runs;
}

sub packed_runs
{
	my ($leaf) = @_;
	my $directory = $leaf->{end} - 4 * $leaf->{count};
	my @at = (unpack("\@$directory (S x2)$leaf->{count}", $leaf->{body}), $directory);

	return map { group_runs(substr $leaf->{body}, $at[$_], $at[ $_ + 1 ] - $at[$_]) } 0 .. $#at - 1;
}

sub tail_runs
{
	my ($leaf) = @_;
	my $bytes = substr $leaf->{body}, $leaf->{end}, $leaf->{tail_end} - $leaf->{end};
	my @runs;

	while (length $bytes)
	{
		my ($block, $first_length, $code) = unpack 'L C C', substr $bytes, -6, 6, q{};
		my $ends = substr $bytes, -($first_length + ($code & 0x7F)), length $bytes, q{};
		my %run = (in_tail => 1, block => $block, whole => $code >> 7, first => take(\$ends, $first_length));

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

		@piece{qw(segment version left next bytes)} = unpack "\@$offset L4 L/a", $page;
		$offset += 20 + length $piece{bytes};
		push @pieces, \%piece;
	}
	return @pieces;
}

# The pieces of a segment's rollup, in order.
sub pieces_of
{
	my ($file, $segment) = @_;
	my $directory = meta_tail($file)->{directory};
	my @pieces;

	$directory = unpack '@24 L', page_of($file, $directory) for 1 .. $segment / 1018;

	my ($block, $version) = unpack 'L2', substr page_of($file, $directory), 32 + 8 * ($segment % 1018);
	for (; $block != 0; $block = $pieces[-1]{next})
	{
		push @pieces, grep { $_->{segment} == $segment && $_->{version} == $version } pieces_on($file, $block);
	}
	return @pieces;
}

# Takes a vector off the front of a rollup of that size. It comes with the
# offsets in the rollup of its base and of its numbers.
sub take_vector
{
	my ($bytes, $size, $count) = @_;
	my $widths = ord take($bytes, 1);
	my $number = sub { return unpack 'Q<', pack 'a8', take($bytes, $_[0]); };
	my %vector = (base_at => $size - length ${$bytes});
	my $base = $number->($widths >> 4);

	$vector{at} = $size - length ${$bytes};
	$vector{numbers} = [ map { $base + $number->($widths & 15) } 1 .. $count ];
	return \%vector;
}

# A rollup's vectors. For each column, a string says whether it has "bounds" and a "sum".
sub parse_rollup
{
	my ($bytes, @columns) = @_;
	my $size = length $bytes;
	my $vector = sub { return take_vector(\$bytes, $size, @_); };
	my %rollup = map { $_ => $vector->(1) } qw(cohorts combinations split unit);
	my ($cohorts, $combinations, $split) = map { $rollup{$_}{numbers}[0] } qw(cohorts combinations split);

	$rollup{$_} = $vector->($cohorts) for qw(rows combination);
	for my $i (0 .. $#columns)
	{
		my %column = map { $_ => $vector->($cohorts) } 'nulls',
		  $columns[$i] =~ /bounds/ ? qw(least spread) : (),
		  $columns[$i] =~ /sum/ ? qw(sum_low sum_high sum_flags) : ();

		push @{ $rollup{columns} }, \%column;
		next if !($split >> $i & 1);

		my $codes = $vector->(1)->{numbers}[0];
		$column{codes} = $vector->($combinations);
		$column{ends} = $vector->($codes);
		$column{values_at} = $size - length $bytes;

		my $ends = $column{ends}{numbers};
		$column{values} = [ undef, map { take(\$bytes, $ends->[$_] - $ends->[ $_ - 1 ]) } 1 .. $codes - 1 ];
	}
	die 'the rollup has bytes left over' if length $bytes;
	return \%rollup;
}

1;
