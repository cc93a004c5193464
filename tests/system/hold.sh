# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# A write in doubt is held for write_grace_ms, whatever else happens.
# guest stock: --kernel 6.12 --icount
# packages: dmsetup sg3-utils

. tests/lib/doubt.sh

PARAMETERS=/sys/module/ib_srp/parameters

test_write_is_held_for_10_s_and_other_io_is_not() {
	connect "$SERVER"
	stall_a_write 9000
	break_connection
	get
	dd if=/dev/zero of="$DISK" bs=4k count=1 seek=1 oflag=direct status=none
	assert_within 1000
	wait "$WRITER"
	assert_took 10000 10500
	assert_newer_data_stays
	assert_counts 1 0
}

test_age_of_the_oldest_command_counts_through_a_hold() {
	local age

	connect "$SERVER"
	age=/sys/block/${DISK##*/}/device/srp_oldest_command_ms
	assert_file "$age" 0
	stall_a_write 9000
	nap 2
	get
	assert_true "$(<"$age") >= 2000 && $(<"$age") < 3000" "age at the target"
	break_connection
	nap 3
	assert_true "$(<"$age") >= 5000 && $(<"$age") < 6500" "age in the hold"
	wait "$WRITER"
	assert_file "$age" 0
}

# This shows that the other cases can fail.
test_without_grace_and_fence_the_old_write_lands_last() {
	connect "$SERVER" write_grace_ms=0,write_fence=none
	stall_a_write 13000
	break_connection
	wait "$WRITER"
	assert_within 1000
	put
	wait_for 5 store_has d1 went_back=$((went_back + 1))
	assert_counts 0 0
}

test_other_io_flows_after_a_long_outage_and_a_unit_attention() {
	connect "$SERVER"
	stall_a_write 500
	start_clock
	target_enable "$(gid_of "$SERVER")" 0 &
	nap 0.1
	get &
	nap 2
	ADD_TARGET=${ADD_TARGET/softib0/softib3} login 2
	sg_reset --no-esc --device "$DISK"
	target_enable "$(gid_of "$SERVER")" 1
	start_clock
	wait $!
	assert_within 1000
	kill -0 "$WRITER"
	wait "$WRITER"
}

test_module_parameters_give_the_defaults() {
	trap 'set_attributes $PARAMETERS write_grace_ms=10000 write_fence=none' EXIT
	assert_refused $PARAMETERS/write_grace_ms 600001 'Invalid argument'
	assert_refused $PARAMETERS/write_fence yes 'Invalid argument'
	assert_logged 'write_fence must be overlap, none or ordered'
	printf ' 2000\r\n' >$PARAMETERS/write_grace_ms
	printf 'Ordered\r\n' >$PARAMETERS/write_fence
	login "$SERVER" queue_size=4
	set_attributes $PARAMETERS write_grace_ms=1000 write_fence=overlap
	assert_eq "$(<"$HOST/write_grace_ms") $(<"$HOST/write_fence")" '2000 ordered'
}

test_no_transport_timer_ends_the_hold() {
	connect "$SERVER" "$GRACE"
	rport fast_io_fail_tmo 0
	rport dev_loss_tmo 1
	rport reconnect_delay off
	stall_a_write 2000
	break_connection
	assert_fails wait "$WRITER"
	assert_took 3000 3500
	wait_for 1 no_hosts
}

test_no_timeout_ends_the_hold() {
	connect "$SERVER"
	echo 1 >"/sys/block/${DISK##*/}/device/timeout"
	stall_a_write 9000
	break_connection
	wait "$WRITER"
	assert_took 10000 10500
	assert_file "$HOST/aborts" 0
	assert_newer_data_stays
}

# LIO answers an abort only when the back store has finished.
test_abort_that_loses_its_connection_waits() {
	connect "$SERVER" "$GRACE"
	echo 1 >"/sys/block/${DISK##*/}/device/timeout"
	stall_a_write 4000
	wait_for 3 file_is "$HOST/aborts" 1
	break_connection
	wait "$WRITER"
	assert_took 3000 3500
	# The next write overlaps, and waits for longer than six such timeouts.
	echo 30 >"/sys/block/${DISK##*/}/device/timeout"
	assert_newer_data_stays
}

test_error_handler_that_resets_the_host_waits() {
	connect "$SERVER"
	echo 1 >"/sys/block/${DISK##*/}/device/timeout"
	echo 30 >"/sys/block/${DISK##*/}/device/eh_timeout"
	stall_a_write 17000
	wait_for 14 file_is "$HOST/writes_held" 1
	start_clock
	wait "$WRITER"
	assert_true "$(elapsed_ms) > 9900"
	assert_newer_data_stays
}

test_resets_by_hand_wait() {
	local what

	connect "$SERVER" "$GRACE"
	for what in device host; do
		stall_a_write 2000
		break_connection
		nap 0.7
		sg_reset --no-esc "--$what" "$DISK"
		assert_took 3000 3500
		wait "$WRITER"
		assert_newer_data_stays
	done
}

test_removal_waits_and_so_does_the_next_login() {
	connect "$SERVER" "$GRACE"
	stall_a_write 2000
	break_connection
	nap 0.1
	rport delete 1
	login "$SERVER" queue_size=4
	assert_took 3000 5000
	assert_fails wait "$WRITER"
	assert_newer_data_stays
}

write_through_sg() {
	next_version
	sg_raw -s 4096 -i /run/written "$DISK" 2a 0 0 0 0 0 0 0 8 0
}

test_pass_through_write_is_held_before_it_fails() {
	connect "$SERVER" "$GRACE"
	stall_a_write 2000 write_through_sg
	break_connection
	assert_fails wait "$WRITER"
	assert_took 3000 3500
	assert_newer_data_stays
}
