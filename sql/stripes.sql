-- Stripes: what is stored, which pages they answer for, and what VACUUM does to them.
-- Every answer is checked against a sequential scan.
\pset tuples_only on
\pset format unaligned
SET TimeZone = 'UTC';
SET jit = off;

-- Checks a query, and says where the aggregate node took its rows from.
CREATE FUNCTION pg_temp.sources(query text) RETURNS text
SET enable_seqscan = off SET enable_bitmapscan = off LANGUAGE sql AS $$
    SELECT format('%s stored, %s from the heap', sum((n->'Pages From Stripes')::int), sum((n->'Heap Pages Read')::int))
    FROM plan_nodes(query) n WHERE n->>'Custom Plan Provider' = 'Zonemap Aggregate' AND planned(query) IS NOT NULL
$$;
CREATE FUNCTION pg_temp.check(VARIADIC queries text[]) RETURNS SETOF text SET zonemap.enable_rollups = off
LANGUAGE sql AS $$ SELECT pg_temp.sources(q) || ': ' || q FROM unnest(queries) q $$;

-- 364 pages of 55 rows, in four segments.
CREATE TEMP TABLE orders (
    id int NOT NULL, ts timestamptz, status text, amount int8, price numeric(8, 2), weight float8, tenant int, note text,
    pad char(62) DEFAULT '');
INSERT INTO orders
SELECT n, timestamptz '2026-01-01' + n * interval '1 min', (ARRAY['new', 'paid', 'sent', NULL])[1 + n * 7 % 4],
       nullif(n * 7919 % 1000, 7), n * 31 % 5000 / 100.0, n % 64 / 4.0, n * 13 % 300, 'n'
FROM generate_series(0, 19999) n;
VACUUM ANALYZE orders;
CREATE INDEX orders_map ON orders USING zonemap (ts, (amount % 10)) INCLUDE (status, amount, price, weight, tenant)
    WITH (pages_per_rollup = 100);
SET zonemap.float_sums = on;

SELECT pg_relation_size('orders') / 8192 AS pages;
SELECT column_name, encoding, sum(rows), sum(pages), sum(current_pages), round(sum(bytes)::numeric / sum(rows), 1)
FROM zonemap_stripes('orders_map') GROUP BY 1, 2 ORDER BY 1;

-- Few groups and many; conditions by keys, codes and decimals; filters; buckets; a stored expression.
CREATE TEMP TABLE queries (query text);
INSERT INTO queries VALUES
    ($$SELECT status, count(*), count(amount), sum(amount), avg(price), sum(weight) FROM orders GROUP BY 1$$),
    ($$SELECT status, min(amount), max(price), min(weight), max(ts) FROM orders GROUP BY 1$$),
    ($$SELECT tenant, count(*), sum(amount), sum(price), sum(weight), min(price), max(weight), min(status) FROM orders GROUP BY 1$$),
    ($$SELECT price, amount, tenant, count(*) FROM orders GROUP BY 1, 2, 3$$),
    ($$SELECT date_trunc('hour', ts), status, sum(amount) FROM orders GROUP BY 1, 2$$),
    ($$SELECT amount % 10, sum(amount % 10), max(status) FROM orders WHERE amount % 10 <> 3 GROUP BY 1$$),
    ($$SELECT count(*), sum(price) FROM orders WHERE amount BETWEEN 100 AND 200 OR status = 'new' OR amount IS NULL$$),
    ($$SELECT count(*), min(price), max(price) FROM orders WHERE price > 10.005 AND price <= 30 AND weight < 3.25$$),
    ($$SELECT count(*), min(price) FROM orders WHERE price IN (0.31, 0.620, 0.935, 1e30, 'NaN') OR price < -0.001$$),
    ($$SELECT count(*) FROM orders WHERE status <> 'new' AND status LIKE '%e%' AND tenant % 7 = 1$$),
    ($$SELECT count(*) FILTER (WHERE amount > 500), sum(CASE WHEN upper(status) = 'PAID' THEN price ELSE 0 END) FROM orders$$),
    ($$SELECT status, count(id) FROM orders WHERE extract(minute FROM ts) < 30 GROUP BY 1$$);
SELECT pg_temp.check(VARIADIC array_agg(query)) FROM queries;

-- A qual on another column, or one that is volatile, needs the heap.
SELECT pg_temp.check(
    $$SELECT status, count(*) FROM orders WHERE note = 'n' GROUP BY 1$$,
    $$SELECT status, count(*) FROM orders WHERE random() < 2 AND ctid <> '(0,1)' GROUP BY 1$$);

-- A changed page comes from the heap, and only that one.
\set totals 'SELECT pg_temp.check($$SELECT status, count(*), sum(amount) FROM orders GROUP BY 1$$)'
DELETE FROM orders WHERE id = 10;
UPDATE orders SET amount = -5000000000, status = 'lost' WHERE id = 11;
:totals;
SELECT count(*) FROM (SELECT pg_temp.check(VARIADIC array_agg(query)) FROM queries) q;

-- VACUUM makes a new rollup, but does not rewrite a stripe for one page.
CREATE FUNCTION pg_temp.heap_reads() RETURNS int8 LANGUAGE sql AS
    $$ SELECT pg_stat_get_xact_blocks_fetched('orders'::regclass) $$;
VACUUM (INDEX_CLEANUP on) orders;
:totals;
SELECT state, count(*) FROM zonemap_rollups('orders_map') GROUP BY 1;

-- zonemap_refresh does.  It reads the one page; the other reads are of the visibility map.
BEGIN;
SELECT pg_temp.heap_reads() AS before \gset
SELECT zonemap_refresh('orders_map');
SELECT pg_temp.heap_reads() - :before < 15 AS reads_little;
COMMIT;
:totals;

-- A sixteenth of a segment's pages is worth a new stripe.  The other segments keep theirs.
DELETE FROM orders WHERE id IN (SELECT 5000 + 100 * i FROM generate_series(1, 12) i) OR id = 16000;
VACUUM (INDEX_CLEANUP on) orders;
SELECT segment, pages, current_pages FROM zonemap_stripes('orders_map') WHERE column_name = 'ts';
:totals;

-- A HOT update of another column costs the page only until it is all-visible again.
UPDATE orders SET note = 'm' WHERE id = 5601;
:totals;
VACUUM (INDEX_CLEANUP off) orders;
:totals;
SELECT zonemap_verify('orders_map');

-- The room of old stripes is used again.
SELECT pg_relation_size('orders_map') AS size \gset
\set ECHO none
SELECT 'DELETE FROM orders WHERE id % 250 = ' || i, 'VACUUM (INDEX_CLEANUP on) orders' FROM generate_series(20, 29) i \gexec
\set ECHO all
SELECT pg_relation_size('orders_map') <= :size + 2 * 8192 AS stays;
:totals;

-- A function sees no value that only outdated or hidden rows have.
CREATE FUNCTION pg_temp.not_lost(status text) RETURNS bool IMMUTABLE LANGUAGE plpgsql AS $$
BEGIN
    ASSERT status IS DISTINCT FROM 'lost';
    RETURN true;
END $$;
CREATE ROLE regress_stripes;
GRANT SELECT ON orders TO regress_stripes;
ALTER TABLE orders ENABLE ROW LEVEL SECURITY;
CREATE POLICY positive ON orders USING (abs(amount) < 1000);
SET ROLE regress_stripes;
SELECT pg_temp.check($$SELECT status, count(*) FROM orders WHERE pg_temp.not_lost(status) GROUP BY 1$$);
SELECT error_of($$SELECT zonemap_stripes('orders_map')$$);
RESET ROLE;
DELETE FROM orders WHERE status = 'lost';
SELECT pg_temp.check($$SELECT status, count(*) FROM orders WHERE pg_temp.not_lost(status) GROUP BY 1$$);

-- Retention empties segments, whose stripes go.
DELETE FROM orders WHERE id < 10000;
VACUUM (INDEX_CLEANUP on) orders;
SELECT DISTINCT segment FROM zonemap_stripes('orders_map') ORDER BY 1;
:totals;
DROP TABLE orders;
DROP ROLE regress_stripes;

-- The option.  A partial index has no stripes, and nor has one with very long segments.
CREATE TEMP TABLE t (k int, u uuid, doc text, n numeric) WITH (fillfactor = 50);
INSERT INTO t SELECT i, md5(i::text)::uuid, 'doc' || i % 3, i FROM generate_series(1, 5000) i;
VACUUM t;
CREATE INDEX t_auto ON t USING zonemap (k);
CREATE INDEX t_on ON t USING zonemap (k) WITH (stripes = on, rollups = off);
CREATE INDEX t_off ON t USING zonemap (k) INCLUDE (n) WITH (stripes = off);
CREATE INDEX t_partial ON t USING zonemap (k) WITH (stripes = on) WHERE k > 5;
CREATE INDEX t_long ON t USING zonemap (k) INCLUDE (n) WITH (pages_per_rollup = 4096);
CREATE INDEX t_wide ON t USING zonemap (k) INCLUDE (n) WITH (pages_per_zone = 20);
SELECT error_of($$CREATE INDEX ON t USING zonemap (k) WITH (stripes = some)$$);
SELECT indexrelid::regclass, (SELECT count(*) FROM zonemap_stripes(indexrelid)) FROM pg_index WHERE indrelid = 't'::regclass ORDER BY indexrelid;
DROP INDEX t_auto, t_on, t_off, t_partial, t_long;

-- In a large zone, a flag serves several pages.
DELETE FROM t WHERE k = 1;
SELECT pg_temp.check($$SELECT n, count(*) FROM t GROUP BY 1$$);
VACUUM (INDEX_CLEANUP on) t;
SELECT pg_temp.check($$SELECT n, count(*) FROM t GROUP BY 1$$);
DROP INDEX t_wide;

-- A lone UUID key is left out.  A long value takes its page out of one column.  Mixed scales are kept.
UPDATE t SET doc = repeat('x', 1500) WHERE k = 100;
UPDATE t SET n = 200.00 WHERE k = 200;
VACUUM (INDEX_CLEANUP on) t;
CREATE INDEX t_map ON t USING zonemap (u, k) INCLUDE (doc, n);
SELECT column_name, encoding, pages FROM zonemap_stripes('t_map');
SELECT pg_temp.check(
    $$SELECT doc, count(*) FROM t GROUP BY 1$$,
    $$SELECT k, sum(n), max(n) FROM t GROUP BY 1$$,
    $$SELECT k, count(u) FROM t GROUP BY 1$$);
DELETE FROM t WHERE k % 20 = 0 AND k < 2000;
VACUUM (INDEX_CLEANUP on) t;
SELECT zonemap_verify('t_map');
SELECT column_name, encoding, pages = current_pages FROM zonemap_stripes('t_map');
DROP TABLE t;

-- A directory of several pages has shortcuts to the later ones.
CREATE TEMP TABLE t (k int, v int, pad char(350) DEFAULT '') WITH (fillfactor = 10);
CREATE INDEX t_map ON t USING zonemap (k) INCLUDE (v) WITH (pages_per_zone = 1, pages_per_rollup = 2);
INSERT INTO t SELECT i, i % 2 FROM generate_series(1, 6000) i;
VACUUM ANALYZE t;
SELECT pg_temp.check($$SELECT v, count(*) FROM t WHERE k > 5000 GROUP BY 1$$);
SELECT zonemap_verify('t_map');
DROP TABLE t;

-- Large results of an expression are taken a few rows at a time.
CREATE TEMP TABLE t (k int, v int);
INSERT INTO t SELECT i, i % 5 FROM generate_series(1, 600) i;
CREATE INDEX ON t USING zonemap (v, repeat(k::text, 10000)) INCLUDE (k);
SET work_mem = '256kB';
SELECT pg_temp.sources($$SELECT v, count(*), md5(max(repeat(k::text, 10000))) FROM t WHERE k % 7 <> 0 GROUP BY 1$$);
RESET work_mem;
DROP TABLE t;

-- A page that needs no test, and lacks the tested column, is not tested along with its neighbors.
CREATE TEMP TABLE t (k int, v int, note text);
INSERT INTO t SELECT i, i % 7, CASE i % 5000 WHEN 0 THEN repeat('x', 1500) WHEN 1000 THEN NULL ELSE 'n' END
FROM generate_series(1, 20000) i;
VACUUM ANALYZE t;
CREATE INDEX t_map ON t USING zonemap (k) INCLUDE (v, note) WITH (pages_per_zone = 1);
SELECT pg_temp.check($$SELECT v, count(*) FROM t WHERE note IS NOT NULL GROUP BY 1$$);
DROP INDEX t_map;

-- hashtext() returns its int4 zero-extended.  Rollups, stripes and the heap's batches must not keep it so.
CREATE INDEX t_map ON t USING zonemap (k, hashtext(k::text)) INCLUDE (v);
\set hashes 'SELECT v, count(*), sum(hashtext(k::text)), min(hashtext(k::text)) FROM t WHERE hashtext(k::text) < 99 GROUP BY 1'
DELETE FROM t WHERE k = 1;
SELECT pg_temp.check(:'hashes');
VACUUM (INDEX_CLEANUP on) t;
SELECT by_node($$SELECT v, sum(hashtext(k::text)), min(hashtext(k::text)) FROM t GROUP BY 1$$) ~ 'Zonemap Aggregate';
SELECT zonemap_verify('t_map');
DROP TABLE t;

-- Workers share a table, and the partitions of one.  These cannot be temporary, so which pages
-- are all-visible is up to chance, and only their total is shown.
CREATE TABLE shared_orders (k int, status text, amount int8) PARTITION BY RANGE (k);
CREATE TABLE shared_orders_1 PARTITION OF shared_orders FOR VALUES FROM (0) TO (60000) WITH (fillfactor = 50);
CREATE TABLE shared_orders_2 PARTITION OF shared_orders FOR VALUES FROM (60000) TO (120000) WITH (fillfactor = 50);
CREATE TABLE shared_orders_3 PARTITION OF shared_orders DEFAULT;
INSERT INTO shared_orders SELECT i, 's' || i % 3, i % 1000 FROM generate_series(0, 120099) i;
CREATE INDEX ON shared_orders USING zonemap (k) INCLUDE (status, amount) WITH (pages_per_rollup = 50);
VACUUM ANALYZE shared_orders;
DELETE FROM shared_orders WHERE k % 9000 = 1;
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
SET zonemap.enable_rollups = off;
SELECT by_node(q) ~ 'Zonemap Aggregate', count(*) FILTER (WHERE n->>'Custom Plan Provider' = 'Zonemap Aggregate' AND (n->'Parallel Aware')::bool),
       sum((n->'Pages From Stripes')::int + (n->'Heap Pages Read')::int), q
FROM unnest(ARRAY[
    $$SELECT status, count(*), avg(amount), max(k) FROM shared_orders_1 GROUP BY 1$$,
    $$SELECT status, count(*), avg(amount), max(k) FROM shared_orders WHERE k < 120000 GROUP BY 1$$,
    $$SELECT amount, count(DISTINCT status) FROM shared_orders_2 WHERE amount < (SELECT 900) GROUP BY 1$$]) q, plan_nodes(q) n
GROUP BY q ORDER BY q;

-- by_node() fetches from a cursor, which has no workers.  CREATE TABLE AS has them.
\set query 'SELECT status, count(*), sum(amount), max(k) FROM shared_orders GROUP BY 1'
CREATE TEMP TABLE got AS :query;
SELECT answer('TABLE got') = sequential_answer(:'query');
DROP TABLE got;
RESET zonemap.enable_rollups;
SELECT by_node(:'query') ~ 'Zonemap Aggregate';
DROP TABLE shared_orders;
