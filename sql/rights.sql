-- No role gets its own code run as another, or on rows that it may not read.
\pset tuples_only on
\pset format unaligned
\set VERBOSITY terse

CREATE ROLE regress_zm_keeper;
CREATE ROLE regress_zm_guest;
CREATE SCHEMA kept AUTHORIZATION regress_zm_keeper;
CREATE SCHEMA guests AUTHORIZATION regress_zm_guest;
GRANT USAGE ON SCHEMA kept, guests TO PUBLIC;

-- The guest's stand-in for lower().  No setting hides a message of this level.
SET SESSION AUTHORIZATION regress_zm_guest;
CREATE FUNCTION guests.lower(t text) RETURNS text LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    RAISE INFO 'the guest''s function saw % as %', t, CASE current_user WHEN session_user THEN 'the session''s user' ELSE current_user END;
    RETURN pg_catalog.lower(t);
END $$;

-- Bodies that are strings look their names up in the caller's search_path.
SET SESSION AUTHORIZATION regress_zm_keeper;
SET search_path = kept, public;
CREATE FUNCTION inlined(t text) RETURNS text LANGUAGE sql IMMUTABLE AS 'SELECT lower(t)';
CREATE FUNCTION folded(t text) RETURNS text LANGUAGE sql IMMUTABLE AS $$ SELECT t || lower('X') $$;
CREATE FUNCTION called(t text) RETURNS text LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN lower(t); END';
CREATE TABLE mapped AS SELECT 'A'::text AS email;
CREATE INDEX by_inlined ON mapped USING zonemap (inlined(email));
CREATE INDEX by_called ON mapped USING zonemap (called(email));
CREATE INDEX where_inlined ON mapped USING zonemap (email) WHERE inlined(email) > '';
CREATE DOMAIN checked AS text CHECK (inlined(VALUE) > '');
CREATE INDEX by_domain ON mapped USING zonemap ((email::checked));
CREATE INDEX by_built_in ON mapped USING zonemap (upper(email));
CREATE TABLE btreed AS TABLE mapped;
CREATE INDEX btree_inlined ON btreed (inlined(email));
CREATE INDEX btree_built_in ON btreed (upper(email));
CREATE TABLE closed AS TABLE mapped;
CREATE INDEX by_folded ON closed USING zonemap (folded(email));
GRANT SELECT ON mapped, btreed TO regress_zm_guest;

-- With no right on the table, nothing is even folded.
\connect
\set hostile_path 'SET search_path = guests, pg_catalog, kept, public'
SET SESSION AUTHORIZATION regress_zm_guest;
:hostile_path;
SELECT f || ': ' || error_of(format('SELECT zonemap_%s(''by_folded'')', f))
FROM unnest('{stats, zones, verify, collations, locator, rollups, refresh, check_health}'::text[]) f;

-- A reader may do all that takes no user code.  The planner puts its lower() in the session's copies.
SELECT FROM mapped, btreed LIMIT 0;
SELECT f || ': ' || error_of(format('SELECT zonemap_%s(''by_inlined'')', f))
FROM unnest('{stats, zones, collations, locator, rollups, check_health}'::text[]) f;
SELECT i || ': ' || error_of(format('SELECT zonemap_verify(%L)', i))
FROM unnest('{by_inlined, by_called, where_inlined, by_domain, by_built_in}'::text[]) i;
SELECT index_name, advice FROM zonemap_advise_indexes('btreed') ORDER BY 1;
SELECT column_name FROM zonemap_advise('btreed');
SELECT reason FROM zonemap_migration('btreed');
SELECT count(statement) FROM zonemap_migration('mapped', back => true);

-- Whoever may maintain the table acts as its owner, under another path and with other copies.
SELECT 'G'::checked;
RESET SESSION AUTHORIZATION;
SELECT zonemap_verify(i) FROM unnest('{by_domain, by_inlined, by_called, where_inlined}'::regclass[]) i;
SELECT index_name, advice FROM zonemap_advise_indexes('btreed') ORDER BY 1;

-- So do zonemap_refresh and VACUUM.  Only the inserts call the guest's function.
CREATE TEMP TABLE tidied (email text);
CREATE INDEX tidied_map ON tidied USING zonemap (inlined(email), called(email));
INSERT INTO tidied VALUES ('B');
VACUUM (INDEX_CLEANUP off) tidied;
SELECT 'refreshed zones: ' || zonemap_refresh('tidied_map');
INSERT INTO tidied VALUES ('C');
VACUUM tidied;
SELECT 'after VACUUM: ' || states('tidied_map');

-- A build has the server's search_path, but not the session's copy either.
SET search_path = kept, public;
CREATE TEMP TABLE rebuilt AS TABLE mapped;
CREATE INDEX rebuilt_map ON rebuilt USING zonemap (inlined(email));
:hostile_path;
SELECT FROM rebuilt LIMIT 0;
SET search_path = kept, public;
REINDEX INDEX rebuilt_map;

-- A key check evaluates the key on other rows.  A writer who may not read them sees only its own.
-- A build keeps only the start of each key, so one that starts with "b-" is compared with the row "b-hidden".
SET SESSION AUTHORIZATION regress_zm_keeper;
CREATE FUNCTION declaring(t text) RETURNS text LANGUAGE plpgsql IMMUTABLE AS
'DECLARE result text := pg_catalog.lower(t); BEGIN RETURN result; END';
CREATE FUNCTION talkative(t text) RETURNS text LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    RAISE INFO 'the key of %', t;
    IF t = current_setting('regress.poison', true) THEN
        RAISE 'cannot take %', t;
    END IF;
    RETURN t;
END $$;
CREATE FUNCTION unqualified(t text) RETURNS text LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN called(t); END';
CREATE DOMAIN address AS text CHECK (inlined(VALUE) > '');
CREATE FUNCTION addressed(t text) RETURNS text LANGUAGE plpgsql IMMUTABLE AS
'DECLARE result kept.address := t; BEGIN RETURN pg_catalog.lower(result); END';
CREATE PROCEDURE make_accounts(name text, key text, predicate text = 'true') SET client_min_messages = warning
LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format($f$
        CREATE TABLE kept.%1$I (email text, who name DEFAULT current_user);
        INSERT INTO kept.%1$I VALUES ('a-hidden'), ('b-hidden'), ('c-hidden');
        ALTER TABLE kept.%1$I ADD EXCLUDE USING zonemap_unique (%2$s WITH =) WHERE (%3$s);
        GRANT INSERT ON kept.%1$I TO regress_zm_guest$f$, name, key, predicate);
END $$;
CALL make_accounts('with_inlined', 'inlined(email)');
CALL make_accounts('with_called', 'called(email)');
CALL make_accounts('with_predicate', 'upper(email)', 'called(email) > ''''');
CALL make_accounts('with_policy', 'inlined(email)');
CALL make_accounts('with_declaring', 'declaring(email)');
CALL make_accounts('with_talkative', 'talkative(email)');
CREATE TABLE with_unqualified (email text, EXCLUDE USING zonemap_unique (unqualified(email) WITH =));
INSERT INTO with_unqualified VALUES ('c-hidden');
CALL make_accounts('with_domain', '(email::address)');
CALL make_accounts('with_domain_variable', 'addressed(email)');
GRANT SELECT ON with_policy TO regress_zm_guest;
CREATE POLICY own ON with_policy USING (who = current_user);
ALTER TABLE with_policy ENABLE ROW LEVEL SECURITY;

\connect
SET SESSION AUTHORIZATION regress_zm_guest;
:hostile_path;
INSERT INTO with_inlined VALUES ('b-2');
INSERT INTO with_called VALUES ('b-2');
INSERT INTO with_predicate VALUES ('b-2');
INSERT INTO with_policy VALUES ('b-2');
INSERT INTO with_policy VALUES ('b-3') ON CONFLICT DO NOTHING;
INSERT INTO with_inlined VALUES ('B-HIDDEN');

-- Neither a message nor an error tells of them.
INSERT INTO with_talkative VALUES ('b-2');
SET regress.poison = 'b-hidden';
\set VERBOSITY default
INSERT INTO with_talkative VALUES ('b-3');
\set VERBOSITY terse

-- Nor does a domain's constraint, which the session keeps folded.
INSERT INTO with_domain VALUES ('b-2');
\connect
SET SESSION AUTHORIZATION regress_zm_guest;
:hostile_path;
INSERT INTO with_domain_variable VALUES ('b-2');

-- Nor a temporary type, which no search_path leaves out.
CREATE DOMAIN pg_temp.text AS pg_catalog.text CHECK (guests.lower(VALUE) > '');
INSERT INTO with_declaring VALUES ('b-2');

-- Nor a variable's type, which PL/pgSQL looks up once for the session.
ALTER DOMAIN pg_temp.text RENAME TO harmless;
INSERT INTO with_declaring VALUES ('b-2');

-- Nor the function of another role that the writer can become.
\connect
CREATE ROLE regress_zm_clerk NOINHERIT IN ROLE regress_zm_guest;
GRANT INSERT ON kept.with_called TO regress_zm_clerk;
SET SESSION AUTHORIZATION regress_zm_clerk;
:hostile_path;
INSERT INTO with_called VALUES ('b-5');

-- An honest writer keeps its search_path, so that functions which count on that go on working.
\connect
CREATE ROLE regress_zm_honest;
GRANT INSERT ON kept.with_declaring, kept.with_unqualified, kept.with_domain_variable TO regress_zm_honest;
GRANT CREATE ON SCHEMA kept TO regress_zm_honest;
SET ROLE regress_zm_honest;
SET search_path = kept, public;
CREATE TEMP TABLE staged AS SELECT unnest('{b-4, B-4, C-HIDDEN}'::text[]) AS email;
SELECT statement || ': ' || error_of(statement)
FROM unnest('{with_declaring, with_unqualified, with_domain_variable}'::text[]) rel, staged,
     format('INSERT INTO %s VALUES (%L)', rel, email) statement;
DROP TABLE staged;

\connect
SET client_min_messages = warning;
DROP SCHEMA kept, guests CASCADE;
DROP ROLE regress_zm_keeper, regress_zm_guest, regress_zm_clerk, regress_zm_honest;
