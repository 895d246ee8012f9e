-- The statements that Django, SQLAlchemy, Rails and Grafana send for counts, totals by period
-- and pagination, written for a table of ours.  The planner is left to choose.
\pset tuples_only on
\pset format unaligned
SET client_min_messages = warning;
SET TimeZone = 'UTC';
SET jit = off;

-- 60 days of orders, across the change of the clocks in March.  "id" is not in the first index.
CREATE TEMP TABLE shop_order (
    id bigint NOT NULL, created timestamptz NOT NULL, created_ms bigint NOT NULL, status varchar(16) NOT NULL,
    currency char(3), is_gift boolean NOT NULL, quantity integer, total numeric(10, 2), latency float8, note text);
INSERT INTO shop_order
SELECT n, created, extract(epoch FROM created) * 1000, (ARRAY['new', 'paid', 'paid', 'refunded'])[1 + n % 4],
       CASE WHEN n % 7 > 0 THEN 'EU' END, n % 10 = 0, nullif(n % 6, 0), n % 1000 / 4.0, n % 64 / 8.0, repeat('n', 40)
FROM generate_series(0, 172799) n, LATERAL (SELECT timestamptz '2026-02-15' + n * interval '30 s') c(created);
CREATE INDEX ON shop_order USING zonemap (created) INCLUDE (created_ms, status, currency, is_gift, quantity, total, latency)
    WITH (pages_per_zone = 1);
VACUUM ANALYZE shop_order;

-- Checks the answer, and names the node if the query read at most a tenth of the table.
CREATE FUNCTION pg_temp.served(VARIADIC queries text[]) RETURNS SETOF text LANGUAGE sql AS $$
    SELECT CASE WHEN pages * 10 <= relpages THEN split_part(result, ';', 1) || ' by ' || node
                ELSE format('%s pages for %s: %s', pages, query, result) END
    FROM unnest(queries) query, planned(query) result, pg_class,
         LATERAL (SELECT sum((n->'Heap Pages Read')::int), min(n->>'Custom Plan Provider') FROM plan_nodes(query) n) p(pages, node)
    WHERE pg_class.oid = 'shop_order'::regclass
$$;

-- Django
SELECT pg_temp.served(
    $$SELECT COUNT(*) AS "__count" FROM "shop_order"$$,
    $$SELECT COUNT("shop_order"."id") AS "id__count" FROM "shop_order" WHERE "shop_order"."status" = 'paid'$$,
    $$SELECT DATE_TRUNC('day', "shop_order"."created" AT TIME ZONE 'America/New_York') AS "day",
             COUNT("shop_order"."id") AS "n", SUM("shop_order"."total") AS "total"
      FROM "shop_order" GROUP BY 1 ORDER BY 1 ASC$$,
    $$SELECT ("shop_order"."created" AT TIME ZONE 'UTC')::date AS "date",
             COUNT("shop_order"."id") FILTER (WHERE "shop_order"."status" = 'refunded') AS "refunds",
             COALESCE(SUM("shop_order"."total"), 0) AS "total"
      FROM "shop_order" GROUP BY 1$$,
    $$SELECT EXTRACT(DOW FROM "shop_order"."created" AT TIME ZONE 'Europe/Berlin') + 1 AS "weekday",
             EXTRACT(HOUR FROM "shop_order"."created" AT TIME ZONE 'Europe/Berlin') AS "hour", COUNT("shop_order"."id") AS "n"
      FROM "shop_order" GROUP BY 1, 2$$,
    $$SELECT SUM(CASE WHEN "shop_order"."status" = 'paid' THEN "shop_order"."total" ELSE 0 END) AS "paid",
             COUNT(CASE WHEN "shop_order"."is_gift" THEN 1 ELSE NULL END) AS "gifts", BOOL_OR("shop_order"."is_gift") AS "any_gift"
      FROM "shop_order" WHERE EXTRACT(MONTH FROM "shop_order"."created" AT TIME ZONE 'UTC') = 3$$,
    $$SELECT COUNT(*) AS "__count" FROM "shop_order" WHERE ("shop_order"."created" AT TIME ZONE 'UTC')::date = '2026-03-08'::date$$,
    $$SELECT DISTINCT DATE_TRUNC('month', "shop_order"."created" AT TIME ZONE 'UTC') AS "datetimefield"
      FROM "shop_order" WHERE "shop_order"."created" IS NOT NULL ORDER BY 1 ASC$$,
    $$SELECT DISTINCT "shop_order"."status" FROM "shop_order" ORDER BY "shop_order"."status" ASC$$,
    $$SELECT "shop_order"."id", "shop_order"."total" FROM "shop_order" ORDER BY "shop_order"."created" DESC LIMIT 25 OFFSET 50$$);

-- SQLAlchemy
SELECT pg_temp.served(
    $$SELECT count(*) AS count_1 FROM (SELECT shop_order.id AS shop_order_id, shop_order.note AS shop_order_note
      FROM shop_order WHERE shop_order.status IN ('new', 'paid')) AS anon_1$$,
    $$SELECT count(1) AS count_1 FROM shop_order$$,
    $$SELECT EXTRACT(year FROM shop_order.created) AS anon_1, EXTRACT(month FROM shop_order.created) AS anon_2,
             count(shop_order.id) AS count_1, sum(coalesce(shop_order.quantity, 1)) AS sum_1
      FROM shop_order GROUP BY EXTRACT(year FROM shop_order.created), EXTRACT(month FROM shop_order.created)$$,
    $$SELECT CAST(shop_order.created AS DATE) AS created, count(DISTINCT shop_order.status) AS count_1,
             avg(CAST(shop_order.quantity AS NUMERIC)) AS avg_1
      FROM shop_order GROUP BY CAST(shop_order.created AS DATE)$$,
    $$SELECT shop_order.currency, shop_order.status, sum(shop_order.total) AS sum_1
      FROM shop_order GROUP BY ROLLUP(shop_order.currency, shop_order.status)$$,
    $$SELECT sum(CAST(shop_order.is_gift AS INTEGER)) AS sum_1 FROM shop_order
      WHERE shop_order.created <@ tstzrange('2026-03-01', '2026-04-01', '[)')$$,
    $$SELECT shop_order.id FROM shop_order WHERE shop_order.created < '2026-03-20 10:00' ORDER BY shop_order.created DESC LIMIT 20$$);

-- Rails, with the Groupdate gem
SELECT pg_temp.served(
    $$SELECT COUNT(*) FROM "shop_order" WHERE "shop_order"."created" BETWEEN '2026-03-01 00:00:00' AND '2026-03-31 23:59:59.999999'$$,
    $$SELECT COUNT(*) AS "count_all", "shop_order"."status" AS "shop_order_status" FROM "shop_order" GROUP BY "shop_order"."status"$$,
    $$SELECT COUNT(DISTINCT "shop_order"."currency") FROM "shop_order"$$,
    $$SELECT SUM("shop_order"."total") AS "sum_total", DATE(created) AS "date_created" FROM "shop_order" GROUP BY DATE(created)$$,
    $$SELECT COUNT(*) AS "count_all", DATE_TRUNC('day', "shop_order"."created"::timestamptz AT TIME ZONE 'America/Chicago')::date
      FROM "shop_order" WHERE ("shop_order"."created" IS NOT NULL) GROUP BY 2$$,
    $$SELECT COUNT(*) AS "count_all", EXTRACT(DOW FROM "shop_order"."created"::timestamptz AT TIME ZONE 'Etc/UTC')::integer
      FROM "shop_order" WHERE ("shop_order"."created" IS NOT NULL) GROUP BY 2$$,
    $$SELECT COUNT(*) AS "count_all", to_char(created, 'YYYY-MM') FROM "shop_order" GROUP BY to_char(created, 'YYYY-MM')$$,
    $$SELECT "shop_order".* FROM "shop_order" ORDER BY "shop_order"."created" ASC LIMIT 25 OFFSET 25$$);

-- Grafana.  A temporary table is never read in parallel, so floats need the setting.
SET zonemap.float_sums = on;
SELECT pg_temp.served(
    $$SELECT floor(extract(epoch from created)/21600)*21600 AS "time", avg(latency) AS "latency" FROM shop_order
      WHERE created BETWEEN '2026-02-20T07:12:41.52Z' AND '2026-04-11T07:12:41.52Z' GROUP BY 1 ORDER BY 1$$,
    $$SELECT floor(extract(epoch from created)/3600)*3600 AS "time", status AS metric, count(*) FROM shop_order
      WHERE created BETWEEN '2026-02-20T07:12:41.52Z' AND '2026-04-11T07:12:41.52Z' GROUP BY 1, 2 ORDER BY 1, 2$$,
    $$SELECT floor((created_ms)/86400000)*86400000 AS "time", 'orders' AS metric, sum(quantity) FROM shop_order
      WHERE created_ms >= 1771571561520 AND created_ms <= 1775891561520 GROUP BY 1, 2 ORDER BY 1$$,
    $$SELECT to_timestamp(floor(date_part('epoch', created) / 86400) * 86400) AS "time", max(quantity) FROM shop_order
      WHERE extract(epoch from created) BETWEEN 1771571561 AND 1775891561 GROUP BY 1 ORDER BY 1$$,
    $$SELECT DISTINCT status FROM shop_order$$);
