# A writer that patrols the locator reads expression keys before it locks the leaf. Meanwhile another
# row gets a new key by a HOT update. Its run must stay, although that key was not among those read.

setup
{
  CREATE TABLE t (id int, k int) WITH (autovacuum_enabled = off);
  INSERT INTO t SELECT id, id * 10 FROM generate_series(1, 20) id;
  CREATE INDEX t_map ON t USING zonemap (abs(k));
}

teardown { DROP TABLE t; }

session gate
setup { DO $$ BEGIN PERFORM pg_advisory_lock(hashtext('patrol-before-leaf')); END $$; }
step open { CALL open_gate(); }

# It stops at the first split, having left a stale run with each update.
session patrol
setup { SET zonemap.debug_wait_point = 'patrol-before-leaf'; SET synchronous_commit = off; }
step churn
{
  DO $$ BEGIN
    WHILE (SELECT leaves FROM zonemap_locator('t_map')) = 1 AND NOT EXISTS (SELECT FROM t WHERE id = 21) LOOP
      UPDATE t SET k = 1000 + (k * 7919::bigint + 1) % 1000003 WHERE id = 1;
      COMMIT;
    END LOOP;
  END $$;
}
step done { }

session other
step move  { UPDATE t SET k = 55 WHERE id = 5; UPDATE t SET k = 2000000 WHERE id = 6; INSERT INTO t VALUES (21, 0); }
step before { CREATE TEMP TABLE was AS SELECT runs FROM zonemap_locator('t_map'); }
step find
{
  SELECT find('abs(k) = 55') AS low, find('abs(k) = 2000000') AS high, now.runs < was.runs / 4 AS trimmed
  FROM zonemap_locator('t_map') now, was;
}

permutation churn move before open done find
