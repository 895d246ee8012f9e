# A round's table, "t": its columns, their values, and its indexes.
package Differential::Schema;

use strict;
use warnings FATAL => 'all';

use Differential::Random qw(between chance pick some weighted);
use Differential::Types  qw(%collations %types @clock_changes);

# The types that the most code is about come up the most.
my @type_names = (
	(sort keys %types),
	(qw(timestamptz timestamp) x 5),
	(qw(date int4 int8 numeric text) x 3));

sub quote
{
	my ($text) = @_;
	return q{'} . ($text =~ s/'/''/gr) . q{'};
}

sub new
{
	my ($class) = @_;
	my ($zone, $moment) = @{ pick(@clock_changes) };
	my $self = bless {
		zone => $zone,
		moment => $moment,
		step => pick(1, 30, 60, 420, 900, 3600, 43_200),
		rows => pick(40, 300, 500, 500, 700, 1200),
		last_id => 0,
		names => 0,
		partitioning => chance(0.15) ? pick(qw(RANGE HASH)) : undef,
		indexes => []
	}, $class;

	$self->{columns} = [ map { $self->new_column } 1 .. between(1, 5) ];
	$self->{id} = {
		sql => 'id',
		type => $types{int4},
		value => q{#},
		collation => q{},
		divisor => 1,
		extremes => 0
	};
	return $self;
}

sub new_column
{
	my ($self) = @_;
	my $type = $types{ pick(@type_names) };

	# PostgreSQL hashes a name by its bytes, so its own plans would disagree.
	my @collations = grep { $_ ne 'caseless' || $type->{name} ne 'name' }
	  sort keys %collations;

	return {
		sql => 'c' . ++$self->{names},
		type => $type,
		value => pick(@{ $type->{values} }),
		collation => $type->{is}{collated}
		  && chance(0.85) ? pick(@collations) : q{},
		divisor => pick(1, 1, 1, 3, 25, 150),
		shape => weighted(
			5 => 'id',
			1 => 'abs(1000 - id)',
			2 => 'noise(id, SALT, 700)',
			1 => 'id + noise(id, SALT, 30)',
			1 => 'id % 170',
			2 => 'CASE noise(id, SALT, 25) WHEN 0 THEN noise(id, 0, 2000) ELSE id END'
		) =~ s/SALT/between(1, 999)/er,
		nulls => weighted(
			5 => 'false',
			2 => 'noise(id, 1, 30) = 0',
			1 => 'noise(id, 2, 10) > 0',
			2 => 'id / 45 % 3 = 1'),
		extremes => pick(0, 0, 0, 150, 20, 2)    # one row in so many
	};
}

sub collate
{
	my ($column) = @_;
	return $column->{collation} ? " COLLATE $column->{collation}" : q{};
}

# The column's value for an integer expression.
sub value
{
	my ($self, $column, $number) = @_;
	my $sql = $column->{value} =~ s/#/$number/gr;

	$sql =~ s/@/$self->{moment} + (($number) - 200) * $self->{step}::int8/;
	return "($sql)::$column->{type}{name}"
	  unless $column->{type}{name} eq 'oidvector';
	return "oidvectorin(textout($sql))";
}

sub extreme
{
	my ($type) = @_;
	return quote(pick(@{ $type->{extremes} })) . "::$type->{name}";
}

# An expression over "id".
sub row_value
{
	my ($self, $column) = @_;
	my $sql = "CASE WHEN $column->{nulls} THEN NULL";

	if ($column->{extremes})
	{
		$sql .= sprintf ' WHEN noise(id, %d, %d) = 0 THEN %s',
		  between(1, 999), $column->{extremes} * 3, extreme($column->{type})
		  for 1 .. 3;
	}
	return "$sql ELSE "
	  . $self->value($column, "($column->{shape}) / $column->{divisor}")
	  . ' END';
}

sub definition
{
	my ($column) = @_;
	return "$column->{sql} $column->{type}{name}" . collate($column);
}

sub create
{
	my ($self) = @_;
	my $columns = join ', ', 'id int', ('note text') x chance(0.3),
	  map { definition($_) } @{ $self->{columns} };
	my $storage = sprintf 'WITH (fillfactor = %d, autovacuum_enabled = off)',
	  pick(10, 10, 10, 20, 100);
	my $table = pick(('TABLE') x 5, 'UNLOGGED TABLE');
	my @sql =
	  map { "CALL make_collation('$_', " . quote($collations{$_}) . ')' }
	  sort keys %collations;

	if (my $method = $self->{partitioning})
	{
		my @bounds =
		  $method eq 'HASH'
		  ? map { "FOR VALUES WITH (MODULUS 3, REMAINDER $_)" } 0 .. 2
		  : (
			'FOR VALUES FROM (0) TO (150)',
			'FOR VALUES FROM (150) TO (400)',
			'DEFAULT');

		push @sql, "CREATE TABLE t ($columns) PARTITION BY $method (id)",
		  map { "CREATE $table t$_ PARTITION OF t $bounds[$_] $storage" }
		  0 .. 2;
	}
	else
	{
		push @sql, "CREATE $table t ($columns) $storage";
	}
	return @sql, 'ALTER TABLE t ADD IF NOT EXISTS note text';
}

# A column, or now and then an expression over it.
sub index_key
{
	my ($column) = @_;
	my $derived = $column->{type}{derived};

	return $column if chance(0.88);
	return $column if $column->{type}{name} eq 'name';    # CASE loses its collation
	return { %{$column}, sql => "(CASE WHEN id % 7 > 0 THEN $column->{sql} END)" }
	  unless $derived && !$column->{extremes};

	my ($sql, $name) = @{ pick(@{$derived}) };
	return {
		%{$column},
		sql => '(' . ($sql =~ s/#/$column->{sql}/r) . ')',
		type => $types{$name},
		value => $types{$name}{values}[0],
		collation => q{}
	};
}

# Only a $wide key takes large options, so that two entries fit a page.
sub operator_class
{
	my ($key, $wide) = @_;
	my $type = $key->{type};
	my $variant = pick(('minmax') x 5, @{ $type->{variants} });
	my $takes = $type->{options} // q{};
	my @options;

	$variant = 'minmax' if $key->{collation} eq 'caseless';
	if ($variant eq 'bloom')
	{
		@options = (
			'n_distinct_per_range = ' . pick(-0.1, 1, 20, $wide ? 500 : ()),
			'false_positive_rate = ' . pick(0.0001, 0.01, 0.25));
	}
	elsif ($variant eq 'minmax_multi')
	{
		@options = pick('intervals = ' . between(1, 16),
			'values_per_range = ' . pick(8, 32, 256));
	}
	elsif ($takes eq 'key')
	{
		@options = 'intervals = ' . pick(1, 2, 3, 8, 16);
	}
	elsif ($takes)
	{
		@options = (
			'bound_bytes = ' . pick(8, 9, 16, 33, $wide ? 200 : ()),
			$takes eq 'text'
			? 'collation_versions = ' . between(1, $wide ? 4 : 2)
			: ());
	}
	@options = grep { chance(0.6) } @options;
	return "$type->{class}_${variant}_ops"
	  . (@options ? ' (' . join(', ', @options) . ')' : q{});
}

sub create_index
{
	my ($self, $how) = @_;
	my @keys = map { index_key($_) }
	  some(pick(1, 2, 5, 5), @{ $self->{columns} });
	my $index = {
		name => 'i' . ++$self->{names},
		keys => \@keys,
		predicate => chance(0.12)
		? pick('id % 3 > 0', 'note IS NULL', "$keys[0]{sql} IS NOT NULL")
		: undef
	};

	push @keys, $self->{id} if chance(0.4);
	push @{ $self->{indexes} }, $index;
	return sprintf
	  'CREATE INDEX %s %s ON t USING zonemap (%s) WITH (pages_per_zone = %d)%s',
	  $how // q{}, $index->{name},
	  join(', ',
		map { "$keys[$_]{sql} " . operator_class($keys[$_], $_ == 0) }
		  0 .. $#keys),
	  pick(1, 1, 1, 1, 2, 3, 8),
	  $index->{predicate} ? " WHERE $index->{predicate}" : q{};
}

1;
