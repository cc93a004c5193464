# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Connecting every path, saving them, and bringing them back under systemd and udev.
# guest stock: --kernel 6.12 --cpus 1
# packages: jq systemd udev multipath-tools

. tests/lib/fabric.sh
. tests/lib/target.sh
. tests/lib/initiator.sh
. tests/lib/portal.sh
. tests/lib/two-ports.sh
. tests/lib/srpctl.sh
. tests/lib/srpctl-systemd.sh
. tests/lib/manual.sh

SAVED=/etc/srp_connections.conf
IDS=("id_ext=$SERVICE" "ioc_guid=$SERVICE")
TARGET=fe80::651:0:0:201

# ip_device NAME ADDRESS...: it is its own target, and lets in any extension that --all makes.
ip_device() {
	local gid address ids=()

	if [[ ! -e /sys/class/net/$1-a ]]; then
		ip link add "$1-a" type veth peer name "$1-b"
		printf 'link set %s up\n' "$1"-{a,b} | ip -batch -
		printf "address add %s dev $1-a nodad\n" "${@:2}" | ip -batch - 2>/dev/null
	fi
	rdma link add "$1" type rxe netdev "$1-a"
	wait_for 10 file_is "/sys/class/infiniband/$1/ports/1/state" '*ACTIVE'
	gid=$(<"/sys/class/infiniband/$1/ports/1/gids/0")
	gid=${gid//:/}
	for address in 0000000000000000 000015b3c000020{7,8}; do
		ids+=("0x$address${gid:16}")
	done
	[[ -d $(tpg_of "$gid") ]] || target_port "$gid" "${ids[@]}"
}

# ib_srpt does not bind a port's configuration to a device that comes again.
remove_ip_device() {
	local tpg

	tpg=$(tpg_of "$(<"/sys/class/infiniband/$1/ports/1/gids/0")")
	echo 0 >"$tpg/enable"
	rm "$tpg"/acls/*/lun_0/lun "$tpg/lun/lun_0/disk"
	rmdir "$tpg"/acls/*/lun_0 "$tpg"/acls/* "$tpg/lun/lun_0" "$tpg" "${tpg%/*}"
	rdma link delete "$1"
}

suite_setup() {
	# IUs so short that only a login with the advertised max_it_iu_size gets in.
	two_ports_up srp_max_req_size=4096
	modprobe -a rdma_rxe ext4 dm-multipath dm-service-time
	ip_device rxe0 192.0.2.7/24 192.0.2.8/24
	ip_device rxe1 fd02::1/64
	echo 5555 >$LIO/srpt/discovery_auth/rdma_cm_port
	install_srpctl
}

case_teardown() {
	logout_all
	rm -rf $SAVED /run/srpctl /var/lib/srpctl
}

# Over IP nothing advertises the length.
without_immediate_data() {
	echo N >/sys/module/ib_srp/parameters/use_imm_data
	trap 'echo Y >/sys/module/ib_srp/parameters/use_imm_data' EXIT
}

test_all_names_every_path_of_every_port() {
	expect 0 srpctl --json connect --all --dry-run
	assert_json '[.changed, (.paths | length), (.paths[:4] | map(.initiator_id) | sort[])]' \
		"[false,8$(printf ',"%s"' "$(path_id 1 1)" "$(path_id 1 2)" "$(path_id 2 1)" "$(path_id 2 2)")]"
	no_hosts
}

test_a_device_gives_all_its_paths() {
	expect 0 srpctl connect softib0
	hosts_are 4
	assert_eq "$err" '' warnings
}

test_save_edit_and_restore() {
	local before

	says 0 "$(path_id 2 2) +host" connect --all --port softib0 --save queue_size=9
	hosts_are 4
	sed -i 's/$/\r/; s/^queue_size = 9/& # ask Kim/' $SAVED
	before=$(<$SAVED)
	expect 0 srpctl --json connect --all --port softib0 --save queue_size=9
	assert_json '[.changed, (.saved | length)]' '[false,4]'
	says 0 'not applied: queue_size=8' connect --all --port softib0 --save queue_size=8
	assert_file $SAVED "${before//= 9/= 8}"
	logout_all

	echo 'queue_size = many' >>$SAVED
	says 2 "$SAVED:$(wc -l <$SAVED): bad value 'many'" restore
	says 2 'bad value' connect --save "$TARGET"
	no_hosts
	sed -i '$d' $SAVED
	rdma dev set softib0 name ibp1s0
	trap 'rdma dev set ibp1s0 name softib0' EXIT
	expect 0 srpctl --json restore
	assert_json '[.changed, (.hosts | map(.can_queue)), .hosts[0].port]' '[true,[8,8,8,8],"ibp1s0:1"]'
	expect 0 srpctl --json restore
	assert_json .changed false
}

saved_timers() {
	sed -n 's/.*_\(delay\|tmo\) = //p' $SAVED | xargs
}

test_saved_timers_outlast_the_modules() {
	local path=(--port softib0:1 "$TARGET" "${IDS[@]}" "service_id=$SERVICE" max_it_iu_size=4096
		"initiator_ext=0651000000000201")

	srpctl connect --save "${path[@]}" dev_loss_tmo=20
	assert_eq "$(saved_timers)" '20 10 15'
	srpctl connect --save "${path[@]}" reconnect_delay=3
	assert_eq "$(saved_timers)" '20 3 15'
	logout_all
	trap 'echo 15 >/sys/module/ib_srp/parameters/fast_io_fail_tmo' EXIT
	echo 30 >/sys/module/ib_srp/parameters/fast_io_fail_tmo
	sed -i /^fast_io/d $SAVED
	says 0 'give all three.*not applied: dev_loss_tmo=20' --json restore
	assert_json '.hosts[] | [.reconnect_delay, .fast_io_fail_tmo, .dev_loss_tmo]' '[3,30,600]'
}

# Status 2 would fail srp-restore.service, and with it the care of the other paths.
test_a_port_that_is_ambiguous_fails_only_its_path() {
	printf '%s\n' version=1 '[connection a]' port=softib0 "${IDS[@]}" service_id=1 dgid=::1 >$SAVED
	says 2 'softib0 has more than one port' restore --dry-run
	says 1 'softib0 has more than one port' restore
}

# With no /run, /proc, /etc, locale or other program, and with a target that is late.
test_restore_in_an_initramfs() {
	local root=/run/initramfs-root program libraries restore

	program=$(command -v srpctl)
	mapfile -t libraries < <(ldd "$program" | grep -o '/[^ ]*')
	mkdir -p $root/{sys,dev}
	cp --parents "${libraries[@]}" $root
	cp "$program" $root
	srpctl connect --port softib0:1 --save --config $root/saved "$TARGET"
	logout_all
	target_enable "$(gid_of 1)" 0
	unshare --mount sh -c "mount --bind /sys $root/sys && mount --bind /dev $root/dev &&
		exec chroot $root /srpctl restore --wait 30 /saved" >/run/out &
	restore=$!
	wait_for 20 sh -c "head -n 1 ${ADD_TARGET%/*}/login_history | grep -q 'login failed'"
	target_enable "$(gid_of 1)" 1
	wait "$restore"
	assert_match "$(</run/out)" "softib0:1 +$TARGET +- +live +/dev/sd"
}

test_disconnect_lasts_and_can_forget() {
	srpctl connect --all --port softib0:1 --save
	srpctl disconnect "$TARGET"
	says 0 "^$NL$" restore --unattended
	hosts_are 1
	says 1 "^${NL}WARNING: softib0:1-$TARGET: saved, but not connected;[^$NL]*$" health
	srpctl restore
	logout_all
	srpctl restore --unattended
	hosts_are 2
	says 0 "Forgot softib0:1-$TARGET${NL}Disconnected" disconnect --forget "$TARGET"
	srpctl restore
	hosts_are 1
	logout_all
	says 2 CRITICAL health
	says 0 Forgot disconnect --forget --all
	says 0 OK health
}

run_daemon() {
	timeout 60 srp_daemon -e -c -n -o -i softib0 -p 1 -f /dev/null
}

test_no_second_session_beside_srp_daemon() {
	srpctl connect --port softib0:1 --save "$TARGET" dev_loss_tmo=77
	run_daemon
	hosts_are 2
	logout_all
	run_daemon
	sed -i 's/^initiator_ext.*/initiator_ext = 0/' $SAVED
	expect 0 srpctl --json restore
	assert_json '[.paths[].new, .hosts[].dev_loss_tmo]' '[false,77]'
	says 0 'already connected' connect "$TARGET"
	hosts_are 2
}

test_over_ip() {
	without_immediate_data
	follow connections 3
	assert_match "$out" 'rxe0:1 +192.0.2.7:5555 +- +live'
	says 0 'rxe1:1 .*live' connect --save "${IDS[@]}" 'dest=[FD02:0::1]:5555'
	says 0 'already connected' connect "${IDS[@]}" 'dest=[fd02::1]:5555'
	says 0 "Disconnected.*Disconnected" disconnect 192.0.2.7:5555 fd02::1
	says 0 'rxe0:1 .*live.*rxe1:1 .*live' restore
	srpctl disconnect --forget --all
	says 0 '7:5555 +- +live.*8:5555 +- +live' connect --all "${IDS[@]}" dest=192.0.2.{7,8}:5555
	says 4 'route leaves through rxe0' connect --port rxe1 "${IDS[@]}" dest=192.0.2.7:5555
}

test_beside_the_in_tree_driver() {
	rmmod ib_srp
	load_intree_initiator use_imm_data=N
	trap 'logout_all; wait_for 30 rmmod ib_srp; load_initiator' EXIT
	says 0 "kernel's own ib_srp.*rxe0:1" connect "${IDS[@]}" dest=192.0.2.7:5555 dev_loss_tmo=77
	says 0 'already connected' --json connect "${IDS[@]}" dest=192.0.2.7:5555
	assert_json '[.driver, .hosts[].dev_loss_tmo]' '["in-tree",77]'
	says 5 "reset by peer \(the kernel's own" connect "$TARGET" initiator_ext=9
	says 0 OK health
}

is_mounted() {
	grep -qs ' /srv/data ' "/proc/$(pgrep -P "$machine")/mounts"
}

prepare_for_boot() {
	local wait=/etc/systemd/system/srp-restore.service.d

	follow connections 1
	assert_match "$out" "$(path_id 1 2)"
	follow connections 2
	echo N >/sys/module/ib_srp/parameters/use_imm_data
	srpctl connect --save "${IDS[@]}" dest=192.0.2.7:5555
	follow connections 4
	find_host
	has_disk
	mkfs.ext4 -qF "$DISK"
	srpctl stop
	no_hosts

	configure_multipath
	sed -n 's|^ *\(/dev/mapper.*_netdev\S*\).*|\1|p' Documentation/connections.rst >/etc/fstab
	mkdir -p $wait /srv/data
	printf '[Service]\nExecStart=\nExecStart=/usr/sbin/srpctl restore --wait 1\n' >$wait/short.conf
	# This systemd runs in a namespace.
	printf 'ExecStop=\nExecStop=/usr/sbin/srpctl stop --force\n' >>$wait/short.conf
	# One HCA is late, and so is one of our ports and one of the target's.
	remove_ip_device rxe0
	fabric link softib0/2 down
	target_enable "$(gid_of 1 2)" 0
}

test_boot_late_paths_and_shutdown() {
	boot prepare_for_boot
	wait_for 120 test -e /dev/mapper/mpatha
	wait_for 60 is_mounted
	unit_is srp-restore active
	hosts_are 1
	inside sh -c 'echo kept >/srv/data/file'

	fabric link softib0/2 up
	target_enable "$(gid_of 1 2)" 1
	wait_for 60 hosts_are 4
	inside systemctl stop srp-retry.timer
	wait_for 20 unit_is srp-retry inactive
	# It is its own target, so the first try may come before that is ready.
	inside systemctl kill --signal=STOP systemd-udevd
	ip_device rxe0
	inside systemctl kill --signal=CONT systemd-udevd
	wait_for 60 map_has_paths 5

	inside systemctl --no-block halt
	wait_for 120 absent "/proc/$machine/fd/0"
	no_hosts
	absent /sys/block/dm-0
	srpctl connect "$TARGET"
	find_host
	has_disk
	assert_eq "$(dumpe2fs -h "$DISK" 2>&1 | grep -c needs_recovery)" 0 "journals to replay"
	assert_eq "$(debugfs -R 'cat file' "$DISK" 2>/dev/null)" kept
	echo Y >/sys/module/ib_srp/parameters/use_imm_data
}
