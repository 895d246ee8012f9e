-- Utility statements, kinds of table, options and bad input.

CREATE TABLE d (n int, v int) WITH (autovacuum_enabled = off);
INSERT INTO d SELECT g, g FROM generate_series(1, 10000) g;
CREATE FUNCTION pg_temp.works(rel text, index text DEFAULT 'd_ix') RETURNS text LANGUAGE sql AS $$
    SELECT zonemap_verify(index);
    SELECT regexp_replace(conditions(rel, 'n BETWEEN 5000 AND 5010'), ' of \d+', '')
$$;

CREATE INDEX CONCURRENTLY d_ix ON d USING zonemap (n);
SELECT pg_temp.works('d');
REINDEX INDEX CONCURRENTLY d_ix;
SELECT pg_temp.works('d');
DELETE FROM d WHERE n < 3000;
VACUUM FULL d;
SELECT pg_temp.works('d') ~ '11 rows; Zonemap' AS node_finds_11_rows;
ALTER TABLE d ALTER n TYPE bigint;
SELECT pg_temp.works('d');
BEGIN;
TRUNCATE d;
INSERT INTO d VALUES (5000, 0);
SELECT pg_temp.works('d');
TRUNCATE d;
SELECT pg_temp.works('d');
ROLLBACK;
SELECT pg_temp.works('d');
ALTER TABLE d SET UNLOGGED;
INSERT INTO d VALUES (5000, 0);
SELECT pg_temp.works('d');

-- This truncates in place, under a backend that knew a taller tree.
CREATE TEMP TABLE scratch (n int) WITH (fillfactor = 10) ON COMMIT DELETE ROWS;
CREATE INDEX scratch_ix ON scratch USING zonemap (n) WITH (pages_per_zone = 1);
BEGIN;
INSERT INTO scratch SELECT generate_series(1, 10000);
SELECT pg_temp.works('scratch', 'scratch_ix');
COMMIT;
BEGIN;
INSERT INTO scratch VALUES (5001);
SELECT pg_temp.works('scratch', 'scratch_ix');
COMMIT;

CREATE TABLE parted (n int, k int) PARTITION BY LIST (k);
CREATE TABLE parted_0 PARTITION OF parted FOR VALUES IN (0);
CREATE INDEX parted_ix ON parted USING zonemap (n);
CREATE TABLE parted_1 (k int, n int);
ALTER TABLE parted ATTACH PARTITION parted_1 FOR VALUES IN (1);
INSERT INTO parted SELECT g, g % 2 FROM generate_series(1, 20000) g;
SELECT pg_temp.works('parted', 'parted_1_n_idx');

-- Options, under BRIN's names too.  They take effect at the next build.
CREATE INDEX d_brin ON d USING zonemap (v int4_minmax_ops) WITH (pages_per_range = 16, autosummarize = on);
SELECT first_block, last_block FROM zonemap_zones('d_brin') LIMIT 2;
ALTER INDEX d_brin SET (pages_per_range = 131072);
SELECT first_block, last_block FROM zonemap_zones('d_brin') LIMIT 1;
REINDEX INDEX d_brin;
SELECT first_block, last_block FROM zonemap_zones('d_brin');

CREATE TABLE odd (p polygon, j json[], b bytea);
CREATE INDEX d_btree ON d (n);
SELECT left(statement, 80) AS statement, error_of(statement) FROM unnest(ARRAY[
    'CREATE INDEX ON odd USING zonemap (p)',
    'CREATE INDEX ON odd USING zonemap (j)',
    'CREATE UNIQUE INDEX ON d USING zonemap (n)',
    'CREATE INDEX ON d USING zonemap (n) WITH (pages_per_lookup = 0)',
    'CREATE INDEX ON d USING zonemap (n) WITH (locator = perhaps)',
    'CREATE INDEX ON d USING zonemap (n) WITH (pages_per_zone = 0)',
    'CREATE INDEX ON d USING zonemap (n) WITH (pages_per_zone = 131073)',
    'CREATE INDEX ON d USING zonemap (n) WITH (pages_per_zone = 2, pages_per_range = 3)',
    'CREATE INDEX ON d USING zonemap (n) WITH (fastupdate = on)',
    'CREATE INDEX ON odd USING zonemap (b bytea_minmax_ops (bound_bytes = 7))',
    'CREATE INDEX ON odd USING zonemap (b bytea_minmax_ops (bound_bytes = 257))',
    'CREATE INDEX ON odd USING zonemap (' || repeat('b bytea_minmax_ops (bound_bytes = 256), ', 8) || 'b)',
    'SELECT zonemap_refresh(''d'')',
    'SELECT zonemap_verify(''d_btree'')',
    'SELECT zonemap_zones(''parted_ix'')',
    'SELECT zonemap_zones(1)'
]) statement;

-- A class without its comparison function or equality is reported.
CREATE OPERATOR CLASS lacking_ops FOR TYPE int4 USING zonemap AS OPERATOR 1 <;
SELECT amvalidate(oid) FROM pg_opclass WHERE opcname = 'lacking_ops';
SELECT error_of('CREATE INDEX ON d USING zonemap (v lacking_ops)');

DROP OPERATOR FAMILY lacking_ops USING zonemap;
DROP TABLE d, parted, odd;
