-- A table whose index has three rollups, the second of them in two pieces.  Never change
-- its rows or its index: test/format/rollups.hex was made from them.
CREATE PROCEDURE create_sales(name text) LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format($sql$
        DROP TABLE IF EXISTS %1$s;
        CREATE TABLE %1$s (at timestamp, status text COLLATE words, cents int8, price numeric);
        INSERT INTO %1$s
        SELECT timestamp '1999-12-28' + n * interval '2 min', (ARRAY['new', 'paid', 'réglé'])[n %% 4],
               nullif(n::int8 * n %% 1000, 1) - 600, n %% 400 * 1.25
        FROM generate_series(1, 5400) n;
        CREATE INDEX %1$s_map ON %1$s USING zonemap (at) INCLUDE (status, cents, price)
            WITH (locator = off, pages_per_zone = 8, pages_per_rollup = 16)$sql$, name);
END $$;

-- Fails unless the query gives a sequential scan's answer.  Says how many rollups it used.
CREATE FUNCTION rollups_used(query text) RETURNS bigint SET enable_seqscan = off LANGUAGE sql AS $$
    SELECT coalesce(sum((n->'Rollups Used')::int), 0) FROM plan_nodes(query) n WHERE by_node(query) IS NOT NULL
$$;
