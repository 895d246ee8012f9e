\echo Use "ALTER EXTENSION zonemap UPDATE" to load this file. \quit

CREATE FUNCTION zonemap_locator(index regclass,
                                OUT format integer,
                                OUT key_columns text[],
                                OUT bytes bigint,
                                OUT free_bytes bigint,
                                OUT levels integer,
                                OUT leaves bigint,
                                OUT runs bigint,
                                OUT pages_per_lookup double precision)
    AS 'MODULE_PATHNAME' LANGUAGE C STRICT PARALLEL RESTRICTED;
COMMENT ON FUNCTION zonemap_locator(regclass) IS
    'the format of a zonemap index, and the size and precision of its locator';

CREATE FUNCTION zonemap_rollups(index regclass)
    RETURNS TABLE (segment bigint, first_block bigint, last_block bigint, state text, time_unit text,
                   categories text[], cohorts integer, rows bigint, bytes integer)
    AS 'MODULE_PATHNAME' LANGUAGE C STRICT PARALLEL RESTRICTED;
COMMENT ON FUNCTION zonemap_rollups(regclass) IS
    'the block range of each segment, and the state and shape of its rollup';

CREATE FUNCTION zonemap_unique_handler(internal) RETURNS index_am_handler
    AS 'MODULE_PATHNAME' LANGUAGE C;
COMMENT ON FUNCTION zonemap_unique_handler(internal) IS 'zonemap_unique access method handler';

CREATE ACCESS METHOD zonemap_unique TYPE INDEX HANDLER zonemap_unique_handler;
COMMENT ON ACCESS METHOD zonemap_unique IS 'a zonemap that can enforce a key';

-- zonemap_unique gets a copy of each of the extension's operator families and classes.
DO $$
DECLARE
    schema constant name := pg_catalog.current_schema();
    saved_path constant text := pg_catalog.current_setting('search_path');
    family record;
    class record;
    members text;
BEGIN
    PERFORM pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true);

    FOR family IN
        SELECT f.oid, f.opfname AS name
        FROM pg_opfamily f
        JOIN pg_depend d ON d.classid = 'pg_opfamily'::regclass AND d.objid = f.oid AND d.deptype = 'e'
        JOIN pg_extension e ON e.oid = d.refobjid AND e.extname = 'zonemap'
        ORDER BY 2
    LOOP
        EXECUTE format('CREATE OPERATOR FAMILY %I.%I USING zonemap_unique', schema, family.name);

        FOR class IN
            SELECT c.opcname AS name, c.opcintype::regtype AS type, c.opcdefault AS is_default
            FROM pg_opclass c
            JOIN pg_depend d ON d.classid = 'pg_opclass'::regclass AND d.objid = c.oid AND d.deptype = 'e'
            JOIN pg_extension e ON e.oid = d.refobjid AND e.extname = 'zonemap'
            WHERE c.opcfamily = family.oid ORDER BY 1
        LOOP
            SELECT string_agg(item, ', ') INTO members FROM (
                SELECT format('OPERATOR %s %s', amopstrategy, amopopr::regoperator)
                FROM pg_amop
                WHERE amopfamily = family.oid AND amoplefttype = class.type AND amoprighttype = class.type
                UNION ALL
                SELECT format('FUNCTION %1$s (%2$s, %2$s) %3$s', amprocnum, class.type, amproc::regprocedure)
                FROM pg_amproc
                WHERE amprocfamily = family.oid AND amproclefttype = class.type AND amprocrighttype = class.type
            ) AS m(item);
            EXECUTE format('CREATE OPERATOR CLASS %1$I.%2$I %3$s FOR TYPE %4$s USING zonemap_unique FAMILY %1$I.%5$I AS %6$s',
                           schema, class.name, CASE WHEN class.is_default THEN 'DEFAULT' END,
                           class.type, family.name, members);
        END LOOP;

        SELECT string_agg(format('OPERATOR %s %s', amopstrategy, amopopr::regoperator), ', ') INTO members
        FROM pg_amop
        WHERE amopfamily = family.oid AND amoplefttype <> amoprighttype
          AND amopopr < 16384; -- built in, and so not a user's addition
        IF members IS NOT NULL THEN
            EXECUTE format('ALTER OPERATOR FAMILY %I.%I USING zonemap_unique ADD %s', schema, family.name, members);
        END IF;
    END LOOP;

    PERFORM set_config('search_path', saved_path, true);
END
$$;
