-- The Zonemap Scan node, with the planner's default settings.
SET TimeZone = 'UTC';

CREATE FUNCTION id_of(n int) RETURNS uuid IMMUTABLE LANGUAGE sql
    RETURN (lpad(to_hex(2147463648::bigint + n), 8, '0') || left(md5(n::text), 24))::uuid;
CREATE TEMP TABLE events (id uuid, ts timestamptz, amount bigint, n int, note text);
CREATE INDEX events_ix ON events USING zonemap (id, ts, amount);
INSERT INTO events
SELECT id_of(n), '2026-01-01'::timestamptz + n * interval '1 min', nullif(n * 7919 % 1000, 0), n, md5(n::text)
FROM generate_series(1, 40000) n;
ANALYZE events;

EXPLAIN (COSTS OFF) SELECT * FROM events WHERE id = id_of(7) AND note <> '';
SELECT planned('SELECT * FROM events WHERE id = id_of(20000)');
SELECT planned('SELECT * FROM events WHERE id BETWEEN id_of(19900) AND id_of(20100)');
SELECT planned('SELECT * FROM events WHERE id IN (id_of(39000), id_of(5), id_of(6), id_of(-1))');
SELECT planned('SELECT * FROM events WHERE id = ANY (ARRAY(SELECT id_of(n * 4000) FROM generate_series(1, 9) n))');
SELECT planned($$SELECT * FROM events WHERE ts >= '2026-01-05' AND ts < '2026-01-06' AND amount < 10 AND n % 2 = 0$$);
SELECT planned($$SELECT tableoid, ctid, xmin, events FROM events WHERE ts = '2026-01-05'$$);
SELECT planned($$SELECT n FROM events WHERE ts < now() - (now() - '2026-01-02')$$);
SELECT planned($$SELECT n FROM events WHERE ts < '2026-01-02' AND n IN (SELECT e.n * 2 FROM (VALUES (1), (events.n / 2)) e(n))$$);
SELECT planned($$SELECT (SELECT n FROM events WHERE id = id_of(g)) FROM generate_series(1, 40000, 10000) g$$);
SELECT conditions('events', 'id = (SELECT NULL::uuid)', 'id > id_of(9) AND id < id_of(9)',
                  'id < id_of(9) OR ts > ''2026-01-28 18:00''', 'id < id_of(9) OR n = 20000',
                  'amount IS NULL AND id < id_of(3000)', 'id = id_of((random() * 0)::int + 1) AND ts < ''2026-01-02''');

-- Prepared statements settle on a generic plan, with no VACUUM yet.
PREPARE by_id(uuid) AS SELECT n FROM events WHERE id = $1;
SELECT format('EXECUTE by_id(id_of(%s))', n * 5000) FROM generate_series(1, 7) n \gexec
SELECT generic_plans, custom_plans FROM pg_prepared_statements WHERE name = 'by_id';
EXPLAIN (COSTS OFF) EXECUTE by_id(NULL);
EXECUTE by_id(NULL);

-- The cached plan outlives the index's storage, and then the index.
ALTER INDEX events_ix SET (pages_per_zone = 2);
EXECUTE by_id(id_of(11));
REINDEX INDEX events_ix;
EXECUTE by_id(id_of(12));
BEGIN;
DROP INDEX events_ix;
EXECUTE by_id(id_of(13));
ROLLBACK;

SET zonemap.enable = off;
SELECT planned('SELECT * FROM events WHERE id = id_of(20000)');
RESET zonemap.enable;

-- UPDATE, DELETE, FOR UPDATE and cursors.
EXPLAIN (COSTS OFF) UPDATE events SET amount = -1 WHERE id = id_of(100);
UPDATE events SET amount = -1 WHERE id = id_of(100) RETURNING n;
UPDATE events SET ts = ts + interval '1 min' WHERE ts BETWEEN '2026-01-03' AND '2026-01-03 00:02' RETURNING n;
EXPLAIN (COSTS OFF) DELETE FROM events WHERE id = id_of(101);
DELETE FROM events WHERE id = id_of(101) RETURNING n;
SELECT planned('SELECT n, amount FROM events WHERE id BETWEEN id_of(99) AND id_of(102) FOR UPDATE');
SELECT planned('SELECT n FROM events WHERE amount = -1');
BEGIN;
EXPLAIN (COSTS OFF) DECLARE c CURSOR FOR SELECT n FROM events WHERE id BETWEEN id_of(200) AND id_of(202);
DECLARE c CURSOR FOR SELECT n FROM events WHERE id BETWEEN id_of(200) AND id_of(202);
FETCH 2 FROM c;
UPDATE events SET note = 'current' WHERE CURRENT OF c RETURNING n;
FETCH 2 FROM c;
DECLARE s SCROLL CURSOR FOR SELECT n FROM events WHERE id BETWEEN id_of(300) AND id_of(302);
FETCH LAST FROM s;
FETCH PRIOR FROM s;
COMMIT;
SELECT zonemap_verify('events_ix');

-- Old rows lack an added column, and dead ones hold another type in its place.
CREATE TEMP TABLE altered (gone text, n int);
INSERT INTO altered SELECT repeat('x', g % 7), g FROM generate_series(1, 3000) g;
ALTER TABLE altered DROP COLUMN gone, ADD COLUMN level int DEFAULT 3;
BEGIN;
ALTER TABLE altered ADD COLUMN trial int2;
INSERT INTO altered SELECT g, 1, -4 FROM generate_series(1, 20) g;
ROLLBACK;
ALTER TABLE altered ADD COLUMN tag text COLLATE "C" DEFAULT 'old', ADD COLUMN id uuid;
INSERT INTO altered SELECT g, nullif(g % 3, 0), 'new', id_of(g) FROM generate_series(3001, 4000) g;
CREATE INDEX ON altered USING zonemap (level, tag, id);
SELECT conditions('altered', 'level = 3', 'level IS NULL', 'tag = ''old''', 'tag = ''new''',
                  'id IS NULL', 'id = id_of(3002)', 'level = 1 AND tag IS NOT NULL');

-- All 32 columns, past the first byte of the NULL bitmap.
\set ECHO none
SELECT format('CREATE TEMP TABLE wide (%s)', string_agg(format('c%s int', c), ', ')),
       format('INSERT INTO wide SELECT %s FROM generate_series(1, 2000) g',
              string_agg(format('CASE WHEN g %% 41 <> %1$s THEN g + %1$s END', c), ', ')),
       format('CREATE INDEX wide_ix ON wide USING zonemap (%s)', string_agg('c' || c, ', '))
FROM generate_series(1, 32) c \gexec
\set ECHO all
SELECT conditions('wide', 'c32 = 1000', 'c9 > 1900 AND c20 IS NULL', 'c1 < 10 OR c31 > 2020');
SELECT zonemap_verify('wide_ix');
