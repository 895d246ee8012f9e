-- A table with many small segments, so that some have rollups whatever the load does.

CREATE SEQUENCE order_numbers;
CREATE TABLE orders (n int8, ts timestamptz, status text, amount int, note int, pad text)
    WITH (fillfactor = 90);

-- About twenty to a page, and six to an hour.
CREATE FUNCTION new_orders(count int) RETURNS SETOF orders LANGUAGE sql AS $$
    SELECT n, timestamptz '2026-01-01 00:00+00' + n * interval '10 min',
           (ARRAY['new', 'paid', 'refunded'])[n % 4], nullif(n % 997, 0)::int, 0, repeat('.', 300)
    FROM (SELECT nextval('order_numbers') FROM generate_series(1, count)) s(n)
$$;

INSERT INTO orders SELECT * FROM new_orders(3000);
CREATE INDEX orders_map ON orders USING zonemap (ts) INCLUDE (status, amount)
    WITH (pages_per_zone = 2, pages_per_rollup = 6);
VACUUM ANALYZE orders;

-- Fails unless grouped and filtered totals are a sequential scan's. Returns the fewest
-- rollups that any of them used. Under writes, call it in REPEATABLE READ.
CREATE FUNCTION check_orders() RETURNS integer
SET enable_seqscan = off SET enable_bitmapscan = off LANGUAGE sql AS $$
    SELECT min((SELECT coalesce(sum((n->'Rollups Used')::int), 0) FROM plan_nodes(query) n))
    FROM unnest(ARRAY[
        $q$SELECT date_trunc('day', ts), status, count(*), sum(amount), max(ts) FROM orders GROUP BY 1, 2$q$,
        $q$SELECT count(*) FILTER (WHERE status = 'paid'), sum(amount) FILTER (WHERE status IS NULL)
           FROM orders WHERE ts >= '2026-01-02 14:20+00'$q$]) query
    WHERE planned(query) IS NOT NULL
$$;

-- Locks some rows from a page on without waiting, so that the load's writers cannot deadlock.
CREATE FUNCTION claim_orders(place int, count int) RETURNS tid[] LANGUAGE plpgsql AS $$
DECLARE
    page int := pg_relation_size('orders') / 8192 * place / 1000;
BEGIN
    RETURN ARRAY(SELECT ctid FROM orders WHERE ctid >= format('(%s,0)', page)::tid
                 LIMIT count FOR UPDATE SKIP LOCKED);
END $$;

-- Fails unless totals without rollups are a sequential scan's. Gives the fewest pages that any
-- of them took from stripes, the most from the heap, and the fewest workers that it had.
-- Under writes, call it in REPEATABLE READ.
CREATE FUNCTION check_stripes(workers int, OUT stored int, OUT from_heap int, OUT launched int)
SET enable_seqscan = off SET enable_bitmapscan = off SET zonemap.enable_rollups = off
SET parallel_setup_cost = 0 SET parallel_tuple_cost = 0 SET min_parallel_table_scan_size = 0
SET parallel_leader_participation = off SET max_parallel_workers_per_gather = 0 LANGUAGE plpgsql AS $$
DECLARE
    query text;
    got text;
BEGIN
    PERFORM set_config('max_parallel_workers_per_gather', workers::text, true);
    FOREACH query IN ARRAY ARRAY[
        $q$SELECT status, count(*), sum(amount), max(ts) FROM orders WHERE amount % 7 <> 3 GROUP BY 1$q$,
        $q$SELECT count(*), min(status), sum(amount) FROM orders WHERE status <> 'paid' AND abs(amount) > 5$q$]
    LOOP
        -- A loop over the rows, as in answer(), would get no workers.
        query := format('SELECT md5(array_agg(q::text ORDER BY q::text)::text) FROM (%s) q', query);
        EXECUTE query INTO got;
        IF ARRAY[format('(%s)', got)] <> sequential_answer(query) THEN
            RAISE 'wrong answer to %', query;
        END IF;
        SELECT least(stored, coalesce(sum((n->'Pages From Stripes')::int), 0)),
               greatest(from_heap, sum((n->'Heap Pages Read')::int)),
               least(launched, coalesce(sum((n->'Workers Launched')::int), 0))
        INTO stored, from_heap, launched FROM plan_nodes(query) n;
    END LOOP;
END $$;

-- The same for a load, which leaves in the server's log what its readers met.
CREATE FUNCTION log_stripes(workers int) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    pages record := check_stripes(workers);
BEGIN
    IF pages.stored > 0 AND pages.from_heap > 0 THEN
        RAISE LOG 'answered from stripes and the heap %', CASE pages.launched WHEN 0 THEN 'alone' ELSE 'with workers' END;
    END IF;
END $$;
