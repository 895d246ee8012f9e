# shellcheck shell=bash
# Makes private PostgreSQL installations, so that "make install" never writes to
# one that somebody uses.

oldest_major=15 newest_major=18

is_supported_major() {
	[[ $1 =~ ^[0-9]+$ ]] && (($1 >= oldest_major && $1 <= newest_major))
}

# The conda-forge package behind each server name. The three builds of 17 differ
# in their ICU, and can open one data directory.
conda_spec() {
	case $1 in
	15 | 15-conda) echo 'postgresql=15' ;;
	16) echo 'postgresql=16.14' ;;
	17) echo 'postgresql=17.10 icu=78' ;;
	17-icu73) echo 'postgresql=17.0=h1bba089_0' ;;
	17-icu75) echo 'postgresql=17.7=h8b0fdac_1' ;;
	18) echo 'postgresql=18.6' ;;
	*) return 1 ;;
	esac
}

# Prints the form of a --server argument that the functions below take.
canonical_server() {
	if [[ $1 == */* ]]; then
		[[ -f $1 && -x $1 ]] || die "$1 is not a pg_config program"
		realpath -s "$1"
	elif [[ $1 == system || $1 == 15-cassert ]] || conda_spec "$1" >/dev/null; then
		echo "$1"
	else
		die "unknown server \"$1\"" \
			"Give system, 15, 15-cassert, 15-conda, 16, 17, 17-icu73, 17-icu75, 18 or the path of a pg_config."
	fi
}

# A directory name for a server.
server_label() {
	if [[ $1 == */* ]]; then echo "path-$(checksum "$1")"; else echo "$1"; fi
}

packaged_major() {
	apt-cache depends postgresql 2>/dev/null |
		sed -n 's/.*Depends: postgresql-\([0-9]*\)$/\1/p' | head -n 1
}

# Prints the newest supported version installed from Debian's packages, or else
# the one on offer; nothing if there is neither.
debian_major() {
	local major
	has_apt || return 0
	for ((major = newest_major; major >= oldest_major; major--)); do
		if [[ -x /usr/lib/postgresql/$major/bin/postgres ]]; then
			echo "$major"
			return
		fi
	done
	if [[ -z $(packaged_major) ]] && can_install; then
		say "running apt-get update, to find the distribution's PostgreSQL"
		exclusively apt update_package_lists
	fi
	major=$(packaged_major)
	! is_supported_major "$major" || echo "$major"
}

# Prints a server's version if it comes from Debian's packages.
debian_version_of() {
	local major
	if [[ $1 == system ]]; then
		debian_major
	elif [[ $1 == 15 ]] && [[ -x /usr/lib/postgresql/15/bin/postgres || $(debian_major) == 15 ]]; then
		echo 15
	fi
}

# Prints the system packages that a server needs.
server_requirements() {
	local major
	[[ $1 != 15-cassert ]] || printf '%s\n' bison:bison flex:flex bzip2:bzip2 pkg-config:pkg-config \
		libicu-dev:/usr/include/unicode/ucol.h
	major=$(debian_version_of "$1")
	[[ -z $major ]] || printf '%s\n' "postgresql-$major:/usr/lib/postgresql/$major/bin/postgres" \
		libicu-dev:/usr/include/unicode/ucol.h
}

# unpack_debian_server MAJOR ROOT: installing the development files could upgrade
# a server that is in use, and restart it. So unpack a matching set of packages.
unpack_debian_server() {
	local package
	[[ ! -d $2 ]] || return 0
	say "unpacking Debian's PostgreSQL $1 and its development files in $2"
	! can_install || update_package_lists
	rm -rf "$2.partial"
	mkdir "$2.partial"
	(cd "$2.partial" && apt-get -qq download postgresql{,-client,-server-dev}-"$1" libpq5 libpq-dev) \
		2>"$cache/apt.log" || {
		tail -n 20 "$cache/apt.log" >&2
		return 1
	}
	for package in "$2.partial"/*.deb; do
		dpkg --extract "$package" "$2.partial" && rm "$package" || return
	done
	mv "$2.partial" "$2"
}

# need_server_and SERVER REQUIREMENT...: in one go, so that someone who cannot
# install them gets the whole list.
need_server_and() {
	local requirements
	mapfile -t requirements < <(server_requirements "$1")
	need_packages "${@:2}" "${requirements[@]}"
}

# Sets $origin_config to the pg_config of the installation to copy, or else
# $origin_spec to the conda-forge package to install.
locate_server() {
	local server=$1 major package
	origin_config='' origin_spec=''

	major=$(debian_version_of "$server")
	if [[ $server == 15-cassert ]]; then
		exclusively cassert build_cassert_server 15 "$cache/cassert-15"
		server=$cache/cassert-15/bin/pg_config
	elif [[ -n $major ]]; then
		server=/usr/lib/postgresql/$major/bin/pg_config
		if [[ ! -f /usr/include/postgresql/$major/server/postgres.h ]]; then
			exclusively apt unpack_debian_server "$major" "$cache/debian-$major" ||
				die "could not download Debian's packages" \
					"As root, run: apt-get update; or: apt-get install postgresql-server-dev-$major"
			server=$cache/debian-$major$server
		fi
	elif [[ $server == system ]]; then
		server=$(command -v pg_config) || die "found no PostgreSQL $oldest_major to $newest_major" \
			"Install a server with its development files and ICU's, and put its pg_config" \
			"on the PATH; or install micromamba and pass --server 18."
	fi

	if [[ $server != */* ]]; then
		origin_spec=$(conda_spec "$server")
		return
	fi

	major=$("$server" --version | sed -n 's/^PostgreSQL \([0-9]*\).*/\1/p')
	is_supported_major "$major" ||
		die "$server is not the pg_config of PostgreSQL $oldest_major to $newest_major"
	[[ -x $("$server" --bindir)/postgres && -f $("$server" --includedir-server)/postgres.h ]] ||
		die "the installation of $server lacks the server or its development files"

	# A copy of a conda environment still points at the original, so install
	# the same package again.
	for package in "$("$server" --bindir)"/../conda-meta/postgresql-[0-9]*.json; do
		if [[ -f $package ]]; then
			origin_spec=$(basename "$package" .json | tr - =)
			return
		fi
	done
	origin_config=$server
}

# PostgreSQL finds its directories relative to its programs, so a copy works if
# it keeps their layout.
copy_installation() {
	local root=$1 bindir option directory program

	for option in --pkglibdir --sharedir --includedir-server; do
		directory=$("$origin_config" "$option")
		mkdir -p "$root$directory"
		cp -RL "$directory/." "$root$directory"
	done

	# By name, as the directory may be /usr/bin.
	bindir=$("$origin_config" --bindir)
	mkdir -p "$root$bindir"
	for program in "$bindir"/{postgres,psql,pgbench,pg_*,{init,create,drop,cluster,reindex,vacuum}db}; do
		[[ ! -f $program ]] || cp "$program" "$root$bindir"
	done
	chmod -R u+w,a+rX "$root"
	ln -s "$root$bindir" "$root/private-bin"
}

create_conda_installation() {
	local root=$1 packages

	command -v micromamba >/dev/null ||
		die "this server comes from conda-forge, which needs micromamba on the PATH"
	read -ra packages <<<"$origin_spec"
	exclusively conda quietly "$workspace/micromamba.log" micromamba create --yes \
		--always-copy --prefix "$root" --override-channels --channel conda-forge "${packages[@]}" ||
		die "could not install $origin_spec from conda-forge"

	# PGXS remembers conda's compiler, and an option that older ones reject.
	# The pg_config of 17.0 prints nothing for its include directories.
	sed -i -e 's/^CC = .*/CC = gcc/' -e 's/ -Wmissing-variable-declarations//' \
		-e "s|^\(\(pkg\)\?includedir :=\) .*PG_CONFIG.*|\1 $root/include|" \
		"$root/lib/pgxs/src/Makefile.global"
	# 18 was configured against a C library that still had this header.
	echo '#include <locale.h>' >"$root/include/server/xlocale.h"
	ln -s "$root/bin" "$root/private-bin"
}

# Makes or reuses the workspace's installation of a server, and sets the
# directories $pg_bin, $libpq_include and $libpq_lib.
provide_server() {
	local root stamp

	root=$workspace/server-$(server_label "$1")
	locate_server "$1"
	stamp=$origin_spec
	[[ -n $stamp ]] || stamp=$(cksum "$("$origin_config" --bindir)/postgres")

	if [[ ! -f $root/stamp || $(<"$root/stamp") != "$stamp" ]]; then
		say "making a private installation of ${origin_spec:-$("$origin_config" --version)}"
		# Objects built against the previous headers go too.
		rm -rf "$root" "$workspace/build-$(server_label "$1")"-flags-*
		if [[ -n $origin_spec ]]; then
			create_conda_installation "$root"
		else
			copy_installation "$root"
		fi
		echo "$stamp" >"$root/stamp"
	fi

	pg_bin=$(realpath "$root/private-bin")
	libpq_include=$root/include libpq_lib=$root/lib
	if [[ -n $origin_config ]]; then
		libpq_include=$("$origin_config" --includedir)
		libpq_lib=$("$origin_config" --libdir)
	fi
	root=$(realpath "$root")
	[[ $("$pg_bin/pg_config" --pkglibdir) == "$root"/* &&
		$("$pg_bin/pg_config" --sharedir) == "$root"/* ]] ||
		die "a copy of $origin_config still points at the original, so it cannot be used"
}
