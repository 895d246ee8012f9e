-- A table for a load that keeps the locator's leaves splitting and joining. Eight
-- tenants each have a stretch of the keys, which fills up and is emptied.

CREATE TABLE tenants (tenant int, k text COLLATE "C", pad char(200) DEFAULT '') WITH (fillfactor = 70);
CREATE INDEX tenants_map ON tenants USING zonemap (k) WITH (pages_per_zone = 2);

CREATE FUNCTION new_key(tenant int) RETURNS text LANGUAGE sql
    RETURN tenant || md5(random()::text) || md5(random()::text);

-- Each key is long and comes on two pages, so that its runs cannot be cut short.
CREATE FUNCTION add_keys(tenant int, count int) RETURNS void LANGUAGE sql AS $$
    WITH keys AS MATERIALIZED (SELECT new_key(tenant) FROM generate_series(1, count))
    INSERT INTO tenants SELECT tenant, k FROM (TABLE keys UNION ALL TABLE keys) twice(k)
$$;

-- Locks a share of a tenant's rows without waiting, so that writers cannot deadlock.
CREATE FUNCTION claim_share(whose int, share float8) RETURNS tid[] LANGUAGE plpgsql AS $$
BEGIN
    RETURN ARRAY(SELECT ctid FROM tenants WHERE tenant = whose AND random() < share FOR UPDATE SKIP LOCKED);
END $$;

-- Fails unless the index finds a tenant's rows as a sequential scan does. Returns whether
-- it searched several leaves. Under writes, call it in REPEATABLE READ.
CREATE FUNCTION check_tenant(tenant int) RETURNS boolean
SET enable_seqscan = off SET enable_bitmapscan = off LANGUAGE plpgsql AS $$
DECLARE
    -- The absent keys keep the search with the locator, however many pages it names.
    query constant text := format('SELECT ctid FROM tenants WHERE k >= %L AND k < %L OR k = ANY (%L)',
                                  tenant, tenant + 1, ARRAY(SELECT 'z' || generate_series(1, 100)));
BEGIN
    PERFORM expect(by_node(query), 'Zonemap Scan');
    RETURN EXISTS (SELECT FROM plan_nodes(query) n
                   WHERE n->>'Found By' = 'locator' AND (n->'Locator Pages Read')::int > 4);
END $$;
