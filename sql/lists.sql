-- Arrays, which are ordered as array_cmp has it, and binary keys.
SET client_min_messages = warning;

-- NULL elements sort last; after the elements come length, dimensions and lower bounds.
SELECT load_values(type, vals), comparisons('t', 'v', type, vals)
FROM (VALUES
    ('int4[]', ARRAY['{}', '{-2147483648}', '{-1,5}', '{1}', '[0:1]={1,2}', '{1,2}', '[2:3]={1,2}', '{{1,2}}', '{{1},{2}}',
                     '{1,2,0}', '{1,2,NULL}', '{1,NULL}', '{1,NULL,0}', '{256}', '{NULL}', '{NULL,NULL}']),
    ('float8[]', ARRAY['{-Infinity}', '{-0,1}', '{0,2}', '{-0,3}', '{Infinity}', '{NaN,1}', '{NaN,NaN}', '{NULL}']),
    ('bool[]', ARRAY['{}', '{f}', '{f,t}', '{t}', '{t,NULL}', '{t,t,t,t,t,t,t,t,t,NULL}']),
    ('uuid[]', ARRAY['{00000000-0000-0000-7fff-ffffffffffff}', '{00000000-0000-0000-8000-000000000000}',
                     '{7fffffff-0000-0000-0000-000000000000}', '{80000000-0000-0000-0000-000000000000}']),
    ('macaddr[]', ARRAY['{00:00:00:00:00:01,7f:00:00:00:00:00}', '{00:00:00:00:00:01,80:00:00:00:00:00}', '{01:00:00:00:00:00}']),
    ('numeric[]', ARRAY['{}', '{-1}', '{1.0,2}', '{1.00,3}', '{1,NULL}', '{10}', '{Infinity}', '{NaN}'])
) c(type, vals);

SELECT load_values('int4[]', ARRAY['{}', '{0}', '[0:1]={1,2}', '{1,2}', '{{1,2}}', '{1,2,3}', '{1,NULL}', '{2}', '{3}', '{4}', '{NULL}']);
SELECT prunes('t', 10, 'v = ''{}''', 'v = ''{1,NULL}''', 'v = ''{NULL}''', 'v = ''{1,2,3}''', 'v IS NULL');
SELECT prunes('t', 20, 'v = ''{1,2}''', 'v = ''{{1,2}}''', 'v IN (''{0}'', ''{4}'', NULL)', 'v >= ''{2}'' AND v < ''{4}''');

-- An empty vector keeps its one dimension as an array, and so is not '{}'.
SELECT load_values('int2[]', '{"{}"}');
TRUNCATE t;
INSERT INTO t SELECT ''::int2vector::int2[] FROM generate_series(1, 50);
SELECT substring(c FROM '.* rows') AS found FROM conditions('t', 'v = ''{}''', 'v > ''{}''', 'v = ''''::int2vector::int2[]') c;

-- A vector's output function takes no other kind of array.
SELECT load_values('int2vector', '{"", 1, 1 2}');
SELECT min, max FROM zonemap_stats('t_ix');
SELECT count(*) > 0 AS a_zone_starts_at_the_empty_vector FROM zonemap_zones('t_ix') WHERE bounds(fields->'v') = ' .. 1';
SELECT comparisons('t', 'v', 'int2vector', '{"", 1, 1 2}');

-- A domain lets a list be an element, and so be sought among many.
CREATE DOMAIN pg_temp.point3 AS int[];
SELECT load_values('pg_temp.point3', ARRAY(SELECT ARRAY[7, n, -n]::text FROM generate_series(1, 12) n));
SELECT prunes('t', 16, 'v IN (''{7,2,-2}'', ''{7,11,-11}'', ''{7,11}'')');

-- A binary key is ordered as the uuid with the same bytes is.
CREATE TEMP TABLE keys (id uuid, bytes bytea, digest bytea);
INSERT INTO keys SELECT encode(substr(d, 1, 16), 'hex')::uuid, substr(d, 1, 16), d
FROM generate_series(1, 3000) n, sha256(int4send(n)) d ORDER BY d;
CREATE INDEX keys_ix ON keys USING zonemap (id, bytes, digest) WITH (pages_per_zone = 1);
SELECT count(*) > 30 AS over_30_zones,
       bool_and(replace(bounds(fields->'id'), '-', '') = replace(bounds(fields->'bytes'), '\x', '')) AS same_bounds
FROM zonemap_zones('keys_ix');
SELECT prunes('keys', 2, 'digest = sha256(int4send(77))', 'bytes BETWEEN ''\x7fc0'' AND ''\x8040''',
              'id BETWEEN ''7fc00000-0000-0000-0000-000000000000'' AND ''80400000-0000-0000-0000-000000000000''');

-- A lookup among a million lists reads at most 24 pages, of index and heap together.
CREATE UNLOGGED TABLE million (v bigint[]) WITH (autovacuum_enabled = off);
INSERT INTO million SELECT ARRAY[n / 10000, n / 100 % 100, n % 100] FROM generate_series(0, 999999) n;
CREATE INDEX ON million USING zonemap (v);
SELECT count(*) AS lookups, min(n->>'Custom Plan Provider') AS node, sum((n->'Actual Rows')::numeric)::int AS rows_found,
       max((n->'Shared Hit Blocks')::int + (n->'Shared Read Blocks')::int) <= 24 AS at_most_24_pages
FROM generate_series(0, 999999, 37037) k,
     plan_nodes(format('SELECT * FROM million WHERE v = %L', ARRAY[k / 10000, k / 100 % 100, k % 100])) n;
DROP TABLE million;
