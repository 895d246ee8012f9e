-- Ordered scans that take their order from the locator, on tables in no order.
-- The planner has its default settings.
\pset tuples_only on
\pset format unaligned
SET jit = off;

-- Fails unless a query gives the rows that a sequential scan gives for "reference", in that
-- order.  Says which of our nodes ran, what found their pages, and whether those were few.
-- A prepared statement needs a reference, as it would keep its plan.
CREATE FUNCTION pg_temp.walk(most int, query text, reference text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    got text[] := answer(query || ' -- ORDER BY');
BEGIN
    IF got <> sequential_answer(reference || ' -- ORDER BY') THEN
        RAISE 'wrong answer to %', query;
    END IF;
    RETURN (SELECT format('%s rows; %s; %s: %s', cardinality(got),
                          string_agg(DISTINCT substr(n->>'Custom Plan Provider', 9) || ' by ' || (n->>'Found By'), ', '),
                          CASE WHEN sum(pages) <= most THEN 'at most ' || most ELSE sum(pages)::text END || ' pages',
                          query)
            FROM plan_nodes(query) n, LATERAL (SELECT (n->'Heap Pages Read')::int) p(pages)
            WHERE n ? 'Found By' AND (n->'Actual Loops')::int > 0);
END $$;
CREATE FUNCTION pg_temp.walks(most int, VARIADIC queries text[]) RETURNS SETOF text
LANGUAGE sql AS 'SELECT pg_temp.walk(most, query, query) FROM unnest(queries) query';

-- Three rows share each "at", and six have none.  Half are indexed by the build and half
-- by inserts, and then some move.
CREATE TEMP TABLE posts (at int, id int, score int, pad char(150) DEFAULT '');
CREATE VIEW pg_temp.new_posts AS
SELECT g, CASE WHEN g % 3000 > 0 THEN x / 3 END AS at, x AS id, g % 4 AS score
FROM generate_series(1, 20000) g, mod(g * 7919, 20011) x;
INSERT INTO posts SELECT at, id, score FROM new_posts WHERE g <= 10000;
CREATE INDEX posts_ix ON posts USING zonemap (at, id);
INSERT INTO posts SELECT at, id, score FROM new_posts WHERE g > 10000;
UPDATE posts SET at = at + 5 WHERE id % 17 = 0;
DELETE FROM posts WHERE id % 23 = 0;
VACUUM ANALYZE posts;
SELECT 'over 450 pages: ' || (pg_relation_size('posts') / 8192 > 450);

-- Directions and NULLs.
SELECT pg_temp.walks(40,
    'SELECT at FROM posts ORDER BY at LIMIT 20',
    'SELECT at FROM posts ORDER BY at DESC LIMIT 20',
    'SELECT at FROM posts ORDER BY at NULLS FIRST LIMIT 20',
    'SELECT at FROM posts ORDER BY at DESC NULLS LAST LIMIT 20',
    'SELECT min(at), max(at) FROM posts WHERE at BETWEEN 1000 AND 5000');
SET enable_sort = off;
SELECT pg_temp.walks(40,
    'SELECT at FROM posts WHERE at > 6665 OR at IS NULL ORDER BY at LIMIT 40',
    'SELECT at FROM posts WHERE at < 3 OR at IS NULL ORDER BY at DESC NULLS LAST LIMIT 40');
RESET enable_sort;

-- Further sort keys: the locator's next column either way, and one that is not indexed.
SELECT pg_temp.walks(40,
    'SELECT * FROM posts ORDER BY at, id LIMIT 20',
    'SELECT * FROM posts ORDER BY at DESC, id DESC LIMIT 20',
    'SELECT * FROM posts ORDER BY at DESC, id LIMIT 20',
    'SELECT * FROM posts ORDER BY at NULLS FIRST, id DESC NULLS LAST LIMIT 20',
    'SELECT * FROM posts ORDER BY at, score DESC, id LIMIT 10');

-- Filters, offsets and ties.
SELECT pg_temp.walks(60,
    'SELECT * FROM posts WHERE score = 1 ORDER BY at, id LIMIT 8',
    'SELECT * FROM posts WHERE id % 2 > 0 AND at < 3000 ORDER BY at DESC, id LIMIT 10',
    'SELECT * FROM posts WHERE at IN (5000, 70, 900) ORDER BY at DESC, id DESC LIMIT 5',
    'SELECT * FROM posts ORDER BY at, id LIMIT 5 OFFSET 30',
    'SELECT array_agg(id ORDER BY id) FROM (SELECT id FROM posts WHERE at >= 300 ORDER BY at FETCH FIRST 4 ROWS WITH TIES) s');

-- Keyset pages.
SELECT pg_temp.walks(40,
    'SELECT * FROM posts WHERE at > 3000 ORDER BY at, id LIMIT 20',
    'SELECT * FROM posts WHERE (at, id) > (3000, 9001) ORDER BY at, id LIMIT 20',
    'SELECT * FROM posts WHERE (at, id) <= (3000, 9001) ORDER BY at DESC, id DESC LIMIT 20',
    'SELECT * FROM posts WHERE at > 3000 OR (at = 3000 AND id > 9001) ORDER BY at, id LIMIT 20',
    'SELECT * FROM posts WHERE at >= 3000 AND (at > 3000 OR id > 9001) ORDER BY at, id LIMIT 20',
    'SELECT * FROM posts WHERE at < 3000 OR (at = 3000 AND id > 9001) ORDER BY at DESC, id LIMIT 20');

-- Generic plans, which know neither the place nor the limit.
SET plan_cache_mode = force_generic_plan;
PREPARE newest(int) AS SELECT * FROM posts ORDER BY at DESC, id DESC LIMIT $1;
PREPARE page(int, int, int) AS SELECT * FROM posts WHERE (at, id) > ($1, $2) ORDER BY at, id LIMIT $3;
SELECT pg_temp.walk(40, 'EXECUTE newest(20)', 'SELECT * FROM posts ORDER BY at DESC, id DESC LIMIT 20');
SELECT pg_temp.walk(40, 'EXECUTE page(3000, 9001, 20)',
                    'SELECT * FROM posts WHERE (at, id) > (3000, 9001) ORDER BY at, id LIMIT 20');
RESET plan_cache_mode;

-- Partitions in order: a page that lies in one does not start the other.
CREATE TEMP TABLE parts (LIKE posts) PARTITION BY RANGE (at);
CREATE TEMP TABLE parts_a PARTITION OF parts FOR VALUES FROM (0) TO (3000);
CREATE TEMP TABLE parts_b PARTITION OF parts FOR VALUES FROM (3000) TO (9000);
INSERT INTO parts SELECT * FROM posts WHERE at IS NOT NULL;
CREATE INDEX ON parts USING zonemap (at, id);
ANALYZE parts;
SELECT pg_temp.walks(40,
    'SELECT * FROM parts ORDER BY at DESC, id DESC LIMIT 20',
    'SELECT * FROM parts WHERE at > 2996 ORDER BY at, id LIMIT 20');
SELECT concat_ws(' ', n->>'Node Type', n->>'Relation Name') || ', loops: ' || (n->>'Actual Loops')
FROM plan_nodes('SELECT * FROM parts ORDER BY at DESC, id DESC LIMIT 20') n;

-- Keys that the locator holds only in part.  Ten paths share their first 248 bytes, ten
-- amounts their first 600 digits, and ten lists all but their lower bounds.
CREATE TEMP TABLE lossy AS
SELECT (to_char(x / 10, 'FM0000') || repeat('/directory', 25) || x * 7 % 10) COLLATE "C" AS path,
       x / 10 - 500 + x * 7 % 10 * 1e-601 AS amount,
       array_fill(x / 10, ARRAY[1], ARRAY[x * 7 % 10]) AS list, repeat('x', 150) AS pad
FROM generate_series(1, 10006) g, mod(g * 7919, 10007) x;
CREATE INDEX ON lossy USING zonemap (path);
CREATE INDEX ON lossy USING zonemap (amount);
CREATE INDEX ON lossy USING zonemap (list);
ANALYZE lossy;
SELECT pg_temp.walks(50,
    'SELECT * FROM lossy ORDER BY path LIMIT 15',
    'SELECT * FROM lossy ORDER BY path DESC LIMIT 15',
    $$SELECT * FROM lossy WHERE path > '0500' || repeat('/directory', 25) || '4' ORDER BY path LIMIT 15$$,
    'SELECT * FROM lossy ORDER BY amount LIMIT 15',
    'SELECT * FROM lossy ORDER BY amount DESC LIMIT 15',
    'SELECT * FROM lossy WHERE amount < 1 + 4e-601 ORDER BY amount DESC LIMIT 20',
    'SELECT * FROM lossy ORDER BY list DESC LIMIT 15');

-- A tenant's latest rows.  Tenant 1 has a third of the rows, tenant 2 only some of the oldest,
-- and tenant 3 none, so that the planner may as well sort them.  Updates have moved a tenth of
-- the rows.
CREATE TEMP TABLE events (tenant int, ts timestamptz, pad char(150) DEFAULT '');
CREATE INDEX events_ix ON events USING zonemap (tenant, ts);
INSERT INTO events
SELECT CASE WHEN g % 3 = 0 THEN 1 WHEN g % 10 = 1 AND g < 3000 THEN 2 ELSE 10 + g * 7 % 50 END, to_timestamp(g)
FROM generate_series(1, 20000) g;
UPDATE events SET pad = 'moved' WHERE extract(epoch FROM ts)::int * 7919 % 101 < 10;
VACUUM ANALYZE events;
SELECT pg_temp.walks(30, format(query, tenant))
FROM unnest(ARRAY[
         'SELECT * FROM events WHERE tenant = %s ORDER BY ts DESC LIMIT 10',
         'SELECT * FROM events WHERE tenant = %s AND ts > to_timestamp(1500) ORDER BY ts LIMIT 10',
         'SELECT min(ts), max(ts) FROM events WHERE tenant = %s']) query,
     generate_series(1, 3) tenant;
SELECT pg_temp.walks(60,
    $$SELECT * FROM events WHERE tenant = ANY ('{1, 2, 3}') ORDER BY ts LIMIT 20$$,
    $$SELECT * FROM events WHERE tenant = ANY ('{2, 3, 17, 30}') ORDER BY ts DESC LIMIT 20$$,
    $$SELECT * FROM events WHERE tenant = ANY ('{2, 3, 17}') ORDER BY tenant DESC, ts DESC LIMIT 20$$,
    'SELECT t, e.* FROM generate_series(1, 3) t, LATERAL (SELECT * FROM events WHERE tenant = t ORDER BY ts DESC LIMIT 10) e',
    'SELECT t, e.* FROM generate_series(1, 3) t, LATERAL (SELECT min(ts), max(ts) FROM events WHERE tenant = t) e');
SET plan_cache_mode = force_generic_plan;
PREPARE latest(int, int) AS SELECT * FROM events WHERE tenant = $1 ORDER BY ts DESC LIMIT $2;
PREPARE latest_of(int[]) AS SELECT * FROM events WHERE tenant = ANY ($1) ORDER BY ts DESC LIMIT 10;
SELECT pg_temp.walk(30, format('EXECUTE latest(%s, 10)', tenant),
                    format('SELECT * FROM events WHERE tenant = %s ORDER BY ts DESC LIMIT 10', tenant))
FROM generate_series(1, 3) tenant;
SELECT pg_temp.walk(30, format('EXECUTE latest_of(%L)', tenants),
                    format('SELECT * FROM events WHERE tenant = ANY (%L) ORDER BY ts DESC LIMIT 10', tenants))
FROM unnest(ARRAY['{1, 2, 3}', '{3, 2, NULL, 2}']) tenants;
RESET plan_cache_mode;

-- A whole scan of a tidy table touches each of its pages once.  The server does the counting.
CREATE TEMP TABLE tidy AS SELECT g AS n, repeat('x', 150) AS pad FROM generate_series(1, 20000) g;
CREATE INDEX ON tidy USING zonemap (n);
VACUUM ANALYZE tidy;
SELECT pg_relation_size('tidy') / 8192 AS pages \gset
SELECT pg_temp.walks(:pages, 'SELECT n FROM tidy ORDER BY n', 'SELECT n FROM tidy ORDER BY n DESC');
CREATE FUNCTION pg_temp.touches(query text) RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    before constant bigint := pg_stat_get_xact_blocks_fetched('tidy'::regclass);
BEGIN
    PERFORM plan_nodes(query);
    RETURN pg_stat_get_xact_blocks_fetched('tidy'::regclass) - before;
END $$;
SELECT format('%s touches of %s pages: %s', pg_temp.touches(query), :pages, query)
FROM unnest(ARRAY['SELECT n FROM tidy ORDER BY n', 'SELECT n FROM tidy ORDER BY n DESC']) query;

-- A strict bound leaves out the pages that have only its own value, here nearly all.
CREATE TEMP TABLE sparse AS
SELECT i::numeric AS amount, -i::numeric AS debt, CASE WHEN i > 0 THEN md5(i::text) ELSE '' END COLLATE "C" AS word,
       make_interval(secs => i) AS wait, 1 AS tenant, repeat('x', 200) AS pad
FROM generate_series(1, 20000) g, LATERAL (SELECT CASE WHEN g % 200 = 0 THEN g ELSE 0 END AS i) x;
CREATE INDEX ON sparse USING zonemap (amount);
CREATE INDEX ON sparse USING zonemap (debt);
CREATE INDEX ON sparse USING zonemap (word);
CREATE INDEX ON sparse USING zonemap (tenant, wait);
VACUUM ANALYZE sparse;
SELECT pg_temp.walks(20,
    'SELECT amount FROM sparse WHERE amount > 0 ORDER BY amount LIMIT 10',
    'SELECT amount FROM sparse WHERE amount <> 0 ORDER BY amount LIMIT 10',
    'SELECT amount FROM sparse WHERE amount NOT IN (0, 200) ORDER BY amount LIMIT 10',
    'SELECT amount FROM sparse WHERE amount > 0 AND amount < 2000',
    'SELECT debt FROM sparse WHERE debt < 0 ORDER BY debt DESC LIMIT 10',
    $$SELECT word FROM sparse WHERE word > '' ORDER BY word LIMIT 10$$,
    $$SELECT word FROM sparse WHERE word <> '' ORDER BY word LIMIT 10$$,
    $$SELECT wait FROM sparse WHERE tenant = 1 AND wait > '0' ORDER BY wait LIMIT 10$$);

-- It leaves out no neighbor: a longer string, one in a prefix, or one that is cut alike.
SELECT load_values('bytea', '{"", \\x00, \\x0000, \\x61, \\x6100, \\x61ff, \\x61ffff, \\x62, \\xff, \\xffff}'::text[]
                            || ARRAY[repeat('z', 76), repeat('z', 77), repeat('z', 78), repeat('z', 90), repeat('z', 91)]);
SELECT count(*) FILTER (WHERE result ~ 'Zonemap Scan') || ' of ' || count(*) || ' by the node'
FROM (SELECT DISTINCT v FROM t WHERE v IS NOT NULL) v,
     conditions('t', format('v > %L', v), format('v < %L', v), format('v <> %L', v),
                format('v > %L AND v LIKE %L', v, v || '%'), format('v > %L AND v < %L', v, v || '\x0000')) result;
