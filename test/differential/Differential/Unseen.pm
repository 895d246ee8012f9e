# Aggregates whose expressions must not see some of a table's rows. Either they fail on such a
# row, or they go through noted(), which records any value that the sequential plan did not give it.
package Differential::Unseen;

use strict;
use warnings FATAL => 'all';

use Differential::JoinSchema;
use Differential::Queries qw(feature);
use Differential::Random  qw(between chance pick weighted);

# An integer that cannot be computed where c2 has the given value.
sub failing
{
	my ($key) = @_;

	return pick(
		("100 / (c2 - $key)") x 2, "c7 % (c2 - $key)",
		"(2147483647 + (c2 = $key)::int)", "replace(c2::text, '$key', CASE c2 WHEN $key THEN 'x' ELSE '1' END)::int");
}

# An integer that records a column's value. Each call has a tag, and so a record, of its own.
sub recording
{
	return sprintf 'noted(%d, %s)', between(1, 9999), pick(qw(c1 c2 c2 c2 c3 c4 c5 c7 c8 id));
}

# Leaves rows that the index has seen and no query may.
sub deletion
{
	return "DELETE FROM t WHERE c2 = $Differential::JoinSchema::missing_key";
}

# An aggregate of one table. With $is_deleted, it may rely on deletion() in place of a condition.
sub query
{
	my ($schema, $from, $is_deleted) = @_;
	my $key = $is_deleted ? $Differential::JoinSchema::missing_key : between(0, 8);
	my $fails = chance(0.5);
	my $input = $fails ? failing($key) : recording();
	my $guard = pick("c2 <> $key", "c2 > $key", "c2 NOT IN ($key, 11)", "abs(c2 - $key) > 0", "(c2 < $key OR c2 IS NULL)");
	my $function = pick(qw(sum sum avg count min max var_pop));
	my $where = chance(0.5) ? Differential::Queries::plain_condition() : 'true';
	my @groups = chance(0.5) ? pick('c2', 'c3', q{date_trunc('day', c1)}) : ();

	$guard = Differential::Queries::plain_condition() if !$fails && chance(0.5);

	my ($name, $call, $condition, @keys) = weighted(
		2 => [ 'WHERE', "$function($input)", $guard ],
		2 => [ 'WHERE', 'sum(c7)', $guard, $input ],
		1 => [ 'WHERE', "count(*) FILTER (WHERE $input > 20)", $guard ],
		3 => [ 'FILTER', "$function($input) FILTER (WHERE $guard)", 'true' ],
		3 => [ 'CASE', "$function(CASE WHEN $guard THEN $input END)", 'true' ],
		($is_deleted ? 20 : 0) => [ 'DELETE', "$function($input)", 'true' ],
		($is_deleted ? 10 : 0) => [ 'DELETE', 'sum(c7)', 'true', $input ])->@*;

	push @groups, @keys;
	feature(($fails ? 'failing' : 'recording') . " expression behind $name");
	return sprintf 'SELECT %s FROM %s WHERE %s AND %s%s', join(', ', @groups, 'count(*)', $call), $from, $where,
	  $condition, @groups ? ' GROUP BY ' . join(', ', @groups) : q{};
}

1;
