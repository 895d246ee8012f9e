-- Summaries that are made a column at a time, and those that inserts leave loose.
\pset tuples_only on
\pset format unaligned

-- Plain columns are taken straight from the tuples, and an expression sends each row through a
-- slot.  Both must give the same summaries, with NULLs, repeated strings, compressed values,
-- and a column that the older tuples lack.
CREATE TEMP TABLE mixed (k text COLLATE "C", n int, d numeric, u uuid, c char(4) COLLATE "C");
INSERT INTO mixed
SELECT CASE WHEN g % 700 = 0 THEN repeat('z', 5000) WHEN g % 11 > 0 THEN 'a' || g * 7 % 13 || 'b' || g / 300 || 'c' END,
       nullif(g * 37 % 1000, 0), nullif(g % 9, 0) / 4.0, md5(g::text)::uuid, repeat('x', g % 3)
FROM generate_series(1, 1500) g;
ALTER TABLE mixed ADD late bigint DEFAULT 42;
INSERT INTO mixed SELECT k, n, d, u, c, n FROM mixed;
SET client_min_messages = warning;
CREATE INDEX by_columns ON mixed USING zonemap (k, n, d, u, c, late) WITH (pages_per_zone = 2);
CREATE INDEX by_rows ON mixed USING zonemap (k, n, d, u, c, late, (n + 1)) WITH (pages_per_zone = 2);
RESET client_min_messages;
VACUUM mixed;
SELECT 'the summaries agree: ' || bool_and(a.state = 'sealed' AND a.fields = b.fields - 'expr')
FROM zonemap_zones('by_columns') a JOIN zonemap_zones('by_rows') b USING (zone);
SELECT zonemap_verify('by_columns');

-- A page's keys are grouped only roughly, yet strays at very different distances stay apart.
CREATE TEMP TABLE strays (v bigint);
INSERT INTO strays
SELECT CASE g % 200 WHEN 7 THEN 1000000 WHEN 9 THEN 1000000000 ELSE g * 37 % 100 END FROM generate_series(1, 2000) g;
CREATE INDEX ON strays USING zonemap (v) WITH (pages_per_zone = 1);
SELECT c || ': ' || by_zones('SELECT ctid FROM strays WHERE ' || c)
FROM unnest('{v = 500000, v = 500000000, v = 1000000}'::text[]) c;

-- Rising keys stretch the last zone's bounds for the next rows, even with a statement to each.
-- Scattered keys share one interval, a stray keeps its own, and sealing takes the excess away.
CREATE TEMP TABLE arrivals (v bigint, scattered int, late int);
CREATE INDEX arrivals_ix ON arrivals USING zonemap (v, scattered, late) WITH (pages_per_zone = 8);
CREATE TEMP TABLE history (fields jsonb);
DO $$
BEGIN
    FOR g IN 1..500 LOOP
        INSERT INTO arrivals VALUES (g * 10, hashint4(g) & 65535, CASE g WHEN 50 THEN -100000 ELSE g END);
        INSERT INTO history SELECT fields FROM zonemap_zones('arrivals_ix');
    END LOOP;
END $$;
SELECT '500 rows gave the zone ' || count(DISTINCT fields->'v'->'max') || ' upper bounds' FROM history;
SELECT 'intervals of the scattered keys: ' || (fields->'scattered'->>'intervals') FROM zonemap_zones('arrivals_ix');
SELECT by_zones('SELECT ctid FROM arrivals WHERE late = -50000');
SELECT zonemap_verify('arrivals_ix');
VACUUM arrivals;
SELECT 'sealed: ' || bounds(fields->'v') FROM zonemap_zones('arrivals_ix');
