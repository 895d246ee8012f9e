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

CREATE FUNCTION zonemap_advise_indexes("table" regclass)
    RETURNS TABLE (index_name regclass, bytes bigint, estimated_bytes bigint, pages_per_lookup double precision,
                   advice text, statement text)
    AS 'MODULE_PATHNAME' LANGUAGE C STRICT;
COMMENT ON FUNCTION zonemap_advise_indexes(regclass) IS
    'for each B-tree and BRIN of a table, the zonemap that could replace it, or why to keep it';

CREATE FUNCTION zonemap_check_health(index regclass)
    RETURNS TABLE (format integer, zone_bytes bigint, locator_bytes bigint, rollup_bytes bigint,
                   pages_per_lookup double precision, summarized_share double precision, rollup_share double precision,
                   stale_collations text[], problem text, remedy text)
    AS 'MODULE_PATHNAME' LANGUAGE C STRICT ROWS 1;
COMMENT ON FUNCTION zonemap_check_health(regclass) IS 'one row of the view zonemap_health';

CREATE VIEW zonemap_health AS
SELECT i.indexrelid::pg_catalog.regclass AS index_name, i.indrelid::pg_catalog.regclass AS table_name, h.*
FROM pg_catalog.pg_am a
JOIN pg_catalog.pg_class c ON c.relam OPERATOR(pg_catalog.=) a.oid
JOIN pg_catalog.pg_index i ON i.indexrelid OPERATOR(pg_catalog.=) c.oid
CROSS JOIN zonemap_check_health(c.oid::pg_catalog.regclass) h
WHERE a.amname OPERATOR(pg_catalog.=) ANY ('{zonemap, zonemap_unique}'::pg_catalog.name[])
  AND c.relkind OPERATOR(pg_catalog.=) 'i';
COMMENT ON VIEW zonemap_health IS 'how each zonemap index stands, and what to run if it needs something';

-- The function decides whose indexes a role may see.
GRANT SELECT ON zonemap_health TO PUBLIC;

CREATE FUNCTION zonemap_box_kind(internal) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION zonemap_box_kind(internal) IS
    'operator class support: the summary of boxes and points';

-- The classes for containment and for patterns.  An inclusion class for a type that has an order
-- is that type's default class under BRIN's name, and the default class gains its operators.
DO $$
DECLARE
    schema constant name := pg_catalog.current_schema();
    saved_path constant text := pg_catalog.current_setting('search_path');
    class record;
    family text;
    members text;
BEGIN
    PERFORM pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true);

    FOR class IN
        SELECT * FROM (VALUES
            -- class             family                  type                      B-tree's class  support
            ('inet_inclusion',       'network_inclusion',    'inet'::regtype, 'inet',            'bounds_options'),
            ('range_inclusion',      'range_inclusion',      'anyrange',      'range',           'bounds_options'),
            ('multirange_inclusion', 'multirange_inclusion', 'anymultirange', 'multirange',      'bounds_options'),
            ('box_inclusion',        'box_inclusion',        'box',           NULL,              'box_kind'),
            ('point_inclusion',      'point_inclusion',      'point',         NULL,              'box_kind'),
            ('text_pattern',         'text_pattern',         'text',          'text_pattern',    'bounds_options'),
            ('varchar_pattern',      'varchar_pattern',      'text',          'varchar_pattern', 'bounds_options'),
            ('bpchar_pattern',       'bpchar_pattern',       'bpchar',        'bpchar_pattern',  'bounds_options')
        ) AS c(name, family, type, btree, support)
    LOOP
        SELECT string_agg(item, ', ') INTO members FROM (
            SELECT format('FUNCTION %1$s (%2$s, %2$s) %3$I.%4$I(internal)',
                          CASE WHEN class.btree IS NULL THEN 4 ELSE 2 END, class.type, schema, 'zonemap_' || class.support)
            UNION ALL
            SELECT item FROM pg_opclass c JOIN pg_am a ON a.oid = opcmethod AND amname = 'btree', LATERAL (
                SELECT format('OPERATOR %s %s', amopstrategy, amopopr::regoperator) FROM pg_amop
                WHERE amopfamily = opcfamily AND amoplefttype = class.type AND amoprighttype = class.type
                UNION ALL
                SELECT format('FUNCTION 1 (%1$s, %1$s) %2$s', class.type, amproc::regprocedure) FROM pg_amproc
                WHERE amprocfamily = opcfamily AND amprocnum = 1
                  AND amproclefttype = class.type AND amprocrighttype = class.type
            ) AS b(item)
            WHERE opcname = class.btree || '_ops' AND opcnamespace = 'pg_catalog'::regnamespace
        ) AS m(item);
        EXECUTE format('CREATE OPERATOR FAMILY %I.%I USING zonemap', schema, class.family || '_ops');
        EXECUTE format('CREATE OPERATOR CLASS %1$I.%2$I %3$s FOR TYPE %4$s USING zonemap FAMILY %1$I.%5$I AS %6$s',
                       schema, class.name || '_ops',
                       CASE WHEN NOT EXISTS (SELECT FROM pg_opclass JOIN pg_am a ON a.oid = opcmethod AND amname = 'zonemap'
                                             WHERE opcintype = class.type AND opcdefault) THEN 'DEFAULT' END,
                       class.type, class.family || '_ops', members);

        -- The numbers are those of ZmExtentStrategy.
        SELECT string_agg(format('OPERATOR %s %s', strategy, o.oid::regoperator), ', ') INTO members
        FROM (VALUES
            ('inet',                    'inet',                   '{7, 8, 9, 20, 21}'::int[], '{&&, >>=, <<=, >>, <<}'::name[]),
            ('anyrange, anymultirange', 'anyrange, anymultirange', '{7, 8, 9, 10, 11, 12, 13, 14}', '{&&, @>, <@, <<, &<, >>, &>, -|-}'),
            ('anyrange, anymultirange', 'anyelement',             '{8}', '{@>}'),
            ('box',                     'box',                    '{7, 8, 9, 10, 11, 12, 13, 15, 16, 17, 18, 19}',
                                                                  '{&&, @>, <@, <<, &<, >>, &>, <<|, &<|, |>>, |&>, ~=}'),
            ('box',                     'point',                  '{8}', '{@>}'),
            ('point',                   'point',                  '{10, 12, 15, 17, 19}', '{<<, >>, <<|, |>>, ~=}'),
            ('point',                   'box, circle',            '{9}', '{<@}')
        ) AS t(lefts, rights, strategies, names)
        CROSS JOIN unnest(strategies, names) AS u(strategy, name)
        JOIN pg_operator o ON oprname = u.name AND oprnamespace = 'pg_catalog'::regnamespace AND oprleft = class.type
        WHERE oprleft = ANY (('{' || lefts || '}')::regtype[]) AND oprright = ANY (('{' || rights || '}')::regtype[]);

        FOR family IN
            SELECT opfname FROM pg_opfamily f JOIN pg_am a ON a.oid = opfmethod AND amname = 'zonemap'
            WHERE members IS NOT NULL AND opfnamespace = quote_ident(schema)::regnamespace
              AND opfname IN (class.family || '_ops', replace(class.family, 'inclusion', 'minmax_ops'))
        LOOP
            EXECUTE format('ALTER OPERATOR FAMILY %I.%I USING zonemap ADD %s', schema, family, members);
        END LOOP;
    END LOOP;

    PERFORM set_config('search_path', saved_path, true);
END
$$;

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
