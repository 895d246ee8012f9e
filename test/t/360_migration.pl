# The migration's statements are run as a user would run them, with psql going on after errors:
# when builds fail, under writes, with keys on the way back, and with pg_stat_statements.
# sql/migration_icu.sql has the choice of indexes and the steps' text.
use strict;
use warnings FATAL => 'all';

use File::Basename qw(dirname);
use PostgreSQL::Test::Utils;
use Test::More;
use ZonemapTest qw(new_node sql start_load wait_until);

my $node = new_node('migration', "shared_preload_libraries = 'pg_stat_statements'\nwal_level = logical");
$node->start;
my $has_unique = $node->pg_version >= 18;
sql($node, 'CREATE SCHEMA "Own Place"; CREATE EXTENSION zonemap SCHEMA "Own Place"');

sub steps
{
	my ($table, $back) = @_;
	return sprintf q{"Own Place".zonemap_migration('%s', back => %s)}, $table, $back ? 'true' : 'false';
}

# Returns the errors.
sub run_script
{
	my ($script) = @_;
	my (undef, undef, $errors) =
	  $node->psql('postgres', "SET client_min_messages = error;\n$script", on_error_stop => 0);
	return $errors;
}

sub forth { my ($table) = @_; return run_script('SELECT statement FROM ' . steps($table) . ' ORDER BY step \gexec'); }
sub back { my ($table) = @_; return run_script('SELECT statement FROM ' . steps($table, 1) . ' ORDER BY step \gexec'); }

# Those of the tables whose names match.
sub indexes
{
	my ($pattern) = @_;
	return sql($node, qq{
		SELECT string_agg(concat_ws(':', relname, amname, CASE WHEN NOT indisvalid THEN 'invalid' END,
		                            CASE WHEN indisreplident THEN 'identity' END), ' ' ORDER BY relname)
		FROM pg_index JOIN pg_class c ON c.oid = indexrelid JOIN pg_am a ON a.oid = relam
		WHERE indrelid::regclass::text ~ '^$pattern\$'});
}

# Failed builds. The function fails on one row while the table "switch" says so.
sql($node, q{
	CREATE TABLE switch AS SELECT false AS fails;
	CREATE FUNCTION fickle(n int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$
	BEGIN
		IF n = 30000 AND current_query() ~ '^(CREATE|REINDEX)' AND (SELECT fails FROM public.switch) THEN
			RAISE 'the build fails';
		END IF;
		RETURN n;
	END $$;
	CREATE TABLE plain AS SELECT n FROM generate_series(1, 40000) n;
	CREATE INDEX plain_n ON plain (n);
	CREATE INDEX plain_fickle ON plain (fickle(n));

	CREATE EXTENSION file_fdw;
	CREATE SERVER files FOREIGN DATA WRAPPER file_fdw;
	CREATE TABLE parted (n int) PARTITION BY RANGE (n);
	CREATE TABLE parted_1 PARTITION OF parted FOR VALUES FROM (1) TO (20000);
	CREATE TABLE parted_2 PARTITION OF parted FOR VALUES FROM (20000) TO (50000) PARTITION BY RANGE (n);
	CREATE TABLE parted_2a PARTITION OF parted_2 DEFAULT;
	CREATE FOREIGN TABLE parted_3 PARTITION OF parted DEFAULT SERVER files OPTIONS (filename '/dev/null');
	INSERT INTO parted TABLE plain;
	CREATE INDEX parted_fickle ON parted (fickle(n));
	UPDATE switch SET fails = true;});

like(forth('plain'), qr/the build fails.*plain_expr_zonemap is not a valid index/s, 'a build fails, and its later steps with it');
is(indexes('plain'), 'plain_expr_zonemap:zonemap:invalid plain_fickle:btree plain_n_zonemap:zonemap',
	'so its B-tree stays, and only the other goes');
like(forth('parted'), qr/the build fails/, "a partition's build fails");
is(indexes('parted'), 'parted_fickle:btree', 'so the B-tree stays, and no partitioned zonemap is made');

like(forth('plain') . forth('parted'), qr/(the build fails.*){2}/s, 'they fail again, and each REINDEX leaves an index behind');
like(indexes('parted_2a'), qr/_ccnew:zonemap:invalid/, 'which is older than the one that will be valid');

sql($node, 'UPDATE switch SET fails = false');
my $first_part = q{SELECT 'parted_1_expr_zonemap'::regclass::oid};
my $built = sql($node, $first_part);
is(forth('plain') . forth('parted'), q{}, 'the next run succeeds');
is(indexes('plain'), 'plain_expr_zonemap:zonemap plain_n_zonemap:zonemap', 'and leaves nothing behind');
is(indexes('parted.*'), join(q{ }, map { "parted_${_}expr_zonemap:zonemap" } qw(1_ 2_ 2a_), q{}), 'nor on the partitions');
is(sql($node, $first_part), $built, 'of which it builds only the one that failed');

sql($node, 'UPDATE switch SET fails = true');
like(back('plain'), qr/the build fails/, 'a build fails on the way back');
is(indexes('plain'), 'plain_expr_zonemap:zonemap plain_fickle:btree:invalid plain_n:btree', 'so its zonemap stays');
sql($node, 'UPDATE switch SET fails = false');
is(back('plain') . back('parted'), q{}, 'a second run succeeds');
is(indexes('(plain|parted)'), 'parted_fickle:btree plain_fickle:btree plain_n:btree', 'and restores the B-trees');

# Saved statements.
my @saved = split /\n/, sql($node, 'SELECT statement FROM ' . steps('plain'));
is(run_script(join "\n", grep { !/^DROP/ } @saved) . forth('plain'), q{}, 'a run that stopped before its drops is taken up');
like(run_script(join "\n", @saved), qr/already exists/, 'the same statements fail when they are run again');
is(indexes('plain'), 'plain_expr_zonemap:zonemap plain_n_zonemap:zonemap', 'and do no harm');
is(back('plain') . indexes('plain'), 'plain_fickle:btree plain_n:btree', 'the B-trees still get their names back');

# A step gives up rather than have queries queue behind it.
my $session = $node->background_psql('postgres');
$session->query_safe('BEGIN; SELECT count(*) FROM parted');
like(forth('parted'), qr/could not obtain the locks/, 'a long transaction keeps a partitioned B-tree from being dropped');
$session->query_safe('COMMIT');
$session->quit;
is(forth('parted') . indexes('parted'), 'parted_expr_zonemap:zonemap', 'until the next run');
sql($node, 'DROP TABLE plain, parted');

# Keys, under writes.
my $key = $has_unique
  ? q{CREATE UNIQUE INDEX invoices_key ON invoices USING zonemap_unique (id) INCLUDE (at);
	  ALTER TABLE invoices REPLICA IDENTITY USING INDEX invoices_key;
	  CREATE PUBLICATION billing FOR TABLE invoices;
	  ALTER TABLE payments ADD CONSTRAINT paid FOREIGN KEY (invoice) REFERENCES invoices (id) ON DELETE CASCADE;
	  COMMENT ON CONSTRAINT paid ON payments IS 'no strays';}
  : q{ALTER TABLE invoices ADD CONSTRAINT invoices_key EXCLUDE USING zonemap_unique (id WITH =);};
my $stray = $has_unique ? q{INSERT INTO payments VALUES (-n); RAISE 'a stray got in';} : q{};
sql($node, qq{
	CREATE TABLE invoices (id int NOT NULL, at timestamptz, cents int);
	INSERT INTO invoices SELECT n, now() + n * interval '1 s', n % 100 FROM generate_series(1, 20000) n;
	CREATE INDEX invoices_at ON invoices (at);
	CREATE TABLE payments (invoice int);
	CREATE SEQUENCE numbers START 20001;
	$key
	CREATE PROCEDURE break_rules(n int) LANGUAGE plpgsql AS \$\$
	BEGIN
		BEGIN
			INSERT INTO invoices VALUES (n); RAISE 'a duplicate got in';
		EXCEPTION WHEN unique_violation OR exclusion_violation THEN
		END;
		BEGIN
			$stray
		EXCEPTION WHEN foreign_key_violation THEN
		END;
	END \$\$;});
my $constraints = q{
	SELECT string_agg(concat_ws(' ', conrelid::regclass, conname, pg_get_constraintdef(oid), obj_description(oid)), E'\n' ORDER BY conname)
	FROM pg_constraint WHERE connamespace = 'public'::regnamespace AND conparentid = 0 AND contype = };
my $foreign_keys = sql($node, "$constraints 'f'");

my $finish = start_load($node, { moving => 1 }, '--client=3', '--rate=300', '--time=8');
wait_until($node, 'count(*) > 20 FROM payments');
is(forth('invoices'), q{}, 'the migration runs under writes');
like(indexes('invoices'), qr/^invoices_at_zonemap:zonemap invoices_key:zonemap_unique/, 'and replaces the B-tree');
is(sql($node, q{SELECT "Own Place".zonemap_verify('invoices_at_zonemap')}), q{}, 'by a sound zonemap');
is(back('invoices'), q{}, 'so does the way back');
my ($succeeded, $output) = $finish->();
ok($succeeded && $output =~ /failed transactions: 0 /, 'no write fails, and none breaks a rule') or diag $output;
is(indexes('invoices'), 'invoices_at:btree invoices_key:btree' . ($has_unique ? ':identity' : q{}), 'the key keeps its name');
is(sql($node, "$constraints 'f'"), $foreign_keys, 'the foreign keys are as they were');
unlike(sql($node, 'SELECT string_agg(statement, chr(10)) FROM ' . steps('invoices')), qr/invoices_key/, 'a unique B-tree is never replaced');
sql($node, 'DROP TABLE invoices, payments');

# Exclusion constraints.
sql($node, q{
	CREATE TABLE keys (a int, b int, c text,
		CONSTRAINT simple EXCLUDE USING zonemap_unique (a WITH =),
		CONSTRAINT late EXCLUDE USING zonemap_unique (b WITH =) DEFERRABLE INITIALLY DEFERRED,
		CONSTRAINT computed EXCLUDE USING zonemap_unique (lower(c) WITH =) WHERE (a > 0));
	INSERT INTO keys VALUES (1, 1, 'x');});
is(back('keys') . indexes('keys'), 'computed:btree late:btree simple:btree', 'exclusion constraints go back');
is(sql($node, "$constraints ANY ('{u, x}')"),
	"keys late EXCLUDE USING btree (b WITH =) DEFERRABLE INITIALLY DEFERRED\nkeys simple UNIQUE (a)", 'as constraints, where they can');
like(run_script("INSERT INTO keys VALUES $_->[0]"), qr/violates \w+ constraint "$_->[1]"/, "$_->[1] is enforced")
  for [ q{(1, 2, 'y')}, 'simple' ], [ q{(2, 1, 'y')}, 'late' ], [ q{(2, 2, 'X')}, 'computed' ];
sql($node, 'DROP TABLE keys');

SKIP:
{
	skip 'an exclusion constraint on a partitioned table needs PostgreSQL 17', 2 if $node->pg_version < 17;

	sql($node, q{
		CREATE TABLE keys (a int, CONSTRAINT whole EXCLUDE USING zonemap_unique (a WITH =)) PARTITION BY LIST (a);
		CREATE TABLE keys_1 PARTITION OF keys DEFAULT;});
	is(back('keys') . indexes('keys.*'), 'keys_1_a_key:btree whole:btree', 'so does one on a partitioned table');
	like(run_script('INSERT INTO keys VALUES (1), (1); DROP TABLE keys'), qr/violates unique constraint/, 'which is enforced');
}

SKIP:
{
	skip 'a unique zonemap needs PostgreSQL 18', 6 if !$has_unique;

	sql($node, q{
		CREATE TABLE orders (id int NOT NULL, parent int) PARTITION BY RANGE (id);
		CREATE TABLE orders_1 PARTITION OF orders FOR VALUES FROM (0) TO (100);
		CREATE TABLE orders_2 PARTITION OF orders DEFAULT PARTITION BY RANGE (id);
		CREATE TABLE orders_2a PARTITION OF orders_2 DEFAULT;
		CREATE UNIQUE INDEX orders_key ON orders USING zonemap_unique (id) NULLS NOT DISTINCT;
		ALTER TABLE orders_2a REPLICA IDENTITY USING INDEX orders_2a_id_idx;
		INSERT INTO orders SELECT n, n / 2 FROM generate_series(0, 199) n;
		ALTER TABLE orders ADD FOREIGN KEY (parent) REFERENCES orders (id) DEFERRABLE;
		CREATE TABLE lines (id int REFERENCES orders (id), early int) PARTITION BY RANGE (id);
		CREATE TABLE lines_1 PARTITION OF lines DEFAULT;
		INSERT INTO lines VALUES (150, 150);
		ALTER TABLE lines_1 ADD FOREIGN KEY (early) REFERENCES orders_1 (id) NOT VALID;});
	$foreign_keys = sql($node, "$constraints 'f'");

	@saved = split /\n/, sql($node, 'SELECT statement FROM ' . steps('orders', 1));
	like(run_script(join "\n", grep { !/^CREATE.*orders_2a/ } @saved), qr/does not exist/, "a partition's part of a key is not built");
	is(indexes('orders') . sql($node, "$constraints 'f'"), "orders_key:zonemap_unique$foreign_keys", 'so the key and its foreign keys stay');
	is(back('orders'), q{}, 'a second run succeeds');
	is(indexes('orders.*'), 'orders_1_id_key:btree orders_2_id_key:btree orders_2a_id_key:btree:identity orders_key:btree',
		"with the partition's replica identity");
	is(sql($node, "$constraints 'f'"), $foreign_keys, 'and all the foreign keys');
	like(run_script('DELETE FROM orders WHERE id = 150'), qr/violates foreign key constraint/, 'which are enforced');
}

# Partitions that differ from their parent.
sub parts
{
	my ($index) = @_;
	return sql($node, qq{
		SELECT string_agg(concat_ws(':', relname, spcname), ' ' ORDER BY relname)
		FROM pg_partition_tree('$index') JOIN pg_class c ON c.oid = relid LEFT JOIN pg_tablespace t ON t.oid = reltablespace
		WHERE isleaf});
}

sql($node, q{
	SET allow_in_place_tablespaces = on;
	CREATE TABLESPACE cold LOCATION '';
	CREATE TABLE log (id int, v int, w int) PARTITION BY RANGE (id);
	CREATE TABLE log_1 PARTITION OF log FOR VALUES FROM (0) TO (10001);
	CREATE TABLE log_2 PARTITION OF log FOR VALUES FROM (10001) TO (90000);
	INSERT INTO log SELECT n, n % 100, n % 2 FROM generate_series(1, 12000) n;
	CREATE INDEX log_id ON log (id);
	ALTER INDEX log_2_id_idx SET TABLESPACE cold;
	CLUSTER log_1 USING log_1_id_idx;
	ANALYZE log;});
like(sql($node, 'SELECT reason FROM ' . steps('log')), qr/^log_id stays: a partition is clustered/, 'CLUSTER of a partition keeps a B-tree');
sql($node, 'ALTER TABLE log_1 SET WITHOUT CLUSTER');

sql($node, 'CREATE INDEX log_users ON log_2 USING zonemap (id) INCLUDE (v)');
like(sql($node, 'SELECT statement FROM ' . steps('log') . ' WHERE step = 1'), qr/INCLUDE \(w, v\)/, "one partition's zonemap is no model for all");
sql($node, 'DROP INDEX log_users');

run_script('SELECT statement FROM ' . steps('log') . ' WHERE step = 1 \gexec');
sql($node, 'INSERT INTO log SELECT n, 1, hashint4(n) FROM generate_series(12001, 30000) n; ANALYZE log');
is(forth('log') . indexes('log_1'), 'log_1_id_zonemap:zonemap', 'a run goes on with the columns that it started with, whatever the rows now suggest');
is(parts('log_id_zonemap'), 'log_1_id_zonemap log_2_id_zonemap:cold', 'each part keeps its tablespace');

sql($node, q{
	CREATE TABLE daily (day int, big int8) PARTITION BY RANGE (day);
	CREATE TABLE daily_1 PARTITION OF daily FOR VALUES FROM (0) TO (10);
	CREATE TABLE daily_2 PARTITION OF daily DEFAULT;
	INSERT INTO daily SELECT n / 4000, hashint8extended(n, 0) FROM generate_series(1, 80000) n;
	CREATE INDEX ON daily (day);
	CREATE INDEX daily_1_day_zonemap ON daily_1 USING zonemap (day) INCLUDE (big);
	ANALYZE daily;});
is(forth('daily') . indexes('daily_1'), 'daily_1_day_zonemap:zonemap', 'a started part is used even if it is larger than its B-tree');

sql($node, q{
	CREATE TABLE billed AS SELECT n AS id, now() + n * interval '1 s' AS at, n % 100 AS cents FROM generate_series(1, 20000) n;
	ALTER TABLE billed ADD EXCLUDE USING zonemap_unique (id WITH =) INCLUDE (at);
	CREATE INDEX ON billed (at);
	ANALYZE billed;});
like(sql($node, 'SELECT statement FROM ' . steps('billed') . ' WHERE step = 1'), qr/INCLUDE \(.*cents/, "a key's included columns do not count as totals");
sql($node, 'DROP TABLE daily, billed');

sql($node, 'CREATE INDEX log_own ON log_2 (id) INCLUDE (v); ANALYZE log');
is(forth('log') . indexes('log_2'), 'log_2_id_zonemap:zonemap', "a part replaces the partition's own B-tree");
sql($node, 'CREATE INDEX log_backward ON log_1 (id DESC)');
is(back('log') . parts('log_id'), 'log_1_id_idx log_2_id_idx:cold', 'the way back attaches the parts that it built, and no older lookalike');
is(indexes('log_2'), 'log_2_id_idx:btree log_own:btree', "and restores the partition's own");

sql($node, 'CREATE INDEX log_coarse ON log_1 USING zonemap (id) WITH (pages_per_range = 128); ALTER TABLE log DROP v, DROP w');
@saved = split /\n/, sql($node, 'SELECT statement FROM ' . steps('log'));
sql($node, 'CREATE TABLE log_3 PARTITION OF log FOR VALUES FROM (90000) TO (99000)');
like(run_script(join "\n", @saved), qr/lacks a part for a new partition/, 'saved steps notice a new partition');
is(indexes('log'), 'log_id:btree', 'and leave no invalid index');
is(forth('log') . parts('log_id_zonemap'), 'log_1_id_zonemap log_2_id_zonemap:cold log_3_id_zonemap', 'a zonemap with no locator is not attached');
sql($node, 'DROP TABLE log');

# Other ways back.
run_script(q{
	CREATE MATERIALIZED VIEW numbered AS SELECT n FROM generate_series(1, 10) n;
	CREATE INDEX CONCURRENTLY numbered_bad ON numbered USING zonemap ((1 / (n - 5)));});
is(indexes('numbered'), 'numbered_bad:zonemap:invalid', 'a build fails on a materialized view');
is(back('numbered') . indexes('numbered'), q{}, 'and the way back drops what it left');

sql($node, q{
	CREATE TABLE halves (a int, live bool,
		CONSTRAINT living EXCLUDE USING zonemap_unique (a WITH =) WHERE (live),
		CONSTRAINT dead EXCLUDE USING zonemap_unique (a WITH =) WHERE (NOT live))});
is(run_script('SELECT statement FROM ' . steps('halves', 1) . q{ WHERE statement !~ 'DROP CONSTRAINT living' ORDER BY step \gexec}),
	q{}, 'two keys whose B-trees would have one name are built under two');
like(run_script("INSERT INTO halves VALUES (1, $_->[0]), (1, $_->[0])"), qr/constraint "$_->[1]"/, "the key where live is $_->[0] holds, though one step was left out")
  for [ 'true', '(living|halves_a_key)' ], [ 'false', 'dead' ];
is(back('halves') . indexes('halves'), 'dead:btree living:btree', 'and a second run finishes');

sql($node, q{
	CREATE TABLE mixed (a int, b int) PARTITION BY RANGE (a);
	CREATE TABLE mixed_1 PARTITION OF mixed FOR VALUES FROM (0) TO (10);
	CREATE FOREIGN TABLE mixed_2 PARTITION OF mixed DEFAULT SERVER files OPTIONS (filename '/dev/null');
	CREATE INDEX ON mixed USING zonemap (b);
	CREATE INDEX mixed_older ON mixed_1 (b);
	CREATE INDEX mixed_newer ON mixed_1 (b);});
is(back('mixed') . parts('mixed_b_idx1'), 'mixed_older', 'beside a foreign partition, the part is the one that PostgreSQL would choose');

sql($node, q{
	CREATE ROLE guarded;
	GRANT USAGE ON SCHEMA "Own Place" TO guarded;
	GRANT CREATE ON SCHEMA public TO guarded;
	SET ROLE guarded;
	CREATE TABLE twice (id int, CONSTRAINT first_key EXCLUDE USING zonemap_unique (id WITH =) WHERE (id > 0),
		CONSTRAINT second_key EXCLUDE USING zonemap_unique (id WITH =) WHERE (id > 0));
	COMMENT ON CONSTRAINT first_key ON twice IS 'one each';
	CREATE INDEX twice_map ON twice USING zonemap (id) WHERE id > 0;
	CREATE UNIQUE INDEX twice_btree ON twice (id) WHERE id > 0;
	ALTER TABLE twice ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;});
like(run_script('SET ROLE guarded; TABLE twice; SELECT FROM ' . steps('twice')), qr/permission denied for summaries/,
	'forced row-level security keeps the owner from a migration, which samples rows');
is(run_script('SET ROLE guarded; SELECT statement FROM ' . steps('twice', 1) . ' ORDER BY step \gexec'), q{}, 'but not from the way back');
is(indexes('twice') . sql($node, q{SELECT ' ' || obj_description('first_key'::regclass)}), 'first_key:btree one each',
	"one B-tree serves three zonemaps, with the first key's name and comment");

# pg_stat_statements. Each host's rows lie on many pages, and no two notes are alike.
sql($node, q{
	CREATE ROLE owner;
	CREATE ROLE other;
	GRANT USAGE ON SCHEMA "Own Place" TO PUBLIC;
	CREATE TABLE readings AS
	SELECT n % 60 AS host, timestamp '2026-01-01' + n * interval '1 s' AS at, n % 100 AS load, 'n' || n AS "The Note", md5(n::text) AS serial
	FROM generate_series(1, 120000) n;
	CREATE INDEX by_host ON readings (host, at);
	CREATE INDEX by_time ON readings (at) INCLUDE (load);
	VACUUM ANALYZE readings;
	ALTER TABLE readings OWNER TO owner;
	GRANT SELECT ON readings TO other;});

sub plan_of
{
	my ($role) = @_;
	return sql($node, ($role ? "SET ROLE $role;" : q{}) . 'SELECT statement, reason FROM ' . steps('readings'));
}

unlike(plan_of(), qr/The Note|serial/, 'without pg_stat_statements, distinct strings are not included');
like(plan_of(), qr/by_host stays.*index-only scans/, 'and a B-tree stays that some query may need');

sql($node, q{
	CREATE SCHEMA "Stats";
	GRANT USAGE ON SCHEMA "Stats" TO PUBLIC;
	CREATE EXTENSION pg_stat_statements SCHEMA "Stats";
	SELECT "Stats".pg_stat_statements_reset();
	SET ROLE other;
	SELECT max(r."The Note") AS a_secret FROM READINGS r;});
like(plan_of(), qr/includes "The Note", which costly queries read/, "a costly query's column is included");
like(plan_of(), qr/by_host stays/, 'one query does not show what is never asked');
unlike(plan_of('owner'), qr/The Note|secret/, "a role learns nothing from another's queries");

sql($node, "SET ROLE other;\n" . "SELECT serial, load FROM readings WHERE host = 7 ORDER BY at DESC LIMIT 1;\n" x 1000);
like(plan_of(), qr/gives up by_host.*index-only scans.*pg_stat_statements has no query/, 'a B-tree goes if many queries show no need of it');
unlike(plan_of(), qr/serial/, "a lookup's columns are not included");
like(plan_of('owner'), qr/by_host stays/, 'but it stays for a role that cannot see all the queries');
sql($node, 'SELECT count(*) FROM readings WHERE host = 7');
like(plan_of(), qr/by_host stays/, 'and once a query has counted from it');

is(forth('readings'), q{}, 'the migration with those columns runs');
like(sql($node, 'EXPLAIN SELECT max("The Note") FROM readings'), qr/Index Name: readings_at_zonemap/, 'and the costly query uses its zonemap');

sql($node, 'REVOKE SELECT ON "Stats".pg_stat_statements FROM PUBLIC');
my ($status, undef, $messages) = $node->psql('postgres', 'SET ROLE owner; SELECT FROM ' . steps('readings'));
like("$status $messages", qr/^0 .*NOTICE:  the migration does without pg_stat_statements.*permission denied/s,
	'a role that may not read the view is told so');

# A type that was added takes the manual's statement to drop its classes.
sql($node, q{
	CREATE EXTENSION citext;
	SELECT "Own Place".zonemap_add_type('citext');
	CREATE TABLE members (email citext, CONSTRAINT one_each EXCLUDE USING zonemap_unique (email WITH =) DEFERRABLE);});
is(back('members') . indexes('members'), 'one_each:btree', "a key of an extension's type goes back");
like(run_script(q{INSERT INTO members VALUES ('a'), ('A')}), qr/violates exclusion constraint/, 'with its own equality');
my ($farewell) = slurp_file(dirname(__FILE__) . '/../../docs/migrating.md') =~ /^(SELECT format.*?^DROP EXTENSION zonemap;)/ms;

is(back('readings') . run_script($farewell), q{}, 'after the way back, the extension can be dropped without CASCADE');
is(indexes('readings'), 'by_host:btree by_time:btree', 'and the B-trees are there');

done_testing();
