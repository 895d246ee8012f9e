-- A function that looks at how a value is stored is never given a summary's copy of it.
\pset tuples_only on
\pset format unaligned

-- The padding has each kind compressed, short though it is.
CREATE TEMP TABLE docs (id int, kind text COLLATE "C", pad char(2100));
ALTER TABLE docs ALTER pad SET STORAGE plain;
INSERT INTO docs SELECT g, repeat(CASE WHEN g <= 1000 THEN 'a' ELSE 'b' END, 60), '' FROM generate_series(1, 2000) g;
CREATE INDEX ON docs USING zonemap (kind) INCLUDE (id);
VACUUM ANALYZE docs;
SELECT DISTINCT 'stored as ' || pg_column_compression(kind) FROM docs WHERE id + 0 > 0;
CREATE FUNCTION pg_temp.stored_size(text) RETURNS int STABLE LANGUAGE plpgsql AS 'BEGIN RETURN pg_column_size($1); END';
CREATE FUNCTION pg_temp.initial(text) RETURNS text IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN left($1, 1); END';

CREATE FUNCTION pg_temp.check(query text) RETURNS text LANGUAGE sql AS $$
    SELECT CASE WHEN by_node(query) ~ 'summarized' THEN 'summaries: ' ELSE 'rows: ' END || query
$$;
SELECT pg_temp.check(format(query, f))
FROM unnest('{pg_column_compression, pg_column_size, pg_temp.stored_size}'::text[]) f, unnest(ARRAY[
    'SELECT %s(kind), count(*) FROM docs GROUP BY 1',
    'SELECT %s(coalesce(kind, '''')), count(*) FROM docs GROUP BY 1',
    'SELECT count(*) FILTER (WHERE coalesce(%s(kind)::text, ''64'') NOT IN (''61'', ''64'')) FROM docs',
    'SELECT count(*) FROM docs WHERE coalesce(%s(kind)::text, ''64'') NOT IN (''61'', ''64'')',
    'SELECT DISTINCT %s(kind) FROM docs']) query;

-- Nor is it given the copy that names a group, or that is a maximum.
SELECT pg_temp.check(query) FROM unnest(ARRAY[
    'SELECT pg_column_compression(kind), count(*) FROM docs GROUP BY kind',
    'SELECT count(*) FROM docs GROUP BY kind HAVING pg_column_compression(kind) IS NOT NULL',
    'SELECT pg_column_compression(max(kind)), count(*) FROM docs']) query;

-- Other functions are.
SELECT pg_temp.check(format('SELECT %s, count(*) FROM docs GROUP BY 1', key))
FROM unnest(ARRAY['upper(kind)', 'concat(kind, 1)', 'format(''%s'', kind)', 'pg_temp.initial(kind)']) key;
