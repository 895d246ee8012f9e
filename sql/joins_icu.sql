-- A list of keys tells its values apart by the join's collation, and not by that of their column.
\pset tuples_only on
\pset format unaligned
SET jit = off;
CREATE COLLATION pg_temp.caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false);

CREATE TEMP TABLE visits (page text COLLATE "C", seconds int, pad char(100) DEFAULT '');
INSERT INTO visits SELECT chr(65 + n / 400), n % 9 + 1 FROM generate_series(1, 20000) n;
CREATE INDEX ON visits USING zonemap (page) INCLUDE (seconds) WITH (pages_per_zone = 2);
CREATE TEMP TABLE pages (name text COLLATE pg_temp.caseless, site int);
INSERT INTO pages SELECT chr(65 + n), n % 32 FROM generate_series(0, 49) n;
CREATE TEMP TABLE sites AS SELECT n AS id, 'site ' || n AS title FROM generate_series(0, 31) n;
VACUUM ANALYZE visits, pages, sites;

SET enable_nestloop = off;
SELECT planned(q) ~ '^2 rows', bool_or(n->>'Zone Cond' ~ '= ANY') AS has_keys
FROM (VALUES ($$SELECT ascii(name), sum(seconds) FROM pages JOIN sites s ON s.id = site LEFT JOIN visits ON page COLLATE "C" = name
                WHERE title = 'site 1' GROUP BY 1$$)) v(q), plan_nodes(q) n
GROUP BY q;
