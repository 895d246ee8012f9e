\set kind random(1, 5)
\if :kind <= 2
VACUUM (INDEX_CLEANUP on, TRUNCATE off) events;
\elif :kind = 3
VACUUM (INDEX_CLEANUP off, TRUNCATE off) events;
\elif :kind = 4
VACUUM events;
\else
SELECT zonemap_refresh('events_map');
\endif
