#!/usr/bin/env bash
# A shop: a year of sales, with their products and customers.
# The last sale is one that "customer-latest" finds, so that it has an answer in a small table too.

# shellcheck source=bench/suites/application.sh
source "$(dirname "$0")/application.sh"

cat <<'SUITE'
rows 2000000

setup
    SELECT setseed(0.3);
    CREATE TABLE products AS SELECT n AS id, 'Product ' || n AS name, 'aisle-' || n % 12 AS aisle FROM generate_series(1, 3000) n;
    CREATE TABLE customers AS SELECT n AS id, 'land-' || n % 23 AS land, n % 10 = 0 AS business FROM generate_series(1, 50000) n;
    ALTER TABLE products ADD PRIMARY KEY (id);
    ALTER TABLE customers ADD PRIMARY KEY (id);
    CREATE UNLOGGED TABLE sales AS
    SELECT n::bigint AS id, timestamp '2026-01-01' + (n + random()) * (interval '365 days' / :rows) AS sold,
           1 + floor(3000 * power(random(), 2))::int AS product,
           CASE WHEN n = :rows THEN 4242 ELSE 1 + floor(50000 * power(random(), 3))::int END AS customer,
           (ARRAY['paid', 'paid', 'paid', 'shipped', 'shipped', 'refunded'])[1 + floor(6 * random())] AS status,
           1 + floor(5 * power(random(), 3))::int AS quantity, (2 + 300 * power(random(), 2))::numeric(10, 2) AS price,
           jsonb_build_object('channel', (ARRAY['web', 'app', 'phone'])[1 + n % 7 % 3], 'trace', md5(n::text)) AS details
    FROM generate_series(1, :rows) n;
    VACUUM (ANALYZE) products, customers;
SUITE

btrees="
    CREATE INDEX ON sales (sold) INCLUDE (status, price);
    CREATE INDEX ON sales (customer, sold DESC) INCLUDE (price);
    CREATE INDEX ON sales (product);"

zonemaps="
    CREATE INDEX ON sales USING zonemap (sold, (details ->> 'channel')) INCLUDE (product, customer, status, quantity, price);
    CREATE INDEX ON sales USING zonemap (customer, sold);"

change='SET quantity = quantity + 1 WHERE hashint8(id) % 1000 = 0'

queries="
monthly             SELECT date_trunc('month', sold), status, count(*), sum(price) FROM sales GROUP BY 1, 2 ORDER BY 1, 2
weekly-revenue      SELECT date_trunc('week', sold), sum(quantity * price) FROM sales WHERE status <> 'refunded' GROUP BY 1 ORDER BY 1
business-days       SELECT (sold - interval '6 hours')::date, sum(price) FROM sales WHERE sold >= '2026-07-01' GROUP BY 1 ORDER BY 1
channels            SELECT details ->> 'channel', count(*), avg(price) FROM sales WHERE price > 100 GROUP BY 1 ORDER BY 1
join-aisles         SELECT aisle, date_trunc('month', sold), sum(price) FROM sales JOIN products p ON p.id = product GROUP BY 1, 2 ORDER BY 1, 2
join-top-products   SELECT name, sum(quantity) FROM sales JOIN products p ON p.id = product WHERE sold >= '2026-10-01' GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10
join-lands          SELECT land, aisle, sum(price) FROM sales JOIN customers c ON c.id = customer JOIN products p ON p.id = product WHERE business AND aisle IN ('aisle-1', 'aisle-2') GROUP BY 1, 2 ORDER BY 1, 2
join-least-refunded SELECT p.id, count(s.product) FROM products p LEFT JOIN sales s ON s.product = p.id AND status = 'refunded' GROUP BY 1 ORDER BY 2, 1 LIMIT 10
top-customers       SELECT customer, sum(price) FROM sales GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10
monthly-customers   SELECT date_trunc('month', sold), count(DISTINCT customer) FROM sales GROUP BY 1 ORDER BY 1
customer-total      SELECT sum(price) FROM sales WHERE customer = 3
customer-latest     SELECT id, sold, price FROM sales WHERE customer = 4242 ORDER BY sold DESC LIMIT 10"

application sales 1/3
