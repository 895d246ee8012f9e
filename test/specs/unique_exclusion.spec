# Writers of one key against each other, under an exclusion constraint.
#
# Where no wait point is needed, a permutation comes first with a B-tree and then with a
# zonemap_unique. Until "reuse", each row version has a page to itself. Key 1 is taken at the start.

setup
{
  CREATE TABLE t (k int, who text, pad text DEFAULT repeat('x', 5000));
  ALTER TABLE t ALTER pad SET STORAGE PLAIN, SET (autovacuum_enabled = off);
  INSERT INTO t VALUES (1, 'old');

  -- Leaves a run of key 2 that names no row, since two have had that key.
  CREATE PROCEDURE come_and_go() LANGUAGE plpgsql AS $$
  BEGIN
    FOR i IN 1 .. 2 LOOP
      INSERT INTO t VALUES (2);
      DELETE FROM t WHERE k = 2;
    END LOOP;
  END $$;
}

teardown { DROP TABLE t; DROP PROCEDURE come_and_go; }

session gate
setup
{
  DO $$ BEGIN
    PERFORM pg_advisory_lock(hashtext(point)) FROM unnest(ARRAY[
      'insert-before-locator', 'unique-before-pages', 'unique-before-parking', 'unique-pause',
      'unique-found-holder']) point;
  END $$;
}
step btree            { ALTER TABLE t ADD EXCLUDE USING btree (k WITH =); }
step zonemap          { ALTER TABLE t ADD EXCLUDE USING zonemap_unique (k WITH =); }
step btree_deferred   { ALTER TABLE t ADD EXCLUDE USING btree (k WITH =) INITIALLY DEFERRED; }
step zonemap_deferred { ALTER TABLE t ADD EXCLUDE USING zonemap_unique (k WITH =) INITIALLY DEFERRED; }
step reuse            { ALTER TABLE t ALTER pad DROP DEFAULT; CALL come_and_go(); }
step one_page         { ALTER TABLE t ALTER pad DROP DEFAULT; UPDATE t SET pad = NULL; CREATE INDEX ON t (who); }
step open_locator     { DO $$ BEGIN PERFORM pg_advisory_unlock(hashtext('insert-before-locator')); END $$; }
step open_pages       { DO $$ BEGIN PERFORM pg_advisory_unlock(hashtext('unique-before-pages')); END $$; }
step open_parking     { DO $$ BEGIN PERFORM pg_advisory_unlock(hashtext('unique-before-parking')); END $$; }
step open_holder      { DO $$ BEGIN PERFORM pg_advisory_unlock(hashtext('unique-found-holder')); END $$; }
step open_pause       { CALL open_gate(); }
step rows             { SELECT string_agg(k || ' ' || who, ', ' ORDER BY k, who) AS rows FROM t; }
teardown { CALL open_gate(); }

session a
setup { BEGIN; SET LOCAL deadlock_timeout = '1h'; }
step a_at_locator { SET LOCAL zonemap.debug_wait_point = 'insert-before-locator'; }
step a_at_parking { SET LOCAL zonemap.debug_wait_point = 'unique-before-parking'; }
step a_at_pause   { SET LOCAL zonemap.debug_wait_point = 'unique-pause'; }
step a_in_haste   { SET LOCAL lock_timeout = '20ms'; }
step a_insert     { INSERT INTO t VALUES (2, 'a'); }
step a_offer      { INSERT INTO t VALUES (2, 'a') ON CONFLICT DO NOTHING; }
step a_offer_1    { INSERT INTO t VALUES (1, 'a') ON CONFLICT DO NOTHING; }
step a_update     { UPDATE t SET who = 'a' WHERE k = 1; }
step a_delete     { DELETE FROM t WHERE k = 1; }
step a_commit     { COMMIT; }
step a_rollback   { ROLLBACK; }

session b
setup { BEGIN; }
step b_at_pages { SET LOCAL zonemap.debug_wait_point = 'unique-before-pages'; }
step b_at_holder { SET LOCAL zonemap.debug_wait_point = 'unique-found-holder'; }
step b_insert   { INSERT INTO t VALUES (2, 'b'); }
step b_insert_1 { INSERT INTO t VALUES (1, 'b'); }
step b_offer    { INSERT INTO t VALUES (2, 'b') ON CONFLICT DO NOTHING; }
step b_commit   { COMMIT; }
step b_rollback { ROLLBACK; }

# An inserter waits for a row that is arriving, and for one that is leaving.
permutation btree a_insert b_insert a_commit b_commit rows
permutation zonemap a_insert b_insert a_commit b_commit rows
permutation btree a_insert b_insert a_rollback b_commit rows
permutation zonemap a_insert b_insert a_rollback b_commit rows
permutation btree a_delete b_insert_1 a_commit b_commit rows
permutation zonemap a_delete b_insert_1 a_commit b_commit rows
permutation btree a_delete b_insert_1 a_rollback b_commit rows
permutation zonemap a_delete b_insert_1 a_rollback b_commit rows

# The row moves to another page while an inserter waits. A B-tree would deadlock here, because
# the server's own check waits for the waiter.
permutation zonemap a_update b_insert_1 a_update a_commit b_commit rows

# The row moves to a page that is not on the inserter's list, and the updater pauses.
permutation zonemap b_at_pages a_at_pause b_insert_1 a_update open_pages open_pause a_commit b_commit rows

# The same on one page, where the inserter holds the name of the old version and looks at nothing else.
permutation one_page zonemap b_at_pages a_at_pause b_insert_1 a_update open_pages open_pause a_commit b_commit rows

# With a deferred check the updater does not pause, but it cannot commit while the inserter is undecided.
permutation one_page zonemap_deferred b_at_pages b_insert_1 a_update a_commit open_pages b_rollback rows

# A pause ends at lock_timeout, as a wait on a lock would.
permutation zonemap b_at_pages a_in_haste b_insert_1 a_update a_rollback open_pages b_commit rows

# The holder is updated after an inserter has found it. The inserter fails, and waits for nobody.
permutation zonemap b_at_holder a_at_pause b_insert_1 a_update open_holder open_pause a_commit b_commit rows

# Each has seen the other unparked, and only one waits. The rows share a page that has had the key.
permutation zonemap reuse b_at_pages a_at_parking b_insert a_insert open_pages open_parking a_commit b_commit rows

# The first row has no run yet, and finds the second when it gets one.
permutation zonemap a_at_locator a_insert b_insert b_commit open_locator a_commit rows

# ON CONFLICT DO NOTHING waits for the outcome, and gives way if it is overtaken.
permutation btree a_insert b_offer a_commit b_commit rows
permutation zonemap a_insert b_offer a_commit b_commit rows
permutation btree a_insert b_offer a_rollback b_commit rows
permutation zonemap a_insert b_offer a_rollback b_commit rows
permutation zonemap a_at_locator a_offer b_insert b_commit open_locator a_commit rows

# The server's scan passes over a parked row.
permutation zonemap a_delete b_insert_1 a_offer_1 a_commit b_commit rows

# A deferred check waits at the commit, and finds the other row where it is by then.
permutation btree_deferred a_update b_insert_1 b_commit a_commit rows
permutation zonemap_deferred a_update b_insert_1 b_commit a_commit rows
permutation btree_deferred b_insert_1 a_delete b_commit a_commit rows
permutation zonemap_deferred b_insert_1 a_delete b_commit a_commit rows
permutation btree_deferred a_insert b_insert b_commit a_rollback rows
permutation zonemap_deferred a_insert b_insert b_commit a_rollback rows
