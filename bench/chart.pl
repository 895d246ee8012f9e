# Usage: perl bench/chart.pl ROWS <RESULTS >SVG
#
# Draws each work's cost as a multiple of the B-tree's, on a logarithmic scale.
# The input is the driver's, for the suite "histories"; bench/run --chart calls this.
use strict;
use warnings FATAL => 'all';

use List::Util qw(max min pairs);
use POSIX qw(ceil floor log10);

my @labels = (
	'size-id' => 'size of the index on id',
	'size-ts' => 'size of the index for totals',
	daily => 'totals by day',
	'by-status' => 'totals by status',
	old => 'find one UUID',
	range1000 => 'a range of 1,000 rows',
	page50 => 'a keyset page of 50',
	tenant20 => "a tenant's latest 20",
	living => 'all its writes and VACUUMs',
	build => 'build the indexes');

# A key is a history's name.
my @series = (
	{ key => 'ordered', name => 'in order', color => '#0b6bcb', top => 3 },
	{ key => 'pooled', name => 'pooled', color => '#1b8a5a', top => 16 },
	{ key => 'updated', name => 'updated', color => '#c2570c', top => 29 });

my ($width, $left, $right, $top, $row_height) = (820, 250, 770, 84, 48);

my $rows = shift // die "usage: $0 ROWS <RESULTS >SVG\n";
1 while $rows =~ s/(\d)(\d{3})\b/$1,$2/;

my %value;
while (my $line = <>)
{
	my ($work, $contender, $value) = split q{ }, $line;
	$value{$work}{$contender} = $value;
}

my @works = grep { $value{"ordered-$_->[0]"}{btree} } pairs @labels;
die "the results have no B-tree to compare with\n" if !@works;

sub ratio
{
	my ($work, $series) = @_;
	my $values = $value{"$series->{key}-$work->[0]"} // return 0;
	return $values->{zonemap} / $values->{btree};
}

my @ratios = grep { $_ } map {
	my $work = $_;
	map { ratio($work, $_) } @series;
} @works;
my $least = min(-1, floor(log10(min @ratios) - 0.3));
my $most = max(1, ceil(log10(max @ratios)));
my $bottom = $top + $row_height * @works;

sub x_of
{
	my ($ratio) = @_;
	return $left + ($right - $left) * (log10($ratio) - $least) / ($most - $least);
}

sub as_text
{
	my ($ratio) = @_;
	return sprintf '1/%.0f', 1 / $ratio if $ratio < 0.1001;
	return sprintf '%.*f&#215;', $ratio < 10 ? 2 : 0, $ratio;
}

sub text
{
	my ($x, $y, $anchor, $text, $style) = @_;
	printf qq{<text x="%.1f" y="%d" text-anchor="%s" %s>%s</text>\n}, $x, $y,
	  $anchor, $style // q{}, $text;
	return;
}

sub box
{
	my ($from, $to, $y, $height, $color) = @_;
	printf qq{<rect x="%.1f" y="%d" width="%.1f" height="%d" fill="%s"/>\n},
	  min($from, $to), $y, max(abs($to - $from), 1), $height, $color;
	return;
}

sub draw_frame
{
	box(0, $width, 0, $bottom + 16, 'white');
	text(16, 26, 'start', "Time or size, against B-trees, on $rows rows",
		'font-size="16" font-weight="bold"');
	for my $i (0 .. $#series)
	{
		my $x = $right - 230 + 90 * $i;
		box($x, $x + 12, 15, 12, $series[$i]{color});
		text($x + 18, 26, 'start', $series[$i]{name});
	}
	text(x_of(1) - 10, 54, 'end', '&#8592; better than B-trees', 'fill="#555"');
	text(x_of(1) + 10, 54, 'start', 'worse &#8594;', 'fill="#555"');
	for my $power ($least .. $most)
	{
		my $x = x_of(10**$power);
		box($x - 0.5, $x + 0.5, $top - 4, $bottom - $top + 8, $power ? '#e6e8eb' : '#222');
		text($x, $top - 10, 'middle', $power ? as_text(10**$power) : '1',
			'font-size="11" fill="#555"')
		  if $power % 2 == 0;
	}
	return;
}

sub draw_work
{
	my ($work, $y) = @_;

	text(16, $y + 26, 'start', $work->[1]);
	for my $series (@series)
	{
		my $ratio = ratio($work, $series) or next;

		box(x_of(1), x_of($ratio), $y + $series->{top}, 11, $series->{color});
		text(x_of($ratio) + ($ratio < 1 ? -5 : 5), $y + $series->{top} + 10, $ratio < 1 ? 'end' : 'start',
			as_text($ratio), qq{font-size="11" font-weight="bold" fill="$series->{color}"});
	}
	return;
}

printf qq{<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d"}
  . qq{ font-family="sans-serif" font-size="13" fill="#222">\n}, $width, $bottom + 16;
draw_frame();
draw_work($works[$_], $top + $row_height * $_) for 0 .. $#works;
print "</svg>\n";
