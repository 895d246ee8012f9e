#!/usr/bin/env bash
# Aggregates while orders are written, with no VACUUM but autovacuum's, at its usual pace of one
# visit a minute. In the first case they arrive and soon change their status. In the second, amounts
# are corrected all over the table. "zonemap" has whatever table settings zonemap_health
# recommends; "untuned" and "btree" have the defaults.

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

    -- At full size, 50 corrections. That is 0.15% of the rows between two visits of autovacuum.
    CREATE PROCEDURE correct_for_a_second() LANGUAGE plpgsql AS $$
    DECLARE
        times constant timestamptz[] := ARRAY(SELECT time_of(pick(1, :rows)) FROM generate_series(0, :rows / 40001));
        ends constant timestamptz := clock_timestamp() + interval '1 s';
        orders regclass;
    BEGIN
        FOR orders IN SELECT oid FROM pg_class WHERE relname = 'orders' LOOP
            EXECUTE format('UPDATE %s SET amount = amount + 1 WHERE ts = ANY ($1)', orders) USING times;
        END LOOP;
        PERFORM pg_sleep_until(ends);
    END $$;

    CREATE PROCEDURE follow_advice() LANGUAGE plpgsql AS $$
    DECLARE
        advice text;
    BEGIN
        FOR advice IN SELECT remedy FROM zonemap_health
                      WHERE current_schema = 'zonemap' AND table_name = 'orders'::regclass AND remedy LIKE 'ALTER TABLE%'
        LOOP
            EXECUTE advice;
        END LOOP;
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

step lifecycle
    UPDATE orders SET status = 'refunded' WHERE ts = time_of(:rows);
    VACUUM (INDEX_CLEANUP on) orders;
    SELECT pg_stat_force_next_flush();
    CALL follow_advice();

# The advice comes after two minutes' worth of corrections.
step scattered
    UPDATE orders SET amount = amount + 1 WHERE hashint8(id) % 333 = 0;
    SELECT pg_stat_force_next_flush();
    CALL follow_advice();
    VACUUM (INDEX_CLEANUP on) orders;
SUITE

# work STEP NAME ATTRIBUTE...
work() {
	printf '\nwork %s\n' "$1-$2"
	printf '    %s\n' "after $1" "${@:3}"
}

# works STEP PROCEDURE COMPARISON_OF_THE_SLOWEST
works() {
	local totals=("before CALL $2();" 'repeat 3' 'rounds 130'
		"query SELECT date_trunc('day', ts), status, count(*), sum(amount) FROM orders GROUP BY 1, 2")
	local figure=('measure figure' 'versus btree') stats="FROM pg_stat_user_tables WHERE relid = 'orders'::regclass"

	work "$1" typical "${totals[@]}" 'target 1/20 btree'
	work "$1" slowest "${totals[@]}" slowest "$3 btree"
	work "$1" autovacuums "${figure[@]}" "query SELECT autovacuum_count $stats"
	((${BENCH_MAJOR:-0} < 18)) || work "$1" autovacuum-time "${figure[@]}" "query SELECT total_autovacuum_time $stats"
}

works lifecycle live_a_second 'target 1/20'
works scattered correct_for_a_second versus
