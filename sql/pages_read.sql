-- What the planner expects a search to read, and that the search reads no more.
\pset tuples_only on
\pset format unaligned

CREATE TEMP TABLE priced AS
SELECT n::int8 AS n, n % 100 AS dev, repeat('x', 100) AS pad FROM generate_series(1, 20000) n;
CREATE INDEX ON priced USING zonemap (n, dev) WITH (pages_per_zone = 16, locator = off);
VACUUM ANALYZE priced;

-- A lookup is priced at the parts that it reads, and not at its zone's 16 pages.
-- With every page at 1 and all else free, a cost is the heap pages and one leaf.
CREATE FUNCTION pg_temp.heap_pages(cond text) RETURNS int LANGUAGE sql
SET random_page_cost = 1 SET cpu_tuple_cost = 0 SET cpu_operator_cost = 0 SET enable_bitmapscan = off AS $$
    SELECT (n->>'Total Cost')::numeric - 1 FROM plan_nodes('SELECT * FROM priced WHERE ' || cond) n
    WHERE n ? 'Index Name'
$$;
SELECT cond || ': priced at ' || pg_temp.heap_pages(cond) || ' pages'
FROM unnest(ARRAY['n = 5000', 'n = (SELECT 5000)', 'n IN (5000, 10000, 15000)']) cond;

-- A range beside a long NOT IN still rules zones out.
SELECT 'a range and a NOT IN: ' ||
       split_part(by_node(format('SELECT n FROM priced WHERE n < 500 AND (n, dev) NOT IN (%s)',
                                 string_agg(format('(%s, %s)', n, n % 100), ', '))), ' of ', 1) || ' zone'
FROM generate_series(3, 6000, 30) n;
