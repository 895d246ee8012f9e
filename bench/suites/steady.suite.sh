#!/usr/bin/env bash
# Aggregates while orders arrive and change their status, with no VACUUM but autovacuum's,
# at its usual pace of one visit a minute. "zonemap" has the table settings that
# zonemap_health recommends; "untuned" and "btree" have the defaults.

cat <<'SUITE'
rows 2000000
set autovacuum = on

setup
    CREATE FUNCTION time_of(n bigint) RETURNS timestamptz
    LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN to_timestamp(1700000000 + n * 3);

    CREATE FUNCTION new_orders(first bigint, last bigint, status text)
    RETURNS TABLE (id bigint, ts timestamptz, status text, amount bigint, note text) LANGUAGE sql
        AS 'SELECT n, time_of(n), status, n * 7919 % 10000, md5(n::text) FROM generate_series(first, last) n';

    -- A second of the shop's life: at full size 250 new orders, and 500 changes of status.
    CREATE SEQUENCE seconds;
    CREATE PROCEDURE live_a_second() LANGUAGE plpgsql AS $$
    DECLARE
        rate constant bigint := :rows / 8000 + 1;
        last constant bigint := :rows + nextval('seconds') * rate;
        ends constant timestamptz := clock_timestamp() + interval '1 s';
        orders regclass;
    BEGIN
        FOR orders IN SELECT oid FROM pg_class WHERE relname = 'orders' LOOP
            EXECUTE format('INSERT INTO %s SELECT * FROM new_orders($1, $2, ''new'')', orders) USING last - rate + 1, last;
            EXECUTE format('UPDATE %s SET status = ''paid'' WHERE ts > $1 AND ts <= $2', orders)
                USING time_of(last - 11 * rate), time_of(last - 10 * rate);
            EXECUTE format('UPDATE %s SET status = ''shipped'' WHERE ts > $1 AND ts <= $2', orders)
                USING time_of(last - 31 * rate), time_of(last - 30 * rate);
        END LOOP;
        PERFORM pg_sleep_until(ends);
    END $$;

load
    CREATE TABLE orders AS SELECT * FROM new_orders(1, :rows, 'shipped');
    VACUUM (ANALYZE) orders;

contender zonemap
    CREATE INDEX ON orders USING zonemap (ts) INCLUDE (status, amount);

contender untuned
    CREATE INDEX ON orders USING zonemap (ts) INCLUDE (status, amount);

contender btree
    CREATE INDEX ON orders USING btree (ts) INCLUDE (status, amount);

step tune
    UPDATE orders SET status = 'refunded' WHERE ts = time_of(:rows);
    VACUUM (INDEX_CLEANUP on) orders;
    SELECT pg_stat_force_next_flush();
    DO $$
    BEGIN
        IF current_schema = 'zonemap' THEN
            EXECUTE (SELECT remedy FROM zonemap_health WHERE table_name = 'orders'::regclass AND remedy LIKE 'ALTER TABLE%');
        END IF;
    END $$;
SUITE

# totals NAME [ATTRIBUTE]
totals() {
	cat <<SUITE

work $1
    after   tune
    before  CALL live_a_second();
    query   SELECT date_trunc('day', ts), status, count(*), sum(amount) FROM orders GROUP BY 1, 2
    repeat  3
    rounds  130
    target  1/20 btree
    ${2:-}
SUITE
}

totals typical
totals slowest slowest

# figure NAME COLUMN
figure() {
	printf '\nwork %s\n' "$1"
	printf '    %s\n' 'after   tune' 'measure figure' 'versus  btree' \
		"query   SELECT $2 FROM pg_stat_user_tables WHERE relid = 'orders'::regclass"
}

figure autovacuums autovacuum_count
((${BENCH_MAJOR:-0} < 18)) || figure autovacuum-time total_autovacuum_time
