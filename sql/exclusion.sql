-- Keys enforced by EXCLUDE USING zonemap_unique, which every supported server has.
\pset tuples_only on
\pset format unaligned
SET jit = off;

-- The method has valid copies of all of zonemap's classes and operators.
SELECT 'all valid: ' || bool_and(amvalidate(c.oid))
FROM pg_opclass c JOIN pg_am a ON a.oid = opcmethod WHERE amname = 'zonemap_unique';
SELECT 'not in both: ' || count(*) FROM (
    SELECT FROM pg_amop JOIN pg_opfamily f ON f.oid = amopfamily JOIN pg_am a ON a.oid = opfmethod
         LEFT JOIN pg_opclass ON opcfamily = f.oid AND opcintype = amoplefttype
    WHERE amname ~ '^zonemap' GROUP BY opfname, opcname, opcdefault, amopstrategy, amopopr HAVING count(*) <> 2) s;

CREATE TEMP TABLE orders (id int, amount int, note text, pad char(100) DEFAULT '');
INSERT INTO orders SELECT g * 7919 % 10007, g FROM generate_series(1, 5000) g;
INSERT INTO orders VALUES (7919, 0);
ALTER TABLE orders ADD CONSTRAINT orders_key EXCLUDE USING zonemap_unique (id WITH =) INCLUDE (amount);
DELETE FROM orders WHERE amount = 0;
ALTER TABLE orders ADD CONSTRAINT orders_key EXCLUDE USING zonemap_unique (id WITH =) INCLUDE (amount)
    WITH (pages_per_zone = 4);
INSERT INTO orders SELECT g * 7919 % 10007, g FROM generate_series(5001, 10006) g;

-- A duplicate of a built row, of an inserted one, and within one statement.
INSERT INTO orders VALUES (7919);
INSERT INTO orders VALUES (2088);
INSERT INTO orders VALUES (20000), (20000);
UPDATE orders SET id = 2 WHERE id = 1;
COPY orders (id) FROM stdin;
20001
20001
\.
INSERT INTO orders VALUES (NULL), (NULL);

-- A row keeps its key through updates, and gives it up when it changes or goes.
BEGIN;
UPDATE orders SET note = 'a' WHERE id = 1;
UPDATE orders SET note = 'b' WHERE id = 1;
SAVEPOINT s;
INSERT INTO orders VALUES (1);
ROLLBACK TO s;
UPDATE orders SET id = -1 WHERE id = 1;
DELETE FROM orders WHERE id = 2;
INSERT INTO orders VALUES (1), (2);
INSERT INTO orders VALUES (-1);
ROLLBACK;
INSERT INTO orders VALUES (-1);
INSERT INTO orders VALUES (2);

-- ON CONFLICT.  Every key that is taken is found.
INSERT INTO orders SELECT generate_series(1, 10008) ON CONFLICT DO NOTHING RETURNING id;
INSERT INTO orders VALUES (5), (10009), (10009) ON CONFLICT ON CONSTRAINT orders_key DO NOTHING RETURNING id;
INSERT INTO orders VALUES (5) ON CONFLICT ON CONSTRAINT orders_key DO UPDATE SET amount = 0;

-- Every plan node and function takes the index.
VACUUM (ANALYZE, INDEX_CLEANUP on) orders;
SELECT prunes('orders', 3, 'id = 77', 'id IN (5, 6, 20000)', 'id BETWEEN 10 AND 12', 'id = 77::bigint',
              'id IS NULL', 'amount = 4000');
SELECT regexp_replace(result, ' read \d+ of \d+|(?<=summarized) \d+', '', 'g') || ': ' || query
FROM unnest(ARRAY['SELECT id FROM orders ORDER BY id LIMIT 5',
                  'SELECT amount FROM orders WHERE amount > 0 ORDER BY amount DESC LIMIT 5',
                  'SELECT count(*), sum(amount), max(id) FROM orders']) query, by_node(query) result;
SELECT by_bitmap('SELECT * FROM orders WHERE id = 5 OR id = 6');
SELECT zonemap_verify('orders_key');
SELECT 'zones refreshed: ' || zonemap_refresh('orders_key');
SELECT 'rows in zones: ' || sum(rows) FROM zonemap_zones('orders_key');
SELECT column_name, min, max FROM zonemap_stats('orders_key');
SELECT format, key_columns FROM zonemap_locator('orders_key');
SELECT 'advised on: ' || string_agg(column_name, ', ' ORDER BY column_name) FROM zonemap_advise('orders');
CREATE TEMP TABLE names (name text COLLATE "POSIX", CONSTRAINT names_key EXCLUDE USING zonemap_unique (name WITH =));
SELECT 'collation versions: ' || count(*) FROM zonemap_collations('names_key');
SELECT error_of($$SELECT zonemap_drop_collation_version('names_key', 1)$$);

-- The server's own plain and index-only scans are never planned, even when all else is off.
CREATE TEMP TABLE some_orders AS TABLE orders;
ALTER TABLE some_orders ADD EXCLUDE USING zonemap_unique (id WITH =) WHERE (amount < 10);
VACUUM ANALYZE some_orders;
SET zonemap.enable = off;
SET enable_seqscan = off;
SET enable_bitmapscan = off;
SELECT format('%s index scans: %s',
              (SELECT count(*) FROM plan_nodes(query) n WHERE n->>'Node Type' IN ('Index Scan', 'Index Only Scan')), query)
FROM unnest(ARRAY['SELECT * FROM orders WHERE id = 5', 'SELECT id FROM orders WHERE id IN (5, 6)',
                  'SELECT count(*) FROM orders', 'SELECT count(*) FROM some_orders WHERE amount < 10',
                  'SELECT min(id) FROM orders', 'SELECT * FROM (VALUES (1), (2)) v(id) JOIN orders USING (id)']) query;
RESET zonemap.enable;
RESET enable_seqscan;
RESET enable_bitmapscan;
CLUSTER orders USING orders_key;

-- A deferrable key may be shared for a while.
CREATE TEMP TABLE seats (n int, note text, CONSTRAINT seats_key EXCLUDE USING zonemap_unique (n WITH =) DEFERRABLE);
INSERT INTO seats SELECT generate_series(1, 500);
UPDATE seats SET n = n + 1;
UPDATE seats SET n = 2 WHERE n = 3;
BEGIN;
SET CONSTRAINTS seats_key DEFERRED;
INSERT INTO seats VALUES (2, 'new');
SELECT zonemap_verify('seats_key');
DELETE FROM seats WHERE n = 2 AND note IS NULL;
COMMIT;
-- An update of another column does not hide the row from its check.
BEGIN;
SET CONSTRAINTS seats_key DEFERRED;
INSERT INTO seats VALUES (3, 'new');
UPDATE seats SET note = 'newer' WHERE n = 3;
COMMIT;
SELECT count(*), count(DISTINCT n) FROM seats;

-- Several columns, an expression and a predicate.
CREATE TEMP TABLE users (tenant int, email text, active bool,
    CONSTRAINT users_key EXCLUDE USING zonemap_unique (tenant WITH =, lower(email) WITH =) WHERE (active));
INSERT INTO users VALUES (1, 'Ann', true), (2, 'ann', true), (1, 'ANN', false), (1, NULL, true), (1, NULL, true);
INSERT INTO users VALUES (1, 'aNN', true);
UPDATE users SET active = true WHERE email = 'ANN';
UPDATE users SET active = false WHERE email = 'Ann';
UPDATE users SET active = true WHERE email = 'ANN';

-- Equal values that look different conflict, in an insert and in a build.  The third value differs.
CREATE FUNCTION pg_temp.clash(type text, a text, b text, other text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    add constant text := 'ALTER TABLE pair ADD CONSTRAINT pair_key EXCLUDE USING zonemap_unique (v WITH =)';
    inserted text;
    built text;
BEGIN
    EXECUTE format('CREATE TEMP TABLE pair (v %s); %s; INSERT INTO pair VALUES (%L), (%L)', type, add, a, other);
    inserted := error_of(format('INSERT INTO pair VALUES (%L)', b));
    EXECUTE format('ALTER TABLE pair DROP CONSTRAINT pair_key; INSERT INTO pair VALUES (%L)', b);
    built := error_of(add);
    DROP TABLE pair;
    RETURN format('%s, %s: %s %L and %L', left(inserted, 5), left(built, 5), type, a, b);
END $$;
CREATE TYPE pg_temp.mood AS ENUM ('sad', 'glad');
CREATE DOMAIN pg_temp.price AS numeric;
SELECT pg_temp.clash(type, a, b, other) FROM (VALUES
    ('float8', '0', '-0', '5e-324'), ('float4', '-0', '0', '1e-45'), ('float8', 'NaN', '-NaN', 'Infinity'),
    ('float4', '-NaN', 'NaN', 'Infinity'), ('numeric', '1.0', '1.00', '1.001'), ('numeric', '0', '-0.000', '1e-100'),
    ('numeric', 'NaN', 'NaN', 'Infinity'), ('pg_temp.price', '1e4', '10000.0', '1'),
    ('char(5)', 'a', 'a  ', ' a'), ('bpchar', 'a ', 'a   ', 'ab'), ('varchar', 'a', 'a', 'a '),
    ('interval', '1 mon', '30 days', '31 days'), ('interval', '1 day', '24:00', '-1 day'),
    ('timestamptz', '2020-01-01 12:00+00', '2020-01-01 13:00+01', '2020-01-01 12:00+01'),
    ('timetz', '12:00+00', '12:00+00', '13:00+01'), ('float8[]', '{0,NaN}', '{-0,-NaN}', '[2:3]={0,NaN}'),
    ('int[]', '{1,NULL}', '{1,NULL}', '{{1},{NULL}}'), ('varbit', '10', '10', '100'), ('name', 'a', 'a', 'A'),
    ('bytea', '\x00', '\x00', '\x0000'), ('pg_temp.mood', 'sad', 'sad', 'glad'), ('bool', 't', 'yes', 'f')
) v(type, a, b, other);

-- Keys that the locator cannot hold are refused, and so are other operators than equality.
CREATE TEMP TABLE odd (n int, span int4range, list int[], lexemes tsvector, masks varbit[]);
ALTER TABLE odd ADD EXCLUDE USING zonemap_unique (lexemes WITH =);
ALTER TABLE odd ADD EXCLUDE USING zonemap_unique (n WITH =, masks WITH =);
ALTER TABLE odd ADD EXCLUDE USING zonemap_unique (n WITH =) WITH (locator = off);
ALTER TABLE odd ADD EXCLUDE USING zonemap_unique (n WITH <);
ALTER TABLE odd ADD EXCLUDE USING zonemap_unique (n WITH =, span WITH &&);
ALTER TABLE odd ADD EXCLUDE USING zonemap (n WITH =);
ALTER TABLE odd ADD EXCLUDE USING zonemap_unique (n WITH =, list WITH =) INCLUDE (span);

-- A refusal of UNIQUE names the form that this server takes, and leaves no index behind.
CREATE FUNCTION pg_temp.refusal(statement text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    hint text;
BEGIN
    EXECUTE statement;
    RETURN 'accepted';
EXCEPTION WHEN feature_not_supported THEN
    GET STACKED DIAGNOSTICS hint = PG_EXCEPTION_HINT;
    RETURN CASE WHEN hint ~ CASE WHEN current_setting('server_version_num')::int >= 180000
                                 THEN 'UNIQUE INDEX .* USING zonemap_unique' ELSE 'EXCLUDE USING zonemap_unique' END
                THEN 'refused, with the right hint' ELSE hint END;
END $$;
CREATE TABLE unkeyed (n int);
SELECT pg_temp.refusal('CREATE UNIQUE INDEX ON unkeyed USING zonemap (n)');
\set VERBOSITY terse
CREATE UNIQUE INDEX CONCURRENTLY ON unkeyed USING zonemap (n);
\set VERBOSITY default
SELECT 'indexes left: ' || count(*) FROM pg_index WHERE indrelid = 'unkeyed'::regclass;
SELECT current_setting('server_version_num')::int >= 180000 AS has_unique \gset
SELECT 'as this server should: ' || (pg_temp.refusal('CREATE UNIQUE INDEX ON unkeyed USING zonemap_unique (n)')
    = CASE WHEN :'has_unique' THEN 'accepted' ELSE 'refused, with the right hint' END);
SELECT amname || ' has the right can_unique: ' ||
       (pg_indexam_has_property(oid, 'can_unique') = (:'has_unique' AND amname = 'zonemap_unique'))
FROM pg_am WHERE amname ~ '^zonemap' ORDER BY amname;
DROP TABLE unkeyed;

-- ALTER INDEX cannot take a key's locator away, and a build ignores such an option if it is there.
CREATE TEMP TABLE located (n int, CONSTRAINT located_key EXCLUDE USING zonemap_unique (n WITH =));
ALTER INDEX located_key SET (locator = off);
UPDATE pg_class SET reloptions = '{locator=off}' WHERE oid = 'located_key'::regclass;
INSERT INTO located VALUES (1);
VACUUM FULL located;
SELECT key_columns, error_of('INSERT INTO located VALUES (1)') FROM zonemap_locator('located_key');

-- A build finds duplicates itself.  The server's check, which would compute each key again, does not run.
CREATE SEQUENCE pg_temp.calls;
CREATE FUNCTION pg_temp.counted(n numeric) RETURNS numeric IMMUTABLE LANGUAGE plpgsql
    AS $$ BEGIN PERFORM nextval('pg_temp.calls'); RETURN n; END $$;
CREATE TABLE built WITH (parallel_workers = 2) AS SELECT (g * 7919 % 10007)::numeric AS n, true AS is_current FROM generate_series(1, 10000) g;
CREATE TEMP TABLE counted AS TABLE built;
ALTER TABLE counted ADD EXCLUDE USING zonemap_unique (pg_temp.counted(n) WITH =);
SELECT round(currval('pg_temp.calls') / 10000.0) AS calls_per_row;

-- Equal values that differ in spelling, in a first build and in one that REINDEX makes.
INSERT INTO built VALUES (7919.0, false), (NULL, true), (NULL, true);
ALTER TABLE built ADD CONSTRAINT built_key EXCLUDE USING zonemap_unique (n WITH =) DEFERRABLE;
ALTER TABLE built ADD CONSTRAINT built_key EXCLUDE USING zonemap_unique (n WITH =) WHERE (is_current);
UPDATE pg_index SET indpred = NULL WHERE indexrelid = 'built_key'::regclass;
REINDEX INDEX built_key;

-- A row that this transaction has deleted does not count, and one that it has added does.
BEGIN;
DELETE FROM built WHERE NOT is_current;
REINDEX INDEX built_key;
SELECT error_of('INSERT INTO built VALUES (7919)');
ALTER TABLE built DROP CONSTRAINT built_key;
INSERT INTO built VALUES (7919.00);
ALTER TABLE built ADD CONSTRAINT built_key EXCLUDE USING zonemap_unique (n WITH =);
ROLLBACK;
DROP TABLE built, counted;

-- In an ordered table a page's keys are sorted as one run.  The duplicate is on the same page, on the next or far away.
CREATE TABLE sorted (k int) WITH (autovacuum_enabled = off);
SELECT place, key, build_with(10000, place, key,
    'ALTER TABLE sorted ADD CONSTRAINT sorted_key EXCLUDE USING zonemap_unique (k WITH =); ALTER TABLE sorted DROP CONSTRAINT sorted_key')
FROM (VALUES (1000, 1001), (1000, 1050), (1130, 1131), (1131, 1130), (1000, 9000), (9000, 1000), (9000, 9001), (10000, 9999), (1000, 20000)) v(place, key);

-- A rewrite that makes neighbors equal is checked too.
ALTER TABLE sorted ADD CONSTRAINT sorted_key EXCLUDE USING zonemap_unique (k WITH =);
SELECT error_of('ALTER TABLE sorted ALTER k TYPE int8 USING CASE k WHEN 2001 THEN 2000 ELSE k END');
DROP TABLE sorted;
