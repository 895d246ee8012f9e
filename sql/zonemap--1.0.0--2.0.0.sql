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
