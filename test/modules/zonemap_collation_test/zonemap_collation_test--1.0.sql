\echo Use "CREATE EXTENSION zonemap_collation_test" to load this file. \quit

CREATE FUNCTION describe_collation(regcollation,
    OUT provider "char", OUT deterministic boolean, OUT memcmp boolean,
    OUT transitive boolean, OUT intransitive_classes integer,
    OUT library text, OUT identity bytea)
AS 'MODULE_PATHNAME', 'zmt_describe_collation' LANGUAGE C STRICT;

CREATE FUNCTION characters(text, OUT min bigint, OUT max bigint, OUT classes integer)
AS 'MODULE_PATHNAME', 'zmt_characters' LANGUAGE C STRICT;

-- The name of a digested set, or NULL past the last.
CREATE FUNCTION set_name(integer) RETURNS text
AS 'MODULE_PATHNAME', 'zmt_set_name' LANGUAGE C STRICT;

CREATE VIEW digest_sets AS
    SELECT n, 1 << n AS mask, set_name(n) AS name
    FROM generate_series(0, 30) n
    WHERE set_name(n) IS NOT NULL;

CREATE FUNCTION digests(regcollation) RETURNS bytea
AS 'MODULE_PATHNAME', 'zmt_digests' LANGUAGE C STRICT;

CREATE FUNCTION digests_agree(bytea, bytea) RETURNS integer
AS 'MODULE_PATHNAME', 'zmt_digests_agree' LANGUAGE C STRICT;

CREATE FUNCTION sets_cover(sets integer, classes integer) RETURNS boolean
AS 'MODULE_PATHNAME', 'zmt_sets_cover' LANGUAGE C STRICT;

-- The sign of the server's comparison.
CREATE FUNCTION compare(regcollation, text, text) RETURNS integer
AS 'MODULE_PATHNAME', 'zmt_compare' LANGUAGE C STRICT;

-- The subscripts of the strings in ascending order, negated where one ties with
-- the one before.  Unlike ORDER BY, this never consults sort keys.
CREATE FUNCTION ordering(regcollation, text[]) RETURNS integer[]
AS 'MODULE_PATHNAME', 'zmt_ordering' LANGUAGE C STRICT;

-- NULL if the bound is unknown.
CREATE FUNCTION cut(regcollation, text, cap integer, upper boolean) RETURNS text
AS 'MODULE_PATHNAME', 'zmt_cut' LANGUAGE C STRICT;
