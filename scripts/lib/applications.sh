# shellcheck shell=bash
# Judges the suites that are applications, whose targets are for their queries taken together.

is_application() {
	[[ $1 =~ ^(web|metrics|shop)$ ]]
}

# judge_application SUITE RESULTS
judge_application() {
	local mean_target=1/10
	[[ $1 != web ]] || mean_target=1/4

	awk -v suite="$1" -v mean_target="$mean_target" \
		-v size_target="$(sed -n '/^work size$/,/^$/s/^ *target \([^ ]*\).*/\1/p' "$run/$1.suite")" '
	# Sets "culprit" too, for the worst. Gives "" if no query has both times.
	function figure(kind, ours, suffix, peer, joins,    work, a, b, n, logs, sum_a, sum_b, worst, excess) {
		culprit = ""
		for (work in queries) {
			a = value[work suffix, ours]
			b = value[work, peer]
			if (!a || !b || (!joins && work ~ /^join-/))
				continue
			logs += log(a / b)
			sum_a += a
			sum_b += b
			excess = a > allowance ? (a - allowance) / b : 0
			if (n++ == 0 || excess > worst) {
				worst = excess
				culprit = kind == "worst" ? work : ""
			}
		}
		return !n ? "" : kind == "mean" ? exp(logs / n) : kind == "total" ? sum_a / sum_b : worst
	}

	function verdict(ratio, target,    parts, limit) {
		if (ratio == "")
			return sprintf("%7s  %-6s", "-", "")
		limit = split(target, parts, "/") == 2 ? parts[1] / parts[2] : target + 0
		return sprintf("%7s  %-6s", ratio > 0 && ratio < 0.1 ? sprintf("1/%.0f", 1 / ratio) : sprintf("%.2f", ratio),
			target == "" ? "" : ratio <= limit ? "met" : "MISSED")
	}

	function row(label, target, all, plain,    line) {
		line = sprintf("%-30s %6s  %-36s  %s", label, target, all, plain)
		sub(/ +$/, "", line)
		print line
	}

	function judge(label, target, kind, ours, suffix, peer,    joins, cells) {
		for (joins = 0; joins <= 1; joins++) {
			cells[joins] = verdict(figure(kind, ours, suffix, peer, joins), target)
			cells[joins] = cells[joins] " " culprit
		}
		row(label, target, cells[1], cells[0])
	}

	function judge_size(label, target, ours,    size) {
		if (value["size", ours] && value["size", "btree"])
			size = value["size", ours] / value["size", "btree"]
		row(label, target, verdict(size, target), "")
	}

	{ value[$1, $2] = $3 }
	$1 != "size" && $1 !~ /-stale$/ { queries[$1] }

	END {
		allowance = 0.15
		print ""
		row(suite, "target", "all queries", "with no join")
		judge("mean over btree", mean_target, "mean", "zonemap", "", "btree")
		judge("mean over duckdb", "1/2", "mean", "zonemap", "", "duckdb")
		judge("total over duckdb", "1", "total", "zonemap", "", "duckdb")
		judge("worst over btree, replaced", "3", "worst", "zonemap", "", "btree")
		judge("worst over btree, added", "1.25", "worst", "added", "", "btree")
		judge("worst over btree, migrated", "3", "worst", "migrated", "", "btree")
		judge("mean over btree, migrated", "", "mean", "migrated", "", "btree")
		judge("stale mean over fresh", "2", "mean", "zonemap", "-stale", "zonemap")
		judge_size("size over btree", size_target, "zonemap")
		judge_size("size over btree, migrated", "1", "migrated")
	}' "$2"
}
