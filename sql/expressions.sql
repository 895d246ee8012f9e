-- Expression indexes and partial indexes.

CREATE TEMP TABLE orders (n int, code text COLLATE "C", doc jsonb, open bool, stock int) WITH (fillfactor = 20);
INSERT INTO orders SELECT n, 'Ord-' || 10000 + n, jsonb_build_object('lot', n / 10), n % 500 < 5, n % 7
FROM generate_series(1, 1000) n;
CREATE INDEX orders_exprs ON orders USING zonemap (lower(code), ((doc->>'lot')::int), (ARRAY[n / 100, n]), nullif(n, 1500))
    WITH (pages_per_zone = 1);
INSERT INTO orders SELECT n, 'Ord-' || 10000 + n, jsonb_build_object('lot', n / 10), n % 500 < 5, n % 7
FROM generate_series(1001, 2000) n;

SELECT prunes('orders', 4, 'lower(code) = ''ord-10500''', 'lower(code) LIKE ''ord-1170%''', '(doc->>''lot'')::int = 120',
              'ARRAY[n / 100, n] BETWEEN ''{7,750}'' AND ''{7,755}''', 'nullif(n, 1500) IS NULL');

-- Another expression of the same column is not the index's.
SELECT by_node('SELECT n FROM orders WHERE upper(code) = ''ORD-10500''');

-- An update that stays on its page changes the expression's value.
UPDATE orders SET doc = '{"lot": 9999}' WHERE n = 30;
SELECT prunes('orders', 2, '(doc->>''lot'')::int = 9999');
DELETE FROM orders WHERE n = 30;
VACUUM orders;
SELECT prunes('orders', 0, '(doc->>''lot'')::int = 9999'),
       states('orders_exprs') ~ '^\d+ sealed$' AS all_sealed, zonemap_verify('orders_exprs');
SELECT column_name, min, max, nulls FROM zonemap_stats('orders_exprs');

-- VACUUM does not evaluate an expression on an external value; a refresh does.
CREATE TEMP TABLE letters (body text);
ALTER TABLE letters ALTER body SET STORAGE external;
CREATE INDEX letters_ix ON letters USING zonemap (length(body));
INSERT INTO letters VALUES ('hi'), (repeat('x', 5000)), (repeat('x', 9000));
DELETE FROM letters WHERE length(body) = 9000;
VACUUM letters;
SELECT state, bounds(fields->'length') FROM zonemap_zones('letters_ix');
SELECT prunes('letters', 1, 'length(body) = 5000');
SELECT zonemap_refresh('letters_ix') AS zones_refreshed;
SELECT state, bounds(fields->'length') FROM zonemap_zones('letters_ix');

-- A partial index serves only queries that imply its predicate.
DROP INDEX orders_exprs;
CREATE INDEX orders_open ON orders USING zonemap (n) WITH (pages_per_zone = 1) WHERE open;
SELECT prunes('orders', 9, 'open', 'open AND n > 0');
SELECT prunes('orders', 2, 'open AND n BETWEEN 900 AND 1100', 'open AND n = 750');
SELECT by_node('SELECT n FROM orders WHERE n = 750') AS without_predicate,
       by_node('SELECT n FROM orders WHERE NOT open AND n < 10') AS against_predicate;

-- Rows enter and leave it by updates that touch no indexed column.
UPDATE orders SET open = NOT open WHERE n IN (750, 1001);
SELECT prunes('orders', 2, 'open AND n = 750', 'open AND n BETWEEN 1000 AND 1004');
DELETE FROM orders WHERE n BETWEEN 500 AND 504;
VACUUM orders;
SELECT prunes('orders', 0, 'open AND n BETWEEN 500 AND 504'),
       states('orders_open') !~ 'sealed' AS none_sealed, zonemap_verify('orders_open');
SELECT answer(q) AS count_min_max, answer(q) = sequential_answer(q) AS same_as_sequential
FROM format('SELECT count(*), min(n), max(n) FROM orders WHERE open') q;

-- Its expression is never evaluated on a row that the predicate excludes.
DROP INDEX orders_open;
CREATE INDEX orders_share ON orders USING zonemap ((n / stock)) WITH (pages_per_zone = 1) WHERE stock <> 0;
INSERT INTO orders (n, stock) VALUES (2001, 0), (2002, 1);
VACUUM orders;
SELECT by_node('SELECT n FROM orders WHERE stock <> 0 AND n / stock > 1990')
           ~ '^2 rows; Zonemap Scan read [123] of' AS finds_2_rows_in_3_zones_at_most,
       zonemap_verify('orders_share');

-- Nor by a bitmap scan, which tests every row of its pages, alone or in an OR.
CREATE INDEX orders_n ON orders (n);
SELECT cond, by_bitmap('SELECT n FROM orders WHERE ' || cond)
FROM unnest(ARRAY['stock <> 0 AND n / stock = 2002', '(stock <> 0 AND n / stock = 2002) OR n = 7']) cond;

-- An expression may read the whole row.  Some pages have changed, so each node meets rows of the heap too.
CREATE TEMP TABLE whole AS SELECT n % 7 AS b, n AS a, timestamp '2026-01-01' + n * interval '1 min' AS at FROM generate_series(1, 20000) n;
CREATE FUNCTION pg_temp.total(whole) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN $1.a + $1.b; END';
CREATE FUNCTION pg_temp.due(whole) RETURNS timestamp IMMUTABLE LANGUAGE plpgsql AS $$BEGIN RETURN $1.at + $1.b * interval '1 s'; END$$;
CREATE INDEX whole_map ON whole USING zonemap (pg_temp.total(whole), pg_temp.due(whole)) INCLUDE (a, b) WITH (pages_per_zone = 1);
VACUUM ANALYZE whole;
UPDATE whole SET b = b + 1 WHERE a % 3000 = 0;
SELECT regexp_replace(by_node(query), ' read [^;]*', '', 'g') AS ran, query FROM unnest(ARRAY[
    'SELECT sum(pg_temp.total(whole)) FROM whole',
    'SELECT b, max(pg_temp.total(whole)) FROM whole GROUP BY b',
    'SELECT pg_temp.total(whole), count(*) FROM whole WHERE a < 5000 GROUP BY 1',
    'SELECT pg_temp.due(whole)::date, sum(a) FROM whole GROUP BY 1',
    'SELECT count(*) FILTER (WHERE pg_temp.total(whole) > 2990) FROM whole',
    'SELECT sum(a) FROM whole',
    'SELECT sum(a) FROM whole WHERE pg_temp.total(whole) BETWEEN 2990 AND 9010',
    'SELECT sum(a) FROM whole WHERE pg_temp.due(whole)::date = ''2026-01-03''',
    'SELECT max(pg_temp.total(whole)) FROM whole',
    'SELECT a, pg_temp.total(whole) FROM whole WHERE pg_temp.total(whole) BETWEEN 2000 AND 7000 AND pg_temp.total(whole) % 2 = 0',
    'SELECT pg_temp.total(whole) FROM whole WHERE b = 3 ORDER BY 1 DESC LIMIT 10',
    'SELECT DISTINCT pg_temp.total(whole) FROM whole WHERE a BETWEEN 2000 AND 4000']) query;
