-- The extension, and the helpers that the other tests share.
CREATE EXTENSION zonemap;

-- Every node of a query's plan, as it ran.
CREATE FUNCTION plan_nodes(query text) RETURNS SETOF jsonb LANGUAGE plpgsql AS $$
DECLARE
    plan jsonb;
BEGIN
    EXECUTE 'EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) ' || query INTO plan;
    RETURN QUERY SELECT jsonb_path_query(plan, 'strict $.** ? (exists (@."Node Type"))');
END $$;

-- A query's rows, as sorted text unless their order is part of the answer.
CREATE FUNCTION answer(query text) RETURNS text[] LANGUAGE plpgsql AS $$
DECLARE
    result text[] := '{}';
    r record;
BEGIN
    FOR r IN EXECUTE query LOOP
        result := result || r::text;
    END LOOP;
    IF query ~ 'ORDER BY' THEN
        RETURN result;
    END IF;
    RETURN ARRAY(SELECT x FROM unnest(result) x ORDER BY x COLLATE "C");
END $$;

CREATE FUNCTION sequential_answer(query text) RETURNS text[]
SET enable_indexscan = off SET enable_indexonlyscan = off SET enable_bitmapscan = off
SET enable_seqscan = on SET zonemap.enable = off SET max_parallel_workers_per_gather = 0
LANGUAGE sql AS 'SELECT answer(query)';

-- Fails unless the query gives a sequential scan's answer.  Says which of our
-- nodes ran, and how many zones they read.
CREATE FUNCTION planned(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    got text[] := answer(query);
    wanted text[] := sequential_answer(query);
BEGIN
    IF got <> wanted THEN
        RAISE 'wrong answer to %', query USING DETAIL =
            format('Got %s rows, %s, not %s rows, %s.', cardinality(got), got[:5], cardinality(wanted), wanted[:5]);
    END IF;
    RETURN format('%s rows; %s', cardinality(got), coalesce((
        SELECT string_agg(line, '; ' ORDER BY line) FROM (
            SELECT format('%s read %s of %s', node, sum(read), sum(read + skipped + summarized))
                   || CASE WHEN sum(summarized) > 0 THEN ', summarized ' || sum(summarized) ELSE '' END
            FROM plan_nodes(query) n,
                 LATERAL (SELECT n->>'Custom Plan Provider', (n->'Zones Read')::int, (n->'Zones Skipped')::int,
                                 coalesce((n->'Zones Summarized')::int, 0)) v(node, read, skipped, summarized)
            WHERE read IS NOT NULL GROUP BY node
            UNION ALL
            SELECT DISTINCT 'bitmap' FROM plan_nodes(query) n WHERE n->>'Node Type' = 'Bitmap Index Scan'
        ) l(line)), 'no zonemap'));
END $$;

CREATE FUNCTION by_node(query text) RETURNS text
SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off
LANGUAGE sql AS 'SELECT planned(query)';

CREATE FUNCTION by_bitmap(query text) RETURNS text
SET enable_seqscan = off SET zonemap.enable = off SET jit = off
LANGUAGE sql AS 'SELECT planned(query)';

CREATE FUNCTION by_zones(query text) RETURNS text SET zonemap.enable_locator = off
LANGUAGE sql AS 'SELECT by_node(query)';

-- Checks each condition through the scan node, with the locator and without, and as a
-- bitmap where it can be one.
CREATE FUNCTION conditions(rel text, VARIADIC conds text[]) RETURNS SETOF text LANGUAGE sql AS $$
    SELECT cond || ': ' || by_node(query) ||
           CASE WHEN by_bitmap(query) LIKE '%bitmap' THEN '; bitmap' ELSE '' END
    FROM unnest(conds) cond, format('SELECT ctid FROM %s WHERE %s', rel, cond) query
    WHERE by_zones(query) IS NOT NULL
$$;

-- Compares a column with each of the values by each operator, both ways round.
CREATE FUNCTION comparisons(rel text, col text, type text, vals text[]) RETURNS text LANGUAGE sql AS $$
    SELECT format('%s against %s: %s queries, %s by the node, %s as bitmaps, %s pruned', col, type, count(*),
                  count(*) FILTER (WHERE result ~ 'Zonemap Scan'), count(*) FILTER (WHERE result ~ 'bitmap$'),
                  count(*) FILTER (WHERE result !~ 'read (\d+) of \1\M' AND result ~ 'Zonemap Scan'))
    FROM unnest(vals) WITH ORDINALITY v(val, n), unnest('{<,<=,=,>=,>,<>}'::text[]) op,
         conditions(rel, format(CASE WHEN n % 2 = 0 THEN '%s %s %L::%s' ELSE '%3$L::%4$s %2$s %1$s' END,
                                col, op, val, type)) result
$$;

-- Checks a condition both ways, and gives the zones read; NULL if not by our node.
CREATE FUNCTION zones_read(rel text, cond text) RETURNS integer LANGUAGE sql AS $$
    SELECT substring(c FROM 'Zonemap Scan read (\d+)')::int FROM conditions(rel, cond) c
$$;

-- Checks each condition both ways, and that the node reads no more than "most" zones.
CREATE FUNCTION prunes(rel text, most integer, VARIADIC conds text[]) RETURNS SETOF text LANGUAGE sql AS $$
    SELECT CASE WHEN substring(c FROM 'Zonemap Scan read (\d+)')::int <= most
                THEN regexp_replace(c, 'Zonemap Scan read.*', 'pruned') ELSE c END
    FROM conditions(rel, VARIADIC conds) c
$$;

-- Fails unless a query gives a sequential scan's rows.  Says which of our nodes ran, what found
-- their pages, and whether those were few.
CREATE FUNCTION served(most int, query text) RETURNS text LANGUAGE sql AS $$
    SELECT format('%s by %s; %s pages', substr(n->>'Custom Plan Provider', 9), n->>'Found By',
                  CASE WHEN pages <= most THEN 'at most ' || most ELSE 'over ' || most END)
    FROM plan_nodes(query) n, LATERAL (SELECT (n->'Heap Pages Read')::int) p(pages)
    WHERE n ? 'Found By' AND planned(query) IS NOT NULL
$$;
CREATE FUNCTION serves(most int, VARIADIC queries text[]) RETURNS SETOF text
LANGUAGE sql AS $$ SELECT format('%s: %s', served(most, query), query) FROM unnest(queries) query $$;

-- Makes table t, in which each value fills a zone or two.
-- Half are indexed by the build, half by inserts.
CREATE FUNCTION load_values(type text, vals text[], class text = '') RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    fill constant text := format('INSERT INTO t SELECT x::%s FROM unnest($1) x, generate_series(1, 30)', type);
BEGIN
    DROP TABLE IF EXISTS t;
    EXECUTE format('CREATE TEMP TABLE t (v %s) WITH (fillfactor = 10)', type);
    EXECUTE fill || ' ORDER BY 1' USING vals;
    EXECUTE format('CREATE INDEX t_ix ON t USING zonemap (v %s) WITH (pages_per_zone = 1)', class);
    EXECUTE fill || ' ORDER BY 1 DESC' USING vals || NULL::text;
    PERFORM zonemap_verify('t_ix');
END $$;

-- Of all that zonemap_zones says of a column, just the bounds.
CREATE FUNCTION bounds(field jsonb) RETURNS text LANGUAGE sql AS $$
    SELECT concat_ws(' ', field->>'min', '(' || (field->>'min_is') || ')', '..',
                     field->>'max', '(' || (field->>'max_is') || ')')
$$;

-- The SQLSTATE and message of the error that a statement raises.
CREATE FUNCTION error_of(statement text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    hint text;
BEGIN
    EXECUTE statement;
    RETURN 'no error';
EXCEPTION WHEN OTHERS THEN
    GET STACKED DIAGNOSTICS hint = PG_EXCEPTION_HINT;
    RETURN SQLSTATE || ' ' || SQLERRM || CASE WHEN hint <> '' THEN ' (with a hint)' ELSE '' END;
END $$;

-- Fills the table "sorted" with keys in order, except that the row at "place" gets "key".  Then it builds a key on it.
CREATE FUNCTION build_with(length int, place int, key int, build text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    TRUNCATE sorted;
    INSERT INTO sorted SELECT CASE g WHEN place THEN key ELSE g END FROM generate_series(1, length) g;
    EXECUTE build;
    RETURN 'built';
EXCEPTION WHEN unique_violation OR exclusion_violation THEN
    RETURN 'refused with ' || SQLSTATE;
END $$;

CREATE FUNCTION states(index regclass) RETURNS text LANGUAGE sql AS $$
    SELECT string_agg(n || ' ' || state, ', ' ORDER BY state)
    FROM (SELECT state, count(*) FROM zonemap_zones(index) GROUP BY 1) s(state, n)
$$;

-- Tests that look at seals use temporary tables, whose pages no other session's
-- snapshot can keep from becoming all-visible.
SELECT count(*) AS classes, bool_and(amvalidate(c.oid)) AS valid
FROM pg_opclass c JOIN pg_am a ON a.oid = opcmethod WHERE amname = 'zonemap';
