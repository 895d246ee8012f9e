# Queries that suit a table's indexes, and settings that steer them to each node.
package Differential::Queries;

use strict;
use warnings FATAL => 'all';

use Differential::Random qw(between chance pick some weighted);
use Differential::Schema;
use Differential::Spellings;
use Differential::Types qw(%shapes %types @clock_changes);
use Exporter 'import';

our @EXPORT_OK = qw(canonical feature);

my @operators = qw(< <= = = >= > <>);

# Where a query is being made: the schema, what to read "t" from, and the keys of
# one of its indexes, with the box or point that it may have besides, and their declared orders.
my ($schema, $from, @keys, $shape_key, @ways);

# What is remarkable about it, for compare.sql to count.
my %features;

# Its expressions that can fail on an extreme value.
my @fallible;

sub feature
{
	my ($name) = @_;

	$features{$name} = 1;
	return;
}

# Returns a part of a query, and notes if it could show a hidden row to seen().
sub watch
{
	my ($part, $sql) = @_;

	feature("$_, function in $part")
	  for grep { $features{$_} && $sql =~ /\bseen\(/ } 'row policy', 'barrier view';
	return $sql;
}

sub key
{
	my $key = chance(0.95) ? pick(@keys) : pick(@{ $schema->{columns} });

	feature($key->{type}{feature}) if $key->{type}{feature};
	return $schema->{visible}
	  && chance(0.1) ? Differential::Schema::watched($key) : $key;
}

sub number
{
	my ($key) = @_;
	return
	  int(between(0, pick(250, $schema->{last_id} + 20)) / $key->{divisor});
}

sub bare_constant
{
	my ($key, $type, $number) = @_;

	return "NULL::$type->{name}" if chance(0.02);
	return Differential::Schema::extreme($type)
	  if chance($key->{extremes} ? 0.25 : 0.04);

	my $value = $schema->value($key, $number // number($key));
	$value = "($value + interval '@{[ between(-12, 12) * 30 ]} min')"
	  if $type->{is}{time} && chance(0.3);

	# A decimal is also compared with those of other scales.
	$value = pick("($value + 0.005)", "($value - 0.005)", "round($value)", "round($value, 7)")
	  if $type->{feature} && $type->{name} eq 'numeric' && chance(0.5);
	return "${value}::$type->{name}";
}

# A name has a collation of its own, which would conflict with the key's.
sub collated
{
	my ($key, $type, $sql) = @_;

	return $type->{name} eq 'name'
	  ? "($sql" . Differential::Schema::collate($key) . ')'
	  : $sql;
}

sub constant
{
	my ($key, $type, $number) = @_;

	$type //= $key->{type};
	return collated($key, $type, bare_constant($key, $type, $number));
}

# The key's value for an integer expression that is not a constant.
sub computed
{
	my ($key, $number) = @_;
	return collated($key, $key->{type}, $schema->value($key, $number));
}

# A type to compare the key with.
sub kin
{
	my ($key) = @_;
	my $kin = $key->{type}{kin};

	return $kin && chance(0.3) ? $types{ pick(@{$kin}) } : $key->{type};
}

# Sometimes a parameter, whose value the planner does not know.
sub argument
{
	my ($key, $number) = @_;
	my $constant = constant($key, kin($key), $number);

	return chance(0.1) ? "(SELECT $constant)" : $constant;
}

sub time_zone
{
	return pick(
		("'$schema->{zone}'") x 6, "'@{[ pick(@clock_changes)->[0] ]}'",
		q{'EST'}, q{'MSK'}, q{'UTC+3'});
}

# A truncation whose arguments are at the ends of their ranges.
sub extreme_mapping
{
	my ($sql) = @_;
	my $unit = pick(qw(microseconds second quarter decade century millennium));
	my $stride = pick('1 us', '400 days', '40000 days', '3000000 days', '106751991 days');
	my $origin = pick('2000-01-01', '2000-01-01', '4714-11-25 BC', '294276-12-30');

	feature('extreme date_bin or date_trunc');
	return pick("date_trunc('$unit', $sql)",
		("date_bin('$stride', $sql, '$origin')") x 2);
}

# A truncation that fails on any row with a finite value.
sub invalid_mapping
{
	my ($sql) = @_;

	feature('invalid date_bin or date_trunc');
	return pick(
		(map { "date_trunc('$_', $sql)" } qw(fortnight timezone)),
		"date_trunc('day', $sql AT TIME ZONE 'Nowhere' AT TIME ZONE 'UTC')",
		"date_bin('1 day', $sql, 'infinity')",
		map { "date_bin('$_', $sql, '2000-01-01')" } '0', '-1 day', '1 month',
		'200000000 days');
}

# Wraps a date or time in casts, truncations and zone shifts, and last in any
# mapping that is given.
sub mapped
{
	my ($key, $last) = @_;
	my ($sql, $type) = ($key->{sql}, $key->{type}{name});

	$last //= weighted(40 => undef, 7 => \&extreme_mapping, 1 => \&invalid_mapping);
	for (1 .. pick(1, 1, 1, 2, 2, 3) - ($last ? 1 : 0))
	{
		my $unit = pick(qw(minute hour hour day day day week month year));
		my $stride = pick('7 min', '1 hour', '90 min', '1 day', '36 hours');
		my $origin = pick('2000-01-01', '2040-01-01 00:17');
		my $other = $type eq 'timestamp' ? 'timestamptz' : 'timestamp';
		my @steps = [ "${sql}::$other", $other ];

		push @steps, $type eq 'date'
		  ? [ "${sql}::timestamptz", 'timestamptz' ]
		  : (
			([ "date_trunc('$unit', $sql)", $type ]) x 2,
			[ "${sql}::date", 'date' ],
			[ "date_bin('$stride', $sql, '$origin')", $type ],
			[ "($sql AT TIME ZONE @{[ time_zone() ]})", $other ],
			[ "($sql AT TIME ZONE interval '-03:30')", $other ]);
		push @steps, [ "date_trunc('$unit', $sql, @{[ time_zone() ]})", $type ]
		  if $type eq 'timestamptz';
		($sql, $type) = @{ pick(@steps) };
	}
	if ($last)
	{
		($sql, $type) = ("${sql}::timestamp", 'timestamp') if $type eq 'date';
		$sql = $last->($sql);
	}
	push @fallible, $sql if $key->{extremes} || $last;
	return { %{$key}, sql => $sql, type => $types{$type} };
}

sub operand
{
	my $key = key();
	return $key->{type}{is}{time} && chance(0.4) ? mapped($key) : $key;
}

# A number or a text that is made from a time, or else from an integer, if the index has
# one. It comes with a function that gives the same of another value.
sub period
{
	my @plain = grep { $_->{sql} !~ /\bseen\(/ } @keys;
	my @times = grep { $_->{type}{is}{time} } @plain;
	my $key = pick(@times, @times, grep { $_->{type}{name} =~ /^int[48]$/ } @plain) // return;
	my $is_time = $key->{type}{is}{time};
	my $time = $is_time && chance(0.3) ? mapped($key) : $key;
	my ($name, $sql) =
	  $is_time
	  ? Differential::Spellings::of_time($time->{sql}, $time->{type}{name})
	  : Differential::Spellings::of_integer($time->{sql});

	feature($name);
	push @fallible, $sql;
	return { sql => $sql, type => $types{int4}, of_other => sub { my $value = constant($key); $sql =~ s/\Q$key->{sql}\E/$value/gr } };
}

sub period_condition
{
	my ($key) = @_;
	my $period = period() // return comparison($key);
	my @values = map { $period->{of_other}->() } 1, 2;

	return "$period->{sql} " . pick((map { "$_ $values[0]" } @operators), "IN ($values[0], $values[1])");
}

sub within
{
	my ($key) = @_;
	my %ranges = (
		timestamptz => 'tstzrange', timestamp => 'tsrange', date => 'daterange',
		int4 => 'int4range', int8 => 'int8range', numeric => 'numrange');
	my $type = $ranges{ $key->{type}{name} } // return range($key);
	my $ends = join ', ', map { computed($key, number($key)) } 1, 2;
	my $range = "$type(least($ends), @{[ pick(('greatest(' . $ends . ')') x 4, 'NULL') ]}, '@{[ pick(qw{[) (] [] ()}) ]}')";

	feature('range value');
	$range = "(SELECT $range)" if chance(0.5);
	return pick("$key->{sql} <@ $range", "$range @> $key->{sql}");
}

sub comparison
{
	my ($key) = @_;
	my @sides = ($key->{sql}, argument($key));

	# A chain of functions has few results, which only the same chain will hit.
	if ($key->{sql} =~ /^date_.*\b(c\d+)\b/ && $key->{sql} !~ /\bid\b/ && chance(0.5))
	{
		my $name = $1;
		my ($column) = grep { $_->{sql} eq $name } @{ $schema->{columns} };
		$sides[1] = $key->{sql} =~ s/\b$name\b/constant($column)/er;
	}
	$sides[1] = "($sides[1] COLLATE " . pick(qw(bytewise icu_en)) . ')'
	  if $key->{type}{is}{collated} && chance(0.05);
	return join ' ' . pick(@operators) . ' ', some(2, @sides);
}

sub range
{
	my ($key) = @_;
	my $first = number($key);

	return sprintf '%s BETWEEN %s AND %s', $key->{sql}, argument($key, $first),
	  argument($key, $first + pick(0, 1, 5, 40, 300));
}

sub list
{
	my ($key) = @_;
	my $type = kin($key);
	my $list = join ', ', map { constant($key, $type) } 1 .. pick(1, 2, 4, 12);

	return "$key->{sql} " . pick('IN', 'IN', 'NOT IN') . " ($list)"
	  if $type->{is}{nested};
	$list = q{} if chance(0.03);
	return sprintf '%s %s (ARRAY[%s]::%s[])', $key->{sql},
	  pick('= ANY', '= ANY', '<> ALL', pick(@operators) . pick(' ANY', ' ALL')),
	  $list, $type->{name};
}

# A condition with dozens or thousands of values, which include any that are given.
sub long_list
{
	my ($key, @given) = @_;
	my ($sql, $type) = ($key->{sql}, kin($key));
	my $values = sub {
		join ', ', @given, map { constant($key, $type) } 1 .. pick(20, 40, 110);
	};
	my $array = sub {
		return sprintf 'ARRAY[%s]::%s[]', $values->(), $type->{name}
		  if @given || chance(0.3);
		return sprintf 'ARRAY(SELECT %s FROM generate_series(1, %d) g)',
		  computed($key, sprintf 'noise(g, %d, %d)', between(1, 999), pick(100, 1500)),
		  pick(70, 300, 1200);
	};
	my %shapes = (
		'IN' => sub { "$sql IN (@{[ $values->() ]})" },
		'NOT IN' => sub { "$sql NOT IN (@{[ $values->() ]})" },
		'row-valued IN' => sub { row_list($key) },
		'OR' => sub {
			'(' . join(' OR ',
				map { chance(0.8) ? "$sql = " . constant($key, $type) : range($key) }
				  1 .. pick(20, 40)) . ')';
		});

	if (!$type->{is}{nested})
	{
		$shapes{ANY} = sub { "$sql @{[ pick(('=') x 9, @operators) ]} ANY (@{[ $array->() ]})" };
		$shapes{ALL} = sub { "$sql @{[ pick(('<>') x 9, @operators) ]} ALL (@{[ $array->() ]})" };
	}
	my $shape = pick(sort keys %shapes);
	feature("long $shape");
	return $shapes{$shape}->();
}

# The members of a pair are made from one id, so that some pairs match a row.
sub row_list
{
	my ($key) = @_;
	my @members = ($key, key());
	my @rows;

	for (1 .. pick(15, 40))
	{
		my $id = between(1, $schema->{last_id});
		push @rows, join ', ',
		  map { constant($_, undef, int($id / $_->{divisor})) } @members;
	}
	return sprintf '(%s) IN (%s)', join(', ', map { $_->{sql} } @members),
	  join ', ', map { "($_)" } @rows;
}

sub row_comparison
{
	my @members = map { key() } 1 .. between(2, 3);

	return sprintf '(%s) %s (%s)', join(', ', map { $_->{sql} } @members),
	  pick(@operators), join ', ', map { argument($_) } @members;
}

sub containment
{
	my ($key) = @_;
	my $probes = $key->{type}{probes};
	my $name = pick(sort keys %{$probes});
	my $type = $types{$name} // $shapes{$name};
	my $argument = constant({ %{$key}, type => $type, value => pick(@{ $type->{values} }) });

	feature($shapes{$name} ? 'boxes and points' : 'containment');
	return "$key->{sql} @{[ pick(@{ $probes->{$name} }) ]} " . (chance(0.1) ? "(SELECT $argument)" : $argument);
}

# What only some types have.
sub special
{
	my ($key) = @_;
	my $type = $key->{type};

	return $key->{sql} . pick(q{}, map { " IS $_" } 'TRUE', 'NOT TRUE', 'NOT FALSE', 'UNKNOWN')
	  if $type->{name} eq 'bool';
	return comparison($key)
	  if !$type->{is}{like} || $key->{collation} eq 'caseless';
	return "$key->{sql} @{[ pick(qw(~<~ ~<=~ ~>=~ ~>~)) ]} " . constant($key)
	  if $type->{is}{collated} && $type->{name} ne 'name' && chance(0.2);

	my $prefix = sprintf 'substr(%s, 1, %d)', constant($key),
	  pick(0, 1, 3, 4, 5, 46, 73);
	return "starts_with($key->{sql}, $prefix)"
	  if $type->{name} ne 'bytea' && chance(0.3);
	return "$key->{sql} LIKE $prefix || " . pick(q{'%'}, q{'%'}, q{'_%'}, q{'%1'});
}

# A number that is made of the index's columns, row by row.
sub formula
{
	my @numbers = grep { $_->{type}{name} =~ /^(int\d|quantity|numeric)$/ } @keys;
	my @texts = grep { $_->{type}{class} eq 'text' && $_->{collation} ne 'caseless' } @keys;
	my ($x, $y) = map { pick(@numbers) } 1, 2;
	my $are_integers = @numbers && !grep { $_->{type}{name} eq 'numeric' } $x, $y;
	my ($type, $name, $sql) = weighted(
		(@numbers ? 3 : 0) => sub {
			$are_integers ? 'int8' : 'numeric', Differential::Spellings::of_numbers($x->{sql}, $y->{sql}, $are_integers);
		},
		(@texts ? 2 : 0) => sub { 'int4', Differential::Spellings::of_text(pick(@texts)->{sql}) },
		1 => sub { 'int4', 'CASE', "CASE WHEN @{[ range(pick(@keys)) ]} THEN 1 WHEN @{[ pick(@keys)->{sql} ]} IS NULL THEN 2 END" })->();

	feature($name);
	return { sql => $sql, type => $types{$type} };
}

sub condition
{
	my ($depth) = @_;

	if ($schema->{striped} && chance(0.15))
	{
		feature('formula as a condition');
		return watch('a condition', join ' ', formula()->{sql}, pick(@operators), pick(0, 1, 1, 5, formula()->{sql}));
	}
	if ($depth > 0 && chance(0.35))
	{
		my $terms = join pick(' AND ', ' OR '),
		  map { condition($depth - 1) } 1 .. between(2, 3);
		return (chance(0.15) ? 'NOT ' : q{}) . "($terms)";
	}
	my @containers = grep { $_->{type}{probes} } @keys, $shape_key // ();

	return watch('a condition', containment(pick(@containers))) if @containers && chance(0.25);
	return watch('a condition', long_list(operand())) if chance(0.02);
	return watch('a condition', weighted(
		10 => \&comparison,
		4 => \&range,
		4 => \&list,
		3 => \&special,
		3 => \&period_condition,
		1 => \&within,
		1 => sub { feature('negated row comparison'); 'NOT (' . row_comparison() . ')' },
		2 => \&row_comparison,
		2 => sub { $_[0]{sql} . pick(' IS NULL', ' IS NOT NULL') },
		1 => sub { pick('id % 5 > 1', '(SELECT true)', '(SELECT false)') }
	)->(operand()));
}

# A condition on one column that no row can make fail.
sub plain_condition
{
	my $key = pick(@keys);
	return pick(\&comparison, \&comparison, \&range, \&list, sub { "$key->{sql} IS NOT NULL" })->($key);
}

# A condition with a branch that would fail, if any row reached it. The branch is
# always inside an OR, whose arms run in order: the planner is free to reorder a
# top-level AND, or to make its arms index keys. The OR's first arm is no key, as a
# B-tree could otherwise evaluate the branch for an OR of bitmaps, and so may we.
sub unreached
{
	my ($failing_number) = @_;
	my $key = key();
	my $sql = $key->{sql};
	my $branch;

	# A key of the partitioning is evaluated early, whatever the index.
	$key = pick(@{ $schema->{columns} })
	  if $sql eq 'id' && $schema->{partitioning};
	if ($key->{type}{is}{time} && chance(0.5))
	{
		$branch = comparison(mapped($key, \&invalid_mapping));
		pop @fallible;    # no row meets it, in any plan
	}
	else
	{
		my $argument = computed($key, $failing_number // '(13579 / (SELECT 0))');

		feature($failing_number ? 'failing outer argument' : 'failing argument');
		$branch = "$key->{sql} " . pick(
			(map { "$_ $argument" } @operators),
			"BETWEEN @{[ constant($key) ]} AND $argument",
			"IN (@{[ constant($key) ]}, $argument)");
	}

	# The arm IS NULL keeps the OR alive if the planner folds the others away.
	my $never = pick('id < 0', 'id < 0', '(SELECT false)');
	return pick(
		"((SELECT false) OR id > 0 OR $branch)",
		"((SELECT false) OR $sql IS NOT NULL OR $sql IS NULL OR $branch)",
		("((SELECT false) OR @{[ range(pick(@keys)) ]} OR $sql IS NULL OR ($never AND $branch))") x 3);
}

# The same for values that are equal.
sub canonical
{
	my ($key, $sql) = @_;
	return $key->{type}{is}{loose} ? "hash_array(ARRAY[$sql])" : $sql;
}

sub scan_query
{
	my ($where) = @_;
	my $list = pick('id', 'id', 'id', 'ctid', 'ctid', 'id, ' . key()->{sql}, 't');

	$list = join ', ', map { $_->{sql} } some(between(1, 4), @keys, formula()) if $schema->{striped} && chance(0.8);
	return "SELECT $list FROM $from WHERE $where AND " . condition(2);
}

sub order_by
{
	my @order = @_;
	my @directions = map { $_->{direction} // pick('ASC', 'DESC') } @order;
	my @nulls = map { $_->{nulls_at} // pick(q{}, q{}, ' NULLS FIRST', ' NULLS LAST') } @order;

	feature('mixed directions') if grep { $_ ne $directions[0] } @directions;
	feature('NULLs moved') if "$directions[0]$nulls[0]" =~ /ASC NULLS FIRST|DESC NULLS LAST/;
	return join ', ',
	  map { watch('a sort key', $order[$_]{sql}) . " $directions[$_]$nulls[$_]" } 0 .. $#order;
}

# The keys, each with a direction. Most follow the order that the index declares, or else its reverse.
sub directed_keys
{
	my $reversed = chance(0.5);
	my @directed;

	for my $n (0 .. $#keys)
	{
		my $way = $ways[$n] // q{};
		my $descends = ($way =~ /DESC/ xor $reversed xor chance(0.12));
		my $nulls_first = ($way =~ /DESC$|FIRST/ xor $reversed);

		feature('declared order') if $way =~ /DESC|NULLS/;
		push @directed, {
			%{ $keys[$n] },
			direction => $descends ? 'DESC' : 'ASC',
			nulls_at => chance(0.4) ? undef : $nulls_first ? ' NULLS FIRST' : ' NULLS LAST'
		};
	}
	return @directed;
}

# Either the order is total, or only its keys are shown.
sub ordered_query
{
	my ($where, @order) = @_;

	$where .= ' AND ' . condition(1) if chance(@order ? 0.2 : 0.5);
	@order = some(pick(1, 1, 2, 3), @keys) unless @order;

	my $total = chance(0.5);
	my $list = join ', ',
	  $total ? ('id', $order[0]{sql}) : map { $_->{sql} } @order;
	my @names = map { "k$_" } 0 .. ($total ? 1 : $#order);

	feature('ordered');
	return sprintf
	  'SELECT %s FROM (SELECT %s FROM %s WHERE %s ORDER BY %s LIMIT %s OFFSET %d) s(%s)',
	  join(', ',
		$total ? @names : map { canonical($order[$_], "k$_") } 0 .. $#order),
	  $list, $from, $where, order_by(@order, $total ? $schema->{id} : ()),
	  pick(1, 1, 3, 10, 10, 60, 'ALL'), pick(0, 0, 0, 7), join ', ', @names;
}

# A call that no summary can answer. Its result does not depend on the order of the rows.
sub aggregate_of_rows
{
	my ($filter) = @_;
	my @numbers = grep { $_->{type}{name} =~ /^(int\d|numeric)$/ } @keys;
	my $input = @numbers && chance(0.4) ? pick(@numbers) : formula();
	my $sql = $input->{sql};
	my ($name, @calls) = weighted(
		4 => [ 'formula as an input', map { "$_($sql)" } qw(sum sum avg count min max) ],
		2 => [ 'variance', map { "$_($sql)" } qw(var_pop var_samp stddev_pop stddev_samp) ],
		1 => [ 'count(DISTINCT)', "count(DISTINCT $sql)", 'count(DISTINCT ' . key()->{sql} . ')' ],
		($input->{type}{name} eq 'numeric' ? 0 : 2) => [
			'other aggregates', (map { "bit_$_($sql)" } qw(and or xor)), "sum(DISTINCT $sql)",
			"array_agg($sql ORDER BY $sql)", "percentile_disc(0.5) WITHIN GROUP (ORDER BY $sql)"
		])->@*;
	my $call = watch('an aggregate', pick(@calls)) . ($filter // q{});

	feature($name);
	return $call =~ /^m/ ? canonical($input, $call) : $call;
}

# A call of an aggregate, with a FILTER clause if one is given.
sub aggregate
{
	my ($filter) = @_;

	return aggregate_of_rows($filter) if $schema->{striped} && chance(0.12);

	my $key = key();
	my $is = $key->{type}{is};
	my $float = $key->{type}{name} =~ /^float/;

	# Floats add up alike in any order only if they are small.
	my @sums = grep { $is->{$_} && !($float && $key->{extremes} && !$is->{exact}) }
	  qw(sum sum avg standard_sum);
	my $function = pick('count', @sums, $is->{extreme} ? qw(min max) : ());
	my $input = $key->{sql};

	if (chance(0.3) && !($float && $function !~ /^(count|min|max)$/))
	{
		(my $name, $input) = Differential::Spellings::input($input, $key->{type}{name},
			sub { computed($key, number($key)) }, \&simple_condition);
		feature($name);
	}
	elsif (chance(0.05))
	{
		feature('condition as input');
		return sprintf(pick('bool_and(%s)', 'bool_or(%s)', 'sum((%s)::int)'), simple_condition()) . ($filter // q{});
	}

	my $call = watch('an aggregate', "$function($input)") . ($filter // q{});

	return $function =~ /^m/ || $float ? canonical($key, $call) : $call;
}

# An expression of categories, of the index if it has any.
sub of_categories
{
	my @categories = grep { $_->{type}{is}{category} } @keys;
	my ($key, $other) = map { pick(@categories ? @categories : @keys) } 1, 2;

	feature('expression of categories') if @categories;
	return pick(
		"(hash_array(ARRAY[$key->{sql}]) % 3)",
		"(octet_length($key->{sql}::text) + ($other->{sql} IS NULL)::int)",
		"(($key->{sql} > @{[ argument($key) ]})::int)")
	  if @categories;
	return "(($key->{sql} IS NULL)::int)";
}

# A condition that cohorts may be able to decide.
sub simple_condition
{
	return chance(0.25) ? watch('a condition', of_categories() . ' > 0') : condition(pick(0, 0, 1));
}

sub filter
{
	return q{} if chance(0.8);
	feature('FILTER');
	return ' FILTER (WHERE ' . simple_condition() . ')';
}

sub group_key
{
	if ($schema->{striped} && chance(0.1))
	{
		feature('formula as a group key');
		return formula();
	}
	return key() if $schema->{striped} && chance(0.5);
	return { sql => of_categories(), type => $types{int4} } if chance(0.2);
	return (chance(0.4) ? scalar period() : undef) // operand();
}

sub aggregate_query
{
	my ($where) = @_;
	my @groups = map { group_key() } 1 .. pick(0, 0, 0, 1, 1, 1, 1, 2, $schema->{striped} ? (1, 2, 3) : ());
	my @list = (
		(map { canonical($_, $_->{sql}) } @groups),
		(chance(0.7) ? 'count(*)' . filter() : ()),
		map { aggregate(filter()) } 1 .. pick(1, 1, 2, 3));
	my $keys = join ', ', map { watch('a group key', $_->{sql}) } @groups;

	$where .= ' AND ' . simple_condition() for 1 .. pick(0, 0, 0, 1, 1, 1, 2);

	# For min or max of a constant, PostgreSQL may stop at the first row, before it meets one that fails.
	push @list, 'count(*)' if @fallible && $features{'constant input'};
	if (@groups && chance(0.1) && !grep { $_->{type}{is}{loose} } @groups)
	{
		feature('SELECT DISTINCT');
		return "SELECT DISTINCT $keys FROM $from WHERE $where";
	}
	if (chance(0.1))
	{
		feature('count(DISTINCT)');
		push @list, 'count(DISTINCT ' . pick(group_key(), @groups)->{sql} . ')' . filter();
	}
	if (@groups && chance(0.15))
	{
		feature('grouping sets');
		$keys = pick("ROLLUP ($keys)", "CUBE ($keys)", "GROUPING SETS ($keys)");
	}
	feature('GROUP BY') if @groups;
	return
	    'SELECT '
	  . join(', ', @list)
	  . " FROM $from WHERE $where"
	  . (@groups ? " GROUP BY $keys" : q{})
	  . (chance(0.1) ? ' HAVING count(*) > 2' : q{});
}

# Either side can be read in order for a merge, or be hashed.
sub self_join_query
{
	my ($where) = @_;
	my $key = pick(@keys)->{sql};
	my $outer = "(SELECT id, $key FROM $from WHERE $where AND id % 40 = @{[ between(0, 39) ]}) o(n, v)";
	my $on = "$where AND $key = o.v" . (chance(0.4) ? ' AND ' . range(pick(@keys)) : q{});

	feature('self-join');
	return pick(
		(map { "SELECT n, id FROM $outer $_ JOIN $from ON $on" } q{}, q{}, 'LEFT'),
		map { "SELECT n FROM $outer WHERE $_ EXISTS (SELECT FROM $from WHERE $on)" } q{}, 'NOT');
}

# In a nested loop, the scan starts again for each outer row.
sub join_query
{
	my ($where) = @_;
	my $key = operand();

	# PostgreSQL's hash join of text with name loses rows under a nondeterministic collation.
	my $type = $key->{collation} eq 'caseless' ? $key->{type} : kin($key);
	my $outer = sprintf '(VALUES %s) o(n, v, not_a_number)', join ', ',
	  map { "($_, " . constant($key, $type) . ", 'x')" } 1 .. between(2, 4);
	my $on = "$key->{sql} " . pick(@operators, ('=') x 6) . ' o.v';

	$on .= weighted(
		10 => sub { q{} },
		5 => sub { pick(' AND ', ' AND ', ' OR ') . condition(0) },
		2 => sub { ' AND ' . unreached('o.not_a_number::int') },
		2 => sub {
			feature('long list under rescans');
			' AND ' . pick(sub { long_list(operand()) }, sub { long_list($key, 'o.v') })->();
		})->();

	# From a join clause with OR, the planner may derive one for the table that lacks the guard of a failing arm.
	$on = "$where AND ($on)";

	# A join clause that is pushed into a scan can meet rows that the sequential
	# plan has filtered out by then. So have that plan meet them all.
	$outer = sprintf '(SELECT * FROM %s WHERE (SELECT %s FROM %s) >= 0) o',
	  $outer, join(' + ', map { "count($_)" } @fallible), $from
	  if @fallible;
	return pick(
		"SELECT n, id FROM $outer JOIN $from ON $on",
		"SELECT n, id FROM $outer LEFT JOIN $from ON $on",
		"SELECT n FROM $outer WHERE "
		  . pick(q{}, 'NOT ')
		  . "EXISTS (SELECT FROM $from WHERE $on)",
		"SELECT n, (SELECT ROW(count(*), @{[ aggregate() ]}) FROM $from WHERE $on) FROM $outer",
		"SELECT n, (SELECT count(*) FILTER (WHERE $on) FROM $from) FROM $outer",
		"SELECT n, id FROM $outer, LATERAL (SELECT id FROM $from WHERE $on"
		  . " ORDER BY @{[ order_by(pick(@keys)) ]}, id LIMIT 3) s");
}

# The value that the key is likely to have in the row with this id.
sub value_at
{
	my ($key, $id) = @_;
	return argument($key, int($id / $key->{divisor}));
}

# A condition that leaves the key one value, or a few.
sub fixed
{
	my ($key, $id) = @_;

	return "$key->{sql} = " . value_at($key, $id) if chance(0.5);
	return "$key->{sql} IS NULL" if chance(0.15);

	my $list = join ', ', map { constant($key) } 1 .. pick(2, 4, 12);

	feature('several prefixes');
	return "$key->{sql} IN ($list)" if $key->{type}{is}{nested};
	return "$key->{sql} = ANY (ARRAY[$list]::$key->{type}{name}\[])";
}

# The rows after a place in the order of one key or two.
sub keyset
{
	my ($id, @order) = @_;
	my ($first, $second) = map { $_->{sql} } @order;
	my ($x, $y) = map { value_at($_, $id) } @order;
	my ($after, $then) = map { $_->{direction} eq 'ASC' ? '>' : '<' } @order;

	return "$first $after $x" if @order == 1;
	if ($after eq $then && chance(0.85))
	{
		feature('keyset by a row comparison');
		return "($first, $second) $after" . pick(q{}, '=') . " ($x, $y)";
	}
	feature('keyset by OR');
	return pick(
		"($first $after $x OR ($first = $x AND $second $then $y))",
		"$first $after= $x AND ($first $after $x OR $second $then $y)");
}

# A query that a locator can give the order for: it fixes some of the index's
# leading keys, perhaps none, and sorts by those that follow.
sub key_order_query
{
	my ($where) = @_;
	my $id = between(1, $schema->{last_id});
	my @order = directed_keys();
	my @prefix = splice @order, 0, pick(grep { $_ < @keys } 0, 0, 1, 1, 1, 2);
	my $outer = @prefix && chance(0.25) ? shift @prefix : undef;

	splice @order, pick(grep { $_ <= @order } 1, 2, 2, 3);
	feature('fixed prefix') if @prefix;
	$where .= ' AND ' . watch('a condition', fixed($_, $id)) for @prefix;
	$where .= ' AND ' . watch('a condition', keyset($id, @order)) if chance(0.4);
	$where .= " AND $outer->{sql} = o.v" if $outer;

	my $query;
	if ((@prefix || $outer) && $order[0]{type}{is}{extreme} && chance(0.45))
	{
		feature('min or max for a prefix');
		$query = sprintf 'SELECT %s FROM %s WHERE %s',
		  join(', ', map { canonical($order[0], "$_($order[0]{sql})") . " AS $_" } some(pick(1, 2), qw(min max))),
		  $from, $where;
	}
	else
	{
		$query = ordered_query($where, @order);
	}
	return $query unless $outer;

	feature('LATERAL for a prefix');
	return sprintf 'SELECT n, l.* FROM (VALUES %s) o(n, v), LATERAL (%s) l',
	  join(', ', map { "($_, " . constant($outer) . ')' } 1 .. between(2, 4)), $query;
}

# A query that needs only a few rows for each value of the index's leading keys.
sub first_rows_query
{
	my ($index) = @_;
	my $where = $index->{predicate} // 'true';
	my @rest = chance(0.5) ? directed_keys() : @keys;
	my @groups = splice @rest, 0, pick(grep { $_ <= @keys } 1, 1, 1, 2);
	my $id = between(1, $schema->{last_id});

	$where .= ' AND ' . watch('a condition', fixed($groups[0], $id)) if chance(0.25);
	$where .= ' AND ' . watch('a condition', pick(\&comparison, \&range, \&list)->($rest[0])) if @rest && chance(0.3);
	$where .= ' AND ' . condition(1) if chance(0.25);
	$where .= ' AND ' . unreached() if chance(0.05);
	shift @groups if @groups > 1 && chance(0.3);

	my $keys = join ', ', map { $_->{sql} } @groups;
	if (@rest && $rest[0]{type}{is}{extreme} && chance(0.35))
	{
		feature('min or max by group');
		return sprintf 'SELECT %s FROM %s WHERE %s GROUP BY %s',
		  join(', ',
			(map { canonical($_, $_->{sql}) } @groups),
			map { canonical($rest[0], "$_($rest[0]{sql})") } some(pick(1, 2), qw(min max))),
		  $from, $where, $keys;
	}

	# As in any ordered query, either the order is total or only its keys are shown.
	my @order = (@groups, splice(@rest, 0, pick(0, 1, 1, 1, 2)));
	push @order, $schema->{id} if @order > @groups && chance(0.4);
	my $on = @order > @groups ? " ON ($keys)" : q{};

	feature($on ? 'DISTINCT ON' : 'SELECT DISTINCT');
	return sprintf 'SELECT %s FROM (SELECT DISTINCT%s %s FROM %s WHERE %s ORDER BY %s LIMIT %s) s(%s)',
	  join(', ', map { canonical($order[$_], "k$_") } 0 .. $#order),
	  $on, join(', ', map { $_->{sql} } @order), $from, $where, order_by(@order),
	  pick(1, 3, 10, 'ALL', 'ALL'), join ', ', map { "k$_" } 0 .. $#order;
}

# A query whose sequential plan can run backwards, to be read through a cursor.
sub cursor_query
{
	my ($where) = @_;

	feature(pick('cursor', 'cursor', 'SCROLL cursor'));
	return scan_query($where) if chance(0.5);
	return ordered_query($where) if chance(0.4);

	feature('ordered');
	return "SELECT id FROM $from WHERE $where ORDER BY "
	  . order_by(some(pick(1, 2), @keys), $schema->{id});
}

# The query that a function makes for one of the schema's indexes. It starts with a list of its
# features, among them those given.
sub made_by
{
	(my $make, $schema, my @given) = @_;
	my $index = pick(@{ $schema->{indexes} });

	@keys = @{ $index->{keys} };
	$shape_key = $index->{shape};
	@ways = @{ $index->{ways} // [] };
	@fallible = ();
	%features = map { $_ => 1 } @given;

	my $sql = $make->($index);
	return '/* ' . join('; ', sort keys %features) . " */ $sql";
}

sub query
{
	my ($index) = @_;
	my $where = $index->{predicate} // 'true';
	$where .= ' AND ' . unreached() if chance(0.05);

	return $schema->{striped} && chance(0.75) ? aggregate_query($where) : weighted(
		1 => \&cursor_query,
		5 => \&scan_query,
		3 => \&ordered_query,
		3 => \&key_order_query,
		6 => \&aggregate_query,
		($schema->{striped} ? 0 : 1) => \&self_join_query,
		3 => \&join_query)->($where);
}

# Only a nested loop gives our nodes parameters, so most plans have that.
sub join_settings
{
	return weighted(
		4 => 'enable_hashjoin=off enable_mergejoin=off',
		1 => 'enable_nestloop=off enable_mergejoin=off',
		1 => 'enable_nestloop=off enable_hashjoin=off',
		1 => 'enable_nestloop=on');
}

sub node_settings
{
	return join q{ }, join_settings(),
	  qw(enable_seqscan=off enable_bitmapscan=off enable_material=off
	  max_parallel_workers_per_gather=0),
	  grep { chance(0.6) }
	  qw(enable_sort=off work_mem=64kB zonemap.float_sums=on cpu_tuple_cost=1);
}

# Starting workers is slow, so mostly the leader runs a parallel plan alone.
sub parallel_settings
{
	my ($share_with_workers) = @_;

	return join q{ },
	  qw(enable_seqscan=off enable_bitmapscan=off parallel_setup_cost=0
	  parallel_tuple_cost=0 min_parallel_table_scan_size=0
	  min_parallel_index_scan_size=0 max_parallel_workers_per_gather=2),
	  'max_parallel_workers=' . (chance($share_with_workers) ? 2 : 0);
}

# A serial plan and, unless the table is temporary, a parallel one. Mostly they do without rollups.
sub stripe_plans
{
	my $parallel = join q{ }, parallel_settings(0.6), join_settings(),
	  grep { chance(0.35) } qw(work_mem=64kB parallel_leader_participation=off enable_partitionwise_aggregate=on);

	return map { "$_ zonemap.float_sums=on zonemap.enable_rollups=" . pick(qw(on off off)) }
	  node_settings(), $schema->{temporary} ? node_settings() : $parallel;
}

# On tables so small, a skip scan wins only if rows are dear and all else is nearly free.
sub skip_settings
{
	return join q{ },
	  qw(enable_seqscan=off enable_bitmapscan=off enable_indexonlyscan=off max_parallel_workers_per_gather=0
	  cpu_tuple_cost=1 cpu_operator_cost=0.00001 seq_page_cost=0 random_page_cost=0),
	  grep { chance(0.6) } 'enable_hashagg=off';
}

# Calls of compare(), each as its settings and its queries.
sub batch
{
	($schema, $from, my @features) = @_;
	my $other = weighted(
		4 => 'enable_seqscan=off zonemap.enable=off',
		1 => 'zonemap.enable=off random_page_cost=1 cpu_tuple_cost=1',
		2 => parallel_settings(0.1),
		1 => 'enable_partitionwise_aggregate=on random_page_cost=1');

	push @features, 'rival B-tree' if $schema->{rivals};
	push @features, 'temporary table' if $schema->{temporary};
	push @features, 'ON COMMIT DELETE ROWS' if $schema->{emptied_at_commit};
	if ($schema->{striped})
	{
		push @features, 'partitions' if $schema->{partitioning};
		return { plans => [ stripe_plans() ], queries => [ map { made_by(\&query, $schema, @features) } 1 .. 16 ] };
	}
	return {
		plans => [ node_settings(), "$other " . join_settings() ],
		queries => [ map { made_by(\&query, $schema, @features) } 1 .. 24 ]
	  },
	  { plans => [ skip_settings() ], queries => [ map { made_by(\&first_rows_query, $schema, @features) } 1 .. 5 ] };
}

1;
