-- A table whose keys strain the locator, and the model that its searches are held to.

CREATE FUNCTION below(n int) RETURNS int LANGUAGE sql RETURN floor(random() * n);

-- A hundred bytes that sort by their place, with the bytes that normalized keys treat specially.
CREATE FUNCTION stem(place int) RETURNS bytea LANGUAGE sql IMMUTABLE
    RETURN int4send(place) || '\x00ff'::bytea || sha512(int4send(place)) || substr(sha256(int4send(place)), 3);

-- So many bytes that all keys start with, if the setting model.shared is there.
CREATE FUNCTION shared() RETURNS bytea LANGUAGE sql STABLE
    RETURN repeat('/', coalesce(current_setting('model.shared', true)::int, 0))::bytea;

-- Most keys are long and come more than once, which keeps their runs from being cut
-- short, so that few rows make a high tree. The rest are their prefixes, or NULL.
CREATE FUNCTION key_at(place int) RETURNS bytea LANGUAGE sql
    RETURN shared() ||
           CASE WHEN below(200) = 0 THEN NULL
                WHEN below(5) = 0 THEN substr(stem(place), 1, below(101))
                ELSE substr(stem(place), 1, 66 + place % 16) END;

-- The place of the row that arrives as number i.
CREATE FUNCTION place_of(arrival text, i int) RETURNS int LANGUAGE sql
    RETURN CASE arrival WHEN 'ascending' THEN i / 4 + below(3)
                        WHEN 'descending' THEN 1000000 - i / 4 - below(3)
                        WHEN 'clustered' THEN below(12) * 1000000 + i / 40
                        WHEN 'random' THEN hashint4(i / 3000 * 1000 + below(1000)) & 2147483647 END;

CREATE SEQUENCE arrivals;

CREATE PROCEDURE make_table(columns text, pages_per_lookup int, fillfactor int) LANGUAGE plpgsql AS $$
BEGIN
    DROP TABLE IF EXISTS t;
    ALTER SEQUENCE arrivals RESTART;
    EXECUTE format('CREATE UNLOGGED TABLE t (id int, k bytea, n int) WITH (fillfactor = %s)', fillfactor);
    EXECUTE format('CREATE INDEX t_map ON t USING zonemap (%s) WITH (pages_per_lookup = %s)',
                   columns, pages_per_lookup);
END $$;

CREATE PROCEDURE add_rows(arrival text, count int) LANGUAGE plpgsql AS $$
BEGIN
    INSERT INTO t SELECT id, key_at(place), CASE WHEN below(20) > 0 THEN place % 2 END
    FROM (SELECT id, place_of(arrival, id)
          FROM (SELECT nextval('arrivals')::int FROM generate_series(1, count)) i(id)) p(id, place);
END $$;

CREATE VIEW shape AS
    SELECT levels, leaves, free_bytes / page AS free, (bytes - free_bytes) / page - leaves - 1 AS inner_pages,
           bytes / page AS pages, runs
    FROM zonemap_locator('t_map'::text::regclass), CAST(current_setting('block_size') AS int) page;

-- The keys and heap blocks of the live rows.
CREATE UNLOGGED TABLE model (k bytea, n int, block int);
CREATE INDEX ON model (k);

CREATE FUNCTION block_of(tid) RETURNS int LANGUAGE sql RETURN ($1::text::point)[0];

-- Fails unless a search finds rows on just the model's blocks. Says how many more it read.
CREATE FUNCTION search(condition text, OUT by_locator boolean, OUT extra_pages int, OUT index_pages int)
SET enable_seqscan = off SET enable_bitmapscan = off LANGUAGE plpgsql AS $$
DECLARE
    query constant text := 'SELECT ARRAY(SELECT DISTINCT %s FROM %s WHERE %s ORDER BY 1)';
    got int[];
    wanted int[];
    node jsonb;
BEGIN
    EXECUTE format(query, 'block', 'model', condition) INTO wanted;
    EXECUTE format(query, 'block_of(ctid)', 't', condition) INTO got;
    IF got <> wanted THEN
        RAISE 'the search for % finds blocks %, not %', condition, got, wanted;
    END IF;
    SELECT n INTO STRICT node FROM plan_nodes('SELECT ctid FROM t WHERE ' || condition) n
    WHERE n->>'Custom Plan Provider' = 'Zonemap Scan';
    by_locator := node->>'Found By' = 'locator';
    extra_pages := (node->'Heap Pages Read')::int - cardinality(wanted);
    index_pages := node->'Locator Pages Read';
END $$;

-- What the searches so far have come to.
CREATE UNLOGGED TABLE searches (kind text, by_locator boolean, extra_pages int, index_pages int);

-- Checks that a run covers every row, and searches for some keys, near misses and ranges.
CREATE PROCEDURE check_model(columns text) LANGUAGE plpgsql AS $$
BEGIN
    PERFORM zonemap_verify('t_map');
    TRUNCATE model;
    INSERT INTO model SELECT k, n, block_of(ctid) FROM t;

    INSERT INTO searches
    SELECT kind, s.*
    FROM (SELECT k, n, substr(k, 1, below(length(k) + 1)),
                 coalesce((SELECT m.k FROM model m WHERE m.k > r.k ORDER BY 1 OFFSET 60 LIMIT 1), k)
          FROM (SELECT * FROM model WHERE length(k) > length(shared()) + 4 ORDER BY random() LIMIT 8) r) p(k, n, prefix, later),
         coalesce('n = ' || n, 'n IS NULL') same_n,
         LATERAL (VALUES ('key', format('k = %L', k), true),
                         ('other', format('k IN (%L, %L, %L)', prefix, k || '\x00'::bytea, later), false),
                         ('range', format('k >= %L AND k < %L', k, later), false),
                         ('range', format('k > %L AND k <= %L', substr(k, 1, length(shared()) + 4), later), false)) c(kind, test, whole),
         search(test || CASE WHEN columns = 'n, k' OR whole AND columns = 'k, n'
                             THEN ' AND ' || same_n ELSE '' END) s;
    INSERT INTO searches
    SELECT 'null', * FROM search('k IS NULL' || CASE WHEN columns = 'n, k' THEN ' AND n = 1' ELSE '' END);
END $$;
