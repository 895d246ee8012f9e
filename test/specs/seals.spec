# The aggregate node takes a seal only when it describes what the snapshot sees.
#
# There are 1200 rows in 600 sealed zones, under sealed parents. Each has v = 1.

setup { CALL make_table(600); CALL make_index(1); }
setup { ALTER TABLE t SET (fillfactor = 100); }
setup { CALL outlast_autovacuum(); }
setup { VACUUM t; }
teardown { DROP TABLE t; }

session gate
setup { CALL shut_gate(); }
step open   { CALL open_gate(); }
step open_map { SELECT pg_advisory_unlock(hashtext('read-before-map')); }
step cancel { SELECT cancel_at_gate(); }
teardown { CALL open_gate(); }

# No write here moves a bound. The insert fills free space in an old page.
session writer
setup { RESET zonemap.debug_wait_point; }
step between_levels { SET zonemap.debug_wait_point = 'insert-between-levels'; }
step insert { INSERT INTO t (id, k, v) VALUES (1, 1, 1) RETURNING (ctid::text::point)[0] AS page; }
step delete { DELETE FROM t WHERE id = 1; }
step update { UPDATE t SET k = 2 WHERE id = 1; }
step delete_later { DELETE FROM t WHERE id IN (9, 1199); }
step annotate { UPDATE t SET note = 1 WHERE id = 1; }
step settle { CALL outlast_autovacuum(); }

session sealer
setup { RESET zonemap.debug_wait_point; }
step before_seal { SET zonemap.debug_wait_point = 'vacuum-before-seal'; }
step after_read  { SET zonemap.debug_wait_point = 'seal-after-read'; }
step vacuum      { VACUUM (INDEX_CLEANUP on) t; }
step heap_only   { VACUUM (INDEX_CLEANUP off) t; }
step refresh     { SELECT zonemap_refresh('t_map') AS zones_refreshed; }
step sealer_done { }

session reader
setup { RESET zonemap.debug_wait_point; }
step before_map { SET zonemap.debug_wait_point = 'read-before-map'; }
step after_map  { SET zonemap.debug_wait_point = 'read-after-map'; }
step begin      { BEGIN ISOLATION LEVEL REPEATABLE READ; }
step totals     { SELECT totals(); }
step commit     { COMMIT; }

# A delete leaves the seal, and clears the page's bit. The bit stays clear unless
# VACUUM has been to the index. A refresh may seal the parents again meanwhile.
permutation totals delete settle totals heap_only totals refresh totals vacuum totals

# Seals are read in runs, which must stop at a clear bit and go on after it.
permutation delete delete_later totals

# VACUUM has set the bit again and sealed nothing yet, or never does.
permutation delete settle before_seal vacuum totals open totals
permutation delete settle before_seal vacuum cancel sealer_done totals refresh totals

# The bit comes back with no visit to the index, so the write must have unsealed.
permutation insert settle heap_only totals refresh totals
permutation update settle vacuum totals

# A row that moves within its page, and is otherwise the same, keeps the seal.
permutation annotate settle totals heap_only totals

# A writer that fails between levels leaves a right seal above a broken one.
permutation between_levels insert cancel settle totals vacuum totals

# The reader has copied an entry with the deleted row in it; then VACUUM sets the
# bit, and has sealed the zone again or has yet to.
permutation delete settle begin before_map totals vacuum open commit
permutation delete settle begin before_map totals before_seal vacuum open_map commit open

# The reader has seen the bits set; then come writes that it must not see.
permutation begin after_map totals delete vacuum open commit totals
permutation begin after_map totals insert vacuum refresh open commit totals

# The sealer has read the zone; then come writes that it has not seen.
permutation update settle after_read vacuum insert open settle heap_only totals
permutation update settle after_read vacuum delete open totals

# An old snapshot keeps a zone from being sealed with a newer row.
permutation begin totals insert vacuum refresh totals commit settle vacuum totals
