# With old_snapshot_threshold, VACUUM can narrow a zone that a snapshot still needs.
# A scan that passes over the zone then reads no heap page that would stop it, so
# the index's own pages must.
use strict;
use warnings FATAL => 'all';

use FindBin;
use lib "$FindBin::RealBin/../lib";

use Test::More;
use ZonemapTest qw(create_events sql start_node wait_until);

my $node = start_node('threshold');
plan skip_all => 'the setting is gone' if $node->pg_version >= 17;

$node->append_conf('postgresql.conf', 'old_snapshot_threshold = 0');
$node->restart;
create_events($node, 1000);

my %settings = (
	'the scan node' => 'enable_bitmapscan',
	'a bitmap scan' => 'zonemap.enable');
my $query = 'SELECT count(*) FROM (SELECT FROM events WHERE n = 0 OFFSET 0) s';
my %readers;

for my $plan (sort keys %settings)
{
	$readers{$plan} = $node->background_psql('postgres', on_error_stop => 0);
	is( $readers{$plan}->query_safe(
			"SET enable_seqscan = off; SET $settings{$plan} = off;"
			  . "BEGIN ISOLATION LEVEL REPEATABLE READ; $query"),
		0,
		"$plan works while the snapshot is young");
}

sql($node, 'UPDATE events SET amount = -1');

# A threshold of zero stands for five seconds.
wait_until($node,
	q{now() - max(state_change) > '5.1 s' FROM pg_stat_activity WHERE state = 'idle in transaction'}
);
sql($node, 'VACUUM (INDEX_CLEANUP on) events');

for my $plan (sort keys %readers)
{
	$readers{$plan}->query($query);
	like($readers{$plan}{stderr}, qr/snapshot too old/,
		"$plan does not trust a newer index page");
	$readers{$plan}->quit;
}

done_testing();
