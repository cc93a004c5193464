# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What the keep-alive and port events notice, and what they leave alone.
# guest stock: --kernel 6.12 --icount
# packages: sg3-utils

. tests/lib/outage.sh

reserved() {
	file_is "$STORES/d1/pr/res_holder" 'SPC-2 Reservation*'
}

test_flap_costs_neither_a_command_nor_a_reservation() {
	connect 2
	sg_raw "$DISK" 16 0 0 0 0 0
	store_stall d1 1 3000
	sg_raw -s 512 -i /dev/zero "$DISK" 2a 0 0 0 0 0 0 0 1 0 &
	wait_for 2 store_has d1 stalled=1
	fabric link softib0/1 down
	nap 8
	fabric link softib0/1 up
	wait $!
	reserved
	assert_file "$HOST/reconnects" 0
}

# Its timeout covers it, and a keep-alive would end the connection under it.
test_long_command_outlasts_a_long_outage() {
	connect 2
	store_stall d1 1 60000
	sg_raw -t 600 -s 512 -i /dev/zero "$DISK" 2a 0 0 0 0 0 0 0 1 0 &
	wait_for 2 store_has d1 stalled=1
	fabric link softib2/1 silent
	nap 50
	fabric link softib2/1 up
	wait $!
}

test_command_does_not_fail_along_with_the_keepalive() {
	connect 2
	fabric link softib2/1 silent
	nap 16
	sg_raw -t 600 -s 512 -i /dev/zero "$DISK" 2a 0 0 0 0 0 0 0 1 0 &
	wait_for 20 file_is "$HOST/login_state" reconnecting
	fabric link softib2/1 up
	wait $!
}

test_acknowledged_keepalive_proves_the_path() {
	connect 1
	script hung 1
	nap 300
	assert_file "$HOST/login_state" live
	assert_tally held '[1-9]*'
}

test_far_cable_pulled_while_idle() {
	local without

	connect 1 keepalive_ms=0,initiator_ext=1
	without=$HOST
	connect 1
	fabric link softib1/1 down
	nap 20
	await_state reconnecting 30
	assert_file "$without/login_state" live
}

# assert_keepalives_within SECONDS LEAST MOST
assert_keepalives_within() {
	assert_tally_grows keepalives "$@"
}

test_dead_path_is_found_after_an_unanswered_keepalive() {
	connect 1
	script hung 1
	wait_for 20 file_is "$SCRIPTED/held" 1
	script hung 0
	fabric link softib1/1 down
	await_state reconnecting 40
}

test_unanswered_keepalives_back_off_until_one_is_answered() {
	connect 1 keepalive_ms=1000
	script hung 1
	# After about 1, 2, 4, 8, 16 and 32 s; and then after 64.
	assert_keepalives_within 50 5 7
	assert_keepalives_within 50 1 1
	script hung 0
	assert_keepalives_within 100 30 100
	assert_keepalives_within 10 4 10
	assert_file "$HOST/reconnects" 0
}

test_only_keepalive_ms_makes_it_run_under_io() {
	local options least most

	while read -r options least most; do
		connect 1 "$options"
		hold_a_write
		assert_keepalives_within 25 "$least" "$most"
		script order release
		wait "$WRITER"
		logout_and_check
	done <<-END
		keepalive_ms=auto 0 0
		ack_timeout_ms=500 0 0
		keepalive_ms=1000 11 25
	END
}
