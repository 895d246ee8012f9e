# Indexes that another release wrote, and faults that only zonemap_verify sees.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib "$FindBin::RealBin/../lib";

use PostgreSQL::Test::Utils;
use StoredIndex qw(meta_tail);
use Test::More;
use ZonemapTest qw(agrees edit_file index_sql relation_file sql start_node);

my $node = start_node('format');
my @tables = qw(magic version kind leaf_bound inner_bound leaf_count inner_count
  absurd_count rank);

sql($node, 'CREATE EXTENSION zonemap_test');
for my $table (@tables)
{
	sql($node,
			"ALTER SEQUENCE event_numbers RESTART; CREATE TABLE $table OF event;"
		  . "INSERT INTO $table SELECT * FROM new_events(3000); VACUUM $table;"
		  . index_sql($table));
}

# The indexes are all alike. Block 1 is the first leaf, and column 0 is n.
my %file = map { $_ => relation_file($node, "${_}_map") } @tables;
my (%bounds, %count);
@bounds{qw(kind leaf inner)} = split /\|/,
  sql($node, "SELECT * FROM field_offsets('kind_map', 0)");
@count{qw(kind leaf inner)} = split /\|/,
  sql($node, "SELECT * FROM field_offsets('kind_map', -1)");
my (undef, $tag_bounds) = split /\|/,
  sql($node, "SELECT * FROM field_offsets('kind_map', 5)");
my $has_ranks = sql($node, "SELECT count(*) FROM zonemap_collations('rank_map')");
my %block = (
	leaf => 1,
	inner => sql(
		$node, q{
		SELECT min(b) FROM generate_series(1, pg_relation_size('kind_map')::int / 8192 - 1) b
		WHERE page_level('kind_map', b) = 1}));

# Adds to the number at an offset. The template is pack's.
sub add_at
{
	my ($table, $offset, $template, $change) = @_;

	edit_file(
		$file{$table},
		sub {
			my $new = pack $template, $change + unpack "\@$offset $template";
			substr $_, $offset, length $new, $new;
		});
	return;
}

# This takes the first entry's rank away.
sql($node, q{ALTER TABLE rank SET (fillfactor = 100); UPDATE rank SET tag = 'z', pad = '' WHERE n = 1});

# Two included columns each have a registry page, if the collation has versions.
my %signature_changes = (other_order => 2, other_registry => -1);
for my $table (sort keys %signature_changes)
{
	sql($node, qq{
		CREATE TABLE $table AS SELECT n, tag, tag AS copy, pad FROM magic;
		CREATE INDEX ${table}_map ON $table USING zonemap (n) INCLUDE (tag, copy)});
	$file{$table} = relation_file($node, "${table}_map");
}

$node->stop;
add_at($_, meta_tail(slurp_file($file{$_}))->{offset} + 12, 'L', $signature_changes{$_})
  for keys %signature_changes;
add_at('rank', 8192 + $tag_bounds + 1, 'C', 1) if $has_ranks;
add_at('magic', 24, 'L', 1);
add_at('version', 28, 'L', 1000);
add_at('kind', $bounds{kind}, 'S', 1000);
for my $level (qw(leaf inner))
{
	my $page = 8192 * $block{$level};

	# The greatest key is the second word.
	add_at("${level}_bound", $page + $bounds{$level} + 8, 'Q', -1);
	add_at("${level}_count", $page + $count{$level},
		$level eq 'leaf' ? 'S' : 'Q', 1);
}
add_at('absurd_count', 8192 + $count{leaf}, 'S', 2**15);
$node->start;

sub fails
{
	my ($statement, $sqlstate, $message, $name) = @_;
	my (undef, undef, $errors) =
	  $node->psql('postgres', "\\set VERBOSITY verbose\n$statement");

	like($errors, qr/ERROR:  $sqlstate: $message.*HINT: [^\n]*REINDEX/s, $name);
	return;
}

for my $statement (
	'SELECT * FROM %s WHERE n = 1',
	'INSERT INTO %s (n) VALUES (1)',
	"SELECT zonemap_verify('%s_map')")
{
	fails(
		sprintf($statement, 'magic'), 'XX002',
		qr/zonemap index "magic_map" is corrupted at block 0\n.*magic number/,
		"a wrong magic number: $statement");
	fails(
		sprintf($statement, 'version'), '0A000',
		qr/zonemap index "version_map" has unknown format version 1003/,
		"an unknown version: $statement");
}

for my $level (qw(leaf inner))
{
	my $place = "is corrupted at block $block{$level}";

	fails(
		"SELECT zonemap_verify('${level}_bound_map')", 'XX002',
		qr/zonemap index "${level}_bound_map" $place, column "n"\n.*does not cover/,
		"a wrong $level bound");
	fails(
		"SELECT zonemap_verify('${level}_count_map')", 'XX002',
		qr/zonemap index "${level}_count_map" $place\n.*wrong row count/,
		"a wrong $level count");
}

fails(
	'SET enable_seqscan = off; SET zonemap.enable_locator = off; SET zonemap.enable_rollups = off;'
	  . 'SELECT count(*) FROM absurd_count WHERE n < 100',
	'XX002',
	qr/zonemap index contains a damaged summary(?=.*block 1 of zonemap index "absurd_count_map")/s,
	'a query refuses more rows than a zone can hold');

fails(
	"SELECT zonemap_verify('rank_map')", 'XX002',
	qr/zonemap index "rank_map" is corrupted at block 1, column "tag"\n.*out of order/,
	'a wrong rank') if $has_ranks;

agrees($node, 'kind', 'an unknown kind is passed over');
like(
	sql($node, q{SELECT by_node($$SELECT n FROM kind WHERE tag = '00000500'$$)}),
	qr/^1 rows; Zonemap Scan read 1 of/,
	'the other fields still prune');
fails($_, '0A000', qr/cannot update zonemap index "kind_map"/,
	"an unknown kind: $_")
  for 'INSERT INTO kind (n) VALUES (1)', 'UPDATE kind SET n = 0 WHERE n = 1',
  "SELECT zonemap_refresh('kind_map')";
sql($node, 'DELETE FROM kind WHERE n % 500 = 1; VACUUM (ANALYZE, INDEX_CLEANUP on) kind');
like(sql($node, "SELECT states('kind_map')"),
	qr/ sealed, \d+ unsealed/, 'VACUUM breaks the seals that it cannot renew');
agrees($node, 'kind', 'and the answers stay right');

for my $table (sort keys %signature_changes)
{
	my $query = "SELECT by_node(\$\$SELECT n FROM $table WHERE %s < '00000005'\$\$)";

	sql($node, "INSERT INTO $table VALUES (0, '0', '0'); VACUUM $table");
	like(sql($node, sprintf $query, 'tag'), qr/^5 rows; (?!Zonemap Scan read \d of)/,
		"$table: a column with a wrong signature is set aside");
	like(sql($node, sprintf $query, 'copy'), qr/^5 rows; Zonemap Scan/,
		"$table: the next one still answers");
}

for my $table (@tables)
{
	sql($node,
		"REINDEX INDEX ${table}_map; INSERT INTO $table (n) VALUES (1)");
	agrees($node, $table, "REINDEX repairs $table");
}

done_testing();
