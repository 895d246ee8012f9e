# Queries that join "t" to small tables, and mostly aggregate the result. JoinSchema.pm lists the columns.
#
# No join condition can fail, as the planner is free to choose which rows it meets.
package Differential::Joins;

use strict;
use warnings FATAL => 'all';

use Differential::JoinSchema;
use Differential::Queries qw(canonical feature);
use Differential::Random  qw(between chance pick some weighted);
use Differential::Types   qw(%types);
use Differential::Unseen;

my $schema;

# The query so far: its FROM clause, its conditions, and the aliases of the small tables whose
# columns it can show.
my ($from, @where, @aliases);

# The small tables that it has used, and the aliases that are left.
my (%used, @free_aliases);

# Its WITH queries, and the aliases of the small tables whose primary key it can group by.
my (@with, %is_keyed);

# A value of c2 that its joins are to keep from the aggregates, if some of those are to fail on it.
my $bad_key;

# Whether it is run again for each of some values, "o.v".
my $is_rescanned;

sub labelled
{
	my ($name, $sql) = @_;

	feature($name);
	return $sql;
}

# Takes triples of a weight, a feature and a piece of SQL, and returns one of the pieces.
sub one_of
{
	my @triples = @_;
	my @pairs;

	while (my ($weight, @choice) = splice @triples, 0, 3)
	{
		push @pairs, $weight => \@choice;
	}
	return labelled(weighted(@pairs)->@*);
}

sub small_condition
{
	my ($alias) = @_;

	return labelled('empty small side', "$alias.n < " . pick(0, '(SELECT 0)', 'NULL')) if chance(0.08);
	return labelled('condition on no table', '(SELECT ' . pick(qw(true true false)) . ')') if chance(0.05);
	return pick(
		"$alias.label = 'a'", "$alias.label <> 'b'", "$alias.n <= " . between(1, 6), "$alias.n % 2 = (SELECT 0)",
		"$alias.weight > 0", "$alias.price IS NOT NULL", "($alias.link < 4 OR $alias.link IS NULL)");
}

# A small table, as an item of FROM and its alias.
sub small_side
{
	my $alias = shift @free_aliases;
	my $table = chance(0.04) ? labelled('empty small side', 's0') : pick(qw(s1 s2 s3));
	my $test = small_condition($table);

	feature('the same small table twice') if $used{$table}++;
	return "(SELECT * FROM $table WHERE n % 3 <> o.v) $alias", $alias if $is_rescanned && $alias eq 'a';
	if (chance(0.06))
	{
		push @with, "with_$alias AS MATERIALIZED (SELECT * FROM $table WHERE $test)";
		return labelled('WITH query', "with_$alias $alias"), $alias;
	}
	if (chance(0.7))
	{
		$is_keyed{$alias} = $schema->{has_primary_key}{$table};
		return "$table $alias", $alias;
	}
	return one_of(
		2 => 'view', 'small',
		3 => 'subquery', "(SELECT * FROM $table WHERE $test)",
		1 => 'subquery', "(SELECT * FROM $table ORDER BY n LIMIT 4)",
		1 => 'subquery', "(SELECT DISTINCT ON (k2) * FROM $table ORDER BY k2, n)",
		1 => 'subquery', "(TABLE $table UNION ALL SELECT * FROM $table WHERE $test)",
		1 => 'subquery', "(WITH w AS MATERIALIZED (TABLE $table) TABLE w)") . " $alias", $alias;
}

# A key of "t" and its partner in a small table.
sub key_pair
{
	my ($alias) = @_;

	return one_of(
		12 => 'integer key', [ 'c2', "$alias.k2" ],
		3 => 'decimal key', [ 'c4', "$alias.k4" ],
		3 => 'text key', [ 'c5', "$alias.k5" ],
		2 => 'key of any type', [ 'c6', "$alias.k6" ],
		1 => 'time key', [ 'c1', "$alias.k1" ],
		1 => 'unique key', [ pick('id', 'c2'), "$alias.n" ],
		2 => 'key cast to text', pick(map { [ "c${_}::text", "$alias.k${_}::text" ] } 2, 4, 4, 5),
		2 => 'expression as a key',
		pick(
			[ 'c2', "$alias.k4" ], [ 'c4', "$alias.k2" ], [ 'c2 + 1', "$alias.k2" ], [ 'c2', "$alias.k2 - 1" ],
			[ 'coalesce(c2, 2)', "$alias.k2" ], [ 'c2', "coalesce($alias.k2, 1)" ], [ 'lower(c5)', "lower($alias.k5)" ],
			map { [ "c5 COLLATE $_", "$alias.k5 COLLATE $_" ] } qw(caseless bytewise)))->@*;
}

sub cross_condition
{
	my ($alias) = @_;

	return labelled('cross-side condition',
		pick("c7 > $alias.weight", "c8 < $alias.price", "c3 <> $alias.k3", "c1 >= $alias.k1", "c7 + $alias.n < 20",
			"(c3 = 1 OR $alias.label = 'a')", "coalesce(c3, 0) <= coalesce($alias.link, 2)"));
}

# Only the first join may do without an equality, or the result would be too large.
sub join_condition
{
	my ($alias, $needs_equality) = @_;
	my @terms = join ' = ', some(2, key_pair($alias));

	@terms = labelled('no equality',
		pick("c2 < $alias.k2", "c2 BETWEEN $alias.k2 AND $alias.k2 + 1", "c4 >= $alias.k4", "c3 <> $alias.k3",
			"c2 IS NOT DISTINCT FROM $alias.k2", "(c2 = $alias.k2 OR c4 = $alias.k4)", "c2 IN ($alias.k2, $alias.link)",
			"c1 >= $alias.k1 AND c1 < $alias.k1 + interval '@{[ $schema->{step} * 200 ]} s'"))
	  if !$needs_equality && $alias eq 'a' && chance(0.15);
	push @terms, labelled('composite key', "c3 = $alias.k3") if chance(0.15);
	push @terms, cross_condition($alias) if chance(0.12);
	push @terms, small_condition($alias) if chance(0.25);
	push @terms, Differential::Queries::plain_condition() if chance(0.1);
	return join ' AND ', @terms;
}

# Joins a small table on a condition that $make_condition gives for its alias.
sub add_join
{
	my ($kind, $make_condition) = @_;
	my ($item, $alias) = small_side();
	my $on = $make_condition->($alias, $kind eq 'FULL JOIN');

	feature($kind);
	if ($kind =~ /EXISTS/)
	{
		push @where, "$kind (SELECT FROM $item WHERE $on)";
		return;
	}
	push @aliases, $alias;
	if ($kind eq 'LEFT JOIN to the large table')
	{
		$from = $from =~ / JOIN / || chance(0.3) ? "$from RIGHT JOIN $item ON $on" : "$item LEFT JOIN $from ON $on";
	}
	else
	{
		$from .= " $kind $item ON $on";
	}
	push @where, labelled('IS NULL above an outer join', pick("$alias.n", "$alias.label", 'id', 'c7') . ' IS NULL')
	  if $kind ne 'JOIN' && chance(0.2);
	push @where, small_condition($alias) if chance(0.12);
	return;
}

sub add_in
{
	my ($item, $alias) = small_side();
	my ($large, $small) = key_pair($alias);
	my $kind = pick(('IN') x 6, 'NOT IN');

	($large, $small) = ("$large, c3", "$small, $alias.k3") if chance(0.15);
	push @where,
	  labelled($kind, "($large) $kind (SELECT $small FROM $item WHERE @{[ pick('true', small_condition($alias)) ]})");
	return;
}

sub add_any_join
{
	my $kind = weighted(
		10 => 'JOIN', 3 => 'LEFT JOIN', 4 => 'LEFT JOIN to the large table', 1 => 'FULL JOIN',
		3 => 'EXISTS', 2 => 'NOT EXISTS', 3 => 'IN');
	my $last = $aliases[-1];

	feature('several small tables') if $free_aliases[0] ne 'a';
	return add_in() if $kind eq 'IN';
	return add_join($kind, \&join_condition) if !$last || chance(0.55);
	return add_join($kind, sub { labelled('chain of small tables', "$last.link = $_[0]." . pick(qw(n n link))) });
}

# A join that no row with $bad_key survives. That key has no partner, or has one that a condition rejects.
sub add_guarding_join
{
	my ($common, $missing) = ($Differential::JoinSchema::common_key, $Differential::JoinSchema::missing_key);
	my $kind = pick('JOIN', 'JOIN', 'EXISTS', 'LEFT JOIN to the large table');

	($bad_key, $kind, my $more) = weighted(
		4 => [ $missing, $kind, q{} ],
		2 => [ $common, $kind, " AND a.k2::text <> '$common'" ],
		2 => [ $common, $kind, " AND (c2 <> $common OR a.n < 0)" ],
		1 => [ $common, $kind, " AND c3 = a.k3 AND (a.k2 <> $common OR a.k3 > c3)" ],
		1 => [ $common, 'NOT EXISTS', q{} ],
		1 => [ $common, 'LEFT JOIN', q{} ])->@*;
	add_join($kind, sub { "c2 = a.k2$more" });
	push @where, 'a.n IS NULL' if $kind eq 'LEFT JOIN';
	return;
}

# Joins "t" to a series of times, and returns the series' column.
sub add_series
{
	my $time = $schema->{columns}[0];
	my $step = $schema->{step};
	my $unit = $step < 30 ? 'minute' : $step < 400 ? 'hour' : $step < 3600 ? 'day' : pick(qw(week month));
	my $start = "date_trunc('$unit', " . $schema->value($time, between(-100, $schema->{rows} / 2)) . ')';
	my $on = one_of(
		1 => 'series by range', "c1 >= g.at AND c1 < g.at + interval '@{[ pick(1, 1, 1, 2) ]} $unit'",
		1 => 'series by date_trunc', "date_trunc('$unit', c1) = g.at");

	$on .= ' AND ' . Differential::Queries::plain_condition() if chance(0.3);
	$from = "generate_series($start, $start + interval '@{[ between(3, 12) ]} $unit', '1 $unit') g(at)"
	  . pick(' LEFT', ' LEFT', ' LEFT', q{})
	  . " JOIN $from ON $on";
	return 'g.at';
}

sub rounded_alike
{
	my ($call) = @_;
	return canonical({ type => $types{numeric} }, $call);
}

# A call that needs a column of a small table.
sub call_with_small_side
{
	my ($alias) = @_;
	my $measure = pick(qw(c7 c7 c8));
	my $factor = "$alias." . pick(qw(weight price price));
	my $function = pick(qw(sum sum sum avg count));
	my $test = small_condition($alias);

	return one_of(
		6 => 'input times a small column',
		pick(
			("$function($measure * $factor)") x 3, "sum($factor * $measure * 2)", "sum($measure * (1 - $factor))",
			"sum($measure + $factor)", "sum(c7 * c8 * $factor)", "sum(coalesce($measure, 1) * $factor)",
			"sum($measure * coalesce($factor, 1))", "sum(c7 / nullif($factor, 0))", "sum($measure * $factor) FILTER (WHERE c3 > 0)",
			rounded_alike(pick(qw(min max)) . "($measure * $factor)"), rounded_alike("sum(c7 * $alias.rate)")),
		2 => 'FILTER on a small column', pick('count(*)', "$function($measure)") . " FILTER (WHERE $test)",
		1 => 'FILTER that guards a division',
		pick("count(*) FILTER (WHERE c3 <> 0 AND $alias.n / c3 > 1)", "count($alias.n / c3) FILTER (WHERE c3 <> 0)",
			"max(c3 / $alias.weight) FILTER (WHERE $alias.weight <> 0)"),
		2 => 'CASE on a small column',
		"$function(CASE WHEN $test THEN $measure" . pick(q{}, ' ELSE 0', ' ELSE 1', ' ELSE c3') . ' END)',
		3 => 'aggregate of a small column',
		pick("$function($factor)", "max($alias.label)", "count(DISTINCT $alias.label)", "var_pop($alias.weight)"));
}

# A call whose input must not be computed for rows that do not join.
sub guarded_call
{
	my ($alias) = @_;
	my $function = pick(qw(sum sum avg max count));
	my $input = Differential::Unseen::failing($bad_key);

	return one_of(
		4 => 'input that fails on rows that do not join', "$function($input)",
		1 => 'input that fails on rows that do not join', "count(*) FILTER (WHERE $input > 20)",
		($alias ? 1 : 0) => 'input that fails on small rows that do not join',
		"sum(c7 * (90000 / (a.weight - ($Differential::JoinSchema::lone_weight))))");
}

sub call
{
	my $measure = pick(qw(c7 c7 c8));

	return call_with_small_side(pick(@aliases)) if @aliases && chance(0.35);
	return Differential::Queries::aggregate(Differential::Queries::filter()) if chance(0.15);
	return one_of(
		10 => 'plain input',
		pick('count(*)', 'count(id)', (map { "$_($measure)" } qw(count sum sum avg)), 'min(c1)', 'max(c7)', 'sum(c7 * c8)'),
		3 => 'input that is not NULL for a NULL row',
		pick("sum(coalesce($measure, 5))", 'count(coalesce(c2, 0))', 'sum(1)', 'count(*) FILTER (WHERE c7 IS NULL)',
			'sum(CASE WHEN c7 > 1 THEN 1 ELSE 2 END)', 'bool_or(id IS NULL)', 'min(least(c7, 40))', 'count(ROW(c2, c3))'),
		1 => 'DISTINCT aggregate', pick('count(DISTINCT c2)', 'count(DISTINCT c4)', 'count(DISTINCT c5)', 'sum(DISTINCT c7)'),
		1 => 'variance', pick(qw(var_pop var_samp stddev_samp)) . "($measure)",
		1 => 'recording input', 'sum(' . Differential::Unseen::recording() . ')');
}

# A group key, as it is grouped by and as it is shown.
sub group_key
{
	my $alias = pick(@aliases);
	my $column = pick(@{ $schema->{columns} }[ 1, 1, 2, 3, 4, 5 ]);
	my $sql = $column->{sql};

	if ($alias && chance(0.6))
	{
		return [ ("$alias." . pick(qw(label label n link weight))) x 2 ] if chance(0.7);
		return [ (pick("coalesce($alias.label, 'none')", "c3 + $alias.link", "$alias.k4::text")) x 2 ] if chance(0.5);
		$sql = "$alias." . $sql =~ tr/c/k/r;
	}
	elsif (chance(0.5))
	{
		$sql = one_of(
			2 => 'group key that is not NULL for a NULL row',
			pick('coalesce(c3, 1)', '(c2 IS NULL)', 'CASE WHEN c7 > 1 THEN 1 ELSE 2 END'),
			2 => 'expression as a group key', pick(q{date_trunc('day', c1)}, 'c2 / 3', 'c4::text'),
			(defined $bad_key ? 2 : 0) => 'group key that fails on rows that do not join',
			Differential::Unseen::failing($bad_key // 0));
		return [ $sql, $sql ];
	}
	return [ $sql, canonical($column, $sql) ];
}

sub from_and_where
{
	return "FROM $from" . (@where ? ' WHERE ' . join(' AND ', @where) : q{});
}

sub aggregate_query
{
	my @given = @_;
	my @groups = ((map { [ $_, $_ ] } @given), map { group_key() } 1 .. pick(0, @given ? (0, 0) : (1, 1), 1, 2));
	my @calls = ((defined $bad_key ? guarded_call($aliases[0] && $aliases[0] eq 'a') : ()), map { call() } 1 .. pick(1, 1, 2, 3));
	my $keys = join ', ', map { $_->[0] } @groups;
	my ($keyed) = grep { $is_keyed{$_} } @aliases;
	my $having = q{};

	$keys = labelled('grouping sets', pick('ROLLUP', 'CUBE', 'GROUPING SETS') . " ($keys)") if @groups && chance(0.1);
	if ($keyed && chance(0.25))
	{
		$keys = join ', ', "$keyed.n", @groups ? $keys : ();
		push @groups, [ "$keyed.n", labelled('column that depends on a key', "$keyed.label, $keyed.price") ];
	}
	$having = labelled('HAVING', ' HAVING ' . pick('count(*) > 40', 'count(id) = 0', 'sum(c7) > 100', 'min(c2) IS NOT NULL'))
	  if chance(0.12);
	return sprintf 'SELECT %s %s%s%s', join(', ', (map { $_->[1] } @groups), @calls), from_and_where(),
	  @groups ? " GROUP BY $keys" : q{}, $having;
}

sub plain_query
{
	my $list = join ', ', 'id', pick(qw(c2 c4 c8)), map { "$_.n" } @aliases;

	return labelled('no aggregate', "SELECT $list " . from_and_where());
}

# Only the small table's columns can be shown.
sub semi_join_to_large_table
{
	my ($item, $alias) = small_side();
	my ($large, $small) = key_pair($alias);
	my $test = pick(
		(map { "$_ (SELECT FROM $from WHERE @{[ join_condition($alias) ]})" } 'EXISTS', 'NOT EXISTS'),
		"$small IN (SELECT $large FROM $from WHERE @{[ Differential::Queries::plain_condition() ]})");

	feature('large table inside a semi join');
	return pick(
		"SELECT a.n FROM $item WHERE $test",
		"SELECT count(*), sum(a.price) FROM $item WHERE $test",
		"SELECT a.label, count(*), sum(a.weight) FROM $item WHERE $test GROUP BY 1");
}

sub join_query
{
	my $form = weighted(12 => 'any', 3 => 'guarded', 2 => 'series', 1 => 'semi');
	my @groups;

	return semi_join_to_large_table() if $form eq 'semi';
	add_guarding_join() if $form eq 'guarded';
	push @groups, add_series() if $form eq 'series';
	add_any_join() for 1 .. ($form eq 'any' ? pick(1, 1, 1, 2, 2, 3) : pick(0, 0, 0, 1));
	push @where, Differential::Queries::plain_condition() if chance(0.25);
	push @where, cross_condition(pick(@aliases)) if @aliases && chance(0.05);
	return $form eq 'any' && chance(0.15) ? plain_query() : aggregate_query(@groups);
}

sub query
{
	my ($large) = @_;

	($from, $bad_key, $is_rescanned) = ($large, undef, chance(0.06));
	@where = @aliases = @with = %used = %is_keyed = ();
	@free_aliases = qw(a b c);
	feature('small tables');
	$from = one_of(
		($large eq 't' ? 2 : 0) => 'view', 'large t',
		2 => 'subquery', "(SELECT * FROM $large WHERE @{[ Differential::Queries::plain_condition() ]}) t",
		1 => 'subquery', "(SELECT id, c1, c2, coalesce(c3, 0) c3, c4, c5, c6, coalesce(c7, 1) c7, c8 FROM $large) t")
	  if chance(0.15);

	my $sql = join_query();

	$sql = 'WITH ' . join(', ', @with) . " $sql" if @with;
	return $sql unless $is_rescanned;
	return labelled('rescanned join', "SELECT v, (SELECT sum(hashtext(r::text)) FROM ($sql) r) FROM (VALUES (0), (1), (2)) o(v)");
}

# One plan is left to the planner, but for costs that favour reading fewer rows. The others are steered.
sub plans
{
	my $free = join q{ }, 'max_parallel_workers_per_gather=0',
	  grep { chance(0.4) } qw(cpu_tuple_cost=1 seq_page_cost=4 work_mem=64kB zonemap.float_sums=on
	  enable_partitionwise_aggregate=on enable_hashagg=off enable_memoize=off);

	$free .= q{ } . pick(qw(geqo_threshold=2 join_collapse_limit=1 join_collapse_limit=2 from_collapse_limit=1)) if chance(0.3);
	return $free, Differential::Queries::stripe_plans();
}

# A call of compare(), as its settings and its queries. A few of those are aggregates of "t" alone,
# and all are if the features include that of Differential::Unseen::deletion().
sub batch
{
	($schema, my $large, my @features) = @_;
	my $is_deleted = grep { $_ eq 'deleted key' } @features;
	my @makers = (
		(sub { query($large) }) x ($is_deleted ? 0 : 16),
		(sub { Differential::Unseen::query($schema, $large, $is_deleted) }) x ($is_deleted ? 8 : 3));

	push @features, 'partitions' if $schema->{partitioning};

	# The views and subqueries show only the columns, whatever expressions an index may have.
	local $schema->{indexes} = [ { keys => [ @{ $schema->{columns} }, $schema->{id} ] } ];

	my @queries = map { Differential::Queries::made_by($_, $schema, @features) } @makers;

	return { plans => [ plans() ], queries => \@queries };
}

1;
