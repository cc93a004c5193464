# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Style and static analysis.
# packages: shellcheck sparse mypy
# conda: ruff=0.16.9
# kernels for checkpatch: debug
# kernels for each_folder_of_ib_srp_knows_only_those_below: 6.12
# kernels for no_calls_in_a_circle: 6.12
# kernels for sparse_and_extra_warnings: 6.12

SRP=drivers/infiniband/ulp/srp
RUFF=$SRP_CACHE/$(sed -n 's/^# conda: //p' "${BASH_SOURCE[0]}")/bin/ruff

case_applies() {
	[[ $1 != ruff || -x $RUFF ]]
}

sources() {
	find . -path ./build -prune -o -path ./.git -prune -o -type f "$@" -print | sort
}

test_checkpatch() {
	local tree

	tree=$(scripts/kernel debug)/build
	# Scsi_Host is not our name.
	# The helper that looks licence tags up works only in a kernel's git tree, so show it none.
	export GIT_DIR=/nonexistent
	sources -name '*.[ch]' ! -name '*.mod.c' |
		xargs -P "$(nproc)" -n 12 "$tree/scripts/checkpatch.pl" --root="$tree" --strict --terse \
			--no-summary --show-types --ignore CAMELCASE --file
}

# The folders of ib_srp from the bottom up. The options and the tracepoints serve them all.
srp_layer() {
	case $1 in
	options.* | trace.*) echo 0 ;;
	io/*) echo 1 ;;
	login/*) echo 2 ;;
	*) echo 3 ;;
	esac
}

# calls_of MODULE [TYPE]: a line for each object that uses a symbol of another, with that other.
# TYPE is nm's letter for the symbols that count.
calls_of() {
	(cd build/6.12 && xargs nm -A -P -g <"drivers/infiniband/$1.mod") |
		awk -v type="${2:-.}" '$3 == "U" { wants[$1 " " $2]; next } $3 ~ type { home[$2] = $1 }
		     END { for (want in wants) if (split(want, w) && w[2] in home) print w[1], home[w[2]] }'
}

test_each_folder_of_ib_srp_knows_only_those_below() {
	local user used

	scripts/vm --kernel 6.12 --prepare
	{
		(cd "$SRP" && grep -r --include='*.[ch]' '^#include "' -- *) |
			while IFS=':"' read -r user _ used _; do
				echo "$user" "$(realpath -m --relative-to=/ "/$(dirname "$user")/$used")"
			done
		# The module's parameters are defined in main.c, but belong to the options.
		calls_of ulp/srp/ib_srp | sed -E 's,[^ ]*/ulp/srp/,,g; s/main.o:$/options.o/'
	} >"$SCRATCH/uses"
	while read -r user used; do
		assert_true "$(srp_layer "$used") <= $(srp_layer "$user")" "$user uses $used"
	done <"$SCRATCH/uses"
	grep -x 'login/login.h io/io.h' "$SCRATCH/uses"
	grep -x 'target.o: login/session.o:' "$SCRATCH/uses"
}

# The attribute macros fix the names of show and store functions.
test_functions_of_ib_srp_have_its_prefix() {
	assert_eq "$(grep -rnE --include='*.c' '^(static )?[a-z].*[ *][a-z_]+\(.*[^;]$' "$SRP" |
		grep -vE '[ *](_*srp_\w+|\w+_show|\w+_store)\(')" ''
}

test_no_calls_in_a_circle() {
	local module

	scripts/vm --kernel 6.12 --prepare
	for module in sw/softib/softib ulp/srp/ib_srp; do
		calls_of "$module" T | tsort >"$SCRATCH/order"
		grep 'main\.o' "$SCRATCH/order"
	done
}

test_ruff() {
	sources -name '*.py' | xargs "$RUFF" check --no-cache --line-length 110 --select E,F,B,I,UP
}

test_mypy() {
	sources -name '*.py' | xargs mypy --strict --ignore-missing-imports --cache-dir /dev/null
}

test_shellcheck() {
	{
		sources -name '*.sh'
		sources '(' ! -name '*.*' -o -path './debian/*' ')' | xargs grep -lIE '^#!.*sh$'
	} | xargs shellcheck -x -f gcc
}

# Cases clean up in traps, and there a bare "return" gives the status from before the trap.
test_helpers_say_what_they_return() {
	assert_eq "$(grep -nE '(^|[&|;])\s*return *(;|$)' tests/{lib,system}/*.sh)" '' 'without a status'
}

test_sparse_and_extra_warnings() {
	local output

	# This build has W=1, and stops at a warning.
	scripts/vm --kernel 6.12 --prepare
	# sparse cannot see guard() release a lock; lockdep checks that in the guests.
	output=$(MAKEFLAGS='C=2 CF=-D__CHECK_ENDIAN__\ -Wno-context' scripts/vm --kernel 6.12 --prepare 2>&1) ||
		fail "$output"
	assert_eq "$output" "" "warnings"
}
