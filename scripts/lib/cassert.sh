# shellcheck shell=bash
# Builds PostgreSQL with --enable-cassert, which no package offers. Only such a
# server checks that we call its functions as they expect.

# download_debian_source PACKAGE DIRECTORY: from the repository that has the binary
# package. apt is given lists of its own, so the system's sources stay as they are.
download_debian_source() {
	local options=(-qq -o Dir::Etc::SourceList="$2/sources.list" -o Dir::Etc::SourceParts=-
		-o Dir::State::Lists="$2/lists" -o Dir::Cache="$2/apt")

	mkdir -p "$2/lists/partial"
	apt-cache madison "$1" |
		awk '$NF == "Packages" && !found++ { sub("/", " ", $6); print "deb-src", $5, $6 }' >"$2/sources.list"
	apt-get "${options[@]}" update && (cd "$2" && apt-get "${options[@]}" source --download-only "$1")
}

# compile_cassert_server SOURCE PREFIX
compile_cassert_server() {
	cd "$1" &&
		./configure --prefix="$2" --enable-cassert --enable-tap-tests --with-icu \
			--without-readline --without-zlib CFLAGS=-O1 &&
		make --silent --jobs="$(cpu_count)" world-bin &&
		make --silent install-world-bin
}

# build_cassert_server MAJOR PREFIX: does nothing if the prefix is complete.
build_cassert_server() {
	local work=$2.partial
	[[ ! -f $2/complete ]] || return 0

	has_apt || die "this server is built from Debian's source package, which needs apt-get"
	say "building Debian's source of PostgreSQL $1 with assertions, in $2"
	! can_install || exclusively apt update_package_lists
	rm -rf "$work" "$2"
	mkdir -p "$work/source"
	quietly "$work/apt.log" download_debian_source "postgresql-$1" "$work" ||
		die "could not download Debian's source of postgresql-$1"
	tar --extract --file="$(echo "$work"/*.orig.tar.bz2)" --directory="$work/source" --strip-components=1
	quietly "$work/make.log" compile_cassert_server "$work/source" "$2" ||
		die "the build of PostgreSQL $1 failed"
	rm -rf "$work"
	touch "$2/complete"
}
