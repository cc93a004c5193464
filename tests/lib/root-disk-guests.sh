# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What tests/host/root-disk.sh has its guests do. The initiator has softib0, with two ports.

. tests/lib/fabric.sh
. tests/lib/target.sh
. tests/lib/portal.sh

FRONT=1 TARGET=2 SM=3
SERIAL=1234
WWID=36001405${SERIAL}000000000000000000000

# The guest's disk, behind a portal.
target_up() {
	local disk=$LIO/core/iblock_0/root tpg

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

# assert_booted PATHS: on so many, each redirected, and srp-restore has added none.
assert_booted() {
	local hosts=(/sys/class/scsi_host/*) host

	grep ' / ext4 rw' /proc/mounts
	assert_eq "$(stat -c %Hd:%Ld /)" "$(dmsetup info -c --noheadings -o major,minor $WWID)" "the root"
	assert_eq ${#hosts[@]} "$1" hosts
	for host in "${hosts[@]}"; do
		assert_file "$host/orig_dgid" "$(gid_of $FRONT)"
		assert_file "$host/dgid" "$(gid_of $TARGET)"
	done
	active_paths_are "$1"
	dmsetup table $WWID | grep queue_if_no_path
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

# pull_cable_under_writes PORT
pull_cable_under_writes() {
	local writer

	rm -f /run/enough
	until [[ -e /run/enough ]]; do
		dd if=/pattern.during of=/during bs=64k oflag=direct conv=notrunc status=none
	done &
	writer=$!
	wait_for 30 test -s /during
	fabric link "softib0/$1" down
	wait_for 60 active_paths_are 1
	: >/run/enough
	wait $writer
}
