-- The locator: which indexes have one, and that lookups by it read few pages.
\pset tuples_only on
\pset format unaligned
SET jit = off;

-- Checks a query every way, and says what found its pages and whether they were few.
CREATE FUNCTION pg_temp.found(rel text, most int, VARIADIC conds text[]) RETURNS SETOF text
SET enable_seqscan = off SET enable_bitmapscan = off LANGUAGE sql AS $$
    SELECT format('%s; by %s; %s', split_part(checked, ';', 1), n->>'Found By',
                  CASE WHEN (n->'Heap Pages Read')::int <= most THEN 'few pages' ELSE 'many pages' END)
    FROM unnest(conds) cond, conditions(rel, cond) checked
    LEFT JOIN LATERAL plan_nodes(format('SELECT ctid FROM %s WHERE %s', rel, cond)) n ON n ? 'Found By'
$$;

-- Which columns make the key.
CREATE TYPE pg_temp.mood AS ENUM ('sad', 'fine');
CREATE TEMP TABLE keyed (n int, id uuid, word text, list int[], words text[], net inet, lexemes tsvector, m pg_temp.mood, doc json);
CREATE FUNCTION pg_temp.key_of(definition text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    key text;
BEGIN
    EXECUTE 'CREATE INDEX keyed_ix ON keyed USING zonemap ' || definition;
    SELECT coalesce(nullif(key_columns::text, '{}'), 'no locator') INTO key FROM zonemap_locator('keyed_ix');
    DROP INDEX keyed_ix;
    RETURN definition || ': ' || key;
END $$;
SELECT pg_temp.key_of(definition) FROM unnest(ARRAY[
    '(id)', '(n, word, m)', '(lower(word), n)', '(n) INCLUDE (id, doc)', '(list, n)', '(n, lexemes, id)',
    '(id) WITH (locator = off)', '(id) WITH (pages_per_range = 16)', '(id uuid_bloom_ops, n)',
    '(id) WITH (pages_per_range = 16, locator = on)', '(id uuid_bloom_ops) WITH (locator = on)',
    '(net, words, n)', '(lexemes, n)', '(lexemes) WITH (locator = off)']) definition;

-- Values in no order.  Half are indexed by the build, half by inserts.
CREATE FUNCTION pg_temp.scatter(type text, value text) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    fill constant text := format('INSERT INTO scattered SELECT CASE WHEN g %% 5000 > 0 THEN (%s)::%s END '
                                 'FROM generate_series($1, $2) g, mod(g * 7919, 10007) x', value, type);
    at constant text := format('SELECT quote_literal((%s)::%s) FROM unnest(ARRAY[$1]) x', value, type);
    low text;
    high text;
BEGIN
    DROP TABLE IF EXISTS scattered;
    EXECUTE format('CREATE TEMP TABLE scattered (v %s) WITH (fillfactor = 20)', type);
    EXECUTE fill USING 1, 5000;
    CREATE INDEX scattered_ix ON scattered USING zonemap (v);
    EXECUTE fill USING 5001, 10000;
    PERFORM zonemap_verify('scattered_ix');
    EXECUTE at INTO low USING 7000;
    EXECUTE at INTO high USING 7003;
    RETURN QUERY SELECT type || ': ' || string_agg(regexp_replace(f, '.*: ', ''), ' | ')
                 FROM pg_temp.found('scattered', 12, 'v = ' || low, format('v IN (%s, %s)', low, high),
                                    format('v BETWEEN %s AND %s', low, high), 'v IS NULL') f;
END $$;
SET client_min_messages = warning;
SELECT pg_temp.scatter(type, value) FROM (VALUES
    ('int2', 'x'), ('int8', 'x - 7001'), ('float4', 'x - 7001'), ('float8', 'x / 3.0'), ('oid', 'x'),
    ('numeric', '(x - 7001) / 7.0'), ('money', 'x'), ('date', $$date '2000-01-01' + x$$),
    ('timestamptz', 'to_timestamp(x)'), ('time', $$time '00:00' + x * interval '1 s'$$),
    ('interval', $$x * interval '1 hour'$$), ('uuid', $$lpad(to_hex(x), 32, 'a')$$),
    ('macaddr', $$lpad(to_hex(x), 12, '0')$$), ('bytea', 'int4send(x)'), ('int4[]', 'ARRAY[x / 100, x]'),
    ('text', $$repeat('long prefix ', 5) || 10000 + x$$), ('char(9)', '10000 + x'), ('name', '10000 + x'),
    ('inet', $$'10.0.0.0'::inet + x$$), ('cidr', $$set_masklen('2001:db8::'::inet + x * 8, 125)$$)
) v(type, value);
RESET client_min_messages;

-- Equal values that are written differently find each other.
CREATE TEMP TABLE equals AS
SELECT x::float8 AS f, x::numeric AS num, x::text::char(8) AS c, x * interval '1 day' AS i, repeat('x', 100) AS pad
FROM generate_series(1, 6000) g, mod(g * 7919, 10007) x;
INSERT INTO equals VALUES ('-0', 0.5000, 'ab', '-24 hours'), ('-NaN', 'NaN', NULL, '-1 month');
CREATE INDEX ON equals USING zonemap (f);
CREATE INDEX ON equals USING zonemap (num);
CREATE INDEX ON equals USING zonemap (c);
CREATE INDEX ON equals USING zonemap (i);
SELECT pg_temp.found('equals', 4, 'f = 0', $$f = 'NaN'$$, 'f = 7919::float4', 'num = 0.5', 'num = 7919.00',
                     $$num = 'NaN'$$, $$c = 'ab   '$$, $$i = '-1 day'$$, $$i = '-30 days'$$);

-- Several columns, expressions, prefixes, and the zones' knowledge of another column.
CREATE TEMP TABLE visits (n int, tenant int, ts timestamptz, name text, pad text DEFAULT repeat('x', 80));
CREATE INDEX visits_tenant ON visits USING zonemap (tenant, ts) INCLUDE (n);
CREATE INDEX visits_name ON visits USING zonemap (lower(name)) WHERE tenant > 0;
INSERT INTO visits SELECT g, nullif(g * 7 % 200, 199), to_timestamp(g), upper(md5(g::text)) FROM generate_series(1, 20000) g;
ANALYZE visits;
SELECT pg_temp.found('visits', 8,
    'tenant = 7 AND ts = to_timestamp(201)', 'tenant = 7::int8 AND ts > to_timestamp(19500)',
    'tenant IN (7, 8) AND ts < to_timestamp(300)', 'tenant IS NULL AND ts < to_timestamp(300)',
    'tenant = 7',
    '(tenant = 7 AND ts < to_timestamp(300)) OR (tenant = 9 AND ts > to_timestamp(19700))',
    $$lower(name) = md5('77') AND tenant > 0$$, $$lower(name) LIKE 'e4da%' AND tenant > 0$$,
    'ts = to_timestamp(201)');
SELECT 'a key and an included column: ' || (n->>'Found By') || ', under 10 of its 30 pages: ' || ((n->'Heap Pages Read')::int < 10)
FROM plan_nodes('SELECT * FROM visits WHERE tenant = 7 AND ts < to_timestamp(6000) AND n NOT BETWEEN 500 AND 5500') n
WHERE n ? 'Found By';

-- The planner takes it for joins and for generic plans, with no help.
CREATE TEMP TABLE wanted AS SELECT md5((g * 300)::text) AS name FROM generate_series(1, 20) g;
ANALYZE wanted;
SELECT 'join: ' || split_part(planned(query), ';', 1) || ', by ' || (n->>'Found By') || ' in ' || (n->>'Actual Loops') || ' loops'
FROM format('SELECT n FROM wanted w JOIN visits v ON lower(v.name) = w.name AND tenant > 0') query, plan_nodes(query) n
WHERE n ? 'Found By';
SET plan_cache_mode = force_generic_plan;
PREPARE visit(int, timestamptz) AS SELECT n FROM visits WHERE tenant = $1 AND ts = $2;
SELECT 'generic plan: by ' || (n->>'Found By') || ', rows ' || (n->'Actual Rows')::numeric::int
FROM plan_nodes('EXECUTE visit(7, to_timestamp(201))') n WHERE n ? 'Found By';
RESET plan_cache_mode;

-- Keys that were random UUIDs and became ordered ones.  A lookup reads at most three
-- times the pages that a B-tree's does.  The table is built in parallel, and searched so.
CREATE FUNCTION pg_temp.key(n int) RETURNS uuid LANGUAGE sql IMMUTABLE
RETURN (CASE WHEN n <= 10000 THEN md5(n::text) ELSE '01ba60' || lpad(to_hex(n * 100), 6, '0') || left(md5(n::text), 20) END)::uuid;
CREATE TABLE rekeyed WITH (parallel_workers = 2) AS
SELECT pg_temp.key(g) AS id, g AS n, repeat('u', 60) AS pad FROM generate_series(1, 40000) g;
CREATE FUNCTION pg_temp.most_pages() RETURNS int LANGUAGE sql AS $$
    SELECT max((n->'Shared Hit Blocks')::int + (n->'Shared Read Blocks')::int)
    FROM generate_series(7, 40000, 499) g, plan_nodes(format('SELECT n FROM rekeyed WHERE id = %L', pg_temp.key(g))) n
$$;
CREATE INDEX rekeyed_btree ON rekeyed (id);
VACUUM ANALYZE rekeyed;
SELECT pg_temp.most_pages() AS btree_pages, pg_relation_size('rekeyed_btree') AS btree_bytes \gset
DROP INDEX rekeyed_btree;
CREATE INDEX rekeyed_ix ON rekeyed USING zonemap (id);
SELECT zonemap_verify('rekeyed_ix');
SELECT 'within three times the pages: ' || (pg_temp.most_pages() <= 3 * :btree_pages),
       'under an eighth of the size: ' || (pg_relation_size('rekeyed_ix') < :btree_bytes / 8);
BEGIN;
SET LOCAL parallel_setup_cost = 0;
SET LOCAL parallel_tuple_cost = 0;
SET LOCAL min_parallel_index_scan_size = 0;
SET LOCAL enable_seqscan = off;
SET LOCAL enable_bitmapscan = off;
SELECT 'in parallel: ' || split_part(planned(query), ';', 1) || ', by ' || (n->>'Found By')
FROM format($$SELECT n FROM rekeyed WHERE id BETWEEN %L AND %L AND md5(pad) <> ''$$, rpad('a', 32, '0'), rpad('a08', 32, '0')) query,
     plan_nodes(query) n
WHERE (n->'Parallel Aware')::bool;
COMMIT;
DROP TABLE rekeyed;

-- pages_per_lookup trades speed for size.  Eight writers' rows alternate here.
CREATE TEMP TABLE pooled AS
SELECT g AS n, repeat('x', 100) AS pad FROM generate_series(0, 39999) g ORDER BY g / 464, g % 8, g;
CREATE INDEX pooled_1 ON pooled USING zonemap (n) WITH (pages_per_lookup = 1);
CREATE INDEX pooled_16 ON pooled USING zonemap (n) WITH (pages_per_lookup = 16);
SELECT 'a tenth of the runs: ' || (loose.runs < tight.runs / 10),
       'more pages a lookup: ' || (loose.pages_per_lookup > tight.pages_per_lookup)
FROM zonemap_locator('pooled_1') tight, zonemap_locator('pooled_16') loose;

-- Most rows of an ordered load write no WAL to the index.
CREATE TABLE loaded (id uuid, ts timestamptz, pad text);
CREATE FUNCTION pg_temp.records_of_load() RETURNS int LANGUAGE plpgsql AS $$
DECLARE
    plan jsonb;
BEGIN
    EXPLAIN (ANALYZE, WAL, FORMAT JSON)
    INSERT INTO loaded SELECT pg_temp.key(g), to_timestamp(g), repeat('x', 50) FROM generate_series(20001, 60000) g INTO plan;
    RETURN plan->0->'Plan'->'WAL Records';
END $$;
SELECT pg_temp.records_of_load() AS unindexed \gset
TRUNCATE loaded;
CREATE INDEX loaded_ix ON loaded USING zonemap (id) INCLUDE (ts);
SELECT 'under a record for every third row: ' || (pg_temp.records_of_load() - :unindexed < 40000 / 3);
SELECT zonemap_verify('loaded_ix');
DROP TABLE loaded;

-- A build loads its runs some thousands at a time. Here one such batch ends among the runs of a common key, and a late page's
-- run goes across that key. With the second key, that run is also the first that a leaf has no room for.
CREATE FUNCTION pg_temp.built_around(common int) RETURNS text SET max_parallel_maintenance_workers = 0 LANGUAGE plpgsql AS $$
DECLARE
    result text;
BEGIN
    CREATE TEMP TABLE around (k int) WITH (fillfactor = 10);
    INSERT INTO around SELECT CASE WHEN g % 20 = 0 THEN common ELSE g END FROM generate_series(1, 264000) g;
    CREATE INDEX around_map ON around USING zonemap (k) WITH (locator = on);
    PERFORM zonemap_verify('around_map');
    result := by_node(format('SELECT k FROM around WHERE k >= %s ORDER BY k LIMIT 14000', common));
    DROP TABLE around;
    RETURN split_part(result, ' read', 1);
END $$;
SELECT pg_temp.built_around(common) FROM unnest(ARRAY[263000, 246691]) common;
