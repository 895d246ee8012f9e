-- Looks for duplicates, or vacuums. A VACUUM that skips the index leaves stale runs for the checks.
\set kind random(1, 4)
\if :kind <= 2
CALL hot.audit();
\elif :kind = 3
VACUUM (INDEX_CLEANUP on, TRUNCATE off) hot.counters, hot.admitted;
\else
VACUUM (INDEX_CLEANUP off, TRUNCATE off) hot.counters;
\endif
