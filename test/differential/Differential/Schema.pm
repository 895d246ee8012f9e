# A round's table, "t": its columns, their values, and its indexes.
package Differential::Schema;

use strict;
use warnings FATAL => 'all';

use Differential::Random qw(between chance pick some weighted);
use Differential::Types  qw(%collations %measures %shapes %types @clock_changes);

# The types that the most code is about come up the most.
my @type_names = (
	(sort keys %types),
	(qw(timestamptz timestamp) x 5),
	(qw(date int4 int8 numeric text) x 3),
	qw(inet inet cidr int4range int4multirange citext citext jsonb pair text[]));

# Has the current round given citext classes of its own?
my $adds_citext;

sub quote
{
	my ($text) = @_;
	return q{'} . ($text =~ s/'/''/gr) . q{'};
}

# Which rows a policy or a barrier view lets through.
my @visible_rows = (
	'id % 3 <> 0', 'id > 30 AND id < 300',
	'id NOT BETWEEN 20 AND 220', 'noise(id, 5, 10) > (SELECT 0)');

sub is_emptied_at_commit
{
	my ($round) = @_;
	return $round % 10 == 5;
}

# Stripes need VACUUM, which never sees the rows of a table that is emptied at commit.
sub is_about_stripes
{
	my ($round) = @_;
	return ($round % 7 == 1 || $round % 7 == 6) && !is_emptied_at_commit($round);
}

# The rarer kinds of table take turns, so that a short run has them all.
sub new
{
	my ($class, $round) = @_;
	my ($zone, $moment) = @{ pick(@clock_changes) };
	my $self = bless {
		zone => $zone,
		moment => $moment,
		step => pick(1, 30, 60, 420, 900, 3600, 43_200),
		rows => pick(40, 300, 500, 500, 700, 1200),
		last_id => 0,
		names => 0,
		round => $round,
		turn => $round,
		measures => int($round / 7),
		partitioning => chance(0.15) ? pick(qw(RANGE HASH)) : undef,
		temporary => $round % 5 == 0,
		emptied_at_commit => is_emptied_at_commit($round),
		visible => $round % 4 == 2 ? pick(@visible_rows) : undef,
		rivals => $round % 3 == 0,
		indexes => []
	}, $class;

	$adds_citext = $round % 4 > 0;

	# There must be more rows than a batch has, and mostly over 128 pages, or no workers would share them.
	if (is_about_stripes($round))
	{
		$self->{striped} = 1;
		$self->{partitioning} = $round % 3 == 1 && $round % 2 ? pick(qw(RANGE HASH)) : undef;
		@{$self}{qw(rows fillfactor)} =
		  $self->{partitioning} ? (4500, 10) : pick([ 1200, 20 ], [ 2500, 10 ], [ 3500, 10 ], [ 3500, 100 ])->@*;
	}
	$self->{columns} = [ map { $self->new_column } 1 .. between($self->{striped} ? 4 : 1, 5) ];
	splice @{ $self->{columns} }, 0, 2, $self->time_and_category if $round % 4 > 1;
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

# The third column has decimals, and the measures take turns at every second one. They also replace
# any float, whose sums over so many rows would be rounded.
sub type_for_stripes
{
	my ($self, $type) = @_;
	my @names = sort keys %measures;

	return $measures{ 'decimals of ' . ($self->{round} % 2 ? 'one scale' : 'mixed scales') } if $self->{names} == 2;
	return $measures{ $names[ ($self->{round} + $self->{measures}++ * 3) % @names ] }
	  if $type->{name} =~ /^float/ || $self->{names} % 2;
	return chance(0.4) ? $types{ pick(qw(int2 int4 int8 text uuid)) } : $type;
}

sub new_column
{
	my ($self, @names) = @_;
	my $type = $types{ pick(@names ? @names : @type_names) };

	$type = $self->type_for_stripes($type) if $self->{striped} && !@names;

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
		extremes => pick(0, 0, 0, 150, 20, 2),    # one row in so many
		$type->{is}{distinct} ? (divisor => 1, shape => 'id', nulls => 'false', extremes => 0) : ()
	};
}

# Two columns that suit rollups.
sub time_and_category
{
	my ($self) = @_;
	my $category = $self->new_column(grep { $types{$_}{is}{category} } @type_names);

	return $self->new_column(grep { $types{$_}{is}{time} } @type_names),
	  { %{$category}, divisor => 1, shape => pick('id % 3 * 120', 'noise(id, 7, 5) * 60') };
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
	my $storage = sprintf 'WITH (fillfactor = %s, autovacuum_enabled = off)',
	  $self->{striped}
	  ? "$self->{fillfactor}, toast_tuple_target = " . pick(128, 2040)
	  : pick(10, 10, 10, 20, 100);
	my $table = pick(('TABLE') x 5, 'UNLOGGED TABLE');
	my $parent = 'TABLE';
	my @sql =
	  map { "CALL make_collation('$_', " . quote($collations{$_}) . ')' }
	  sort keys %collations;

	push @sql, q{DO $$ BEGIN PERFORM zonemap_add_type('citext'); END $$} if $adds_citext;
	$table = $parent = 'TEMP TABLE' if $self->{temporary};
	$storage .= ' ON COMMIT DELETE ROWS' if $self->{emptied_at_commit};
	if (my $method = $self->{partitioning})
	{
		my @bounds =
		  $method eq 'HASH'
		  ? map { "FOR VALUES WITH (MODULUS 3, REMAINDER $_)" } 0 .. 2
		  : (
			'FOR VALUES FROM (0) TO (150)',
			'FOR VALUES FROM (150) TO (' . ($self->{striped} ? 1000 : 400) . ')',
			'DEFAULT');

		push @sql, "CREATE $parent t ($columns) PARTITION BY $method (id)",
		  map { "CREATE $table t$_ PARTITION OF t $bounds[$_] $storage" }
		  0 .. 2;
	}
	else
	{
		push @sql, "CREATE $table t ($columns) $storage";
	}
	push @sql,
	  "CREATE FUNCTION visible(id int) RETURNS bool IMMUTABLE PARALLEL SAFE RETURN $self->{visible}",
	  "CREATE POLICY visible ON t USING ($self->{visible})",
	  'ALTER TABLE t ENABLE ROW LEVEL SECURITY'
	  if $self->{visible};
	return @sql, 'ALTER TABLE t ADD IF NOT EXISTS note text';
}

# The same key, by way of the function that records the hidden rows it sees.
sub watched
{
	my ($key) = @_;
	return { %{$key}, sql => "seen(id, $key->{sql})" };
}

# A column, or now and then an expression over it.
sub index_key
{
	my ($self, $column) = @_;
	my $derived = $column->{type}{derived};

	return watched($column) if $self->{visible} && chance(0.5);
	return $column if chance($self->{emptied_at_commit} ? 0.4 : 0.88);
	return $column if $column->{type}{name} eq 'name';    # CASE loses its collation
	return { %{$column}, sql => "(CASE WHEN id % seven() > 0 THEN $column->{sql} END)" }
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

	return 'ltree_ops' if $type->{name} eq 'ltree';
	return 'citext_ops' if $type->{name} eq 'citext' && $adds_citext;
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
			$takes eq 'text' && $variant ne 'pattern'
			? 'collation_versions = ' . between(1, $wide ? 4 : 2)
			: ());
	}
	@options = grep { chance(0.6) } @options;
	return "$type->{class}_${variant}_ops"
	  . (@options ? ' (' . join(', ', @options) . ')' : q{});
}

# What the index's definition says of its n'th key's order. Two indexes in three say something.
sub way
{
	my ($index, $n) = @_;
	my @ways = (q{}, ' DESC', ' ASC', ' DESC NULLS LAST', ' DESC', ' NULLS FIRST');

	return $index->{ways}[$n] //= $index->{turn} % 3 ? pick(@ways) : q{};
}

# Makes the index a zonemap_unique, in the strongest form that the server and its types allow.
# Its key ends with the id, so that every history keeps it.
sub create_key
{
	my ($index, $id) = @_;
	my ($name, $keys) = @{$index}{qw(name keys)};
	my $where = $index->{predicate} ? " WHERE ($index->{predicate})" : q{};

	push @{$keys}, $id if $keys->[-1] != $id;
	$index->{is_key} = 1;

	my $columns = join ', ', map { $keys->[$_]{sql} . way($index, $_) } 0 .. $#{$keys};
	my $tests = join ', ', map { $keys->[$_]{sql} . way($index, $_) . ' WITH =' } 0 .. $#{$keys};
	my $rest = "WITH (pages_per_zone = @{[ pick(1, 2, 8) ]})$where";

	return sprintf 'SELECT * FROM build_first(%s)', join ', ', map { quote($_) } (
		(chance(0.7) ? ('keys built', "CREATE UNIQUE INDEX $name ON t USING zonemap_unique ($columns) $rest") : ()),
		'keys built', "ALTER TABLE t ADD CONSTRAINT $name EXCLUDE USING zonemap_unique ($tests) $rest",
		'keys built that enforce nothing', "CREATE INDEX $name ON t USING zonemap_unique ($columns) $rest",
		'keys that were refused', "CREATE INDEX $name ON t USING zonemap ($columns) $rest");
}

# The most columns that the next index with stripes has.
sub index_width { return pick(3, 7, 7, 7); }

# Adds a zonemap on most of the columns. All but a few such indexes have stripes.
sub create_striped_index
{
	my ($self, $how) = @_;
	my @columns = some($self->index_width, @{ $self->{columns} }, $self->{id});
	my @keys = map { $self->index_key($_) } splice @columns, 0, pick(1, 1, 2, 3, 7);
	my $index = { name => 'i' . ++$self->{names}, keys => [ @keys, @columns ] };
	my $zone = pick(1, 2, 3, 8, 8, 9, 20, 64);
	my $segment = pick(0, 0, 0, 1, 4, 7, 16, 40, 100);
	my $stripes = weighted(6 => 'on', (@columns ? 6 : 0) => 'auto', 1 => 'off');

	push @{ $self->{indexes} }, $index;
	return sprintf 'CREATE INDEX %s %s ON t USING zonemap (%s)%s WITH (%s)',
	  $how // q{}, $index->{name},
	  join(', ', map { "$keys[$_]{sql} " . operator_class($keys[$_], $_ == 0) } 0 .. $#keys),
	  @columns ? ' INCLUDE (' . join(', ', map { $_->{sql} } @columns) . ')' : q{},
	  join ', ', "stripes = $stripes", "pages_per_zone = $zone", 'rollups = ' . pick(qw(on on off)),
	  'locator = ' . pick(qw(auto off)), $segment ? "pages_per_rollup = $segment" : ();
}

# Adds a zonemap on some of the columns, and on any keys that are given.
sub create_index
{
	my ($self, $how, @more_keys) = @_;

	return $self->create_striped_index($how) if $self->{striped} && !@more_keys;

	my @keys = map { $self->index_key($_) }
	  some(pick(1, 2, 5, 5), @{ $self->{columns} });
	my $index = {
		name => 'i' . ++$self->{names},
		keys => \@keys,
		predicate => chance(0.12)
		? pick('id % 3 > 0', 'note IS NULL', "$keys[0]{sql} IS NOT NULL")
		: undef
	};

	# With the coarsest key first, many rows share a prefix, as a tenant's do.
	@keys = sort { $b->{divisor} <=> $a->{divisor} } @keys if chance(0.5);
	push @keys, @more_keys;
	push @keys, $self->{id} if chance($self->{visible} ? 0.8 : 0.4);
	push @{ $self->{indexes} }, $index;

	# Indexes take turns at the options for the locator and for stripes, and at including the id.
	my $turn = $index->{turn} = $self->{turn}++;
	return create_key($index, $self->{id}) if $turn % 7 == 3 && !$how && !@more_keys;

	my @items = map { "$keys[$_]{sql} " . operator_class($keys[$_], $_ == 0) . way($index, $_) } 0 .. $#keys;
	my $included = q{};
	if ($turn % 2 && @keys > 1 && $keys[-1] == $self->{id})
	{
		pop @items;
		$included = ' INCLUDE (id)';
	}
	if ($turn % 4 == 0)
	{
		my $type = $shapes{ pick(sort keys %shapes) };
		my $shape = { %{ $self->new_column }, type => $type, value => $type->{values}[0], collation => q{} };

		$index->{shape} = { %{$shape}, sql => '(' . $self->row_value($shape) . ')' };
		push @items, $index->{shape}{sql};
	}
	return sprintf
	  'CREATE INDEX %s %s ON t USING zonemap (%s)%s WITH (pages_per_zone = %d, %s, stripes = %s, %s)%s',
	  $how // q{}, $index->{name}, join(', ', @items), $included,
	  pick(1, 1, 1, 1, 2, 3, 8),
	  ('locator = auto', 'locator = off', 'pages_per_lookup = 1', 'locator = on, pages_per_lookup = 32',
		'locator = off')[ $turn % 5 ],
	  qw(auto on off)[ $turn % 3 ],

	  # Left to itself a segment is whole leaves of the zone tree. The others mostly are not.
	  pick('rollups = off', ('rollups = on') x 2, map { "pages_per_rollup = $_" } 1, 2, 3, 4, 7, 16, 24),
	  $index->{predicate} ? " WHERE $index->{predicate}" : q{};
}

# A B-tree on keys of the newest zonemap, for the planner to choose between. One that merged its
# duplicates would give a cursor another order backwards.
sub create_rival
{
	my ($self) = @_;
	my @keys = some(pick(1, 1, 2), @{ $self->{indexes}[-1]{keys} });

	return () unless $self->{rivals};
	return 'CREATE INDEX ON t (' . join(', ', map { $_->{sql} } @keys) . ') WITH (deduplicate_items = off)';
}

1;
