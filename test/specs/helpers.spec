# The helpers that the other specs share. This runs first, and leaves them behind.
#
# A session whose zonemap.debug_wait_point names a place in the code stops there
# while the gate is shut. A "gate" session shuts it in its setup.

setup
{
  CREATE PROCEDURE shut_gate() LANGUAGE sql AS $$
    SELECT count(pg_advisory_lock(hashtext(name))) FROM unnest(ARRAY[
      'build-after-leaf', 'builder-after-read', 'builder-before-flags',
      'builder-before-read', 'close-before-inner-page', 'grow-before-child',
      'grow-before-close', 'grow-before-root', 'insert-before-index',
      'insert-between-levels', 'read-after-map', 'read-before-map',
      'rollup-after-map', 'rollup-after-zones', 'rollup-before-map',
      'seal-after-mark', 'seal-after-read', 'seal-before-mark',
      'store-after-directory', 'store-before-directory', 'store-between-pieces',
      'stripe-after-flags', 'stripe-after-map', 'stripe-before-columns',
      'stripe-before-map', 'stripe-between-columns', 'vacuum-before-seal']) name
  $$;

  CREATE PROCEDURE open_gate() LANGUAGE sql AS 'SELECT pg_advisory_unlock_all()';

  CREATE FUNCTION cancel_at_gate() RETURNS SETOF boolean LANGUAGE sql AS $$
    SELECT pg_cancel_backend(pid) FROM pg_locks
    WHERE locktype = 'advisory' AND pg_backend_pid() = ANY (pg_blocking_pids(pid))
  $$;

  -- Call between a commit and a VACUUM that must find it visible to all.
  CREATE PROCEDURE outlast_autovacuum() LANGUAGE plpgsql AS $$
  BEGIN
    WHILE EXISTS (SELECT FROM pg_stat_activity
                  WHERE backend_type = 'autovacuum worker'
                    AND coalesce(backend_xmin, backend_xid) IS NOT NULL) LOOP
      PERFORM pg_sleep(0.01), pg_stat_clear_snapshot();
    END LOOP;
  END $$;

  -- Two rows fill a page, so new rows go to new pages and updates stay on theirs.
  CREATE PROCEDURE add_pages(pages int) LANGUAGE plpgsql AS $$
  BEGIN
    INSERT INTO t (id, k, v)
    SELECT i, i, 1 FROM (SELECT coalesce(max(id), 0) FROM t) m(last),
                        generate_series(last + 1, last + 2 * pages) i;
  END $$;

  CREATE PROCEDURE make_table(pages int) LANGUAGE plpgsql AS $$
  BEGIN
    CREATE TABLE t (id int, k int8, v int8, note int, u uuid, pad char(300) DEFAULT '')
      WITH (fillfactor = 10, autovacuum_enabled = off);
    CALL add_pages(pages);
  END $$;

  -- The entries are so wide that 600 zones take three levels or more.
  CREATE PROCEDURE make_index(pages_per_zone int, predicate text = '') LANGUAGE plpgsql AS $$
  BEGIN
    EXECUTE format('CREATE INDEX t_map ON t USING zonemap (k, v%s) WITH (pages_per_zone = %s) %s',
                   repeat(', u', 10), pages_per_zone, predicate);
  END $$;

  CREATE FUNCTION run(query text, way text, OUT rows text[], OUT node jsonb)
  SET enable_seqscan = off SET enable_bitmapscan = off SET zonemap.enable = off
  SET max_parallel_workers_per_gather = 0 SET jit = off LANGUAGE plpgsql AS $$
  DECLARE
    r record;
  BEGIN
    PERFORM set_config(way, 'on', true);
    FOR r IN EXECUTE query LOOP
      rows := rows || r::text;
    END LOOP;
    rows := ARRAY(SELECT unnest(rows) ORDER BY 1);
    EXECUTE 'EXPLAIN (ANALYZE, FORMAT JSON) ' || query INTO node;
    node := jsonb_path_query_first(node, 'strict $.** ? (exists (@."Index Name"))');
  END $$;

  -- Fails unless the query uses the index and answers as a sequential scan does.
  -- Under concurrent writes, call it with a snapshot that lasts.
  CREATE FUNCTION checked(query text, way text, OUT rows text[], OUT node jsonb)
  LANGUAGE plpgsql AS $$
  DECLARE
    wanted text[];
  BEGIN
    SELECT * INTO rows, node FROM run(query, way);
    wanted := (run(query, 'enable_seqscan')).rows;
    IF node IS NULL THEN
      RAISE 'the index is not used with %', way;
    ELSIF rows <> wanted THEN
      RAISE 'got % with %, not %', rows[:5], way, wanted[:5];
    END IF;
  END $$;

  -- The rows that both the scan node and a bitmap scan find, in a verified index.
  CREATE FUNCTION find(condition text) RETURNS text LANGUAGE plpgsql AS $$
  DECLARE
    query text := 'SELECT id FROM t WHERE ' || condition;
    scan record := checked(query, 'zonemap.enable');
  BEGIN
    ASSERT scan.node->>'Custom Plan Provider' = 'Zonemap Scan';
    ASSERT (checked(query, 'enable_bitmapscan')).node->>'Node Type' = 'Bitmap Index Scan';
    PERFORM zonemap_verify('t_map');
    RETURN CASE WHEN cardinality(scan.rows) > 5 THEN cardinality(scan.rows) || ' rows'
                ELSE 'ids ' || translate(scan.rows::text, '()', '') END;
  END $$;

  -- The aggregate node's totals, and how many zones it read from the heap.
  CREATE FUNCTION totals() RETURNS text LANGUAGE plpgsql AS $$
  DECLARE
    got record := checked('SELECT count(*), sum(v), min(k) FROM t', 'zonemap.enable');
  BEGIN
    ASSERT got.node->>'Custom Plan Provider' = 'Zonemap Aggregate';
    PERFORM zonemap_verify('t_map');
    RETURN format('%s; zones summarized %s, read %s',
                  regexp_replace(got.rows[1], '\((.*),(.*),(.*)\)', 'count \1, sum \2, min \3'),
                  got.node->'Zones Summarized', got.node->'Zones Read');
  END $$;

  CREATE FUNCTION states() RETURNS text LANGUAGE sql AS $$
    SELECT string_agg(n || ' ' || state, ', ' ORDER BY state)
    FROM (SELECT state, count(*) FROM zonemap_zones('t_map'::text::regclass) GROUP BY 1) s(state, n)
  $$;
}

teardown { DROP TABLE t; }

session s
step load  { CALL make_table(600); CALL make_index(1); }
step shape { SELECT pg_relation_size('t') / current_setting('block_size')::int AS pages, states(); }
step find  { SELECT find('k = 1200'); }

permutation load shape find
