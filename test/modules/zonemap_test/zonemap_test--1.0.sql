\echo Use "CREATE EXTENSION zonemap_test" to load this file. \quit

-- A table access method that behaves as heap does, but is not heap.
CREATE FUNCTION lookalike_handler(internal) RETURNS table_am_handler
    AS 'MODULE_PATHNAME' LANGUAGE C;
CREATE ACCESS METHOD lookalike TYPE TABLE HANDLER lookalike_handler;

-- Makes this backend's writes fail beyond an offset in any file. NULL lifts that.
CREATE FUNCTION limit_file_size(bytes bigint) RETURNS void
    AS 'MODULE_PATHNAME' LANGUAGE C;

-- Byte offsets of a column's bounds, or for column -1 of the row count: of
-- the kind id in the metapage, and of the first entry's field in a leaf and above.
CREATE FUNCTION field_offsets(index regclass, column_number int,
                              OUT kind int, OUT leaf int, OUT "inner" int)
    AS 'MODULE_PATHNAME' LANGUAGE C STRICT;

-- The level of a page of the tree, or NULL for any other page.
CREATE FUNCTION page_level(index regclass, block int) RETURNS int
    AS 'MODULE_PATHNAME' LANGUAGE C STRICT;

-- Compares integers, and counts this backend's comparisons.
CREATE FUNCTION counted_cmp(int, int) RETURNS int
    AS 'MODULE_PATHNAME' LANGUAGE C STRICT IMMUTABLE;

-- Returns the count and starts it again. Comparison number cancel_at will cancel its query.
CREATE FUNCTION take_comparisons(cancel_at bigint = 0) RETURNS bigint
    AS 'MODULE_PATHNAME' LANGUAGE C STRICT;
