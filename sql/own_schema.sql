-- The extension in a schema of its own, which is on nobody's search_path.
\set home :DBNAME
CREATE DATABASE regress_zm_own_schema;
CREATE ROLE regress_zm_application;
\connect regress_zm_own_schema
CREATE SCHEMA "Zone Map";
CREATE EXTENSION zonemap SCHEMA "Zone Map";

-- This is how a framework empties its database.
DROP SCHEMA public CASCADE;
CREATE SCHEMA public AUTHORIZATION regress_zm_application;

SET ROLE regress_zm_application;
SET enable_seqscan = off;
SET max_parallel_workers_per_gather = 0;
\pset tuples_only on
\pset format unaligned

-- Fails unless the query gives a sequential scan's answer, and names the nodes that use an index.
CREATE FUNCTION checked(query text) RETURNS text LANGUAGE plpgsql SET zonemap.enable = on SET enable_bitmapscan = on AS $$
DECLARE
    digest constant text := format('SELECT string_agg(q::text, '' '' ORDER BY q::text) FROM (%s) q', query);
    plan jsonb;
    got text;
    wanted text;
BEGIN
    EXECUTE 'EXPLAIN (FORMAT JSON) ' || digest INTO plan;
    EXECUTE digest INTO got;
    SET LOCAL zonemap.enable = off;
    SET LOCAL enable_bitmapscan = off;
    EXECUTE digest INTO wanted;
    ASSERT got = wanted, query;
    RETURN (SELECT string_agg(format('%s on %s', coalesce(n->>'Custom Plan Provider', n->>'Node Type'), n->>'Index Name'), ', ')
            FROM jsonb_path_query(plan, 'strict $.** ? (exists (@."Index Name") && exists (@."Node Type"))') n);
END $$;

-- Indexes with default classes, and all the plan nodes, take no right on the schema.
CREATE TABLE t WITH (autovacuum_enabled = off) AS
SELECT n, n / 5000 AS tenant, (n % 100)::numeric(8, 2) AS price, 'w' || 100000 + n AS word, ARRAY[n, 1] AS list,
       int4range(n, n + 3) AS span, timestamp '2026-01-01' + n * interval '1 minute' AS ts, md5(n::text)::uuid AS id
FROM generate_series(1, 30000) n;
CREATE INDEX t_n ON t USING zonemap (n) INCLUDE (ts, price, span);
CREATE INDEX t_tenant ON t USING zonemap (tenant, ts);
ALTER TABLE t ADD CONSTRAINT t_key EXCLUDE USING zonemap_unique (id WITH =);
VACUUM ANALYZE t;
SELECT checked(query) FROM unnest(ARRAY[
    'SELECT * FROM t WHERE n = 77',
    'SELECT * FROM t WHERE span @> 77',
    'SELECT * FROM t WHERE id = md5(''77'')::uuid',
    'SELECT * FROM t ORDER BY n DESC LIMIT 3',
    'SELECT DISTINCT ON (tenant) * FROM t ORDER BY tenant, ts',
    'SELECT date_trunc(''day'', ts), count(*), sum(n), avg(price) FROM t GROUP BY 1']) query;
\set VERBOSITY sqlstate
INSERT INTO t (id) VALUES (md5('77')::uuid);

-- Naming a class or a function takes the schema's name, and USAGE.
CREATE INDEX ON t USING zonemap (word text_pattern_ops);
CREATE INDEX ON t USING zonemap (word "Zone Map".text_pattern_ops);
\set VERBOSITY default
RESET ROLE;
GRANT USAGE ON SCHEMA "Zone Map" TO PUBLIC;
SET ROLE regress_zm_application;
CREATE INDEX t_word ON t USING zonemap (word "Zone Map".text_pattern_ops) INCLUDE (list);
SELECT checked(query) FROM unnest(ARRAY[
    'SELECT * FROM t WHERE word LIKE ''w10007%''',
    'SELECT "Zone Map".standard_sum(n) FROM t',
    'SELECT sum("Zone Map".list_sum(list)) FROM t',
    'SELECT max("Zone Map".max_code_point(word)) FROM t']) query;
SELECT count("Zone Map".zonemap_verify(index_name)), count(problem) FROM "Zone Map".zonemap_health;

-- What the view and the advice say to run can be run as it is.
\set ECHO queries
UPDATE t SET price = 1 WHERE n % 50 = 0;
ALTER INDEX t_word SET (locator = off);
SELECT DISTINCT remedy FROM "Zone Map".zonemap_health WHERE index_name IN ('t_n', 't_word') ORDER BY 1 \gexec
CREATE TABLE plain AS SELECT n, word FROM t ORDER BY n;
CREATE INDEX plain_word ON plain (word text_pattern_ops);
CREATE INDEX plain_n ON plain USING brin (n int4_minmax_multi_ops);
VACUUM ANALYZE plain;
SELECT statement FROM "Zone Map".zonemap_advise('plain') \gexec
SELECT statement FROM "Zone Map".zonemap_advise_indexes('plain') ORDER BY 1 \gexec
\set ECHO all

-- So can a hint.  This type has a B-tree class of its own, but ours would be that of bytea.
RESET ROLE;
SET client_min_messages = warning;
CREATE TYPE label;
CREATE FUNCTION label_in(cstring) RETURNS label LANGUAGE internal IMMUTABLE STRICT AS 'textin';
CREATE FUNCTION label_out(label) RETURNS cstring LANGUAGE internal IMMUTABLE STRICT AS 'textout';
CREATE TYPE label (INPUT = label_in, OUTPUT = label_out, LIKE = text);
CREATE CAST (label AS bytea) WITHOUT FUNCTION AS IMPLICIT;
CREATE FUNCTION label_eq(label, label) RETURNS bool LANGUAGE internal IMMUTABLE STRICT AS 'byteaeq';
CREATE FUNCTION label_cmp(label, label) RETURNS int LANGUAGE internal IMMUTABLE STRICT AS 'bttext_pattern_cmp';
CREATE OPERATOR = (LEFTARG = label, RIGHTARG = label, FUNCTION = label_eq);
CREATE OPERATOR CLASS label_ops DEFAULT FOR TYPE label USING btree AS OPERATOR 3 =, FUNCTION 1 label_cmp(label, label);
CREATE TABLE labels (name label);
RESET client_min_messages;
DO $$
DECLARE
    hint text;
BEGIN
    ALTER TABLE labels ADD EXCLUDE USING zonemap_unique (name WITH OPERATOR(pg_catalog.=));
EXCEPTION WHEN feature_not_supported THEN
    GET STACKED DIAGNOSTICS hint = PG_EXCEPTION_HINT;
    RAISE NOTICE '%', hint;
    EXECUTE substring(hint FROM 'Run (.*) before');
END $$;
SELECT count(*) FROM pg_opclass WHERE opcname = 'label_ops';

\connect :home
DROP DATABASE regress_zm_own_schema;
DROP ROLE regress_zm_application;
