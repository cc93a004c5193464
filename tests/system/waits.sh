# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Slow peers and mere hints of trouble, with default settings.
# softib1 has the scripted target, softib2 has ib_srpt, and softib3 is a portal.
# guest stock: --kernel 6.12 --icount
# slow: long_outage_neither_backs_off_nor_fills_the_log 256_units_are_checked_in_half_a_second
# packages: sg3-utils iproute2 perl

. tests/lib/fabric.sh
. tests/lib/target.sh
. tests/lib/store.sh
. tests/lib/initiator.sh
. tests/lib/scripted.sh
. tests/lib/portal.sh

# Eight tries of 2.1 s.
HCA_RETRIES_MS=17180

suite_setup() {
	fabric_up 4 profiles=dual-port
	modprobe srp_scripted
	portal_up front 3 2
	target_load
	store_up d1 1
	store_port d1 "$(gid_of 2)"
	scripted_load
	load_initiator
	preload sg_raw sg_reset awk wc
}

case_teardown() {
	local hca

	script behave 1
	fabric mad off
	for hca in 0 1 2; do
		fabric link "softib$hca/1" up
	done
	wait_for 30 all_ports_active
	logout_and_check
	target_enable "$(gid_of 2)" 1 2>/dev/null || true
	set_attributes "$PORTALS/front" "backends/b/gid=$(gid_of 2)"
	# Late MADs are still on their way.
	nap 11
}

# connect HCA [OPTIONS]
connect() {
	login "$1" "queue_size=4${2:+,$2}"
	round_trip
}

# assert_reconnects_with CHANNELS: a read survives, for at most five REQs on each.
assert_reconnects_with() {
	fabric log
	fabric qp-error softib0
	assert_read_back
	assert_true "$(packets from=softib0/1 cm=REQ | wc -l) <= 5 * $1" REQs
	assert_file "$RPORT/state" running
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

test_login_leaves_no_probe_to_take_a_fault() {
	script serial 1
	login 1 queue_size=4
	script fault hold
	nap 1
	assert_file "$SCRIPTED/held" 0
}

test_each_rep_is_late() {
	local ms

	connect 2 ch_count=2
	for ms in 700 2500 5000; do
		fabric mad off
		fabric mad delay 07 0013 100000 "$ms"
		assert_reconnects_with 2
		# One connection request for each channel, however often it was repeated.
		assert_eq "$(packets from=softib0/1 cm=REQ | grep -o 'tid=[^ ]*' | sort -u | wc -l)" 2
	done
}

test_each_rep_is_late_behind_a_portal() {
	connect 3 ch_count=1
	fabric mad delay 07 0013 100000 5000
	assert_reconnects_with 1
}

test_slow_portal_and_a_back_end_that_is_gone() {
	set_attributes "$PORTALS/front" "backends/b/gid=$(gid_of 1)" backends/b/check=0
	connect 3 ch_count=1
	# A REJ is the portal's answer.
	fabric mad delay 07 0012 100000 5000
	script deaf 1
	{ nap 1.5 && script deaf 0; } &
	assert_reconnects_with 1
}

# The RDMA CM needs IPoIB's device for the address, though that never gets a carrier.
test_each_rep_is_late_with_the_rdma_cm() {
	local line=id_ext=$SERVICE,ioc_guid=$SERVICE,dest=192.0.2.1:5555,queue_size=4,ch_count=2

	modprobe ib_ipoib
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
	assert_reconnects_with 2
	fabric mad off
	logout_all
	rmmod ib_ipoib
}

test_slow_sa() {
	# Each way, so an answer takes 5 s.
	fabric mad delay 03 0035 100000 2500
	connect 2
	start_clock
	assert_reconnects_with 1
	assert_within 1000
}

test_path_is_looked_up_again() {
	connect 2 ch_count=2
	fabric log
	fabric qp-error softib0
	assert_read_back
	assert_packets 1 from=softib0/1 class=0x03 attr=0x0035
}

test_refusing_target_returns() {
	connect 2
	target_enable "$(gid_of 2)" 0
	assert_read_back &
	nap 14
	target_enable "$(gid_of 2)" 1
	start_clock
	wait $!
	assert_within 1000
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

test_io_to_a_silent_target_ends() {
	connect 2
	fabric link softib2/1 silent
	fabric qp-error softib0
	start_clock
	assert_fails read_disk
	assert_true "$(elapsed_ms) > 112000"
	assert_within 121000
}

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

test_acknowledged_keepalive_proves_the_path() {
	connect 1
	script hung 1
	nap 300
	assert_file "$HOST/login_state" live
	assert_tally keepalives 1
}

test_long_outage_neither_backs_off_nor_fills_the_log() {
	connect 2
	rport dev_loss_tmo off
	target_enable "$(gid_of 2)" 0
	nap 1800
	assert_true "$(<"$RPORT/failed_reconnects") > 180"
	target_enable "$(gid_of 2)" 1
	await_reconnects 1 11
	assert_eq "$(dmesg | grep -cE 'reconnect (attempt .*)?failed')" 1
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

# assert_deleted_within MS
assert_deleted_within() {
	start_clock
	rport delete 1
	wait_for 30 all_released
	assert_within "$1"
}

test_delete_before_a_loss_is_noticed() {
	connect 1
	script hung 1
	assert_deleted_within 12000
	script behave 1
	connect 1
	fabric link softib1/1 silent
	assert_deleted_within 12000
}

test_harmless_signals_do_not_undo_a_login() {
	fabric mad delay 07 0013 100000 1000
	fabric log
	perl -MPOSIX -MTime::HiRes=ualarm -e '
		sigaction SIGALRM, POSIX::SigAction->new(sub {}, POSIX::SigSet->new, SA_RESTART);
		open F, ">", $ARGV[0] or die; ualarm 50000, 50000;
		$ok = syswrite F, $ARGV[1]; ualarm 0; exit !$ok' "$ADD_TARGET" "$(target_line 2)"
	assert_packets 1 from=softib0/1 cm=REQ
	find_host
}

test_add_target_waits_for_a_scan_that_was_cut() {
	script drop_at 0x12
	target_line 1 queue_size=4 >"$ADD_TARGET"
	find_host
	compgen -G "$HOST/device/target*/*:0:0:0"
}

test_add_target_fails_if_the_scan_cannot_finish() {
	script hung 1
	assert_refused "$ADD_TARGET" "$(target_line 1 queue_size=4)" 'connection abort' &
	assert_tally held 1
	script refusal 0x10001
	script order disconnect
	wait $!
	no_hosts
	assert_match "$(<"${ADD_TARGET%/*}/login_history")" 'lost during the LUN scan'
}

test_login_does_not_pin_the_namespace_of_its_writer() {
	modprobe veth
	unshare --net bash -c "ip link add inside type veth peer name outside netns 1 &&
		echo $(target_line 2) >$ADD_TARGET"
	find_host
	wait_for 10 absent /sys/class/net/outside
}

# restart_sm OPENSM-OPTION...
restart_sm() {
	sm_stop
	sm_start 4 "$@"
}

test_256_units_are_checked_in_half_a_second() {
	local lun took=()

	for ((lun = 1; lun < 256; lun++)); do
		target_lun "$(gid_of 2)" "$lun" slow_0/d1
	done
	connect 2
	has_disk 255
	fabric log
	fabric qp-error softib0
	await_reconnects 1
	nap 1
	assert_eq "$(cat "$HOST"/device/target*/*/srp_identity | uniq -c | xargs)" '256 same'
	mapfile -t took < <({ packets cm=RTU; packets op=SEND; } | sed 's/^us=\([0-9]*\) .*/\1/')
	echo "the check took $((took[-1] - took[0])) us"
	assert_true "${#took[@]} > 512 && ${took[-1]} - ${took[0]} < 500000"
	logout_all
	rm "$(tpg_of "$(gid_of 2)")"/acls/*/lun_[1-9]*/lun
	rmdir "$(tpg_of "$(gid_of 2)")"/acls/*/lun_[1-9]*
}

test_large_subnet_timeout() {
	# A packet may live for 4.3 s.
	echo 'subnet_timeout 20' >/run/opensm.conf
	restart_sm -F /run/opensm.conf
	connect 2
	assert_true "$(<"/sys/block/${DISK##*/}/device/timeout") > 200"
	fabric mad delay 07 0013 100000 5000
	assert_reconnects_with 1
}

test_sgid_follows_the_subnet_prefix() {
	connect 2
	echo 'subnet_prefix 0xfec0000000000001' >/run/opensm.conf
	restart_sm -F /run/opensm.conf
	wait_for 10 file_is "$HOST/sgid" 'fec0:0000:0000:0001:*'
	restart_sm
}
