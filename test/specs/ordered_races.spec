# Ordered scans while the locator changes shape, and scans that trim stale runs.
#
# The keys of t are in no order, and take a handful of leaves. Each page of jobs
# has one row, and an update stays on that page.

setup
{
  CREATE TABLE t (k int8, pad char(60) DEFAULT '') WITH (autovacuum_enabled = off, vacuum_truncate = off);
  INSERT INTO t SELECT i * 3089 % 8000 * 1000 FROM generate_series(1, 8000) i;
  CREATE INDEX t_map ON t USING zonemap (k) WITH (pages_per_zone = 1);
  CREATE TABLE noted (leaves int8);

  CREATE TABLE jobs (id int, k int8, done bool DEFAULT false, pad char(500) DEFAULT '')
    WITH (fillfactor = 10, autovacuum_enabled = off);
  INSERT INTO jobs SELECT i, i FROM generate_series(1, 36) i;

  -- Runs a query by the locator's order, with a wait point from some row on. Fails
  -- unless a sort gives the same keys, so call it with a snapshot that lasts.
  CREATE FUNCTION in_order(query text, wait_point text = '', after_rows int = 0) RETURNS int8[]
  SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off SET jit = off
  LANGUAGE plpgsql AS $$
  DECLARE
    scan refcursor;
    got int8[] := ARRAY[]::int8[];
    sorted int8[];
    one int8;
    node jsonb;
  BEGIN
    OPEN scan NO SCROLL FOR EXECUTE query;
    LOOP
      IF cardinality(got) = after_rows THEN
        PERFORM set_config('zonemap.debug_wait_point', wait_point, true);
      END IF;
      FETCH scan INTO one;
      EXIT WHEN NOT FOUND;
      got := got || one;
    END LOOP;
    CLOSE scan;
    PERFORM set_config('zonemap.debug_wait_point', '', true);

    node := (run(query, 'zonemap.enable')).node;
    ASSERT node->>'Custom Plan Provider' = 'Zonemap Ordered Scan' AND node->>'Found By' = 'locator';
    PERFORM zonemap_verify((node->>'Index Name')::regclass);

    SET LOCAL zonemap.enable = off;
    SET LOCAL enable_seqscan = on;
    EXECUTE format('SELECT ARRAY(%s)', query) INTO sorted;
    SET LOCAL zonemap.enable = on;
    ASSERT got = sorted;
    RETURN got;
  END $$;

  -- Those of the first 10 keys for which the locator names a page. One lookup is too
  -- little to make a scan trim.
  CREATE FUNCTION keys_with_runs() RETURNS int[] LANGUAGE sql AS $$
    SELECT array_agg(k ORDER BY k) FROM generate_series(1, 10) k,
      run('SELECT id FROM jobs WHERE NOT done AND k = ' || k, 'zonemap.enable')
    WHERE node->>'Found By' <> 'locator' OR (node->>'Heap Pages Read')::int > 0
  $$;
}

teardown
{
  DROP TABLE t, noted, jobs;
  DROP FUNCTION in_order, keys_with_runs;
}

session gate
setup
{
  DO $$ BEGIN
    PERFORM pg_advisory_lock(hashtext(name))
    FROM unnest(ARRAY['insert-before-index', 'suspects-before-leaf', 'window-before-leaf']) name;
  END $$;
}
step open { CALL open_gate(); }
teardown  { CALL open_gate(); }

session reader
setup { SET default_transaction_isolation = 'repeatable read'; }
step up        { SELECT cardinality(in_order('SELECT k FROM t ORDER BY k LIMIT 100000', 'window-before-leaf', 2)) AS rows; }
step down      { SELECT cardinality(in_order('SELECT k FROM t ORDER BY k DESC LIMIT 100000', 'window-before-leaf', 2)) AS rows; }
step next      { SELECT in_order('SELECT k FROM jobs WHERE NOT done ORDER BY k LIMIT 2') AS next_jobs; }
step slow_next { SELECT in_order('SELECT k FROM jobs WHERE NOT done ORDER BY k LIMIT 2', 'suspects-before-leaf') AS next_jobs; }
step read_only { BEGIN READ ONLY; }
step exhaust
{
  BEGIN;
  SET LOCAL enable_sort = off;
  DECLARE finished NO SCROLL CURSOR FOR SELECT k FROM jobs ORDER BY k;
  MOVE ALL IN finished;
  SELECT (run('SELECT k FROM jobs ORDER BY k', 'zonemap.enable')).node->>'Found By' AS found_by;
}
step end { COMMIT; }

session old
step snapshot { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) AS waiting FROM jobs WHERE NOT done; }
step old_next { SELECT in_order('SELECT k FROM jobs WHERE NOT done ORDER BY k LIMIT 6') AS next_jobs; }
step old_end  { COMMIT; }

session writer
setup { RESET zonemap.debug_wait_point; }
step fill         { INSERT INTO t SELECT i * 3089 % 8000 * 1000 + 500 FROM generate_series(1, 8000) i; }
step thin_out     { DELETE FROM t WHERE k % 20000 <> 0; }
step index_all    { CREATE INDEX jobs_map ON jobs USING zonemap (k); }
step index_some   { CREATE INDEX jobs_map ON jobs USING zonemap (k) WHERE NOT done; }
step postpone     { UPDATE jobs SET k = k + 1000 WHERE id <= 20; }
step unname       { UPDATE jobs SET k = 2000 WHERE id = 5; UPDATE jobs SET k = 5 WHERE id = 5; REINDEX INDEX jobs_map; }
step bring_back   { UPDATE jobs SET k = 5 WHERE id = 5; }
step finish_later { UPDATE jobs SET done = id > 4 WHERE id <= 20; }
step finish_first { UPDATE jobs SET done = true WHERE id <= 4; }
step touch        { UPDATE jobs SET pad = 'x' WHERE id = 5; }
step reopen       { UPDATE jobs SET done = false WHERE id = 5; }
step before_index { SET zonemap.debug_wait_point = 'insert-before-index'; }
step begin        { BEGIN; }
step commit       { COMMIT; }
step written      { }

session keeper
step settle      { CALL outlast_autovacuum(); }
step vacuum      { VACUUM (INDEX_CLEANUP on) t; }
step prune       { VACUUM (INDEX_CLEANUP off) jobs; }
step runs        { SELECT keys_with_runs(); }
step all_visible { SELECT relpages, relallvisible FROM pg_class WHERE oid = 'jobs'::regclass; }
step note        { INSERT INTO noted SELECT leaves FROM zonemap_locator('t_map'); }
step change
{
  UPDATE noted SET leaves = now.leaves FROM zonemap_locator('t_map') now, noted was
  RETURNING CASE sign(now.leaves - was.leaves) WHEN 1 THEN 'split' WHEN -1 THEN 'joined' END AS leaves;
}

# Between two windows the leaves are split; or joined; or joined and their pages reused.
permutation up note fill change open
permutation down note fill change open
permutation thin_out settle up note vacuum change open
permutation thin_out settle down note vacuum change open
permutation thin_out settle up note vacuum change fill change open
permutation thin_out settle down note vacuum change fill change open

# A scan that has come to its end keeps no page from VACUUM.
permutation index_all settle exhaust prune all_visible end

# With nobody in its way, a scan removes the stale runs that it met, even if it may not write.
permutation index_all postpone settle prune runs read_only next end runs bring_back runs next

# A scan has its suspects. Then a row comes to one of them, under a stale run.
permutation index_all postpone settle prune slow_next bring_back open runs next

# The run of a row that is not committed stays, even if the row has yet to reach the index. Before
# PostgreSQL 16 that row has a new root, so first the run is made to name none.
permutation index_all postpone settle prune begin bring_back next runs commit next
permutation index_all unname postpone settle prune before_index bring_back next runs open written next

# Jobs 1 to 4 leave a partial index after a snapshot was taken, and the others before.
permutation index_some finish_later settle prune snapshot finish_first runs next runs old_next old_end

# A scan has found a row to be outside a partial index. Its offset is not reused for
# a version that is inside.
permutation index_some finish_later finish_first settle prune slow_next touch prune reopen open runs next
