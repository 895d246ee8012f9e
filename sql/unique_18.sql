-- CREATE UNIQUE INDEX ... USING zonemap_unique, side by side with a B-tree.
\pset tuples_only on
\pset format unaligned
SET jit = off;
SET client_min_messages = warning;
CREATE SCHEMA btree;
CREATE SCHEMA zonemap_unique;
CREATE ROLE regress_zm_clerk;
GRANT USAGE ON SCHEMA btree, zonemap_unique TO regress_zm_clerk;

-- Runs a statement in the schema that is named after a method, with that method for METHOD.
-- Gives its rows, or all that a client can see of its error.
CREATE FUNCTION pg_temp.outcome(method text, statement text) RETURNS text SET search_path = public LANGUAGE plpgsql AS $$
DECLARE
    detail text;
    hint text;
    violated text;
    rel text;
    schema text;
BEGIN
    PERFORM set_config('search_path', method || ', public', true);
    statement := replace(statement, 'METHOD', method);
    IF statement ~ '^(SELECT|TABLE)|RETURNING' THEN
        RETURN array_to_string(answer(statement), ' ');
    END IF;
    EXECUTE statement;
    RETURN 'done';
EXCEPTION WHEN OTHERS THEN
    GET STACKED DIAGNOSTICS detail = PG_EXCEPTION_DETAIL, hint = PG_EXCEPTION_HINT, violated = CONSTRAINT_NAME,
                            rel = TABLE_NAME, schema = SCHEMA_NAME;
    RETURN concat_ws(E'\n    ', SQLSTATE || ' ' || SQLERRM, nullif(detail, ''), nullif(hint, ''),
                     CASE WHEN schema = method THEN format('constraint %s of table %s', violated, rel) END);
END $$;

-- Fails unless each statement has the same outcome under both methods, and shows those that are not just "done".
CREATE FUNCTION pg_temp.alike(VARIADIC statements text[]) RETURNS SETOF text LANGUAGE plpgsql AS $$
DECLARE
    wanted text;
    got text;
BEGIN
    FOR i IN 1 .. cardinality(statements) LOOP
        wanted := pg_temp.outcome('btree', statements[i]);
        got := pg_temp.outcome('zonemap_unique', statements[i]);
        IF got <> wanted THEN
            RAISE 'not as a B-tree: %', statements[i] USING DETAIL = format('Got %s, not %s.', got, wanted);
        END IF;
        IF got <> 'done' THEN
            RETURN NEXT format('%s: %s', i, got);
        END IF;
    END LOOP;
END $$;

-- Inserts and updates.
SELECT pg_temp.alike(
    'CREATE TABLE orders (id int, amount int, note text)',
    'INSERT INTO orders SELECT g * 7919 % 3001, g FROM generate_series(1, 1500) g',
    'CREATE UNIQUE INDEX orders_key ON orders USING METHOD (id) INCLUDE (amount)',
    'INSERT INTO orders SELECT g * 7919 % 3001, g FROM generate_series(1501, 3000) g',
    'INSERT INTO orders VALUES (1917)',
    'INSERT INTO orders VALUES (4000), (4000)',
    'INSERT INTO orders VALUES (4000), (NULL), (NULL)',
    'UPDATE orders SET id = 2 WHERE id = 1',
    $$UPDATE orders SET note = 'same key'$$,
    'DELETE FROM orders WHERE id = 2; UPDATE orders SET id = 2 WHERE id = 1; INSERT INTO orders VALUES (1)',
    'SELECT count(*), count(DISTINCT id) FROM orders');
COPY zonemap_unique.orders (id) FROM stdin;
5000
5001
5000
\.

-- ON CONFLICT and MERGE.
SELECT pg_temp.alike(
    'INSERT INTO orders SELECT generate_series(1, 3002) ON CONFLICT DO NOTHING RETURNING id',
    'INSERT INTO orders VALUES (5), (3003), (3003) ON CONFLICT (id) DO NOTHING RETURNING id',
    'INSERT INTO orders VALUES (5, 1), (3004, 1) ON CONFLICT (id) DO UPDATE SET amount = -excluded.amount RETURNING id, amount',
    'INSERT INTO orders VALUES (5), (5) ON CONFLICT (id) DO UPDATE SET amount = 0',
    'INSERT INTO orders VALUES (5) ON CONFLICT (id) DO UPDATE SET id = 6',
    'INSERT INTO orders VALUES (5) ON CONFLICT (amount) DO NOTHING',
    'MERGE INTO orders o USING (VALUES (7), (3005)) v(id) ON o.id = v.id WHEN MATCHED THEN UPDATE SET amount = 0
     WHEN NOT MATCHED THEN INSERT VALUES (v.id) RETURNING merge_action(), o.id',
    'MERGE INTO orders o USING (VALUES (3006), (3006)) v(id) ON o.id = v.id WHEN NOT MATCHED THEN INSERT VALUES (v.id)');

-- Foreign keys, also from another integer type.
SELECT pg_temp.alike(
    'CREATE TABLE lines (id int REFERENCES orders (id) ON UPDATE CASCADE, wide bigint REFERENCES orders (id) ON DELETE SET NULL)',
    'INSERT INTO lines VALUES (10, 11)',
    'INSERT INTO lines VALUES (9999, 11)',
    'INSERT INTO lines VALUES (10, 5000000000)',
    'DELETE FROM orders WHERE id = 10',
    'UPDATE orders SET id = -10 WHERE id = 10; DELETE FROM orders WHERE id = 11',
    'TABLE lines',
    'DROP INDEX orders_key',
    'CREATE TABLE late AS SELECT 9999 AS id; ALTER TABLE late ADD FOREIGN KEY (id) REFERENCES orders (id)',
    'DROP TABLE lines');

-- The key is shown only to those who may read it.
SELECT pg_temp.alike(
    'GRANT INSERT, SELECT (amount) ON orders TO regress_zm_clerk',
    'SET ROLE regress_zm_clerk; INSERT INTO orders VALUES (5)',
    'GRANT SELECT (id) ON orders TO regress_zm_clerk',
    'SET ROLE regress_zm_clerk; INSERT INTO orders VALUES (5)',
    'ALTER TABLE orders ENABLE ROW LEVEL SECURITY; CREATE POLICY large ON orders USING (amount > 9000)',
    'SET ROLE regress_zm_clerk; INSERT INTO orders VALUES (5, 9001)',
    'CREATE TABLE own AS SELECT 1 AS n FROM generate_series(1, 2); GRANT CREATE ON SCHEMA METHOD TO regress_zm_clerk;
     ALTER TABLE own OWNER TO regress_zm_clerk, ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY',
    'SET ROLE regress_zm_clerk; CREATE UNIQUE INDEX own_key ON own USING METHOD (n)');

-- Several columns, an expression, a predicate and NULLS NOT DISTINCT.
SELECT pg_temp.alike(
    'CREATE TABLE users (tenant int, email text, active bool)',
    'CREATE UNIQUE INDEX users_key ON users USING METHOD (tenant, lower(email)) NULLS NOT DISTINCT WHERE active',
    $$INSERT INTO users VALUES (1, 'Ann', true), (2, 'ann', true), (1, 'ANN', false), (1, NULL, true), (NULL, NULL, true)$$,
    $$INSERT INTO users VALUES (1, 'aNN', true)$$,
    'INSERT INTO users VALUES (1, NULL, true)',
    'UPDATE users SET active = true',
    $$INSERT INTO users VALUES (NULL, NULL, true), (1, 'ann', true) ON CONFLICT (tenant, lower(email)) WHERE active
      DO UPDATE SET active = false RETURNING tenant, email$$,
    'INSERT INTO users VALUES (NULL, NULL, true); REINDEX TABLE users',
    'CREATE UNIQUE INDEX users_nulls ON users USING METHOD (tenant, email) NULLS NOT DISTINCT',
    'CREATE UNIQUE INDEX users_nulls ON users USING METHOD (tenant, email)');

-- Equal values that look different.  An insert's error shows the new one.
SELECT pg_temp.alike(
    'CREATE TABLE looks (f float8, n numeric, c char(4), i interval)',
    'CREATE UNIQUE INDEX looks_key ON looks USING METHOD (f, n, c, i)',
    $$INSERT INTO looks VALUES ('0', 1.0, 'a', '1 mon'), ('-0', 1.00, 'a ', '30 days')$$);

-- Partitioned tables.
SELECT pg_temp.alike(
    'CREATE TABLE parts (id int, n int) PARTITION BY RANGE (id);
     CREATE TABLE low PARTITION OF parts FOR VALUES FROM (0) TO (100);
     CREATE UNIQUE INDEX parts_key ON parts USING METHOD (id);
     CREATE TABLE high (n int, id int); INSERT INTO high VALUES (1, 100), (2, 100)',
    'CREATE UNIQUE INDEX ON parts USING METHOD (n)',
    'ALTER TABLE parts ATTACH PARTITION high DEFAULT',
    'DELETE FROM high WHERE n = 2; ALTER TABLE parts ATTACH PARTITION high DEFAULT',
    'INSERT INTO parts VALUES (1, 5), (100, 5) ON CONFLICT (id) DO UPDATE SET n = parts.n + 5 RETURNING *',
    'UPDATE parts SET id = 100 WHERE id = 1',
    'CREATE TABLE uses (id int REFERENCES parts (id)); INSERT INTO uses VALUES (1), (100)',
    'INSERT INTO uses VALUES (2)',
    'DELETE FROM high');
CREATE UNIQUE INDEX ON zonemap_unique.parts USING zonemap (id);

-- Materialized views, and the other commands that take a unique index.
SELECT pg_temp.alike(
    'CREATE TABLE source AS SELECT generate_series(1, 3) AS id, 0 AS n; CREATE MATERIALIZED VIEW copied AS TABLE source',
    'CREATE UNIQUE INDEX copied_key ON copied USING METHOD (id)',
    'UPDATE source SET id = id + 1, n = id; REFRESH MATERIALIZED VIEW CONCURRENTLY copied',
    'TABLE copied',
    'INSERT INTO source VALUES (2, 9)',
    'REFRESH MATERIALIZED VIEW CONCURRENTLY copied',
    'REFRESH MATERIALIZED VIEW copied',
    'CREATE TABLE twin (LIKE orders INCLUDING INDEXES); INSERT INTO twin VALUES (1), (1)',
    'CREATE TABLE prices (p numeric NOT NULL); CREATE UNIQUE INDEX prices_key ON prices USING METHOD (p);
     INSERT INTO prices VALUES (1.1), (1.2); ALTER TABLE prices REPLICA IDENTITY USING INDEX prices_key',
    'ALTER TABLE prices ALTER p TYPE int');
ALTER TABLE zonemap_unique.prices ADD PRIMARY KEY USING INDEX prices_key;

-- A build takes no notice of versions that have been replaced or deleted.
SELECT pg_temp.alike(
    'CREATE TABLE edited AS SELECT g % 3 AS id, g AS n FROM generate_series(1, 5) g;
     UPDATE edited SET n = -n; UPDATE edited SET id = 7 WHERE n = -4; DELETE FROM edited WHERE n = -5;
     CREATE UNIQUE INDEX edited_key ON edited USING METHOD (id)',
    'INSERT INTO edited VALUES (7)');

DROP SCHEMA btree CASCADE;
SET search_path = zonemap_unique, public;

-- A check first looks at the last bytes of each tuple's key.  Every key comes twice, spelled in another way if it has one.
CREATE FUNCTION pg_temp.kept(type text, first text, second text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    kept bigint[];
BEGIN
    EXECUTE format('CREATE TABLE ends (before int2, k %s); CREATE UNIQUE INDEX ON ends USING zonemap_unique (k)', type);
    EXECUTE format('INSERT INTO ends SELECT 0, %s FROM generate_series(-300, 300) g', first);
    EXECUTE format('WITH i AS (INSERT INTO ends SELECT 0, %s FROM generate_series(-300, 301) g ON CONFLICT (k) DO NOTHING RETURNING 1)
                    SELECT array_agg(1) FROM i', second) INTO kept;
    DROP TABLE ends;
    RETURN format('%s: %s new', type, cardinality(kept));
END $$;
SELECT pg_temp.kept(type, first, coalesce(second, first))
FROM (VALUES ('int2', 'g', NULL), ('int4', 'g * 65536', NULL), ('date', $$date '2000-01-01' + g$$, NULL), ('uuid', 'md5(g::text)::uuid', NULL),
             ('numeric', 'g * 2500', 'g * 2500.000'), ('numeric', 'g / 8.0', 'round(g / 8.0, 70)'), ('text', $$coalesce(nullif(g, 0)::text, '')$$, NULL),
             ('text', $$g || repeat('x', abs(g))$$, NULL), ('bpchar', 'g::text', $$g || '  '$$), ('bytea', 'int4send(g)', NULL)) v(type, first, second);

-- Keys that are compressed, or stored out of line, and differ only at the end.
CREATE TABLE texts (k text);
CREATE UNIQUE INDEX texts_key ON texts USING zonemap_unique (k);
CREATE VIEW long_texts AS SELECT repeat('abc', 5000) || g AS k FROM generate_series(1, 5) g;
INSERT INTO texts TABLE long_texts LIMIT 2;
ALTER TABLE texts ALTER k SET STORAGE EXTERNAL;
INSERT INTO texts TABLE long_texts ON CONFLICT (k) DO NOTHING RETURNING right(k, 4);
SELECT right(k, 4), pg_column_compression(k) IS NOT NULL AS compressed, pg_column_toast_chunk_id(k) IS NOT NULL AS external,
       error_of(format('INSERT INTO texts VALUES (%L)', k))
FROM texts;
INSERT INTO texts TABLE texts ON CONFLICT (k) DO NOTHING RETURNING 'a duplicate';
REINDEX TABLE texts;
DROP INDEX texts_key;
INSERT INTO texts TABLE long_texts LIMIT 1;
SELECT error_of('CREATE UNIQUE INDEX texts_key ON texts USING zonemap_unique (k)');

-- A build reads again only the pages on which it met a key twice. Here the table is in order, and the
-- duplicate is on the same page, on the next or far away. Replaced versions also repeat a key, and do not count.
CREATE FUNCTION counted(k int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$
BEGIN
    PERFORM nextval('zonemap_unique.evaluations');
    RETURN k;
END $$;
CREATE SEQUENCE evaluations;
CREATE TABLE sorted (k int, n int) WITH (autovacuum_enabled = off);
SELECT place || ' as ' || key || ': ' || build_with(3000, place, key,
    'UPDATE sorted SET n = 1 WHERE k = 2000; CREATE UNIQUE INDEX sorted_key ON sorted USING zonemap_unique (k); DROP INDEX sorted_key')
FROM (VALUES (0, 0), (100, 101), (100, 150), (226, 227), (227, 226), (100, 2900), (2900, 100), (3000, 1), (100, 2000), (100, 5000)) v(place, key);
CREATE UNIQUE INDEX sorted_key ON sorted USING zonemap_unique (counted(k));
SELECT 'rows that were read twice: ' || CASE WHEN last_value - 3000 < 500 THEN 'two pages at most' ELSE last_value::text END FROM evaluations;

-- The same for random keys, few to a page, some of whose pages look in order by chance.
CREATE TABLE shuffled AS SELECT hashint4(g) AS k, repeat('x', 450) AS pad FROM generate_series(1, 8000) g;
ALTER SEQUENCE evaluations RESTART;
CREATE UNIQUE INDEX ON shuffled USING zonemap_unique (k) WHERE counted(k) IS NOT NULL;
SELECT 'rows that were read twice: ' || (last_value - 8000) FROM evaluations;

-- Each kind of build finds the one duplicate, and succeeds without it.
CREATE TABLE big (id int, n int) WITH (parallel_workers = 2, autovacuum_enabled = off);
INSERT INTO big SELECT g * 7919 % 20011, g FROM generate_series(1, 20000) g UNION ALL SELECT 7919, 0;
SET max_parallel_maintenance_workers = 0;
CREATE UNIQUE INDEX big_key ON big USING zonemap_unique (id);
SET max_parallel_maintenance_workers = 2;
CREATE UNIQUE INDEX big_key ON big USING zonemap_unique (id);
CREATE UNIQUE INDEX CONCURRENTLY big_key ON big USING zonemap_unique (id);
SELECT 'valid: ' || indisvalid FROM pg_index WHERE indrelid = 'big'::regclass;
REINDEX INDEX big_key;
DELETE FROM big WHERE n = 0;
UPDATE big SET n = -n WHERE n > 19900;
REINDEX INDEX CONCURRENTLY big_key;
INSERT INTO big VALUES (7919);
SET client_min_messages = debug1;
REINDEX INDEX big_key;
SET client_min_messages = warning;
INSERT INTO big VALUES (7919);
RESET max_parallel_maintenance_workers;
VACUUM FULL big;
INSERT INTO big TABLE big ON CONFLICT (id) DO NOTHING RETURNING 'a duplicate';
SELECT zonemap_verify('big_key');

-- A duplicate that is planted while the catalogs say that the index is not unique.
UPDATE pg_index SET indisunique = false WHERE indexrelid = 'big_key'::regclass;
INSERT INTO big VALUES (7919, 0);
UPDATE pg_index SET indisunique = true WHERE indexrelid = 'big_key'::regclass;
SELECT zonemap_verify('big_key');
REINDEX INDEX big_key;
REINDEX INDEX CONCURRENTLY big_key;
DROP INDEX big_key_ccnew;
DELETE FROM big WHERE n = 0;
SELECT zonemap_verify('big_key');

-- Tables that are emptied, temporary or unlogged.
CREATE TEMP TABLE scratch (id int) ON COMMIT DELETE ROWS;
CREATE UNIQUE INDEX scratch_key ON scratch USING zonemap_unique ((id + 1));
INSERT INTO scratch VALUES (1);
INSERT INTO scratch VALUES (1);
INSERT INTO scratch VALUES (1), (1);
CREATE UNLOGGED TABLE unlogged (id int);
CREATE UNIQUE INDEX unlogged_key ON unlogged USING zonemap_unique (id);
INSERT INTO unlogged VALUES (1);
INSERT INTO unlogged VALUES (1);
TRUNCATE unlogged;
INSERT INTO unlogged VALUES (1);
ALTER TABLE unlogged SET LOGGED;
INSERT INTO unlogged VALUES (1);

-- A key that is updated thousands of times moves from page to page, and is still checked in a few.
CREATE TEMP TABLE counters (id int, n int, pad char(500) DEFAULT '');
CREATE UNIQUE INDEX ON counters USING zonemap_unique (id) INCLUDE (n);
CREATE TEMP TABLE visited (page float8);
DO $$
BEGIN
    FOR i IN 1 .. 3000 LOOP
        INSERT INTO counters VALUES (0, 1), (i, 0) ON CONFLICT (id) DO UPDATE SET n = counters.n + 1;
        INSERT INTO visited SELECT (ctid::text::point)[0] FROM counters WHERE id = 0;
        COMMIT;
    END LOOP;
END $$;
SELECT n || ' upserts' FROM counters WHERE id = 0;
SELECT 'on over 150 pages: ' || (count(DISTINCT page) > 150) FROM visited;
SELECT CASE WHEN buffers <= 40 THEN 'at most 40' ELSE buffers::text END || ' buffers'
FROM plan_nodes('INSERT INTO counters VALUES (0, 1) ON CONFLICT (id) DO UPDATE SET n = 0') p,
     LATERAL (SELECT (p->'Local Hit Blocks')::int + (p->'Local Read Blocks')::int) b(buffers)
WHERE p->>'Node Type' = 'ModifyTable';

-- The same where the pages keep much room, so that PostgreSQL would not prune them.
CREATE TEMP TABLE wide (k int, pad char(1700) DEFAULT '');
INSERT INTO wide SELECT generate_series(1, 400);
CREATE UNIQUE INDEX ON wide USING zonemap_unique (k);
DO $$
BEGIN
    FOR turn IN 1 .. 1500 LOOP
        DELETE FROM wide WHERE k = 1;
        INSERT INTO wide VALUES (1);
        COMMIT;
    END LOOP;
END $$;
SELECT CASE WHEN buffers <= 40 THEN 'at most 40' ELSE buffers::text END || ' buffers'
FROM plan_nodes('INSERT INTO wide VALUES (1) ON CONFLICT (k) DO NOTHING') p,
     LATERAL (SELECT (p->'Local Hit Blocks')::int + (p->'Local Read Blocks')::int) b(buffers)
WHERE p->>'Node Type' = 'ModifyTable';

DROP SCHEMA zonemap_unique CASCADE;
DROP ROLE regress_zm_clerk;
