#!/usr/bin/env bash
# The reference table against one with every tenth of its rows. Both have a
# zonemap, and the keys are those that both hold.

sed -n '/^rows /,/^contender /{/^contender /!p}' "$(dirname "$0")/events.suite" |
	sed "s/INSERT INTO events SELECT \* FROM first_rows/& WHERE current_schema = 'whole' OR date_part('second', ts)::int % 10 = 0/"

cat <<'SUITE'
contender whole
    CREATE INDEX ON events USING zonemap (id, ts, amount);

contender tenth
    CREATE INDEX ON events USING zonemap (id, ts, amount);

work point-growth
    query   SELECT * FROM events WHERE id = event_id($1)
    params  SELECT 10 * pick(1, :rows / 10) FROM generate_series(1, :count)
    target  1.5 tenth

# The totals differ, so only their signs are returned.
work window-growth
    query   SELECT count(*) > 0, sum(amount) > 0 FROM events WHERE ts >= $1 AND ts < $2
    params  SELECT event_ts(n), event_ts(n + :rows / 2)
            FROM (SELECT pick(1, :rows / 2) FROM generate_series(1, :count)) keys (n)
    target  1.5 tenth

work build-growth
    measure build
    rounds  7
    target  12 tenth

work size-growth
    measure size
    versus  tenth
SUITE
