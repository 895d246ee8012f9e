# Queries that suit a table's indexes, and settings that steer them to each node.
package Differential::Queries;

use strict;
use warnings FATAL => 'all';

use Differential::Random qw(between chance pick some weighted);
use Differential::Schema;
use Differential::Types qw(%types @clock_changes);

my @operators = qw(< <= = = >= > <>);

# Where a query is being made: the schema, and the keys of one of its indexes.
my ($schema, @keys);

# Its expressions that can fail on an extreme value.
my @fallible;

sub key
{
	return chance(0.95) ? pick(@keys) : pick(@{ $schema->{columns} });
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
	return "${value}::$type->{name}";
}

# A name has a collation of its own, which would conflict with the key's.
sub constant
{
	my ($key, $type, $number) = @_;

	$type //= $key->{type};
	my $sql = bare_constant($key, $type, $number);
	return $type->{name} eq 'name'
	  ? "($sql" . Differential::Schema::collate($key) . ')'
	  : $sql;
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

# Wraps a date or time in casts, truncations and zone shifts.
sub mapped
{
	my ($key) = @_;
	my ($sql, $type) = ($key->{sql}, $key->{type}{name});

	for (1 .. pick(1, 1, 1, 2, 2, 3))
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
	push @fallible, $sql if $key->{extremes};
	return { %{$key}, sql => $sql, type => $types{$type} };
}

sub operand
{
	my $key = key();
	return $key->{type}{is}{time} && chance(0.4) ? mapped($key) : $key;
}

sub comparison
{
	my ($key) = @_;
	my @sides = ($key->{sql}, argument($key));

	# A chain of functions has few results, which only the same chain will hit.
	if ($key->{sql} =~ /^date_.*\b(c\d+)\b/ && $key->{sql} !~ /CASE/ && chance(0.5))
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

sub row_comparison
{
	my @members = map { key() } 1 .. between(2, 3);

	return sprintf '(%s) %s (%s)', join(', ', map { $_->{sql} } @members),
	  pick(@operators), join ', ', map { argument($_) } @members;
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

	my $prefix = sprintf 'substr(%s, 1, %d)', constant($key),
	  pick(0, 1, 3, 4, 5, 46, 73);
	return "starts_with($key->{sql}, $prefix)"
	  if $type->{name} ne 'bytea' && chance(0.3);
	return "$key->{sql} LIKE $prefix || " . pick(q{'%'}, q{'%'}, q{'_%'}, q{'%1'});
}

sub condition
{
	my ($depth) = @_;

	if ($depth > 0 && chance(0.35))
	{
		my $terms = join pick(' AND ', ' OR '),
		  map { condition($depth - 1) } 1 .. between(2, 3);
		return (chance(0.15) ? 'NOT ' : q{}) . "($terms)";
	}
	return weighted(
		10 => \&comparison,
		4 => \&range,
		4 => \&list,
		3 => \&special,
		2 => \&row_comparison,
		2 => sub { $_[0]{sql} . pick(' IS NULL', ' IS NOT NULL') },
		1 => sub { pick('id % 5 > 1', '(SELECT true)', '(SELECT false)') }
	)->(operand());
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

	return "SELECT $list FROM t WHERE $where AND " . condition(2);
}

sub order_by
{
	my @order = @_;
	return join ', ', map {
		$_->{sql} . pick(q{}, ' DESC') . pick(q{}, q{}, ' NULLS FIRST', ' NULLS LAST')
	} @order;
}

# Either the order is total, or only its keys are shown.
sub ordered_query
{
	my ($where) = @_;
	my @order = some(pick(1, 1, 2, 3), @keys);
	my $total = chance(0.5);
	my $list = join ', ',
	  $total ? ('id', $order[0]{sql}) : map { $_->{sql} } @order;
	my @names = map { "k$_" } 0 .. ($total ? 1 : $#order);

	$where .= ' AND ' . condition(1) if chance(0.5);
	return sprintf
	  '/* ordered */ SELECT %s FROM (SELECT %s FROM t WHERE %s ORDER BY %s LIMIT %s OFFSET %d) s(%s)',
	  join(', ',
		$total ? @names : map { canonical($order[$_], "k$_") } 0 .. $#order),
	  $list, $where, order_by(@order, $total ? $schema->{id} : ()),
	  pick(1, 1, 3, 10, 10, 60, 'ALL'), pick(0, 0, 0, 7), join ', ', @names;
}

sub aggregate
{
	my $key = key();
	my $is = $key->{type}{is};
	my $float = $key->{type}{name} =~ /^float/;

	# Floats add up alike in any order only if they are small.
	my @sums = grep { $is->{$_} && !($float && $key->{extremes}) }
	  qw(sum sum avg standard_sum);
	my $function = pick('count', @sums, $is->{extreme} ? qw(min max) : ());
	my $call = "$function($key->{sql})";

	return $function =~ /^m/ || $float ? canonical($key, $call) : $call;
}

sub aggregate_query
{
	my ($where) = @_;
	my @groups = map { operand() } 1 .. pick(0, 0, 0, 1, 1, 1, 2);
	my @list = (
		(map { canonical($_, $_->{sql}) } @groups),
		('count(*)') x chance(0.7),
		map { aggregate() } 1 .. between(1, 3));

	$where .= ' AND ' . condition(1) if chance(0.55);
	return
	    'SELECT '
	  . join(', ', @list)
	  . " FROM t WHERE $where"
	  . (@groups ? ' GROUP BY ' . join(', ', map { $_->{sql} } @groups) : q{})
	  . (chance(0.1) ? ' HAVING count(*) > 2' : q{});
}

# The scan starts again for each outer row.
sub join_query
{
	my ($where) = @_;
	my $key = operand();
	my $type = kin($key);
	my $outer = sprintf '(VALUES %s) o(n, v)', join ', ',
	  map { "($_, " . constant($key, $type) . ')' } 1 .. between(2, 4);
	my $on = "$where AND $key->{sql} " . pick(@operators, ('=') x 6) . ' o.v';

	$on .= pick(' AND ', ' AND ', ' OR ') . condition(0) if chance(0.3);

	# A join clause that is pushed into a scan can meet rows that the sequential
	# plan has filtered out by then. So have that plan meet them all.
	$outer = sprintf '(SELECT * FROM %s WHERE (SELECT %s FROM t) >= 0) o', $outer,
	  join ' + ', map { "count($_)" } @fallible
	  if @fallible;
	return pick(
		"SELECT n, id FROM $outer JOIN t ON $on",
		"SELECT n, id FROM $outer LEFT JOIN t ON $on",
		"SELECT n FROM $outer WHERE "
		  . pick(q{}, 'NOT ')
		  . "EXISTS (SELECT FROM t WHERE $on)",
		"SELECT n, (SELECT ROW(count(*), @{[ aggregate() ]}) FROM t WHERE $on) FROM $outer",
		"SELECT n, id FROM $outer, LATERAL (SELECT id FROM t WHERE $on"
		  . " ORDER BY @{[ order_by(pick(@keys)) ]}, id LIMIT 3) s");
}

sub query
{
	my $index = pick(@{ $schema->{indexes} });

	@keys = @{ $index->{keys} };
	@fallible = ();
	return weighted(
		7 => \&scan_query,
		4 => \&ordered_query,
		6 => \&aggregate_query,
		3 => \&join_query)->($index->{predicate} // 'true');
}

sub node_settings
{
	return join q{ },
	  qw(enable_seqscan=off enable_bitmapscan=off enable_material=off
	  max_parallel_workers_per_gather=0),
	  grep { chance(0.6) }
	  qw(enable_sort=off work_mem=64kB zonemap.float_sums=on cpu_tuple_cost=1);
}

# Starting workers is slow, so mostly the leader runs a parallel plan alone.
sub parallel_settings
{
	return join q{ },
	  qw(enable_seqscan=off enable_bitmapscan=off parallel_setup_cost=0
	  parallel_tuple_cost=0 min_parallel_table_scan_size=0
	  min_parallel_index_scan_size=0 max_parallel_workers_per_gather=2),
	  'max_parallel_workers=' . (chance(0.1) ? 2 : 0);
}

# A call of compare(), as its settings and its queries.
sub batch
{
	($schema) = @_;
	my $other = weighted(
		5 => 'enable_seqscan=off zonemap.enable=off',
		2 => parallel_settings(),
		1 => 'enable_partitionwise_aggregate=on random_page_cost=1');

	return {
		plans => [ node_settings(), $other ],
		queries => [ map { query() } 1 .. 30 ]
	};
}

1;
