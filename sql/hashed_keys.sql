-- Types that have no image of their order are keyed by their hashes.
\pset tuples_only on
\pset format unaligned
SET jit = off;
SET client_min_messages = warning;
CREATE SCHEMA hashed;
CREATE TYPE hashed.place AS (town text, zip numeric);
CREATE DOMAIN hashed.places AS hashed.place[];

-- Two spellings of each value.  One is indexed, half by the build and half by inserts, and the other is looked for.
CREATE FUNCTION pg_temp.keyed(type text, value text, same text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    fill constant text := 'INSERT INTO t SELECT (%s)::%s, x FROM generate_series($1, $2) g, mod(g * 7919, 3001) x ON CONFLICT DO NOTHING';
    wanted text[];
    result text;
    added bigint;
BEGIN
    EXECUTE format('CREATE TEMP TABLE t (v %s, n int) WITH (fillfactor = 20)', type);
    EXECUTE format(fill, value, type) USING 1, 1500;
    CREATE INDEX t_ix ON t USING zonemap (v, n);
    EXECUTE format(fill, value, type) USING 1501, 3000;
    ANALYZE t;
    PERFORM zonemap_verify('t_ix');
    EXECUTE format('SELECT array_agg(format(''%%L::%s'', %s)) FROM generate_series(700, 702) x', type, same) INTO wanted;
    SELECT string_agg(DISTINCT served(3, query) || ', ' || (cardinality(answer(query)) = n), ' | ') INTO result
    FROM (VALUES ('v = %s', 1), ('v = %s OR v = %s', 2), ('v IN (%s, %s, %s) AND n > 700', 2)) c(cond, n),
         format('SELECT n FROM t WHERE ' || cond, VARIADIC wanted) query;

    ALTER TABLE t ADD EXCLUDE USING zonemap_unique (v WITH =);
    EXECUTE format(fill, same, type) USING 2901, 3001;
    GET DIAGNOSTICS added = ROW_COUNT;
    DROP TABLE t;
    RETURN format('%s: %s; the key took %s new', type, result, added);
END $$;
SELECT pg_temp.keyed(type, value, same) FROM (VALUES
    ('int4range', 'int4range(x, x + 5)', $$int4range(x, x + 4, '[]')$$),
    ('nummultirange', 'nummultirange(numrange(x, x + 1))', 'nummultirange(numrange(x * 1.00, x + 1.0))'),
    ('jsonb', $$jsonb_build_object('a', x, 'b', repeat('b', 3000 * (x % 50 = 0)::int))$$,
              $$jsonb_build_object('b', repeat('b', 3000 * (x % 50 = 0)::int), 'a', x * 1.0)$$),
    ('text[]', $$ARRAY['a', NULL, x::text]$$, $$ARRAY['a', NULL, x::text]$$),
    ('tsquery', $$x || ' & (a | b) <-> c'$$, $$x || ':A & (a:* | b) <-> c'$$),
    ('numeric[]', 'ARRAY[x, 0]', 'ARRAY[x * 1.0, -0.00]'),
    ('hashed.place', 'ROW(NULL, x)', 'ROW(NULL, x * 1.0)'),
    ('hashed.places', $$ARRAY[ROW('a', x)::hashed.place]$$, $$ARRAY[ROW('a', x * 1.0)::hashed.place]$$)) v(type, value, same);

-- A range alone is for overlap, and has a locator only when that is asked for, or is needed for a constraint.
CREATE TEMP TABLE stays AS SELECT int4range(n, n + 1) AS nights, int4multirange(int4range(n, n + 1)) AS visits FROM generate_series(1, 100) n;
CREATE INDEX by_default ON stays USING zonemap (nights) INCLUDE (visits);
CREATE INDEX by_default_multi ON stays USING zonemap (visits);
CREATE INDEX by_request ON stays USING zonemap (nights) WITH (locator = on);
ALTER TABLE stays ADD CONSTRAINT by_constraint EXCLUDE USING zonemap_unique (nights WITH =);
SELECT indexrelid::regclass, bytes IS NOT NULL FROM pg_index, zonemap_locator(indexrelid)
WHERE indrelid = 'stays'::regclass ORDER BY indexrelid::regclass::text;
DROP TABLE stays;

-- A type like an extension's: a number, of which only the magnitude counts.  Each value shares its hash with another.
SET search_path = hashed, public;
CREATE TYPE swing;
CREATE FUNCTION swing_in(cstring) RETURNS swing LANGUAGE internal IMMUTABLE STRICT AS 'int4in';
CREATE FUNCTION swing_out(swing) RETURNS cstring LANGUAGE internal IMMUTABLE STRICT AS 'int4out';
CREATE TYPE swing (INPUT = swing_in, OUTPUT = swing_out, LIKE = int);
CREATE CAST (swing AS int) WITHOUT FUNCTION;
CREATE CAST (int AS swing) WITHOUT FUNCTION;
CREATE DOMAIN sway AS swing;
SELECT error_of($$SELECT zonemap_add_type('swing')$$);
CREATE FUNCTION swing_cmp(a swing, b swing) RETURNS int IMMUTABLE STRICT RETURN btint4cmp(abs(a::int), abs(b::int));
CREATE FUNCTION swing_hash(a swing) RETURNS int IMMUTABLE STRICT RETURN abs(a::int) % 250;
DO $$
DECLARE
    op text;
BEGIN
    FOREACH op IN ARRAY '{<, <=, =, >=, >}'::text[] LOOP
        EXECUTE format('CREATE FUNCTION %I(a swing, b swing) RETURNS bool LANGUAGE plpgsql IMMUTABLE STRICT
                        AS ''BEGIN RETURN abs(a::int) %s abs(b::int); END''', 'swing' || op, op);
        EXECUTE format('CREATE OPERATOR %s (FUNCTION = %I, LEFTARG = swing, RIGHTARG = swing %s)', op, 'swing' || op,
                       CASE op WHEN '=' THEN ', COMMUTATOR = =, RESTRICT = eqsel' END);
    END LOOP;
END $$;
CREATE OPERATOR CLASS swing_ops DEFAULT FOR TYPE swing USING btree AS
    OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >, FUNCTION 1 swing_cmp(swing, swing);
CREATE TEMP TABLE swings AS SELECT (x % 500 * (1 - x % 3 / 2 * 2))::swing AS v, x AS n, repeat('p', 400) AS pad
FROM generate_series(1, 3000) g, mod(g * 7919, 3001) x;
SELECT error_of('CREATE INDEX ON swings USING zonemap (v)');

-- Only a superuser can add it.  A domain stands for its type, and a second call does nothing.
CREATE ROLE regress_zm_adder;
GRANT ALL ON SCHEMA hashed TO regress_zm_adder;
SET ROLE regress_zm_adder;
SELECT error_of($$SELECT zonemap_add_type('swing')$$);
RESET ROLE;
SELECT zonemap_add_type('sway'), zonemap_add_type('swing'), zonemap_add_type('int');
SELECT amname, opcname, opcdefault, amvalidate(c.oid) FROM pg_opclass c JOIN pg_am a ON a.oid = opcmethod
WHERE opcnamespace = 'hashed'::regnamespace ORDER BY 1;

-- It is a key once it has a hash class.
SELECT error_of('ALTER TABLE swings ADD EXCLUDE USING zonemap_unique (v WITH =, n WITH =)');
CREATE OPERATOR CLASS swing_ops DEFAULT FOR TYPE swing USING hash AS OPERATOR 1 =, FUNCTION 1 swing_hash(swing);
CREATE INDEX swings_ix ON swings USING zonemap (v, n);
ANALYZE swings;
SELECT serves(12,
    $$SELECT n FROM swings WHERE v = '-7'$$,
    $$SELECT n FROM swings WHERE v = '7' ORDER BY n DESC LIMIT 2$$,
    $$SELECT n FROM swings WHERE v IN ('7', '257') ORDER BY n LIMIT 4$$);

-- Values with one hash are not one group, nor one key.
SET cpu_tuple_cost = 1;
SELECT planned('SELECT DISTINCT ON (v) n FROM swings ORDER BY v, n DESC') ~ '^500 rows';
RESET cpu_tuple_cost;
CREATE TEMP TABLE distinct_swings (v swing, EXCLUDE USING zonemap_unique (v WITH =));
WITH taken AS (INSERT INTO distinct_swings SELECT v FROM swings WHERE n <= 1000 ON CONFLICT DO NOTHING RETURNING v)
SELECT count(*) FROM taken;
SELECT error_of($$INSERT INTO distinct_swings VALUES ('-499')$$), zonemap_verify('distinct_swings_v_excl');
RESET search_path;

-- A built-in type can be added too, for the sake of a B-tree class that is not built in.
CREATE FUNCTION hashed.own_cmp(int, int) RETURNS int IMMUTABLE STRICT RETURN btint4cmp($1, $2);
CREATE OPERATOR CLASS hashed.own_ops FOR TYPE int USING btree AS
    OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =, OPERATOR 4 >=, OPERATOR 5 >, FUNCTION 1 hashed.own_cmp(int, int);
SELECT zonemap_add_type('int');
ALTER TABLE swings ADD CONSTRAINT own_key EXCLUDE USING zonemap_unique (n hashed.own_ops WITH =);
SELECT error_of('INSERT INTO swings (n) VALUES (5)');

-- The order of the next column is not mixed up between arrays that have one image.
CREATE TEMP TABLE shapes AS
SELECT CASE WHEN x % 2 = 0 THEN '{1,2}' ELSE '{{1},{2}}' END::int[] AS list, x AS n, repeat('p', 200) AS pad
FROM generate_series(1, 3000) g, mod(g * 7919, 3001) x;
CREATE INDEX ON shapes USING zonemap (list, n);
ANALYZE shapes;
SELECT serves(12, $$SELECT * FROM shapes WHERE list = '{1,2}' ORDER BY n LIMIT 5$$);
SELECT by_node('SELECT * FROM shapes ORDER BY list, n LIMIT 5') ~ '^5 rows; Zonemap Ordered Scan',
       by_node('SELECT DISTINCT ON (list) * FROM shapes ORDER BY list, n') ~ '^2 rows';

-- A composite type can gain an attribute.
CREATE TEMP TABLE sites AS SELECT ROW('town' || x / 2, x % 2)::hashed.place AS place, repeat('p', 200) AS pad
FROM generate_series(1, 3000) g, mod(g * 7919, 3001) x;
CREATE INDEX sites_ix ON sites USING zonemap (place);
CREATE TEMP TABLE towns (place hashed.place, EXCLUDE USING zonemap_unique (place WITH =));
INSERT INTO towns VALUES ('(a,1)'), ('(b,1)');
ANALYZE sites;
CREATE TEMP VIEW problems AS
SELECT index_name, problem, remedy FROM zonemap_health WHERE table_name IN ('sites'::regclass, 'towns'::regclass) ORDER BY index_name::text;
ALTER TYPE hashed.place ADD ATTRIBUTE storey int;
SELECT serves(2, $$SELECT * FROM sites WHERE place = '(town7,1,)'::hashed.place$$);
SELECT error_of($$INSERT INTO towns VALUES ('(a,1,)')$$);

-- Dropping one makes more values equal.  Then the locator is set aside, and comes back only if nothing was written meanwhile.
BEGIN;
ALTER TYPE hashed.place DROP ATTRIBUTE zip;
SELECT planned($$SELECT * FROM sites WHERE place = '(town7,)'::hashed.place$$);
SELECT error_of($$INSERT INTO towns VALUES ('(a,)')$$), error_of($$INSERT INTO towns VALUES ('(a,)') ON CONFLICT DO NOTHING$$);
TABLE problems;
ROLLBACK;
SELECT serves(2, $$SELECT * FROM sites WHERE place = '(town7,1,)'::hashed.place$$);
BEGIN;
ALTER TYPE hashed.place DROP ATTRIBUTE zip;
INSERT INTO sites VALUES ('(town7,)');
ROLLBACK;
TABLE problems;

ALTER TYPE hashed.place DROP ATTRIBUTE zip;
DELETE FROM sites WHERE (place).town ~ '3$';
VACUUM sites;
SELECT zonemap_verify('sites_ix'), by_bitmap($$SELECT * FROM sites WHERE place = '(town7,)'::hashed.place$$);
REINDEX INDEX sites_ix;
REINDEX TABLE towns;
SELECT serves(2, $$SELECT * FROM sites WHERE place = '(town7,)'::hashed.place$$);
SELECT error_of($$INSERT INTO towns VALUES ('(a,)')$$);
TABLE problems;

-- It can be compared with a row of any type that has such attributes, wherever either has dropped one.
CREATE TYPE hashed.stop AS (gone bigint, town text, storey int);
ALTER TYPE hashed.stop DROP ATTRIBUTE gone;
INSERT INTO sites VALUES ('(town7,4)');
SELECT serves(2,
    $$SELECT * FROM sites WHERE place = ROW('town7'::text, 4)$$,
    $$SELECT * FROM sites WHERE place = '(town7,4)'::hashed.stop$$,
    $$SELECT * FROM sites WHERE place = ANY (ARRAY[ROW('town7'::text, 4), ROW('town7'::text, 5)])$$);
SELECT by_bitmap($$SELECT * FROM sites WHERE place = ROW('town7'::text, 4)$$);

-- A row with other attributes equals none.  The operator fails if it is given one, and the index does not misread it.
SELECT error_of(format('SELECT * FROM sites WHERE place = %s', other)) ~ '^(no error|42804)'
FROM unnest(ARRAY['ROW(2147483644, 4)', 'ROW()', $$ROW('town7'::text, 4, 5)$$]) other;

-- A whole row is no key, since a new column with a default changes every one.  PostgreSQL 15 refuses to add it.
CREATE TEMP TABLE wholes AS SELECT x AS n, repeat('p', 200) AS pad FROM generate_series(1, 3000) g, mod(g * 7919, 3001) x;
CREATE INDEX ON wholes USING zonemap ((wholes));
SELECT error_of('ALTER TABLE wholes ADD EXCLUDE USING zonemap_unique ((ARRAY[wholes]) WITH =)');
SELECT error_of('ALTER TABLE wholes ADD EXCLUDE USING zonemap_unique ((wholes) WITH =)');
SELECT error_of('ALTER TABLE wholes ADD extra int DEFAULT 5') ~ '^(no error|0A000)';
SELECT by_node(format('SELECT n FROM wholes WHERE wholes = %L::wholes', wholes)) ~ '^1 rows' FROM wholes WHERE n = 7;

DROP SCHEMA hashed CASCADE;
DROP ROLE regress_zm_adder;
