# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Blocks in doubt, the proof that an old write is over, and write_fence.
# guest stock: --kernel 6.12 --icount
# slow: too_many_doubts_put_the_whole_disk_in_doubt
# packages: dmsetup sg3-utils

. tests/lib/doubt.sh

FENCE=write_fence=ordered

# assert_resets COUNT [HOST]
assert_resets() {
	assert_eq "$(<"${2:-$HOST}/proof_resets")" "$1" "resets"
}

# lose_a_write STALL-MS: its repeat has been acknowledged, while it still stalls in the store.
lose_a_write() {
	stall_a_write "$1"
	break_connection
	wait "$WRITER"
	store_has d1 stalled=1
}

put_elsewhere() {
	dd if=/dev/zero of="$DISK" bs=4k count=1 seek=100 oflag=direct conv=nocreat status=none
}

# RESERVE(6), until the case ends.
reserve() {
	sg_raw "$DISK" 16 0 0 0 0 0
	# shellcheck disable=SC2064
	trap "sg_raw $DISK 17 0 0 0 0 0 || sg_raw $DISK 17 0 0 0 0 0" EXIT
}

test_write_that_outlasts_the_grace_cannot_land_last() {
	connect 1
	lose_a_write 25000
	assert_file "$UNIT/srp_blocks_in_doubt" 8
	assert_newer_data_stays
	assert_took 24000 32500
	assert_file "$UNIT/srp_blocks_in_doubt" 0
	# The first had to wait, so the driver has asked again, after a pause of up to 6 s.
	assert_resets 2
}

# This shows that the other cases can fail.
test_without_a_fence_it_lands_last() {
	connect 1 write_fence=none,write_grace_ms=0
	lose_a_write 25000
	put
	assert_took 10000 11500
	wait_for 20 store_has d1 went_back=$((went_back + 1))
	assert_resets 0
}

test_other_blocks_need_no_reset_and_doubts_expire() {
	connect 1 write_grace_ms=0
	lose_a_write 2000
	put_elsewhere
	assert_within 1000
	nap 590
	assert_file "$UNIT/srp_blocks_in_doubt" 8
	nap 25
	assert_file "$UNIT/srp_blocks_in_doubt" 0
	put
	assert_resets 0
}

test_other_io_flows_while_a_reset_waits() {
	connect 1
	lose_a_write 60000
	put &
	for _ in {1..20}; do
		start_clock
		put_elsewhere
		get
		assert_within 1200
		nap 0.2
	done
	kill -0 $!
	wait $!
	assert_eq "$(store_counter d1 went_back)" "$went_back"
}

# The page may have changed while the old write was on its way.
test_only_one_write_with_equal_data_passes() {
	two_paths write_grace_ms=0 write_grace_ms=0
	lose_a_write 25000
	dd if=/run/written of="$DISK" bs=4k oflag=direct conv=nocreat status=none
	assert_true "$(elapsed_ms) > 24000"
}

test_every_command_that_changes_the_blocks_waits() {
	local command

	printf '\0\x16\0\x10\0\0\0\0\0\0\0\0\0\0\0\x07\0\0\0\x01\0\0\0\0' >/run/unmap
	connect 1 write_grace_ms=0
	# UNMAP, WRITE SAME, COMPARE AND WRITE and WRITE(16), each of the last block in doubt; and FORMAT.
	# LIO warns if a valid COMPARE AND WRITE meets a unit attention, so this one is too long.
	for command in '-s 24 -i /run/unmap 42 0 0 0 0 0 0 0 18 0' \
		'-s 512 -i /dev/zero 41 0 0 0 0 7 0 0 1 0' \
		'-s 2048 -i /dev/zero 89 0 0 0 0 0 0 0 0 7 0 0 0 2 0 0' \
		'-s 512 -i /dev/zero 8a 0 0 0 0 0 0 0 0 7 0 0 0 1 0 0' '4 0 0 0 0 0'; do
		echo "$command"
		lose_a_write 15000
		# The store has only some of these commands. What counts is when it sees them.
		# shellcheck disable=SC2086
		sg_raw -t 60 "$DISK" $command || true
		store_has d1 pending=0
	done
	lose_a_write 15000
	sg_raw -s 512 -i /dev/zero "$DISK" 8a 0 0 0 0 0 0 0 0 8 0 0 0 1 0 0
	assert_within 1000
}

test_too_many_doubts_put_the_whole_disk_in_doubt() {
	local cuts job

	connect 1 queue_size=62,write_grace_ms=0
	echo 2 >"/sys/block/${DISK##*/}/queue/nomerges"
	store_stall d1 1000000 300
	fio --name=cut "--filename=$DISK" --direct=1 --ioengine=libaio --iodepth=62 --rw=write \
		--bs=512 --offset=8k --size=31k --output=/run/fio.out &
	job=$!
	wait_for 30 store_has d1 stalled=62
	# Each cut leaves 62 more writes in doubt, and the limit is 4096.
	for ((cuts = 1; cuts <= 67; cuts++)); do
		assert_fails file_is "$UNIT/srp_blocks_in_doubt" 18446744073709551615
		break_connection
		((cuts == 67)) || wait_for 5 store_has d1 to_stall=$((1000000 - 62 * (cuts + 1)))
	done
	store_stall d1 0 0
	wait_for 5 file_is "$UNIT/srp_blocks_in_doubt" 18446744073709551615
	start_clock
	put_elsewhere
	assert_took 9000 12000
	wait "$job"
	assert_file "$UNIT/srp_blocks_in_doubt" 0
}

test_doubts_outlive_their_host() {
	connect 1 write_grace_ms=0
	lose_a_write 25000
	hang_up
	login 1 queue_size=4
	assert_newer_data_stays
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

test_without_grace_a_write_fails_over_at_once_and_stays_right() {
	two_paths write_grace_ms=0 write_grace_ms=0
	stall_a_write 100000
	cut_first_path
	wait "$WRITER"
	assert_within 1000
	assert_newer_data_stays
	assert_resets 0 "$FIRST"
}

test_reset_goes_to_the_port_that_got_the_write() {
	two_paths write_grace_ms=0 write_grace_ms=0
	lose_a_write 2000
	DISK=$SECOND_DISK put
	assert_resets 1 "$FIRST"
	assert_resets 0
}

# The first path may lead to another machine, which a reset through the second does not reach.
test_proof_through_another_port_serves_only_the_blocks_that_wait() {
	two_paths write_grace_ms=0 write_grace_ms=0
	store_stall d1 2 200
	put &
	put_elsewhere &
	wait_for 2 store_has d1 stalled=2
	cut_first_path
	wait
	assert_file "$UNIT/srp_blocks_in_doubt" 16
	put
	assert_file "$UNIT/srp_blocks_in_doubt" 8
}

test_no_reset_through_another_hosts_reservation() {
	local own

	connect 1 write_grace_ms=0
	own=$DISK FIRST=$HOST
	ADD_TARGET=${ADD_TARGET/softib0/softib3} login 2 queue_size=4
	DISK=$own lose_a_write 2000
	reserve
	assert_match "$(DISK=$own put 2>&1 || true)" 'Invalid exchange'
	file_is "$STORES/d1/pr/res_holder" 'SPC-2 Reservation*'
	assert_resets 0 "$FIRST"
}

test_our_own_reservation_outlasts_the_reset() {
	connect 1 write_grace_ms=0
	lose_a_write 2000
	reserve
	put
	assert_resets 1
	file_is "$STORES/d1/pr/res_holder" 'SPC-2 Reservation*'
}

test_waiting_write_ends_with_its_host() {
	connect 1 write_grace_ms=0
	lose_a_write 40000
	put &
	nap 15
	start_clock
	rport delete 1
	assert_fails wait $!
	wait_for 5 no_hosts
	assert_within 2000
}

test_ordered_waits_for_the_old_write_and_not_for_the_grace() {
	connect 1 $FENCE,write_grace_ms=30000
	stall_a_write 2000
	break_connection
	wait "$WRITER"
	# The reset had to wait, so a second one follows within 6 s.
	assert_took 1500 9000
	assert_counts 1 1
	assert_newer_data_stays
}

test_ordered_asks_after_a_quarter_second() {
	connect 1 $FENCE
	stall_a_write 100
	break_connection
	wait "$WRITER"
	assert_took 250 600
}

# The write is over by then. Otherwise LIO would first try to tell the dead port of its abort.
test_ordered_asks_through_another_path() {
	two_paths $FENCE $FENCE
	stall_a_write 200
	cut_first_path
	wait "$WRITER"
	assert_within 1000
	assert_counts 1 1 "$FIRST"
	assert_newer_data_stays
}

test_ordered_uses_no_path_that_may_lead_elsewhere() {
	local options

	for options in write_fence=overlap "$FENCE,standby=fe80::1234"; do
		two_paths "$FENCE,$GRACE" "$options"
		stall_a_write 200
		cut_first_path
		wait "$WRITER"
		assert_took 3000 3500
		assert_counts 1 0 "$FIRST"
		case_teardown
	done
}

test_ordered_does_not_ask_another_back_end() {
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

test_unit_attention_that_the_proof_meets_is_passed_on() {
	two_paths $FENCE $FENCE
	multipath_down
	ramdisk new 1
	target_lun "$(gid_of 2)" 8 rd_mcp_0/new
	HOST=$FIRST has_disk
	stall_a_write 200
	cut_first_path
	assert_fails wait "$WRITER"
	assert_within 1000
	assert_match "$(sg_raw "$SECOND_DISK" 0 0 0 0 0 0 2>&1 || true)" 'Unit Attention.*luns data'
}

# The early reset cannot see a write that has not reached the store, so the blocks stay in doubt.
test_ordered_is_safe_with_a_backlog() {
	two_paths $FENCE $FENCE
	store_backlog d1 1500
	store_stall d1 1 500
	put &
	nap 0.05
	assert_eq "$(store_counter d1 to_stall)" 1 "writes that have not reached the store"
	cut_first_path
	wait $!
	assert_newer_data_stays
}
