#!/usr/bin/env bash
# Does the planner choose well?  The three applications' queries, and many generated ones on their tables,
# are timed by the plan that is chosen and by every other that can be forced.

here=$(dirname "$0")
applications=$(for name in web metrics shop; do bash "$here/$name.suite.sh"; done)

# bodies ITEM: prints the lines below that item in each application's suite.
bodies() {
	awk -v item="$1" '/^[a-z]/ { inside = $0 == item; next } inside && !/^#/' <<<"$applications"
}

cat <<SUITE
rows 1000000

set shared_buffers = 3GB

setup
$(bodies setup)
    CREATE TABLE sites AS SELECT n AS id, 'site-' || n AS name, 'plan-' || n % 5 AS plan FROM generate_series(1, 40) n;
    ALTER TABLE sites ADD PRIMARY KEY (id);
    VACUUM (ANALYZE) sites;

load
$(bodies load)
$(sed 's/^/    /' "$here"/regret/{generate,measure}.sql)
    INSERT INTO queries (sql) VALUES
$(awk '$1 == "query" && !seen[$0]++ { sub(/^ *query /, ""); printf "%s        ($q$%s$q$)", n++ ? ",\n" : "", $0 }' <<<"$applications");
    INSERT INTO queries (sql) SELECT generate_query() FROM generate_series(1, least(:rows / 2000, 500));

contender figure
$(bodies 'contender added')
    CREATE INDEX ON hits (seen) WHERE kind = 2;
    CREATE INDEX ON readings (taken) INCLUDE (host, cpu) WHERE disk > 85;
    CREATE INDEX ON sales (sold) WHERE status = 'refunded';
    CREATE INDEX ON hits USING zonemap (site, seen, path);
    CREATE INDEX ON hits USING zonemap (site, visitor, seen);
    CREATE INDEX ON readings USING zonemap (taken);
    CREATE INDEX ON sales USING zonemap (product);

step measure
    CALL measure_all();

step stale
$(bodies 'step stale')
    TRUNCATE choices, timings;
SUITE

# figure NAME STEPS TARGET QUERY
figure() {
	printf '\nwork %s\n    measure figure\n    after   %s\n    query   %s\n' "$1" "$2" "$4"
	[[ -z $3 ]] || echo "    target  $3"
}

# figures SUFFIX STEPS
figures() {
	local cost at
	for cost in 4 1.1; do
		at=at-${cost/./_}$1
		figure "harm-worst-$at" "$2" 1.25 "SELECT max(harm) FROM harms WHERE page_cost = $cost"
		figure "harm-percent-$at" "$2" '' "SELECT 100 * avg((harm > 1.25)::int) FROM harms WHERE page_cost = $cost"
		for indexes in added zonemap btree; do
			figure "regret-$indexes-$at" "$2" "$([[ $indexes == btree ]] || echo 1.5)" \
				"SELECT percentile_disc(0.99) WITHIN GROUP (ORDER BY regret) FROM regrets WHERE indexes = '$indexes' AND page_cost = $cost"
			figure "percent-$indexes-$at" "$2" '' \
				"SELECT 100 * avg((regret >= 1.5)::int) FROM regrets WHERE indexes = '$indexes' AND page_cost = $cost"
		done
	done
}

figures '' measure
figures -stale 'measure stale measure'
