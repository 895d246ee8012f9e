# CREATE INDEX against snapshots, writers and cancellation.

setup { CALL make_table(600); }
teardown { DROP TABLE t; }

session gate
setup { CALL shut_gate(); }
step open   { CALL open_gate(); }
step cancel { SELECT cancel_at_gate(); }
step progress
{
  SELECT command, phase, blocks_total, blocks_done BETWEEN 1 AND 599 AS under_way,
         tuples_done = 2 * blocks_done AS rows_counted
  FROM pg_stat_progress_create_index WHERE relid = 't'::regclass;
}
step indexes { SELECT count(*), bool_and(indisvalid) AS valid FROM pg_index WHERE indrelid = 't'::regclass; }
teardown { CALL open_gate(); }

session builder
setup { RESET zonemap.debug_wait_point; }
step after_leaf   { SET zonemap.debug_wait_point = 'build-after-leaf'; }
step build        { CREATE INDEX t_map ON t USING zonemap (k) WITH (pages_per_zone = 1); }
step concurrently { CREATE INDEX CONCURRENTLY t_map ON t USING zonemap (k) WITH (pages_per_zone = 1); }
step reindex      { REINDEX INDEX CONCURRENTLY t_map; }
step builder_done { }

session writer
step begin  { BEGIN; }
step update { UPDATE t SET k = -1 WHERE id IN (1, 1200); }
step append { INSERT INTO t (id, k) VALUES (1201, -1); }
step delete { DELETE FROM t WHERE id = 3; }
step commit { COMMIT; }

session reader
step snapshot { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT count(*) FROM t; }
step find     { SELECT find('k = -1') AS new, find('k IN (1, 3, 1200)') AS old; }
step end      { COMMIT; }

# With no index yet the updates are HOT, and the old snapshot sees the older
# members of their chains.
permutation snapshot update delete build find end find

# A concurrent build picks up rows that were written behind it and ahead of it,
permutation after_leaf concurrently update append delete open builder_done find
permutation build after_leaf reindex update append delete find open builder_done find

# and those of a writer that it had to wait for.
permutation after_leaf concurrently begin update append open commit builder_done find

permutation after_leaf build progress open progress find
permutation after_leaf build cancel builder_done indexes
permutation after_leaf concurrently cancel builder_done indexes update open reindex indexes find
