#!/usr/bin/env bash
# TPC-H's query 1. The targets are set for the full size.

cat <<'SUITE'
rows 6000000

setup
    -- The columns that query 1 reads have TPC-H's types and ranges. The filler stands for the others.
    CREATE UNLOGGED TABLE all_items AS
    SELECT n AS l_orderkey,
           quantity::numeric(15, 2) AS l_quantity,
           (quantity * (90000 + (noise >> 8) % 120000) * 0.01)::numeric(15, 2) AS l_extendedprice,
           ((noise >> 28) % 11 * 0.01)::numeric(15, 2) AS l_discount,
           ((noise >> 36) % 9 * 0.01)::numeric(15, 2) AS l_tax,
           CASE WHEN shipped + 1 + ((noise >> 44) % 30)::int > date '1995-06-17' THEN 'N'
                WHEN (noise >> 52) % 2 = 0 THEN 'R' ELSE 'A' END::char(1) AS l_returnflag,
           CASE WHEN shipped > date '1995-06-17' THEN 'O' ELSE 'F' END::char(1) AS l_linestatus,
           shipped AS l_shipdate,
           repeat('x', 70) AS l_filler
    FROM (SELECT n, date '1992-01-02' + ((n - 1) * 2526 / :rows)::int AS shipped,
                 1 + (hashint8(n) & 1048575) % 50 AS quantity,
                 hashint8extended(n, 1) & 9223372036854775807 AS noise
          FROM generate_series(1::bigint, :rows) n OFFSET 0) r;

load
    CREATE TABLE lineitem AS TABLE all_items;
    VACUUM (ANALYZE) lineitem;
    -- Only a second VACUUM cuts off the unused pages that a bulk load leaves at the end.
    VACUUM lineitem;

# INCLUDE takes no expressions, and nothing looks a line item up.
contender zonemap
    CREATE INDEX ON lineitem USING zonemap
        (l_shipdate, (l_extendedprice * (1 - l_discount)), (l_extendedprice * (1 - l_discount) * (1 + l_tax)))
        INCLUDE (l_returnflag, l_linestatus, l_quantity, l_extendedprice, l_discount) WITH (locator = off);

# Query 1 takes nearly every row, so no B-tree would serve it.
contender stock

step update-items
    UPDATE lineitem SET l_quantity = l_quantity + 1 WHERE hashint8(-l_orderkey) % 100 = 0;
SUITE

# query1 NAME ROUNDS TARGET [ATTRIBUTE]
query1() {
	cat <<SUITE

work $1
    query   SELECT l_returnflag, l_linestatus, sum(l_quantity), sum(l_extendedprice),
                   sum(l_extendedprice * (1 - l_discount)), sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)),
                   avg(l_quantity), avg(l_extendedprice), avg(l_discount), count(*)
            FROM lineitem WHERE l_shipdate <= date '1998-12-01' - interval '90 days'
            GROUP BY l_returnflag, l_linestatus ORDER BY l_returnflag, l_linestatus
    ordered
    repeat  20
    rounds  $2
    also    stock
    target  $3 stock
    ${4:-}
SUITE
}

query1 query1 3 1/200
query1 query1-stale-1in100 1 1.1 'after   update-items'
