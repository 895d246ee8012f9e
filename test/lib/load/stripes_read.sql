\set workers 2 * random(0, 1)
BEGIN ISOLATION LEVEL REPEATABLE READ;
SELECT log_stripes(:workers);
COMMIT;
