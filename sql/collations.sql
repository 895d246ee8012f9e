-- What holds on any server.  The TAP tests have the collations that need a library.

SELECT quote_nullable(s) AS string, min_code_point(s), max_code_point(s)
FROM unnest(ARRAY['', NULL, 'a', 'Zebra 9', 'naïve', 'п’ять', U&'\FFFF', 'a😀']) s;
SELECT min_code_point(s), max_code_point(s) FROM concat(repeat('m', 50000), 'é!', repeat('m', 50000)) s;
SELECT min_code_point('b  '::char(3)), max_code_point('abc'::varchar);
SELECT proname, provolatile, prorettype::regtype FROM pg_proc WHERE proname ~ '^m.._code_point$' ORDER BY 1;

-- They are immutable, so they can be indexed.
CREATE TEMP TABLE notes (body text COLLATE "C") WITH (fillfactor = 10);
INSERT INTO notes SELECT CASE n WHEN 300 THEN 'caffè' ELSE 'note ' || 1000 + n END FROM generate_series(1, 600) n;
CREATE INDEX notes_ix ON notes USING zonemap (max_code_point(body), body) WITH (pages_per_zone = 1);
SELECT prunes('notes', 1, 'max_code_point(body) > 127');

-- Byte order has no versions.
SELECT count(*) AS versions FROM zonemap_collations('notes_ix');
SELECT error_of('SELECT zonemap_drop_collation_version(''notes_ix'', 1)');

-- Bounds serve only the collation that the index has.
SELECT prunes('notes', 2, 'body = ''note 1100''');
SELECT by_node('SELECT body FROM notes WHERE body = ''note 1100'' COLLATE "POSIX"');

SELECT n AS collation_versions,
       error_of(format('CREATE INDEX ON notes USING zonemap (body text_minmax_ops (collation_versions = %s))', n))
FROM unnest('{0, 1, 4, 5}'::int[]) n;
