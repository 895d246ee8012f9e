\echo Use "CREATE EXTENSION zonemap" to load this file. \quit

CREATE FUNCTION zonemap_handler(internal) RETURNS index_am_handler
    AS 'MODULE_PATHNAME' LANGUAGE C;
COMMENT ON FUNCTION zonemap_handler(internal) IS 'zonemap access method handler';

CREATE ACCESS METHOD zonemap TYPE INDEX HANDLER zonemap_handler;
COMMENT ON ACCESS METHOD zonemap IS 'tree of summaries over ranges of heap pages';

CREATE FUNCTION zonemap_key_options(internal) RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION zonemap_key_options(internal) IS
    'operator class support: the intervals option';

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
            ('char',       'key',    '{{char, "\"char\""}}'),
            ('datetime',   'key',    '{{date, date}, {timestamp, timestamp}, {timestamptz, timestamptz}}'),
            ('float',      'key',    '{{float4, float4}, {float8, float8}}'),
            ('integer',    'key',    '{{int2, int2}, {int4, int4}, {int8, int8}}'),
            ('macaddr',    'key',    '{{macaddr, macaddr}}'),
            ('macaddr8',   'key',    '{{macaddr8, macaddr8}}'),
            ('money',      'key',    '{{money, money}}'),
            ('oid',        'key',    '{{oid, oid}}'),
            ('pg_lsn',     'key',    '{{pg_lsn, pg_lsn}}'),
            ('tid',        'key',    '{{tid, tid}}'),
            ('time',       'key',    '{{time, time}}'),
            ('uuid',       'key',    '{{uuid, uuid}}'),
            ('xid8',       'key',    '{{xid8, xid8}}'),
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

-- standard_sum and list_sum, for each type that they take.
CREATE FUNCTION zonemap_sum_combine(internal, internal) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION zonemap_sum_combine(internal, internal) IS 'standard_sum support';

CREATE FUNCTION zonemap_sum_serialize(internal) RETURNS bytea
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION zonemap_sum_serialize(internal) IS 'standard_sum support';

CREATE FUNCTION zonemap_sum_deserialize(bytea, internal) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
COMMENT ON FUNCTION zonemap_sum_deserialize(bytea, internal) IS 'standard_sum support';

DO $$
DECLARE
    schema constant name := pg_catalog.current_schema();
    saved_path constant text := pg_catalog.current_setting('search_path');
    t record;
BEGIN
    PERFORM pg_catalog.set_config('search_path', 'pg_catalog, pg_temp', true);

    FOR t IN SELECT unnest('{int8, float8, numeric}'::text[]) AS result LOOP
        EXECUTE format($f$
            CREATE FUNCTION %1$I.zonemap_sum_final_%2$s(internal) RETURNS %2$s
                AS 'MODULE_PATHNAME', 'zonemap_sum_final' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
            COMMENT ON FUNCTION %1$I.zonemap_sum_final_%2$s(internal) IS 'standard_sum support'
        $f$, schema, t.result);
    END LOOP;

    FOR t IN
        SELECT * FROM (VALUES ('int2', 'int8'), ('int4', 'int8'), ('int8', 'int8'), ('float4', 'float8'),
                              ('float8', 'float8'), ('numeric', 'numeric')) v(input, result)
    LOOP
        EXECUTE format($f$
            CREATE FUNCTION %1$I.zonemap_sum_accum(internal, %2$s) RETURNS internal
                AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE;
            COMMENT ON FUNCTION %1$I.zonemap_sum_accum(internal, %2$s) IS 'standard_sum support';

            CREATE AGGREGATE %1$I.standard_sum(%2$s) (
                SFUNC = %1$I.zonemap_sum_accum, STYPE = internal, SSPACE = 64,
                FINALFUNC = %1$I.zonemap_sum_final_%3$s, COMBINEFUNC = %1$I.zonemap_sum_combine,
                SERIALFUNC = %1$I.zonemap_sum_serialize, DESERIALFUNC = %1$I.zonemap_sum_deserialize,
                PARALLEL = SAFE);
            COMMENT ON AGGREGATE %1$I.standard_sum(%2$s) IS
                'the sum; NULL over no values, or if it overflows its type';

            CREATE FUNCTION %1$I.list_sum(%2$s[]) RETURNS %3$s
                AS 'MODULE_PATHNAME', 'zonemap_list_sum' LANGUAGE C IMMUTABLE STRICT PARALLEL SAFE;
            COMMENT ON FUNCTION %1$I.list_sum(%2$s[]) IS
                'the sum of the elements; NULL if there are none, or if it overflows its type'
        $f$, schema, t.input, t.result);
    END LOOP;

    PERFORM set_config('search_path', saved_path, true);
END
$$;
