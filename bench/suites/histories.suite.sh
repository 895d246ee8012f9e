#!/usr/bin/env bash
# A table of orders after each of nine histories, as applications leave it. The
# indexes exist from the first row. A history's works start with its name, so
# --only 'late-*' lives just that one. The targets are set for the full size.

cat <<'SUITE'
rows 2000000

setup
SUITE
sed -n '/-- Row n is a pure function/,/-- Making rows/{/-- Making rows/!p}' "$(dirname "$0")/events.suite"

cat <<'SUITE'
    -- The rows are made once, off the clock. "retention" needs the most.
    CREATE UNLOGGED TABLE all_rows AS
    SELECT id, ts, amount, customer % 500 AS tenant,
           (ARRAY['new', 'paid', 'shipped', 'delivered', 'refunded'])[1 + customer / 500 % 5] AS status, note
    FROM event_rows(1, 4 * :rows);
    CREATE INDEX ON all_rows (ts);
    VACUUM (ANALYZE) all_rows;

    CREATE FUNCTION order_rows(first bigint, last bigint) RETURNS SETOF all_rows
    LANGUAGE sql STABLE AS $$
        SELECT * FROM all_rows WHERE ts BETWEEN event_ts(first) AND event_ts(last) ORDER BY ts
    $$;

    -- One row in 100 arrives at some later time.
    CREATE UNLOGGED TABLE late_rows AS
    SELECT row_number() OVER (ORDER BY n + (n % 100 = 0)::int * (abs(hashint8(n)::bigint) % (:rows - n + 1)), n)
           AS arrival, id, ts, amount, tenant, status, note
    FROM order_rows(1, :rows) WITH ORDINALITY r (id, ts, amount, tenant, status, note, n);
    CREATE INDEX ON late_rows (arrival);
    VACUUM (ANALYZE) late_rows;

    -- The ids of that many random rows from first to last that the history leaves in the table.
    -- "refilled" deletes a third of the oldest rows; turn t can delete those that came before it.
    CREATE FUNCTION live_ids(history text, first bigint, last bigint, wanted bigint) RETURNS SETOF uuid
    LANGUAGE sql AS $$
        SELECT CASE WHEN history = 'random' OR history = 'switched' AND n <= :rows / 4
                    THEN note::uuid ELSE event_id(n) END
        FROM (SELECT n, md5(n::text)
              FROM (SELECT pick(first, last) FROM generate_series(1, 2 * wanted + 100)) p (n)
              OFFSET 0) r (n, note)
        WHERE history <> 'refilled'
           OR (SELECT count(*) = 0 FROM generate_series(0, 19) turn
               WHERE n <= :rows + :rows / 50 * turn AND hashtextextended(note, turn) % 50 = 0)
        LIMIT wanted
    $$;

load
    CREATE TABLE orders (
        id     uuid NOT NULL,
        ts     timestamptz NOT NULL,
        amount bigint,
        tenant int NOT NULL,
        status text NOT NULL,
        note   text NOT NULL
    );

contender zonemap
    CREATE INDEX by_id ON orders USING zonemap (id);
    CREATE INDEX by_ts ON orders USING zonemap (ts) INCLUDE (status, amount);
    CREATE INDEX by_tenant ON orders USING zonemap (tenant, ts);

contender btree
    CREATE INDEX by_id ON orders USING btree (id);
    CREATE INDEX by_ts ON orders USING btree (ts) INCLUDE (status, amount);
    CREATE INDEX by_tenant ON orders USING btree (tenant, ts);

step analyze
    ANALYZE orders;

# Every history ends with this step, so its own step stops short of the last VACUUM.
step vacuum
    VACUUM (INDEX_CLEANUP ON) orders;
SUITE

# The numbers of rows below are SQL expressions, as only the driver knows :rows.

vacuum() {
	echo '    VACUUM (INDEX_CLEANUP ON) orders;'
}

# add AFTER LAST [ID]: inserts the rows after the one, up to the other.
add() {
	echo "    INSERT INTO orders SELECT ${3:-id}, ts, amount, tenant, status, note FROM order_rows($1 + 1, $2);"
}

add_late() {
	echo "    INSERT INTO orders SELECT id, ts, amount, tenant, status, note FROM late_rows"
	echo "    WHERE arrival > $1 AND arrival <= $2 ORDER BY arrival;"
}

# in_tenths COMMAND AFTER LAST [ARGUMENT]: splits a load, so that the contenders take turns at it.
in_tenths() {
	local tenth
	for tenth in {1..10}; do
		"$1" "$2 + ($3 - $2)::bigint * $((tenth - 1)) / 10" "$2 + ($3 - $2)::bigint * $tenth / 10" "${@:4}"
	done
}

printf '\nstep ordered\n'
in_tenths add 0 :rows

cat <<'SUITE'

pool pooled
    clients 32
    repeat  :rows
    query   INSERT INTO orders VALUES ($1, $2, $3, $4, $5, $6)
    params  SELECT * FROM order_rows(:done + 1, :done + :count)
SUITE

printf '\nstep late\n'
in_tenths add_late 0 :rows

# 20 times: delete 2% all over, and let new rows fill the holes.
printf '\nstep refilled\n'
in_tenths add 0 :rows
for turn in {0..19}; do
	echo "    DELETE FROM orders WHERE hashtextextended(note, $turn) % 50 = 0;"
	vacuum
	add ":rows + :rows / 50 * $turn" ":rows + :rows / 50 * $((turn + 1))"
done

# 10 times: update 1% of the rows, in no order, and append 1%.
printf '\nstep updated\n'
in_tenths add 0 ':rows - :rows / 100 * 10'
for turn in {10..1}; do
	cat <<SUITE
    DO \$\$ DECLARE t tid; BEGIN
        FOR t IN SELECT ctid FROM orders WHERE hashtextextended(note, $turn) % 100 = 0 ORDER BY note LOOP
            UPDATE orders SET amount = amount + 1 WHERE ctid = t;
        END LOOP;
    END \$\$;
SUITE
	add ":rows - :rows / 100 * $turn" ":rows - :rows / 100 * $((turn - 1))"
	((turn == 1)) || vacuum
done

# set_status STATUS BATCH N: updates a batch of "lifecycle", except for one tenant in N.
set_status() {
	echo "    UPDATE orders SET status = '$1' WHERE ts > event_ts(:rows / 400 * $2)" \
		"AND ts <= event_ts(:rows / 400 * $(($2 + 1))) AND tenant % $3 > 0;"
}

# Most rows change status twice, soon after they arrive.
printf '\nstep lifecycle\n'
for turn in {0..399}; do
	add ":rows / 400 * $turn" ":rows / 400 * $((turn + 1))"
	set_status paid $((turn - 1)) 8
	set_status shipped $((turn - 8)) 4
	((turn % 10 < 9 || turn == 399)) || vacuum
done

# Three times over, the oldest tenth goes and a new tenth comes.
printf '\nstep retention\n'
in_tenths add 0 :rows
for turn in {1..30}; do
	echo "    DELETE FROM orders WHERE ts <= event_ts(:rows / 10 * $turn);"
	vacuum
	add ":rows + :rows / 10 * $((turn - 1))" ":rows + :rows / 10 * $turn"
done

# The first quarter of the keys are random, and the rest are in order.
printf '\nstep switched\n'
in_tenths add 0 ':rows / 4' note::uuid
in_tenths add ':rows / 4' :rows

printf '\nstep random\n'
in_tenths add 0 :rows note::uuid

# work NAME ATTRIBUTE...: prints a work of $history, on tables that have been through $steps.
work() {
	printf '\nwork %s\n    after %s\n' "$history-$1" "$steps"
	printf '    %s\n' "${@:2}"
}

# reads SUFFIX: prints the reads, which are timed both before the last VACUUM and after it.
# shellcheck disable=SC2016 # the parameters are SQL's
reads() {
	local point=('query SELECT * FROM orders WHERE id = $1' 'repeat 200' 'rounds 15' "target $lookup_target btree")
	local in_order=(ordered 'repeat 100' 'rounds 9')

	work "old$1" "${point[@]}" "params SELECT live_ids('$history', $first, $last_old, :count)"
	work "recent$1" "${point[@]}" "params SELECT live_ids('$history', $last - :rows / 100 + 1, $last, :count)"
	work "range1000$1" 'query SELECT count(note) FROM orders WHERE ts >= $1 AND ts < $2' \
		'params SELECT event_ts(n), event_ts(n + 1000)' \
		"    FROM (SELECT pick($first, $last - 999) FROM generate_series(1, :count)) keys (n)" \
		'repeat 30' 'rounds 9' 'target 2 btree'
	work "join1000$1" 'query SELECT count(o.note) FROM unnest($1::uuid[]) k JOIN orders o ON o.id = k' \
		"params SELECT array_agg(id) FROM live_ids('$history', $first, $last, :count * 1000)" \
		'    WITH ORDINALITY keys (id, i) GROUP BY i % :count' \
		'repeat 3' 'rounds 7' 'target 2 btree'

	work "newest20$1" "${in_order[@]}" 'query SELECT * FROM orders ORDER BY id DESC LIMIT 20' 'target 1.5 btree'
	work "page50$1" "${in_order[@]}" 'query SELECT * FROM orders WHERE id > $1 ORDER BY id LIMIT 50' \
		"params SELECT live_ids('$history', $first, $last, :count)" 'target 2 btree'
	work "tenant20$1" "${in_order[@]}" 'query SELECT * FROM orders WHERE tenant = $1 ORDER BY ts DESC LIMIT 20' \
		'params SELECT pick(0, 499)::int FROM generate_series(1, :count)' 'target 1.5 btree'
}

# aggregates DAILY_TARGET CATEGORY_TARGET: prints the works that come from rollups.
# The suite "stripes" has the same queries, and scripts/lib/duckdb.sh has them for DuckDB.
# shellcheck disable=SC2016 # the parameter is SQL's
aggregates() {
	local turns=('repeat 20' 'rounds 9')

	work daily "query SELECT date_trunc('day', ts), count(*), sum(amount) FROM orders GROUP BY 1" \
		"${turns[@]}" "target $1 btree"
	work by-status 'query SELECT status, count(*), avg(amount) FROM orders WHERE ts >= $1 GROUP BY 1' \
		"params SELECT date_trunc('hour', event_ts((3 * ($first)::bigint + $last) / 4)) + pick(600, 3000) * interval '1 s'" \
		'    FROM generate_series(1, :count)' "${turns[@]}" "target $2 btree"
	work filtered "query SELECT date_trunc('day', ts), sum(amount) FILTER (WHERE status = 'refunded')" \
		"    FROM orders WHERE status <> 'new' GROUP BY 1" "${turns[@]}" "target $2 btree"
	work size-ts 'measure size' 'index by_ts' 'target 1/3 btree'
}

# The arguments of "aggregates", for the histories that have those works.
declare -A aggregate_targets=(
	[ordered]='1/1000 1/200'
	[pooled]='1/500 1/30'
	[late]='1/100 1/30'
	[refilled]='1/100 1/30'
	[updated]='1/50 1/30'
	[lifecycle]='1/100 1/30'
	[retention]='1/1000 1/30'
)

# works HISTORY LOOKUP_TARGET SIZE_TARGET FIRST LAST [LAST_OLD]
# The table ends up with rows from FIRST to LAST. The newest 1% are recent, and
# by default the rest are old. This order lets one living serve all the works.
works() {
	local history=$1 lookup_target=$2 first=$4 last=$5 last_old=${6:-$5 - :rows / 100}
	local steps="$history analyze"

	reads -unvacuumed
	steps+=' vacuum'
	reads ''
	# shellcheck disable=SC2086 # two words
	[[ -z ${aggregate_targets[$history]} ]] || aggregates ${aggregate_targets[$history]}
	work size-id 'measure size' 'index by_id' "target $3 btree"
	work size-tenant 'measure size' 'index by_tenant' 'target 1/4 btree'
	work living 'measure steps' 'target 1.1 btree' \
		'check SELECT status, count(*), sum(amount), sum(uuid_hash(id)) FROM orders GROUP BY status'
	work build 'measure build' 'rounds 1' 'target 1.2 btree'
}

works ordered 1.1 1/80 1 :rows
works pooled 1.2 0.208 1 :rows
works late 1.2 1/30 1 :rows
works refilled 1.2 1/15 1 ':rows + :rows / 50 * 20'
works updated 1.2 1/15 1 :rows
works lifecycle 1.2 1/15 1 ':rows / 400 * 400'
works retention 1.2 1/40 ':rows / 10 * 30 + 1' ':rows + :rows / 10 * 30'
works switched 1.2 1/8 1 :rows ':rows / 4'
works random 1.2 1/4 1 :rows
