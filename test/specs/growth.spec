# Writers that grow the tree at the same time.
#
# The index is partial, so an update can reach a zone that has no leaf yet.

setup
{
  CALL make_table(600);
  CALL make_index(1, 'WHERE k < 0');
  UPDATE t SET k = -1 WHERE id = 1;
}
teardown { DROP TABLE t; }

session gate
setup { CALL shut_gate(); }
step open   { CALL open_gate(); }
step cancel { SELECT cancel_at_gate(); }
teardown { CALL open_gate(); }

session slow
setup { RESET zonemap.debug_wait_point; }
step before_root  { SET zonemap.debug_wait_point = 'grow-before-root'; }
step before_child { SET zonemap.debug_wait_point = 'grow-before-child'; }
step before_close { SET zonemap.debug_wait_point = 'grow-before-close'; }
step amid_close   { SET zonemap.debug_wait_point = 'close-before-inner-page'; }
step slow_last    { UPDATE t SET k = -2 WHERE id = 1200; }
step slow_done    { }

session other
step last   { UPDATE t SET k = -3 WHERE id = 1199; }
step first  { UPDATE t SET k = -4 WHERE id = 2; }
step second_leaf
{
  DO $$
  DECLARE
    size int8 := pg_relation_size('t_map');
  BEGIN
    FOR i IN 3 .. 1198 LOOP
      UPDATE t SET k = -1 WHERE id = i;
      IF pg_relation_size('t_map') > size THEN
        UPDATE t SET k = -5 WHERE id = i;
        RETURN;
      END IF;
    END LOOP;
  END $$;
}
step refresh   { SELECT zonemap_refresh('t_map') AS zones_refreshed; }
step find      { SELECT find('k < -1'); }
step find_new  { SELECT find('k = -5') ~ '\d' AS found; }
step measure   { SELECT set_config('test.size', pg_relation_size('t_map')::text, false) IS NOT NULL AS measured; }
step same_size { SELECT pg_relation_size('t_map') = current_setting('test.size')::int8 AS same_size; }

# The root that a backend remembers has gained a parent.
permutation find slow_last find first find

# Both need a new root, or the same new page; one makes it.
permutation before_root slow_last last measure open same_size find
permutation before_child slow_last last measure open same_size find

# Pages that are left open behind the right edge are searched, and closed later.
permutation before_close slow_last first find open find
permutation before_close slow_last cancel slow_done last first find refresh find

# A page gains an open child just before it is closed.
permutation amid_close slow_last second_leaf open find_new refresh find_new

# A leaf that is made under a closed page widens its ancestors.
permutation last second_leaf find_new
