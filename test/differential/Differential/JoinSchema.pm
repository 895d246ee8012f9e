# The tables of a round about joins: "t", with columns to join by and to add up, and small ones.
#
#   t    small tables
#   c1   k1   a time
#   c2   k2   an integer key
#   c3   k3   an integer key with very few values
#   c4   k4   a decimal key, whose equal values have different scales
#   c5   k5   a text key, in both cases
#   c6   k6   a key of any type
#   c7        a quantity
#   c8        an amount
#
# A small table also has a row number, n; a link to another one's rows; a label; and three numbers
# to multiply by: weight, price and rate.
package Differential::JoinSchema;

use strict;
use warnings FATAL => 'all';

use parent 'Differential::Schema';

use Differential::Random qw(between chance pick);
use Differential::Types  qw(%measures %types);

# A value of c2 that every small table has, one that none has, and the weight of a row whose k2 is not in "t".
our ($common_key, $missing_key, $lone_weight) = (2, 3, -7777);

sub column
{
	my ($self, $type, %settings) = @_;

	return {
		%{ $self->new_column($type->{name}) },
		type => $type,
		value => pick(@{ $type->{values} }),
		shape => pick(('noise(id, ' . between(1, 999) . ', 700)') x 2, 'id % 700', 'id / 3'),
		nulls => pick('false', 'noise(id, ' . between(1, 999) . ', 12) = 0', 'id / 45 % 7 = 1'),
		divisor => 1,
		extremes => 0,
		%settings
	};
}

sub new
{
	my ($class, $round) = @_;
	my $self = $class->SUPER::new($round);
	my $integer = sub { $types{ pick(qw(int2 int4 int4 int8)) } };
	my $time = { %{ $types{ pick(qw(timestamptz timestamptz timestamp date)) } }, extremes => [qw(infinity -infinity)] };
	my $any = chance(0.2) ? $measures{'float8 in quarters'} : $types{ pick(grep { !/^(float\d|name)$/ } sort keys %types) };

	# The table has enough pages for the planner to think a rewritten join worth its while.
	@{$self}{qw(striped emptied_at_commit names rows fillfactor)} = (1, 0, 0, pick(1200, 2000), 10);
	$self->{partitioning} = $round % 4 == 3 ? pick(qw(RANGE HASH)) : undef;
	$self->{columns} = [
		$self->column($time, shape => pick('id', 'id + noise(id, 3, 30)'), extremes => pick(0, 0, 150)),
		$self->column($integer->(), value => q{#}, divisor => pick(60, 60, 25)),
		$self->column($integer->(), value => q{#}, divisor => 200),
		$self->column($types{numeric}, value => 'round((#) / 60 * 0.5, 1 + (#) % 2)', extremes => pick(0, 0, 150)),
		$self->column(
			$types{ pick(qw(text text varchar bpchar citext)) },
			value => q{translate(((#) % 2)::text, '01', 'kK') || (#) / 120}),
		$self->column($any, divisor => 60),
		$self->column($integer->(), value => pick('(#) % 50', '(#) % 7 - 3')),
		$self->column($measures{ 'decimals of ' . pick('one scale', 'mixed scales') }, extremes => pick(0, 0, 150))
	];
	return $self;
}

# An index has all the columns as they are, or few joins could use it.
sub index_width { return 9; }

sub index_key
{
	my ($self, $column) = @_;
	return $column;
}

# A small table's key has the type of its partner in "t", or one that can be compared with that.
sub key_definition
{
	my ($column) = @_;
	my $type = $column->{type};

	$type = $types{ pick(@{ $type->{kin} }) } if $column->{sql} =~ /^c[123]$/ && chance(0.5);

	# Where clocks skip, PostgreSQL's own merge join of local times with timestamptz loses rows.
	$type = $column->{type} if grep { $_->{name} eq 'timestamptz' } $type, $column->{type};
	return Differential::Schema::definition({ %{$column}, sql => $column->{sql} =~ tr/c/k/r, type => $type });
}

sub small_key
{
	my ($self, $column) = @_;
	my $number = int(between(0, $column->{type}{is}{time} ? $self->{rows} : 800) / $column->{divisor});

	return 'NULL' if chance(0.1);
	return Differential::Schema::extreme($column->{type}) if $column->{extremes} && chance(0.1);
	return $self->value($column, $column->{sql} eq 'c2' && $number == $missing_key ? $common_key : $number);
}

sub small_table
{
	my ($self, $name, $count) = @_;
	my @keys = @{ $self->{columns} }[ 0 .. 5 ];
	my @special = chance(0.4) ? map { "'$_'" } qw(NaN Infinity -Infinity) : ();
	my @rows;

	for my $n (1 .. $count)
	{
		my @values = map { $self->small_key($_) } @keys;

		# The third row has the second one's keys.
		@values = @{ $rows[1] }[ 1 .. @keys ] if $n == 3;
		$values[1] = $n == 1 ? 9999 : $common_key if $n <= 2;
		push @rows,
		  [
			$n, @values,
			pick('NULL', 1 .. 8),
			pick('NULL', map { "'$_'" } qw(a a b b c d)),
			$n == 1 ? $lone_weight : pick('NULL', -2, 0, 1, 1, 3, 10, 600),
			pick('NULL', qw(0 0.000 1 1.0 2.50 -0.125 19.99 1e20 1e-20), @special),
			pick('NULL', qw(0 1 0.25 -1.5), @special)
		  ];
	}
	$self->{has_primary_key}{$name} = chance(0.5);
	return
	  sprintf('CREATE TABLE %s (n int %s, %s, link int, label text, weight %s, price numeric, rate float8) WITH (autovacuum_enabled = off)',
		$name, $self->{has_primary_key}{$name} ? 'PRIMARY KEY' : q{},
		join(', ', map { key_definition($_) } @keys), pick(qw(int2 int4 int4 int8))),
	  (map { "INSERT INTO $name VALUES (" . join(', ', @{$_}) . ')' } @rows),
	  chance(0.3) ? "CREATE INDEX ON $name (k2)" : (), chance(0.9) ? "ANALYZE $name" : ();
}

# The views check the reader's rights, so that they do not bypass a policy.
sub create
{
	my ($self) = @_;
	my $columns = join ', ', 'id', map { $_->{sql} } @{ $self->{columns} };

	return $self->SUPER::create, $self->small_table('s0', 0),
	  (map { $self->small_table("s$_", between(4, $_ * 7)) } 1 .. 3),
	  "CREATE VIEW large WITH (security_invoker) AS SELECT $columns FROM t",
	  'CREATE VIEW small WITH (security_invoker) AS SELECT * FROM s3 WHERE n <> 5';
}

1;
