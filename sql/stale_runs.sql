-- Runs whose rows have gone: a search removes those in its way, and VACUUM the rest.
-- The tables are temporary, so that no other session's snapshot keeps their rows.
\pset tuples_only on
\pset format unaligned
SET jit = off;

-- Runs a query once, and gives the heap pages that it read by the locator.
CREATE FUNCTION pg_temp.pages(query text) RETURNS bigint LANGUAGE sql AS $$
    SELECT sum((n->'Heap Pages Read')::int) FROM plan_nodes(query) n WHERE n->>'Found By' = 'locator'
$$;

CREATE FUNCTION pg_temp.roughly(pages bigint) RETURNS text
RETURN CASE WHEN pages <= 20 THEN 'at most 20' WHEN pages > 50 THEN 'over 50' ELSE pages::text END || ' pages';

-- Runs a query twice, and then checks its answer.  Says what it read each time.
CREATE FUNCTION pg_temp.rerun(query text) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    pages constant bigint[] := ARRAY(SELECT pg_temp.pages(query) FROM generate_series(1, 2));
BEGIN
    RETURN format('%s; %s, then %s', regexp_replace(planned(query), ' read.*', ''),
                  pg_temp.roughly(pages[1]), pg_temp.roughly(pages[2]));
END $$;

-- A purge of the oldest rows, and then of the newest.
CREATE TEMP TABLE log (n int, pad char(150) DEFAULT '');
INSERT INTO log SELECT generate_series(1, 30000);
CREATE INDEX log_ix ON log USING zonemap (n);
ANALYZE log;
DELETE FROM log WHERE n <= 4000;
SELECT pg_temp.rerun('SELECT min(n) FROM log');
DELETE FROM log WHERE n <= 8000;
SELECT pg_temp.rerun('SELECT n FROM log WHERE n < 8010');
DELETE FROM log WHERE n > 26000;
SELECT pg_temp.rerun('SELECT n FROM log ORDER BY n DESC LIMIT 10');
SELECT zonemap_verify('log_ix');

-- Rows that may come back keep their runs.
BEGIN;
DELETE FROM log WHERE n <= 12000;
SELECT pg_temp.rerun('SELECT min(n) FROM log');
ROLLBACK;
SELECT min(n) FROM log;

-- So do rows that an open cursor can still see.
BEGIN;
DECLARE older CURSOR FOR SELECT n FROM log ORDER BY n LIMIT 2;
DELETE FROM log WHERE n <= 12000;
SELECT pg_temp.rerun('SELECT min(n) FROM log');
FETCH ALL older;
COMMIT;

-- A key that has been trimmed away can return.
INSERT INTO log VALUES (77);
SELECT min(n) FROM log;
SELECT zonemap_verify('log_ix');

-- A purge where the keys are in no order, so that each page keeps most of its rows.
CREATE TEMP TABLE untidy (n int, pad char(150) DEFAULT '');
INSERT INTO untidy SELECT g * 7919 % 20011 FROM generate_series(1, 20000) g;
CREATE INDEX untidy_ix ON untidy USING zonemap (n);
ANALYZE untidy;
DELETE FROM untidy WHERE n <= 300;
SELECT pg_temp.rerun('SELECT n FROM untidy ORDER BY n LIMIT 5');
SELECT zonemap_verify('untidy_ix');

-- One job to a transaction.  PostgreSQL itself stops pruning a page once a tenth of it is free.
CREATE TEMP TABLE queue (due int, pad char(150) DEFAULT '');
INSERT INTO queue SELECT generate_series(1, 6000);
CREATE INDEX queue_ix ON queue USING zonemap (due);
ANALYZE queue;
DO $$
BEGIN
    FOR job IN 1 .. 3000 LOOP
        DELETE FROM queue WHERE ctid = (SELECT ctid FROM queue ORDER BY due LIMIT 1 FOR UPDATE SKIP LOCKED);
        COMMIT;
    END LOOP;
END $$;
SELECT pg_temp.rerun('SELECT due FROM queue ORDER BY due LIMIT 1');
SELECT zonemap_verify('queue_ix');

-- Writers trim the runs of a page on which some rows are older than the column, and keep the run of their default.
CREATE TEMP TABLE accounts (id int) WITH (fillfactor = 40);
INSERT INTO accounts SELECT generate_series(1, 2000);
ALTER TABLE accounts ADD score bigint DEFAULT 7, ADD rank text;
CREATE INDEX accounts_ix ON accounts USING zonemap (score, rank);
DO $$
BEGIN
    FOR turn IN 1 .. 100 LOOP
        UPDATE accounts SET score = hashint8extended(id, turn) WHERE id % 20 <> 0;
        COMMIT;
    END LOOP;
END $$;
SELECT format('under a sixth of the versions have runs: %s', (runs < 190000 / 6)::text) FROM zonemap_locator('accounts_ix');
SELECT zonemap_verify('accounts_ix');

-- A job queue.  A finished job stays in the table, on its page, and leaves the partial index.
CREATE TEMP TABLE jobs (id int, priority int, done bool DEFAULT false, pad char(150) DEFAULT '') WITH (fillfactor = 70);
INSERT INTO jobs SELECT g, g % 5 FROM generate_series(1, 15000) g;
CREATE INDEX jobs_ix ON jobs USING zonemap (priority, id) WHERE NOT done;
ANALYZE jobs;
\set next_job 'SELECT id FROM jobs WHERE NOT done ORDER BY priority, id LIMIT 1'
DO $$
BEGIN
    FOR batch IN 1 .. 200 LOOP
        UPDATE jobs SET done = true WHERE ctid = ANY (ARRAY(
            SELECT ctid FROM jobs WHERE NOT done ORDER BY priority, id LIMIT 5 FOR UPDATE SKIP LOCKED));
        COMMIT;
    END LOOP;
END $$;
SELECT format('%s jobs done, up to %s, on over 150 pages: %s', count(*), max(id),
              (count(DISTINCT (ctid::text::point)[0]) > 150)::text)
FROM jobs WHERE done;
SELECT pg_temp.rerun(:'next_job');

-- Many jobs end at once.
UPDATE jobs SET done = true WHERE priority = 0 AND id <= 10000;
SELECT pg_temp.rerun(:'next_job');
SELECT zonemap_verify('jobs_ix');

-- A job that is put back is the next again.
UPDATE jobs SET done = false WHERE id = 500;
:next_job;
SELECT zonemap_verify('jobs_ix');

-- On a table of over 2,048 pages, most VACUUMs trim only the runs of pages that have been left
-- much emptier, and every eighth trims all that it reads.  Here each key has a run of its own, for two or three rows.
CREATE TEMP TABLE large (place int, n int, pad char(40) DEFAULT '') WITH (fillfactor = 10);
INSERT INTO large SELECT g, (g / 9 * 5 + Least(g % 9 / 2, 3)) * 7919 % 30011 FROM generate_series(0, 20999) g;
CREATE INDEX large_ix ON large USING zonemap (n) WITH (pages_per_lookup = 1, pages_per_zone = 8);
VACUUM large;
CREATE VIEW pg_temp.stale AS SELECT runs - (SELECT count(DISTINCT n + 0) FROM large) AS runs FROM zonemap_locator('large_ix');
SELECT format('%s pages, %s stale runs', pg_relation_size('large') / 8192, runs) FROM stale;

DELETE FROM large WHERE place < 500;
VACUUM (INDEX_CLEANUP on) large;
SELECT format('VACUUM 2, after pages were emptied: %s stale runs', runs) FROM stale;

-- Before each of these, the same 100 zones lose a key, each time from another page of nine rows.
SELECT format('DELETE FROM large WHERE place %% 72 - 9 * %s IN (0, 1) AND place / 7200 = 1', nth - 3),
       'VACUUM (INDEX_CLEANUP on) large',
       format($$SELECT format('VACUUM %s: %%s stale runs', runs) FROM stale$$, nth)
FROM generate_series(3, 8) nth \gexec
SELECT zonemap_verify('large_ix');

-- A run of one row names it.  Every VACUUM drops those of dead rows, even in zones that are not all-visible.
CREATE TEMP TABLE people (id int, email text, visits int DEFAULT 0, pad char(100) DEFAULT '') WITH (fillfactor = 70);
INSERT INTO people SELECT g, 'User' || g FROM generate_series(1, 5000) g;
CREATE FUNCTION pg_temp.counted(email text) RETURNS text IMMUTABLE LANGUAGE plpgsql AS $$
BEGIN
    PERFORM set_config('regress.calls', (current_setting('regress.calls')::int + 1)::text, false);
    RETURN lower(email);
END $$;
SET regress.calls = 0;
CREATE INDEX people_ix ON people USING zonemap (pg_temp.counted(email));
ANALYZE people;
CREATE FUNCTION pg_temp.lookup(email text) RETURNS text LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    query constant text := format('SELECT id FROM people WHERE pg_temp.counted(email) = %L', email);
    outcome constant text := regexp_replace(planned(query), ' read.*', '');
BEGIN
    PERFORM set_config('regress.calls', '0', false);
    EXECUTE query;
    RETURN format('%s: %s; %s evaluated', email, outcome, current_setting('regress.calls'));
END $$;
DELETE FROM people WHERE id % 5 = 0;
VACUUM (INDEX_CLEANUP on) people;
SELECT format('%s runs', runs) FROM zonemap_locator('people_ix');

-- A search evaluates the key of that row alone: after updates, and when its line pointer has had another row.
UPDATE people SET email = 'Moved' || id WHERE id % 100 = 1;
UPDATE people SET email = 'Again' || id WHERE id % 100 = 1;
INSERT INTO people SELECT g, 'User' || g FROM generate_series(5001, 6000) g;
SELECT pg_temp.lookup(email) FROM unnest('{user2342, again2301, user5555}'::text[]) email;
SET enable_indexscan = off;
SELECT pg_temp.lookup('again2301');
RESET enable_indexscan;
SELECT regexp_replace(pg_temp.lookup(email), ';.*', '') FROM unnest('{user2340, user2301, moved2301}'::text[]) email;
SELECT zonemap_verify('people_ix');

-- With no VACUUM, writers drop the runs of pruned rows, although they cannot evaluate the key.
ALTER TABLE people SET (fillfactor = 100);
TRUNCATE people;
DO $$
BEGIN
    FOR turn IN 1 .. 40 LOOP
        DELETE FROM people WHERE id <= 2000;
        INSERT INTO people SELECT g, md5(g || ' ' || turn) FROM generate_series(1, 2000) g;
        COMMIT;
    END LOOP;
END $$;
SELECT format('under a third of the rows that came and went have runs: %s', (runs < 80000 / 3)::text) FROM zonemap_locator('people_ix');
SELECT zonemap_verify('people_ix');
