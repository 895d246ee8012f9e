-- What our nodes add to pg_stat_all_indexes and pg_stat_all_tables, beside what a B-tree's scans add.

CREATE SCHEMA counters;
SET search_path = counters, public;
SET enable_seqscan = off;
SET enable_bitmapscan = off;
SET max_parallel_workers_per_gather = 0;

CREATE TEMP TABLE mapped AS SELECT n, n / 2000 AS tenant, n % 10 AS digit, n % 4 AS other FROM generate_series(0, 19999) n;
CREATE TEMP TABLE twin AS TABLE mapped;
CREATE INDEX mapped_ix ON mapped USING zonemap (n) INCLUDE (digit) WITH (pages_per_zone = 2, pages_per_rollup = 16);
CREATE INDEX twin_ix ON twin (n) INCLUDE (digit);
VACUUM ANALYZE mapped, twin;

-- The counts that this session has yet to report.  The last is the table's idx_tup_fetch.
CREATE FUNCTION counts(rel text) RETURNS int8[] LANGUAGE sql AS $$
    SELECT ARRAY[pg_stat_get_xact_numscans(ix), pg_stat_get_xact_tuples_returned(ix), pg_stat_get_xact_tuples_fetched(ix), idx_tup_fetch]
    FROM pg_stat_xact_all_tables, to_regclass(rel || '_ix') ix WHERE relid = rel::regclass
$$;

-- The plan is made beforehand, as planning may look into an index too.
CREATE FUNCTION counted(rel text, query text, OUT node text, OUT counts text) LANGUAGE plpgsql AS $$
DECLARE
    before int8[];
BEGIN
    EXECUTE 'PREPARE measured AS ' || format(query, rel);
    EXECUTE 'EXPLAIN EXECUTE measured';
    before := counts(rel);
    SELECT coalesce(n->>'Custom Plan Provider', n->>'Node Type') || CASE WHEN (n->'Pages From Stripes')::int > 0 THEN ', stripes' ELSE '' END
    INTO node FROM plan_nodes('EXECUTE measured') n WHERE n ? 'Index Name';
    counts := (SELECT string_agg((a - b)::text, ' ') FROM unnest(counts(rel), before) u(a, b));
    DEALLOCATE measured;
END $$;

CREATE FUNCTION compared(VARIADIC queries text[]) RETURNS TABLE (node text, ours text, btree text) LANGUAGE sql AS $$
    SELECT m.node, m.counts, t.counts FROM unnest(queries) q, counted('mapped', q) m, counted('twin', q) t
$$;

-- Scans, rows read, rows fetched, and the table's rows fetched.  A row that a filter rejects counts.
SELECT * FROM compared(
    'SELECT * FROM %I WHERE n = 77',
    'SELECT * FROM %I WHERE n = -1',
    'SELECT * FROM %I WHERE n < 5000',
    'SELECT * FROM %I WHERE n < 5000 AND other = 1',
    'SELECT * FROM %I WHERE n < 5000 LIMIT 7',
    'SELECT * FROM %I ORDER BY n DESC LIMIT 7',
    'SELECT (SELECT other FROM %I WHERE n = g) FROM generate_series(1, 30) g',
    'SELECT sum(other) FROM %I WHERE n < 5000',
    'SELECT sum(n) FROM %I WHERE n < 5000 AND other = 1',
    'SELECT sum(n) FROM %I WHERE n < 5000 AND other < random() - 1',
    'UPDATE %I SET other = 0 WHERE n < 20 AND other = 9');

-- So does one that an ordered scan's filter rejects.
SET enable_sort = off;
SELECT * FROM compared('SELECT * FROM %I WHERE other = 1 ORDER BY n LIMIT 10', 'SELECT * FROM %I WHERE n < 1000 AND other = 1 ORDER BY n');
RESET enable_sort;

-- A stripe's rows are not fetched, as those of an index-only scan are not.
SELECT * FROM compared(
    'SELECT n, digit FROM %I WHERE n < 15000',
    'SELECT n FROM %I WHERE n < 15000 AND digit + mod(n, 2) = 4',
    'SELECT sum(n * digit) FROM %I WHERE n < 15000');

-- Nobody reads the rows that a stored total stands for.  Those that are left lie in the zone that the condition cuts.
SELECT * FROM compared('SELECT count(*), sum(digit) FROM %I WHERE n < 15000');

-- A skip scan counts the rows that it returns.
DROP INDEX mapped_ix;
CREATE INDEX mapped_ix ON mapped USING zonemap (tenant, n);
SELECT * FROM counted('mapped', 'SELECT DISTINCT ON (tenant) * FROM %I ORDER BY tenant, n');

-- Advice reads a sample of the table, but not through an index.
BEGIN;
SELECT counts('mapped') AS before \gset
SELECT count(*) > 0 AS advised FROM zonemap_advise('mapped');
SELECT counts('mapped') = :'before' AS unchanged;
COMMIT;

SET client_min_messages = warning;
DROP SCHEMA counters CASCADE;
