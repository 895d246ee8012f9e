-- An ordered scan returns each row in just one window, wherever the fences fall.

-- Tenants that lie far apart have runs whose ends are cut to the tenant alone. A window
-- can then end there, before all of the tenant's rows.
CREATE TABLE tenants (tenant int8, ts int8, pad char(200) DEFAULT '') WITH (autovacuum_enabled = off);
INSERT INTO tenants SELECT (hashint4(i) & 1023) * 32, i FROM generate_series(1, 3000) i;
INSERT INTO tenants SELECT i / 3 * 32, 3000 + i FROM generate_series(1, 3000) i;
CREATE INDEX ON tenants USING zonemap (tenant, ts);
ANALYZE tenants;

SET enable_sort = off;
SET enable_seqscan = off;
SET enable_bitmapscan = off;
SET jit = off;

CREATE FUNCTION every_tenant(direction text, OUT found_by text, OUT rows int, OUT as_sorted bool)
LANGUAGE plpgsql AS $$
DECLARE
    query text := 'SELECT n, ts FROM generate_series(0, 1023) n,
        LATERAL (SELECT ts FROM tenants WHERE tenant = n * 32 ORDER BY ts ' || direction || ' LIMIT 100) s';
    got text[] := answer(query);
BEGIN
    SELECT node->>'Found By' INTO found_by FROM plan_nodes(query) node
    WHERE node->>'Custom Plan Provider' = 'Zonemap Ordered Scan';
    rows := cardinality(got);
    as_sorted := got = sequential_answer('SELECT (tenant / 32)::int, ts FROM tenants ORDER BY 1, ts ' || direction);
END $$;

SELECT * FROM unnest(ARRAY['ASC', 'DESC', 'ASC NULLS FIRST', 'DESC NULLS LAST']) direction, every_tenant(direction);

-- Rows that wait while the scan leaves their page are copied. They keep their system columns,
-- and a cursor can update them, whether or not it locks them.
CREATE TABLE braided (k int, seen int DEFAULT 0, pad char(200) DEFAULT '') WITH (autovacuum_enabled = off);
INSERT INTO braided SELECT i / 64 * 64 + i % 32 * 2 + i / 32 % 2 FROM generate_series(0, 2559) i;
CREATE INDEX ON braided USING zonemap (k);
ANALYZE braided;

SELECT by_node('SELECT k, ctid, tableoid, xmin, cmin FROM braided ORDER BY k') ~ 'Zonemap Ordered Scan' AS agrees;

CREATE FUNCTION number_rows(locking text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    query text := 'SELECT k FROM braided ORDER BY k ' || locking;
    scan refcursor;
    one int;
BEGIN
    ASSERT EXISTS (SELECT FROM plan_nodes(query) node WHERE node->>'Custom Plan Provider' = 'Zonemap Ordered Scan');
    OPEN scan NO SCROLL FOR EXECUTE query;
    LOOP
        FETCH scan INTO one;
        EXIT WHEN NOT FOUND;
        UPDATE braided SET seen = seen + (k = one)::int WHERE CURRENT OF scan;
    END LOOP;
    RETURN (SELECT format('%s rows, each updated %s to %s times', count(*), min(seen), max(seen)) FROM braided);
END $$;

BEGIN;
SELECT number_rows('');
ROLLBACK;
BEGIN;
SELECT number_rows('FOR UPDATE');
ROLLBACK;

DROP TABLE tenants, braided;
DROP FUNCTION every_tenant, number_rows;
