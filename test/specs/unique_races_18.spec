# Writers of one key against each other, under a unique index.
#
# Most permutations come twice, first with a B-tree and then with a zonemap_unique, so that
# the outcomes can be compared. A B-tree has no wait points, so an index on either side of it
# stands in for them. Key 1 is taken at the start, and the others are free.
# After the step "reuse" a run covers key 2 and names no row, so a check sees rows that have not reached the index.

setup
{
  CREATE TABLE t (k int, who text, n int DEFAULT 0, pad text STORAGE PLAIN)
    WITH (autovacuum_enabled = off);
  INSERT INTO t VALUES (1, 'old');

  -- Returns n. If the session's wait point is like "points", it first waits there or at "gate".
  CREATE FUNCTION stall(n int, points text, gate text = NULL) RETURNS int
  IMMUTABLE LANGUAGE sql AS $$
    SELECT n + count(pg_advisory_xact_lock_shared(hashtext(coalesce(gate, point))))::int * 0
    FROM current_setting('zonemap.debug_wait_point', true) point WHERE point LIKE points
  $$;

  CREATE PROCEDURE make_key(method text) LANGUAGE plpgsql AS $$
  BEGIN
    IF method = 'btree' THEN
      CREATE INDEX ON t (stall(n, 'insert-%'));
      CREATE UNIQUE INDEX t_key ON t (k);
      CREATE INDEX ON t (stall(n, 'unique-before-pages'));
    ELSE
      CREATE UNIQUE INDEX t_key ON t USING zonemap_unique (k) INCLUDE (n);
    END IF;
  END $$;

  CREATE PROCEDURE come_and_go() LANGUAGE plpgsql AS $$
  BEGIN
    FOR i IN 1 .. 2 LOOP
      INSERT INTO t VALUES (2, 'gone', 2);
      DELETE FROM t WHERE who = 'gone';
    END LOOP;
  END $$;

  CREATE PROCEDURE lift(point text) LANGUAGE sql AS 'SELECT pg_advisory_unlock(hashtext(point))';
}

teardown { DROP TABLE t; DROP ROUTINE stall, make_key, come_and_go, lift; }

session gate
setup
{
  DO $$ BEGIN
    PERFORM pg_advisory_lock(hashtext(point)) FROM unnest(ARRAY[
      'insert-before-index', 'insert-before-locator', 'unique-after-waiting',
      'unique-before-pages', 'unique-before-parking', 'unique-pause']) point;
  END $$;
}
step btree        { CALL make_key('btree'); }
step zonemap      { CALL make_key('zonemap_unique'); }
step btree_n      { CREATE UNIQUE INDEX t_n ON t (n); }
step zonemap_n    { CREATE UNIQUE INDEX t_n ON t USING zonemap_unique (n); }
step btree_div    { CREATE INDEX ON t (stall(n, 'insert-%')); CREATE UNIQUE INDEX t_div ON t ((10 / k)); }
step zonemap_div  { CALL come_and_go(); CREATE INDEX ON t (stall(n, 'insert-%')); CREATE UNIQUE INDEX t_div ON t USING zonemap_unique ((10 / k)); }
step page_each    { ALTER TABLE t ALTER pad SET DEFAULT repeat('x', 5000); UPDATE t SET pad = DEFAULT; }
step reuse        { CALL come_and_go(); }
step stop_twice   { CREATE INDEX ON t (stall(n, 'unique-pause', 'insert-before-index')); }
step open_index   { CALL lift('insert-before-index'); }
step open_locator { CALL lift('insert-before-locator'); }
step open_pages   { CALL lift('unique-before-pages'); }
step open_parking { CALL lift('unique-before-parking'); }
step open_waiting { CALL lift('unique-after-waiting'); }
step open_pause   { CALL lift('unique-pause'); }
step vacuum       { VACUUM (TRUNCATE off) t; }
step rows         { SELECT string_agg(k || ' ' || who, ', ' ORDER BY k, who) AS rows FROM t; }
teardown { CALL open_gate(); }

# With this deadlock_timeout, no pause ends for want of patience.
session a
setup { BEGIN; SET LOCAL deadlock_timeout = '1h'; }
step a_at_index     { SET LOCAL zonemap.debug_wait_point = 'insert-before-index'; }
step a_at_pages     { SET LOCAL zonemap.debug_wait_point = 'unique-before-pages'; }
step a_at_parking   { SET LOCAL zonemap.debug_wait_point = 'unique-before-parking'; }
step a_at_pause     { SET LOCAL zonemap.debug_wait_point = 'unique-pause'; }
step a_serializable { SET TRANSACTION ISOLATION LEVEL SERIALIZABLE; SELECT count(*) FROM t WHERE k = 2; }
step a_insert       { INSERT INTO t VALUES (2, 'a', 2); }
step a_insert_0     { INSERT INTO t VALUES (0, 'a'); }
step a_upsert       { INSERT INTO t VALUES (2, 'a') ON CONFLICT (k) DO UPDATE SET who = t.who || '+a'; }
step a_upsert_1     { INSERT INTO t VALUES (1, 'a') ON CONFLICT (k) DO UPDATE SET who = t.who || '+a'; }
step a_update_1     { UPDATE t SET n = n + 1, who = 'a' WHERE k = 1; }
step a_delete_1     { DELETE FROM t WHERE k = 1; }
step a_savepoint    { SAVEPOINT s; }
step a_undo         { ROLLBACK TO s; }
step a_commit       { COMMIT; }
step a_rollback     { ROLLBACK; }

session b
setup { BEGIN; SET LOCAL deadlock_timeout = '1h'; }
step b_at_locator   { SET LOCAL zonemap.debug_wait_point = 'insert-before-locator'; }
step b_at_pages     { SET LOCAL zonemap.debug_wait_point = 'unique-before-pages'; }
step b_at_waiting   { SET LOCAL zonemap.debug_wait_point = 'unique-after-waiting'; }
step b_serializable { SET TRANSACTION ISOLATION LEVEL SERIALIZABLE; SELECT count(*) FROM t WHERE k = 2; }
step b_insert       { INSERT INTO t VALUES (2, 'b', 2); }
step b_insert_1     { INSERT INTO t VALUES (1, 'b'); }
step b_insert_3     { INSERT INTO t VALUES (3, 'b', 3); }
step b_upsert       { INSERT INTO t VALUES (2, 'b') ON CONFLICT (k) DO UPDATE SET who = t.who || '+b'; }
step b_offer        { INSERT INTO t VALUES (2, 'b') ON CONFLICT DO NOTHING; }
step b_commit       { COMMIT; }

session c
step c_insert   { INSERT INTO t VALUES (2, 'c', 4); }
step c_insert_n { INSERT INTO t VALUES (3, 'c', 2); }

# An inserter waits for a row that is arriving, and for one that is leaving.
permutation btree a_insert b_insert a_commit b_commit rows
permutation zonemap a_insert b_insert a_commit b_commit rows
permutation btree a_insert b_insert a_rollback b_commit rows
permutation zonemap a_insert b_insert a_rollback b_commit rows
permutation btree a_delete_1 b_insert_1 a_commit b_commit rows
permutation zonemap a_delete_1 b_insert_1 a_commit b_commit rows
permutation btree a_delete_1 b_insert_1 a_rollback b_commit rows
permutation zonemap a_delete_1 b_insert_1 a_rollback b_commit rows

# Both rows are on one page before either is checked. With a B-tree the first to go on wins.
# Here it sees the other and parks, so the second does.
permutation btree reuse a_at_index b_at_locator a_insert b_insert open_index open_locator a_commit b_commit rows
permutation zonemap reuse a_at_index b_at_locator a_insert b_insert open_index open_locator b_commit a_commit rows

# Each has seen the other unparked. The second to decide finds the first parked.
permutation zonemap reuse b_at_pages a_at_parking b_insert a_insert open_pages open_parking a_commit b_commit rows

# The rows are on two pages, and the first has no run yet. It finds the second when it gets one.
permutation btree page_each a_at_index a_insert b_insert b_commit open_index a_commit rows
permutation zonemap page_each a_at_index a_insert b_insert b_commit open_index a_commit rows

# The first has its list of pages already, so it is for the second to wait.
permutation btree page_each a_at_pages a_insert b_insert open_pages a_commit b_commit rows
permutation zonemap page_each a_at_pages a_insert b_insert open_pages a_commit b_commit rows

# The key's row moves to a page that is not on the inserter's list. The updater must neither
# commit unseen nor block, so it pauses until the inserter has parked.
permutation btree page_each a_update_1 b_insert_1 a_commit b_commit rows
permutation zonemap page_each b_at_pages a_at_pause b_insert_1 a_update_1 open_pages open_pause a_commit b_commit rows

# The same on one page, where the inserter holds the name of the old version and looks at nothing else.
permutation btree a_update_1 b_insert_1 a_commit b_commit rows
permutation zonemap b_at_pages a_at_pause b_insert_1 a_update_1 open_pages open_pause a_commit b_commit rows

# An updater that comes to the index second finds the inserter parked, and goes past it.
permutation zonemap a_at_index a_update_1 b_insert_1 open_index a_commit b_commit rows

# The row moves on while the inserter is parked, and VACUUM has been by when that looks again.
permutation btree page_each a_update_1 b_insert_1 a_update_1 a_commit b_commit rows
permutation zonemap page_each a_update_1 b_insert_1 a_update_1 a_commit b_commit rows
permutation zonemap page_each b_at_waiting a_update_1 b_insert_1 a_update_1 a_commit vacuum open_waiting b_commit rows

# A third goes past a parked row, whose next check must see it.
permutation zonemap b_at_waiting a_insert b_insert a_rollback c_insert open_waiting b_commit rows

# VACUUM leaves the run of a row that is still being checked.
permutation btree page_each a_at_pages a_insert vacuum b_insert open_pages a_commit b_commit rows
permutation zonemap page_each a_at_pages a_insert vacuum b_insert open_pages a_commit b_commit rows

# Rolling back to a savepoint frees the key, or takes it back.
permutation btree a_savepoint a_insert b_insert a_undo b_commit a_commit rows
permutation zonemap a_savepoint a_insert b_insert a_undo b_commit a_commit rows
permutation btree a_savepoint a_delete_1 b_insert_1 a_undo a_commit b_commit rows
permutation zonemap a_savepoint a_delete_1 b_insert_1 a_undo a_commit b_commit rows

# Two upserts have both found the key free. The younger backs out, and neither is lost.
permutation btree a_at_pages a_upsert b_upsert open_pages a_commit b_commit rows
permutation stop_twice zonemap a_at_pause b_at_locator a_upsert b_upsert reuse open_index open_locator open_pause a_commit b_commit rows

# An upsert that is overtaken after it found the key free updates the row instead.
permutation btree page_each a_at_index a_upsert b_insert b_commit open_index a_commit rows
permutation zonemap page_each a_at_index a_upsert b_insert b_commit open_index a_commit rows

# An inserter waits for an upsert's row, which goes past it.
permutation btree reuse a_at_pages a_upsert b_insert open_pages a_commit b_commit rows
permutation zonemap reuse a_at_pages a_upsert b_insert open_pages a_commit b_commit rows

# An upsert does not wait for an inserter that is waiting for it.
permutation btree a_delete_1 b_insert_1 a_upsert_1 a_commit b_commit rows
permutation zonemap a_delete_1 b_insert_1 a_upsert_1 a_commit b_commit rows

# Another transaction's row is about to fail on the index's expression. That is not our error.
permutation btree_div reuse a_at_index a_insert_0 b_offer open_index a_rollback b_commit rows
permutation zonemap_div a_at_index a_insert_0 b_offer(a_insert_0) open_index a_rollback b_commit rows

# With two keys, a row that waits in the first index holds nobody up in the second.
permutation btree btree_n reuse a_at_pages a_insert b_insert open_pages a_commit b_commit rows
permutation zonemap zonemap_n reuse a_at_pages a_insert b_insert open_pages a_commit b_commit rows

# But a row that waits in the second index keeps its key in the first.
permutation btree btree_n a_insert c_insert_n b_insert_3(c_insert_n) a_rollback b_commit rows
permutation zonemap zonemap_n a_insert c_insert_n b_insert_3(c_insert_n) a_rollback b_commit rows

# A transaction that found the key absent is told to retry.
permutation btree a_serializable b_serializable a_insert b_insert a_commit b_commit rows
permutation zonemap a_serializable b_serializable a_insert b_insert a_commit b_commit rows
