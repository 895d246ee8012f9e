# Cut bounds are valid, usually known, and close to their value.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib "$FindBin::RealBin/../lib";

use CollationTest qw(add_database create_collation has_icu scale seed_sql start_node);
use Test::More;

my $node = start_node('cut');
my $icu = has_icu($node);

# The pieces that values are made of, rich in what misleads a plain prefix.
my %pieces = (
	english => 'a b e s t z Z y A é ß _ - .',
	czech => 'c h ch Ch CH a č ž z i _',
	hungarian => 'c s cs ccs d z dz dzs ddzs sz ssz zs gy ny a ő _',
	danish => 'a aa A Aa å æ ø z b',
	thai => 'เ แ โ ใ ไ ก ข ม ฮ อ า ่ ้ ั _',
	numbers => '0 00 1 5 9 42 999 007 a x . -',
	russian => 'а б е и й к о я ю Я _',
	japanese => 'あ か カ ー ゝ ん 亜 漢 a',
	marks => "a e и \xCC\x81 \xCC\xA3 \xCC\x86 l · \xC2\xAD -",
	exotic => "a 한 龥 😀 𠀀 \xEF\xBF\xBD \xEF\xBF\xBF");

# Cuts random values at random caps. Some are long enough to be judged by their
# head first. An underscore among the pieces stands for a space.
sub check_cuts
{
	my ($database, $collation, $language, %allowed) = @_;
	my $values = 500 * scale();
	my $name = "$collation, $language, in $database";
	my $loss = $allowed{loss} // 6;

	my ($invalid, $unstable, $known, $mean_loss, $strays) = split /[|]/,
	  $node->safe_psql(
		$database, seed_sql() . qq{
		WITH pieces AS (SELECT string_to_array('$pieces{$language}', ' ') AS p),
		samples AS MATERIALIZED (
			SELECT n % 40 AS cap, translate(string_agg(
				p[1 + floor(random() * cardinality(p))], ''), '_', ' ') AS s
			FROM pieces, generate_series(1, $values) n,
				generate_series(0, CASE WHEN n % 23 = 0 THEN 1200 ELSE n % 40 + n % 7 END)
			GROUP BY n),
		cuts AS MATERIALIZED (
			SELECT *, cut('"$collation"', s, cap, upper) AS bound
			FROM samples, unnest('{f,t}'::bool[]) upper)
		SELECT count(*) FILTER (WHERE CASE WHEN upper
				THEN bound < s COLLATE "$collation" ELSE bound > s COLLATE "$collation" END),
			count(*) FILTER (WHERE bound COLLATE "C" IS DISTINCT FROM
				cut('"$collation"', s, cap, upper)),
			avg((bound IS NOT NULL)::int) FILTER (WHERE cap >= 16),
			avg(cap - octet_length(bound)) FILTER (WHERE cap >= 16),
			count(*) FILTER (WHERE (characters(bound)).classes &
				~((characters(s)).classes | 1) <> 0)
		FROM cuts});

	note "$name: known $known, mean bytes unused $mean_loss";
	is("$invalid $unstable", '0 0', "$name: bounds are valid and repeatable");
	cmp_ok($known, '>=', 0.98, "$name: bounds are known");
	cmp_ok($mean_loss, '<=', $loss, "$name: bounds are tight");
	is($strays, 0, "$name: bounds keep to the value's classes")
	  unless $allowed{strays};
	return;
}

sub bounds
{
	my ($collation, $value, $cap) = @_;
	return $node->safe_psql(
		'postgres', qq{
		SELECT cut('"$collation"', s, $cap, false),
			coalesce(replace(cut('"$collation"', s, $cap, true), U&'\\FFFF', '*'), 'unknown')
		FROM (SELECT $value AS s OFFSET 0) v});
}

check_cuts('postgres', 'C', $_, strays => 1) for qw(english exotic);
is(bounds('C', "'abc'", 3), 'abc|abc', 'a value that fits is its own bound');
is(bounds('C', "'abc'", 0), '|unknown', 'no room');

for my $case (
	[qw(C.UTF-8 exotic)],
	[qw(en_US.UTF-8 english russian marks japanese)],
	[qw(cs_CZ.UTF-8 czech)], [qw(th_TH.UTF-8 thai)])
{
	my ($locale, @languages) = @{$case};

	subtest "libc $locale" => sub {
		plan skip_all => 'libc lacks the locale'
		  unless create_collation($node, 'postgres', $locale,
			"locale = '$locale'");
		check_cuts('postgres', $locale, $_, strays => 1) for @languages;
		is( bounds($locale, "repeat('ab', 10000000)", 8) =~ s/[^ab|]//gr,
			'abababab|ababa',
			'a huge value');
	};
}

subtest 'ICU' => sub {
	plan skip_all => 'the server has no ICU' unless $icu;

	for my $case (
		[qw(en english marks exotic)], [qw(cs czech)],
		[qw(hu hungarian)], [qw(da danish)],
		[qw(th thai)], [qw(ja japanese)],
		[qw(fr-CA marks)], [qw(en-u-kn numbers)],
		[qw(en-u-ka-shifted english)], [qw(ru-u-kk russian marks)])
	{
		my ($locale, @languages) = @{$case};

		create_collation($node, 'postgres', $locale,
			"provider = icu, locale = '$locale'");
		check_cuts('postgres', $locale, $_) for @languages;
	}

	create_collation($node, 'postgres', 'loose',
		"provider = icu, locale = 'und-u-ks-level1-ka-shifted', deterministic = false"
	);
	check_cuts('postgres', 'loose', $_) for qw(english marks thai);

	is(bounds('en', "'abcdefghij'", 8), 'abcdefgh|abcde*', 'the usual case');
	is(bounds('th', "'กาเกม'", 9), 'กา|กา*', 'a Thai vowel leads its consonant');
	is(bounds('cs', "'abcdchxyz'", 8), 'abcdchxy|abcd*', 'Czech ch is one letter');
	is(bounds('en-u-kn', "'no 1234567890123456789'", 20),
		'no 12345678901234567|no *', 'a number is one letter');
	is(bounds('en', "'ab      c'", 6), 'ab    |ab *', 'spaces count');
	is(bounds('en', "repeat(U&'\\FFFF', 9)", 8) =~ s/.*[|]//r,
		'unknown', 'nothing short is above the last character repeated');
	is(bounds('cs', "repeat('ch', 10000000)", 8),
		'chchchch|chch*', 'a huge value');

	# The head of this value sorts below the bounds that its whole needs.
	create_collation($node, 'postgres', 'shifted',
		"provider = icu, locale = 'en-u-ka-shifted'");
	is( bounds('shifted', "'a' || repeat('-', 5000) || U&'\\FFFF\\FFFF'", 8),
		'a-------|*',
		'a bound is verified on the whole value');

	for my $case (
		[qw(LATIN1 en english)], [qw(LATIN2 cs czech)],
		[qw(KOI8R ru russian)], [qw(WIN1251 ru russian)],
		[qw(EUC_JP ja japanese)])
	{
		my ($encoding, $locale, $language) = @{$case};

		add_database($node, lc $encoding,
			"ENCODING '$encoding' LOCALE_PROVIDER icu ICU_LOCALE '$locale'");
		check_cuts(lc $encoding, 'default', $language);
	}
};

done_testing();
