-- The Zonemap Ordered Scan node, with the planner's default settings.
SET TimeZone = 'UTC';

-- n is unique and in order; hour has long ties; shuffled is unique and scattered.
CREATE TEMP TABLE log (n int, hour timestamptz, shuffled int8, late int, word text COLLATE "C", list int[], author int);
INSERT INTO log
SELECT g, '2030-01-01'::timestamptz + g / 2000 * interval '1 hour', g * 7919::int8 % 50021,
       CASE WHEN g % 9000 > 0 THEN g + g % 5 * 100000 / 100000.0 END,
       CASE WHEN g % 4 = 0 THEN 'same start ' || to_char(g, 'FM00000') ELSE to_char(g, 'FM00000') END,
       ARRAY[g / 3, NULL, g], CASE WHEN g IN (77, 1077) THEN 9 ELSE g % 4 END
FROM generate_series(1, 50000) g;
CREATE INDEX log_ix ON log USING zonemap
    (n, hour, shuffled, late, word text_minmax_ops (bound_bytes = 8), list array_minmax_ops (bound_bytes = 8), (-n));
VACUUM ANALYZE log;

EXPLAIN (COSTS OFF) SELECT * FROM log WHERE n > 5 AND author = 1 ORDER BY hour DESC, late NULLS FIRST, author LIMIT 3;
SELECT planned(query), query FROM unnest(ARRAY[
    'SELECT * FROM log ORDER BY n DESC LIMIT 20',
    'SELECT * FROM log ORDER BY n LIMIT 5 OFFSET 1000',
    'SELECT * FROM log WHERE n > 25000 ORDER BY n LIMIT 50',
    'SELECT * FROM log WHERE n IN (40000, 3, 20000) ORDER BY n DESC LIMIT 2',
    'SELECT n FROM log ORDER BY -n LIMIT 2',
    'SELECT late FROM log ORDER BY late LIMIT 9',
    'SELECT late FROM log ORDER BY late DESC LIMIT 9',
    'SELECT late FROM log ORDER BY late DESC NULLS LAST LIMIT 9',
    'SELECT late FROM log ORDER BY late NULLS FIRST LIMIT 9',
    'SELECT late FROM log WHERE late > 49990 OR late IS NULL ORDER BY late LIMIT 30',
    'SELECT n FROM log ORDER BY shuffled LIMIT 3',
    'SELECT n FROM log ORDER BY word LIMIT 3',
    'SELECT n FROM log ORDER BY list DESC LIMIT 7',
    'SELECT n FROM log ORDER BY hour DESC, n LIMIT 3',
    'SELECT n FROM log ORDER BY hour DESC, shuffled DESC LIMIT 3',
    'SELECT n FROM log ORDER BY hour, author DESC, n LIMIT 3',
    'SELECT count(*) FROM (SELECT FROM log ORDER BY hour DESC FETCH FIRST 2 ROWS WITH TIES) s',
    $$SELECT n FROM log WHERE (hour, n) > ('2030-01-01 10:00', 21990) ORDER BY hour, n LIMIT 20$$,
    $$SELECT n FROM log WHERE (hour, shuffled) < ('2030-01-01 10:00', 100) ORDER BY hour DESC, shuffled DESC LIMIT 9$$,
    $$SELECT n FROM log WHERE hour > '2030-01-01 10:00' OR (hour = '2030-01-01 10:00' AND n > 21990) ORDER BY hour, n LIMIT 20$$,
    'SELECT max(n) FROM log WHERE author = 2',
    'SELECT a, (SELECT max(n) FROM log WHERE author = a) FROM generate_series(0, 3) a',
    'SELECT n FROM log ORDER BY n DESC LIMIT 2 FOR UPDATE'
]) query;

-- A rare row is found in order, and so is one among cut bounds that say little.
SET enable_sort = off;
SELECT by_node('SELECT n FROM log WHERE author = 9 ORDER BY n LIMIT 2');
SELECT by_node('SELECT n FROM log WHERE word > ''s'' ORDER BY word DESC LIMIT 3');
RESET enable_sort;

PREPARE page(int, int) AS SELECT n FROM log WHERE n > $1 ORDER BY n LIMIT $2;
SET plan_cache_mode = force_generic_plan;
SELECT planned('EXECUTE page(30000, 10) -- ORDER BY');
RESET plan_cache_mode;

-- Holes that new rows fill do not make a page of old rows read every zone.
DELETE FROM log WHERE n % 50 = 0;
VACUUM log;
INSERT INTO log (n) SELECT generate_series(50001, 51000);
SELECT planned('SELECT n FROM log WHERE n > 25000 ORDER BY n LIMIT 50');
SELECT planned('SELECT n FROM log WHERE n < 25000 ORDER BY n DESC LIMIT 50');
SELECT planned('SELECT n FROM log ORDER BY n DESC LIMIT 20');

-- With all zones open at once, it sorts on disk.
SET work_mem = '128kB';
SET enable_sort = off;
SELECT planned(query), (SELECT sum((n->'Spills')::int) FROM plan_nodes(query) n) AS spills, query
FROM unnest(ARRAY['SELECT shuffled FROM log ORDER BY shuffled DESC', 'SELECT word FROM log WHERE n < 50000 ORDER BY word',
                  'SELECT n FROM log WHERE n < 50000 ORDER BY n']) query;

-- Under a LIMIT it keeps only the rows that can be among the first, with their ties. A lock or a user's function may reject those.
CREATE FUNCTION pg_temp.is_round(n int) RETURNS boolean LANGUAGE plpgsql AS 'BEGIN RETURN n % 7 = 0; END';
SET work_mem = '1MB';
SELECT planned(query), (SELECT coalesce(sum((n->'Spills')::int), 0) FROM plan_nodes(query) n) AS spills, query
FROM unnest(ARRAY['SELECT shuffled FROM log ORDER BY shuffled DESC NULLS LAST LIMIT 100',
                  'SELECT shuffled, word FROM log ORDER BY shuffled DESC NULLS LAST, word LIMIT 60 OFFSET 40',
                  'SELECT shuffled, n FROM log ORDER BY shuffled DESC NULLS LAST, n + 1 LIMIT 100',
                  'SELECT shuffled FROM log ORDER BY shuffled DESC NULLS LAST FETCH FIRST 100 ROWS WITH TIES',
                  'SELECT shuffled FROM log WHERE n % 7 = 0 ORDER BY shuffled DESC NULLS LAST LIMIT 100',
                  'SELECT shuffled FROM log WHERE pg_temp.is_round(n) ORDER BY shuffled DESC NULLS LAST LIMIT 100',
                  'SELECT shuffled FROM log ORDER BY shuffled DESC NULLS LAST LIMIT 100 FOR UPDATE']) query;
RESET ALL;

-- Partitions in order, and merged.
CREATE TEMP TABLE parts (n int, m int) PARTITION BY RANGE (n);
CREATE TEMP TABLE parts_a PARTITION OF parts FOR VALUES FROM (0) TO (20000);
CREATE TEMP TABLE parts_b PARTITION OF parts FOR VALUES FROM (20000) TO (40000);
CREATE INDEX ON parts USING zonemap (n, m);
INSERT INTO parts SELECT g, g % 20000 * 2 + g / 20000 FROM generate_series(0, 39999) g;
ANALYZE parts;
EXPLAIN (COSTS OFF) SELECT * FROM parts ORDER BY n DESC LIMIT 3;
SELECT planned('SELECT * FROM parts ORDER BY n DESC LIMIT 3') AS in_order,
       planned('SELECT * FROM parts ORDER BY m LIMIT 9') AS merged;

-- A predicate that only a join clause proves gives no order.
CREATE TEMP TABLE some_rows (n int, x int);
INSERT INTO some_rows SELECT CASE WHEN g % 100 = 0 THEN 1 ELSE g END, nullif(g % 100, 0) FROM generate_series(1, 9000) g;
CREATE INDEX ON some_rows USING zonemap (n) WHERE x IS NOT NULL;
ANALYZE some_rows;
SET enable_hashjoin = off;
SET enable_nestloop = off;
SET enable_sort = off;
SELECT planned('SELECT s.n FROM some_rows s JOIN parts_a p ON s.n = p.n AND s.x <= p.m + 100 ORDER BY s.n')
       ~ '^8910 rows' AS finds_8910_rows;
SELECT planned('SELECT n FROM some_rows WHERE x IS NOT NULL ORDER BY n LIMIT 3');

-- A partition key can be the whole row.
CREATE TEMP TABLE by_row (a int, b int, c int, d int, e int, f int) PARTITION BY RANGE ((by_row));
CREATE TEMP TABLE by_row_1 PARTITION OF by_row FOR VALUES FROM (MINVALUE) TO (MAXVALUE);
INSERT INTO by_row (a) SELECT generate_series(1, 10000);
CREATE INDEX ON by_row USING zonemap (a);
VACUUM ANALYZE by_row;
SELECT split_part(planned('SELECT * FROM by_row ORDER BY a LIMIT 1'), ' read', 1) AS ran;
