# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Back stores for tests/lib/target.sh whose writes land late: tests/peers/slow_store.c.

STORES=/sys/kernel/config/target/core/slow_0

# store_up NAME MEBIBYTES [SERIAL]: the BACKSTORE slow_0/NAME. Its serial is NAME by default.
# LIO makes the NAA designator of the serial's hexadecimal digits alone, so let those differ.
store_up() {
	[[ -d /sys/module/slow_store ]] || modprobe slow_store
	mkdir -p "$STORES/$1"
	echo "size $2" >"$STORES/$1/control"
	echo "${3:-$1}" >"$STORES/$1/wwn/vpd_unit_serial"
	echo 1 >"$STORES/$1/enable"
}

# store_port NAME GID [INITIATOR-PORT-ID]: as target_port, with that store as LUN 0.
store_port() {
	local tpg

	tpg=$(tpg_of "$2")
	mkdir -p "$tpg/acls/${3:-0x00000000000000000651000000000101}"
	target_lun "$2" 0 "slow_0/$1"
	echo 1 >"$tpg/enable"
}

# store_stall NAME COUNT MS: each of the next COUNT writes lands, and is answered, MS late.
store_stall() {
	echo "stall $2 $3" >"$STORES/$1/control"
}

# store_backlog NAME MS: the next write enters the task set MS late, as in a busy target.
store_backlog() {
	echo "backlog $2" >"$STORES/$1/control"
}

# store_jitter NAME MS [SEED]: every other write is late by a random time below MS.
store_jitter() {
	echo "jitter $2 ${3:-1}" >"$STORES/$1/control"
}

# store_has NAME COUNTER=PATTERN: for wait_for. The counters are
#   to_stall   writes that store_stall still waits for
#   stalled    writes that it has caught, and that have not landed
#   pending    all writes that have not landed
#   landed     all that have
#   went_back  those that began with a lower version than they replaced; see store_version
store_has() {
	[[ "$(<"$STORES/$1/info") " == *\ $2\ * ]]
}

# store_counter NAME COUNTER
store_counter() {
	[[ $(<"$STORES/$1/info") =~ \ $2=([0-9]+) ]] || fail "the store $1 has no counter $2"
	echo "${BASH_REMATCH[1]}"
}

# store_version NUMBER: print 4 KiB that the store takes for that version of a block.
store_version() {
	printf 'version %010d%4078s' "$1" ''
}
