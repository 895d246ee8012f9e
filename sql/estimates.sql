-- What the planner learns from a zonemap, and what it keeps of its own statistics.
\pset tuples_only on
\pset format unaligned
SET TimeZone = 'UTC';

CREATE FUNCTION expected(figure text, query text) RETURNS float8 LANGUAGE plpgsql AS $$
DECLARE
    plan jsonb;
BEGIN
    EXECUTE 'EXPLAIN (FORMAT JSON) ' || query INTO plan;
    RETURN plan->0->'Plan'->figure;
END $$;
CREATE FUNCTION expected_rows(query text) RETURNS float8 LANGUAGE sql AS $$ SELECT expected('Plan Rows', query) $$;

-- Three tables get rows at both ends after their ANALYZE. The one with no index shows what there is to gain.
CREATE TABLE with_none (at timestamptz, n int, v int8) WITH (autovacuum_enabled = off);
INSERT INTO with_none SELECT timestamptz '2026-01-01' + g * interval '1 min', g, g FROM generate_series(1, 20000) g;
CREATE TABLE with_btree WITH (autovacuum_enabled = off) AS TABLE with_none;
CREATE TABLE parent (LIKE with_none) PARTITION BY HASH (v);
CREATE TABLE with_zonemap PARTITION OF parent FOR VALUES WITH (MODULUS 1, REMAINDER 0) WITH (autovacuum_enabled = off);
INSERT INTO parent TABLE with_none;
CREATE INDEX ON with_btree (at);
CREATE INDEX ON with_btree ((n * 2));
CREATE INDEX ON with_btree (v);
CREATE INDEX ON with_zonemap USING zonemap (at, (n * 2)) INCLUDE (v) WITH (pages_per_zone = 1);
CREATE STATISTICS doubled ON (n * 2) FROM with_none;
ANALYZE with_none, with_btree, with_zonemap;
SELECT format($$INSERT INTO %s SELECT timestamptz '2026-01-01' + g * interval '1 min', g, g
                FROM (SELECT generate_series(-2000, 0) UNION ALL SELECT generate_series(20001, 22000)) s(g)$$, name)
FROM unnest(ARRAY['with_none', 'with_btree', 'with_zonemap']) name \gexec

CREATE FUNCTION compared(condition text, name text = 'with_zonemap') RETURNS text LANGUAGE sql AS $$
    SELECT CASE WHEN ours BETWEEN 0.9 * btree AND 1.1 * btree THEN 'as with a B-tree'
                WHEN ours = unaided THEN 'as with no index' ELSE ours || ', not ' || btree END
           || CASE WHEN btree > 5 * unaided THEN ', where that matters: ' ELSE ': ' END || condition
    FROM expected_rows(format('SELECT FROM %s WHERE %s', name, condition)) ours,
         expected_rows('SELECT FROM with_btree WHERE ' || condition) btree,
         expected_rows('SELECT FROM with_none WHERE ' || condition) unaided
$$;
SELECT compared(condition) FROM unnest(ARRAY[
    $$at > '2026-01-15'$$, $$'2026-01-15'::date <= at$$, $$at < '2025-12-31 20:00'$$,
    $$at >= '2026-01-15' AND at < '2026-01-16'$$, 'n * 2 > 40500', 'v > 20100', 'v > 10000', 'v > 99999']) condition;
SELECT compared('v > 20100', 'parent');

-- The bounds tell of rows, so they are kept from whoever may not read them all.
CREATE ROLE regress_zm_guest;
GRANT SELECT ON with_none, with_btree, parent TO regress_zm_guest;
GRANT SELECT (at, v) ON with_zonemap TO regress_zm_guest;
SET ROLE regress_zm_guest;
SELECT compared('v > 20100', 'parent');
SELECT compared('v > 20100');
RESET ROLE;
ALTER TABLE parent ENABLE ROW LEVEL SECURITY;
CREATE POLICY everything ON parent USING (n IS NOT NULL);
SET ROLE regress_zm_guest;
SELECT compared('v > 20100', 'parent');
RESET ROLE;

-- Extended statistics on expressions say how many groups there are.
CREATE TABLE residues AS SELECT g % 13 AS a, g % 17 AS b, g % 19 AS c FROM generate_series(1, 1000) g;
CREATE STATISTICS shifted (ndistinct) ON (a + 1), (b + 100), (2 * c) FROM residues;
CREATE INDEX ON residues USING zonemap (a, b, c);
VACUUM ANALYZE residues;
SELECT expected_rows('SELECT count(*) FROM residues GROUP BY a + 1, b + 100, 2 * c');

-- A B-tree that fetches a few of the same pages' rows keeps its queries, although core prices it higher.
CREATE TABLE samples AS SELECT g / 100 AS at, g % 100 AS host, CASE WHEN g % 20 = 0 THEN g END AS rare, repeat('x', 75) AS pad
FROM generate_series(0, 99999) g;
CREATE TABLE hosts AS SELECT g AS id, 'h' || g AS name FROM generate_series(0, 99) g;
CREATE INDEX samples_by_host ON samples (host, at);
CREATE INDEX samples_rare ON samples (at) WHERE rare IS NOT NULL;
CREATE INDEX samples_map ON samples USING zonemap (at);
VACUUM ANALYZE samples, hosts;
SELECT (SELECT string_agg(n->>'Index Name', ', ') FROM plan_nodes('SELECT pad FROM samples WHERE at BETWEEN 100 AND 200 AND ' || condition) n)
       || ': ' || condition
FROM unnest(ARRAY['rare IS NOT NULL', 'at = 150 AND host = 7', $$host IN (SELECT id FROM hosts WHERE name = 'h9')$$,
                  $$host IN (SELECT id FROM hosts WHERE name > 'h2')$$, 'true', 'at = 150']) condition;

-- Stray rows widen every inner entry. The planner samples few leaves, but still knows that a fifth of the table is no short scan.
CREATE TEMP TABLE strayed WITH (fillfactor = 10) AS
SELECT CASE WHEN g % 150 = 0 THEN g * 7919 % 30001 ELSE g END AS n, repeat('x', 60) AS pad FROM generate_series(1, 30000) g;
CREATE INDEX ON strayed USING zonemap (n) WITH (pages_per_zone = 1, locator = off);
VACUUM ANALYZE strayed;
SELECT low, expected('Total Cost', query) > 0.15 * expected('Total Cost', 'TABLE strayed') AS is_dear, split_part(planned(query), ' read', 1)
FROM unnest(ARRAY[500, 6500, 17500, 23500]) low, format('SELECT * FROM strayed WHERE n BETWEEN %s AND %s', low, low + 6000) query;

DROP TABLE with_none, with_btree, parent, residues, samples, hosts;
DROP FUNCTION expected, expected_rows, compared;
DROP ROLE regress_zm_guest;
