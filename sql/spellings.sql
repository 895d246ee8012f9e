-- The inputs and groupings that the aggregate node takes apart: constants, CASE, casts, DISTINCT
-- and grouping sets.  Each is checked against a sequential scan, with rollups and without.
\pset tuples_only on
\pset format unaligned
SET client_min_messages = warning;
SET TimeZone = 'UTC';
SET jit = off;

-- "shop" and "code" follow the table's order, and "status" does not.
CREATE TEMP TABLE t (
    id int NOT NULL, spare int, at timestamptz, shop int, code char(6), status text, ok bool,
    small int2, n int4, big int8, price numeric(8, 2), real4 float4, cash money, took interval) WITH (fillfactor = 50);
INSERT INTO t
SELECT i, nullif(i % 9, 0), timestamptz '2026-01-01' + i * interval '20 s', i / 6000, 'c' || i / 9000,
       (ARRAY['new', 'paid', 'refunded', NULL])[1 + i % 4], CASE WHEN i < 20000 THEN i < 15000 END,
       i % 100, nullif(i % 50, 0), 9223372036854775807 - i, nullif(i % 40, 1) / 4.0, i % 8 / 4.0, i % 10, i % 7 * interval '1 day 1 s'
FROM generate_series(0, 29999) i;
CREATE INDEX t_map ON t USING zonemap (at) INCLUDE (shop, code, status, ok, small, n, big, price, real4, cash, took)
    WITH (pages_per_zone = 1, pages_per_rollup = 128);
VACUUM ANALYZE t;

CREATE FUNCTION pg_temp.share(result text) RETURNS text LANGUAGE sql AS $$
    SELECT CASE WHEN m IS NULL THEN 'no' WHEN m[1]::int * 5 <= m[2]::int THEN 'yes' ELSE 'reads' END
    FROM regexp_match(result, 'Zonemap Aggregate read (\d+) of (\d+)') m
$$;
CREATE FUNCTION pg_temp.by_zones_alone(query text) RETURNS text SET zonemap.enable_rollups = off
LANGUAGE sql AS 'SELECT by_node(query)';

-- Says whether summaries answered for four fifths of the table, with rollups and then without.
CREATE FUNCTION pg_temp.check(VARIADIC queries text[]) RETURNS SETOF text LANGUAGE sql AS $$
    SELECT format('%s, %s: %s', pg_temp.share(by_node(q)), pg_temp.share(pg_temp.by_zones_alone(q)), q) FROM unnest(queries) q
$$;

-- Constants, and columns that cannot be NULL.
SELECT pg_temp.check(
    $$SELECT count(1), count(NULL::int), count('x'::text), count(id), count(ctid), count(t.*) FROM t$$,
    $$SELECT sum(1), avg(2), sum(9223372036854775807), sum(1.50), avg(0.1), min(3), max('z'::text), sum(NULL::int) FROM t$$,
    $$SELECT sum('1.01'::money), sum(interval '1 mon 1 s'), avg(interval '3 days'), sum('NaN'::numeric), standard_sum(7) FROM t$$,
    $$SELECT sum((SELECT 5)), count((SELECT NULL::int)) FROM t$$,
    $$SELECT sum(1), count(1), min(1) FROM t WHERE shop > (SELECT 100)$$,
    $$SELECT sum(1 / (SELECT 0)) FILTER (WHERE shop > 100) FROM t$$,
    $$SELECT 'all'::text, count(*) FROM t GROUP BY 1$$,
    $$SELECT 'all'::text, count(*) FROM t WHERE shop > (SELECT 100) GROUP BY 1$$,
    $$SELECT (SELECT 1), shop, count(*) FROM t GROUP BY 1, 2$$,
    $$SELECT count(spare) FROM t$$);

-- A cached plan does not outlive the constraint that it relies on.
PREPARE count_ids AS SELECT count(id) FROM t;
EXECUTE count_ids;
BEGIN;
ALTER TABLE t ALTER id DROP NOT NULL;
INSERT INTO t (id) VALUES (NULL);
EXECUTE count_ids;
ROLLBACK;
VACUUM t;

-- Casts and coalesce.  The last three do not add up as their inputs do.
SELECT pg_temp.check(
    $$SELECT sum(small::int), sum(small::int8), avg(n::int8), sum(n::numeric), avg(big::numeric), count(n::int8) FROM t$$,
    $$SELECT sum(coalesce(n, 0)), avg(coalesce(n, 7)), count(coalesce(n, 0)), min(coalesce(n, -1)) FROM t$$,
    $$SELECT sum(coalesce(price, 0)), avg(coalesce(price, 0.125)), sum(coalesce(n, 1)::int8), sum(coalesce(n, 0.5)) FROM t$$,
    $$SELECT sum(coalesce(shop, n, 0)) FROM t$$,
    $$SELECT sum(coalesce(n, small, 0)) FROM t$$,
    $$SELECT sum(price::int) FROM t$$,
    $$SELECT sum(n::numeric(3, -1)) FROM t$$,
    $$SELECT sum(abs(n)) FROM t$$);

-- CASE, and conditions as values.
SELECT pg_temp.check(
    $$SELECT sum(CASE WHEN shop = 1 THEN price END), count(CASE WHEN shop > 2 THEN 1 END), count(CASE WHEN ok THEN id END) FROM t$$,
    $$SELECT avg(CASE WHEN ok THEN 1 ELSE 0 END), sum(CASE WHEN ok THEN price ELSE 0 END), max(CASE WHEN ok THEN at END) FROM t$$,
    $$SELECT sum(CASE status WHEN 'paid' THEN n WHEN 'new' THEN 1 ELSE coalesce(small, 0) END) FROM t$$,
    $$SELECT sum(CASE WHEN status = 'paid' THEN n ELSE 0 END) FILTER (WHERE shop < 3) FROM t GROUP BY at::date$$,
    $$SELECT sum(CASE WHEN shop = 0 THEN 0 WHEN 6 / shop = 3 THEN n END) FROM t$$,
    $$SELECT sum(CASE WHEN status = 'paid' AND extract(dow FROM at) = 5 THEN n END) FROM t$$,
    $$SELECT bool_and(ok), bool_or(ok), every(shop < 9), bool_or(status = 'lost'), count(ok AND shop > 0) FROM t GROUP BY shop$$,
    $$SELECT sum(ok::int), avg((status = 'paid')::int) FROM t$$,
    $$SELECT max(CASE WHEN ok THEN price ELSE 9.750 END) FROM t$$,
    $$SELECT sum(CASE WHEN spare > 1 THEN n END) FROM t$$);

-- Any expression of keys.  A mapping that could fail is not evaluated for rows that skip it.
SELECT pg_temp.check(
    $$SELECT shop % 2, upper(code), count(*) FROM t GROUP BY 1, 2$$,
    $$SELECT coalesce(status, 'none') || shop, count(*) FROM t GROUP BY 1$$,
    $$SELECT CASE WHEN extract(isodow FROM at) > 5 THEN 'weekend' ELSE to_char(at, 'Dy') END, count(*) FROM t GROUP BY 1$$,
    $$SELECT extract(year FROM at::date), at::date + 1, at::date, count(*) FROM t GROUP BY 1, 2, 3$$,
    $$SELECT CASE WHEN shop > 100 THEN date_trunc('fortnight', at) END, count(*) FROM t GROUP BY 1$$,
    $$SELECT pg_column_size(code), count(*) FROM t GROUP BY 1$$);

-- A char(n) comes back with its padding.
SELECT pg_temp.check($$SELECT min(code), max(code), count(*) FROM t$$, $$SELECT code, octet_length(code), count(*) FROM t GROUP BY 1$$);
SELECT format('[%s] [%s]', min(code), max(code)), count(*) FROM t;

-- A zone that lies wholly under a prefix, or on one side of a row, is taken from its summary.
CREATE TEMP TABLE paths AS
SELECT i, w || i AS name, convert_to(w || i, 'UTF8') AS bytes, w::char(8) AS code, i / 2500 AS a, nullif(i / 500 % 5, 3) AS b
FROM generate_series(0, 19999) i, LATERAL (SELECT (ARRAY['job', 'job ', 'job%', 'job_', 'joba', 'jobb', 'joc', 'k'])[1 + i / 2500]) s(w);
CREATE INDEX ON paths USING zonemap (i, name, bytes, code, a, b) WITH (pages_per_zone = 1);
VACUUM ANALYZE paths;
SELECT pg_temp.share(pg_temp.by_zones_alone('SELECT count(*), sum(i) FROM paths WHERE ' || cond)) = 'yes', cond FROM unnest(ARRAY[
    $$name LIKE 'job%'$$, $$name LIKE 'jo%%' AND name >= 'joba'$$, $$name LIKE 'job\_%' OR name LIKE 'job\%%' OR name LIKE 'joba%'$$,
    $$starts_with(name, 'jo')$$, $$bytes LIKE 'job%'$$, $$code LIKE 'job%'$$, $$NOT ((a, b) >= (6, 2))$$,
    $$name LIKE 'jo%1'$$, $$name LIKE 'jo_%'$$, $$name LIKE 'jo'$$, $$code LIKE 'job %'$$]) cond;

-- A policy does not keep a truncated time from pruning, as no function is called on a hidden row.
CREATE ROLE regress_zm_reader;
GRANT SELECT ON t TO regress_zm_reader;
CREATE POLICY early_shops ON t USING (shop < 4);
ALTER TABLE t ENABLE ROW LEVEL SECURITY;
SET ROLE regress_zm_reader;
SELECT pg_temp.check($$SELECT count(*) FROM t WHERE at::date >= '2026-01-02'$$,
                     $$SELECT count(*) FROM t WHERE extract(epoch FROM at) > 1767312000$$,
                     $$SELECT count(*) FROM t WHERE extract(dow FROM at) > 0$$);
RESET ROLE;
DROP OWNED BY regress_zm_reader;
DROP ROLE regress_zm_reader;

-- DISTINCT, and grouping sets.
SELECT pg_temp.check(
    $$SELECT DISTINCT shop FROM t$$,
    $$SELECT DISTINCT status, at::date FROM t ORDER BY 2 DESC, 1$$,
    $$SELECT count(DISTINCT status) FROM t$$,
    $$SELECT count(DISTINCT at::date), count(DISTINCT shop), count(*), sum(n), avg(n), avg(price), min(at), max(price) FROM t$$,
    $$SELECT shop, array_agg(DISTINCT code ORDER BY code), sum(cash), avg(took), avg(big), sum(small) FROM t GROUP BY 1 ORDER BY 1$$,
    $$SELECT count(DISTINCT shop) FILTER (WHERE ok), count(*) FILTER (WHERE NOT ok) FROM t$$,
    $$SELECT count(DISTINCT shop), count(*), sum(n), avg(n), min(n) FROM t WHERE shop > (SELECT 100)$$,
    $$SELECT shop, count(DISTINCT code) FROM t WHERE shop = 1 GROUP BY 1$$,
    $$SELECT at::date, count(*) FROM t GROUP BY 1 HAVING count(DISTINCT shop) > 1$$,
    $$SELECT shop, code, grouping(shop, code), count(*), avg(n) FROM t GROUP BY ROLLUP (1, 2)$$,
    $$SELECT status, at::date, sum(price), bool_and(ok) FROM t GROUP BY CUBE (1, 2) ORDER BY 1, 2, 3$$,
    $$SELECT shop, ok, count(DISTINCT code) FROM t GROUP BY GROUPING SETS (1, 2, (), ()) HAVING count(*) > 5000 AND shop IS NULL$$,
    $$SELECT shop, count(*), sum(n) FROM t WHERE shop > (SELECT 100) GROUP BY ROLLUP (1)$$,
    $$SELECT 'all'::text, shop + 1, count(*) FROM t GROUP BY ROLLUP (1, 2)$$,
    $$SELECT s, (SELECT ROW(count(DISTINCT code), count(*)) FROM t WHERE shop <= s) FROM generate_series(0, 4) s$$,
    $$SELECT count(DISTINCT 6 / shop) FILTER (WHERE shop > 0) FROM t$$,
    $$SELECT count(DISTINCT shop), stddev(n) FROM t$$,
    $$SELECT DISTINCT ON (shop) shop FROM t$$);

-- A DISTINCT aggregate's argument that also stands outside it is still set to NULL for a total.
SELECT pg_temp.check(
    $$SELECT coalesce(shop::text, 'total'), count(DISTINCT shop::text) FROM t GROUP BY ROLLUP (shop)$$,
    $$SELECT shop = 1, count(DISTINCT code) FILTER (WHERE shop = 1) FROM t GROUP BY ROLLUP (shop)$$,
    $$SELECT count(DISTINCT coalesce(shop, -1)) FROM t GROUP BY ROLLUP (shop) HAVING coalesce(shop, -1) < 0$$);

-- A subquery that no row reaches is not run.
SELECT pg_temp.check(
    $$SELECT count(*) FROM t WHERE extract(dow FROM at) < 10 OR extract(hour FROM at) = (SELECT shop FROM t)$$,
    $$SELECT sum(CASE WHEN shop >= 0 THEN 1 WHEN status = (SELECT status FROM t) THEN 2 END) FROM t$$,
    $$SELECT count(DISTINCT shop = (SELECT shop FROM t)) FILTER (WHERE shop < 0), count(*) FROM t$$);

-- Groups that are finer than the query's may give either of two equal values.
CREATE TEMP TABLE ties AS
SELECT CASE WHEN i / 1000 = 1 THEN 3 ELSE 1 END AS k, CASE WHEN i < 2000 THEN 1.0 ELSE 1.00 END AS x FROM generate_series(0, 2999) i;
CREATE INDEX ON ties USING zonemap (k, x) WITH (pages_per_zone = 1, locator = off);
VACUUM ANALYZE ties;
SELECT pg_temp.check($$SELECT k, trim_scale(max(x)) FROM ties GROUP BY 1$$, $$SELECT k % 2, trim_scale(max(x)) FROM ties GROUP BY 1$$,
                     $$SELECT k, trim_scale(min(x)) FROM ties GROUP BY ROLLUP (1)$$,
                     $$SELECT k % 2, max(price) FROM (SELECT shop, price FROM t) s(k) GROUP BY 1$$);

-- Partitions, of which one has no zonemap.
CREATE TEMP TABLE parts (LIKE t) PARTITION BY RANGE (id);
CREATE TEMP TABLE early PARTITION OF parts FOR VALUES FROM (0) TO (29000);
CREATE TEMP TABLE late PARTITION OF parts DEFAULT;
INSERT INTO parts TABLE t;
CREATE INDEX ON early USING zonemap (at) INCLUDE (shop, n) WITH (pages_per_zone = 1);
VACUUM ANALYZE parts;
SELECT pg_temp.share(planned(q)), q FROM unnest(ARRAY[
    $$SELECT DISTINCT shop FROM parts$$,
    $$SELECT shop, count(DISTINCT at::date), avg(n), count(id) FROM parts GROUP BY 1$$,
    $$SELECT shop, to_char(at, 'IW'), sum(coalesce(n, 1)) FROM parts GROUP BY CUBE (1, 2)$$]) q;

-- By default, floats are summed just if the table is large enough for workers, even if there are none.
CREATE TABLE metrics WITH (autovacuum_enabled = off) AS SELECT at, real4, n FROM t;
CREATE INDEX ON metrics USING zonemap (at, real4, n);
CREATE FUNCTION pg_temp.sums_floats() RETURNS bool LANGUAGE sql AS $$
    SELECT by_node('SELECT avg(real4), sum(real4::float8), avg(n::float8), sum(0.5::float8) FROM metrics') ~ 'Zonemap Aggregate'
$$;
SET parallel_setup_cost = 1e9;
SHOW zonemap.float_sums;
SELECT 'too small', pg_temp.sums_floats();
SET min_parallel_table_scan_size = '64kB';
PREPARE float_sum AS SELECT sum(real4) FROM metrics;
SET enable_seqscan = off;
\set plan 'EXPLAIN (COSTS off) EXECUTE float_sum'
:plan;
SET max_parallel_workers_per_gather = 0;
SELECT 'no workers', pg_temp.sums_floats();
RESET min_parallel_table_scan_size;
SET zonemap.float_sums = true;
SELECT 'on', pg_temp.sums_floats();
RESET max_parallel_workers_per_gather;
SET min_parallel_table_scan_size = '64kB';
SET zonemap.float_sums = no;
SELECT 'off', pg_temp.sums_floats();
RESET zonemap.float_sums;

-- Partitions count together.
SELECT relpages + 1 AS pages FROM pg_class WHERE relname = 'early' \gset
SET min_parallel_table_scan_size = :pages;
SELECT name, by_node('SELECT sum(n::float8) FROM ' || name) ~ 'Zonemap Aggregate' FROM unnest('{early, parts}'::text[]) name;
RESET min_parallel_table_scan_size;
DROP TABLE metrics;
