# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# KUnit's results as cases of a suite, each named KUNIT-SUITE.KUNIT-CASE.

RESULTS=/sys/kernel/debug/kunit

# kunit_load MODULE...: run those of their cases that were asked for.
kunit_load() {
	# KUnit's filter takes one pattern.
	[[ $CASES == *,* ]] || printf %s "$CASES" >/sys/module/kunit/parameters/filter_glob
	modprobe -a "$@"
	[[ $CASES != "*" || $(kunit_cases) ]] || fail "KUnit ran nothing"
}

kunit_cases() {
	local files=("$RESULTS"/*/results)

	[[ -e ${files[0]} ]] || return 0
	awk '/^    # Subtest:/ { suite = $3 }
	     /^    (not )?ok / { print suite "." ($1 == "not" ? $4 : $3) }' "${files[@]}"
}

# kunit_verdict SUITE.CASE, or SUITE.all for the whole of it.
kunit_verdict() {
	local results

	results=$(<"$RESULTS/${1%.*}/results")$'\n'
	if [[ $1 == *.all ]]; then
		[[ $results == *$'\n'"ok 1 ${1%.*}"$'\n' ]] && return
		fail "$(grep "not ok" <<<"$results")"
	fi
	[[ $results =~ $'\n'\ {4}ok\ [0-9]+\ ${1#*.}$'\n' ]] && return
	grep -A 4 -E "# ${1#*.}:" <<<"$results"
	fail "KUnit reports a failure"
}

# Judging a case costs more than running it, so a full run has one for each KUnit suite.
kunit_list() {
	if [[ $CASES == "*" ]]; then
		kunit_cases | sed 's/[.].*/.all/' | uniq
	else
		kunit_cases
	fi
}
