-- The functions take a partitioned index, and answer for all its partitions.
CREATE COLLATION pg_temp.german (provider = icu, locale = 'de');
CREATE TEMP TABLE whole (part int, n int, word text COLLATE pg_temp.german, list int[]) PARTITION BY RANGE (part);
CREATE INDEX whole_map ON whole USING zonemap (n, word, list);
SELECT zonemap_verify('whole_map'), zonemap_refresh('whole_map'), (SELECT count(*) FROM zonemap_collations('whole_map')) AS versions;
SELECT * FROM zonemap_stats('whole_map');

-- One partition has its columns in another order and other options, and one has partitions of its own.
CREATE TEMP TABLE first_part (list int[], word text COLLATE pg_temp.german, n int, part int);
CREATE INDEX first_map ON first_part USING zonemap (n, word, list array_minmax_ops (bound_bytes = 200));
ALTER TABLE whole ATTACH PARTITION first_part FOR VALUES FROM (0) TO (1);
CREATE TEMP TABLE others PARTITION OF whole FOR VALUES FROM (1) TO (9) PARTITION BY LIST (part);
CREATE TEMP TABLE second_part PARTITION OF others FOR VALUES IN (1);
CREATE TEMP TABLE third_part PARTITION OF others FOR VALUES IN (2);
CREATE TEMP TABLE empty_part PARTITION OF others DEFAULT;
INSERT INTO whole SELECT n / 20000, nullif(n, n / 1000 * 1000), ('{b, Z, ä}'::text[])[n / 20000 + 1], ARRAY[-n, 1]
FROM generate_series(0, 59999) n;
VACUUM (INDEX_CLEANUP off) whole;
SELECT zonemap_refresh('whole_map') = (SELECT count(*) FROM zonemap_health, zonemap_zones(index_name)
                                       WHERE table_name::text LIKE '%\_part' AND state = 'sealed') AS sealed_all;
SELECT zonemap_verify('whole_map');
SELECT column_name, min, min_exact, max, max_exact, nulls, nulls_exact, sealed_share FROM zonemap_stats('whole_map');
SELECT min(n), max(n), count(*) - count(n) AS nulls, min(word), max(word), min(list), max(list) FROM whole;
SELECT version_id, running, zones_unusable,
       zones_current = (SELECT sum(c.zones_current) FROM zonemap_health, zonemap_collations(index_name) c
                        WHERE table_name::text LIKE '%\_part') AS adds_up
FROM zonemap_collations('whole_map');
DELETE FROM whole WHERE n = 59999;
SELECT max, max_exact FROM zonemap_stats('whole_map') WHERE column_name = 'n';

SELECT error_of($$SELECT zonemap_zones('whole_map')$$);
SELECT column_name, pruning, statement FROM zonemap_advise('whole') WHERE column_name = 'n';

-- As in a query, the rights on the table that is named are enough, and are needed.
CREATE ROLE regress_zonemap_reader;
GRANT SELECT ON first_part, others TO regress_zonemap_reader;
SET ROLE regress_zonemap_reader;
SELECT error_of(format('SELECT %s(%L)', f, 'whole_map')) FROM unnest('{zonemap_stats, zonemap_refresh}'::text[]) f;
SELECT max FROM zonemap_stats('others_n_word_list_idx') WHERE column_name = 'n';
RESET ROLE;
DROP TABLE whole;
DROP ROLE regress_zonemap_reader;

-- Statistics that left out a foreign partition's rows would be wrong.
CREATE FOREIGN DATA WRAPPER nowhere;
CREATE SERVER far FOREIGN DATA WRAPPER nowhere;
CREATE TABLE spread (n int) PARTITION BY LIST (n);
CREATE TABLE near PARTITION OF spread FOR VALUES IN (1);
CREATE FOREIGN TABLE distant PARTITION OF spread FOR VALUES IN (2) SERVER far;
CREATE INDEX spread_map ON spread USING zonemap (n);
SELECT error_of($$SELECT zonemap_stats('spread_map')$$), zonemap_verify('spread_map'), (SELECT pruning FROM zonemap_advise('spread'));
DROP TABLE spread;
DROP FOREIGN DATA WRAPPER nowhere CASCADE;
