# Conditions on uuid_extract_timestamp(), which is new in 17 and knows version 7
# UUIDs from 18 on. Each query is compared with a sequential scan.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib "$FindBin::RealBin/../lib";

use Test::More;
use ZonemapTest qw(sql start_node);

my $node = start_node('uuid_time');
plan skip_all => 'uuid_extract_timestamp is new in 17' if $node->pg_version < 17;

# A version 7 UUID for each of the first seconds of 2026, and then one of version 1.
my $version_1 = '8a3f0c00-e6a4-11f0-8000-000000000000';
sql($node, qq{
	CREATE TABLE orders AS
	SELECT (lpad(to_hex((1767225600 + n) * 1000::int8), 12, '0') || '70008' || left(md5(n::text), 15))::uuid AS id
	FROM generate_series(1, 10000) n;
	CREATE INDEX ON orders USING zonemap (id);
	INSERT INTO orders VALUES ('$version_1');
	ANALYZE orders;});

sub search
{
	my ($test) = @_;
	return sql($node,
		"SELECT by_node(\$\$SELECT id FROM orders WHERE uuid_extract_timestamp(id) $test\$\$)");
}

my $rows = $node->pg_version >= 18 ? 60 : 0;
like(
	search(q{BETWEEN '2026-01-01 00:00+00' AND '2026-01-01 00:01+00'}),
	qr/^$rows rows; Zonemap Scan read 2 of \d\d$/,
	'a range of times reads its own zone, and the one that holds another version');
like(
	search("= uuid_extract_timestamp('$version_1')"),
	qr/^1 rows; Zonemap Scan read [12] of \d\d$/,
	'a version 1 UUID is found by its time');

done_testing();
