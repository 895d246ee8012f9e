-- Times each query by the plans that the planner chooses, and by those that settings or hidden indexes force on it.

CREATE TABLE queries (id serial PRIMARY KEY, sql text, answer text);

CREATE FUNCTION methods_in(plan text) RETURNS text[] LANGUAGE sql STABLE AS $$
    SELECT ARRAY(SELECT amname::text FROM pg_index JOIN pg_class c ON c.oid = indexrelid JOIN pg_am a ON a.oid = relam
                 WHERE indrelid IN (SELECT name::regclass FROM subjects) AND relname = ANY (regexp_split_to_array(plan, '\W+')))
$$;

-- "added" has all the indexes, and "btree" and "zonemap" those of one method.  Times include planning.
CREATE TABLE timings (query int, indexes text, plan text, methods text[], ms float8);
CREATE INDEX ON timings (query);
CREATE TABLE choices (query int, indexes text, page_cost numeric, plan text, PRIMARY KEY (query, indexes, page_cost));

CREATE TABLE forcings (settings text[]);
INSERT INTO forcings VALUES
    ('{random_page_cost=4}'),
    ('{random_page_cost=1.1}'),
    ('{random_page_cost=1.1,enable_seqscan=off}'),
    ('{random_page_cost=1.1,enable_seqscan=off,enable_bitmapscan=off}'),
    ('{random_page_cost=0.01,seq_page_cost=0.01}'),
    ('{random_page_cost=20}'),
    ('{enable_indexscan=off}'),
    ('{enable_indexscan=off,enable_bitmapscan=off}'),
    ('{enable_sort=off}'),
    ('{enable_nestloop=off}'),
    ('{random_page_cost=1.1,enable_hashjoin=off,enable_mergejoin=off}'),
    ('{max_parallel_workers_per_gather=0}'),
    ('{parallel_setup_cost=0}');

CREATE PROCEDURE use_settings(settings text[]) LANGUAGE plpgsql AS $$
BEGIN
    PERFORM set_config(split_part(s, '=', 1), NULL, true) FROM (SELECT DISTINCT unnest(f.settings) FROM forcings f) a(s);
    PERFORM set_config(split_part(s, '=', 1), split_part(s, '=', 2), true) FROM unnest(settings) s;
END $$;

-- The planner passes over an invalid index.  Nothing writes to the tables meanwhile.
CREATE PROCEDURE use_indexes(wanted text) LANGUAGE sql AS $$
    UPDATE pg_index SET indisvalid = NOT indisvalid
    FROM pg_class c JOIN pg_am a ON a.oid = relam
    WHERE c.oid = indexrelid AND indrelid IN (SELECT name::regclass FROM subjects)
      AND indisvalid <> (wanted IN ('added', amname, relname))
$$;

CREATE FUNCTION plan_of(sql text, OUT plan text, OUT cost float8) LANGUAGE plpgsql AS $$
DECLARE
    line text;
BEGIN
    FOR line IN EXECUTE 'EXPLAIN ' || sql LOOP
        cost := coalesce(cost, substring(line FROM '\.\.([0-9.]+) rows')::float8);
        plan := concat_ws(E'\n', plan, regexp_replace(line, '  \(cost=.*', ''));
    END LOOP;
END $$;

-- The least of several runs, since noise only ever adds.  A plan that is far behind the one to beat gets one run.
CREATE FUNCTION time_of(sql text, to_beat float8) RETURNS float8 LANGUAGE plpgsql AS $$
DECLARE
    began timestamptz := clock_timestamp();
    start timestamptz;
    best float8;
BEGIN
    FOR run IN 1 .. 15 LOOP
        start := clock_timestamp();
        EXECUTE sql;
        best := least(best, 1000 * extract(epoch FROM clock_timestamp() - start));
        EXIT WHEN best > 2 * to_beat + 2 OR (run >= 2 AND clock_timestamp() > began + interval '12 ms');
    END LOOP;
    RETURN best;
END $$;

-- Sums of floats differ in their last digits from plan to plan, so fractions count only as far as a float4 goes.
CREATE FUNCTION digest_of(r json) RETURNS int LANGUAGE sql IMMUTABLE AS $$
    SELECT hashtext(string_agg(CASE WHEN value ~ '^\d+\.\d+$' THEN value::float4::text ELSE value END, ',')) FROM json_each_text(r)
$$;

CREATE PROCEDURE check_answer(number int, sql text) LANGUAGE plpgsql AS $$
DECLARE
    digest text;
BEGIN
    EXECUTE format('SELECT concat(count(*), '' '', sum(digest_of(to_json(r)))) FROM (%s) r', sql) INTO digest;
    UPDATE queries SET answer = digest WHERE id = number AND coalesce(answer, digest) = digest;
    IF NOT FOUND THEN
        RAISE 'plans give different answers to: %', sql;
    END IF;
END $$;

CREATE PROCEDURE measure_choice(q queries, wanted text, cost numeric) LANGUAGE plpgsql AS $$
DECLARE
    chosen text;
    taken float8;
BEGIN
    CALL use_indexes(wanted);
    CALL use_settings(ARRAY['random_page_cost=' || cost]);
    chosen := (plan_of(q.sql)).plan;
    INSERT INTO choices VALUES (q.id, wanted, cost, chosen) ON CONFLICT DO NOTHING;
    taken := time_of(q.sql, NULL);
    UPDATE timings SET ms = least(ms, taken) WHERE (query, indexes, plan) = (q.id, wanted, chosen);
    IF NOT FOUND THEN
        CALL check_answer(q.id, q.sql);
        INSERT INTO timings VALUES (q.id, wanted, chosen, methods_in(chosen), taken);
    END IF;
END $$;

-- Where the zonemaps seem to do harm, all the contenders get further rounds.
CREATE PROCEDURE measure_choices(q queries) LANGUAGE plpgsql AS $$
DECLARE
    cost numeric;
    wanted text;
BEGIN
    FOR round IN 1 .. 3 LOOP
        FOREACH cost IN ARRAY '{4,1.1}'::numeric[] LOOP
            FOREACH wanted IN ARRAY '{btree,zonemap,added}'::text[] LOOP
                CALL measure_choice(q, wanted, cost);
            END LOOP;
        END LOOP;
        EXIT WHEN NOT EXISTS (SELECT FROM harms WHERE query = q.id AND harm > 1.1);
    END LOOP;
END $$;

-- A forced plan can be a nested loop that never ends, so one that costs 100 times a sequential scan is left out.
CREATE PROCEDURE measure_forced(q queries, wanted text) LANGUAGE plpgsql AS $$
DECLARE
    settings text[];
    forced record;
    to_beat float8 := (SELECT max(ms) FROM choices JOIN timings USING (query, indexes, plan) WHERE query = q.id);
    most_cost float8 := (SELECT 100 * max(relpages) FROM pg_class JOIN subjects ON oid = name::regclass);
BEGIN
    FOR settings IN TABLE forcings LOOP
        CALL use_settings(settings);
        forced := plan_of(q.sql);
        CONTINUE WHEN forced.cost > most_cost OR EXISTS (SELECT FROM timings WHERE (query, plan) = (q.id, forced.plan));
        INSERT INTO timings VALUES (q.id, wanted, forced.plan, methods_in(forced.plan), time_of(q.sql, to_beat));
    END LOOP;
END $$;

CREATE PROCEDURE measure_all() LANGUAGE plpgsql AS $$
DECLARE
    q queries;
    wanted text;
BEGIN
    UPDATE queries SET answer = NULL;
    FOR q IN SELECT * FROM queries WHERE id NOT IN (SELECT query FROM choices) ORDER BY id LOOP
        CALL measure_choices(q);

        -- Each zonemap of the query's table gets a turn alone.  "added" is last, and leaves all the indexes valid.
        FOREACH wanted IN ARRAY ARRAY(
            SELECT relname::text FROM pg_index JOIN pg_class c ON c.oid = indexrelid JOIN pg_am a ON a.oid = relam
            WHERE amname = 'zonemap' AND q.sql ~ ('\m' || indrelid::regclass || '\M')) || '{btree,zonemap,added}'::text[]
        LOOP
            CALL use_indexes(wanted);
            CALL measure_forced(q, wanted);
        END LOOP;
        COMMIT;
    END LOOP;
END $$;

-- Every ratio first takes 0.15 ms off the time that is judged.
CREATE VIEW harms AS
SELECT query, page_cost, (a.ms - 0.15) / b.ms AS harm, a.ms, b.ms AS btree_ms, a.plan, b.plan AS btree_plan
FROM (SELECT * FROM choices JOIN timings USING (query, indexes, plan) WHERE indexes = 'added') a
JOIN (SELECT * FROM choices JOIN timings USING (query, indexes, plan) WHERE indexes = 'btree') b USING (query, page_cost);

CREATE VIEW regrets AS
SELECT query, c.indexes, page_cost, CASE WHEN best.plan = c.plan THEN 1 ELSE (c.ms - 0.15) / best.ms END AS regret,
       c.ms, best.ms AS best_ms, c.plan, best.plan AS best_plan
FROM (SELECT * FROM choices JOIN timings USING (query, indexes, plan)) c,
LATERAL (SELECT plan, ms FROM timings t
         WHERE t.query = c.query AND (c.indexes = 'added' OR methods <@ ARRAY[c.indexes])
         ORDER BY ms LIMIT 1) best;
