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

CREATE FUNCTION zonemap_multi_options(internal) RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION zonemap_multi_options(internal) IS
    'operator class support: the intervals and values_per_range options';

CREATE FUNCTION zonemap_bloom_options(internal) RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE C IMMUTABLE PARALLEL SAFE;
COMMENT ON FUNCTION zonemap_bloom_options(internal) IS
    'operator class support: the n_distinct_per_range and false_positive_rate options';

-- Operator classes.  Each takes its operators and functions from the type's
-- default B-tree and hash classes, so that they cannot disagree.  Where BRIN has
-- a class for the type, ours has the same name.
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
        SELECT f.name || '_' || variant || '_ops' AS name, variant, f.classes,
               CASE variant WHEN 'minmax' THEN f.options WHEN 'bloom' THEN 'bloom' ELSE 'multi' END AS options
        FROM (VALUES
            -- family      options   multi  bloom  classes: {name, type}
            ('bool',       NULL,     false, false, '{{bool, bool}}'::text[]),
            ('char',       'key',    false, true,  '{{char, "\"char\""}}'),
            ('datetime',   'key',    true,  true,  '{{date, date}, {timestamp, timestamp}, {timestamptz, timestamptz}}'),
            ('float',      'key',    true,  true,  '{{float4, float4}, {float8, float8}}'),
            ('integer',    'key',    true,  true,  '{{int2, int2}, {int4, int4}, {int8, int8}}'),
            ('macaddr',    'key',    true,  true,  '{{macaddr, macaddr}}'),
            ('macaddr8',   'key',    true,  true,  '{{macaddr8, macaddr8}}'),
            ('money',      'key',    false, false, '{{money, money}}'),
            ('oid',        'key',    true,  true,  '{{oid, oid}}'),
            ('pg_lsn',     'key',    true,  true,  '{{pg_lsn, pg_lsn}}'),
            ('tid',        'key',    true,  true,  '{{tid, tid}}'),
            ('time',       'key',    true,  true,  '{{time, time}}'),
            ('uuid',       'key',    true,  true,  '{{uuid, uuid}}'),
            ('xid8',       'key',    false, false, '{{xid8, xid8}}'),
            ('enum',       NULL,     false, false, '{{enum, anyenum}}'),
            ('interval',   NULL,     true,  true,  '{{interval, interval}}'),
            ('record',     NULL,     false, false, '{{record, record}}'),
            ('timetz',     NULL,     true,  true,  '{{timetz, timetz}}'),
            ('array',      'bounds', false, false, '{{array, anyarray}}'),
            ('bit',        'bounds', false, false, '{{bit, bit}}'),
            ('bytea',      'bounds', false, true,  '{{bytea, bytea}}'),
            ('jsonb',      'bounds', false, false, '{{jsonb, jsonb}}'),
            ('multirange', 'bounds', false, false, '{{multirange, anymultirange}}'),
            ('network',    'bounds', true,  true,  '{{inet, inet}}'),
            ('numeric',    'bounds', true,  true,  '{{numeric, numeric}}'),
            ('oidvector',  'bounds', false, false, '{{oidvector, oidvector}}'),
            ('range',      'bounds', false, false, '{{range, anyrange}}'),
            ('tsquery',    'bounds', false, false, '{{tsquery, tsquery}}'),
            ('tsvector',   'bounds', false, false, '{{tsvector, tsvector}}'),
            ('varbit',     'bounds', false, false, '{{varbit, varbit}}'),
            ('bpchar',     'text',   false, true,  '{{bpchar, bpchar}}'),
            ('text',       'text',   false, true,  '{{text, text}, {name, name}}')
        ) AS f(name, options, multi, bloom, classes),
        LATERAL (VALUES ('minmax', true), ('minmax_multi', f.multi), ('bloom', f.bloom)) AS v(variant, offered)
        WHERE offered
    LOOP
        EXECUTE format('CREATE OPERATOR FAMILY %I.%I USING zonemap', schema, family.name);

        FOR class IN
            SELECT family.classes[i][1] || '_' || family.variant || '_ops' AS name, type,
                   max(c.opcfamily) FILTER (WHERE amname = 'btree') AS btree,
                   max(c.opcfamily) FILTER (WHERE amname = 'hash') AS hash
            FROM generate_subscripts(family.classes, 1) i
            CROSS JOIN CAST(family.classes[i][2] AS regtype) AS type
            JOIN pg_opclass c ON c.opcintype = type AND c.opcdefault
            JOIN pg_am a ON a.oid = c.opcmethod
            GROUP BY 1, 2 ORDER BY 1
        LOOP
            SELECT string_agg(item, ', ') INTO members FROM (
                SELECT format('OPERATOR %s %s', amopstrategy, amopopr::regoperator)
                FROM pg_amop
                WHERE amopfamily = class.btree AND amoplefttype = class.type AND amoprighttype = class.type
                  AND (family.variant <> 'bloom' OR amopstrategy = 3)
                UNION ALL
                SELECT format('FUNCTION %1$s (%2$s, %2$s) %3$s', number, class.type, amproc::regprocedure)
                FROM pg_amproc, (VALUES (class.btree, 1, 1), (class.hash, 2, 3)) AS p(source, its_number, number)
                WHERE amprocfamily = source AND amprocnum = its_number
                  AND amproclefttype = class.type AND amprocrighttype = class.type
                  AND (family.variant = 'bloom' OR number = 1)
                UNION ALL
                SELECT format('FUNCTION 2 (%1$s, %1$s) %2$I.%3$I(internal)', class.type,
                              schema, 'zonemap_' || family.options || '_options')
                WHERE family.options IS NOT NULL
            ) AS m(item);
            EXECUTE format('CREATE OPERATOR CLASS %1$I.%2$I %3$s FOR TYPE %4$s USING zonemap FAMILY %1$I.%5$I AS %6$s',
                           schema, class.name, CASE family.variant WHEN 'minmax' THEN 'DEFAULT' END,
                           class.type, family.name, members);

            SELECT string_agg(format('OPERATOR %s %s', amopstrategy, amopopr::regoperator), ', ') INTO members
            FROM pg_amop
            WHERE amopfamily = class.btree AND amoplefttype = class.type AND amoprighttype <> class.type
              AND amoprighttype IN (SELECT t::regtype FROM unnest(family.classes[:][2:2]) t)
              AND (family.variant <> 'bloom' OR amopstrategy = 3);
            IF members IS NOT NULL THEN
                EXECUTE format('ALTER OPERATOR FAMILY %I.%I USING zonemap ADD %s', schema, family.name, members);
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
    'whole-index statistics for each column, without reading the table';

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

CREATE FUNCTION zonemap_advise("table" regclass)
    RETURNS TABLE (column_name text, pruning text, share_read float8, operator_class text,
                   estimated_bytes bigint, advice text, statement text)
    AS 'MODULE_PATHNAME' LANGUAGE C STRICT;
COMMENT ON FUNCTION zonemap_advise(regclass) IS
    'sample a table, and say which index suits each column';
