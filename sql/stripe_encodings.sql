-- Seeded random values of many types come back from stripes bit for bit.  zonemap_verify compares
-- their bytes with the heap's, after the build and again after VACUUM has carried them over.
\pset tuples_only on
\pset format unaligned
SET client_min_messages = warning;
SET jit = off;

CREATE TYPE pg_temp.mood AS ENUM ('low', 'even', 'high');
CREATE TYPE pg_temp.pair AS (a int, b text);
CREATE DOMAIN pg_temp.cents AS numeric(12, 2);

-- "r" is a random bigint, "n" the row's number, and "w" a number of bits that changes every few hundred rows.
CREATE TEMP TABLE samples (name text, expr text);
INSERT INTO samples VALUES
    ('bool', 'r > 0'), ('char', '(r % 127)::int::"char"'), ('int2', '(r % 32767)::int2'), ('int4', '(r >> 32)::int4'),
    ('int8 of every width', 'r >> (63 - w)'), ('int8 with strays', 'CASE WHEN r % 50 = 0 THEN r ELSE n END'),
    ('int8 at its ends', 'CASE WHEN r > 0 THEN 9223372036854775807 ELSE -9223372036854775807 - 1 END'),
    ('oid', '(r & 4294967295)::oid'), ('money', '(r >> 8)::money'), ('enum', '(enum_range(NULL::pg_temp.mood))[1 + abs(r % 3)]'),
    ('date', $$date '2000-01-01' + (r % 700000)::int$$), ('time', $$time '12:00' + r % 40000000000 * interval '1 us'$$),
    ('timestamptz in seconds', 'to_timestamp(1700000000 + n * 10 + r % 5)'),
    ('timestamp with infinities', $$CASE r % 40 WHEN 0 THEN 'infinity' WHEN 1 THEN '-infinity' ELSE timestamp '2026-01-01' + r % 9999 * interval '1 ms' END$$),
    ('float8 decimals', '(r % 1000000) / 100::float8'), ('float8 noise', 'sqrt(abs(r >> 1)::float8)'),
    ('float8 oddities', $$('{-0,0,NaN,Infinity,-Infinity,1.5,1e308,5e-324}'::float8[])[1 + abs(r % 8)]$$),
    ('float4 decimals', '((r % 10000) / 10::float8)::float4'), ('float4 oddities', $$('{-0,NaN,0.1,3e38}'::float4[])[1 + abs(r % 4)]$$),
    ('numeric of scale 0', '(r >> (63 - least(w, 48)))::numeric'), ('numeric of scale 2', '((r >> (63 - least(w, 30))) * 0.01)::pg_temp.cents'),
    ('numeric of scale 7', '((r >> (63 - least(w, 48))) * 0.0000001)::numeric(30, 7)'),
    ('numeric of scale 18', '(r % 100000 * 1e-18)::numeric(30, 18)'), ('numeric of round numbers', '(r % 100 * 10 ^ (n % 12))::int8::numeric'),
    ('numeric of mixed scales', 'round(abs(r % 3)::numeric, (n % 3)::int)'), ('numeric too large', 'r::numeric * r'),
    ('numeric with a NaN', $$CASE n WHEN 2000 THEN 'NaN' ELSE r % 100 * 0.5 END$$),
    ('text that repeats', $$repeat('é', abs(r % 20)::int)$$), ('text that does not', 'repeat(md5(r::text), 1 + abs(r % 6)::int)'),
    ('char(n)', 'abs(r % 500)::text::char(5)'), ('varchar', 'abs(r % 500)::varchar(9)'), ('name', '(r % 9)::text::name'),
    ('bytea', 'substr(sha256(int8send(r % 300)), 1, abs(r % 33)::int)'), ('bit varying', '(r % 64)::bit(11)::varbit'),
    ('uuid', 'md5((r % 700)::text)::uuid'), ('interval', 'make_interval((r % 3)::int, 0, 0, (r % 31)::int, secs => r % 7)'),
    ('timetz', $$('10:00+' || abs(r % 12))::timetz$$), ('macaddr', 'substr(md5(r::text), 1, 12)::macaddr'),
    ('inet', $$inet '10.0.0.0/8' + abs(r % 1000)$$), ('tid', $$format('(%s,1)', abs(r % 1000))::tid$$), ('point', 'point(r % 5, n % 3)'),
    ('array', 'ARRAY[r % 3, NULL, n % 2]'), ('array of text', 'ARRAY[(r % 9)::text]'), ('int2vector', $$(abs(r % 9) || ' 1')::int2vector$$),
    ('jsonb', $$jsonb_build_object('a', r % 50, 'b', 1.0)$$), ('json', 'to_json(r % 50)'), ('range', 'int8range(-abs(r % 9), n % 4)'),
    ('composite', 'ROW(r % 5, n % 2)::pg_temp.pair'), ('tsvector', $$to_tsvector('simple', 'a w' || r % 30)$$), ('only NULLs', 'NULL::text');

CREATE FUNCTION pg_temp.load(expr text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    DROP TABLE IF EXISTS t;
    EXECUTE format('CREATE TEMP TABLE t AS SELECT n AS k, %s AS v, CASE WHEN r %% 5 <> 0 AND n NOT BETWEEN 500 AND 1200 THEN %1$s END AS sparse
                    FROM generate_series(0::int8, 4000) n, hashint8extended(n, 1) r, least(n::int / 63, 63) w', expr);
    CREATE INDEX t_map ON t USING zonemap (k) INCLUDE (v, sparse) WITH (pages_per_zone = 1);
END $$;

CREATE TEMP TABLE t ();
CREATE TEMP TABLE results (name text, encodings text);
CREATE FUNCTION pg_temp.note(name text) RETURNS void LANGUAGE sql AS $$
    SELECT zonemap_verify('t_map'::text::regclass);
    INSERT INTO results
    SELECT name, string_agg(encoding || CASE WHEN current_pages < pages OR rows < (SELECT count(*) FROM t) THEN ' in part' ELSE '' END, ', ')
    FROM zonemap_stripes('t_map'::text::regclass) WHERE column_name <> 'k';
$$;

\set ECHO none
SELECT format('DO $do$ BEGIN PERFORM pg_temp.load(%L); END $do$', expr), 'VACUUM t',
       format('DO $$ BEGIN PERFORM pg_temp.note(%L); END $$', name),
       'DELETE FROM t WHERE k < 700 AND k % 2 = 1', 'VACUUM (INDEX_CLEANUP on) t',
       format('DO $$ BEGIN PERFORM pg_temp.note(%L); END $$', name)
FROM samples \gexec
\set ECHO all
SELECT name, string_agg(DISTINCT encodings, '; ') FROM results GROUP BY 1 ORDER BY name COLLATE "C";
