# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# KUnit's results as cases of a suite, each named KUNIT-SUITE.KUNIT-CASE.

VERDICTS=$SCRATCH/kunit.verdicts
REPORT=$SCRATCH/kunit.report

# kunit_load MODULE...: run those of their cases that were asked for.
kunit_load() {
	local results

	# KUnit's filter takes one pattern.
	[[ $CASES == *,* ]] || printf %s "${CASES%.all}" >/sys/module/kunit/parameters/filter_glob
	modprobe -a "$@"
	results=(/sys/kernel/debug/kunit/*/results)
	: >"$VERDICTS"
	[[ ! -e ${results[0]} ]] || PYTHONPATH=/lib/modules/$(uname -r)/build/tools/testing/kunit \
		python3 -S tests/lib/kunit_verdicts.py "$VERDICTS" "${results[@]}" >"$REPORT"
	[[ $CASES != "*" || -s $VERDICTS ]] || fail "KUnit ran nothing"
}

# kunit_verdict SUITE.CASE, or SUITE.all for the whole of it.
kunit_verdict() {
	grep -qxF "$1 SUCCESS" "$VERDICTS" && return 0
	grep -vF '[PASSED]' "$REPORT" | grep -F -A 30 -m 1 "= ${1%.*} ("
	fail "KUnit's verdict: $(grep -F "$1 " "$VERDICTS")"
}

# Judging a case costs more than running it, so a full run has one for each KUnit suite.
kunit_list() {
	cut -d ' ' -f 1 "$VERDICTS" | if [[ $CASES == "*" ]]; then grep '\.all$'; else cat; fi
}
