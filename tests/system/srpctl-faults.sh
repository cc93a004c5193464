# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# srpctl beside passive ports, reservations, and targets or drivers that fail.
# guest stock: --kernel 6.12 --icount
# packages: jq

. tests/lib/fabric.sh
. tests/lib/target.sh
. tests/lib/initiator.sh
. tests/lib/portal.sh
. tests/lib/multipath.sh
. tests/lib/store.sh
. tests/lib/two-ports.sh
. tests/lib/srpctl.sh

STORE=$STORES/abc1
SAVED=/run/saved
declare -A ALUA=([active]=0 [standby]=2 [unavailable]=3)

# alua TARGET-PORT STATE
alua() {
	echo "${ALUA[$2]}" >"$STORE/alua/port$1/alua_access_state"
}

suite_setup() {
	local port

	mkdir -p {/var,/etc}/target/{alua,pr}
	fabric_up 3 profiles=dual-port,dual-port
	# This keeps ib_srpt off softib0.
	portal_up p 0 1
	target_load
	portals_down
	store_up abc1 16
	echo 1 >"$STORE/attrib/emulate_write_cache"
	for port in 1 2; do
		store_port abc1 "$(gid_of 1 $port)" "$(path_id $port 1)"
		mkdir "$STORE/alua/port$port"
		set_attributes "$STORE/alua/port$port" tg_pt_gp_id=$port alua_access_type=1
		echo port$port >"$(tpg_of "$(gid_of 1 $port)")/lun/lun_0/alua_tg_pt_gp"
	done
	modprobe scsi_dh_alua
	load_initiator
	preload srpctl
}

case_teardown() {
	alua 1 active
	alua 2 active
	multipath_down
	hang_up
	rm -rf $SAVED /run/srpctl /var/lib/srpctl
}

# connect_to TARGET-PORT [ARGUMENT...]
connect_to() {
	srpctl connect --port softib0:1 "$(gid_of 1 "$1")" {id_ext,ioc_guid,service_id}="$SERVICE" \
		"initiator_ext=065100000000020$1" "${@:2}"
	find_host
	await_disk
}

# Sets first and second to their disks.
two_paths() {
	connect_to 1
	first=$DISK
	connect_to 2
	second=$DISK
}

# unmap_lun TARGET-PORT LUN
unmap_lun() {
	local tpg

	tpg=$(tpg_of "$(gid_of 1 "$1")")
	rm "$tpg"/acls/*/"lun_$2/lun" "$tpg/lun/lun_$2/disk"
	rmdir "$tpg"/acls/*/"lun_$2" "$tpg/lun/lun_$2"
}

# reserve DISK TYPE
reserve() {
	sg_turs "$1" || sg_turs "$1"
	sg_persist -n --out --register-ignore --param-sark=1 "$1"
	sg_persist -n --out --reserve --param-rk=1 --prout-type="$2" "$1"
	# shellcheck disable=SC2064
	trap "sg_persist -n --out --clear --param-rk=1 $1" EXIT
}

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
	says 6 "$second has a persistent reservation" disconnect "$first"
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
	says 1 'WARNING: ib_srp: it is not loaded' health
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

test_health_sees_a_hung_write_beside_reads_that_work() {
	local writer reader

	connect_to 1
	store_stall abc1 1 20000
	dd if=/dev/zero of="$DISK" bs=4k count=1 oflag=direct status=none &
	writer=$!
	wait_for 10 store_has abc1 stalled=1
	while store_has abc1 stalled=1; do
		dd if="$DISK" of=/dev/null bs=4k skip=9 count=1 iflag=direct status=none
		nap 1
	done &
	reader=$!
	says 1 "^${NL}WARNING: $DISK: no write has completed for 5 s[^$NL]*$" health
	wait "$writer" "$reader"
	says 0 OK health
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

test_health_sees_error_recovery() {
	local writer

	connect_to 1
	echo 1 >"/sys/block/${DISK##*/}/device/timeout"
	store_stall abc1 1 30000
	dd if=/dev/zero of="$DISK" bs=4k count=1 oflag=direct status=none &
	writer=$!
	wait_for 30 file_is "$HOST/state" recovery
	says 2 "CRITICAL: ${HOST##*/}: a command has timed out" health
	wait "$writer" || true
	wait_for 60 store_has abc1 pending=0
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
	says 0 "live +$DISK /dev/nst1$" list
	says 0 'lun 2 +/dev/nst1, tape, Linux' show nst1
	says 0 OK health
	echo offline >/sys/class/scsi_tape/nst1/device/state
	says 2 'CRITICAL: /dev/nst1: the device is offline' health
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
	hang_up
	unmap_lun 1 1
	target_lun "$(gid_of 1)" 1 slow_0/abc1
	says 0 "was $former, and is now another disk" restore $SAVED
	srpctl restore --unattended $SAVED
	says 2 "^${NL}CRITICAL: /dev/sd.: this LUN was ${former}[^$NL]*$" health -c $SAVED
	says 0 "accepted +host[0-9]+ +1 .*$former" rescan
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
	says 2 "CRITICAL: $DISK: it has no identity" health
	says 1 'is in question' rescan
}
