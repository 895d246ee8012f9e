# Runs the SQL examples of the README and of each page of the manual, in order,
# in a database of the page's own. An example that starts with "-- PostgreSQL 18"
# is left out on older majors.
use strict;
use warnings FATAL => 'all';

use File::Basename qw(basename dirname);
use PostgreSQL::Test::Cluster;
use PostgreSQL::Test::Utils;
use Test::More;

my $root = dirname(__FILE__) . '/../..';
my $node = PostgreSQL::Test::Cluster->new('manual');
$node->init(extra => [ '--encoding=UTF8', '--no-locale' ]);
$node->start;

my $has_icu = $node->safe_psql('postgres',
	q{SELECT count(*) FROM pg_collation WHERE collprovider = 'i' AND collname = 'en-x-icu'});

my $major = $node->pg_version->major;
my $examples = 0;
for my $page ("$root/README.md", sort glob "$root/docs/*.md")
{
	my $name = lc basename($page, '.md');
	my @blocks = grep { !/\A-- PostgreSQL (\d+)$/m || $major >= $1 }
	  slurp_file($page) =~ /^```sql\n(.*?)^```$/msg;
	my $sql = join "\n", @blocks;
	next if !@blocks || (!$has_icu && $sql =~ /icu/i);

	$node->safe_psql('postgres', "CREATE DATABASE $name");
	$sql = "CREATE EXTENSION zonemap;\n$sql" if $sql !~ /CREATE EXTENSION zonemap/;
	my ($status, $output, $errors) = $node->psql($name, $sql, on_error_stop => 1);
	is($status, 0, "the examples of $name run") or diag $errors;
	like($output, qr/Zonemap/, "$name shows a zonemap's plan") if $sql =~ /^EXPLAIN/m && $name ne 'migrating';
	$examples += @blocks;
}
cmp_ok($examples, '>', 10, 'the examples were found');

done_testing();
