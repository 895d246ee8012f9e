# Concurrent builds of a unique index against writers, first with a B-tree and then with a
# zonemap_unique.
#
# The index is on held(k), which is k. In the builder it waits while the gate is held, which stops
# the first scan after it has taken its snapshot. Key 1 is taken at the start.

setup
{
  CREATE TABLE t (k int, n int DEFAULT 0, note int, pad text STORAGE PLAIN)
    WITH (autovacuum_enabled = off);
  CREATE INDEX ON t (n);
  INSERT INTO t VALUES (1);

  CREATE FUNCTION held(k int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$
  BEGIN
    IF current_setting('application_name') LIKE '%/builder' THEN
      PERFORM pg_advisory_lock_shared(1), pg_advisory_unlock_shared(1);
    END IF;
    RETURN k;
  END $$;
}

teardown { DROP TABLE t; DROP FUNCTION held; }

session gate
step hold          { DO $$ BEGIN PERFORM pg_advisory_lock(1); END $$; }
step at_validation { CALL shut_gate(); }
step end_scan      { DO $$ BEGIN PERFORM pg_advisory_unlock(1); END $$; }
step release       { CALL open_gate(); }
step page_each     { ALTER TABLE t ALTER pad SET DEFAULT repeat('x', 5000); UPDATE t SET pad = DEFAULT; }
step state
{
  SELECT indisvalid AS valid, ARRAY(SELECT k FROM t ORDER BY k) AS keys
  FROM pg_index WHERE indexrelid = 't_key'::regclass;
}

session builder
setup { SET zonemap.debug_wait_point = 'insert-before-index'; }
step btree   { CREATE UNIQUE INDEX CONCURRENTLY t_key ON t USING btree (held(k)); }
step zonemap { CREATE UNIQUE INDEX CONCURRENTLY t_key ON t USING zonemap_unique (held(k)); }
step reindex { REINDEX INDEX CONCURRENTLY t_key; }

session a
step a_begin      { BEGIN; }
step a_lock       { LOCK t IN ROW EXCLUSIVE MODE; }
step a_insert_1   { INSERT INTO t VALUES (1); }
step a_insert_2   { INSERT INTO t VALUES (2); }
step a_update_hot { UPDATE t SET note = 1; }
step a_update     { UPDATE t SET n = n + 1; }
step a_collide    { UPDATE t SET k = 1 WHERE k = 2; }
step a_replace    { DELETE FROM t; INSERT INTO t VALUES (1); }
step a_commit     { COMMIT; }

session b
step b_begin    { BEGIN; }
step b_insert_1 { INSERT INTO t VALUES (1); }
step b_insert_2 { INSERT INTO t VALUES (2); }
step b_update   { UPDATE t SET n = n + 1; }
step b_commit   { COMMIT; }

# A duplicate that comes before the first scan fails that.
permutation a_begin a_insert_1 btree a_commit state
permutation a_begin a_insert_1 zonemap a_commit state

# One that comes during the scan meets no index, and is found by the validation.
permutation hold btree a_insert_1 release state
permutation hold zonemap a_insert_1 release state
permutation hold btree a_insert_2 b_insert_2 release state
permutation hold zonemap a_insert_2 b_insert_2 release state

# Rows that are updated or replaced during the scan are no duplicates.
permutation hold btree a_update_hot a_update a_replace release state a_insert_1
permutation hold zonemap a_update_hot a_update a_replace release state a_insert_1

# A key that is changed to another row's is found, although the validation passes over that row.
permutation a_insert_2 hold btree a_collide release state
permutation a_insert_2 hold zonemap a_collide release state

# Once the index takes rows, a writer finds those of the first scan.
permutation hold btree a_begin a_lock release b_insert_1 a_commit state
permutation hold zonemap a_begin a_lock release b_insert_1 a_commit state

# A row that the first scan missed is not found by a writer, so the validation finds the writer's.
permutation page_each hold btree a_begin a_insert_2 release b_insert_2 a_commit state
permutation page_each hold zonemap a_begin a_insert_2 release b_insert_2 a_commit state

# The validation comes to a row that has been replaced since its snapshot. It raises nothing, and
# does not wait for whoever is now updating the successor.
permutation at_validation hold zonemap a_update end_scan a_update b_begin b_update release state b_commit

# During a REINDEX, the old index goes on refusing duplicates.
permutation btree hold reindex a_insert_1 a_insert_2 b_insert_2 a_update release state a_insert_2
permutation zonemap hold reindex a_insert_1 a_insert_2 b_insert_2 a_update release state a_insert_2
