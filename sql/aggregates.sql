-- The Zonemap Aggregate node, with the planner's default settings.
SET TimeZone = 'UTC';

-- These answers are to come from the zones.
SET zonemap.enable_rollups = off;

CREATE TEMP TABLE sales (ts timestamptz, shop int2, units int4, cents int8, price numeric(10, 2),
                         fee money, wait interval, weight float8, ratio float4, code text COLLATE "C", memo int);
INSERT INTO sales
SELECT '2026-03-01'::timestamptz + g * interval '20 s', g / 5000, nullif(g % 97, 0) - 40, g::int8 * g,
       CASE WHEN g > 3000 THEN g % 1000 / 8.0 END, (g % 500)::numeric::money,
       make_interval(months => g % 3, days => g % 7, secs => g % 1000), g % 64 / 8.0, g % 4, 'c' || g / 4000, g
FROM generate_series(1, 30000) g;
CREATE INDEX sales_ix ON sales USING zonemap (ts, shop, units, cents, price, fee, wait, weight, ratio, code);
VACUUM ANALYZE sales;

EXPLAIN (COSTS OFF) SELECT sum(units) FROM sales WHERE ts > '2026-03-02' AND code LIKE 'c%' HAVING count(*) > 0;
SELECT planned('SELECT ' || list || ' FROM sales'), list FROM unnest(ARRAY[
    'count(*), count(units), count(price)',
    'sum(shop), avg(shop), sum(units), avg(units), sum(cents), avg(cents)',
    'sum(price), avg(price), sum(fee), sum(wait), avg(wait)',
    'count(*), min(ts), max(ts), min(price), max(price), min(fee), max(weight), min(code), max(code)',
    'standard_sum(shop), standard_sum(units), standard_sum(cents), standard_sum(price)',
    'pg_typeof(sum(cents)), sum(cents) / count(*) + 1'
]) list;

-- These are left to the stock plan.
SELECT list, planned('SELECT ' || list || ' FROM sales') ~ 'Aggregate' AS by_aggregate_node FROM unnest(ARRAY[
    'sum(weight)', 'sum(memo)', 'count(DISTINCT shop)', 'sum(units ORDER BY ts)',
    'sum(units) FILTER (WHERE shop = 1)', 'count(*), min(code COLLATE "POSIX")', 'stddev(units)'
]) list;

SELECT planned('SELECT count(*), sum(units), avg(price), max(cents) FROM sales WHERE ' || cond), cond
FROM unnest(ARRAY[
    $$ts BETWEEN '2026-03-02' AND '2026-03-06'$$, 'shop IN (1, 4)', 'shop = 1 OR ts > ''2026-03-07''',
    'price IS NULL', 'shop = 99', 'shop = 2 AND units > 0', 'shop = 2 AND memo % 2 = 0',
    $$ts::date = '2026-03-03'$$, 'shop = (SELECT 3)', 'shop < 3 AND now() IS NULL', 'shop < 3 AND now() IS NOT NULL'
]) cond;

SELECT planned('SELECT ' || key || ', count(*), sum(cents), min(units) FROM sales GROUP BY ' || key), key
FROM unnest(ARRAY[
    $$date_trunc('day', ts)$$, $$date_trunc('week', ts, 'Asia/Kathmandu')$$, 'ts::date',
    $$date_bin('36 hours', ts, '2000-01-01 00:17')$$, $$date_trunc('day', ts AT TIME ZONE 'EST')::date$$,
    'shop', 'code', 'shop, ts::date', $$date_trunc('day', ts, (SELECT NULL))$$
]) key;
SELECT planned('SELECT shop, count(*) FROM sales GROUP BY ROLLUP (shop)');
SELECT planned('SELECT shop + 1, count(*) FROM sales GROUP BY shop HAVING sum(cents) > 1e12 AND max(price) > 0 ORDER BY 1');
SELECT planned('SELECT count(*) FROM sales TABLESAMPLE system (50) REPEATABLE (1)');

-- Parameters, and a rescan for each outer row.
PREPARE since(timestamptz) AS SELECT count(*), sum(cents) FROM sales WHERE ts >= $1;
SET plan_cache_mode = force_generic_plan;
SELECT planned($$EXECUTE since('2026-03-04')$$) AS since_a_date, planned('EXECUTE since(NULL)') AS since_null;
RESET plan_cache_mode;
SELECT planned('SELECT s, (SELECT sum(units) FROM sales WHERE shop = s) FROM generate_series(0, 7) s');
SELECT planned('SELECT s, (SELECT sum(units) FROM sales WHERE shop = 1 AND memo % 7 = s) FROM generate_series(0, 2) s');

-- These floats add up exactly in any order.  A cached plan follows the setting.
PREPARE floats AS SELECT sum(weight), avg(weight), sum(ratio), avg(ratio), standard_sum(ratio) FROM sales;
SET zonemap.float_sums = on;
SELECT planned('EXECUTE floats');
RESET zonemap.float_sums;
SELECT planned('EXECUTE floats');

-- Changed rows are seen before VACUUM, in this transaction, and after it.
CREATE FUNCTION pg_temp.totals() RETURNS text LANGUAGE sql AS
    $$SELECT planned('SELECT count(*), count(units), sum(units), min(units), max(cents) FROM sales')$$;
DELETE FROM sales WHERE memo IN (7, 29999);
SELECT pg_temp.totals();
BEGIN;
UPDATE sales SET units = -1000 WHERE memo = 15000;
SELECT pg_temp.totals();
ROLLBACK;
UPDATE sales SET memo = 0 WHERE memo = 20000;
VACUUM (INDEX_CLEANUP off) sales;
SELECT pg_temp.totals();
VACUUM (INDEX_CLEANUP on) sales;
SELECT pg_temp.totals();
BEGIN ISOLATION LEVEL SERIALIZABLE;
SELECT pg_temp.totals();
COMMIT;

-- More groups than work_mem holds.
SET work_mem = '64kB';
SET enable_sort = off;
SELECT by_node($$SELECT date_trunc('minute', ts), count(*), sum(price) FROM sales GROUP BY 1$$);
RESET work_mem;
RESET enable_sort;

-- Groups that ascend are handed over early, and some of them come back.
CREATE TEMP TABLE waves (k int, day date, v int);
INSERT INTO waves SELECT nullif(g / 900 % 50, 45), date '2026-01-01' + g / 900 % 50 * 9, g FROM generate_series(0, 69999) g;
CREATE INDEX ON waves USING zonemap (k, day, v) WITH (pages_per_zone = 1);
VACUUM ANALYZE waves;
SELECT by_node(format('SELECT %s, count(*), sum(v) FROM waves GROUP BY 1', key)), key
FROM unnest(ARRAY['k', $$date_trunc('month', day)$$, $$date_bin('20 days', day, '2026-01-01'::timestamp)$$]) key;

-- No zone lies in one day, and yet the planner learns that the days are few.
CREATE TEMP TABLE strays (ts timestamp);
INSERT INTO strays SELECT timestamp '2026-01-01' + (g + (g % 50 = 0)::int * 30000) * interval '10 s' FROM generate_series(1, 30000) g;
CREATE INDEX ON strays USING zonemap (ts);
VACUUM ANALYZE strays;
SELECT planned(query), n->'Plan Rows' AS estimated_rows
FROM (VALUES ($$SELECT date_trunc('day', ts), count(*) FROM strays GROUP BY 1$$)) q(query), plan_nodes(query) n
WHERE n ? 'Index Name';

-- Equal values that look different: min and max give any one of them, so we compare hashes.
CREATE TEMP TABLE alike (n numeric, f float8, i interval, pad char(4) COLLATE "C");
INSERT INTO alike
SELECT (ARRAY[1.0, 1.00, 1])[g / 700 % 3 + 1], (ARRAY['0', '-0'])[g / 900 % 2 + 1]::float8,
       (ARRAY['1 day', '24 hours'])[g / 1100 % 2 + 1]::interval, 'x'
FROM generate_series(1, 12000) g;
CREATE INDEX ON alike USING zonemap (n, f, i, pad);
VACUUM ANALYZE alike;
SELECT c AS column_name, planned(format('SELECT count(*), hash_array(ARRAY[min(%s), max(%1$s)]) FROM alike', c))
FROM unnest('{n, f, i, pad}'::text[]) c;

-- An expression of a group's key can tell them apart, so a zone that has both is read.
SELECT c AS column_name, by_node(format('SELECT %s::text, count(*) FROM alike GROUP BY 1', c)) FROM unnest('{n, f}'::text[]) c;

-- Partitions, with pruning when the plan is made and when it runs.
CREATE TEMP TABLE parts (day int, v int) PARTITION BY RANGE (day);
CREATE TEMP TABLE parts_a PARTITION OF parts FOR VALUES FROM (0) TO (10);
CREATE TEMP TABLE parts_b (v int, day int) PARTITION BY RANGE (day);
ALTER TABLE parts ATTACH PARTITION parts_b FOR VALUES FROM (10) TO (30);
CREATE TEMP TABLE parts_b1 PARTITION OF parts_b FOR VALUES FROM (10) TO (20);
CREATE TEMP TABLE parts_b2 PARTITION OF parts_b FOR VALUES FROM (20) TO (30);
CREATE TEMP TABLE parts_c PARTITION OF parts DEFAULT;
INSERT INTO parts SELECT g / 3000, g FROM generate_series(0, 90999) g;
CREATE INDEX ON parts_a USING zonemap (day, v);
CREATE INDEX ON parts_b USING zonemap (day, v);
VACUUM ANALYZE parts;
EXPLAIN (COSTS OFF) SELECT day, avg(v) FROM parts WHERE day >= 15 GROUP BY day;
SELECT planned('SELECT count(*), sum(v) FROM parts');
SELECT planned('SELECT day, avg(v) FROM parts WHERE day >= 15 GROUP BY day');

-- Keys that the conditions make redundant, where one partition has no index.
SELECT replace(planned('SELECT count(*), ' || query), 'Ordered ', '') AS planned, query FROM unnest(ARRAY[
    'day FROM parts WHERE day = (SELECT 12) GROUP BY day',
    'day FROM parts WHERE day = (SELECT 30) GROUP BY day',
    'day FROM parts WHERE day = (SELECT 31) GROUP BY day',
    'day, v FROM parts WHERE v = 90500 GROUP BY day, v'
]) query;

PREPARE between_days(int, int) AS SELECT count(*), sum(v) FROM parts WHERE day BETWEEN $1 AND $2;
SET plan_cache_mode = force_generic_plan;
SELECT planned('EXECUTE between_days(11, 18)');
RESET plan_cache_mode;
SET enable_partitionwise_aggregate = on;
SELECT planned('SELECT day, max(v) FROM parts GROUP BY day');
RESET enable_partitionwise_aggregate;

-- More partitions than there are buffers to pin, and an infinity in one of them.
\c
SET temp_buffers = 100;
SET zonemap.float_sums = on;
CREATE TEMP TABLE many (k int, f float8) PARTITION BY LIST (k);
DO $$
BEGIN
    FOR k IN 1..120 LOOP
        EXECUTE format('CREATE TEMP TABLE many_%s PARTITION OF many FOR VALUES IN (%1$s)', k);
    END LOOP;
END $$;
INSERT INTO many SELECT g % 120 + 1, CASE g WHEN 7 THEN 'Infinity'::float8 ELSE 1 END FROM generate_series(1, 24000) g;
CREATE INDEX ON many USING zonemap (k, f);
VACUUM ANALYZE many;
SELECT planned('SELECT avg(f), sum(f) FROM many');
