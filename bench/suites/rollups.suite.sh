#!/usr/bin/env bash
# TPC-H's query 1, and what aggregates cost once updates have made rollups stale.
# The orders are those of the suite "histories", in order, and a third as many as
# the line items. The targets are set for the full size.

suites=$(dirname "$0")

cat <<'SUITE'
rows 6000000

setup
SUITE
sed -n '/-- Row n is a pure function/,/-- Making rows/{/-- Making rows/!p}' "$suites/events.suite"

cat <<'SUITE'
    CREATE UNLOGGED TABLE all_orders AS
    SELECT id, ts, amount, customer % 500 AS tenant,
           (ARRAY['new', 'paid', 'shipped', 'delivered', 'refunded'])[1 + customer / 500 % 5] AS status, note
    FROM event_rows(1, :rows / 3);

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
    CREATE TABLE orders AS TABLE all_orders;
    VACUUM (ANALYZE) lineitem, orders;
    -- Only a second VACUUM cuts off the unused pages that a bulk load leaves at the end.
    VACUUM lineitem, orders;

# INCLUDE takes no expressions, and nothing looks a line item up.
contender zonemap
    CREATE INDEX ON lineitem USING zonemap
        (l_shipdate, (l_extendedprice * (1 - l_discount)), (l_extendedprice * (1 - l_discount) * (1 + l_tax)))
        INCLUDE (l_returnflag, l_linestatus, l_quantity, l_extendedprice, l_discount) WITH (locator = off);
    CREATE INDEX ON orders USING zonemap (ts) INCLUDE (status, amount);

# Query 1 takes nearly every row, so no B-tree would serve it.
contender btree
    CREATE INDEX ON orders USING btree (ts) INCLUDE (status, amount);

step vacuum
    VACUUM (INDEX_CLEANUP ON) orders;

step update-items
    UPDATE lineitem SET l_quantity = l_quantity + 1 WHERE hashint8(-l_orderkey) % 100 = 0;
SUITE

# One row in so many is updated.
shares=(10000 1000 100)

for share in "${shares[@]}"; do
	printf '\nstep update-1in%s\n' "$share"
	echo "    UPDATE orders SET amount = amount + 1 WHERE hashtextextended(note, $share) % $share = 0;"
done

# start_work NAME: for tables that have been through $steps.
start_work() {
	printf '\nwork %s\n' "$1"
	[[ -z $steps ]] || echo "    after  $steps"
}

# query1 NAME ROUNDS TARGET
query1() {
	start_work "$1"
	cat <<SUITE
    query   SELECT l_returnflag, l_linestatus, sum(l_quantity), sum(l_extendedprice),
                   sum(l_extendedprice * (1 - l_discount)), sum(l_extendedprice * (1 - l_discount) * (1 + l_tax)),
                   avg(l_quantity), avg(l_extendedprice), avg(l_discount), count(*)
            FROM lineitem WHERE l_shipdate <= date '1998-12-01' - interval '90 days'
            GROUP BY l_returnflag, l_linestatus ORDER BY l_returnflag, l_linestatus
    ordered
    repeat  20
    rounds  $2
    target  $3 btree
SUITE
}

# aggregates SUFFIX COMPARISON: those of the history "ordered", on this suite's orders.
aggregates() {
	local name
	for name in daily by-status filtered; do
		start_work "$name-$1"
		bash "$suites/histories.suite.sh" |
			sed -n "/^work ordered-$name\$/,/^\$/{/^work\|^ *\(after\|rounds\|target\) \|^\$/d;s|:rows|:rows / 3|g;p}"
		printf '    rounds  3\n    %s\n' "$2"
	done
}

steps=''
query1 query1 3 1/200
aggregates fresh 'versus  btree'

for share in "${shares[@]}"; do
	steps+=" update-1in$share"
	aggregates "stale-1in$share" 'target  1.1 btree'
	steps+=' vacuum'
	start_work "vacuum-1in$share"
	printf '    %s\n' 'measure last-step' 'versus  btree' \
		'check   SELECT status, count(*), sum(amount) FROM orders GROUP BY 1'
done

steps+=' update-items'
query1 query1-stale-1in100 1 1.1
