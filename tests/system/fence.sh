# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# write_fence=ordered. No case aborts a command of the shared disk: LIO could not fence after that.
# guest stock: --kernel 6.12 --icount
# packages: dmsetup sg3-utils

. tests/lib/doubt.sh

FENCE=write_fence=ordered

test_fence_waits_for_the_old_write_and_no_longer() {
	connect 1 $FENCE
	stall_a_write 2000
	break_connection
	wait "$WRITER"
	assert_took 1500 2500
	assert_newer_data_stays
	assert_counts 1 1
}

test_fence_comes_no_sooner_than_the_minimum_hold() {
	connect 1 $FENCE
	stall_a_write 100
	break_connection
	wait "$WRITER"
	assert_took 250 600
}

# two_paths FIRST-OPTIONS SECOND-OPTIONS: set FIRST to the first's host.
two_paths() {
	local disk

	connect 1 "$1"
	rport fast_io_fail_tmo 0
	disk=$DISK FIRST=$HOST
	ADD_TARGET=${ADD_TARGET/softib0/softib3} connect 2 "$2"
	SECOND_DISK=$DISK
	multipath_up "$disk" "$DISK"
	put
}

cut_first_path() {
	fabric link softib1/1 silent
	break_connection
}

test_fence_through_another_path() {
	two_paths $FENCE $FENCE
	stall_a_write 500
	cut_first_path
	wait "$WRITER"
	assert_within 1000
	assert_newer_data_stays
	assert_counts 1 1 "$FIRST"
}

test_no_fence_through_a_path_that_has_not_opted_in() {
	two_paths "$FENCE,$GRACE" write_fence=none
	stall_a_write 500
	cut_first_path
	wait "$WRITER"
	assert_took 3000 3500
	assert_counts 1 0 "$FIRST"
}

test_no_fence_through_a_path_that_has_a_standby() {
	two_paths "$FENCE,$GRACE" "$FENCE,standby=fe80::1234"
	stall_a_write 500
	cut_first_path
	wait "$WRITER"
	assert_counts 1 0 "$FIRST"
}

# serve_apart HCA INITIATOR-PORT-ID LUN BACKSTORE: as that initiator's LUN 0, or the next free one.
serve_apart() {
	local tpg mapped

	tpg=$(tpg_of "$(gid_of "$1")") mapped=$tpg/acls/$2/lun_0
	[[ ! -e $mapped ]] || mapped=$tpg/acls/$2/lun_$3
	mkdir -p "$mapped" "$tpg/lun/lun_$3"
	ln -s "$LIO/core/$4" "$tpg/lun/lun_$3/disk"
	ln -s "$tpg/lun/lun_$3" "$mapped/lun"
}

test_no_fence_through_a_path_to_another_disk() {
	serve_apart 2 0x00000000000000010651000000000401 7 rd_mcp_0/disk0
	ADD_TARGET=${ADD_TARGET/softib0/softib3} login 2 "queue_size=4,initiator_ext=1,$FENCE"
	connect 1 "$FENCE,$GRACE"
	rport fast_io_fail_tmo 0
	stall_a_write 500
	cut_first_path
	assert_fails wait "$WRITER"
	assert_took 3000 3500
}

test_no_fence_after_moving_to_another_back_end() {
	connect 4 "$FENCE,$GRACE"
	set_attributes "$PORTALS/front/backends/b" "gid=$(gid_of 2)"
	stall_a_write 500
	start_clock
	target_enable "$(gid_of 1)" 0
	wait "$WRITER"
	assert_took 3000 3500
	assert_file "$HOST/dgid" "$(gid_of 2)"
	assert_counts 1 0
}

test_fence_passes_a_unit_attention_on() {
	two_paths $FENCE $FENCE
	multipath_down
	ramdisk new 1
	serve_apart 2 0x00000000000000000651000000000401 8 rd_mcp_0/new
	HOST=$FIRST has_disk
	stall_a_write 500
	cut_first_path
	assert_fails wait "$WRITER"
	assert_within 1000
	assert_match "$(sg_raw "$SECOND_DISK" 0 0 0 0 0 0 2>&1 || true)" 'Unit Attention.*luns data'
	sg_raw "$SECOND_DISK" 0 0 0 0 0 0
}

test_fence_that_is_refused_ends_no_hold() {
	two_paths "$FENCE,$GRACE" $FENCE
	multipath_down
	HOST=$FIRST has_disk
	sg_raw "$DISK" 16 0 0 0 0 0
	stall_a_write 2800
	cut_first_path
	assert_fails wait "$WRITER"
	assert_true "$(elapsed_ms) > 2500"
}

# LIO would wait for ever for the aborted write, and hold all later commands behind the fence.
test_no_fence_after_a_reset_even_on_a_later_host() {
	store_up d2 1
	serve_apart 1 0x00000000000000020651000000000101 9 slow_0/d2
	connect 1 initiator_ext=2
	store_stall d2 1 500
	put &
	wait_for 2 store_has d2 stalled=1
	sg_reset --no-esc --device "$DISK"
	wait $!
	logout_all
	connect 1 "initiator_ext=2,$FENCE,$GRACE"
	store_stall d2 1 500
	put &
	wait_for 2 store_has d2 stalled=1
	break_connection
	wait $!
	assert_took 3000 3500
	assert_counts 1 0
}

test_reset_waits_for_a_fence_on_its_way() {
	store_up d3 1
	serve_apart 1 0x00000000000000030651000000000101 10 slow_0/d3
	connect 1 "initiator_ext=3,$FENCE"
	store_stall d3 1 2000
	put &
	wait_for 2 store_has d3 stalled=1
	break_connection
	nap 1
	sg_reset --no-esc --device "$DISK"
	wait $!
	assert_counts 1 1
	put
}

# backlog_a_write MS
backlog_a_write() {
	store_backlog d1 "$1"
	store_stall d1 1 500
	put &
	WRITER=$!
	nap 0.05
	assert_eq "$(store_counter d1 to_stall)" 1 "writes that have not reached the store"
}

test_minimum_hold_covers_a_short_backlog() {
	two_paths $FENCE $FENCE
	backlog_a_write 200
	cut_first_path
	wait "$WRITER"
	assert_newer_data_stays
	assert_counts 1 1 "$FIRST"
}

# The manual says that this remains.
test_fence_does_not_cover_a_long_backlog() {
	two_paths $FENCE $FENCE
	backlog_a_write 1500
	cut_first_path
	wait "$WRITER"
	put
	wait_for 5 store_has d1 went_back=$((went_back + 1))
}

test_only_the_grace_covers_a_long_backlog() {
	two_paths "$GRACE" "$GRACE"
	backlog_a_write 1500
	cut_first_path
	wait "$WRITER"
	nap 2
	assert_newer_data_stays
}
