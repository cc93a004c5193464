# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Adding and deleting a host: signals, a scan that is cut, and targets that do not answer.
# guest stock: --kernel 6.12 --icount
# packages: sg3-utils iproute2 perl

. tests/lib/outage.sh

test_login_leaves_no_probe_to_take_a_fault() {
	script serial 1
	login 1 queue_size=4
	script fault hold
	nap 1
	assert_file "$SCRIPTED/held" 0
	script fault hold 0
}

test_harmless_signals_do_not_undo_a_login() {
	fabric mad delay 07 0013 100000 1000
	fabric log
	perl -MPOSIX -MTime::HiRes=ualarm -e '
		sigaction SIGALRM, POSIX::SigAction->new(sub { $n++ }, POSIX::SigSet->new, SA_RESTART);
		open F, ">", $ARGV[0] or die; ualarm 50000, 50000;
		$ok = syswrite F, $ARGV[1]; ualarm 0; exit !($ok && $n)' "$ADD_TARGET" "$(target_line 2)"
	assert_packets 1 from=softib0/1 cm=REQ
	find_host
}

test_add_target_waits_for_a_scan_that_was_cut() {
	script drop_at 0x12
	target_line 1 queue_size=4 >"$ADD_TARGET"
	find_host
	assert_file "$HOST/reconnects" 1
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
