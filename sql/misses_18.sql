-- From PostgreSQL 18 on, EXPLAIN says why summaries did not answer, unless it has only COSTS OFF.
\pset tuples_only on
\pset format unaligned
CREATE TEMP TABLE sales AS SELECT n AS id, n AS amount FROM generate_series(1, 10000) n;
CREATE INDEX sales_map ON sales USING zonemap (id);
VACUUM ANALYZE sales;

EXPLAIN (COSTS off) SELECT sum(amount) FROM sales;
EXPLAIN (COSTS off, VERBOSE) SELECT sum(amount) FROM sales;
EXPLAIN (COSTS off, VERBOSE) SELECT sum(id) FROM sales;
EXPLAIN (COSTS off, VERBOSE) SELECT (SELECT sum(id * amount) FROM sales), (SELECT sum(id) FROM sales), (SELECT max(amount) FROM sales);

CREATE FUNCTION pg_temp.misses(query text) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    plan jsonb;
BEGIN
    EXECUTE 'EXPLAIN (ANALYZE, FORMAT JSON) ' || query INTO plan;
    RETURN plan->0->'Zonemap Misses';
END $$;
SELECT pg_temp.misses('SELECT sum(amount) FROM sales'), pg_temp.misses('SELECT sum(id) FROM sales');

-- One statement's reasons are not shown with another's plan.
SELECT sum(amount), pg_temp.misses('SELECT 1') FROM sales;

-- A backend's first statement loads the library only as it is being planned.
CREATE TABLE first_use AS TABLE sales;
CREATE INDEX first_use_map ON first_use USING zonemap (id);
\connect
EXPLAIN (COSTS off, VERBOSE) SELECT sum(amount) FROM first_use;
DROP TABLE first_use;
