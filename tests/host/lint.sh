# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Style and static analysis.
# packages: shellcheck sparse
# kernels for checkpatch: debug
# kernels for sparse_and_extra_warnings: 6.12

SRP=drivers/infiniband/ulp/srp

sources() {
	find . -path ./build -prune -o -path ./.git -prune -o -type f "$@" -print | sort
}

test_checkpatch() {
	local tree

	tree=$(scripts/kernel debug)/build
	# The compatibility header exists to test the kernel's version, and Scsi_Host is not ours.
	# Its helper that looks licence tags up works only in a kernel's git tree, so show it none.
	export GIT_DIR=/nonexistent
	sources -name '*.[ch]' ! -name '*.mod.c' |
		xargs -P "$(nproc)" -n 12 "$tree/scripts/checkpatch.pl" --root="$tree" --strict --terse \
			--no-summary --show-types --ignore LINUX_VERSION_CODE,CAMELCASE --file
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

test_shellcheck() {
	{
		sources -name '*.sh'
		sources ! -name '*.*' | xargs grep -lIE '^#!.*sh$'
	} | xargs shellcheck -x -f gcc
}

test_sparse_and_extra_warnings() {
	local output

	# sparse cannot see guard() release a lock; lockdep checks that in the guests.
	output=$(make -s -j"$(nproc)" KDIR="$(scripts/kernel 6.12)/build" O="$SCRATCH/build" \
		CONFIG_DEBUG_INFO_BTF_MODULES= SRP_TESTS=m W=1 C=2 CF='-D__CHECK_ENDIAN__ -Wno-context' 2>&1) ||
		fail "$output"
	assert_eq "$output" "" "warnings"
}
