# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# No single point of failure: standby addresses, and moving one initiator.
# softib0 logs in, 1 and 2 are portals, 3 and 4 serve one disk, and 5 serves another.
# guest stock: --kernel 6.12 --icount

. tests/lib/fabric.sh
. tests/lib/target.sh
. tests/lib/initiator.sh
. tests/lib/portal.sh

FIRST=$PORTALS/first
INITIATOR_ID=0x00000000000000000651000000000101
NEIGHBOUR_ID=0x00000000000000010651000000000101

suite_setup() {
	local tpg

	fabric_up 6
	portal_up first 1 3
	portal_up second 2 3
	target_load
	portals_down
	target_port "$(gid_of 3)" $INITIATOR_ID $NEIGHBOUR_ID
	target_port "$(gid_of 4)"
	ramdisk other 32
	tpg=$(tpg_of "$(gid_of 5)")
	mkdir -p "$tpg/acls/$INITIATOR_ID"
	target_lun "$(gid_of 5)" 0 rd_mcp_0/other
	echo 1 >"$tpg/enable"
	load_initiator
	preload dd
}

case_setup() {
	local hca=1 name

	for name in first second; do
		portal_up $name $((hca++)) 3 group=db
		portal_backend $name c 4 group=db
		echo b >"$PORTALS/$name/default_backend"
	done
	fabric log
}

case_teardown() {
	local hca

	for hca in 1 3; do
		fabric link "softib$hca/1" up
	done
	wait_for 30 all_ports_active
	hang_up
	portals_down
}

read_block() {
	dd if="$DISK" of=/dev/null bs=4k count=1 iflag=direct status=none
}

# assert_chain REGEX
assert_chain() {
	assert_match "$(<"$HOST/redirect_chain")" "$1"
}

test_first_login_with_the_portal_and_the_back_end_dead() {
	fabric link softib1/1 silent
	fabric link softib3/1 silent
	login 1 "standby=FE80::1234 + fe80::651:0:0:301"
	assert_packets some cm=REQ from=softib0/1 "dlid=$(lid_of 1)"
	assert_packets 0 cm=REQ "dlid=$(lid_of 3)"
	assert_chain '^standby fe80::651:0:0:301 .* fe80::651:0:0:501 '
	assert_file "$HOST/orig_dgid" "$(gid_of 1)"
	assert_file "$HOST/standby" "fe80:0000:0000:0000:0000:0000:0000:1234+$(gid_of 2)"
	verify_io --size=128k
}

test_reconnect_with_the_portal_and_the_back_end_dead() {
	login 1 "ch_count=2,standby=$(gid_of 2)"
	assert_file "$HOST/dgid" "$(gid_of 3)"
	read_block
	fabric link softib1/1 silent
	fabric link softib3/1 silent
	fabric log
	start_clock
	fabric qp-error softib0
	read_block
	assert_within 13000
	assert_chain '^standby fe80::651:0:0:301 .* fe80::651:0:0:501 '
	assert_packets 2 cm=RTU to=softib4/1
}

test_portal_that_does_not_run_is_passed_over() {
	echo 0 >"$FIRST/enable"
	login 1 "standby=$(gid_of 2)"
	assert_packets 1 from=softib1/1 cm=REJ reason=8
	assert_chain '^standby fe80::651:0:0:301 .* fe80::651:0:0:401 '
}

test_refusal_is_final() {
	# By the target's ACL.
	assert_refused "$ADD_TARGET" "$(target_line 1 "initiator_ext=7,standby=$(gid_of 2)")" 'reset by peer'
	assert_packets 1 from=softib3/1 cm=REJ reason=28
	set_attributes "$FIRST" backends/{b,c}/drain=1
	assert_refused "$ADD_TARGET" "$(target_line 1 "standby=$(gid_of 2)")" 'reset by peer'
	assert_packets 1 from=softib1/1 cm=REJ reason=28
	assert_packets 0 cm=REQ to=softib2/1
}

test_busy_sa_does_not_lead_round_a_refusal() {
	set_attributes "$FIRST" backends/{b,c}/drain=1
	fabric mad busy 03 0035 3
	assert_refused "$ADD_TARGET" "$(target_line 1 "standby=$(gid_of 2)")" 'reset by peer'
	assert_packets 1 from=softib1/1 cm=REJ reason=28
	assert_packets 0 cm=REQ to=softib2/1
}

test_standby_with_other_disks_is_passed_over() {
	login 1 "standby=$(gid_of 5)+$(gid_of 4)"
	read_block
	echo 0 >"$FIRST/enable"
	fabric link softib3/1 silent
	fabric qp-error softib0
	read_block
	assert_packets some cm=RTU to=softib5/1
	assert_chain '^standby fe80::651:0:0:501 '
}

test_reconnect_does_not_trade_the_standby_for_other_disks() {
	fabric link softib5/1 silent
	login 5 "standby=$(gid_of 4)"
	fabric link softib5/1 up
	read_block
	fabric log
	assert_fails srpctl reconnect "${DISK##*/}" 2>/run/message
	assert_match "$(</run/message)" 'none of the logical units that were scanned is there'
	read_block
	assert_packets some cm=RTU to=softib5/1
	assert_file "$HOST/dgid" "$(gid_of 4)"
}

test_bad_standbys_are_refused() {
	local bad

	for bad in banana fe80:: ff12::1 "$(guid_of 2)" "$(printf 'fe80::%s+' {1..9})"; do
		assert_refused "$ADD_TARGET" "$(target_line 1 "standby=$bad")" Invalid
	done
	assert_eq "$(dmesg | grep -c 'for standby: expected up to 8 GIDs')" 5 messages
	assert_refused "$ADD_TARGET" id_ext=1,ioc_guid=1,dest=127.0.0.1:5555,standby=fe80::1 Invalid
	assert_logged 'standby goes with dgid'
	assert_packets 0 cm=REQ
}

test_drain_tells_who_has_left() {
	local moved job status=0

	login 1
	moved=${HOST##*/}
	login 1 initiator_ext=1
	srpctl portal drain --wait 20 first b >/run/table 2>/run/message &
	job=$!
	wait_for 10 grep -q 'tpgt_1/enable' /run/message
	srpctl reconnect "$moved"
	wait "$job" || status=$?
	assert_eq "$status" 6 status
	assert_match "$(</run/table)" "$NEIGHBOUR_ID +[^ ]+ +no +b.$INITIATOR_ID +[^ ]+ +yes +c"

	# What it says to run on the target.
	srpctl portal drain --wait 60 first b >/run/table &
	job=$!
	trap 'target_enable "$(gid_of 3)" 1' EXIT
	nap 1
	eval "$(sed -n 's/.*for LIO: //p' /run/message)"
	wait "$job"
	assert_match "$(</run/table)" "SENT_TO.$NEIGHBOUR_ID +[^ ]+ +yes +c$"
	assert_match "$(srpctl portal drain first c 2>&1)" 'no other back end of its group'
}

# The recipe of Documentation/portal.rst.
test_one_live_initiator_is_moved() {
	local neighbour job

	login 1 initiator_ext=1
	neighbour=$HOST
	login 1
	verify_io --bsrange=4k-4k --size=1m --rate_iops=,20 &
	job=$!
	wait_for 30 has_completed 1 writes

	srpctl portal rule first db1 initiator=$INITIATOR_ID backend=c
	fabric log
	srpctl reconnect "${DISK##*/}"
	wait "$job"
	assert_packets some op=SEND from=softib0/1 to=softib4/1
	assert_file "$HOST/dgid" "$(gid_of 4)"
	assert_match "$(<"$FIRST/initiators")" "^$INITIATOR_ID [^ ]+ c db .*$NEIGHBOUR_ID [^ ]+ b db "
	assert_eq "$(<"$neighbour/dgid") $(<"$neighbour/reconnects")" "$(gid_of 3) 0"
	[[ $(dmesg) != *'I/O error'* ]]
}
