-- The part of scripts/demo that shows the indexes and their plans. The tables
-- are those of bench/suites/shop.suite.sh, in a schema for each kind of index.

SET search_path = zonemap, shared, public;

CREATE TEMP VIEW sizes AS
SELECT schemaname, tablename, substring(indexdef FROM 'USING .*') AS index,
       pg_size_pretty(pg_table_size(format('%I.%I', schemaname, indexname))) AS size
FROM pg_indexes ORDER BY 1, 3;

SELECT pg_size_pretty(pg_table_size('sales')) AS table_size \gset
\echo '== the table,' :table_size', its B-trees, and the zonemaps that replace them'
SELECT id, sold, product, customer, status, quantity, price FROM sales LIMIT 3;
SELECT index, size FROM sizes WHERE tablename = 'sales';

\pset tuples_only on
\set totals 'SELECT date_trunc(''month'', sold), status, count(*), sum(price) FROM sales GROUP BY 1, 2'
\echo '== only the changed pages are read:' :totals
EXPLAIN (ANALYZE, COSTS OFF, TIMING OFF) :totals;

\echo '== the migration from the B-trees, which is then run'
SET search_path = btree, shared, public;
SET client_min_messages = warning;
\pset format unaligned
SELECT concat_ws(E'\n    -- ', statement, reason) FROM zonemap_migration('sales') ORDER BY step;
\pset format aligned
SELECT statement FROM zonemap_migration('sales') ORDER BY step \gexec
SELECT index, size FROM sizes WHERE schemaname = 'btree';

\echo '== after the way back'
SELECT statement FROM zonemap_migration('sales', back => true) ORDER BY step \gexec
SELECT index, size FROM sizes WHERE schemaname = 'btree';

\echo '== a key of UUIDs that rise with time, as a B-tree and as a zonemap; a lookup, and a duplicate'
SET search_path = public;
CREATE TABLE orders AS
SELECT (lpad(to_hex(1767225600000 + 10 * n), 12, '0') || '7000' || '8' || left(md5(n::text), 15))::uuid AS id, md5(n::text) AS note
FROM generate_series(1::bigint, :rows) n;
CREATE UNIQUE INDEX orders_btree ON orders (id);
ALTER TABLE orders ADD EXCLUDE USING zonemap_unique (id WITH =);
SELECT index, size FROM sizes WHERE tablename = 'orders';
DROP INDEX orders_btree;
ANALYZE orders;
SELECT id FROM orders OFFSET :rows / 2 LIMIT 1 \gset
EXPLAIN (ANALYZE, COSTS OFF, TIMING OFF) SELECT * FROM orders WHERE id = :'id';
\set ON_ERROR_STOP off
INSERT INTO orders VALUES (:'id');
\set ON_ERROR_STOP on

SELECT EXISTS (SELECT FROM pg_collation WHERE collname = 'en-x-icu') AS has_icu \gset
\if :has_icu
    \echo '== text bounds carry the version of their collation, so an upgrade of ICU cannot make them wrong'
    CREATE TABLE words AS SELECT note COLLATE "en-x-icu" AS word FROM orders ORDER BY 1 LIMIT 10000;
    CREATE INDEX words_map ON words USING zonemap (word);
    \pset tuples_only off
    SELECT * FROM zonemap_collations('words_map');
\endif
