-- Why summaries did not answer a query, and why the node read the pages that it did.
\pset tuples_only on
\pset format unaligned
SET TimeZone = 'UTC';
SET jit = off;

CREATE TEMP TABLE sales (at timestamptz, status text, amount int8, weight float8, spare int, note text) WITH (fillfactor = 50);
INSERT INTO sales
SELECT timestamptz '2026-01-01' + n * interval '20 s', (ARRAY['new', 'paid'])[1 + n % 2], n * 7919 % 10007, n, n, 'note'
FROM generate_series(0, 39999) n;
CREATE INDEX sales_map ON sales USING zonemap (at) INCLUDE (status, amount, weight) WITH (stripes = off);
VACUUM ANALYZE sales;

-- The node's counts of the pages that it read.  They add up.
CREATE FUNCTION pg_temp.causes(query text) RETURNS text SET enable_seqscan = off SET enable_bitmapscan = off LANGUAGE sql AS $$
    SELECT format('%s = %s', n->'Heap Pages Read', string_agg(value || ' ' || key, ' + ' ORDER BY key))
    FROM plan_nodes(query) n, jsonb_each_text(n) WHERE key LIKE 'Pages %' AND value <> '0' GROUP BY n
$$;
SELECT pg_temp.causes($$SELECT sum(amount) FROM sales WHERE at > '2026-01-03 14:20'$$);
SELECT pg_temp.causes($$SELECT sum(amount) FILTER (WHERE amount > 5000) FROM sales$$);
SELECT pg_temp.causes($$SELECT sum(amount) FROM sales GROUP BY date_bin('100 min', at, '2026-01-01')$$);
BEGIN ISOLATION LEVEL SERIALIZABLE;
SELECT pg_temp.causes($$SELECT sum(amount) FROM sales$$);
COMMIT;

-- One deleted row costs its zone, and with a category its segment.
DELETE FROM sales WHERE spare = 100;
SELECT pg_temp.causes($$SELECT sum(amount) FROM sales$$);
SELECT pg_temp.causes($$SELECT sum(amount) FROM sales GROUP BY status$$);
VACUUM (INDEX_CLEANUP ON) sales;

SET zonemap.report_misses = on;
\o /dev/null
-- Nothing is said of these.
SELECT at::date, status, count(1), sum(amount) FROM sales GROUP BY 1, 2;
SELECT max(at) FROM sales;
SELECT count(*) FROM pg_am;
CREATE INDEX spares ON sales (spare);
SELECT max(spare) FROM sales;
DROP INDEX spares;

SELECT sum(spare) FROM sales;
SELECT lower(note), count(*) FROM sales GROUP BY 1;
SELECT sum(amount * 2) FROM sales;
SELECT stddev(amount) FROM sales;
SELECT string_agg(status, '' ORDER BY at) FROM sales;
SELECT count(DISTINCT status), stddev(amount) FROM sales;
SELECT avg(weight) FROM sales;
SELECT count(*) FROM sales GROUP BY tableoid;
SELECT count(*) FILTER (WHERE spare > (SELECT 5)) FROM sales;
SELECT count(*) FROM sales WHERE note <> '';
SELECT count(*) FROM sales WHERE amount > 100;
SELECT date_trunc('minute', at), status, count(*) FROM sales GROUP BY 1, 2;
SELECT amount + random() > 0, count(*) FROM sales GROUP BY 1;
SELECT CASE WHEN status = 'new' THEN at::date END, count(*) FROM sales GROUP BY 1;
SELECT max(status COLLATE "POSIX") FROM sales;
SELECT count(*) FROM sales TABLESAMPLE SYSTEM (50);
SELECT count(*) FROM sales JOIN (VALUES (1), (2)) v(spare) USING (spare);
SELECT DISTINCT spare FROM sales;
SET enable_hashagg = off;
SELECT status FROM sales GROUP BY 1;
RESET enable_hashagg;
BEGIN ISOLATION LEVEL SERIALIZABLE;
SELECT count(*) FROM sales;
COMMIT;
-- The planner sees these changes before any ANALYZE does.
DELETE FROM sales WHERE spare % 20 = 0;
SELECT count(*) FROM sales;

-- A partition's columns may be in another order.
CREATE TEMP TABLE parts (a int, b int) PARTITION BY RANGE (a);
CREATE TEMP TABLE part (b int, a int);
ALTER TABLE parts ATTACH PARTITION part DEFAULT;
CREATE INDEX ON parts USING zonemap (a);
SELECT sum(b) FROM parts;

SET zonemap.report_misses = off;
SELECT sum(spare) FROM sales;
\o
