# citext takes text's operator classes by coercion, but has an equality of its own.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib "$FindBin::RealBin/../lib";

use Test::More;
use ZonemapTest qw(sql start_node);

my $node = start_node('borrowed');
my $has_unique = $node->pg_version >= 18;
my $refusal = qr/^0A000 zonemap index "\w+" cannot enforce this key \(with a hint\)$/;

sql($node, q{
	CREATE EXTENSION citext;
	CREATE DOMAIN address AS citext;
	CREATE DOMAIN work_address AS address;
	CREATE TABLE members (id int, email citext, work work_address, aliases citext[], code varchar(9), plain text);
	INSERT INTO members SELECT g, 'User' || g, 'User' || g, NULL, g, g FROM generate_series(1, 20000) g;
	CREATE TABLE parted (LIKE members) PARTITION BY HASH (id);});

# Returns the error of making such a key, and leaves none behind.
sub make_key
{
	my ($table, @columns) = @_;
	my $statement =
	  $has_unique
	  ? "CREATE UNIQUE INDEX ON $table USING zonemap_unique (" . join(', ', @columns) . ')'
	  : "ALTER TABLE $table ADD EXCLUDE USING zonemap_unique ("
	  . join(', ', map { "$_ WITH OPERATOR(pg_catalog.=)" } @columns) . ')';

	return sql($node, "BEGIN; SELECT error_of(\$\$$statement\$\$); ROLLBACK");
}

sub messages_of
{
	my ($statement) = @_;
	return ($node->psql('postgres', $statement))[2];
}

like(make_key('members', @{$_}), $refusal, "a key on (@{$_}) is refused")
  for ['email'], ['work'], [ 'id', 'email' ], ['(plain::citext)'];
like(make_key('parted', 'id', 'email'), $refusal, 'and one that has no build') if $has_unique;
is(make_key('members', $_), 'no error', "a key on $_ is accepted")
  for 'code', 'lower(email::text)', '(email::text)', 'email text_pattern_ops';
is( messages_of('BEGIN; ALTER TABLE members ADD EXCLUDE USING zonemap_unique (id WITH =) INCLUDE (email)'),
	q{}, 'and so is one that includes the column');

SKIP:
{
	skip 'unique indexes need PostgreSQL 18', 3 if !$has_unique;

	like(messages_of('CREATE UNIQUE INDEX CONCURRENTLY ON members USING zonemap_unique (email)'),
		qr/cannot enforce this key/, 'a concurrent build is refused');
	is(sql($node, q{SELECT count(*) FROM pg_index WHERE indrelid = 'members'::regclass}), 0, 'and leaves nothing');
	like(
		sql($node, q{
			BEGIN;
			CREATE UNIQUE INDEX ON members USING zonemap_unique (plain);
			SELECT error_of('ALTER TABLE members ALTER plain TYPE citext')}),
		$refusal, 'so is a change of type that would keep the index');
}

like(messages_of('CREATE INDEX members_map ON members USING zonemap (work)'),
	qr/NOTICE: .* will not serve a column's own operators.*zonemap_add_type\('(public[.])?citext'\)/s, 'a plain index gets a notice');
like(sql($node, q{VACUUM ANALYZE members; SELECT by_node($$SELECT id FROM members WHERE work = 'USER7'$$)}),
	qr/^1 rows; no zonemap/, 'and does not serve them');
like(sql($node, q{SELECT zonemap_verify(index_name), problem FROM zonemap_health}),
	qr/^\|It does not serve a column's own operators/, 'which is its only problem');
sql($node, 'DROP INDEX members_map');

is( sql($node, q{
		CREATE UNIQUE INDEX ON members (email);
		CREATE INDEX ON members (id, work);
		SELECT count(*), count(statement) FROM zonemap_advise_indexes('members');
		SELECT string_agg(pruning, ' ') FROM zonemap_advise('members') WHERE column_name IN ('email', 'work')}),
	"2|0\nunsupported unsupported", 'the advice offers no zonemap for it');

# This function gets citext's regexp_replace() only if its schema is in the search_path.
is( messages_of(q{
		CREATE FUNCTION host_of(t citext) RETURNS text LANGUAGE plpgsql IMMUTABLE
			AS $$BEGIN RETURN regexp_replace(t, '^www[.]', ''); END$$;
		CREATE TABLE sites (host citext);
		CREATE INDEX sites_map ON sites USING zonemap (host_of(host));
		INSERT INTO sites SELECT 'WWW.a' || g FROM generate_series(1, 5000) g;
		VACUUM sites;
		SELECT zonemap_verify('sites_map');}),
	q{}, 'VACUUM gives a function the operators of its argument');
like(sql($node, q{SELECT states('sites_map'), by_node($$SELECT FROM sites WHERE host_of(host) = 'a777'$$); DROP TABLE sites}),
	qr/^\d+ sealed\|1 rows; Zonemap Scan/, 'and so loses no row');

# Such a key, as release 2.0.0 left it.
sql($node, q{
	CREATE TABLE logins (email text, CONSTRAINT logins_key EXCLUDE USING zonemap_unique (email WITH =));
	INSERT INTO logins VALUES ('ann');
	UPDATE pg_attribute SET atttypid = 'citext'::regtype
	WHERE attrelid IN ('logins'::regclass, 'logins_key'::regclass) AND attname = 'email';});
like(sql($node, q{SELECT error_of($$SELECT zonemap_verify('logins_key')$$)}),
	qr/^42P17 .* admits duplicates of its key \(with a hint\)/, 'zonemap_verify reports an existing key');
like(sql($node, 'SELECT problem FROM zonemap_health'), qr/^It admits duplicates of its key/, 'and so does zonemap_health');
is(messages_of(q{INSERT INTO logins VALUES ('bob'); VACUUM logins; VACUUM FULL logins; TRUNCATE logins}),
	q{}, 'its table can still be written and maintained');

done_testing();
