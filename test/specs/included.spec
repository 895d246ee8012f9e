# A write under a changed type spoils an included column's summaries for good, even if it is
# rolled back.  Sessions that have the index open, or a plan for it, must come to know.

setup
{
	CREATE TABLE t AS SELECT g AS id, g AS v, repeat('x', 200) AS pad FROM generate_series(1, 2000) g;
	CREATE INDEX t_ix ON t USING zonemap (id) INCLUDE (v);
}

teardown { DROP TABLE t; }

session reader
setup
{
	SET enable_seqscan = off;
	SET enable_bitmapscan = off;
	PREPARE counted AS SELECT count(*) AS rows_found FROM t WHERE v BETWEEN 100 AND 199;
}
step prepared { EXECUTE counted; }
step unprepared { SELECT count(*) AS rows_found FROM t WHERE v BETWEEN 100 AND 199; }
teardown { DEALLOCATE counted; }

session writer
step change_and_undo
{
	BEGIN;
	ALTER TABLE t ALTER v TYPE oid;
	INSERT INTO t VALUES (2001, 2001);
	ROLLBACK;
}
step insert { INSERT INTO t VALUES (2002, 150); }
step vacuum { VACUUM t; }

# 100 rows at first, and 101 from the insert on.
permutation prepared change_and_undo insert prepared unprepared vacuum prepared unprepared
