-- What the driver and the suites need in the database. It is run at every start
-- of the server, on kept data too.

SET client_min_messages = warning;

-- The module has been rebuilt, so its kept indexes must be too.
DROP EXTENSION IF EXISTS zonemap CASCADE;
CREATE EXTENSION zonemap;

CREATE SCHEMA IF NOT EXISTS bench;
CREATE EXTENSION IF NOT EXISTS pageinspect SCHEMA bench;

-- The SQL that made each schema what it is, and the indexes that it had then.
-- A schema has no row while it is being changed.
CREATE TABLE IF NOT EXISTS bench.recipes (
    schema  text PRIMARY KEY,
    recipe  text NOT NULL,
    indexes bigint NOT NULL
);

-- A random number from low to high, both included.
CREATE OR REPLACE FUNCTION public.pick(low bigint, high bigint) RETURNS bigint
LANGUAGE sql VOLATILE
RETURN low + floor(random() * greatest(high - low + 1, 1))::bigint;

CREATE OR REPLACE VIEW bench.relations AS
SELECT c.oid::regclass AS relation, c.relkind, c.relispartition
FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
WHERE n.nspname = current_schema;

-- The current contender's own indexes, as opposed to those that "load" made.
CREATE OR REPLACE VIEW bench.indexes AS
SELECT * FROM bench.relations
WHERE relkind IN ('i', 'I') AND obj_description(relation, 'pg_class') IS DISTINCT FROM 'loaded';

-- Every segment and fork of the current contender's relations.
CREATE OR REPLACE VIEW bench.files AS
SELECT concat_ws('/', current_setting('data_directory'), directory, name) AS path
FROM (SELECT 'base/' || oid FROM pg_database WHERE datname = current_database()) d(directory),
     pg_ls_dir(directory) name
WHERE substring(name FROM '^\d+') IN (SELECT pg_relation_filenode(relation)::text FROM bench.relations);

CREATE OR REPLACE PROCEDURE bench.mark_loaded_indexes() LANGUAGE plpgsql AS $$
DECLARE
    index regclass;
BEGIN
    FOR index IN SELECT relation FROM bench.indexes LOOP
        EXECUTE format('COMMENT ON INDEX %s IS ''loaded''', index);
    END LOOP;
END $$;

CREATE OR REPLACE PROCEDURE bench.drop_indexes() LANGUAGE plpgsql AS $$
DECLARE
    index regclass;
    key record;
BEGIN
    FOR key IN
        SELECT conrelid::regclass AS owner, conname FROM pg_constraint JOIN bench.indexes ON relation = conindid
        WHERE contype IN ('p', 'u', 'x') AND NOT relispartition
    LOOP
        EXECUTE format('ALTER TABLE %s DROP CONSTRAINT %I', key.owner, key.conname);
    END LOOP;
    FOR index IN SELECT relation FROM bench.indexes WHERE NOT relispartition LOOP
        EXECUTE format('DROP INDEX %s', index);
    END LOOP;
END $$;

-- Touches every page of the current contender from this backend. pg_prewarm
-- would fill shared buffers but leave the backend to fault each page in while
-- it is timed, which costs a large index more than a small one.
CREATE OR REPLACE PROCEDURE bench.warm() LANGUAGE plpgsql AS $$
DECLARE
    rel regclass;
BEGIN
    FOR rel IN SELECT relation FROM bench.relations WHERE relkind IN ('r', 'i') LOOP
        FOR block IN 0 .. pg_relation_size(rel) / current_setting('block_size')::int - 1 LOOP
            PERFORM bench.get_raw_page(rel::text, block::bigint);
        END LOOP;
    END LOOP;
END $$;
