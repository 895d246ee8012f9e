-- zonemap_stats.

CREATE TEMP TABLE t (n int, scattered int, word text COLLATE "C", list int[], nothing date) WITH (fillfactor = 10);
CREATE INDEX t_ix ON t USING zonemap (n, scattered, word, list, nothing) WITH (pages_per_zone = 1);
CREATE TEMP VIEW stats AS
    SELECT column_name, min, min_exact, max, max_exact, nulls_exact, CASE WHEN nulls_exact THEN nulls END AS nulls,
           round(sealed_share::numeric, 1) AS sealed
    FROM zonemap_stats('t_ix');
SELECT * FROM zonemap_stats('t_ix');

-- Until a zone is sealed, its bounds are only limits and its NULLs are not counted.
INSERT INTO t SELECT n, n % 2, 'w' || 1000 + n, CASE WHEN n % 10 <> 0 THEN ARRAY[n, -n] END FROM generate_series(1, 1000) n;
TABLE stats;
VACUUM t;
TABLE stats;
SELECT column_name, round(overlap) = 1 AS one_zone, round(overlap) = pg_relation_size('t') / 8192 AS every_zone
FROM zonemap_stats('t_ix');

-- It reads no heap page.
BEGIN;
SELECT pg_stat_get_xact_blocks_fetched('t'::regclass) AS before \gset
SELECT count(*) AS columns FROM zonemap_stats('t_ix');
SELECT pg_stat_get_xact_blocks_fetched('t'::regclass) - :before <= 1 AS only_the_visibility_map;
COMMIT;

-- A delete does not touch the index, but it does end exactness.
DELETE FROM t WHERE n <= 500;
TABLE stats;
VACUUM t;
TABLE stats;

-- A cut bound is reported as a value of the type that no row lies beyond.
CREATE FUNCTION pg_temp.limits(type text, class text, val text, OUT min text, OUT max text, OUT exact bool, OUT encloses bool)
LANGUAGE plpgsql SET client_min_messages = warning AS $$
BEGIN
    DROP TABLE IF EXISTS one;
    EXECUTE format('CREATE TEMP TABLE one AS SELECT %L::%s AS v', val, type);
    EXECUTE format('CREATE INDEX one_ix ON one USING zonemap (v %s_minmax_ops (bound_bytes = 8))', class);
    SELECT s.min, s.max, min_exact OR max_exact INTO min, max, exact FROM zonemap_stats('one_ix') s;
    EXECUTE format('SELECT (v >= %L::%s AND v <= %L::%2$s) IS NOT FALSE FROM one', min, type, max) INTO encloses;
END $$;
SELECT val, l.* FROM (VALUES
    ('text', 'text', 'abcdefghij'), ('text', 'text', 'abcdef~~~~'), ('text', 'text', 'aéééééé'), ('text', 'text', 'ééééé'),
    ('char(12)', 'bpchar', 'abcdef   x'), ('name', 'name', 'abcdefghij'),
    ('bytea', 'bytea', '\x01020304050607ffff'), ('bytea', 'bytea', '\xffffffffffffffffff'),
    ('bit(66)', 'bit', repeat('01', 33)), ('numeric', 'numeric', '3.14159265358979323846'),
    ('int[]', 'array', '{1,2,3}'), ('int[]', 'array', '{1,NULL,3}'), ('int[]', 'array', '{NULL,NULL,3}'),
    ('int[]', 'array', '[0:1]={1,2}'), ('int[]', 'array', '{{1},{2}}'), ('inet', 'inet', '::1')
) c(type, class, val), pg_temp.limits(type, class, val) l;

-- A partial index is never sealed.
CREATE INDEX t_part ON t USING zonemap (n) WHERE n % 100 = 50;
SELECT min, min_exact, max, max_exact, sealed_share FROM zonemap_stats('t_part');
