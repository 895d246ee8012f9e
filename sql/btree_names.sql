-- B-tree's names for operator classes and options.
\pset tuples_only on
\pset format unaligned
SET jit = off;

-- Both methods have a class of the name and the type of each built-in one, with its operators and its comparison.
CREATE TEMP VIEW classes AS
SELECT amname, opcname, opcintype,
       ARRAY(SELECT amopopr FROM pg_amop WHERE (amopfamily, amoplefttype, amoprighttype) = (opcfamily, opcintype, opcintype)
                                           AND amopstrategy <= 5 ORDER BY amopstrategy) AS operators,
       (SELECT amproc FROM pg_amproc
        WHERE (amprocfamily, amproclefttype, amprocrighttype, amprocnum) = (opcfamily, opcintype, opcintype, 1))
FROM pg_opclass c JOIN pg_am a ON a.oid = opcmethod WHERE amname <> 'btree' OR c.oid < 16384;
SELECT method, count(*) > 40, string_agg(b.opcname, ', ') FILTER (WHERE z IS NULL) AS lacking
FROM unnest('{zonemap, zonemap_unique}'::name[]) method CROSS JOIN classes b
LEFT JOIN classes z ON (z.amname, z.opcname, z.opcintype, z.operators, z.amproc) = (method, b.opcname, b.opcintype, b.operators, b.amproc)
WHERE b.amname = 'btree' GROUP BY 1 ORDER BY 1;

-- Such a class is the default one in all but name: it has its options, and compares across types.
CREATE TEMP TABLE t AS SELECT x AS n, 'w' || x AS word, repeat('p', 200) AS pad FROM generate_series(1, 3000) g, mod(g * 7919, 3001) x;
CREATE INDEX t_n ON t USING zonemap (n int4_ops (intervals = 2) DESC) WITH (fillfactor = 70, deduplicate_items = off);
CREATE INDEX t_word ON t USING zonemap_unique (word varchar_ops) WITH (vacuum_cleanup_index_scale_factor = 0.5);
ANALYZE t;
SELECT prunes('t', 1, 'n = 77::int8', 'word = ''w77''');
SELECT substring(pg_get_indexdef(indexrelid) FROM 'USING.*') FROM pg_index WHERE indrelid = 't'::regclass ORDER BY 1;

-- The options have a B-tree's limits, and ask for no rebuild.
ALTER INDEX t_n SET (fillfactor = 100, deduplicate_items = on);
SELECT index_name, problem FROM zonemap_health WHERE table_name = 't'::regclass ORDER BY 1;
SELECT error_of('ALTER INDEX t_n SET (fillfactor = 9)');
SELECT error_of('CREATE INDEX ON t USING zonemap (n) WITH (deduplicate_items = sometimes)');
SELECT error_of('CREATE INDEX ON t USING zonemap (word int4_ops)');
