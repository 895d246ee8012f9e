# Among tailorings of one ICU, equal digests mean equal order.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib "$FindBin::RealBin/../lib";

use CollationTest qw(has_icu literal make_corpus pick record_orderings scale start_node);
use Test::More;

my $node = start_node('tailorings');
plan skip_all => 'the server has no ICU' unless has_icu($node);

sub query
{
	my ($sql) = @_;
	return $node->safe_psql('postgres', $sql);
}

# Few characters, so that tailorings often differ only in subtle ways.
my @letters = (qw(a b c A B a b c é α я ก), "\xCC\x81");
make_corpus($node, q{U&'abcAB-12\00E9\03B1\044F\0E01\0E40\0E4C\0301\0323\FFFF'});

my %collations = map { $_ => "locale = '$_'" } qw(
  und en fr-CA cs da th uk en-u-kn en-u-kf-upper en-u-ka-shifted
  en-u-ka-shifted-kv-space en-u-ks-level2 en-u-ks-level4 en-u-kr-grek
  en-u-kr-grek-cyrl de-u-co-phonebk);
$collations{loose} = "locale = 'en', deterministic = false";

sub random_text
{
	return join q{}, map { pick(@letters) } 1 .. pick(1, 1, 1, 2, 2, 3);
}

sub random_rule
{
	my $context = rand() < 0.15 ? pick(@letters) . q{|} : q{};
	my $expansion = rand() < 0.15 ? q{/} . pick(@letters) : q{};

	return join q{ }, q{&}, random_text(), pick(qw(< < << <<< =)),
	  $context . random_text() . $expansion;
}

# The two of a pair order single characters alike, and longer strings not.
my @lookalikes = (
	[ '&b < ca', '&b < cb' ],
	[ '&A << b <<< B', '&A < b <<< B' ],
	[ '&c <<< a|b', '&c <<< c|b' ],
	[ '&ab <<< c', '&aa <<< c' ],
	[ '[alternate shifted] &z < 漢์', '[alternate shifted] &z < 漢ก' ],
	[ '&z < ab &y < ca &x < a|b', '&z < ab &y < ca &0 < a|b' ]);

my $has_rules = query("SELECT current_setting('server_version_num')") >= 160000;
if ($has_rules)
{
	my @rules = map { @{$_} } @lookalikes;

	for (1 .. 20 * scale())
	{
		my $shared = pick(
			(q{}) x 4,
			'[alternate shifted]',
			'[backwards 2]', '[caseFirst upper]', '[caseLevel on]',
			'[numericOrdering on]', '[normalization on]', '[reorder Cyrl]')
		  . random_rule();
		push @rules, $shared, "$shared " . random_rule();
	}
	$collations{"rules$_"} = "locale = 'und', rules = " . literal($rules[$_])
	  for 0 .. $#rules;
}

# ICU rejects some random rules.
$node->psql(
	'postgres',
	join(q{},
		map { qq{CREATE COLLATION "$_" (provider = icu, $collations{$_});\n} }
		sort keys %collations),
	on_error_stop => 0,
	stderr => \my $rejections);
cmp_ok(
	query(
		"SELECT count(*) FROM pg_collation WHERE collnamespace = 'public'::regnamespace"
	),
	'>',
	0.8 * keys %collations,
	'most tailorings are accepted') or diag $rejections;

record_orderings($node);
query(
	q{CREATE TABLE pairs AS
	SELECT a.name AS a, b.name AS b, s.name AS set,
		digests_agree(a.digests, b.digests) & s.mask <> 0 AS same_digest,
		x.checksum = y.checksum AS same_order
	FROM observed a JOIN orderings x USING (name) JOIN digest_sets s USING (mask),
		observed b JOIN orderings y USING (name)
	WHERE a.name <> b.name AND y.mask = s.mask});

is( query(
		'SELECT a, b, set FROM pairs WHERE same_digest AND NOT same_order LIMIT 20'
	),
	q{},
	'equal digests mean equal order');

my ($agreeing, $reordered) = split /[|]/, query(
	'SELECT count(*) FILTER (WHERE same_digest), count(*) FILTER (WHERE NOT same_order) FROM pairs'
);
note "$agreeing pairs agree, $reordered are ordered differently";
cmp_ok($agreeing, '>', $has_rules ? 200 : 30, 'many digests agree');
cmp_ok($reordered, '>', 1000, 'the strings tell many orders apart');

sub verdict
{
	my ($one, $other, $set) = @_;
	return query(
		"SELECT same_digest, same_order FROM pairs WHERE (a, b, set) = ('$one', '$other', '$set')"
	);
}

is(verdict('und', 'en', 'latin_wide'), 't|t', 'English is the root order');
is(verdict('en', 'cs', 'ascii'), 'f|f', 'Czech has a contraction in ASCII');
is(verdict('en', 'de-u-co-phonebk', 'ascii'),
	't|t', 'a tailoring outside a set does not change its digest');
is(verdict('en', 'de-u-co-phonebk', 'latin1'), 'f|f', 'one inside does');
is(verdict('en', 'loose', 'ascii'), 'f|f', 'breaking ties is part of the order');
for my $i ($has_rules ? 0 .. $#lookalikes : ())
{
	is(verdict('rules' . 2 * $i, 'rules' . (2 * $i + 1), 'thai'),
		'f|f', "$lookalikes[$i][0] is not $lookalikes[$i][1]");
}

is( query(
		"SELECT digests_agree(digests, digests) FROM observed WHERE name = 'en-u-ks-level4'"
	),
	0,
	'there are no digests above tertiary strength');
is( query(
		"SELECT digests_agree(d, d) FROM observed, set_byte(digests, 0, 99) d WHERE name = 'en'"
	),
	0,
	'digests of another format agree with nothing');

# Indexes on disk hold these. A change to them needs a new format number.
is( query("SELECT md5(substr(digests, 9, 32)) FROM observed WHERE name = 'en'"),
	'af6868d57780624307b0a34d4607a6c1',
	'the digest of English ASCII is stable');

sub covered
{
	my ($sets, $text) = @_;
	return query(
		"SELECT sets_cover(coalesce(bit_or(mask), 0), (characters($text)).classes)
		FROM digest_sets WHERE name ~ '^($sets)\$'");
}

is(covered('greek|cyrillic', "'aя'"), 't', 'one set covers a string');
is(covered('greek|cyrillic', "'αя'"), 'f', 'two sets do not add up');
is(covered('ascii', "U&'a\\FFFF'"), 't', 'every set covers U+FFFF');
is(covered('none', "U&'\\FFFF'"), 'f', 'no sets cover nothing');
is(covered('.*', "'漢'"), 'f', 'no set covers ideographs');

done_testing();
