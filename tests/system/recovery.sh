# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Faults of the fabric and the target, and how soon we get over them on the instruction clock.
# softib1 has the scripted target, softib2 and softib3 have ib_srpt, and softib4 has the SM.
# guest debug: --kernel debug --icount
# cases for debug: broken_connection_with_a_write_in_flight each_allocation_fails hca_removed
# guest harsh: --kernel 6.12 --icount
# guest connectx: --kernel 6.12 --icount
# packages: dmsetup sg3-utils

. tests/lib/fabric.sh
. tests/lib/partitions.sh
. tests/lib/target.sh
. tests/lib/initiator.sh
. tests/lib/failslab.sh
. tests/lib/scripted.sh
. tests/lib/multipath.sh

# What Documentation/recovery.rst recommends for failing over in a second.
QUICK=keepalive_ms=200,ack_timeout_ms=60,tl_retry_count=4
# A short grace does not hide the times under test. hold.sh tests the hold itself.
CONNECT_OPTIONS=queue_size=4,write_grace_ms=200
# What a floor under the ACK timeout adds to each try of a packet.
FLOOR_MS=0
[[ $VARIANT != connectx ]] || FLOOR_MS=500

suite_setup() {
	partitions '0x7fff ALL=full' '0x5 ALL=full'
	fabric_up 4
	modprobe srp_scripted
	target_load
	target_port "$(gid_of 2)"
	target_port "$(gid_of 3)" 0x00000000000000000651000000000501
	scripted_load
	load_initiator
	preload sg_reset awk cut sort uniq
}

case_applies() {
	echo "it needs the debug kernel's failslab"
	[[ $1 != each_allocation_fails || -d $FAILSLAB ]]
}

case_teardown() {
	local hca

	fabric mad off
	fabric fail-verb softib0 0
	for hca in 0 1 2; do
		fabric link "softib$hca/1" up
	done
	wait_for 30 all_ports_active
	multipath_down
	scripted_teardown
	target_enable "$(gid_of 2)" 1
}

test_outages_end_within_a_second() {
	local seconds

	connect 2
	for seconds in 1 14; do
		target_enable "$(gid_of 2)" 0
		write_disk &
		nap "$seconds"
		assert_file "$RPORT/state" blocked
		target_enable "$(gid_of 2)" 1
		start_clock
		wait $!
		assert_within 1000
		assert_read_back
	done
}

test_broken_connection_with_a_write_in_flight() {
	local event count=0

	connect 1 ch_count=2
	for event in 'fabric qp-error softib0' 'fabric cq-error softib0' 'script order disconnect'; do
		hold_a_write
		start_clock
		$event
		wait "$WRITER"
		assert_within 1000
		assert_file "$HOST/reconnects" $((++count))
		assert_read_back
		# The blocks are in doubt, and their next write waits for the proof.
		write_disk
	done
}

test_dev_loss_removes_the_host() {
	connect 1
	rport fast_io_fail_tmo off
	rport dev_loss_tmo 3
	hold_a_write
	lose_silent_target
	start_clock
	assert_fails wait "$WRITER"
	wait_for 1 no_hosts
	assert_true "$(elapsed_ms) > 2800"
	assert_within 3600
}

test_delete_during_a_reconnect() {
	connect 1
	hold_a_write
	lose_silent_target
	nap 1
	start_clock
	rport delete 1
	script deaf 0
	# A new login waits for the old host to go.
	target_line 1 queue_size=4 >"$ADD_TARGET"
	assert_within 2000
	assert_fails wait "$WRITER"
}

test_rmmod_during_a_reconnect() {
	connect 1
	rport fast_io_fail_tmo 0
	lose_silent_target
	nap 1
	trap load_initiator EXIT
	start_clock
	# kmod's would read /lib/modules from the host, and make the clock leap.
	/run/busybox rmmod ib_srp
	assert_within 2000
	absent /sys/module/ib_srp
	script deaf 0
	load_initiator
	connect 1
}

test_silent_target_delays_no_other_login() {
	local line

	line=$(target_line 1 id_ext=1)
	fabric link softib1/1 silent
	start_clock
	assert_refused "$ADD_TARGET" "$line" 'timed out' &
	nap 0.5
	login 2 queue_size=4
	assert_within 2000
	wait $!
	assert_within 20000
}

test_signal_ends_add_target() {
	local stage line

	line=$(target_line 1)
	for stage in 'fabric mad drop 03 0035 99' 'script deaf 1' 'script credits 0' 'script hung 1'; do
		$stage
		echo "$line" >"$ADD_TARGET" &
		nap 0.5
		start_clock
		kill $!
		assert_fails wait $!
		assert_within 100
		wait_for 2 no_hosts
		wait_for 1 all_released
		fabric mad off
		script behave 1
	done
}

test_resets_fail_no_io_even_if_it_is_to_fail_at_once() {
	local what

	connect 1
	rport fast_io_fail_tmo 0
	for what in device host; do
		hold_a_write
		sg_reset --no-esc "--$what" "$DISK"
		wait "$WRITER"
		assert_read_back
	done
}

test_only_the_mrs_in_use_are_replaced() {
	local mrs

	connect 1
	mrs=$(counter 0 mrs)
	hold_a_write
	lose_silent_target
	nap 1
	# The write's, and that of the copied reads.
	assert_eq "$(counter 0 mrs)" $((mrs - 2)) "MRs during the outage"
	script deaf 0
	wait "$WRITER"
	assert_eq "$(counter 0 mrs)" "$mrs" MRs
}

test_own_cable_pulled_while_idle() {
	connect 1
	rport fast_io_fail_tmo 0
	start_clock
	fabric link softib0/1 down
	await_state reconnecting 1
	assert_within 200
	assert_file "$RPORT/state" running
	assert_fails read_disk
	assert_within 300
	assert_file "$RPORT/state" fail-fast
	# Long after I/O has begun to fail, the port's return still starts a login at once.
	nap 17
	fabric link softib0/1 up
	wait_for 30 all_ports_active
	await_state live 1
	assert_read_back
}

test_hung_target_ends_in_an_error() {
	connect 1
	echo 1 >"/sys/block/${DISK##*/}/device/timeout"
	echo 1 >"/sys/block/${DISK##*/}/device/eh_timeout"
	script hung 1
	start_clock
	assert_fails read_disk
	assert_within 60000
	assert_true "$(<"$SCRIPTED/aborts") && $(<"$SCRIPTED/resets") && $(<"$HOST/reconnects")"
}

# fail_over OPTIONS COMMAND...: with a write on its way down the first of two paths.
fail_over() {
	local first

	login 2 "$CONNECT_OPTIONS,$1"
	rport fast_io_fail_tmo 0
	first=$DISK
	ADD_TARGET=${ADD_TARGET/softib0/softib4} login 3 "$CONNECT_OPTIONS"
	multipath_up "$first" "$DISK"
	round_trip
	fabric link softib2/1 silent
	start_clock
	write_disk &
	nap 0.1
	assert_match "$(<"/sys/block/${first##*/}/inflight")" ' 1$'
	"${@:2}"
	wait $!
	assert_within "${LIMIT_MS:-1000}"
	assert_read_back
}

test_multipath_port_event() {
	fail_over '' fabric link softib0/1 down
}

disconnect_first_path() {
	fabric link softib2/1 up
	target_enable "$(gid_of 2)" 0
}

test_multipath_disconnect() {
	fail_over '' disconnect_first_path
}

test_multipath_silent_loss() {
	LIMIT_MS=$((1000 + 5 * FLOOR_MS)) fail_over "$QUICK" true
}

test_silent_loss_after_the_command_was_acknowledged() {
	connect 1 "$QUICK"
	rport fast_io_fail_tmo 0
	hold_a_write
	start_clock
	fabric link softib1/1 silent
	assert_fails wait "$WRITER"
	assert_within $((1000 + 5 * FLOOR_MS))
}

# under_mad_rule RULE COMMAND...: and see that the rule caught a MAD.
under_mad_rule() {
	local class attribute ms uptime last

	read -r _ class attribute _ ms <<<"$1"
	fabric log
	fabric mad "$1"
	read -r uptime _ </proc/uptime
	"${@:2}"
	case $1 in
	drop*) assert_packets some "class=0x$class" "attr=0x$attribute" fate=lost ;;
	duplicate*) [[ $(packets "class=0x$class" | cut -d ' ' -f 2- | sort | uniq -d) ]] ;;
	delay*)
		nap 2
		last=$(packets "class=0x$class" "attr=0x$attribute" | awk -F '[= ]' 'END { print $2 }')
		assert_true "$last / 1000 - ${uptime/./}0 >= $ms" "milliseconds to the last of them"
		;;
	esac
}

reconnect_once() {
	script order disconnect
	await_reconnects 1 5
}

test_mads_lost_repeated_and_late() {
	local rule

	# PathRecord, and the CM's REQ, REP and RTU.
	for rule in 'drop 03 0035 2' 'duplicate 03 0035 2' 'delay 03 0035 1 1500' 'drop 07 0010 1' \
		'duplicate 07 any 3' 'drop 07 0013 1' 'delay 07 0013 1 700' 'drop 07 0014 1'; do
		echo "$rule"
		under_mad_rule "$rule" login 1 queue_size=4
		under_mad_rule "$rule" reconnect_once
		fabric mad off
		logout_and_check
	done
}

# sweep ARM FIRED OPERATION: fail the first step of OPERATION, then the second, until none is left.
sweep() {
	local step=0

	while "$1" $((++step)); do
		echo "$3, step $step"
		"$3"
		"$2" || break
	done
	assert_true "$step > 5" "steps of $3"
}

arm_verb() {
	verbs_failed=$(counter 0 verbs_failed)
	fabric fail-verb softib0 "$1"
}

verb_fired() {
	(($(counter 0 verbs_failed) > verbs_failed))
}

try_login() {
	if echo "$LINE" >"$ADD_TARGET"; then
		find_host
		await_state live 2
	fi
	logout_and_check
}

try_reconnect() {
	local before

	read -r before <"$HOST/reconnects"
	script order disconnect
	wait_for 3 file_is "$HOST/reconnects" "!($before)"
	await_state live 2
}

test_each_verb_fails() {
	LINE=$(target_line 1 queue_size=2,ch_count=2)
	sweep arm_verb verb_fired try_login
	fabric fail-verb softib0 0
	add_target "$LINE"
	sweep arm_verb verb_fired try_reconnect
	sweep arm_verb verb_fired round_trip
}

# failslab fails the allocation whose number is a multiple of "interval". The numbering
# cannot be restarted, so keep track of it.
arm_allocation() {
	echo $((allocations += $1)) >"$FAILSLAB/interval"
	echo 1 >"$FAILSLAB/times"
}

allocation_fired() {
	file_is "$FAILSLAB/times" 0
}

# Reading the host's files allocates too, and would take the failure for itself.
try_reconnect_unwatched() {
	script order disconnect
	nap 2
	await_state live 2
}

test_each_allocation_fails() {
	local text allocations=1

	# Those that ib_srp makes itself, or through a few calls. One call deeper, the driver core
	# ignores a failure and leaves an rport that has no files.
	text=$(</sys/module/ib_srp/sections/.text)
	echo 6 >"$FAILSLAB/stacktrace-depth"
	echo N >"$FAILSLAB/ignore-gfp-wait"
	LINE=$(target_line 1 queue_size=1)
	fail_allocations "$text" $((text + $(</sys/module/ib_srp/coresize)))
	arm_allocation 1
	try_login
	sweep arm_allocation allocation_fired try_login
	# Use up the failure that is still armed.
	try_login
	allocation_fired
	add_target "$LINE"
	sweep arm_allocation allocation_fired try_reconnect_unwatched
	echo 0 >"$FAILSLAB/probability"
	round_trip
}

replug() {
	start_clock
	fabric unplug softib0
	assert_within 2000
	no_hosts
	fabric plug softib0
	script behave 1
	wait_for 30 all_ports_active
	wait_for 5 sa_answers
}

test_hca_removed() {
	local stage line

	line=$(target_line 1 queue_size=4)
	for stage in deaf hung; do
		script "$stage" 1
		echo "$line" >"$ADD_TARGET" &
		nap 0.5
		replug
		assert_fails wait $!
	done
	connect 1
	hold_a_write
	lose_silent_target
	replug
	assert_fails wait "$WRITER"
	connect 1
	# Removal sets the capacity to 0, so a reader may see the end of the disk and no error.
	while dd if="$DISK" of=/dev/null bs=512 iflag=direct status=none; do :; done &
	wait_for 5 has_completed 100 reads
	kill -0 $!
	replug
	wait_for 1 absent "/proc/$!"
}

# MADs still pass, so that a login with the old path would succeed and then move no data.
test_path_shrinks() {
	trap 'fabric mtu softib2/1 4096' EXIT
	connect 2
	fabric log
	fabric mtu softib2/1 1024
	round_trip
	assert_packets some fate=too-long
	assert_true "$(<"$HOST/reconnects") > 0" reconnects
}

grant_partition() {
	partitions '0x7fff ALL=full' '0x5 ALL=full'
	sm_signal HUP
}

test_partition_withdrawn_and_restored() {
	connect 1 pkey=8005
	hold_a_write
	trap grant_partition EXIT
	partitions '0x7fff ALL=full'
	sm_signal HUP
	await_state reconnecting 5
	assert_logged 'P_Key table has changed'
	grant_partition
	wait "$WRITER"
	assert_read_back
}

test_busy_sa() {
	fabric log
	fabric mad busy 03 0035 2
	connect 1
	assert_packets 2 class=0x03 attr=0x0035 status=0x0001
	fabric mad busy 03 0035 999
	start_clock
	assert_refused "$ADD_TARGET" "$(target_line 1 id_ext=1)" 'No route to host'
	assert_within 1000
	assert_logged 'the SA knows no path .* is busy'
	script order disconnect
	await_reconnects 1 1
	assert_read_back
}

test_sm_gone_and_back_with_new_lids() {
	connect 1 "$QUICK"
	trap 'sm_stop && sm_start 4' EXIT
	sm_stop
	# The last good path needs no SA.
	script order disconnect
	await_reconnects 1 1
	start_clock
	assert_refused "$ADD_TARGET" "$(target_line 1 id_ext=1)" 'No route to host'
	assert_logged 'the SA .* has stopped'
	fabric mad drop 03 0035 999
	assert_refused "$ADD_TARGET" "$(target_line 1 id_ext=1)" 'timed out'
	fabric mad off
	assert_within 10000
	assert_logged 'the SA does not answer'
	hold_a_write
	printf '%s 0x0020 0x0020\n\n%s 0x0021 0x0021\n\n' "$(guid_of 0)" "$(guid_of 1)" >/run/guid2lid
	sm_start 4 --honor_guid2lid
	wait "$WRITER"
	assert_eq "$(lid_of 0) $(<"$HOST/dlid")" '32 33'
	assert_read_back
}
