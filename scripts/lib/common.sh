# shellcheck shell=bash
# What every command needs: messages, the cache directory, and child processes
# that end when the command does.

set -euo pipefail

if [[ $OSTYPE != linux* ]]; then
	echo "${0##*/} needs Linux. Elsewhere, install a C compiler, GNU make, and PostgreSQL 15 to" >&2
	echo "18 with its development files; then: make && make install && make installcheck" >&2
	exit 2
fi

# The server may run as another user, who has to read what we build.
umask 022

checkout=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)

# Not under $HOME, which that other user may be unable to enter.
cache=${ZONEMAP_CACHE:-/var/tmp/zonemap-$EUID}

# Nothing in the caller's environment may lead a client to an existing cluster,
# or change what the tests print.
unset "${!PG@}" "${!LC_@}" LANGUAGE MAKEFLAGS MAKELEVEL
export LANG=C.UTF-8

say() {
	printf '== %s\n' "$*" >&2
}

die() {
	printf '%s: %s\n' "$0" "$1" >&2
	shift
	(($# == 0)) || printf '%s\n' "$@" >&2
	exit 2
}

# Prints the comment at the top of the running script.
usage() {
	sed -n '2,/^$/s/^# \{0,1\}//p' "$0"
}

# need_value "$@": the option in $1 must be followed by a value.
need_value() {
	(($# >= 2)) || die "$1 needs a value"
}

need_number() {
	need_value "$@"
	[[ $2 =~ ^[1-9][0-9]{0,11}$ ]] || die "$1 needs a positive number, not \"$2\""
}

checksum() {
	printf '%s' "$*" | cksum | cut -d ' ' -f 1
}

cpu_count() {
	getconf _NPROCESSORS_ONLN
}

# summarize PASSED FAILED [SKIPPED]: the last line of every command that counts
# tests; fails if any did.
summarize() {
	echo "$1 passed, $2 failed${3:+, $3 skipped}"
	(($2 == 0))
}

open_cache() {
	[[ $cache =~ ^/[A-Za-z0-9_./+-]+$ ]] ||
		die "ZONEMAP_CACHE must be an absolute path that make can handle: no spaces or quotes"
	mkdir -p "$cache"
	# We run programs from it, and anyone can create a name in /var/tmp.
	[[ -O $cache && ! -L $cache ]] ||
		die "$cache belongs to someone else" "Set ZONEMAP_CACHE to another directory."
}

# exclusively NAME COMMAND...: for what all checkouts share.
exclusively() {
	open_cache
	{
		flock 8
		"${@:2}" 8>&-
	} 8>"$cache/$1.lock"
}

# Sets $workspace to this checkout's directory for one purpose, and holds its
# lock (descriptor 9) until the command ends.
open_workspace() {
	local home
	home=$cache/checkout-$(checksum "$checkout")
	exclusively checkouts register_checkout "$home"
	workspace=$home/$1
	mkdir -p "$workspace"
	exec 9>"$workspace/lock"
	if ! flock -n 9; then
		say "waiting for another run that is using $workspace"
		until flock -w 1 9; do :; done
	fi
}

# Also frees the space held for checkouts that no longer exist.
register_checkout() {
	local origin
	mkdir -p "$1"
	echo "$checkout" >"$1/origin"
	for origin in "$cache"/checkout-*/origin; do
		[[ -d $(<"$origin") ]] || rm -rf "${origin%/origin}"
	done
}

children=()
exit_hooks=()

# Starts a command in a process group of its own, so that it can be ended along
# with everything that it starts. Its id is in $!.
spawn() {
	set -m
	"$@" </dev/null 9>&- &
	set +m
	children[$!]=$!
}

# Waits for a spawned command and returns its status.
reap() {
	local status=0
	wait "$1" || status=$?
	unset "children[$1]"
	return "$status"
}

# Runs a long command. The shell holds signals back while a foreground command
# runs, but takes them at once in "wait".
supervise() {
	spawn "$@"
	reap $!
}

# quietly LOG COMMAND...: shows the command's output only if it fails.
quietly() {
	supervise "${@:2}" >"$1" 2>&1 || {
		tail -n 100 "$1" >&2
		return 1
	}
}

at_exit() {
	exit_hooks+=("$1")
}

clean_up() {
	local child hook
	# Neither a second Ctrl-C nor a closed pipe may cut this short.
	trap '' INT TERM HUP PIPE
	set +e
	for child in "${children[@]}"; do
		kill -TERM -- "-$child" 2>/dev/null
	done
	for child in "${children[@]}"; do
		wait "$child" 2>/dev/null
	done
	for hook in "${exit_hooks[@]}"; do
		"$hook"
	done
}

trap clean_up EXIT
trap 'exit 129' HUP
trap 'exit 130' INT
trap 'exit 141' PIPE
trap 'exit 143' TERM
