# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What takes commands on two channels, and so two CPUs. softib1 has the scripted target.
# guest stock: --kernel 6.12
# packages: sg3-utils

. tests/lib/fabric.sh
. tests/lib/target.sh
. tests/lib/initiator.sh
. tests/lib/scripted.sh

CONNECT_OPTIONS=ch_count=2,queue_size=4,write_grace_ms=1000

suite_setup() {
	fabric_up 2
	scripted_load
	load_initiator
}

case_setup() {
	script behave 1
	script serial 1
}

case_teardown() {
	scripted_teardown
}

# hold_on_the_second_channel DD-OPERAND...
hold_on_the_second_channel() {
	script fault hold
	taskset -c 1 dd bs=64k count=1 status=none "$@" &
	wait_for 20 file_is "$SCRIPTED/held" 1
}

verify_on_both_cpus() {
	verify_io --size=512k --numjobs=2 --offset_increment=1m --cpus_allowed=0,1 \
		--cpus_allowed_policy=split "$@"
}

test_target_returns_with_fewer_channels_and_then_with_all() {
	connect 1
	script max_channels 1
	script order disconnect
	await_reconnects 1 20
	assert_file "$HOST/ch_count" 1
	assert_logged 'ch_count: got 1 of 2 channels'
	verify_on_both_cpus
	echo 1 >"/sys/block/${DISK##*/}/device/timeout"
	script fault hold
	taskset -c 1 dd "if=$DISK" of=/dev/null bs=64k count=1 iflag=direct status=none
	assert_true "$(<"$SCRIPTED/aborts") > 0"
	assert_file "$HOST/reconnects" 1
	script max_channels 2
	script order disconnect
	await_reconnects 2 20
	assert_file "$HOST/ch_count" 2
}

test_polled_queue_keeps_a_channel() {
	connect 1 poll_queues=1
	script max_channels 2
	script order disconnect
	await_reconnects 1 20
	assert_eq "$(<"$HOST/ch_count") $(<"$HOST/poll_queues")" '1 1'
	verify_io --ioengine=io_uring --hipri --size=128k
}

# As with SCST, a reset leaves the other channels' commands to finish.
test_lun_reset_takes_no_buffer_from_another_channel() {
	connect 1
	hold_on_the_second_channel "if=$DISK" of=/dev/null iflag=direct
	sg_reset --no-esc --device "$DISK"
	script order release
	wait $!
	assert_tally resets 2
	assert_tally rdma_refused 0
	assert_file "$HOST/reconnects" 0
}

test_write_that_no_reset_has_confirmed_is_in_doubt() {
	connect 1
	hold_on_the_second_channel if=/run/written "of=$DISK" oflag=direct
	script on_reset refuse
	sg_reset --device "$DISK"
	wait $!
	assert_file "$HOST/writes_held" 1
}
