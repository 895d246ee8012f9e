-- Writes while 360_migration.pl moves the indexes. break_rules fails if a key or a foreign key lets a wrong row in.
\set kind random(1, 4)
\set id random(1, 20000)
\if :kind = 1
INSERT INTO invoices VALUES (nextval('numbers'), now(), :id);
\elif :kind = 2
UPDATE invoices SET cents = cents + 1 WHERE id = :id;
\elif :kind = 3
INSERT INTO payments VALUES (:id);
\else
CALL break_rules(:id);
\endif
