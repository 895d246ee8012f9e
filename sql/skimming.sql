-- While stripes answer and the zones rule little out, most leaves of the zone tree go unread.
-- Every answer is checked against a sequential scan.
\pset tuples_only on
\pset format unaligned
SET jit = off;

CREATE FUNCTION pg_temp.check(VARIADIC queries text[]) RETURNS SETOF text
SET enable_seqscan = off SET enable_bitmapscan = off SET zonemap.enable_rollups = off LANGUAGE sql AS $$
    SELECT format('%s zones skipped, %s summarized; %s pages stored, %s from the heap: %s', n->'Zones Skipped',
                  coalesce(n->'Zones Summarized', '0'), n->'Pages From Stripes', n->'Heap Pages Read', q)
    FROM unnest(queries) q, plan_nodes(q) n WHERE n ? 'Heap Pages Read' AND planned(q) IS NOT NULL
$$;

-- 3,000 pages of 20 rows.  "most" is 1 on nine pages in ten, and "half" on every other page.
CREATE TEMP TABLE readings (n int, most int, half int, value int, pad char(350) DEFAULT '');
INSERT INTO readings SELECT n, n % 2 * (n / 20 % 10 > 0)::int, n % 2 * (n / 20 % 2), n * 7919 % 1000 FROM generate_series(0, 59999) n;
VACUUM ANALYZE readings;
CREATE INDEX ON readings USING zonemap (n) INCLUDE (most, half, value) WITH (pages_per_zone = 1);
SELECT pg_relation_size('readings') / 8192 AS pages;

-- Of the 300 zones without "most", only those in the leaves that are tried get skipped.  All 1,500 without "half" do.
CREATE TEMP TABLE queries (query text);
INSERT INTO queries VALUES
    ('SELECT count(*), sum(value) FROM readings WHERE most = 1'),
    ('SELECT count(*), sum(value) FROM readings WHERE half = 1'),
    ('SELECT n, value FROM readings WHERE most = 1 AND value < 500'),
    ('SELECT count(*), sum(value) FROM readings WHERE most = 1 AND n BETWEEN 1234 AND 55555'),
    ('SELECT value, count(*) FROM readings WHERE n > 1234 GROUP BY 1'),
    ('SELECT count(*), sum(value) FROM readings WHERE n > 1234');
SELECT pg_temp.check(VARIADIC array_agg(query)) FROM queries;

-- Changed pages under an unread leaf still come from the heap.
DELETE FROM readings WHERE n % 2500 = 1;
UPDATE readings SET most = 1, value = -1 WHERE n % 3000 = 2;
SELECT pg_temp.check(VARIADIC array_agg(query)) FROM queries;

-- Once many have changed, every zone is worth ruling out.
DELETE FROM readings WHERE n % 60 = 4;
SELECT pg_temp.check(query) FROM queries LIMIT 1;
DROP TABLE readings, queries;
