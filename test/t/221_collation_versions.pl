# The life of an index's collation versions.
#
# Giving a collation another locale in the catalog stands in for an upgrade: new
# sessions really do sort differently, while old ones keep the order they had.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib "$FindBin::RealBin/../lib";

use CollationTest
  qw(create_collation has_icu load_zonemap scale start_node words_agree);
use Test::More;

my $node = start_node('versions');
my $icu = has_icu($node);
my ($english, $czech) = $icu ? qw(en cs) : qw(en_US.UTF-8 cs_CZ.UTF-8);
my $provider = $icu ? 'icu' : 'libc';

plan skip_all => 'the server has no English and Czech collations'
  if grep {
	!create_collation($node, 'postgres', $_->[0],
		"provider = $provider, locale = '$_->[1]'")
  } [ 'changing', $english ], [ 'czech', $czech ];

sub query
{
	my ($sql) = @_;
	return $node->safe_psql('postgres', $sql);
}

my $locale_column = !$icu ? 'collcollate' : query(
	q{SELECT attname FROM pg_attribute
	WHERE attrelid = 'pg_collation'::regclass AND attname ~ '^coll(icu)?locale$'});

load_zonemap($node, 'postgres');

# It is the zones that have versions.  The locator would hide what they do for equality.
query('ALTER DATABASE postgres SET zonemap.enable_locator = off');
query(
	qq{CREATE PROCEDURE become(locale text) LANGUAGE sql AS \$\$
		UPDATE pg_collation SET $locale_column = locale, collversion = NULL WHERE collname = 'changing'\$\$;
	CREATE FUNCTION cost_of(cond text) RETURNS numeric SET enable_seqscan = off SET enable_bitmapscan = off
		LANGUAGE sql AS \$\$
		SELECT (n->'Total Cost')::numeric FROM plan_nodes('SELECT * FROM words WHERE ' || cond) n WHERE n ? 'Zones Read'\$\$;});

sub become
{
	my ($locale) = @_;
	query("CALL become('$locale')");
	return;
}

sub versions_are
{
	my ($table, $wanted, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	is(query("SELECT versions('$table')"), $wanted, $name);
	return words_agree($node, 'postgres', $table, "$name: answers");
}

sub costs
{
	return split /[|]/,
	  query(q{SELECT cost_of('w BETWEEN ''mab'' AND ''mac'''), cost_of('w = (SELECT ''mab'')')});
}

sub explained
{
	return query(
		q{SET enable_seqscan = off; SET enable_bitmapscan = off;
		EXPLAIN ANALYZE SELECT * FROM words WHERE w BETWEEN 'mab' AND 'mac'});
}

query(
	q{CALL create_words('words', 'text COLLATE changing');
	CALL create_words('single', 'text COLLATE changing', class => 'text_minmax_ops (collation_versions = 1)');
	VACUUM ANALYZE;});
versions_are('words', '1* current', 'the build registers its version');
unlike(explained(), qr/Without Usable/, 'EXPLAIN has nothing to report');
my @cheap = costs();
my $zones = query("SELECT count(*) FROM zonemap_zones('words_map')");

become($czech);
versions_are('words', '1 current, new* unusable', 'a new order cannot use the old bounds');
like(explained(), qr/Zones Without Usable Bounds: $zones$/m, 'EXPLAIN counts the zones');
my @dear = costs();
cmp_ok($dear[0], '>', 5 * $cheap[0], 'the planner knows, for a constant');
cmp_ok($dear[1], '>', 5 * $cheap[1], 'and for a parameter');
is( query(
		q{SELECT zones_read('words', 'w = ''mäb'''), zones_read('words', 'w = ''ma~'''),
			(SELECT min IS NULL AND NOT min_exact FROM zonemap_stats('words_map'))}),
	'0|0|t',
	'code points still prune equality, and the extremes are unknown');

is( query(
		q{SET zonemap.enable_locator = on;
		SELECT zones_read('words', format('w = %L', min(w))) BETWEEN 1 AND 4 FROM words}),
	't', 'the locator goes by bytes, and so still finds a word');

query("INSERT INTO words (w) VALUES ('zz')");
versions_are('words', '1 current unusable, 2* unusable',
	'a write registers, ends the old bounds of its zone, and starts none of its own');

query('VACUUM words');
is(query("SELECT zonemap_refresh('single_map')"), $zones, 'a refresh recomputes every zone');
versions_are('words', '1 current unusable, 2* current', 'VACUUM adds the running version');
versions_are('single', '1 unusable, 2* current', 'with one slot, it replaces the other');
cmp_ok((costs())[$_], '<', $dear[$_] / 5, 'the cost is low again') for 0, 1;

become($english);
versions_are('words', '1* current unusable, 2 current', 'going back');
is(query("SELECT zones < 4 FROM lookups('words')"), 't', 'prunes at once');

query("SELECT zonemap_drop_collation_version('words_map', 2)");
versions_are('words', '1* current unusable', 'dropping another version');
query("SELECT zonemap_drop_collation_version('words_map', 1)");
versions_are('words', 'new* unusable', 'dropping the running version');
my (undef, undef, $error) =
  $node->psql('postgres', "SELECT zonemap_drop_collation_version('words_map', 1)");
like($error, qr/has no collation version 1/, 'a version is dropped once');

# Had Czech got id 1, it would have taken the English bounds for its own.
become($czech);
query("INSERT INTO words (w) VALUES ('zz')");
versions_are('words', '3* unusable', 'ids are not reused');
query('VACUUM words');
versions_are('words', '3* current', 'VACUUM makes up for the drop');

# A session that outlives the change writes beside the new ones.
my $old = $node->background_psql('postgres');
$old->query_safe("SELECT check_words('words')");
become($english);
query('DELETE FROM words WHERE n % 3 = 0; VACUUM words');
for my $word (qw(chz hz ci cz))
{
	$old->query_safe("INSERT INTO words (w) SELECT '$word' || generate_series(1, 25)");
	query("INSERT INTO words (w) SELECT '$word' || generate_series(26, 50)");
}
is($old->query_safe("SELECT check_words('words'), 'ch' > 'h' COLLATE changing"),
	'|t', 'the old session is right in its order');
words_agree($node, 'postgres', 'words', 'and a new one in its own');
$old->quit;

# Only a refresh reads external values, and so can bound them for a new version.
query(
	q{CALL create_words('essays', 'text COLLATE changing', 'VALUES (''a''), (''b'')');
	ALTER TABLE essays ALTER w SET STORAGE external;
	INSERT INTO essays (w) VALUES (repeat('ch', 3000)), ('h');});
become($czech);
query('VACUUM essays');
versions_are('essays', '1 current, 2* unusable', 'VACUUM leaves external values unread');
query("SELECT zonemap_refresh('essays_map')");
versions_are('essays', '1 current, 2* current', 'a refresh reads them');

# Rollups and stripes store strings as they are, and each query compares them.
# "ch" is after "h" in Czech alone.
sub stored_strings_answer
{
	my ($when, $before_h) = @_;

	for my $sql (
		'SELECT w, count(*), sum(n) FROM tagged GROUP BY w ORDER BY w',
		q{SELECT w, count(*), sum(n) FROM tagged WHERE w < 'h' GROUP BY w},
		q{SELECT w > 'd', sum(n) FILTER (WHERE w BETWEEN 'c' AND 'h') FROM tagged GROUP BY 1})
	{
		is( query(
				qq{SET enable_seqscan = off;
				SELECT sum((n->'Rollups Used')::int) = (SELECT count(*) FROM zonemap_rollups('tagged_map')),
					sum((n->'Heap Pages Read')::int)
				FROM plan_nodes(\$\$$sql\$\$) n WHERE by_node(\$\$$sql\$\$) IS NOT NULL}),
			't|0', "$when, rollups alone answer $sql");
	}
	for my $sql (
		'SELECT w, count(*), sum(n) FROM tagged GROUP BY w ORDER BY w',
		q{SELECT w, count(*), sum(n) FROM tagged WHERE w < 'h' GROUP BY w},
		q{SELECT min(w), max(w), count(*) FILTER (WHERE w > 'd') FROM tagged WHERE w IN ('ch', 'd', 'h')})
	{
		is( query(
				qq{SET enable_seqscan = off;
				SET zonemap.enable_rollups = off;
				SELECT sum((n->'Pages From Stripes')::int) = pg_relation_size('tagged') / 8192,
					sum((n->'Heap Pages Read')::int)
				FROM plan_nodes(\$\$$sql\$\$) n WHERE by_node(\$\$$sql\$\$) IS NOT NULL}),
			't|0', "$when, stripes alone answer $sql");
	}
	is(query(q{SELECT count(*), zonemap_verify('tagged_map') FROM tagged WHERE w < 'h'}),
		"$before_h|", "$when, they verify, and follow the order");
	return;
}

become($english);
query(
	q{CREATE TABLE tagged (n int, w text COLLATE changing);
	INSERT INTO tagged SELECT n, (ARRAY['c', 'ch', 'd', 'h', 'i'])[n % 6] FROM generate_series(1, 6000) n;
	CREATE INDEX tagged_map ON tagged USING zonemap (n) INCLUDE (w) WITH (pages_per_rollup = 8);
	VACUUM ANALYZE tagged});
stored_strings_answer('before an upgrade', 3000);
become($czech);
stored_strings_answer('after it, with no VACUUM', 2000);
query('VACUUM tagged');
stored_strings_answer('after VACUUM', 2000);

SKIP:
{
	skip 'only ICU has digests, and enough locales', 1 unless $icu;

	# Spanish differs from English only in the place of ñ.
	become('en');
	query(
		q{CALL create_words('mixed', 'text COLLATE changing', $$
			SELECT CASE WHEN word LIKE 'na%' THEN replace(word, 'nan', 'ña') ELSE word END FROM made_up_words$$);
		VACUUM mixed;});
	become('es');
	versions_are('mixed', '1 current, new* reused unusable', 'digests let ASCII zones be reused');
	is(query("SELECT zones < 12 FROM lookups('mixed')"), 't', 'and they prune');

	query("INSERT INTO mixed (w) VALUES ('zz'); VACUUM mixed");
	versions_are('mixed', '1 current, 2* current', 'an ASCII write keeps both versions');
	query("INSERT INTO mixed (w) VALUES ('zzñ'), ('zznz')");
	become('en');
	versions_are('mixed', '1* current unusable, 2 current', 'another write does not');

	# A Spanish upper bound outlives its row, and is not one in English.
	become('es');
	query(
		q{CALL create_words('lingering', 'text COLLATE changing', $$VALUES ('a'), ('b'), ('nz'), ('ñ')$$);
		DELETE FROM lingering WHERE w = 'ñ'});
	become('en');
	query(
		q{VACUUM lingering;
		SELECT zonemap_drop_collation_version('lingering_map', 2)});
	versions_are('lingering', '1 current, new* unusable', 'a bound is reused only if its own characters sort alike');

	# Each of these is a version of its own.
	for my $locale (qw(cs da de fr hu lt lv sv))
	{
		become($locale);
		query("INSERT INTO mixed (w) VALUES ('$locale')");
	}
	become('sk');
	query("INSERT INTO mixed (w) VALUES ('ch'), ('h'); DELETE FROM mixed WHERE n % 5 = 0; VACUUM mixed");
	is( query("SELECT count(version_id), count(*) FILTER (WHERE running AND version_id IS NULL) FROM zonemap_collations('mixed_map')"),
		'10|1', 'a full table of versions fails no write');
	words_agree($node, 'postgres', 'mixed', 'and gives no wrong answer');
	query("SELECT zonemap_drop_collation_version('mixed_map', 3); VACUUM mixed");
	like(query("SELECT versions('mixed')"), qr/, 11[*] current$/, 'a drop makes room');
	words_agree($node, 'postgres', 'mixed', 'for bounds that are right');
}

# Sessions of several versions at once write, read, vacuum and drop versions.
my @locales = $icu ? qw(en es cs) : ($english, $czech);
my $locales = join q{,}, @locales;
query(
	q{CALL create_words('busy', 'text COLLATE changing', 'SELECT word FROM made_up_words WHERE hashtext(word) % 2 = 0');
	CREATE FUNCTION any_word() RETURNS text LANGUAGE sql
		RETURN (SELECT replace(word, 'an', 'ñ') FROM made_up_words ORDER BY random() LIMIT 1)});
$node->pgbench(
	'--no-vacuum --connect --client=4 --transactions=' . 40 * scale(),
	0,
	[qr/processed: (\d+)\/\1$/m],
	[qr/^$/],
	'versions come and go under load',
	{
		'221_change@3' => qq{
			\\set i random(1, @{[ scalar @locales ]})
			CALL become(('{$locales}'::text[])[:i]);},
		'221_write@6' => q{
			\set n random(1, 1300)
			DELETE FROM busy WHERE n = :n;
			INSERT INTO busy (w) SELECT any_word() FROM generate_series(1, 3);},
		'221_read@4' => q{
			BEGIN ISOLATION LEVEL REPEATABLE READ;
			SELECT zonemap_verify('busy_map'), zones_read('busy', format('w BETWEEN %L AND %L', any_word(), any_word()));
			COMMIT;},
		'221_vacuum@3' => 'VACUUM busy;',
		'221_drop@1' => q{
			BEGIN;
			LOCK busy IN SHARE UPDATE EXCLUSIVE MODE;
			SELECT zonemap_drop_collation_version('busy_map', min(version_id)) FROM zonemap_collations('busy_map');
			COMMIT;},
	});
for my $locale (@locales)
{
	become($locale);
	words_agree($node, 'postgres', 'busy', "afterwards, in $locale");
}

done_testing();
