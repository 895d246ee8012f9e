-- The types that have keys, at the ends of their ranges.
SET TimeZone = 'UTC';

-- Each value fills about a zone, so that a wrong order shows as lost rows.
CREATE FUNCTION pg_temp.load(type text, vals text[]) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    DROP TABLE IF EXISTS t;
    EXECUTE format('CREATE TEMP TABLE t (v %s) WITH (fillfactor = 10)', type);
    EXECUTE format('INSERT INTO t SELECT x::%s FROM unnest($1) x, generate_series(1, 30) ORDER BY 1', type) USING vals;
    CREATE INDEX t_ix ON t USING zonemap (v) WITH (pages_per_zone = 1);
    EXECUTE format('INSERT INTO t SELECT x::%s FROM unnest($1 || NULL::text) x, generate_series(1, 50) ORDER BY 1 DESC', type) USING vals;
    PERFORM zonemap_verify('t_ix');
END $$;
SET client_min_messages = warning;

SELECT pg_temp.load(type, vals), comparisons('t', 'v', type, vals),
       (SELECT string_agg(c, E'\n') FROM conditions('t', 'v IS NULL', 'v IS NOT NULL',
            format('v IN (%L, NULL, %L, %1$L)', vals[1], vals[cardinality(vals)])) c) AS conditions
FROM (VALUES
    ('"char"', '{"", a, "\\177", "\\200", "\\377"}'::text[]),
    ('int2', '{-32768, -1, 0, 1, 32767}'),
    ('int4', '{-2147483648, -1, 0, 1, 2147483647}'),
    ('int8', '{-9223372036854775808, -1, 0, 1, 9223372036854775807}'),
    ('oid', '{0, 1, 2147483647, 2147483648, 4294967295}'),
    ('float4', '{-Infinity, -3.4e38, -1e-45, -0, 0, 1e-45, 0.1, Infinity, NaN}'),
    ('float8', '{-Infinity, -1e308, -5e-324, -0, 0, 5e-324, 0.1, Infinity, NaN}'),
    ('date', '{-infinity, 4714-11-24 BC, 1999-12-31, 2000-01-01, 5874897-12-31, infinity}'),
    ('time', '{00:00, 00:00:00.000001, 12:00, 24:00}'),
    ('timestamp', '{-infinity, 4714-11-24 BC, 2000-01-01, 294276-12-31 23:59:59.999999, infinity}'),
    ('timestamptz', '{-infinity, 4714-11-24 BC, 2000-01-01, 294276-12-31 23:59:59.999999, infinity}'),
    ('money', '{-92233720368547758.08, -1, 0, 92233720368547758.07}'),
    ('pg_lsn', '{0/0, 0/FFFFFFFF, 7FFFFFFF/FFFFFFFF, 80000000/0, FFFFFFFF/FFFFFFFF}'),
    ('xid8', '{3, 9223372036854775807, 9223372036854775808}'),
    ('tid', '{"(0,0)", "(0,65535)", "(1,1)", "(65536,1)", "(4294967295,65535)"}'),
    ('macaddr', '{00:00:00:00:00:00, 7f:ff:ff:ff:ff:ff, 80:00:00:00:00:00, 80:00:00:80:00:00, ff:ff:ff:ff:ff:ff}'),
    ('macaddr8', '{00:00:00:00:00:00:00:00, 7f:ff:ff:ff:ff:ff:ff:ff, 80:00:00:00:00:00:00:00, ff:ff:ff:ff:ff:ff:ff:ff}'),
    ('uuid', '{00000000-0000-0000-0000-000000000000, 01000000-0000-0000-7fff-ffffffffffff,
               01000000-0000-0000-8000-000000000000, 01000000-0000-0000-ffff-ffffffffffff,
               01000000-0000-0001-0000-000000000000, 7fffffff-ffff-ffff-ffff-ffffffffffff,
               80000000-0000-0000-0000-000000000000, ffffffff-ffff-ffff-ffff-ffffffffffff}')
) c(type, vals) \gx (format=unaligned fieldsep=': ')

-- Across widths, with values that the column's type cannot hold.
SELECT pg_temp.load('int2', '{-32768, -1, 0, 32767}');
SELECT comparisons('t', 'v', 'int8', '{-9223372036854775808, -32769, -32768, 32767, 65535, 4294967296}');
SELECT comparisons('t', 'v', 'int4', '{-32769, -1, 65536}');
SELECT conditions('t', 'v = ANY (''{65535, 0, 4294967296}''::int8[])', 'v < ANY (''{-1, 0}''::int8[])',
                  'v > ALL (''{-1, 0}''::int4[])', 'v NOT IN (0, -1)', 'v NOT IN (0, NULL)',
                  'v = ANY (''{}''::int2[])', 'v <> ALL (''{}''::int2[])', 'v = ANY (''{{0, 5}, {7, -1}}''::int2[])');
SELECT pg_temp.load('int8', '{-4294967296, -1, 0, 4294967295}');
SELECT comparisons('t', 'v', 'int2', '{-32768, -1, 0, 32767}');
SELECT pg_temp.load('float4', '{-0, 0.1, 3.4e38, Infinity, NaN}');
SELECT comparisons('t', 'v', 'float8', '{0, 1e-300, 0.1, 0.10000000149011612, 1e300, NaN}');
SELECT pg_temp.load('float8', '{0, 0.1, 0.10000000149011612, 1e300, NaN}');
SELECT comparisons('t', 'v', 'float4', '{-0, 0.1, Infinity, NaN}');

-- Every NaN is the same, whatever its sign.
INSERT INTO t SELECT -'NaN'::float8 FROM generate_series(1, 50);
SELECT conditions('t', 'v = ''NaN''', 'v > ''Infinity''', 'v < 0');

-- A flag is tested in many ways.
SELECT pg_temp.load('bool', '{f, t}');
SELECT cond, by_node('SELECT ctid FROM t WHERE ' || cond)
FROM unnest('{v < true, v <= false, v > false, true <= v, "v IN (true, NULL)"}'::text[]) cond;
SELECT cond, by_node('SELECT ctid FROM t WHERE ' || cond)
FROM unnest('{v, NOT v, v IS TRUE, v IS NOT TRUE, v IS FALSE, v IS NOT FALSE, v IS UNKNOWN, v IS NOT UNKNOWN}'::text[]) cond;
