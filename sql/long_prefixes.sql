-- Keys that share a long prefix, as the paths of one folder do.
\pset tuples_only on
\pset format unaligned
SET jit = off;

-- Two buckets, each with ten folders at the end of 200 bytes.  Half of the rows are inserted after the build.
SELECT repeat('directory/', 20) AS dir \gset
CREATE TEMP VIEW new_files AS
SELECT g, md5((g % 2)::text)::uuid AS bucket, :'dir' || g / 2 % 10 || '/' || md5(g::text) AS path FROM generate_series(1, 8000) g;
CREATE TEMP TABLE files (bucket uuid, path text COLLATE "C");
INSERT INTO files SELECT bucket, path FROM new_files WHERE g <= 4000;
CREATE INDEX files_ix ON files USING zonemap (bucket, path DESC);
INSERT INTO files SELECT bucket, path FROM new_files WHERE g > 4000;
DELETE FROM files WHERE path ~ '7$';
VACUUM ANALYZE files;
SELECT zonemap_verify('files_ix'), format('over 250 pages: %s; over 5 leaves: %s', pg_relation_size('files') / 8192 > 250, leaves > 5)
FROM zonemap_locator('files_ix');

SELECT format('%s: %s', served(30, format(query, 'FROM files WHERE bucket = md5(''0'')::uuid', quote_literal(:'dir'))), query)
FROM unnest(ARRAY[
    $$SELECT * %s AND path = %s || '3/' || md5('4006')$$,
    $$SELECT * %s AND path LIKE %s || '3/a%%'$$,
    $$SELECT * %s AND path > %s || '3/8' ORDER BY path LIMIT 20$$,
    $$SELECT * %s AND path < %s || '4' ORDER BY path DESC LIMIT 20$$,
    $$SELECT min(path) %s AND path >= %s || '30'$$,
    $$SELECT max(path) %s$$]) query;

-- The whole order, through every leaf and both ways.
SET enable_sort = off;
SELECT serves(10000, 'SELECT * FROM files ORDER BY bucket, path DESC LIMIT 8000', 'SELECT * FROM files ORDER BY bucket DESC, path LIMIT 8000');

-- Dozens of runs overlap, and their ends are long and differ early.  No leaf could hold them as they are.
CREATE FUNCTION pg_temp.crowded(pages int, kinds int, is_built bool) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    fill text := format($f$INSERT INTO crowd SELECT lpad((g / 4 / %s)::text, 3, '0') || hashint4(g) %% %s || repeat('x', 235)
                           FROM generate_series(0, 5999) g$f$, pages, kinds);
    build text := 'CREATE INDEX crowd_map ON crowd USING zonemap (k) WITH (locator = on, pages_per_lookup = 32)';
    result text;
BEGIN
    SET LOCAL client_min_messages = warning;
    CREATE TEMP TABLE crowd (k text COLLATE "C") WITH (fillfactor = 15);
    EXECUTE CASE WHEN is_built THEN fill || ';' || build ELSE build || ';' || fill END;
    EXECUTE fill;
    PERFORM zonemap_verify('crowd_map');
    SELECT string_agg(DISTINCT split_part(served(3000, format('SELECT k FROM crowd WHERE k = %L', k)), ';', 1), ', ') INTO result
    FROM (SELECT DISTINCT k FROM crowd ORDER BY k OFFSET 3 LIMIT 8) s;
    DROP TABLE crowd;
    RETURN result;
END $$;
SELECT pages, kinds, pg_temp.crowded(pages, kinds, true) AS built, pg_temp.crowded(pages, kinds, false) AS inserted
FROM (VALUES (20, 2), (30, 2), (30, 5), (100, 2)) v(pages, kinds);

-- Runs at each level of nested prefixes end just before the next level.  Cut too short, they would all reach the last.
CREATE TEMP TABLE comb (k text COLLATE "C", pad text) WITH (fillfactor = 10);
INSERT INTO comb
SELECT k, repeat('p', 330 - length(k))
FROM generate_series(1, 165) depth, generate_series(1, 16) tooth, generate_series(1, 4) r,
     concat(repeat('z', depth), CASE r WHEN 2 THEN 'z0' ELSE 'A' || chr(64 + tooth) END, CASE WHEN r > 2 THEN 's' END) k
ORDER BY depth, tooth, r;
CREATE INDEX comb_map ON comb USING zonemap (k) WITH (locator = on, pages_per_lookup = 32);
SELECT zonemap_verify('comb_map'), served(40, format('SELECT k FROM comb WHERE k = %L', repeat('z', 160) || 'AB'));
