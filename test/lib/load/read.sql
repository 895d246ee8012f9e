\set place random(0, 1000000)
\set kind random(1, 4)
BEGIN ISOLATION LEVEL REPEATABLE READ;
\if :kind = 1
SELECT zonemap_verify('events_map');
\elif :kind <= 3
DO $$
BEGIN
    IF check_totals('events', last_event() * :place / 1000000) THEN
        RAISE LOG 'answered from seals';
    END IF;
END $$;
\else
SELECT check_answers('events', last_event() * :place / 1000000);
\endif
COMMIT;
