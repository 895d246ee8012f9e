-- Equality on a stripe's strings goes by their bytes, but only where those decide it.
-- Every answer is checked against a sequential scan.
\pset tuples_only on
\pset format unaligned
SET jit = off;
SET enable_seqscan = off;
SET enable_bitmapscan = off;
SET zonemap.enable_rollups = off;

CREATE COLLATION pg_temp.caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false);
CREATE TEMP TABLE strings (
    n int, plain text, collated text COLLATE "und-x-icu", caseless text COLLATE pg_temp.caseless,
    padded bpchar, label name, bytes bytea, bits varbit);
INSERT INTO strings SELECT n, s, s, s, s, s, s::bytea, (ARRAY[B'1', B'10', B'100'])[1 + n % 3]
FROM generate_series(0, 5999) n, LATERAL (SELECT (ARRAY['a', 'A', 'a ', 'ab', '', NULL])[1 + n % 6]) v(s);
VACUUM ANALYZE strings;
CREATE INDEX ON strings USING zonemap (n) INCLUDE (plain, collated, caseless, padded, label, bytes, bits);

-- A list of over 16 strings is searched by the column's order instead.
SELECT answer(q), (node->'Pages From Stripes')::int > 0 AS stored, node->'Heap Pages Read', left(test, 30)
FROM (SELECT format(form, col, (SELECT string_agg(quote_literal(g), ', ') FROM generate_series(1, 16) g))
      FROM unnest('{plain, collated, caseless, padded, label, bytes}'::text[]) col,
           unnest(ARRAY[$$%s = 'a'$$, $$%s IN ('', 'ab', 'b')$$, $$%s <> 'a'$$, $$%s IN ('a ', %s)$$]) form
      UNION ALL SELECT $$bits = B'10'$$) t(test),
     format('SELECT count(*), sum(n) FROM strings WHERE %s', test) q, plan_nodes(q) node
WHERE node ? 'Pages From Stripes' AND planned(q) IS NOT NULL
ORDER BY test COLLATE "C";
DROP TABLE strings;
