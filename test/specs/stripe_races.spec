# The aggregate node takes a page from a stripe only when that has the rows that the snapshot sees.
#
# There are 240 rows on 120 pages, each with v = 1. They make three segments, of which
# the last is half full. Three pages are a sixteenth of a segment, and so worth a new
# stripe. Segments start in the middle of the tree's leaves, and "pad" takes several shelves.

setup
{
  CREATE TABLE t (
    id int, k int8, v int8, note int, u uuid, status int DEFAULT 0,
    pad text COLLATE "C" GENERATED ALWAYS AS (rpad('', 300, md5(k::text))) STORED)
    WITH (fillfactor = 10, autovacuum_enabled = off);
  CALL add_pages(120);
  CREATE INDEX t_map ON t USING zonemap (k, u, u, u, u, u, u, u, u, u, u) INCLUDE (status, v, pad)
    WITH (pages_per_zone = 2, pages_per_rollup = 48, rollups = off);

  -- No entry can answer for abs(k). That column is read first, and the others once a row has passed.
  CREATE FUNCTION by_status(condition text) RETURNS text LANGUAGE sql AS $$
    SELECT format('SELECT status, count(*), sum(v), count(*) FILTER (WHERE status = 1) AS paid, max(pad)
                   FROM t WHERE %s GROUP BY 1', condition)
  $$;

  -- Holds a query at the gate before a rescan.
  CREATE FUNCTION pause(visit int) RETURNS int LANGUAGE sql AS $$
    SELECT pg_advisory_lock_shared(key), pg_advisory_unlock_shared(key)
    FROM hashtext('stripe-before-map') key WHERE visit > 1;
    SELECT visit;
  $$;

  -- One run gives both the answer and the counts of pages, so that both are of the race.
  CREATE FUNCTION sources(query text) RETURNS text
  SET enable_seqscan = off SET enable_bitmapscan = off SET max_parallel_workers_per_gather = 0 SET jit = off
  LANGUAGE plpgsql AS $$
  DECLARE
    node jsonb;
    result text;
  BEGIN
    EXECUTE 'EXPLAIN (ANALYZE, FORMAT JSON) CREATE TEMP TABLE got AS ' || query INTO node;
    node := jsonb_path_query_first(node, 'strict $.** ? (exists (@."Index Name"))');
    ASSERT ARRAY(SELECT got::text FROM got ORDER BY 1) = (run(query, 'enable_seqscan')).rows, 'wrong answer';
    PERFORM zonemap_verify('t_map');
    SELECT format('count %s, sum %s, paid %s; ', sum(count), sum(sum), sum(paid)) ||
           CASE WHEN node->>'Custom Plan Provider' = 'Zonemap Aggregate'
                THEN format('%s stored, %s from the heap', coalesce(node->'Pages From Stripes', '0'), node->'Heap Pages Read')
                ELSE 'by ' || coalesce(node->>'Custom Plan Provider', 'another plan') END
    INTO result FROM got;
    DROP TABLE got;
    RETURN result;
  END $$;
}
setup { CALL outlast_autovacuum(); }
setup { VACUUM ANALYZE t; }
setup { CREATE TABLE built AS SELECT pg_relation_size('t_map') AS size; }
teardown { DROP TABLE t, built; DROP FUNCTION by_status, pause, sources; }

session gate
setup { CALL shut_gate(); }
step open       { CALL open_gate(); }
step open_flags { SELECT pg_advisory_unlock(hashtext('builder-before-flags')); }
step open_map   { SELECT pg_advisory_unlock(hashtext('stripe-before-map')); }
step cancel     { SELECT cancel_at_gate(); }
teardown { CALL open_gate(); }

# These change the first segment, unless they say otherwise. Page n has the ids 2n + 1 and 2n + 2.
session writer
setup { RESET zonemap.debug_wait_point; }
step before_index { SET zonemap.debug_wait_point = 'insert-before-index'; }
step delete       { DELETE FROM t WHERE id = 3; }
step delete_other { DELETE FROM t WHERE id = 95; }
step thin         { DELETE FROM t WHERE id IN (1, 3, 5); }
step insert       { INSERT INTO t (id, k, v) VALUES (1, 1, 1) RETURNING ctid; }
step pay          { UPDATE t SET status = 1 WHERE id = 2; }
step annotate     { UPDATE t SET note = 1 WHERE id = 1; }
step pay_undone   { BEGIN; UPDATE t SET status = 1 WHERE id IN (11, 13, 15); ROLLBACK; }
step append       { CALL add_pages(10); }
step delete_end   { DELETE FROM t WHERE id > 160; }
step regrow       { INSERT INTO t (id, k, v) SELECT i, i, 2 FROM generate_series(161, 220) i; }
step settle       { CALL outlast_autovacuum(); }
step retype       { ALTER TABLE t ALTER status TYPE oid; }
step retype_back  { ALTER TABLE t ALTER status TYPE int; ANALYZE t; }

session sealer
setup { RESET zonemap.debug_wait_point; }
step before_seal      { SET zonemap.debug_wait_point = 'vacuum-before-seal'; }
step before_read      { SET zonemap.debug_wait_point = 'builder-before-read'; }
step before_carrying  { SET zonemap.debug_wait_point = 'stripe-before-columns'; }
step after_read       { SET zonemap.debug_wait_point = 'builder-after-read'; }
step before_directory { SET zonemap.debug_wait_point = 'store-before-directory'; }
step before_flags     { SET zonemap.debug_wait_point = 'builder-before-flags'; }
step in_build         { SET zonemap.debug_wait_point = 'build-after-leaf'; }
step vacuum           { VACUUM (INDEX_CLEANUP on) t; }
step heap_only        { VACUUM (INDEX_CLEANUP off) t; }
step refresh          { SELECT zonemap_refresh('t_map') AS zones_refreshed; }
step reindex          { REINDEX INDEX t_map; }
step concurrently     { REINDEX INDEX CONCURRENTLY t_map; }
step states           { SELECT states(); }
step pages            { SELECT pg_relation_size('t') / current_setting('block_size')::int AS pages; }
step growth           { SELECT pg_relation_size('t_map') - size AS growth FROM built; }
step sealer_done      { RESET zonemap.debug_wait_point; }

session reader
setup { RESET zonemap.debug_wait_point; }
step before_map      { SET zonemap.debug_wait_point = 'stripe-before-map'; }
step after_map       { SET zonemap.debug_wait_point = 'stripe-after-map'; }
step after_flags     { SET zonemap.debug_wait_point = 'stripe-after-flags'; }
step after_directory { SET zonemap.debug_wait_point = 'store-after-directory'; }
step before_columns  { SET zonemap.debug_wait_point = 'stripe-before-columns'; }
step between_columns { SET zonemap.debug_wait_point = 'stripe-between-columns'; }
step between_pieces  { SET zonemap.debug_wait_point = 'store-between-pieces'; }
step begin           { BEGIN ISOLATION LEVEL REPEATABLE READ; }
step serializable    { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step totals          { SELECT sources(by_status('abs(k) > 0')); }
step unannotated     { SELECT sources(by_status('note IS NULL')); }
step twice
{
  SELECT sources(format('SELECT s.* FROM (SELECT pause(generate_series(1, 2))) v(visit), LATERAL (%s) s',
                        by_status('k <= 96 AND abs(k) > -visit')));
}
step commit          { COMMIT; }

# A delete leaves the flag, and clears the page's bit until VACUUM has been to the index.
# Sealing the zone again revives no flag. Only a refresh rewrites a stripe for one page.
permutation totals delete settle totals heap_only totals vacuum states totals refresh totals

# VACUUM takes the flag although the zone is unsealed already, by a write to its other page.
permutation pay delete settle states vacuum states totals refresh totals

# An insert takes the flag. Until it reaches the index, the page's bit keeps readers and the builder off.
permutation thin settle vacuum totals insert settle heap_only totals vacuum totals
permutation thin settle vacuum before_index insert totals refresh totals open settle heap_only totals

# An update takes the flag, HOT or not. One of no indexed column costs only the bit.
# A query that needs that column takes nothing from a stripe.
permutation pay settle totals heap_only totals
permutation annotate settle totals heap_only totals unannotated

# A reader comes at each of the builder's steps. While the contents are unlisted, there is no stripe.
permutation thin settle before_seal vacuum totals open totals
permutation thin settle after_read vacuum totals open totals
permutation thin settle before_directory vacuum totals open totals
permutation thin settle before_flags vacuum totals open totals

# An insert comes before the builder's reading, or between that and the flags, and finds no flag
# to clear. Then the page's bit is set again.
permutation thin settle before_read vacuum insert open settle heap_only totals
permutation thin settle after_read vacuum insert open settle heap_only totals refresh totals
permutation thin settle before_flags vacuum insert open settle heap_only totals

# A row is in the heap while the pages are flagged, and reaches the index afterwards.
permutation thin settle before_flags vacuum before_index insert open_flags sealer_done totals open settle heap_only totals

# A page changes just before it is carried over, or just after.
permutation thin settle before_carrying vacuum delete_other open totals settle vacuum totals
permutation thin settle after_read vacuum delete_other open totals settle vacuum totals
permutation pay_undone settle after_read vacuum pay open settle heap_only totals

# The builder is cancelled at each step. The next one finishes the work, in the same room.
permutation thin settle before_read vacuum cancel sealer_done totals vacuum totals growth
permutation thin settle after_read vacuum cancel sealer_done totals vacuum totals growth
permutation thin settle before_directory vacuum cancel sealer_done totals vacuum totals growth
permutation thin settle before_flags vacuum cancel sealer_done totals vacuum totals growth

# Flags outlast their stripe, and writes still take them away.
permutation thin settle before_directory vacuum cancel sealer_done pay delete_other settle heap_only totals vacuum totals

# A row was deleted before the snapshot. VACUUM sets its page's bit under the reader, over the old stripe.
permutation delete settle begin before_map totals vacuum open commit
permutation delete settle begin after_map totals vacuum open commit
permutation delete settle begin after_flags totals vacuum open commit

# The same, but with a new stripe. Its pages count only if the reader has yet to see the map.
permutation thin settle begin before_map totals vacuum open commit
permutation thin settle begin after_map totals vacuum open commit
permutation thin settle begin before_map totals before_flags vacuum open_map commit open

# Writes come that the reader must not see. Once it has the flags, the old stripe is still right for it.
permutation begin after_map totals pay delete vacuum open commit
permutation begin after_flags totals pay delete vacuum open commit

# The stripe is replaced by one that lacks a page. A reader that has only the flags takes the new one.
permutation begin after_flags totals pay pay_undone vacuum open commit

# One that has more of the old stripe drops it, and reads its pages from the heap, once.
permutation begin after_directory totals pay pay_undone vacuum open totals commit
permutation begin before_columns totals pay pay_undone vacuum open totals commit
permutation begin between_columns totals pay pay_undone vacuum open totals commit
permutation begin between_pieces totals pay pay_undone vacuum open totals commit

# It has read some of the segment's pages from the heap already, and does not read them again.
permutation thin settle begin between_columns totals vacuum open totals commit

# A rescan does not pair the stripe of its first visit with the flags of its second.
permutation thin settle begin twice vacuum open commit

# An old snapshot keeps a newer row's page out of the stripe. The other page of its zone
# is flagged, although the zone cannot be sealed. A serializable snapshot takes no stripe.
permutation thin settle begin totals pay vacuum refresh states totals commit settle vacuum refresh totals
permutation serializable totals commit

# The last segment grows: under a reader, and under the builder.
permutation append settle begin after_flags totals append vacuum open commit settle totals vacuum totals
permutation append settle after_read vacuum append open settle heap_only totals vacuum totals

# The table is truncated, with or without a visit by the builder, and grows again with other rows.
permutation delete_end settle vacuum pages totals regrow settle heap_only totals vacuum totals
permutation delete_end settle before_read vacuum cancel sealer_done heap_only pages totals regrow settle heap_only totals vacuum totals

# A concurrent build flags nothing, as it misses writes.
permutation in_build concurrently pay delete_other open sealer_done settle heap_only totals vacuum totals

# An included column changes its type and back, with no rewrite, and with or without writes in between.
permutation retype totals retype_back totals
permutation retype pay delete settle vacuum totals retype_back totals vacuum totals reindex totals
