# Shared by the tests of src/collation, and of indexes on collated text.
#
# ZONEMAP_SEED picks other random data, and ZONEMAP_SCALE multiplies its amount.
package CollationTest;

use strict;
use warnings FATAL => 'all';

use Exporter 'import';
use File::Basename qw(dirname);
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

our @EXPORT_OK = qw(
  add_database create_collation has_icu literal load_zonemap make_corpus move_node
  pick record_orderings scale seed_sql start_node words_agree);

my $seed = $ENV{ZONEMAP_SEED} // 1;

sub scale { return $ENV{ZONEMAP_SCALE} // 1; }

# Makes random() repeat itself in the rest of a session.
sub seed_sql { return "DO 'BEGIN PERFORM setseed(sin($seed)); END';"; }

sub pick
{
	my @choices = @_;
	return $choices[ rand @choices ];
}

sub literal
{
	my ($text) = @_;
	return q{'} . ($text =~ s/'/''/gr) . q{'};
}

# A UTF8 server with the test module. The options are those of a new cluster.
sub start_node
{
	my ($name, %options) = @_;
	my $node = PostgreSQL::Test::Cluster->new($name, %options);

	note "seed $seed, scale " . scale();
	$node->init(extra => [ '--encoding=UTF8', '--no-locale' ]);
	$node->append_conf('postgresql.conf',
		"autovacuum = off\njit = off\nlog_statement = none\nclient_encoding = UTF8");
	$node->start;
	$node->safe_psql('postgres', 'CREATE EXTENSION zonemap_collation_test');

	# Not before now: the choice of a port draws on the same generator.
	srand $seed;
	return $node;
}

# Restarts a server's data directory under another installation, as a new node.
sub move_node
{
	my ($node, $name, $install_path) = @_;
	my $next = PostgreSQL::Test::Cluster->new($name, install_path => $install_path);

	$node->stop;
	rename $node->data_dir, $next->data_dir or die "could not move the cluster: $!";
	$next->append_conf('postgresql.conf', 'port = ' . $next->port);
	$next->start;
	return $next;
}

sub has_icu
{
	my ($node) = @_;
	return $node->safe_psql('postgres',
		"SELECT count(*) FROM pg_collation WHERE collname = 'und-x-icu'") > 0;
}

# Returns false if the server refuses, as it does when a locale is missing.
sub create_collation
{
	my ($node, $database, $name, $options) = @_;
	my ($status) =
	  $node->psql($database, qq{CREATE COLLATION "$name" ($options)});
	return $status == 0;
}

# Likewise.
sub add_database
{
	my ($node, $name, $options) = @_;
	my ($status) = $node->psql('postgres',
		"CREATE DATABASE $name TEMPLATE template0 $options");

	return 0 if $status != 0;
	$node->safe_psql($name, 'CREATE EXTENSION zonemap_collation_test');
	return 1;
}

# Gives a database the extension, the regression tests' helpers and words.sql.
sub load_zonemap
{
	my ($node, $database) = @_;
	my $root = dirname(__FILE__) . '/../..';

	$node->safe_psql($database, join "\n",
		map { slurp_file("$root/$_") } qw(sql/setup.sql test/lib/words.sql));
	return;
}

# A test that check_words() finds nothing wrong.
sub words_agree
{
	my ($node, $database, $table, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	my (undef, undef, $errors) = $node->psql($database,
		"SET client_min_messages = error; SELECT check_words('$table')");
	return is($errors, q{}, $name);
}

# Fills the table "corpus" with strings for each digested set.
# Unrelated strings differ at the first letter, which tests little, so
# most are in families that are made of the same few characters. The "focus"
# characters of a set appear in every combination of up to three.
sub make_corpus
{
	my ($node, $focus) = @_;
	my $families = 100 * scale();

	$node->safe_psql(
		'postgres', seed_sql() . qq{
		CREATE TABLE classified AS
			SELECT chr(i) AS c, (characters(chr(i))).classes
			FROM generate_series(1, 65535) i
			WHERE i NOT BETWEEN 55296 AND 57343;

		CREATE FUNCTION any_of(choices text[]) RETURNS text LANGUAGE sql
			RETURN choices[1 + floor(random() * cardinality(choices))];

		CREATE FUNCTION strings_in(mask integer) RETURNS text[] LANGUAGE plpgsql AS \$\$
		DECLARE
			alphabet text[] := ARRAY(
				SELECT c FROM classified WHERE sets_cover(mask, classes)
				ORDER BY c COLLATE "und-x-icu");
			focus text[] := ARRAY(
				SELECT c FROM string_to_table($focus, NULL) c WHERE c = ANY (alphabet));
			strings text[];
			few text[];
			word text;
			near integer;
		BEGIN
			strings := ARRAY(
				SELECT c FROM unnest(alphabet) c
				WHERE random() * cardinality(alphabet) < 1500
				UNION ALL
				SELECT chr(a) || chr(b)
				FROM generate_series(97, 122) a, generate_series(97, 122) b
				UNION ALL
				SELECT a || b || c
				FROM unnest(focus) a, unnest(focus) b, unnest(focus || ''::text) c
				WHERE c = '' OR random() * cardinality(focus) ^ 3 < 1500);
			FOR family IN 1 .. $families LOOP
				near := 1 + floor(random() * cardinality(alphabet));
				few := alphabet[near : near + 2] || any_of(alphabet) || any_of(focus);
				FOR member IN 1 .. 10 LOOP
					word := '';
					FOR place IN 0 .. 1 + floor(random() * 3) LOOP
						word := word || any_of(few);
					END LOOP;
					strings := strings || word;
				END LOOP;
			END LOOP;
			RETURN strings;
		END \$\$;

		CREATE TABLE corpus AS SELECT mask, strings_in(mask) AS strings FROM digest_sets;
	});
	return;
}

# Fills the table "observed" with the digests of each collation in the public
# schema, and "orderings" with a checksum of how it sorts each set's strings.
sub record_orderings
{
	my ($node) = @_;

	$node->safe_psql(
		'postgres', q{
		CREATE TABLE observed AS
			SELECT oid AS collid, collname::text AS name, digests(oid)
			FROM pg_collation WHERE collnamespace = 'public'::regnamespace;
		CREATE TABLE orderings AS
			SELECT name, mask, md5(ordering(collid, strings)::text) AS checksum
			FROM observed, corpus;
	});
	return;
}

1;
