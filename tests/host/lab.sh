# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# An initiator and a target in guests of their own, in one subnet. The target has the SM.
# The initiator runs 6.12 and the target 6.1, until one case swaps them.
# guests: 2 6.12 6.1
# slow: delay_loss_and_repeats initiator_loses_power reboot_with_dirty_disks_and_kernels_swapped
# slow: swap_and_writeback_through_outages

. tests/lib/lab.sh

FRONT=1 TARGET=2
ARRIVED=(from=uplink fate=delivered)
LEFT=(to=uplink fate=forwarded)

# boot_target [KERNEL]
boot_target() {
	boot target tests/lib/lab-guests.sh --kernel "${1:-6.1}" --disk "$SCRATCH/disk"
	start_on target target_up
}

# boot_initiator [KERNEL]: with little memory, so that it soon runs short.
boot_initiator() {
	boot initiator tests/lib/lab-guests.sh --kernel "${1:-6.12}" --memory 256M
	on initiator initiator_up
}

# boot_both [INITIATOR-KERNEL TARGET-KERNEL]
boot_both() {
	cut_power initiator
	cut_power target
	boot_target "${2:-}"
	boot_initiator "${1:-}"
	finish "$JOB"
}

suite_setup() {
	truncate -s 256M "$SCRATCH/disk"
}

suite_teardown() {
	cut_power initiator
	cut_power target
}

case_setup() {
	if [[ ! -e $SCRATCH/fit ]]; then
		boot_both
	fi
	rm -f "$SCRATCH/fit"
	on target reset_target
}

# The next case may use the same guests.
leave_fit() {
	on initiator hang_up
	touch "$SCRATCH/fit"
}

case_teardown() {
	assert_kernels_content
}

test_one_sm_manages_both() {
	assert_eq "$(on initiator ibnetdiscover -l | grep -o '"softib.*"' | sort | xargs)" \
		"softib switch softib switch softib0 softib1 softib2 softib3"
	on initiator use_disk $TARGET
	on target assert_packets some "${ARRIVED[@]}" op=SEND len=4096
	on target assert_packets some "${LEFT[@]}" op=READ
	leave_fit
}

test_delay_loss_and_repeats() {
	local guest

	for guest in initiator target; do
		on $guest netem delay 5ms 1ms loss 1% duplicate 1%
	done
	on initiator use_disk $TARGET
	on target assert_packets some op=ACK syndrome=0x60
	for guest in initiator target; do
		on $guest netem
	done
	leave_fit
}

test_each_kind_of_redirect() {
	local kind reason pkey

	# REJ 25 has no room for a P_Key.
	for kind in lid:24:0x8002 path:24:0x8002 gid:25:0xffff; do
		IFS=: read -r kind reason pkey <<<"$kind"
		on target reset_target
		on target redirect_to_target "redirect=$kind" pkey=0x8002
		on initiator use_disk $FRONT
		on target assert_packets 1 "${LEFT[@]}" from=softib$FRONT/1 cm=REJ "reason=$reason"
		on target assert_packets 2 "${ARRIVED[@]}" to=softib$TARGET/1 cm=RTU "pkey=$pkey"
	done
	leave_fit
}

test_cm_on_another_qpn() {
	local qpn

	qpn=$(on target redirect_to_a_pool_qp)
	on initiator use_disk $FRONT pkey=8002
	on target assert_packets 2 "${ARRIVED[@]}" cm=RTU "dqp=$qpn" pkey=0x8002
	on target assert_packets 2 "${LEFT[@]}" cm=REP "sqp=$qpn" dqp=1
	on target assert_packets 0 from=uplink to=softib$TARGET/1 class=0x07 dqp=1
	leave_fit
}

test_qp1_replies() {
	local lid

	lid=$(on target lid_of $TARGET)
	assert_true "$(on initiator pkey_index 0 0x8002) != $(on target pkey_index $TARGET 0x8002)"
	on target gsi serve $TARGET
	on initiator ask "$lid" 0x8002
	on initiator ask "$lid" 0x0003
	on target gsi reset $TARGET
	on target assert_packets 1 "${LEFT[@]}" class=0x3a sqp=1 dqp=1 sl=5 pkey=0x8002
	on target assert_packets 1 "${ARRIVED[@]}" class=0x3a pkey=0x0003
	on target assert_packets 1 "${LEFT[@]}" class=0x3a sqp=1 dqp=1 sl=5 pkey=0x8003
	leave_fit
}

test_target_loses_power_under_writes() {
	local writer

	on initiator login_for_good
	start_on initiator write_and_verify
	writer=$JOB
	on initiator wait_for 60 has_written 30
	cut_power target
	assert_fails has_ended "$writer"
	boot_target
	finish "$JOB"
	finish "$writer"
	on initiator assert_host reconnects '[1-9]'
	leave_fit
}

test_swap_and_writeback_through_outages() {
	local hog flood count

	on initiator login_for_good
	on initiator new_file_system
	on initiator start_swapping
	start_on initiator hog_memory
	hog=$JOB
	for count in 1 2; do
		on initiator wait_for 120 swapped_out_more 1000
		((count > 1)) || { start_on initiator flood_page_cache && flood=$JOB; }
		on target bounce_target
		assert_fails has_ended "$hog"
		on initiator assert_host reconnects $count
	done
	finish "$hog"
	finish "$flood"
	on initiator assert_no_io_errors
	on initiator swapoff -a
	on initiator umount /run/disk
	leave_fit
}

# After a boot its QPs have the same numbers as before, which the target's CM still knows.
test_initiator_loses_power() {
	on initiator rmmod ib_srp gsi_peer softib || true
	on initiator initiator_up
	on initiator login_for_good
	on initiator new_file_system
	on initiator write_file synced
	on initiator sync
	start_on initiator keep_writing
	on initiator wait_for 60 has_written 100
	cut_power initiator
	on target reset_target
	boot_initiator
	on initiator login_for_good
	on target assert_packets some "${LEFT[@]}" cm=REJ reason=10
	on initiator mount_disk
	on initiator assert_file_whole synced
	on initiator umount /run/disk
	leave_fit
}

reboot_with_a_dirty_file() {
	on initiator write_file "$1"
	on initiator assert_dirty
	"${@:2}"
	start_on initiator /run/busybox reboot -f
	wait_for 120 is_off initiator
	grep 'reboot: Restarting system' "$LAB/initiator/console"
}

# What was dirty reaches a live target. A dead one delays the reboot only until I/O fails.
test_reboot_with_dirty_disks_and_kernels_swapped() {
	on initiator login_for_good
	on initiator new_file_system
	reboot_with_a_dirty_file first true

	boot_both 6.1 6.12
	on target redirect_to_target redirect=lid
	on initiator use_disk $FRONT
	on initiator login $TARGET ack_timeout_ms=250,write_grace_ms=1000
	on initiator mount_disk
	on initiator assert_file_whole first
	reboot_with_a_dirty_file second cut_power target
}
