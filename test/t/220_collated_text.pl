# Indexes on text under each provider and kind of collation.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib "$FindBin::RealBin/../lib";

use CollationTest
  qw(add_database create_collation has_icu load_zonemap start_node words_agree);
use Test::More;

my $node = start_node('collated');
my $icu = has_icu($node);
my $tables = 0;
load_zonemap($node, 'postgres');

sub query
{
	my ($sql, $database) = @_;
	return $node->safe_psql($database // 'postgres', $sql);
}

# Builds an index, writes to it and vacuums it. Returns the table.
sub check_type
{
	my ($database, $type, $provider, $letter) = @_;
	my $table = 'words' . ++$tables;
	my $name = "$type in $database";
	my $long = $type =~ /^name/ ? 2 : 9;

	# Some words are longer than a bound, and some are not ASCII.
	query(
		qq{CALL create_words('$table', '$type', \$\$
			SELECT word || CASE hashtext(word) % 9 WHEN 0 THEN repeat(' ' || word, $long) WHEN 1 THEN '$letter' ELSE '' END
			FROM made_up_words WHERE hashtext(word) % 2 = 0\$\$)},
		$database);
	is( query("SELECT zones < 3, unbounded = 0 FROM lookups('$table')", $database),
		't|t', "$name: lookups prune");
	query(
		"DELETE FROM $table WHERE n % 7 = 0; VACUUM $table;
		INSERT INTO $table (w) VALUES (NULL), (''), ('$letter'), ('CH'), ('y ');
		UPDATE $table SET w = 'h' || left(w, 20) WHERE n % 200 = 0;",
		$database);
	words_agree($node, $database, $table, "$name: answers are right");
	is( query(
			"SELECT provider, running, zones_unusable FROM zonemap_collations('${table}_map')",
			$database),
		$provider ? "$provider|t|0" : q{},
		"$name: versions");
	return $table;
}

sub check_collation
{
	my ($name, $options, $provider, @types) = @_;

  SKIP:
	{
		skip "the server cannot make a collation with $options", 1
		  unless create_collation($node, 'postgres', $name, $options);
		check_type('postgres', "$_ COLLATE $name", $provider, 'ä')
		  for 'text', @types;
	}
	return;
}

sub check_database
{
	my ($name, $options, $provider, $letter) = @_;

  SKIP:
	{
		skip "the server cannot make a database with $options", 1
		  unless add_database($node, $name, $options);
		load_zonemap($node, $name);
		check_type($name, 'text', $provider, $letter);
		is( query(
				"SELECT min_code_point('z$letter') = ascii('z'), max_code_point('z$letter')",
				$name),
			't|' . query("SELECT ascii('$letter')"),
			"code points in $name");
	}
	return;
}

check_collation('libc_cs', "locale = 'cs_CZ.UTF-8'", 'libc', 'char(70)');
check_collation('libc_c', "locale = 'C.UTF-8'", 'libc');
check_collation('built_in', "provider = builtin, locale = 'C.UTF-8'", undef);
check_collation('swedish', "provider = icu, locale = 'sv'",
	'icu', 'varchar(90)', 'char(70)', 'name');
check_collation('numbers', "provider = icu, locale = 'en-u-kn'", 'icu');
check_collation('blind',
	"provider = icu, locale = 'und-u-ks-level1', deterministic = false", 'icu');
check_collation('ruled',
	"provider = icu, locale = 'und', rules = '&a < z < ch'", 'icu');

check_database('libc', "LOCALE 'en_US.UTF-8'", 'libc', 'é');
check_database('built_in', "LOCALE_PROVIDER builtin BUILTIN_LOCALE 'C.UTF-8'",
	undef, 'é');
check_database('icu', "LOCALE_PROVIDER icu ICU_LOCALE 'da'", 'icu', 'å');
check_database('latin9',
	"LOCALE_PROVIDER icu ICU_LOCALE 'fr' ENCODING 'LATIN9'",
	'icu', 'œ');
check_database('euc_jp', "ENCODING 'EUC_JP'", undef, 'あ');

# Whatever holds collated text inside itself has no versions, and so no bounds.
my $versioned = query(
	"SELECT min(collname) FROM pg_collation WHERE collname IN ('libc_cs', 'swedish')"
);
SKIP:
{
	skip 'no collation has versions', 1 unless $versioned;

	is( query(
			qq{CREATE TYPE word_range AS RANGE (subtype = text, collation = $versioned);
			CREATE TABLE nested (list text[] COLLATE $versioned, span word_range) WITH (fillfactor = 10);
			INSERT INTO nested SELECT ARRAY[word], word_range(word, NULL) FROM made_up_words ORDER BY 1;
			INSERT INTO nested DEFAULT VALUES;
			CREATE INDEX ON nested USING zonemap (list, span) WITH (pages_per_zone = 1, locator = off);
			SELECT by_node('SELECT 1 FROM nested WHERE ' || cond), by_bitmap('SELECT 1 FROM nested WHERE ' || cond)
			FROM unnest(ARRAY['list = ''{mab}''', 'span = ''[mab,)''']) cond;
			SELECT zones_read('nested', 'list IS NULL');
			SELECT count(*) FROM zonemap_zones('nested_list_span_idx') WHERE fields::text ~ '"min"';}),
		"1 rows; no zonemap|1 rows; bitmap\n" x 2 . "1\n0",
		'the zones prune arrays and ranges of collated text only on NULLs');
}

SKIP:
{
	skip 'the server has no ICU', 1 unless $icu;

	# Each word fills some zones, so that a wrong verdict loses or invents rows.
	query(
		q{CREATE TABLE places (sv text COLLATE swedish, anyhow text COLLATE blind, padded char(9) COLLATE swedish)
			WITH (fillfactor = 10);
		INSERT INTO places SELECT w, w, w
		FROM unnest(ARRAY['Arvika', 'arvika', U&'\00C5re', U&'A\030Are', 'Are', 'Ystad', U&'\00D6rebro']) w, generate_series(1, 60);
		CREATE INDEX ON places USING zonemap (sv, anyhow, padded) WITH (pages_per_zone = 1);
		VACUUM places;});
	for my $case (
		[ q{sv > 'Ystad'}, 180, 'pruned' ],
		[ q{sv = U&'\00C5re'}, 60, 'pruned' ],
		[ q{anyhow = 'ARE'}, 180, 'pruned' ],
		[ q{anyhow IN ('ARVIKA', 'orebro')}, 180, 'pruned' ],
		[ q{padded = 'Are   '}, 60, 'pruned' ],
		[ q{sv > 'Ystad' COLLATE "C"}, 180, 'no zonemap' ],
		[ q{sv < 'B' COLLATE "de-x-icu"}, 300, 'no zonemap' ],
		[ q{sv = 'are' COLLATE blind}, 180, 'no zonemap' ],
		[ q{anyhow = 'Are' COLLATE "C"}, 60, 'no zonemap' ],
		[ q{sv LIKE 'A%'}, 180, 'pruned' ])
	{
		my ($condition, $rows, $how) = @{$case};
		like(query("SELECT prunes('places', 18, \$\$$condition\$\$)"),
			qr/: $rows rows; $how$/, $condition);
	}

	is( query(
			q{SELECT fields->'padded'->'min_code_point', fields->'padded'->'max_code_point'
			FROM zonemap_zones('places_sv_anyhow_padded_idx') WHERE zone = 0}),
		'65|118',
		'code points leave out the padding');

	# A collation that is not transitive can use no bounds.
	query(
		q{CREATE COLLATION digits_last (provider = icu, locale = 'en-u-kr-latn-digit');
		CALL create_words('unordered', 'text COLLATE digits_last')});
	is( query(
			q{SELECT (zones_read('unordered', 'w < ''ba10''') IS NOT NULL) = transitive
			FROM describe_collation('digits_last')}),
		't',
		'ranges are pruned only under a transitive collation');

	# Nor can one that miscounts Thai digits, where it meets them.
	query(
		q{CREATE COLLATION czech_numbers (provider = icu, locale = 'cs-u-kn');
		CALL create_words('digits', 'text COLLATE czech_numbers');
		INSERT INTO digits (w) VALUES ('1๒'), ('1๐๐'), ('13');
		VACUUM digits;});
	words_agree($node, 'postgres', 'digits', 'digits beyond ASCII');
	is( query(
			q{SELECT count(*) FILTER (WHERE fields->'w'->'versions' = '[]') = (intransitive_classes <> 0)::int,
				zonemap_refresh('digits_map')
			FROM zonemap_zones('digits_map'), describe_collation('czech_numbers') GROUP BY intransitive_classes}),
		't|0',
		'their zone keeps no bounds for another version to inherit, and is not read again');

	# Two columns can share a collation's versions, or have their own.
	is( query(
			q{SELECT version_id, collation_name FROM zonemap_collations('places_sv_anyhow_padded_idx') ORDER BY 1}),
		"1|swedish\n2|blind",
		'one list of versions for each collation');

	is( query(
			q{CREATE TABLE huge (w text COLLATE swedish);
			CREATE INDEX huge_map ON huge USING zonemap (w);
			INSERT INTO huge VALUES (repeat(repeat('å', 1000), 10000));
			SELECT octet_length(min) <= 32, octet_length(max) <= 32, min <= w, w <= max FROM zonemap_stats('huge_map'), huge}),
		't|t|t|t',
		'a value of 20 MB gets short bounds');
}

done_testing();
