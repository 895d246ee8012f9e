# shellcheck shell=bash
# Times the aggregates of "events" and "histories" in DuckDB, on its own columnar copy of the rows.

duckdb_rounds=11

# A time in mid-hour, a quarter of the way through the orders.
first_quarter_of_orders() {
	run_psql -At -c "SELECT date_trunc('hour', min(ts) + (max(ts) - min(ts)) / 4) AT TIME ZONE 'UTC'
		+ interval '30 min' FROM zonemap.orders"
}

# duckdb_query WORK ROWS: text for both systems. The window is the middle half of the table.
duckdb_query() {
	local start="timestamp '2026-01-01' + interval"
	case $1 in
	total) echo 'SELECT count(*), sum(amount), avg(amount), min(ts), max(ts) FROM events' ;;
	window) echo "SELECT count(*), sum(amount) FROM events
		WHERE ts >= $start '$(($2 / 4)) seconds' AND ts < $start '$(($2 * 3 / 4)) seconds'" ;;
	daily) echo "SELECT date_trunc('day', ts), count(*), sum(amount) FROM events GROUP BY 1" ;;
	*-daily) echo "SELECT date_trunc('day', ts), count(*), sum(amount) FROM orders GROUP BY 1" ;;
	*-by-status) echo "SELECT status, count(*), avg(amount) FROM orders
		WHERE ts >= timestamp '$(first_quarter_of_orders)' GROUP BY 1" ;;
	*-filtered) echo "SELECT date_trunc('day', ts), sum(amount) FILTER (WHERE status = 'refunded')
		FROM orders WHERE status <> 'new' GROUP BY 1" ;;
	*) return 1 ;;
	esac
}

run_duckdb() {
	duckdb -init /dev/null -bail -batch -list -noheader "$run/copy.duckdb" "$@"
}

# load_duckdb SUITE. The times are in UTC and have no zone, which spares DuckDB its ICU extension.
load_duckdb() {
	local table=events source=shared.first_rows others='customer, note' types='customer int, note text'
	if [[ $1 == histories ]]; then
		table=orders source=zonemap.orders others='tenant, status, note' types='tenant int, status text, note text'
	fi
	run_psql --command="CREATE OR REPLACE VIEW bench.$table AS
		SELECT id, ts AT TIME ZONE 'UTC' AS ts, amount, $others FROM $source" \
		--command="COPY (TABLE bench.$table) TO STDOUT (FORMAT csv)" >"$run/copy.csv"
	run_duckdb -c "CREATE TABLE $table (id uuid, ts timestamp, amount bigint, $types);
		COPY $table FROM '$run/copy.csv' (HEADER false)"
	rm "$run/copy.csv"
}

# check_duckdb WORK QUERY. DuckDB's averages are floats, so only their whole parts are compared.
check_duckdb() {
	local totals
	case $1 in
	total | window) totals="SELECT count(*), sum(n), sum(total) FROM ($2) q (n, total)" ;;
	*-filtered) totals="SELECT count(*), sum(total) FROM ($2) q (day, total)" ;;
	*) totals="SELECT count(*), sum(n), sum(floor(total)::bigint) FROM ($2) q (label, n, total)" ;;
	esac
	[[ $(run_duckdb -c "$totals") == "$(PGOPTIONS=--search_path=bench run_psql -At -c "$totals")" ]] ||
		die "DuckDB gives another answer to $1"
}

# Prints the median, in milliseconds. The first execution fills DuckDB's cache.
time_duckdb() {
	{
		echo '.timer on'
		for ((round = 0; round <= duckdb_rounds; round++)); do echo "$1;"; done
	} | run_duckdb | awk '/^Run Time/ && runs++ { print $5 * 1000 }' |
		sort -n | sed -n "$(((duckdb_rounds + 1) / 2))p"
}

# compare_with_duckdb SUITE ROWS WORKS RESULTS: after those works have run, all on one history.
# The works of "histories" have a target of 1/2.
compare_with_duckdb() {
	local suite=$1 work query time loaded=''
	for work in ${3//,/ }; do
		query=$(duckdb_query "$work" "$2") || continue
		if [[ -z $loaded ]]; then
			load_duckdb "$suite"
			printf '\nDuckDB %s\n\n%-20s %9s %9s %8s\n' "$(duckdb --version | cut -d ' ' -f 1)" \
				'work (ms)' zonemap duckdb ratio
			loaded=yes
		fi
		check_duckdb "$work" "$query"
		time=$(time_duckdb "$query")
		awk -v suite="$suite" -v work="$work" -v time="$time" '$1 == work && $2 == "zonemap" && time > 0 {
			printf "%-20s %9.3g %9.3g %8s%s\n", work, $3, time,
				$3 < time ? sprintf("1/%.3g", time / $3) : sprintf("%.3g", $3 / time),
				suite != "histories" ? "" : 2 * $3 <= time ? "  target 1/2: met" : "  target 1/2: MISSED" }' "$4"
	done
	rm -f "$run/copy.duckdb"
}
