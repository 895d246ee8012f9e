#!/usr/bin/env bash
# Work in which a zonemap stands in for a B-tree on an awkward key: computed and rising keys, queues,
# hot rows, VACUUM with little memory, concurrent builds, and searches that skip.

major=${BENCH_MAJOR:-18}

# indexes METHOD: prints a contender. Before PostgreSQL 18 a zonemap's key is an exclusion constraint.
indexes() {
	local key
	printf '\ncontender %s\n' "$1"
	for key in 'users lower(email)' 'codes code' 'numbers n' 'hot k' 'tickets code'; do
		if [[ $1 == btree ]]; then
			echo "    CREATE UNIQUE INDEX ${key% *}_key ON ${key% *} (${key#* });"
		elif ((major >= 18)); then
			echo "    CREATE UNIQUE INDEX ${key% *}_key ON ${key% *} USING zonemap_unique (${key#* });"
		else
			echo "    ALTER TABLE ${key% *} ADD CONSTRAINT ${key% *}_key EXCLUDE USING zonemap_unique (${key#* } WITH =);"
		fi
	done
	cat <<SUITE
    CREATE INDEX ON documents USING $1 ((doc->>'id'));
    CREATE INDEX ON readings USING $1 (device, at);
    CREATE INDEX ON readings USING $1 (kind);
    CREATE INDEX ON jobs USING $1 (due);
    CREATE INDEX ON visits USING $1 (site, token);
    CREATE INDEX sessions_id ON sessions USING $1 (id);
    CREATE INDEX ON hot (v);
    ANALYZE documents;
SUITE
}

cat <<'SUITE'
rows 1000000

setup
    CREATE FUNCTION email(n bigint) RETURNS text IMMUTABLE RETURN upper(left(md5(n::text), 12)) || '@example.com';

    -- The buffers that a query uses, once it has had its chances to tidy the index.
    CREATE FUNCTION buffers_of(query text) RETURNS int LANGUAGE plpgsql AS $$
    DECLARE
        plan jsonb;
    BEGIN
        FOR i IN 1 .. 300 LOOP
            EXECUTE 'EXPLAIN (ANALYZE, BUFFERS, FORMAT JSON) ' || query INTO plan;
        END LOOP;
        RETURN (plan->0->'Plan'->'Shared Hit Blocks')::int + (plan->0->'Plan'->'Shared Read Blocks')::int;
    END $$;

load
    CREATE TABLE users (email text, n bigint);
    CREATE TABLE codes (code text);
    CREATE TABLE numbers (n numeric);
    CREATE TABLE tickets AS SELECT 'T-' || lpad(n::text, 10, '0') AS code FROM generate_series(1, :rows) n;
    CREATE TABLE documents AS
        SELECT n, jsonb_build_object('id', n::text, 'body',
            (SELECT string_agg(md5(n || '-' || i), '') FROM generate_series(1, 125) i)) AS doc
        FROM generate_series(1, :rows / 100) n;
    CREATE TABLE readings AS
        SELECT n % 500 AS device, n AS at, (random() * 500)::int AS kind, n % 977 AS value FROM generate_series(1, :rows) n;
    CREATE TABLE visits AS SELECT n % 20 AS site, hashint4(n) AS token, n FROM generate_series(1, :rows) n;
    CREATE TABLE kinds AS SELECT generate_series(0, 1000) AS kind;
    CREATE TABLE jobs WITH (autovacuum_enabled = off) AS
        SELECT n::bigint * 7919 % 1000003 AS due, repeat('x', 100) AS pad FROM generate_series(1, :rows / 30) n;
    CREATE TABLE hot WITH (autovacuum_enabled = off) AS
        SELECT k, 0 AS v, repeat('x', 1000) AS pad FROM generate_series(1, :rows / 200) k;
    CREATE TABLE sessions WITH (autovacuum_enabled = off) AS
        SELECT md5(n::text)::uuid AS id, n FROM generate_series(1, :rows) n;
    VACUUM (ANALYZE) tickets, documents, readings, visits, kinds, jobs, hot, sessions;
SUITE
indexes zonemap
indexes btree

# fill TABLE COLUMNS: prints a step that loads a table in tenths, so that the contenders take turns at it.
fill() {
	printf '\nstep %s\n' "$1"
	for tenth in {1..10}; do
		echo "    INSERT INTO $1 SELECT $2 FROM generate_series(:rows::bigint * $((tenth - 1)) / 10 + 1, :rows::bigint * $tenth / 10) n;"
	done
}
fill users 'email(n), n'
fill codes "'ORD-' || lpad(n::text, 10, '0')"
fill numbers n

cat <<'SUITE'

step analyze
    VACUUM (ANALYZE) users;

step drain
    DO $$ BEGIN FOR i IN 1 .. :rows / 150 LOOP
        DELETE FROM jobs WHERE due = (SELECT due FROM jobs ORDER BY due LIMIT 1 FOR UPDATE SKIP LOCKED); COMMIT;
    END LOOP; END $$;

step heat
    DO $$ BEGIN FOR i IN 1 .. :rows / 50 LOOP UPDATE hot SET v = v + 1 WHERE k = 1 + i % 3; COMMIT; END LOOP; END $$;

# The keys that are left fill this memory about 20 times.
step expire
    DELETE FROM sessions WHERE n % 3 = 0;
    SET maintenance_work_mem = '1MB';

step vacuum
    VACUUM sessions;

step rebuild
    RESET maintenance_work_mem;
    REINDEX TABLE CONCURRENTLY tickets;
SUITE

steps=''

# work NAME NEW_STEPS TARGET ATTRIBUTE...: each work goes on from the tables of the one before.
work() {
	steps+=${2:+ $2}
	printf '\nwork %s\n' "$1"
	[[ -z $steps ]] || echo "    after$steps"
	printf '    %s\n' "${@:4}" "target $3 btree"
}

# shellcheck disable=SC2016 # the parameters are SQL's
{
	work document-lookup '' 1.3 "query SELECT n FROM documents WHERE doc->>'id' = \$1" \
		'params SELECT pick(1, :rows / 100)::text FROM generate_series(1, :count)'
	work exists '' 1.5 'repeat 10' \
		'query SELECT count(*) FROM kinds k WHERE EXISTS (SELECT FROM readings r WHERE r.kind = k.kind OFFSET 0)'
	work limit-1 '' 1.5 'query SELECT count(*) FROM (SELECT value FROM readings WHERE kind = $1 LIMIT 1) first' \
		'params SELECT pick(0, 500) FROM generate_series(1, :count)'
	work distinct '' 1/20 'repeat 3' 'rounds 11' 'query SELECT DISTINCT device FROM readings'
	work distinct-on '' 1/20 'repeat 3' 'rounds 11' \
		'query SELECT DISTINCT ON (device) * FROM readings ORDER BY device DESC, at DESC'
	work max-by-group '' 1/20 'repeat 3' 'rounds 11' 'query SELECT device, max(at) FROM readings GROUP BY 1'
	work skipping-pages '' 2 'measure figure' "query SELECT buffers_of('SELECT * FROM visits WHERE token = hashint4(7)')"
	work scattered-size '' 0.3 'measure size' 'index sessions_id'
	work computed-inserts users 1.3 'measure last-step' 'check SELECT count(*) FROM users'
	work computed-size analyze 0.3 'measure size' 'index users_key'
	work computed-lookup '' 1.3 'query SELECT n FROM users WHERE lower(email) = $1' \
		'params SELECT lower(email(pick(1, :rows))) FROM generate_series(1, :count)'
	work rising-text codes 1.3 'measure last-step' 'check SELECT count(*) FROM codes'
	work rising-numeric numbers 1.3 'measure last-step' 'check SELECT count(*) FROM numbers'
	work next-job-pages drain 2 'measure figure' "query SELECT buffers_of('SELECT * FROM jobs ORDER BY due LIMIT 1')"
	work hot-row-pages heat 2 'measure figure' "query SELECT buffers_of('SELECT * FROM hot WHERE k = 1')"
	work small-vacuum 'expire vacuum' 3 'measure last-step' 'check SELECT count(*) FROM sessions'

	# An exclusion constraint cannot be built concurrently.
	((major < 18)) || work concurrent-build rebuild 2 'measure last-step' 'check SELECT count(*) FROM tickets'
}
