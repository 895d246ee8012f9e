-- Helpers for tables of words.  Table X has columns n and w, and the index X_map.

-- Some 2,700 different words, rich in what one language or another sorts apart.
CREATE VIEW made_up_words AS
    SELECT a || b || c AS word
    FROM unnest('{a,ba,ca,cha,ci,da,ha,ia,ja,ma,na,oa,ta,wa,ya,za,Ba,Cha}'::text[]) a,
         unnest('{b,c,ch,d,h,i,l,m,n,o,s,y,z,9,10}'::text[]) b,
         unnest('{"",a,A,e,ch,n,y,z,-o,"''s"}'::text[]) c;

-- The words of a query in the order of their type, about twenty to a zone.
CREATE PROCEDURE create_words(rel text, type text, source text = 'TABLE made_up_words', class text = '')
LANGUAGE plpgsql AS $$
BEGIN
    EXECUTE format('CREATE TABLE %s (n serial, w %s) WITH (fillfactor = 10)', rel, type);
    EXECUTE format('CREATE TEMP TABLE unsorted (w %s); INSERT INTO unsorted %s', type, source);
    EXECUTE format('INSERT INTO %s (w) SELECT w FROM unsorted ORDER BY w; DROP TABLE unsorted', rel);
    EXECUTE format('CREATE INDEX %1$s_map ON %1$s USING zonemap (w %2$s) WITH (pages_per_zone = 1)', rel, class);
END $$;

-- Counts the rows, of about 300, that an index does not find by their own word.
CREATE FUNCTION lookup_query(rel text) RETURNS text LANGUAGE sql AS $$
    SELECT format('SELECT count(*) FROM (SELECT n, w FROM %1$s WHERE w IS NOT NULL ORDER BY hashint4(n) LIMIT 300) sought '
                  'WHERE (SELECT sum((found.n = sought.n)::int) FROM %1$s found WHERE found.w = sought.w) IS DISTINCT FROM 1', rel)
$$;

CREATE FUNCTION lost_words(rel text) RETURNS text SET enable_seqscan = off SET enable_bitmapscan = off
LANGUAGE sql AS $$ SELECT btrim((answer(lookup_query(rel)))[1], '()') $$;

-- The mean zones that those lookups read, and how many for want of bounds.
CREATE FUNCTION lookups(rel text, OUT zones numeric, OUT unbounded numeric)
SET enable_seqscan = off SET enable_bitmapscan = off LANGUAGE sql AS $$
    SELECT round((n->'Zones Read')::numeric / (n->'Actual Loops')::numeric, 2),
           round((n->'Zones Without Usable Bounds')::numeric / (n->'Actual Loops')::numeric, 2)
    FROM plan_nodes(lookup_query(rel)) n WHERE n->>'Alias' = 'found'
$$;

-- Fails unless the index is sound, and gives a sequential scan's answers.
CREATE FUNCTION check_words(rel text) RETURNS void SET max_parallel_workers_per_gather = 0 LANGUAGE plpgsql AS $$
DECLARE
    words text[];
    operand text;
    query text;
BEGIN
    PERFORM zonemap_verify((rel || '_map')::regclass);
    IF lost_words(rel) <> '0' THEN
        RAISE 'lookups in % lose rows', rel;
    END IF;

    EXECUTE format('SELECT ARRAY(SELECT w::text FROM %s WHERE w IS NOT NULL ORDER BY hashint4(n) LIMIT 3)', rel) INTO words;

    -- A literal of type name would bring a collation of its own.
    SELECT 'w COLLATE ' || attcollation::regcollation INTO operand
    FROM pg_attribute WHERE attrelid = rel::regclass AND attname = 'w';
    FOR query IN
        SELECT format('SELECT count(*), bit_xor(hashint4(n)) FROM %s WHERE ', rel) || format(replace(cond, 'w', operand), VARIADIC words)
        FROM unnest(ARRAY['w < %L', 'w >= %2$L', 'w IN (%L, %L, %L)', 'w > ''ch'' AND w <= ''ia''', 'w >= ''y''']) cond
    LOOP
        IF by_node(query) !~ 'Zonemap' OR by_bitmap(query) !~ 'bitmap' THEN
            RAISE 'the index does not serve %', query;
        END IF;
    END LOOP;
END $$;

-- For each version: a star if it runs, and whether it has any zones of each kind.
CREATE FUNCTION versions(rel text) RETURNS text LANGUAGE sql AS $$
    SELECT string_agg(concat_ws(' ', coalesce(version_id::text, 'new') || CASE WHEN running THEN '*' ELSE '' END,
                                CASE WHEN zones_current > 0 THEN 'current' END,
                                CASE WHEN zones_reused > 0 THEN 'reused' END,
                                CASE WHEN zones_unusable > 0 THEN 'unusable' END), ', ' ORDER BY version_id)
    FROM zonemap_collations((rel || '_map')::regclass)
$$;
