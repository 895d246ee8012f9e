-- Containment and overlap for ranges, networks and boxes.
SET timezone = 'UTC';
SET datestyle = 'ISO';

CREATE TEMP TABLE stays (n int, during tstzrange, rooms int4multirange, price numrange, address inet,
                         area box, place point) WITH (fillfactor = 20);
INSERT INTO stays
SELECT n, tstzrange(at, at + n % 5 * interval '1 min', '[]'), int4multirange(int4range(n, n + 2), int4range(n + 4, n + 6)),
       numrange(n / 4.0, n / 4.0 + 1), set_masklen('10.0.0.0'::inet + n * 16, 28 + n % 5),
       box(point(n, n / 10), point(n + 2, n / 10 + 1)), point(n, -n)
FROM generate_series(1, 4000) n, LATERAL (SELECT timestamptz '2024-01-01' + n * interval '1 min') t(at);

-- With no class named, each type gets one for containment.  Such wide entries make a tree of three levels.
CREATE INDEX stays_map ON stays USING zonemap (during, rooms, price, address, area, place) INCLUDE (n)
    WITH (pages_per_zone = 1);
VACUUM ANALYZE stays;
SELECT zonemap_verify('stays_map');
SELECT key, value->'extents' AS extents FROM zonemap_zones('stays_map'), jsonb_each(fields) WHERE zone = 1 ORDER BY 1;

SELECT prunes('stays', 3,
    $$during @> timestamptz '2024-01-02 00:00:30'$$, $$timestamptz '2024-01-02' <@ during$$,
    $$during && tstzrange '[2024-01-02, 2024-01-02 00:10)'$$, $$during <@ tstzrange '[2024-01-02, 2024-01-02 00:10)'$$,
    $$during << tstzrange '[2024-01-01 00:09,)'$$, $$during >> tstzrange '(, 2024-01-03 18:30)'$$,
    $$during &< tstzrange '(, 2024-01-01 00:09)'$$, $$during &> tstzrange '[2024-01-03 18:30,)'$$,
    $$during -|- tstzrange '[2024-01-01, 2024-01-02)'$$, $$during = tstzrange '[2024-01-02, 2024-01-02]'$$,
    $$during && tstzmultirange '{[2024-01-02, 2024-01-02 00:01), [2024-01-02 00:05, 2024-01-02 00:06)}'$$,
    $$during && tstzrange 'empty'$$, $$during <@ tstzrange 'empty'$$,
    'rooms @> 777', $$rooms && int4range '[50, 52)'$$, $$rooms <@ int4multirange '{[50, 60)}'$$,
    'price @> 500.1', $$price <@ numrange '[7, 9]'$$,
    $$address <<= '10.0.40.0/24'$$, $$address << '10.0.40.0/24'$$, $$address >>= '10.0.40.0'$$,
    $$address >> '10.0.40.0'$$, $$address && '10.0.40.0/25'$$, $$address && '::/0'$$, $$address < '10.0.1.0'$$,
    $$area @> point '(901, 90.5)'$$, $$area && box '(900, 0), (903, 999)'$$, $$area <@ box '(0, 50), (9999, 51)'$$,
    $$area |>> box '(0, 0), (1, 398)'$$, $$area ~= box '(900, 90), (902, 91)'$$,
    $$place <@ box '(10, 0), (20, -99)'$$, $$place <@ circle '<(700, -700), 5>'$$, $$place ~= point '(5, -5)'$$,
    $$place <<| point '(0, -3990)'$$);
SELECT conditions('stays',
    $$NOT during << tstzrange '[2024-01-03 18:30,)'$$,
    $$address <<= '10.0.40.0/24' OR rooms @> 3000$$,
    $$address <<= ANY ('{10.0.40.0/24, 10.0.90.0/24}')$$,
    $$during @> (SELECT NULL::timestamptz)$$);

-- A zone that lies wholly inside the condition counts from its summary.
SET zonemap.enable_rollups = off;
SELECT cond, by_node('SELECT count(*), sum(n) FROM stays WHERE ' || cond) FROM unnest(ARRAY[
    $$during && tstzrange '[2024-01-02, 2024-01-03)'$$, $$during @> tstzrange 'empty'$$, $$rooms <@ int4range '[50, 3000)'$$,
    $$price >> numrange '[1, 500]'$$, $$address << '10.0.0.0/17'$$, $$area <@ box '(0, 0), (2000, 999)'$$,
    $$place >> point '(1000, 0)'$$]) cond;
RESET zonemap.enable_rollups;

-- The planner takes the index by itself, for a lookup and for the inner side of a join.
SELECT planned($$SELECT n FROM stays WHERE during @> timestamptz '2024-01-02 00:00:30'$$);
SELECT planned($$SELECT n FROM (VALUES (inet '10.0.40.0/26'), ('10.0.90.0/26')) v(net) JOIN stays ON address <<= net$$);

-- An insert widens a zone, and VACUUM narrows it again.
INSERT INTO stays (during, address, area) VALUES ('(,)', '::1', '(NaN, 0), (1, 1)'), ('empty', NULL, NULL);
SELECT key, value->'extents' AS extents FROM zonemap_zones('stays_map'), jsonb_each(fields)
WHERE zone = (SELECT (ctid::text::point)[0] FROM stays WHERE address = '::1') AND key IN ('during', 'address', 'area') ORDER BY 1;
SELECT conditions('stays', $$during @> timestamptz '1999-01-01'$$, $$during <@ tstzrange 'empty'$$, $$address <<= '::/0'$$);
DELETE FROM stays WHERE n IS NULL;
VACUUM (INDEX_CLEANUP on) stays;
SELECT conditions('stays', $$during @> timestamptz '1999-01-01'$$, $$during <@ tstzrange 'empty'$$, $$address <<= '::/0'$$);

-- BRIN's class names, and included columns.
DROP INDEX stays_map;
CREATE INDEX stays_map ON stays USING zonemap (during range_inclusion_ops, rooms multirange_inclusion_ops,
    address inet_inclusion_ops, area box_inclusion_ops, place point_inclusion_ops) WITH (pages_per_range = 1);
SELECT prunes('stays', 3, $$during @> timestamptz '2024-01-02'$$, 'rooms @> 777', $$address <<= '10.0.40.0/24'$$,
    $$address = '10.0.40.0/28'$$, $$area @> point '(901, 90.5)'$$, $$place ~= point '(5, -5)'$$);
SELECT error_of($$SELECT brin_summarize_new_values('stays_map')$$);
DROP INDEX stays_map;
CREATE INDEX stays_map ON stays USING zonemap (n) INCLUDE (during, area) WITH (pages_per_zone = 1);
SELECT prunes('stays', 3, $$during @> timestamptz '2024-01-02'$$, $$area @> point '(901, 90.5)'$$);
SELECT column_name, operator_class FROM zonemap_advise('stays') WHERE column_name IN ('during', 'area');

-- Values that are stored out of line.
CREATE TEMP TABLE slots (n int, free int4multirange);
ALTER TABLE slots ALTER free SET STORAGE external;
CREATE INDEX slots_map ON slots USING zonemap (free) WITH (pages_per_zone = 1);
INSERT INTO slots SELECT n, range_agg(int4range(n * 5000 + i * 2, n * 5000 + i * 2 + 1))
FROM generate_series(1, 200) n, generate_series(1, 400) i GROUP BY n ORDER BY n;
DELETE FROM slots WHERE n % 7 = 0;
VACUUM (INDEX_CLEANUP on) slots;
SELECT zonemap_verify('slots_map');
SELECT conditions('slots', 'free @> 5002', 'free @> 5003', 'free @> 1000002', 'free @> 2000000');

-- An index that has no room for extents does without them.
SELECT format('CREATE TEMP TABLE crowded (%s); CREATE INDEX crowded_map ON crowded USING zonemap (%s) WITH (locator = off)',
              string_agg('c' || n || ' inet', ', '), string_agg('c' || n, ', ')) AS statements
FROM generate_series(1, 20) n \gset
:statements;
INSERT INTO crowded (c1) VALUES ('10.0.0.1');
SELECT fields->'c1' FROM zonemap_zones('crowded_map');
SELECT conditions('crowded', $$c1 <<= '10.0.0.0/8'$$);
