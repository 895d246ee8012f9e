#!/usr/bin/env bash
# Monitoring: 400 hosts report every ten seconds, and queries name them through a small table.
# At another size the reports are spaced to span the same 14 hours, which the queries rely on.

# shellcheck source=bench/suites/application.sh
source "$(dirname "$0")/application.sh"

cat <<'SUITE'
rows 2000000

setup
    SELECT setseed(0.2);
    CREATE TABLE hosts AS SELECT n AS id, 'host-' || n AS name, 'region-' || n % 8 AS region FROM generate_series(1, 400) n;
    ALTER TABLE hosts ADD PRIMARY KEY (id);
    CREATE UNLOGGED TABLE readings AS
    SELECT timestamp '2026-01-01' + n / 400 * (interval '10 s' * 2000000 / :rows) AS taken, 1 + n % 400 AS host,
           round((50 + 40 * sin(n / 90000.0 + n % 400) + 10 * random())::numeric, 2)::float8 AS cpu, random() * 64 AS memory,
           (90 * random())::int AS disk, (1e7 * power(random(), 3))::bigint AS sent, repeat('x', 60) AS extra
    FROM generate_series(0, :rows - 1) n;
    VACUUM (ANALYZE) hosts;
SUITE

btrees="
    CREATE INDEX ON readings (host, taken DESC);
    CREATE INDEX ON readings (taken DESC);"

zonemaps="
    CREATE INDEX ON readings USING zonemap (host, taken) INCLUDE (cpu, memory, disk, sent);"

change='SET sent = sent + 1 WHERE hashtextextended(memory::text, 0) % 1000 = 0'
attributes=approximate

queries="
join-one-host     SELECT date_trunc('minute', taken), max(cpu) FROM readings WHERE host IN (SELECT id FROM hosts WHERE name = 'host-9') AND taken >= '2026-01-01 01:16' AND taken < '2026-01-01 02:16' GROUP BY 1 ORDER BY 1
join-one-region   SELECT date_trunc('hour', taken), max(cpu), max(memory), max(disk) FROM readings WHERE host IN (SELECT id FROM hosts WHERE region = 'region-3') GROUP BY 1 ORDER BY 1
hourly-by-host    SELECT date_trunc('hour', taken), host, avg(disk) FROM readings GROUP BY 1, 2 ORDER BY 1, 2
five-minutes      SELECT floor(extract(epoch FROM taken) / 300), min(cpu), avg(cpu), max(cpu) FROM readings GROUP BY 1 ORDER BY 1
join-traffic      SELECT region, date_trunc('hour', taken), sum(sent) FROM readings JOIN hosts ON id = host GROUP BY 1, 2 ORDER BY 1, 2
join-busy-hosts   SELECT name, avg(memory) FROM readings JOIN hosts ON id = host GROUP BY 1 HAVING max(cpu) > 95 ORDER BY 1
spikes            SELECT taken, host, extra FROM readings WHERE cpu > 99.9 ORDER BY 1, 2
alarms            SELECT count(*) FILTER (WHERE disk > 85), count(*) FILTER (WHERE cpu > 90 AND memory > 60) FROM readings
deviation         SELECT host, stddev_samp(cpu) FROM readings WHERE taken >= '2026-01-01 00:30' GROUP BY 1 ORDER BY 1
last-minutes      SELECT date_trunc('minute', taken), max(cpu) FROM readings GROUP BY 1 ORDER BY 1 DESC LIMIT 5
last-by-host      SELECT DISTINCT ON (host) host, taken, cpu FROM readings ORDER BY host, taken DESC
join-last-by-host SELECT name, r.cpu FROM hosts, LATERAL (SELECT cpu FROM readings WHERE host = id ORDER BY taken DESC LIMIT 1) r ORDER BY 1"

application readings 0.8
