-- Answers that once differed from a sequential scan's.
\pset tuples_only on
\pset format unaligned
SET zonemap.float_sums = on;

-- The sum of negative zeros is -0, but their average is 0, wherever the rows come from.
CREATE TEMP TABLE zeros (k int, shop int, wide float8, narrow float4);
INSERT INTO zeros SELECT i, i % 2, '-0', '-0' FROM generate_series(1, 20000) i;
CREATE INDEX ON zeros USING zonemap (k) INCLUDE (shop, wide, narrow) WITH (pages_per_rollup = 32);
\set totals 'SELECT sum(wide), avg(wide), sum(narrow), avg(narrow) FROM zeros'
:totals;

-- From the heap; then from summaries, rollups and stripes.
SELECT by_node(:'totals') ~ 'Zonemap Aggregate';
VACUUM ANALYZE zeros;
SELECT by_node(q) ~ 'Zonemap Aggregate',
       (SELECT format('%s %s %s', (n->'Zones Summarized')::int > 0, (n->'Rollups Used')::int > 0, (n->'Pages From Stripes')::int > 0)
        FROM plan_nodes(q) n WHERE n->>'Custom Plan Provider' = 'Zonemap Aggregate')
FROM unnest(ARRAY[:'totals', :'totals' || ' GROUP BY shop', :'totals' || ' WHERE k % 3 = 0']) q;
DROP TABLE zeros;
