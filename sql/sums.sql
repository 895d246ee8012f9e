-- Partial sums: empty, overflowed, and the two functions that share them.
\pset null NULL

-- These answers are to come from the zones.
SET zonemap.enable_rollups = off;

SELECT list, list_sum(list::int2[]) AS as_int2, list_sum(list::int8[]) AS as_int8,
       list_sum(list::float4[]) AS as_float4, list_sum(list::numeric[]) AS as_numeric,
       (SELECT standard_sum(x) FROM unnest(list::int4[]) x)
FROM unnest(ARRAY['{-1, 1}', '{0, 0}', '{NULL, NULL}', '{}', NULL, '{{1, NULL}, {3, 4}}']) list;
SELECT pg_typeof(list_sum('{1}'::int2[])) AS sum_of_int2, pg_typeof(list_sum('{1}'::float4[])) AS sum_of_float4,
       pg_typeof(standard_sum(1.0)) AS standard_sum_of_numeric;

-- Only the total has to fit.
SELECT list_sum('{9223372036854775807, 1}'::int8[]) AS overflows,
       list_sum('{9223372036854775807, 1, -2}'::int8[]) AS overflows_on_the_way,
       list_sum('{-9223372036854775808}'::int8[]) AS least;
SELECT list_sum('{1e308, 1e308}'::float8[]) AS overflows, list_sum('{3e38, 3e38}'::float4[]) > 5e38 AS exceeds_float4,
       list_sum('{Infinity, 1}'::float8[]) AS one_infinity, list_sum('{Infinity, -Infinity}'::float8[]) AS both_infinities;
SELECT list_sum('{1.50, 2, -0.500}'::numeric[]) AS keeps_scale, list_sum('{9e37, 9e37, 1e-50}'::numeric[]) AS many_digits,
       list_sum('{9e131071, 9e131071}'::numeric[]) AS overflows, list_sum('{NaN, 1}'::numeric[]) AS with_nan,
       list_sum('{Infinity, 1e99}'::numeric[]) AS one_infinity, list_sum('{Infinity, -Infinity}'::numeric[]) AS both_infinities;

-- Random numerics of every size and scale, digit for digit.
SELECT setseed(0.5);
SELECT count(*) AS lists, bool_and(list_sum(list)::text = (SELECT sum(x)::text FROM unnest(list) x)) AS all_same_as_sum
FROM (SELECT array_agg(round((random() - 0.5)::numeric * 10::numeric ^ (random() * size - 8)::int, (random() * size)::int))
      FROM generate_series(1, 3000) g, LATERAL (SELECT g % 45) s(size), generate_series(1, 5)
      GROUP BY g) l(list);

-- Zones that overflow go to the heap; sums beyond 64 bits need not.
CREATE TEMP TABLE big (n int, b int8, wide numeric, odd numeric, cash money, span interval, scores int[]);
INSERT INTO big
SELECT g, CASE WHEN g <= 9000 THEN 9223372036854775807 ELSE -9223372036854775807 - g % 2 END,
       CASE WHEN g <= 6000 THEN 1e35 ELSE 8e37 END,
       CASE g WHEN 2000 THEN 1e-60 WHEN 5000 THEN 0.250 WHEN 8000 THEN 'Infinity' WHEN 10000 THEN '-Infinity'
              WHEN 11500 THEN 'NaN' ELSE 2 END,
       CASE WHEN g > 11000 THEN 90000000000000000 ELSE 1 END::numeric::money,
       CASE WHEN g > 11000 THEN interval '2000000000 days' ELSE interval '1 mon -1 s' END,
       CASE WHEN g % 5 > 0 THEN ARRAY[g, NULL, 1] ELSE '{}' END
FROM generate_series(1, 12000) g;
CREATE INDEX big_ix ON big USING zonemap (n, b, wide, odd, cash, span, list_sum(scores));
VACUUM ANALYZE big;
SELECT planned(query), query
FROM (VALUES
    ('sum(b), avg(b), standard_sum(b)', 'n <= 9000'), ('sum(b), avg(b), standard_sum(b)', 'n > 9000'),
    ('sum(b), standard_sum(b)', 'n > 6000'),
    ('sum(wide), avg(wide), standard_sum(wide)', 'n <= 6000'), ('sum(wide), avg(wide)', 'true'),
    ('sum(odd), avg(odd)', 'n < 1900'), ('sum(odd), avg(odd)', 'n < 7000'), ('sum(odd), avg(odd)', 'n BETWEEN 3000 AND 7000'),
    ('sum(odd), avg(odd)', 'n BETWEEN 3000 AND 9000'), ('sum(odd), avg(odd)', 'n BETWEEN 9000 AND 11000'),
    ('sum(odd), avg(odd)', 'n BETWEEN 3000 AND 11000'), ('sum(odd), standard_sum(odd)', 'n > 10500'),
    ('sum(cash), sum(span), avg(span)', 'n <= 11001'),
    ('sum(list_sum(scores)), count(list_sum(scores))', 'true')
) q(list, cond), format('SELECT %s FROM big WHERE %s', list, cond) query;
SELECT left(error_of('SELECT sum(cash) FROM big'), 5) AS sqlstate_of_money,
       left(error_of('SELECT sum(span) FROM big'), 5) AS sqlstate_of_interval;
SELECT fields->'wide'->'sum_is' AS sum_of_wide_is, fields->'odd'->'sum' AS sum_of_odd,
       fields->'list_sum'->'sum' AS sum_of_scores, count(*) AS zones
FROM zonemap_zones('big_ix') WHERE zone IN (0, 39) GROUP BY 1, 2, 3 ORDER BY 1;
SELECT zonemap_verify('big_ix');

-- standard_sum in parallel.
CREATE TABLE spread AS SELECT g, g * 1e36 AS wide FROM generate_series(1, 20000) g;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
EXPLAIN (COSTS OFF) SELECT standard_sum(g) FROM spread;
SELECT standard_sum(g), standard_sum(wide) = sum(wide) AS wide_same_as_sum,
       standard_sum(g) FILTER (WHERE g < 0) AS of_no_rows FROM spread;
DROP TABLE spread;
