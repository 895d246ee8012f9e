-- The part of scripts/demo that shows the indexes and their plans. The tables
-- are those of bench/suites/events.suite, in a schema for each kind of index.

SET search_path = zonemap, shared, public;

SELECT event_id(:rows / 2) AS id, event_ts(:rows / 2) AS ts,
       pg_size_pretty(pg_table_size('events')) AS table_size \gset

\echo '== the table,' :table_size', and its indexes'
SELECT * FROM events LIMIT 3;

SELECT substring(indexdef FROM 'USING .*') AS index,
       pg_size_pretty(pg_table_size(format('%I.%I', schemaname, indexname))) AS size
FROM pg_indexes
WHERE tablename = 'events'
ORDER BY schemaname DESC, indexname;

\pset tuples_only on
\set explain 'EXPLAIN (ANALYZE, BUFFERS, COSTS OFF, TIMING OFF, SUMMARY OFF)'

\echo '== zonemap: SELECT * FROM events WHERE id =' :'id'
:explain SELECT * FROM zonemap.events WHERE id = :'id';

\echo '== B-tree: the same'
:explain SELECT * FROM btree.events WHERE id = :'id';

\echo '== BRIN: the same'
:explain SELECT * FROM brin.events WHERE id = :'id';

\echo '== zonemap: the events of one hour'
:explain SELECT * FROM zonemap.events
WHERE ts >= :'ts' AND ts < :'ts'::timestamptz + interval '1 hour';

\echo '== a table of orders, with one in a hundred updated; the index on it, and what it needs'
CREATE TABLE public.orders AS
SELECT id, ts, amount, (ARRAY['new', 'paid', 'shipped'])[1 + customer % 3] AS status FROM zonemap.events;
CREATE INDEX ON public.orders USING zonemap (ts) INCLUDE (status, amount);
UPDATE public.orders SET status = 'refunded' WHERE abs(uuid_hash(id) % 100) = 0;
SELECT problem, remedy FROM zonemap_health WHERE table_name = 'public.orders'::regclass;
VACUUM (ANALYZE, INDEX_CLEANUP on) public.orders;

\set totals 'SELECT ts::date, status, count(*), sum(amount) FROM public.orders GROUP BY 1, 2'
\echo '== after that VACUUM:' :totals
EXPLAIN (ANALYZE, COSTS OFF, TIMING OFF) :totals;

\echo '== the same without zonemap'
SET zonemap.enable = off;
EXPLAIN (ANALYZE, COSTS OFF, TIMING OFF) :totals;
RESET zonemap.enable;

SELECT current_setting('server_version_num')::int >= 180000 AS has_unique \gset
\if :has_unique
    \echo '== a unique key with no B-tree, its size, and a duplicate'
    CREATE UNIQUE INDEX orders_key ON public.orders USING zonemap_unique (id);
    SELECT pg_size_pretty(pg_table_size('public.orders_key'));
    \set ON_ERROR_STOP off
    INSERT INTO public.orders (id) VALUES (:'id');
    \set ON_ERROR_STOP on
\endif
DROP TABLE public.orders;
