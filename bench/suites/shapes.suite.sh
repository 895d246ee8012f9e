#!/usr/bin/env bash
# Does a zonemap ever displace a better plan? Each query shape runs on three
# layouts, with the zonemap and with it dropped. The table "beside" has a B-tree
# on each key, and "alone" has none. The "cliff" works at the end are long lists,
# and a join after writes that spoil the zones.

cat <<'SUITE'
rows 1000000

load
    CREATE TABLE beside AS
    SELECT n AS clustered,
           CASE WHEN hashint8(n) % 2 = 0 THEN n ELSE n * 7919 % :rows / 2 * 2 END AS half,
           n * 104729 % :rows AS random,
           (hashint8(n) & 1023)::bigint AS amount, hashint8(-n) & 15 AS kind, md5(n::text) AS note
    FROM generate_series(1::bigint, :rows) n;
    CREATE TABLE alone AS TABLE beside;
    CREATE INDEX ON beside (clustered);
    CREATE INDEX ON beside (half);
    CREATE INDEX ON beside (random);
    CREATE TABLE few AS SELECT n * 9973 % :rows AS k FROM generate_series(1, 20) n;
    CREATE TABLE many AS SELECT n * 9973 % :rows AS k FROM generate_series(1::bigint, :rows / 50) n;
    VACUUM beside, alone;
    CREATE TABLE coded WITH (fillfactor = 90) AS
    SELECT n, 'ORD-' || lpad(n::text, 9, '0') COLLATE "C" AS code, n::numeric AS price
    FROM generate_series(1, :rows / 4) n;
    CREATE TABLE codes AS SELECT code FROM coded WHERE n % 833 = 7;
    VACUUM ANALYZE coded, codes;
    ANALYZE few, many;

contender zonemap
    SET client_min_messages = warning;
    CREATE INDEX ON beside USING zonemap (clustered, half, random, amount);
    CREATE INDEX ON alone USING zonemap (clustered, half, random, amount);
    CREATE INDEX ON coded USING zonemap (n, code, price);

contender dropped
    SELECT;

step analyze
    ANALYZE beside, alone;

step void
    UPDATE coded SET code = 'VOID' WHERE n % 200 = 0;
SUITE

# T is the table and K its key. $1 is a random key.
shapes() {
	cat <<'SHAPES'
point       SELECT * FROM T WHERE K = $1
absent      SELECT count(note) FROM T WHERE K = -$1::bigint
exists      SELECT EXISTS (SELECT FROM T WHERE K = $1)
in3         SELECT * FROM T WHERE K IN ($1, $1::bigint / 2, $1::bigint / 3)
any50       SELECT count(note) FROM T WHERE K = ANY (ARRAY(SELECT $1::bigint / g FROM generate_series(1, 50) g))
or2         SELECT * FROM T WHERE K = $1 OR K = $1::bigint / 2
optional    SELECT * FROM T WHERE $1::bigint IS NULL OR K = $1
null        SELECT count(note) FROM T WHERE K IS NULL AND amount < $1
range10     SELECT * FROM T WHERE K BETWEEN $1 AND $1::bigint + 10
range1k     SELECT count(note) FROM T WHERE K BETWEEN $1 AND $1::bigint + 1000
range5pc    SELECT count(note) FROM T WHERE K BETWEEN $1::bigint / 2 AND $1::bigint / 2 + :rows / 20
most        SELECT count(note) FROM T WHERE K > $1::bigint / 10
unequal     SELECT count(note) FROM T WHERE K <> $1
two-keys    SELECT * FROM T WHERE K BETWEEN $1 AND $1::bigint + 5000 AND amount = 7
filtered    SELECT count(note) FROM T WHERE K BETWEEN $1 AND $1::bigint + 5000 AND kind = 3
first       SELECT K FROM T WHERE amount <= $1 ORDER BY K LIMIT 1
top20       SELECT K, length(note) FROM T WHERE kind <= $1 ORDER BY K DESC LIMIT 20
page        SELECT K, length(note) FROM T WHERE K > $1 ORDER BY K LIMIT 50
page-back   SELECT K, length(note) FROM T WHERE K < $1 AND kind = 3 ORDER BY K DESC LIMIT 10
offset      SELECT K, length(note) FROM T WHERE K > $1::bigint / 2 ORDER BY K LIMIT 10 OFFSET 5000
two-orders  SELECT K, amount FROM T WHERE K > $1 ORDER BY K, amount LIMIT 20
sorted      SELECT count(note) FROM (SELECT note FROM T WHERE K > $1::bigint / 2 + :rows / 4 ORDER BY K OFFSET 0) s
any-row     SELECT count(*) FROM (SELECT note FROM T WHERE K > $1::bigint / 2 LIMIT 1) s
next        SELECT min(K) FROM T WHERE K > $1
extremes    SELECT min(K), max(K), $1::bigint FROM T
count1k     SELECT count(*) FROM T WHERE K BETWEEN $1 AND $1::bigint + 1000
sum-half    SELECT count(*), sum(amount) FROM T WHERE K > $1::bigint / 2
group       SELECT K, count(*) FROM T WHERE K BETWEEN $1 AND $1::bigint + 500 GROUP BY K
distinct    SELECT count(DISTINCT K) FROM T WHERE K BETWEEN $1 AND $1::bigint + 20000
join-few    SELECT count(note) FROM few JOIN T ON K = k + $1::bigint / 100
join-many   SELECT count(note) FROM many JOIN T ON K = k + $1::bigint / 100
lateral     SELECT sum(x) FROM few, LATERAL (SELECT K FROM T WHERE K > k + $1::bigint / 100 ORDER BY K LIMIT 3) l(x)
SHAPES
}

# works TABLE SUFFIX [STEP]
works() {
	local name query key
	for key in clustered half random; do
		while read -r name query; do
			printf '\nwork %s-%s-%s\n' "$name" "$key" "$2"
			[[ -z ${3-} ]] || echo "    after   $3"
			echo "    query   $query"
			echo '    params  SELECT pick(1, :rows) FROM generate_series(1, :count)'
			printf '    repeat  20\n    rounds  25\n    target  1.2 dropped\n'
		done < <(shapes | sed "s/\\bT\\b/$1/g; s/\\bK\\b/$key/g")
	done
}

works beside unanalyzed
works beside beside analyze
works alone alone analyze

# list COUNT FORMAT: the items for scattered numbers n, given n and n modulo 1024.
list() {
	seq "$1" | awk -v format="$2" \
		'{ n = $1 * 7919 % 250007; printf "%s" format, (NR > 1 ? "," : ""), n, n % 1024 }'
}

# cliff NAME STEPS QUERY: planned at each execution, as a tool would send it.
cliff() {
	printf '\nwork cliff-%s\n    after   %s\n    query   %s\n' "$@"
	printf '    unprepared\n    repeat  2\n    rounds  15\n    target  1.5 dropped\n'
}

for count in 1000 100000; do
	cliff "not-in-text-$count" analyze \
		"SELECT count(*) FROM coded WHERE code <> ALL ('{$(list "$count" 'ORD-%09d')}')"
	cliff "not-in-numeric-$count" analyze \
		"SELECT count(*) FROM coded WHERE price <> ALL ('{$(list "$count" %d)}')"
	cliff "in-text-$count" analyze \
		"SELECT count(*) FROM coded WHERE code = ANY ('{$(list "$count" 'ORD-%09d')}')"
	cliff "not-in-integer-$count" analyze \
		"SELECT count(*) FROM coded WHERE n <> ALL ('{$(list "$count" %d)}')"
done
cliff rows-in-beside analyze \
	"SELECT count(note) FROM beside WHERE (clustered, amount) IN ($(list 600 '(%d,%d)'))"
cliff rows-in-alone analyze \
	"SELECT count(note) FROM alone WHERE (clustered, amount) IN ($(list 100 '(%d,%d)')) AND clustered < 50000"
cliff rows-not-in analyze \
	"SELECT count(note) FROM beside WHERE (clustered, amount) NOT IN ($(list 600 '(%d,%d)')) AND clustered < 5000"
cliff list-rescan analyze \
	"SELECT count((SELECT kind FROM beside WHERE clustered = k AND random IN ($(list 20000 %d)))) FROM many"
cliff stale-overlap 'analyze void' 'SELECT count(n) FROM codes JOIN coded USING (code)'
