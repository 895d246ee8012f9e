-- The view zonemap_health: what it measures, each problem, and that each remedy works.
-- Temporary tables are used where VACUUM has to seal.
CREATE TEMP TABLE ledger (at timestamptz, status text, cents int) WITH (fillfactor = 10);
INSERT INTO ledger SELECT timestamptz '2024-01-01 00:00+00' + n * interval '2 s', 's' || n % 3, n FROM generate_series(1, 60000) n;
CREATE INDEX ledger_map ON ledger USING zonemap (at) INCLUDE (status, cents) WITH (pages_per_rollup = 64, stripes = off);

CREATE TEMP VIEW health AS
SELECT index_name, round(summarized_share::numeric, 1) AS summarized, round(rollup_share::numeric, 1) AS rolled_up,
       regexp_replace(problem, '\d+(%| pages)', 'N\1') AS problem, remedy
FROM zonemap_health WHERE table_name = 'ledger'::regclass;
\set remedy 'SELECT remedy FROM health \\gexec'

-- A load leaves nothing sealed.
TABLE health;
:remedy
TABLE health;
SELECT format, zone_bytes + locator_bytes + rollup_bytes = pg_relation_size(index_name) AS sizes_add_up,
       locator_bytes = (SELECT bytes FROM zonemap_locator(index_name)) AS as_the_locator_says,
       rollup_bytes BETWEEN r.bytes AND r.bytes + 3 * 8192 AS as_the_rollups_say, pages_per_lookup < 2 AS quick, stale_collations
FROM zonemap_health, LATERAL (SELECT sum(bytes) AS bytes FROM zonemap_rollups(index_name)) r WHERE table_name = 'ledger'::regclass;

-- A few updates spoil the rollups, and more of them the zones.
UPDATE ledger SET cents = 0 WHERE cents % 1000 = 0;
TABLE health;
UPDATE ledger SET cents = 0 WHERE cents % 50 = 1;
TABLE health;
:remedy
TABLE health;

-- With stripes, a few updates are no problem.
ALTER INDEX ledger_map SET (stripes = auto);
TABLE health;
:remedy
SELECT zone_bytes + locator_bytes + rollup_bytes + stripe_bytes = pg_relation_size(index_name) AS sizes_add_up,
       stripe_bytes BETWEEN s.bytes * 0.95 AND s.bytes * 1.05 + 8192 AS as_the_stripes_say, stripe_share
FROM zonemap_health, LATERAL (SELECT sum(bytes) AS bytes FROM zonemap_stripes(index_name)) s WHERE table_name = 'ledger'::regclass;
UPDATE ledger SET cents = 0 WHERE cents % 1000 = 2;
TABLE health;
UPDATE ledger SET cents = 0 WHERE cents % 50 = 3;
TABLE health;
:remedy
TABLE health;

-- Options that wait for a rebuild, and a scattered key with no locator.
ALTER INDEX ledger_map SET (pages_per_rollup = 32);
TABLE health;
:remedy
TABLE health;
DROP INDEX ledger_map;
CREATE INDEX ledger_hash ON ledger USING zonemap (hashint4(cents)) WITH (locator = off);
SELECT problem ~ 'no locator' AS has_problem, remedy FROM health;
:remedy
TABLE health;
:remedy
TABLE health;

-- A partial index has no totals to keep fresh.
DROP INDEX ledger_hash;
CREATE INDEX ledger_some ON ledger USING zonemap (at) WHERE cents > 5;
TABLE health;
-- VACUUM does not read values that are stored out of line.
TRUNCATE ledger;
DROP INDEX ledger_some;
ALTER TABLE ledger ALTER status SET STORAGE external;
CREATE INDEX ledger_long ON ledger USING zonemap (at, length(status));
INSERT INTO ledger SELECT to_timestamp(n), repeat('x', 2500), n FROM generate_series(1, 3000) n;
VACUUM ledger;
TABLE health;
:remedy
TABLE health;
DROP TABLE ledger CASCADE;

-- A concurrent build says that it seals nothing.  One that fails leaves an invalid index.
CREATE TABLE ledger AS SELECT n FROM generate_series(0, 40000) n;
CREATE INDEX CONCURRENTLY ledger_map ON ledger USING zonemap (n);
REINDEX INDEX CONCURRENTLY ledger_map;
CREATE INDEX CONCURRENTLY ledger_inverse ON ledger USING zonemap ((1 / n));
SELECT format, problem, remedy FROM zonemap_health WHERE index_name = 'ledger_inverse'::regclass;
SELECT remedy FROM zonemap_health WHERE index_name = 'ledger_inverse'::regclass \gexec

-- pg_monitor sees every index, and others those of the tables that they may read.
CREATE ROLE regress_zonemap_monitor IN ROLE pg_monitor;
CREATE ROLE regress_zonemap_stranger;
\set count 'SELECT count(format) FROM zonemap_health WHERE index_name::text = ''ledger_map'';'
SET ROLE regress_zonemap_monitor;
:count
SET ROLE regress_zonemap_stranger;
:count
RESET ROLE;
GRANT SELECT ON ledger TO regress_zonemap_stranger;
SET ROLE regress_zonemap_stranger;
:count
RESET ROLE;

-- It keeps no lock.
BEGIN;
:count
SELECT count(*) AS locks FROM pg_locks WHERE pid = pg_backend_pid() AND relation::regclass::text LIKE 'ledger%';
COMMIT;
DROP TABLE ledger;
DROP ROLE regress_zonemap_monitor, regress_zonemap_stranger;
