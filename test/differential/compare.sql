-- What every round starts with: its own schema, its types, and the comparison.
SET client_min_messages = warning;
SET jit = off;

-- Only nested loops drive our nodes. Besides, PostgreSQL's hash join of text with
-- name loses rows under a nondeterministic collation.
SET enable_hashjoin = off;
SET enable_mergejoin = off;

CREATE EXTENSION IF NOT EXISTS zonemap;
DROP SCHEMA IF EXISTS differential CASCADE;
CREATE SCHEMA differential;
SET search_path = differential, public;

CREATE TYPE mood AS ENUM ('b', 'd', 'f', 'h');
ALTER TYPE mood ADD VALUE 'a' BEFORE 'b';
ALTER TYPE mood ADD VALUE 'e' AFTER 'd';
CREATE TYPE pair AS (n int, word text);
CREATE DOMAIN quantity AS int8;

-- Stands in for random(), so that a script makes the same rows on every server.
CREATE FUNCTION noise(id int, salt int, size int) RETURNS int IMMUTABLE PARALLEL SAFE
    RETURN (hashint4extended(id, salt) & 2147483647) % size;

-- "C" stands in for a collation that the server lacks.
CREATE PROCEDURE make_collation(name text, definition text) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('CREATE COLLATION %I %s', name, definition);
EXCEPTION WHEN invalid_parameter_value OR feature_not_supported OR invalid_object_definition THEN
    EXECUTE format('CREATE COLLATION %I FROM "C"', name);
END $$;

CREATE PROCEDURE verify_all() LANGUAGE plpgsql AS $$
BEGIN
    PERFORM zonemap_verify(oid) FROM pg_class
    WHERE relnamespace = 'differential'::regnamespace AND relkind = 'i';
END $$;

-- Takes "name=value" pairs and returns those that undo them.
CREATE FUNCTION apply(settings text[]) RETURNS text[] LANGUAGE plpgsql AS $$
DECLARE
    setting text;
    name text;
    undo text[] := '{}';
BEGIN
    FOREACH setting IN ARRAY settings LOOP
        name := split_part(setting, '=', 1);
        undo := (name || '=' || current_setting(name)) || undo;
        PERFORM set_config(name, split_part(setting, '=', 2), true);
    END LOOP;
    RETURN undo;
END $$;

-- An aggregate over a query's rows. A leading comment says that their order counts.
CREATE FUNCTION digest_of(query text) RETURNS text IMMUTABLE
    RETURN CASE WHEN starts_with(query, '/* ordered */') THEN 'md5(concat(string_agg(q::text, '''')))'
                ELSE 'concat(count(*), '':'', sum(hashtextextended(q::text COLLATE "C", 0)))' END;

-- What a node did, given its part of EXPLAIN ANALYZE.
CREATE FUNCTION events_of(node jsonb) RETURNS text[] LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    name text := coalesce(node->>'Custom Plan Provider', node->>'Node Type');
BEGIN
    RETURN array_remove(ARRAY[
        name,
        CASE WHEN (node->'Parallel Aware')::bool THEN name || ', parallel' END,
        CASE WHEN node->>'Zone Cond' ~ 'VALUES' THEN name || ', parameterized' END,
        CASE WHEN (node->'Zones Skipped')::int > 0 THEN name || ', skipped zones' END,
        CASE WHEN (node->'Zones Summarized')::int > 0 THEN name || ', used summaries' END,
        CASE WHEN (node->'Spills')::int > 0 THEN name || ', spilled' END], NULL);
END $$;

-- Fails unless each query gives a sequential scan's answer under each list of
-- settings. The answer is compared inside EXPLAIN ANALYZE, so the nodes that are
-- counted are those that gave it.
CREATE FUNCTION compare(plans text[], VARIADIC queries text[]) RETURNS TABLE (event text, times bigint)
LANGUAGE plpgsql AS $$
DECLARE
    wanted text[];
    events text[] := '{}';
    undo text[];
    settings text;
    answer text;
    plan jsonb;
    node jsonb;
    n int;
BEGIN
    undo := apply('{zonemap.enable=off, enable_bitmapscan=off, enable_indexscan=off, enable_seqscan=on,
                    max_parallel_workers_per_gather=0}');
    FOR i IN 1 .. cardinality(queries) LOOP
        n := i;
        BEGIN
            EXECUTE format('SELECT %s FROM (%s) q', digest_of(queries[n]), queries[n]) INTO answer;
            wanted[n] := answer;
            events := events || 'queries'::text;
        EXCEPTION WHEN data_exception THEN
            events := events || 'queries left out, as the sequential scan fails'::text;
        END;
    END LOOP;
    PERFORM apply(undo);

    FOREACH settings IN ARRAY plans LOOP
        undo := apply(string_to_array(settings, ' '));
        FOR i IN 1 .. cardinality(queries) LOOP
            n := i;
            CONTINUE WHEN wanted[n] IS NULL;
            EXECUTE format('EXPLAIN (ANALYZE, TIMING off, COSTS off, BUFFERS off, FORMAT JSON) '
                           'SELECT FROM (%s) q HAVING %s = %L', queries[n], digest_of(queries[n]), wanted[n])
                INTO plan;
            IF (plan->0->'Plan'->'Actual Rows')::numeric <> 1 THEN
                RAISE 'wrong answer under "%"', settings;
            END IF;
            events := events || 'comparisons'::text;
            FOR node IN SELECT jsonb_path_query(plan, 'strict $.** ? (@."Actual Loops" > 0 && exists (@."Index Name"))') LOOP
                events := events || events_of(node);
            END LOOP;
        END LOOP;
        PERFORM apply(undo);
    END LOOP;
    RETURN QUERY SELECT e, count(*) FROM unnest(events) e GROUP BY e;
EXCEPTION WHEN OTHERS THEN
    RAISE 'query %: %', n, SQLERRM USING DETAIL = queries[n];
END $$;
