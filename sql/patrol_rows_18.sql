-- A writer whose HOT updates change a computed key reads other rows' keys, to find stale runs.

-- Changes row 1's key until the locator has split a few times.
CREATE PROCEDURE churn_key(tab regclass, value text) LANGUAGE plpgsql AS $$
BEGIN
    FOR i IN 1 .. 4000 LOOP
        EXECUTE format('UPDATE %s SET k = (%s)::%s WHERE id = 1', tab, 1000 + i * 7919 % 1000003, value);
        COMMIT;
    END LOOP;
END $$;

-- A row that was rolled back can have a column of another type. Read as text, this one is 512 MB long.
-- It shares a page with rows that have one key, and so one run for the whole page.
CREATE UNLOGGED TABLE retyped (id int, pad text STORAGE PLAIN) WITH (autovacuum_enabled = off);
INSERT INTO retyped VALUES (2, repeat('x', 3000)), (3, repeat('x', 3000));
BEGIN;
ALTER TABLE retyped ADD k int;
INSERT INTO retyped VALUES (4, NULL, 2147483644);
ROLLBACK;
ALTER TABLE retyped ADD k text;
INSERT INTO retyped VALUES (1, repeat('x', 2500));
UPDATE retyped SET pad = NULL WHERE id = 1;
CREATE INDEX retyped_map ON retyped USING zonemap (md5(k));
CALL churn_key('retyped', 'text');
SELECT zonemap_verify('retyped_map');
DROP TABLE retyped;

-- Under another search_path, this function gives other keys. That may misplace the writer's own row,
-- as in a B-tree, but no other.
CREATE SCHEMA elsewhere;
CREATE FUNCTION elsewhere.shift(k int) RETURNS int IMMUTABLE RETURN -k;
CREATE FUNCTION shift(k int) RETURNS int IMMUTABLE RETURN k;
CREATE FUNCTION shifted(k int) RETURNS int IMMUTABLE LANGUAGE plpgsql SET search_path FROM CURRENT
    AS 'BEGIN RETURN shift(k); END';
CREATE UNLOGGED TABLE shifting (id int, k int) WITH (autovacuum_enabled = off);
INSERT INTO shifting SELECT id, id * 10 FROM generate_series(1, 20) id;
CREATE INDEX shifting_map ON shifting USING zonemap (shifted(k));
ALTER FUNCTION shifted RESET search_path;
SET search_path = elsewhere, public;
CALL churn_key('shifting', 'int');
RESET search_path;
DELETE FROM shifting WHERE id = 1;
SET enable_seqscan = off;
SELECT id FROM shifting WHERE shifted(k) = 50;
RESET enable_seqscan;

-- A key check refuses a writer who may not read every row, and has such a temporary table. A plain zonemap must not.
INSERT INTO shifting VALUES (1, 10);
CREATE ROLE regress_patroller;
GRANT SELECT (id), UPDATE (k) ON shifting TO regress_patroller;
SET ROLE regress_patroller;
CREATE TEMP TABLE shifting ();
CALL churn_key('public.shifting', 'int');
DROP TABLE pg_temp.shifting;
RESET ROLE;

DROP TABLE shifting;
DROP ROLE regress_patroller;
DROP FUNCTION shifted, shift, elsewhere.shift;
DROP SCHEMA elsewhere;
DROP PROCEDURE churn_key;
