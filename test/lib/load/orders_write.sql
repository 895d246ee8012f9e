-- One write, which is rolled back one time in five.
\set kind random(1, 8)
\set place random(0, 999)
\set count random(1, 40)
\set fate random(1, 5)
BEGIN;
\if :kind <= 2
INSERT INTO orders SELECT * FROM new_orders(:count);
\elif :kind <= 4
UPDATE orders SET status = 'refunded', amount = -amount WHERE ctid = ANY ((SELECT claim_orders(:place, 2))::tid[]);
\elif :kind = 5
-- This does not reach the index.
UPDATE orders SET note = note + 1 WHERE ctid = ANY ((SELECT claim_orders(:place, 2))::tid[]);
\elif :kind = 6
DELETE FROM orders WHERE ctid = ANY ((SELECT claim_orders(:place, 1))::tid[]);
\else
DELETE FROM orders WHERE ctid = ANY ((SELECT claim_orders(:place, :count))::tid[]);
\endif
\if :fate = 1
ROLLBACK;
\else
COMMIT;
\endif
