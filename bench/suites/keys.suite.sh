#!/usr/bin/env bash
# A zonemap_unique against a B-tree primary key, on version 7 UUIDs and on random ones.
# Before PostgreSQL 18 it is an exclusion constraint, which allows no DO UPDATE.

has_unique=$((${BENCH_MAJOR:-18} >= 18))

cat <<'SUITE'
rows 2000000

setup
SUITE
sed -n '/-- Row n is a pure function/,/-- Making rows/{/-- Making rows/!p}' "$(dirname "$0")/events.suite"

cat <<'SUITE'
    -- Each row has a key of either kind. The loaded rows are made once, off the clock.
    CREATE FUNCTION keyed_rows(first bigint, last bigint)
    RETURNS TABLE (v7 uuid, random uuid, ts timestamptz, amount bigint, note text)
    LANGUAGE sql IMMUTABLE AS $$
        SELECT id, note::uuid, ts, amount, note FROM event_rows(first, last)
    $$;
    CREATE UNLOGGED TABLE first_rows AS SELECT * FROM keyed_rows(1, :rows);
    CREATE INDEX ON first_rows (ts);
    VACUUM (ANALYZE) first_rows;

    -- The timed writes take their rows from here. Some may repeat a loaded row's key.
    CREATE TABLE batch (LIKE first_rows, turn bigint);
    CREATE TABLE clock AS SELECT :rows::bigint AS newest;
    CREATE PROCEDURE next_batch(size bigint, repeated_share float8) LANGUAGE sql AS $$
        TRUNCATE batch;
        INSERT INTO batch
        SELECT r.*, turn
        FROM (SELECT turn, CASE WHEN random() < repeated_share THEN pick(1, :rows) ELSE newest + turn END
              FROM clock, generate_series(1, size) turn) turns (turn, n), keyed_rows(n, n) r;
        UPDATE clock SET newest = newest + size;
    $$;

load
    CREATE TABLE orders (
        id     uuid NOT NULL,
        ts     timestamptz NOT NULL,
        amount bigint,
        note   text NOT NULL
    );

contender zonemap
SUITE
if ((has_unique)); then
	echo '    CREATE UNIQUE INDEX ON orders USING zonemap_unique (id);'
else
	echo '    ALTER TABLE orders ADD EXCLUDE USING zonemap_unique (id WITH =);'
fi

cat <<'SUITE'

contender btree
    ALTER TABLE orders ADD PRIMARY KEY (id);

step vacuum
    VACUUM (ANALYZE, INDEX_CLEANUP ON) orders;

pool pooled
    clients 32
    repeat  :rows / 10
    query   INSERT INTO orders VALUES ($1, $2, $3, $4)
    params  SELECT v7, ts, amount, note FROM keyed_rows(:done + 1, :done + :count)
SUITE

# The load is in tenths, so that the contenders take turns at it.
for key in v7 random; do
	printf '\nstep %s\n' "$key"
	for tenth in {1..10}; do
		echo "    INSERT INTO orders SELECT $key, ts, amount, note FROM first_rows"
		echo "    WHERE ts > event_ts(:rows::bigint * $((tenth - 1)) / 10)" \
			"AND ts <= event_ts(:rows::bigint * $tenth / 10) ORDER BY ts;"
	done
done

same_rows='check SELECT count(*), sum(amount), sum(uuid_hash(id)) FROM orders'

# work NAME ATTRIBUTE...: prints a work on $key, for tables that have been through $steps.
work() {
	printf '\nwork %s\n    after %s\n' "$key-$1" "$steps"
	printf '    %s\n' "${@:2}"
}

# writes NAME REPEATED_SHARE [CLAUSE]: prints a one-row write, from one connection and from a pool.
writes() {
	local write=('measure write' "before CALL next_batch(:count, $2)"
		"query INSERT INTO orders VALUES (\$1, \$2, \$3, \$4) ${3:-}"
		"params SELECT $key, ts, amount, note FROM batch ORDER BY turn" "$same_rows" 'target 1.15 btree')

	work "$1" "${write[@]}"
	work "$1-pooled" "${write[@]}" 'clients 32' 'repeat 3200' 'rounds 11'
}

# works KEY LOAD_TARGET LOOKUP_TARGET SIZE_TARGET
works() {
	local key=$1 steps=$1

	work load 'measure steps' "target $2 btree" "$same_rows"
	steps+=' vacuum'
	work key-size 'measure size' "target $4 btree"
	# shellcheck disable=SC2016 # the parameter is SQL's
	work lookup 'query SELECT * FROM orders WHERE id = $1' "target $3 btree" \
		"params SELECT $key FROM (SELECT pick(1, :rows) FROM generate_series(1, :count)) keys (n), keyed_rows(n, n)"
	writes insert 0
	writes do-nothing 0.5 'ON CONFLICT DO NOTHING'
	((!has_unique)) || writes upsert 0.5 'ON CONFLICT (id) DO UPDATE SET amount = orders.amount + 1'
	work key-build 'measure build' 'target 1.2 btree'
}

works v7 1.0 1.1 1/80
key=v7 steps='pooled vacuum' work key-size-pooled 'measure size' 'target 0.208 btree'
works random 1.3 1.2 1/4
