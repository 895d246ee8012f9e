# Shared by the TAP tests of rollups and stripes. The table is in orders.sql.
package Orders;

use strict;
use warnings FATAL => 'all';

use Exporter 'import';
use File::Basename qw(dirname);
use PostgreSQL::Test::Utils;
use Test::More;
use ZonemapTest qw(sql);

our @EXPORT_OK = qw(create_orders rolled_up striped);

sub create_orders
{
	my ($node) = @_;
	return sql($node, slurp_file(dirname(__FILE__) . '/orders.sql'));
}

# A test that the index is sound, and that rollups give a sequential scan's
# totals. Returns how many were used.
sub rolled_up
{
	my ($node, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	my (undef, $used, $errors) = $node->psql('postgres',
		q{SELECT check_orders() FROM zonemap_verify('orders_map')});
	like("$used$errors", qr/^[1-9]\d*\z/, $name);
	return $used;
}

# The same for stripes, with workers and without. Returns how many pages came from the heap.
sub striped
{
	my ($node, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	my (undef, $counts, $errors) = $node->psql('postgres',
		q{SELECT * FROM check_stripes(0) alone, check_stripes(2) shared, zonemap_verify('orders_map')});
	like("$counts$errors", qr/^([1-9]\d*[|]\d+)[|]0[|]\1[|][12][|]\z/, $name);
	return (split /[|]/, $counts)[1];
}

1;
