-- A table of 300 keys for writers to fight over, and two records to judge it by.
-- The psql variables are key_type; key_of_n, which makes a key of the number n; indexed, which is k or an
-- expression that equals it; and behind_btree, which says whether a B-tree key comes before ours.
SET client_min_messages = warning;
DROP SCHEMA IF EXISTS hot CASCADE;
CREATE SCHEMA hot;

CREATE FUNCTION hot.key(n int) RETURNS :key_type IMMUTABLE RETURN :key_of_n;

-- The planner inlines this, so a search by it can use the index.
CREATE FUNCTION hot.indexed(k :key_type) RETURNS :key_type IMMUTABLE RETURN :indexed;

-- An update of hits can be HOT, and one of version cannot. The padding spreads the rows over pages.
CREATE TABLE hot.counters (
    k       :key_type NOT NULL,
    hits    bigint NOT NULL DEFAULT 1,
    version int NOT NULL DEFAULT 0,
    side    text NOT NULL DEFAULT (random() < 0.5)::text,
    padding text DEFAULT repeat('x', 400)
);

-- This index comes first, so some rows linger in the heap before their key is checked.
CREATE FUNCTION hot.linger(version int) RETURNS int LANGUAGE plpgsql IMMUTABLE AS $$
BEGIN
    IF random() < 0.1 THEN
        PERFORM pg_sleep(0.001);
    END IF;
    RETURN version;
END $$;
CREATE INDEX ON hot.counters (hot.linger(version));

-- Half of a key's rivals wait here, with their rows in the heap, and the others get as far as our index.
\if :behind_btree
CREATE UNIQUE INDEX ON hot.counters (k, side);
\endif

SELECT current_setting('server_version_num')::int >= 180000 AS has_unique \gset
\if :has_unique
CREATE UNIQUE INDEX counters_key ON hot.counters USING zonemap_unique (:indexed) INCLUDE (version);

CREATE PROCEDURE hot.upsert(wanted :key_type, bump int) LANGUAGE sql AS $$
    INSERT INTO hot.counters AS c VALUES (wanted)
    ON CONFLICT (hot.indexed(k)) DO UPDATE SET hits = c.hits + 1, version = c.version + bump
$$;
\else
ALTER TABLE hot.counters ADD CONSTRAINT counters_key
    EXCLUDE USING zonemap_unique (:indexed WITH =) INCLUDE (version);

CREATE PROCEDURE hot.upsert(wanted :key_type, bump int) LANGUAGE plpgsql AS $$
BEGIN
    LOOP
        INSERT INTO hot.counters VALUES (wanted) ON CONFLICT DO NOTHING;
        EXIT WHEN FOUND;
        UPDATE hot.counters SET hits = hits + 1, version = version + bump WHERE hot.indexed(k) = wanted;
        EXIT WHEN FOUND;
    END LOOP;
END $$;
\endif

-- A scan could miss a duplicate that is soon deleted. So each key that the index has let in
-- goes on to a B-tree. That happens after the check, and so hides no race.
CREATE TABLE hot.admitted (k :key_type PRIMARY KEY);

CREATE FUNCTION hot.admit() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
    DELETE FROM hot.admitted WHERE k = OLD.k;
    IF TG_OP <> 'DELETE' THEN
        INSERT INTO hot.admitted VALUES (NEW.k) ON CONFLICT DO NOTHING;
        ASSERT FOUND, format('a duplicate of %s was let in', NEW.k);
    END IF;
    RETURN NULL;
END $$;
CREATE TRIGGER admit AFTER INSERT OR DELETE OR UPDATE OF k ON hot.counters
    FOR EACH ROW EXECUTE FUNCTION hot.admit();

-- What became of each committed statement, and the hits that it meant to add to a key.
CREATE TABLE hot.ledger (action text, outcome text, k :key_type, hits bigint, times bigint DEFAULT 1);

-- Keeps the ledger short, as the test adds it up again and again.
CREATE PROCEDURE hot.condense() LANGUAGE sql AS $$
    WITH entries AS (DELETE FROM hot.ledger RETURNING *)
    INSERT INTO hot.ledger SELECT action, outcome, k, sum(hits), sum(times) FROM entries GROUP BY 1, 2, 3
$$;

-- Runs one statement on key n, and enters it in the ledger. A move and a COPY also use key "other".
CREATE PROCEDURE hot.act(action text, n int, other int) LANGUAGE plpgsql SET enable_seqscan = off AS $$
DECLARE
    wanted constant hot.counters.k%TYPE := hot.key(n);
    added bigint := 1;
BEGIN
    CASE action
    WHEN 'insert' THEN
        INSERT INTO hot.counters VALUES (wanted);
    WHEN 'offer' THEN
        INSERT INTO hot.counters VALUES (wanted) ON CONFLICT DO NOTHING RETURNING hits INTO added;
    WHEN 'upsert' THEN
        CALL hot.upsert(wanted, other % 2);
    WHEN 'update' THEN
        UPDATE hot.counters SET hits = hits + 1, version = version + 1 WHERE hot.indexed(k) = wanted RETURNING 1 INTO added;
    WHEN 'delete' THEN
        DELETE FROM hot.counters WHERE hot.indexed(k) = wanted RETURNING -hits INTO added;
    WHEN 'move' THEN
        UPDATE hot.counters SET k = hot.key(other) WHERE hot.indexed(k) = wanted RETURNING -hits INTO added;
        INSERT INTO hot.ledger VALUES (NULL, NULL, hot.key(other), -added);
    WHEN 'copy' THEN
        EXECUTE format('COPY hot.counters (k) FROM %L WHERE k IN (%L, %L)',
                       current_setting('data_directory') || '/hot_keys', wanted, hot.key(other));
        INSERT INTO hot.ledger SELECT NULL, NULL, hot.key(other), 1 WHERE other <> n;
    END CASE;
    INSERT INTO hot.ledger VALUES (action, CASE WHEN added IS NULL THEN 'idle' ELSE 'done' END, wanted, added);
EXCEPTION
    WHEN unique_violation OR exclusion_violation THEN
        INSERT INTO hot.ledger VALUES (action, 'refused');
    WHEN deadlock_detected THEN
        INSERT INTO hot.ledger VALUES (action, 'deadlocked');
END $$;

SELECT current_setting('data_directory') || '/hot_keys' AS file \gset
COPY (SELECT hot.key(n) FROM generate_series(1, 300) n) TO :'file';

-- Reads the table by a sequential scan, whatever a plan would choose.
CREATE VIEW hot.scanned AS SELECT k::text || '' AS k, hits FROM hot.counters;

CREATE VIEW hot.duplicates AS SELECT k FROM hot.scanned GROUP BY k HAVING count(*) > 1;

CREATE VIEW hot.miscounted AS
SELECT k, sum(hits) AS missing
FROM (SELECT k::text, hits FROM hot.ledger UNION ALL SELECT k, -hits FROM hot.scanned) entries
GROUP BY k HAVING sum(hits) <> 0;

CREATE PROCEDURE hot.audit() LANGUAGE plpgsql AS $$
BEGIN
    IF EXISTS (SELECT FROM pg_locks WHERE locktype = 'tuple' AND relation = 'hot.counters_key'::regclass) THEN
        RAISE LOG 'saw a parked row';
    END IF;
    ASSERT NOT EXISTS (SELECT FROM hot.duplicates), 'a scan found a duplicate';
    PERFORM zonemap_verify('hot.counters_key');
END $$;
