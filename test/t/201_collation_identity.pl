# Identities tell orders apart, for every provider and encoding.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib "$FindBin::RealBin/../lib";

use CollationTest qw(add_database create_collation has_icu start_node);
use Test::More;

my $node = start_node('identity');
my $major = $node->safe_psql('postgres',
	"SELECT current_setting('server_version_num')::int / 10000");

sub describe
{
	my ($name, $columns, $database) = @_;
	return $node->safe_psql($database // 'postgres',
		qq{SELECT $columns FROM describe_collation('"$name"')});
}

sub identity
{
	my ($name, $database) = @_;
	return describe($name, 'identity', $database);
}

sub digested_sets
{
	my ($name, $database) = @_;
	return $node->safe_psql($database // 'postgres',
		qq{SELECT digests_agree(d, d) FROM digests('"$name"') d});
}

sub define
{
	my ($name, $options) = @_;
	return create_collation($node, 'postgres', $name, $options);
}

my $flags = 'provider, deterministic, memcmp, transitive';

define('c_alias', "locale = 'C'");
for my $name (qw(C POSIX ucs_basic default c_alias),
	$major >= 17 ? 'pg_c_utf8' : ())
{
	is(describe($name, 'deterministic, memcmp, transitive, library'),
		't|t|t|byte order', "$name compares bytes");
	is(identity($name), identity('C'), "$name has the identity of C");
	is(digested_sets($name), 0, "$name has no digests");
}

my (undef, undef, $error) = $node->psql('postgres',
	"\\set VERBOSITY sqlstate\nSELECT describe_collation(0)");
like($error, qr/42P22/, 'no collation is an error');

SKIP:
{
	skip 'the builtin provider is new in 17', 1 if $major < 17;

	add_database($node, 'builtin',
		"LOCALE_PROVIDER builtin BUILTIN_LOCALE 'C.UTF-8'");
	is(describe('default', $flags, 'builtin'), 'b|t|t|t', 'a builtin default');
}

SKIP:
{
	skip 'libc has no C.UTF-8', 2 unless define('c_utf8', "locale = 'C.UTF-8'");

	is(describe('c_utf8', $flags), 'c|t|f|t', 'C.UTF-8 is not memcmp');
	isnt(identity('c_utf8'), identity('C'), 'C.UTF-8 is not C');
}

SKIP:
{
	skip 'libc has no en_US.UTF-8 or no cs_CZ.UTF-8', 7
	  unless define('libc_en', "locale = 'en_US.UTF-8'")
	  && define('libc_cs', "locale = 'cs_CZ.UTF-8'");

	define('libc_copy', "locale = 'en_US.UTF-8'");
	add_database($node, 'libc', "LOCALE 'en_US.UTF-8'");

	is(describe('libc_en', $flags), 'c|t|f|t', 'a libc collation');
	like(describe('libc_en', 'library'), qr/^g?libc /, 'its library');
	is(digested_sets('libc_en'), 0, 'libc has no digests');
	is(identity('libc_copy'), identity('libc_en'), 'a libc copy is the same');
	isnt(identity('libc_cs'), identity('libc_en'), 'libc locales differ');
	is(describe('default', $flags, 'libc'), 'c|t|f|t', 'a libc default');
	is(identity('default', 'libc'),
		identity('libc_en'), 'a libc default is the same as its locale');
}

subtest 'ICU' => sub {
	plan skip_all => 'the server has no ICU' unless has_icu($node);

	my %variants = (
		en => "locale = 'en'",
		cs => "locale = 'cs'",
		loose => "locale = 'en', deterministic = false",
		caseless => "locale = 'en-u-ks-level2', deterministic = false",
		numeric => "locale = 'en-u-kn'",
		greek_first => "locale = 'en-u-kr-grek'");
	if ($major >= 16)
	{
		$variants{rules_a} = "locale = 'en', rules = '&z < a'";
		$variants{rules_b} = "locale = 'en', rules = '&z < b'";
	}
	define($_, "provider = icu, $variants{$_}") for keys %variants;

	my %distinct = map { identity($_) => 1 } keys %variants;
	is(scalar keys %distinct, scalar keys %variants, 'every variant differs');
	is(describe('en', $flags), 'i|t|f|t', 'a deterministic collation');
	is(describe('caseless', $flags), 'i|f|f|t', 'a nondeterministic one');
	like(
		describe('en', 'library'),
		qr/^ICU \d+\.[\d.]+ \(collator [\d.]+\)$/,
		'the library and collator versions');

	define('misversioned', "provider = icu, locale = 'en', version = '1.0'");
	my (undef, $misversioned) = $node->psql('postgres',
		"SELECT identity FROM describe_collation('misversioned')");
	is($misversioned, identity('en'), 'collversion plays no part');

	# Whether ICU contradicts itself here depends on its version.
	define('digits_last', "provider = icu, locale = 'en-u-kr-latn-digit'");
	my $consistent = $node->safe_psql(
		'postgres', q{
		SELECT bool_and(compare('digits_last', chr(a), chr(b)) =
			compare('digits_last', U&'\0E01' || U&'\0301' || chr(a), U&'\0E01\0341' || chr(b)))
		FROM generate_series(33, 126) a, generate_series(33, 126) b WHERE a <> b});
	is(describe('digits_last', 'transitive'),
		$consistent, 'a comparator that contradicts itself is noticed');
	is(digested_sets('digits_last') > 0 ? 't' : 'f',
		$consistent, 'and has no digests');

	define('czech_numeric', "provider = icu, locale = 'cs-u-kn'");
	for my $name (qw(numeric czech_numeric))
	{
		is( $node->safe_psql(
				'postgres', qq{
				SELECT transitive, intransitive_classes & (characters('aé')).classes,
					intransitive_classes & (characters('๒')).classes <> 0,
					NOT sets_cover(digests_agree(d, d), (characters('๒')).classes)
				FROM describe_collation('"$name"'), digests('"$name"') d}),
			$node->safe_psql(
				'postgres', qq{
				SELECT true, 0, wrong, wrong
				FROM (SELECT '๑๒' > '๑๐๐' COLLATE "$name") v (wrong)}),
			"$name: Thai digits are distrusted just if 12 sorts after 100");
	}

	my $icu = "LOCALE_PROVIDER icu ICU_LOCALE 'en'";
	add_database($node, 'icu', $icu);
	is(describe('default', $flags, 'icu'), 'i|t|f|t', 'an ICU default');
	is(identity('default', 'icu'),
		identity('en'), 'an ICU default is the same as its locale');

	add_database($node, 'latin1', "$icu ENCODING 'LATIN1'");
	is(describe('default', $flags, 'latin1'), 'i|t|f|t', 'ICU in LATIN1');
	isnt(identity('default', 'latin1'), identity('en'), 'encodings differ');
	is(digested_sets('default', 'latin1'), 1, 'LATIN1 digests only ASCII');

	# Giving a row another's OID stands in for the counter's wrapping around.
	my $reuse = q{
		CREATE COLLATION doomed (locale = 'C');
		CREATE COLLATION heir (provider = icu, locale = 'en');
		SELECT 'doomed'::regcollation::oid AS reused \gset
		SELECT memcmp FROM describe_collation(:reused);
		DROP COLLATION doomed;
		UPDATE pg_collation SET oid = :reused WHERE collname = 'heir';
		SELECT memcmp, (compare(:reused, 'a', 'B') < 0) = (identity = i)
		FROM describe_collation(:reused),
			(SELECT identity FROM describe_collation('en')) en (i)};
	is($node->safe_psql('postgres', $reuse),
		"t\nf|t", 'under a reused OID, the identity follows the comparator');
	is(identity('heir'), identity('en'), 'a new session sees the heir');
};

done_testing();
