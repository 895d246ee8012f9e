-- A long NOT IN of rows rules out hardly any zone.  An OR across its columns may stand
-- beside it, and must still rule zones out.
\pset tuples_only on
\pset format unaligned

CREATE TEMP TABLE paired AS
SELECT n, n / 10 AS shop, lpad(n::text, 5, '0') COLLATE "C" AS code, repeat('x', 100) AS pad FROM generate_series(1, 20000) n;
CREATE INDEX ON paired USING zonemap (n, shop, code) WITH (pages_per_zone = 16, locator = off);
VACUUM ANALYZE paired;
SELECT cond || ': ' || split_part(by_node('SELECT n FROM paired WHERE ' || replace(cond, '...', list)), ' of ', 1) || ' zones'
FROM (VALUES ('(n < 500 OR shop > 1990) AND (n, shop) NOT IN (...)', '(%s, %s)'),
             ('(n, shop) NOT IN (...) AND (n = 77 OR shop = 1500)', '(%s, %s)'),
             ('(n, shop) NOT IN (...) AND (n NOT BETWEEN 9 AND 19990 OR shop = 1500)', '(%s, %s)'),
             ('(code, n) NOT IN (...) AND (code NOT BETWEEN ''00009'' AND ''19990'' OR n = 9000)', '(%3$L, %1$s)')) v(cond, item),
     LATERAL (SELECT string_agg(format(item, n, n / 10, lpad(n::text, 5, '0')), ', ')
              FROM generate_series(3, 6000, 30) n) l(list);
