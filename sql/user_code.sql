-- Builds and VACUUM succeed wherever a B-tree's do, whatever the functions of
-- the index do.
SET client_min_messages = warning;
\set VERBOSITY terse

-- Emptying a table in place runs no function, not even to fold a constant.
-- At COMMIT there is no snapshot for one.
CREATE FUNCTION ten() RETURNS int LANGUAGE sql IMMUTABLE AS 'SELECT 10 FROM generate_series(1, 1)';
CREATE TEMP TABLE emptied (n int) ON COMMIT DELETE ROWS;
CREATE INDEX ON emptied USING zonemap ((n + ten()));
CREATE INDEX ON emptied USING zonemap (n int4_bloom_ops) WHERE n > ten();
BEGIN; INSERT INTO emptied SELECT generate_series(1, 1000); ANALYZE emptied; COMMIT;
BEGIN;
INSERT INTO emptied SELECT generate_series(1, 20);
SELECT by_node('SELECT n FROM emptied WHERE n + ten() = 15') AS by_expression,
       by_node('SELECT n FROM emptied WHERE n = 15') AS by_partial_index;
COMMIT;
DROP TABLE emptied;

BEGIN;
CREATE UNLOGGED TABLE truncated (n int);
CREATE INDEX truncated_ix ON truncated USING zonemap ((n + ten())) WHERE n > ten();
CREATE OR REPLACE FUNCTION ten() RETURNS int LANGUAGE sql IMMUTABLE AS 'SELECT 1 / 0';
ALTER INDEX truncated_ix SET (pages_per_zone = 1); -- forgets the folded expressions
TRUNCATE truncated;
ROLLBACK;

-- An operator class whose comparison fails on the value in test.poison.
SET test.poison = -1;
CREATE FUNCTION fussy(n int) RETURNS int LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    IF n = current_setting('test.poison')::int THEN
        RAISE 'poisoned';
    END IF;
    RETURN n;
END $$;
CREATE FUNCTION fussy_cmp(int, int) RETURNS int LANGUAGE sql IMMUTABLE
    AS 'SELECT btint4cmp(public.fussy($1), public.fussy($2))';
CREATE OPERATOR CLASS fussy_ops FOR TYPE int USING zonemap AS
    OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >, FUNCTION 1 fussy_cmp(int, int);

-- A build evaluates nothing on a version that a HOT update has replaced.
CREATE TEMP TABLE replaced AS SELECT generate_series(0, 1) AS n;
BEGIN;
SET LOCAL test.poison = 0;
UPDATE replaced SET n = 2 WHERE n = 0;
CREATE INDEX by_expression ON replaced USING zonemap ((10 / n));
CREATE INDEX by_predicate ON replaced USING zonemap (n) WHERE 10 / n > 0;
CREATE INDEX by_comparison ON replaced USING zonemap (n fussy_ops);
CREATE INDEX plain ON replaced USING zonemap (n);
REINDEX TABLE replaced;
SELECT indexrelid::regclass AS index, indcheckxmin AS only_for_new_snapshots, zonemap_verify(indexrelid)
FROM pg_index WHERE indrelid = 'replaced'::regclass ORDER BY indexrelid;
COMMIT;
DROP TABLE replaced;

-- Makes a table of ten unsealed zones, with the given index.
CREATE PROCEDURE unsealed(definition text) LANGUAGE plpgsql AS $$
BEGIN
    SET test.poison = -1;
    DROP TABLE IF EXISTS vacuumed;
    CREATE TEMP TABLE vacuumed (n int, pad char(300) DEFAULT '') WITH (fillfactor = 10);
    EXECUTE format('CREATE INDEX vacuumed_ix ON vacuumed USING zonemap %s',
                   regexp_replace(definition, '( WHERE|$)', ' WITH (pages_per_zone = 1)\1'));
    INSERT INTO vacuumed SELECT generate_series(1, 20);
END $$;
CREATE FUNCTION outcome(OUT frozen boolean, OUT zones text) LANGUAGE plpgsql SET test.poison = -1 AS $$
BEGIN
    PERFORM zonemap_verify('vacuumed_ix'::text::regclass);
    SELECT age(relfrozenxid) < (SELECT min(age(xmin)) FROM vacuumed), states('vacuumed_ix'::text::regclass)
    INTO frozen, zones FROM pg_class WHERE oid = 'vacuumed'::text::regclass;
END $$;

-- VACUUM warns once, freezes the table, and seals the zones that have no bad row.
CALL unsealed('(fussy(n % 10))');
SET test.poison = 5;
VACUUM FREEZE vacuumed;
SELECT * FROM outcome();
SELECT error_of($$SELECT zonemap_refresh('vacuumed_ix')$$) AS refresh;
SET test.poison = -1;
SELECT by_node('SELECT n FROM vacuumed WHERE fussy(n % 10) = 5');
VACUUM vacuumed;
SELECT * FROM outcome();

CALL unsealed('(n) WHERE fussy(n) > 0');
SET test.poison = 5;
VACUUM FREEZE vacuumed;
SELECT * FROM outcome();

-- Folding a constant can fail.
CALL unsealed('((n + fussy(5))) WHERE n < fussy(5) * 10');
DELETE FROM vacuumed WHERE n = 1;
ALTER INDEX vacuumed_ix SET (pages_per_zone = 2); -- forgets the folded expressions
SET test.poison = 5;
VACUUM FREEZE vacuumed;
SELECT * FROM outcome();

-- So can a comparison, which ANALYZE uses too.
CALL unsealed('(n fussy_ops)');
SET test.poison = 5;
VACUUM FREEZE vacuumed;
ANALYZE vacuumed;
SELECT * FROM outcome();

-- A comparison that ANALYZE's error has stopped is not resumed by the next query.  The first ANALYZE
-- leaves the second nothing to store, so that the index stays in the relcache.
CALL unsealed('(n fussy_ops)');
ANALYZE vacuumed;
BEGIN;
SELECT by_node('SELECT n FROM vacuumed WHERE n = 7');
SET LOCAL test.poison = 5;
ANALYZE vacuumed;
SET LOCAL test.poison = -1;
SELECT by_node('SELECT n FROM vacuumed WHERE n = 7');
COMMIT;

-- A function may not write during VACUUM, which must have no transaction ID.
CALL unsealed('(fussy(n))');
CREATE TABLE calls (n int);
CREATE FUNCTION note_call(int) RETURNS int LANGUAGE sql AS 'INSERT INTO public.calls VALUES ($1) RETURNING n';
CREATE OR REPLACE FUNCTION fussy(n int) RETURNS int LANGUAGE plpgsql IMMUTABLE
    AS 'BEGIN RETURN public.note_call(n); END';
VACUUM vacuumed;
SELECT count(*) AS rows_written FROM calls;

-- A cancel still ends it.
CREATE OR REPLACE FUNCTION fussy(n int) RETURNS int LANGUAGE plpgsql IMMUTABLE
    AS 'BEGIN PERFORM pg_cancel_backend(pg_backend_pid()), pg_sleep(60); RETURN n; END';
VACUUM vacuumed;

DROP TABLE vacuumed, calls;
DROP OPERATOR FAMILY fussy_ops USING zonemap;
DROP ROUTINE ten, fussy, fussy_cmp, note_call, unsealed, outcome;
