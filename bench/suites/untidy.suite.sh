#!/usr/bin/env bash
# Aggregates on the reference table when its zones are not sealed, or its rows are
# scattered. The suite "histories" has the lookups on such tables.

reference=$(dirname "$0")/events.suite
sed -n '/^rows /,/^contender /{/^contender /!p}' "$reference"

cat <<'SUITE'
contender zonemap
    CREATE INDEX ON events USING zonemap (id, ts, amount);

contender btree
    CREATE INDEX ON events USING btree (id);

# A fifth more rows, which is as many as autovacuum leaves alone by default.
step tail
    INSERT INTO events SELECT * FROM later_rows;
    INSERT INTO events SELECT id, ts + :rows / 10 * interval '1 s', amount, customer, note FROM later_rows;
    ANALYZE events;

# Every page loses its all-visible bit, with the statistics none the wiser.
step unseal
    DELETE FROM events WHERE (ctid::text::point)[1] = 1;

# New rows fill the holes that deleting 2% has left all over.
step refill
    DELETE FROM events WHERE abs(uuid_hash(id) % 50) = 1;
    VACUUM events;
    INSERT INTO events SELECT * FROM later_rows WHERE ts <= event_ts(:rows + :rows / 50);
    VACUUM events;
SUITE

# aggregate NAME STEPS TARGET: one of the reference workload's, with a new name.
aggregate() {
	echo
	sed -n "/^work ${1%-*}\$/,/^\$/{/target/d;/^\$/d;p}" "$reference" | sed "1s/.*/work $1/"
	printf '    after   %s\n    rounds  5\n    target  %s\n' "$2" "$3"
}

aggregate total-tail tail '1.1 btree'
aggregate total-unsealed 'tail unseal' '1.1 btree'
aggregate daily-unsealed 'tail unseal' '1.1 btree'
aggregate window-refilled refill '1.1 btree'
aggregate daily-refilled refill '1.1 btree'
