-- Random chains of date and time functions, where clocks do odd things, must
-- filter and group as a sequential scan does.
\pset tuples_only on
\pset format unaligned
SET client_min_messages = warning;
SET DateStyle = ISO;
SET jit = off;
SET enable_seqscan = off;
SET enable_bitmapscan = off;
SET enable_sort = off;

-- Small zones of rows for three days on each side of a change, and dense around it.
CREATE TEMP TABLE t (instant timestamptz, local timestamp, day date) WITH (fillfactor = 10);
CREATE INDEX ON t USING zonemap (instant, local, day) WITH (pages_per_zone = 1);

CREATE FUNCTION pg_temp.load(change timestamptz) RETURNS void LANGUAGE sql AS $$
    TRUNCATE t;
    INSERT INTO t
    SELECT at, at::timestamp + (row_number() OVER (ORDER BY at) % 3 - 1) * interval '20 min', at::date
    FROM (SELECT change + n * interval '20 min' FROM generate_series(-216, 216) n
          UNION ALL SELECT change + n * interval '1 min' FROM generate_series(-100, 100) n
          UNION ALL SELECT change + n * interval '50 ms' FROM generate_series(-30, 30) n) s(at)
    ORDER BY s.at;
    REINDEX TABLE t;
$$;

CREATE FUNCTION pg_temp.pick(VARIADIC choices text[]) RETURNS text LANGUAGE sql AS $$
    SELECT choices[1 + floor(random() * cardinality(choices))]
$$;

-- In UTC, because a literal cannot have an offset as large as a POSIX zone can.
CREATE FUNCTION pg_temp.literal(value anyelement) RETURNS text SET TimeZone = 'UTC' LANGUAGE sql AS 'SELECT value::text';

-- A column inside one to four random steps.
CREATE FUNCTION pg_temp.chain(zones text[], change timestamptz, OUT expr text, OUT type text) LANGUAGE plpgsql AS $$
DECLARE
    zone text;
    unit text;
BEGIN
    expr := pg_temp.pick('instant', 'instant', 'local', 'local', 'day');
    type := CASE expr WHEN 'instant' THEN 'timestamptz' WHEN 'local' THEN 'timestamp' ELSE 'date' END;
    FOR step IN 1 .. pg_temp.pick('1', '1', '2', '2', '3', '4')::int LOOP
        zone := pg_temp.pick(VARIADIC zones);
        unit := pg_temp.pick('milliseconds', 'second', 'minute', 'hour', 'hour', 'day', 'day', 'day', 'week',
                             pg_temp.pick('month', 'quarter', 'year', 'decade', 'century', 'millennium'));
        CASE (CASE WHEN type = 'date' THEN 'cast' ELSE pg_temp.pick('cast', 'trunc', 'bin', 'zone', 'zone') END)
        WHEN 'cast' THEN
            type := pg_temp.pick(VARIADIC array_remove('{date, timestamp, timestamptz}', type));
            expr := format('(%s)::%s', expr, type);
        WHEN 'trunc' THEN
            expr := format(CASE WHEN type = 'timestamptz' AND random() < 0.5 THEN 'date_trunc(%L, %s, %L)'
                                ELSE 'date_trunc(%L, %s)' END, unit, expr, zone);
        WHEN 'bin' THEN
            expr := format('date_bin(%L, %s, %L::%s)', pg_temp.pick('7 min', '50 min', '5 hours', '20 hours', '49 hours'),
                           expr, pg_temp.literal(change + floor(random() * 96 - 48) * interval '30 min'), type);
        WHEN 'zone' THEN
            expr := format('(%s AT TIME ZONE %s)', expr,
                           CASE WHEN random() < 0.1 THEN $i$interval '-5:45:01.5'$i$ ELSE quote_literal(zone) END);
            type := CASE type WHEN 'timestamp' THEN 'timestamptz' ELSE 'timestamp' END;
        END CASE;
    END LOOP;
END $$;

-- Fails on a wrong answer.  Says whether enough queries took the fast paths.
CREATE FUNCTION pg_temp.try(zones text[], change timestamptz) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    expr text;
    type text;
    other text;
    vals text[];
    filters text[] := '{}';
    groups text[] := '{}';
BEGIN
    PERFORM set_config('TimeZone', zones[1], true);
    FOR round IN 1 .. 20 LOOP
        SELECT * INTO expr, type FROM pg_temp.chain(zones, change);
        groups := groups || planned(format('SELECT %s, count(*) FROM t GROUP BY 1', expr));
        IF round % 5 = 0 THEN
            expr := pg_temp.pick('instant', 'local', 'day');
        END IF;

        -- Values at or near the results of some rows, at times of another type.
        other := CASE WHEN random() < 0.6 THEN type ELSE pg_temp.pick('date', 'timestamp', 'timestamptz') END;
        EXECUTE format($q$SELECT array_agg(pg_temp.literal((v + pg_temp.pick('0', '0', '1 us', '-10 min', '3 hours')::interval)::%s))
                          FROM (SELECT %s FROM t ORDER BY random() LIMIT 4) s(v)$q$, other, expr) INTO vals;

        -- A count takes the zones that surely match from their summaries, so it
        -- shows a wrong "all" as well as a wrong "none".
        filters := filters || ARRAY(
            SELECT planned(format('SELECT count(*) FROM t WHERE %s %s %s', expr,
                                  pg_temp.pick('<', '<=', '=', '>=', '>', '<>'), operand))
            FROM unnest(ARRAY[format('%L::%s', vals[1], other), format('%L::%s', vals[2], other),
                              format('%s (%L::%s[])', pg_temp.pick('ANY', 'ALL'), vals, other)]) operand);
    END LOOP;
    RETURN format('%s: a third of the filters prune: %s; some groups come from summaries: %s', zones[1],
                  (SELECT avg((f ~ 'Zonemap' AND f !~ 'read (\d+) of \1\M')::int) > 0.33 FROM unnest(filters) f),
                  (SELECT bool_or(g ~ 'summarized') FROM unnest(groups) g));
END $$;

-- The first zone is the session's.  The others are named in the queries too.
SELECT setseed(0.25);
SELECT format('SELECT FROM pg_temp.load(%L)', change), 'VACUUM ANALYZE t', format('SELECT pg_temp.try(%L, %L)', zones, change)
FROM (VALUES
    ('{Pacific/Apia}', '2011-12-30 10:00+00'),                       -- a day is skipped
    ('{America/Juneau}', '1867-10-19 00:31:13+00'),                  -- a day is repeated
    ('{America/St_Johns, NST}', '2006-10-29 02:31+00'),              -- back across midnight
    ('{Australia/Lord_Howe, LHDT}', '2007-03-24 15:00+00'),          -- by half an hour
    ('{Asia/Seoul, KST, kst}', '1945-09-07 15:00+00'),               -- KST changes, and the offset does not
    ('{Europe/Moscow, MSK, VOLT}', '1991-09-29 00:00+00'),           -- abbreviations with several meanings
    ('{"AAA-100BBB+60,J100,J110", UTC+167}', '2030-04-05 22:00+00'), -- back by nearly a week
    ('{"AAA+90BBB-70,J100,J103"}', '2030-04-11 08:00+00'),           -- two such changes close together
    ('{UTC, America/New_York, EST}', '0001-01-01 00:00+00')          -- from BC to AD
) c(zones, change) \gexec

-- A bin that is wider than the jump of a clock.
SET TimeZone = 'UTC';
TRUNCATE t;
INSERT INTO t (local) SELECT timestamp '2011-12-27' + n * interval '10 min' FROM generate_series(1, 1200) n;
VACUUM ANALYZE t;
SELECT planned($$SELECT count(*) FROM t
    WHERE date_bin('20 hours', local, '2011-12-30 22:00') AT TIME ZONE 'Pacific/Apia' >= '2011-12-31 06:00+00'$$);

-- Long lists prune, and whole zones between their values come from summaries.
SELECT planned('SELECT count(*) FROM t WHERE ' || cond) || ': ' || label FROM (VALUES
    ('dates', $$local::date = ANY (ARRAY(SELECT date '2011-12-28' + 4 * n FROM generate_series(0, 20000) n))$$),
    ('all but dates', $$local::date <> ALL (ARRAY(SELECT date '2011-12-28' + 4 * n FROM generate_series(0, 2000) n))$$),
    ('instants', $$local = ANY (ARRAY(SELECT timestamptz '2011-12-28' + n * interval '4 days' FROM generate_series(0, 2000) n))$$)
) c(label, cond);

-- Units of uneven length, on both sides of the year 1.
TRUNCATE t;
INSERT INTO t (day) SELECT date '0001-01-01' + n * n * n / 20 FROM generate_series(-280, 280) n;
VACUUM ANALYZE t;
SELECT format('%s: %s of %s read at most two zones', unit, count(*) FILTER (WHERE result ~ 'Aggregate read [012] of'), count(*))
FROM unnest('{week, month, quarter, year, decade, century, millennium}'::text[]) WITH ORDINALITY u(unit, n),
     unnest('{0999-06-01 BC, 0100-01-01 BC, 0011-01-01 BC, 0001-12-31 BC, 0001-01-01, 0010-01-01, 1000-12-31}'::date[]) start,
     planned(format('SELECT count(*) FROM t WHERE date_trunc(%L, day) > %L::date', unit, start)) result
GROUP BY n, unit ORDER BY n;

-- From 18 on, KST is looked up in the session's zone, where its meaning changed
-- while the offset did not.
SET TimeZone = 'Asia/Seoul';
TRUNCATE t;
INSERT INTO t (local) SELECT timestamp '1945-09-07 22:00' + n * interval '15 s' FROM generate_series(1, 1000) n;
VACUUM ANALYZE t;
SELECT count(planned(format($$SELECT count(*) FROM t WHERE local AT TIME ZONE 'KST' >= %L$$,
                            timestamptz '1945-09-07 14:30+00' + n * interval '5 min'))) || ' right answers'
FROM generate_series(0, 18) n;
