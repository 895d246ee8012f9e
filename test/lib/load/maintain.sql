-- Truncation is rare, as it can wait seconds for its lock.
\set kind random(1, 20)
\if :kind <= 10
VACUUM (INDEX_CLEANUP on, TRUNCATE off) events;
\elif :kind <= 14
VACUUM (INDEX_CLEANUP off, TRUNCATE off) events;
\elif :kind <= 19
SELECT zonemap_refresh('events_map');
\else
VACUUM events;
\endif
