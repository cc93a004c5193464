# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Adding and deleting a host: signals, a scan that is cut, and targets that do not answer.
# guest stock: --kernel 6.12 --icount
# guest swiotlb: --kernel 6.12 --icount --swiotlb
# cases for swiotlb: harmless_signals_do_not_disturb_add_target
# packages: sg3-utils iproute2 perl

. tests/lib/outage.sh

# An HCA whose DMA is bounced has other limits, and add_target has more to do for it.
[[ $VARIANT != swiotlb ]] || PROFILE=direct-dma

test_login_leaves_no_probe_to_take_a_fault() {
	script serial 1
	login 1 queue_size=4
	script fault hold
	nap 1
	assert_file "$SCRIPTED/held" 0
	script fault hold 0
}

# write_under_signals SIGNAL FLAGS LINE: to add_target, from a writer that catches that signal
# 20 times a second. Prints the error, or "ok".
write_under_signals() {
	perl -MPOSIX -e '
		($file, $signal, $flags, $line) = @ARGV;
		sigaction eval "SIG$signal",
			POSIX::SigAction->new(sub { $caught++ }, POSIX::SigSet->new, eval $flags);
		open F, ">", $file or die $!;
		$writer = $$;
		unless ($sender = fork) {
			select undef, undef, undef, 0.2;
			select undef, undef, undef, 0.05 while kill $signal, $writer;
			exit;
		}
		$result = syswrite(F, $line) ? "ok" : "$!";
		kill KILL, $sender;
		print $caught ? $result : "no signal came"' "$ADD_TARGET" "$@"
}

test_harmless_signals_do_not_disturb_add_target() {
	local flags

	fabric mad delay 07 0013 100000 1000
	for flags in SA_RESTART 0; do
		fabric log
		assert_eq "$(write_under_signals ALRM "$flags" "$(target_line 2 queue_size=4)")" ok
		assert_packets 1 from=softib0/1 cm=REQ
		assert_packets 0 cm='(REJ|DREQ)'
		find_host
		await_disk
		round_trip
		hang_up
	done
}

test_signal_to_stop_cancels_a_login_even_if_it_is_caught() {
	local signal line

	line=$(target_line 1 queue_size=4)
	script deaf 1
	for signal in INT TERM HUP; do
		assert_eq "$(write_under_signals "$signal" SA_RESTART "$line")" 'Interrupted system call'
		wait_for 1 all_released
		no_hosts
	done
	assert_tally requests 3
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
