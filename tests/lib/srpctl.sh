# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Running srpctl, and judging what it says.

NL=$'\n'

# expect STATUS COMMAND...: sets out and err.
expect() {
	local status=0

	"${@:2}" >/run/out 2>/run/err || status=$?
	out=$(</run/out) err=$(</run/err)
	assert_eq "$status" "$1" "status of '${*:2}', which said '$out$err'"
}

# says STATUS REGEX ARGUMENT...: srpctl ends like that.
says() {
	expect "$1" srpctl "${@:3}"
	assert_match "$err$NL$out" "$2"
}

# assert_json FILTER EXPECTED: about the last output.
assert_json() {
	assert_eq "$(jq -c "$1" /run/out)" "$2" "$1"
}
