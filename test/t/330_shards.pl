# A table partitioned over two postgres_fdw shards, and one with 1,000 partitions.
use strict;
use warnings FATAL => 'all';

use PostgreSQL::Test::Utils;
use Test::More;
use ZonemapTest qw(new_node sql start_node);

my $front = start_node('front', 'max_locks_per_transaction = 256');
my @shards = map {
	new_node("shard$_", join "\n",
		q{session_preload_libraries = 'auto_explain'},
		'auto_explain.log_min_duration = 0', 'auto_explain.log_analyze = on')
} 0 .. 1;
my $columns = '(day date, id int8, cents int8)';

sql($front, qq{
	CREATE EXTENSION postgres_fdw;
	CREATE TABLE whole $columns;
	INSERT INTO whole
	SELECT date '2026-01-01' + n / 5000, n, nullif(n % 997, 0) FROM generate_series(0, 99999) n;
	CREATE TABLE sales $columns PARTITION BY RANGE (day);});

for my $i (0 .. 1)
{
	my $shard = $shards[$i];
	my ($host, $port) = ($shard->host, $shard->port);

	$shard->start;
	sql($shard, qq{
		CREATE EXTENSION zonemap;
		CREATE TABLE sales $columns;
		CREATE INDEX ON sales USING zonemap (day, id, cents);});
	sql($front, qq{
		CREATE SERVER shard$i FOREIGN DATA WRAPPER postgres_fdw
			OPTIONS (host '$host', port '$port', dbname 'postgres', batch_size '1000', async_capable 'true');
		CREATE USER MAPPING FOR CURRENT_USER SERVER shard$i;
		CREATE FOREIGN TABLE sales$i PARTITION OF sales
			FOR VALUES FROM (date '2026-01-01' + 10 * $i) TO (date '2026-01-11' + 10 * $i)
			SERVER shard$i OPTIONS (table_name 'sales');});
}
sql($front, 'INSERT INTO sales SELECT * FROM whole; ANALYZE sales');
sql($_, 'VACUUM ANALYZE sales') for @shards;

# The query, with %s for its table, must answer as the unindexed copy does, and
# each shard must log a plan that matches.
sub sharded
{
	my ($query, $plan, $name) = @_;
	my @offsets = map { -s $_->logfile } @shards;

	is( sql($front, 'SET enable_partitionwise_aggregate = on;' . sprintf $query, 'sales'),
		sql($front, sprintf $query, 'whole'),
		"$name: the answer");
	like(slurp_file($shards[$_]->logfile, $offsets[$_]), $plan, "$name: the plan of shard $_")
	  for 0 .. 1;
	return;
}

my $daily = 'SELECT day, count(*), sum(cents), avg(cents), max(id) FROM %s GROUP BY day ORDER BY day';
my $summarized = qr/\(Zonemap Aggregate\).*Zones Summarized: [1-9]\d/s;

sharded($daily, $summarized, 'grouped by the partition key');
sharded('SELECT * FROM %s WHERE id IN (7, 99000) ORDER BY id', qr/\(Zonemap.*Zones Read: 1\n/s, 'a lookup');
sql($front, "DELETE FROM $_ WHERE id % 20000 = 1; UPDATE $_ SET cents = -1 WHERE id % 20000 = 2")
  for qw(sales whole);
sharded($daily, $summarized, 'after writes');

sql($front, q{
	CREATE TABLE many (LIKE whole) PARTITION BY RANGE (id);
	SELECT format('CREATE TABLE many%s PARTITION OF many FOR VALUES FROM (%s) TO (%s)', i, 100 * i, 100 * i + 100)
	FROM generate_series(0, 999) i \gexec
	CREATE INDEX ON many USING zonemap (day, id, cents);
	INSERT INTO many SELECT * FROM whole;
	VACUUM ANALYZE many;});

like(sql($front, "SELECT by_node(\$\$$_->[0]\$\$)"), $_->[1], "1,000 partitions: $_->[0]")
  for [ q{SELECT id FROM many WHERE day = '2026-01-07' AND cents = 5}, qr/^5 rows; Zonemap Scan read 50 of 1000$/ ],
  [ 'SELECT id FROM many ORDER BY id DESC LIMIT 3', qr/^3 rows; Zonemap Ordered Scan read 1 of/ ],
  [ 'SELECT count(*), sum(cents) FROM many', qr/^1 rows; Zonemap Aggregate read 0 of 1000, summarized 1000$/ ];

done_testing();
