# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Style and static analysis.
# packages: shellcheck sparse mypy
# conda: ruff=0.16.9
# kernels for checkpatch: debug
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

# The files of ib_srp from the top layer down, each with the number of its layer.
srp_layers() {
	awk '/^srp-[a-z]* :=/ { for (i = 3; i <= NF; i++) print "srp_" $i, NR }' "$SRP/Kbuild"
}

test_each_layer_of_ib_srp_knows_only_those_below() {
	local name layer header
	local -A layers

	while read -r name layer; do
		layers[$name]=$layer
	done < <(srp_layers)
	# Headers without a file of their own.
	layers[srp_cm]=${layers[srp_cm_ib]} layers[srp_login]=${layers[srp_session]}
	for name in "${!layers[@]}"; do
		while read -r header; do
			assert_true "${layers[$header]} >= ${layers[$name]}" "$name includes $header"
			[[ $header == "$name" ]] || echo "$name $header"
		done < <(sed -n 's/^#include "\(.*\)\.h"/\1/p' "$SRP/$name".[ch])
	done >"$SCRATCH/includes"
	# This fails on a circle.
	tsort "$SCRATCH/includes" | grep -x srp_target
}

test_no_calls_in_a_circle() {
	local module

	scripts/vm --kernel 6.12 --prepare
	for module in sw/softib/softib ulp/srp/ib_srp; do
		(cd build/6.12 && xargs nm -A -P -g <"drivers/infiniband/$module.mod") |
			awk '$3 == "U" { wants[$1 " " $2]; next } { home[$2] = $1 }
			     END { for (want in wants) if (split(want, w) && w[2] in home) print w[1], home[w[2]] }' |
			tsort | grep -c 'main\.o'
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
