# shellcheck shell=bash
# Times a suite's queries in DuckDB, on its own columnar copy of the rows: the aggregates of
# "events" and "histories", and all the queries of an application.

duckdb_rounds=11

# DuckDB's timer counts whole milliseconds, so a round repeats a query for about this many.
duckdb_round_ms=30

# A time in mid-hour, a quarter of the way through the orders.
first_quarter_of_orders() {
	run_psql -At -c "SELECT date_trunc('hour', min(ts) + (max(ts) - min(ts)) / 4) AT TIME ZONE 'UTC'
		+ interval '30 min' FROM zonemap.orders"
}

# application_query SUITE WORK: the work's own query. A stale work would only repeat another's.
application_query() {
	[[ $2 != *-stale ]] && sed -n "/^work $2\$/,/^\$/s/^ *query //p" "$run/$1.suite" | grep .
}

# aggregate_query WORK ROWS: text for both systems. The window is the middle half of the table.
aggregate_query() {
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

# duckdb_query SUITE ROWS WORK: fails if DuckDB has no part in that work.
duckdb_query() {
	if is_application "$1"; then application_query "$1" "$3"; else aggregate_query "$3" "$2"; fi
}

# copy_to_duckdb SCHEMA TABLE
copy_to_duckdb() {
	local columns
	columns=$(run_psql -At -c "SELECT string_agg(format('%I %s', attname,
			replace(format_type(atttypid, atttypmod), 'jsonb', 'json')), ', ' ORDER BY attnum)
		FROM pg_attribute WHERE attrelid = '$1.$2'::regclass AND attnum > 0")
	run_psql -c "COPY (TABLE $1.$2) TO STDOUT (FORMAT csv)" >"$run/copy.csv"
	run_duckdb -c "CREATE TABLE $2 ($columns); COPY $2 FROM '$run/copy.csv' (HEADER false)"
	rm "$run/copy.csv"
}

# load_duckdb SUITE. The times are in UTC and have no zone, which spares DuckDB its ICU extension.
load_duckdb() {
	local table=events source=shared.first_rows others='customer, note'
	if is_application "$1"; then
		for table in $(run_psql -At -c "SELECT tablename FROM pg_tables WHERE schemaname = 'shared'"); do
			copy_to_duckdb shared "$table"
		done
		return
	fi
	[[ $1 != histories ]] || table=orders source=zonemap.orders others='tenant, status, note'
	run_psql -c "CREATE OR REPLACE VIEW bench.$table AS
		SELECT id, ts AT TIME ZONE 'UTC' AS ts, amount, $others FROM $source"
	copy_to_duckdb bench "$table"
}

# check_duckdb SUITE WORK QUERY. DuckDB's averages are floats, so only their whole parts are
# compared. Of an application's answers, only the number of rows is.
check_duckdb() {
	local totals path=bench
	if is_application "$1"; then
		totals="SELECT count(*) FROM ($3) q" path=zonemap,shared
	else
		case $2 in
		total | window) totals="SELECT count(*), sum(n), sum(total) FROM ($3) q (n, total)" ;;
		*-filtered) totals="SELECT count(*), sum(total) FROM ($3) q (day, total)" ;;
		*) totals="SELECT count(*), sum(n), sum(floor(total)::bigint) FROM ($3) q (label, n, total)" ;;
		esac
	fi
	[[ $(run_duckdb -c "$totals") == "$(PGOPTIONS=--search_path=$path run_psql -At -c "$totals")" ]] ||
		die "DuckDB gives another answer to $2"
}

# median_in_duckdb QUERY ROUNDS REPEAT: the milliseconds of one execution. The timer covers a line
# of input. The first execution fills DuckDB's cache.
median_in_duckdb() {
	local line='' i
	for ((i = 0; i < $3; i++)); do line+="${1//$'\n'/ }; "; done
	{
		printf '%s;\n.timer on\n' "$1"
		for ((i = 0; i < $2; i++)); do echo "$line"; done
	} | run_duckdb | awk -v repeat="$3" '/^Run Time/ { print $5 * 1000 / repeat }' |
		sort -g | sed -n "$((($2 + 1) / 2))p"
}

time_duckdb() {
	local rough
	rough=$(median_in_duckdb "$1" 1 1)
	median_in_duckdb "$1" "$duckdb_rounds" $((duckdb_round_ms / (${rough%.*} + 1) + 1))
}

# compare_with_duckdb SUITE ROWS WORKS RESULTS: after those works have run, all on one history.
# Adds DuckDB's times to the results. The works of "histories" have a target of 1/2.
compare_with_duckdb() {
	local suite=$1 work query ours time loaded=''
	for work in ${3//,/ }; do
		ours=$(awk -v work="$work" '$1 == work && $2 == "zonemap" { print $3 }' "$4")
		[[ -n $ours ]] || continue
		query=$(duckdb_query "$suite" "$2" "$work") || continue
		if [[ -z $loaded ]]; then
			load_duckdb "$suite"
			printf '\nDuckDB %s\n\n%-20s %9s %9s %8s\n' "$(duckdb --version | cut -d ' ' -f 1)" \
				'work (ms)' zonemap duckdb ratio
			loaded=yes
		fi
		check_duckdb "$suite" "$work" "$query"
		time=$(time_duckdb "$query")
		printf '%s\tduckdb\t%s\n' "$work" "$time" >>"$4"
		awk -v suite="$suite" -v work="$work" -v ours="$ours" -v time="$time" 'BEGIN {
			printf "%-20s %9.4g %9.4g %8s%s\n", work, ours, time,
				ours < time ? sprintf("1/%.3g", time / ours) : sprintf("%.3g", ours / time),
				suite != "histories" ? "" : 2 * ours <= time ? "  target 1/2: met" : "  target 1/2: MISSED" }'
	done
	rm -f "$run/copy.duckdb"
}
