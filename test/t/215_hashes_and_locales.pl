# Keys whose hashes depend on a locale: no row is lost and no duplicate admitted when that changes.
#
# The catalogs are made to name another locale, which to the index is as an upgrade of the library.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib "$FindBin::RealBin/../lib";

use Test::More;
use ZonemapTest qw(sql start_node);

my $node = start_node('hashes', 'client_min_messages = warning');

plan skip_all => 'the server has no ICU'
  unless sql($node, q{SELECT count(*) FROM pg_collation WHERE collname = 'en-x-icu'});

my $locale = $node->pg_version >= 17 ? 'locale' : 'iculocale';

sql($node, q{CREATE DATABASE words TEMPLATE template0 LOCALE_PROVIDER icu ICU_LOCALE 'en'});
$node->command_ok([ 'psql', '-Xq', '--dbname=words', '--file', "$FindBin::RealBin/../../sql/setup.sql" ], 'the helpers load');

sub words { return $node->safe_psql('words', shift); }

sub speak
{
	my ($language) = @_;
	return sql($node, "UPDATE pg_database SET dat$locale = '$language' WHERE datname = 'words'");
}

sub lookup
{
	my ($where) = @_;
	return words("SELECT count(*), served(3, \$\$SELECT n FROM users WHERE $where\$\$),
		by_node(\$\$SELECT n FROM users WHERE $where\$\$) <> '' FROM users WHERE $where");
}

sub problems { return words('SELECT index_name FROM zonemap_health WHERE remedy ~ \'^REINDEX\' ORDER BY index_name::text'); }

my $quickly = '1|Scan by locator; at most 3 pages|t';

words(q{
	CREATE EXTENSION citext;
	SELECT zonemap_add_type('citext');
	CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
	CREATE TABLE users (n int, name citext, bytewise citext COLLATE "C", town text COLLATE loose, code name COLLATE loose,
		towns text[] COLLATE loose) WITH (fillfactor = 30);
	INSERT INTO users SELECT x, 'IRIS' || x, 'IRIS' || 10000 + g, 'Évora' || x, 'Évora' || x, ARRAY['Évora' || x]
	FROM generate_series(1, 3000) g, mod(g * 7919, 3001) x;
	CREATE INDEX by_name ON users USING zonemap (name);
	CREATE INDEX by_bounds ON users USING zonemap (bytewise) WITH (locator = off, pages_per_zone = 1);
	CREATE TABLE guests WITH (fillfactor = 30) AS SELECT n, bytewise FROM users;
	CREATE INDEX by_included ON guests USING zonemap (n) INCLUDE (bytewise) WITH (pages_per_zone = 1);
	CREATE INDEX by_town ON users USING zonemap (town);
	CREATE INDEX by_code ON users USING zonemap (code);
	CREATE INDEX by_towns ON users USING zonemap (towns);
	CREATE TABLE logins (name citext, CONSTRAINT logins_key EXCLUDE USING zonemap_unique (name WITH =));
	INSERT INTO logins VALUES ('IRIS'), ('ÉMILE');
	VACUUM ANALYZE users;});

is(lookup($_), $quickly, "the locator finds $_")
  for q{name = 'iris7'}, q{town = 'éVORA7'}, q{town = 'éVORA7'::name COLLATE loose}, q{code = 'éVORA7'::text}, q{towns = '{éVORA7}'};
is(lookup(q{bytewise = 'iris10007'}), '1|Scan by zones; at most 3 pages|t', 'the zones have bounds of citext in byte order');
like(words(q{SELECT error_of($$INSERT INTO logins VALUES ('émile')$$)}), qr/^23P01 /, 'a key ignores case');
like(words("SELECT error_of('ALTER TABLE users ADD EXCLUDE USING zonemap_unique ($_ WITH =)')"),
	qr/^0A000 column "$_" cannot be in the key/, "a key on $_, whose collation is not deterministic, is refused")
  for qw(town towns);

my $dump = $node->basedir . '/dump';
sql($node, 'CREATE DATABASE restored');
$node->command_ok([ 'pg_dump', '--format=custom', "--file=$dump", 'words' ], 'dump');
$node->command_ok([ 'pg_restore', '--exit-on-error', '--dbname=restored', $dump ], 'restore');
like($node->safe_psql('restored', q{SELECT error_of($$INSERT INTO logins VALUES ('iris')$$)}),
	qr/^23P01 /, 'a restored key has the classes of the added type');

speak('de');
is(lookup(q{name = 'iris7'}), $quickly, 'a locale with the same cases changes nothing');
is(problems(), q{}, 'and calls for no rebuild');

# In Turkish, the lower case of I has no dot.
speak('tr');
like(lookup($_), qr/^1[|](?!.*locator)/, "with other cases, $_ is still found") for q{name = 'ırıs7'}, q{bytewise = 'ırıs10007'};
like(words("SELECT error_of(\$\$INSERT INTO logins VALUES ('ırıs') $_\$\$)"), qr/^55000 .* until it is rebuilt/, "a key takes no row $_")
  for q{}, 'ON CONFLICT DO NOTHING';
is(words(q{SELECT count(*) FROM logins WHERE name = 'ırıs'}), 1, 'but its table can be read');
like(words(q{SELECT by_node($$SELECT n FROM guests WHERE bytewise = 'ırıs10007'$$)}), qr/^1 rows/, 'and so is an included value');
is(problems(), "by_bounds\nby_included\nby_name\nlogins_key", 'the health view names those indexes');

speak('en');
is(lookup(q{name = 'iris7'}), $quickly, 'the locator is used again with the old cases');
speak('tr');
words(q{INSERT INTO users (name, bytewise) VALUES ('IVY', 'IVY')});
speak('en');
like(lookup($_), qr/^1[|](?!.*locator)/, "but not after a write with the new ones: $_") for q{name = 'ivy'}, q{bytewise = 'ivy'};
is(problems(), "by_bounds\nby_name", 'so the written indexes need a rebuild');

speak('tr');
words('REINDEX TABLE users; REINDEX TABLE guests; REINDEX TABLE logins');
is(lookup(q{name = 'ırıs7'}), $quickly, 'REINDEX brings the locator back');
like(words(q{SELECT error_of($$INSERT INTO logins VALUES ('ırıs')$$)}), qr/^23P01 /, 'and the key');

# The collation comes to ignore accents too.
words("UPDATE pg_collation SET coll$locale = 'und-u-ks-level1' WHERE collname = 'loose'");
like(lookup($_), qr/^1[|](?!.*locator)/, "under another collation, $_ is found") for q{town = 'evora7'}, q{towns = '{evora7}'};
is(words(q{DELETE FROM users WHERE n % 9 = 0; VACUUM users; SELECT zonemap_verify('by_town')}), q{}, 'VACUUM goes on without the locator');
words('REINDEX TABLE users');
is(lookup(q{town = 'evora7'}), $quickly, 'until REINDEX');
is(problems(), q{}, 'and then nothing is amiss');

done_testing();
