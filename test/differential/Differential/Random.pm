# Random choices. Perl's generator gives the same ones on every platform.
package Differential::Random;

use strict;
use warnings FATAL => 'all';

use Exporter 'import';

our @EXPORT_OK = qw(between chance pick some weighted);

sub between
{
	my ($least, $most) = @_;
	return $least + int rand($most - $least + 1);
}

sub chance
{
	my ($share) = @_;
	return rand() < $share;
}

sub pick
{
	my @choices = @_;
	return $choices[ rand @choices ];
}

# Up to $count different choices.
sub some
{
	my ($count, @choices) = @_;
	my @chosen;

	push @chosen, splice @choices, rand @choices, 1
	  while @choices && @chosen < $count;
	return @chosen;
}

# Takes pairs of a weight and a choice.
sub weighted
{
	my @pairs = @_;
	my @choices;

	while (my ($weight, $choice) = splice @pairs, 0, 2)
	{
		push @choices, ($choice) x $weight;
	}
	return pick(@choices);
}

1;
