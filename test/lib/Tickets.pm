# Tables of test/lib/tickets.sql, for the tests in which a locator splits and shrinks.
package Tickets;

use strict;
use warnings FATAL => 'all';

use Exporter 'import';
use File::Basename qw(dirname);
use PostgreSQL::Test::Utils;
use Test::More;
use ZonemapTest qw(sql);

our @EXPORT_OK = qw(define_tickets located shape tickets_sql);

sub define_tickets
{
	my ($node) = @_;

	sql($node, slurp_file(dirname(__FILE__) . '/tickets.sql'));
	return;
}

# Statements that make a table with n from 1 to $rows, and then its index.
sub tickets_sql
{
	my ($table, $rows, $kind) = @_;

	$kind //= q{};
	return qq{
		CREATE $kind TABLE $table OF ticket;
		INSERT INTO $table SELECT * FROM new_tickets(1, $rows);
		CREATE INDEX ${table}_map ON $table USING zonemap (code);};
}

# The locator's levels, leaves, free pages and pages in all.
sub shape
{
	my ($node, $table) = @_;
	my %shape;

	@shape{qw(levels leaves free pages)} = split /\|/,
	  sql($node,
		"SELECT levels, leaves, free_bytes / 8192, bytes / 8192 FROM zonemap_locator('${table}_map')");
	return \%shape;
}

# A test that the index is sound, and that its locator finds what a sequential
# scan does.
sub located
{
	my ($node, $table, $name) = @_;
	local $Test::Builder::Level = $Test::Builder::Level + 1;

	my (undef, undef, $errors) =
	  $node->psql('postgres', "SELECT check_tickets('$table')");
	return is($errors, q{}, $name);
}

1;
