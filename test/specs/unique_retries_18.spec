# A client sends an INSERT again while its first attempt is still open. The table has two keys, on id
# and on email, and in each permutation the first step of the two makes the earlier index.
#
# The retry waits in the earlier index, with its row on the same page as the first attempt's. That
# must not wait for the retry in the later one. After "reuse", a run there names the whole page.

setup
{
  CREATE TABLE t (id int, email text, state int) WITH (autovacuum_enabled = off);
  CREATE INDEX ON t (state);
}

teardown { DROP TABLE t; }

session s
step btree_id      { ALTER TABLE t ADD PRIMARY KEY (id); }
step zonemap_id    { CREATE UNIQUE INDEX t_pkey ON t USING zonemap_unique (id); }
step deferred_id   { ALTER TABLE t ADD PRIMARY KEY (id) DEFERRABLE INITIALLY DEFERRED; }
step partial_id    { CREATE UNIQUE INDEX t_pkey ON t (id) WHERE state > 0; }
step nullable_id   { CREATE UNIQUE INDEX t_pkey ON t (id); }
step plain_id      { CREATE INDEX t_pkey ON t (id); }
step btree         { CREATE UNIQUE INDEX t_key ON t (email); }
step zonemap       { CREATE UNIQUE INDEX t_key ON t USING zonemap_unique (email); }
step zonemap_lower { CREATE UNIQUE INDEX t_key ON t USING zonemap_unique (lower(email)); }
step reuse         { DO $$ BEGIN FOR i IN 1 .. 2 LOOP INSERT INTO t VALUES (1, 'a'); DELETE FROM t; END LOOP; END $$; }
step shut          { CALL shut_gate(); }
step open          { CALL open_gate(); }
step rows          { TABLE t; }

# Any wait or pause of the first attempt fails it.
session first
setup { BEGIN; SET LOCAL lock_timeout = '100ms'; }
step slow        { SET LOCAL zonemap.debug_wait_point = 'insert-before-index'; SET LOCAL lock_timeout = '1min'; }
step insert      { INSERT INTO t VALUES (1, 'a', 0); }
step insert_null { INSERT INTO t VALUES (NULL, 'a', 0); }
step update      { UPDATE t SET state = state + 1 WHERE id = 1; }
step commit      { COMMIT; }
step rollback    { ROLLBACK; }

session second
step retry      { INSERT INTO t VALUES (1, 'a', 0); }
step retry_null { INSERT INTO t VALUES (NULL, 'a', 0); }
step other_id   { INSERT INTO t VALUES (2, 'a', 0); }

# The first attempt updates its own row.
permutation btree_id btree insert retry update commit rows
permutation btree_id zonemap insert retry update commit rows
permutation btree_id zonemap reuse insert retry update commit rows
permutation zonemap_id zonemap reuse insert retry update commit rows
permutation btree_id zonemap_lower insert retry update update commit rows
permutation btree_id btree insert retry update rollback rows
permutation btree_id zonemap reuse insert retry update rollback rows

# The retry comes while the first attempt is between the two indexes.
permutation btree_id zonemap reuse shut slow insert retry open commit rows

# Where the earlier index does not hold the second row up, the later one must.
permutation btree_id zonemap reuse insert other_id commit rows
permutation nullable_id zonemap reuse insert_null retry_null commit rows
permutation partial_id zonemap reuse insert retry commit rows
permutation plain_id zonemap reuse insert retry commit rows
permutation deferred_id zonemap reuse insert retry commit rows

# A later index holds nobody up.
permutation zonemap btree_id reuse insert retry commit rows
