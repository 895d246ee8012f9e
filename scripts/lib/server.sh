# shellcheck shell=bash
# Starts and stops throwaway servers, whose files are all in $workspace/run.

# PostgreSQL refuses to run as root, so root puts these words before a command.
server_user=()
((EUID != 0)) || server_user=(setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups)

as_server_user() {
	if ((EUID == 0)); then
		HOME=$run USER=nobody LOGNAME=nobody "${server_user[@]}" "$@"
	else
		"$@"
	fi
}

give_to_server_user() {
	((EUID != 0)) || chown "nobody:$(id -g nobody)" "$@"
}

make_server_directory() {
	mkdir -p "$1"
	give_to_server_user "$1"
}

# Sets $run to an empty directory that the server can write to, and $sockets to
# a private one whose name is short enough for a socket's.
prepare_run() {
	((EUID != 0)) || need_packages util-linux:setpriv
	run=$workspace/run
	stop_all_servers # those of a run that was killed outright
	rm -rf "$run"
	make_server_directory "$run"
	as_server_user test -w "$run" ||
		die "the user \"nobody\" cannot reach $run" "Set ZONEMAP_CACHE to a directory that it can."

	sockets=$(mktemp -d /tmp/zonemap.XXXXXX)
	at_exit finish_run
	give_to_server_user "$sockets"
	export PGHOST=$sockets PGPORT=5432 PGUSER=postgres PGDATABASE=postgres
	cd "$run" || exit
}

finish_run() {
	# A server that was interrupted while starting may have no pid file yet.
	((${#children[@]} == 0)) || sleep 0.5
	stop_all_servers
	rm -rf "$sockets" "$run/data"
}

# start_server DIRECTORY SETTING...: creates the cluster if there is none.
start_server() {
	data=$1
	shift
	# The settings file is written last, so it marks a complete cluster.
	if [[ ! -f $data/throwaway.conf ]]; then
		rm -rf "$data"
		quietly "$run/initdb.log" as_server_user "$pg_bin/initdb" --pgdata="$data" \
			--username=postgres --auth=trust --encoding=UTF8 --no-locale --no-sync ||
			die "could not create a cluster"
		echo "include 'throwaway.conf'" >>"$data/postgresql.conf"
	fi
	printf '%s\n' "listen_addresses = ''" "unix_socket_directories = '$sockets'" \
		"port = $PGPORT" 'fsync = off' "$@" >"$data/throwaway.conf"

	quietly "$run/pg_ctl.log" as_server_user "$pg_bin/pg_ctl" start --wait --timeout=600 \
		--pgdata="$data" --log="$run/server.log" || {
		tail -n 20 "$run/server.log" >&2
		die "the server did not start"
	}
}

# A clean shutdown, after which the cluster starts without recovery.
stop_server() {
	quietly "$run/pg_ctl.log" as_server_user "$pg_bin/pg_ctl" stop --wait --timeout=600 \
		--pgdata="$data" --mode=fast
}

# A pid file can outlive its server and the id be reused, so check that the
# process still works in that data directory.
serves_directory() {
	[[ $(as_server_user readlink "/proc/$1/cwd" 2>/dev/null) == "$(realpath "$2")" ]]
}

# Covers the servers that TAP tests start too. They all leave our process group.
stop_all_servers() {
	local file pid
	while IFS= read -r file; do
		pid=$(head -n 1 "$file" 2>/dev/null) || continue
		serves_directory "$pid" "${file%/*}" || continue
		kill -QUIT "$pid" 2>/dev/null || continue
		while serves_directory "$pid" "${file%/*}"; do
			sleep 0.05
		done
	done < <(find "$workspace/run" "$workspace/kept" -name base -prune -o \
		-name postmaster.pid -print 2>/dev/null)
}

run_psql() {
	"$pg_bin/psql" --no-psqlrc --quiet --set=ON_ERROR_STOP=1 --pset=pager=off "$@"
}
