-- The rows that the TAP tests index, and the check that they make of them.

-- A collation that has versions, if the system has the locale.
DO $$
BEGIN
    CREATE COLLATION words (locale = 'C.UTF-8');
EXCEPTION WHEN invalid_parameter_value THEN
    CREATE COLLATION words FROM "C";
END $$;

CREATE TYPE event AS (n int8, id uuid, ts timestamptz, amount int, price numeric,
                      tag text COLLATE words, note int, pad text);
CREATE SEQUENCE event_numbers;

-- About ten to a page. Each indexed column but amount grows with n.
CREATE FUNCTION new_events(count int) RETURNS SETOF event LANGUAGE sql AS $$
    SELECT n, lpad(to_hex(n), 32, '0')::uuid, timestamptz '2026-01-01 00:00+00' + n * interval '1 min',
           nullif(n % 97, 0)::int, n * 0.25, lpad(n::text, 8, '0'), 0, repeat('.', 500)
    FROM (SELECT nextval('event_numbers') FROM generate_series(1, count)) s(n)
$$;

CREATE FUNCTION last_event() RETURNS int8 LANGUAGE sql
    RETURN (SELECT last_value FROM event_numbers);

CREATE FUNCTION expect(outcome text, plan text) RETURNS text LANGUAGE plpgsql AS $$
BEGIN
    IF outcome !~ plan THEN
        RAISE 'expected %, but got: %', plan, outcome;
    END IF;
    RETURN outcome;
END $$;

-- Fails unless each plan gives a sequential scan's answers, around this n and for
-- the stray values that updates write. Under writes, call it in REPEATABLE READ.
CREATE FUNCTION check_answers(rel text, n int8) RETURNS void LANGUAGE plpgsql SET enable_sort = off AS $$
DECLARE
    query text;
BEGIN
    FOR query IN
        SELECT format('SELECT ctid FROM %s WHERE %s', rel, condition) FROM unnest(ARRAY[
            format('n BETWEEN %s AND %s', n, n + 100),
            format('id = %L', lpad(to_hex(n), 32, '0')),
            format('tag BETWEEN %L AND %L', lpad(n::text, 8, '0'), lpad((n + 30)::text, 8, '0')),
            'amount < 0', 'amount IS NULL', 'price < 0', format('-n = %s', -n)]) condition
    LOOP
        PERFORM expect(by_node(query), 'Zonemap Scan'), expect(by_bitmap(query), 'bitmap');
    END LOOP;
    PERFORM expect(by_node(format(ordered, rel, n)), 'Zonemap Ordered Scan')
    FROM unnest(ARRAY['SELECT n FROM %s WHERE n > %s ORDER BY n LIMIT 30',
                      'SELECT tag FROM %s ORDER BY tag DESC LIMIT 5']) ordered;
END $$;

-- The same for the aggregate node. Returns whether it took any seal.
CREATE FUNCTION check_totals(rel text, n int8) RETURNS boolean LANGUAGE sql AS $$
    -- With a condition and few seals, the scan node can be as cheap.
    SELECT bool_or(expect(by_node(format(query, rel, n)),
                          CASE WHEN query ~ 'WHERE' THEN 'Zonemap' ELSE 'Zonemap Aggregate' END) ~ 'summarized')
    FROM unnest(ARRAY[
        'SELECT count(*), count(amount), sum(amount), sum(price), min(n), max(ts) FROM %s',
        'SELECT count(*), avg(amount), min(amount), max(price) FROM %s WHERE n > %s - 1000',
        'SELECT date_trunc(''day'', ts), count(*), sum(amount) FROM %s GROUP BY 1']) query
$$;

CREATE FUNCTION check_table(rel text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
    PERFORM zonemap_verify(rel || '_map');
    PERFORM check_answers(rel, n), check_totals(rel, n) FROM unnest(ARRAY[1, last_event() - 50]) n;
END $$;

-- Locks some rows without waiting, so that the load's writers cannot deadlock.
CREATE FUNCTION claim(first int8, count int) RETURNS tid[] LANGUAGE plpgsql AS $$
BEGIN
    RETURN ARRAY(SELECT ctid FROM events WHERE n BETWEEN first AND first + count - 1 FOR UPDATE SKIP LOCKED);
END $$;
