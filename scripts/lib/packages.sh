# shellcheck shell=bash
# Installs missing system packages on Debian and Ubuntu; elsewhere, names them.
#
# A requirement is written PACKAGE:PROBE. The probe is a path, a Perl module
# (with "::" in it) or a command, so that it works on any system.

is_present() {
	case $1 in
	/*) [[ -e $1 ]] ;;
	*::*) perl "-M$1" -e 1 2>/dev/null ;;
	*) command -v "$1" >/dev/null ;;
	esac
}

has_apt() {
	command -v apt-get >/dev/null && command -v dpkg >/dev/null
}

as_root() {
	if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

can_install() {
	has_apt || return 1
	((EUID == 0)) && return
	command -v sudo >/dev/null || return 1
	sudo -n true 2>/dev/null || { [[ -t 0 ]] && sudo -v; }
}

apt_get() {
	# needrestart, on Ubuntu, would restart services that use a new library.
	as_root env DEBIAN_FRONTEND=noninteractive NEEDRESTART_SUSPEND=1 \
		apt-get -qq -y -o DPkg::Lock::Timeout=300 --no-install-recommends "$@" \
		>"$cache/apt.log" 2>&1 || {
		tail -n 20 "$cache/apt.log" >&2
		return 1
	}
}

update_package_lists() {
	[[ -z ${package_lists_updated-} ]] || return 0
	# One unreachable repository fails the update, but may not be needed.
	apt_get update || true
	package_lists_updated=yes
}

apt_install() {
	local setting=/etc/postgresql-common/createcluster.d/zonemap-no-cluster.conf
	local status=0

	update_package_lists
	if apt-get -s --no-install-recommends --no-upgrade install "$@" 2>/dev/null |
		grep -E '^Inst postgresql-([0-9]+|common) \[' >&2; then
		say "that would upgrade PostgreSQL, and restart its clusters"
		return 1
	fi

	# A server package creates and starts a cluster unless told not to.
	if [[ " $* " =~ \ postgresql-[0-9]+\  ]]; then
		as_root mkdir -p "${setting%/*}" || return
		echo 'create_main_cluster = false' | as_root tee "$setting" >/dev/null || return
		# A subshell, so that the setting also goes after an interrupt.
		(
			trap 'as_root rm -f "$setting"' EXIT
			apt_get --no-upgrade install "$@"
		) || status=$?
		return "$status"
	fi
	apt_get --no-upgrade install "$@"
}

# Sets $missing to the packages whose probes fail.
find_missing() {
	local requirement
	missing=()
	for requirement; do
		is_present "${requirement#*:}" || missing+=("${requirement%%:*}")
	done
}

try_to_install() {
	find_missing "$@"
	((${#missing[@]} > 0)) || return 0
	has_apt || return 1
	say "missing, and to be installed with apt-get: ${missing[*]}"
	can_install && apt_install "${missing[@]}" || return 1
	find_missing "$@"
	((${#missing[@]} == 0))
}

installation_advice() {
	if has_apt; then
		echo "As root, run: apt-get install ${missing[*]}"
	else
		echo "Install your system's equivalents of these Debian packages: ${missing[*]}"
	fi
}

# The probes are under the lock too, or they could see half an installation.
need_packages() {
	exclusively apt try_to_install "$@" ||
		die "required packages are missing" "$(installation_advice)"
}

# For what only some tests use.
want_packages() {
	exclusively apt try_to_install "$@" ||
		say "going on without some test data. $(installation_advice)"
}
