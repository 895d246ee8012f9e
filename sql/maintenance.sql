-- Widening, narrowing and sealing.

CREATE TEMP TABLE m (n int, v int, memo int) WITH (fillfactor = 50);
CREATE INDEX m_ix ON m USING zonemap (n, v);
SELECT states('m_ix') AS states_with_no_rows;
INSERT INTO m SELECT g, CASE WHEN g > 400 THEN g END, 0 FROM generate_series(1, 1200) g;
SELECT * FROM zonemap_zones('m_ix');

-- Nothing is sealed before the pages are all-visible.
SELECT zonemap_refresh('m_ix') AS zones_refreshed;
VACUUM (INDEX_CLEANUP off) m;
SELECT zonemap_refresh('m_ix') AS zones_refreshed;
SELECT zonemap_refresh('m_ix') AS zones_refreshed;
SELECT * FROM zonemap_zones('m_ix');
SELECT conditions('m', 'v IS NULL', 'v IS NOT NULL', 'v < 500');

-- An update widens at once, and unseals even if no bound moves.
UPDATE m SET v = -5 WHERE n = 1000;
UPDATE m SET v = v + 1 WHERE n = 500;
SELECT zone, state, fields->'v'->'min' AS min_v FROM zonemap_zones('m_ix');
SELECT conditions('m', 'v < 0');
DELETE FROM m WHERE v < 0 OR n < 100;
VACUUM m;
SELECT zone, state, rows, fields->'n'->'min' AS min_n, fields->'v'->'min' AS min_v FROM zonemap_zones('m_ix');

-- VACUUM truncates the heap, and new rows come to the same blocks.
DELETE FROM m WHERE n > 400;
VACUUM m;
SELECT conditions('m', 'n > 0', 'n > 400'), states('m_ix');
INSERT INTO m SELECT g, g, 0 FROM generate_series(5001, 6000) g;
SELECT conditions('m', 'n BETWEEN 500 AND 1200', 'n > 5900'), zonemap_verify('m_ix');

-- Updates of an indexed column stay HOT where the server allows it.  One with assertions does not.
BEGIN;
SELECT pg_stat_get_xact_tuples_hot_updated('m'::regclass) AS before \gset
UPDATE m SET v = 99999 WHERE n = 5500;
SELECT pg_stat_get_xact_tuples_hot_updated('m'::regclass) - :before =
       (current_setting('server_version_num')::int >= 160000)::int
       OR current_setting('debug_assertions')::boolean AS hot_from_16_on;
COMMIT;
SELECT conditions('m', 'v = 99999');

-- A tree of several levels: wide entries, and a zone for each page.
\set ECHO none
SELECT format('CREATE TEMP TABLE deep (%s) WITH (fillfactor = 10)', string_agg(format('u%s uuid', c), ', ')),
       format('CREATE INDEX deep_ix ON deep USING zonemap (%s) WITH (pages_per_zone = 1)', string_agg('u' || c, ', '))
FROM generate_series(1, 32) c \gexec
\set ECHO all
INSERT INTO deep (u1) SELECT lpad(to_hex(g), 32, '0')::uuid FROM generate_series(1, 6000) g;
CREATE FUNCTION pg_temp.check_deep() RETURNS SETOF text LANGUAGE sql AS $$
    SELECT zonemap_verify('deep_ix');
    SELECT conditions('deep', format('u1 = %L', lpad(to_hex(3000), 32, '0')),
                      format('u1 > %L', lpad(to_hex(5990), 32, '0')), 'u32 IS NOT NULL')
    UNION ALL SELECT states('deep_ix')
$$;
SELECT pg_temp.check_deep();
VACUUM deep;
UPDATE deep SET u32 = u1 WHERE u1 = lpad('7', 32, '0')::uuid;
DELETE FROM deep WHERE u1 BETWEEN lpad(to_hex(1000), 32, '0')::uuid AND lpad(to_hex(4000), 32, '0')::uuid;
VACUUM deep;
SELECT pg_temp.check_deep();
REINDEX INDEX deep_ix;
SELECT pg_temp.check_deep();

-- The rebuilt tree has no pages over the empty zones until rows come there.
INSERT INTO deep (u1) SELECT lpad(to_hex(3000), 32, '0')::uuid FROM generate_series(1, 1500);
SELECT zonemap_verify('deep_ix'),
       by_node(format('SELECT u1 FROM deep WHERE u1 = %L', lpad(to_hex(3000), 32, '0'))) ~ '^1500 rows; Zonemap' AS node_finds_1500_rows;

-- A backend remembers the leaf of its last insert, but not across a rebuild.
CREATE TEMP TABLE recalled (n int) WITH (fillfactor = 10);
CREATE INDEX recalled_ix ON recalled USING zonemap (n) WITH (pages_per_zone = 1, locator = off);
INSERT INTO recalled SELECT generate_series(1, 6000);
CREATE FUNCTION pg_temp.pages_for_insert() RETURNS int LANGUAGE plpgsql AS $$
DECLARE
    before int8 := pg_stat_get_xact_blocks_fetched('recalled_ix'::regclass);
    pages int;
BEGIN
    INSERT INTO recalled VALUES (-1);
    pages := pg_stat_get_xact_blocks_fetched('recalled_ix'::regclass) - before;
    PERFORM zonemap_verify('recalled_ix');
    RETURN pages;
END $$;
SELECT pg_temp.pages_for_insert();
BEGIN;
ALTER INDEX recalled_ix SET (pages_per_zone = 2);
REINDEX INDEX recalled_ix;
SELECT pg_temp.pages_for_insert() > 1 AS descends, pg_temp.pages_for_insert() AS pages_for_next_insert;
TRUNCATE recalled;
SELECT pg_temp.pages_for_insert() > 1 AS descends;
ROLLBACK;
SELECT pg_temp.pages_for_insert() > 1 AS descends, by_node('SELECT n FROM recalled WHERE n < 0');
