# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# LUNs that come, grow and go; multipath; and what srpctl tells a monitor.
# guest stock: --kernel 6.12 --cpus 1
# packages: jq udev multipath-tools prometheus

. tests/lib/fabric.sh
. tests/lib/target.sh
. tests/lib/initiator.sh
. tests/lib/portal.sh
. tests/lib/multipath.sh
. tests/lib/two-ports.sh
. tests/lib/srpctl.sh
. tests/lib/manual.sh

TARGET=fe80::651:0:0:201

# loop_disk NAME: a back store of 8 MiB that can grow.
loop_disk() {
	local dir=$LIO/core/iblock_0/$1

	truncate -s 8M "/run/$1"
	mkdir -p "$dir"
	echo "udev_path=$(losetup -f --show "/run/$1")" >"$dir/control"
	echo "$1" >"$dir/wwn/vpd_unit_serial"
	echo 1 >"$dir/enable"
}

grow() {
	truncate -s +8M "/run/$1"
	losetup -c "$(losetup -nO NAME -j "/run/$1")"
}

# map_lun LUN BACK-STORE: on both ports.
map_lun() {
	target_lun "$(gid_of 1 1)" "$@"
	target_lun "$(gid_of 1 2)" "$@"
}

unmap_lun() {
	local lun

	for lun in "$LIO"/srpt/*/tpgt_1/{acls/*,lun}/"lun_$1"; do
		[[ -d $lun ]] || continue
		rm -f "$lun"/{lun,disk}
		rmdir "$lun"
	done
}

suite_setup() {
	modprobe loop
	two_ports_up
	loop_disk one
	loop_disk two
	loop_disk shared
}

case_teardown() {
	logout_all
	unmap_lun 1
	unmap_lun 2
	unmap_lun 16383
	rm -rf /var/lib/srpctl
}

connect_one() {
	srpctl connect "$TARGET" "id_ext=$SERVICE" "ioc_guid=$SERVICE" "service_id=$SERVICE" "$@"
	find_host
	await_disk
}

test_rescan_adds_resizes_and_removes() {
	map_lun 1 iblock_0/one
	connect_one
	says 0 'Nothing has changed' rescan
	map_lun 16383 iblock_0/two
	grow one
	follow connections 6
	assert_match "$out" 'resized +host[0-9]+ +1 .* 8.0 MiB to 16.0 MiB.*added +host[0-9]+ +16383 +/dev/sd'
	has_disk 1
	assert_eq "$(blockdev --getsize64 "$DISK")" $((16 << 20))

	exec 7<"$DISK"
	unmap_lun 1
	unmap_lun 16383
	says 0 "kept .* $DISK +the target no longer has it, but $DISK is open in bash.*removed .* 16383" \
		rescan "$TARGET" 7<&-
	assert_eq "$(blockdev --getsize64 "$DISK")" $((16 << 20))
	exec 7<&-
	expect 0 srpctl --json rescan
	assert_json '[.changed, (.units[] | .change, .lun)]' '[true,"removed",1]'
	assert_fails has_disk 1
	has_disk 0
}

test_rescan_changes_nothing_beside_another_disk() {
	map_lun 1 iblock_0/one
	map_lun 16383 rd_mcp_0/disk0
	connect_one
	unmap_lun 1
	unmap_lun 16383
	map_lun 1 iblock_0/two
	srpctl reconnect "$DISK"
	wait_for 10 file_is "$(echo "$HOST"/device/target*/*:1)/srp_identity" different
	map_lun 2 iblock_0/shared
	says 1 'identity of .*:1 is in question' rescan
	assert_fails has_disk 2
	has_disk 16383
	has_disk 1
	says 2 "${NL}CRITICAL: $DISK: this is another logical unit" health
}

test_rescan_notices_a_disk_that_was_swapped() {
	map_lun 1 iblock_0/one
	connect_one
	unmap_lun 1
	map_lun 1 iblock_0/two
	map_lun 2 iblock_0/shared
	# The driver may notice first, from the unit attention on LUN 0.
	says 1 'is now another disk|identity of .*:1 is in question' rescan
	assert_fails has_disk 2
}

# A map of two paths, with no daemon. Sets first and second to their disks.
two_paths() {
	local table='0 8 multipath 0 0 1 1 service-time 0 2 0'

	connect_one initiator_ext=0651000000000201 --port softib0:1
	first=$DISK
	connect_one initiator_ext=0651000000000201 --port softib0:2
	second=$DISK
	modprobe -a dm-multipath dm-service-time
	dmsetup --noudevsync create paths --uuid mpath-paths --table "$table $first $second"
	trap 'dmsetup --noudevsync remove_all' EXIT
}

test_disconnect_counts_only_on_what_it_knows() {
	local first second

	two_paths
	says 0 'Would disconnect' disconnect --dry-run "$first"
	dmsetup --noudevsync create vault --table "0 8 linear $first 0"
	says 6 "$first is held by" disconnect "$first"
	dmsetup --noudevsync remove vault

	dmsetup message paths 0 fail_path "$second"
	says 6 'would have no active path' disconnect "$first"
	# As in a container that has no such device.
	expect 6 unshare --mount sh -c "mount -t tmpfs none /dev/mapper && srpctl disconnect $first"
	assert_match "$err" 'might have no active path'
	hosts_are 2
}

# udev_opens REDIRECTION: have a rule keep $DISK open, as those of multipath do for a moment.
udev_opens() {
	rm -f /run/opened
	echo "exec 7$1$DISK; echo \$\$ >/run/opened; exec sleep 100" >/run/opener
	udevadm trigger "$DISK"
	wait_for 20 test -s /run/opened
}

udev_lets_go() {
	kill "$(</run/opened)"
	udevadm settle
}

test_udev_is_no_user_unless_it_can_write() {
	connect_one
	mkdir -p /run/udev/rules.d
	echo "KERNEL==\"${DISK##*/}\", ACTION==\"change\", RUN+=\"/bin/sh /run/opener\"" \
		>/run/udev/rules.d/99-opener.rules
	/lib/systemd/systemd-udevd --daemon
	trap 'rm /run/udev/rules.d/99-opener.rules /run/opener; udev_lets_go; udevadm control --exit' EXIT
	udev_opens '<'
	says 0 'Would disconnect' disconnect --dry-run "$DISK"
	udev_lets_go

	udev_opens '<>'
	says 6 "$DISK is open in (sh|sleep) " disconnect "$DISK"
}

test_disconnects_take_turns() {
	local first second waiting

	two_paths
	exec 7>/run/srpctl-disconnect.lock
	flock 7
	(exec 7>&- && says 6 'no active path' disconnect "$first") &
	waiting=$!
	wait_for 10 grep -q -- '-> FLOCK' /proc/locks
	# The one that has the lock takes the other path.
	echo 1 >"$RPORT/delete"
	wait_for 20 hosts_are 1
	exec 7>&-
	wait "$waiting"
	hosts_are 1
}

test_disconnect_claims_more_disks_than_it_may_open_files() {
	map_lun 1 iblock_0/one
	map_lun 2 iblock_0/two
	connect_one
	expect 0 prlimit --nofile=5: srpctl disconnect --dry-run --all
}

test_losses_health_and_report() {
	local i

	connect_one
	says 0 "^${NL}OK: no problems$" health
	trap 'target_enable "$(gid_of 1)" 1' EXIT
	target_enable "$(gid_of 1)" 0
	wait_for 20 file_is "$HOST/login_state" reconnecting
	says 2 "^${NL}CRITICAL: ${HOST##*/}: reconnecting since 20[^$NL]*$" health
	says 4 'is reconnecting' rescan
	says 0 "srp_host_up\{host=\"${HOST##*/}\",port=\"softib0:1\",target=\"$TARGET\"} 0" metrics
	says 0 'loss +20[^ ]*Z for [0-9]+ ms so far: the target disconnected' show "$TARGET"
	nap 1
	target_enable "$(gid_of 1)" 1
	wait_for 20 file_is "$HOST/login_state" live
	expect 0 srpctl --json health
	assert_json '.hosts[] | [.outage_ms == .losses[0].length_ms, .outage_ms >= 1000, .losses[].ongoing]' \
		'[true,true,false]'

	for ((i = 0; i < 16; i++)); do
		echo 1 >"$HOST/reconnect"
	done
	assert_eq "$(grep -c 'ended a reconnect was asked for' "$HOST/loss_history")/$(wc -l <"$HOST/loss_history")" 16/16
	says 0 "^${NL}OK: no problems$" health
	fabric log
	says 0 'kernel +6.*OK: no problems.*loss .*parameters/keepalive_ms: +auto.*connection lost' report
	assert_packets 0 op=UD 'class=0x0[67]'
	assert_file "$HOST/logins" 18
}

test_metrics_pass_promtool() {
	connect_one
	printf 'version=1\n[connection a "b" \\ \xff]\nid_ext=1\nioc_guid=1\ndest=192.0.2.1:5\n' >/run/odd
	says 0 'srp_saved_connection_present\{name="a \\"b\\" \\\\ [^"]+"} 0.*level="critical"} 1' \
		metrics --config /run/odd
	promtool check metrics </run/out
}

test_multipath() {
	local first

	unmap_lun 0
	map_lun 0 iblock_0/shared
	configure_multipath
	multipathd_start
	trap 'fabric link softib0/2 up; multipathd_stop; unmap_lun 0; map_lun 0 rd_mcp_0/disk0' EXIT
	srpctl connect --all --port softib0
	wait_for 60 map_has_paths 4
	udevadm settle
	srpctl health
	says 0 'srp_multipath_active_paths\{map="mpatha"} 4' metrics
	grow shared
	says 0 'resized +- +- +mpatha +8.0 MiB to 16.0 MiB' rescan mpatha
	DISK=/dev/dm-0 verify_io
	udevadm settle
	expect 2 tools/hardware-check --scratch /dev/sdb --report /run/never --size 4
	assert_match "$err" 'held by dm-0'

	follow connections 5
	assert_match "$out" "(mpatha +/dev/sd[a-d] +host[0-9]+ +active$NL){4}.*lun 0.*Disconnected"
	wait_for 20 map_has_paths 3
	says 0 'a path of mpatha.*active_paths +3' show mpatha
	says 0 multipath.conf report
	first=(/sys/block/dm-0/slaves/*)
	multipathd disablequeueing map mpatha
	kill -STOP "$MULTIPATHD"
	dmsetup message mpatha 0 fail_path "$(<"${first[0]}/dev")"
	says 1 "^${NL}WARNING: mpatha: its path /dev/${first[0]##*/} has failed;[^$NL]*$" health
	dmsetup message mpatha 0 reinstate_path "$(<"${first[0]}/dev")"
	kill -CONT "$MULTIPATHD"

	# Paths that dm still takes for good are not enough.
	says 6 'would have no active path' disconnect /dev/mapper/mpatha
	fabric link softib0/2 down
	says 6 'would have no active path' disconnect softib0:1
	says 1 'WARNING: host[0-9]+: its port softib0:2 is down' health
	hosts_are 3
}
