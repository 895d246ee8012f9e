# Only heap tables can be indexed.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib "$FindBin::RealBin/../lib";

use Test::More;
use ZonemapTest qw(agrees index_sql sql start_node);

my $node = start_node('methods');
sql($node, q{
	CREATE EXTENSION zonemap_test;
	CREATE ACCESS METHOD alias TYPE TABLE HANDLER heap_tableam_handler;
	CREATE TABLE other (n int) USING lookalike;
	CREATE TABLE plain (n int);
	CREATE INDEX ON plain USING zonemap (n);
	CREATE TABLE parent (n int) PARTITION BY LIST (n);
	CREATE INDEX ON parent USING zonemap (n);
	CREATE TABLE renamed OF event USING alias;
	INSERT INTO renamed SELECT * FROM new_events(300);} . index_sql('renamed'));

for my $statement (
	'CREATE INDEX ON other USING zonemap (n)',
	'ALTER TABLE plain SET ACCESS METHOD lookalike',
	'ALTER TABLE parent ATTACH PARTITION other DEFAULT')
{
	is( sql($node, "SELECT error_of('$statement')"),
		'0A000 access method "zonemap" does not support table access method'
		  . ' "lookalike" (with a hint)',
		$statement);
}
agrees($node, 'renamed', 'heap under another name is accepted');

done_testing();
