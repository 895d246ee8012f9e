-- A date or time function fails only if a sequential scan would call it and fail.
\pset tuples_only on
\pset format unaligned
SET TimeZone = 'UTC';
SET jit = off;
SET enable_seqscan = off;
SET enable_sort = off;

-- "gone" keeps the bounds of rows that no query sees.
CREATE TEMP TABLE t (id int, ts timestamptz, nothing timestamptz) WITH (fillfactor = 10);
INSERT INTO t SELECT n, timestamptz '2026-01-01' + n * interval '10 min' FROM generate_series(1, 400) n;
CREATE TEMP TABLE empty (LIKE t);
CREATE TEMP TABLE gone (LIKE t) WITH (fillfactor = 10);
INSERT INTO gone TABLE t;
CREATE INDEX ON t USING zonemap (id, ts, nothing) WITH (pages_per_zone = 1);
CREATE INDEX ON empty USING zonemap (id, ts);
CREATE INDEX ON gone USING zonemap (id, ts) WITH (pages_per_zone = 1);
VACUUM ANALYZE t, gone;
DELETE FROM gone;

CREATE TEMP TABLE invalid (expr) AS VALUES
    ($$date_trunc('nonsense', %s)$$), ($$date_trunc('timezone', %s)$$), ($$date_trunc('epoch', %s)$$),
    ($$date_trunc('day', %s, 'Nowhere/Special')$$), ($$%s AT TIME ZONE 'Nowhere/Special'$$),
    ($$%s AT TIME ZONE repeat('x', 300)$$), ($$%s AT TIME ZONE interval '1 day'$$),
    ($$%s AT TIME ZONE interval '1 month'$$), ($$date_bin('0', %s, '2026-01-01')$$),
    ($$date_bin('-1 hour', %s, '2026-01-01')$$), ($$date_bin('1 day -24 hours', %s, '2026-01-01')$$),
    ($$date_bin('1 month', %s, '2026-01-01')$$), ($$date_bin('2000000000 days', %s, '2026-01-01')$$),
    ($$date_bin('1 hour', %s, 'infinity')$$), ($$date_bin('1 hour', %s, '-infinity')$$),
    ($$date_trunc('nonsense', %s)::date$$), ($$date_trunc('nonsense', %s::date)$$);

SELECT format('%s: %s right answers, %s by our nodes', shape, count(*), count(*) FILTER (WHERE result ~ 'Zonemap'))
FROM unnest(ARRAY[
        $$SELECT count(*) FROM t WHERE id > 0 OR %1$s = '2026-01-02'$$,
        $$SELECT count(*) FROM t WHERE %2$s = '2026-01-02'$$,
        $$SELECT count(*) FROM empty WHERE %1$s = '2026-01-02'$$,
        $$SELECT count(*) FROM gone WHERE %1$s > '2026-01-02'$$,
        $$SELECT %2$s, count(*) FROM t GROUP BY 1$$,
        $$SELECT %1$s, count(*) FROM gone GROUP BY 1$$,
        $$SELECT %1$s, count(*) FROM t WHERE id + 0 < 0 GROUP BY 1$$]) WITH ORDINALITY s(shape, n),
     invalid, planned(format(shape, format(expr, 'ts'), format(expr, 'nothing'))) result
GROUP BY n, shape ORDER BY n;

-- Where a row does reach the call, the error is the server's own.
SELECT error_of($$SELECT count(*) FROM t WHERE date_trunc('nonsense', ts) = '2026-01-02'$$);
SELECT error_of($$SELECT date_bin('0', ts, '2026-01-01'), count(*) FROM t GROUP BY 1$$);

-- These work for the rows, but would fail for some values that no row has.
SELECT format('%s: %s right answers', expr, count(planned(format(shape, expr))))
FROM unnest(ARRAY[
        $$date_bin('3000000 days', ts, '2026-01-01')$$,
        $$date_bin('1 day', ts, '294276-01-01')$$,
        $$date_bin('1 day', ts, '4714-11-25 BC')$$,
        $$date_bin('900000 days', date_bin('900000 days', date_bin('900000 days', ts, '2026-01-01'), '2026-01-01'), '2026-01-01')$$,
        $$ts AT TIME ZONE interval '2000000 hours'$$]) WITH ORDINALITY e(expr, n),
     unnest(ARRAY[
        $$SELECT count(*) FROM t WHERE %s = '2026-01-01'$$,
        $$SELECT count(*) FROM t WHERE %s > '1900-01-01 BC'$$,
        $$SELECT count(*) FROM t WHERE %s < '99000-01-01'$$,
        $$SELECT %s, count(*) FROM t GROUP BY 1$$]) shape
GROUP BY n, expr ORDER BY n;
