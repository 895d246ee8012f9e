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
