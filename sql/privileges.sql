-- Summaries are table data.

CREATE ROLE regress_zm_owner;
CREATE ROLE regress_zm_reader;
CREATE SCHEMA guarded AUTHORIZATION regress_zm_owner;
GRANT USAGE ON SCHEMA guarded TO regress_zm_reader;
SET search_path = guarded, public;

SET ROLE regress_zm_owner;
CREATE TABLE pay (n int, salary int) WITH (autovacuum_enabled = off);
INSERT INTO pay SELECT g, g * 10 FROM generate_series(1, 20000) g;
CREATE FUNCTION as_owner(n int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$
BEGIN
    ASSERT current_user = 'regress_zm_owner';
    RETURN n;
END $$;
CREATE INDEX by_n ON pay USING zonemap (n);
CREATE INDEX by_both ON pay USING zonemap (salary, n);
CREATE INDEX by_salary ON pay USING zonemap (as_owner(salary));
CREATE INDEX where_salary ON pay USING zonemap (n) WHERE salary > 5;
ANALYZE pay;
CREATE FUNCTION attempts() RETURNS SETOF text LANGUAGE sql AS $$
    SELECT f || ' ' || i || ': ' || error_of(format('SELECT zonemap_%s(%L)', f, i))
    FROM unnest('{zones, verify, refresh}'::text[]) f, unnest('{by_n, by_salary, where_salary}'::text[]) i
$$;
SELECT attempts();

SET ROLE regress_zm_reader;
SELECT attempts();
RESET ROLE;
GRANT SELECT (n) ON pay TO regress_zm_reader;
SET ROLE regress_zm_reader;
SELECT attempts() LIMIT 6;

-- The other functions, and the nodes that answer from summaries.
CREATE FUNCTION pg_temp.others() RETURNS SETOF text LANGUAGE sql AS $$
    SELECT statement || ': ' || error_of(statement) FROM unnest(ARRAY[
        'SELECT zonemap_stats(''by_n'')', 'SELECT zonemap_stats(''by_salary'')',
        'SELECT zonemap_collations(''by_n'')', 'SELECT zonemap_collations(''by_salary'')',
        'SELECT zonemap_migration(''pay'')', 'SELECT zonemap_migration(''pay'', back => true)',
        'SELECT zonemap_advise(''pay'')', 'SELECT zonemap_drop_collation_version(''by_n'', 1)',
        'SELECT count(*), max(n) FROM pay', 'SELECT count(*), max(salary) FROM pay',
        'SELECT n FROM pay ORDER BY salary LIMIT 1', 'EXPLAIN SELECT n FROM pay WHERE salary = 10']) statement
$$;
SELECT pg_temp.others();

-- Expressions run as the owner, whoever asks.
RESET ROLE;
SELECT zonemap_verify('by_salary');
DROP INDEX where_salary, by_both;

-- Row security hides the summaries, and keeps leaky functions from hidden rows.
GRANT SELECT ON pay TO regress_zm_reader;
ALTER TABLE pay ENABLE ROW LEVEL SECURITY;
CREATE POLICY even ON pay USING (salary % 20 = 0);
CREATE FUNCTION leak(n int) RETURNS bool COST 0.0001 LANGUAGE plpgsql AS $$
BEGIN
    ASSERT n % 2 = 0;
    RETURN true;
END $$;
SET ROLE regress_zm_reader;
SELECT attempts() LIMIT 1;
SELECT planned('SELECT n FROM pay WHERE leak(n) AND n BETWEEN 100 AND 110');
SELECT pg_temp.others() LIMIT 8;

-- Sealed zones, of which a policy or a barrier view hides some rows.
RESET ROLE;
CREATE TEMP TABLE notes (n int, ts timestamp, open bool);
INSERT INTO notes
SELECT g * 2, CASE g WHEN 9000 THEN '294276-12-31' ELSE '2026-01-01'::timestamp + g * interval '1 min' END, g < 5000
FROM generate_series(1, 10000) g;
CREATE INDEX notes_map ON notes USING zonemap (n, ts, open);
CREATE TEMP VIEW open_notes WITH (security_barrier) AS SELECT n, ts FROM notes WHERE open;
CREATE POLICY open ON notes USING (open);
ALTER TABLE notes ENABLE ROW LEVEL SECURITY;
GRANT SELECT ON notes, open_notes TO regress_zm_reader;
VACUUM notes;
CREATE FUNCTION pg_temp.estimates(query text) RETURNS text[]
SET enable_seqscan = off LANGUAGE sql AS $$
    SELECT array_agg(substring(line FROM 'cost=.*'))
    FROM unnest(answer('EXPLAIN ' || query)) line WHERE line ~ 'cost='
$$;

-- Says for each kind of query whether its estimates tell two values apart.
CREATE FUNCTION pg_temp.tells_apart(rel text, a int, b int)
RETURNS TABLE (query text, estimates_differ bool) LANGUAGE sql AS $$
    SELECT format(query, rel, '?'), pg_temp.estimates(format(query, rel, a)) <> pg_temp.estimates(format(query, rel, b))
    FROM unnest(ARRAY['SELECT n FROM %s WHERE n > %s', 'SELECT count(*), max(n) FROM %s WHERE n > %s',
                      'SELECT n FROM %s WHERE n > %s ORDER BY ts LIMIT 1']) query
$$;

-- With no statistics, only the index knows that just one of these has rows above it.
SELECT * FROM pg_temp.tells_apart('notes', 12000, 30000);
SET ROLE regress_zm_reader;
SELECT t.* FROM unnest('{notes, open_notes}'::text[]) rel, pg_temp.tells_apart(rel, 12000, 30000) t;

-- The hidden row with the last date would make the shift of time zone fail.
SELECT format(query, rel) AS query, by_node(format(query, rel)), (answer(format(query, rel)))[1] AS first_row
FROM unnest('{notes, open_notes}'::text[]) rel, unnest(ARRAY[
    'SELECT count(*), sum(n), max(n) FROM %s',
    'SELECT n FROM %s ORDER BY n DESC LIMIT 1',
    'SELECT count(*) FROM %s WHERE ts AT TIME ZONE ''UTC+48'' > ''2026-01-01''',
    'SELECT count(*) FROM %s GROUP BY date_trunc(''year'', ts AT TIME ZONE ''UTC+48'')']) query;

RESET ROLE;
SET client_min_messages = warning;
DROP FUNCTION pg_temp.others;
DROP TABLE notes CASCADE;
DROP SCHEMA guarded CASCADE;
DROP ROLE regress_zm_owner, regress_zm_reader;
