# EvalPlanQual: the scan node rechecks a row that changed while it waited.

setup { CALL make_table(10); CALL make_index(1); }
teardown { DROP TABLE t; }

session first
setup { BEGIN; }
step move_out    { UPDATE t SET k = 100 WHERE id = 3; }
step move_within { UPDATE t SET k = 4, v = 10 WHERE id = 3; }
step make_null   { UPDATE t SET k = NULL WHERE id = 3; }
step fail_filter { UPDATE t SET note = 1 WHERE id = 3; }
step remove      { DELETE FROM t WHERE id = 3; }
step commit      { COMMIT; }

session second
setup { SET enable_seqscan = off; SET enable_bitmapscan = off; SET jit = off; }
step plan
{
  EXPLAIN (COSTS OFF) UPDATE t SET v = v + 1 WHERE k BETWEEN 3 AND 4 AND note IS NULL;
}
step update { UPDATE t SET v = v + 1 WHERE k BETWEEN 3 AND 4 AND note IS NULL RETURNING id, k, v; }
step delete { DELETE FROM t WHERE k IN (3, 4) RETURNING id, k; }
step lock   { SELECT id, k FROM t WHERE k BETWEEN (SELECT 3) AND (SELECT 4) FOR UPDATE; }
step join
{
  UPDATE t SET v = other.k FROM t other
  WHERE t.k BETWEEN 3 AND 4 AND other.k BETWEEN 13 AND 14 AND other.id = t.id + 10
  RETURNING t.id, t.k, t.v;
}

# Every row of the zone matched when the scan judged it.
permutation plan move_out update commit
permutation move_within update commit
permutation make_null update commit
permutation fail_filter update commit
permutation remove update commit
permutation move_out delete commit
permutation move_out lock commit
permutation move_within lock commit
permutation move_out join commit
permutation move_within join commit
