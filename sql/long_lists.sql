-- Long lists of values and of rows: the answers and the pruning.
\pset tuples_only on
\pset format unaligned

CREATE TEMP TABLE listed AS
SELECT n, n % 100 AS dev, lpad(n::text, 6, '0') COLLATE "C" AS s, n::numeric AS m, ARRAY[n / 100, n % 100] AS a
FROM generate_series(1, 20000) n;
CREATE INDEX ON listed USING zonemap (n, dev, s, m, a);
VACUUM ANALYZE listed;

-- Fills in a list of 200 items, one for every third value of n from 5003 on.
CREATE FUNCTION pg_temp.with_list(cond text, item text, glue text) RETURNS text LANGUAGE sql AS $$
    SELECT replace(cond, '...', string_agg(format(item, n, n % 100, lpad(n::text, 6, '0'), n / 100), glue))
    FROM generate_series(5003, 5600, 3) n
$$;
SELECT replace(cond, '...', format(item, 1, 1, '000001', 0) || glue || '...') || ': ' ||
       by_node('SELECT n FROM listed WHERE ' || pg_temp.with_list(cond, item, glue))
FROM (VALUES
    ('n NOT IN (...)', '%s', ', '),
    ('s NOT IN (...)', '%3$L', ', '),
    ('m NOT IN (...)', '%s.00', ', '),
    ('m NOT IN (..., NULL)', '%s', ', '),
    ('m IN (...) AND m > 5300 AND m <> 5303', '%s', ', '),
    ('s > ALL (ARRAY[...]) AND s < ''005700''', '%3$L', ', '),
    ('m <= ANY (ARRAY[...])', '%s', ', '),
    ('(...)', 's = %3$L', ' OR '),
    ('(...)', 'a = ''{%4$s,%2$s}''', ' OR '),
    ('(...)', 's LIKE ''%3$s%%''', ' OR '),
    ('(...)', 'm BETWEEN %1$s AND %1$s + 1', ' OR '),
    ('(n, dev) IN (...)', '(%s, %s)', ', '),
    ('(dev, s) IN (...)', '(%2$s, %3$L)', ', '),
    ('(m, dev) IN (..., (7, NULL))', '(%s, %s)', ', '),
    ('(n, dev) NOT IN (...)', '(%s, %s)', ', '),
    ('(dev, m) NOT IN (..., (NULL, 9))', '(%2$s, %1$s)', ', '),
    ('(n, dev) IN (...) OR s = ''019000''', '(%s, %s)', ', ')) v(cond, item, glue);

-- A list too long to sort for an estimate is still searched exactly.
SELECT 'IN: ' || by_node(format('SELECT n FROM listed WHERE m = ANY (%L)', list)) || '; NOT IN: ' ||
       by_node(format('SELECT n FROM listed WHERE m <> ALL (%L) AND n < 9000', list))
FROM (SELECT array_agg(n) FROM generate_series(5000, 8000, 2) n) l(list);

-- A list that does depend on the outer row is built again.
SELECT 'a changing list: ' || by_node($$
    SELECT x, y, ARRAY(SELECT n FROM listed WHERE n = ANY (ARRAY[x, x + 1, x + 2]) AND dev <> y ORDER BY n)
    FROM generate_series(100, 5000, 700) x, generate_series(0, 2) y$$);
