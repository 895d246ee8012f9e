# A row is updated twice after a serializable reader has taken its snapshot. The first update is not
# serializable, and the second makes the row match. From PostgreSQL 16 on both are HOT, and a bitmap
# heap scan follows a chain only as far as the version that it sees.

setup
{
  CREATE TABLE t (id int, k int, note int) WITH (fillfactor = 50, autovacuum_enabled = off);
  INSERT INTO t SELECT id, id, 0 FROM generate_series(1, 2000) id;
  CREATE INDEX ON t USING zonemap (k);
  ANALYZE t;
  CREATE TABLE flag (raised bool);
}
teardown { DROP TABLE t, flag; }

session other
step touch { UPDATE t SET note = 1 WHERE id = 1; }

# The writer reads the flag, which the reader raises. The index must supply the other conflict.
session writer
step begin    { BEGIN ISOLATION LEVEL SERIALIZABLE; DO 'BEGIN PERFORM FROM flag; END'; }
step move_in  { UPDATE t SET k = 5000 WHERE id = 1; }
step move_off { UPDATE t SET k = 6000 WHERE id = 1; }
step commit   { COMMIT; }

session reader
setup { SET enable_seqscan = off; BEGIN ISOLATION LEVEL SERIALIZABLE; INSERT INTO flag VALUES (true); }
step scan   { SET LOCAL enable_bitmapscan = off; SELECT id FROM t WHERE k = 5000; }
step bitmap { SET LOCAL zonemap.enable = off; SELECT id FROM t WHERE k = 5000; }
step end    { COMMIT; }

permutation touch begin move_in scan commit end
permutation touch begin move_in bitmap commit end

# A version with another key is no conflict.
permutation touch begin move_off bitmap commit end
