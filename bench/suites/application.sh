# shellcheck shell=bash
# What the suites "web", "metrics" and "shop" share. Each prints its setup, and then calls this.

# application TABLE SIZE_TARGET, with these set:
#   zonemaps, btrees   the SQL that makes the indexes of the large table
#   change             SET and WHERE of an update of one row in 1,000
#   queries            a line for each, with its name first
#   attributes         any further attributes of the queries' works
application() {
	printf '\nload\n    CREATE TABLE %s AS TABLE shared.%s;\n    VACUUM (ANALYZE) %s;\n' "$1" "$1" "$1"
	printf '    -- Only a second VACUUM cuts off the unused pages that a bulk load leaves at the end.\n'
	printf '    VACUUM %s;\n' "$1"
	printf '\ncontender zonemap%s\n' "${zonemaps:?}"
	printf '\ncontender added%s%s\n' "${btrees:?}" "$zonemaps"
	printf '\ncontender migrated%s\n' "$btrees"
	printf '    SELECT statement FROM zonemap_migration(%s) ORDER BY step \\gexec;\n' "'$1'"
	printf '\ncontender btree%s\n' "$btrees"

	# DuckDB copies the rows of the setup, so the change must not alter how many a query returns.
	printf '\nstep stale\n    UPDATE %s %s;\n' "$1" "${change:?}"

	printf '\nwork size\n    measure size\n    target %s btree\n' "$2"
	query_works '' 'rounds 5'

	# Only the mean of these is judged.
	query_works -stale 'rounds 1' 'after stale'
}

# query_works SUFFIX ATTRIBUTE...
query_works() {
	local name query
	while read -r name query; do
		[[ -n $name ]] || continue
		printf '\nwork %s\n' "$name$1"
		printf '    %s\n' "query $query" unprepared ordered 'repeat 10' 'versus btree' "${@:2}" ${attributes:+"$attributes"}
	done <<<"${queries:?}"
}
