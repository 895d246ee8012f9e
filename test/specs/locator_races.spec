# The locator's searches, writers, VACUUM and builds against each other.
#
# Each of 1000 pages has one row. The keys are at places 10, 20 ... 5000, in no
# order, so the zones are of no use. They are long and come twice, which keeps
# their runs long: the tree is a root and a handful of leaves. An update stays on
# its row's page.

setup
{
  CREATE FUNCTION key(place int) RETURNS text LANGUAGE sql IMMUTABLE
    RETURN lpad(place::text, 5, '0') || md5(place::text) || md5(place || '.');

  CREATE TABLE t (id int, place int, k text COLLATE "C", pad char(500) DEFAULT '')
    WITH (fillfactor = 10, autovacuum_enabled = off, vacuum_truncate = off);
  INSERT INTO t SELECT id, place, key(place)
  FROM generate_series(1, 1000) id, LATERAL (SELECT id * 377 % 500 * 10 + 10) p(place);
  CREATE INDEX t_map ON t USING zonemap (k);

  CREATE PROCEDURE visit() LANGUAGE sql AS $$
    UPDATE t SET k = key(CASE id WHEN 100 THEN 2505 ELSE 3505 END) WHERE id IN (100, 900)
  $$;

  CREATE VIEW shape AS SELECT * FROM zonemap_locator('t_map'::text::regclass);
  CREATE TABLE last_shape AS TABLE shape;

  -- How the tree has changed since the last call.
  CREATE FUNCTION changes() RETURNS text LANGUAGE sql AS $$
    UPDATE last_shape was SET leaves = now.leaves, free_bytes = now.free_bytes
    FROM shape now, last_shape old
    RETURNING CASE WHEN now.leaves = old.leaves THEN 'as many leaves'
                   WHEN now.leaves < old.leaves THEN 'leaves were joined'
                   WHEN old.free_bytes > 0 AND now.free_bytes = 0 THEN 'all free pages were reused'
                   ELSE 'leaves were split' END
  $$;

  -- Adds pairs of rows just after a place, until the tree has more leaves and no free page.
  -- How many that takes is no concern here, so they have id 0, which search() does not count.
  CREATE PROCEDURE force_split(at int) LANGUAGE plpgsql AS $$
  DECLARE
    before int8 := leaves FROM shape;
  BEGIN
    FOR i IN 1 .. 5000 LOOP
      INSERT INTO t SELECT 0, at + 1, left(key(at + 1), 5) || md5(i || '.') || md5(i::text)
      FROM generate_series(1, 2);
      EXIT WHEN (SELECT leaves > before AND free_bytes = 0 FROM shape);
    END LOOP;
  END $$;

  -- The heap pages that the locator names for a place's key.
  CREATE FUNCTION pages_for(place int) RETURNS int LANGUAGE plpgsql AS $$
  DECLARE
    node jsonb := (run(format('SELECT id FROM t WHERE k = key(%s)', place), 'zonemap.enable')).node;
  BEGIN
    ASSERT node->>'Found By' = 'locator';
    RETURN node->'Heap Pages Read';
  END $$;

  -- Counts the rows between two places by a search that stops at a wait point, and
  -- fails unless a sequential scan agrees. Call it with a snapshot that lasts. The list
  -- of absent keys keeps the search with the locator, however many pages that names.
  CREATE FUNCTION search(low int, high int, wait_point text = '') RETURNS int
  SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off LANGUAGE plpgsql AS $$
  DECLARE
    query text := format('SELECT id, ctid FROM t WHERE k BETWEEN key(%s) AND key(%s)', low, high);
    found_rows refcursor;
    got text[];
    r record;
  BEGIN
    IF low < high THEN
      query := query || format(' OR k = ANY (%L)', ARRAY(SELECT 'z' || generate_series(1, 500)));
    END IF;

    -- Planning may search too, so the wait point is set only after it.
    OPEN found_rows NO SCROLL FOR EXECUTE query;
    PERFORM set_config('zonemap.debug_wait_point', wait_point, true);
    LOOP
      FETCH found_rows INTO r;
      EXIT WHEN NOT FOUND;
      got := got || r::text;
    END LOOP;
    CLOSE found_rows;
    PERFORM set_config('zonemap.debug_wait_point', '', true);

    ASSERT ARRAY(SELECT unnest(got) ORDER BY 1) = (run(query, 'enable_seqscan')).rows;
    PERFORM zonemap_verify('t_map');

    -- This comes last, as a search trims the leaves that it reads.
    ASSERT (checked(query, 'zonemap.enable')).node->>'Found By' = 'locator';
    RETURN count(*) FROM unnest(got) one WHERE one NOT LIKE '(0,%';
  END $$;
}

teardown
{
  DROP VIEW shape;
  DROP TABLE t, last_shape;
  DROP ROUTINE key, changes, force_split, pages_for, search, visit;
}

session gate
setup
{
  DO $$ BEGIN
    PERFORM pg_advisory_lock(hashtext(name)) FROM unnest(ARRAY[
      'build-after-leaf', 'find-between-leaves', 'insert-before-index', 'insert-before-locator',
      'locator-before-reshape', 'locator-between-levels', 'seal-after-sweep',
      'seal-before-sweep', 'sweep-before-leaf']) name;
  END $$;
}
step open       { CALL open_gate(); }
step open_sweep { DO $$ BEGIN PERFORM pg_advisory_unlock(hashtext('seal-before-sweep')); END $$; }
step cancel     { SELECT cancel_at_gate(); }
teardown { CALL open_gate(); }

# This gate shuts as soon as a descent has passed the first. The tree has two
# levels, so only a descent that starts again from the root stops at it.
session second_gate
step shut_behind { DO $$ BEGIN PERFORM pg_advisory_lock(hashtext('locator-between-levels')); END $$; }
step restarted
{
  SELECT count(*) AS descents_restarted FROM pg_locks
  WHERE locktype = 'advisory' AND pg_backend_pid() = ANY (pg_blocking_pids(pid)) AND NOT granted;
  CALL open_gate();
}
teardown { CALL open_gate(); }

session reader
setup { SET default_transaction_isolation = 'repeatable read'; }
step descend   { SELECT search(5000, 5000, 'locator-between-levels') AS rows_found; }
step walk      { SELECT search(10, 5000, 'find-between-leaves') AS rows_found; }
step find_all  { SELECT search(0, 9999) AS rows_found; }
step find_back { SELECT search(2505, 2505) AS rows_found; }
step snapshot  { BEGIN; SELECT count(*) FROM t; }
step end       { COMMIT; }

session slow
setup { RESET zonemap.debug_wait_point; }
step between_levels { SET zonemap.debug_wait_point = 'locator-between-levels'; }
step before_reshape { SET zonemap.debug_wait_point = 'locator-before-reshape'; }
step before_index   { SET zonemap.debug_wait_point = 'insert-before-index'; }
step before_locator { SET zonemap.debug_wait_point = 'insert-before-locator'; }
step begin          { BEGIN; }
step slow_insert    { INSERT INTO t VALUES (1001, 5005, key(5005)); }
step slow_split     { CALL force_split(4980); }
step move_back      { UPDATE t SET k = key(2505) WHERE id = 100; }
step commit         { COMMIT; }
step slow_done      { }

# By the fourth row, where it stops, the statement goes straight to the leaf.
step slow_inserts
{
  INSERT INTO t SELECT 1000 + i, 5000 + i, key(5000 + i) FROM generate_series(1, 4) i
  WHERE i < 4 OR set_config('zonemap.debug_wait_point', 'insert-before-locator', true) <> '';
}

session writer
step split_low  { CALL force_split(10); }
step split_high { CALL force_split(4990); }
step thin_out   { DELETE FROM t WHERE place % 100 <> 0 AND id NOT IN (100, 900); }
step purge      { DELETE FROM t WHERE place BETWEEN 2000 AND 3000; }
step shift      { UPDATE t SET k = key(place + 3000) WHERE place BETWEEN 2000 AND 3000; }
step settle     { CALL outlast_autovacuum(); }
step changes    { SELECT changes(); }
step one_split  { SELECT now.leaves - was.leaves AS leaves_added FROM shape now, last_shape was; }

# Leaves two runs with no row: one for place 2505 on row 100's page, and one for
# 3505 in another zone, which shows whether anything was trimmed.
# Before PostgreSQL 16 the run would name a row that then dies. So it gets two versions, which the rebuild merges.
step visit { CALL visit(); UPDATE t SET k = key(5) WHERE id IN (100, 900); CALL visit(); REINDEX INDEX t_map; }
step leave { UPDATE t SET k = key(5) WHERE id IN (100, 900); }
step runs  { SELECT pages_for(2505) AS pages_for_2505, pages_for(3505) AS pages_for_3505; }

# Fills the leaf of place 2510 until its writer has trimmed that place's stale runs.
step trim
{
  DO $$ BEGIN
    ASSERT pages_for(2510) > 0;
    FOR i IN 1 .. 1000 LOOP
      INSERT INTO t SELECT 0, 2521, '02521' || md5(i::text) || md5(i || '.') FROM generate_series(1, 2);
      EXIT WHEN pages_for(2510) = 0;
    END LOOP;
  END $$;
  SELECT pages_for(2510) = 0 AS trimmed, pages_for(2505) AS pages_for_2505;
}

session sealer
setup { RESET zonemap.debug_wait_point; }
step before_sweep { SET zonemap.debug_wait_point = 'seal-before-sweep'; }
step before_leaf  { SET zonemap.debug_wait_point = 'sweep-before-leaf'; }
step after_sweep  { SET zonemap.debug_wait_point = 'seal-after-sweep'; }
step before_join  { SET zonemap.debug_wait_point = 'locator-before-reshape'; }
step after_leaf   { SET zonemap.debug_wait_point = 'build-after-leaf'; }
step validating   { SET zonemap.debug_wait_point = 'insert-before-locator'; }
step vacuum       { VACUUM (INDEX_CLEANUP on) t; }
step prune        { VACUUM (INDEX_CLEANUP off) t; }
step drop_index   { DROP INDEX t_map; }
step build        { CREATE INDEX CONCURRENTLY t_map ON t USING zonemap (k) WITH (pages_per_zone = 1); }
step sealer_done  { }

session loader
step load { INSERT INTO t SELECT i, i / 2, key(i / 2) FROM generate_series(8000, 8999) i; }
step grew { SELECT now.leaves >= 2 * was.leaves AS has_twice_the_leaves FROM shape now, last_shape was; }

# While this is open, a concurrent build cannot tell that it has read the later rows.
session idler
step hold_horizon { BEGIN; DO $$ BEGIN PERFORM pg_current_xact_id(); END $$; }
step let_go       { COMMIT; }

# A search has read a downlink. Then the leaf is split, or freed, or freed and reused.
permutation descend split_high changes shut_behind open restarted
permutation thin_out settle descend vacuum changes shut_behind open restarted
permutation thin_out settle descend vacuum changes split_high changes shut_behind open restarted

# The page is reused for keys that include the one sought, and serves as well as any.
permutation thin_out settle descend vacuum changes split_low changes shut_behind open restarted

# The same befalls a writer.
permutation between_levels slow_insert split_high changes shut_behind open restarted find_all
permutation thin_out settle between_levels slow_insert vacuum changes split_high changes shut_behind open restarted find_all

# The leaf that a writer remembers is freed, and then reused for other keys.
permutation thin_out settle slow_inserts vacuum changes open slow_done find_all
permutation thin_out settle slow_inserts vacuum changes split_high changes open slow_done find_all

# A search is between two leaves. The fence that it goes on from moves, or vanishes.
permutation walk split_low split_high changes open
permutation thin_out settle walk vacuum changes open
permutation thin_out settle walk vacuum changes split_low changes open

# Two writers find one leaf full, and only one splits it.
permutation before_reshape slow_split split_high one_split open one_split find_all

# VACUUM is about to join a leaf that a writer then fills.
permutation thin_out settle before_join vacuum split_low changes open sealer_done find_all

# With nobody in its way, VACUUM removes both stale runs.
permutation visit leave settle runs vacuum runs

# VACUUM has read a page. Then a row comes to it that a stale run covers, so that
# the writer adds none. The run must stay.
permutation visit leave settle before_sweep vacuum move_back open sealer_done runs find_back
permutation visit leave settle before_leaf vacuum move_back open sealer_done runs find_back

# The writer has cleared the zone's mark, and not looked at the locator: the run stays.
permutation visit leave settle before_sweep vacuum before_locator move_back open_sweep sealer_done runs open slow_done find_back

# The writer has not cleared the mark: the run goes, and the writer adds another.
permutation visit leave settle before_sweep vacuum before_index move_back open_sweep sealer_done runs open slow_done find_back
permutation visit leave settle after_sweep vacuum runs move_back open sealer_done find_back

# Leaves are split under the sweep.
permutation visit leave settle before_leaf vacuum split_low split_high changes open sealer_done runs find_all

# A VACUUM that stops before its sweep has sealed nothing, so the next one sweeps.
permutation visit leave settle before_sweep vacuum cancel sealer_done runs open vacuum runs

# A writer trims a leaf, and keeps the run of a row that is not committed, even if
# that row has yet to reach the index.
permutation visit leave thin_out settle prune trim
permutation visit leave thin_out settle prune begin move_back trim commit find_back
permutation visit leave thin_out settle prune before_index move_back trim open slow_done find_back

# A writer and VACUUM keep the runs of rows that only an old snapshot sees.
permutation move_back thin_out settle prune snapshot leave purge trim vacuum find_back find_all end settle vacuum runs
permutation move_back thin_out settle prune snapshot leave shift trim vacuum find_back find_all end find_all

# A concurrent build misses rows, and adds them later. Or writers split its leaves
# while it does that.
permutation drop_index after_leaf build load shift open sealer_done grew find_all
permutation drop_index hold_horizon leave validating build load shift open sealer_done let_go grew find_all
