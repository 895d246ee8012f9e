# pg_upgrade carries an index over as it is.
#
# ZONEMAP_OLD_PREFIX names an older installation that has the extension too.
use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Readings qw(define_readings readings_sql);
use Test::More;
use Tickets qw(define_tickets located tickets_sql);
use ZonemapTest qw(agrees create_events new_node relation_file sql start_node);

plan skip_all => 'ZONEMAP_OLD_PREFIX is not set'
  unless $ENV{ZONEMAP_OLD_PREFIX};

my $old = start_node('old', q{}, install_path => $ENV{ZONEMAP_OLD_PREFIX});
my $new = new_node('new');

note 'from ' . $old->pg_version . ' to ' . $new->pg_version;

# These columns' bounds depend on the server's own hashes, normalized keys and OIDs.
create_events($old, 3000);
sql(
	$old, q{
	CREATE TYPE mood AS ENUM ('sad', 'glad');
	ALTER TYPE mood ADD VALUE 'calm' BEFORE 'glad';
	CREATE TABLE others AS
	SELECT n, price, tag, (enum_range(NULL::mood))[n / 1001 + 1] AS mood, ARRAY[n, amount] AS list,
		int8range(n, n + 1) AS span, '10.0.0.0'::inet + n AS address
	FROM events;
	CREATE INDEX others_map ON others USING zonemap (price numeric_bloom_ops (false_positive_rate = 0.001),
		tag text_bloom_ops, mood, list array_minmax_ops (bound_bytes = 16), span, address)
		WITH (pages_per_zone = 1);
	CREATE VIEW total AS SELECT standard_sum(n) FROM others;
	VACUUM others;
	UPDATE events SET amount = -1 WHERE n = 1500;
});
define_tickets($old);
sql($old, tickets_sql('tickets', 1000) . q{
	INSERT INTO tickets SELECT * FROM new_tickets(1001, 1500);
	CREATE TABLE carried AS TABLE others;
	CREATE INDEX carried_map ON carried USING zonemap (mood) INCLUDE (price, tag) WITH (pages_per_zone = 1);});
sql($old, q{
	CREATE TABLE keyed AS SELECT n, repeat('x', 100) || tag AS name FROM others;
	ALTER TABLE keyed ADD CONSTRAINT keyed_key EXCLUDE USING zonemap_unique (name text_ops DESC WITH =, n NULLS FIRST WITH =);});
sql($old, q{
	CREATE EXTENSION citext;
	SELECT zonemap_add_type('citext');
	CREATE TYPE place AS (gone int, town text, zip numeric);
	ALTER TYPE place DROP ATTRIBUTE gone;
	CREATE TABLE hashed AS
	SELECT ('Name' || n)::citext AS name, ROW(tag, price)::place AS place, span, to_jsonb(list) AS doc, ARRAY[mood] AS moods, address
	FROM others;
	ALTER TABLE hashed ADD CONSTRAINT hashed_key EXCLUDE USING zonemap_unique
		(name WITH =, place WITH =, span WITH =, doc WITH =, moods WITH =, address WITH =);});
define_readings($old);
sql($old, readings_sql('readings'));
my @indexes = qw(events_map others_map tickets_map carried_map keyed_key hashed_key readings_map);
my $zones = join ' UNION ALL ', map { "SELECT * FROM zonemap_zones('$_')" } @indexes;
my $old_zones = sql($old, $zones);
my @old_files = map { relation_file($old, $_) } @indexes;
$old->stop;

chdir $PostgreSQL::Test::Utils::tmp_check or die "could not change directory: $!";
command_ok(
	[
		'pg_upgrade', '--no-sync',
		'--old-bindir' => "$ENV{ZONEMAP_OLD_PREFIX}/bin",
		'--old-datadir' => $old->data_dir,
		'--old-port' => $old->port,
		'--new-datadir' => $new->data_dir,
		'--new-port' => $new->port,
		'--socketdir' => $new->host
	],
	'pg_upgrade succeeds');
$new->start;

ok(slurp_file(relation_file($new, $indexes[$_])) eq slurp_file($old_files[$_]),
	"$indexes[$_] is the old file")
  for 0 .. $#indexes;
is(sql($new, $zones), $old_zones, 'the zones read the same');
is(sql($new, 'TABLE total'), 3000 * 3001 / 2, 'a view keeps its aggregate');
is(sql($new, q{SELECT count(*), bool_and(running) FROM zonemap_collations('events_map')}),
	'1|t', 'the collation version is the same one');
agrees($new, 'events', 'the answers are right');
like(sql($new, q{SELECT by_node('SELECT count(*), sum(price) FROM events')}),
	qr/summarized/, 'the seals still answer');
is(sql($new, q{SELECT zonemap_verify('others_map')}), q{}, 'the other types verify');
like(
	sql($new, "SELECT by_node(\$\$SELECT n FROM others WHERE $_\$\$)"),
	qr/^[1-9]\d* rows; Zonemap Scan read (\d+) of (?!\1\b)/, "it prunes: $_")
  for 'price = 250', q{tag = '00000700'}, q{mood = 'calm'}, q{list = '{5,5}'},
  q{span = '[9,10)'}, q{address = '10.0.1.1'};
located($new, 'tickets', 'the locator finds the rows');
is( sql($new, q{SELECT zonemap_verify('carried_map'), check_located($$SELECT n FROM carried WHERE mood = 'calm'$$)}),
	'|', 'an enum keeps its normalized keys');
like(
	sql($new, "SELECT by_node(\$\$SELECT n FROM carried WHERE $_\$\$)"),
	qr/^1 rows; Zonemap Scan read 1 of/, "an included column still prunes: $_")
  for 'price = 250', q{tag = '00000700'};

my $by_stripes = q{SELECT zonemap_verify('readings_map'), stripe_pages($$
	SELECT status, min(at), sum(n), sum(price), max(weight), max(note), sum(wait) FROM readings GROUP BY 1$$)};
sql($new, 'ANALYZE readings');
is(sql($new, $by_stripes), '|12', 'the stripes verify, and answer');
sql($new, 'VACUUM (INDEX_CLEANUP on) readings');
is(sql($new, $by_stripes), '|13', 'and VACUUM carries their pages over');

sql(
	$new, q{
	DELETE FROM events WHERE n % 100 = 0;
	VACUUM (ANALYZE, INDEX_CLEANUP on) events;
	INSERT INTO events SELECT * FROM new_events(1000);
});
agrees($new, 'events', 'and it takes writes');

is(sql($new, 'INSERT INTO keyed TABLE keyed ON CONFLICT DO NOTHING RETURNING n'),
	q{}, 'an exclusion constraint finds every old key');
is( sql($new, q{
		SELECT zonemap_verify('hashed_key');
		INSERT INTO hashed SELECT upper(name), place, span, doc, moods, address FROM hashed ON CONFLICT DO NOTHING RETURNING name}),
	q{}, 'and so does one by hashes, with an added type');
like(
	sql($new, q{
		CREATE UNIQUE INDEX keyed_n ON keyed USING zonemap_unique (n);
		SELECT error_of('INSERT INTO keyed VALUES (1)');}),
	qr/^23505 /, 'and the upgraded extension makes unique indexes')
  if $new->pg_version >= 18;

done_testing();
