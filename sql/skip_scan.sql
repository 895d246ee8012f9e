-- DISTINCT, DISTINCT ON, and min or max by group, by one seek for each value of the leading keys.
\pset tuples_only on
\pset format unaligned
SET jit = off;
SET max_parallel_workers_per_gather = 0;

-- Fails unless a query gives a sequential scan's answer to "reference".  Says whether skip scans
-- ran, and whether they read few pages or gave up.
CREATE FUNCTION pg_temp.skip(most int, query text, reference text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    got text[] := answer(query || CASE WHEN reference ~ 'ORDER BY' THEN ' -- ORDER BY' ELSE '' END);
BEGIN
    IF got <> sequential_answer(reference) THEN
        RAISE 'wrong answer to %', query;
    END IF;
    RETURN (SELECT format('%s rows; %s: %s', cardinality(got),
                          CASE WHEN count(*) = 0 THEN 'no skip scan'
                               WHEN sum((n->'Fallbacks')::int) > 0 THEN 'gave up'
                               WHEN sum((n->'Heap Pages Read')::int) <= most THEN 'skipped'
                               ELSE sum((n->'Heap Pages Read')::int) || ' pages' END, query)
            FROM plan_nodes(query) n WHERE n->>'Custom Plan Provider' = 'Zonemap Skip Scan');
END $$;
CREATE FUNCTION pg_temp.skips(most int, VARIADIC queries text[]) RETURNS SETOF text
LANGUAGE sql AS 'SELECT pg_temp.skip(most, query, query) FROM unnest(queries) query';

-- Twelve hosts and a NULL one.  Host 3 has some NULL times and host 4 no others.  Two rows share
-- each time.  Half are indexed by the build, and half by inserts.
CREATE TEMP TABLE readings (host int, taken int, id int, cpu int, pad char(200) DEFAULT '');
CREATE TEMP VIEW new_readings AS
SELECT nullif(g % 13, 12) AS host, CASE WHEN g % 13 <> 4 AND g % 1300 <> 3 THEN g / 26 END AS taken, g AS id, g % 7 AS cpu
FROM generate_series(1, 26000) g;
INSERT INTO readings SELECT * FROM new_readings WHERE id <= 13000;
CREATE INDEX readings_ix ON readings USING zonemap (host, taken) WITH (rollups = off);
INSERT INTO readings SELECT * FROM new_readings WHERE id > 13000;
VACUUM ANALYZE readings;
SELECT 'over 750 pages: ' || (pg_relation_size('readings') / 8192 > 750);

EXPLAIN (COSTS OFF) SELECT DISTINCT ON (host) host, taken, cpu FROM readings WHERE cpu > 1 ORDER BY host, taken DESC;
EXPLAIN (COSTS OFF) SELECT host, min(taken), max(taken) FROM readings WHERE taken < 500 GROUP BY host;

-- Directions and NULLs.
SELECT pg_temp.skips(80, format('SELECT DISTINCT ON (host) host, taken FROM readings ORDER BY host %s, taken %s%s', a, b, c))
FROM unnest('{ASC, DESC, NULLS FIRST}'::text[]) a, unnest('{ASC, DESC, NULLS FIRST, DESC NULLS LAST}'::text[]) b,
     unnest('{"", " LIMIT 5"}'::text[]) c;

-- The other spellings.
SELECT pg_temp.skips(100,
    'SELECT DISTINCT host FROM readings',
    'SELECT DISTINCT host FROM readings ORDER BY 1 DESC LIMIT 3 OFFSET 2',
    'SELECT DISTINCT host FROM readings ORDER BY 1 FETCH FIRST 2 ROWS WITH TIES',
    'SELECT host + 1 FROM readings GROUP BY host',
    'SELECT count(DISTINCT host), sum(DISTINCT host), max(host) FROM readings',
    'SELECT host, max(taken) FROM readings GROUP BY 1',
    'SELECT host, max(taken) - min(taken) FROM readings GROUP BY 1 HAVING min(taken) = 0 ORDER BY 1 LIMIT 4',
    'SELECT g FROM generate_series(8, 15) g WHERE g NOT IN (SELECT DISTINCT host FROM readings WHERE host > 0)');

-- Conditions on the group, on its next column, and on others.
SELECT pg_temp.skips(250, format(query, cond))
FROM unnest(ARRAY['host IN (2, 3, 4, 40)', 'host > 9 OR host IS NULL', 'taken < 500', 'taken IN (7, 300) OR taken > 5000',
                  'taken = ANY (ARRAY(SELECT generate_series(3, 900, 5))) OR taken < 1',
                  'taken > 990 OR taken IS NULL', 'host IN (1, 5) AND taken BETWEEN 10 AND 700', 'cpu = 3',
                  'host = 7', 'host = (SELECT NULL::int)']) cond,
     unnest(ARRAY['SELECT DISTINCT ON (host) host, taken FROM readings WHERE %s ORDER BY host, taken DESC',
                  'SELECT host, min(taken), max(taken) FROM readings WHERE %s GROUP BY 1']) query;

-- Rows that tie on the keys are all passed on, if a further sort key is to choose among them.
SELECT pg_temp.skips(80,
    'SELECT DISTINCT ON (host) * FROM readings WHERE host > 4 ORDER BY host, taken DESC, id',
    'SELECT DISTINCT ON (host) ctid FROM readings WHERE host > 4 ORDER BY host, taken, cpu DESC, id');

-- These need other rows too.
SELECT pg_temp.skips(0,
    'SELECT host, max(taken), count(*) FROM readings GROUP BY 1',
    'SELECT host, max(cpu) FROM readings GROUP BY 1',
    'SELECT host, max(taken) FILTER (WHERE cpu = 1) FROM readings GROUP BY 1',
    'SELECT host, max(taken) FROM readings GROUP BY ROLLUP (1)',
    'SELECT DISTINCT ON (host) id FROM readings ORDER BY host, id DESC',
    'SELECT DISTINCT host, cpu FROM readings',
    'SELECT DISTINCT host FROM readings WHERE random() < 2',
    'SELECT DISTINCT host, count(*) OVER () FROM readings');

-- Rescans, generic plans, an argument that fails, and a serializable transaction.
SELECT pg_temp.skips(400,
    'SELECT g, l.* FROM generate_series(0, 900, 300) g, LATERAL (SELECT host, max(taken) FROM readings WHERE taken < g GROUP BY 1) l',
    'SELECT g, (SELECT DISTINCT ON (host) taken FROM readings WHERE host > g ORDER BY host, taken DESC LIMIT 1) FROM generate_series(0, 12) g',
    'SELECT DISTINCT host FROM readings WHERE id > 0 OR taken = 1 / (SELECT 0)');
SET plan_cache_mode = force_generic_plan;
PREPARE latest(int, int) AS SELECT DISTINCT ON (host) host, taken FROM readings WHERE taken <= $1 ORDER BY host, taken DESC LIMIT $2;
SELECT pg_temp.skip(100, format('EXECUTE latest(%s, 6)', at),
                    format('SELECT DISTINCT ON (host) host, taken FROM readings WHERE taken <= %s ORDER BY host, taken DESC LIMIT 6', at))
FROM unnest('{-1, 0, 450}'::int[]) at;
SET zonemap.enable_locator = off;
SELECT pg_temp.skips(0, 'SELECT DISTINCT ON (host) host, taken FROM readings ORDER BY host, taken DESC');
RESET zonemap.enable_locator;
RESET plan_cache_mode;
BEGIN ISOLATION LEVEL SERIALIZABLE;
SELECT pg_temp.skips(100, 'SELECT host, min(taken), max(taken) FROM readings WHERE taken < 500 GROUP BY 1');
COMMIT;

-- A policy hides each host's last rows, and a function that is not leakproof must not see them.
CREATE ROLE regress_skip_reader;
GRANT SELECT ON readings TO regress_skip_reader;
ALTER TABLE readings ENABLE ROW LEVEL SECURITY;
CREATE POLICY early ON readings USING (id + 0 < 25900);
CREATE FUNCTION pg_temp.is_shown(id int) RETURNS boolean LANGUAGE plpgsql STABLE COST 0.001 AS $$
BEGIN
    ASSERT id < 25900;
    RETURN true;
END $$;
SET ROLE regress_skip_reader;
SELECT pg_temp.skips(250, 'SELECT host, max(taken) FROM readings WHERE pg_temp.is_shown(id) AND host > 4 GROUP BY 1');
RESET ROLE;
DROP OWNED BY regress_skip_reader;
DROP ROLE regress_skip_reader;

-- Rows that are dead, were never committed or have moved, and then their stale runs.
CREATE TEMP VIEW ends AS SELECT host, min(taken), max(taken) FROM readings GROUP BY 1;
DELETE FROM readings WHERE taken > 990 OR (host = 6 AND taken < 40);
UPDATE readings SET host = 20 WHERE host = 1 AND taken < 5;
BEGIN;
INSERT INTO readings VALUES (2, 5000), (30, 1);
SELECT pg_temp.skips(400, 'TABLE ends');
ROLLBACK;
SELECT pg_temp.skips(400, 'TABLE ends', 'TABLE ends');
VACUUM readings;
SELECT pg_temp.skips(100, 'TABLE ends');

-- It gives up if the matching rows are hard to find, or the groups far more than was thought.
SELECT pg_temp.skips(0, 'SELECT DISTINCT ON (host) host, taken FROM readings WHERE id + 0 < 50 ORDER BY host, taken DESC');
UPDATE readings SET host = id WHERE id % 3 = 0;
SELECT pg_temp.skips(0, 'TABLE ends', 'SELECT DISTINCT host FROM readings',
                     'SELECT DISTINCT ON (host) host, taken FROM readings ORDER BY host, taken DESC');
ANALYZE readings;
SELECT pg_temp.skips(0, 'SELECT DISTINCT host FROM readings');

-- Three key columns, the first of them text.  Two sites differ only beyond what the locator keeps.
-- Equal numbers can be spelled differently.
CREATE TEMP TABLE samples (site varchar, sensor numeric, at int, pad char(200) DEFAULT '');
INSERT INTO samples
SELECT CASE WHEN g % 2000 = 0 THEN repeat('long', 65) || g % 3 ELSE (ARRAY['a', 'B', 'ab', ''])[1 + g % 4] END, round(g % 3, g % 5), g
FROM generate_series(1, 20000) g;
CREATE INDEX samples_ix ON samples USING zonemap (site, sensor, at) WITH (rollups = off);
VACUUM ANALYZE samples;
SELECT pg_temp.skips(150,
    'SELECT DISTINCT site FROM samples ORDER BY 1',
    'SELECT DISTINCT ON (site, sensor) site, at FROM samples ORDER BY site, sensor DESC, at DESC',
    'SELECT DISTINCT ON (site) site, at FROM samples ORDER BY site, sensor DESC, at DESC',
    'SELECT DISTINCT ON (site) site, at FROM samples ORDER BY site DESC, sensor, at LIMIT 2',
    'SELECT DISTINCT ON (sensor) at FROM samples WHERE site = ''ab'' ORDER BY sensor, at DESC',
    'SELECT site, min(at), max(at) FROM samples WHERE at < 15000 GROUP BY 1',
    'SELECT count(DISTINCT sensor) FROM samples');

-- An enum, whose order the locator does not keep, under a key that folds.
CREATE TYPE pg_temp.level AS ENUM ('low', 'high');
ALTER TYPE pg_temp.level ADD VALUE 'middle' BEFORE 'high';
CREATE TEMP TABLE alarms (level pg_temp.level, at int, is_open bool, pad char(200) DEFAULT '');
INSERT INTO alarms SELECT (enum_range(NULL::pg_temp.level))[1 + g % 3], g, g % 10 > 0 FROM generate_series(1, 9000) g;
CREATE INDEX alarms_ix ON alarms USING zonemap_unique (level, at);
VACUUM ANALYZE alarms;
SELECT pg_temp.skips(20, 'SELECT DISTINCT ON (level) level, at FROM alarms ORDER BY level, at DESC LIMIT 2');

-- A partial index, whose pages have other rows too.
DROP INDEX alarms_ix;
CREATE INDEX alarms_ix ON alarms USING zonemap (level, at) WHERE is_open;
SELECT pg_temp.skips(20, 'SELECT level, max(at) FROM alarms WHERE is_open AND at <= 5000 GROUP BY 1',
                     'SELECT level, max(at) FROM alarms GROUP BY 1');

-- Partitions, of which one has its columns in another order and one has no index; and inheritance.
CREATE TEMP TABLE logs (host int, at int, pad char(200) DEFAULT '') PARTITION BY RANGE (at);
CREATE TEMP TABLE logs_1 PARTITION OF logs FOR VALUES FROM (0) TO (6000);
CREATE TEMP TABLE logs_2 (pad char(200), at int, host int);
ALTER TABLE logs ATTACH PARTITION logs_2 FOR VALUES FROM (6000) TO (12000);
CREATE TEMP TABLE logs_3 PARTITION OF logs DEFAULT;
INSERT INTO logs SELECT g % 5 + g / 6000, g FROM generate_series(1, 12010) g;
CREATE INDEX ON logs_1 USING zonemap (host, at) WITH (rollups = off);
CREATE INDEX ON logs_2 USING zonemap (host, at) WITH (rollups = off);
VACUUM ANALYZE logs;
SELECT pg_temp.skips(60,
    'SELECT DISTINCT ON (host) host, at + 1 FROM logs ORDER BY host, at DESC',
    'SELECT DISTINCT ON (host) host, at FROM logs ORDER BY host DESC, at LIMIT 4',
    'SELECT DISTINCT ON (host) host, at FROM logs WHERE at > (SELECT 7000) ORDER BY host, at',
    'SELECT host, min(at), max(at) FROM logs GROUP BY 1',
    'SELECT DISTINCT host FROM logs');
ALTER TABLE logs DETACH PARTITION logs_1;
ALTER TABLE logs DETACH PARTITION logs_2;
ALTER TABLE logs_2 INHERIT logs_1;
SELECT pg_temp.skips(60, 'SELECT DISTINCT ON (host) host, at + 1 FROM logs_1 ORDER BY host, at DESC');

-- Groups that lie in one leaf take one descent between them.
CREATE TEMP TABLE lots AS SELECT g / 300 AS lot, repeat('p', 200) AS pad FROM generate_series(0, 11999) g;
CREATE INDEX ON lots USING zonemap (lot) WITH (rollups = off);
ANALYZE lots;
SELECT format('%s rows from %s page of the locator', (n->'Actual Rows')::float, n->'Locator Pages Read')
FROM plan_nodes('SELECT DISTINCT ON (lot) * FROM lots') n WHERE n->>'Custom Plan Provider' = 'Zonemap Skip Scan';
