-- A VACUUM that skips the index leaves stale runs for the writers to trim.
\set kind random(1, 3)
\if :kind = 1
VACUUM (INDEX_CLEANUP off, TRUNCATE off) tenants;
\else
VACUUM (INDEX_CLEANUP on, TRUNCATE off) tenants;
\endif
