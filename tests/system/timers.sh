# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# When fast_io_fail_tmo and dev_loss_tmo start, and when they expire.
# guest stock: --kernel 6.12 --icount
# packages: sg3-utils

. tests/lib/outage.sh

# Eight tries of 2.1 s.
HCA_RETRIES_MS=17180
# The default fast_io_fail_tmo, and the time that it gives a silent target first.
DEFAULT_MS=15000
SILENCE_MS=100000

# A command may rightly wait for longer than the kernel's watchdog does.
case_setup() {
	echo 0 >/proc/sys/kernel/hung_task_timeout_secs
}

# assert_expired_after MS: since start_clock. The kernel lets a timer run over by up to an eighth.
assert_expired_after() {
	assert_took $(($1 - 100)) $(($1 * 9 / 8 + 200))
}

# assert_read_fails_after MS
assert_read_fails_after() {
	start_clock
	assert_fails read_disk
	assert_expired_after "$1"
}

# assert_removed_after MS: since start_clock.
assert_removed_after() {
	wait_for $(($1 / 500)) no_hosts
	assert_expired_after "$1"
}

target_returns() {
	script behave 1
	await_state live 20
	assert_read_back
}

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

test_fast_io_fail_tmo_counts_from_the_first_command() {
	local kind seconds

	connect 1
	for kind in refusing silent; do
		for seconds in 0 1 5 14 20 60; do
			echo "a $kind target, $seconds s"
			rport fast_io_fail_tmo "$seconds"
			"lose_${kind}_target"
			nap 3
			assert_file "$RPORT/state" running
			assert_read_fails_after $((seconds * 1000))
			assert_file "$RPORT/state" fail-fast
			target_returns
		done
	done
}

test_command_in_flight_starts_the_timers_at_the_loss() {
	connect 1 fast_io_fail_tmo=5,dev_loss_tmo=20
	script fault hold
	read_disk &
	assert_tally held 1
	nap 3
	start_clock
	lose_silent_target
	assert_fails wait $!
	assert_expired_after 5000
	assert_removed_after 20000
}

test_dev_loss_tmo_alone_fails_io_and_removes_the_host() {
	connect 1 fast_io_fail_tmo=off,dev_loss_tmo=20
	lose_silent_target
	assert_read_fails_after 20000
	wait_for 1 no_hosts
}

test_idle_host_loses_nothing() {
	connect 1 fast_io_fail_tmo=1,dev_loss_tmo=5
	lose_refusing_target
	nap 60
	assert_file "$RPORT/state" running
	target_returns
	fabric link softib1/1 down
	nap 90
	assert_eq "$(<"$HOST/login_state") $(<"$RPORT/state")" 'reconnecting running'
	assert_read_fails_after 1000
	assert_removed_after 5000
}

test_default_with_a_refusing_target() {
	connect 1
	lose_refusing_target
	nap 1
	assert_read_fails_after $DEFAULT_MS
}

test_default_with_a_cable_pulled_under_io() {
	local hca

	connect 1
	for hca in 0 1; do
		fabric link "softib$hca/1" down
		assert_read_fails_after $((HCA_RETRIES_MS + DEFAULT_MS))
		fabric link "softib$hca/1" up
		target_returns
	done
}

# The command would have had the HCA's retries, had the keep-alive not used them up.
test_default_after_a_loss_that_only_the_keepalive_saw() {
	connect 1
	fabric link softib1/1 down
	await_state reconnecting 60
	nap 30
	assert_read_fails_after $((HCA_RETRIES_MS + DEFAULT_MS))
}

test_default_with_a_silent_target_whatever_the_other_options() {
	local options

	for options in '' keepalive_ms=200,ack_timeout_ms=60; do
		connect 1 "$options"
		lose_silent_target
		start_clock
		read_disk &
		nap 99
		assert_file "$RPORT/state" running
		assert_fails wait $!
		assert_expired_after $((SILENCE_MS + DEFAULT_MS))
		script behave 1
		logout_and_check
	done
}

test_refusal_ends_the_time_for_silence() {
	connect 1
	lose_silent_target
	read_disk &
	nap 30
	script refusal 0x10001
	script deaf 0
	# The CM repeats its request every 4 s.
	wait_for 5 file_is "$RPORT/state" blocked
	start_clock
	assert_fails wait $!
	assert_expired_after $DEFAULT_MS
}

# A restarting target refuses at first, and is then too busy to answer.
test_silence_after_a_refusal_stops_the_timers() {
	connect 1
	lose_refusing_target
	assert_read_back &
	nap 5
	assert_file "$RPORT/state" blocked
	script deaf 1
	nap 60
	assert_file "$RPORT/state" running
	script behave 1
	wait $!
}

# Start a read that waits with both timers off.
wait_without_timers() {
	connect 1 fast_io_fail_tmo=off,dev_loss_tmo=off
	"lose_${1:-refusing}_target"
	assert_read_back &
	nap 20
	kill -0 $!
}

test_off_never_expires() {
	wait_without_timers silent
	# Longer than any default, and than all the tries of the command.
	nap 700
	kill -0 $!
	script behave 1
	wait $!
}

test_deleting_the_host_ends_a_wait_without_timers() {
	wait_without_timers
	start_clock
	rport delete 1
	assert_fails wait $!
	assert_within 2000
}

test_removing_the_hca_ends_a_wait_without_timers() {
	wait_without_timers
	trap 'fabric plug softib0' EXIT
	start_clock
	fabric unplug softib0
	assert_fails wait $!
	assert_within 2000
}

test_timer_that_is_turned_on_starts_then() {
	wait_without_timers
	start_clock
	rport fast_io_fail_tmo 5
	assert_fails wait $!
	assert_took 4900 7000
	nap 20
	start_clock
	rport dev_loss_tmo 10
	wait_for 20 no_hosts
	assert_took 9900 12500
}

test_timer_that_runs_keeps_its_value() {
	local seconds

	connect 1
	for seconds in 1 15 60; do
		echo "changed to $seconds s"
		rport fast_io_fail_tmo 10
		lose_silent_target
		start_clock
		read_disk &
		nap 3
		rport fast_io_fail_tmo "$seconds"
		assert_fails wait $!
		assert_expired_after 10000
		target_returns
	done
}

test_turning_one_timer_on_does_not_restart_the_other() {
	connect 1 fast_io_fail_tmo=off,dev_loss_tmo=30
	lose_refusing_target
	start_clock
	read_disk &
	nap 10
	rport fast_io_fail_tmo 5
	assert_fails wait $!
	assert_took 14900 17000
	assert_removed_after 30000
}

reset_host() { sg_reset --no-esc --host "$DISK"; }
ask_to_reconnect() { echo 1 >"$HOST/reconnect"; }
force_a_reconnect() { echo now >"$HOST/reconnect"; }

test_reset_whose_login_is_slow_starts_no_timer() {
	local reset

	connect 1 fast_io_fail_tmo=0,dev_loss_tmo=1
	fabric mad delay 07 0013 100000 3000
	for reset in reset_host ask_to_reconnect; do
		start_clock
		$reset &
		await_state reconnecting 1
		assert_read_back
		assert_took 3000 4000
		wait $!
	done
}

test_reset_whose_login_fails_starts_the_timers() {
	local reset drain_ms=0

	for reset in reset_host force_a_reconnect; do
		connect 1 fast_io_fail_tmo=2,dev_loss_tmo=30
		script fault hold
		read_disk &
		assert_tally held 1
		script refusal 0x10001
		start_clock
		assert_fails $reset
		assert_fails wait $!
		assert_expired_after $((drain_ms + 2000))
		assert_removed_after $((drain_ms + 30000))
		drain_ms=1000
		script behave 1
	done
}
