\set kind random(1, 4)
BEGIN ISOLATION LEVEL REPEATABLE READ;
\if :kind = 1
SELECT zonemap_verify('orders_map');
\else
DO $$
BEGIN
    IF check_orders() > 0 THEN
        RAISE LOG 'answered from rollups';
    END IF;
END $$;
\endif
COMMIT;
