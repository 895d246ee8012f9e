-- Searches that leave out leading key columns, and skip from one of their values to the next.
SET max_parallel_workers_per_gather = 0;

-- Checks a query by the node and as a bitmap, and gives the node's figures.
CREATE FUNCTION searched(query text, OUT found_by text, OUT locator_pages int, OUT heap_pages int)
SET enable_seqscan = off SET enable_bitmapscan = off LANGUAGE sql AS $$
    SELECT n->>'Found By', (n->'Locator Pages Read')::int, (n->'Heap Pages Read')::int FROM plan_nodes(query) n
    WHERE n ? 'Found By' AND by_node(query) ~ 'Zonemap' AND by_bitmap(query) IS NOT NULL
$$;

-- Says "skips" if the search goes by the locator, and reads at most so many heap pages more than it has rows.
CREATE FUNCTION skips(spare int, VARIADIC conds text[]) RETURNS SETOF text LANGUAGE sql AS $$
    SELECT format('%s: %s rows, %s', cond, nrows,
                  CASE WHEN found_by = 'locator' AND heap_pages <= nrows + spare THEN 'skips'
                       ELSE format('%s pages by the %s', heap_pages, found_by) END)
    FROM unnest(conds) cond, format('SELECT ctid FROM t WHERE %s', cond) query,
         cardinality(answer(query)) nrows, searched(query)
$$;

-- Column a has the values and NULL, and each of those has b from 0 to 1999 and NULL, in no order.
-- The zones are large, so that even a rare value's would be many pages.
-- The build indexes half of the rows, and inserts the others.
CREATE PROCEDURE load_groups(type text, vals text[]) LANGUAGE plpgsql AS $$
DECLARE
    fill constant text := format('INSERT INTO t SELECT a::%s, nullif(b, 2000), b %% 7 FROM unnest($1 || NULL::text) a,
        generate_series($2, 2000, 2) b ORDER BY md5(concat(a, b))', type);
BEGIN
    SET LOCAL client_min_messages = warning;
    DROP TABLE IF EXISTS t;
    EXECUTE format('CREATE TABLE t (a %s, b int, c int) WITH (fillfactor = 20, autovacuum_enabled = off)', type);
    EXECUTE fill USING vals, 0;
    CREATE INDEX t_ix ON t USING zonemap (a, b) WITH (pages_per_zone = 256);
    EXECUTE fill USING vals, 1;
    ANALYZE t;
END $$;

CREATE FUNCTION skips_over(type text, vals text[]) RETURNS SETOF text LANGUAGE plpgsql AS $$
BEGIN
    CALL load_groups(type, vals);
    RETURN QUERY SELECT skips(30, 'b = 0', 'b IN (777, 1999)', 'b IS NULL');
END $$;

-- Each shape of normalized key, with values whose bytes carry, or start one another.
CREATE TYPE mood AS ENUM ('low', 'level', 'high');
SELECT skips_over('int8', '{-9223372036854775808,-1,0,255,256,9223372036854775807}');
SELECT skips_over('bool', '{f,t}');
SELECT skips_over('uuid', '{00000000-0000-0000-0000-000000000000,ffffffff-ffff-ffff-ffff-ffffffffffff}');
SELECT skips_over('text', '{"",a,ab,abc,b}');
SELECT skips_over('bytea', ARRAY['\x', '\x00', '\x0000', '\x0001', '\xff', '\xffff']);
SELECT skips_over('numeric', '{-Infinity,-10000.5,-1,0,0.0001,1,255.0256,10000,NaN}');
SELECT skips_over('interval', '{-1 day,0,1 hour}');
SELECT skips_over('timetz', '{01:00+01,00:00+00}');
SELECT skips_over('mood', '{low,level,high}');

-- The key is cut, or folded, within or before the second column.
CALL load_groups('text', ARRAY['a', 'b', 'c', 'd', 'e', 'f']);
INSERT INTO t SELECT repeat('x', len), b FROM generate_series(226, 250) len, unnest('{0,1000,NULL}'::int[]) b;
SELECT cond, found_by FROM unnest('{b = 0, b = 1000, b IS NULL}'::text[]) cond, searched('SELECT ctid FROM t WHERE ' || cond);
DROP INDEX t_ix;
CREATE INDEX t_ix ON t USING zonemap_unique (a, b) WITH (pages_per_zone = 256);
SELECT cond, found_by FROM unnest('{b = 0, b = 1000, b IS NULL}'::text[]) cond, searched('SELECT ctid FROM t WHERE ' || cond);

-- Ranges, lists and ORs of the later column, and limits on the earlier one.
CALL load_groups('int', '{1,2,3,500,501,900}');
SELECT skips(30, 'b < 3', 'b > 1996', 'b BETWEEN 254 AND 257', 'b = 5 OR b IS NULL', 'b = 5000', 'b = 5 AND c = 5',
             'a > 2 AND b = 9', 'a < 900 AND b IN (9, 1900)', '(a < 2 OR a > 500) AND b = 9');

-- One descent for each value, and at most one more to find it.
SELECT locator_pages <= 2 * 7 * (SELECT levels FROM zonemap_locator('t_ix')) AS few_descents
FROM searched('SELECT * FROM t WHERE b = 1000');

-- Parameters, joins, aggregates and a scan that stops early.
SELECT found_by FROM searched('SELECT * FROM t WHERE b = (SELECT 44)');
SELECT found_by FROM searched('SELECT x, (SELECT array_agg(a ORDER BY a) FROM t WHERE b = x) FROM generate_series(1998, 2001) x');
SELECT found_by FROM searched('SELECT count(*), min(a) FROM t WHERE b = 44');
SELECT found_by, heap_pages FROM searched('SELECT b < 15 FROM t WHERE b < 15 LIMIT 1');
SELECT found_by FROM searched('SELECT ctid FROM t WHERE b < 10 LIMIT 1000');

-- A bitmap has no advice from the planner, and skips all the same.
BEGIN;
SET LOCAL zonemap.enable = off;
SET LOCAL enable_seqscan = off;
SELECT (n->'Exact Heap Blocks')::int + (n->'Lossy Heap Blocks')::int < 30 AS few_pages
FROM plan_nodes('SELECT * FROM t WHERE b = 44') n WHERE n ? 'Exact Heap Blocks';
COMMIT;

-- The planner chooses it unaided, and workers share it.
SELECT planned('SELECT * FROM t WHERE b = 44') ~ 'Zonemap Scan' AS chosen;
BEGIN;
SET LOCAL max_parallel_workers_per_gather = 2;
SET LOCAL parallel_setup_cost = 0;
SET LOCAL parallel_tuple_cost = 0;
SET LOCAL min_parallel_table_scan_size = 0;
SELECT found_by, EXISTS (SELECT FROM plan_nodes(query) n WHERE n->>'Node Type' = 'Gather') AS is_parallel
FROM format('SELECT * FROM t WHERE b < 10') query, searched(query);
COMMIT;

-- Two columns are left out, or one in the middle, or an expression.
DROP INDEX t_ix;
CREATE INDEX t_ix ON t USING zonemap (a, c, b) WITH (pages_per_zone = 256);
SELECT skips(30, 'b = 700', 'a = 500 AND b = 700', 'a IN (1, 900) AND b > 1997', 'a IS NULL AND b IS NULL');
DROP INDEX t_ix;
CREATE INDEX t_ix ON t USING zonemap ((a % 2), b);
ANALYZE t;
SELECT skips(30, 'b = 700');

-- The table is in the key's order, so that runs are wide, and some have two values.
CREATE TABLE sorted WITH (fillfactor = 20) AS SELECT * FROM t ORDER BY a, b;
DROP TABLE t;
ALTER TABLE sorted RENAME TO t;
CREATE INDEX t_ix ON t USING zonemap (a, b) WITH (pages_per_zone = 128);
ANALYZE t;
SELECT skips(14, 'b = 0', 'b = 1999', 'b = 1000', 'b IS NULL');

-- With many values the planner advises against it, and the locator is not touched.
DROP TABLE t;
CREATE TABLE t (a int, b int) WITH (autovacuum_enabled = off);
INSERT INTO t SELECT n, n * 7919 % 1000 FROM generate_series(1, 60000) n ORDER BY md5(n::text);
CREATE INDEX t_ix ON t USING zonemap (a, b);
ANALYZE t;
SELECT found_by, coalesce(locator_pages, 0) AS locator_pages FROM searched('SELECT * FROM t WHERE b = 5');

-- If it is wrong, the search gives up after a part of the leaves.
ALTER TABLE t ALTER a SET (n_distinct = 3);
ANALYZE t;
SELECT found_by, locator_pages BETWEEN 1 AND (SELECT leaves * levels / 4 FROM zonemap_locator('t_ix')) AS gave_up_early
FROM searched('SELECT * FROM t WHERE b = 5');

-- Nor does a search skip where the zones find the rows at once.
TRUNCATE t;
INSERT INTO t SELECT n % 3, n FROM generate_series(1, 60000) n;
ANALYZE t;
SELECT found_by, coalesce(locator_pages, 0) AS locator_pages FROM searched('SELECT * FROM t WHERE b = 5');

-- The planner runs a stable function for its estimate, and that plans a search of its own.
TRUNCATE t;
INSERT INTO t SELECT n % 4, n * 7919 % 100003 FROM generate_series(1, 60000) n;
ANALYZE t;
CREATE FUNCTION pg_temp.past_first(n int) RETURNS int STABLE LANGUAGE plpgsql AS $$
DECLARE
    first int;
BEGIN
    EXECUTE 'SELECT b FROM t WHERE a = 1 AND b > 500 ORDER BY b LIMIT 1' INTO first;
    RETURN first + n;
END $$;
\set query 'SELECT b FROM t WHERE b BETWEEN pg_temp.past_first(0) AND pg_temp.past_first(5)'
SELECT n->>'Found By' AS found_by FROM plan_nodes(:'query') n WHERE n ? 'Found By';

-- A sequential scan would call the function for each row, so it is given the results.
SELECT answer(:'query') = sequential_answer(format('SELECT b FROM t WHERE b BETWEEN %s AND %s', pg_temp.past_first(0), pg_temp.past_first(5))) AS agrees;

DROP TABLE t;
DROP TYPE mood;
DROP ROUTINE searched, skips, load_groups, skips_over;
