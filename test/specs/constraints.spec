# A constraint says nothing about the rows that an older snapshot sees.

setup
{
  CREATE TABLE t (id int, k int, included int, other int, pad char(300) DEFAULT '')
    WITH (autovacuum_enabled = off);
  INSERT INTO t SELECT g, g, nullif(g, 7), nullif(g, 7) FROM generate_series(1, 2000) g;
  INSERT INTO t VALUES (2001, 1, 0, 0);
  CREATE INDEX t_map ON t USING zonemap (id) INCLUDE (included);
}
teardown { DROP TABLE t; }

session migrator
step settle   { CALL outlast_autovacuum(); }
step vacuum   { VACUUM ANALYZE t; }
step not_null { DELETE FROM t WHERE id = 7; ALTER TABLE t ALTER included SET NOT NULL, ALTER other SET NOT NULL; }
step key      { DELETE FROM t WHERE id = 2001; ALTER TABLE t ADD CONSTRAINT t_key EXCLUDE USING zonemap_unique (k WITH =); }

session reader
step snapshot { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 'taken' AS snapshot; }
step count
{
  SELECT rows, (node->'Zones Summarized')::int > 0 AS used_summaries
  FROM checked('SELECT count(*), count(included), count(other), count(other::int8) FROM t', 'zonemap.enable');
}
step verify   { SELECT zonemap_verify('t_key'); }
step end      { COMMIT; }

permutation settle vacuum snapshot not_null count end count
permutation snapshot key verify end
