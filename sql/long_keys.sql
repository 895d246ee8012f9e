-- Keys of a zonemap_unique around and past the length of a normalized key, whose end is then a hash.
\pset tuples_only on
\pset format unaligned
SET jit = off;

-- Checks queries on the column k of "long_keys" against a sequential scan.  Some of the keys serve
-- as their constants.  Says how many queries the locator served, and what the worst lookup read.
CREATE FUNCTION pg_temp.check_keys(type text, forms text[]) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    r record;
    query text;
    located int := 0;
    worst int := 0;
BEGIN
    PERFORM zonemap_verify('long_keys_key');
    FOR r IN SELECT format('%L::%s', k, type) AS low, format('%L::%s', high, type) AS high, n,
                    quote_literal(left(k::text, -2) || '%') AS prefix
             FROM (SELECT k, n, lead(k, 7, k) OVER (ORDER BY k, n) AS high, row_number() OVER (ORDER BY k, n) AS place
                   FROM long_keys) s WHERE place % 97 = 1
    LOOP
        FOREACH query IN ARRAY forms LOOP
            query := format('SELECT k, n FROM long_keys ' || query, r.low, r.high, r.n, r.prefix);
            IF answer(query) <> sequential_answer(query) THEN
                RAISE 'wrong answer to %', query;
            END IF;
            located := located + (SELECT count(*) FROM plan_nodes(query) p WHERE p->>'Found By' = 'locator');
        END LOOP;
        query := format('SELECT k, n FROM long_keys ' || forms[1], r.low, r.high, r.n);
        PERFORM by_bitmap(query);
        worst := greatest(worst, (SELECT sum((p->'Heap Pages Read')::int) FROM plan_nodes(query) p));
    END LOOP;
    RETURN format('the locator served %s; a lookup reads %s pages', CASE WHEN located >= 20 THEN 'many' ELSE located::text END,
                  CASE WHEN worst BETWEEN 1 AND 15 THEN 'few' ELSE worst::text END);
END $$;

-- Fills "long_keys" in no order.  The expression makes a key of a length "len" and a number "x".
CREATE FUNCTION pg_temp.load_keys(type text, expression text, lengths int[], key text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    DROP TABLE IF EXISTS long_keys;
    EXECUTE format('CREATE TEMP TABLE long_keys (k %s, n int,
        CONSTRAINT long_keys_key EXCLUDE USING zonemap_unique (%s)) WITH (fillfactor = 20)', type, key);
    EXECUTE format('INSERT INTO long_keys SELECT %s, x FROM unnest($1) len, generate_series(101, 200) x
        ORDER BY md5(len || '' '' || x)', expression) USING lengths;
    ANALYZE long_keys;
END $$;

SET client_min_messages = warning;
SET enable_seqscan = off;
SET enable_bitmapscan = off;
CREATE TEMP TABLE cases AS
SELECT type, expression, lengths::int[], key, ARRAY[lookup,
    'WHERE k IN (%1$s, %2$s)', 'WHERE k BETWEEN %1$s AND %2$s', 'WHERE k > %1$s AND k < %2$s',
    'WHERE k >= %1$s ORDER BY k, n LIMIT 5', 'WHERE k < %2$s ORDER BY k DESC, n DESC LIMIT 5'] || more::text[] AS forms
FROM (VALUES
    ('text', $$repeat('a', len) || x$$, '{234,236,237,238,242,243,244,245,400}', 'k WITH =', 'WHERE k = %1$s',
     '{WHERE k LIKE %4$s}'),
    ('bytea', $$decode(repeat('00', len), 'hex') || int2send(x::int2)$$, '{117,118,119,120,121,122,123,124,200}', 'k WITH =',
     'WHERE k = %1$s', '{}'),
    ('numeric', $$('0.' || repeat('7', len) || x)::numeric * (x % 2 * 2 - 1)$$, '{464,468,472,476,480,484,488,492,700}',
     'k WITH =', 'WHERE k = %1$s', '{}'),
    ('int[]', $$array_fill(7, ARRAY[len]) || x$$, '{44,45,46,47,48,49,50,51,90}', 'k WITH =', 'WHERE k = %1$s', '{}'),
    ('text', $$repeat('a', len)$$, '{228,230,234,236,237,238,244,245,400}', 'k WITH =, n WITH =',
     'WHERE k = %1$s AND n = %3$s',
     '{"WHERE k = %1$s", "WHERE k = %1$s AND n > %3$s", "WHERE k IN (%1$s, %2$s) AND n IN (%3$s, 150)",
       "WHERE k = %1$s ORDER BY n LIMIT 5", "WHERE k = %1$s AND n < %3$s ORDER BY n DESC LIMIT 5",
       "WHERE (k, n) > (%1$s, %3$s) ORDER BY k, n LIMIT 5", "WHERE k LIKE %4$s"}')
) v(type, expression, lengths, key, lookup, more);

SELECT format('SELECT %L, pg_temp.load_keys(%L, %L, %L, %L)', type || ' (' || key || ')', type, expression, lengths, key),
       format($$SELECT 'inserted: ' || %s$$, checked),
       $$INSERT INTO long_keys TABLE long_keys ON CONFLICT DO NOTHING RETURNING 'a duplicate'$$,
       'REINDEX TABLE long_keys',
       format($$SELECT 'built: ' || %s$$, checked),
       'DELETE FROM long_keys WHERE n % 5 = 0',
       'VACUUM long_keys',
       format($$SELECT 'vacuumed: ' || %s$$, checked),
       $$INSERT INTO long_keys TABLE long_keys ON CONFLICT DO NOTHING RETURNING 'a duplicate'$$
FROM cases, format('pg_temp.check_keys(%L, %L)', type, forms) checked \set ECHO none \gexec

-- A folded key starts with a whole one: where b is NULL the key has 241 bytes, and one hash in 256 starts with its last.
CREATE TEMP TABLE folded (a text COLLATE "C", b text COLLATE "C");
CREATE TEMP VIEW folded_rows AS SELECT repeat('x', 237), CASE WHEN g % 5 <> 0 THEN md5(g::text) END FROM generate_series(1, 60000) g;
ALTER TABLE folded ADD CONSTRAINT folded_key EXCLUDE USING zonemap_unique (a WITH =, b WITH =) WITH (pages_per_lookup = 32);
INSERT INTO folded TABLE folded_rows;
SELECT 'inserted', zonemap_verify('folded_key');
REINDEX INDEX folded_key;
SELECT 'built', zonemap_verify('folded_key');
INSERT INTO folded SELECT * FROM folded WHERE b IS NOT NULL ON CONFLICT DO NOTHING RETURNING 'a duplicate';
