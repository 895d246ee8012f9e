-- Makes random queries of the applications' tables.  Constants come from the rows, and
-- the share of rows that a clause admits is spread evenly over its orders of magnitude.

CREATE TABLE subjects (name text, at text, keys text[], labels text[], amounts text[], unindexed text, lookups text[]);
INSERT INTO subjects VALUES
    ('hits', 'seen', '{site,site,site,visitor}', '{path,referrer,browser,country,kind}', '{millis}', 'title',
     '{{sites,site,plan}}'),
    ('readings', 'taken', '{host}', '{disk}', '{cpu,disk,sent}', 'extra',
     '{{hosts,host,region}}'),
    ('sales', 'sold', '{customer,product}', '{status,quantity}', '{price,quantity}', 'f.id',
     '{{customers,customer,land},{products,product,aisle}}');

CREATE FUNCTION one_of(VARIADIC choices text[]) RETURNS text
RETURN choices[1 + floor(random() * cardinality(choices))];

-- The column's values in so many random rows, as a list of literals.
CREATE FUNCTION values_of(tab text, col text, count int) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    list text;
BEGIN
    EXECUTE format('SELECT string_agg(quote_literal(v), '', '') FROM
                    (SELECT %I AS v FROM %I TABLESAMPLE SYSTEM ($1) REPEATABLE ($2) WHERE %1$I IS NOT NULL ORDER BY random() LIMIT $3) s',
                   col, tab)
    INTO list USING (SELECT least(100, 5000.0 / relpages) FROM pg_class WHERE oid = tab::regclass), 1e6 * random(), count;
    RETURN list;
END $$;

CREATE FUNCTION time_clause(s subjects) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    share float8 := 10 ^ (-4 * random() ^ 1.5);
    first timestamp;
    last timestamp;
BEGIN
    EXECUTE format('SELECT min(%I), max(%1$I) FROM (SELECT %1$I FROM %I TABLESAMPLE SYSTEM (5) REPEATABLE (0)) s', s.at, s.name)
    INTO first, last;
    IF random() < 0.4 THEN
        RETURN format('%I >= %L', s.at, date_trunc('second', last - share * (last - first)));
    END IF;
    RETURN format('%I >= %L AND %1$I < %3$L', s.at, date_trunc('second', start), date_trunc('second', start + share * (last - first)))
    FROM (SELECT first + random() * (1 - share) * (last - first) AS start) w;
END $$;

CREATE FUNCTION amount_clause(s subjects) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    amount text := one_of(VARIADIC s.amounts);
    bound text;
BEGIN
    EXECUTE format('SELECT percentile_disc($1) WITHIN GROUP (ORDER BY %I) FROM %I TABLESAMPLE SYSTEM (5) REPEATABLE (0)', amount, s.name)
    INTO bound USING 1 - 10 ^ (-4 * random());
    RETURN format('%I >= %L', amount, bound);
END $$;

CREATE FUNCTION generate_clauses(s subjects, key_chance float8) RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    key text := one_of(VARIADIC s.keys);
    label text := one_of(VARIADIC s.labels);
BEGIN
    RETURN coalesce(nullif(concat_ws(' AND ',
        CASE WHEN random() < key_chance THEN format('%I IN (%s)', key, values_of(s.name, key, one_of('1', '1', '1', '3', '30')::int)) END,
        CASE WHEN random() < 0.65 THEN time_clause(s) END,
        CASE WHEN random() < 0.3 THEN format('%I = %s', label, values_of(s.name, label, 1)) END,
        CASE WHEN random() < 0.15 THEN amount_clause(s) END,
        CASE WHEN random() < 0.08 THEN format('%s::text NOT LIKE ''%%77%%''', s.unindexed) END), ''), 'true');
END $$;

-- Each query has one right answer, whatever the order of the rows that tie.
CREATE FUNCTION generate_query() RETURNS text LANGUAGE plpgsql AS $$
DECLARE
    s subjects := (SELECT t FROM subjects t ORDER BY random() LIMIT 1);
    lookup int := 1 + floor(random() * array_length(s.lookups, 1));
    small text := s.lookups[lookup][1];
    link text := s.lookups[lookup][2];
    class text := s.lookups[lookup][3];
    chosen text := one_of(format('d.id IN (%s)', values_of(small, 'id', one_of('1', '5', '30')::int)),
                          format('d.%I = %s', class, values_of(small, class, 1)), 'true');
    query text;
BEGIN
    IF random() < 0.75 THEN
        query := one_of(
            'SELECT max(:unindexed) FROM :scan',
            'SELECT max(:unindexed), sum(:integer) FROM :scan',
            'SELECT count(*) FROM (SELECT :unindexed FROM :scan LIMIT :limit) s',
            'SELECT EXISTS (SELECT FROM :scan)',
            'SELECT :at, :unindexed IS NULL FROM :scan ORDER BY 1 DESC LIMIT :limit',
            'SELECT :at, :unindexed IS NULL FROM :scan ORDER BY 1 LIMIT :limit',
            'SELECT :amount, :unindexed IS NULL FROM :scan ORDER BY 1 DESC LIMIT :limit',
            'SELECT min(:at), max(:at) FROM :scan',
            'SELECT count(*) FROM :scan',
            'SELECT count(*), sum(:integer), max(:amount) FROM :scan',
            'SELECT date_trunc(:unit, :at), count(*), sum(:integer) FROM :scan GROUP BY 1 ORDER BY 1',
            'SELECT :label, count(*) FROM :scan GROUP BY 1',
            'SELECT :key, sum(:integer) FROM :scan GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT :limit',
            'SELECT count(DISTINCT :key) FROM :scan',
            'SELECT count(*), min(:at) FROM (SELECT DISTINCT ON (:key) :at FROM :scan ORDER BY :key, :at DESC) s',
            'SELECT max(gap) FROM (SELECT :at - lag(:at) OVER (ORDER BY :at) AS gap FROM :scan) s');
        query := replace(query, ':scan', format('%I f WHERE %s', s.name, generate_clauses(s, 0.55)));
    ELSE
        query := one_of(
            'SELECT max(:unindexed), max(:class) FROM :join',
            'SELECT count(*), sum(:integer) FROM :join',
            'SELECT :class, date_trunc(:unit, :at), sum(:integer) FROM :join GROUP BY 1, 2',
            'SELECT :at, :class IS NULL FROM :join ORDER BY 1 DESC LIMIT :limit',
            'SELECT count(*) FROM :small AND EXISTS (SELECT FROM :linked)',
            'SELECT min((SELECT :at FROM :linked ORDER BY 1 DESC LIMIT 1)) FROM :small AND d.id <= 100');
        query := replace(query, ':join', format('%I f, :small AND %I = d.id AND :clauses', s.name, link));
        query := replace(query, ':linked', format('%I f WHERE %I = d.id AND :clauses', s.name, link));
        query := replace(query, ':small', format('%I d WHERE %s', small, chosen));
        query := replace(replace(query, ':clauses', generate_clauses(s, 0)), ':class', class);
    END IF;
    query := replace(replace(query, ':at', s.at), ':unindexed', s.unindexed);
    query := replace(replace(query, ':key', one_of(VARIADIC s.keys)), ':label', one_of(VARIADIC s.labels));
    query := replace(replace(query, ':amount', one_of(VARIADIC s.amounts)), ':integer', s.amounts[cardinality(s.amounts)]);
    RETURN replace(replace(query, ':limit', one_of('1', '20', '20', '500')), ':unit', one_of('''hour''', '''day''', '''month'''));
END $$;
