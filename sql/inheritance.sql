-- Aggregates over tables that inherit, as TimescaleDB's chunks do.  Each is answered in its own way.
CREATE TEMP TABLE readings (at timestamptz, sensor int NOT NULL, level numeric(6, 1));
CREATE TEMP TABLE january (extra text, level numeric(6, 1), sensor int NOT NULL, at timestamptz, CHECK (at < '2024-02-01 00:00+00'));
ALTER TABLE january INHERIT readings;
CREATE TEMP TABLE february (CHECK (at >= '2024-02-01 00:00+00')) INHERITS (readings);
CREATE TEMP TABLE unindexed () INHERITS (february);
INSERT INTO readings VALUES ('2023-12-31 00:00+00', 9, 1);
INSERT INTO january (at, sensor, level)
SELECT timestamptz '2024-01-01 00:00+00' + n * interval '5 s', n % 3, n % 100 FROM generate_series(1, 60000) n;
INSERT INTO february SELECT at + interval '31 days', sensor, level FROM january;
INSERT INTO unindexed SELECT * FROM february LIMIT 500;
CREATE INDEX ON january USING zonemap (at) INCLUDE (sensor, level);
CREATE INDEX ON february USING zonemap (at) INCLUDE (sensor, level);
VACUUM ANALYZE readings, january, february, unindexed;
SET timezone = 'UTC';

SELECT query, regexp_replace(planned(query), ' \d\d\d\M', ' N', 'g') FROM unnest(ARRAY[
    'SELECT count(*), avg(level) FROM readings',
    'SELECT at::date, sensor, sum(level) FROM readings GROUP BY 1, 2 HAVING count(*) > 1',
    'SELECT sensor, count(*) FROM readings WHERE sensor = 1 GROUP BY 1',
    $$SELECT count(*) FROM readings WHERE at >= '2024-02-02'$$,
    'SELECT DISTINCT sensor FROM readings',
    'SELECT sensor, count(DISTINCT at::date) FROM readings GROUP BY ROLLUP (1)',
    'SELECT count(*) FROM readings WHERE (SELECT false)',
    'SELECT count(*) FROM ONLY february',
    'SELECT count(*) FROM ONLY readings']) query;
