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
