-- inet and cidr as the locator's key: their order, and which networks contain or lie within which.
\pset tuples_only on
\pset format unaligned
SET jit = off;

-- Masks of every length in both families, with and without host bits, in no order.
CREATE TEMP TABLE nets AS
SELECT net, repeat('p', 200) AS pad FROM (
    SELECT set_masklen('10.0.0.0'::inet + g * 64, 26) FROM generate_series(0, 3999) g
    UNION ALL SELECT set_masklen('10.0.0.0'::inet + g * 4096, 20) FROM generate_series(0, 61) g
    UNION ALL SELECT set_masklen(a, bits) FROM unnest('{10.2.171.77, 255.255.255.255, 0.0.0.0}'::inet[]) a, generate_series(0, 32) bits
    UNION ALL SELECT network(set_masklen('2001:db8:77::ffff:1', bits)) FROM generate_series(0, 128, 7) bits
    UNION ALL SELECT format('2001:db8:%s::/48', to_hex(g))::inet FROM generate_series(0, 999) g
    UNION ALL VALUES ('::ffff:10.0.0.0/104'::inet), ('ffff:ffff:ffff:ffff:ffff:ffff:ffff:ffff'), (NULL)) n(net)
ORDER BY md5(net::text);
CREATE INDEX nets_up ON nets USING zonemap (net);
ANALYZE nets;
SELECT zonemap_verify('nets_up'), 'over 150 pages: ' || (pg_relation_size('nets') / 8192 > 150);

SELECT serves(12,
    $$SELECT * FROM nets WHERE net = '10.1.3.64/26'$$,
    $$SELECT * FROM nets WHERE net <<= '10.1.3.0/24'$$,
    $$SELECT * FROM nets WHERE net << '10.1.3.9/24' OR net << '2001:db8:100::/46'$$,
    $$SELECT * FROM nets WHERE net <<= ANY ('{10.1.3.0/25, 10.0.9.0/25}')$$,
    $$SELECT * FROM nets WHERE net << '10.2.171.77'$$,
    $$SELECT * FROM nets WHERE net > '10.1.0.0/20' ORDER BY net LIMIT 8$$,
    $$SELECT * FROM nets WHERE net <<= '10.1.0.0/16' ORDER BY net DESC LIMIT 8$$);
SELECT serves(40,
    $$SELECT * FROM nets WHERE net >> '10.1.3.64/26'$$,
    $$SELECT * FROM nets WHERE net >>= '2001:db8:77::ffff:1'$$,
    $$SELECT * FROM nets WHERE net && '10.1.3.0/24'$$,
    $$SELECT * FROM nets WHERE net >> '::/0'$$);

-- Each operator against each mask, and the whole order, whichever way the column goes.
CREATE FUNCTION pg_temp.by_locator() RETURNS text LANGUAGE sql
SET enable_seqscan = off SET enable_bitmapscan = off SET enable_sort = off AS $$
    SELECT format('%s of %s by the locator', count(*) FILTER (WHERE served(0, query) ~ 'by locator'), count(*))
    FROM (SELECT format('SELECT net FROM nets WHERE net %s %L ORDER BY net', op, set_masklen(a, bits))
          FROM unnest('{<<, <<=, >>, >>=, &&}'::text[]) op,
               (VALUES ('10.2.171.77'::inet, '{15, 16, 17, 26, 31, 32}'::int[]), ('255.255.255.255', '{1, 32}'), ('0.0.0.0', '{9, 32}'),
                       ('2001:db8:77::ffff:1', '{47, 63, 64, 126, 128}')) v(a, masks), unnest(masks) bits
          UNION ALL SELECT 'SELECT net FROM nets ORDER BY net LIMIT 6000') q(query)
$$;
SELECT pg_temp.by_locator();
DROP INDEX nets_up;
CREATE INDEX nets_down ON nets USING zonemap (net DESC, pad);
SELECT pg_temp.by_locator();

-- A key tells apart what the type does.
CREATE TEMP TABLE hosts (address inet, EXCLUDE USING zonemap_unique (address WITH =));
INSERT INTO hosts
SELECT unnest('{10.0.0.1/8, 10.0.0.2/8, 10.0.0.1/9, 10.0.0.1, 10.0.0.1/32, ::ffff:10.0.0.1, a00:1::/32, 10.0.0.2/8}'::inet[])
ON CONFLICT DO NOTHING RETURNING address;
