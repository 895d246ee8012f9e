# shellcheck shell=bash
# The benchmark's driver and server, for bench/run and scripts/demo.

# Sets $driver to the program, which is compiled when its sources have changed.
build_driver() {
	driver=$build/bench-driver
	[[ ! -x $driver || -n $(find "$build/bench/driver" -name '*.[ch]' -newer "$driver") ]] || return 0

	supervise gcc -O2 -g -Wall -Wextra -o "$driver" "$build"/bench/driver/*.c \
		-I"$libpq_include" -L"$libpq_lib" -Wl,-rpath,"$libpq_lib" -lpq ||
		die "could not build the benchmark driver"
}

usable_memory_mb() {
	local total limit
	total=$(($(getconf _PHYS_PAGES) * $(getconf PAGESIZE)))
	limit=$(cat /sys/fs/cgroup/memory.max 2>/dev/null) || true
	[[ ! $limit =~ ^[0-9]+$ ]] || ((limit > total)) || total=$limit
	echo $((total / 1024 / 1024))
}

# start_bench_server DIRECTORY ROWS [SETTING...]
start_bench_server() {
	# About 1 kB a row holds every contender's copy of a table, and its indexes.
	local buffers=$(($2 / 1000 + 128)) most=$(($(usable_memory_mb) * 45 / 100))
	if ((buffers > most)); then
		say "shared_buffers is held to ${most}MB of the ${buffers}MB wanted: tables may not stay cached"
		buffers=$most
	fi

	# A suite says when to vacuum, and the driver when to checkpoint.
	start_server "$1" "shared_buffers = ${buffers}MB" 'work_mem = 64MB' 'jit = off' \
		"timezone = 'UTC'" 'autovacuum = off' 'checkpoint_timeout = 1d' 'max_wal_size = 16GB' \
		'max_locks_per_transaction = 256' "${@:3}"

	# The driver runs this for a cold cache.
	BENCH_RESTART=$(printf '%q ' "${server_user[@]}" "$pg_bin/pg_ctl" restart --silent --wait \
		--timeout=600 --mode=fast --pgdata="$1" --log="$run/server.log")
	export BENCH_RESTART

	supervise run_psql --file="$build/bench/driver/support.sql" ||
		die "could not create the extension"
}
