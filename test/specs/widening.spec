# Writers that are slow, or fail, on their way up the tree.

setup { CALL make_table(600); CALL make_index(1); }
teardown { DROP TABLE t; }

session gate
setup { CALL shut_gate(); }
step open   { CALL open_gate(); }
step cancel { SELECT cancel_at_gate(); }
teardown { CALL open_gate(); }

session slow
setup { RESET zonemap.debug_wait_point; }
step before_index   { SET zonemap.debug_wait_point = 'insert-before-index'; }
step between_levels { SET zonemap.debug_wait_point = 'insert-between-levels'; }
step slow_first     { UPDATE t SET k = -1 WHERE id = 1; }
step slow_last      { UPDATE t SET k = -1 WHERE id = 1200; }
step slow_done      { }

session other
step same_value { UPDATE t SET k = -1 WHERE id = 2; }
step grow       { CALL add_pages(600); }
step refresh    { SELECT zonemap_refresh('t_map') AS zones_refreshed; }
step find       { SELECT find('k = -1'); }

# A leaf that covers the value already says nothing of the levels above.
permutation between_levels slow_first same_value find open find
permutation between_levels slow_first cancel slow_done find same_value find

# Parents are recomputed before the leaf is widened, and before they are.
permutation before_index slow_first refresh open find
permutation between_levels slow_first refresh find open find

# The last leaf is closed before it is widened, and after.
permutation before_index slow_last grow open find
permutation between_levels slow_last grow open find
