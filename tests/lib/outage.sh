# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The stage for outages and slow peers. softib0 is the initiator, softib1 has the scripted target,
# softib2 has ib_srpt with a back store that can stall, softib3 is a portal, and softib4 has the SM.

. tests/lib/fabric.sh
. tests/lib/target.sh
. tests/lib/store.sh
. tests/lib/initiator.sh
. tests/lib/scripted.sh
. tests/lib/portal.sh

CONNECT_OPTIONS=queue_size=4
# That of softib0.
PROFILE=dual-port

suite_setup() {
	fabric_up 4 "profiles=$PROFILE"
	modprobe srp_scripted
	portal_up front 3 2
	target_load
	store_up d1 1
	store_port d1 "$(gid_of 2)"
	scripted_load
	load_initiator
	preload sg_raw sg_reset awk wc
}

case_teardown() {
	local hca

	fabric mad off
	for hca in 0 1 2; do
		fabric link "softib$hca/1" up
	done
	wait_for 30 all_ports_active
	scripted_teardown
	target_enable "$(gid_of 2)" 1
	set_attributes "$PORTALS/front" "backends/b/gid=$(gid_of 2)" backends/b/check=1
	# Late MADs are still on their way.
	nap 11
}

# with_sm_setting NAME VALUE: restart OpenSM with it, and without it when the case ends.
with_sm_setting() {
	echo "$*" >/run/opensm.conf
	trap 'sm_stop && sm_start 4' EXIT
	sm_stop
	sm_start 4 -F /run/opensm.conf
}
