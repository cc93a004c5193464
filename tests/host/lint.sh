# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Style and static analysis.
# packages: shellcheck sparse perl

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
