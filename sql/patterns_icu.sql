-- Ranges over collated text, and the pattern classes.

-- The order of collated text can change, so a range over it is not pruned.
CREATE COLLATION pg_temp.spoken (provider = icu, locale = 'en');
CREATE TYPE pg_temp.word_range AS RANGE (subtype = text, collation = pg_temp.spoken);
CREATE TYPE pg_temp.code_range AS RANGE (subtype = text, collation = "C");
CREATE TEMP TABLE volumes (words pg_temp.word_range, codes pg_temp.code_range) WITH (fillfactor = 10);
INSERT INTO volumes SELECT format('[%s,%sz]', w, w)::pg_temp.word_range, format('[%s,%sz]', w, w)::pg_temp.code_range
FROM generate_series(1000, 1300) n, concat('w', n) w;
CREATE INDEX ON volumes USING zonemap (words, codes) WITH (pages_per_zone = 1, locator = off);
SELECT conditions('volumes', $$words @> text 'w1100a'$$, $$codes @> text 'w1100a'$$);

-- A pattern class orders by bytes, whatever the column's collation.
CREATE TEMP TABLE people (t text COLLATE pg_temp.spoken, v varchar(20) COLLATE pg_temp.spoken,
                          c char(8) COLLATE pg_temp.spoken) WITH (fillfactor = 10);
INSERT INTO people SELECT w, w, w FROM unnest('{B, Z, a, é}'::text[]) WITH ORDINALITY l(letter, i),
    generate_series(100, 299) n, concat(letter, n) w ORDER BY i, n;
CREATE INDEX people_map ON people USING zonemap (t text_pattern_ops, v varchar_pattern_ops, c bpchar_pattern_ops)
    WITH (pages_per_zone = 1);
VACUUM ANALYZE people;
SELECT zonemap_verify('people_map'), (SELECT count(*) FROM zonemap_collations('people_map')) AS versions;
SELECT prunes('people', 2, $$t LIKE 'a15%'$$, $$v LIKE 'é15%'$$, $$c LIKE 'Z15%'$$, $$starts_with(t, 'B29')$$,
    $$t = 'a150'$$, $$v IN ('a150', 'a151')$$, $$c = 'a150 '$$, $$t ~<~ 'B110'$$, $$c ~>=~ 'é290'$$);

-- It says nothing of the collation's order.
SELECT conditions('people', $$t < 'B'$$, $$c > 'Z'$$);
SELECT by_node('SELECT t FROM people ORDER BY t LIMIT 3');
SELECT by_node('SELECT min(t), max(t), min(c), max(v) FROM people');
SELECT by_node('SELECT t FROM people ORDER BY t USING ~>~ LIMIT 3');
SELECT by_node('SELECT t, count(*) FROM people GROUP BY t ORDER BY t LIMIT 3') ~ '^3 rows';

CREATE COLLATION pg_temp.caseless (provider = icu, locale = 'und-u-ks-level1', deterministic = false);
SELECT error_of('CREATE INDEX ON people USING zonemap (t COLLATE pg_temp.caseless text_pattern_ops)');

-- A user's class with the same functions is treated as release 1.0.0 treated it, so its old indexes stay right.
CREATE OPERATOR CLASS own_pattern_ops FOR TYPE bpchar USING zonemap AS
    OPERATOR 1 ~<~, OPERATOR 2 ~<=~, OPERATOR 3 =, OPERATOR 4 ~>=~, OPERATOR 5 ~>~, FUNCTION 1 btbpchar_pattern_cmp(bpchar, bpchar);
CREATE INDEX people_own ON people USING zonemap (c COLLATE "C" own_pattern_ops) WITH (pages_per_zone = 1, locator = off);
SELECT bounds(fields->'c') || '|' AS padded FROM zonemap_zones('people_own') LIMIT 1;
DROP OPERATOR FAMILY own_pattern_ops USING zonemap CASCADE;
