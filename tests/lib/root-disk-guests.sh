# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What tests/host/root-disk.sh has its guests do. The initiator has softib0, with two ports.

. tests/lib/fabric.sh
. tests/lib/target.sh
. tests/lib/portal.sh

FRONT=1 TARGET=2 SM=3
SERIAL=1234
WWID=36001405${SERIAL}000000000000000000000

# One partition from 1 MiB on, with a logical volume from 2 MiB on.
make_volume() {
	echo 2048 | sfdisk -q /dev/vda
	vgcreate --driverloaded n -s 1M srp /dev/vda1
	lvcreate --driverloaded n -an -Zn -l 100%FREE -n root srp
	dd if=/dev/vda of=/mnt/share/labels bs=1M count=2 status=none
}

# The guest's disk, behind a portal.
target_up() {
	local disk=$LIO/core/iblock_0/root tpg

	make_volume
	modprobe -a ib_umad ib_uverbs target_core_iblock
	modprobe softib first=1 hcas=3 uplink=eth0
	portal_up front $FRONT $TARGET
	modprobe ib_srpt "srpt_service_guid=0x$SERVICE"
	tpg=$(tpg_of "$(gid_of $TARGET)")
	mkdir -p "$disk" "$tpg"/acls/0x0000000000000000065100000000010{1,2}
	echo udev_path=/dev/vda >"$disk/control"
	echo $SERIAL >"$disk/wwn/vpd_unit_serial"
	echo 1 >"$disk/enable"
	target_lun "$(gid_of $TARGET)" 0 iblock_0/root
	echo 1 >"$tpg/enable"
	sm_start $SM
}

active_paths_are() {
	[[ $(dmsetup status $WWID | grep -o ' [0-9]*:[0-9]* A ' | wc -l) == "$1" ]]
}

# assert_booted ROOT PATHS FAST_IO_FAIL_TMO: on so many paths, each redirected, and srp-restore
# has added none. No outage would remove them.
assert_booted() {
	local hosts=(/sys/class/scsi_host/*) host port

	grep ' / ext4 rw' /proc/mounts
	assert_eq "$(stat -c %d /)" "$(stat -Lc %r "$1")" "the root"
	assert_eq ${#hosts[@]} "$2" hosts
	for host in "${hosts[@]}"; do
		assert_file "$host/orig_dgid" "$(gid_of $FRONT)"
		assert_file "$host/dgid" "$(gid_of $TARGET)"
	done
	for port in /sys/class/srp_remote_ports/*; do
		assert_file "$port/fast_io_fail_tmo" "$3"
		assert_file "$port/dev_loss_tmo" off
	done
}

assert_map_queues() {
	active_paths_are 2
	assert_eq "$(multipathd show maps raw format %Q | xargs)" on queueing
}

assert_restore_content() {
	assert_eq "$(systemctl show -P ActiveState,ExecMainStatus srp-restore | sort | xargs)" '0 active'
}

# pattern NAME: 1 MB that tells one file from another.
pattern() {
	seq 100000 | sed "s/^/$1 /"
}

write_file() {
	cp "/pattern.$1" "/$1"
}

# Any error ends this.
write_until_told() {
	until [[ -e /mnt/share/enough ]]; do
		dd if=/pattern.during of=/during bs=64k oflag=direct conv=notrunc status=none
	done
}

pull_cable() {
	fabric link "softib0/$1" down
	wait_for 60 active_paths_are 1
}

# refuse_logins_for SECONDS
refuse_logins_for() {
	target_enable "$(gid_of $TARGET)" 0
	sleep "$1"
	target_enable "$(gid_of $TARGET)" 1
}
