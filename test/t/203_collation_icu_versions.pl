# Across real ICU releases, equal digests mean equal order.
#
# ZONEMAP_ICU_PREFIXES names three installations of one PostgreSQL major, each
# with the test module: "73=/path 75=/path 78=/path".
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib "$FindBin::RealBin/../lib";

use CollationTest qw(make_corpus record_orderings scale start_node);
use Test::More;

my %prefixes = map { split /=/, $_, 2 } split q{ },
  $ENV{ZONEMAP_ICU_PREFIXES} // q{};
plan skip_all => 'ZONEMAP_ICU_PREFIXES does not name ICU 73, 75 and 78'
  if grep { !$prefixes{$_} } 73, 75, 78;

my @locales = qw(en fr de uk lv ar el cs th ja fr-CA en-u-kn-ka-shifted);

# Pairs whose order is not the same in all three releases.
my @moved = (
	[ 'en', '\20A7', '0' ],
	[ 'en', '\20A8', 'A' ],
	[ 'en', '\2180', '0' ],
	[ 'en', '\5F6A', '\4589' ],
	[ 'en', '\1C89', '\044F' ],
	[ 'en', '\+01FAE9', '0' ],
	[ 'fr-CA', '\A7CB', 'z' ],
	[ 'ja', '\2EE0', '\4275' ],
	[ 'lv', 'ya', 'ib' ]);
my $moved = join ', ', map { "('$_->[0]', U&'$_->[1]', U&'$_->[2]')" } @moved;

my (%nodes, %identities);
for my $icu (73, 75, 78)
{
	my $node = $nodes{$icu} =
	  start_node("icu$icu", install_path => $prefixes{$icu});
	my ($library, $identity) = split /[|]/,
	  $node->safe_psql('postgres',
		q{SELECT library, identity FROM describe_collation('"en-x-icu"')});

	like($library, qr/^ICU $icu[.]/, "the server runs ICU $icu");
	$identities{$identity} = 1;

	# A long run adds every language that the oldest release knows.
	if (scale() > 1 && $icu == 73)
	{
		my %all = map { $_ => 1 } @locales, split /\n/,
		  $node->safe_psql('postgres',
			q{SELECT colllocale FROM pg_collation WHERE collname ~ '^[a-z]+-x-icu$'}
		  );
		@locales = sort keys %all;
	}

	$node->safe_psql('postgres',
		join q{},
		map { qq{CREATE COLLATION "$_" (provider = icu, locale = '$_');} }
		  @locales);
}
is(scalar keys %identities, 3, 'each release has its own identity');

my $judge = $nodes{78};

sub query
{
	my ($sql) = @_;
	return $judge->safe_psql('postgres', $sql);
}

sub copy_rows
{
	my ($from, $select, $to, $table) = @_;
	my $rows = $from->safe_psql('postgres', "COPY ($select) TO STDOUT");

	$to->safe_psql('postgres', "COPY $table FROM STDIN;\n$rows\n\\.\n");
	return;
}

make_corpus($judge, q{U&'aiyIc''1-\00E9\2019\0456\0457\0E01\0E40\0301\FFFF'});
for my $node (@nodes{ 73, 75 })
{
	$node->safe_psql('postgres',
		'CREATE TABLE corpus (mask integer, strings text[])');
	copy_rows($judge, 'TABLE corpus', $node, 'corpus');
}

query(
	q{CREATE TABLE results (icu int, locale text, digests bytea, mask int, checksum text);
	CREATE TABLE moved (icu int, locale text, a text, b text, sign int)});
for my $icu (73, 75, 78)
{
	record_orderings($nodes{$icu});
	copy_rows(
		$nodes{$icu},
		"SELECT $icu, name, digests, mask, checksum FROM observed JOIN orderings USING (name)",
		$judge, 'results');
	copy_rows(
		$nodes{$icu},
		"SELECT $icu, name, a, b, compare(collid, a, b)
		FROM (VALUES $moved) m (name, a, b) JOIN observed USING (name)",
		$judge, 'moved');
}

query(
	q{CREATE TABLE upgrades AS
	SELECT a.icu AS older, b.icu AS newer, locale, mask,
		digests_agree(a.digests, b.digests) AS agreed,
		a.checksum = b.checksum AS same_order
	FROM results a JOIN results b USING (locale, mask) WHERE a.icu < b.icu});

note query(
	q{SELECT older, newer, locale, string_agg(name, ' ' ORDER BY n) AS "sets that differ"
	FROM upgrades JOIN digest_sets USING (mask)
	WHERE agreed & mask = 0 GROUP BY 1, 2, 3 ORDER BY 3, 1, 2});

is(query('SELECT * FROM upgrades WHERE agreed & mask <> 0 AND NOT same_order'),
	q{}, 'equal digests mean equal order');
cmp_ok(query('SELECT count(*) FROM upgrades WHERE agreed & mask <> 0'),
	'>', 300, 'many digests agree');
is( query(
		q{SELECT agreed & mask, same_order FROM upgrades
		WHERE (older, newer, locale, mask) = (73, 78, 'lv', 1)}),
	'0|f',
	'Latvian reorders ASCII, and its digest shows it');

is( query(
		q{SELECT count(DISTINCT (x.a, x.b)),
			bool_or(sets_cover(agreed, (characters(x.a || x.b)).classes))
		FROM moved x JOIN moved y USING (locale, a, b) JOIN upgrades USING (locale)
		WHERE (x.icu, y.icu) = (older, newer) AND x.sign <> y.sign}),
	@moved . '|f',
	'no agreeing set covers a pair that moved');

my %samples = (
	en => 'O’Neil’s “naïve” café — £5, €6…',
	fr => 'L’œuvre « déjà » reçue à Noël',
	'fr-CA' => 'L’œuvre « déjà » reçue à Noël',
	de => '„Größere“ Übungen – für 5 €',
	uk => 'П’ять мʼяких ґудзиків, «її» № 5',
	ar => 'نص حكيم، له سر قاطع ١٢',
	el => 'Η ευφυΐα της «γλώσσας» είναι',
	cs => 'Příliš žluťoučký „kůň“ chrápe',
	th => 'เป็นมนุษย์สุดประเสริฐ ๑๒ ฿5');
for my $locale (sort keys %samples)
{
	is( query(
			"SELECT bool_and(sets_cover(agreed, (characters('$samples{$locale}')).classes))
			FROM upgrades WHERE locale = '$locale'"),
		't',
		"text in $locale keeps its bounds through every upgrade");
}

done_testing();
