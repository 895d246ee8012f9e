-- The types without keys, strings in byte order, and a user's own types.
SET client_min_messages = warning;

-- Whatever a B-tree takes by default, so does a zonemap.
SELECT count(*) > 35 AS over_35_btree_classes, count(*) FILTER (WHERE NOT EXISTS (
           SELECT FROM pg_opclass z JOIN pg_am a ON a.oid = z.opcmethod
           WHERE a.amname = 'zonemap' AND z.opcdefault AND z.opcintype = b.opcintype)) AS without_a_zonemap_class
FROM pg_opclass b JOIN pg_am a ON a.oid = b.opcmethod
WHERE a.amname = 'btree' AND b.opcdefault AND b.opcnamespace = 'pg_catalog'::regnamespace;

-- Labels that are added later do not sort by their OIDs.
CREATE TYPE pg_temp.size AS ENUM ('small', 'large');
ALTER TYPE pg_temp.size ADD VALUE 'medium' BEFORE 'large';
ALTER TYPE pg_temp.size ADD VALUE 'tiny' BEFORE 'small';
CREATE DOMAIN pg_temp.price AS numeric(8, 2) CHECK (VALUE >= 0);

-- Equal values can look different, and close ones can differ in their last bit.
SELECT load_values(type, vals), comparisons('t', 'v', type, vals)
FROM (VALUES
    ('numeric', '{-Infinity, -1e100, -1.0, 0, 1e-100, 1, 1.000, Infinity, NaN}'::text[]),
    ('interval', '{-1 year, -1 day, 24 hours, 1 day, 1 day 1 second, 30 days, 1 month, 1 month -1 second}'),
    ('timetz', '{00:00+14, 12:00+02, 11:00+01, 10:00+00, 24:00-14}'),
    ('bytea', '{"", "\\x00", "\\x0000", "\\x7f", "\\x80", "\\xff", "\\xff00"}'),
    ('bit(9)', '{000000000, 000000001, 011111111, 100000000, 111111111}'),
    ('varbit', '{"", 0, 00, 00000000, 000000000, 01, 1, 10, 11111111, 111111110}'),
    ('inet', '{0.0.0.0/0, 10.0.0.0/8, 10.0.0.1/8, 10.0.0.0/9, 10.0.0.0, 128.0.0.0, ::, ::ffff:10.0.0.0, ff00::}'),
    ('cidr', '{10/8, 10.0/16, 10.128/9, ::/0}'),
    ('pg_temp.size', '{tiny, small, medium, large}'),
    ('pg_temp.price', '{0, 0.01, 999999.99}'),
    ('name', '{"", A, a, "a ", é}'),
    ('text', '{"", " ", A, a, "a ", z, é, 😀}'),
    ('varchar(5)', '{"", a, "a ", b}'),
    ('char(4)', '{"", "a\t", a, "a  b", a!, é}'),
    ('int4range', '{empty, "(,1)", "[1,2)", "[1,)", "[2,3)"}'),
    ('jsonb', '{"null", "[]", "\"a\"", 1, 1.0, true, "[1]", "{}"}')
) c(type, vals);

-- Text and name are compared with each other, though a text can be the longer.
SELECT load_values('name', ARRAY['a', 'b', repeat('c', 63), 'd']);
SELECT comparisons('t', 'v', 'text', ARRAY['b', repeat('c', 63), repeat('c', 64)]);
SELECT load_values('text COLLATE "C"', ARRAY['a', 'b', repeat('c', 63), repeat('c', 64), 'd']);
SELECT comparisons('t', 'v', 'name', ARRAY['b', repeat('c', 63)]);

-- Prefixes.
\set words '{a, b%c, b_c, "b\\\\c", bc, "c d", "c  ", d, e, f, g, h, i, j, k, ÿa, ÿÿ}'
SELECT load_values('text COLLATE "C"', :'words');
SELECT prunes('t', 8, 'v LIKE ''b\%%''', 'v LIKE ''b\_c''', 'v LIKE ''b\\%''', 'v LIKE ''ÿÿ%''', 'v LIKE ''zz%''',
              'starts_with(v, ''b%'')', 'v ^@ ''c d''', 'v LIKE (SELECT ''d%'')');
SELECT prunes('t', 16, 'v LIKE ''b_c''', 'v LIKE ''b%c''', 'starts_with(v, ''ÿ'')');
SELECT substring(c FROM '.* rows') AS found FROM conditions('t', 'v LIKE ''%c''', 'starts_with(v, '''')') c;
SELECT by_node('SELECT v FROM t WHERE v NOT LIKE ''b%''') AS with_not_like,
       by_node('SELECT v FROM t WHERE v ILIKE ''B%''') AS with_ilike;
SELECT load_values('char(5) COLLATE "C"', :'words');
SELECT prunes('t', 12, 'v LIKE ''c %''', 'v LIKE ''c  %''', 'v LIKE ''d''', 'v LIKE ''d    ''', 'v = ''d ''');
SELECT type, load_values(type, :'words'), prunes('t', 12, 'v LIKE ''c d%''')
FROM unnest('{varchar(9), name}'::text[]) type;
SELECT load_values('bytea', '{a, b, c, d, e, "\\xff", "\\xffff", "\\xffff00"}');
SELECT prunes('t', 8, 'v LIKE ''\xffff25''::bytea');

-- NaN is above infinity, and equal to itself, wherever it turns up in a zone.
CREATE TEMP TABLE readings (single float4, wide float8, exact numeric, list float8[]) WITH (fillfactor = 10);
CREATE INDEX readings_ix ON readings USING zonemap (single, wide, exact, list) WITH (pages_per_zone = 1);
INSERT INTO readings
SELECT v::float4, sign * v::float8, v::numeric, ARRAY[sign * v::float8]
FROM generate_series(0, 599) n,
     LATERAL (SELECT CASE WHEN n IN (0, 205, 599) OR n BETWEEN 300 AND 329 THEN 'NaN' WHEN n = 400 THEN 'Infinity' ELSE '2.5' END) s(v),
     LATERAL (SELECT CASE WHEN v = 'NaN' AND n % 2 = 1 THEN -1 ELSE 1 END) u(sign);
CREATE TEMP VIEW nan_searches AS
    SELECT prunes('readings', 9, format(cond, col, nan, usual, inf))
    FROM unnest(ARRAY['%s = %L', '%s <> %3$L', '%s > %4$L', 'NOT (%s <= %3$L)']) cond,
         (VALUES ('single', 'NaN', '2.5', 'Infinity'), ('wide', 'NaN', '2.5', 'Infinity'),
                 ('exact', 'NaN', '2.5', 'Infinity'), ('list', '{NaN}', '{2.5}', '{Infinity}')) c(col, nan, usual, inf);
CREATE TEMP TABLE before_vacuum AS TABLE nan_searches;
TABLE before_vacuum;
VACUUM readings;
SELECT count(*) AS changed_by_vacuum FROM (TABLE nan_searches EXCEPT TABLE before_vacuum) d;
SELECT column_name, min, max FROM zonemap_stats('readings_ix');

-- A NULL stays findable when values follow it, and in a zone that was emptied.
CREATE TEMP TABLE parcels (n int, sent int, label text, route int[], weight numeric) WITH (fillfactor = 10);
CREATE INDEX parcels_ix ON parcels USING zonemap (sent, label, route, weight) WITH (pages_per_zone = 1);
INSERT INTO parcels (n) VALUES (0);
INSERT INTO parcels SELECT n, n, 'p' || n, ARRAY[n, NULL], n FROM generate_series(1, 500) n;
SELECT prunes('parcels', 1, 'sent IS NULL', 'label IS NULL', 'route IS NULL', 'weight IS NULL', 'route = ''{1,NULL}''');
DELETE FROM parcels WHERE n BETWEEN 200 AND 300;
VACUUM parcels;
INSERT INTO parcels (n) SELECT generate_series(1001, 1030);
INSERT INTO parcels SELECT n, n, 'q' || n, ARRAY[n], n FROM generate_series(2001, 2040) n;
SELECT prunes('parcels', 8, 'sent IS NULL', 'label IS NULL AND route IS NULL', 'weight IS NULL', 'sent > 2000',
              'label LIKE ''q%''', 'route > ''{2000}''', 'weight > 2000');
SELECT substring(c FROM '.* rows') AS found FROM conditions('parcels', 'route IS NOT NULL', 'weight <> 7') c;
SELECT zonemap_verify('parcels_ix');

-- A user's own type: version numbers, which are text but sort number by number.
BEGIN;
CREATE TYPE release;
CREATE FUNCTION release_in(cstring) RETURNS release LANGUAGE internal IMMUTABLE STRICT AS 'textin';
CREATE FUNCTION release_out(release) RETURNS cstring LANGUAGE internal IMMUTABLE STRICT AS 'textout';
CREATE TYPE release (INPUT = release_in, OUTPUT = release_out, LIKE = text);
CREATE CAST (release AS text) WITHOUT FUNCTION;
CREATE FUNCTION release_cmp(a release, b release) RETURNS int LANGUAGE sql IMMUTABLE STRICT
    RETURN btarraycmp(string_to_array(a::text, '.')::int[], string_to_array(b::text, '.')::int[]);
DO $$
DECLARE
    op record;
BEGIN
    FOR op IN SELECT * FROM (VALUES ('lt', '<', '>'), ('le', '<=', '>='), ('eq', '=', '='), ('ge', '>=', '<='), ('gt', '>', '<'))
                            o(name, sign, commutator) LOOP
        EXECUTE format('CREATE FUNCTION release_%s(a release, b release) RETURNS bool LANGUAGE plpgsql IMMUTABLE STRICT '
                       'AS ''BEGIN RETURN release_cmp(a, b) %s 0; END''', op.name, op.sign);
        EXECUTE format('CREATE OPERATOR %s (FUNCTION = release_%s, LEFTARG = release, RIGHTARG = release, COMMUTATOR = %s)',
                       op.sign, op.name, op.commutator);
    END LOOP;
END $$;
CREATE OPERATOR CLASS release_minmax_ops DEFAULT FOR TYPE release USING zonemap AS
    OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >,
    FUNCTION 1 release_cmp(release, release), FUNCTION 2 zonemap_bounds_options(internal);
SELECT amvalidate(oid) FROM pg_opclass WHERE opcname = 'release_minmax_ops';

CREATE TABLE releases (v release) WITH (fillfactor = 10);
INSERT INTO releases SELECT format('%s.%s', n / 20, n % 20)::release FROM generate_series(0, 239) n;
CREATE INDEX releases_ix ON releases USING zonemap (v release_minmax_ops (bound_bytes = 8)) WITH (pages_per_zone = 1);
INSERT INTO releases VALUES ('100.0');
SELECT prunes('releases', 3, 'v = ''9.10''', '''10.2'' <= v AND v < ''10.11''', 'v > ''11.9''', 'v IN (''0.2'', ''2.0'')');
SELECT min, max FROM zonemap_stats('releases_ix');
INSERT INTO releases VALUES ('1.2.3.4.5');
SELECT prunes('releases', 2, 'v = ''1.2.3.4.5'''), zonemap_verify('releases_ix');
CREATE TABLE release_lists (v release[]);
SELECT replace(error_of('CREATE INDEX ON release_lists USING zonemap (v)'), 'public.', '') AS error_of;
ROLLBACK;

-- The order is the class's, even for a type that has keys.
BEGIN;
CREATE FUNCTION backwards(a int, b int) RETURNS int LANGUAGE sql IMMUTABLE STRICT RETURN btint4cmp(b, a);
CREATE OPERATOR CLASS backwards_ops FOR TYPE int USING zonemap AS
    OPERATOR 1 >, OPERATOR 2 >=, OPERATOR 3 =, OPERATOR 4 <=, OPERATOR 5 <, FUNCTION 1 backwards(int, int);
SELECT load_values('int', '{-5, 0, 5, 70000}', 'backwards_ops');
SELECT comparisons('t', 'v', 'int', '{-5, 0, 6, 70000}');
SELECT min, max FROM zonemap_stats('t_ix');
CREATE OPERATOR CLASS orderless_ops FOR TYPE int USING zonemap AS OPERATOR 3 =;
SELECT error_of('CREATE INDEX ON t USING zonemap (v orderless_ops)');
ROLLBACK;

-- A composite type can lose an attribute under its index, so it has no bounds.
CREATE TYPE pg_temp.pair AS (a int, b int);
SELECT load_values('pg_temp.pair', '{"(1,9)", "(2,8)", "(3,7)"}');
ALTER TYPE pg_temp.pair DROP ATTRIBUTE a;
SELECT by_node('SELECT v FROM t WHERE v < ROW(8)::pg_temp.pair') ~ '^60 rows' AS finds_60_rows, zonemap_verify('t_ix');
SELECT min IS NULL AS no_min, min_exact, max IS NULL AS no_max, max_exact FROM zonemap_stats('t_ix');
