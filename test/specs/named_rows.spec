# Runs that name their row, against VACUUM, writers and concurrent builds.
#
# The key is an expression, so every run names a row. The table is one page, with keys 10, 20 ... 200.
# Row 5 has key 50 and line pointer 5, which is the first to be reused once VACUUM has freed it.

setup
{
  CREATE TABLE t (id int, k int, note int) WITH (autovacuum_enabled = off, vacuum_truncate = off);
  INSERT INTO t SELECT id, id * 10 FROM generate_series(1, 20) id;
  CREATE INDEX t_map ON t USING zonemap (abs(k));

  -- The ids that a query gives if it stops once it has its names. Fails unless a sequential scan agrees.
  CREATE FUNCTION held(query text, way text, node text) RETURNS int[]
  SET enable_seqscan = off SET enable_bitmapscan = off SET zonemap.enable = off SET jit = off LANGUAGE plpgsql AS $$
  DECLARE
    found_rows refcursor;
    got int[] := ARRAY[]::int[];
    id int;
  BEGIN
    -- Planning may search too, so the wait point is set only after it.
    PERFORM set_config(way, 'on', true);
    OPEN found_rows NO SCROLL FOR EXECUTE query;
    PERFORM set_config('zonemap.debug_wait_point', 'search-before-pages', true);
    LOOP
      FETCH found_rows INTO id;
      EXIT WHEN NOT FOUND;
      got := got || id;
    END LOOP;
    CLOSE found_rows;
    PERFORM set_config('zonemap.debug_wait_point', '', true);

    ASSERT ARRAY(SELECT ROW(one)::text FROM unnest(got) one ORDER BY 1) = (run(query, 'enable_seqscan')).rows;
    ASSERT node IN (SELECT value FROM jsonb_each_text((checked(query, way)).node));
    RETURN got;
  END $$;
}

teardown { DROP TABLE t; DROP FUNCTION held; }

session gate
setup
{
  DO $$ BEGIN
    PERFORM pg_advisory_lock(hashtext(name)) FROM unnest(ARRAY[
      'build-after-leaf', 'insert-before-locator', 'search-before-pages', 'sweep-before-leaf',
      'unique-before-pages', 'vacuum-before-seal']) name;
  END $$;
}
step open   { CALL open_gate(); }
step cancel { SELECT cancel_at_gate(); }
teardown { CALL open_gate(); }

session reader
setup { SET default_transaction_isolation = 'repeatable read'; }
step scan     { SELECT held('SELECT id FROM t WHERE abs(k) = 50', 'zonemap.enable', 'Zonemap Scan'); }
step bitmap   { SELECT held('SELECT id FROM t WHERE abs(k) = 50', 'enable_bitmapscan', 'Bitmap Index Scan'); }
step ordered
{
  SET enable_sort = off;
  SELECT held('SELECT id FROM t WHERE abs(k) BETWEEN 45 AND 55 ORDER BY abs(k) LIMIT 3', 'zonemap.enable', 'Zonemap Ordered Scan');
  RESET enable_sort;
}
step snapshot { BEGIN; SELECT count(*) FROM t; }
step find     { SELECT find('abs(k) = 50') AS with_50, find('abs(k) = 55') AS with_55, find('abs(k) = 57') AS with_57; }
step end      { COMMIT; }

session slow
setup { RESET zonemap.debug_wait_point; }
step before_locator { SET zonemap.debug_wait_point = 'insert-before-locator'; }
step before_pages   { SET zonemap.debug_wait_point = 'unique-before-pages'; }
step slow_insert    { INSERT INTO t VALUES (22, 50); }
step hold_horizon   { BEGIN; DO $$ BEGIN PERFORM pg_current_xact_id(); END $$; }
step let_go         { COMMIT; }
step slow_done      { }

session writer
step delete    { DELETE FROM t WHERE id = 5; CALL outlast_autovacuum(); }
step settle    { CALL outlast_autovacuum(); }
step same_key  { INSERT INTO t VALUES (21, 50) RETURNING ctid; }
step other_key { INSERT INTO t VALUES (21, 55) RETURNING ctid; }
step hot_note  { UPDATE t SET note = 1 WHERE id = 6 RETURNING ctid; }
step to_55     { UPDATE t SET k = 55 WHERE id = 5; }
step to_57     { UPDATE t SET k = 57 WHERE id = 5; }
step runs      { SELECT runs FROM zonemap_locator('t_map'); }
step constrain { DROP INDEX t_map; ALTER TABLE t ADD CONSTRAINT t_map EXCLUDE USING zonemap_unique (abs(k) WITH =); }

session sealer
setup { RESET zonemap.debug_wait_point; SET client_min_messages = warning; }
step before_leaf { SET zonemap.debug_wait_point = 'sweep-before-leaf'; }
step before_seal { SET zonemap.debug_wait_point = 'vacuum-before-seal'; }
step after_leaf  { SET zonemap.debug_wait_point = 'build-after-leaf'; }
step validating  { SET zonemap.debug_wait_point = 'insert-before-locator'; }
step vacuum      { VACUUM (INDEX_CLEANUP on) t; }
step prune       { VACUUM (INDEX_CLEANUP off) t; }
step drop_index  { DROP INDEX t_map; }
step build       { CREATE INDEX CONCURRENTLY t_map ON t USING zonemap (abs(k)); }
step reindex     { REINDEX INDEX CONCURRENTLY t_map; }
step sealer_done { }

# A reader holds the name of a dead row. VACUUM frees it, and it goes to a row that the reader must not see.
permutation delete scan vacuum same_key open find
permutation delete bitmap vacuum same_key open find
permutation delete ordered vacuum same_key open find

# Or it goes to a later version of another row, where no chain starts.
permutation delete scan vacuum hot_note open find
permutation delete bitmap vacuum hot_note open find

# A key check holds the name. The row that takes it has another key, or has the same and waits.
permutation constrain delete before_pages slow_insert vacuum other_key open slow_done find
permutation constrain delete before_pages slow_insert vacuum same_key open slow_done find

# VACUUM is about to drop the dead row's run. A row with that key comes meanwhile, and keeps its own.
permutation delete before_leaf vacuum same_key open sealer_done runs find

# That row is in the heap before VACUUM starts, and comes to the locator afterwards.
permutation delete before_locator slow_insert vacuum runs open slow_done runs find

# VACUUM has freed the line pointer. A row takes it, with the same key, before the cleanup.
permutation delete before_seal vacuum same_key open sealer_done runs find

# A VACUUM that is cancelled before it drops the run, or skips the index, frees no line pointer.
permutation delete before_leaf vacuum cancel sealer_done open same_key runs vacuum runs find
permutation delete prune same_key runs vacuum runs find

# From PostgreSQL 16 on these updates are HOT. Each key is found by the chain's root, also once that is a redirect.
permutation to_55 settle snapshot prune to_57 vacuum find end find settle vacuum runs find

# The key changes after a concurrent build has read the row, and before the index takes rows. The root
# has a run, but for the old key, so the validation must not skip it.
permutation drop_index after_leaf build to_55 open sealer_done find
permutation after_leaf reindex to_55 open sealer_done find

# The key changes during the validation, which goes on to insert the old one.
permutation drop_index hold_horizon to_55 validating build to_57 open sealer_done let_go find

# With no writer, the validation inserts nothing.
permutation validating reindex runs find
