# A cluster that release 1.0.0 wrote works with this library, before and after
# ALTER EXTENSION UPDATE.
#
# ZONEMAP_LIBRARY_1 is the path of that release's library.  Without it, only
# the old SQL is tested, and 102_stored_format.pl stands in for the old files.
use strict;
use warnings FATAL => 'all';

use File::Basename qw(dirname);
use PostgreSQL::Test::Utils;
use Test::More;
use ZonemapTest qw(agrees create_events index_sql new_node sql);

my $released = $ENV{ZONEMAP_LIBRARY_1};
my $node = new_node('update', 'max_parallel_maintenance_workers = 0');
$node->start;

# New sessions load this library.
sub use_library
{
	my ($path) = @_;

	sql($node, "UPDATE pg_proc SET probin = '$path' WHERE probin ~ '/zonemap([.]so)?\$'");
	return;
}

my $helpers = join "\n",
  map { slurp_file(dirname(__FILE__) . "/../../$_") } qw(sql/setup.sql test/lib/events.sql);
$helpers =~ s/^CREATE EXTENSION zonemap\K;/ VERSION '1.0.0';/m
  or die 'setup.sql does not create the extension';
sql($node, "SET check_function_bodies = off;\n$helpers");

use_library($released) if $released;
create_events($node, 2000);
sql($node, q{
	CREATE UNLOGGED TABLE scratch OF event;
	CREATE TABLE rebuilt AS TABLE events;
	CREATE INDEX some_events ON events USING zonemap (ts) WHERE amount > 50;
	CREATE VIEW total AS SELECT standard_sum(n) FROM events;}
	  . index_sql('scratch') . index_sql('rebuilt') . q{
	CHECKPOINT;
	UPDATE events SET amount = -1 WHERE n % 400 = 0;
	INSERT INTO events SELECT * FROM new_events(500);});
my $zones = q{SELECT * FROM zonemap_zones('events_map')};
my $old_zones = sql($node, $zones);

# The old release's last writes are replayed, and its unlogged index is reset.
use_library('$libdir/zonemap');
$node->stop('immediate');
$node->start;
is(sql($node, $zones), $old_zones, 'the zones read the same');

sub found_by
{
	my ($table) = @_;

	return sql($node, qq{
		SET enable_seqscan = off; SET enable_bitmapscan = off;
		SELECT min(n->>'Found By') FROM plan_nodes('SELECT * FROM $table WHERE n = 77') n});
}

sub works
{
	my ($when, $new_table) = @_;

	agrees($node, 'events', "$when: queries");
	sql($node, q{
		INSERT INTO events SELECT * FROM new_events(500);
		INSERT INTO scratch SELECT * FROM events WHERE n > last_event() - 1000;
		UPDATE events SET amount = -2 WHERE n % 300 = 0;
		DELETE FROM events WHERE n % 100 = last_event() / 500;
		VACUUM (ANALYZE, INDEX_CLEANUP on) events, scratch;});
	agrees($node, $_, "$when: writes and VACUUM of $_") for qw(events scratch);

	sql($node, "CREATE TABLE $new_table AS TABLE events; VACUUM $new_table;" . index_sql($new_table));
	agrees($node, $new_table, "$when: CREATE INDEX");
	is(found_by($new_table), 'locator', "$when: a new index has a locator");

	is(sql($node, "SELECT $_"), 't', "$when: $_" =~ s/\s+/ /gr)
	  for q{zonemap_verify('some_events') IS NOT NULL},
	  q{zonemap_refresh('events_map') >= 0},
	  q{sum(rows) > 0 FROM zonemap_zones('events_map')},
	  q{min = '1' FROM zonemap_stats('events_map') WHERE column_name = 'n'},
	  q{bool_and(running) IS NOT FALSE FROM zonemap_collations('events_map')},
	  q{error_of($$SELECT zonemap_drop_collation_version('events_map', 99)$$) ~ '^(42704|22023) '},
	  q{count(*) > 0 FROM zonemap_advise('events')},
	  q{(TABLE total) = sum(n + 0) FROM events},
	  q{list_sum('{1,2}'::int[]) = 3},
	  q{(min_code_point('ab'), max_code_point('ab')) = (97, 98)},
	  q{bool_and(amvalidate(c.oid)) FROM pg_opclass c JOIN pg_am a ON a.oid = opcmethod
		WHERE amname = 'zonemap'};
	return;
}

works('under the old SQL', 'early');
sql($node, 'REINDEX INDEX rebuilt_map; VACUUM rebuilt');
agrees($node, 'rebuilt', 'under the old SQL: REINDEX');
is(found_by('rebuilt'), 'locator', 'which gives a locator');

sql($node, 'ALTER EXTENSION zonemap UPDATE');
works('after the update', 'late');
like(
	sql($node, q{
		ALTER TABLE rebuilt ADD EXCLUDE USING zonemap_unique (n WITH =);
		SELECT error_of('INSERT INTO rebuilt (n) VALUES (77)');}),
	qr/^23P01 /, 'after the update: a key can be enforced');

SKIP:
{
	skip 'ZONEMAP_LIBRARY_1 is not set', 4 if !$released;

	is(sql($node, "SELECT format, levels FROM zonemap_locator('${_}_map')"),
		'1|', "$_: the old index keeps its format")
	  for qw(events scratch);

	use_library($released);
	is(sql($node, q{SELECT zonemap_verify('events_map')}), q{}, 'the old release still reads it');
	like(
		sql($node, q{SELECT error_of('INSERT INTO late (n) VALUES (1)')}),
		qr/^0A000 zonemap index "late_map" has unknown format version 3/,
		'and refuses a new one');
	use_library('$libdir/zonemap');
}

sql($node, 'REINDEX INDEX CONCURRENTLY events_map');
is(sql($node, q{SELECT format, levels > 0 FROM zonemap_locator('events_map')}),
	'3|t', 'after the update: REINDEX gives a locator');
agrees($node, 'events', 'and the same answers');

# Each member of the extension with its definition, and the members of its families.
my $objects = q{
	SELECT concat_ws(' ', pg_describe_object(classid, objid, 0), obj_description(objid, classid::regclass::name),
			(SELECT concat(proacl, CASE WHEN prokind = 'f' THEN pg_get_functiondef(oid) END)
			 FROM pg_proc WHERE (tableoid, oid) = (classid, objid)),
			(SELECT a FROM pg_aggregate, concat_ws(' ', aggtransfn, aggfinalfn, aggcombinefn) a
			 WHERE classid = 'pg_proc'::regclass AND aggfnoid = objid))
	FROM pg_depend WHERE deptype = 'e' AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'zonemap')
	UNION ALL SELECT pg_describe_object(tableoid, oid, 0) FROM pg_amop WHERE oid >= 16384
	UNION ALL SELECT pg_describe_object(tableoid, oid, 0) FROM pg_amproc WHERE oid >= 16384
	UNION ALL SELECT extversion FROM pg_extension WHERE extname = 'zonemap'
	ORDER BY 1};

sql($node, 'CREATE DATABASE fresh');
is_deeply(
	[ split /\n/, sql($node, $objects) ],
	[ split /\n/, $node->safe_psql('fresh', "CREATE EXTENSION zonemap; $objects") ],
	'the updated extension has the objects of a new one');

# Release 2.0.0 could bind its view to another role's function, which has any columns that it likes.
my $view = q{SELECT pg_get_viewdef(oid), relacl FROM pg_class WHERE relname = 'zonemap_health'};
my %captors = (
	alike => $node->safe_psql('fresh', q{SELECT pg_get_function_result('zonemap_check_health'::regproc)}),
	unlike => 'TABLE (problem text)');
for my $name (sort keys %captors)
{
	sql($node, "CREATE DATABASE $name");
	$node->safe_psql($name, qq{
		CREATE EXTENSION zonemap VERSION '2.0.0';
		CREATE FUNCTION zonemap_check_health(oid) RETURNS $captors{$name}
			LANGUAGE plpgsql AS 'BEGIN RAISE ''captured''; END';
		ALTER EXTENSION zonemap DROP VIEW zonemap_health;
		SELECT obj_description('zonemap_health'::regclass) AS comment \\gset
		DROP VIEW zonemap_health;
		CREATE VIEW zonemap_health AS
			SELECT oid::regclass AS index_name, oid::regclass AS table_name, h.* FROM pg_class, zonemap_check_health(oid) h;
		COMMENT ON VIEW zonemap_health IS :'comment';
		GRANT SELECT ON zonemap_health TO PUBLIC;
		ALTER EXTENSION zonemap ADD VIEW zonemap_health;

		CREATE TABLE t (n int, CONSTRAINT t_key EXCLUDE USING zonemap_unique (n WITH =));
		UPDATE pg_class SET reloptions = '{locator=false,pages_per_zone=4}' WHERE relname = 't_key';});

	my (undef, undef, $messages) = $node->psql($name, 'ALTER EXTENSION zonemap UPDATE');
	like($messages, qr/WARNING: .* called function public.zonemap_check_health\(oid\)/, "$name: the update tells of a captured view");
	is($node->safe_psql($name, 'SELECT index_name, problem FROM zonemap_health'), 't_key|', 'and repairs it');
	is($node->safe_psql($name, "$view; $objects"), $node->safe_psql('fresh', "$view; $objects"), 'to be as a new one');
	is($node->safe_psql($name, q{SELECT reloptions FROM pg_class WHERE relname = 't_key'}),
		'{pages_per_zone=4}', q{it drops a key's option "locator = off"});
}

done_testing();
