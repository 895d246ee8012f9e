-- INCLUDE: such columns prune and are summed, and are no part of the locator's key.
\pset tuples_only on
\pset format unaligned

CREATE TEMP TABLE sales (id uuid, n int, amount numeric(10, 2), code text COLLATE "C", doc json, pad text);
CREATE INDEX sales_ix ON sales USING zonemap (id) INCLUDE (n, amount, code, doc);
INSERT INTO sales
SELECT md5(g::text)::uuid, g - 5000, g / 100.0, 'c' || 10000 + g, CASE WHEN g > 100 THEN '{}'::json END, repeat('x', 80)
FROM generate_series(1, 10000) g;
VACUUM ANALYZE sales;
SELECT 'key: ' || key_columns::text FROM zonemap_locator('sales_ix');
SELECT zonemap_verify('sales_ix');

-- A type with no operator class keeps only its count of NULLs.
SELECT prunes('sales', 2, 'n = 7', 'amount BETWEEN 10 AND 10.5', $$code LIKE 'c1234%'$$, 'doc IS NULL');
SELECT planned('SELECT sum(n), avg(amount), count(doc), max(code) FROM sales');
SELECT planned('SELECT id FROM sales ORDER BY n DESC LIMIT 3');

-- PostgreSQL keeps the index's file when only an included column changes its order.
-- The old summaries of that column must then go unused, even after it changes back.
SELECT pg_relation_filenode('sales_ix') AS file \gset
ALTER TABLE sales ALTER n TYPE oid;
SELECT 'the file was kept: ' || (pg_relation_filenode('sales_ix') = :file);
SELECT split_part(c, ';', 1) FROM conditions('sales', 'n > 4000000000', 'n < 10') c;
SELECT split_part(planned('SELECT min(n), max(n), sum(amount) FROM sales'), ';', 1);
INSERT INTO sales (id, n) VALUES (md5('x')::uuid, 4000000000);
VACUUM sales;
ALTER TABLE sales ALTER n TYPE int;
SELECT split_part(c, ';', 1) FROM conditions('sales', 'n < -5000', 'n = 7') c;
SELECT split_part(planned('SELECT min(n), max(n), sum(n) FROM sales'), ';', 1);
SELECT zonemap_verify('sales_ix');
REINDEX INDEX sales_ix;
SELECT prunes('sales', 2, 'n = 7');

-- A change that keeps the order keeps the summaries.
ALTER TABLE sales ALTER code TYPE varchar COLLATE "C";
SELECT prunes('sales', 2, $$code = 'c12345'$$);
