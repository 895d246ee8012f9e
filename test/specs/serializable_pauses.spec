# A search that may stop early reads a few pages before it has found them all, and does not come
# back to those. It must still conflict with a matching row that is put on one of them meanwhile.

# The key 1 is on hundreds of pages, and the first page has room for updates.
setup
{
  CREATE TABLE t (id int, g int, k int, pad text) WITH (fillfactor = 90, autovacuum_enabled = off);
  INSERT INTO t SELECT id, id % 4, CASE WHEN id < 2 THEN id + 1 ELSE abs(hashint4(id) % 100) END, repeat('x', 150)
  FROM generate_series(0, 29999) id;
  ANALYZE t;
  CREATE TABLE flag (raised bool);
}
teardown { DROP TABLE t, flag; }

session owner
step by_key   { CREATE INDEX ON t USING zonemap (k); }
step by_group { CREATE INDEX ON t USING zonemap (g, k); }

# The writer reads the flag, which the reader raises. The index must supply the other conflict.
session writer
step begin  { BEGIN ISOLATION LEVEL SERIALIZABLE; DO 'BEGIN PERFORM FROM flag; END'; }
step to_1   { UPDATE t SET g = 99, k = 1 WHERE ctid = '(0,2)' RETURNING (ctid::text::point)[0] AS page; }
step to_500 { UPDATE t SET k = 500 WHERE ctid = '(0,2)' RETURNING (ctid::text::point)[0] AS page; }
step commit { COMMIT; }

session reader
setup { SET enable_seqscan = off; SET enable_bitmapscan = off; }
step raise    { BEGIN ISOLATION LEVEL SERIALIZABLE; INSERT INTO flag VALUES (true); }
step one_key  { DECLARE c NO SCROLL CURSOR FOR SELECT id FROM t WHERE k = 1; FETCH c; }
step two_keys { DECLARE c NO SCROLL CURSOR FOR SELECT id FROM t WHERE k IN (1, 500); FETCH c; }
step rest     { MOVE ALL c; }
step end      { COMMIT; }

permutation by_key begin raise one_key to_1 rest commit end
permutation by_key begin raise two_keys to_500 rest commit end

# This search skips over the first column.
permutation by_group begin raise one_key to_1 rest commit end

# A row with another key is no conflict.
permutation by_key begin raise one_key to_500 rest commit end
