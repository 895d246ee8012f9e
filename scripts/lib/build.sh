# shellcheck shell=bash
# Builds the extension out of tree, and installs it in a private server.

# need_build_tools SERVER REQUIREMENT...
need_build_tools() {
	need_server_and "$@" gcc:gcc make:make libc6-dev:/usr/include/stdio.h rsync:rsync
}

# pgxs_make DIRECTORY ARGUMENT...
pgxs_make() {
	# COPT adds to the compiler's and the linker's flags, where PG_CFLAGS would
	# replace the Makefile's own. Bitcode would double the time of a build.
	make --no-print-directory -C "$1" PG_CONFIG="$pg_bin/pg_config" \
		COPT="-g $build_flags" autodepend=yes with_llvm=no "${@:2}"
}

# Files are compared by content and copied without their times, so make rebuilds
# just what differs, even after a change of branch.
copy_working_tree() {
	rsync --recursive --links --checksum --delete --perms --chmod=u+w,a+rX \
		--exclude=.git --exclude='*.o' --exclude='*.bc' --exclude=.deps/ --exclude=/bench-driver \
		--filter='-s *.so' --filter='-s /results/' --filter='-s /output_iso/' \
		--filter='-s /tmp_check/' --filter='-s /log/' --filter='-s /regression.*' \
		"$checkout/" "$build/" >/dev/null || (($? == 24)) # a file vanished meanwhile
}

install_module() {
	supervise pgxs_make "$1" --silent --jobs="$(cpu_count)" all >&2 &&
		supervise pgxs_make "$1" --silent install >&2
}

# install_extension SERVER FLAGS: sets $build to the copy of the tree that it
# built, besides what provide_server sets. Each set of flags keeps its objects.
install_extension() {
	provide_server "$1"
	build_flags=$2
	build=$workspace/build-$(server_label "$1")-flags-$(checksum "$build_flags")

	say "building for $("$pg_bin/pg_config" --version)${build_flags:+ with $build_flags}"
	copy_working_tree || die "could not copy $checkout to $build"
	rm -f "$("$pg_bin/pg_config" --sharedir)"/extension/zonemap*
	install_module "$build" || die "the build failed"
}

install_test_modules() {
	local makefile
	for makefile in "$build"/test/modules/*/Makefile; do
		[[ ! -f $makefile ]] || install_module "${makefile%/*}" ||
			die "the build of ${makefile#"$build"/} failed"
	done
}
