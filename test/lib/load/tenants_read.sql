\set tenant random(0, 8)
BEGIN ISOLATION LEVEL REPEATABLE READ;
\if :tenant = 0
SELECT zonemap_verify('tenants_map');
\else
DO $$
BEGIN
    IF check_tenant(:tenant) THEN
        RAISE LOG 'searched several leaves';
    END IF;
END $$;
\endif
COMMIT;
