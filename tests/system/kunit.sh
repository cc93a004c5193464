# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Every KUnit module in tests/kunit. A case is named KUNIT-SUITE.KUNIT-CASE.
# guest debug: --kernel debug --icount

RESULTS=/sys/kernel/debug/kunit

suite_setup() {
	local module

	printf %s "$CASES" >/sys/module/kunit/parameters/filter_glob
	for module in /lib/modules/*/updates/*_kunit.ko; do
		modprobe "$(basename "$module" .ko)"
	done
}

list_cases() {
	awk '/^    # Subtest:/ { suite = $3 }
	     /^    (not )?ok / { print suite "." ($1 == "not" ? $4 : $3) }' "$RESULTS"/*/results
}

run_case() {
	local results

	results=$(<"$RESULTS/${1%.*}/results")$'\n'
	[[ $results =~ $'\n'\ {4}ok\ [0-9]+\ ${1#*.}$'\n' ]] && return
	grep -A 4 -E "# ${1#*.}:" <<<"$results"
	fail "KUnit reports a failure"
}
