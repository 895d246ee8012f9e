-- Summaries are table data.
\pset tuples_only on
\pset format unaligned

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

-- Expressions run as the owner, whoever asks.
RESET ROLE;
SELECT zonemap_verify('by_salary');
DROP INDEX where_salary;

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

RESET ROLE;
SET client_min_messages = warning;
DROP SCHEMA guarded CASCADE;
DROP ROLE regress_zm_owner, regress_zm_reader;
