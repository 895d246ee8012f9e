# shellcheck shell=bash
# Chooses, runs and counts the three kinds of test. A file is one test.

passed=0 failed=0 skipped=0

# Compiles glibc locales into the cache, which leaves the system's own alone.
# "locale -a" does not list them, so a test creates its collations by name.
make_locales() {
	local name directory
	# Compiled locales belong to one version of the C library.
	directory=$cache/locales-$(checksum "$(getconf GNU_LIBC_VERSION 2>/dev/null)")
	command -v localedef >/dev/null && [[ -d /usr/share/i18n/locales ]] || return 0
	mkdir -p "$directory"
	for name in en_US cs_CZ th_TH; do
		[[ ! -d $directory/$name.utf8 ]] || continue
		localedef -i "$name" -f UTF-8 "$directory/partial" || die "could not compile the locale $name"
		mv "$directory/partial" "$directory/$name.utf8"
	done
	export LOCPATH=$directory
}

makefile_variable() {
	pgxs_make "$build" --silent --eval="print-variable: ; @echo \$($1)" print-variable
}

# chosen KIND NAME...: prints the names that match any of $wanted.
chosen() {
	local kind=$1 name pattern
	for name in "${@:2}"; do
		for pattern in "${wanted[@]}"; do
			# shellcheck disable=SC2053 # it is meant as a pattern
			if [[ $pattern == "$kind" || $name == $pattern ]]; then
				echo "$name"
				break
			fi
		done
	done
}

# Sets $regress_tests, $isolation_tests and $tap_tests from the arguments.
choose_tests() {
	local argument file wanted all_wanted=() regress isolation tap=()

	read -ra regress <<<"$(makefile_variable REGRESS)"
	read -ra isolation <<<"$(makefile_variable ISOLATION)"
	for file in "$build"/test/t/*.pl; do
		[[ ! -f $file ]] || tap+=("$(basename "$file" .pl)")
	done

	for argument; do
		file=${argument##*/}
		wanted=("${file%.*}")
		all_wanted+=("${wanted[0]}")
		[[ -n $(chosen regress "${regress[@]}"; chosen isolation "${isolation[@]}"; chosen tap "${tap[@]}") ]] ||
			die "no test matches \"$argument\""
	done
	wanted=("${all_wanted[@]:-*}")

	mapfile -t regress_tests < <(chosen regress "${regress[@]}")
	mapfile -t isolation_tests < <(chosen isolation "${isolation[@]}")
	mapfile -t tap_tests < <(chosen tap "${tap[@]}")
	[[ ${regress_tests[0]:-setup} == setup ]] || regress_tests=(setup "${regress_tests[@]}")
	[[ ${isolation_tests[0]:-helpers} == helpers ]] || isolation_tests=(helpers "${isolation_tests[@]}")
}

# logged LOG COMMAND...: shows the output too, less the runners' chatter.
logged() {
	"${@:2}" 2>&1 | tee "$1" | sed -u -E \
		-e '/^(# )?(\+\+\+ |\(?using postmaster|=====|The differences that|A copy of the test)/d' \
		-e '/^(SET|(DROP|CREATE|ALTER) (DATABASE|EXTENSION)|All tests successful\.|\[[0-9:]+\]|)$/d' \
		-e '/^(file "|above is saved in|make: \*\*\* .*installcheck|Files=1, |Result: )/d'
}

show_tail() {
	say "the end of $1"
	tail -n 30 "$1"
}

show_diffs() {
	local most=300
	say "$1"
	head -n "$most" "$1"
	(($(wc -l <"$1") <= most)) || say "the file goes on"
}

# run_installcheck regress|isolation TEST...
run_installcheck() {
	local kind=$1 name status=0 failed_before=$failed
	local log=$run/$1.log expected=expected output=$build lists=(REGRESS="${*:2}" ISOLATION=)
	shift
	(($# > 0)) || return 0
	if [[ $kind == isolation ]]; then
		expected=test/expected output=$build/output_iso lists=(REGRESS= ISOLATION="$*")
	fi

	# pg_regress gives up at a test with no expected file; this way it just fails.
	mkdir -p "$build/$expected"
	for name; do
		[[ -f $build/$expected/$name.out ]] || : >"$build/$expected/$name.out"
	done

	say "$kind tests"
	supervise logged "$log" pgxs_make "$build" --silent installcheck "${lists[@]}" || status=$?

	for name; do
		# The first form is PostgreSQL 15's.
		if grep -Eq "^(test $name +\.\.\. ok|ok [0-9]+ +- $name) " "$log"; then
			passed=$((passed + 1))
			continue
		fi
		failed=$((failed + 1))
		if [[ -n $accept && -f $output/results/$name.out ]]; then
			mkdir -p "$checkout/$expected"
			cp "$output/results/$name.out" "$checkout/$expected/"
			say "accepted $expected/$name.out"
		fi
	done
	((status == 0 || failed > failed_before)) || failed=$((failed + 1))

	if ((status != 0)); then
		[[ ! -s $output/regression.diffs ]] || show_diffs "$output/regression.diffs"
		# Ordinary errors are in the diffs. The log matters when the server fell.
		grep -E -B 10 -A 2 'terminated by signal|Failed process was running|PANIC:' "$run/server.log" | head -n 60 || true
	fi
}

# Prints the directory that has PostgreSQL::Test::Cluster. conda-forge's builds
# leave it out, but Debian's drives them just as well.
find_perl_modules() {
	local directory
	for directory in "$1"/test/perl /usr/lib/postgresql/*/lib/pgxs/src/test/perl; do
		if [[ -f $directory/PostgreSQL/Test/Cluster.pm ]]; then
			echo "$directory"
			return
		fi
	done
	return 1
}

run_tap_tests() {
	local pgxs modules name directory log
	(($# > 0)) || return 0

	pgxs=$(dirname "$(dirname "$("$pg_bin/pg_config" --pgxs)")")
	find_perl_modules "$pgxs" >/dev/null || need_server_and system
	modules=$(find_perl_modules "$pgxs") ||
		die "the TAP tests need PostgreSQL::Test::Cluster" \
			"It comes with a PostgreSQL configured with --enable-tap-tests."

	say "TAP tests"
	# One at a time, as a test that bails out would stop prove for the rest.
	for name; do
		directory=$run/$name
		make_server_directory "$directory"
		# TESTDIR is for version 15 of the modules, the next two for later ones.
		if supervise logged "$directory/prove.log" as_server_user env --chdir="$build" \
			TESTDIR="$directory" TESTDATADIR="$directory/tmp_check" \
			TESTLOGDIR="$directory/tmp_check/log" TMPDIR="$sockets" \
			PG_REGRESS="$pgxs/test/regress/pg_regress" \
			PERL5LIB="$build/test/lib:$modules${PERL5LIB:+:$PERL5LIB}" \
			prove --norc --timer "${prove_options[@]}" "test/t/$name.pl"; then
			if grep -q '^Result: NOTESTS' "$directory/prove.log"; then
				skipped=$((skipped + 1))
			else
				passed=$((passed + 1))
			fi
		else
			failed=$((failed + 1))
			for log in "$directory"/tmp_check/log/*; do
				[[ ! -f $log ]] || show_tail "$log"
			done
		fi
		stop_all_servers
	done
}

# An assertion that fails in a background process need not fail any test.
check_server_logs() {
	if grep -r --include='*.log' -E -m 3 -A 8 '^TRAP: |: runtime error: ' "$run"; then
		say "a server's log shows a failed assertion or undefined behaviour"
		((failed > 0)) || failed=1
	fi
}
