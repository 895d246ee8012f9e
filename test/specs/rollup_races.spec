# The aggregate node takes a rollup only when it describes what the snapshot sees.
#
# There are 1100 rows on 550 pages, each with v = 1. They make six segments, of
# which the last is half full. Segments start in the middle of the tree's leaves,
# and the first one's rollup takes more than a page.

setup
{
  CREATE TABLE t (
    id int, k int8, v int8, note int, u uuid, pad char(300) DEFAULT '', status int DEFAULT 0,
    ts timestamp GENERATED ALWAYS AS (timestamp '2026-01-01' + k * interval '1 hour') STORED,
    noise int8 GENERATED ALWAYS AS (hashint8extended(k, 0)) STORED)
    WITH (fillfactor = 10, autovacuum_enabled = off);
  CALL add_pages(550);

  CREATE FUNCTION fragile(v int8) RETURNS int8 IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN v; END';
  CREATE INDEX t_map ON t USING zonemap (ts, fragile(v), noise, noise, noise, noise, noise, u, u, u, u)
    INCLUDE (status, v) WITH (pages_per_zone = 1, pages_per_rollup = 100);

  -- One run gives both the answer and the count of rollups, so that both are of the race.
  CREATE FUNCTION by_status() RETURNS text
  SET enable_seqscan = off SET max_parallel_workers_per_gather = 0 SET jit = off LANGUAGE plpgsql AS $$
  DECLARE
    query text := $q$SELECT date_trunc('day', ts), status, count(*), sum(v),
                            count(*) FILTER (WHERE status = 1) AS paid FROM t GROUP BY 1, 2$q$;
    plan jsonb;
    result text;
  BEGIN
    EXECUTE 'EXPLAIN (ANALYZE, FORMAT JSON) CREATE TEMP TABLE got AS ' || query INTO plan;
    ASSERT ARRAY(SELECT got::text FROM got ORDER BY 1) = (run(query, 'enable_seqscan')).rows;
    PERFORM zonemap_verify('t_map');
    SELECT format('count %s, sum %s, paid %s; rollups used %s', sum(count), sum(sum), sum(paid),
                  coalesce(jsonb_path_query_first(plan, 'strict $.**."Rollups Used"', silent => true), '0'))
    INTO result FROM got;
    DROP TABLE got;
    RETURN result;
  END $$;
}
setup { CALL outlast_autovacuum(); }
setup { VACUUM t; }
teardown { DROP TABLE t; DROP FUNCTION by_status, fragile; }

session gate
setup { CALL shut_gate(); }
step open   { CALL open_gate(); }
step open_map { SELECT pg_advisory_unlock(hashtext('rollup-before-map')); }
step open_flags { SELECT pg_advisory_unlock(hashtext('builder-before-flags')); }
step cancel { SELECT cancel_at_gate(); }
teardown { CALL open_gate(); }

# These change the first segment, unless they say otherwise.
session writer
setup { RESET zonemap.debug_wait_point; }
step before_index { SET zonemap.debug_wait_point = 'insert-before-index'; }
step delete       { DELETE FROM t WHERE id = 1; }
step delete_other { DELETE FROM t WHERE id = 199; }
step pay          { UPDATE t SET status = 1 WHERE id = 2; }
step annotate     { UPDATE t SET note = 1 WHERE id = 2; }
step pay_undone   { BEGIN; UPDATE t SET status = 1 WHERE id = 2; ROLLBACK; }
step hollow       { DELETE FROM t WHERE id BETWEEN 141 AND 340; }
step fill_undone  { BEGIN; INSERT INTO t (id, k, v) VALUES (141, 141, 1); ROLLBACK; }
step fill
{
  WITH new AS (INSERT INTO t (id, k, v) SELECT i, i, 1 FROM generate_series(141, 202) i RETURNING ctid)
  SELECT min(ctid), max(ctid) FROM new;
}
step append       { CALL add_pages(10); }
step delete_end   { DELETE FROM t WHERE id > 900; }
step regrow       { CALL add_pages(60); }
step settle       { CALL outlast_autovacuum(); }
step break
{
  CREATE OR REPLACE FUNCTION fragile(v int8) RETURNS int8 IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN v / 0; END';
}
step repair
{
  CREATE OR REPLACE FUNCTION fragile(v int8) RETURNS int8 IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN v; END';
}
step plain_index
{
  DROP INDEX t_map;
  CREATE INDEX t_map ON t USING zonemap (ts) INCLUDE (status, v) WITH (pages_per_rollup = 128);
}
step retype       { ALTER TABLE t ALTER status TYPE oid; }
step retype_back  { ALTER TABLE t ALTER status TYPE int; }
step analyze      { ANALYZE t; }

session sealer
setup { RESET zonemap.debug_wait_point; }
step before_seal    { SET zonemap.debug_wait_point = 'vacuum-before-seal'; }
step before_read    { SET zonemap.debug_wait_point = 'builder-before-read'; }
step after_read     { SET zonemap.debug_wait_point = 'builder-after-read'; }
step before_directory { SET zonemap.debug_wait_point = 'store-before-directory'; }
step before_flags   { SET zonemap.debug_wait_point = 'builder-before-flags'; }
step in_build       { SET zonemap.debug_wait_point = 'build-after-leaf'; }
step vacuum         { VACUUM (INDEX_CLEANUP on) t; }
step heap_only      { VACUUM (INDEX_CLEANUP off) t; }
step refresh        { SELECT zonemap_refresh('t_map') AS zones_refreshed; }
step reindex        { REINDEX INDEX t_map; }
step concurrently   { REINDEX INDEX CONCURRENTLY t_map; }
step pages          { SELECT pg_relation_size('t') / current_setting('block_size')::int AS pages; }
step sealer_done    { RESET zonemap.debug_wait_point; }

session reader
setup { RESET zonemap.debug_wait_point; }
step before_map     { SET zonemap.debug_wait_point = 'rollup-before-map'; }
step after_map      { SET zonemap.debug_wait_point = 'rollup-after-map'; }
step after_zones    { SET zonemap.debug_wait_point = 'rollup-after-zones'; }
step after_directory  { SET zonemap.debug_wait_point = 'store-after-directory'; }
step between_pieces { SET zonemap.debug_wait_point = 'store-between-pieces'; }
step begin          { BEGIN ISOLATION LEVEL REPEATABLE READ; }
step serializable   { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step totals         { SELECT by_status(); }
step commit         { COMMIT; }

# A delete leaves the flags, and clears the page's bit until VACUUM has been to the index.
permutation totals delete settle totals heap_only totals refresh totals vacuum totals

# An update takes the flag, HOT or not. One of no indexed column costs only the bit.
permutation pay settle totals heap_only totals vacuum totals
permutation annotate settle totals heap_only totals

# The bit is set again, and the zone is unsealed, or sealed alone, or newly rolled up but not flagged.
permutation delete settle before_seal vacuum totals open totals
permutation delete settle before_read vacuum totals open totals
permutation delete settle before_flags vacuum totals open totals

# The builder is cancelled at each step, or meets an error. The next one finishes the work.
permutation delete settle before_read vacuum cancel sealer_done totals break vacuum repair totals refresh totals
permutation delete settle before_directory vacuum totals cancel sealer_done totals refresh totals
permutation delete settle before_flags vacuum cancel sealer_done totals delete_other settle vacuum totals

# Writes come before the builder's reading, or after it.
permutation delete settle before_read vacuum delete_other open totals
permutation delete settle after_read vacuum delete_other open totals settle heap_only totals vacuum totals
permutation delete settle after_read vacuum pay open settle heap_only totals
permutation delete settle before_flags vacuum pay open settle heap_only totals

# A row is in the heap while the zones are flagged, and reaches the index afterwards.
permutation delete settle before_flags vacuum before_index pay open_flags sealer_done totals open settle heap_only totals

# The reader has yet to look at the map, and VACUUM sets the bit over the old rollup.
permutation delete settle begin before_map totals before_read vacuum open_map commit open

# The reader has seen the map, or the zones too. Then come writes that it must not see.
permutation begin after_map totals pay vacuum open commit
permutation begin after_zones totals pay delete_other vacuum refresh open commit totals

# The rollup is rewritten under the reader, which takes the new one whole or does without.
permutation begin after_zones totals pay_undone vacuum open commit
permutation begin after_directory totals pay_undone vacuum open commit
permutation begin between_pieces totals pay_undone vacuum open commit totals

# An old snapshot keeps a newer row out of the rollup. A serializable one takes no rollup.
permutation begin totals pay vacuum refresh totals commit settle vacuum totals
permutation serializable totals commit

# Rows come to empty zones of the first two segments, and to zones that have no leaf.
# While the second starts with a leaf of one day, that leaf's seal is taken and the rollup is not.
permutation hollow settle vacuum totals fill_undone totals vacuum totals
permutation hollow settle vacuum fill settle heap_only totals vacuum totals
permutation hollow settle vacuum reindex totals fill settle heap_only totals refresh totals

# The last segment grows: under a reader, and under the builder.
permutation begin after_zones totals append vacuum open commit totals settle vacuum totals
permutation append settle after_read vacuum append open settle heap_only totals vacuum totals

# The table is truncated, with or without a visit by the builder, and grows again.
permutation delete_end settle vacuum pages totals regrow settle heap_only totals vacuum totals
permutation delete_end settle before_read vacuum cancel sealer_done heap_only pages totals regrow settle heap_only totals vacuum totals

# A concurrent build rolls nothing up, as it misses writes.
permutation in_build concurrently pay delete_other open sealer_done totals settle vacuum totals

# ANALYZE measures the rollups, and waits for the builder.
permutation delete settle before_directory vacuum analyze(vacuum) open totals

# A category changes its type and back, with no rewrite. A write in between retires the rollups.
permutation plain_index totals retype totals retype_back totals retype pay retype_back settle vacuum totals reindex totals
