-- One write, which is rolled back one time in five.
\set kind random(1, 12)
\set place random(0, 1000000)
\set count random(1, 30)
\set fate random(1, 5)
SELECT last_event() AS last \gset
\set n :last * :place / 1000000
BEGIN;
\if :kind <= 4
INSERT INTO events SELECT * FROM new_events(:count);
\elif :kind <= 6
UPDATE events SET amount = -:place, price = -price WHERE ctid = ANY ((SELECT claim(:n, 1))::tid[]);
\elif :kind = 7
-- This moves no bound.
UPDATE events SET amount = 50 WHERE ctid = ANY ((SELECT claim(:n, 2))::tid[]);
\elif :kind = 8
-- This does not reach the index.
UPDATE events SET note = note + 1 WHERE ctid = ANY ((SELECT claim(:n, 2))::tid[]);
\elif :kind <= 11
DELETE FROM events WHERE ctid = ANY ((SELECT claim(:n, :count))::tid[]);
\else
DELETE FROM events WHERE ctid = ANY ((SELECT claim(:last - 50, 100))::tid[]);
\endif
\if :fate = 1
ROLLBACK;
\else
COMMIT;
\endif
