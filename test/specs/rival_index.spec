# Two serializable transactions each read and update their own range of keys. With
# a B-tree alone both commit, and a zonemap beside it must not change that.

setup
{
  CREATE TABLE account (id int PRIMARY KEY, opened int, balance int) WITH (fillfactor = 90);
  INSERT INTO account SELECT n, n, 0 FROM generate_series(1, 50000) n;
  CREATE INDEX ON account USING zonemap (id, opened, balance);
}
setup { VACUUM ANALYZE account; }
teardown { DROP TABLE account; }

session a
step prepare_a  { PREPARE total_a AS SELECT sum(balance) FROM account WHERE id BETWEEN 10 AND 1500; }
step plan_a     { EXPLAIN (COSTS OFF) EXECUTE total_a; }
step begin_a    { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step sum_a      { SELECT sum(balance) FROM account WHERE id BETWEEN 10 AND 1500; }
step execute_a  { EXECUTE total_a; }
step first_a    { SELECT id FROM account ORDER BY id, opened LIMIT 1; }
step update_a   { UPDATE account SET balance = balance + 1 WHERE id = 10; }
step commit_a   { COMMIT; }

session b
step begin_b  { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step sum_b    { SELECT sum(balance) FROM account WHERE id BETWEEN 40000 AND 41500; }
step rows_b   { SELECT count(id + opened) FROM account WHERE id BETWEEN 40000 AND 49000 AND opened < 40010; }
step update_b { UPDATE account SET balance = balance + 1 WHERE id = 40000; }
step commit_b { COMMIT; }

permutation begin_a begin_b sum_a sum_b update_a update_b commit_a commit_b
permutation begin_a begin_b first_a rows_b update_a update_b commit_a commit_b

# A plan that was cached under READ COMMITTED keeps the zonemap.
permutation prepare_a plan_a begin_a begin_b execute_a plan_a sum_b update_a update_b commit_a commit_b
