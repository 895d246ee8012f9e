-- Any query of indexed columns takes its rows from stripes.  Every answer is checked against a sequential scan.
\pset tuples_only on
\pset format unaligned
SET TimeZone = 'UTC';
SET jit = off;
SET zonemap.float_sums = on;

-- Checks each query, and says which node ran and where its rows came from.
CREATE FUNCTION pg_temp.check(VARIADIC queries text[]) RETURNS SETOF text
SET enable_seqscan = off SET enable_bitmapscan = off SET zonemap.enable_rollups = off LANGUAGE sql AS $$
    SELECT format('%s, %s stored, %s from the heap: %s', n->>'Custom Plan Provider', n->'Pages From Stripes', n->'Heap Pages Read', q)
    FROM unnest(queries) q, plan_nodes(q) n WHERE n ? 'Heap Pages Read' AND planned(q) IS NOT NULL
$$;
CREATE FUNCTION pg_temp.emitted(query text) RETURNS numeric SET enable_seqscan = off LANGUAGE sql AS $$
    SELECT (n->'Actual Rows')::numeric::int FROM plan_nodes(query) n WHERE n ? 'Heap Pages Read' AND planned(query) IS NOT NULL
$$;

CREATE TEMP TABLE sales (
    id int, sold timestamp, shop int2, buyer int, path text, quantity int, price numeric(8, 2), weight float8, note text,
    pad char(40) DEFAULT '');
INSERT INTO sales
SELECT n, timestamp '2026-01-01' + n * interval '1 min', n % 5, n * 7919 % 6007, '/p/' || nullif(n * 31 % 211, 3),
       nullif(n * 13 % 7, 6), n * 7907 % 29989 / 100.0, n * 17 % 64 / 4.0, 'n' || n % 3
FROM generate_series(1, 20000) n;
VACUUM sales;
CREATE INDEX ON sales USING zonemap (sold, upper(note)) INCLUDE (shop, buyer, path, quantity, price, weight)
    WITH (pages_per_rollup = 100);
ANALYZE sales;
DELETE FROM sales WHERE id = 7000;

-- Arithmetic, logic and choices as inputs, keys and conditions.
SELECT pg_temp.check(
    $$SELECT shop, sum(quantity * price), avg(buyer - quantity), max(price + 0.001), min(buyer / 7 % 9), sum(weight * 2 - 1) FROM sales GROUP BY 1$$,
    $$SELECT buyer % 10, floor(weight / 3), sum(price::float8 * 0), sum(weight::int), count(*) FROM sales GROUP BY 1, 2$$,
    $$SELECT CASE WHEN price < 10 THEN 'low' WHEN price * quantity > 900 THEN path END, count(*) FROM sales GROUP BY 1$$,
    $$SELECT count(*), count(*) FILTER (WHERE quantity > shop OR NOT weight < quantity) FROM sales WHERE path LIKE '%/12%' OR buyer < price$$,
    $$SELECT sum(coalesce(quantity * 2, buyer)), sum(CASE WHEN quantity > 0 THEN buyer / quantity END), max(lower(path)) FROM sales$$,
    $$SELECT sum(buyer::int8 * 1000000000000000 * price) FROM sales$$,
    $$SELECT (sold - interval '6 hours')::date, sum(price * 2) FROM sales WHERE sold + interval '1 day' > '2026-01-09' GROUP BY 1$$);

-- A loop leaves its errors to the executor.
SET enable_seqscan = off;
SELECT error_of(format('SELECT sum(%s) FROM sales', input))
FROM unnest(ARRAY['buyer * 1000000', 'buyer / quantity', 'weight * 1e308', 'weight / quantity', '(buyer * 10)::int2']) input;
RESET enable_seqscan;

-- Aggregates that have no loop, and a user's own.  avg() shares its state with the variance.
CREATE AGGREGATE pg_temp.longest(text) (sfunc = text_larger, stype = text, combinefunc = text_larger);
SELECT pg_temp.check(
    $$SELECT shop, round(stddev(weight)::numeric, 8), avg(weight), variance(buyer), var_pop(price), bit_xor(buyer) FROM sales GROUP BY 1$$,
    $$SELECT shop, pg_temp.longest(path) FILTER (WHERE shop > 0), regr_count(weight, quantity) FROM sales GROUP BY 1$$);

-- An exact variance has a loop for most values, and leaves to the server those that are large or of another scale.
SELECT pg_temp.check(
    $$SELECT shop, stddev(shop), var_pop(quantity), stddev_pop(buyer::int8 * buyer * buyer * 100), stddev(price - 150) FROM sales GROUP BY 1$$,
    $$SELECT shop, variance(CASE WHEN sold < '2026-01-09' THEN price WHEN shop = 1 THEN 'NaN' ELSE price * 0.001 END) FROM sales GROUP BY 1$$);

-- A long list is a bitmap, in which keys that lie far apart share bits.  The planner expects too few rows to prefer the node.
SET cpu_tuple_cost = 0.1;
SELECT pg_temp.check(
    $$SELECT count(*), sum(price) FROM sales WHERE buyer = ANY (ARRAY(SELECT generate_series(-70, 5000, 7)))$$,
    $$SELECT count(*), sum(price) FROM sales WHERE buyer = ANY (ARRAY(SELECT n * 5 + n % 2 * 1048576 FROM generate_series(1, 200) n))$$,
    $$SELECT count(*), sum(price) FROM sales WHERE buyer <> ALL (ARRAY(SELECT generate_series(0, 5000, 7)))$$,
    $$SELECT count(*), sum(price) FROM sales WHERE weight = ANY (ARRAY(SELECT n / 2.0::float8 FROM generate_series(-9, 20) n))$$);
RESET cpu_tuple_cost;

-- Keys with a wide range are hashed at first, and get a grid once enough rows have come.
SELECT pg_temp.check($$SELECT buyer, quantity, count(*), sum(price) FROM sales GROUP BY 1, 2$$);

-- DISTINCT, in memory and out of it.
\set distinct 'SELECT sold::date, count(DISTINCT buyer), sum(DISTINCT buyer * 100), count(DISTINCT path), count(*) FROM sales GROUP BY 1'
SELECT pg_temp.check(:'distinct'), pg_temp.emitted(:'distinct');
SET work_mem = '64kB';
SELECT pg_temp.check(:'distinct', $$SELECT buyer, count(*), sum(price) FROM sales GROUP BY 1 ORDER BY 3 DESC, 1 LIMIT 3$$);
RESET work_mem;

-- A LIMIT stops the reading, or leaves only the best groups or rows.
SELECT pg_temp.check(
    $$SELECT date_trunc('hour', sold), max(price * 2) FROM sales GROUP BY 1 ORDER BY 1 DESC LIMIT 30$$,
    $$SELECT sold::date, shop, count(DISTINCT buyer) FROM sales WHERE quantity = 2 GROUP BY 1, 2 ORDER BY 1, 2 LIMIT 2 OFFSET 1$$);
SELECT pg_temp.emitted($$SELECT buyer, sum(price) FROM sales GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10$$),
       pg_temp.emitted($$SELECT path, avg(price) FROM sales GROUP BY 1 ORDER BY 2, 1 LIMIT 3$$);
-- The limit on the price makes an ordered scan look dear.
SELECT pg_temp.check($$SELECT id, price FROM sales WHERE path LIKE '%1%' AND price < 1000000 ORDER BY price DESC, id LIMIT 3$$);

-- A scan takes its rows from stripes, a stored expression too.  If it needs other columns, it reads only the pages that match.
SELECT pg_temp.check(
    $$SELECT shop, percentile_disc(0.9) WITHIN GROUP (ORDER BY price) FROM sales GROUP BY 1$$,
    $$SELECT buyer, upper(note) FROM sales WHERE quantity = 1$$,
    $$SELECT sold, path FROM sales WHERE buyer < 50 AND random() < 2$$,
    $$SELECT * FROM sales WHERE buyer = 42$$,
    $$SELECT id FROM sales WHERE path LIKE '%/17' AND quantity * price > 1000$$,
    $$SELECT pg_column_size(price) FROM sales WHERE buyer = 42$$,
    $$SELECT shop, count(*) FROM sales WHERE buyer = 42 AND id > 0 GROUP BY 1$$);

-- A cursor's rows come from the heap.
BEGIN;
SET LOCAL enable_seqscan = off;
DECLARE c NO SCROLL CURSOR FOR SELECT buyer FROM sales WHERE quantity = 1;
MOVE 2000 FROM c;
UPDATE sales SET note = 'current' WHERE CURRENT OF c RETURNING quantity;
ROLLBACK;

-- EXECUTE has a portal with a name too, but is no cursor.
BEGIN;
SET LOCAL enable_seqscan = off;
PREPARE stored AS SELECT buyer FROM sales WHERE buyer < 3;
SELECT pg_stat_get_xact_blocks_fetched('sales'::regclass) AS before \gset
EXECUTE stored;
SELECT pg_stat_get_xact_blocks_fetched('sales'::regclass) - :before < 6 AS left_the_heap_alone;
SET LOCAL zonemap.enable = off;
SET LOCAL enable_bitmapscan = off;
SELECT buyer FROM sales WHERE buyer < 3;
ROLLBACK;
DEALLOCATE stored;
DROP TABLE sales;

-- A cast that changes no bytes is stored, but the column itself is not.
CREATE TEMP TABLE cast_only AS SELECT n, n % 50 AS code FROM generate_series(1, 20000) n;
VACUUM ANALYZE cast_only;
CREATE INDEX ON cast_only USING zonemap ((code::oid)) INCLUDE (n);
SELECT pg_temp.check(
    $$SELECT count(*), sum(n) FROM cast_only WHERE code::oid::int8 + n = 1010$$,
    $$SELECT count(*), sum(n) FROM cast_only WHERE code + n = 1010$$,
    $$SELECT n FROM cast_only WHERE code * n = 10100 AND n > 5$$);
DROP TABLE cast_only;
