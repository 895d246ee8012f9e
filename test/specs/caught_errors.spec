# A key check catches the error of a rival's unchecked row.  The function that failed is not
# resumed for the next row.

setup
{
  CREATE FUNCTION number_in(t text) RETURNS int LANGUAGE sql IMMUTABLE
    AS 'SELECT x::int FROM pg_catalog.btrim(t) x';
  CREATE TABLE t (id int PRIMARY KEY, v text, EXCLUDE USING zonemap_unique (number_in(v) WITH =));
  INSERT INTO t VALUES (1, '1'), (2, '9');
}
teardown { DROP TABLE t; DROP FUNCTION number_in; }

session holder
step hold   { BEGIN; INSERT INTO t VALUES (3, '3'); }
step commit { COMMIT; }
step rows   { SELECT * FROM t ORDER BY id; }

# This row is in the heap, and waits in the primary key.
session rival
step bad { INSERT INTO t VALUES (3, 'bad'); }

session checker
step fresh     { INSERT INTO t VALUES (4, '8'); }
step duplicate { INSERT INTO t VALUES (4, '9'); }

permutation hold bad fresh(bad) commit rows
permutation hold bad duplicate(bad) commit rows
