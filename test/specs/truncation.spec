# VACUUM shortens the heap under a backend that has seen it longer.

setup { CALL make_table(12); CALL make_index(4); }
teardown { DROP TABLE t; }

session writer
step delete { BEGIN; DELETE FROM t WHERE id > 10; COMMIT; CALL outlast_autovacuum(); }
step append { CALL add_pages(7); }
step pages  { SELECT pg_relation_size('t') / current_setting('block_size')::int AS pages; }

session vacuum
step vacuum { VACUUM (INDEX_CLEANUP on) t; }

session reader
step serializable { BEGIN ISOLATION LEVEL SERIALIZABLE; }
step commit { COMMIT; }
step find { SELECT find('k > 8'), totals(); }

# The heap comes to end inside a zone, and grows again.
permutation find delete vacuum pages find append pages find

# A serializable bitmap scan reads whatever pages the index names.
permutation delete vacuum serializable find commit
