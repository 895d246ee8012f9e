-- What every round starts with: its own schema, its types, and the comparison.
SET client_min_messages = warning;
SET jit = off;
SET differential.building = off;
SET differential.noting = off;
SET differential.noted = '';

CREATE EXTENSION IF NOT EXISTS zonemap;
CREATE EXTENSION IF NOT EXISTS citext;
CREATE EXTENSION IF NOT EXISTS cube;
CREATE EXTENSION IF NOT EXISTS ltree;
DROP SCHEMA IF EXISTS differential CASCADE;
CREATE SCHEMA differential;
SET search_path = differential, public;

CREATE TYPE mood AS ENUM ('b', 'd', 'f', 'h');
ALTER TYPE mood ADD VALUE 'a' BEFORE 'b';
ALTER TYPE mood ADD VALUE 'e' AFTER 'd';
CREATE TYPE pair AS (n int, word text);
CREATE DOMAIN quantity AS int8;

-- These get classes in the manual's two ways.  Where a round does not add citext, that borrows text's.
DROP OPERATOR FAMILY IF EXISTS citext_ops USING zonemap;
DROP OPERATOR FAMILY IF EXISTS citext_ops USING zonemap_unique;
DO $$ BEGIN PERFORM zonemap_add_type('ltree'); END $$;
CREATE OPERATOR CLASS cube_minmax_ops DEFAULT FOR TYPE cube USING zonemap AS
    OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >,
    FUNCTION 1 cube_cmp(cube, cube), FUNCTION 2 zonemap_bounds_options(internal);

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

-- Folding this to a constant runs the executor, which needs a snapshot.
CREATE FUNCTION seven() RETURNS int IMMUTABLE PARALLEL SAFE LANGUAGE sql
    AS 'SELECT 7 FROM generate_series(1, 1)';

-- Returns its value, is not leakproof, and records the id of a row that should
-- have been hidden from it. A sequence keeps the record even if an error is
-- swallowed; in a parallel plan setval() fails, which is reported as well.
-- A round that hides rows defines visible(), and reads as pg_read_all_data.
CREATE SEQUENCE hidden_row_seen;
GRANT UPDATE ON hidden_row_seen TO PUBLIC;
CREATE FUNCTION seen(id int, value anyelement) RETURNS anyelement
IMMUTABLE PARALLEL SAFE COST 0.01 LANGUAGE plpgsql AS $$
BEGIN
    IF current_setting('role') = 'pg_read_all_data' AND current_setting('differential.building') = 'off' THEN
        IF NOT differential.visible(id) THEN
            PERFORM setval('differential.hidden_row_seen', id);
        END IF;
    END IF;
    RETURN value;
END $$;

-- Returns a number made from its value.  While "noting" is "learn", it marks the value in a bitmap.
-- While that is "check", it records the tag of a call whose value is not marked, as seen() would.
CREATE SEQUENCE stray_value_seen;
GRANT UPDATE ON stray_value_seen TO PUBLIC;
CREATE FUNCTION noted(tag int, value anyelement) RETURNS int
IMMUTABLE STRICT PARALLEL SAFE COST 1 LANGUAGE plpgsql AS $$
DECLARE
    marks bytea := convert_to(current_setting('differential.noted'), 'SQL_ASCII');
    place int := hashtextextended(value::text COLLATE "C", tag) & 4095;
BEGIN
    IF current_setting('differential.noting') <> 'off' AND get_byte(marks, place) = ascii('0') THEN
        IF current_setting('differential.noting') = 'learn' THEN
            PERFORM set_config('differential.noted', encode(set_byte(marks, place, ascii('1')), 'escape'), true);
        ELSE
            PERFORM setval('differential.stray_value_seen', tag);
        END IF;
    END IF;
    RETURN place % 50;
END $$;

CREATE VIEW zonemaps AS
    SELECT c.oid FROM pg_class c JOIN pg_am a ON a.oid = relam
    WHERE amname IN ('zonemap', 'zonemap_unique') AND relnamespace IN ('differential'::regnamespace, pg_my_temp_schema());

CREATE PROCEDURE verify_all() LANGUAGE plpgsql AS $$
BEGIN
    PERFORM zonemap_verify(oid) FROM pg_class
    WHERE oid IN (TABLE zonemaps) AND relkind = 'i';
END $$;

-- Counts the stripes' columns by how they are stored, and by the pages that they do not hold for.
CREATE FUNCTION count_stripes() RETURNS TABLE (event text, times bigint) LANGUAGE sql AS $$
    SELECT 'stripe columns ' || e, count(*)
    FROM (SELECT s.*, max(pages) OVER (PARTITION BY oid, segment) AS most_pages
          FROM (SELECT oid FROM pg_class WHERE oid IN (TABLE zonemaps) AND relkind = 'i' OFFSET 0) c, zonemap_stripes(oid) s) s,
         unnest(ARRAY['encoded as ' || encoding,
                      CASE WHEN pages < most_pages THEN 'that lack pages' END,
                      CASE WHEN current_pages < pages THEN 'with changed pages' END]) e
    WHERE e IS NOT NULL GROUP BY e
$$;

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

-- Runs a CREATE INDEX, which must succeed if a B-tree can be built on the key.
CREATE FUNCTION build_if_btree_can(key text, statement text, OUT event text, OUT times int)
LANGUAGE plpgsql AS $$
BEGIN
    times := 1;
    BEGIN
        EXECUTE format('CREATE INDEX ON t (%s)', key);
        RAISE SQLSTATE 'UNDO0';
    EXCEPTION WHEN SQLSTATE 'UNDO0' THEN
        event := 'builds over old versions that fail';
    WHEN division_by_zero THEN
        event := 'builds left out, as a B-tree''s fails';
        RETURN;
    END;
    EXECUTE statement;
END $$;

-- Runs the first of the statements that this server and the key's types allow.  Each comes after
-- the name of the event that it counts as.
CREATE FUNCTION build_first(VARIADIC forms text[], OUT event text, OUT times int) LANGUAGE plpgsql AS $$
BEGIN
    times := 1;
    FOR i IN 1 .. cardinality(forms) BY 2 LOOP
        BEGIN
            event := forms[i];
            EXECUTE forms[i + 1];
            RETURN;
        EXCEPTION WHEN feature_not_supported OR wrong_object_type OR undefined_object THEN
            IF i + 1 = cardinality(forms) THEN
                RAISE;
            END IF;
        END;
    END LOOP;
END $$;

CREATE PROCEDURE drop_index(name text) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('ALTER TABLE t DROP CONSTRAINT IF EXISTS %1$I; DROP INDEX IF EXISTS %1$I', name);
END $$;

-- Fails unless a key's build finds the one value of "keyed" that we repeat.  The rows are in the key's order.
CREATE PROCEDURE check_build(name text, place int8) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('CREATE TABLE doubled WITH (fillfactor = 30) AS WITH v AS (SELECT %I AS k FROM keyed)
                    TABLE v UNION ALL (SELECT k FROM v WHERE num_nonnulls(k) = 1 OFFSET %s LIMIT 1) ORDER BY k', name, place);
    IF (SELECT count(*) FROM doubled) > (SELECT count(*) FROM keyed) THEN
        BEGIN
            ALTER TABLE doubled ADD EXCLUDE USING zonemap_unique (k WITH =);
            RAISE 'a build took a duplicate of %', name;
        EXCEPTION WHEN exclusion_violation THEN
            NULL;
        END;
    END IF;
    DROP TABLE doubled;
END $$;

-- Offers all of a column's values to a key on it.  Fails unless the key takes just one of those
-- that the type holds equal, or is refused for a reason that the manual gives.
CREATE FUNCTION check_key(name text, OUT event text, OUT times int) LANGUAGE plpgsql AS $$
DECLARE
    taken int8;
    wanted int8;
BEGIN
    times := 1;
    CREATE TABLE keyed (LIKE t) WITH (fillfactor = 10);
    event := (build_first(
        'keys that took the distinct values', format('CREATE UNIQUE INDEX ON keyed USING zonemap_unique (%I)', name),
        'keys that took the distinct values', format('ALTER TABLE keyed ADD EXCLUDE USING zonemap_unique (%I WITH =)', name),
        'keys that were refused', 'SELECT')).event;
    IF event <> 'keys that were refused' THEN
        INSERT INTO keyed TABLE t ON CONFLICT DO NOTHING;
        GET DIAGNOSTICS taken = ROW_COUNT;
        EXECUTE format('SELECT count(DISTINCT %1$I) + count(*) - count(%1$I) FROM (TABLE t OFFSET 0) t', name) INTO wanted;
        IF taken <> wanted THEN
            RAISE 'a key on % took % rows, not %', name, taken, wanted;
        END IF;
        CALL check_build(name, taken / 2);
    ELSIF NOT EXISTS (
        SELECT FROM pg_attribute LEFT JOIN pg_collation c ON c.oid = attcollation
        WHERE attrelid = 'keyed'::regclass AND attname = name AND (
            NOT collisdeterministic OR atttypid IN ('tsvector'::regtype, 'cube'::regtype)
            OR atttypid IN ('citext'::regtype, 'ltree'::regtype)
               AND (SELECT count(*) FROM pg_opclass WHERE opcintype = atttypid AND opcdefault AND opcmethod IN (
                        SELECT oid FROM pg_am WHERE amname IN ('hash', 'zonemap_unique'))) < 2))
    THEN
        RAISE 'a key on % was refused', name;
    END IF;
    DROP TABLE keyed;
END $$;

-- A query starts with a comment that lists its features.
CREATE FUNCTION features_of(query text) RETURNS text[] IMMUTABLE
    RETURN string_to_array(substr(split_part(query, ' */', 1), 4), '; ');

-- An aggregate over a query's rows, "q".
CREATE FUNCTION digest_of(query text) RETURNS text IMMUTABLE
    RETURN CASE WHEN 'ordered' = ANY (features_of(query)) THEN 'md5(concat(string_agg(q::text, '''')))'
                ELSE 'concat(count(*), '':'', sum(hashtextextended(q::text COLLATE "C", 0)))' END;

-- The DECLARE for a query that is to be read through a cursor; otherwise NULL.
CREATE FUNCTION declaration_of(query text) RETURNS text IMMUTABLE
    RETURN CASE WHEN 'cursor' = ANY (features_of(query)) THEN 'DECLARE walk CURSOR FOR '
                WHEN 'SCROLL cursor' = ANY (features_of(query)) THEN 'DECLARE walk SCROLL CURSOR FOR ' END || query;

-- Reads a cursor to its end, and returns the digest of its rows. Fails unless it
-- meets the same rows as it then moves to and fro, and off both ends.
CREATE FUNCTION walk_cursor(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    walk refcursor := 'walk';
    rows text[] := '{}';
    r record;
    place int;
    step int;
    answer text;
BEGIN
    EXECUTE declaration_of(query);
    LOOP
        FETCH walk INTO r;
        EXIT WHEN NOT FOUND;
        rows := rows || r::text;
    END LOOP;
    place := cardinality(rows) + 1;
    FOREACH step IN ARRAY '{-1, -1, 1, -30, 2, -1, -200, 40, -9999, 1, 1, 1, -1, 25, -24, 9999, -2}'::int[] LOOP
        FETCH RELATIVE step FROM walk INTO r;
        place := greatest(0, least(place + step, cardinality(rows) + 1));
        IF (CASE WHEN FOUND THEN r::text END) IS DISTINCT FROM rows[place] THEN
            RAISE 'after a move of %, row % of the cursor is %, not %', step, place, r, rows[place]
                USING ERRCODE = 'WALK0';
        END IF;
    END LOOP;
    CLOSE walk;
    EXECUTE format('SELECT %s FROM unnest($1) q', digest_of(query)) INTO answer USING rows;
    RETURN answer;
END $$;

-- The digest of a query's rows, or NULL if it fails as a query of ours may: on a
-- value, or by fetching backwards.
CREATE FUNCTION answer_to(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    answer text;
BEGIN
    IF declaration_of(query) IS NOT NULL THEN
        RETURN walk_cursor(query);
    END IF;
    EXECUTE format('SELECT %s FROM (%s) q', digest_of(query), query) INTO answer;
    RETURN answer;
EXCEPTION WHEN data_exception OR feature_not_supported OR object_not_in_prerequisite_state THEN
    RETURN NULL;
END $$;

-- DROP INDEX would wait for the locks of a prepared transaction.
CREATE FUNCTION hide_zonemaps() RETURNS void SECURITY DEFINER LANGUAGE sql
    AS 'UPDATE pg_index SET indisvalid = false WHERE indexrelid IN (TABLE zonemaps)';

CREATE VIEW twins AS
    SELECT oid FROM pg_class
    WHERE relname LIKE 'twin\_%' AND relnamespace IN ('differential'::regnamespace, pg_my_temp_schema());

-- Gives each zonemap a B-tree on its columns, less any box or point, and hides that from the planner.
CREATE PROCEDURE add_twins() SECURITY DEFINER SET differential.building = on LANGUAGE plpgsql AS $$
DECLARE
    statement text;
BEGIN
    FOR statement IN
        SELECT format('CREATE INDEX %I ON %s (%s) WITH (deduplicate_items = off) WHERE %s', 'twin_' || indexrelid,
                      indrelid::regclass, keys, coalesce(pg_get_expr(indpred, indrelid), 'true'))
        FROM pg_index JOIN pg_class c ON c.oid = indexrelid, LATERAL (
            SELECT string_agg(pg_get_indexdef(indexrelid, attnum, false)
                              || CASE WHEN opcname ~ 'pattern' THEN ' ' || opcname ELSE '' END, ', ' ORDER BY attnum)
            FROM pg_attribute LEFT JOIN pg_opclass o ON o.oid = indclass[attnum - 1]
            WHERE attrelid = indexrelid AND atttypid NOT IN ('box'::regtype, 'point'::regtype)) k(keys)
        WHERE c.oid IN (TABLE zonemaps) AND relkind = 'i' AND to_regclass('twin_' || indexrelid) IS NULL
    LOOP
        EXECUTE statement;
    END LOOP;
    UPDATE pg_index SET indisvalid = false, indcheckxmin = false WHERE indexrelid IN (TABLE twins);
END $$;

CREATE PROCEDURE drop_twins() LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE (SELECT coalesce('DROP INDEX ' || string_agg(oid::regclass::text, ', '), '') FROM twins);
END $$;

CREATE FUNCTION show_twins() RETURNS void SECURITY DEFINER LANGUAGE sql
    AS 'UPDATE pg_index SET indisvalid = true WHERE indexrelid IN (TABLE twins)';

-- The same as answer_to(), as if there were no zonemap. No setting does that: the
-- planner costs a disabled bitmap scan too, and so runs the index's code.
CREATE FUNCTION stock_answer_to(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    answer text;
BEGIN
    PERFORM hide_zonemaps();
    answer := answer_to(query);
    RAISE SQLSTATE 'UNDO0';
EXCEPTION WHEN SQLSTATE 'UNDO0' THEN
    RETURN answer;
END $$;

CREATE FUNCTION explain(statement text, run bool) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    plan jsonb;
BEGIN
    EXECUTE format('EXPLAIN (ANALYZE %s, TIMING off, COSTS off, BUFFERS off, FORMAT JSON) %s', run::text, statement)
        INTO plan;
    RETURN plan->0->'Plan';
END $$;

-- The nodes of a plan, each before those under it.
CREATE FUNCTION nodes_of(plan jsonb) RETURNS jsonb[] LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    nodes jsonb[] := ARRAY[plan];
BEGIN
    FOR i IN 0 .. coalesce(jsonb_array_length(plan->'Plans'), 0) - 1 LOOP
        nodes := nodes || nodes_of(plan->'Plans'->i);
    END LOOP;
    RETURN nodes;
END $$;

CREATE FUNCTION is_btree(node jsonb) RETURNS bool STABLE
    RETURN EXISTS (SELECT FROM pg_class c JOIN pg_am a ON a.oid = relam
                   WHERE c.oid = to_regclass(node->>'Index Name') AND amname = 'btree');

-- The features of a node's zonemap that matter to stripes.
CREATE FUNCTION options_of(node jsonb) RETURNS text[] STABLE
    RETURN (SELECT array_remove(ARRAY[
                substring(options FROM 'stripes=\w+'),
                CASE WHEN options ~ 'pages_per_rollup' THEN 'small segments' ELSE 'default segments' END,
                CASE WHEN substring(options FROM 'pages_per_zone=(\d+)')::int > 8 THEN 'large zones' END], NULL)
            FROM pg_class, concat(reloptions) options WHERE oid = to_regclass(node->>'Index Name'));

-- What a node did, given its part of EXPLAIN ANALYZE.
CREATE FUNCTION events_of(node jsonb) RETURNS text[] LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    name text := coalesce(node->>'Custom Plan Provider', node->>'Node Type');
    used_stripes bool := (node->'Pages From Stripes')::numeric > 0;
BEGIN
    RETURN array_remove(ARRAY[
        name,
        CASE WHEN (node->'Parallel Aware')::bool THEN name || ', parallel' END,
        CASE WHEN node->>'Zone Cond' ~ 'VALUES' THEN name || ', parameterized' END,
        CASE WHEN (node->'Zones Skipped')::int > 0 THEN name || ', skipped zones' END,
        CASE WHEN (node->'Zones Summarized')::int > 0 THEN name || ', used summaries' END,
        CASE WHEN (node->'Rollups Used')::numeric > 0 THEN name || ', used rollups' END,
        CASE WHEN used_stripes THEN name || ', used stripes' END,
        CASE WHEN used_stripes AND (node->'Heap Pages Read')::numeric > 0 THEN name || ', used stripes and the heap' END,
        CASE WHEN used_stripes AND (node->'Rollups Used')::numeric > 0 THEN name || ', used stripes and rollups' END,
        CASE WHEN used_stripes AND node ? 'Filter' THEN name || ', used stripes under a filter' END,
        CASE WHEN node->>'Found By' ~ 'locator' THEN name || ', by the locator' END,
        CASE WHEN (node->'Fallbacks')::int > 0 THEN name || ', fell back' END,
        CASE WHEN (node->'Spills')::int > 0 THEN name || ', spilled' END], NULL);
END $$;

-- What the zonemap nodes that ran did for a query's joins: aggregate below one, or take its keys from
-- an InitPlan.  A subplan's nodes are not under the joins that it is attached to.
CREATE FUNCTION join_events_of(node jsonb, is_under_join bool) RETURNS text[] LANGUAGE plpgsql IMMUTABLE AS $$
DECLARE
    name text := node->>'Custom Plan Provider';
    events text[] := '{}';
    child jsonb;
BEGIN
    IF name ~ '^Zonemap' AND (node->'Actual Loops')::int > 0 THEN
        events := array_remove(ARRAY[
            CASE WHEN is_under_join AND name = 'Zonemap Aggregate' THEN name || ', under a join' END,
            CASE WHEN (node - 'Plans')::text ~ '= ANY \(+(InitPlan |\$)\d' THEN name || ', given keys' END], NULL);
    END IF;
    FOR child IN SELECT jsonb_array_elements(node->'Plans') LOOP
        events := events || join_events_of(child, (is_under_join OR node ? 'Join Type') AND NOT child ? 'Subplan Name');
    END LOOP;
    RETURN events;
END $$;

-- Runs a query's statement, and returns its plan.  Fails unless it gives the wanted answer.
CREATE FUNCTION run_checked(query text, statement text, wanted text) RETURNS jsonb LANGUAGE plpgsql AS $$
DECLARE
    plan jsonb := explain(statement, true);
BEGIN
    IF (CASE WHEN declaration_of(query) IS NULL THEN (plan->'Actual Rows')::numeric <> 1
             ELSE walk_cursor(query) <> wanted END) THEN
        RAISE 'wrong answer';
    END IF;
    RETURN plan;
END $$;

-- Why an error is excused, or NULL if it is not.  It is only if it is about a value or about fetching
-- backwards, and the statement raises it without the zonemaps too, or with B-trees in their places.
-- The planner need not choose such a plan of its own accord, so it is steered to each kind.  But a plan
-- with a zonemap must fetch backwards wherever the same settings give a stock plan that does.
CREATE FUNCTION excuse(query text, statement text, wanted text, code text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    settings text;
    with_twins bool;
    is_ours bool;
BEGIN
    IF code !~ '^(22...|0A000|55000)$' THEN
        RETURN NULL;
    END IF;
    is_ours := EXISTS (SELECT FROM unnest(nodes_of(explain(statement, false))) n WHERE n ? 'Index Name' AND NOT is_btree(n));
    FOR with_twins, settings IN SELECT * FROM unnest('{false, true}'::bool[]) t, unnest(ARRAY[
        '', 'enable_seqscan=off enable_indexscan=off enable_bitmapscan=on',
        'enable_seqscan=off enable_bitmapscan=off enable_indexscan=on enable_sort=off',
        'enable_seqscan=off enable_hashjoin=off enable_mergejoin=off enable_material=off']) s ORDER BY 1, 2
    LOOP
        CONTINUE WHEN code = '55000' AND is_ours AND (settings <> '' OR with_twins);
        DECLARE
            is_running bool := false;
        BEGIN
            IF with_twins THEN
                CALL add_twins();
                PERFORM show_twins();
            END IF;
            PERFORM hide_zonemaps(), apply(string_to_array(settings, ' '));
            is_running := true;
            PERFORM run_checked(query, statement, wanted);
            RAISE SQLSTATE 'UNDO0';
        EXCEPTION WHEN OTHERS THEN
            IF is_running AND SQLSTATE = code THEN
                RETURN format('%s is raised %s too', code,
                              CASE WHEN with_twins THEN 'with B-trees in their places' ELSE 'without the zonemaps' END);
            END IF;
        END;
    END LOOP;
    RETURN NULL;
END $$;

-- Fails unless the query gives the wanted answer, and returns the events to count.
-- The answer is compared inside EXPLAIN ANALYZE, so the nodes that are counted are
-- those that gave it. A query's features count only if a zonemap took part, and
-- once more if a locator gave the order, or summaries, rollups or stripes answered, or
-- the aggregate ran under a join, or a node was given keys.
CREATE FUNCTION check_answer(query text, wanted text) RETURNS text[] LANGUAGE plpgsql AS $$
DECLARE
    statement text := coalesce(declaration_of(query),
                               format('SELECT FROM (%s) q HAVING %s = %L', query, digest_of(query), wanted));
    events text[] := '{comparisons}';
    features text[] := '{}';
    feature text;
    plan jsonb;
    node jsonb;
    rule text;
BEGIN
    BEGIN
        plan := run_checked(query, statement, wanted);
    EXCEPTION WHEN OTHERS THEN
        rule := excuse(query, statement, wanted, SQLSTATE);
        IF rule IS NULL THEN
            RAISE;
        END IF;
        RETURN ARRAY['excused: ' || rule];
    END;
    FOREACH node IN ARRAY nodes_of(plan) LOOP
        CONTINUE WHEN NOT node ? 'Index Name' OR (node->'Actual Loops')::int = 0;
        IF NOT node ? 'Custom Plan Provider' AND is_btree(node) THEN
            events := events || 'B-tree scan'::text;
        ELSE
            events := events || events_of(node);
            features := features_of(query) || options_of(node) || ARRAY(
                SELECT DISTINCT n->>'Node Type' FROM unnest(nodes_of(plan)) n WHERE n->>'Node Type' ~ ' Join$');
        END IF;
    END LOOP;
    IF 'Zonemap Aggregate, parallel' = ANY (events) AND jsonb_path_exists(plan, '$.**."Workers Launched" ? (@ > 0)') THEN
        features := features || 'workers'::text || CASE WHEN 'partitions' = ANY (features) THEN '{workers on partitions}'::text[] END;
    END IF;
    IF 'small tables' = ANY (features) THEN
        -- Keys from an InitPlan are not the planner's doing if the query spells one out.
        events := events || ARRAY(SELECT DISTINCT e FROM unnest(join_events_of(plan, false)) e
                                  WHERE e !~ 'given keys' OR query !~ 'ARRAY\(SELECT');
    END IF;
    IF current_setting('work_mem') = '64kB' AND features <> '{}' THEN
        features := features || 'small work_mem'::text;
    END IF;
    FOREACH feature IN ARRAY features LOOP
        events := events || array_remove(ARRAY[
            'with ' || feature,
            CASE WHEN 'Zonemap Ordered Scan, by the locator' = ANY (events)
                 THEN 'in the locator''s order, with ' || feature END,
            CASE WHEN 'Zonemap Skip Scan, by the locator' = ANY (events) THEN 'skipping, with ' || feature END,
            CASE WHEN 'Zonemap Aggregate, used summaries' = ANY (events) THEN 'from summaries, with ' || feature END,
            CASE WHEN 'Zonemap Aggregate, used rollups' = ANY (events) THEN 'from rollups, with ' || feature END,
            CASE WHEN 'Zonemap Aggregate, used stripes' = ANY (events) THEN 'from stripes, with ' || feature END,
            CASE WHEN 'Zonemap Aggregate, under a join' = ANY (events) THEN 'under a join, with ' || feature END,
            CASE WHEN events && '{"Zonemap Scan, given keys", "Zonemap Aggregate, given keys"}'
                 THEN 'given keys, with ' || feature END], NULL);
    END LOOP;
    RETURN events;
END $$;

CREATE FUNCTION check_no_leak() RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    id int8 := pg_sequence_last_value('hidden_row_seen');
    tag int8 := pg_sequence_last_value('stray_value_seen');
BEGIN
    IF id IS NOT NULL THEN
        RAISE 'a function that is not leakproof saw the hidden row %', id;
    END IF;
    IF tag IS NOT NULL THEN
        RAISE 'noted(%, ...) saw a value that the sequential plan did not give it', tag;
    END IF;
END $$;

-- Fails unless each query gives a sequential scan's answer under each list of
-- settings, with no error and no leak. A query that fails even with no zonemap
-- need not fail under another plan, which may never meet the row at fault.
CREATE FUNCTION compare(plans text[], VARIADIC queries text[]) RETURNS TABLE (event text, times bigint)
LANGUAGE plpgsql AS $$
DECLARE
    wanted text[];
    noted text[];
    events text[] := '{}';
    undo text[];
    settings text := 'zonemap.enable=off enable_bitmapscan=off enable_indexscan=off enable_seqscan=on '
                     'enable_hashjoin=off enable_mergejoin=off max_parallel_workers_per_gather=0';
    n int;
BEGIN
    undo := apply(string_to_array(settings, ' '));
    FOR i IN 1 .. cardinality(queries) LOOP
        n := i;
        PERFORM set_config('differential.noting', 'learn', true), set_config('differential.noted', repeat('0', 4096), true);
        wanted[n] := answer_to(queries[n]);
        noted[n] := current_setting('differential.noted');
        IF wanted[n] IS NOT NULL THEN
            events := events || 'queries'::text;
        ELSIF stock_answer_to(queries[n]) IS NULL THEN
            events := events || 'queries that fail with no zonemap too'::text;
        ELSE
            RAISE 'the sequential scan fails only if there is a zonemap';
        END IF;
        PERFORM check_no_leak();
    END LOOP;
    PERFORM apply(undo);

    FOREACH settings IN ARRAY plans LOOP
        undo := apply(string_to_array(settings, ' '));
        FOR i IN 1 .. cardinality(queries) LOOP
            n := i;
            PERFORM set_config('differential.noting', CASE WHEN wanted[n] IS NULL THEN 'off' ELSE 'check' END, true),
                    set_config('differential.noted', noted[n], true);
            IF wanted[n] IS NULL THEN
                PERFORM answer_to(queries[n]);
            ELSE
                events := events || check_answer(queries[n], wanted[n]);
            END IF;
            PERFORM check_no_leak();
        END LOOP;
        PERFORM apply(undo);
    END LOOP;
    RETURN QUERY SELECT e, count(*) FROM unnest(events) e GROUP BY e;
EXCEPTION WHEN OTHERS THEN
    RAISE 'query %: % under "%"', n, SQLERRM, settings USING DETAIL = queries[n];
END $$;
