# A HOT update can take a row out of a partial index without the index being told.
# Later VACUUMs must remove its runs all the same, a limited number of zones at a time.
use strict;
use warnings FATAL => 'all';

use Test::More;
use ZonemapTest qw(allows_hot sql start_node);

my $node = start_node('partial');

plan skip_all => 'such an update is not HOT on this server' if !allows_hot($node);

# A page and a zone for each row, with room for an update. One VACUUM revisits 4,096 zones.
my $rows = 5000;

sql($node, qq{
	CREATE UNLOGGED TABLE jobs (id int, pending bool, pad char(500) DEFAULT '') WITH (fillfactor = 10);
	INSERT INTO jobs SELECT g, true FROM generate_series(1, $rows) g;
	CREATE INDEX jobs_map ON jobs USING zonemap (id) WITH (pages_per_zone = 1) WHERE pending;});

sub runs
{
	return sql($node, q{SELECT runs FROM zonemap_locator('jobs_map')});
}

sub runs_after_vacuum
{
	sql($node, q{VACUUM jobs; SELECT zonemap_verify('jobs_map')});
	return runs();
}

sub finish_jobs
{
	my ($condition) = @_;

	return sql($node, qq{
		BEGIN;
		UPDATE jobs SET pending = false WHERE pending AND $condition;
		SELECT pg_stat_get_xact_tuples_hot_updated('jobs'::regclass);
		COMMIT;});
}

# The second VACUUM has nothing new to read, and the third ends its round of the zones.
runs_after_vacuum() for 1 .. 2;
is(runs_after_vacuum(), $rows, 'each row has a run');

is(finish_jobs('id % 10 > 0'), $rows * 0.9, 'most rows leave the index by HOT updates');
is(runs(), $rows, 'which leave their runs behind');

my $left = runs_after_vacuum();
ok($left < $rows && $left > $rows / 10, 'one VACUUM removes some of them') or diag "$left runs";
is(runs_after_vacuum(), $rows / 10, 'and the next removes the rest');
like(sql($node, q{SELECT by_node('SELECT id FROM jobs WHERE pending AND id BETWEEN 4001 AND 4200')}),
	qr/^20 rows; Zonemap Scan/, 'the other rows are still found');

is(finish_jobs('true'), $rows / 10, 'those leave too');
is(runs_after_vacuum(), 0, 'and the next round of VACUUMs starts from the first zone');

done_testing();
