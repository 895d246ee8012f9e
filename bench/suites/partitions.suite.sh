#!/usr/bin/env bash
# The time that planning takes when the reference table has 1,000 partitions.

echo 'rows 2000000'
sed -n '/^setup/,/^load/p' "$(dirname "$0")/events.suite"

cat <<'SUITE'
    CREATE TABLE events (LIKE first_rows) PARTITION BY RANGE (ts);
    DO $$
    BEGIN
        FOR i IN 0 .. 999 LOOP
            EXECUTE format('CREATE TABLE events_%s PARTITION OF events FOR VALUES FROM (%L) TO (%L)',
                           i, event_ts(:rows::bigint * i / 1000 + 1), event_ts(:rows::bigint * (i + 1) / 1000 + 1));
        END LOOP;
    END $$;
    INSERT INTO events SELECT * FROM first_rows;
    VACUUM (ANALYZE) events;

contender zonemap
    CREATE INDEX ON events USING zonemap (id, ts, amount);

contender btree
    CREATE INDEX ON events USING btree (id);
    CREATE INDEX ON events USING btree (ts) INCLUDE (amount);
SUITE

# Only the first two let the planner pass over partitions.
while read -r name query; do
	cat <<SUITE

work plan-$name
    measure planning
    query   $query
    params  SELECT pick(1, :rows) FROM generate_series(1, :count)
    repeat  20
    rounds  15
    target  1.2 btree
SUITE
done <<'QUERIES'
pruned  SELECT * FROM events WHERE ts = event_ts($1)
window  SELECT count(*), sum(amount) FROM events WHERE ts >= event_ts($1::bigint / 2) AND ts < event_ts($1::bigint / 2 + :rows / 2)
point   SELECT * FROM events WHERE id = event_id($1)
newest  SELECT * FROM events ORDER BY ts DESC LIMIT 20
page    SELECT * FROM events WHERE id > event_id($1) ORDER BY id LIMIT 50
total   SELECT count(*), sum(amount), avg(amount), min(ts), max(ts) FROM events
daily   SELECT date_trunc('day', ts), count(*), sum(amount) FROM events GROUP BY 1
QUERIES
