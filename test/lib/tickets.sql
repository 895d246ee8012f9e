-- Rows whose locator grows tall quickly, and the check that the TAP tests make of it.

CREATE TYPE ticket AS (code text COLLATE "C", n int);

-- The codes are long and in no order.  Each is used twice, 100 rows and so a page or two
-- apart, which keeps its runs from being cut short.  A leaf then holds under 200 rows, and
-- an inner page under 90 downlinks.
CREATE FUNCTION ticket_code(n int) RETURNS text LANGUAGE sql IMMUTABLE
    RETURN left(repeat(md5((n / 200 * 100 + n % 100)::text), 3), 76);

CREATE FUNCTION new_tickets(first int, last int) RETURNS SETOF ticket LANGUAGE sql AS $$
    SELECT ticket_code(n), n FROM generate_series(first, last) n
$$;

-- Fails unless the locator finds the rows, and they are a sequential scan's.
CREATE FUNCTION check_located(query text) RETURNS void
SET enable_seqscan = off SET enable_bitmapscan = off LANGUAGE sql AS $$
    SELECT expect(by_node(query), 'Zonemap Scan'),
           expect(coalesce((SELECT min(n->>'Found By') FROM plan_nodes(query) n), 'nothing'), '^locator$')
$$;

-- Verifies the index, and looks up old and new codes, a missing one and a range.
CREATE FUNCTION check_tickets(rel text) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
    codes text[];
    query text;
BEGIN
    PERFORM zonemap_verify(rel || '_map');
    EXECUTE format('SELECT array_agg(code) || ticket_code(-1) FROM %s WHERE n %% 97 = 0', rel) INTO codes;
    FOR query IN
        SELECT format('SELECT ctid FROM %s WHERE %s', rel, condition) FROM unnest(ARRAY[
            format('code = %L', codes[1]), format('code = ANY (%L)', codes),
            format('code LIKE %L', left(codes[1], 3) || '%')]) condition
    LOOP
        PERFORM check_located(query), expect(by_bitmap(query), 'bitmap');
    END LOOP;
END $$;
