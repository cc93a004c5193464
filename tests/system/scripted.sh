# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The initiator against a target that does what ib_srpt never would.
# guest debug: --kernel debug --icount
# packages: sg3-utils

. tests/lib/fabric.sh
. tests/lib/target.sh
. tests/lib/initiator.sh
. tests/lib/scripted.sh

suite_setup() {
	fabric_up 3 profiles=,,small
	scripted_load
	load_initiator
	preload sg_raw sg_reset
}

case_setup() {
	script behave 1
}

case_teardown() {
	scripted_teardown
}

reload_initiator() {
	rmmod ib_srp
	load_initiator "$@"
}

# assert_login_fails ERROR CAUSE
assert_login_fails() {
	assert_refused "$ADD_TARGET" "$(target_line 1)" "$1"
	assert_match "$(<"${ADD_TARGET%/*}/login_history")" "^[^"$'\n'"]*login failed.*$2"
	no_hosts
}

# READ(10) of 4 KiB, with no retry. Prints what the midlayer got.
raw_read() {
	sg_raw -vv -r 4096 -o /run/raw "$DISK" 28 0 0 0 0 0 0 0 8 0 2>&1 || true
}

# A read whose first try is held until it times out, after a second.
read_held() {
	echo 1 >"/sys/block/${DISK##*/}/device/timeout"
	script fault hold
	assert_read_back
}

# verify_external_tables FIO-OPTION...
verify_external_tables() {
	verify_io "$@"
	assert_true "$(<"$SCRIPTED/external_tables") > 1"
	assert_file "$HOST/reconnects" 0
}

test_external_table_of_registrations() {
	ADD_TARGET=${ADD_TARGET/softib0/softib2}
	login 1 allow_ext_sg=1,cmd_sg_entries=2
	verify_external_tables --bsrange=192k-512k --size=2m --iodepth=4
}

test_no_external_table_unless_allowed() {
	ADD_TARGET=${ADD_TARGET/softib0/softib2}
	login 1 cmd_sg_entries=2
	round_trip
	dd if="$DISK" of=/dev/null bs=1M count=1 iflag=direct status=none
	assert_tally external_tables 0
}

test_external_table_without_registration() {
	reload_initiator never_register=Y
	trap 'logout_all; reload_initiator' EXIT
	login 1 allow_ext_sg=1,cmd_sg_entries=2,sg_tablesize=128
	# Buffers of 8 KiB that are half used, merged into one command, cannot be contiguous.
	verify_external_tables --rw=write --bsrange=8k-8k,4k-4k --size=512k --iodepth=32 \
		--iodepth_batch=32 --iodepth_batch_complete_min=32
}

test_port_id_layouts() {
	local line guid

	line=$(target_line 1 id_ext=1111,ioc_guid=2222,initiator_ext=3333) guid=$(guid_of 0)
	add_target "$line"
	assert_tally target_id 00000000000011110000000000002222
	assert_tally initiator_id "0000000000003333${guid#0x}"
	logout_all
	add_target "$line,io_class=ff00"
	assert_tally target_id 00000000000022220000000000001111
	assert_tally initiator_id "${guid#0x}0000000000003333"
	round_trip
}

test_further_channel_refused() {
	script max_channels 2
	connect 1 ch_count=4
	assert_file "$HOST/ch_count" 2
	assert_logged 'ch_count: got 2 of 4 channels: .*channel limit'
	script order disconnect
	await_reconnects 1
	assert_tally channels 2
	assert_read_back
}

test_less_granted_than_asked() {
	script credits 5
	script max_it_iu 116
	connect 1 queue_size=32,cmd_sg_entries=12
	assert_file "$HOST/can_queue" 4
	assert_logged 'queue_size lowered from 32 to 4'
	assert_logged 'cmd_sg_entries lowered from 12 to 3'
}

test_every_login_refusal() {
	local reason=$((0x10000)) cause

	for cause in 'unable to establish' 'insufficient resources' max_it_iu_size 'check id_ext' \
		'descriptor format' ch_count=1 'channel limit' 'unknown reason'; do
		script refusal $((reason++))
		assert_login_fails 'Connection reset' "$cause"
	done
	assert_logged "does not list this initiator .0x0000000000000000$(guid_of 0 | cut -c 3-)"
	script cm_reject 28
	assert_login_fails 'Connection reset' 'no reason given'
	script cm_reject 3
	assert_login_fails 'Connection reset' 'REJ 3'
}

test_bad_login_responses() {
	local setting value cause

	while read -r setting value cause; do
		script behave 1
		script "$setting" "$value"
		assert_login_fails 'Protocol error' "$cause"
	done <<-END
		login_opcode 0xc1 not an SRP_LOGIN_RSP
		credits -1 negative
		credits 0 credits
		credits 1 credits
		max_it_iu 63 too short for a command
		max_ti_iu 35 too short for a response
	END
}

test_huge_grants() {
	script credits 2147483647
	script max_it_iu 4294967295
	script max_ti_iu 4294967295
	connect 1 queue_size=8
	assert_file "$HOST/can_queue" 8
	script order credit 2147483647
	assert_tally cred_rsps 1
	assert_file "$HOST/req_lim" 2147483647
	round_trip
}

test_immediate_data_only_if_asked_for() {
	local asked=/sys/module/ib_srp/parameters/use_imm_data

	script login_flags 0xff
	trap 'echo Y >/sys/module/ib_srp/parameters/use_imm_data' EXIT
	echo N >"$asked"
	login 1
	echo Y >"$asked"
	write_disk bs=512 count=2
	assert_tally immediate 0
	script order disconnect
	await_reconnects 1
	write_disk bs=512 count=2
	assert_tally immediate 2
	read_disk
	cmp -n 1024 /run/read /run/written
}

test_credits_only_by_request() {
	script credits 0
	script credit_by_request 1
	connect 1 &
	assert_tally channels 1
	nap 0.1
	script order credit 2
	wait $!
	find_host
	assert_true "$(<"$SCRIPTED/cred_rsps") > 5"
	assert_file "$HOST/reconnects" 0
}

test_credits_straight_after_the_login() {
	script credits 0
	script greeting 5
	connect 1
	assert_tally cred_rsps 1
}

test_credits_taken_away_and_given_back() {
	connect 1
	script order credit -40
	assert_tally cred_rsps 1
	assert_file "$HOST/req_lim" -8
	assert_read_back &
	wait_for 5 file_is "$HOST/zero_req_lim" '[1-9]*'
	script order event 40
	wait $!
	assert_tally aer_rsps 1
	assert_logged 'ignored an asynchronous event'
	assert_file "$HOST/reconnects" 0
}

test_credits_never_returned() {
	script credits 2
	connect 1 keepalive_ms=0,ack_timeout_ms=500
	script fault keep-credit
	read_disk
	nap 29
	assert_file "$HOST/reconnects" 0
	await_reconnects 1 15
	assert_logged 'connection lost: .*no credits'
	assert_read_back
}

test_target_logout() {
	connect 1
	script order logout 3
	await_reconnects 1
	assert_logged 'logged out, with reason 0x3'
	assert_read_back
}

test_sense_data() {
	local fault

	connect 1
	for fault in sense sense-after-code long-sense; do
		script fault "$fault"
		assert_match "$(raw_read)" 'Medium Error.*Unrecovered read error'
	done
}

test_residuals() {
	connect 1
	script fault half
	assert_match "$(raw_read)" 'Writing 2048 bytes'
	script fault overflow
	assert_match "$(raw_read)" 'Good.*Writing 4096 bytes'
	# The midlayer asks again for the rest.
	script fault half 2
	write_disk
	script fault half 2
	assert_read_back
}

test_lies_are_retried_and_then_fail() {
	local fault

	connect 1
	for fault in huge-residual long-response-data response-code nothing; do
		script fault "$fault"
		assert_read_back
		script fault "$fault" 100
		assert_fails read_disk
		assert_true "$(<"$SCRIPTED/faults") > 50" "tries left after $fault"
		script fault "$fault" 0
	done
	assert_file "$HOST/reconnects" 0
}

# More often than the five retries that an error gets.
test_busy_target_fails_no_io() {
	local fault

	connect 1
	for fault in busy task-set-full not-ready; do
		script fault "$fault" 8
		write_disk
		script fault "$fault" 8
		assert_read_back
	done
	assert_recovery 0 0 0
	assert_file "$HOST/req_lim" 32
}

test_target_that_stays_busy_ends_in_an_error() {
	local fault

	connect 1
	echo 1 >"$UNIT/timeout"
	for fault in busy task-set-full; do
		script fault "$fault" 100000
		start_clock
		assert_fails read_disk
		# Six tries of a second, counted in whole ticks.
		assert_took 5900 7000
		assert_true "100000 - $(<"$SCRIPTED/faults") <= 700" "tries, with 10 ms between them"
		script fault "$fault" 0
		assert_read_back
	done
	assert_recovery 0 0 0
}

# The midlayer can do this only if it gets the status as the target gave it.
test_full_task_set_lowers_the_queue_depth() {
	connect 1 queue_size=8
	assert_file "$UNIT/queue_depth" 8
	script fault task-set-full 100000
	assert_read_back &
	wait_for 5 file_is "$UNIT/queue_depth" '[1-7]'
	script fault task-set-full 0
	wait $!
}

test_wrong_tags_are_ignored() {
	local fault

	connect 1
	for fault in unknown-tag stale-tag twice; do
		script fault "$fault" 2
		round_trip
		assert_tally faults 0
	done
	assert_eq "$(dmesg | grep -c 'unknown tag')" 6
	assert_file "$HOST/reconnects" 0
}

test_log_is_rate_limited() {
	connect 1
	script order strays 200
	script order opcode 0x55
	assert_read_back
	assert_true "$(dmesg | grep -c 'ib_srp: ignored') <= 10"
	assert_logged 'unknown tag'
	assert_file "$HOST/reconnects" 0
}

test_short_ius() {
	local opcode count=1

	connect 1
	script fault short
	assert_read_back
	assert_logged 'IU 0xc1 in only 35 bytes'
	for opcode in 0x80 0x81 0x82; do
		await_reconnects $((count++))
		script order opcode "$opcode"
	done
	await_reconnects 4
}

test_buffer_is_closed_after_its_command() {
	connect 1
	script order touch 1
	await_reconnects 1
	assert_match "$(<"$HOST/last_error")" 'access'
	write_disk
	script order touch 0
	await_reconnects 2
	assert_tally rdma_refused 2
}

test_key_of_a_lost_session_opens_nothing() {
	connect 1
	script fault hold
	assert_read_back &
	assert_tally held 1
	script hung 1
	script order disconnect
	await_reconnects 1
	script order touch-held 1
	assert_tally rdma_refused 1
	script hung 0
	script order release
	wait $!
}

test_buffer_is_open_only_as_needed() {
	local fault

	connect 1
	for fault in wrong-direction past-the-end; do
		script fault "$fault"
		write_disk
		script fault "$fault"
		assert_read_back
	done
	assert_tally rdma_refused 4
}

# assert_recovery ABORTS RESETS RECONNECTS
assert_recovery() {
	assert_eq "$(<"$SCRIPTED/aborts") $(<"$SCRIPTED/resets") $(<"$HOST/reconnects")" "$*" \
		"aborts, LUN resets and reconnects"
}

test_abort() {
	connect 1
	read_held
	assert_recovery 1 0 0
	assert_file "$HOST/aborts" 1
	assert_tally held 0
	assert_file "$HOST/req_lim" 32
}

test_response_overtakes_its_abort() {
	connect 1
	script on_abort finish-first
	read_held
	assert_recovery 1 0 0
}

test_aborted_command_cannot_touch_its_buffer() {
	connect 1
	script on_abort pretend
	read_held
	script order release
	assert_tally rdma_refused 1
}

# That is what LIO and SCST say of a command that another host's reset has made vanish.
test_failed_abort_leads_to_no_reset() {
	connect 1
	script on_abort refuse
	read_held
	assert_recovery 1 0 0
	script order release
	assert_tally rdma_refused 1
}

test_write_whose_abort_fails_is_in_doubt() {
	connect 1 write_grace_ms=2000
	echo 1 >"$UNIT/timeout"
	script on_abort refuse
	hold_a_write
	wait "$WRITER"
	assert_recovery 1 0 0
	assert_file "$HOST/writes_held" 1
	assert_file "$UNIT/srp_blocks_in_doubt" 128
}

# assert_proof_resets COUNT: so many prove that a lost write is over.
assert_proof_resets() {
	connect 1 write_grace_ms=0
	hold_a_write
	fabric qp-error softib0
	wait "$WRITER"
	assert_file "$UNIT/srp_blocks_in_doubt" 128
	round_trip
	assert_file "$UNIT/srp_blocks_in_doubt" 0
	assert_tally resets "$1"
}

test_mode_select_is_proof_on_scst() {
	script scst 1
	script mode_select 1
	assert_proof_resets 0
}

test_mode_select_is_no_proof_elsewhere() {
	script mode_select 1
	assert_proof_resets 1
}

test_scst_that_refuses_mode_select_gets_a_reset() {
	script scst 1
	assert_proof_resets 1
}

test_holds_after_failed_aborts_overlap() {
	local block writers=()

	connect 1 queue_size=8
	echo 1 >"$UNIT/timeout"
	script on_abort refuse
	script fault hold 3
	start_clock
	for block in 0 1 2; do
		dd if=/dev/zero of="$DISK" bs=4k count=1 seek=$((2 * block)) oflag=direct status=none &
		writers+=($!)
	done
	for block in "${writers[@]}"; do
		wait "$block"
	done
	assert_took 10000 13000
}

test_late_answer_to_an_abort() {
	connect 1
	script on_abort ignore
	read_held
	script order release
	assert_read_back
	assert_recovery 1 1 0
	assert_logged 'abort not answered'
	assert_file "$HOST/req_lim" 32
}

test_unanswered_lun_reset_leads_to_host_reset() {
	connect 1
	script on_abort ignore
	script on_reset ignore
	read_held
	assert_recovery 1 1 1
}

test_connection_lost_during_an_abort() {
	connect 1
	script on_abort ignore
	read_held &
	wait_for 5 file_is "$SCRIPTED/aborts" 1
	script order disconnect
	wait $!
	assert_recovery 1 0 1
}

test_resets_by_hand() {
	connect 1 ch_count=2
	script fault hold
	assert_read_back &
	assert_tally held 1
	sg_reset --no-esc --device "$DISK"
	wait $!
	assert_recovery 0 1 0
	script fault hold
	assert_read_back &
	assert_tally held 1
	sg_reset --no-esc --host "$DISK"
	wait $!
	assert_recovery 0 1 1
}

test_lun_reset_repeats_the_commands_of_sd() {
	connect 1
	script hung 1
	echo 1 >"/sys/block/${DISK##*/}/device/rescan" &
	assert_tally held 1
	script hung 0
	sg_reset --no-esc --device "$DISK"
	wait $!
	assert_eq "$(dmesg | grep -ciE 'failed|assum')" 0 "complaints of sd"
}

# The midlayer itself ends a command whose CDB is too long for us, even the last of a batch.
test_batch_is_sent_without_its_last_command() {
	connect 1 keepalive_ms=0
	lose_refusing_target
	read_disk &
	wait_for 2 file_is "$RPORT/state" blocked
	# Each goes to the head of the queue.
	sg_raw "$DISK" 7f 0 0 0 0 0 0 18 0 9 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 &
	nap 0.5
	sg_raw "$DISK" 0 0 0 0 0 0 &
	nap 0.5
	script refusal 0
	start_clock
	wait $!
	assert_within 1000
}

test_keepalive_outlives_a_lun_reset() {
	connect 1 keepalive_ms=100
	script hung 1
	assert_tally held 1
	script hung 0
	sg_reset --no-esc --device "$DISK"
	script behave 1
	assert_tally keepalives '[2-9]'
}

# sd would take the disk to have no write cache, and never flush it.
test_connection_lost_while_sd_probes() {
	local opcode

	for opcode in 0x12 0x25 0x1a; do
		script drop_at "$opcode"
		connect 1
		assert_file "$HOST/reconnects" 1
		assert_file "/sys/block/${DISK##*/}/queue/write_cache" 'write back'
		assert_file "/sys/block/${DISK##*/}/ro" 0
		logout_all
	done
	assert_eq "$(dmesg | grep -ci 'assum')" 0 "guesses by sd"
}
