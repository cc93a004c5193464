# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Every fault that the lab can make. Within 60 s srpctl health names its cause and the next step,
# and once all is well again it says OK.
# guest stock: --kernel 6.12 --icount

. tests/lib/srpctl-stage.sh

LINE_OF_HEALTH='^(CRITICAL|WARNING): [^;]+: .+; .+$'

write_block() {
	dd if=/dev/zero of="$DISK" bs=4k count=1 oflag=direct conv=nocreat status=none "$@"
}

# A write that meets the fault.
start_write() {
	write_block &
	WRITER=$!
}

# Sets out and status. Whatever hangs, health must not.
run_health() {
	local began=$SECONDS

	status=0
	out=$(srpctl health) || status=$?
	assert_true "$SECONDS - $began <= 7" "seconds that health took"
}

# noticed KIND REGEX: health gets a line of that kind which starts like that.
noticed() {
	local line out status

	start_clock
	until run_health && [[ $NL$out =~ $NL$2 ]]; do
		(($(elapsed_ms) < 60000)) || fail "after 60 s health says '$out', and not '$2'"
		nap 2
	done
	assert_within 60000
	assert_match "$status $out" '^(1 WARNING|2 CRITICAL)'
	while read -r line; do
		assert_match "$line" "$LINE_OF_HEALTH"
	done <<<"$out"
	assert_match "$(srpctl metrics)" "srp_problem\{[^}]*kind=\"$1\""
}

recovered() {
	local out status

	[[ -z ${WRITER:-} ]] || wait "$WRITER" || true
	WRITER=
	start_clock
	until run_health && ((status == 0)); do
		(($(elapsed_ms) < 60000)) || fail "all is well, but health says '$out'"
		nap 2
	done
	assert_eq "$out" 'OK: no problems'
	write_block
}

# The driver rides this fault out, so it is no problem.
harmless() {
	start_clock
	write_block
	assert_within 5000
	says 0 "^${NL}OK: no problems$" health
}

link_up() {
	fabric link "$1" up
	wait_for 60 all_ports_active
}

# Sets first and second to the paths' disks, and DISK to the map.
two_paths_in_a_map() {
	two_paths
	multipath_up "$first" "$second"
	write_block
}

reinstate() {
	dmsetup message paths 0 reinstate_path "$1"
}

# Sets DISK to LUN 1, on the store 10aa.
second_lun() {
	loop_store 10aa
	target_lun "$(gid_of 1)" 1 iblock_0/10aa
	trap 'unmap_lun 1 1' EXIT
	connect_to 1
	has_disk 1
}

case_setup() {
	first='' second=''
}

# softib answers an unknown command with the usage of all.
test_no_fault_is_left_out() {
	local command words choice pattern count=0

	assert_refused "$SOFTIB/control" help Invalid
	while read -r command words; do
		[[ $command != log ]] || continue
		[[ $words =~ (^|\ )([a-z]+(\|[a-z]+)*)(\ |$) && $command != mtu ]] || BASH_REMATCH=('' '' any)
		for choice in ${BASH_REMATCH[2]//|/ }; do
			pattern="fabric $command .*${choice#any}"
			grep -qE "^[^#]*$pattern" tests/system/health.sh || fail "no case plays '$command $choice'"
			count=$((count + 1))
		done
	done < <(dmesg | sed -n 's/.*softib: usage: //p')
	while read -r command; do
		grep -qE "^[^#]*store_$command " tests/system/health.sh || fail "no case plays store_$command"
		count=$((count + 1))
	done < <(sed -n '/"size /d; s/.*sscanf(text, "\([a-z]*\) .*/\1/p' tests/peers/slow_store.c)
	assert_true "$count >= 17" faults
}

test_cable_at_the_host() {
	connect_to 1
	fabric link softib0/1 down
	noticed port_down 'CRITICAL: host[0-9]+: its port softib0:1 is down; check the cable'
	start_write
	noticed host_down 'CRITICAL: host[0-9]+: reconnecting since .*; check the cable'
	link_up softib0/1
	recovered
}

test_cable_at_the_target() {
	connect_to 1
	fabric link softib1/1 down
	noticed host_down 'CRITICAL: host[0-9]+: reconnecting since .*; check the target'
	link_up softib1/1
	recovered
}

test_silent_target() {
	connect_to 1
	fabric link softib1/1 silent
	start_write
	noticed disk_stalled "WARNING: $DISK: a command has waited"
	noticed host_down 'CRITICAL: host[0-9]+: reconnecting since'
	link_up softib1/1
	recovered
}

test_each_fault_of_one_path_in_a_map() {
	local fault

	for fault in $PATH_FAULTS; do
		two_paths_in_a_map
		break_path "$fault"
		write_block
		noticed host_down 'WARNING: host[0-9]+: reconnecting since'
		says 0 'paths +naa[^ ]+ .* 1 of 2 ' list
		mend_path
		noticed path_failed "WARNING: paths: its path $first has failed; check that multipathd"
		reinstate "$first"
		recovered
		case_teardown
	done
}

test_all_paths_of_a_map() {
	two_paths_in_a_map
	target_enable "$(gid_of 1 1)" 0
	target_enable "$(gid_of 1 2)" 0
	noticed no_path 'CRITICAL: paths: no path is active'
	target_enable "$(gid_of 1 1)" 1
	target_enable "$(gid_of 1 2)" 1
	recovered
}

test_path_outside_its_map() {
	two_paths
	multipath_create "0 8 multipath 0 0 1 1 service-time 0 1 0 $first"
	noticed path_unmapped "WARNING: $second: it is not among the paths of paths; run 'multipathd add"
	multipath_down
	multipath_up "$first" "$second"
	recovered
}

test_suspended_map() {
	two_paths_in_a_map
	dmsetup --noudevsync suspend paths
	noticed map_suspended "CRITICAL: paths: it is suspended, so its I/O waits; run 'dmsetup resume"
	dmsetup --noudevsync resume paths
	recovered
}

test_planned_reconnects_are_no_flapping() {
	connect_to 1
	for _ in 1 2 3; do
		srpctl reconnect "$DISK"
	done
	harmless
}

test_smaller_mtu() {
	connect_to 1
	trap 'fabric mtu softib1/1 4096' EXIT
	fabric mtu softib1/1 256
	start_write
	noticed disk_stalled "WARNING: $DISK: a command has waited"
	fabric mtu softib1/1 4096
	recovered
}

test_hca_unplugged() {
	connect_to 1
	fabric unplug softib0
	noticed path_missing 'CRITICAL: naa.[0-9a-f]+: its path from softib0:1 to LUN 0 of .* is gone'
	fabric plug softib0
	wait_for 60 all_ports_active
	connect_to 1
	recovered
}

test_broken_queues() {
	connect_to 1
	fabric qp-error softib0
	harmless
	fabric cq-error softib0
	harmless
	fabric qp-error softib0
	noticed flapping 'WARNING: host[0-9]+: 3 losses in 10 minutes'
	nap 600
	recovered
}

test_failing_verb() {
	connect_to 1
	fabric fail-verb softib0 1
	dd if="$DISK" of=/dev/null bs=64k count=1 iflag=direct status=none
	assert_eq "$(counter 0 verbs_failed)" 1 "verbs that failed"
	harmless
}

test_lost_acknowledgments() {
	trap 'fabric drop-acks softib0 0; fabric mad off' EXIT
	connect_to 1
	fabric drop-acks softib0 1
	harmless
	fabric drop-acks softib0 1000
	fabric mad drop 07 any 1000
	start_write
	noticed host_down 'CRITICAL: host[0-9]+: reconnecting since'
	fabric drop-acks softib0 0
	fabric mad off
	recovered
}

# The login that follows a lost connection meets the fault.
test_lost_or_late_mads() {
	trap 'fabric mad off' EXIT
	connect_to 1
	fabric mad drop 07 any 1000
	fabric qp-error softib0
	start_write
	noticed host_down 'CRITICAL: host[0-9]+: reconnecting since'
	fabric mad off
	recovered
	fabric mad delay 07 any 1000 20000
	fabric qp-error softib0
	start_write
	noticed host_down 'CRITICAL: host[0-9]+: reconnecting since'
	fabric mad off
	recovered
	nap 30
}

test_doubled_mads_and_a_busy_sa() {
	trap 'fabric mad off' EXIT
	connect_to 1
	fabric mad duplicate 07 any 1000
	fabric qp-error softib0
	harmless
	fabric mad off
	fabric mad busy 03 0035 1000
	fabric qp-error softib0
	harmless
}

test_path_gone_past_dev_loss_tmo() {
	connect_to 2
	second=$DISK
	# As srp_daemon would make it. Only the timer's command has seen it.
	login 1 initiator_ext=0651000000000201,fast_io_fail_tmo=1,dev_loss_tmo=5
	srpctl rescan --unattended
	target_enable "$(gid_of 1)" 0
	start_write
	wait_for 60 hosts_are 1
	nap 3600
	noticed path_missing "WARNING: $second: its path from softib0:1 to LUN 0 of fe80::651:0:0:201 is gone"
	target_enable "$(gid_of 1)" 1
	login 1 initiator_ext=0651000000000201
	recovered
}

# The question meets the outage before the driver's keep-alive has, and then after.
test_being_watched_costs_an_idle_host_nothing() {
	local delay

	connect_to 1 --save -c $SAVED dev_loss_tmo=30
	for delay in 0 11; do
		fabric link softib1/1 silent
		nap $delay
		srpctl rescan --unattended -c $SAVED
		nap 300
		assert_file "$RPORT/state" running
		link_up softib1/1
		wait_for 120 file_is "$HOST/login_state" live
		write_block
	done
}

test_module_unloaded() {
	connect_to 1
	wait_for 30 rmmod ib_srp
	trap load_initiator EXIT
	noticed no_driver "WARNING: ib_srp: it is not loaded; run 'modprobe"
	noticed path_missing 'CRITICAL: .* is gone'
	load_initiator
	connect_to 1
	recovered
}

test_one_hung_write_among_many_that_work() {
	local others

	connect_to 1
	store_stall abc1 1 25000
	start_write
	wait_for 10 store_has abc1 stalled=1
	while store_has abc1 stalled=1; do
		write_block seek=9
		nap 1
	done &
	others=$!
	noticed disk_stalled "WARNING: $DISK: a command has waited for [5-9] s; check the target's storage"
	says 0 'srp_disk_oldest_command_seconds\{[^}]*} [1-9][0-9]*\.' metrics
	wait "$others"
	recovered
}

test_hung_store() {
	connect_to 1
	store_stall abc1 1 100000
	start_write
	noticed disk_stalled "CRITICAL: $DISK: a command has waited for [3-9][0-9] s"
	noticed host_recovering 'CRITICAL: host[0-9]+: a command has timed out'
	wait_for 120 store_has abc1 pending=0
	nap 600
	recovered
}

test_busy_and_uneven_store() {
	connect_to 1
	store_backlog abc1 20000
	start_write
	noticed disk_stalled "WARNING: $DISK: a command has waited"
	recovered
	trap 'store_jitter abc1 0' EXIT
	store_jitter abc1 1000
	harmless
}

test_lun_removed() {
	second_lun
	unmap_lun 1 1
	noticed disk_absent "CRITICAL: $DISK: the target has no logical unit here any more; map it again"
	target_lun "$(gid_of 1)" 1 iblock_0/10aa
	recovered
}

test_lun_swapped() {
	second_lun
	unmap_lun 1 1
	target_lun "$(gid_of 1)" 1
	noticed disk_different "CRITICAL: $DISK: this is another logical unit, so it gets no I/O; correct"
	unmap_lun 1 1
	target_lun "$(gid_of 1)" 1 iblock_0/10aa
	recovered
}

# No other LUN gives a unit attention, so the driver learns of it only at the next write.
test_only_lun_swapped() {
	second_lun
	echo 1 >"$(echo "$HOST"/device/target*/*:0)/delete"
	srpctl forget --all
	unmap_lun 1 1
	target_lun "$(gid_of 1)" 1
	noticed disk_different "CRITICAL: $DISK: LUN 1 no longer answers as naa"
	unmap_lun 1 1
	target_lun "$(gid_of 1)" 1 iblock_0/10aa
	recovered
}

test_another_disk_after_a_new_login() {
	second_lun
	hang_up
	unmap_lun 1 1
	target_lun "$(gid_of 1)" 1
	connect_to 1
	has_disk 1
	noticed disk_replaced "CRITICAL: $DISK: this LUN was naa.*; correct .* 'srpctl accept $DISK'"
	srpctl accept "$DISK"
	recovered
}

test_lun_resized() {
	second_lun
	resize_store 10aa 16M
	harmless
	srpctl rescan
	resize_store 10aa 12M
	noticed disk_changed "CRITICAL: $DISK: its size was 16777216 bytes, and is now 12582912"
	srpctl rescan
	noticed disk_changed "CRITICAL: $DISK: its size was"
	srpctl accept "$DISK"
	recovered
}

test_lun_made_read_only() {
	local switch

	switch=$(tpg_of "$(gid_of 1)")/acls/$(path_id 1 1)/lun_0/write_protect
	connect_to 1
	echo 1 >"$switch"
	assert_fails write_block
	noticed disk_changed "CRITICAL: $DISK: its access was read-write, and is now read-only"
	echo 0 >"$switch"
	recovered
}

test_cache_mode_changed() {
	connect_to 1
	trap 'echo 1 >"$STORE/attrib/emulate_write_cache"' EXIT
	echo 0 >"$STORE/attrib/emulate_write_cache"
	noticed disk_changed "WARNING: $DISK: its cache mode at the target was write back"
	srpctl rescan
	srpctl accept --all
	recovered
	echo 1 >"$STORE/attrib/emulate_write_cache"
	noticed disk_changed "CRITICAL: $DISK: its cache mode at the target was write through"
	srpctl rescan
	srpctl accept --all
	recovered
}

test_alua_states_of_a_lone_path() {
	local state

	connect_to 1
	for state in standby unavailable transitioning offline; do
		alua 1 $state
		noticed disk_passive "CRITICAL: $DISK: its target port is in the ALUA state $state"
		alua 1 active
		recovered
	done
	alua 1 non-optimized
	harmless
}

test_alua_states_in_a_map() {
	two_paths_in_a_map
	alua 2 unavailable
	noticed disk_passive "WARNING: $second: its target port is in the ALUA state unavailable"
	alua 2 standby
	noticed more_standby 'WARNING: paths: 1 of its 2 paths are in ALUA standby, where 0 were'
	srpctl accept paths
	recovered
	alua 1 standby
	noticed no_path 'CRITICAL: paths: no path is active'
	alua 2 active
	recovered
}

test_size_of_0() {
	alua 1 unavailable
	connect_to 1
	alua 1 active
	noticed disk_empty "CRITICAL: $DISK: its size is 0; run 'srpctl rescan'"
	srpctl rescan
	recovered
}

test_reserved_by_another_host() {
	connect_to 1
	other_host
	sg_raw "$OTHER" 16 00 00 00 00 00
	noticed disk_reserved "CRITICAL: $DISK: a reservation \(RESERVE\(6\)\) keeps this path from writing"
	sg_raw "$OTHER" 17 00 00 00 00 00
	recovered
	reserve "$OTHER" 1
	assert_fails write_block
	noticed disk_reserved "CRITICAL: $DISK: a reservation \(write exclusive, key 0x1\)"
	srpctl accept "$DISK"
	says 0 OK health
	sg_persist -n --out --release --param-rk=1 --prout-type=1 "$OTHER"
	recovered
	# What was accepted has ended.
	sg_persist -n --out --reserve --param-rk=1 --prout-type=1 "$OTHER"
	noticed disk_reserved "CRITICAL: $DISK"
}

test_fenced() {
	connect_to 1
	other_host
	sg_persist -n --out --register-ignore --param-sark=2 "$OTHER"
	reserve "$DISK" 5
	harmless
	sg_persist -n --out --preempt --param-rk=2 --param-sark=1 --prout-type=5 "$OTHER"
	noticed disk_reserved "CRITICAL: $DISK: a reservation \(write exclusive, registrants only, key 0x2\)"
	assert_fails write_block
	sg_persist -n --out --register-ignore --param-sark=1 "$DISK"
	recovered
}

test_offline_device() {
	local state

	connect_to 1
	state=/sys/block/${DISK##*/}/device/state
	echo offline >"$state"
	noticed disk_offline "CRITICAL: $DISK: the device is offline; .* write 'running'"
	echo running >"$state"
	recovered
}

test_disk_that_cannot_be_opened() {
	connect_to 1
	expect 1 unshare --mount sh -c 'mount -t tmpfs none /dev && srpctl health'
	assert_match "$out" "^WARNING: $DISK: it cannot be opened, so its state is unknown; "
	harmless
}

test_drift_from_the_saved_file() {
	trap 'rm /etc/srp_connections.conf' EXIT
	connect_to 1 --save dev_loss_tmo=off keepalive_ms=auto queue_size=9
	harmless
	echo 77 >"$RPORT/dev_loss_tmo"
	noticed options_differ 'WARNING: .*: dev_loss_tmo=off is saved, but host[0-9]+ has dev_loss_tmo=77'
	srpctl restore
	recovered
	sed -i 's/= 9$/= 8/' /etc/srp_connections.conf
	noticed options_differ 'WARNING: .*: queue_size=8 is saved, .*; disconnect it'
	srpctl disconnect --all
	noticed not_connected "CRITICAL: [^$NL]*: saved, but not connected; run 'srpctl restore'[^$NL]*$"
	echo nonsense >>/etc/srp_connections.conf
	noticed bad_file 'CRITICAL: saved connections: /etc/srp_connections.conf:[0-9]+: '
	sed -i '$d' /etc/srp_connections.conf
	hang_up
	srpctl restore
	find_host
	await_disk
	recovered
}

test_the_alert_rules_name_only_what_is_there() {
	local series count=0

	two_paths_in_a_map
	alua 1 standby
	alua 2 unavailable
	expect 0 srpctl metrics
	while read -r series; do
		assert_match "$NL$out" "$NL${series/\{/\\\{}[ {,]"
		count=$((count + 1))
	done < <(grep expr: tools/srpctl/dist/alerts.yml | grep -oE 'srp_[a-z_]+(\{[^}]*)?')
	assert_true "$count >= 5" series
}
