# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Planned work costs nothing: a reconnect that was asked for, and settings that change meanwhile.
# guest stock: --kernel 6.12 --icount
# packages: dmsetup sg3-utils

. tests/lib/doubt.sh
. tests/lib/srpctl.sh

test_reconnect_lets_a_write_finish() {
	connect 1
	stall_a_write 3000
	start_clock
	echo 1 >"$HOST/reconnect"
	wait "$WRITER"
	put
	assert_took 2800 3500
	assert_counts 0 0
	assert_file "$HOST/reconnects" 1
	assert_file "$UNIT/srp_blocks_in_doubt" 0
}

test_move_flushes_the_old_back_end_last() {
	local old

	connect 4
	old=$(lid_of 1)
	fabric log
	put
	echo 1 >"$HOST/reconnect"
	assert_match "$(packets from=softib0/1 "dlid=$old" |
		sed -n 's/.* data=02.\{62\}\(..\).*/\1/p; s/.* cm=\(DREQ\).*/\1/p' | xargs)" '^2a 35 DREQ'
}

test_no_move_without_a_flush_unless_it_is_forced() {
	connect 4
	echo 0 >"$HOST/keepalive_ms"
	echo 1 >"$(tpg_of "$(gid_of 1)")/lun/lun_0/alua_tg_pt_offline"
	trap 'echo 0 >"$(tpg_of "$(gid_of 1)")/lun/lun_0/alua_tg_pt_offline"' EXIT
	assert_refused "$HOST/reconnect" 1 'Input/output error'
	assert_logged 'no reconnect, because a move would leave data in a write cache'
	says 6 'write cache could not be flushed.*reconnect --force' reconnect "$DISK"
	assert_file "$HOST/reconnects" 0
	srpctl reconnect --force "$DISK"
	assert_file "$HOST/reconnects" 1
}

test_reconnect_of_a_hung_disk_is_bounded() {
	connect 1 write_grace_ms=0
	stall_a_write 25000
	start_clock
	printf ' Now\r\n' >"$HOST/reconnect"
	assert_took 1000 2500
	wait "$WRITER"
	assert_newer_data_stays
	assert_refused "$HOST/reconnect" later 'Invalid argument'
}

test_grace_changes_on_a_live_host() {
	connect 1
	printf ' 0x7d0\r\n' >"$HOST/write_grace_ms"
	assert_refused "$HOST/write_grace_ms" 600001 'Invalid argument'
	assert_logged 'write_grace_ms must be a number from 0 to 600000'
	assert_file "$HOST/write_grace_ms" 2000
	stall_a_write 500
	break_connection
	wait "$WRITER"
	assert_took 2000 2300
}

test_fence_changes_on_a_live_host() {
	connect 1
	assert_file "$HOST/write_fence" overlap
	assert_refused "$HOST/write_fence" yes 'Invalid argument'
	echo Ordered >"$HOST/write_fence"
	stall_a_write 100
	break_connection
	wait "$WRITER"
	assert_counts 1 1
}

test_keepalive_changes_on_a_live_host() {
	connect 1
	echo 0 >"$HOST/keepalive_ms"
	fabric log
	nap 30
	assert_packets 0 from=softib0/1 op=SEND
	echo auto >"$HOST/keepalive_ms"
	assert_file "$HOST/keepalive_ms" 5000
	nap 30
	assert_packets some from=softib0/1 op=SEND
}

test_standby_changes_on_a_live_host() {
	ADD_TARGET=${ADD_TARGET/softib0/softib3} connect 2
	echo 'fe80::1+FE80::2' >"$HOST/standby"
	assert_refused "$HOST/standby" 'fe80::1+junk' 'Invalid argument'
	assert_match "$(<"$HOST/standby")" '^fe80:[0:]*0001\+fe80:[0:]*0002$'
	echo >"$HOST/standby"
	assert_file "$HOST/standby" ''
	hang_up
	mkdir -p "$(tpg_of "$(gid_of 2)")/acls/0x00000000000000010651000000000101/lun_0"
	ln -s "$(tpg_of "$(gid_of 2)")"/{lun/lun_0,acls/0x00000000000000010651000000000101/lun_0/lun}
	mkdir -p "$(tpg_of "$(gid_of 1)")/acls/0x00000000000000010651000000000101/lun_0"
	ln -s "$(tpg_of "$(gid_of 1)")"/{lun/lun_0,acls/0x00000000000000010651000000000101/lun_0/lun}
	connect 1 initiator_ext=1
	gid_of 2 >"$HOST/standby"
	fabric link softib1/1 down
	get
	assert_file "$HOST/dgid" "$(gid_of 2)"
}
