-- A cursor that is declared without SCROLL fetches backwards, as it does with no index.
\pset tuples_only on
\pset format unaligned

CREATE TEMP TABLE walked AS SELECT n, n * 7919 % 30011 AS scattered, n % 3 AS plain FROM generate_series(1, 30000) n;
CREATE INDEX ON walked USING zonemap (n, scattered);
CREATE TEMP TABLE halves (n int, plain int) PARTITION BY HASH (plain);
CREATE TEMP TABLE half0 PARTITION OF halves FOR VALUES WITH (MODULUS 2, REMAINDER 0);
CREATE TEMP TABLE half1 PARTITION OF halves FOR VALUES WITH (MODULUS 2, REMAINDER 1);
INSERT INTO halves SELECT n, n % 7 FROM walked;
CREATE INDEX ON halves USING zonemap (n);
VACUUM ANALYZE walked, halves;

-- The rows that a cursor gives on a walk back and forth, past both ends.
CREATE FUNCTION pg_temp.walk(query text) RETURNS text[] LANGUAGE plpgsql AS $$
DECLARE
    c refcursor;
    r record;
    step int;
    seen text[] := '{}';
BEGIN
    OPEN c FOR EXECUTE query;
    FOREACH step IN ARRAY '{3, -1, -1, -5, 1, 700, -250, 9000, -8000, 100000, -1, -300, 1, -100000, 2}'::int[] LOOP
        FETCH RELATIVE step FROM c INTO r;
        seen := seen || r::text;
    END LOOP;
    FETCH FIRST FROM c INTO r;
    CLOSE c;
    RETURN seen || r::text;
END $$;
CREATE FUNCTION pg_temp.stock_walk(query text) RETURNS text[]
SET enable_indexscan = off SET enable_bitmapscan = off SET enable_seqscan = on
LANGUAGE sql AS 'SELECT pg_temp.walk(query)';
CREATE FUNCTION pg_temp.index_searches() RETURNS numeric LANGUAGE sql AS $$
    SELECT sum(pg_stat_get_xact_numscans(indexrelid)) FROM pg_index
    WHERE indrelid IN ('walked'::regclass, 'half0'::regclass)
$$;
CREATE FUNCTION pg_temp.check_walk(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    before numeric := pg_temp.index_searches();
BEGIN
    RETURN format('%s: %s, %s', query,
                  CASE WHEN pg_temp.walk(query) = pg_temp.stock_walk(query) THEN 'same rows' ELSE 'OTHER ROWS' END,
                  CASE WHEN pg_temp.index_searches() > before THEN 'by the zonemap' ELSE 'without it' END);
END $$;

-- The scattered order takes more notes than fit in memory.
SET enable_seqscan = off;
SET enable_sort = off;
SELECT pg_temp.check_walk(query) FROM unnest(ARRAY[
    'SELECT n FROM walked WHERE n > 100', 'SELECT n FROM walked WHERE n > 100 AND plain = 1',
    'SELECT n FROM walked WHERE n < 0', 'SELECT n FROM walked ORDER BY n', 'SELECT n FROM walked ORDER BY n DESC LIMIT 900',
    'SELECT n FROM walked ORDER BY scattered', 'SELECT n FROM walked ORDER BY n, plain',
    'SELECT n FROM walked ORDER BY n, plain LIMIT 800', 'SELECT n FROM (SELECT * FROM halves ORDER BY n LIMIT 800) s',
    'SELECT n FROM halves ORDER BY n', 'SELECT n FROM halves WHERE n > 29000']) query;
RESET enable_seqscan;
RESET enable_sort;

-- A bitmap scan cannot go backwards, so it does not replace the sequential scan.
SET zonemap.enable = off;
SELECT pg_temp.check_walk('SELECT n FROM walked WHERE n BETWEEN 100 AND 900');
SELECT pg_temp.check_walk('SELECT n FROM (SELECT * FROM walked WHERE n BETWEEN 100 AND 900 OFFSET 0) s WHERE plain >= 0');
SELECT pg_temp.check_walk('SELECT n FROM walked WHERE n = 100 ORDER BY n');
SELECT pg_temp.check_walk('SELECT n FROM (SELECT * FROM walked WHERE n = 100 ORDER BY n DESC LIMIT 10) s');
SET enable_seqscan = off;
SELECT pg_temp.check_walk('SELECT n FROM walked WHERE n < 900 OR scattered < 900');
CREATE INDEX walked_btree ON walked (plain);
SELECT pg_temp.check_walk('SELECT n FROM walked WHERE n < 900 OR plain = 7');
DROP INDEX walked_btree;
RESET enable_seqscan;
RESET zonemap.enable;

BEGIN;
DECLARE merged CURSOR FOR SELECT n FROM halves ORDER BY n LIMIT 10;
MOVE 3 IN merged;
FETCH PRIOR FROM merged;

-- Rows that change meanwhile come back as they were, and CURRENT OF finds the one gone back to.
DECLARE changing CURSOR FOR SELECT n, plain FROM walked WHERE n < 10;
MOVE 5 IN changing;
UPDATE walked SET plain = -1 WHERE n = 4;
FETCH BACKWARD 2 FROM changing;
DELETE FROM walked WHERE CURRENT OF changing RETURNING 'deleted ' || n;
ROLLBACK;

-- Beside our scan of one partition, another gets no B-tree's bitmap scan.  CURRENT OF works there too.
CREATE TEMP TABLE mixed (part int, n int, plain int) PARTITION BY LIST (part);
CREATE TEMP TABLE mixed0 PARTITION OF mixed FOR VALUES IN (0);
CREATE TEMP TABLE mixed1 PARTITION OF mixed FOR VALUES IN (1);
INSERT INTO mixed SELECT n % 2, CASE n % 2 WHEN 0 THEN n ELSE scattered END, plain FROM walked;
CREATE INDEX ON mixed0 USING zonemap (n);
CREATE INDEX ON mixed (n);
VACUUM ANALYZE mixed;
CREATE FUNCTION pg_temp.scans(statement text) RETURNS text LANGUAGE sql AS $$
    SELECT string_agg(substring(line FROM '(\w[\w ]* Scan[\w ()]*) on mixed'), ', ')
    FROM unnest(answer('EXPLAIN (COSTS OFF) ' || statement || ' -- ORDER BY')) line WHERE line !~ 'Bitmap Index'
$$;
SELECT declaration || ': ' || pg_temp.scans(declaration || ' FOR SELECT * FROM mixed WHERE n < 3000 OR n > 29500')
FROM unnest('{DECLARE c NO SCROLL CURSOR, DECLARE c CURSOR}'::text[]) declaration;
SELECT 'where the bitmap is quickest to start too, it stays: '
       || (pg_temp.scans('DECLARE c CURSOR FOR SELECT * FROM mixed WHERE n = 600 OR n > 30000') ~ 'Bitmap'
           OR current_setting('server_version_num') LIKE '17%');
SELECT query || ': ' || (pg_temp.walk(query) = pg_temp.stock_walk(query))
FROM unnest(ARRAY['SELECT * FROM mixed WHERE n < 3000 OR n > 29500', 'SELECT n + 1 FROM mixed WHERE n < 3000 OR n > 29500',
                  'SELECT n FROM (SELECT * FROM mixed WHERE n < 3000 OR n > 29500 OFFSET 0) s WHERE plain >= 0']) query;
BEGIN;
DECLARE both_parts CURSOR FOR SELECT * FROM mixed WHERE n < 3000 OR n > 29500;
MOVE 2500 IN both_parts;
MOVE PRIOR IN both_parts;
DELETE FROM mixed WHERE CURRENT OF both_parts RETURNING 'deleted from partition ' || part;
ROLLBACK;
