# Code points and character classes, in UTF8 and in other encodings.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib "$FindBin::RealBin/../lib";

use CollationTest qw(add_database scale seed_sql start_node);
use Test::More;

my $node = start_node('characters');
$node->safe_psql('postgres', 'CREATE EXTENSION zonemap');

sub facts
{
	my ($database, $value) = @_;
	return $node->safe_psql($database,
		"SELECT c.*, min_code_point(s), max_code_point(s) FROM (SELECT $value AS s) v, characters(s) c"
	);
}

is(facts('postgres', "''"), '||||', 'the empty string has no characters');
is(facts('postgres', "'hello'"), '101|111|1|101|111', 'ASCII');
is(facts('postgres', "'l’été'"), '108|8217|67|108|8217', 'several classes');
is(facts('postgres', "'😀'"),
	'128512|128512|32768|128512|128512', 'beyond the first plane');
is(facts('postgres', "U&'\\FFFF'"),
	'65535|65535|0|65535|65535', 'U+FFFF is in no class');
is( facts('postgres', "repeat('m', 1048575) || 'я' || repeat('b', 2000000)"),
	'98|1103|257|98|1103',
	'a long string');

# Indexes on disk depend on this. It must never be updated to match the code.
is( $node->safe_psql(
		'postgres', q{
		SELECT md5(string_agg((characters(chr(i))).classes::text, ',' ORDER BY i))
		FROM generate_series(1, 70000) i WHERE i NOT BETWEEN 55296 AND 57343}),
	'384edc747b51f4a145c0893a7dc5eec2',
	'each character keeps its class');

my $strings = 3000 * scale();
is( $node->safe_psql(
		'postgres', seed_sql() . qq{
		WITH letters AS MATERIALIZED (
			SELECT n, place,
				1 + floor(random() * CASE WHEN random() < 0.96 THEN 127
					WHEN random() < 0.9 THEN 9000 ELSE 55000 END)::int AS code
			FROM generate_series(1, $strings) n, generate_series(0, n % 70) place),
		expected AS (
			SELECT string_agg(chr(code), '' ORDER BY place) AS s, min(code), max(code),
				bit_or((characters(chr(code))).classes) AS classes
			FROM letters GROUP BY n)
		SELECT count(*) FROM expected e, characters(s) c
		WHERE (c.min, c.max, c.classes) = (e.min, e.max, e.classes)}),
	$strings,
	'a string is described by its characters, wherever they stand');

for my $encoding (qw(WIN1252 KOI8U EUC_JP SQL_ASCII))
{
	ok(add_database($node, lc $encoding, "ENCODING '$encoding'"),
		"a database in $encoding");
	$node->safe_psql(lc $encoding, 'CREATE EXTENSION zonemap');
}

is(facts('win1252', "'abc'"), '97|99|1|97|99', 'WIN1252: ASCII');
is(facts('win1252', "'€ÿ'"),
	'128|255|32768|255|8364', 'WIN1252: code points are not in byte order');
is(facts('koi8u', "'aюя'"), '97|209|32769|97|1103', 'KOI8U');
is(facts('euc_jp', "'aあ丂'"), '97|9416865|32769|97|19970', 'EUC_JP');
is( facts('euc_jp', "'b' || repeat('あ', 5000) || '丂a'"),
	'97|9416865|32769|97|19970',
	'EUC_JP: a long string is converted in whole characters');
is(facts('sql_ascii', "'aé'"),
	'97|195|32769|97|195', 'SQL_ASCII: bytes stand for themselves');

my (undef, undef, $error) = $node->psql(
	'win1252',
	"\\set VERBOSITY sqlstate\nSELECT max_code_point(chr(129))");
like($error, qr/22P05/, 'a byte that is no character has no code point');

done_testing();
