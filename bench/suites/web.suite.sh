#!/usr/bin/env bash
# Web analytics: 40 sites share one table, and site 1 has nearly a third of it.
# The last hit is one that "one-path" finds, so that it has an answer in a small table too.

# shellcheck source=bench/suites/application.sh
source "$(dirname "$0")/application.sh"

cat <<'SUITE'
rows 2000000

# The three copies and their indexes take more than 1 kB a row.
set shared_buffers = 3GB

setup
    SELECT setseed(0.1);
    CREATE UNLOGGED TABLE hits AS
    SELECT CASE WHEN n = :rows THEN 5 ELSE 1 + floor(40 * power(abs(hashint4(v)) / 2147483648.0::float8, 3))::int END AS site,
           md5(v::text)::uuid AS visitor,
           timestamp '2026-01-01' + (n + random()) * (interval '90 days' / :rows) AS seen,
           '/articles/' || CASE WHEN n = :rows THEN 700 ELSE floor(2000 * power(random(), 4)) END AS path,
           CASE WHEN random() < 0.2 THEN 'ref' || floor(300 * power(random(), 3)) || '.example' END AS referrer,
           (ARRAY['chrome', 'safari', 'firefox', 'edge', 'other'])[1 + v % 11 % 5] AS browser,
           chr(65 + v % 7) || chr(65 + v % 13) AS country,
           (CASE WHEN random() < 0.15 THEN 2 ELSE 1 END)::smallint AS kind,
           (80 + 3000 * power(random(), 5))::int AS millis, repeat(md5(n::text), 3) AS title
    FROM (SELECT n, (n / 4 + 200 * random())::int AS v FROM generate_series(1, :rows) n) s;
SUITE

btrees="
    CREATE INDEX ON hits (seen);
    CREATE INDEX ON hits (site, seen);
    CREATE INDEX ON hits (site, seen, path);
    CREATE INDEX ON hits (site, seen, referrer);
    CREATE INDEX ON hits (site, seen, browser);
    CREATE INDEX ON hits (site, visitor, seen);"

zonemaps="
    CREATE INDEX ON hits USING zonemap (site, seen) INCLUDE (path, referrer, browser, country, kind, millis, visitor);
    CREATE INDEX ON hits USING zonemap (visitor);"

change='SET millis = millis + 1 WHERE hashtextextended(title, 0) % 1000 = 0'

queries="
daily-views          SELECT date_trunc('day', seen), count(*) FROM hits WHERE site = 1 AND kind = 1 AND seen >= '2026-02-01' GROUP BY 1 ORDER BY 1
daily-visitors       SELECT date_trunc('day', seen), count(DISTINCT visitor) FROM hits WHERE site = 1 AND seen >= '2026-03-01' GROUP BY 1 ORDER BY 1
top-paths            SELECT path, count(*) FROM hits WHERE site = 1 AND seen >= '2026-02-01' GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10
top-paths-small-site SELECT path, count(*) FROM hits WHERE site = 17 AND seen >= '2026-03-01' GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10
top-referrers        SELECT referrer, count(*) FROM hits WHERE site = 2 AND seen >= '2026-01-10' AND referrer IS NOT NULL GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10
one-path             SELECT seen, title FROM hits WHERE site = 5 AND seen >= '2026-02-01' AND path = '/articles/700' ORDER BY 1
path-pattern         SELECT country, browser, count(*), max(millis) FROM hits WHERE path LIKE '%/12%' GROUP BY 1, 2 ORDER BY 1, 2
speed-bands          SELECT CASE WHEN millis < 200 THEN 1 WHEN millis < 1000 THEN 2 ELSE 3 END, count(*) FROM hits WHERE site = 1 GROUP BY 1 ORDER BY 1
percentile           SELECT browser, percentile_disc(0.95) WITHIN GROUP (ORDER BY millis) FROM hits WHERE site = 3 GROUP BY 1 ORDER BY 1
bounces              SELECT count(*), sum(CASE WHEN views = 1 THEN 1 ELSE 0 END) FROM (SELECT visitor, count(*) AS views FROM hits WHERE site = 2 AND seen >= '2026-02-01' GROUP BY 1) v
first-and-last       SELECT min(seen), max(seen) FROM hits WHERE site = 9
latest               SELECT seen, path, title FROM hits WHERE site = 9 ORDER BY seen DESC LIMIT 20"

application hits 1/3
