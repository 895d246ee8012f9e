# A round: the statements that change a table, with batches of queries between.
package Differential::History;

use strict;
use warnings FATAL => 'all';

use Differential::JoinSchema;
use Differential::Joins;
use Differential::Queries;
use Differential::Random qw(between chance pick some weighted);
use Differential::Schema;
use Differential::Types qw(@clock_changes);
use Differential::Unseen;

# The round's schema, and the function that makes its batches of queries.
my ($schema, $batch);

# A batch of queries. Where rows are hidden, it is mostly read by a role that is
# subject to the policy. The view is short-lived, as it would stand in DDL's way.
sub check
{
	my @features = @_;
	my @reader = ('SET ROLE pg_read_all_data', 'RESET ROLE');

	return $batch->($schema, 't', @features)
	  if !$schema->{visible} || chance(0.1);
	return $reader[0],
	  $batch->($schema, 't', @features, 'row policy'),
	  $reader[1]
	  if chance(0.65);
	return
	  "CREATE VIEW barrier WITH (security_barrier) AS SELECT ctid, * FROM t WHERE $schema->{visible}",
	  $reader[0],
	  $batch->($schema, 'barrier t', @features, 'barrier view'),
	  $reader[1], 'DROP VIEW barrier';
}

sub some_index { return pick(@{ $schema->{indexes} })->{name}; }

sub some_rows
{
	my $first = between(0, $schema->{last_id});

	return pick(
		"id = $first",
		"id BETWEEN $first AND $first + " . pick(3, 20, 100),
		"id > $schema->{last_id} - " . pick(5, 80),
		sprintf('noise(id, %d, %d) = 0', between(1, 999),
			$schema->{striped} ? pick(4, 150, 500, 1500) : pick(4, 40, 150)));
}

sub insert
{
	my ($count) = @_;
	my @columns = @{ $schema->{columns} };
	my $first = $schema->{last_id} + 1;

	$schema->{last_id} += $count // pick(1, 5, 30, 120);
	return sprintf
	  'INSERT INTO t (id, %s) SELECT id, %s FROM generate_series(%d, %d) id',
	  join(', ', map { $_->{sql} } @columns),
	  join(', ', map { $schema->row_value($_) } @columns), $first,
	  $schema->{last_id};
}

sub update
{
	my $column = pick(@{ $schema->{columns} });
	my $value = pick('NULL', $schema->row_value($column),
		($schema->value($column, between(0, 1500))) x 3);

	return "UPDATE t SET $column->{sql} = $value WHERE " . some_rows();
}

sub change
{
	return weighted(
		3 => sub { insert() },
		3 => \&update,
		1 => sub {
			'UPDATE t SET note = ' . pick('NULL', q{'x'}) . ' WHERE ' . some_rows();
		},
		3 => sub { 'DELETE FROM t WHERE ' . some_rows() })->();
}

sub vacuum
{
	my @options = (
		@_,
		(grep { chance(0.25) } qw(ANALYZE FREEZE DISABLE_PAGE_SKIPPING)),
		'INDEX_CLEANUP ' . pick(qw(on on on auto off)));

	return 'VACUUM (' . join(', ', @options) . ') t';
}

sub transaction
{
	my @steps = (
		'BEGIN ISOLATION LEVEL '
		  . pick(('READ COMMITTED') x 2, 'REPEATABLE READ', 'SERIALIZABLE'),
		change());

	push @steps, 'SAVEPOINT s',
	  (chance(0.2) ? 'TRUNCATE t' : ()), change(), check(),
	  pick('ROLLBACK TO s', 'ROLLBACK TO s', 'RELEASE s'), change()
	  if chance(0.6);
	return @steps, check(), pick('COMMIT', 'ROLLBACK');
}

# While it is prepared, its rows are in doubt and its locks are held. So the B-trees that an
# excuse may need are built beforehand.
sub prepared_transaction
{
	return 'CALL add_twins()', 'BEGIN', change(), change(), q{PREPARE TRANSACTION :'DBNAME'},
	  insert(), vacuum('TRUNCATE off'), check(),
	  pick('COMMIT', 'ROLLBACK') . q{ PREPARED :'DBNAME'}, 'CALL drop_twins()';
}

# A table that is emptied at commit has its whole history inside transactions.
sub concurrently
{
	return q{} if $schema->{emptied_at_commit};
	return !$schema->{partitioning} && chance(0.4) ? 'CONCURRENTLY' : q{};
}

sub replace_index
{
	my $indexes = $schema->{indexes};
	my @dropped = splice @{$indexes}, 0, @{$indexes} > 1 ? 1 : between(0, 1);

	return (map { "CALL drop_index('$_->{name}')" } @dropped),
	  $schema->create_index(concurrently()),
	  chance(0.5) ? $schema->create_rival : ();
}

# Builds an index whose expression fails on row versions that an update has left
# behind. A B-tree passes over those if the update was HOT.
sub index_over_old_versions
{
	my $key = {
		%{ $schema->{id} },
		sql => q{(id / (note IS DISTINCT FROM 'poison')::int)}
	};
	my $first = between(1, $schema->{last_id});

	local $schema->{indexes} = [];
	return 'BEGIN',
	  "UPDATE t SET note = 'poison' WHERE id IN ($first, $first + 50)",
	  q{UPDATE t SET note = NULL WHERE note = 'poison'},
	  sprintf('SELECT * FROM build_if_btree_can(%s, %s)',
		map { Differential::Schema::quote($_) } $key->{sql},
		$schema->create_index(q{}, $key)),
	  'CALL verify_all()', 'COMMIT', chance(0.5) ? vacuum() : (), check(),
	  'DROP INDEX IF EXISTS ' . some_index();
}

# The life of the rows in a table that is ON COMMIT DELETE ROWS.
sub fill_and_commit
{
	$schema->{last_id} = 0;
	return 'BEGIN', insert(pick(30, $schema->{rows})),
	  (map { $_->() } some(between(1, 3), \&change, \&replace_index, sub { 'ANALYZE t' })),
	  check(), 'COMMIT', chance(0.2) ? check() : ();
}

# The rows that are there already lack the attribute.
sub add_column
{
	my $column = $schema->new_column;

	return () if @{ $schema->{columns} } > 5;
	push @{ $schema->{columns} }, $column;
	return sprintf('ALTER TABLE t ADD %s DEFAULT %s',
		Differential::Schema::definition($column),
		pick('NULL', ($schema->value($column, between(0, 300))) x 3)),
	  replace_index();
}

# Leaves dead rows with an attribute that the next column's type does not fit.
sub abandon_column
{
	return 'BEGIN', q{ALTER TABLE t ADD abandoned text DEFAULT 'abandoned'},
	  insert(), 'ROLLBACK', add_column();
}

# An exclusion constraint cannot be rebuilt concurrently.
sub reindex
{
	my $index = pick(@{ $schema->{indexes} });
	return 'REINDEX INDEX ' . ($index->{is_key} ? q{} : concurrently()) . " $index->{name}";
}

sub check_keys
{
	return map { "SELECT * FROM check_key('$_->{sql}')" } @{ $schema->{columns} };
}

sub ddl
{
	return weighted(
		4 => \&replace_index,
		2 => \&add_column,
		1 => \&abandon_column,
		1 => \&reindex,
		1 => sub { 'VACUUM FULL t' },
		1 => sub {
			'ALTER TABLE t DROP note CASCADE', 'ALTER TABLE t ADD note text',
			  replace_lost_indexes();
		},
		1 => sub { 'ALTER TABLE t ALTER note TYPE text USING lower(note)' },
		1 => sub {
			$schema->{last_id} = 0;
			'TRUNCATE t', insert($schema->{rows});
		})->();
}

# Replaces the indexes that went with the column "note".
sub replace_lost_indexes
{
	my $indexes = $schema->{indexes};

	@{$indexes} = grep { ($_->{predicate} // q{}) !~ /note/ } @{$indexes};
	return @{$indexes} ? () : $schema->create_index;
}

sub refresh
{
	return $schema->{partitioning}
	  ? vacuum()
	  : ('VACUUM (INDEX_CLEANUP off) t',
		"DO \$\$BEGIN PERFORM zonemap_refresh('@{[ some_index() ]}'); END\$\$");
}

sub time_zone
{
	my $zone = chance(0.75) ? $schema->{zone} : pick(@clock_changes)->[0];
	return "SET TimeZone = '$zone'";
}

sub episode
{
	return fill_and_commit() if $schema->{emptied_at_commit};
	return index_over_old_versions() if chance(0.06);
	return weighted(
		4 => \&change,
		5 => sub { change(), vacuum() },
		2 => sub { vacuum() },
		2 => \&transaction,
		($schema->{temporary} ? 0 : 1) => \&prepared_transaction,
		2 => \&ddl,
		1 => \&refresh,
		1 => \&time_zone)->(), check(), chance(0.2) ? 'CALL verify_all()' : (),
	  $schema->{striped} ? 'SELECT * FROM count_stripes()' : ();
}

# Has workers build the indexes, however small the table.
sub parallel_builds
{
	return map { "SET $_" } 'min_parallel_table_scan_size = 0', q{maintenance_work_mem = '256MB'};
}

# Each step is a statement or a batch. The table is dropped at the end, as a
# temporary one would otherwise go while the next round is starting.
sub steps
{
	my ($round) = @_;

	($schema, $batch) = (Differential::Schema->new($round), \&Differential::Queries::batch);

	return time_zone(), $schema->create, $schema->{striped} && $round % 2 ? parallel_builds() : (),
	  some(2, insert($schema->{rows}), $schema->create_index),
	  $schema->create_rival, pick('ANALYZE t', ('VACUUM ANALYZE t') x 3), check(),
	  (map { episode() } 1 .. ($schema->{striped} ? 8 : 12)),
	  $schema->{striped} ? () : check_keys(), 'CALL verify_all()', 'DROP TABLE t';
}

# The same for a round about joins. One key's rows are deleted twice: the first time is rolled back, and
# the second is vacuumed.
sub join_steps
{
	my ($round) = @_;

	($schema, $batch) = (Differential::JoinSchema->new($round), \&Differential::Joins::batch);

	return time_zone(), $schema->create, some(2, insert($schema->{rows}), $schema->create_index),
	  $schema->create_rival, 'VACUUM ANALYZE t', check(),
	  'BEGIN', Differential::Unseen::deletion(), check('deleted key'), 'ROLLBACK', vacuum(),
	  (map { episode() } 1 .. 3),
	  Differential::Unseen::deletion(), vacuum(), check('deleted key'), 'CALL verify_all()', 'DROP TABLE t CASCADE';
}

1;
