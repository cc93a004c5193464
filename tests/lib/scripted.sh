# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The scripted target of tests/peers/scripted, which serves any port ID on softib1.

SCRIPTED=/sys/module/srp_scripted/parameters

scripted_load() {
	modprobe srp_scripted
	note_resources
	preload dd cmp grep dmesg
	dd if=/dev/urandom of=/run/noise bs=128k count=1 status=none
}

# script SETTING VALUE...
script() {
	echo "${*:2}" >"$SCRIPTED/$1"
}

# assert_tally COUNTER EXPECTED
assert_tally() {
	wait_for 2 file_is "$SCRIPTED/$1" "$2"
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
