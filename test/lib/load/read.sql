\set place random(0, 1000000)
\set kind random(1, 4)
BEGIN ISOLATION LEVEL REPEATABLE READ;
\if :kind = 1
SELECT zonemap_verify('events_map');
\else
SELECT check_answers('events', last_event() * :place / 1000000);
\endif
COMMIT;
