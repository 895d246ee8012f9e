-- Whole conditions, joins, parallel plans, and the choice among plans.
\pset tuples_only on
\pset format unaligned
SET TimeZone = 'UTC';

CREATE TABLE orders (n int8, day date, id uuid, scattered int, note text) WITH (autovacuum_enabled = off);
INSERT INTO orders
SELECT g, '2026-01-01'::date + g / 1000,
       (lpad(to_hex((1767225600 + g) * 1000::int8), 12, '0') || '7000' || '8' || left(md5(g::text), 15))::uuid,
       hashint4(g), 'x'
FROM generate_series(1, 60000) g;
CREATE INDEX orders_ix ON orders USING zonemap (n, day, id, scattered);
CREATE TABLE wanted (n int, day date);
INSERT INTO wanted SELECT g * 5003, '2026-01-01'::date + g * 5 FROM generate_series(1, 8) g UNION ALL VALUES (NULL::int, NULL::date);
ANALYZE orders, wanted;

SELECT planned('SELECT n FROM orders WHERE ' || cond) || ': ' || cond FROM unnest(ARRAY[
    $$n < 10 OR day = '2026-02-01'$$, $$NOT (n > 100 AND day < '2026-03-01')$$,
    $$day <> '2026-01-01' AND n < 1100$$, $$(n < 500 AND note = 'x') OR (n > 59900 AND note <> 'x')$$,
    $$(day, n) >= ('2026-03-01', 59990)$$, $$(day, note) > ('2026-03-01', 'a')$$,
    $$(day, n) > ('2026-03-01', NULL)$$, $$('2026-01-01', 5) > (day, n)$$
]) cond;

PREPARE optional(int8) AS SELECT n FROM orders WHERE $1 IS NULL OR n = $1;
PREPARE guarded(int) AS SELECT n FROM orders WHERE n < 5 AND ($1 = 0 OR n = 4 / $1);
SET plan_cache_mode = force_generic_plan;
SELECT planned('EXECUTE optional(77)'), planned('EXECUTE optional(NULL)');
SELECT planned('EXECUTE guarded(2)'), planned('EXECUTE guarded(0)');
RESET plan_cache_mode;

SELECT planned(query) || ': ' || query FROM unnest(ARRAY[
    'SELECT o.id FROM wanted w JOIN orders o ON o.n = w.n',
    'SELECT w.n, o.id FROM wanted w LEFT JOIN orders o ON o.n = w.n + 1 AND o.note = ''x''',
    'SELECT w.n FROM wanted w WHERE NOT EXISTS (SELECT FROM orders o WHERE o.n = w.n * 2)',
    -- A subquery gives no list of keys, so these search once for each of its rows.
    'SELECT o.id FROM (TABLE wanted OFFSET 0) w JOIN orders o ON o.n = w.n',
    'SELECT w.n, o.id FROM (TABLE wanted OFFSET 0) w LEFT JOIN orders o ON o.n = w.n + 1 AND o.note = ''x''',
    'SELECT w.n FROM (TABLE wanted OFFSET 0) w WHERE NOT EXISTS (SELECT FROM orders o WHERE o.n = w.n * 2)',
    'SELECT o.n FROM wanted w JOIN orders o ON o.n IN (w.n, w.n + 20000)',
    'SELECT w.day, l.n FROM wanted w, LATERAL (SELECT n FROM orders o WHERE o.day = w.day ORDER BY n DESC LIMIT 2) l'
]) query;

-- From here on, one row is NULL in all but one column.
INSERT INTO orders (id) VALUES ('8a3f0c00-e6a4-11f0-8000-000000000000');

-- A B-tree keeps what it does better, and a column that does not prune is left alone.
CREATE FUNCTION pg_temp.choice(query text) RETURNS text LANGUAGE sql AS $$
    SELECT string_agg(DISTINCT coalesce(n->>'Index Name', 'no index'), ', ') || ': ' || query
    FROM plan_nodes(query) n WHERE n ? 'Index Name' OR n->>'Node Type' = 'Seq Scan'
$$;
BEGIN;
CREATE INDEX orders_btree ON orders (scattered);
SELECT pg_temp.choice('SELECT * FROM orders ' || tail) FROM unnest(ARRAY[
    'WHERE scattered = 5', 'WHERE scattered = (SELECT 5)', 'WHERE scattered BETWEEN 0 AND 1000000',
    'ORDER BY scattered LIMIT 10', 'WHERE n = 5 AND scattered > 0'
]) tail;
ROLLBACK;
SELECT pg_temp.choice('SELECT * FROM orders ORDER BY scattered');

-- Before ANALYZE too: core would keep our bitmap, which is cheaper to make, and drop the B-tree's.
CREATE TEMP TABLE unanalyzed (n int, scattered int);
INSERT INTO unanalyzed SELECT g, hashint4(g) FROM generate_series(1, 50000) g;
CREATE INDEX unanalyzed_btree ON unanalyzed (scattered);
CREATE INDEX unanalyzed_ix ON unanalyzed USING zonemap (n, scattered);
SELECT pg_temp.choice('SELECT * FROM unanalyzed WHERE scattered IN (1, 2, 3)');

-- Nor does it count on skipping over a column whose values nobody has counted.
SELECT pg_temp.choice('SELECT * FROM unanalyzed WHERE scattered = (SELECT 1)');
SELECT planned('SELECT DISTINCT n FROM unanalyzed') ~ 'Skip' AS skips;

-- A scattered column reads every zone, wherever an ordered scan starts in it.
SELECT planned('SELECT n FROM orders WHERE scattered > 5 ORDER BY scattered, n LIMIT 3') ~ 'Ordered' AS is_ordered;
SELECT pg_temp.choice('SELECT * FROM unanalyzed WHERE ' || tail)
FROM unnest(ARRAY['scattered > 5 ORDER BY scattered, n LIMIT 3', 'scattered = 1 OR scattered = 2']) tail;

-- Beside a B-tree, a prepared range settles on a generic plan, as it would without us,
-- and small groups stream from the B-tree.
VACUUM unanalyzed;
BEGIN;
CREATE INDEX ON unanalyzed (n);
SELECT pg_temp.choice('SELECT n, count(*) FROM unanalyzed WHERE n BETWEEN 100 AND 300 GROUP BY n');
SELECT pg_temp.choice('SELECT n, count(*) FROM unanalyzed WHERE n BETWEEN (SELECT 100) AND (SELECT 30000) GROUP BY n');
PREPARE narrow(int) AS SELECT count(scattered) FROM unanalyzed WHERE n BETWEEN $1 AND $1 + 3;
DO $$ BEGIN FOR i IN 1 .. 8 LOOP EXECUTE 'EXECUTE narrow(100)'; END LOOP; END $$;
SELECT generic_plans FROM pg_prepared_statements WHERE name = 'narrow';
ROLLBACK;

-- Planning does not look up what a B-tree will serve.  The index has three levels.
DROP INDEX unanalyzed_ix;
DO $$ BEGIN
    EXECUTE format('CREATE INDEX unanalyzed_ix ON unanalyzed USING zonemap (%s scattered) WITH (pages_per_zone = 1)',
                   repeat('n, ', 12));
END $$;
CREATE FUNCTION pg_temp.planning_reads() RETURNS int LANGUAGE plpgsql AS $$
DECLARE
    before int8 := pg_stat_get_xact_blocks_fetched('unanalyzed_ix'::regclass);
BEGIN
    EXECUTE 'EXPLAIN SELECT * FROM unanalyzed WHERE scattered = 7';
    RETURN pg_stat_get_xact_blocks_fetched('unanalyzed_ix'::regclass) - before;
END $$;
SELECT pg_temp.planning_reads() AS warm_up \gset
SELECT pg_temp.planning_reads() AS beside \gset
DROP INDEX unanalyzed_btree;
SELECT :beside < pg_temp.planning_reads();

-- A prepared lookup is not planned anew because its key reads fewer zones than most.
CREATE TEMP TABLE blurred (n int);
INSERT INTO blurred SELECT CASE WHEN g <= 5000 THEN g ELSE g + g % 4000 * 7919 % 4000 END FROM generate_series(1, 100000) g;
CREATE INDEX blurred_ix ON blurred USING zonemap (n);
ANALYZE blurred;
SELECT overlap BETWEEN 3 AND 8, planned('SELECT * FROM blurred WHERE n = 100') FROM zonemap_stats('blurred_ix');
PREPARE blurry(int) AS SELECT * FROM blurred WHERE n = $1;
DO $$ BEGIN FOR i IN 1 .. 8 LOOP EXECUTE 'EXECUTE blurry(100)'; END LOOP; END $$;
SELECT generic_plans FROM pg_prepared_statements WHERE name = 'blurry';

-- Workers do not share the few pages that a lookup reads in a partition.
CREATE TABLE pieces (n int8, id int8) PARTITION BY RANGE (n);
SELECT format('CREATE TABLE pieces%s PARTITION OF pieces FOR VALUES FROM (%s) TO (%s)', i, 2000 * i, 2000 * i + 2000)
FROM generate_series(0, 2) i \gexec
INSERT INTO pieces SELECT g, g FROM generate_series(0, 5999) g;
CREATE INDEX ON pieces USING zonemap (id);
ANALYZE pieces;
SET parallel_setup_cost = 0;
SELECT count(*), bool_or((n->'Parallel Aware')::bool)
FROM plan_nodes('SELECT * FROM pieces WHERE id = 2500') n WHERE n ? 'Index Name';
RESET parallel_setup_cost;
DROP TABLE pieces;

-- In parallel, each zone is read once.
SET parallel_setup_cost = 0;
SET parallel_tuple_cost = 0;
SET min_parallel_table_scan_size = 0;
EXPLAIN (COSTS OFF) SELECT count(note) FROM orders WHERE n > 20000;
SELECT planned('SELECT n FROM orders WHERE n > 20000');
SELECT planned($$SELECT n FROM orders WHERE day IN ('2026-01-03', '2026-01-20', '2026-02-25') AND note = 'x'$$);
SET enable_material = off;
SELECT planned('SELECT * FROM (SELECT count(note) FROM orders WHERE n > 20000) c RIGHT JOIN (VALUES (1), (2)) v ON true');
RESET ALL;

-- A parallel build gives the same zones.
CREATE INDEX serial_ix ON orders USING zonemap (n, id, note) WITH (pages_per_zone = 1);
ALTER TABLE orders SET (parallel_workers = 2);
CREATE INDEX parallel_ix ON orders USING zonemap (n, id, note) WITH (pages_per_zone = 1);
SELECT zonemap_verify('parallel_ix'), count(*)
FROM (SELECT * FROM zonemap_zones('serial_ix') EXCEPT SELECT * FROM zonemap_zones('parallel_ix')) d;
SELECT reltuples FROM pg_class WHERE relname = 'parallel_ix';

DROP TABLE orders, wanted;
