-- Stray rows, refilled pages and unordered values.

CREATE TEMP TABLE churn (n int8, one int8, f float8, d date, id uuid);
CREATE INDEX churn_ix ON churn USING zonemap (n, one int8_minmax_ops (intervals = 1), f, d, id) WITH (locator = off);
CREATE FUNCTION pg_temp.add(first int, last int) RETURNS void LANGUAGE sql AS $$
    INSERT INTO churn
    SELECT g, g, g, '2000-01-01'::date + g, (lpad(to_hex(g), 12, '0') || '70008000000000000000')::uuid
    FROM generate_series(first, last) g
$$;
CREATE FUNCTION pg_temp.lookups(g int) RETURNS SETOF text LANGUAGE sql AS $$
    SELECT zonemap_verify('churn_ix');
    SELECT conditions('churn', 'n = ' || g, 'one = ' || g, 'f = ' || g, format('d = %L', '2000-01-01'::date + g),
                      format('id = %L', lpad(to_hex(g), 12, '0') || '70008000000000000000'),
                      format('n BETWEEN %s AND %s', g, g + 10))
$$;
SELECT pg_temp.add(1, 40000);

-- In ordered rows, a lookup reads one page of its zone.
SELECT n->'Exact Heap Blocks' AS exact_pages, n->'Lossy Heap Blocks' AS lossy_pages
FROM set_config('zonemap.enable', 'off', true), plan_nodes('SELECT * FROM churn WHERE n = 20000') n
WHERE n ? 'Lossy Heap Blocks';

-- Three rounds of refilling, with the extreme values of each type all over.
UPDATE churn SET f = 'NaN', d = 'infinity', id = 'ffffffff-ffff-ffff-ffff-ffffffffffff' WHERE n % 200 = 3;
UPDATE churn SET f = '-Infinity', d = '-infinity', id = '00000000-0000-0000-0000-000000000000' WHERE n % 200 = 5;
VACUUM churn;
SELECT command FROM generate_series(1, 3) round,
    unnest(ARRAY[format('DELETE FROM churn WHERE n <= 40000 AND n %% 50 = %s', round * 10), 'VACUUM churn',
                 format('SELECT pg_temp.add(%s, %s)', round * 100000, round * 100000 + 799)]) command \gexec
SELECT pg_temp.lookups(20001);
SELECT pg_temp.lookups(300400);
SELECT conditions('churn', 'n BETWEEN 50000 AND 90000', 'n IN (7, 70000, 200100)', $$f = 'NaN' AND n < 300$$);

-- VACUUM takes an interval away with its rows.
DELETE FROM churn WHERE n BETWEEN 200000 AND 299999;
VACUUM churn;
SELECT conditions('churn', 'n BETWEEN 200000 AND 299999');
SELECT pg_temp.lookups(100400);

-- Interval ends are rounded.  They must hold at any distance, in either direction
-- of arrival and with any number of intervals, and must not creep as rows arrive.
CREATE TEMP TABLE spread (up int8, down int8, far int8);
CREATE INDEX spread_ix ON spread USING zonemap
    (up, down, far, far int8_minmax_ops (intervals = 3), far int8_minmax_ops (intervals = 6))
    WITH (locator = off);
INSERT INTO spread
SELECT g * 1000003::int8, g * -1000003::int8, hashint8extended(g / 40, 0) >> (g / 200 % 64) FROM generate_series(1, 13000) g;
SELECT zonemap_verify('spread_ix');
SELECT col, count(*) FILTER (WHERE (n->'Lossy Heap Blocks')::int = 1) AS on_one_page, count(*) AS lookups
FROM set_config('zonemap.enable', 'off', true), (VALUES ('up', 1000003::int8), ('down', -1000003)) c(col, step),
     generate_series(1, 13000, 130) g, plan_nodes(format('SELECT * FROM spread WHERE %s = %s', col, g * step)) n
WHERE n ? 'Lossy Heap Blocks' GROUP BY 1 ORDER BY 1;

-- A zone too large for short counts.
CREATE TEMP TABLE narrow (n int);
INSERT INTO narrow SELECT NULL FROM generate_series(1, 70000);
VACUUM narrow;
CREATE INDEX narrow_ix ON narrow USING zonemap (n) WITH (pages_per_zone = 512);
SELECT rows, fields->'n'->'nulls' AS nulls, by_node('SELECT count(*), count(n) FROM narrow')
FROM zonemap_zones('narrow_ix');

-- Bloom filters, beside an ordered column.
CREATE TEMP TABLE scattered (n int, id uuid, i int8, t text, b bytea, f float4, num numeric, pad char(12));
INSERT INTO scattered
SELECT g, md5(g::text)::uuid, g * 7919::int8 % 30011, md5(g::text), decode(md5(g::text), 'hex'),
       g * 7919::int8 % 30011, g * 7919::int8 % 30011 / 10.0, left(md5(g::text), 8)
FROM generate_series(1, 20000) g;
CREATE INDEX scattered_ix ON scattered USING zonemap
    (n, id uuid_bloom_ops, i int8_bloom_ops, t text_bloom_ops, b bytea_bloom_ops, f float4_bloom_ops,
     num numeric_bloom_ops, pad bpchar_bloom_ops) WITH (pages_per_zone = 2);
INSERT INTO scattered VALUES (0, NULL, -1, '', '', '-0', 'NaN', 'x');
ANALYZE scattered;
SELECT conditions('scattered', $$id = md5('77')::uuid$$, $$id IN (md5('77')::uuid, md5('19000')::uuid)$$, 'id IS NULL',
                  'i = 7919::int2', 'i IN (7919, 7920, 7921)', 'i <> 7919', $$t = md5('5')$$, $$t = ''$$,
                  $$b = decode(md5('5'), 'hex')$$, 'f = 0', 'num = 791.90000', $$pad = 'x   '$$,
                  $$id = md5('77')::uuid AND n > 100$$, $$t LIKE 'e4da3b%'$$);
SELECT planned($$SELECT n FROM scattered WHERE id = md5('77')::uuid$$), zonemap_verify('scattered_ix');
SELECT column_name, min, overlap < 3 AS overlap_below_3 FROM zonemap_stats('scattered_ix') LIMIT 2;

-- BRIN's definitions, and what becomes of values that cannot be honored.
SELECT count(*) AS brin_classes_missing FROM pg_opclass b JOIN pg_am ON pg_am.oid = opcmethod AND amname = 'brin'
WHERE opcname !~ 'inclusion' AND NOT EXISTS (
    SELECT FROM pg_opclass z JOIN pg_am a ON a.oid = z.opcmethod AND a.amname = 'zonemap'
    WHERE (z.opcname, z.opcintype) = (b.opcname, b.opcintype));
CREATE INDEX multi_ix ON scattered USING zonemap
    (n int4_minmax_multi_ops (values_per_range = 16), i int8_minmax_multi_ops (values_per_range = 64),
     num numeric_minmax_multi_ops (values_per_range = 8));
SELECT fields->'n'->'intervals' AS intervals_of_n, fields->'i'->'intervals' AS intervals_of_i
FROM zonemap_zones('multi_ix') LIMIT 1;
CREATE INDEX loose_ix ON scattered USING zonemap (id uuid_bloom_ops (false_positive_rate = 0.1, n_distinct_per_range = 200));
SELECT fields->'id' AS summary_of_id FROM zonemap_zones('loose_ix') LIMIT 1;
CREATE INDEX ON scattered USING zonemap (id uuid_bloom_ops (n_distinct_per_range = -0.2)) WITH (pages_per_range = 128);
SELECT error_of('CREATE INDEX ON scattered USING zonemap (' || item || ')')
FROM unnest('{n int4_minmax_ops (intervals = 0), n int4_minmax_ops (intervals = 17),
              id uuid_bloom_ops (false_positive_rate = 0.5)}'::text[]) item;

-- A notice for a leading or a uuid column that will not prune, at CREATE INDEX only.
CREATE INDEX poor_ix ON scattered USING zonemap (i, n, f, id) WITH (locator = off);
REINDEX INDEX poor_ix;

CREATE TEMP TABLE advised (n int, gone int, id uuid, region int, flag bool, doc json, word text);
INSERT INTO advised SELECT g, 0, md5(g::text)::uuid, g / 8000, g % 2 = 0, '1', to_char(g, 'FM000000') FROM generate_series(1, 60000) g;
ALTER TABLE advised DROP gone;
SELECT column_name, pruning, round(share_read::numeric, 1) AS share_read, operator_class, statement
FROM zonemap_advise('advised');
SELECT statement FROM zonemap_advise('advised') WHERE operator_class IS NOT NULL \gexec
SELECT column_name, estimated_bytes::float8 / pg_relation_size(index) BETWEEN 0.7 AND 1.5 AS size_as_estimated
FROM zonemap_advise('advised'), to_regclass(format('advised_%s_idx', column_name)) index
WHERE operator_class IS NOT NULL;
TRUNCATE advised;
SELECT DISTINCT pruning FROM zonemap_advise('advised') ORDER BY 1;
SELECT error_of($$SELECT zonemap_advise('poor_ix')$$) AS of_an_index,
       error_of('SELECT zonemap_advise(1)') AS of_no_relation;
