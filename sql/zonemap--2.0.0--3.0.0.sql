\echo Use "ALTER EXTENSION zonemap UPDATE" to load this file. \quit

CREATE FUNCTION zonemap_stripes(index regclass)
    RETURNS TABLE (segment bigint, first_block bigint, last_block bigint, column_name text, encoding text,
                   bytes integer, rows integer, pages integer, current_pages integer)
    AS 'MODULE_PATHNAME' LANGUAGE C STRICT PARALLEL RESTRICTED;
COMMENT ON FUNCTION zonemap_stripes(regclass) IS
    'the encoding and size of each column of each stripe, and the pages that it holds for';

-- The view zonemap_health gains two columns.  It is replaced in place, so that what depends on it stays.
ALTER FUNCTION zonemap_check_health(regclass) RENAME TO zonemap_check_health_of_2;

CREATE FUNCTION zonemap_check_health(index regclass)
    RETURNS TABLE (format integer, zone_bytes bigint, locator_bytes bigint, rollup_bytes bigint,
                   pages_per_lookup double precision, summarized_share double precision, rollup_share double precision,
                   stale_collations text[], problem text, remedy text,
                   stripe_bytes bigint, stripe_share double precision)
    AS 'MODULE_PATHNAME' LANGUAGE C STRICT ROWS 1;
COMMENT ON FUNCTION zonemap_check_health(regclass) IS 'one row of the view zonemap_health';

-- That also repairs what release 2.0.0 may have left in a database.
DO $$
DECLARE
    schema constant name := pg_catalog.current_schema();
    saved_path constant text := pg_catalog.current_setting('search_path');
    view text;
    old_function regprocedure;
    definition text;
    captor regprocedure;
    index regclass;
BEGIN
    PERFORM pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true);
    view := format('%I.zonemap_health', schema);
    old_function := format('%I.zonemap_check_health_of_2(regclass)', schema);

    -- Its script called zonemap_check_health() with an oid.  If some role had made a function of that
    -- name for an oid, the view was bound to that one, which then ran as whoever read the view.
    SELECT d.refobjid INTO captor
    FROM pg_rewrite r JOIN pg_depend d ON d.classid = 'pg_rewrite'::regclass AND d.objid = r.oid
    WHERE r.ev_class = to_regclass(view) AND d.refclassid = 'pg_proc'::regclass AND d.refobjid <> old_function;

    IF FOUND THEN
        RAISE WARNING 'view % called function %, which is not zonemap''s', view, captor
            USING DETAIL = 'That function ran with the rights of each role that read the view.  The view is now repaired.',
                  HINT = 'Find out who made the function and what it did, and drop it.';
    END IF;

    definition := format($view$
        VIEW %s AS
        SELECT i.indexrelid::regclass AS index_name, i.indrelid::regclass AS table_name, h.*
        FROM pg_am a
        JOIN pg_class c ON c.relam = a.oid
        JOIN pg_index i ON i.indexrelid = c.oid
        CROSS JOIN %I.zonemap_check_health(c.oid::regclass) h
        WHERE a.amname = ANY ('{zonemap, zonemap_unique}'::name[]) AND c.relkind = 'i'
    $view$, view, schema);
    BEGIN
        EXECUTE 'CREATE OR REPLACE ' || definition;
    EXCEPTION WHEN invalid_table_definition THEN
        -- That function gave the view other columns.
        EXECUTE format('DROP VIEW %1$s; CREATE %2$s; GRANT SELECT ON %1$s TO PUBLIC; COMMENT ON VIEW %1$s IS %3$L',
                       view, definition, obj_description(to_regclass(view), 'pg_class'));
    END;
    EXECUTE format('DROP FUNCTION %s', old_function);

    -- ALTER INDEX could turn a key's locator off, which a restore of its definition refuses.
    FOR index IN
        SELECT c.oid FROM pg_class c JOIN pg_am a ON a.oid = c.relam, pg_options_to_table(c.reloptions) o
        WHERE a.amname = 'zonemap_unique' AND c.relkind = 'i' AND c.relpersistence <> 't'
          AND o.option_name = 'locator' AND lower(o.option_value) IN ('off', 'false', 'no', '0')
    LOOP
        EXECUTE format('ALTER INDEX %s RESET (locator)', index);
    END LOOP;

    PERFORM set_config('search_path', saved_path, true);
END
$$;

-- B-tree's names for the classes.  A class finds its operators and functions in its family, so
-- each is an empty class in the family of the default one.
DO $$
DECLARE
    schema constant name := pg_catalog.current_schema();
    saved_path constant text := pg_catalog.current_setting('search_path');
    method name;
    class record;
BEGIN
    PERFORM pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true);

    FOREACH method IN ARRAY '{zonemap, zonemap_unique}'::name[] LOOP
        FOR class IN
            SELECT b.opcname AS name, b.opcintype::regtype AS type, f.opfname AS family
            FROM pg_opclass b
            JOIN pg_am a ON a.oid = b.opcmethod AND a.amname = 'btree'
            JOIN pg_opclass usual ON (usual.opcfamily, usual.opcintype) = (b.opcfamily, b.opcintype) AND usual.opcdefault
            JOIN pg_opclass ours ON ours.opcintype = b.opcintype AND ours.opcdefault
            JOIN pg_am m ON m.oid = ours.opcmethod AND m.amname = method
            JOIN pg_opfamily f ON f.oid = ours.opcfamily AND f.opfnamespace = quote_ident(schema)::regnamespace
            WHERE b.oid < 16384 -- built in
              AND NOT EXISTS (SELECT FROM pg_opclass
                              WHERE (opcmethod, opcname, opcnamespace) = (m.oid, b.opcname, f.opfnamespace))
            ORDER BY 1
        LOOP
            EXECUTE format('CREATE OPERATOR CLASS %1$I.%2$I FOR TYPE %3$s USING %4$I FAMILY %1$I.%5$I AS STORAGE %3$s',
                           schema, class.name, class.type, method, class.family);
        END LOOP;

        -- This one has an order of its own, and so no default class to stand for.
        CONTINUE WHEN EXISTS (SELECT FROM pg_opfamily JOIN pg_am m ON m.oid = opfmethod AND amname = method
                              WHERE opfname = 'record_image_ops' AND opfnamespace = quote_ident(schema)::regnamespace);
        EXECUTE format('CREATE OPERATOR CLASS %I.record_image_ops FOR TYPE record USING %I AS
                            OPERATOR 1 *<, OPERATOR 2 *<=, OPERATOR 3 *=, OPERATOR 4 *>=, OPERATOR 5 *>,
                            FUNCTION 1 (record, record) btrecordimagecmp(record, record)', schema, method);
    END LOOP;

    PERFORM set_config('search_path', saved_path, true);
END
$$;

-- The classes are the caller's and not the extension's, so a dump has them.  They have no hash
-- function: an index takes that from the type's default hash class.
CREATE FUNCTION zonemap_add_type(type regtype) RETURNS void
LANGUAGE plpgsql STRICT SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    base regtype := type;
    schema constant regnamespace := extnamespace FROM pg_extension WHERE extname = 'zonemap';
    class record;
BEGIN
    WHILE (SELECT typtype = 'd' FROM pg_type WHERE oid = base) LOOP
        SELECT typbasetype INTO base FROM pg_type WHERE oid = base;
    END LOOP;
    IF NOT EXISTS (SELECT FROM pg_opclass JOIN pg_am a ON a.oid = opcmethod AND amname = 'btree' WHERE opcintype = base) THEN
        RAISE undefined_object USING MESSAGE = format('type %s has no B-tree operator class of its own', base),
            HINT = 'Arrays, enums, ranges and composite types need not be added.  Any other type must first have such a class.';
    END IF;

    FOR class IN
        SELECT b.opcnamespace::regnamespace AS schema, b.opcname AS name, m.amname AS method,
               b.opcdefault AND NOT EXISTS (SELECT FROM pg_opclass
                                            WHERE opcmethod = m.oid AND opcintype = base AND opcdefault) AS is_default,
               (SELECT string_agg(format('OPERATOR %s %s', amopstrategy, amopopr::regoperator), ', ' ORDER BY amopstrategy)
                FROM pg_amop WHERE amopfamily = b.opcfamily AND amoplefttype = base AND amoprighttype = base) AS operators,
               (SELECT amproc::regprocedure FROM pg_amproc
                WHERE amprocfamily = b.opcfamily AND amprocnum = 1 AND amproclefttype = base AND amprocrighttype = base) AS comparison
        FROM pg_opclass b JOIN pg_am a ON a.oid = b.opcmethod AND a.amname = 'btree', pg_am m
        WHERE b.opcintype = base AND m.amname IN ('zonemap', 'zonemap_unique')
          AND b.oid >= 16384 -- not built in
          AND NOT EXISTS (SELECT FROM pg_opclass WHERE (opcmethod, opcname, opcnamespace) = (m.oid, b.opcname, b.opcnamespace))
        ORDER BY 2, 3
    LOOP
        IF class.operators IS NULL OR class.comparison IS NULL THEN
            RAISE invalid_object_definition USING MESSAGE =
                format('B-tree operator class %s.%I lacks its operators or its comparison function', class.schema, class.name);
        END IF;
        EXECUTE format('CREATE OPERATOR CLASS %1$s.%2$I %3$s FOR TYPE %4$s USING %5$I AS %6$s,
                            FUNCTION 1 (%4$s, %4$s) %7$s, FUNCTION 2 (%4$s, %4$s) %8$s.zonemap_bounds_options(internal)',
                       class.schema, class.name, CASE WHEN class.is_default THEN 'DEFAULT' END, base, class.method,
                       class.operators, class.comparison, schema);
    END LOOP;
END
$$;
COMMENT ON FUNCTION zonemap_add_type(regtype) IS
    'make zonemap operator classes for a type, like its B-tree classes';

CREATE FUNCTION zonemap_migration("table" regclass, back boolean DEFAULT false)
    RETURNS TABLE (step integer, statement text, reason text)
    AS 'MODULE_PATHNAME' LANGUAGE C STRICT ROWS 20;
COMMENT ON FUNCTION zonemap_migration(regclass, boolean) IS
    'the statements that take a table from B-trees to zonemaps, or back, while writes go on';

CREATE PROCEDURE zonemap_migration_step("table" regclass, needs regclass[], statements text)
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp SET lock_timeout = 0 AS $$
DECLARE
    needed regclass;
    wait_ms integer;
BEGIN
    IF num_nulls("table", needs, statements) > 0 THEN
        RAISE null_value_not_allowed USING MESSAGE = 'the arguments of zonemap_migration_step must not be null';
    END IF;

    -- Its build may have failed, or another table's index may have taken its name.
    FOREACH needed IN ARRAY needs LOOP
        IF NOT EXISTS (SELECT FROM pg_index
                       WHERE indexrelid = needed AND indisvalid
                         AND (indrelid = "table" OR "table" IN (SELECT pg_partition_ancestors(indrelid))))
           OR EXISTS (SELECT FROM pg_partition_tree(needed) JOIN pg_index ON indexrelid = relid WHERE NOT indisvalid) THEN
            RAISE object_not_in_prerequisite_state USING
                MESSAGE = format('%s is not a valid index of table %s', needed, "table"),
                DETAIL = 'This step changed nothing.',
                HINT = 'Mend what made the build fail, and call zonemap_migration again.';
        END IF;
    END LOOP;

    -- Queries queue behind a wait for a lock, so the waits are short.  The last ones outlast the
    -- default deadlock_timeout, which is when autovacuum gives way.
    FOREACH wait_ms IN ARRAY '{50, 50, 50, 50, 100, 100, 100, 100, 200, 200, 400, 400, 1500, 1500}'::integer[] LOOP
        BEGIN
            PERFORM set_config('lock_timeout', wait_ms::text, true);
            EXECUTE statements;
            RETURN;
        EXCEPTION WHEN lock_not_available OR deadlock_detected THEN
            PERFORM pg_sleep(wait_ms / 1000.0);
        END;
    END LOOP;
    RAISE lock_not_available USING
        MESSAGE = format('could not obtain the locks to change the indexes of table %s', "table"),
        DETAIL = 'This step changed nothing.',
        HINT = 'Wait for long transactions to end, and call zonemap_migration again.';
END
$$;
COMMENT ON PROCEDURE zonemap_migration_step(regclass, regclass[], text) IS
    'run statements of zonemap_migration in one transaction, if the indexes that they rely on are valid';
