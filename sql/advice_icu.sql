-- Advice on columns and on existing indexes, and how near its forecasts come.
CREATE COLLATION pg_temp.english (provider = icu, locale = 'en');
CREATE TEMP TABLE shop (id bigint, token uuid, at timestamptz, tenant int, status text, name text COLLATE pg_temp.english,
                        client inet, lexemes tsvector, spot point, doc json) WITH (fillfactor = 30);
INSERT INTO shop
SELECT n, md5(n::text)::uuid, timestamptz '2024-01-01 00:00+00' + n * interval '1 s', abs(hashint4(n) % 500), 's' || n % 3,
       md5(n::text), '10.0.0.0'::inet + abs(hashint4(n) % 9999999), md5(n::text)::tsvector, point(hashint4(n), hashint4(-n))
FROM generate_series(1, 60000) n
-- As after updates, one row in twenty lies far from its place.
ORDER BY CASE WHEN n % 20 = 0 THEN abs(hashint4(n) % 60000) ELSE n END;

SELECT column_name, pruning, advice, statement FROM zonemap_advise('shop');

CREATE INDEX by_token ON shop (token);
CREATE INDEX by_time ON shop (at DESC) INCLUDE (status, doc);
CREATE INDEX by_tenant ON shop (tenant, at);
CREATE INDEX by_prefix ON shop (lower(name) text_pattern_ops) WHERE status <> 's0';
CREATE INDEX by_name ON shop (name);
CREATE INDEX by_bytes ON shop (name COLLATE "C");
CREATE INDEX summary ON shop USING brin (id int8_minmax_multi_ops, token uuid_bloom_ops);
CREATE INDEX by_client ON shop (client);
CREATE INDEX by_lexemes ON shop (lexemes);
CREATE INDEX mixed ON shop (tenant, at DESC);
CREATE INDEX clustered ON shop (id);
ALTER TABLE shop CLUSTER ON clustered;
CREATE INDEX spatial ON shop USING gist (spot);
ALTER TABLE shop ADD CONSTRAINT deferred UNIQUE (id) DEFERRABLE;
CREATE TEMP TABLE advised AS SELECT * FROM zonemap_advise_indexes('shop');
SELECT index_name, bytes = pg_relation_size(index_name) AS size_is_right, advice, statement FROM advised;
SELECT regexp_replace(advice, '\d+', 'N', 'g') AS advice FROM zonemap_advise('shop') WHERE column_name = 'token';

-- Each statement runs, and makes an index of about the size and precision that were foretold.
VACUUM shop;
SET client_min_messages = warning;
SELECT replace(statement, 'INDEX ON', format('INDEX new_%s ON', index_name)) FROM advised \gexec
SELECT a.index_name, estimated_bytes::float8 / pg_relation_size(h.index_name) BETWEEN 0.67 AND 1.5 AS size_is_near,
       abs(a.pages_per_lookup - h.pages_per_lookup) < 1.5 AS pages_are_near
FROM advised a JOIN zonemap_health h ON h.index_name::text = 'new_' || a.index_name ORDER BY a.index_name::text;

-- A key's replacement is a unique index on 18, and an exclusion constraint before.
CREATE TEMP TABLE keyed AS SELECT n AS id FROM generate_series(1, 20000) n;
ALTER TABLE keyed ADD PRIMARY KEY (id);
SELECT advice ~ 'no PRIMARY KEY' AS warns, statement ~ 'USING zonemap_unique \(id' AS enforces, error_of(statement)
FROM zonemap_advise_indexes('keyed');
ALTER TABLE keyed DROP CONSTRAINT keyed_pkey;
SELECT error_of('INSERT INTO keyed VALUES (7)') ~ '^23' AS refuses_a_duplicate;

-- A partitioned table is judged by its largest partition, and sized by all.
CREATE TEMP TABLE parted (gone int, n int) PARTITION BY RANGE (n);
ALTER TABLE parted DROP gone;
CREATE TEMP TABLE parted_1 PARTITION OF parted FOR VALUES FROM (0) TO (10000);
CREATE TEMP TABLE parted_2 PARTITION OF parted DEFAULT;
INSERT INTO parted SELECT generate_series(1, 50000);
CREATE INDEX ON parted (n, (n * 2));
SELECT estimated_bytes, statement FROM zonemap_advise_indexes('parted') \gset
:statement
SELECT :estimated_bytes = sum(pg_relation_size(index_name)) AS as_foretold FROM zonemap_health WHERE table_name::text LIKE 'parted%';

-- An expression that fails costs only its own advice.
CREATE FUNCTION pg_temp.fickle(n int) RETURNS int LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN n; END';
CREATE INDEX by_fickle ON parted (pg_temp.fickle(n));
CREATE OR REPLACE FUNCTION pg_temp.fickle(n int) RETURNS int LANGUAGE plpgsql IMMUTABLE AS 'BEGIN RETURN n / 0; END';
SELECT index_name, advice FROM zonemap_advise_indexes('parted');
