-- A table is aggregated below its joins, and searched by their keys.  Every answer is checked against a sequential scan.
\pset tuples_only on
\pset format unaligned
SET TimeZone = 'UTC';
SET jit = off;

-- What our nodes did for the joins of a plan.  A subplan's nodes are not under the joins that it is attached to.
CREATE FUNCTION pg_temp.deeds(node jsonb, is_under_join bool) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    has_keys bool := node->>'Zone Cond' ~ '= ANY \(+(InitPlan |\$)\d';
BEGIN
    IF node->>'Custom Plan Provider' = 'Zonemap Aggregate' AND is_under_join THEN
        RETURN NEXT concat('aggregated', CASE WHEN has_keys THEN ' with keys' END,
                           CASE WHEN node->>'Zone Cond' ~ '\m[gp]\.' THEN ' for each row' END,
                           CASE WHEN (node->'Parallel Aware')::bool THEN ' by workers' END);
    ELSIF has_keys THEN
        RETURN NEXT concat('scanned with keys', CASE WHEN (node->'Parallel Aware')::bool THEN ' by workers' END);
    END IF;
    RETURN QUERY SELECT pg_temp.deeds(child, (is_under_join OR node ? 'Join Type') AND NOT child ? 'Subplan Name')
                 FROM jsonb_array_elements(node->'Plans') child;
END $$;
CREATE FUNCTION pg_temp.how(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    plan jsonb;
BEGIN
    EXECUTE 'EXPLAIN (ANALYZE, VERBOSE, FORMAT JSON) ' || query INTO plan;
    RETURN (SELECT coalesce(string_agg(DISTINCT d, ', '), 'neither') FROM pg_temp.deeds(plan->0->'Plan', false) d);
END $$;

-- Checks each query, and says how it ran.
CREATE FUNCTION pg_temp.check(VARIADIC queries text[]) RETURNS SETOF text LANGUAGE sql AS $$
    SELECT format('%s rows, %s: %s', split_part(planned(q), ' ', 1), pg_temp.how(q), q) FROM unnest(queries) q
$$;

-- The same where any plan will do.
CREATE FUNCTION pg_temp.agree(VARIADIC queries text[]) RETURNS SETOF text LANGUAGE sql AS $$
    SELECT format('%s rows: %s', split_part(planned(q), ' ', 1), q) FROM unnest(queries) q
$$;

-- Product 0 is sold but not listed, and those above 39 are listed but not sold.  Only product 0 has a quantity of 0.
CREATE TEMP TABLE sales (
    sold timestamp, product int, shop int2, quantity int, paid numeric(8, 2), size numeric, pad char(100) DEFAULT '');
INSERT INTO sales
SELECT timestamp '2026-01-01' + n * interval '1 min', CASE WHEN n % 997 <> 0 THEN n / 100 % 40 END, n % 4,
       CASE WHEN n / 100 % 40 = 0 THEN 0 ELSE nullif(n % 7 + 1, 7) END, n * 7907 % 2999 / 100.0, round(n / 50 % 3, n % 2)
FROM generate_series(1, 20000) n;
CREATE TEMP TABLE products (id int PRIMARY KEY, name text, aisle int, price numeric, weight int);
INSERT INTO products
SELECT n, 'product ' || n, nullif(n % 10, 9), CASE WHEN n % 11 <> 0 THEN round(n % 4 * 1.25, 2 + n % 3) END, n % 5
FROM generate_series(1, 45) n;
CREATE TEMP TABLE aisles (id int PRIMARY KEY, name text, floor int);
INSERT INTO aisles SELECT n, 'aisle ' || n, n / 2 FROM generate_series(0, 9) n;
CREATE TEMP TABLE shops (id int8 PRIMARY KEY, town text);
INSERT INTO shops VALUES (0, 'Ayr'), (1, 'Ayr'), (2, 'Bath'), (3, 'Cork'), (4, 'Derby');
CREATE TEMP TABLE tags (product int, tag text, size numeric);
INSERT INTO tags VALUES (1, 'new', 1), (1, 'new', 1.0), (2, 'new', 2.00), (2, 'old', NULL), (NULL, 'new', 0), (44, 'old', 7);
VACUUM sales;
CREATE INDEX ON sales USING zonemap (sold, product) INCLUDE (shop, quantity, paid, size) WITH (pages_per_zone = 2);
ANALYZE sales, products, aisles, shops, tags;

-- Inner joins.  A state that matches twice counts twice.
SELECT pg_temp.check(
    $$SELECT aisle, count(*), sum(paid), avg(quantity), max(sold) FROM sales JOIN products p ON p.id = product GROUP BY 1$$,
    $$SELECT sold::date, count(*), sum(paid) FROM sales JOIN products p ON p.id = product WHERE aisle = 3 GROUP BY 1$$,
    $$SELECT tag, count(*), variance(paid) FROM sales JOIN tags USING (product) GROUP BY 1$$,
    $$SELECT count(*), sum(paid) FROM sales JOIN products p ON p.id = product WHERE aisle + 0 > 99$$,
    $$SELECT aisle, sum(paid) FROM sales JOIN products p ON p.id = product AND quantity > weight GROUP BY 1$$,
    $$SELECT aisle, sum(paid) FROM sales JOIN products p ON p.id = product GROUP BY 1 HAVING count(quantity) > 1500$$,
    $$SELECT aisle, shop, count(DISTINCT product), sum(paid) FROM sales JOIN products p ON p.id = product GROUP BY ROLLUP (1, 2)$$);

-- Columns that depend on a primary key need not be grouped.
SELECT pg_temp.check(
    $$SELECT p.*, count(*) FROM sales JOIN products p ON p.id = product GROUP BY p.id$$,
    $$SELECT p.id, name, count(sold) FROM products p LEFT JOIN sales ON p.id = product GROUP BY p.id, name$$,
    $$SELECT name, sum(quantity) * price FROM sales JOIN products p ON p.id = product GROUP BY p.id HAVING sum(quantity) > weight * 500$$,
    $$SELECT name, sum(quantity * price), count(DISTINCT shop) FROM sales JOIN products p ON p.id = product GROUP BY p.id$$);

-- Equal keys that look different stay apart.
SELECT pg_temp.check(
    $$SELECT tag, count(*) FROM sales s JOIN tags t ON t.size = s.size GROUP BY 1$$,
    $$SELECT t.size::text, count(*) FROM sales s JOIN tags t ON t.size::text = s.size::text GROUP BY 1$$);

-- Semijoins and antijoins.  The inner side of one is never aggregated.
SELECT pg_temp.check(
    $$SELECT shop, count(*) FROM sales WHERE product IN (SELECT product FROM tags) GROUP BY 1$$,
    $$SELECT count(*), sum(paid) FROM sales WHERE EXISTS (SELECT FROM products p WHERE p.id = product AND aisle = 2)$$,
    $$SELECT count(*), sum(paid) FROM sales s WHERE NOT EXISTS (SELECT FROM tags t WHERE t.product = s.product)$$);
SELECT pg_temp.how(q) !~ 'aggregated', pg_temp.agree(q) FROM unnest(ARRAY[
    $$SELECT aisle, count(*) FROM products p WHERE EXISTS (SELECT FROM sales WHERE p.id = product AND paid > weight) GROUP BY 1$$,
    $$SELECT aisle, count(*) FROM products p WHERE NOT EXISTS (SELECT FROM sales WHERE p.id = product AND paid > weight) GROUP BY 1$$]) q;

-- Outer joins.  A row that one makes up counts, wherever the input is not NULL for it.
SELECT pg_temp.check(
    $$SELECT aisle, count(*), count(p.id), sum(paid) FROM sales LEFT JOIN products p ON p.id = product AND weight = 1 GROUP BY 1$$,
    $$SELECT name, count(*), count(sold), sum(paid), sum(coalesce(quantity, 9)) FROM products p LEFT JOIN sales ON p.id = product GROUP BY 1$$,
    $$SELECT name, count(*) FILTER (WHERE shop IS NULL), max(sold) FROM products p LEFT JOIN sales ON p.id = product WHERE aisle = 3 GROUP BY 1$$,
    $$SELECT coalesce(shop, -1), count(*) FROM products p LEFT JOIN sales ON p.id = product GROUP BY 1$$,
    $$SELECT aisle, count(*), sum(paid) FROM products p FULL JOIN sales ON p.id = product GROUP BY 1$$);

-- Against an empty array, even NULL compares as true or false.
SELECT pg_temp.check(
    $$SELECT count(*) FILTER (WHERE shop <> ALL ('{}')), count(shop = ANY ('{}')) FROM products p LEFT JOIN sales ON p.id = product$$,
    $$SELECT shop = ANY ('{}'), count(*) FROM products p LEFT JOIN sales ON p.id = product GROUP BY 1$$);

-- Several small tables, the same one twice, chains, and views.
CREATE TEMP VIEW named_sales AS
    SELECT s.*, p.name, a.name AS aisle, floor FROM sales s JOIN products p ON p.id = product JOIN aisles a ON a.id = p.aisle;
\set star 'SELECT town, aisle, sum(paid) FROM sales JOIN products p ON p.id = product JOIN shops s ON s.id = shop WHERE aisle = 3 GROUP BY 1, 2'
SELECT pg_temp.check(
    :'star',
    $$SELECT a.name, b.name, count(*) FROM sales JOIN aisles a ON a.id = shop JOIN aisles b ON b.id = quantity GROUP BY 1, 2$$,
    $$SELECT aisle, sum(paid) FROM named_sales GROUP BY 1$$,
    $$SELECT name, sum(paid) FROM named_sales WHERE aisle = 'aisle 3' GROUP BY 1$$,
    $$SELECT a.name, count(sold) FROM aisles a LEFT JOIN products p ON a.id = aisle LEFT JOIN sales ON p.id = product GROUP BY 1$$,
    $$SELECT count(*) FROM sales WHERE product IN (SELECT p.id FROM products p JOIN aisles a ON a.id = aisle WHERE a.name = 'aisle 3')$$);

-- The keys may come from the inner side of a semijoin, from a function, from VALUES, or from a WITH query.
SELECT pg_temp.check(
    $$SELECT count(*) FROM sales s, products p WHERE s.product = p.id AND EXISTS (SELECT FROM tags t JOIN aisles a ON a.id = t.size WHERE t.product = p.id AND floor = 0)$$,
    $$SELECT sold::date, sum(paid) FROM sales JOIN unnest('{3, 3, 5, NULL}'::int[]) u ON u = product GROUP BY 1$$,
    $$SELECT sold::date, label, sum(paid) FROM sales JOIN (VALUES (3, 'a'), (5, 'b')) v(id, label) ON id = product GROUP BY 1, 2$$,
    $$WITH w AS MATERIALIZED (SELECT * FROM products WHERE aisle = 3) SELECT sum(90 / quantity) FROM sales JOIN w ON id = product$$);

-- Tables that are equal to one constant are not joined by those columns.
SELECT pg_temp.agree(
    $$SELECT sum(paid * 2) FROM sales, aisles a, generate_series(1, 300) g WHERE product = 1 AND floor = 1 AND a.id < g GROUP BY sold::date$$);

-- The planner may find that the table's side of an outer join is empty.
SELECT pg_temp.agree(
    $$SELECT g % 2, count(*), sum(paid) FROM generate_series(1, 20000) g
      LEFT JOIN (sales JOIN (SELECT * FROM tags WHERE false) t USING (product)) ON g = shop GROUP BY 1$$,
    $$SELECT g % 2, count(*), sum(paid) FROM generate_series(1, 20000) g LEFT JOIN (sales JOIN tags t ON false) ON g = shop GROUP BY 1$$);

-- Other ways of searching for the order of the joins.
SET geqo_threshold = 2;
SELECT pg_temp.check(:'star');
RESET geqo_threshold;
SET join_collapse_limit = 1;
SELECT pg_temp.check(
    $$SELECT a.name, sum(paid) FROM products p JOIN aisles a ON a.id = aisle JOIN sales ON p.id = product GROUP BY 1$$);
SELECT pg_temp.agree(:'star');
RESET join_collapse_limit;

-- A series of times gets its totals from summaries, and an empty stretch gives no row of the table.
\set series 'generate_series(timestamp ''2025-12-30'', ''2026-01-20'', ''2 days'') g(day)'
\set in_stretch 'sold >= day AND sold < day + interval ''2 days'''
\set gaps 'SELECT day, count(*), count(sold), max(sold) FROM ' :series ' LEFT JOIN sales ON ' :in_stretch ' GROUP BY 1'
SELECT pg_temp.check(
    :'gaps',
    format('SELECT day, count(*), sum(paid) FROM %s JOIN sales ON %s GROUP BY 1', :'series', :'in_stretch'),
    format('SELECT day, town, sum(paid) FROM %s CROSS JOIN shops s LEFT JOIN sales ON %s AND shop = s.id GROUP BY 1, 2', :'series', :'in_stretch'));
SELECT planned(:'gaps') ~ 'summarized';
SELECT pg_temp.how(q) ~ 'aggregated', pg_temp.agree(q)
FROM format('SELECT day, sum(paid) FROM %s LEFT JOIN sales ON date_trunc(''day'', sold) = day GROUP BY 1', :'series') q;

-- An expression below an outer join becomes a placeholder, whether it is on the aggregated table or on the other.
SELECT pg_temp.check(
    $$SELECT day, count(*) FROM (SELECT sold, coalesce(quantity, 0) AS items FROM sales) s
      RIGHT JOIN unnest('{2026-01-03, 2026-01-05, 2027-01-01}'::timestamp[]) g(day) ON sold >= day AND sold < day + interval '1 hour'
      WHERE items BETWEEN 1 AND 2 GROUP BY 1$$,
    $$SELECT id, count(*) FROM shops LEFT JOIN (SELECT n, coalesce(timestamp '2026-01-01' + n * interval '2 days', 'epoch') AS day
      FROM generate_series(1, 3) g(n)) d ON n = id JOIN sales ON sold < day GROUP BY 1$$);

-- Inputs that read a small table.  Sums keep their digits.
SELECT pg_temp.check(VARIADIC ARRAY(
    SELECT format('SELECT aisle, %s FROM sales JOIN products p ON p.id = product GROUP BY 1', calls) FROM unnest(ARRAY[
        'sum(quantity * price), avg(price * paid)', 'sum(quantity * weight), avg(shop * weight)', 'sum(price), avg(weight), max(name), count(price)',
        'sum(quantity * price) FILTER (WHERE shop = 1 AND weight > 1)', 'sum(CASE WHEN weight > 2 THEN paid ELSE 0 END)']) calls));
CREATE TEMP TABLE factors (product int, small int, large numeric);
INSERT INTO factors VALUES (0, 1, 'Infinity'), (1, 1, 'Infinity'), (2, 1, '-Infinity'), (3, 1, 'NaN'), (4, 1, NULL),
                           (5, 300000000, 1e-30), (6, 400000000, 1e30);
ANALYZE factors;
\set weighted 'SELECT product, sum(quantity * large), sum(shop * large) FROM sales JOIN factors USING (product) GROUP BY 1 ORDER BY 1'
SELECT pg_temp.check(:'weighted');
:weighted;

-- The sum of product 5 is too large for an integer, but only product 6 has a row that overflows.
\set overflowing 'SELECT sum(quantity * small) FROM sales JOIN factors USING (product)'
SELECT pg_temp.check(:'overflowing' || ' WHERE small < 400000000');
SELECT planned_below, error_of(:'overflowing')
FROM (SELECT bool_or(line ~ 'Zonemap Aggregate') FROM unnest(answer('EXPLAIN ' || :'overflowing')) line) l(planned_below);

-- An input is not computed for a row that does not join, nor behind a FILTER that rejects the row.
SELECT pg_temp.check(
    $$SELECT aisle, sum(90 / quantity) FROM sales JOIN products p ON p.id = product GROUP BY 1$$,
    $$SELECT 90 / quantity, count(*) FROM sales WHERE product IN (SELECT id FROM products) GROUP BY 1$$,
    $$SELECT name, sum(90 / quantity) FROM products p LEFT JOIN sales ON p.id = product GROUP BY 1$$,
    $$SELECT count(*) FILTER (WHERE shop <> 0 AND weight / shop > 1) FROM sales JOIN products p ON p.id = product$$,
    $$SELECT count(weight / shop) FILTER (WHERE shop <> 0) FROM sales JOIN products p ON p.id = product$$);
SELECT pg_temp.agree(
    $$SELECT sum(90 / quantity) FROM sales JOIN factors f USING (product) WHERE quantity + small > 1$$,
    $$SELECT sum(90 / quantity) FROM sales LEFT JOIN products p ON p.id = product WHERE coalesce(weight, -1) >= 0$$,
    $$SELECT sum(90 / quantity) FROM sales JOIN factors f USING (product) JOIN products p ON p.id = f.product + 0$$);

-- A join condition with a subquery may be volatile, so it is evaluated as often as without the index.
CREATE TEMP SEQUENCE calls;
SELECT pg_temp.how($$SELECT count(*) FROM sales JOIN products p ON p.id = (SELECT product + 0 * nextval('calls'))$$),
       currval('calls') >= 20000;

-- Plain scans take keys too, but not where a row with no match is kept, or where rows are locked.
SET enable_nestloop = off;
SET enable_mergejoin = off;
\set listing 'SELECT sold, pad, name FROM sales JOIN products p ON p.id = product WHERE name = ''product 3'''
SELECT pg_temp.check(
    :'listing',
    $$SELECT sold, pad, name FROM products p LEFT JOIN sales ON p.id = product WHERE name IN ('product 3', 'product 43')$$,
    $$SELECT sold, pad, name FROM sales LEFT JOIN products p ON p.id = product AND name = 'product 3'$$,
    :'listing' || ' FOR UPDATE');
SELECT substring(planned(:'listing') FROM 'read (\d+)')::int < 20;

-- A subquery makes its list again for each outer row.
SELECT pg_temp.check(
    $$SELECT a.id, (SELECT sum(90 / quantity) FROM sales JOIN products p ON p.id = product WHERE aisle = a.id) FROM aisles a$$,
    $$SELECT a.id, l.* FROM aisles a, LATERAL (SELECT max(pad), count(*) FROM sales JOIN products p ON p.id = product WHERE aisle = a.id) l$$);

-- A cursor moves both ways, and a statement does not see the keys that it inserts.
BEGIN;
DECLARE walk SCROLL CURSOR FOR SELECT sum(paid), max(pad) = '' FROM sales JOIN products p ON p.id = product WHERE aisle = 3;
FETCH ALL FROM walk;
FETCH BACKWARD ALL FROM walk;
SELECT pg_temp.how($$INSERT INTO tags SELECT product + 1, 'next' || pad FROM sales JOIN tags USING (product) WHERE tag = 'old'$$);
SELECT product, count(*) FROM tags WHERE tag = 'next' GROUP BY 1 ORDER BY 1;
ROLLBACK;
RESET enable_nestloop;
RESET enable_mergejoin;

-- A generic plan makes its list each time that it runs.
SET plan_cache_mode = force_generic_plan;
PREPARE in_aisle(int) AS SELECT count(*), sum(90 / quantity) FROM sales JOIN products p ON p.id = product WHERE aisle = $1;
SELECT pg_temp.how(format('EXECUTE in_aisle(%L)', n)), answer(format('EXECUTE in_aisle(%L)', n)),
       sequential_answer(format('SELECT count(*), sum(90 / quantity) FROM sales JOIN products p ON p.id = product WHERE aisle = %L', n))
FROM unnest('{3, 0, 77, NULL}'::int[]) n;
RESET plan_cache_mode;

-- Partitions, of which one has no zonemap.
CREATE TEMP TABLE parted (LIKE sales) PARTITION BY RANGE (sold);
CREATE TEMP TABLE parted_1 PARTITION OF parted FOR VALUES FROM (MINVALUE) TO ('2026-01-08');
CREATE TEMP TABLE parted_2 (pad char(100), size numeric, paid numeric(8, 2), quantity int, shop int2, product int, sold timestamp);
ALTER TABLE parted ATTACH PARTITION parted_2 FOR VALUES FROM ('2026-01-08') TO ('2026-02-01');
INSERT INTO parted TABLE sales;
VACUUM parted;
CREATE INDEX ON parted_1 USING zonemap (sold, product) INCLUDE (shop, quantity, paid) WITH (pages_per_zone = 2);
ANALYZE parted;
\set by_aisle 'SELECT aisle, count(*), sum(paid) FROM parted JOIN products p ON p.id = product WHERE aisle = 3 GROUP BY 1'
\set dividing 'SELECT aisle, sum(90 / quantity) FROM parted JOIN products p ON p.id = product GROUP BY 1'
SELECT pg_temp.check(:'by_aisle'), pg_temp.agree(:'dividing');
CREATE INDEX ON parted_2 USING zonemap (sold, product) INCLUDE (shop, quantity, paid) WITH (pages_per_zone = 2);
SELECT pg_temp.check(:'by_aisle', :'dividing', replace(:'gaps', 'sales', 'parted'));
SELECT pg_temp.agree($$SELECT g % 2, count(*), sum(paid) FROM generate_series(1, 20000) g LEFT JOIN parted ON g = shop AND false GROUP BY 1$$);

-- Small tables that are joined partition by partition.
CREATE TEMP TABLE stretches (id int, day timestamp) PARTITION BY LIST (id);
CREATE TEMP TABLE stretches_1 PARTITION OF stretches FOR VALUES IN (1, 2);
CREATE TEMP TABLE stretches_2 PARTITION OF stretches FOR VALUES IN (3, 4);
INSERT INTO stretches SELECT n, timestamp '2026-01-01' + n * interval '3 days' FROM generate_series(1, 4) n;
ANALYZE stretches;
SET enable_partitionwise_join = on;
SET enable_partitionwise_aggregate = on;
SELECT pg_temp.check(:'by_aisle',
    $$SELECT id, count(*) FROM stretches g JOIN stretches h USING (id) JOIN stretches i USING (id) JOIN sales ON sold >= g.day GROUP BY 1$$);
RESET enable_partitionwise_join;
RESET enable_partitionwise_aggregate;

-- Row security on every table.  The hidden rows are those on which the inputs fail.
CREATE ROLE regress_zm_joiner;
GRANT SELECT ON sales, products, aisles TO regress_zm_joiner;
BEGIN;
ALTER TABLE sales ENABLE ROW LEVEL SECURITY;
ALTER TABLE products ENABLE ROW LEVEL SECURITY;
ALTER TABLE aisles ENABLE ROW LEVEL SECURITY;
CREATE POLICY some_shops ON sales USING (shop <> 0);
CREATE POLICY some_products ON products USING (weight <> 0);
CREATE POLICY some_aisles ON aisles USING (floor <> 0);
SET LOCAL ROLE regress_zm_joiner;
SELECT pg_temp.check(
    $$SELECT floor, count(*), sum(paid) FROM sales JOIN products p ON p.id = product JOIN aisles a ON a.id = aisle GROUP BY 1$$,
    $$SELECT sum(90 / shop) FROM sales JOIN products p ON p.id = product JOIN aisles a ON a.id = aisle WHERE 9 / floor > 4 / weight$$,
    $$SELECT sum(90 / shop) FROM sales JOIN products p ON p.id + 0 / weight = product$$,
    $$SELECT name, count(sold) FROM products p LEFT JOIN sales ON p.id = product GROUP BY 1$$);
ROLLBACK;
DROP OWNED BY regress_zm_joiner;
DROP ROLE regress_zm_joiner;
CREATE TEMP VIEW heavy WITH (security_barrier) AS SELECT * FROM products WHERE weight <> 0;
SELECT pg_temp.check($$SELECT aisle, sum(paid) FROM sales JOIN heavy p ON p.id + 0 / weight = product GROUP BY 1$$);

-- Workers get the list from the leader.  So do those that make a list get the values of other subqueries.
CREATE TABLE shared_sales WITH (autovacuum_enabled = off) AS TABLE sales;
CREATE TABLE shared_products WITH (autovacuum_enabled = off) AS
    SELECT n AS id, CASE WHEN n < 40 THEN n % 10 ELSE n END AS aisle, repeat('x', 500) AS pad FROM generate_series(1, 2000) n;
CREATE INDEX ON shared_sales USING zonemap (sold, product) INCLUDE (shop, quantity, paid) WITH (pages_per_zone = 2, stripes = off);
ANALYZE shared_sales, shared_products;

-- answer() reads through a cursor, which starts no workers.
CREATE FUNCTION pg_temp.in_parallel(VARIADIC queries text[]) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    q text;
BEGIN
    FOREACH q IN ARRAY queries LOOP
        EXECUTE 'CREATE TEMP TABLE got AS ' || q;
        RETURN NEXT format('%s, %s: %s', CASE WHEN answer('TABLE got') = sequential_answer(q) THEN 'right' ELSE 'WRONG' END,
                           pg_temp.how(q), q);
        DROP TABLE got;
    END LOOP;
END $$;
BEGIN;
SET LOCAL parallel_setup_cost = 0;
SET LOCAL parallel_tuple_cost = 0;
SET LOCAL min_parallel_table_scan_size = 0;
SET LOCAL parallel_leader_participation = off;
SET LOCAL max_parallel_workers_per_gather = 2;
SET LOCAL cpu_tuple_cost = 0.1;
SET LOCAL enable_nestloop = off;
SELECT pg_temp.in_parallel(
    $$SELECT aisle, sum(paid) FROM shared_sales JOIN shared_products p ON p.id = product GROUP BY 1$$,
    $$SELECT shop, sum(90 / quantity) FROM shared_sales JOIN shared_products p ON p.id = product WHERE aisle = (SELECT 3) GROUP BY 1$$,
    $$SELECT shop, sum(90 / quantity) FROM shared_sales JOIN shared_products p ON p.id = product WHERE id < 36 GROUP BY 1$$);
SELECT pg_temp.in_parallel(
    $$SELECT s.* FROM shared_sales s JOIN shared_products p ON p.id = product WHERE aisle = (SELECT 3)$$,
    $$SELECT count(*) FROM (SELECT s.* FROM shared_sales s JOIN shared_products p ON p.id = product WHERE aisle = 3 OFFSET 0) s$$);

-- A plan that is forced into one worker.
SET LOCAL parallel_setup_cost = 1e6;
SELECT count(set_config(name, 'on', true)) FROM pg_settings WHERE name IN ('force_parallel_mode', 'debug_parallel_query');
SELECT pg_temp.in_parallel($$SELECT s.* FROM shared_sales s JOIN shared_products p ON p.id = product WHERE aisle = 3$$);
COMMIT;
DROP TABLE shared_sales, shared_products;

-- money has no hash class, so only our node can group by it.  A partition with no zonemap rules that out.
CREATE TEMP TABLE fees (fee money, n int) PARTITION BY RANGE (n);
CREATE TEMP TABLE fees_1 PARTITION OF fees FOR VALUES FROM (0) TO (50000);
CREATE TEMP TABLE fees_2 PARTITION OF fees DEFAULT;
CREATE TEMP TABLE tariffs AS SELECT g::money AS fee, g % 2 AS kind FROM generate_series(0, 9) g;
INSERT INTO fees SELECT (g % 10)::money, g FROM generate_series(1, 51000) g;
CREATE INDEX ON fees_1 USING zonemap (n) INCLUDE (fee);
VACUUM ANALYZE fees, tariffs;
SELECT pg_temp.check('SELECT kind, sum(n) FROM fees JOIN tariffs USING (fee) GROUP BY 1');
CREATE INDEX ON fees_2 USING zonemap (n) INCLUDE (fee);
SELECT pg_temp.check('SELECT kind, sum(n) FROM fees JOIN tariffs USING (fee) GROUP BY 1');

-- The reasons why a table is not aggregated first.
SET zonemap.report_misses = on;
SELECT sum(quantity * weight::float8) > 0 FROM sales JOIN products p ON p.id = product;
SELECT sum(90 / quantity) FROM sales LEFT JOIN products p ON p.id = product WHERE coalesce(weight, -1) >= 0;
RESET zonemap.report_misses;
