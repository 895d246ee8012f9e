# The ways in which tools spell a period of time, an aggregate's input, and a formula.
package Differential::Spellings;

use strict;
use warnings FATAL => 'all';

use Differential::Random qw(chance pick weighted);

# Each function here returns the name of a feature, and an expression.

sub field
{
	my ($sql, $type) = @_;
	my @fields = qw(day dow isodow doy week month quarter year isoyear decade);

	push @fields, qw(hour hour hour minute) if $type ne 'date';
	push @fields, 'timezone' if $type eq 'timestamptz';

	my $field = pick(@fields);
	return 'extract', pick("extract($field FROM $sql)", "date_part('$field', $sql)");
}

sub pattern
{
	my ($sql) = @_;
	my $pattern = pick(
		'YYYY-MM', 'YYYY-MM-DD', 'YYYY-MM-DD HH24', 'HH24:MI', 'IYYY-"W"IW', 'FMDay', 'Mon DD HH12 AM TZ',
		'Q OF', 'HH24:MI:SS');

	return 'to_char', "to_char($sql, '$pattern')";
}

# Adding 0 to a rounded float turns -0 into 0. Which of the two names their group depends on the plan.
sub epoch
{
	my ($sql) = @_;
	my $seconds = pick("extract(epoch FROM $sql)", "date_part('epoch', $sql)");
	my $width = pick(60, 420, 3600, 3600, 5400, 86_400);

	return 'epoch arithmetic', pick(
		("floor($seconds / $width) * $width") x 3,
		$seconds, "$seconds * 1000", "${seconds}::int8 / $width", "($seconds / $width)::int",
		map { "($_(($seconds + 1800) / $width) + 0)" } qw(trunc ceil round));
}

# A number or a text that is made from a date or time.
sub of_time
{
	my ($sql, $type) = @_;
	return weighted(2 => \&field, 1 => \&pattern, 2 => \&epoch)->($sql, $type);
}

# For the added 0, see epoch.
sub of_integer
{
	my ($sql) = @_;
	my $width = pick(7, 50, 100, 100_000);

	return 'integer division', pick(
		"($sql / $width)", "($sql / $width * $width)", "($sql - $sql % $width)", "(($sql + 3) / $width)",
		"floor($sql / $width.0)", "(round(${sql}::float8 / $width) + 0)");
}

# An input that is made of a column, which has this type. The functions give a constant of
# that type, and a condition.
sub input
{
	my ($sql, $type, $constant, $condition) = @_;
	my %wider = (int2 => [qw(int4 int8 numeric)], int4 => [qw(int8 numeric)], int8 => ['numeric']);

	return 'widening cast', "${sql}::" . pick(@{ $wider{$type} }) if $wider{$type} && chance(0.3);
	return weighted(
		1 => sub { 'constant input', $constant->() },
		2 => sub { 'coalesce', "coalesce($sql, @{[ $constant->() ]})" },
		4 => sub {
			my @arms = map { 'WHEN ' . $condition->() . ' THEN ' . pick($sql, $sql, $constant->()) } 1 .. pick(1, 1, 2);
			return 'CASE', "CASE @arms ELSE @{[ pick('NULL', $sql, $constant->()) ]} END";
		})->();
}

# A number that is made of two others, and that cannot overflow.
sub of_numbers
{
	my ($x, $y, $are_integers) = @_;

	return 'arithmetic', $are_integers
	  ? pick("($x % 100 * ($y % 7) + 1)", "($x / 2 - $y / 4)", "abs($x % 13)", "($x & 5)", "greatest($x, $y)")
	  : pick("(${x}::numeric * $y)", "(${x}::numeric * (1 - $y * 0.01))", "(${x}::numeric + $y)",
		"(-${x}::numeric)", "round(${x}::numeric, 1)");
}

# An integer that is made of a text.
sub of_text
{
	my ($sql) = @_;
	my $pattern = pick('%1%', '%0', '_0%', 'n%2_', '%a%', '%x');

	return pick(
		[ 'LIKE', "($sql @{[ pick('LIKE', 'NOT LIKE', 'ILIKE') ]} '$pattern')::int" ],
		[ 'function of a text', pick("length($sql)", "ascii(right($sql, 1))", "strpos($sql, '1')") ])->@*;
}

1;
