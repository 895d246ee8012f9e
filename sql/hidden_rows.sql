-- No function that might leak is given a row that a policy or a barrier view hides.
\pset tuples_only on
\pset format unaligned

SET jit = off;
CREATE ROLE regress_zm_tenant;
CREATE TEMP TABLE docs AS SELECT n, n AS compared, n % 2 = 0 AS mine FROM generate_series(1, 5000) n;

-- The odd rows are hidden.  These fail on one, once they are told to watch.
CREATE FUNCTION watched(n int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$
BEGIN
    ASSERT n % 2 = 0 OR current_setting('regress.watch') = 'off', 'saw a hidden row';
    RETURN n;
END $$;
CREATE FUNCTION watched_cmp(a int, b int) RETURNS int IMMUTABLE LANGUAGE sql RETURN btint4cmp(watched(a), watched(b));
CREATE OPERATOR CLASS watched_ops FOR TYPE int USING zonemap AS
    OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >, FUNCTION 1 watched_cmp(int, int);
SET regress.watch = off;
CREATE INDEX ON docs USING zonemap (n, watched(n), compared watched_ops);
VACUUM ANALYZE docs;

CREATE TEMP VIEW my_docs WITH (security_barrier) AS SELECT * FROM docs WHERE mine;
CREATE TEMP VIEW my_sorted_docs WITH (security_barrier) AS SELECT * FROM docs WHERE mine ORDER BY watched(n);
ALTER TABLE docs ENABLE ROW LEVEL SECURITY;
CREATE POLICY own ON docs USING (mine AND EXISTS (SELECT FROM generate_series(1, n) LIMIT 1));
GRANT SELECT, UPDATE ON docs, my_docs, my_sorted_docs TO regress_zm_tenant;

SET ROLE regress_zm_tenant;
SET regress.watch = on;
SELECT format(query, rel) || ': ' || by_node(format(query, rel))
FROM unnest('{docs, my_docs}'::text[]) rel, unnest(ARRAY[
    'SELECT n FROM %s ORDER BY watched(n) LIMIT 3',
    'SELECT n FROM %s WHERE n > 100 ORDER BY n DESC, watched(n) LIMIT 3',
    'SELECT n FROM %s ORDER BY watched(n) LIMIT 3 FOR UPDATE',
    'SELECT n FROM %s ORDER BY compared LIMIT 3',
    'SELECT min(watched(n)) FROM %s',
    'SELECT n FROM %s WHERE n < 50 AND watched(n) > 10']) query;
SELECT 'a sorted view: ' || by_node('SELECT n FROM my_sorted_docs LIMIT 3');

-- The aggregate node, which takes no policy with a subquery.
RESET ROLE;
ALTER POLICY own ON docs USING (mine);
SET ROLE regress_zm_tenant;
SELECT query || ': ' || by_node(query) FROM unnest(ARRAY[
    'SELECT sum(watched(n)), max(compared), count(*) FROM docs WHERE n < 900',
    'SELECT watched(n), sum(watched(n)) FROM docs WHERE n < 900 GROUP BY 1']) query;

-- A bitmap scan would test a partial index's predicate before the policy.
RESET ROLE;
SET regress.watch = off;
CREATE INDEX docs_some ON docs USING zonemap (compared) WHERE watched(n) % 1000 < 2;
SET ROLE regress_zm_tenant;
SET regress.watch = on;
SELECT 'a partial index: ' || by_node(query) || '; as a bitmap: ' || by_bitmap(query)
FROM format('SELECT n FROM docs WHERE watched(n) %% 1000 < 2 AND compared + 0 < 3000') query;

-- Nor may it be one arm of an OR of bitmaps, even if every other plan is disabled.
SET enable_seqscan = off;
SET zonemap.enable = off;
SELECT count(*) FROM docs WHERE watched(n) % 1000 < 2 OR n < 10;
RESET ALL;

RESET ROLE;
DROP VIEW my_docs, my_sorted_docs;
DROP TABLE docs;
DROP OPERATOR FAMILY watched_ops USING zonemap;
DROP FUNCTION watched_cmp, watched;
DROP ROLE regress_zm_tenant;
