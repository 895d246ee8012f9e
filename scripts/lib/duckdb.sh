# shellcheck shell=bash
# Times the reference aggregates in DuckDB, on its own columnar copy of the rows.

duckdb_rounds=11

# Text for both systems. The window is the middle half of the table.
duckdb_query() {
	local start="timestamp '2026-01-01' + interval"
	case $1 in
	total) echo 'SELECT count(*), sum(amount), avg(amount), min(ts), max(ts) FROM events' ;;
	window) echo "SELECT count(*), sum(amount) FROM events
		WHERE ts >= $start '$(($2 / 4)) seconds' AND ts < $start '$(($2 * 3 / 4)) seconds'" ;;
	daily) echo "SELECT date_trunc('day', ts), count(*), sum(amount) FROM events GROUP BY 1" ;;
	*) return 1 ;;
	esac
}

run_duckdb() {
	duckdb -init /dev/null -bail -batch -list -noheader "$run/events.duckdb" "$@"
}

# The times are in UTC and have no zone, which spares DuckDB its ICU extension.
load_duckdb() {
	run_psql --command="CREATE OR REPLACE VIEW bench.events AS
		SELECT id, ts AT TIME ZONE 'UTC' AS ts, amount, customer, note FROM shared.first_rows" \
		--command='COPY (TABLE bench.events) TO STDOUT (FORMAT csv)' >"$run/events.csv"
	run_duckdb -c "CREATE TABLE events (id uuid, ts timestamp, amount bigint, customer int, note text);
		COPY events FROM '$run/events.csv' (HEADER false)"
	rm "$run/events.csv"
}

check_duckdb() {
	local totals="SELECT count(*), sum(n), sum(total) FROM ($2) q (n, total)"
	[[ $1 != daily ]] || totals=${totals/(n, total)/(day, n, total)}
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

# compare_with_duckdb ROWS WORKS RESULTS: after the suite "events" has run.
compare_with_duckdb() {
	local work query time loaded=''
	for work in ${2//,/ }; do
		query=$(duckdb_query "$work" "$1") || continue
		if [[ -z $loaded ]]; then
			load_duckdb
			printf '\nDuckDB %s\n\n%-10s %9s %9s %8s\n' "$(duckdb --version | cut -d ' ' -f 1)" \
				'work (ms)' zonemap duckdb ratio
			loaded=yes
		fi
		check_duckdb "$work" "$query"
		time=$(time_duckdb "$query")
		awk -v work="$work" -v time="$time" '$1 == work && $2 == "zonemap" && time > 0 {
			printf "%-10s %9.3g %9.3g %8s\n", work, $3, time, sprintf("1/%.3g", time / $3) }' "$3"
	done
	rm -f "$run/events.duckdb"
}
