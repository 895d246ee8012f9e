\echo Use "CREATE EXTENSION zonemap_kind_test" to load this file. \quit

CREATE FUNCTION bits_kind(internal) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE C STRICT;
CREATE FUNCTION bits_kind_with_reserved_id(internal) RETURNS internal
    AS 'MODULE_PATHNAME' LANGUAGE C STRICT;

CREATE FUNCTION has_any_bit(a int, b int) RETURNS bool
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS 'BEGIN RETURN a & b <> 0; END';
CREATE FUNCTION has_no_bit(a int, b int) RETURNS bool
    LANGUAGE plpgsql IMMUTABLE STRICT PARALLEL SAFE AS 'BEGIN RETURN a & b = 0; END';

CREATE OPERATOR &? (FUNCTION = has_any_bit, LEFTARG = int, RIGHTARG = int, COMMUTATOR = &?,
                    NEGATOR = &!, RESTRICT = contsel, JOIN = contjoinsel);
CREATE OPERATOR &! (FUNCTION = has_no_bit, LEFTARG = int, RIGHTARG = int, COMMUTATOR = &!,
                    NEGATOR = &?, RESTRICT = contsel, JOIN = contjoinsel);

-- No order.  The kind judges operator 7, and declines 8.
CREATE OPERATOR CLASS bits_ops FOR TYPE int USING zonemap AS
    OPERATOR 7 &?, OPERATOR 8 &!,
    FUNCTION 4 bits_kind(internal);

-- The kind beside the usual bounds.
CREATE OPERATOR CLASS ordered_bits_ops FOR TYPE int USING zonemap AS
    OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >, OPERATOR 7 &?,
    FUNCTION 1 btint4cmp(int, int),
    FUNCTION 4 bits_kind(internal);

CREATE OPERATOR CLASS reserved_id_ops FOR TYPE int USING zonemap AS
    OPERATOR 7 &?,
    FUNCTION 4 bits_kind_with_reserved_id(internal);
