# A patrol reads the key of an upsert's row, which is then taken back. VACUUM frees its line pointer at
# once, and the same transaction puts another row there. That row's run must stay.
#
# The patrol may have chosen either of two leaves. The padding keeps both rows off the page that the patrol has pinned.

setup
{
  CREATE TABLE t (id int, k int, pad text STORAGE PLAIN) WITH (autovacuum_enabled = off);
  INSERT INTO t VALUES (1, 10, NULL), (2, 20, repeat('x', 4000));

  CREATE FUNCTION held(id int) RETURNS int IMMUTABLE LANGUAGE plpgsql AS $$
  BEGIN
    IF current_setting('application_name') LIKE '%/upsert' THEN
      PERFORM pg_advisory_lock_shared(1), pg_advisory_unlock_shared(1);
    END IF;
    RETURN id;
  END $$;

  CREATE INDEX t_map ON t USING zonemap (abs(k));
  CREATE INDEX ON t (held(id));
  CREATE UNIQUE INDEX ON t (id);
}

teardown { DROP TABLE t; DROP FUNCTION held; }

session gate
setup { DO $$ BEGIN PERFORM pg_advisory_lock(hashtext('patrol-before-leaf')), pg_advisory_lock(1); END $$; }
step let_upsert { DO $$ BEGIN PERFORM pg_advisory_unlock(1); END $$; }
step open       { CALL open_gate(); }

session upsert
step low    { SET test.base = 0; }
step high   { SET test.base = 2000000; }
step offer  { BEGIN; INSERT INTO t VALUES (3, current_setting('test.base')::int + 30, repeat('x', 5000)) ON CONFLICT DO NOTHING; }
step insert { INSERT INTO t VALUES (4, current_setting('test.base')::int + 40, repeat('x', 5000)) RETURNING ctid; COMMIT; }

session patrol
setup { SET zonemap.debug_wait_point = ''; SET synchronous_commit = off; }

# Nothing is pruned once the upsert has begun, so first come close to a split. A twin shows how close.
step prepare
{
  DO $$ DECLARE updates int := 0; size bigint; BEGIN
    CREATE TEMP TABLE twin (LIKE t INCLUDING STORAGE);
    INSERT INTO twin TABLE t;
    CREATE INDEX twin_map ON twin USING zonemap (abs(k));
    size := pg_relation_size('twin_map');
    WHILE pg_relation_size('twin_map') = size LOOP
      UPDATE twin SET k = 1000 + (k * 7919::bigint + 1) % 1000003 WHERE id = 1;
      updates := updates + 1;
      COMMIT;
    END LOOP;
    FOR i IN 1 .. updates - 40 LOOP
      UPDATE t SET k = 1000 + (k * 7919::bigint + 1) % 1000003 WHERE id = 1;
      COMMIT;
    END LOOP;
    DROP TABLE twin;
    SET zonemap.debug_wait_point = 'patrol-before-leaf';
  END $$;
}
step churn
{
  DO $$ BEGIN
    WHILE (SELECT leaves FROM zonemap_locator('t_map')) = 1 AND NOT EXISTS (SELECT FROM t WHERE id = 4) LOOP
      UPDATE t SET k = 1000 + (k * 7919::bigint + 1) % 1000003 WHERE id = 1;
      COMMIT;
    END LOOP;
  END $$;
}
step done { }

session other
step take   { INSERT INTO t VALUES (3, 50); }
step vacuum { VACUUM (INDEX_CLEANUP ON, TRUNCATE OFF) t; }
step find   { SELECT find('abs(k) IN (40, 2000040)'), runs < 700 AS trimmed FROM zonemap_locator('t_map'); }

permutation low prepare offer churn take let_upsert vacuum insert open done find
permutation high prepare offer churn take let_upsert vacuum insert open done find
