# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What srpctl's units do by themselves, under systemd, udev and multipathd; and the guide to it.
# guest stock: --kernel 6.12 --cpus 1
# packages: systemd udev multipath-tools prometheus

. tests/lib/srpctl-stage.sh
. tests/lib/srpctl-systemd.sh
. tests/lib/manual.sh

# The machine ends with its case.
case_teardown() { :; }

# ZFS's units have this order. The network comes after local-fs.target.
stand_in_for_zfs() {
	local units=/etc/systemd/system service=$'[Service]\nType=oneshot\nRemainAfterExit=yes'

	mkdir -p /etc/zfs
	printf '%s\n' '[Unit]' DefaultDependencies=no Before=local-fs.target "$service" \
		"ExecStart=/bin/sh -c 'ls /dev/disk/by-id >/run/imported'" >$units/zfs-import-cache.service
	printf '%s\n' '[Unit]' Before=network-online.target "$service" ExecStart=/bin/true \
		>$units/network.service
	systemctl --root=/ add-wants multi-user.target zfs-import-cache.service network.service
}

prepare() {
	local port

	install_srpctl
	loop_store 10aa
	for port in 1 2; do
		unmap_lun $port 0
		target_lun "$(gid_of 1 $port)" 0 iblock_0/10aa
	done
	two_paths --save
	srpctl stop
	# No network will ever reach this one, and the import must not wait for it.
	printf '%s\n' '[connection ip]' id_ext=1 ioc_guid=1 dest=192.0.2.1:5555 >>/etc/srp_connections.conf
	mkdir /etc/systemd/system/srp-restore.service.d
	printf '[Service]\nExecStart=\nExecStart=/usr/sbin/srpctl restore --early\n' \
		>/etc/systemd/system/srp-restore.service.d/short.conf
	configure_multipath
	stand_in_for_zfs
	systemctl --root=/ enable srp-restore
}

map_has_bytes() {
	file_is /sys/block/dm-0/size $(($1 >> 9))
}

has_two_maps() {
	local paths=(/sys/block/dm-1/slaves/*)

	((${#paths[@]} == 2))
}

zfs_imports_after_the_disks() {
	wait_for 120 unit_is srp-restore active
	unit_is zfs-import-cache active
	unit_is network active
	assert_match "$(</run/imported)" 10aa
	assert_eq "$(inside systemctl show -P ExecMainStatus srp-zfs)" 0 "status of the early restore"
	assert_eq "$(inside journalctl | grep -c 'ordering cycle')" 0 cycles
	sed -i '/connection ip/,$d' /etc/srp_connections.conf
}

the_guide_works() {
	# shellcheck disable=SC2317
	systemctl() { inside systemctl "$@"; }
	follow monitoring 1 4
	assert_match "$out" 'mpatha +naa[^ ]+ +8.0 MiB .* 2 of 2 .*OK: no.*disk="mpatha".* 2.*SUCCESS.*OK: no'
	promtool check metrics </var/lib/prometheus/node-exporter/srp.prom
	systemctl stop srp-metrics.timer
}

# LIO gives no unit attention for this.
a_grown_lun_is_found_by_the_timer() {
	resize_store 10aa 16M
	wait_for 120 map_has_bytes $((16 << 20))
}

# multipathd's path checks bring the unit attention.
a_new_lun_is_found_by_udev() {
	inside systemctl stop srp-rescan.timer
	wait_for 30 unit_is srp-rescan inactive
	target_lun "$(gid_of 1 1)" 1
	target_lun "$(gid_of 1 2)" 1
	wait_for 120 has_two_maps
}

# As for srp_daemon's paths, where srp-restore is not enabled.
a_new_port_starts_the_timer() {
	inside udevadm trigger --action=add --subsystem-match=infiniband_srp
	wait_for 60 unit_is srp-rescan.timer active
}

test_a_machine_looks_after_its_disks() {
	boot prepare
	zfs_imports_after_the_disks
	wait_for 60 map_has_paths 2
	inside udevadm settle
	the_guide_works
	a_grown_lun_is_found_by_the_timer
	a_new_lun_is_found_by_udev
	a_new_port_starts_the_timer
}
