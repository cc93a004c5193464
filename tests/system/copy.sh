# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Small reads, whose data is copied: what they cost, and what a bad target can do to them.
# guest stock: --kernel 6.12 --icount
# packages: sg3-utils

. tests/lib/fabric.sh
. tests/lib/target.sh
. tests/lib/initiator.sh
. tests/lib/scripted.sh

LIMIT=/sys/module/ib_srp/parameters/max_copy_data
# One slot, so that each command gets the buffer of the one before.
CONNECT_OPTIONS=queue_size=1,keepalive_ms=0

suite_setup() {
	fabric_up 4 profiles=connectx,,small,harsh
	scripted_load
	load_initiator
	preload sg_raw sg_reset
}

case_setup() {
	script behave 1
	script max_it_iu 8260
	script login_flags 0x80
}

case_teardown() {
	echo 0 >/sys/module/softib/parameters/delay_us
	echo 4096 >$LIMIT
	scripted_teardown
}

# assert_small_read [BYTES]
assert_small_read() {
	dd if="$DISK" of="/run/read.$BASHPID" "bs=${1:-4096}" count=1 iflag=direct status=none
	cmp -n "${1:-4096}" "/run/read.$BASHPID" /run/written
}

# assert_costs COUNTER LEAST MOST COMMAND...
assert_costs() {
	local before cost

	before=$(counter 0 "$1")
	"${@:4}"
	cost=$(($(counter 0 "$1") - before))
	assert_true "$cost >= $2 && $cost <= $3" "$1 of ${*:4}"
}

read_200() {
	dd if="$DISK" of=/dev/null bs=4k count=200 iflag=direct status=none
}

write_200() {
	dd if=/dev/zero of="$DISK" bs=4k count=200 oflag=direct status=none
}

test_one_request_and_one_interrupt() {
	local job

	connect 1
	for job in read_200 write_200; do
		assert_costs work_requests 200 200 $job
		assert_costs interrupts 200 200 $job
	done
	assert_costs completions 201 202 read_200
}

test_each_length() {
	local bytes

	connect 1
	for bytes in 512 1536 4096; do
		write_disk "bs=$bytes" count=3
		assert_costs registrations 0 0 assert_small_read $bytes
	done
	write_disk
	assert_costs registrations 1 1 assert_small_read 4608
}

test_limit() {
	assert_refused $LIMIT 32769 'Invalid argument'
	assert_logged 'max_copy_data must be a number from 0 to 32768'
	echo 0 >$LIMIT
	connect 1
	assert_costs registrations 1 1 assert_small_read
	logout_and_check
	printf ' 0x2a00\r\n' >$LIMIT
	connect 1
	assert_costs registrations 0 0 assert_small_read 10752
	assert_costs registrations 1 1 assert_small_read 11264
}

test_pass_through_is_not_copied() {
	connect 1
	assert_costs registrations 1 1 sg_raw -r 4096 -o /run/raw "$DISK" 28 0 0 0 0 0 0 0 8 0
	cmp -n 4096 /run/raw /run/written
}

test_short_transfer_shows_no_earlier_data() {
	connect 1
	assert_small_read
	script fault unsaid
	read_disk bs=4k
	cmp -n 4096 /run/read /dev/zero
	script fault half 2
	assert_small_read
}

test_overrun_spoils_no_other_read() {
	local bytes count=0

	for bytes in 512 4096; do
		[[ $count != 0 ]] || connect 1
		script fault past-the-end
		assert_small_read $bytes
		assert_file "$HOST/reconnects" $((++count))
	done
	assert_logged 'connection lost: the target wrote past the end of a buffer'
}

# assert_key_is_dead: that of the last read that was held.
assert_key_is_dead() {
	script order touch-held 1
	assert_tally rdma_refused 1
}

hold_a_read() {
	script fault hold
	assert_small_read &
	assert_tally held "$1"
}

set_timeout() {
	echo "$1" >"/sys/block/${DISK##*/}/device/timeout"
}

test_abort_ends_the_key() {
	connect 1
	set_timeout 1
	script on_abort pretend
	hold_a_read 1
	wait $!
	assert_costs registrations 0 0 assert_small_read
	assert_key_is_dead
}

# The key cannot change under the first read, so until that ends, no other may use it.
test_abort_beside_a_slow_read() {
	local slow

	# On another LUN, or the midlayer would repeat the aborted read only after it.
	script serial 1
	connect 1 queue_size=2
	has_disk 1
	hold_a_read 1
	slow=$!
	has_disk 0
	set_timeout 1
	hold_a_read 2
	wait $!
	assert_tally aborts 1
	assert_costs registrations 1 1 assert_small_read
	script order touch-held 1
	script order release
	wait $slow
	assert_tally rdma_refused 0
	nap 0.1
	script fault unsaid 2
	assert_costs registrations 0 0 read_disk bs=4k count=2
	cmp -n 8192 /run/read /dev/zero
	assert_key_is_dead
}

test_lun_reset_ends_the_key() {
	connect 1
	hold_a_read 1
	sg_reset --no-esc --device "$DISK"
	wait $!
	assert_key_is_dead
}

test_lost_connection_ends_the_key() {
	connect 1
	hold_a_read 1
	script order disconnect
	wait $!
	assert_key_is_dead
}

# A command completes while the idle QPs of its lost session still run, so they must not reach it.
test_key_works_only_on_its_own_channel() {
	connect 1 ch_count=2
	script fault hold
	read_disk &
	assert_tally held 1
	script order touch-held 1
	assert_tally rdma_refused 1
	wait $!
	cmp /run/read /run/written
}

test_new_key_has_a_new_list() {
	ADD_TARGET=${ADD_TARGET/softib0/softib3}
	connect 1
	script fault sense
	assert_fails read_disk bs=4k
	nap 0.1
	assert_small_read
	assert_file "$HOST/reconnects" 0
}

# Answers come while the SENDs' completions lag, on an HCA with few places to spare.
test_send_queue_does_not_overflow() {
	ADD_TARGET=${ADD_TARGET/softib0/softib2}
	login 1 keepalive_ms=0
	echo 20000 >/sys/module/softib/parameters/delay_us
	verify_io --bs=4k --size=1m --iodepth=16
	assert_file "$HOST/reconnects" 0
}

test_list_of_pages_unless_there_are_gaps() {
	connect 1 queue_size=8,max_it_iu_size=300
	assert_costs gap_registrations 0 0 read_disk bs=16k count=4
	# Small I/Os in buffers that are made for larger ones, merged.
	assert_costs gap_registrations 1 100 verify_io --rw=write --bssplit=1k/90:2k/10 --size=64k \
		--iodepth=32 --iodepth_batch=32 --iodepth_batch_complete_min=32
}
