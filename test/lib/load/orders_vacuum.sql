\set kind random(1, 5)
\if :kind <= 3
VACUUM (INDEX_CLEANUP on, TRUNCATE off) orders;
\elif :kind = 4
VACUUM (INDEX_CLEANUP off, TRUNCATE off) orders;
\else
SELECT zonemap_refresh('orders_map');
\endif
