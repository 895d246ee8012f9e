\echo Use "CREATE EXTENSION zonemap" to load this file. \quit

CREATE FUNCTION zonemap_handler(internal) RETURNS index_am_handler
    AS 'MODULE_PATHNAME' LANGUAGE C;
COMMENT ON FUNCTION zonemap_handler(internal) IS 'zonemap access method handler';

CREATE ACCESS METHOD zonemap TYPE INDEX HANDLER zonemap_handler;
COMMENT ON ACCESS METHOD zonemap IS 'tree of summaries over ranges of heap pages';

CREATE FUNCTION zonemap_bounds_options(internal) RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION zonemap_bounds_options(internal) IS
    'operator class support: the bound_bytes option';

CREATE FUNCTION zonemap_text_options(internal) RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION zonemap_text_options(internal) IS
    'operator class support: the bound_bytes and collation_versions options';

-- Operator classes.  Each takes its operators and its comparison function from
-- the type's default B-tree class, so the two cannot disagree about the order.
-- Where BRIN has a class or family for the type, ours has the same name.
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
        SELECT * FROM (VALUES
            -- family      options   classes: {name, type}
            ('bool',       NULL,     '{{bool, bool}}'::text[]),
            ('char',       NULL,     '{{char, "\"char\""}}'),
            ('datetime',   NULL,     '{{date, date}, {timestamp, timestamp}, {timestamptz, timestamptz}}'),
            ('float',      NULL,     '{{float4, float4}, {float8, float8}}'),
            ('integer',    NULL,     '{{int2, int2}, {int4, int4}, {int8, int8}}'),
            ('macaddr',    NULL,     '{{macaddr, macaddr}}'),
            ('macaddr8',   NULL,     '{{macaddr8, macaddr8}}'),
            ('money',      NULL,     '{{money, money}}'),
            ('oid',        NULL,     '{{oid, oid}}'),
            ('pg_lsn',     NULL,     '{{pg_lsn, pg_lsn}}'),
            ('tid',        NULL,     '{{tid, tid}}'),
            ('time',       NULL,     '{{time, time}}'),
            ('uuid',       NULL,     '{{uuid, uuid}}'),
            ('xid8',       NULL,     '{{xid8, xid8}}'),
            ('enum',       NULL,     '{{enum, anyenum}}'),
            ('interval',   NULL,     '{{interval, interval}}'),
            ('record',     NULL,     '{{record, record}}'),
            ('timetz',     NULL,     '{{timetz, timetz}}'),
            ('array',      'bounds', '{{array, anyarray}}'),
            ('bit',        'bounds', '{{bit, bit}}'),
            ('bytea',      'bounds', '{{bytea, bytea}}'),
            ('jsonb',      'bounds', '{{jsonb, jsonb}}'),
            ('multirange', 'bounds', '{{multirange, anymultirange}}'),
            ('network',    'bounds', '{{inet, inet}}'),
            ('numeric',    'bounds', '{{numeric, numeric}}'),
            ('oidvector',  'bounds', '{{oidvector, oidvector}}'),
            ('range',      'bounds', '{{range, anyrange}}'),
            ('tsquery',    'bounds', '{{tsquery, tsquery}}'),
            ('tsvector',   'bounds', '{{tsvector, tsvector}}'),
            ('varbit',     'bounds', '{{varbit, varbit}}'),
            ('bpchar',     'text', '{{bpchar, bpchar}}'),
            ('text',       'text', '{{text, text}, {name, name}}')
        ) AS f(name, options, classes)
    LOOP
        EXECUTE format('CREATE OPERATOR FAMILY %I.%I USING zonemap',
                       schema, family.name || '_minmax_ops');

        FOR class IN
            SELECT family.classes[i][1] AS name, c.opcintype AS type, c.opcfamily AS btree
            FROM generate_subscripts(family.classes, 1) i
            JOIN pg_opclass c ON c.opcintype = family.classes[i][2]::regtype
            WHERE c.opcdefault AND c.opcmethod = (SELECT oid FROM pg_am WHERE amname = 'btree')
        LOOP
            SELECT string_agg(item, ', ') INTO members FROM (
                SELECT format('OPERATOR %s %s', amopstrategy, amopopr::regoperator)
                FROM pg_amop
                WHERE amopfamily = class.btree AND amoplefttype = class.type
                  AND amoprighttype = class.type
                UNION ALL
                SELECT format('FUNCTION 1 (%1$s, %1$s) %2$s', class.type::regtype, amproc::regprocedure)
                FROM pg_amproc
                WHERE amprocfamily = class.btree AND amprocnum = 1
                  AND amproclefttype = class.type AND amprocrighttype = class.type
                UNION ALL
                SELECT format('FUNCTION 2 (%1$s, %1$s) %2$I.%3$I(internal)', class.type::regtype,
                              schema, 'zonemap_' || family.options || '_options')
                WHERE family.options IS NOT NULL
            ) AS m(item);
            EXECUTE format('CREATE OPERATOR CLASS %1$I.%2$I DEFAULT FOR TYPE %3$s USING zonemap FAMILY %1$I.%4$I AS %5$s',
                           schema, class.name || '_minmax_ops', class.type::regtype,
                           family.name || '_minmax_ops', members);

            SELECT string_agg(format('OPERATOR %s %s', amopstrategy, amopopr::regoperator), ', ')
            INTO members
            FROM pg_amop
            WHERE amopfamily = class.btree AND amoplefttype = class.type AND amoprighttype <> class.type
              AND amoprighttype IN (SELECT t::regtype FROM unnest(family.classes[:][2:2]) t);
            IF members IS NOT NULL THEN
                EXECUTE format('ALTER OPERATOR FAMILY %I.%I USING zonemap ADD %s',
                               schema, family.name || '_minmax_ops', members);
            END IF;
        END LOOP;
    END LOOP;

    PERFORM set_config('search_path', saved_path, true);
END
$$;

CREATE FUNCTION zonemap_refresh(index regclass) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE C STRICT;
COMMENT ON FUNCTION zonemap_refresh(regclass) IS
    'narrow and seal the all-visible zones; returns how many were recomputed';

CREATE FUNCTION zonemap_verify(index regclass) RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE C STRICT;
COMMENT ON FUNCTION zonemap_verify(regclass) IS
    'check the index against its table, and raise an error if it is wrong';

CREATE FUNCTION zonemap_zones(index regclass)
    RETURNS TABLE (zone bigint, first_block bigint, last_block bigint,
                   state text, rows bigint, fields jsonb)
    AS 'MODULE_PATHNAME' LANGUAGE C STRICT;
COMMENT ON FUNCTION zonemap_zones(regclass) IS
    'the block range, state and summaries of each zone';

CREATE FUNCTION zonemap_stats(index regclass)
    RETURNS TABLE (column_name text, min text, min_exact boolean, max text, max_exact boolean,
                   nulls bigint, nulls_exact boolean, sealed_share float8, overlap float8)
    AS 'MODULE_PATHNAME' LANGUAGE C STRICT;
COMMENT ON FUNCTION zonemap_stats(regclass) IS
    'whole-index statistics for each column, read from the index alone';

CREATE FUNCTION zonemap_collations(index regclass)
    RETURNS TABLE (version_id integer, collation_name regcollation, provider text,
                   library_version text, running boolean,
                   zones_current bigint, zones_reused bigint, zones_unusable bigint)
    AS 'MODULE_PATHNAME' LANGUAGE C STRICT;
COMMENT ON FUNCTION zonemap_collations(regclass) IS
    'the collation versions of an index, and the zones that each can prune';

CREATE FUNCTION zonemap_drop_collation_version(index regclass, version_id integer) RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE C STRICT;
COMMENT ON FUNCTION zonemap_drop_collation_version(regclass, integer) IS
    'forget a collation version and its bounds';

CREATE FUNCTION min_code_point(text) RETURNS integer
    AS 'MODULE_PATHNAME', 'zonemap_min_code_point' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION min_code_point(text) IS
    'the least Unicode code point in a string; NULL if it is empty';

CREATE FUNCTION max_code_point(text) RETURNS integer
    AS 'MODULE_PATHNAME', 'zonemap_max_code_point' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION max_code_point(text) IS
    'the greatest Unicode code point in a string; NULL if it is empty';
