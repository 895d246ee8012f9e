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
