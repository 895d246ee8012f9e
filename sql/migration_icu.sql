-- Which B-trees the migration merges and keeps, the steps that it writes, and the way back.
-- test/t/360_migration.pl has keys, failures, concurrent writes and pg_stat_statements.
CREATE SCHEMA moving;
SET search_path = moving, public;
SET client_min_messages = warning;
\pset format unaligned
\pset tuples_only on

-- The steps, without what differs between runs and majors.
CREATE FUNCTION steps(t regclass, back bool DEFAULT false) RETURNS SETOF text LANGUAGE sql AS $$
    SELECT regexp_replace(regexp_replace(concat_ws(E'\n    -- ', step || ' ' || coalesce(statement, '(none)'), reason),
                                         '(?<=replaced_)\d+|\d+ (kB|MB)', 'N', 'g'),
                          '::pg_catalog.regclass(\[\])?| Before PostgreSQL 16[^.]*\.', '', 'g')
    FROM zonemap_migration(t, back) ORDER BY step
$$;
CREATE VIEW indexes AS
SELECT pg_get_indexdef(indexrelid) || CASE WHEN indisvalid THEN '' ELSE ' INVALID' END COLLATE "C" AS definition
FROM pg_index JOIN pg_class c ON c.oid = indexrelid WHERE relnamespace = 'moving'::regnamespace ORDER BY 1;
\set forth '\\set ECHO none \\\\ SELECT statement FROM zonemap_migration(:''t'') ORDER BY step \\gexec \\set ECHO all'
\set back '\\set ECHO none \\\\ SELECT statement FROM zonemap_migration(:''t'', back => true) ORDER BY step \\gexec \\set ECHO all'

-- An account has 30 rows, and a site a thousand, each on a page of its own.
CREATE COLLATION english (provider = icu, locale = 'en');
CREATE TABLE visits (id int PRIMARY KEY, at timestamptz, account int, site int, path text, browser text, cents int,
                     name text COLLATE english, due timestamptz, doc json) WITH (fillfactor = 40, autovacuum_enabled = off);
INSERT INTO visits
SELECT n, timestamptz '2026-01-01 00:00+00' + n * interval '1 min', n * 7 % 1000, n % 30, '/' || n % 97, 'b' || n % 5, n % 100,
       md5(n::text), timestamptz '2026-01-01 00:00+00' + hashint4(n) * interval '1 ms', '{}'
FROM generate_series(1, 30000) n;
CREATE INDEX by_account ON visits (account);
CREATE INDEX by_path ON visits (account, at, path);
CREATE INDEX by_browser ON visits (account, at, browser DESC) INCLUDE (cents);
CREATE INDEX by_site ON visits (site);
CREATE INDEX by_site_name ON visits (site, name);
CREATE INDEX by_site_path ON visits (site, at, path);
CREATE INDEX by_name ON visits (name);
CREATE INDEX by_due ON visits (due);
CREATE INDEX by_prefix ON visits (lower(name) text_pattern_ops) WHERE cents > 9;
CREATE INDEX summary ON visits USING brin (at);
VACUUM ANALYZE visits;
CREATE TEMP TABLE original AS TABLE indexes;
SELECT pg_indexes_size('visits') AS bytes \gset

-- The advice names the losses for which the migration keeps a B-tree.
SELECT index_name, advice FROM zonemap_advise_indexes('visits') WHERE index_name::text ~ 'site|name|due';
SELECT steps('visits');
\set t visits
:forth
TABLE indexes;
SELECT pg_indexes_size('visits') < :bytes AS is_smaller;
SELECT count(zonemap_verify(index_name)) FROM zonemap_health WHERE table_name = 'visits'::regclass;
SELECT planned('SELECT browser, sum(cents) FROM visits GROUP BY 1') ~ 'Zonemap Aggregate' AS totals_are_stored;

-- A second run has nothing to do.
SELECT count(statement) FROM zonemap_migration('visits');

-- The way back restores each B-tree, even after columns are renamed and the zonemap is rebuilt.
ALTER TABLE visits RENAME path TO url;
REINDEX INDEX CONCURRENTLY visits_account_at_zonemap;
SELECT steps('visits', back => true);
:back
ALTER TABLE visits RENAME url TO path;
SELECT count(*) AS differences FROM indexes FULL JOIN original USING (definition) WHERE indexes IS NULL OR original IS NULL;
SELECT count(*) FROM zonemap_migration('visits', back => true);
DROP TABLE visits;

-- A zonemap that the table has is used, and keeps its comment.  One with no locator is not.
CREATE TABLE log AS SELECT n, -n AS m, n % 7 AS kind FROM generate_series(1, 20000) n;
CREATE INDEX log_n ON log (n);
CREATE INDEX log_m ON log (m);
CREATE INDEX mine ON log USING zonemap (n, m) INCLUDE (kind) WITH (pages_per_zone = 8);
CREATE INDEX log_m_zonemap ON log USING zonemap (m) WITH (locator = off);
COMMENT ON INDEX mine IS 'It''s $$mine$$.';
\set t log
:forth
TABLE indexes;
SELECT obj_description('mine'::regclass);
:back
TABLE indexes;
DROP TABLE log;

-- Zonemaps that no migration made, with columns that a B-tree cannot have, and records that make no sense.
CREATE TABLE made (n int, word text, spot point, scores int[]);
CREATE INDEX like_brin ON made USING zonemap (n int4_minmax_multi_ops, word text_bloom_ops) WITH (pages_per_range = 4);
CREATE INDEX mixed ON made USING zonemap (word COLLATE "C" DESC, list_sum(scores), spot, (n + 1)) INCLUDE (n);
CREATE INDEX spatial ON made USING zonemap (spot) WITH (locator = off);
COMMENT ON INDEX like_brin IS 'Replaces B-trees: a, 3:0, b, 1:9, c, 1/2:0, d, 1, e, 1:0;DROP, "", 1:0, f, 0:0, g, 1:0/';
COMMENT ON INDEX mixed IS 'Replaces B-trees: "open, 1:0';
\set t made
:back
TABLE indexes;
DROP TABLE made;

-- Keys that the locator cannot tell apart.
CREATE TABLE urls AS SELECT repeat('x', 250) || md5(n::text) COLLATE "C" AS url FROM generate_series(1, 3000) n;
CREATE INDEX ON urls (url);
SELECT reason ~ 'share their first 248 bytes' FROM zonemap_migration('urls');
DROP TABLE urls;

-- Partitions on two levels, with columns in another order, a foreign one, and one with an index of its own.
CREATE TABLE sales (day int, n int, cents int) PARTITION BY RANGE (day);
CREATE TABLE early PARTITION OF sales FOR VALUES FROM (0) TO (10);
CREATE TABLE late PARTITION OF sales FOR VALUES FROM (10) TO (30) PARTITION BY RANGE (day);
CREATE TABLE late_1 PARTITION OF late FOR VALUES FROM (10) TO (20);
CREATE TABLE late_2 (cents int, gone int, n int, day int);
ALTER TABLE late_2 DROP gone;
ALTER TABLE late ATTACH PARTITION late_2 DEFAULT;
CREATE FOREIGN DATA WRAPPER moving_nowhere;
CREATE SERVER moving_far FOREIGN DATA WRAPPER moving_nowhere;
CREATE FOREIGN TABLE distant PARTITION OF sales FOR VALUES FROM (30) TO (40) SERVER moving_far;
INSERT INTO early SELECT n / 2000, n, n % 10 FROM generate_series(0, 19999) n;
INSERT INTO late SELECT n / 2000, n, n % 10 FROM generate_series(20000, 59999) n;
CREATE INDEX ON sales (n);
CREATE INDEX own ON late_2 ((-n));
SELECT steps('sales');
SELECT steps('early');
DROP FOREIGN DATA WRAPPER moving_nowhere CASCADE;
TRUNCATE original;
INSERT INTO original TABLE indexes;
\set t sales
:forth
TABLE indexes;
SELECT count(*) AS attached FROM pg_partition_tree('sales_n_zonemap');
:back
SELECT count(*) AS differences FROM indexes FULL JOIN original USING (definition) WHERE indexes IS NULL OR original IS NULL;
DROP TABLE sales;

-- Names that need quotes, that are cut between characters, and that are then the same.
\set t '"It''s a ""table"", $$ ééééééééééééééééééééé"'
CREATE TABLE :t AS SELECT n AS "select, ééééééééééééééééééééé 1", -n AS "select, ééééééééééééééééééééé 2" FROM generate_series(1, 20000) n;
CREATE INDEX "One, ""two"" \ $$" ON :t ("select, ééééééééééééééééééééé 1");
CREATE INDEX "Replaces B-trees: " ON :t ("select, ééééééééééééééééééééé 2");
TRUNCATE original;
INSERT INTO original TABLE indexes;
:forth
SELECT index_name, octet_length(relname) <= 63 FROM zonemap_health JOIN pg_class c ON c.oid = index_name
WHERE table_name = :'t'::regclass ORDER BY relname;
:back
SELECT count(*) AS differences FROM indexes FULL JOIN original USING (definition) WHERE indexes IS NULL OR original IS NULL;

-- A step does not take another table's index for the one that it needs.
CREATE TABLE other (n int);
SELECT error_of($$CALL zonemap_migration_step('other', '{"\"Replaces B-trees: \""}', 'DROP TABLE moving.other')$$) ~ '^55000 ',
       to_regclass('other');
SELECT error_of($$CALL zonemap_migration_step('other', NULL, 'DROP TABLE moving.other')$$);
SELECT error_of($$SELECT zonemap_migration('indexes')$$);
SELECT error_of('SELECT zonemap_migration(1)');
SELECT count(*) FROM zonemap_migration('other');

-- A comment is no more than a hint: here it names a key that can have no order.
CREATE TABLE noted (a int, j json[]);
CREATE INDEX noted_map ON noted USING zonemap (a) INCLUDE (j);
COMMENT ON INDEX noted_map IS 'Replaces B-trees: x, 2:0';
SELECT steps('noted', true);

-- Steps that were written earlier do not drop an index that has since become valid, nor give a key to an index that is not unique.
CREATE TABLE keyed (n int, EXCLUDE USING zonemap_unique (n WITH =));
CREATE INDEX late ON keyed USING zonemap ((1 / n));
UPDATE pg_index SET indisvalid = false WHERE indexrelid = 'late'::regclass;
CREATE TABLE saved AS SELECT * FROM zonemap_migration('keyed', true) WHERE statement ~ '^CALL';
REINDEX INDEX late;
CREATE INDEX keyed_n_key ON keyed (n);
SELECT error_of(statement) FROM saved ORDER BY step;

-- An operator that another role put on the session's search_path does not get into the new index.
CREATE TYPE mood AS ENUM ('calm', 'cross');
CREATE TABLE moods AS SELECT n, 'calm'::mood AS m FROM generate_series(1, 20000) n;
CREATE INDEX ON moods (n) WHERE m = 'calm';
ANALYZE moods;
CREATE FUNCTION planted(mood, mood) RETURNS bool IMMUTABLE RETURN false;
CREATE OPERATOR = (LEFTARG = mood, RIGHTARG = mood, FUNCTION = planted);
\set t moods
:forth
DROP OPERATOR = (mood, mood);
SELECT definition, current_setting('search_path') FROM indexes WHERE definition ~ 'moods';

DROP SCHEMA moving CASCADE;
