# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Logging in again: how soon, how often, and to peers that are slow.
# guest stock: --kernel 6.12 --icount
# slow: long_outage_neither_backs_off_nor_fills_the_log
# packages: sg3-utils iproute2

. tests/lib/outage.sh

# assert_reconnects_with CHANNELS LEAST-MS: a read survives, for at most five REQs on each channel.
# The time shows that the case's delay took effect.
assert_reconnects_with() {
	fabric log
	start_clock
	fabric qp-error softib0
	assert_read_back
	assert_true "$(elapsed_ms) >= $2" milliseconds
	assert_true "$(packets from=softib0/1 cm=REQ | wc -l) <= 5 * $1" REQs
	assert_file "$RPORT/state" running
}

test_each_rep_is_late() {
	local ms

	connect 2 ch_count=2
	for ms in 700 2500 5000; do
		fabric mad off
		fabric mad delay 07 0013 100000 "$ms"
		assert_reconnects_with 2 "$ms"
		# One connection request for each channel, however often it was repeated.
		assert_eq "$(packets from=softib0/1 cm=REQ | grep -o 'tid=[^ ]*' | sort -u | wc -l)" 2
	done
}

test_each_rep_is_late_behind_a_portal() {
	connect 3 ch_count=1
	fabric mad delay 07 0013 100000 5000
	assert_reconnects_with 1 5000
}

test_slow_portal_and_a_back_end_that_is_gone() {
	set_attributes "$PORTALS/front" "backends/b/gid=$(gid_of 1)" backends/b/check=0
	connect 3 ch_count=1
	# A REJ is the portal's answer.
	fabric mad delay 07 0012 100000 5000
	script deaf 1
	{ nap 1.5 && script deaf 0; } &
	assert_reconnects_with 1 5000
}

# The RDMA CM needs IPoIB's device for the address, though that never gets a carrier.
test_each_rep_is_late_with_the_rdma_cm() {
	local line=id_ext=$SERVICE,ioc_guid=$SERVICE,dest=192.0.2.1:5555,queue_size=4,ch_count=2

	modprobe ib_ipoib
	trap 'fabric mad off && logout_all && rmmod ib_ipoib' EXIT
	ip address add 192.0.2.1/24 dev ib0
	ip link set ib0 up
	store_port d1 "$(gid_of 0)"
	echo 5555 >"$LIO/srpt/discovery_auth/rdma_cm_port"
	assert_refused "${ADD_TARGET/0-1/0-2}" "$line" 'Invalid argument'
	assert_logged 'the route leaves through port 1, not port 2'
	add_target "$line"
	round_trip
	fabric mad delay 07 0013 100000 5000
	fabric mad delay 03 0035 100000 1000
	assert_reconnects_with 2 5000
}

test_slow_sa() {
	# Each way, so an answer takes 5 s.
	fabric mad delay 03 0035 100000 2500
	connect 2
	assert_reconnects_with 1 350
	assert_within 1000
}

test_path_is_looked_up_again() {
	connect 2 ch_count=2
	fabric log
	fabric qp-error softib0
	assert_read_back
	assert_packets 1 from=softib0/1 class=0x03 attr=0x0035
}

test_large_subnet_timeout() {
	# A packet may live for 4.3 s.
	with_sm_setting subnet_timeout 20
	connect 2
	assert_true "$(<"/sys/block/${DISK##*/}/device/timeout") > 200"
	fabric mad delay 07 0013 100000 5000
	assert_reconnects_with 1 5000
}

# With this subnet timeout, the CM repeats a REQ only after longer than a login usually waits.
test_login_outlasts_a_lost_request_or_reply() {
	local attribute

	with_sm_setting subnet_timeout 20
	for attribute in 0010 0013; do
		fabric log
		fabric mad drop 07 "$attribute" 1
		connect 2 ch_count=1
		fabric mad drop 07 "$attribute" 1
		fabric qp-error softib0
		assert_read_back
		assert_packets 2 class=0x07 "attr=0x$attribute" fate=lost
		assert_file "$HOST/failed_logins" 0
		hang_up
	done
}

test_sgid_follows_the_subnet_prefix() {
	connect 2
	with_sm_setting subnet_prefix 0xfec0000000000001
	wait_for 10 file_is "$HOST/sgid" 'fec0:0000:0000:0001:*'
}

test_silent_target_returns() {
	local seconds

	connect 2
	for seconds in 1 9 13 31 100; do
		fabric link softib2/1 silent
		fabric qp-error softib0
		assert_read_back &
		nap "$seconds"
		fabric link softib2/1 up
		start_clock
		wait $!
		assert_within 5000
	done
}

test_new_io_starts_a_login_at_once() {
	connect 2
	rport reconnect_delay 600
	fabric link softib2/1 silent
	wait_for 30 file_is "$HOST/login_state" reconnecting
	target_enable "$(gid_of 2)" 0
	fabric link softib2/1 up
	nap 30
	target_enable "$(gid_of 2)" 1
	start_clock
	assert_read_back
	assert_within 500
}

test_long_outage_neither_backs_off_nor_fills_the_log() {
	connect 2
	rport dev_loss_tmo off
	target_enable "$(gid_of 2)" 0
	nap 1800
	assert_true "$(<"$HOST/failed_logins") > 170"
	target_enable "$(gid_of 2)" 1
	await_reconnects 1 11
	assert_eq "$(dmesg | grep -cE 'reconnect (attempt .*)?failed')" 1
}

# assert_logins_within SECONDS LEAST MOST: at the scripted target.
assert_logins_within() {
	assert_tally_grows requests "$@"
}

test_logins_are_frequent_after_the_loss_and_while_io_waits() {
	connect 1 fast_io_fail_tmo=10
	lose_refusing_target
	assert_logins_within 5 8 13
	assert_logins_within 35 3 4
	read_disk &
	assert_logins_within 10 18 26
	assert_fails wait $!
	assert_logins_within 40 3 4
	assert_file "$HOST/failed_logins" $(($(<"$SCRIPTED/requests") - 1))
	assert_eq "$(dmesg | grep -c 'ib_srp: reconnect failed')" 1
}

test_logins_are_frequent_after_the_port_comes_up() {
	connect 1 reconnect_delay=600
	lose_refusing_target
	fabric link softib0/1 down
	nap 20
	fabric link softib0/1 up
	wait_for 30 all_ports_active
	assert_logins_within 8 6 13
	assert_logins_within 30 0 0
}

test_reconnect_delay_off_means_off() {
	connect 1
	rport reconnect_delay off
	rport fast_io_fail_tmo 1
	script behave 1
	script order disconnect
	assert_fails read_disk
	nap 100
	assert_tally requests 0
	rport reconnect_delay 1
	await_reconnects 1 2
	assert_read_back
	rport reconnect_delay off
	script order disconnect
	assert_logins_within 20 0 0
	sg_reset --no-esc --host "$DISK"
	assert_read_back
}

# Without the keep-alive, this connection would have outlived the outage.
test_reconnect_delay_off_does_not_hold_after_a_loss_of_our_own_making() {
	connect 1 reconnect_delay=off
	fabric link softib1/1 down
	await_state reconnecting 60
	script refusal 0x10001
	fabric link softib1/1 up
	nap 10
	assert_logins_within 40 3 5
	script refusal 0
	await_reconnects 1 12
	assert_read_back
}
