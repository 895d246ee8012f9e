-- Casts, truncations and zone shifts, as conditions and as groups, where clocks change.

-- These answers are to come from the zones.
SET zonemap.enable_rollups = off;

-- Dense around three changes: back across midnight, forward, and by half an hour.
CREATE TEMP TABLE ticks (ts timestamptz, local timestamp, day date, v int);
INSERT INTO ticks
SELECT t, t AT TIME ZONE 'UTC', (t AT TIME ZONE 'UTC')::date, 1
FROM unnest('{2006-10-29 02:31+00, 2007-03-11 03:31+00, 2007-03-24 15:00+00}'::timestamptz[]) change,
     LATERAL (SELECT change + g * interval '4 s' FROM generate_series(-1500, 1500) g
              UNION ALL SELECT change + g * interval '10 min' FROM generate_series(-2000, 2000) g) s(t)
ORDER BY t;
-- A zone whose ends are on one local day, with rows of the next between them.
INSERT INTO ticks (ts, v)
SELECT '2006-10-29 02:20+00'::timestamptz + g % 40 * interval '1 min', 1 FROM generate_series(1, 2000) g;
INSERT INTO ticks VALUES ('infinity', 'infinity', 'infinity', 1), ('-infinity', '-infinity', '-infinity', 1);
CREATE INDEX ON ticks USING zonemap (ts, local, day, v) WITH (pages_per_zone = 1);
VACUUM ANALYZE ticks;

CREATE TEMP TABLE mappings (expr text);
INSERT INTO mappings VALUES
    ($$ts::date$$), ($$ts::timestamp$$), ($$date_trunc('hour', ts)$$), ($$date_trunc('day', ts)$$),
    ($$date_trunc('month', ts, 'America/St_Johns')$$), ($$date_bin('7 hours', ts, '2040-01-01 00:17+00')$$),
    ($$ts AT TIME ZONE 'America/St_Johns'$$), ($$(ts AT TIME ZONE 'Australia/Lord_Howe')::date$$),
    ($$date_trunc('hour', ts AT TIME ZONE 'America/St_Johns')$$), ($$date_trunc('day', ts)::date$$),
    ($$(ts AT TIME ZONE interval '5:45')::date$$), ($$local::date$$), ($$local AT TIME ZONE 'America/St_Johns'$$),
    ($$date_trunc('day', local::timestamptz)$$), ($$date_trunc('week', day)$$);

CREATE FUNCTION pg_temp.groups() RETURNS SETOF text LANGUAGE sql SET enable_sort = off AS $$
    SELECT format('%s: %s', expr, CASE WHEN result ~ 'summarized' THEN 'summaries'
                                       WHEN result ~ 'Aggregate' THEN 'rows' ELSE 'stock' END)
    FROM mappings, by_node(format('SELECT %s, count(*), sum(v) FROM ticks GROUP BY 1', expr)) result
    WHERE expr !~ '^(ts::timestamp|(ts|local) AT TIME ZONE ''[\w/]*'')$'
$$;

-- Compares with what the expression gives just around each change.
CREATE FUNCTION pg_temp.filters() RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    expr text;
    conds text[];
BEGIN
    FOR expr IN TABLE mappings LOOP
        EXECUTE format($q$
            SELECT array_agg(format('%%s %%s %%L', %1$L, op, %1$s))
            FROM (SELECT t AS ts, t AT TIME ZONE 'UTC' AS local, (t AT TIME ZONE 'UTC')::date AS day, op
                  FROM unnest('{2006-10-29 02:30:20+00, 2006-10-29 03:00+00, 2007-03-11 00:30+00, 2007-03-11 03:31+00,
                                2007-03-24 15:10+00, 2007-03-18 12:00+00}'::timestamptz[],
                              '{=, <, >=, <=, =, >}'::text[]) u(t, op)) s
        $q$, expr) INTO conds;
        RETURN QUERY
            SELECT format('%s: %s of %s pruned', expr,
                          count(*) FILTER (WHERE result ~ 'Zonemap' AND result !~ 'read (\d+) of \1\M'), count(*))
            FROM unnest(conds) cond, by_node('SELECT count(v + 0), sum(hashtid(ctid)) FROM ticks WHERE ' || cond) result;
    END LOOP;
END $$;

SET TimeZone = 'America/St_Johns';
SELECT pg_temp.groups();
SELECT pg_temp.filters();
SELECT planned('SELECT count(*) FROM ticks WHERE ' || cond), cond FROM unnest(ARRAY[
    $$ts::date = '2006-10-29'$$, $$ts::date IN ('2006-10-20', '2007-03-30')$$, $$ts::date <> '2007-04-05'$$,
    $$ts::date = 'infinity'$$, $$ts::date < '294000-01-01'$$, $$ts::date >= '2007-04-04 12:00'::timestamptz$$
]) cond;

SET TimeZone = 'Australia/Lord_Howe';
SELECT count(*) FILTER (WHERE line ~ 'summaries') AS groupings_from_summaries FROM pg_temp.groups() line;
SELECT count(*) FILTER (WHERE line ~ '6 of 6') AS mappings_that_always_prune FROM pg_temp.filters() line;

-- NULL is unequal to all of nothing.
SELECT by_node($$SELECT ctid FROM ticks WHERE date_trunc((SELECT NULL), ts) <> ALL ((SELECT '{}')::timestamptz[])$$);
