-- Fields of the calendar, patterns, and arithmetic on times, in GROUP BY and in WHERE.  Each form
-- is checked against a sequential scan, on rows that lie at the very edges of its buckets.
\pset tuples_only on
\pset format unaligned
SET client_min_messages = warning;
SET DateStyle = ISO;
SET jit = off;

CREATE TEMP TABLE t (at timestamptz, local timestamp, day date, s int8, m int4) WITH (fillfactor = 10);
CREATE INDEX t_map ON t USING zonemap (at, local, day, s, m) WITH (pages_per_zone = 1);

-- Four days of rows, among them some a microsecond and half a second from each of a few hours.
CREATE FUNCTION pg_temp.load(middle timestamptz) RETURNS void LANGUAGE sql AS $$
    SELECT set_config('test.middle', middle::text, false);
    TRUNCATE t;
    INSERT INTO t
    SELECT at, at, at, floor(extract(epoch FROM at)), extract(epoch FROM at - middle) / 60
    FROM (SELECT middle + n * interval '4 min' FROM generate_series(-720, 720) n
          UNION ALL
          SELECT middle + h * interval '30 min' + us * interval '1 us'
          FROM generate_series(-4, 4) h, unnest('{-500001, -500000, -499999, -9, -1, 0, 1, 499999, 500000}'::int[]) us,
               generate_series(1, 3)) s(at)
    ORDER BY s.at;
    INSERT INTO t SELECT x, x, x, y, y >> 32
    FROM (VALUES ('infinity'::timestamptz, 9223372036854775807), ('-infinity', -9223372036854775808), (NULL, NULL),
                 ('4714-11-25 BC', 0), ('200000-01-01', 1)) v(x, y), generate_series(1, 20)
    WHERE current_setting('test.extremes')::bool;
$$;

-- Either of a float's two zeros may name their group, so adding 0 makes it the positive one.
CREATE TEMP TABLE forms (expr text, finite_only bool DEFAULT false);
INSERT INTO forms (expr) VALUES
    ($$extract(hour FROM at)$$), ($$extract(minute FROM at) < 30$$), ($$extract(day FROM at)$$), ($$date_part('dow', at)$$),
    ($$extract(week FROM at) + extract(isoyear FROM at)$$), ($$extract(year FROM at) * 100 + extract(month FROM at)$$),
    ($$extract(quarter FROM local)$$), ($$extract(doy FROM day)$$), ($$extract(epoch FROM day)$$), ($$date_part('month', day)$$),
    ($$extract(timezone FROM at)$$), ($$extract(century FROM at)$$),
    ($$to_char(at, 'YYYY-MM-DD')$$), ($$to_char(at, 'FMDay, "the" DDth HH24 TZ OF')$$), ($$to_char(local, 'IYYY-"W"IW')$$),
    ($$to_char(at, 'YYYY-MM-DD"T"HH24:00:00Z')$$), ($$to_char(day, 'Mon YY')$$),
    ($$floor(extract(epoch FROM at) / 7200) * 7200$$), ($$floor(date_part('epoch', at) / 7200)$$),
    ($$ceil(extract(epoch FROM local) / 7200)$$), ($$round(date_part('epoch', at) / 14400) + 0$$),
    ($$trunc((extract(epoch FROM at) + 1800) / 60 / 120)$$), ($$floor(extract(epoch FROM at) * 1000 / 7200000)$$),
    ($$s / 7200$$), ($$floor(s / 7200.0)$$), ($$round(s::float8 / 7200) + 0$$), ($$m / 120$$), ($$floor(m / 120.0)$$),
    ($$round(m::float8 / 300)::text$$), ($$m - m % 120$$), ($$s / 3600 / 2$$);
INSERT INTO forms VALUES
    ($$extract(hour FROM at AT TIME ZONE 'Asia/Kathmandu')$$, true), ($$extract(dow FROM at::date)::int$$, true),
    ($$extract(epoch FROM at)::int8 / 7200 * 7200$$, true), ($$floor(extract(epoch FROM at))::int8 / 7200$$, true),
    ($$(date_part('epoch', at) / 7200)::int$$, true), ($$floor(extract(epoch FROM at AT TIME ZONE 'Europe/Berlin') / 7200)$$, true),
    ($$extract(epoch FROM date_trunc('day', at))$$, true), ($$date_trunc('day', at) + interval '12 hours'$$, true),
    ($$(s + 1800) / 7200 * 7200$$, true);

CREATE TEMP TABLE results (expr text, grouped bool, pruned bool);

-- Groups by each form, and compares it with the values that it has at the middle and just before.
CREATE PROCEDURE pg_temp.try() LANGUAGE plpgsql AS $$
DECLARE
    middle timestamptz := current_setting('test.middle');
    form text;
    value text;
    pruned bool;
BEGIN
    PERFORM set_config('enable_sort', 'off', true);
    FOR form IN SELECT expr FROM forms WHERE NOT (current_setting('test.extremes')::bool AND finite_only) LOOP
        pruned := false;
        FOR value IN EXECUTE format('SELECT DISTINCT format(''%%L::%%s'', %1$s, pg_typeof(%1$s)) FROM t WHERE at = ANY ($1)', form)
            USING ARRAY[middle - interval '1 us', middle]
        LOOP
            pruned := bool_or(by_node(format('SELECT count(*), sum(m) FROM t WHERE (%s) %s %s', form, op, value)) ~ 'summarized')
                      OR pruned FROM unnest('{=, <, >}'::text[]) op;
        END LOOP;
        INSERT INTO results VALUES (form, by_node(format('SELECT %s, count(*), min(at) FROM t GROUP BY 1', form)) ~ 'summarized', pruned);
    END LOOP;
END $$;

SET test.extremes = false;
-- Back across midnight.
SET TimeZone = 'America/St_Johns';
SELECT pg_temp.load('2009-11-01 02:31+00');
VACUUM t;
CALL pg_temp.try();
-- Back by half an hour.
SET TimeZone = 'Australia/Lord_Howe';
SELECT pg_temp.load('2021-04-03 15:00+00');
VACUUM t;
CALL pg_temp.try();
-- A day is skipped.
SET TimeZone = 'Pacific/Apia';
SELECT pg_temp.load('2011-12-30 10:00+00');
VACUUM t;
CALL pg_temp.try();
-- So late that a float8 has no microseconds.
SET TimeZone = 'Europe/Berlin';
SELECT pg_temp.load('2600-01-01 00:00+00');
VACUUM t;
CALL pg_temp.try();
-- Where division changes direction, and with extreme values.
SET test.extremes = true;
SET TimeZone = 'UTC';
SELECT pg_temp.load('1970-01-01 00:00+00');
VACUUM t;
CALL pg_temp.try();

-- The forms that summaries never helped with, and how many were tried.
SELECT expr, bool_or(grouped), bool_or(pruned) FROM results GROUP BY 1 HAVING NOT (bool_or(grouped) AND bool_or(pruned)) ORDER BY 1;
SELECT count(*) FROM results;

SELECT pg_temp.load('2026-06-01');

-- Seconds since 1970 are solved for the column, and other conditions go by buckets.
SELECT conditions('t',
    $$extract(epoch FROM at) BETWEEN 1780272000 AND 1780275600$$, $$1780272000.000001 > date_part('epoch', at)$$,
    $$extract(epoch FROM local) * 1000 = (SELECT 1780272000000)$$, $$extract(epoch FROM at) < 'NaN'$$,
    $$extract(epoch FROM at) >= 1e400$$, $$floor(extract(epoch FROM at) / 3600) > 494520.00000000000000000001$$,
    $$s / 3600 IN (494520, 494530)$$, $$m / 60 = 0$$, $$m + 0 = 0$$,
    $$extract(dow FROM at) IN (0, 6) AND isfinite(at)$$, $$to_char(at, 'Day') LIKE 'Mon%'$$,
    $$coalesce(extract(hour FROM at), -1) = -1$$, $$to_char(at, 'HH24:MI:SS.US') = '00:00:00.000001'$$);

-- An error on a time that no row has does not end the query.  One that a row meets does.
DELETE FROM t WHERE extract(hour FROM at) = 3;
SELECT conditions('t', $$10 / (extract(hour FROM at) - 3) > 4$$, $$chr(abs(extract(hour FROM at) - 3)::int) = chr(1)$$);
SELECT error_of($$SELECT by_node('SELECT count(*) FROM t WHERE 10 / (extract(hour FROM at) - 4) > 4')$$);

-- Ranges, in either order of the operands.
SELECT conditions('t',
    $$at <@ (SELECT tstzrange('2026-06-01', '2026-06-01 00:30'))$$, $$(SELECT tsrange('2026-06-01', '2026-06-01 00:30', '(]')) @> local$$,
    $$day <@ (SELECT daterange(NULL, '2026-05-31'))$$, $$at <@ (SELECT tstzrange('2026-06-02', 'infinity'))$$,
    $$at <@ (SELECT tstzrange(NULL, NULL))$$, $$at <@ (SELECT 'empty'::tstzrange)$$, $$at <@ (SELECT NULL::tstzrange)$$,
    $$m <@ (SELECT int4range(5, 50))$$, $$at::date <@ (SELECT daterange('2026-06-01', '2026-06-02')) AND at < '3000-01-01'$$);

-- time_bucket counts only as a member of TimescaleDB.  Here PL/pgSQL stands in for that extension.
SET test.extremes = false;
SELECT pg_temp.load('2026-06-01');
VACUUM ANALYZE t;
BEGIN;
CREATE FUNCTION time_bucket(width interval, ts timestamptz, origin timestamptz) RETURNS timestamptz IMMUTABLE STRICT
LANGUAGE plpgsql AS 'BEGIN RETURN date_bin(width, ts, origin); END';
CREATE FUNCTION time_bucket(width interval, ts timestamptz) RETURNS timestamptz IMMUTABLE STRICT
LANGUAGE plpgsql AS $$BEGIN RETURN date_bin(width, ts, '2000-01-03 00:00+00'); END$$;
CREATE FUNCTION time_bucket(width interval, ts timestamp, "offset" interval) RETURNS timestamp IMMUTABLE STRICT
LANGUAGE plpgsql AS $$BEGIN RETURN date_bin(width, ts, timestamp '2000-01-03' + "offset"); END$$;
CREATE FUNCTION time_bucket(width interval, ts date) RETURNS date IMMUTABLE STRICT
LANGUAGE plpgsql AS $$BEGIN RETURN date_bin(width, ts::timestamp, '2000-01-03'); END$$;
CREATE FUNCTION time_bucket(width int8, ts int8) RETURNS int8 IMMUTABLE STRICT
LANGUAGE plpgsql AS 'BEGIN RETURN floor(ts::numeric / width) * width; END';
CREATE TEMP VIEW buckets AS
SELECT expr, by_node(format('SELECT %s, count(*) FROM t GROUP BY 1', expr)) ~ 'Aggregate read \d{1,2} of.*summarized' AS grouped,
       by_node(format('SELECT count(*) FROM t WHERE %s >= %L', expr, value)) ~ 'Aggregate read \d of.*summarized' AS pruned
FROM (VALUES ($$time_bucket('5 hours', at)$$, '2026-06-01'), ($$time_bucket('1 day', at, origin => '2026-01-01 07:00')$$, '2026-06-01'),
             ($$time_bucket('1 day', local, "offset" => '-90 min')$$, '2026-06-01'), ($$time_bucket('1 week', day)$$, '2026-05-30'),
             ($$time_bucket(86400, s)$$, '1780272000')) v(expr, value);
SELECT count(*) FILTER (WHERE pruned) FROM buckets;
UPDATE pg_extension SET extname = 'timescaledb' WHERE extname = 'plpgsql';
DO $$
DECLARE
    function regprocedure;
BEGIN
    FOR function IN SELECT oid FROM pg_proc WHERE proname = 'time_bucket' LOOP
        EXECUTE format('ALTER EXTENSION timescaledb ADD FUNCTION %s', function);
    END LOOP;
END $$;
TABLE buckets;
ROLLBACK;

-- One key is a period of a converted time, and another needs that time itself.
CREATE TEMP TABLE days AS SELECT date '2026-01-01' + n / 100 AS day FROM generate_series(0, 8999) n;
CREATE INDEX ON days USING zonemap (day);
VACUUM ANALYZE days;
SET enable_seqscan = off;
SELECT keys, split_part(by_node(format('SELECT %s, count(*) FROM days GROUP BY 1, 2', keys)), ' read', 1) FROM unnest(ARRAY[
    $$day::timestamp, extract(month FROM day::timestamp)$$,
    $$to_char(day::timestamp, 'YYYY-MM'), date_part('epoch', day)$$,
    $$day + interval '1 hour' < '2026-02-10', extract(month FROM day + interval '1 hour')$$]) keys;
RESET enable_seqscan;
DROP TABLE days;
