# A zonemap library that is linked with another ICU than the server's, or with
# none, uses and writes no ICU bounds, warns once, and fails no statement.
#
# ZONEMAP_ICU_PREFIXES is as in 222_icu_upgrade.pl. ZONEMAP_LIBRARY_WITHOUT_ICU
# is the path of a library for the same PostgreSQL major.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib "$FindBin::RealBin/../lib";

use CollationTest qw(load_zonemap move_node start_node words_agree);
use Test::More;

my %prefixes = map { split /=/, $_, 2 } split q{ },
  $ENV{ZONEMAP_ICU_PREFIXES} // q{};
plan skip_all => 'ZONEMAP_ICU_PREFIXES does not name ICU 73, 75 and 78'
  if grep { !$prefixes{$_} } 73, 75, 78;
plan skip_all => 'ZONEMAP_LIBRARY_WITHOUT_ICU is not set'
  unless $ENV{ZONEMAP_LIBRARY_WITHOUT_ICU};

my %libraries = map { ("with ICU $_" => "$prefixes{$_}/lib/zonemap.so") } keys %prefixes;
$libraries{'without ICU'} = $ENV{ZONEMAP_LIBRARY_WITHOUT_ICU};

my $node = start_node('icu73', install_path => $prefixes{73});

# Returns the output, then the warnings and errors.
sub attempt
{
	my ($sql) = @_;
	my (undef, $output, $messages) = $node->psql('postgres', $sql);
	return ($output, $messages);
}

sub query
{
	my ($sql) = @_;
	return $node->safe_psql('postgres', "SET client_min_messages = error; $sql");
}

# New sessions load this library in place of the installed one.
sub use_library
{
	my ($built) = @_;
	query("UPDATE pg_proc SET probin = '$libraries{$built}' WHERE probin ~ '/zonemap([.]so)?\$'");
	return;
}

# A test that each query gives a sequential scan's answer, with the index preferred.
sub answers_agree
{
	my ($name) = @_;
	my (undef, $errors) = attempt(
		q{SET client_min_messages = error;
		SELECT zonemap_verify('lv_map');
		SELECT by_node(query), by_bitmap(query) FROM unnest(ARRAY[
			$$SELECT n FROM lv WHERE w >= 'y' AND w < 'j'$$, $$SELECT n FROM lv WHERE w > 'j'$$,
			$$SELECT n FROM lv WHERE w < 'ja'$$, $$SELECT n FROM lv WHERE w IN ('yab', 'iay', 'zayy')$$,
			'SELECT w FROM lv ORDER BY w DESC LIMIT 400', 'SELECT min(w), max(w) FROM lv']) query});
	return is($errors, q{}, $name);
}

sub check_mismatch
{
	my ($icu, $built) = @_;
	my $name = "ICU $icu, zonemap built $built";
	my $registered = q{SELECT count(version_id), sum(zones_current) FROM zonemap_collations('lv_map')};
	my $before = query($registered);

	use_library($built);
	my (undef, $messages) = attempt(
		q{SELECT count(*) FROM lv WHERE w = 'yab';
		SELECT count(*) FROM en WHERE w = 'yab';
		SET debug_parallel_query = on;
		SET enable_seqscan = off;
		SELECT count(w) FROM en WHERE n = 5;});
	like($messages, qr/not built with the server's ICU.*built \Q$built\E.*Rebuild zonemap/s,
		"$name: a session is told to rebuild it");
	is(scalar(() = $messages =~ /WARNING|ERROR/g), 1, 'once, for all collations and workers');
	is( query(q{SELECT library_version, zones_current + zones_reused
			FROM zonemap_collations('lv_map') WHERE running}),
		'ICU of unknown version|0', 'no bounds are trusted');
	like(query(q{SELECT problem, remedy IS NULL FROM zonemap_health WHERE index_name = 'lv_map'::regclass}),
		qr/the server's ICU library.*[|]t$/, 'and so is the reader of zonemap_health');
	answers_agree('reads are right');
	like(query(q{SELECT by_node('SELECT w FROM en WHERE n = 5')}),
		qr/^1 rows; Zonemap Scan read 1 of/, 'other columns still prune');

	query('VACUUM lv');
	is(query($registered), $before, 'VACUUM registers no version, and keeps the bounds of others');

	(undef, $messages) = attempt(
		q{SET client_min_messages = error;
		DELETE FROM lv WHERE n % 7 = (SELECT max(n) % 7 FROM lv) AND w < 'k';
		VACUUM lv;
		INSERT INTO lv (w) SELECT w || repeat('y', n % 50) FROM lv WHERE n % 23 = 0;
		UPDATE lv SET w = 'i' || w WHERE n % 301 = 0;
		VACUUM ANALYZE lv;
		SELECT zonemap_refresh('lv_map');
		SELECT count(*) FROM zonemap_advise('lv');
		REINDEX INDEX en_map;});
	is($messages, q{}, 'writes, maintenance and a build work');
	is(query("SELECT versions('en')"), 'new* unusable', 'the build writes no bounds');
	answers_agree('reads are right after the writes');

	use_library("with ICU $icu");
	is((attempt(q{SELECT count(*) FROM lv WHERE w = 'yab'}))[1],
		q{}, 'a rebuilt library does not warn');
	words_agree($node, 'postgres', $_, "and is right at once on $_") for qw(lv en);
	query('VACUUM lv, en');
	like(query("SELECT versions('$_')"), qr/[*] current(,|$)/, "VACUUM gives every zone of $_ bounds")
	  for qw(lv en);
	return;
}

# Later releases move the Latvian y, which makes these bounds of ICU 73 wrong.
load_zonemap($node, 'postgres');
query(
	q{CALL create_words('lv', 'text COLLATE "lv-x-icu"', class => 'text_minmax_ops (collation_versions = 3)');
	CALL create_words('en', 'text COLLATE "en-x-icu"', class => ', n');
	VACUUM ANALYZE;});

# The server's own warnings about collation versions would hide ours.
query('UPDATE pg_collation SET collversion = NULL');

$node = move_node($node, 'icu75', $prefixes{75});
check_mismatch(75, 'with ICU 73');
check_mismatch(75, 'with ICU 78');

use_library('with ICU 78');
$node = move_node($node, 'icu78', $prefixes{78});
check_mismatch(78, 'with ICU 75');
check_mismatch(78, 'without ICU');

done_testing();
