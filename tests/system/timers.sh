# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# When fast_io_fail_tmo and dev_loss_tmo start, and when they expire.
# guest stock: --kernel 6.12 --icount
# packages: sg3-utils

. tests/lib/outage.sh

# Eight tries of 2.1 s.
HCA_RETRIES_MS=17180

requests_to_the_host() {
	[[ $(</proc/interrupts) =~ ([0-9]+)\ [^$'\n']*virtio0-requests ]] || fail "no 9p interrupt"
	echo "${BASH_REMATCH[1]}"
}

# Each would be a leap of the clock that the other cases read.
test_preloaded_programs_do_not_wait_for_the_host() {
	local before

	connect 2
	before=$(requests_to_the_host)
	round_trip
	sg_raw "$DISK" 0 0 0 0 0 0
	assert_eq "$(requests_to_the_host)" "$before"
}

test_io_to_a_silent_target_ends() {
	connect 2
	fabric link softib2/1 silent
	fabric qp-error softib0
	start_clock
	assert_fails read_disk
	assert_true "$(elapsed_ms) > 112000"
	assert_within 121000
}

test_timers_wait_for_a_command_after_an_idle_loss() {
	connect 2
	rport fast_io_fail_tmo 1
	rport dev_loss_tmo 5
	fabric link softib2/1 down
	nap 300
	assert_file "$HOST/login_state" reconnecting
	assert_file "$RPORT/state" running
	start_clock
	assert_fails read_disk
	assert_true "$(elapsed_ms) > HCA_RETRIES_MS + 1000"
	assert_within $((HCA_RETRIES_MS + 1000 + 7000))
	wait_for 20 no_hosts
}

test_disks_stay_after_a_failed_host_reset() {
	connect 2
	rport fast_io_fail_tmo 2
	rport dev_loss_tmo 30
	fabric link softib2/1 down
	assert_fails sg_reset --no-esc --host "$DISK"
	nap 300
	fabric link softib2/1 up
	await_reconnects 1 30
	assert_read_back
}

test_last_login_before_the_disks_go() {
	connect 2
	rport fast_io_fail_tmo 1
	rport dev_loss_tmo 22
	rport reconnect_delay 20
	target_enable "$(gid_of 2)" 0
	nap 21.9
	target_enable "$(gid_of 2)" 1
	await_reconnects 1 5
}
