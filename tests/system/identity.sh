# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Is it the same disk, and does sd still know it as it is?
# softib1 has the scripted target, softib2 and softib3 have ib_srpt, and softib4 is a portal.
# guest stock: --kernel 6.12 --icount
# slow: 256_units_are_checked_in_half_a_second
# packages: sg3-utils perl

. tests/lib/fabric.sh
. tests/lib/target.sh
. tests/lib/initiator.sh
. tests/lib/scripted.sh
. tests/lib/portal.sh

CONNECT_OPTIONS=queue_size=4

suite_setup() {
	fabric_up 5
	modprobe srp_scripted
	portal_up front 4 2
	target_load
	ramdisk other1 1
	mkdir "$LIO"/core/rd_mcp_0/nameless
	set_attributes "$LIO"/core/rd_mcp_0/nameless control=rd_pages=256 enable=1
	target_port "$(gid_of 2)"
	target_port "$(gid_of 3)"
	scripted_load
	load_initiator
	preload sg_raw sg_reset ln rm mkdir rmdir sed sort xargs awk
}

case_teardown() {
	fabric link softib2/1 up
	wait_for 30 all_ports_active
	scripted_teardown
	serve 2 '' 1
	serve 2 disk0
	serve 3 disk0
	set_attributes "$PORTALS/front/backends/b" "gid=$(gid_of 2)"
}

# serve HCA [BACKSTORE [LUN]]: as that LUN there, or as LUN 0; or nothing.
serve() {
	local tpg lun=${3:-0}

	tpg=$(tpg_of "$(gid_of "$1")")
	if [[ -e $tpg/lun/lun_$lun ]]; then
		rm "$tpg"/acls/*/"lun_$lun"/lun "$tpg/lun/lun_$lun/disk"
		rmdir "$tpg"/acls/*/"lun_$lun" "$tpg/lun/lun_$lun"
	fi
	[[ -z ${2:-} ]] || target_lun "$(gid_of "$1")" "$lun" "rd_mcp_0/$2"
}

connect_to_two_units() {
	script serial 7
	connect 1 "$@"
	FIRST=$DISK
	has_disk 1
	round_trip
	UNIT=/sys/block/${DISK##*/}/device
}

# The opcodes of the SCSI commands since "fabric log".
commands_sent() {
	packets from=softib0/1 op=SEND | sed -n 's/.* data=02.\{62\}\(..\).*/\1/p' | sort -u | xargs
}

# cdb HEX: the field of a packet whose SRP_CMD has a CDB that starts so. mawk has no {COUNT}.
cdb() {
	echo "data=02$(printf '%62s' '' | tr ' ' .)$1.*"
}

test_same_disk_goes_on() {
	connect 2
	assert_file "$UNIT/srp_identity" same
	fabric log
	fabric qp-error softib0
	assert_read_back
	assert_eq "$(packets from=softib0/1 op=SEND | sed -n 's/.* data=02.\{62\}\(......\).*/\1/p;q')" \
		120183 "the first command"
	assert_file "$UNIT/srp_identity" same
}

test_another_disk_at_the_same_address_gets_no_io() {
	local events

	connect 2
	target_enable "$(gid_of 2)" 0
	write_disk &
	serve 2 other1
	fabric log
	events=$(</sys/kernel/uevent_seqnum)
	target_enable "$(gid_of 2)" 1
	assert_fails wait $!
	nap 0.5
	# One for the host, and one for the unit.
	assert_eq $(($(</sys/kernel/uevent_seqnum) - events)) 2 uevents
	assert_file "$UNIT/srp_identity" different
	assert_logged 'sd .*ib_srp: this is another logical unit'
	# A rescan makes the midlayer believe in the new one.
	echo 1 >"$UNIT/rescan"
	fabric qp-error softib0
	assert_fails sg_raw "$DISK" 0 0 0 0 0 0
	assert_fails sg_reset --no-esc --device "$DISK"
	assert_eq "$(commands_sent)" 12 "opcodes sent"
	assert_packets 0 from=softib0/1 op=SEND 'data=01.*'
}

test_deleting_and_scanning_accepts_the_new_disk() {
	connect 2
	serve 2 other1
	fabric qp-error softib0
	wait_for 2 file_is "$UNIT/srp_identity" different
	echo 1 >"$UNIT/delete"
	echo '- - -' >"$HOST/scan"
	await_disk
	round_trip
}

test_target_that_maps_its_luns_late() {
	connect 2
	target_enable "$(gid_of 2)" 0
	serve 2
	write_disk &
	target_enable "$(gid_of 2)" 1
	nap 9
	assert_file "$UNIT/srp_identity" absent
	serve 2 disk0
	start_clock
	wait $!
	assert_within 1000
}

test_disk_that_is_mapped_again_works_at_once() {
	connect 2
	serve 2
	fabric qp-error softib0
	assert_fails read_disk
	assert_file "$UNIT/srp_identity" absent
	serve 2 disk0
	nap 0.2
	assert_read_back
	assert_logged 'the logical unit that was scanned is back'
}

move_to_the_other_back_end() {
	set_attributes "$PORTALS/front/backends/b" "gid=$(gid_of 3)"
	fabric link softib2/1 down
	fabric qp-error softib0
}

test_portal_moves_us_to_the_same_disk() {
	connect 4
	move_to_the_other_back_end
	assert_read_back
	assert_file "$HOST/dgid" "$(gid_of 3)"
}

test_io_waits_while_the_portal_offers_the_wrong_disk() {
	connect 4
	serve 3 other1
	move_to_the_other_back_end
	fabric log
	write_disk &
	wait_for 5 file_is "$HOST/last_error" 'none of the logical units*'
	assert_file "$HOST/login_state" reconnecting
	assert_eq "$(commands_sent)" 12 "opcodes sent"
	fabric link softib2/1 up
	wait $!
	assert_file "$HOST/dgid" "$(gid_of 2)"
	assert_read_back
}

test_wrong_disk_at_the_last_good_address() {
	connect 4
	serve 2 other1
	set_attributes "$PORTALS/front/backends/b" "gid=$(gid_of 3)"
	fabric qp-error softib0
	assert_read_back
	assert_file "$HOST/dgid" "$(gid_of 3)"
}

test_disk_without_an_identity_gets_no_io_after_a_move() {
	serve 2 nameless
	serve 3 nameless
	connect 4
	fabric qp-error softib0
	round_trip
	assert_file "$UNIT/srp_identity" none
	move_to_the_other_back_end
	fabric log
	assert_fails read_disk
	assert_fails write_disk
	assert_eq "$(commands_sent)" '' "opcodes sent"
	assert_file "$UNIT/srp_identity" moved
	assert_match "$(<"$UNIT/srp_refusal")" 'has no identity.*write accept to srp_identity'
	assert_logged 'moved to another target port, and has no identity'
	assert_match "$(srpctl health || true)" "CRITICAL: $DISK: .*write accept to srp_identity"
	assert_refused "$UNIT/srp_identity" yes 'Invalid argument'
	printf 'Accept\r\n' >"$UNIT/srp_identity"
	assert_file "$UNIT/srp_refusal" ''
	round_trip
}

# assert_swap_is_noticed COMMAND...: which runs once LUN 0 has become another disk.
assert_swap_is_noticed() {
	serve 2 other1
	"$@"
	fabric log
	assert_fails write_disk
	assert_packets 0 from=softib0/1 op=SEND "$(cdb 2a)"
	assert_file "$UNIT/srp_identity" different
	assert_file "$HOST/reconnects" 0
}

test_lun_that_is_swapped_while_idle() {
	connect 2
	assert_swap_is_noticed nap 3
}

rescan_unit() {
	echo 1 >"$UNIT/rescan"
}

test_lun_that_is_swapped_before_a_rescan() {
	connect 2
	assert_swap_is_noticed rescan_unit
}

# Not LUN 0, for which LIO has a stand-in.
test_lun_that_was_missing_for_a_moment() {
	serve 2 disk0 1
	connect 2
	has_disk 1
	write_disk
	serve 2 '' 1
	assert_fails read_disk
	serve 2 other1 1
	nap 0.2
	assert_fails write_disk
	assert_file "/sys/block/${DISK##*/}/device/srp_identity" different
}

test_lun_whose_swap_another_unit_reports() {
	local other

	serve 2 nameless 1
	connect 2
	other=$(has_disk 1 && echo "$DISK")
	assert_swap_is_noticed dd if="$other" of=/dev/null count=1 iflag=direct status=none
}

# swap_and_report read_disk|write_disk REPORTER: LUN 0 is checked, used and swapped, and the other
# disk reports that. The check is then too recent to be repeated at once.
swap_and_report() {
	serve 2 disk0
	nap 0.2
	rescan_unit
	"$1"
	serve 2 other1
	DISK=$2 read_disk
}

test_reported_swap_stops_reads_and_is_found_without_io() {
	local other idle

	serve 2 nameless 1
	connect 2
	other=$(has_disk 1 && echo "$DISK")
	for idle in 0 4; do
		swap_and_report read_disk "$other"
		nap $idle
		((idle)) || assert_fails read_disk
		assert_file "$UNIT/srp_identity" different
	done
}

test_reported_swap_stops_a_reset_and_a_flush() {
	local other action

	serve 2 nameless 1
	connect 2
	other=$(has_disk 1 && echo "$DISK")
	for action in reset flush; do
		swap_and_report write_disk "$other"
		fabric log
		case $action in
		reset) assert_fails sg_reset --no-esc --device "$DISK" ;;
		flush) echo 1 >"$HOST/reconnect" || true ;;
		esac
		assert_packets 0 from=softib0/1 op=SEND 'data=01.*'
		assert_packets 0 from=softib0/1 op=SEND "$(cdb 35)"
		assert_file "$UNIT/srp_identity" different
	done
}

test_busy_disk_is_not_asked_again() {
	connect 2
	fabric log
	for _ in {1..10}; do
		nap 1
		write_disk
	done
	assert_packets 0 from=softib0/1 op=SEND "$(cdb 1201)"
}

test_new_model_with_the_same_naa() {
	connect 2
	target_enable "$(gid_of 2)" 0
	serve 2
	serve 3
	set_attributes "$LIO/core/rd_mcp_0/disk0/wwn" vendor_id=OTHER "product_id=m$SRANDOM"
	serve 2 disk0
	target_enable "$(gid_of 2)" 1
	assert_read_back
}

has_size_and_write_cache() {
	file_is "/sys/block/${DISK##*/}/size" '[1-9]*' &&
		file_is "/sys/block/${DISK##*/}/queue/write_cache" 'write back'
}

# READ CAPACITY and MODE SENSE. A target that refuses for a while makes sd's commands fail.
test_probe_that_is_cut_is_repeated() {
	local opcode

	for opcode in 0x25 0x1a; do
		script drop_at "$opcode"
		target_line 1 queue_size=4,fast_io_fail_tmo=0 >"$ADD_TARGET"
		find_host
		wait_for 30 has_disk
		await_reconnects 1 30
		wait_for 5 has_size_and_write_cache
		nap 3
		script drop_at "$opcode"
		echo 1 >"/sys/block/${DISK##*/}/device/rescan"
		await_reconnects 2 30
		wait_for 5 has_size_and_write_cache
		logout_and_check
	done
}

test_writes_are_durable_until_the_probe_has_been_repeated() {
	connect 1 fast_io_fail_tmo=0
	nap 3
	script drop_at 0x1a
	script deaf 1
	rescan_unit
	assert_file "/sys/block/${DISK##*/}/queue/write_cache" 'write through'
	# Each command of the new probe now takes a while.
	echo 50000 >/sys/module/softib/parameters/delay_us
	trap 'echo 0 >/sys/module/softib/parameters/delay_us' EXIT
	fabric log
	script deaf 0
	await_reconnects 1 30
	write_disk
	assert_packets 1 from=softib0/1 op=SEND "$(cdb 2a08)"
	wait_for 20 has_size_and_write_cache
	nap 5
	assert_packets 1 from=softib0/1 op=SEND "$(cdb 35)"
	write_disk
	assert_packets 1 from=softib0/1 op=SEND "$(cdb 2a00)"
}

test_refused_reset_is_reported() {
	connect 1 write_grace_ms=0
	hold_a_write
	script order disconnect
	wait "$WRITER"
	script on_reset refuse
	write_disk &
	wait_for 15 file_is "$UNIT/srp_refusal" 'the target refuses a LUN reset*'
	script on_reset obey
	wait $!
	assert_file "$UNIT/srp_refusal" ''
}

test_serial_number_serves_as_an_identity() {
	connect_to_two_units
	script order disconnect
	assert_read_back
	script serial 8
	script order disconnect
	assert_fails read_disk
	assert_file "$UNIT/srp_identity" different
}

test_unit_that_does_not_answer_waits_alone() {
	connect_to_two_units
	script mute_lun 1
	script order disconnect
	await_reconnects 1
	dd if="$DISK" of=/dev/null count=1 iflag=direct status=none &
	nap 0.5
	start_clock
	DISK=$FIRST round_trip
	assert_within 500
	assert_file "$UNIT/srp_identity" checking
	assert_tally held 1
	script mute_lun -1
	script order release
	wait $!
}

test_command_for_a_unit_that_never_answers_ends() {
	connect_to_two_units
	echo 1 >"$UNIT/timeout"
	script mute_lun 1
	script order disconnect
	start_clock
	assert_fails read_disk
	assert_within 7000
	assert_tally resets 0
	assert_file "$HOST/reconnects" 1
}

test_inquiry_that_is_lost_is_sent_again() {
	connect_to_two_units ack_timeout_ms=500
	script mute_lun 1
	script order disconnect
	assert_tally held 1
	script mute_lun -1
	assert_read_back
	assert_tally aborts 1
	assert_file "$HOST/reconnects" 1
}

test_target_that_answers_nothing_is_reset() {
	connect_to_two_units
	echo 1 >"$UNIT/timeout"
	script hung 1
	script order disconnect
	assert_tally held 2
	script hung 0
	assert_read_back
	assert_file "$HOST/reconnects" 2
}

test_command_ends_if_every_session_dies_before_the_check() {
	connect_to_two_units
	echo 2 >"$UNIT/timeout"
	script hung 1
	script order disconnect
	read_disk &
	for _ in {1..14}; do
		nap 1
		script order disconnect
	done
	assert_fails kill -0 $!
	assert_fails wait $!
}

# reset_after COMMAND...: a LUN reset and a host reset, on a disk that was opened before.
reset_after() {
	perl -e 'sysopen D, shift, 2048 or die $!; system @ARGV; sleep 2;
		for (0x101, 0x103) { ioctl D, 0x2284, my $how = pack "i", $_ }' "$DISK" "$@"
}

test_reset_of_a_disk_that_is_gone() {
	connect 2
	reset_after sh -c "echo 1 >$UNIT/delete"
	assert_file "$HOST/reconnects" 1
	logout_all
	connect 2
	reset_after sh -c "echo 1 >$RPORT/delete"
	no_hosts
}

test_unit_is_deleted_while_it_is_asked() {
	connect_to_two_units
	# Or its last flush would wait for the answer, through all its timeouts.
	echo 'temporary write through' >"$UNIT/scsi_disk/$(basename "$(realpath "$UNIT")")/cache_type"
	script mute_lun 1
	script order disconnect
	assert_tally held 1
	echo 1 >"$UNIT/delete"
	script order release
	DISK=$FIRST round_trip
}

test_check_needs_no_spare_credit() {
	script credits 2
	connect_to_two_units
	script order disconnect
	assert_read_back
	DISK=$FIRST read_disk
}

remove_further_luns() {
	local tpg

	tpg=$(tpg_of "$(gid_of 2)")
	logout_all
	rm "$tpg"/acls/*/lun_[1-9]*/lun "$tpg"/lun/lun_[1-9]*/disk
	rmdir "$tpg"/acls/*/lun_[1-9]* "$tpg"/lun/lun_[1-9]*
}

# LIO reports one new LUN on each of the others.
test_new_lun_does_not_have_each_unit_asked_for_each_other() {
	local lun disk disks

	trap remove_further_luns EXIT
	for ((lun = 1; lun < 16; lun++)); do
		target_lun "$(gid_of 2)" "$lun"
	done
	connect 2
	has_disk 15
	disks=("$HOST"/device/target*/*/block/*)
	nap 4
	target_lun "$(gid_of 2)" 16
	fabric log
	for disk in "${disks[@]##*/}"; do
		DISK=/dev/$disk read_disk
	done
	nap 4
	assert_packets some from=softib0/1 op=SEND "$(cdb 1201)"
	assert_true "$(packets from=softib0/1 op=SEND "$(cdb 1201)" | wc -l) <= 4 * 16" INQUIRYs
}

test_256_units_are_checked_in_half_a_second() {
	local lun took=()

	trap remove_further_luns EXIT
	for ((lun = 1; lun < 256; lun++)); do
		target_lun "$(gid_of 2)" "$lun"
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
}
