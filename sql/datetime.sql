-- Comparisons across date, timestamp and timestamptz.
SET client_min_messages = warning;
SET DateStyle = ISO;

-- Every ten minutes for two days around a clock change, as local times and as instants.
CREATE FUNCTION pg_temp.load(change timestamptz) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    DROP TABLE IF EXISTS t;
    CREATE TEMP TABLE t (day date, local timestamp, instant timestamptz, padding char(200) DEFAULT '') WITH (fillfactor = 10);
    INSERT INTO t SELECT change::date + n / 6, (change AT TIME ZONE 'UTC') + n * interval '10 min', change + n * interval '10 min'
    FROM generate_series(-144, 144) n;
    CREATE INDEX ON t USING zonemap (day, local, instant) WITH (pages_per_zone = 1);
END $$;

-- Each column against each other type, near the change, by every operator.
CREATE FUNCTION pg_temp.check_near(zone text, change timestamptz) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    PERFORM set_config('TimeZone', zone, true);
    PERFORM pg_temp.load(change);
    RETURN (
        SELECT format('%s: %s queries, %s by the node, equality prunes: %s', zone, count(*), count(read),
                      max(read) FILTER (WHERE op = '=') < pg_relation_size('t') / 8192 * 0.6)
        FROM (SELECT DISTINCT col, type, val
              FROM unnest('{-61, -30, 0, 30, 60}'::int[]) minutes,
                   LATERAL (SELECT change + minutes * interval '1 min',
                                   (change - interval '1 hour')::timestamp + (minutes + 60) * interval '1 min') v(instant, local),
                   LATERAL (VALUES ('local', 'timestamptz', instant::text), ('day', 'timestamptz', instant::text),
                                   ('instant', 'timestamp', local::text), ('instant', 'date', local::date::text)) c(col, type, val)) q,
             unnest('{<, =, >=}'::text[] || CASE col WHEN 'local' THEN '{<=, >, <>}'::text[] END) op,
             zones_read('t', format('%s %s %L::%s', col, op, val, type)) read);
END $$;

SELECT pg_temp.check_near(zone, change) FROM (VALUES
    ('Europe/Berlin', '2024-03-31 01:00+00'::timestamptz), -- an hour is skipped
    ('Europe/Berlin', '2024-10-27 01:00+00'),              -- and repeated
    ('America/Sao_Paulo', '2017-10-15 03:00+00'),          -- a day has no midnight
    ('America/St_Johns', '2006-10-29 02:31+00'),           -- back across midnight
    ('Pacific/Apia', '2011-12-30 10:00+00'),               -- a whole day is skipped
    ('America/New_York', '2400-03-12 07:00+00')            -- beyond the zone's table
) c(zone, change);

-- The skipped 02:30 is taken for 03:30, so it is later than 03:00.
SET TimeZone = 'Europe/Berlin';
SELECT pg_temp.load('2024-03-31 01:00+00');
SELECT prunes('t', 6, 'local = ''2024-03-31 03:30+02''::timestamptz',
              'local > ''2024-03-31 03:00+02''::timestamptz AND local < ''2024-03-31 03:00''',
              'local = ANY (''{2024-03-31 03:30+02, 2024-03-31 01:50+01}''::timestamptz[])');

-- The time zone counts when a plan runs, not when it is made.
SET plan_cache_mode = force_generic_plan;
SET enable_seqscan = off;
PREPARE at_noon AS SELECT local FROM t WHERE local = '2024-03-31 12:00+00'::timestamptz;
EXECUTE at_noon;
SET TimeZone = 'Asia/Kolkata';
EXECUTE at_noon;
RESET enable_seqscan;

-- Infinities, and values that the other type cannot hold.
DROP TABLE t;
CREATE TEMP TABLE t (day date, local timestamp, instant timestamptz, padding char(700) DEFAULT '') WITH (fillfactor = 10);
INSERT INTO t VALUES
    ('-infinity', '-infinity', '-infinity'),
    ('4714-11-24 BC', '4714-11-24 00:00 BC', '4714-11-24 00:00+00 BC'),
    ('1999-12-31', '1999-12-31 00:00:00.000001', '1999-12-31 00:00+00'),
    ('2000-01-01', '2000-01-01', '2000-01-01 00:00+00'),
    ('294276-12-31', '294276-12-31 23:59:59', '294276-12-31 23:59:59+00'),
    ('5874897-12-31', NULL, NULL),
    ('infinity', 'infinity', 'infinity');
CREATE INDEX ON t USING zonemap (day, local, instant) WITH (pages_per_zone = 1);
CREATE TEMP VIEW extremes AS
    SELECT regexp_replace(comparisons('t', col, type, vals), ', \d+ as bitmaps.*', '') AS comparisons
    FROM (VALUES ('date', ARRAY(SELECT day::text FROM t)),
                 ('timestamp', ARRAY(SELECT local::text FROM t WHERE local IS NOT NULL)),
                 ('timestamptz', ARRAY(SELECT instant::text FROM t WHERE instant IS NOT NULL))) v(type, vals),
         (VALUES ('day', 'date'), ('local', 'timestamp'), ('instant', 'timestamptz')) c(col, own)
    WHERE type <> own;
SET TimeZone = 'Etc/GMT-14';
TABLE extremes;
SET TimeZone = 'Etc/GMT+12';
TABLE extremes;
