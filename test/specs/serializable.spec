# Write skew: each transaction writes what the other has searched for, so one of
# them must fail, however it searched.

setup { CALL make_table(10); CALL make_index(1); }
setup { CALL outlast_autovacuum(); }
setup { VACUUM t; }

# A search takes only the locks of the plan under test.
setup
{
  CREATE FUNCTION search(way text, query text, OUT rows text[], OUT node text) LANGUAGE sql AS $$
    SELECT rows, concat(coalesce(node->>'Custom Plan Provider', node->>'Node Type'),
                        ', summarized ' || (node->>'Zones Summarized'))
    FROM run(query, way)
  $$;
  CREATE TABLE flag (raised bool);
}
teardown { DROP TABLE t, flag; DROP FUNCTION search; }

session gate
setup
{
  CALL shut_gate();
  DO $$ BEGIN
    PERFORM pg_advisory_lock(hashtext('insert-before-locator')), pg_advisory_lock(hashtext('insert-before-conflicts'));
  END $$;
}
step open { CALL open_gate(); }
teardown { CALL open_gate(); }

# The writer reads the flag, which the reader raises: that is one of the two
# conflicts. The index must supply the other.
session writer
setup
{
  RESET zonemap.debug_wait_point;
  SET enable_seqscan = off;
  BEGIN ISOLATION LEVEL SERIALIZABLE;
  DO 'BEGIN PERFORM FROM flag; END';
}
step before_index { SET zonemap.debug_wait_point = 'insert-before-index'; }
step before_run   { SET zonemap.debug_wait_point = 'insert-before-locator'; }
step before_check { SET zonemap.debug_wait_point = 'insert-before-conflicts'; }
step insert_new   { INSERT INTO t (id, k) VALUES (21, 500); }
step insert       { INSERT INTO t (id, k) VALUES (21, 1); }
step delete       { DELETE FROM t WHERE ctid = '(0,1)'; }
step move_out     { UPDATE t SET k = 100 WHERE ctid = '(0,1)'; }
step commit       { COMMIT; }

session reader
setup { BEGIN ISOLATION LEVEL SERIALIZABLE; INSERT INTO flag VALUES (true); }
step scan   { SELECT * FROM search('zonemap.enable', 'SELECT id FROM t WHERE k = 1'); }
step bitmap { SELECT * FROM search('enable_bitmapscan', 'SELECT id FROM t WHERE k = 1'); }
step totals { SELECT * FROM search('zonemap.enable', 'SELECT count(*), sum(v) FROM t'); }
step absent { SELECT * FROM search('zonemap.enable', 'SELECT id FROM t WHERE k = 500'); }
step latest { SELECT * FROM search('zonemap.enable', 'SELECT id FROM t ORDER BY k DESC LIMIT 1'); }
step end    { COMMIT; }

# Splits the root, which was the only leaf.
session other
step split
{
  INSERT INTO t (k, pad) SELECT -abs(hashint8(n)::int8) - 1, NULL FROM generate_series(1, 4000) n;
  SELECT leaves > 1 AS was_split FROM zonemap_locator('t_map');
}

# The search comes first.
permutation scan insert commit end
permutation scan delete commit end
permutation bitmap insert commit end
permutation bitmap delete commit end
permutation totals insert commit end
permutation totals delete commit end

# The write comes first.
permutation insert scan commit end
permutation delete scan commit end
permutation move_out scan commit end
permutation insert bitmap commit end
permutation insert totals commit end
permutation delete totals commit end

# The search passes over the zone after the row is in the heap, and before the
# entry covers it.
permutation before_index insert scan open commit end
permutation before_index insert bitmap open commit end
permutation before_index insert totals open commit end

# The search finds no run yet, or finds one whose writer has yet to look for locks.
permutation before_run insert_new absent open commit end
permutation before_check insert_new absent open commit end

# The search has locked a leaf. That is split before the writer comes to it, or after the
# writer has let go of it and before it looks for locks.
permutation latest before_run insert_new split open commit end
permutation latest before_check insert_new split open commit end

# A row with another key is no conflict.
permutation scan insert_new commit end
permutation insert_new scan commit end

# With one conflict, both commit.
permutation scan commit end
