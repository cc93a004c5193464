# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The scripted target of tests/peers/scripted, which serves any port ID on softib1.

SCRIPTED=/sys/module/srp_scripted/parameters

# What write_disk draws on.
make_noise() {
	dd if=/dev/urandom of=/run/noise bs=128k count=1 status=none
}

scripted_load() {
	modprobe srp_scripted
	note_resources
	preload dd cmp grep dmesg
	make_noise
}

# script SETTING VALUE...
script() {
	echo "${*:2}" >"$SCRIPTED/$1"
}

# assert_tally COUNTER EXPECTED
assert_tally() {
	wait_for 2 file_is "$SCRIPTED/$1" "$2"
}

# assert_tally_grows COUNTER SECONDS LEAST MOST
assert_tally_grows() {
	local before count

	before=$(<"$SCRIPTED/$1")
	nap "$2"
	count=$(($(<"$SCRIPTED/$1") - before))
	assert_true "$count >= $3 && $count <= $4" "$1 in $2 s"
}

# The next functions use DISK, HOST and RPORT.

# read_disk [DD-OPERAND...]
read_disk() {
	dd if="$DISK" of=/run/read bs=64k count=1 iflag=direct status=none "$@"
}

# write_disk [DD-OPERAND...]: 64 KiB that differ from the last time, and are kept in /run/written.
write_disk() {
	dd if=/run/noise of=/run/written bs=64k count=1 skip=$((SRANDOM % 65536))B status=none
	dd if=/run/written of="$DISK" bs=64k oflag=direct conv=nocreat status=none "$@"
}

assert_read_back() {
	read_disk
	cmp /run/read /run/written
}

round_trip() {
	write_disk
	assert_read_back
}

# connect HCA [OPTIONS]: log in with the suite's CONNECT_OPTIONS too, and use the disk. Sets UNIT.
connect() {
	local options=${CONNECT_OPTIONS:-}${2:+,$2}

	login "$1" "${options#,}"
	round_trip
	# shellcheck disable=SC2034
	UNIT=/sys/block/${DISK##*/}/device
}

# Start a write that the scripted target sits on. Sets WRITER.
hold_a_write() {
	script fault hold
	write_disk &
	# shellcheck disable=SC2034
	WRITER=$!
	assert_tally held 1
}

# await_state STATE SECONDS
await_state() {
	wait_for "$2" file_is "$HOST/login_state" "$1"
}

# Lose the connection to a target that takes no notice of logins either.
lose_silent_target() {
	script deaf 1
	script order disconnect
	await_state reconnecting 1
}

# Lose the connection to a target that refuses logins.
lose_refusing_target() {
	script refusal 0x10001
	script order disconnect
	await_state reconnecting 1
}

# await_reconnects COUNT [SECONDS]
await_reconnects() {
	wait_for "${2:-5}" file_is "$HOST/reconnects" "$1"
}

# rport SETTING VALUE
rport() {
	echo "$2" >"$RPORT/$1"
}

# The QPs and MRs of softib0.
count_resources() {
	local qps mrs

	read -r _ qps mrs _ <"$SOFTIB/counters"
	RESOURCES="$qps $mrs"
}

note_resources() {
	count_resources
	echo "$RESOURCES" >/run/resources
}

all_released() {
	count_resources
	file_is /run/resources "$RESOURCES"
}

# Log out, and see that every QP and MR made since note_resources is gone.
logout_and_check() {
	logout_all
	wait_for 2 all_released
}

# End a case. It fails if a fault that it armed never fired; "script fault hold 0" withdraws one.
scripted_teardown() {
	local name count counts=()

	for name in faults unfired drop_at overdrafts; do
		read -r count <"$SCRIPTED/$name"
		counts+=("$count")
	done
	script behave 1
	script order release
	logout_and_check
	forget_doubts
	assert_eq "${counts[*]}" '0 0 -1 0' \
		"faults still armed, faults replaced unfired, drop_at, and IUs sent without a credit"
}
