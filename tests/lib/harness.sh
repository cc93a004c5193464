# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Usage: harness.sh SUITE-FILE VARIANT CASE-PATTERN[,CASE-PATTERN...]
#
# A suite defines a function test_NAME for each case, and may define
# {suite,case}_{setup,teardown} and case_applies. A case runs in a
# subshell under "set -e", and its output is shown only if it fails. In a guest,
# a kernel warning, a sanitizer's report or a leak fails the case that caused it.
# If "case_applies NAME" fails, the case is reported as skipped, with what that printed as the reason.

VARIANT=$2
CASES=$3
LABEL=$(basename "$1" .sh)@$VARIANT
SCRATCH=$(mktemp -d)
KERNEL_REPORTS=$PWD/scripts/lib/kernel-reports
KMEMLEAK=/sys/kernel/debug/kmemleak
GCOV=/sys/kernel/debug/gcov
started=()

# shellcheck source=tests/lib/assert.sh
. tests/lib/assert.sh
# shellcheck source=tests/lib/cases.sh
. tests/lib/cases.sh

suite_setup() { :; }
suite_teardown() { :; }
case_setup() { :; }
case_teardown() { :; }
case_applies() { :; }

list_cases() {
	cases_in "$1"
}

run_case() {
	"test_$1"
}

in_guest() {
	[[ $VARIANT != host ]]
}

# strictly COMMAND...: stop at the first failure, and say where it was.
strictly() {
	set -eE
	trap 'echo "failed at ${BASH_SOURCE[0]}:$LINENO: $BASH_COMMAND" >&2' ERR
	"$@"
}

note_start() {
	in_guest && [[ -e $KMEMLEAK ]] || return 0
	started+=("$(sed -n 's/^jiffies: //p;T;q' /proc/timer_list) $1")
}

# verdict NAME STATUS [NOTE]
verdict() {
	local status=$2

	: >"$SCRATCH/dmesg"
	! in_guest || dmesg -c >"$SCRATCH/dmesg"
	! grep -qEf "$KERNEL_REPORTS" "$SCRATCH/dmesg" || status=1
	if ((status)); then
		echo "not ok $LABEL/$1"
		{
			tail -n 40 "$SCRATCH/output"
			grep -m 1 -A 70 -Ef "$KERNEL_REPORTS" "$SCRATCH/dmesg" || tail -n 25 "$SCRATCH/dmesg"
		} | sed 's/^/#   /'
	elif [[ ${3:-} ]]; then
		echo "ok $LABEL/$1 $3"
	fi
	return "$status"
}

one_case() {
	# The same numbers in every run, whichever cases came before.
	RANDOM=$((36#${1//[^a-z0-9]/} & 0x7fffffff))
	case_setup
	run_case "$1"
}

# One scan serves the whole suite: a report's time of allocation tells which case leaked.
blame_leaks() {
	local jiffies entry culprit

	in_guest && [[ -e $KMEMLEAK ]] || return 0
	# An object is reported once it is 5 s old and two scans have found it unchanged.
	echo scan >"$KMEMLEAK"
	sleep 5
	echo scan >"$KMEMLEAK"
	sed -n 's/.*comm .* jiffies \([0-9]*\).*/\1/p' "$KMEMLEAK" | while read -r jiffies; do
		culprit=boot
		for entry in "${started[@]}"; do
			((${entry% *} > jiffies)) || culprit=${entry#* }
		done
		echo "not ok $LABEL/$culprit (leaked memory)"
	done | sort -u
	head -n 60 "$KMEMLEAK" | sed 's/^/#   /'
}

# For scripts/coverage. Only its modules are built to count.
save_coverage() {
	local file name

	in_guest && [[ -d $GCOV$SRP_TOP && -w /mnt/share ]] || return 0
	find "$GCOV" -name '*.gcda' | while read -r file; do
		name=${file#"$GCOV"}
		cat "$file" >"/mnt/share/${name//\//%}"
	done
}

judge_case() {
	local begin=$SECONDS status

	note_start "$1"
	(strictly one_case "$1") >"$SCRATCH/output" 2>&1
	status=$?
	(strictly case_teardown) >>"$SCRATCH/output" 2>&1
	verdict "$1" $((status | $?)) "($((SECONDS - begin)) s)"
}

main() {
	local patterns pattern name found reason

	! in_guest || dmesg -C
	[[ ! -e $KMEMLEAK ]] || ! in_guest || echo scan=off >"$KMEMLEAK"
	note_start setup
	(strictly suite_setup) >"$SCRATCH/output" 2>&1
	verdict setup $? || return 0

	IFS=, read -ra patterns <<<"$CASES"
	for pattern in "${patterns[@]}"; do
		found=0
		for name in $(list_cases "$1"); do
			# shellcheck disable=SC2053
			[[ $name == $pattern ]] || continue
			found=1
			if reason=$(case_applies "$name"); then
				judge_case "$name"
			else
				echo "ok $LABEL/$name (SKIP ${reason:-it does not apply here})"
			fi
		done
		((found)) || echo "not ok $LABEL/$pattern (no such case)"
	done
	save_coverage
	blame_leaks
}

trap 'suite_teardown; rm -rf "$SCRATCH"' EXIT
# shellcheck source=/dev/null
. "$1"
main "$1"
