# A serializable search conflicts with each write that would change its answer, and not with
# the writes that a B-tree's search would pass by.
#
# In each trial the writer reads a flag that the reader raises. So if the search conflicts with
# the write there is a cycle, and whichever of the two comes second fails. The first is left
# prepared, which lets one session play both.
use strict;
use warnings FATAL => 'all';

use Test::More;
use ZonemapTest qw(pick scale sql start_node);

my $node = start_node('serializable', 'max_prepared_transactions = 2');
my $rows = 12_000;

sql($node, q{
	CREATE TABLE flag (raised bool);

	-- Runs a query, and fails unless its plan has the node.
	CREATE PROCEDURE search(query text, node text, locator bool)
	SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off
	SET zonemap.enable = off SET zonemap.enable_locator = on LANGUAGE plpgsql AS $$
	DECLARE
		plan text;
	BEGIN
		PERFORM set_config(CASE WHEN node ~ 'Bitmap' THEN 'enable_bitmapscan' ELSE 'zonemap.enable' END, 'on', true),
		        set_config('enable_sort', (node ~ 'Skip')::text, true),
		        set_config('zonemap.enable_locator', locator::text, true);
		EXECUTE 'EXPLAIN (ANALYZE, FORMAT JSON) ' || query INTO plan;
		ASSERT plan ~ node, plan;
	END $$;

	CREATE FUNCTION changes(query text, write text) RETURNS bool LANGUAGE plpgsql AS $$
	DECLARE
		before text[] := sequential_answer(query);
		after text[];
	BEGIN
		EXECUTE write;
		after := sequential_answer(query);
		RAISE no_data_found;
	EXCEPTION WHEN no_data_found THEN
		RETURN before <> after;
	END $$;});

my %nodes = (
	scan => 'Zonemap Scan',
	bitmap => 'Bitmap Index Scan',
	ordered => 'Zonemap Ordered Scan',
	skip => 'Zonemap Skip Scan',
	totals => 'Zonemap Aggregate');

# Sets "conflicts" and "changes" in each trial. Neither transaction leaves anything behind.
sub run_trials
{
	my @trials = @_;
	my $script = "\\set VERBOSITY terse\n";

	for my $trial (@trials)
	{
		my ($query, $write) = @$trial{qw(query write)};
		my $locator = $trial->{no_locator} ? 'false' : 'true';
		my @sides = (
			"INSERT INTO flag VALUES (true)\\; CALL search(\$q\$$query\$q\$, '$nodes{ $trial->{node} }', $locator)",
			"DO 'BEGIN PERFORM FROM flag; END'\\; $write");
		my ($first, $second) = $trial->{writes_first} ? reverse @sides : @sides;
		my $between = $trial->{between} // q{};

		$script .= <<~"END";
			BEGIN ISOLATION LEVEL SERIALIZABLE; $first; PREPARE TRANSACTION 'first';
			$between;
			BEGIN ISOLATION LEVEL SERIALIZABLE; $second; PREPARE TRANSACTION 'second';
			SELECT count(*) AS prepared FROM pg_prepared_xacts \\gset
			SELECT format('ROLLBACK PREPARED %L', gid) FROM pg_prepared_xacts \\gexec
			SELECT :prepared, changes(\$q\$$query\$q\$, \$q\$$write\$q\$);
			END
	}

	my (undef, $output, $errors) = $node->psql('postgres', $script, on_error_stop => 0);
	my @results = split /\n/, $output;
	my @others = grep { !/could not serialize access due to read/ } split /\n/, $errors;

	die join "\n", @others if @others || @results != @trials;
	for my $trial (@trials)
	{
		my ($prepared, $changes) = shift(@results) =~ /^([12])\|([tf])$/ or die $output;

		@$trial{qw(conflicts changes)} = ($prepared == 1, $changes eq 't');
	}
	return @trials;
}

sub describe
{
	my ($trial) = @_;

	return "$trial->{node}: $trial->{query}; "
	  . ($trial->{writes_first} ? 'after' : 'before')
	  . " $trial->{write}";
}

# Row n has the key k(2 * n), so odd keys are free. The rows lie in "order".
sub load
{
	my (%shape) = @_;

	sql($node, qq{
		DROP TABLE IF EXISTS t;
		DROP FUNCTION IF EXISTS k;
		CREATE FUNCTION k(x int) RETURNS $shape{type} IMMUTABLE RETURN $shape{key};
		CREATE TABLE t (id int, g int, a $shape{type}, c int, note int) WITH (fillfactor = 80);
		INSERT INTO t SELECT x, x / 4000, k(x), x / 500, 0 FROM generate_series(0, 2 * $rows - 2, 2) x
		ORDER BY @{[ $shape{order} // 'x' ]};
		CREATE INDEX t_map ON t USING $shape{index};
		VACUUM ANALYZE t;});
	return;
}

sub insert { my ($x) = @_; return "INSERT INTO t VALUES ($x, $x / 4000, k($x), $x / 500, 0)"; }
sub update { my ($x, $set) = @_; return "UPDATE t SET $set WHERE id = $x"; }
sub remove { my ($x) = @_; return "DELETE FROM t WHERE id = $x"; }

my $padded = q{lpad(x::text, 5, '0')};
my @shapes = (
	{ name => 'integers in order', type => 'int8', key => 'x - 9000', index => 'zonemap (a) INCLUDE (c)' },
	{ name => 'scattered integers', type => 'int8', key => 'x * 1000003::int8', order => 'md5(x::text)',
		index => 'zonemap_unique (a) INCLUDE (c)' },
	{ name => 'numerics', type => 'numeric', key => '(x - 9000) * 0.25', index => 'zonemap (a) INCLUDE (c)' },
	{ name => 'strings', type => 'text', key => "$padded || repeat('z', x % 3)", order => 'md5(x::text)',
		index => 'zonemap (a) INCLUDE (c)' },
	{ name => 'cut strings', type => 'text', key => "repeat('p', 244) || $padded", index => 'zonemap (a) INCLUDE (c)' },
	{ name => 'an expression', type => 'text', key => $padded, column => 'lower(a)', order => 'md5(x::text)',
		index => 'zonemap (lower(a)) INCLUDE (c)' },
	{ name => 'two columns', type => 'int8', key => 'x', groups => 1, index => 'zonemap (g, a) INCLUDE (c)' },
	{ name => 'a column that descends', type => 'int8', key => 'x', groups => 1, index => 'zonemap (g DESC, a NULLS FIRST) INCLUDE (c)' },
	{ name => 'hashes', type => 'jsonb', key => 'to_jsonb(x)', order => 'md5(x::text)', index => 'zonemap (a) INCLUDE (c)' },
	{ name => 'a partial index', type => 'int8', key => 'x', partial => 1, index => 'zonemap (a) INCLUDE (c) WHERE note = 0' },
	{ name => 'no locator', type => 'int8', key => 'x', index => 'zonemap (a) INCLUDE (c) WITH (locator = off)' });

# A search around some key, and a write near one of its ends.
sub random_trial
{
	my ($shape) = @_;
	my $column = $shape->{column} // 'a';

	# A skip scan is planned only where there are many rows to skip.
	my $low = 10 + int rand($shape->{groups} ? $rows : 2 * $rows - 20);
	my $high = $low + pick(0, 1, 3, 20, 300, 9000);
	my $near = pick($low, $high, int(($low + $high) / 2)) + pick(0, 0, 0, -1, 1, 2);
	my $row = $near - $near % 2;
	my $far = ($row + $rows) % (2 * $rows);
	my $where = join ' AND ',
	  pick(
		"$column = k($low)", "$column IN (k($low), k($high))",
		("$column BETWEEN k($low) AND k($high)") x 2, "$column > k($low)", "$column < k($high)",
		"($column = k($low) OR $column > k($high))"),
	  $shape->{groups} && rand() < 0.7 ? "g = $low / 4000" : (),
	  $shape->{partial} ? 'note = 0' : (),
	  rand() < 0.3 ? "c = $low / 500 + " . pick(0, 3) : ();
	my $order = ($shape->{groups} ? 'g %1$s, ' : q{}) . "$column %1\$s";
	my %queries = (
		scan => "SELECT * FROM t WHERE $where",
		bitmap => "SELECT * FROM t WHERE $where",
		ordered => sprintf("SELECT * FROM t WHERE $where ORDER BY $order LIMIT 3", pick('ASC', 'DESC')),
		$shape->{partial} ? () : (totals => "SELECT count(*), sum(c) FROM t WHERE $where"),
		$shape->{groups} ? (skip => "SELECT DISTINCT ON (g) * FROM t WHERE a >= k($low) ORDER BY g, a") : ());
	my $way = pick(sort keys %queries);

	# One key has no order.
	$way = 'scan' if $way eq 'ordered' && $where =~ /^\Q$column\E (=|IN)/;

	return {
		node => $way,
		query => $queries{$way},
		no_locator => $way ne 'skip' && rand() < 0.1,
		writes_first => rand() < 0.5,
		write => pick(
			insert($near | 1), remove($row), update($row, 'note = 1'),
			update($row, "c = $low / 500 + 3"), update($row, "a = k($row + 1)"),
			update($far, "a = k($near | 1), g = $near / 4000")) };
}

for my $shape (@shapes)
{
	load(%$shape);

	my @trials = run_trials(map { random_trial($shape) } 1 .. 80 * scale());
	my @changed = grep { $_->{changes} } @trials;

	cmp_ok(scalar @changed, '>', 10, "$shape->{name}: many writes change an answer");
	is(join("\n", map { describe($_) } grep { !$_->{conflicts} } @changed),
		q{}, "$shape->{name}: each of those conflicts");
}

# Tries the search before the write and after it.
sub expect
{
	my ($conflicts, $way, $query, @writes) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	my @trials = run_trials(
		map {
			my $write = $_;
			map { { node => $way, query => $query, write => $write, writes_first => $_ } } 0, 1
		} @writes);

	return is(join("\n", map { describe($_) } grep { $_->{conflicts} != $conflicts } @trials),
		q{}, "$way: $query " . ($conflicts ? 'conflicts' : 'does not conflict'));
}

# Rows 5000 and 5002 share a heap page, and all these keys share a leaf.
for my $shape (@shapes[ 0, 2 ])
{
	load(%$shape);
	is(sql($node, q{SELECT leaves FROM zonemap_locator('t_map')}), 1, "$shape->{name} take one leaf");
	for my $way (qw(scan bitmap totals))
	{
		my $query = 'SELECT ' . ($way eq 'totals' ? 'sum(c)' : '*') . ' FROM t WHERE';

		expect(0, $way, "$query a = k(5000)", insert(5001), remove(5002), update(5002, 'note = 1'), update(5002, 'c = 0'));
		expect(0, $way, "$query a BETWEEN k(5000) AND k(5100)", insert(7001), remove(6000));
		expect(1, $way, "$query a = k(5001)", insert(5001));
	}
}

# The run of that page covers the new key already, and the zones' bounds admit the new row.
load(%{ $shapes[0] });
expect(1, 'scan', 'SELECT * FROM t WHERE a = k(5001)', update(5002, 'a = k(5001)'));

# The zones rule out the pages of these keys, until a row gets another value in an included column.
expect(1, 'scan', 'SELECT * FROM t WHERE a BETWEEN k(5000) AND k(6000) AND c = 99', update(5400, 'c = 99'));

# This goes by the zones, and still locks only its keys. Another column leaves no keys to lock.
my $wide = 'SELECT * FROM t WHERE a BETWEEN k(9000) AND k(23000) AND c = 20';
is(sql($node, "SELECT n->>'Found By' FROM plan_nodes('$wide') n"), 'zones', 'a wide range goes by the zones');
expect(0, 'scan', $wide, insert(101), remove(12_000));
expect(1, 'scan', 'SELECT * FROM t WHERE c = 20', insert(10_001));
expect(0, 'scan', 'SELECT * FROM t WHERE c = 20', remove(100), update(100, 'note = 1'));

# A hundred lookups of neighbors do not come to a lock on the whole index.
expect(0, 'scan', 'SELECT (SELECT c FROM t WHERE a = k(x)) FROM generate_series(5000, 5100) x', insert(7001));
expect(1, 'scan', 'SELECT (SELECT c FROM t WHERE a = k(x)) FROM generate_series(5000, 5100) x', insert(5099));

load(%{ $shapes[3] });
expect(0, 'ordered', 'SELECT * FROM t WHERE a > k(5000) ORDER BY a LIMIT 2', insert(20_001), remove(6000));
load(%{ $shapes[6] });
expect(0, 'skip', 'SELECT DISTINCT ON (g) * FROM t WHERE g < 3 ORDER BY g, a', remove(3000), update(7000, 'note = 1'));

# A search that skips over the first column conflicts with a row of a new value of that.
for my $shape (@shapes[ 0, 2 ])
{
	my $query = 'SELECT * FROM t WHERE a = k(5000)';

	load(%$shape, order => 'md5(x::text)', index => 'zonemap (g, a)');
	is(sql($node, "SELECT n->>'Found By' FROM plan_nodes('$query') n"), 'locator', "a search of $shape->{name} skips");
	expect(1, 'scan', $query, map { "INSERT INTO t VALUES (1, $_, k(5000))" } -7, 3, 99, 'NULL');
	expect(0, 'scan', $query, remove(5002));
}

# A search with an open end locks leaves. They are split or joined before the write.
sub survives
{
	my ($name, $clauses, $between, $x, $check) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	my $shape = q{SELECT leaves FROM zonemap_locator('t_map')};
	my $before = sql($node, $shape);
	my ($trial) = run_trials(
		{
			node => $clauses =~ /ORDER/ ? 'ordered' : 'scan',
			query => "SELECT * FROM t $clauses",
			between => $between,
			write => insert($x)
		});

	cmp_ok(sql($node, $shape), $check, $before, "$name happens");
	return ok($trial->{conflicts} && $trial->{changes}, "a lock survives $name");
}

sub fill
{
	my ($from, $to) = @_;
	return "INSERT INTO t (id, a) SELECT x, k(x) FROM generate_series($from, $to) x ORDER BY md5(x::text)";
}

my %long = (type => 'text', key => "$padded || md5(x::text)", order => 'md5(x::text)', index => 'zonemap (a)');

load(%long);
expect(0, 'scan', 'SELECT * FROM t WHERE a > k(23990)', insert(101));
survives('a split', 'WHERE a > k(23990)', fill(30_000, 36_000), 40_001, '>');

# The search's leaf is the right one of two that are joined, and is then used again for other keys.
sql($node, 'DELETE FROM t WHERE id > 100');
survives('a join', 'WHERE a > k(35990)', 'VACUUM t', 40_001, '<');
sql($node, fill(1000, 9000) . '; DELETE FROM t WHERE id > 100');
survives('a join and reuse', 'WHERE a > k(8990)', 'VACUUM t; ' . fill(200, 20_000), 40_001, '>');

# An order with no condition has no prefix, and locks the root while that is a leaf.
sql($node, 'TRUNCATE t');
survives("the root's split", 'ORDER BY a DESC LIMIT 1', fill(1, 6000), 40_001, '>');

done_testing();
