-- Searches and inserts that could make the locator do the same work over and over.
-- The work is counted in pages.
\pset tuples_only on
\pset format unaligned
SET jit = off;

-- Checks a query's answer, and says how the scan node found its pages.
CREATE FUNCTION pg_temp.search(query text, OUT found_by text, OUT locator_pages int)
SET enable_seqscan = off SET enable_bitmapscan = off LANGUAGE sql AS $$
    SELECT n->>'Found By', (n->'Locator Pages Read')::int
    FROM plan_nodes(query) n WHERE n ? 'Found By' AND planned(query) IS NOT NULL
$$;

-- A long list on the first key column.  Where the rows are in order, the zones answer it
-- without a lookup for each value.  Where they are not, no leaf is read twice.
CREATE TEMP TABLE listed AS
SELECT g AS in_order, g * 7919 % 20011 AS scattered, repeat('x', 400) AS pad FROM generate_series(1, 20000) g;
CREATE INDEX listed_in_order ON listed USING zonemap (in_order);
CREATE INDEX listed_scattered ON listed USING zonemap (scattered);
VACUUM ANALYZE listed;
SELECT format('%s values in order: by %s, %s pages of the locator', length, found_by, locator_pages)
FROM unnest(ARRAY[10, 2000]) length,
     pg_temp.search(format('SELECT ctid FROM listed WHERE in_order = ANY (%L)',
                           ARRAY(SELECT 2 * g FROM generate_series(1, length) g)));
SELECT format('2000 scattered values: by %s, at most one descent for each leaf: %s',
              found_by, (locator_pages <= leaves * levels)::text)
FROM zonemap_locator('listed_scattered'),
     pg_temp.search(format('SELECT ctid FROM listed WHERE scattered = ANY (%L)',
                           ARRAY(SELECT g * 389 % 2003 * 2 FROM generate_series(1, 2000) g)));

-- Keys that differ only after 248 bytes are all one key to the locator, and its runs fill
-- several leaves.  A list of such keys goes through them once, not once for each.
CREATE TEMP TABLE alike (path text COLLATE "C", pad char(340) DEFAULT '') WITH (fillfactor = 10);
INSERT INTO alike SELECT repeat('/directory', 25) || g FROM generate_series(1, 2500) g;
CREATE INDEX alike_ix ON alike USING zonemap (path);
VACUUM ANALYZE alike;
SELECT format('700 keys that are cut alike: several leaves: %s, at most two descents for each: %s',
              (leaves > 1)::text, (locator_pages BETWEEN 1 AND 2 * leaves * levels)::text)
FROM zonemap_locator('alike_ix'),
     pg_temp.search(format('SELECT ctid FROM alike WHERE path = ANY (%L)',
                           ARRAY(SELECT repeat('/directory', 25) || g FROM generate_series(1, 700) g)));

-- An insert into a full leaf reads heap pages to drop stale runs, and cannot be cancelled
-- meanwhile.  So it stops at about 200, although this leaf names 400 that were emptied.
CREATE TEMP TABLE stale (n int, pad char(220) DEFAULT '') WITH (fillfactor = 10);
INSERT INTO stale SELECT g * 7919 % 10007 FROM generate_series(1, 1200) g;
CREATE INDEX stale_ix ON stale USING zonemap (n) WITH (pages_per_lookup = 1);
DELETE FROM stale;
VACUUM (INDEX_CLEANUP off, TRUNCATE off) stale;
SELECT format('before: %s leaf, %s runs, %s heap pages', leaves, runs, pg_relation_size('stale') / 8192)
FROM zonemap_locator('stale_ix');

-- Inserts rows until one reads many heap pages, and gives their number.
CREATE FUNCTION pg_temp.pages_read_to_trim() RETURNS bigint LANGUAGE plpgsql AS $$
DECLARE
    pages bigint;
BEGIN
    FOR g IN 1201 .. 3000 LOOP
        pages := pg_stat_get_xact_blocks_fetched('stale'::regclass);
        INSERT INTO stale VALUES (g * 7919 % 10007);
        pages := pg_stat_get_xact_blocks_fetched('stale'::regclass) - pages;
        IF pages > 50 THEN
            RETURN pages;
        END IF;
    END LOOP;
    RAISE 'no insert trimmed the leaf';
END $$;
SELECT 'the insert that trims reads 150 to 250 heap pages: ' || (pages BETWEEN 150 AND 250)
FROM pg_temp.pages_read_to_trim() pages;
SELECT format('which is enough: %s leaf', leaves) FROM zonemap_locator('stale_ix');
SELECT zonemap_verify('stale_ix');

-- EXISTS and LIMIT read a page of a key's before they have found all the others.  Those first pages are not read twice.
CREATE TEMP TABLE strewn AS SELECT g AS id, g * 7919 % 211 AS k, ''::char(100) AS pad FROM generate_series(1, 60000) g;
CREATE INDEX ON strewn USING zonemap (k, id);
CREATE TEMP TABLE sought AS SELECT generate_series(201, 220) AS k;
VACUUM ANALYZE strewn, sought;
SELECT format('%s loops, %s heap pages: %s', n->'Actual Loops', n->'Heap Pages Read', q)
FROM unnest(ARRAY[
    'SELECT k FROM sought s WHERE EXISTS (SELECT FROM strewn t WHERE t.k = s.k)',
    'SELECT k FROM sought s WHERE NOT EXISTS (SELECT FROM strewn t WHERE t.k = s.k)',
    'SELECT k FROM strewn WHERE k = 5 LIMIT 1',
    'SELECT id FROM strewn WHERE k = 5 LIMIT 1000']) q, plan_nodes(q) n
WHERE n ? 'Heap Pages Read' AND planned(q) IS NOT NULL;
SET enable_seqscan = off;
SELECT regexp_replace(planned('SELECT id FROM strewn WHERE k = ANY (ARRAY(SELECT generate_series(0, 150))) LIMIT 100000'), ' read.*', '');
RESET enable_seqscan;
DROP TABLE strewn, sought;
