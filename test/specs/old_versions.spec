# A build evaluates no expression on the older members of a HOT chain, so a
# snapshot that sees one must not use the index.

setup
{
  CREATE TABLE t (n int) WITH (autovacuum_enabled = off);
  INSERT INTO t VALUES (1), (2);

  CREATE FUNCTION matches(quotient int) RETURNS bigint
  SET enable_seqscan = off SET jit = off LANGUAGE plpgsql AS $$
  DECLARE
    result bigint;
  BEGIN
    EXECUTE 'SELECT count(n) FROM t WHERE 10 / n = ' || quotient INTO result;
    RETURN result;
  END $$;
}
teardown { DROP TABLE t; DROP FUNCTION matches; }

session builder
step zero    { INSERT INTO t VALUES (0); }
step mend    { UPDATE t SET n = 2 WHERE n = 0; }
step update  { UPDATE t SET n = 5 WHERE n = 1; }
step build   { CREATE INDEX t_map ON t USING zonemap ((10 / n)); }
step reindex { REINDEX INDEX t_map; }

session reader
step snapshot { BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 'taken' AS snapshot; }
step old      { SELECT matches(10) AS old_versions_found; }
step end      { COMMIT; }
step new      { CALL outlast_autovacuum(); }
step find     { SELECT checked('SELECT n FROM t WHERE 10 / n = 2', 'zonemap.enable') IS NOT NULL AS index_is_used; }

permutation zero snapshot mend build reindex end
permutation snapshot update build old end new find

# From 16 on, this update is HOT although the index exists.
permutation build snapshot update reindex old end new find
