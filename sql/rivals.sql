-- A path of ours is chosen over another index's only if it is clearly quicker, whatever the costs say.
\pset tuples_only on
\pset format unaligned
SET max_parallel_workers_per_gather = 0;
SET default_statistics_target = 1000;

CREATE TEMP TABLE sold (n int, product int, amount int, note text);
INSERT INTO sold SELECT g, CASE WHEN g % 20 = 0 THEN 0 ELSE g * 7919 % 3001 + 1 END, g % 97, repeat('x', 80) FROM generate_series(1, 200000) g;
CREATE TEMP TABLE goods AS SELECT g AS id, 'good-' || g AS name FROM generate_series(1, 3001) g;
CREATE INDEX striped ON sold USING zonemap (n) INCLUDE (product, amount);
VACUUM ANALYZE sold, goods;

-- planned() raises an error unless a sequential scan gives the same answer.
CREATE FUNCTION pg_temp.choices(VARIADIC queries text[]) RETURNS SETOF text LANGUAGE sql AS $$
    SELECT coalesce((SELECT string_agg(DISTINCT n->>'Index Name', ', ') FROM plan_nodes(query) n), 'no index') || ': ' || query
    FROM unnest(queries) query WHERE planned(query) IS NOT NULL
$$;
\set few 'SELECT amount / 10, sum(amount) FROM sold WHERE product = 7 GROUP BY 1'
\set many 'SELECT amount / 10, sum(amount) FROM sold WHERE product < 1500 GROUP BY 1'
\set joined 'SELECT sum(amount) FROM sold JOIN goods ON id = product WHERE name = ''good-7'''
SELECT pg_temp.choices(:'few', :'many', :'joined');

-- The stripes cost less than fetching some dozens of scattered rows, and take longer.
CREATE INDEX fetching ON sold (product);
SELECT pg_temp.choices(:'few', :'many', :'joined');

-- If the table does not fit in the cache, each of those rows is a wait.
SET effective_cache_size = '80kB';
SELECT pg_temp.choices(:'few');
RESET effective_cache_size;

-- The same holds between two zonemaps.
DROP INDEX fetching;
CREATE INDEX located ON sold USING zonemap (product);
SELECT pg_temp.choices(:'few', :'many', :'joined');

-- Core takes matching rows to be spread evenly, and would look for the table's last ones from its start.
SELECT pg_temp.choices('SELECT EXISTS (SELECT FROM sold WHERE n > 150000)');

-- The top rows of a scattered column are found by its bounds, unless a condition moves the start of the scan.
SELECT split_part(planned(query), ' read', 1) || ': ' || query FROM unnest(ARRAY[
    'SELECT amount, note IS NULL FROM sold WHERE amount >= 96 ORDER BY amount DESC LIMIT 1',
    'SELECT amount, note IS NULL FROM sold ORDER BY amount DESC LIMIT 60',
    'SELECT amount, note IS NULL FROM sold WHERE amount <= 50 ORDER BY amount DESC LIMIT 60']) query;

-- A search for a range of keys that may stop early reads its first pages before it finds the rest.
SELECT (n->>'Locator Pages Read')::int <= 2 AS one_descent
FROM plan_nodes('SELECT note FROM sold WHERE product BETWEEN 100 AND 110 LIMIT 1') n WHERE n ? 'Index Name';
SELECT pg_temp.choices('SELECT n, note FROM sold WHERE product BETWEEN 100 AND 110 LIMIT 5000');

-- The many runs of one key all reach its last group.  The keys next to it are found, and absent ones are not.
DELETE FROM sold WHERE product IN (1, 300);
VACUUM sold;
SET enable_seqscan = off;
SELECT planned('SELECT id FROM (TABLE goods OFFSET 0) g WHERE NOT EXISTS (SELECT FROM sold WHERE product = id)') ~ '^2 rows; Zonemap Scan',
       (SELECT count(note) FROM sold WHERE product = 0), zonemap_verify('located');
SELECT pg_temp.choices('SELECT id FROM (TABLE goods OFFSET 0) g WHERE id <= 3 AND NOT EXISTS (SELECT FROM sold WHERE product = id OFFSET 0)');

-- Before ANALYZE any column is taken to have 200 values.  DISTINCT does not group by it on the strength of that.
CREATE TEMP TABLE unanalyzed AS SELECT n::bigint, md5(n::text) AS note FROM generate_series(1, 100000) n;
VACUUM unanalyzed;
CREATE INDEX ON unanalyzed USING zonemap (n);
SELECT n->>'Custom Plan Provider' AS node, (n->'Actual Rows')::numeric::int AS rows
FROM (VALUES ('SELECT count(DISTINCT n) FROM unanalyzed WHERE n > (SELECT 80000)')) q(query), plan_nodes(query) n
WHERE n ? 'Index Name' AND planned(query) IS NOT NULL;
DROP TABLE unanalyzed;
