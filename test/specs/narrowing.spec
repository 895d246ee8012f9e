# Writers and readers against a sealer, as scans see it.
#
# The last zone has two of its four pages. All pages are all-visible, and no zone
# is sealed yet.

setup { CALL make_table(10); CALL make_index(4); }
setup { CALL outlast_autovacuum(); }
setup { VACUUM (INDEX_CLEANUP off) t; }
teardown { DROP TABLE t; }

session gate
setup { CALL shut_gate(); }
step open   { CALL open_gate(); }
step cancel { SELECT cancel_at_gate(); }
teardown { CALL open_gate(); }

session sealer
setup { RESET zonemap.debug_wait_point; }
step before_mark { SET zonemap.debug_wait_point = 'seal-before-mark'; }
step after_mark  { SET zonemap.debug_wait_point = 'seal-after-mark'; }
step after_read  { SET zonemap.debug_wait_point = 'seal-after-read'; }
step refresh     { SELECT zonemap_refresh('t_map') AS zones_refreshed; }
step vacuum      { VACUUM (INDEX_CLEANUP on) t; }
step sealer_done { }

session writer
step update { UPDATE t SET k = -1 WHERE id = 1; }
step append { INSERT INTO t (id, k) VALUES (21, -1); }
step delete { BEGIN; DELETE FROM t WHERE id = 1; COMMIT; CALL outlast_autovacuum(); }
step refresh_too { SELECT zonemap_refresh('t_map') AS zones_refreshed; }
step vacuum_too  { VACUUM t; }
step analyze     { ANALYZE t; }

session reader
step begin  { BEGIN ISOLATION LEVEL REPEATABLE READ; }
step find   { SELECT find('k <= 1'), states(); }
step bound  { SELECT fields->'k'->>'min' AS min FROM zonemap_zones('t_map') WHERE zone = 0; }
step commit { COMMIT; CALL outlast_autovacuum(); }

# A write before the mark is met on its page, which may be a new one.
permutation before_mark refresh update open find
permutation before_mark refresh append open find

# A write after the mark takes it away.
permutation after_mark refresh update open find
permutation after_read refresh update open find
permutation after_read vacuum append open find

# Sealers take turns.
permutation after_read refresh refresh_too(refresh) open find
permutation after_read refresh vacuum_too(refresh) open find

# The marks of a sealer that failed do no harm, and the next one takes over.
permutation after_read refresh cancel sealer_done find update refresh_too find

# A deleted row stays within the bounds while a snapshot sees it.
permutation begin find delete vacuum refresh find bound commit vacuum find bound

# ANALYZE seals nothing.
permutation analyze find
