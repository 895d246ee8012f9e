#!/usr/bin/env bash
# Totals on a table that is being changed, and what stripes cost. The orders are those of the
# suite "histories", in order. The targets are set for the full size.

suites=$(dirname "$0")

cat <<'SUITE'
rows 2000000

setup
SUITE
sed -n '/-- Row n is a pure function/,/-- Making rows/{/-- Making rows/!p}' "$suites/events.suite"

cat <<'SUITE'
    CREATE UNLOGGED TABLE all_orders AS
    SELECT id, ts, amount, customer % 500 AS tenant,
           (ARRAY['new', 'paid', 'shipped', 'delivered', 'refunded'])[1 + customer / 500 % 5] AS status, note
    FROM event_rows(1, :rows);

load
    CREATE TABLE orders AS TABLE all_orders;
    VACUUM (ANALYZE) orders;
    -- Only a second VACUUM cuts off the unused pages that a bulk load leaves at the end.
    VACUUM orders;

contender zonemap
    CREATE INDEX ON orders USING zonemap (ts) INCLUDE (status, amount);

contender off
    CREATE INDEX ON orders USING zonemap (ts) INCLUDE (status, amount) WITH (stripes = off);

contender btree
    CREATE INDEX ON orders USING btree (ts) INCLUDE (status, amount);

contender stock

step vacuum
    VACUUM (INDEX_CLEANUP ON) orders;

step unvacuumed
    TRUNCATE orders;
    INSERT INTO orders TABLE all_orders;
    ANALYZE orders;
SUITE

# One row in so many is updated.
for share in 10000 1000 100 10; do
	printf '\nstep 1in%s\n' "$share"
	echo "    UPDATE orders SET amount = amount + 1 WHERE hashtextextended(note, $share) % $share = 0;"
done

# work NAME ATTRIBUTE...: for tables that have been through $steps.
work() {
	printf '\nwork %s\n' "$1"
	printf '    %s\n' ${steps:+"after $steps"} "${@:2}"
}

# totals SUFFIX TARGET: the aggregates of the history "ordered", and one by day and status.
totals() {
	local name turns=('rounds 5' 'also stock' "target $2 stock")

	work "day-status-$1" 'repeat 20' "${turns[@]}" \
		"query SELECT date_trunc('day', ts), status, count(*), sum(amount) FROM orders GROUP BY 1, 2"
	for name in daily by-status filtered; do
		work "$name-$1" "${turns[@]}"
		bash "$suites/histories.suite.sh" |
			sed -n "/^work ordered-$name\$/,/^\$/{/^work\|^ *\(after\|rounds\|target\) \|^\$/d;p}"
	done
}

check='check SELECT status, count(*), sum(amount) FROM orders GROUP BY 1'

steps=''
totals fresh 1/400
work size 'measure size' 'target 1/3 btree'
work build 'measure build' 'target 1.2 btree'

for share_and_target in 10000:40 1000:25 100:8 10:5; do
	share=1in${share_and_target%:*}
	steps=$share
	totals "$share" "1/${share_and_target#*:}"
	steps+=' vacuum'
	if [[ $share == 1in10000 ]]; then
		work "vacuum-$share" 'measure last-step' 'target 1.5 btree' "$check"
		work "vacuum-wal-$share" 'measure last-step-wal' 'target 2 off'
	else
		work "vacuum-$share" 'measure last-step' 'versus btree' "$check"
		work "vacuum-wal-$share" 'measure last-step-wal' 'versus off'
	fi
done

steps=unvacuumed
totals unvacuumed 1/5

steps=''
# shellcheck disable=SC2016 # the parameters are SQL's
{
	work insert 'measure write' 'target 1.03 off' "$check" \
		'query INSERT INTO orders SELECT id, ts, amount, 7, $2, note FROM event_rows($1, $1)' \
		"params SELECT pick(:rows + 1, :rows + 1000), 'new' FROM generate_series(1, :count)"
	work update 'measure write' 'target 1.03 off' "$check" \
		'query UPDATE orders SET amount = amount + 1 WHERE ts = event_ts($1)' \
		'params SELECT pick(1, :rows) FROM generate_series(1, :count)'
}
