-- Plans that trust the stored overlap notice writes that spoil it, with no ANALYZE.
\pset tuples_only on
\pset format unaligned

CREATE TEMP TABLE coded (n int, code text COLLATE "C") WITH (fillfactor = 80);
INSERT INTO coded SELECT n, 'ORD-' || lpad(n::text, 9, '0') FROM generate_series(1, 100000) n;
CREATE INDEX coded_ix ON coded USING zonemap (code) WITH (pages_per_zone = 2, locator = off);
CREATE TEMP TABLE wanted AS SELECT code FROM coded WHERE n % 2000 = 7;
VACUUM ANALYZE coded, wanted;
PREPARE cached AS SELECT n FROM wanted JOIN coded USING (code);
CREATE FUNCTION pg_temp.plans(moment text) RETURNS text LANGUAGE sql AS $$
    SELECT format('%s: a new plan gives %s, and the cached one %s', moment,
                  regexp_replace(planned('SELECT n FROM wanted JOIN coded USING (code)'), ' read .*', ''),
                  (SELECT coalesce(max(n->>'Custom Plan Provider'), 'no zonemap') FROM plan_nodes('EXECUTE cached') n))
$$;
SELECT pg_temp.plans('in order');

UPDATE coded SET code = code || '+' WHERE n % 200 = 0;
SELECT pg_temp.plans('after harmless updates');

BEGIN;
UPDATE coded SET code = 'VOID' WHERE n % 50 = 0;
ROLLBACK;
SELECT pg_temp.plans('after a stray value in each zone, rolled back');

VACUUM (INDEX_CLEANUP on) coded;
SELECT pg_temp.plans('after VACUUM');

INSERT INTO coded SELECT -n, 'ORD-' || lpad((n * 7919::int8 % 100000)::text, 9, '0') || '-' FROM generate_series(1, 60000) n;
SELECT pg_temp.plans('after appending scattered values');

-- A column that is indexed twice prunes by both, whichever comes first.
CREATE TEMP TABLE twice AS SELECT n, md5(n::text)::uuid AS token, lpad(n::text, 6, '0') COLLATE "C" AS s FROM generate_series(1, 30000) n;
SET client_min_messages = warning;
CREATE INDEX ON twice USING zonemap (token, token uuid_bloom_ops, n int4_bloom_ops, n, s text_bloom_ops, s)
    WITH (locator = off, pages_per_zone = 2);
VACUUM ANALYZE twice;
SELECT query || ': ' || planned(query) FROM unnest(ARRAY[
    $$SELECT n FROM twice WHERE token = md5('7')::uuid$$,
    $$SELECT n FROM twice WHERE token IN (md5('7')::uuid, md5('20000')::uuid)$$,
    'SELECT token FROM twice WHERE n = 7',
    'SELECT count(*), max(n) FROM twice WHERE n <= 20000',
    $$SELECT n FROM twice WHERE s LIKE '00012%'$$]) query;
