# One data directory under real ICU 73, 75 and 78 and back, and a standby that
# runs another ICU than its primary.
#
# ZONEMAP_ICU_PREFIXES names three installations of one PostgreSQL major, each
# with the extension: "73=/path 75=/path 78=/path".
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib "$FindBin::RealBin/../lib";

use CollationTest qw(load_zonemap move_node start_node words_agree);
use PostgreSQL::Test::Cluster;
use Test::More;

my %prefixes = map { split /=/, $_, 2 } split q{ },
  $ENV{ZONEMAP_ICU_PREFIXES} // q{};
plan skip_all => 'ZONEMAP_ICU_PREFIXES does not name ICU 73, 75 and 78'
  if grep { !$prefixes{$_} } 73, 75, 78;

# Latvian moves the letter y, so English words serve to show it.
my %word_lists = (
	en => 'american-english',
	fr => 'french',
	de => 'ngerman',
	uk => 'ukrainian',
	lv => 'american-english');
my @stable = qw(en fr de uk);
my @tables = (@stable, 'lv', 'symbols');
plan skip_all => 'a word list is missing from /usr/share/dict'
  if grep { !-r "/usr/share/dict/$_" } values %word_lists;

my $node = start_node('icu73', install_path => $prefixes{73});
my $moves = 0;

sub query
{
	my ($sql, $server) = @_;
	return ($server // $node)->safe_psql('postgres', $sql);
}

sub reopen_under
{
	my ($icu) = @_;

	$node = move_node($node, 'move' . ++$moves . "_icu$icu", $prefixes{$icu});
	like(
		query("SELECT library_version FROM zonemap_collations('en_map') WHERE running"),
		qr/^ICU $icu[.]/, "the server runs ICU $icu");
	return;
}

sub all_agree
{
	my ($server, $name) = @_;
	words_agree($server, 'postgres', $_, "$name: $_") for @tables;
	return;
}

sub lookups
{
	my ($table, $server) = @_;
	return query("SELECT * FROM lookups('$table')", $server);
}

# Copies words to the end of a table, and into the holes that deletes left.
sub write_and_vacuum
{
	my ($icu) = @_;

	query(
		"INSERT INTO $_ (w) SELECT w || 'y' FROM $_ WHERE n % 150 = $icu ORDER BY w;
		UPDATE $_ SET w = 'i' || w WHERE n % 1500 = $icu;
		DELETE FROM $_ WHERE n % 500 = $icu;") for @tables;
	all_agree($node, "after writes under $icu");
	query('VACUUM ' . join ', ', @tables);
	all_agree($node, "after VACUUM under $icu");
	like(query("SELECT versions('$_')"), qr/[*] current(,|$)/, "every zone of $_ has bounds of $icu")
	  for @tables;
	return;
}

load_zonemap($node, 'postgres');
query('ALTER DATABASE postgres SET client_min_messages = error');
for my $locale (sort keys %word_lists)
{
	query(
		qq{CREATE TEMP TABLE list (word text);
		COPY list FROM '/usr/share/dict/$word_lists{$locale}';
		SELECT count(*) / 4000 AS step FROM list \\gset
		DELETE FROM list WHERE hashtext(word) % :step <> 0;
		CALL create_words('$locale', 'text COLLATE "$locale-x-icu"', 'TABLE list',
			'text_minmax_ops (collation_versions = 3)');});
}

# Currency signs and ideographs that these releases move, among ordinary words.
query(
	q{CALL create_words('symbols', 'text COLLATE "en-x-icu"', $$
		SELECT sign || n FROM string_to_table(U&'\20A7\20A8\2180\5F6A\4589\7EA2\7DA0$0AQSz', NULL) sign,
			generate_series(1, 150) n$$);
	CREATE TABLE lv_btree AS TABLE lv;
	CREATE TABLE symbols_btree AS TABLE symbols;
	CREATE INDEX ON lv_btree (w);
	CREATE INDEX ON symbols_btree (w);
	CREATE TABLE key_btree AS SELECT DISTINCT w FROM lv;
	CREATE TABLE key_zonemap AS TABLE key_btree;
	ALTER TABLE key_btree ADD UNIQUE (w);
	ALTER TABLE key_zonemap ADD CONSTRAINT key_map EXCLUDE USING zonemap_unique (w WITH =);
	VACUUM ANALYZE;});

# Offers a table each of its keys again, and counts those that it takes.
sub duplicates_taken
{
	my ($table) = @_;

	return query(
		"WITH taken AS (INSERT INTO $table TABLE $table ON CONFLICT DO NOTHING RETURNING w)
		SELECT count(*) FROM taken");
}

my %before = map { $_ => lookups($_) } @stable;
like($before{$_}, qr/^1[.]\d+[|]0[.]00$/, "a lookup in $_ reads about one zone") for @stable;
is(query("SELECT lost_words('lv_btree'), lost_words('symbols_btree')"),
	'0|0', 'the B-trees start out right');
is(duplicates_taken('key_btree'), 0, 'and keep a key unique');

reopen_under(78);
cmp_ok(query("SELECT lost_words('${_}_btree')"), '>', 0, "a B-tree on $_ loses rows")
  for qw(lv symbols);
cmp_ok(duplicates_taken('key_btree'), '>', 0, 'a unique B-tree lets duplicates in');
is(duplicates_taken('key_zonemap'), 0, 'a zonemap_unique lets none in');
query(q{INSERT INTO key_zonemap SELECT 'y' || w || '!' FROM key_zonemap});
all_agree($node, 'with no maintenance');
for my $table (@stable)
{
	is(lookups($table), $before{$table}, "$table prunes as it did");
	is(query("SELECT versions('$table')"), '1 current, new* reused', 'by the old bounds');
}
is(query("SELECT versions('lv')"), '1 current, new* unusable', 'Latvian reuses nothing');
is(query("SELECT versions('symbols')"), '1 current, new* reused unusable',
	'only the zones of moved characters are lost');

my $health = q{SELECT stale_collations, problem, remedy FROM zonemap_health WHERE index_name::text = };
like(query("$health 'lv_map'"), qr/^\{".+: ICU 78.*, after ICU 73.*"\}[|]A collation has changed, and 100% .*[|]VACUUM .*lv;$/,
	'zonemap_health names the versions that cost pruning');
like(query("$health 'en_map'"), qr/^\{\}[|]/, 'and none whose bounds are reused');

reopen_under(75);
all_agree($node, 'on opening under 75');
write_and_vacuum(75);

reopen_under(78);
write_and_vacuum(78);

$node->append_conf('postgresql.conf', "wal_level = replica\nmax_wal_senders = 4");
$node->restart;
$node->backup('base');
my $standby = PostgreSQL::Test::Cluster->new('standby', install_path => $prefixes{73});
$standby->init_from_backup($node, 'base', has_streaming => 1);
$standby->start;

sub catch_up
{
	$node->wait_for_catchup($standby, 'replay', $node->lsn('insert'));
	return;
}

catch_up();
all_agree($standby, 'on a standby under 73');
my $zones = query("SELECT count(*) FROM zonemap_zones('lv_map')");
cmp_ok((split /[|]/, lookups('lv', $_))[0], '<', $zones / 5, 'Latvian prunes on ' . $_->name)
  for $node, $standby;

# The standby cannot register its version, and so compares digests for itself.
query(
	q{SELECT zonemap_drop_collation_version(i, 1) FROM unnest('{en_map, lv_map}'::regclass[]) i;
	INSERT INTO lv (w) SELECT w FROM lv WHERE w ~ '^[iy]';
	INSERT INTO symbols (w) SELECT w FROM symbols WHERE n % 10 = 0;});
catch_up();
all_agree($standby, 'on the standby after writes');
like(query("SELECT versions('en')", $standby), qr/new[*] reused$/, 'the standby reuses bounds of 78');
query('VACUUM');
catch_up();
all_agree($standby, 'on the standby after VACUUM');
$standby->stop;

reopen_under(73);
all_agree($node, 'back under 73');
is(duplicates_taken('key_zonemap'), 0, 'keys that were written under either ICU stay unique');
is(query("SELECT zonemap_verify('key_map')"), q{}, 'and their index verifies');
write_and_vacuum(73);

done_testing();
