-- Installing, moving and dropping the extension, in a database of its own.
\set home :DBNAME
CREATE DATABASE regress_zm_install;
\connect regress_zm_install

-- What an attacker could leave in the target schema and in pg_temp: a double of
-- every function, operator, catalog and type that the script might name.
CREATE SCHEMA target;
DO $$
DECLARE
    schema text;
    r record;
    trap constant text := 'LANGUAGE plpgsql AS $f$BEGIN RAISE ''hijacked''; END$f$';
BEGIN
    FOREACH schema IN ARRAY '{target, pg_temp}'::text[] LOOP
        FOR r IN SELECT unnest(ARRAY[
            'current_schema() RETURNS name', 'current_setting(text) RETURNS text',
            'set_config(text, text, bool) RETURNS text', 'unnest(text[]) RETURNS SETOF text',
            'generate_subscripts(text[], int) RETURNS SETOF int', 'max(oid) RETURNS oid',
            'string_agg(text, text) RETURNS text', 'format(text, name, text) RETURNS text',
            'format(text, name, text, text) RETURNS text', 'btint4cmp(int, int) RETURNS int',
            'trap(oid, regtype) RETURNS bool', 'trap(int2, int) RETURNS bool', 'trap(int, int) RETURNS bool',
            'trap(text, text) RETURNS bool']) AS signature
        LOOP
            EXECUTE format('CREATE FUNCTION %s.%s %s', schema, r.signature, trap);
        END LOOP;
        FOR r IN SELECT * FROM unnest('{=, <>, <, ||}'::text[]) name,
            (VALUES ('oid', 'regtype'), ('int2', 'int'), ('int', 'int'), ('text', 'text')) t(l, r)
        LOOP
            EXECUTE format('CREATE OPERATOR %1$s.%2$s (LEFTARG = %3$s, RIGHTARG = %4$s, FUNCTION = %1$s.trap)',
                           schema, r.name, r.l, r.r);
        END LOOP;
    END LOOP;
END $$;
SELECT string_agg(format('CREATE TABLE %s.%s ();', schema, name), ' ') AS doubles
FROM unnest('{target, pg_temp}'::text[]) schema,
     unnest('{pg_am, pg_amop, pg_amproc, pg_opclass, text, name, record, regtype, regclass, internal, int8,
              float8, bytea, jsonb, uuid, anyarray}'::text[]) name \gset
:doubles

-- And overloads of the extension's own functions, for the types that a call might have in place of regclass.
SELECT string_agg(format('CREATE FUNCTION target.zonemap_%s(%s) RETURNS TABLE (problem pg_catalog.text) LANGUAGE plpgsql
                          AS $f$BEGIN RAISE ''hijacked''; END$f$;', name, type), ' ') AS overloads
FROM pg_catalog.unnest('{check_health, verify, refresh}'::pg_catalog.text[]) name,
     pg_catalog.unnest('{pg_catalog.oid, pg_catalog.text}'::pg_catalog.text[]) type \gset
:overloads

CREATE EXTENSION zonemap SCHEMA target;
SET search_path = pg_catalog, public, pg_temp;
CREATE VIEW public.members AS
SELECT classid, objid FROM pg_depend WHERE deptype = 'e' AND refobjid = (SELECT oid FROM pg_extension WHERE extname = 'zonemap');

-- Nothing of ours depends on any of it.
SELECT pg_describe_object(classid, objid, 0) AS ours, pg_describe_object(refclassid, refobjid, 0) AS depends_on
FROM pg_depend
WHERE objid >= (SELECT oid FROM pg_extension WHERE extname = 'zonemap') AND refobjid >= 16384
  AND refobjid < (SELECT oid FROM pg_extension WHERE extname = 'zonemap') AND refclassid <> 'pg_namespace'::regclass;
SELECT count(*) > 0 AS has_classes, bool_and(amvalidate(objid)) AS all_valid
FROM members WHERE classid = 'pg_opclass'::regclass;

-- Every function has a comment, and none runs as its owner.
SELECT count(*) > 0 AS has_functions, bool_and(obj_description(objid, 'pg_proc') IS NOT NULL) AS all_commented,
       bool_or(prosecdef) AS any_security_definer
FROM members JOIN pg_proc p ON p.oid = objid WHERE classid = 'pg_proc'::regclass;

-- It moves, with an index in use.
CREATE SCHEMA "Other Place";
CREATE TABLE public.t AS SELECT n, n::text AS word FROM generate_series(1, 5000) n;
CREATE INDEX t_map ON t USING zonemap (n, word target.text_bloom_ops);
ALTER EXTENSION zonemap SET SCHEMA "Other Place";
SELECT DISTINCT (pg_identify_object(classid, objid, 0)).schema FROM members ORDER BY 1;
VACUUM ANALYZE t;
EXPLAIN (COSTS OFF) SELECT "Other Place".standard_sum(n) FROM t;
SELECT "Other Place".standard_sum(n), "Other Place".zonemap_verify('t_map') FROM t;
SELECT statement FROM "Other Place".zonemap_advise('t') WHERE column_name = 'n';

-- The migration's statements find its procedure there, and not a double or an overload of it.
CREATE PROCEDURE "Other Place".zonemap_migration_step(text, text, text) LANGUAGE plpgsql AS $$BEGIN RAISE 'hijacked'; END$$;
CREATE TABLE public.u AS SELECT n, 'w' AS word FROM generate_series(1, 20000) n;
CREATE INDEX u_btree ON u (n) WHERE word > '';
SET client_min_messages = warning;
\set ECHO none
SET search_path = pg_catalog, target, pg_temp;
SELECT statement FROM "Other Place".zonemap_migration('public.u') \gexec
SET search_path = pg_catalog, public, pg_temp;
\set ECHO all
SELECT indexdef FROM pg_indexes WHERE tablename = 'u';
DROP TABLE u;
DROP PROCEDURE "Other Place".zonemap_migration_step(text, text, text);
RESET client_min_messages;

-- It goes without a trace, and the session that had it loaded carries on.
DROP EXTENSION zonemap CASCADE;
DROP SCHEMA "Other Place";
SELECT (SELECT count(*) FROM pg_am WHERE amname = 'zonemap') AS access_methods,
       (SELECT count(*) FROM pg_proc WHERE probin LIKE '%zonemap') AS functions,
       (SELECT count(*) FROM pg_opfamily WHERE oid >= 16384) AS families,
       (SELECT count(*) FROM pg_amop WHERE oid >= 16384) AS operators,
       (SELECT count(*) FROM pg_amproc WHERE oid >= 16384) AS support_functions,
       (SELECT count(*) FROM pg_description WHERE objoid >= 16384) AS comments;
SELECT count(*) AS rows_below_10 FROM t WHERE n < 10;

\connect :home
DROP DATABASE regress_zm_install;
