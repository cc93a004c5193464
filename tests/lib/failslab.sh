# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Allocations that fail to order, on the debug kernel.

FAILSLAB=/sys/kernel/debug/failslab

# fail_allocations START END: those made from this code, until the case ends.
fail_allocations() {
	printf '%#x\n' "$1" >"$FAILSLAB/require-start"
	printf '%#x\n' "$2" >"$FAILSLAB/require-end"
	echo 0 >"$FAILSLAB/verbose"
	trap 'echo 0 >"$FAILSLAB/probability"' EXIT
	echo 100 >"$FAILSLAB/probability"
}
