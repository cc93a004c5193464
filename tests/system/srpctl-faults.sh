# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# srpctl's commands beside passive ports, reservations, and targets or drivers that fail.
# guest stock: --kernel 6.12 --icount
# packages: jq

. tests/lib/srpctl-stage.sh

test_disconnect_does_not_count_on_a_passive_path() {
	local first second state

	two_paths
	multipath_up "$first" "$second"
	says 0 'Would disconnect' disconnect --dry-run "$first"
	for state in standby unavailable; do
		alua 2 $state
		says 6 "no active path: $second is (not ready|in the state)" disconnect "$first"
		says 0 'Would disconnect' disconnect --dry-run "$second"
		echo 1 >"/sys/block/${second##*/}/device/rescan"
		wait_for 20 file_is "/sys/block/${second##*/}/device/access_state" $state
		says 0 "paths +$second +host[0-9]+ +$state" list
	done
}

test_disconnect_does_not_count_on_a_path_that_may_not_write() {
	local first second

	two_paths
	multipath_up "$first" "$second"
	reserve "$first" 1
	says 6 "$second has a persistent reservation.*'srpctl list'; --force" disconnect "$first"
	says 0 "1 of 2 .*$second" list
}

test_disconnect_says_how_to_remove_an_idle_map() {
	local first second

	two_paths
	multipath_up "$first" "$second"
	says 6 'Try: multipath -f paths' disconnect --all
	says 6 'Try: stop using it' disconnect --all 7<"$DISK"
}

test_a_map_of_a_dropped_lun_keeps_only_its_last_path() {
	local first second port

	for port in 1 2; do
		target_lun "$(gid_of 1 $port)" 1
		connect_to $port
		has_disk 1
		first=${second:-} second=$DISK
	done
	multipath_up "$first" "$second"
	unmap_lun 1 1
	unmap_lun 2 1
	says 6 'would have no active path' disconnect --all
	says 0 Disconnected disconnect "$first"
}

assert_disk_is_whole() {
	assert_file "/sys/block/${DISK##*/}/size" $((16 << 11))
	assert_file "/sys/block/${DISK##*/}/queue/write_cache" 'write back'
}

test_rescan_keeps_what_a_disk_cannot_tell() {
	local first second

	two_paths
	alua 2 standby
	says 0 'Nothing has changed' rescan
	assert_disk_is_whole
	alua 2 unavailable
	says 0 "skipped .* $DISK +it is not ready" rescan
	assert_disk_is_whole
	alua 2 active
	reserve "$first" 3
	says 0 "skipped .* $DISK +it is reserved" rescan
	assert_disk_is_whole
}

# The commands that only look, and those of the portal, have no row here.
CHANGING=(accept connect disconnect forget reconnect rescan restore set stop)

test_each_changing_command_has_its_row() {
	assert_eq "$(srpctl --help | sed -n 's/^  \([a-z]*\) .*/\1/p' |
		grep -vxE 'discover|health|list|metrics|portal|report|show' | sort | xargs)" "${CHANGING[*]}"
}

# change COMMAND: as it might do the most harm to the map of first and second. It may refuse.
change() {
	case $1 in
	accept | forget) srpctl "$1" --all ;;
	connect) connect_to 2 --port softib0:2 --save -c $SAVED ;;
	disconnect) srpctl disconnect "$first" ;;
	reconnect) srpctl reconnect "$second" ;;
	rescan) srpctl rescan --unattended -c $SAVED && srpctl rescan ;;
	restore | stop) srpctl "$1" $SAVED ;;
	set) srpctl set --save -c $SAVED "$second" write_grace_ms=9 ;;
	esac || (($? != 2))
}

change_everything() {
	local command disk

	for command in "${CHANGING[@]}"; do
		change "$command" 7</dev/dm-0
		for disk in "$first" "$second"; do
			DISK=$disk assert_disk_is_whole
		done
	done
}

test_no_command_harms_a_disk_with_a_passive_path() {
	local first second state

	two_paths --save -c $SAVED
	multipath_up "$first" "$second"
	for state in standby unavailable transitioning offline; do
		alua 2 $state
		change_everything
		dd if=/dev/zero of=/dev/dm-0 bs=4k count=1 oflag=direct status=none
		alua 2 active
		wait_for 5 sg_turs "$second"
	done
	alua 2 non-optimized
	says 0 Disconnected disconnect "$first"
	dd if=/dev/zero of=/dev/dm-0 bs=4k count=1 oflag=direct status=none
}

test_no_command_harms_a_disk_that_another_host_has_reserved() {
	local first second type

	two_paths --save -c $SAVED
	multipath_up "$first" "$second"
	other_host
	for type in 1 3; do
		reserve "$OTHER" $type
		change_everything
		assert_match "$(sg_persist -n -r "$OTHER")" Key=0x1
		sg_persist -n --out --clear --param-rk=1 "$OTHER"
	done
	trap - EXIT
	sg_raw "$OTHER" 16 00 00 00 00 00
	change_everything
	assert_fails dd if="$first" of=/dev/null bs=4k count=1 iflag=direct status=none
}

test_stop_refuses_where_it_cannot_see_the_users() {
	connect_to 1 --save -c $SAVED
	expect 6 unshare --pid --fork --mount-proc srpctl stop $SAVED
	assert_match "$err" 'outside this container'
	hosts_are 1
	unshare --pid --fork --mount-proc srpctl stop --force $SAVED
	no_hosts
}

test_an_unattended_rescan_only_adds_and_grows() {
	local grown unsaved

	loop_store 10aa
	target_lun "$(gid_of 1 1)" 1 iblock_0/10aa
	target_lun "$(gid_of 1 2)" 1 iblock_0/10aa
	trap 'unmap_lun 2 1; unmap_lun 1 1' EXIT
	connect_to 2
	has_disk 1
	unsaved=$DISK
	connect_to 1 --save -c $SAVED
	has_disk 1
	grown=$DISK
	says 0 "^$NL$" rescan --unattended -c $SAVED
	resize_store 10aa 16M
	target_lun "$(gid_of 1)" 2
	says 0 "resized .* $grown +8.0 MiB to 16.0 MiB${NL}added +${HOST##*/} +2 [^$NL]*$" \
		rescan --unattended -c $SAVED
	assert_file "/sys/block/${unsaved##*/}/size" $((8 << 11))
	resize_store 10aa 4M
	unmap_lun 1 2
	says 0 "^$NL$" rescan --unattended -c $SAVED
	assert_file "/sys/block/${grown##*/}/size" $((16 << 11))
	has_disk 2
}

test_an_unattended_rescan_leaves_a_deleted_unit_out() {
	target_lun "$(gid_of 1)" 1
	trap 'unmap_lun 1 1; unmap_lun 1 2' EXIT
	connect_to 1 --save -c $SAVED
	has_disk 1
	srpctl rescan --unattended -c $SAVED
	echo 1 >"/sys/block/${DISK##*/}/device/delete"
	target_lun "$(gid_of 1)" 2
	says 0 "added +${HOST##*/} +2 " rescan --unattended -c $SAVED
	assert_fails has_disk 1
	srpctl rescan
	has_disk 1
}

# Each rescan freezes the disk's queue.
test_an_unattended_rescan_tries_only_once_and_never_shrinks() {
	local checks

	loop_store 10aa
	target_lun "$(gid_of 1)" 1 iblock_0/10aa
	trap 'unmap_lun 1 1' EXIT
	connect_to 1 --save -c $SAVED
	echo 'temporary write through' | tee "$HOST"/device/target*/*:[01]/scsi_disk/*/cache_type
	resize_store 10aa 4M
	fabric log
	for checks in 1 2 3; do
		srpctl rescan --unattended -c $SAVED
	done
	# Only a rescan asks for the block limits, which are VPD page 0xb0.
	checks=$(packets from=softib0/1 op=SEND 'data=02.*1201b0.*' | wc -l)
	assert_true "$checks > 0" "rescans"
	srpctl rescan --unattended -c $SAVED
	assert_packets "$checks" from=softib0/1 op=SEND 'data=02.*1201b0.*'
	has_disk 1
	assert_file "/sys/block/${DISK##*/}/size" $((8 << 11))
}

test_only_health_tries_a_reservation_and_not_on_scst() {
	local mode_select=(from=softib0/1 op=SEND 'data=02.*151000000400.*')

	connect_to 1 --save -c $SAVED
	reserve "$DISK" 5
	fabric log
	srpctl rescan --unattended -c $SAVED
	assert_packets 0 "${mode_select[@]}"
	srpctl health -c $SAVED
	assert_packets 1 "${mode_select[@]}"
	echo SCST_BIO >/run/vendor
	mount --bind /run/vendor "/sys/block/${DISK##*/}/device/vendor"
	srpctl health -c $SAVED
	umount "/sys/block/${DISK##*/}/device/vendor"
	assert_packets 1 "${mode_select[@]}"
}

test_a_map_without_an_active_path_is_not_grown() {
	local first second

	two_paths
	multipath_create "0 8 multipath 1 queue_if_no_path 0 1 1 service-time 0 2 0 $first $second"
	dmsetup message paths 0 fail_path "$first"
	dmsetup message paths 0 fail_path "$second"
	says 0 'keeps its size until it has an active path' rescan
}

# The kernel cannot read the cache mode then, and would never flush.
test_a_disk_that_was_scanned_under_a_reservation_gets_its_flushes() {
	other_host
	reserve "$OTHER" 3
	connect_to 1 --save -c $SAVED
	assert_file "/sys/block/${DISK##*/}/queue/write_cache" 'write through'
	sg_persist -n --out --release --param-rk=1 --prout-type=3 "$OTHER"
	says 2 "CRITICAL: $DISK: its cache mode at the target was write through" health
	srpctl rescan --unattended -c $SAVED
	assert_disk_is_whole
}

test_accept_and_forget() {
	local first second

	two_paths
	says 2 'name a disk, or give --all' forget
	says 0 'Nothing has changed' accept --all
	echo 1 >"$RPORT/delete"
	wait_for 20 hosts_are 1
	says 0 'Nothing has changed' accept --all
	says 0 'Nothing has changed' forget "$(gid_of 1 1)"
	says 3 "'sdzz' names no known disk" forget "$first" sdzz
	expect 1 srpctl --json health
	assert_json '[.disks[] | .expected_paths, .usable_paths, .reservation, .paths[].state]' \
		'[2,1,"none","active","missing"]'
	expect 0 srpctl --json forget " ${first##*/}"
	assert_json '[.changed, .paths[].target]' '[true,"fe80::651:0:0:202"]'
	says 0 OK health
	srpctl disconnect --all
	says 0 OK health
}

test_a_damaged_memory_is_reported_and_kept() {
	local text

	connect_to 1
	for text in '' '{"version":1,"paths":[]}' '{"version":2,"paths":{}}' '{"version":1,"pa'; do
		echo "$text" >/var/lib/srpctl/paths.json
		says 1 'WARNING: known paths: .*paths.json is damaged' health
		says 1 'is damaged' accept --all
		assert_file /var/lib/srpctl/paths.json "$text"
	done
}

test_a_pause_is_for_one_extension() {
	local acl

	acl=$(tpg_of "$(gid_of 1)")/acls/0x00000000000000070651000000000101
	mkdir -p "$acl/lun_0"
	ln -s "${acl%/acls/*}/lun/lun_0" "$acl/lun_0/lun"
	# shellcheck disable=SC2064
	trap "rm $acl/lun_0/lun; rmdir $acl/lun_0 $acl" EXIT
	connect_to 1 --save -c $SAVED
	connect_to 1 --save -c $SAVED initiator_ext=7
	srpctl disconnect "$DISK"
	hang_up
	expect 0 srpctl --json restore --unattended $SAVED
	assert_json '[.hosts[].initiator_ext]' '["0x0651000000000201"]'
}

test_restore_on_the_in_tree_driver() {
	connect_to 1 --save -c $SAVED keepalive_ms=200 write_grace_ms=5 queue_size=9 dev_loss_tmo=77
	hang_up
	wait_for 30 rmmod ib_srp
	load_intree_initiator
	trap 'hang_up; wait_for 30 rmmod ib_srp; load_initiator' EXIT
	says 0 "kernel's own ib_srp is loaded, which lacks: keepalive_ms=200 write_grace_ms=5$NL" \
		--json restore $SAVED
	assert_json '[.paths[].ignored_options, (.hosts[] | .can_queue, .dev_loss_tmo)]' \
		'[["keepalive_ms=200","write_grace_ms=5"],9,77]'
	says 1 'WARNING: .* lacks: keepalive_ms=200' health -c $SAVED
}

test_restore_loads_the_driver_once_a_port_is_active() {
	connect_to 1 --save -c $SAVED
	hang_up
	wait_for 30 rmmod ib_srp
	trap 'fabric link softib0/1 up; load_initiator' EXIT
	fabric link softib0/1 down
	says 4 'port is down' restore --unattended $SAVED
	absent /sys/module/ib_srp
	says 2 'CRITICAL: .* is gone.*WARNING: ib_srp: it is not loaded' health
	fabric link softib0/1 up
	wait_for 60 all_ports_active
	says 0 'live +/dev/sd' restore --unattended $SAVED
}

test_silent_targets_do_not_hold_up_a_healthy_one() {
	local i restore

	echo version=1 >$SAVED
	for ((i = 1; i <= 40; i++)); do
		printf '%s\n' "[connection $i]" port=softib0:1 "dgid=$(gid_of 2)" "id_ext=$i" \
			{ioc_guid,service_id}="$SERVICE"
	done >>$SAVED
	connect_to 1 --save -c $SAVED
	hang_up
	trap 'fabric link softib2/1 up' EXIT
	fabric link softib2/1 silent
	start_clock
	srpctl restore $SAVED >/run/out 2>/run/err &
	restore=$!
	wait_for 100 test -e /sys/block/sda
	assert_within 5000
	assert_fails wait "$restore"
	assert_eq "$(grep -c 'login failed: fe80' /run/err)" 40 "failures that name their cause"
}

test_health_takes_a_slow_disk_for_healthy() {
	local writer

	connect_to 1
	store_stall abc1 5 2000
	dd if=/dev/zero of="$DISK" bs=4k count=5 oflag=direct status=none &
	writer=$!
	wait_for 10 store_has abc1 stalled=1
	says 0 OK health
	wait "$writer"
}

test_health_sees_a_passive_port_and_a_size_of_0() {
	local device

	connect_to 2
	device=/sys/block/${DISK##*/}/device
	alua 2 standby
	echo 1 >"$device/rescan"
	wait_for 20 file_is "$device/access_state" standby
	says 2 "CRITICAL: $DISK: .*ALUA state standby" health
	alua 2 unavailable
	echo 1 >"$device/rescan"
	alua 2 active
	says 2 "CRITICAL: $DISK: its size is 0" health
	says 0 'resized .* to 16.0 MiB' rescan
	wait_for 20 file_is "$device/access_state" 'active*'
	says 0 OK health
}

test_a_tape_is_shown_and_watched() {
	local store unit

	modprobe st
	modprobe scsi_debug ptype=1
	wait_for 20 test -e /sys/class/scsi_tape/nst0
	unit=$(realpath /sys/class/scsi_tape/nst0/device) unit=${unit##*/}
	store=pscsi_${unit%%:*}/tape
	mkdir -p "$LIO/core/$store"
	set_attributes "$LIO/core/$store" udev_path=/dev/nst0 \
		"control=scsi_host_id=${unit%%:*},scsi_channel_id=0,scsi_target_id=0,scsi_lun_id=0" enable=1
	target_lun "$(gid_of 1)" 2 "$store"
	trap 'unmap_lun 1 2' EXIT
	connect_to 1
	wait_for 20 test -e /dev/nst1
	says 0 "live +$DISK /dev/nst1$NL.*/dev/nst1 +[^ ]+ +tape +- +1 of 1" list
	says 0 'srp_disk_usable_paths\{disk="/dev/nst1",[^}]*type="tape"} 1' metrics
	says 0 'lun 2 +/dev/nst1, tape, Linux' show nst1
	says 0 OK health
	echo offline >/sys/class/scsi_tape/nst1/device/state
	says 2 'CRITICAL: /dev/nst1: the device is offline' health
	echo running >/sys/class/scsi_tape/nst1/device/state
	echo 1 >/sys/class/scsi_tape/nst1/device/delete
	says 2 'CRITICAL: .* its path from softib0:1 to LUN 2 of .* is gone' health
}

test_a_saved_connection_remembers_its_disks() {
	local former

	target_lun "$(gid_of 1)" 1
	trap 'unmap_lun 1 1' EXIT
	connect_to 1 --save -c $SAVED
	has_disk 1
	former=$(<"/sys/block/${DISK##*/}/device/wwid")
	hang_up
	srpctl restore $SAVED
	says 0 OK health -c $SAVED
	cp $SAVED /etc/srp_connections.conf
	srpctl disconnect --all
	rm /etc/srp_connections.conf
	hang_up
	unmap_lun 1 1
	target_lun "$(gid_of 1)" 1 slow_0/abc1
	says 0 "was $former, and is now another disk" restore $SAVED
	srpctl restore --unattended $SAVED
	says 2 "^${NL}CRITICAL: /dev/sd.: this LUN was ${former}[^$NL]*$" health -c $SAVED
	srpctl rescan
	says 0 "$former .* 0 of 1 .* replaced" list
	find_host
	has_disk 1
	says 0 "$DISK +softib0:1 +[^ ]+ +1$" accept "$DISK"
	says 0 OK health -c $SAVED
}

# A file stands in for the driver's attribute, which the suite identity tests.
test_a_disk_that_has_moved_is_in_question() {
	local attribute

	connect_to 1
	attribute=/sys/block/${DISK##*/}/device/srp_identity
	echo moved >/run/moved
	mount --bind /run/moved "$attribute"
	# shellcheck disable=SC2064
	trap "umount $attribute" EXIT
	says 1 'is in question' rescan
}
