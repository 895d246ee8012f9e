-- An argument that fails where no row reaches it fails no query.
\pset tuples_only on
\pset format unaligned

CREATE TEMP TABLE facts AS
SELECT n AS id, n % 50 AS k, timestamptz '2026-01-01 UTC' + n * interval '37 s' AS ts, 'x' AS note
FROM generate_series(1, 20000) n;
CREATE TEMP TABLE nothing (LIKE facts);
CREATE TEMP TABLE inputs AS SELECT n AS x, CASE WHEN n = 3 THEN '3' ELSE 'hour' END AS u FROM generate_series(1, 5) n;
CREATE INDEX ON facts USING zonemap (id, k, ts);
CREATE INDEX ON nothing USING zonemap (id, k, ts);
VACUUM ANALYZE facts, nothing, inputs;
CREATE FUNCTION pg_temp.fails(int) RETURNS int STABLE LANGUAGE plpgsql AS 'BEGIN RAISE ''reached''; END';

SELECT query || ': ' || by_node(query) FROM unnest(ARRAY[
    'SELECT count(*) FROM facts WHERE id > 0 OR id = 1 / (SELECT 0)',
    'SELECT id FROM facts WHERE id < 5 AND (k > 0 OR k = (SELECT x FROM inputs))',
    'SELECT id FROM facts WHERE id < 5 AND (k > 0 OR ts::date > (SELECT min(u)::date FROM inputs))',
    'SELECT x, id FROM (TABLE inputs OFFSET 0) i JOIN facts ON id = x AND (k > 0 OR k = pg_temp.fails(x))',
    'SELECT id FROM facts WHERE id < 0 AND k = 1 / (SELECT 0)',
    'SELECT id FROM facts WHERE note = ''y'' AND id = 1 / (SELECT 0)',
    'SELECT id FROM facts WHERE note = ''y'' AND id > 1 / (SELECT 0) ORDER BY id LIMIT 1',
    'SELECT count(*), sum(k) FROM facts WHERE note = ''y'' AND id > 1 / (SELECT 0)',
    'SELECT id FROM nothing WHERE id = (SELECT ''x'')::int',
    'SELECT id FROM facts WHERE id < 0 AND date_trunc(current_setting(''no.such_setting''), ts) = ''2026-01-01''',
    'SELECT count(*) FROM facts WHERE id < 0 GROUP BY date_trunc(current_setting(''no.such_setting''), ts)',
    'SELECT id FROM facts WHERE (id, k) < (0, current_setting(''no.such_setting'')::int)',
    'SELECT x, id FROM inputs JOIN facts ON id = x OR (id < 0 AND k = u::int)',
    'SELECT x, (SELECT count(*) FROM facts WHERE id = x AND note = CASE x WHEN 3 THEN ''x'' END AND k = u::int) FROM inputs'
]) query;

-- The same goes for one that is computed from a domain's value.
CREATE DOMAIN pg_temp.large AS int8;
CREATE DOMAIN pg_temp.word AS text;
CREATE DOMAIN pg_temp.moment AS timestamptz;
SELECT query || ': ' || by_node(query) FROM unnest(ARRAY[
    'SELECT id FROM facts WHERE id < 5 AND note = ''y'' AND k > (SELECT 99999::pg_temp.large)::int2',
    'SELECT id FROM facts WHERE id < 5 AND note = ''y'' AND k > (SELECT ''x''::pg_temp.word)::int',
    'SELECT id FROM facts WHERE id < 5 AND note = ''y'' AND ts < (SELECT ''294276-01-01''::pg_temp.moment) + interval ''9 years'''
]) query;

-- Core evaluates the keys of a bitmap early, for a B-tree too.  So one that could fail costs an OR nothing.
CREATE TEMP TABLE mail AS
SELECT id, id * 7919 % 20011 AS sender, 'u' || id AS address, ts, int4range(id, id + 2) AS span FROM facts;
CREATE INDEX ON mail USING zonemap (sender);
CREATE INDEX ON mail USING zonemap (address);
CREATE INDEX ON mail USING zonemap (ts);
CREATE INDEX ON mail USING zonemap (span);
VACUUM ANALYZE mail;
SET regress.sender = 77;
SELECT query || ': ' || planned(query) FROM unnest(ARRAY[
    'SELECT id FROM mail WHERE ts < now() - interval ''1000 years'' OR sender = 5',
    'SELECT id FROM mail WHERE sender = current_setting(''regress.sender'')::int OR address = ''u7''',
    'SELECT id FROM mail WHERE address = ''u7'' OR sender = (SELECT max(x) FROM inputs)',
    'SELECT id FROM inputs JOIN mail ON address = lower(''U'' || x) OR sender = x + 1']) query;

-- But && is no B-tree's key, so it gets no bitmap if its argument could fail where no row reaches it.
SELECT argument || ': ' || planned(format('SELECT id FROM mail WHERE sender = 5 OR (id < 0 AND span && %s)', argument))
FROM unnest(ARRAY['int4range(1, 3)', 'int4range(1, 1 / (SELECT 0))']) argument;

-- An argument that could fail, and does not, prunes as any other.
PREPARE either(int) AS SELECT id FROM facts WHERE id = 7 OR id = 20000 / $1;
PREPARE optional(int) AS SELECT id FROM facts WHERE $1 IS NULL OR id = (SELECT $1);
SET plan_cache_mode = force_generic_plan;
SELECT query || ': ' || by_node(query) FROM unnest(ARRAY[
    'EXECUTE either(2)', 'EXECUTE optional(2)',
    'SELECT id FROM facts WHERE id = 7 OR ts < now() - interval ''100 years''']) query;

-- And one that a row does reach raises its error.
SET enable_seqscan = off;
SELECT query || ': ' || error_of(query) FROM unnest(ARRAY[
    'EXECUTE either(0)',
    'SELECT id FROM facts WHERE id = 1 / (SELECT 0)',
    'SELECT id FROM facts WHERE id > 1 / (SELECT 0) ORDER BY id LIMIT 1',
    'SELECT count(*), sum(k) FROM facts WHERE id > 1 / (SELECT 0)',
    'SELECT count(*) FROM facts GROUP BY date_trunc(current_setting(''no.such_setting''), ts)']) query;
