-- Grouped and filtered aggregates from rollups.

SET TimeZone = 'UTC';
SET jit = off;
SET client_min_messages = warning;
\pset format unaligned
\pset tuples_only on

-- Fails unless the query gives a sequential scan's answer.  Says what the aggregate node used.
CREATE FUNCTION pg_temp.used(query text) RETURNS text
SET enable_seqscan = off SET enable_bitmapscan = off SET cpu_tuple_cost = 1 LANGUAGE plpgsql AS $$
BEGIN
    IF answer(query) <> sequential_answer(query) THEN
        RAISE 'wrong answer to %', query;
    END IF;
    RETURN (SELECT CASE WHEN count(*) = 0 THEN 'not by the node'
                        WHEN sum((n->'Rollups Used')::numeric) = 0 THEN 'no rollup'
                        ELSE sum((n->'Rollups Used')::numeric)::int || ' rolled up' ||
                             CASE WHEN sum((n->'Heap Pages Read')::numeric) > 0 THEN ', and the heap' ELSE '' END END
            FROM plan_nodes(query) n WHERE n->>'Custom Plan Provider' = 'Zonemap Aggregate');
END $$;

-- The same for a query with each of some parts in place of its %s.
CREATE FUNCTION pg_temp.each(query text, VARIADIC parts text[]) RETURNS SETOF text LANGUAGE sql AS $$
    SELECT part || ': ' || pg_temp.used(replace(query, '%s', part)) FROM unnest(parts) part
$$;

CREATE FUNCTION pg_temp.shapes(index regclass) RETURNS SETOF text LANGUAGE sql AS $$
    SELECT concat_ws(' ', count(*), state, 'by ' || time_unit, categories)
    FROM zonemap_rollups(index) GROUP BY state, time_unit, categories ORDER BY min(segment)
$$;

-- Four days in which New York's clocks go back.  One row in 500 is a day late.
CREATE TEMP TABLE orders (id int, ts timestamptz, status text, shop int, amount int);
INSERT INTO orders
SELECT g, CASE WHEN g % 2999 = 0 THEN NULL WHEN g = 5000 THEN 'infinity' WHEN g = 5001 THEN '-infinity'
               ELSE '2025-10-31'::timestamptz + (g - (g % 500 = 0)::int * 4320) * interval '20 s' END,
       (ARRAY['new', 'paid', 'refunded', NULL])[g % 7 % 4 + 1], g % 3, nullif(g % 1009, 5)
FROM generate_series(1, 17000) g;
CREATE INDEX orders_ix ON orders USING zonemap (ts) INCLUDE (status, shop, amount)
    WITH (stripes = off, pages_per_zone = 2, pages_per_rollup = 32);
VACUUM ANALYZE orders;
SELECT pg_temp.shapes('orders_ix');

-- Groups.
SELECT pg_temp.each('SELECT %s, count(*), count(amount), sum(amount), avg(amount) FROM orders GROUP BY %s',
    'status', 'shop, status', 'ts::date', 'date_trunc(''hour'', ts), status', 'date_trunc(''week'', ts), ts::date',
    'date_bin(''6 hours'', ts, ''2000-01-01''), shop', 'upper(status)', 'shop % 2, coalesce(status, ''none'') || shop',
    'date_trunc(''minute'', ts)', 'amount');

-- Conditions, in WHERE and in FILTER.  A limit in mid-hour leaves that hour to a second search.
CREATE TEMP TABLE tests AS SELECT ARRAY[
    'status = ''paid''', 'status <> ''refunded'' AND shop IN (0, 2)', 'status IS NULL OR shop > 1',
    'status LIKE ''re%''', 'length(status) = shop + 3', 'status IS DISTINCT FROM ''new''',
    'ts >= ''2025-11-01 14:00''', 'ts IS NULL OR shop = 1', 'ts < ''infinity'' AND ts > ''-infinity''',
    'ts::date = ''2025-11-01'' AND status = ''new''', 'ts::date >= ''2025-11-01'' AND upper(status) = ''NEW''',
    'ts >= ''2025-10-31 14:20''', 'ts BETWEEN ''2025-10-31 03:10'' AND ''2025-11-03 20:00'' AND shop = 1',
    'ts < ''2025-11-02 07:45'' OR status = ''paid''', 'amount >= 0', 'amount > 500', 'id % 2 = 0'] AS conds;
SELECT pg_temp.each('SELECT shop, count(*), sum(amount) FROM orders WHERE %s GROUP BY 1', VARIADIC conds) FROM tests;
SELECT pg_temp.each('SELECT shop, count(*), count(*) FILTER (WHERE %s), sum(amount) FILTER (WHERE %s),
                            max(amount) FILTER (WHERE NOT (%s)) FROM orders GROUP BY 1', VARIADIC conds) FROM tests;

-- Other aggregates, and HAVING.
SELECT pg_temp.each('SELECT shop, %s FROM orders GROUP BY 1',
    'min(amount), max(amount), min(ts), max(ts), count(ts)', 'count(status), sum(shop)', 'min(status)',
    'count(*) FILTER (WHERE false), sum(amount) FILTER (WHERE NULL), count(*) FILTER (WHERE true)');
SELECT pg_temp.each('SELECT status FROM orders GROUP BY 1 HAVING %s',
    'count(*) > 3000', 'sum(amount) FILTER (WHERE shop = 1) > 500000 OR status IS NULL');

-- A key with no column in it may also be an argument.
SELECT pg_temp.each('SELECT %s, status, count(*) FROM orders WHERE ts < %s GROUP BY 1, 2',
    'date_trunc(''day'', now() + interval ''100 years'')', '''2030-01-01''::timestamptz');

-- A cohort's value is not stored as its rows' are.
SELECT pg_temp.each('SELECT %s, count(*) FROM orders GROUP BY 1', 'pg_column_size(status)');

-- An expression sees no value that the other conditions rule out.
SELECT pg_temp.each('SELECT %s',
    '6 / shop, count(*) FROM orders WHERE shop <> 0 GROUP BY 1',
    '6 / shop, count(*) FROM orders WHERE shop * shop > 0 GROUP BY 1',
    'count(*) FILTER (WHERE 6 / shop = 3) FROM orders WHERE shop > 0',
    'count(*) FROM orders WHERE shop > 0 AND 6 / shop = 3');
SELECT error_of('SELECT 6 / shop, count(*) FROM orders GROUP BY 1');

-- A volatile one is evaluated for every row.
CREATE TEMP SEQUENCE calls;
CREATE FUNCTION pg_temp.counted(n int) RETURNS int LANGUAGE plpgsql
    AS $$ BEGIN PERFORM nextval('calls'); RETURN n; END $$;
SELECT count(*) FROM orders WHERE pg_temp.counted(shop) = 1;
SELECT count(*) FILTER (WHERE pg_temp.counted(shop) = 1) FROM orders;
SELECT count(*) FROM orders GROUP BY pg_temp.counted(shop) ORDER BY 1;
SELECT currval('calls') / 17000.0 = 3 AS once_for_each_row;

-- Rescans, with parameters in conditions, filters and keys.  Some of them fail, unreached.
SELECT pg_temp.each('SELECT o, s FROM (VALUES (1, ''new'', timestamptz ''2025-10-31 09:30'', ''UTC''),
    (0, ''paid'', ''2025-10-31 05:00'', ''Asia/Tokyo''), (2, NULL, ''2025-10-31 11:11'', ''America/New_York'')) o(n, v, t, z),
    LATERAL (SELECT %s OFFSET 0) s',
    'shop, count(*) FROM orders WHERE status = v AND ts > t GROUP BY 1',
    'count(*) FILTER (WHERE status = v), sum(amount) FILTER (WHERE ts > t AND shop IN (n, 7)) FROM orders',
    'date_trunc(''day'', ts, z), shop + n, count(*) FROM orders GROUP BY 1, 2',
    'count(*) FROM orders WHERE shop + n = 2',
    'n, status, count(*) FROM orders WHERE shop = n GROUP BY 1, 2',
    'status, count(*) FROM orders WHERE shop >= 0 OR shop = 2 / n GROUP BY 1',
    'count(*) FILTER (WHERE shop >= 0 OR shop = 2 / n), count(*) FILTER (WHERE status = ''new'') FROM orders');
SELECT pg_temp.each('SELECT shop, count(*) %s GROUP BY 1',
    'FROM orders WHERE status = (SELECT ''new'')', 'FILTER (WHERE status = (SELECT ''new'')) FROM orders');

-- One generic plan, with other values each time.
SET plan_cache_mode = force_generic_plan;
PREPARE report(timestamptz, text) AS
    SELECT shop, count(*), sum(amount) FILTER (WHERE status = $2) FROM orders WHERE ts >= $1 GROUP BY 1;
SELECT args, (SELECT max((n->>'Rollups Used')::int) FROM plan_nodes(format('EXECUTE report(%L, %L)', t, v)) n),
       answer(format('EXECUTE report(%L, %L)', t, v)) = sequential_answer(format(
           'SELECT shop, count(*), sum(amount) FILTER (WHERE status = %L) FROM orders WHERE ts >= %L GROUP BY 1', v, t))
FROM (VALUES ('2025-10-31', 'new'), ('2025-11-01 10:10', 'paid'), ('2025-11-01', NULL), (NULL, 'new')) args(t, v);
RESET plan_cache_mode;

-- More groups than work_mem holds.
SET work_mem = '64kB';
SELECT pg_temp.used('SELECT repeat(status, 20), shop, date_trunc(''hour'', ts), sum(amount) FROM orders GROUP BY 1, 2, 3');
RESET work_mem;

-- Row security.  The function fails if it sees the hidden shop.
CREATE ROLE regress_zm_tenant;
CREATE FUNCTION pg_temp.peek(shop int) RETURNS int IMMUTABLE COST 0.0001 LANGUAGE plpgsql
    AS $$ BEGIN ASSERT shop <> 0; RETURN shop; END $$;
CREATE FUNCTION pg_temp.peeks() RETURNS SETOF text LANGUAGE sql AS $$
    SELECT pg_temp.each('SELECT %s', 'status, count(*) FROM orders WHERE pg_temp.peek(shop) = 1 GROUP BY 1',
        'pg_temp.peek(shop), count(*) FROM orders GROUP BY 1', 'count(*) FILTER (WHERE pg_temp.peek(shop) = 1) FROM orders')
$$;
SET ROLE regress_zm_tenant;
SELECT error_of('SELECT zonemap_rollups(''orders_ix'')');
RESET ROLE;
GRANT SELECT (ts, status, shop) ON orders TO regress_zm_tenant;
SET ROLE regress_zm_tenant;
SELECT error_of('SELECT zonemap_rollups(''orders_ix'')');
RESET ROLE;
GRANT SELECT (amount) ON orders TO regress_zm_tenant;
SET ROLE regress_zm_tenant;
SELECT error_of('SELECT zonemap_rollups(''orders_ix'')');
RESET ROLE;
ALTER TABLE orders ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON orders USING (shop > 0);
SET ROLE regress_zm_tenant;
SELECT error_of('SELECT zonemap_rollups(''orders_ix'')');
SELECT pg_temp.peeks();
RESET ROLE;
ALTER POLICY own ON orders USING (shop::text ~ '[12]');
SET ROLE regress_zm_tenant;
SELECT pg_temp.peeks();
RESET ROLE;
ALTER POLICY own ON orders USING (id % 3 <> 0);
SET ROLE regress_zm_tenant;
SELECT pg_temp.peeks();
RESET ROLE;

-- A changed segment falls back alone, until VACUUM.
\set daily 'SELECT ts::date, status, count(*), sum(amount) FROM orders GROUP BY 1, 2'
DELETE FROM orders WHERE id = 6000;
SELECT pg_temp.shapes('orders_ix');
SELECT pg_temp.used(:'daily');
UPDATE orders SET status = 'lost' WHERE id = 10;
SELECT pg_temp.used(:'daily');
VACUUM (INDEX_CLEANUP on) orders;
SELECT pg_temp.used(:'daily');
SELECT zonemap_verify('orders_ix');

-- The setting and the options.
SET zonemap.enable_rollups = off;
SELECT pg_temp.used(:'daily');
RESET zonemap.enable_rollups;
ALTER INDEX orders_ix SET (pages_per_rollup = 63);
REINDEX INDEX orders_ix;
SELECT first_block, state FROM zonemap_rollups('orders_ix');
SELECT pg_temp.used(:'daily');
ALTER INDEX orders_ix SET (rollups = off);
REINDEX INDEX orders_ix;
SELECT count(*) FROM zonemap_rollups('orders_ix');
SELECT pg_temp.used(:'daily');
SELECT error_of(format('CREATE INDEX ON orders USING zonemap (ts) WITH (%s)', option))
FROM unnest('{rollups = maybe, pages_per_rollup = 0, pages_per_rollup = 131073, pages_per_rollup = many}'::text[]) option;
SELECT error_of('SELECT zonemap_rollups(''orders'')');
DROP TABLE orders;
DROP ROLE regress_zm_tenant;

-- Each type of time, in several zones.  Large cohorts are cut at quarters of an hour.
CREATE TEMP TABLE ticks (ts timestamptz, local timestamp, day date, even bool);
INSERT INTO ticks
SELECT ts, ts AT TIME ZONE 'UTC', (ts AT TIME ZONE 'UTC')::date, g % 2 = 0
FROM generate_series(0, 35999) g, LATERAL (SELECT '2025-11-01 17:00'::timestamptz + g * interval '2 s') t(ts);
CREATE INDEX ticks_ts ON ticks USING zonemap (ts, even) WITH (pages_per_zone = 2, pages_per_rollup = 64);
CREATE INDEX ticks_local ON ticks USING zonemap (local, even) WITH (pages_per_zone = 2, pages_per_rollup = 64);
CREATE INDEX ticks_day ON ticks USING zonemap (day, even) WITH (pages_per_zone = 2, pages_per_rollup = 64);
VACUUM ANALYZE ticks;
SELECT pg_temp.shapes(i) FROM unnest('{ticks_ts, ticks_local, ticks_day}'::regclass[]) i;
CREATE FUNCTION pg_temp.in_zone(zone text) RETURNS SETOF text SET TimeZone = 'UTC' LANGUAGE sql AS $$
    SELECT set_config('TimeZone', zone, true);
    SELECT zone || ', ' || pg_temp.each('SELECT %s, even, count(*) FROM ticks GROUP BY 1, 2', 'ts::date',
        'date_trunc(''hour'', ts)', 'date_trunc(''day'', local::timestamptz)', 'day', 'date_trunc(''month'', day)');
$$;
SELECT pg_temp.in_zone(z) FROM unnest('{America/New_York, America/St_Johns, Asia/Kolkata, Asia/Kathmandu}'::text[]) z;
SET TimeZone = 'America/St_Johns';
SELECT pg_temp.each('SELECT even, count(*) FROM ticks WHERE %s GROUP BY 1', 'ts::date = ''2025-11-01''',
    'ts >= date ''2025-11-02''', 'local > ''2025-11-01 18:07''', 'local < timestamptz ''2025-11-02 08:00''',
    'day = ''2025-11-02''', 'day < timestamp ''2025-11-01 12:34''');
SET TimeZone = 'UTC';
DROP TABLE ticks;

-- Each type of category, with NULLs.  "C" stands in for ICU on a server without it.
DO $$
BEGIN
    CREATE COLLATION pg_temp.czech (provider = icu, locale = 'cs');
    CREATE COLLATION pg_temp.caseless (provider = icu, locale = 'und-u-ks-level1', deterministic = false);
EXCEPTION WHEN feature_not_supported THEN
    CREATE COLLATION pg_temp.czech FROM "C";
    CREATE COLLATION pg_temp.caseless FROM "C";
END $$;
CREATE TYPE pg_temp.size AS ENUM ('small', 'large');
ALTER TYPE pg_temp.size ADD VALUE 'medium' BEFORE 'large';
CREATE DOMAIN pg_temp.label AS text CHECK (VALUE <> '');
CREATE DOMAIN pg_temp.grade AS int2 CHECK (VALUE > 0);
CREATE FUNCTION pg_temp.category(type text, VARIADIC vals text[]) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('CREATE TEMP TABLE %I (c %s, n int)', 'of ' || type, type);
    EXECUTE format('INSERT INTO %I SELECT $1[g %% (cardinality($1) + 1)]::%s, g FROM generate_series(1, 3000) g',
                   'of ' || type, type) USING vals;
    EXECUTE format('CREATE INDEX ON %I USING zonemap (c, n) WITH (pages_per_zone = 1, pages_per_rollup = 32)', 'of ' || type);
    RETURN vals[2];
END $$;
CREATE TEMP TABLE categories AS SELECT type, pg_temp.category(type, VARIADIC vals::text[]) AS val FROM (VALUES
    ('int2', '{-32768, 0, 32767}'), ('int4', '{-1, 0, 2147483647}'), ('int8', '{-9223372036854775808, 1, 9223372036854775807}'),
    ('bool', '{f, t}'), ('"char"', '{a, b, \\377}'), ('oid', '{0, 2147483648, 4294967295}'),
    ('pg_temp.size', '{small, medium, large}'),
    ('uuid', '{00000000000000000000000000000001, 00000000000000000000000000000002, ffffffffffffffffffffffffffffffff}'),
    ('text COLLATE pg_temp.czech', '{hrad, chata, cena, ""}'), ('text COLLATE pg_temp.caseless', '{a, B, b, A, c}'),
    ('varchar(9)', '{a, "a ", b}'), ('char(4)', '{a, b, "b ", cccc}'), ('name', '{a, b, ""}'),
    ('pg_temp.label', '{a, b, c}'), ('pg_temp.grade', '{1, 2, 3}')) v(type, vals);
SELECT 'VACUUM ANALYZE ' || string_agg(quote_ident('of ' || type), ', ') AS vacuum_them FROM categories \gset
:vacuum_them;
SELECT type, string_agg(DISTINCT pg_temp.used(format(query, 'of ' || type, val)), ', ')
FROM categories, unnest(ARRAY[
    'SELECT c = %2$L, count(*), sum(n) FROM %1$I GROUP BY c', 'SELECT c::text COLLATE "C", sum(n) FROM %I GROUP BY 1',
    'SELECT count(*), sum(n) FROM %I WHERE c = %L', 'SELECT count(*), sum(n) FROM %I WHERE c > %L OR c IS NULL',
    'SELECT sum(n) FILTER (WHERE c <= %2$L), count(c) FROM %1$I']) query
GROUP BY 1 ORDER BY type COLLATE "C";

-- A few hundred tenants need a larger segment.
CREATE TEMP TABLE usage (tenant int, units int);
INSERT INTO usage SELECT g % 300, g FROM generate_series(1, 40000) g;
CREATE INDEX usage_small ON usage USING zonemap (tenant, units) WITH (pages_per_rollup = 32);
CREATE INDEX usage_large ON usage USING zonemap (tenant, units) WITH (pages_per_rollup = 256);
VACUUM ANALYZE usage;
SELECT pg_temp.shapes(i) FROM unnest('{usage_small, usage_large}'::regclass[]) i;
SELECT pg_temp.each('SELECT tenant, sum(units) FROM usage WHERE %s GROUP BY 1', 'true', 'tenant < 200');

-- Sums.  A segment with a sum that overflows, or with a value in TOAST, is read.
CREATE TEMP TABLE bills (kind text, price numeric, odd numeric, huge numeric, long numeric, big int8, cash money, wait interval);
ALTER TABLE bills ALTER long SET STORAGE external;
INSERT INTO bills
SELECT 'k' || g % 3, round(g / 7.0, g % 3 * (g % 4)), CASE g WHEN 9 THEN 'NaN' WHEN 10 THEN 'Infinity' ELSE g::numeric END,
       CASE WHEN g < 20 THEN 9e37 ELSE -g END, CASE g WHEN 5 THEN repeat('7', 9000)::numeric ELSE g END,
       9223372036854775807 - g, g, make_interval(g % 5, 0, 0, g, 0, g)
FROM generate_series(1, 3000) g;
ALTER TABLE bills ADD region text DEFAULT 'north', ADD fee int DEFAULT 3;
INSERT INTO bills (kind, price, region, fee) SELECT 'k1', 1.50, 'south', g FROM generate_series(1, 300) g;
CREATE INDEX bills_ix ON bills USING zonemap (kind, region, (price * 2), (fee % 2 = 0))
    INCLUDE (price, odd, huge, long, big, cash, wait, fee) WITH (stripes = off, pages_per_zone = 1, pages_per_rollup = 16);
VACUUM ANALYZE bills;
SELECT pg_temp.shapes('bills_ix');
SELECT pg_temp.each('SELECT kind, %s FROM bills GROUP BY 1', 'sum(price), avg(price)', 'sum(odd), avg(odd)', 'sum(huge)',
    'sum(long)', 'count(long)', 'sum(big), avg(big)', 'sum(cash), max(cash)', 'sum(wait), avg(wait)', 'max(price)');

-- Indexed expressions, and columns that were added with a default.
SELECT pg_temp.each('SELECT %s', 'kind, sum(price * 2) FROM bills GROUP BY 1', 'fee % 2 = 0, count(*) FROM bills GROUP BY 1',
    'kind, count(*) FROM bills WHERE fee % 2 = 0 GROUP BY 1', 'kind, region, sum(fee), min(fee) FROM bills GROUP BY 1, 2');

-- A long value is no category, in its own segment.
ALTER TABLE bills ALTER kind SET STORAGE external;
INSERT INTO bills (kind) VALUES (repeat('k', 9000));
VACUUM (INDEX_CLEANUP on) bills;
SELECT pg_temp.used('SELECT kind, count(*) FROM bills GROUP BY 1');
SELECT zonemap_verify('bills_ix');

-- Partitions, whose columns are in different places.  One has no rollups.
CREATE TEMP TABLE parts (day date, kind text, n int) PARTITION BY RANGE (day);
CREATE TEMP TABLE parts_a PARTITION OF parts FOR VALUES FROM ('2025-01-01') TO ('2025-01-11');
CREATE TEMP TABLE parts_b (n int, kind text, day date);
ALTER TABLE parts ATTACH PARTITION parts_b FOR VALUES FROM ('2025-01-11') TO ('2025-01-21');
CREATE TEMP TABLE parts_c PARTITION OF parts DEFAULT;
INSERT INTO parts SELECT '2025-01-01'::date + g / 400, 'k' || g % 3, g FROM generate_series(0, 9999) g;
CREATE INDEX ON parts_c USING zonemap (day, kind, n) WITH (rollups = off);
CREATE INDEX ON parts USING zonemap (day, kind, n) WITH (pages_per_zone = 1, pages_per_rollup = 16);
VACUUM ANALYZE parts;
SELECT pg_temp.each('SELECT upper(kind), day, sum(n) FILTER (WHERE kind > ''k0'') FROM parts WHERE %s GROUP BY 1, 2',
    'true', 'day < ''2025-01-15''', 'day < (SELECT date ''2025-01-11'') AND kind <> ''k1''');

-- The extremes of floats, and groups of them.  The two zeros are equal, so either may be given.
CREATE TEMP TABLE gauges AS
SELECT g % 3 AS shop, (ARRAY['0', '-0', 'NaN'])[g % 3 + 1]::float8 AS level,
       CASE g WHEN 70 THEN 'NaN' WHEN 71 THEN '-Infinity' ELSE nullif(g % 101, 7) / 8.0 END::float4 AS reading
FROM generate_series(1, 17000) g;
CREATE INDEX ON gauges USING zonemap (shop) INCLUDE (level, reading) WITH (stripes = off, pages_per_zone = 2, pages_per_rollup = 32);
VACUUM gauges; -- from 16 on, this cuts off the unused pages of a bulk load
VACUUM ANALYZE gauges;
SELECT pg_temp.each('SELECT shop, %s FROM gauges GROUP BY shop', 'min(reading), max(reading)', 'abs(min(level)), abs(max(level))');
SELECT pg_temp.used('SELECT shop, level::text, count(*) FROM gauges GROUP BY 1, 2');
