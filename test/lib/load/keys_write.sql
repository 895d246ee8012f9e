-- One of the first :actions kinds of statement, on keys of which a few get most of the traffic.
-- One transaction in five holds its key for a while, and one in eight is rolled back.
\set action random(1, :actions)
\set n random_zipfian(1, 300, 1.1)
\set other random_zipfian(1, 300, 1.1)
\set pace random(1, 5)
\set fate random(1, 8)
BEGIN;
CALL hot.act(('{insert, insert, delete, update, delete, delete, upsert, upsert, upsert, offer, move, copy}'::text[])[:action], :n, :other);
\if :pace = 1
\sleep 500 us
\endif
\if :fate = 1
ROLLBACK;
\else
COMMIT;
\endif
