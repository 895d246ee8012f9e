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
