-- Adds to a tenant's keys, changes some or deletes most. One write in ten is rolled back.
\set kind random(1, 10)
\set tenant random(1, 8)
\set fate random(1, 10)
BEGIN;
\if :kind <= 6
SELECT add_keys(:tenant, 80);
\elif :kind <= 8
UPDATE tenants SET k = new_key(tenant) WHERE ctid = ANY ((SELECT claim_share(:tenant, 0.2))::tid[]);
\else
DELETE FROM tenants WHERE ctid = ANY ((SELECT claim_share(:tenant, 0.97))::tid[]);
\endif
\if :fate = 1
ROLLBACK;
\else
COMMIT;
\endif
