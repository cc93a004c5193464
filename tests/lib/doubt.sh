# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The stage for writes in doubt: ib_srpt with a back store that stalls.
# softib0 and softib3 are initiators, softib1 and softib2 serve one disk, and softib4 is a portal.

. tests/lib/fabric.sh
. tests/lib/target.sh
. tests/lib/store.sh
. tests/lib/initiator.sh
. tests/lib/scripted.sh
. tests/lib/multipath.sh
. tests/lib/portal.sh

# shellcheck disable=SC2034
GRACE=write_grace_ms=3000
CONNECT_OPTIONS=queue_size=4,ch_count=1
# The HCA to which hold.sh logs in.
# shellcheck disable=SC2034
SERVER=1

suite_setup() {
	fabric_up 5
	portal_up front 4 1
	target_load
	store_up d1 1
	store_port d1 "$(gid_of 1)"
	mkdir -p "$(tpg_of "$(gid_of 2)")/acls/0x00000000000000000651000000000401"
	store_port d1 "$(gid_of 2)"
	load_initiator
	make_noise
	preload dd cmp grep dmesg sg_reset sg_raw dmsetup
}

case_setup() {
	went_back=$(store_counter d1 went_back)
}

case_teardown() {
	fabric link softib1/1 up
	wait_for 30 all_ports_active
	multipath_down
	logout_all
	wait_for 100 store_has d1 pending=0
	forget_doubts
	target_enable "$(gid_of 1)" 1
	set_attributes "$PORTALS/front/backends/b" "gid=$(gid_of 1)"
}

# Put the next version of block 0 in /run/written.
next_version() {
	local version=0

	[[ ! -e /run/version ]] || read -r version </run/version
	echo $((++version)) >/run/version
	store_version "$version" >/run/written
}

put() {
	next_version
	dd if=/run/written of="$DISK" bs=4k oflag=direct conv=nocreat status=none
}

get() {
	dd if="$DISK" of=/run/read bs=4k count=1 iflag=direct status=none
}

# stall_a_write MS [COMMAND...]
stall_a_write() {
	store_stall d1 1 "$1"
	"${2:-put}" "${@:3}" &
	# shellcheck disable=SC2034
	WRITER=$!
	wait_for 2 store_has d1 stalled=1
}

break_connection() {
	start_clock
	fabric qp-error softib0
}

# Overwrite the block, as the caller of a write may once that has returned.
assert_newer_data_stays() {
	put
	wait_for 20 store_has d1 pending=0
	get
	cmp /run/read /run/written
	assert_eq "$(store_counter d1 went_back)" "$went_back" "writes that landed on a newer one"
}

# assert_counts HELD FENCED [HOST]
assert_counts() {
	assert_eq "$(<"${3:-$HOST}/writes_held") $(<"${3:-$HOST}/writes_fenced")" "$1 $2" \
		"writes held and fenced"
}
