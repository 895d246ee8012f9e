#!/usr/bin/env bash
# The reference table after histories that scatter its rows, and aggregates over
# zones that are not sealed.

reference=$(dirname "$0")/events.suite
sed -n '/^rows /,/^contender /{/^contender /!p}' "$reference"

cat <<'SUITE'
contender zonemap
    CREATE INDEX ON events USING zonemap (id, ts, amount);

contender btree
    CREATE INDEX ON events USING btree (id);

contender brin_multi
    CREATE INDEX ON events USING brin (id uuid_minmax_multi_ops) WITH (pages_per_range = 16);

# A fifth more rows, which is as many as autovacuum leaves alone by default.
step tail
    INSERT INTO events SELECT * FROM later_rows;
    INSERT INTO events SELECT id, ts + :rows / 10 * interval '1 s', amount, customer, note FROM later_rows;
    ANALYZE events;

# Every page loses its all-visible bit, with the statistics none the wiser.
step unseal
    DELETE FROM events WHERE (ctid::text::point)[1] = 1;

# One row in a thousand arrives at a random later place.
step late
    TRUNCATE events;
    INSERT INTO events SELECT * FROM first_rows
    ORDER BY CASE WHEN abs(uuid_hash(id) % 1000) > 0 THEN ts
             ELSE ts + (event_ts(:rows) - ts) * (abs(uuid_hash(id) % 99991) / 99991.0) END;
    VACUUM (ANALYZE) events;
SUITE

for round in 1 2 3 4 5; do
	new_rows="SELECT * FROM later_rows WHERE ts > event_ts(:rows + :rows / 50 * $((round - 1)))
                                AND ts <= event_ts(:rows + :rows / 50 * $round)"
	cat <<SUITE

step refill$round
    DELETE FROM events WHERE abs(uuid_hash(id) % 50) = $round;
    VACUUM events;
    INSERT INTO events $new_rows;
    VACUUM events;

step update$round
    UPDATE events SET amount = amount + 1 WHERE abs(uuid_hash(id) % 300) = $round;
    VACUUM events;
    INSERT INTO events $new_rows;
SUITE
done

# lookups NAME STEPS ROUNDS TARGET
lookups() {
	local newest=":rows + :rows / 50 * $3" age keys
	for age in old recent; do
		keys="1, :rows"
		[[ $age == old ]] || keys="$newest - :rows / 50 + 1, $newest"
		cat <<SUITE

work $1-$age
    after   $2
    query   SELECT * FROM events WHERE id = event_id(\$1)
    params  SELECT pick($keys) FROM generate_series(1, :count)
    target  $4
SUITE
	done
}

# aggregate NAME STEPS TARGET: one of the reference workload's, with a new name.
aggregate() {
	echo
	sed -n "/^work ${1%-*}\$/,/^\$/{/target/d;/^\$/d;p}" "$reference" | sed "1s/.*/work $1/"
	printf '    after   %s\n    rounds  5\n    target  %s\n' "$2" "$3"
}

aggregate total-tail tail '1.1 btree'
aggregate total-unsealed 'tail unseal' '1.1 btree'
aggregate daily-unsealed 'tail unseal' '1.1 btree'

lookups refill1 refill1 1 '1.3 btree'
aggregate window-refilled refill1 '1.1 btree'
aggregate daily-refilled refill1 '1.1 btree'
lookups refill3 'refill1 refill2 refill3' 3 '1.3 btree'

# More rounds than there are intervals to spare: there is no target but BRIN.
lookups refill5 'refill1 refill2 refill3 refill4 refill5' 5 '1 brin_multi'

lookups update3 'update1 update2 update3' 3 '2 btree'
lookups late late 0 '1/10 brin_multi'
