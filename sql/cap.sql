-- A bound holds at most bound_bytes of a value.
SET client_min_messages = warning;

CREATE FUNCTION pg_temp.bounds_of(type text, class text, VARIADIC vals text[]) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    DROP TABLE IF EXISTS one;
    EXECUTE format('CREATE TEMP TABLE one (v %s)', type);
    EXECUTE format('CREATE INDEX one_ix ON one USING zonemap (v %s)', class);
    EXECUTE format('INSERT INTO one SELECT x::%s FROM unnest($1) x', type) USING vals;
    PERFORM zonemap_verify('one_ix');
    RETURN (SELECT bounds(fields->'v') FROM zonemap_zones('one_ix'));
END $$;

-- At the cap, and just over it.
SELECT v AS value, pg_temp.bounds_of('int8[]', '', v)
FROM unnest(ARRAY['{1,2,3,4,5,6,7,8}', '{1,2,3,4,5,6,7,NULL}', '{1,2,3,4,5,6,7,8,9}']) v;
SELECT type, v AS value, pg_temp.bounds_of(type, class || '_minmax_ops (bound_bytes = 8)', v)
FROM (VALUES
    ('int4[]', 'array', ARRAY['{1,2}', '{1,2,3}']),
    ('uuid[]', 'array', ARRAY['{}', '{00000000-0000-0000-0000-000000000001}']),
    ('text[] COLLATE "C"', 'array', ARRAY['{abc,def}', '{abc,defg}']),
    ('bytea', 'bytea', ARRAY['\x0102030405060708', '\x010203040506070809']),
    ('text COLLATE "C"', 'text', ARRAY['abcdefgh', 'abcdefghi', 'abcdefgé']),
    ('char(20) COLLATE "C"', 'bpchar', ARRAY['abcdefgh', 'abcdefghi']),
    ('name', 'name', ARRAY['abcdefgh', 'abcdefghi']),
    ('varbit', 'varbit', ARRAY[repeat('10', 32), repeat('10', 32) || '1']),
    ('numeric', 'numeric', ARRAY['123456789012', '1234567890123', '-0.1234567890123', '9999999999999']),
    ('inet', 'inet', ARRAY['10.1.2.3', '2001:db8::1'])
) c(type, class, vals), unnest(vals) v;
SELECT n AS value_length, length(b) AS length_of_bounds_as_text, b ~ 'cut' AS is_cut
FROM generate_series(256, 257) n, pg_temp.bounds_of('text COLLATE "C"', 'text_minmax_ops (bound_bytes = 256)', repeat('x', n)) b;
SELECT n AS value_length, length(b) AS length_of_bounds_as_text, b ~ 'cut' AS is_cut
FROM generate_series(256, 257) n,
     pg_temp.bounds_of('bool[]', 'array_minmax_ops (bound_bytes = 256)', array_fill(true, ARRAY[n])::text) b;
SELECT n AS bound_bytes, error_of(format('CREATE INDEX ON one USING zonemap (v array_minmax_ops (bound_bytes = %s))', n))
FROM unnest('{7, 257}'::int[]) n;

-- The greatest numerics cannot be rounded up.
SELECT pg_temp.bounds_of('numeric', '', repeat('9', 131072));

-- Unknown absorbs, whichever comes first.
SELECT pg_temp.bounds_of('inet', 'inet_minmax_ops (bound_bytes = 8)', '10.0.0.1', '::1', '10.0.0.2') AS unknown_second,
       pg_temp.bounds_of('inet', 'inet_minmax_ops (bound_bytes = 8)', '::1', '10.0.0.1') AS unknown_first;

-- It does so in the levels above, too.
CREATE TEMP TABLE hosts (v inet) WITH (fillfactor = 10);
INSERT INTO hosts SELECT CASE n WHEN 100 THEN '2001:db8::1' ELSE '10.0.0.0'::inet + n END FROM generate_series(1, 12000) n;
CREATE INDEX ON hosts USING zonemap (v inet_minmax_ops (bound_bytes = 8)) WITH (pages_per_zone = 1);
SELECT prunes('hosts', 2, 'v = ''2001:db8::1''', 'v = ''10.0.40.0''', 'v > ''11.0.0.0''');

-- An embedding prunes on its first elements, and takes no more room than they do.
CREATE TEMP TABLE short_lists (v float4[]) WITH (fillfactor = 10);
CREATE TEMP TABLE embeddings (v float4[]) WITH (fillfactor = 10);
CREATE FUNCTION pg_temp.embedding(n int, length int) RETURNS float4[] IMMUTABLE LANGUAGE sql AS $$
    SELECT n::float4 || array_agg(hashint4(n * 2000 + i)::float4 ORDER BY i) FROM generate_series(2, length) i
$$;
INSERT INTO short_lists SELECT pg_temp.embedding(n, 16) FROM generate_series(1, 200) n;
INSERT INTO embeddings SELECT pg_temp.embedding(n, 1536) FROM generate_series(1, 200) n;
CREATE INDEX short_ix ON short_lists USING zonemap (v) WITH (pages_per_zone = 1);
CREATE INDEX embeddings_ix ON embeddings USING zonemap (v) WITH (pages_per_zone = 1);
SELECT pg_relation_size('embeddings_ix') <= pg_relation_size('short_ix') AS no_larger,
       min(cardinality((fields->'v'->>'min')::float4[])) AS fewest_elements_in_min,
       max(cardinality((fields->'v'->>'max')::float4[])) AS most_elements_in_max, count(*) > 10 AS over_10_zones
FROM zonemap_zones('embeddings_ix');
SELECT prunes('embeddings', 1, 'v = pg_temp.embedding(150, 1536)', 'v = pg_temp.embedding(150, 1535)', 'v < ''{3}''');

-- Values that differ only beyond the cap are told apart in the heap.
CREATE TEMP TABLE alike (v text COLLATE "C", list int[]) WITH (fillfactor = 10);
INSERT INTO alike SELECT 'prefix-' || n / 100 || '/' || n, ARRAY[0, n / 100, n] FROM generate_series(100, 999) n;
CREATE INDEX ON alike USING zonemap (v text_minmax_ops (bound_bytes = 8), list array_minmax_ops (bound_bytes = 8))
    WITH (pages_per_zone = 1);
SELECT prunes('alike', 12, 'v = ''prefix-5/550''', 'v > ''prefix-9/950''', 'v <= ''prefix-1/150''', 'v = ''prefix-5''',
              'v LIKE ''prefix-5/55%''', 'list = ''{0,5,550}''', 'list > ''{0,9,950}''', 'list <= ''{0,1}''');

-- The summary does not depend on the form of the value, or on who made it.
CREATE FUNCTION pg_temp.sample(n int, length int) RETURNS bigint[] IMMUTABLE LANGUAGE sql AS
    'SELECT n::bigint || array_fill(7::bigint, ARRAY[length - 1])';
CREATE FUNCTION pg_temp.fill(rel text, length int, expanded bool) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    list bigint[];
BEGIN
    FOR n IN 1 .. 3 LOOP
        list := pg_temp.sample(n, length);
        IF expanded THEN
            list[1] := n;
        END IF;
        EXECUTE format('INSERT INTO %s VALUES ($1, $2, $3, $4)', rel)
        USING list, rpad(n::text, length * 8, 'x'), rpad(n::text, length * 8, 'x')::bytea, rpad(n || '.', length * 16, '5')::numeric;
    END LOOP;
END $$;
CREATE TEMP TABLE forms (name text, storage text, length int, expanded bool);
INSERT INTO forms VALUES ('plain', 'extended', 20, false), ('packed', 'extended', 12, false), ('expanded', 'extended', 12, true),
                         ('compressed', 'main', 500, false), ('toasted', 'external', 500, false);
\set ECHO none
SELECT format('CREATE TEMP TABLE %s (a bigint[], b text COLLATE "C", c bytea, d numeric)', name),
       format('ALTER TABLE %1$s ALTER a SET STORAGE %2$s, ALTER b SET STORAGE %2$s, ALTER c SET STORAGE %2$s, '
              'ALTER d SET STORAGE %2$s', name, storage),
       format('CREATE INDEX %1$s_insert ON %1$s USING zonemap (a, b, c, d)', name),
       format('DO %L', format('BEGIN PERFORM pg_temp.fill(%L, %s, %L); END', name, length, expanded)),
       format('CREATE INDEX %1$s_build ON %1$s USING zonemap (a, b, c, d)', name)
FROM forms \gexec
\set ECHO all
SELECT (SELECT max(pg_column_size(b) - octet_length(b)) FROM plain) AS plain_header_bytes,
       (SELECT max(pg_column_size(b) - octet_length(b)) FROM packed) AS packed_header_bytes,
       (SELECT bool_and(pg_column_compression(a) IS NOT NULL AND pg_column_compression(d) IS NOT NULL) FROM compressed) AS is_compressed,
       (SELECT pg_relation_size(reltoastrelid) > 0 FROM pg_class WHERE oid = 'toasted'::regclass) AS is_toasted;

CREATE TEMP VIEW summaries AS
    SELECT string_agg(name || '_' || maker, ' ' ORDER BY name, maker) AS indexes_that_agree, state
    FROM forms, unnest('{insert, build}'::text[]) maker, zonemap_zones((name || '_' || maker)::regclass)
    GROUP BY state, bounds(fields->'a'), bounds(fields->'b'), bounds(fields->'c'), bounds(fields->'d')
    ORDER BY 1;
TABLE summaries;
SELECT bounds(fields->'a') FROM zonemap_zones('toasted_insert');

-- VACUUM alone leaves external values unread, and keeps the old bounds for them.
VACUUM plain, packed, expanded, compressed, toasted;
TABLE summaries;
SELECT bounds(fields->'a') FROM zonemap_zones('toasted_insert');
SELECT zonemap_refresh('toasted_insert') AS refreshed_of_insert, zonemap_refresh('toasted_build') AS refreshed_of_build;
TABLE summaries;

DELETE FROM toasted WHERE a[1] = 3;
VACUUM toasted;
SELECT bounds(fields->'a'), zonemap_verify('toasted_insert') FROM zonemap_zones('toasted_insert');
SELECT zonemap_refresh('toasted_insert') AS zones_refreshed;
SELECT bounds(fields->'a'), zonemap_verify('toasted_insert') FROM zonemap_zones('toasted_insert');

-- No value is too large.
CREATE TEMP TABLE huge (v bytea, list float8[]);
CREATE INDEX huge_ix ON huge USING zonemap (v bytea_minmax_ops (bound_bytes = 8), list array_minmax_ops (bound_bytes = 16));
INSERT INTO huge VALUES (repeat(repeat('z', 1024), 100 * 1024)::bytea, array_fill(0.5::float8, ARRAY[1000000]));
SELECT bounds(fields->'v') AS v_bounds, bounds(fields->'list') AS list_bounds FROM zonemap_zones('huge_ix');
SELECT by_node('SELECT length(v) FROM huge WHERE v > ''zzzzzzzzzz''');
DROP TABLE huge;
