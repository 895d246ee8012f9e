# A build of an exclusion key finds a duplicate when workers share the table's pages.
# This is no SQL test because the server's own debug messages differ between majors.
use strict;
use warnings FATAL => 'all';

use Test::More;
use ZonemapTest qw(sql start_node);

my $node = start_node('main', 'max_parallel_maintenance_workers = 2');

# The table is in order, and each duplicate shares a page with its twin.  Any process may get that page, so we try eight places.
sql($node, 'CREATE TABLE sorted (k int) WITH (parallel_workers = 2)');
for my $place (0, map { 1000 + 226 * 110 * $_ } 0 .. 7)
{
	sql($node, "TRUNCATE sorted; INSERT INTO sorted SELECT g + (g = $place)::int FROM generate_series(1, 200000) g");
	my ($status, undef, $messages) = $node->psql('postgres',
		'BEGIN; SET client_min_messages = debug1; ALTER TABLE sorted ADD EXCLUDE USING zonemap_unique (k WITH =); ROLLBACK');
	my $key = $place + 1;

	like($messages, qr/build launched 2 workers/, 'the build has workers');
	is($status, 0, '... and takes distinct keys') if !$place;
	like($messages, qr/Key \(k\)=\($key\) conflicts/, "... and refuses a second $key") if $place;
}

done_testing();
