-- ASC, DESC and NULLS in a definition, and the orders that the locator then gives.
\pset tuples_only on
\pset format unaligned
SET jit = off;

-- Every way to order a column, and its reverse.
CREATE TEMP TABLE ways (way, reverse) AS
VALUES ('ASC', 'DESC'), ('DESC', 'ASC'), ('NULLS FIRST', 'DESC NULLS LAST'), ('DESC NULLS LAST', 'NULLS FIRST');

CREATE TEMP VIEW new_posts AS
SELECT g, nullif(x % 5, 0) AS room, nullif(x / 5 % 4, 2) || repeat('z', x / 5 % 2) AS topic, nullif(x, 7) AS id
FROM generate_series(1, 6000) g, mod(g * 7919, 6007) x;
CREATE TEMP TABLE posts (room int, topic text COLLATE "C", id int, pad char(200) DEFAULT '');

-- An index serves the order that it declares, and the reverse.  Half of the rows are inserted after the build.
CREATE FUNCTION pg_temp.try(a ways, b ways, c ways) RETURNS SETOF text LANGUAGE plpgsql AS $$
BEGIN
    DROP INDEX IF EXISTS posts_ix;
    TRUNCATE posts;
    INSERT INTO posts SELECT room, topic, id FROM new_posts WHERE g <= 3000;
    EXECUTE format('CREATE INDEX posts_ix ON posts USING zonemap (room %s, topic %s, id %s)', a.way, b.way, c.way);
    INSERT INTO posts SELECT room, topic, id FROM new_posts WHERE g > 3000;
    ANALYZE posts;
    PERFORM zonemap_verify('posts_ix');
    RETURN QUERY
    SELECT served(most, format(query, VARIADIC orders))
    FROM (VALUES (ARRAY[a.way, b.way, c.way]), (ARRAY[a.reverse, b.reverse, c.reverse])) o(orders), (VALUES
        (25, 'SELECT * FROM posts ORDER BY room %s, topic %s, id %s LIMIT 10'),
        (25, 'SELECT * FROM posts WHERE room IN (2, 4) ORDER BY topic %2$s, id %3$s LIMIT 10'),
        (25, 'SELECT * FROM posts WHERE room > 1 AND room < 4 ORDER BY room %s, topic %s, id %s LIMIT 10'),
        (25, 'SELECT * FROM posts WHERE room IS NULL AND topic > ''0'' AND topic < ''3z'' ORDER BY topic %2$s, id %3$s LIMIT 10'),
        (25, 'SELECT * FROM posts WHERE room = 2 AND topic LIKE ''1%%'' ORDER BY topic %2$s, id %3$s LIMIT 10'),
        (25, 'SELECT * FROM posts WHERE room = 2 AND topic = ''1z'' ORDER BY id %3$s LIMIT 10'),
        (25, 'SELECT * FROM posts WHERE room = 2 AND topic IS NULL AND id > 900 AND id <= 1100'),
        (25, 'SELECT DISTINCT ON (room) * FROM posts ORDER BY room %s, topic %s, id %s')) q(most, query);

    -- It gives the other orders by sorting, or by taking the NULLs apart.
    PERFORM by_node(format(query, way))
    FROM ways, unnest(ARRAY[
        'SELECT * FROM posts ORDER BY room %s, topic, id DESC LIMIT 1300',
        'SELECT * FROM posts WHERE room IN (1, 2) ORDER BY topic %s, id LIMIT 700',
        'SELECT DISTINCT room FROM posts ORDER BY room %s LIMIT 2',
        'SELECT DISTINCT ON (room, topic) * FROM posts ORDER BY room, topic, id %s']) query;
END $$;
SET client_min_messages = warning;
SELECT result, count(*)
FROM ways a, ways b, ways c, pg_temp.try(a, b, c) result
WHERE c.way = CASE WHEN a.way ~ 'NULLS' THEN b.reverse ELSE a.way END GROUP BY 1 ORDER BY 1;
RESET client_min_messages;
SELECT 'over 150 pages: ' || (pg_relation_size('posts') / 8192 > 150);

-- Each sort of normalized key descends.
CREATE FUNCTION pg_temp.descends(type text, value text) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    middle constant text := format('(%s)::%s', replace(value, '#', '1500'), type);
BEGIN
    EXECUTE format('CREATE TEMP TABLE t AS SELECT (%s)::%s AS v, g AS id, repeat(''p'', 200) AS pad
                    FROM generate_series(1, 3000) g, mod(g * 7919, 3001) x', replace(value, '#', 'x'), type);
    CREATE INDEX t_ix ON t USING zonemap (v DESC, id);
    ANALYZE t;
    PERFORM zonemap_verify('t_ix');
    RETURN QUERY
    SELECT DISTINCT type || ': ' || served(15, format('SELECT id FROM t WHERE v %s %s ORDER BY %s LIMIT 5', op, middle, sort))
    FROM unnest('{<, <=, >=, >}'::text[]) op, unnest(ARRAY['v DESC, id', 'v, id DESC']) sort;
    DROP TABLE t;
END $$;
SELECT pg_temp.descends(type, value) FROM (VALUES
    ('float8', '(# - 1500) / 4.0'), ('numeric', '(# - 1400) * 0.37'), ('uuid', 'md5(#::text)'),
    ('interval', 'make_interval(hours => # - 1000)'), ('bytea', 'substr(int4send(# * 256), 1, 3 + # % 2)'),
    ('int[]', 'ARRAY[# / 9, nullif(# % 9, 4)]'), ('varbit', '#::bit(13)')) v(type, value);

-- A time that is declared DESC still rises in the locator, which stays as small as without that.
CREATE TEMP TABLE log (at timestamptz, id int);
CREATE INDEX log_up ON log USING zonemap (at, id);
CREATE INDEX log_down ON log USING zonemap (at DESC, id);
INSERT INTO log SELECT timestamptz '2030-01-01' + g * interval '1 s', g FROM generate_series(1, 20000) g;
SELECT 'as many runs: ' || ((zonemap_locator('log_up')).runs = (zonemap_locator('log_down')).runs);

-- The server's own scans of a zonemap are not taken to be in order.
CREATE INDEX posts_id ON posts USING zonemap_unique (id DESC);
SET zonemap.enable = off;
SET enable_sort = off;
SET enable_seqscan = off;
SELECT string_agg(n->>'Node Type', ', ') FROM plan_nodes('SELECT id FROM posts WHERE id < 5 ORDER BY id DESC') n;
SELECT planned('SELECT max(id) FROM posts WHERE id < 500');
RESET ALL;

-- A key is enforced whichever way it goes, and however long it is.
CREATE TEMP TABLE paths (path text, version int, EXCLUDE USING zonemap_unique (path DESC NULLS LAST WITH =, version WITH =));
INSERT INTO paths SELECT repeat('d/', g % 200) || g, 1 FROM generate_series(1, 600) g;
WITH again AS (INSERT INTO paths SELECT path, v FROM paths, generate_series(1, 2) v ON CONFLICT DO NOTHING RETURNING version)
SELECT version, count(*) FROM again GROUP BY 1;
SELECT zonemap_verify('paths_path_version_excl');

-- The order is part of the definition, and of its copies.
CREATE TEMP TABLE parts (a int, b text) PARTITION BY RANGE (a);
CREATE INDEX parts_ix ON parts USING zonemap (a DESC NULLS LAST, lower(b) NULLS FIRST, b text_pattern_ops DESC);
CREATE TEMP TABLE part PARTITION OF parts DEFAULT;
CREATE TEMP TABLE copied (LIKE part INCLUDING INDEXES);
ALTER TABLE copied ALTER b TYPE varchar;
SELECT tablename, substring(indexdef FROM 'USING.*') FROM pg_indexes
WHERE tablename IN ('parts', 'part', 'copied', 'paths') AND schemaname ~ '^pg_temp' ORDER BY 1;

-- The advice keeps it.
DROP INDEX posts_ix, posts_id;
CREATE INDEX posts_btree ON posts (room DESC NULLS LAST, topic NULLS FIRST, id DESC);
SELECT statement FROM zonemap_advise_indexes('posts');

-- A class can have support functions that are unlike a B-tree's, even if its statement is what loads the library.
\connect
CREATE OPERATOR CLASS directions_ops FOR TYPE int USING zonemap AS
    OPERATOR 3 =, FUNCTION 1 btint4cmp(int, int), FUNCTION 3 hashint4extended(int, bigint);
CREATE TEMP TABLE t (a int);
CREATE INDEX ON t USING zonemap (a DESC);
\connect
DO $$
BEGIN
    ALTER OPERATOR FAMILY directions_ops USING zonemap ADD FUNCTION 3 (bigint, bigint) hashint8extended(bigint, bigint);
    CREATE TABLE directions (a int);
    CREATE INDEX directions_ix ON directions USING zonemap (a DESC);
    ALTER OPERATOR FAMILY directions_ops USING zonemap ADD FUNCTION 3 (oid, oid) hashoidextended(oid, bigint);
END $$;
\connect
SELECT pg_get_indexdef('directions_ix'::regclass);
DROP INDEX directions_ix;
\connect
CREATE INDEX directions_ix ON directions USING zonemap (a NULLS FIRST);
SELECT pg_get_indexdef('directions_ix'::regclass);
DROP TABLE directions;
DROP OPERATOR FAMILY directions_ops USING zonemap;
