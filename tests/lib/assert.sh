# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Assertions. Use these, not "! command": set -e ignores a negated status.

fail() {
	echo "$*" >&2
	exit 1
}

# assert_eq ACTUAL EXPECTED [WHAT]
assert_eq() {
	[[ $1 == "$2" ]] || fail "${3:-value}: got '$1', expected '$2'"
}

# assert_match TEXT REGEX
assert_match() {
	[[ $1 =~ $2 ]] || fail "'$1' does not match '$2'"
}

# assert_true ARITHMETIC [WHAT]
assert_true() {
	(($1)) || fail "${2:-condition}: '$1' is false"
}

assert_fails() {
	command -v "$1" >/dev/null || fail "there is no command $1"
	if "$@"; then
		fail "'$*' should have failed"
	fi
}

# assert_file FILE EXPECTED
assert_file() {
	assert_eq "$(<"$1")" "$2" "$1"
}

# assert_logged REGEX: the kernel said so during this case.
assert_logged() {
	dmesg | grep -E -- "$1" >/dev/null || fail "the kernel did not log '$1'"
}

# assert_refused FILE TEXT ERROR: writing TEXT fails with ERROR, as strerror words it.
assert_refused() {
	local message

	if message=$({ printf '%s' "$2" >"$1"; } 2>&1); then
		fail "$1 accepted '$2'"
	fi
	assert_match "$message" "$3"
}

# preload PROGRAM...: under --icount, each wait for the host's disk makes the clock leap, and even
# opening a cached file or following a link is one. Touching either copies it into the guest's
# own layer.
preload() {
	local program files

	mapfile -t files < <(type -P "$@")
	mapfile -t -O $# files < <(ldd "${files[@]}" | sed -n 's|.*[[:space:]]\(/[^ ]*\).*|\1|p' | sort -u)
	# libc opens these for the locale and the time zone.
	files+=(/usr/lib/locale/C.utf8/LC_* /usr/lib/*/gconv/*.cache /etc/localtime)
	touch -c /etc/ld.so.cache "${files[@]}"
	touch -ch /bin /lib /lib64 /etc/alternatives/awk "${files[@]}"
	cat "$BASH" >/dev/null
	for program; do
		"$program" --version >/dev/null 2>&1 || true
	done
}

# The guest's clock, without starting a program. Under --icount it counts instructions.
start_clock() {
	clock_started=${EPOCHREALTIME/./}
}

elapsed_ms() {
	echo $(((${EPOCHREALTIME/./} - clock_started) / 1000))
}

# assert_within MILLISECONDS: since start_clock.
assert_within() {
	local took=$(((${EPOCHREALTIME/./} - clock_started) / 1000))

	((took <= $1)) || fail "took $took ms, more than $1"
}

# assert_took LEAST MOST: since start_clock.
assert_took() {
	assert_true "$(elapsed_ms) >= $1" "milliseconds"
	assert_within "$2"
}

# Opened here, because doing so changes $!.
exec {nap_fd}<> <(:)

# nap SECONDS: sleep without starting a program, which is dear under emulation.
nap() {
	read -rt "$1" -u "$nap_fd" || true
}

# wait_for SECONDS COMMAND...
wait_for() {
	local tries=$(($1 * 20))

	shift
	until "$@"; do
		((tries--)) || fail "gave up waiting for: $*"
		nap 0.05
	done
}

# file_is FILE PATTERN
file_is() {
	local text

	# shellcheck disable=SC2053
	read -r text 2>/dev/null <"$1" && [[ $text == $2 ]]
}

absent() {
	[[ ! -e $1 ]]
}
