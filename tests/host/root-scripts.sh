# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The scripts for a root disk, in the shell of an initramfs, around stand-ins for what they call.
# packages: busybox-static

SCRIPTS=$PWD/tools/srpctl/dist/initramfs

# stand_in NAME COMMANDS
stand_in() {
	printf '#!/bin/sh\n%s\n' "$2" >"$SCRATCH/root/sbin/$1"
	chmod +x "$SCRATCH/root/sbin/$1"
}

case_setup() {
	rm -rf "$SCRATCH/root"
	mkdir -p "$SCRATCH"/root/{bin,dev,etc/cmdline.d,proc,run,sbin,sys/class/srp_remote_ports,usr}
	cd "$SCRATCH/root" || return
	cp /bin/busybox "$SCRIPTS"/{check-root,connect-root,root-timers} bin
	busybox --list | grep -vx busybox | xargs -I {} ln -s busybox bin/{}
	ln -s ../bin ../sbin usr
	echo 5.00 5.00 >proc/uptime
	stand_in modprobe ''
	stand_in udevadm ''
	stand_in srpctl 'echo "$*" >>/calls'
	: >calls
}

# boots_with ARGUMENTS CALLS-OF-srpctl
boots_with() {
	echo "ro $1 quiet" >proc/cmdline
	: >calls
	chroot . connect-root 2>errors
	assert_file calls "$2"
}

test_paths_as_people_type_them() {
	local typed

	for typed in rd.srp=a=1,b=2 'rd.srp="a=1,b=2"' '"rd.srp=a=1,b=2"' 'rd.srp="a=1, b=2"' \
		'x="y rd.srp=off" rd.srp=a=1,b=2'; do
		boots_with "$typed" 'restore --wait 60 /run/srp_root.conf'
		assert_file run/srp_root.conf $'version = 1\n[connection rd.srp-1]\na=1\nb=2'
	done
}

test_on_and_off() {
	local word

	for word in 1 on yes; do
		boots_with rd.srp=$word 'restore --wait 60 /etc/srp_root.conf'
	done
	for word in 0 off no; do
		boots_with rd.srp=$word ''
	done
}

test_a_wrong_wait_still_boots() {
	local wait

	for wait in 0 5s 3600; do
		boots_with rd.srp.wait=$wait "restore --wait ${wait%s} /etc/srp_root.conf"
	done
	for wait in 2m 3601 -1 ''; do
		boots_with rd.srp.wait=$wait 'restore --wait 60 /etc/srp_root.conf'
		grep "rd.srp.wait=$wait is not 0 to 3600" errors
	done
}

test_arguments_in_dracuts_image() {
	printf '# rd.srp=off\nrd.srp.wait=7' >etc/cmdline.d/01.conf
	boots_with '' 'restore --wait 7 /etc/srp_root.conf'
	boots_with rd.srp.wait=8 'restore --wait 8 /etc/srp_root.conf'
}

test_tries_go_on_only_while_there_is_no_path() {
	stand_in srpctl '[ ! -s /calls ] || : >/sys/class/srp_remote_ports/port; echo try >>/calls; exit 4'
	boots_with '' $'try\ntry'
	rm sys/class/srp_remote_ports/port
	stand_in srpctl 'echo try >>/calls; exit 2'
	boots_with '' try
	stand_in srpctl 'echo try >>/calls; exit 4'
	echo 1800.00 1.00 >proc/uptime
	boots_with '' try
}

warning_for() {
	echo "$1" >file
	# BusyBox's shell prefers its own applets to those in PATH, but not to a function.
	chroot . sh -c 'modinfo() { echo write_fence:; }; . /bin/check-root' check-root file 6 2>&1
}

test_paths_that_an_initramfs_cannot_use() {
	assert_match "$(warning_for 'port = ibp3s0:1')" 'Give its GUID'
	assert_match "$(warning_for ' DEST=192.0.2.7:5555')" 'path over IP'
	assert_match "$(warning_for 'fast_io_fail_tmo = 15')" 'Set it to off'
	assert_eq "$(warning_for 'fast_io_fail_tmo = off')" ''
	assert_eq "$(warning_for $'Port = "0x0002C90300FFEE01"\r\nport=0002:c903:00ff:ee01\n# dest=')" ''
}

# add_host NUMBER DISK FAST_IO_FAIL_TMO DEV_LOSS_TMO: with a disk 8:NUMBER0 that has a partition 8:NUMBER1.
add_host() {
	local port=sys/class/srp_remote_ports/port-$1 disk=sys/host$1/target$1/$1:0:0:0/block/$2

	mkdir -p "$port" "sys/host$1/port" "$disk"/{,"${2}1"/}holders sys/block
	ln -s "/sys/host$1/port" "$port/device"
	ln -s "../${disk#sys/}" sys/block
	echo "$3" >"$port/fast_io_fail_tmo"
	echo "$4" >"$port/dev_loss_tmo"
	echo "8:${1}0" >"$disk/dev"
	echo "8:${1}1" >"$disk/${2}1/dev"
}

# hold DEVICE HOLDER NUMBER FILE TEXT: a device above DEVICE, and a file that tells its kind.
hold() {
	local dir=sys/block/$1/holders/$2

	mkdir -p "$dir/${4%/*}"
	echo "$3" >"$dir/dev"
	echo "$5" >"$dir/$4"
}

# assert_timers FAST_IO_FAIL_TMOS DEV_LOSS_TMOS: of all hosts, after the script has run.
assert_timers() {
	chroot . root-timers
	assert_eq "$(cat sys/class/srp_remote_ports/*/fast_io_fail_tmo | xargs)" "$1"
	assert_eq "$(cat sys/class/srp_remote_ports/*/dev_loss_tmo | xargs)" "$2"
}

# mounted NUMBER...
mounted() {
	mkdir -p proc/self
	printf '1 1 %s / /root\n' "$@" >proc/self/mountinfo
}

test_only_the_roots_default_timers_are_turned_off() {
	local number=0 disk

	for disk in sd{a..f}; do
		add_host $((++number)) "$disk" 15 600
	done
	add_host 7 sdg 5 100
	mkdir -p sys/fs/btrfs/uuid/{devices/sdd1,allocation/data/single}
	mounted 0:2 8:10 8:21 8:70 253:0 253:2
	hold sdc/sdc1 dm-0 253:0 dm/uuid LVM-1
	hold sde dm-1 253:1 dm/uuid mpath-1
	hold sde/holders/dm-1 dm-2 253:2 dm/uuid LVM-2
	hold sdf dm-3 253:3 dm/uuid LVM-3
	assert_timers 'off off off off 15 15 5' 'off off off off off 600 100'
}

test_a_leg_of_a_mirror_can_still_fail() {
	local number=0 disk

	for disk in sd{a..d}; do
		add_host $((++number)) "$disk" 15 600
	done
	mounted 9:0 9:1 253:1
	hold sda md0 9:0 md/level raid1
	hold sdb dm-0 253:0 dm/name vg-root_rimage_0
	hold sdb/holders/dm-0 dm-1 253:1 dm/name vg-root
	mkdir -p sys/fs/btrfs/uuid/{devices/sdc1,allocation/data/raid1}
	hold sdd md1 9:1 md/level raid0
	assert_timers '15 15 15 off' 'off off off off'
}

test_dracuts_queue_is_asked_for_where_it_is_a_module() {
	# shellcheck source=tools/srpctl/dist/initramfs/dracut-module.sh
	. "$SCRIPTS/dracut-module.sh"
	assert_eq "$(dracutbasedir=$PWD depends)" rootfs-block
	mkdir -p modules.d/77initqueue
	assert_eq "$(dracutbasedir=$PWD depends | xargs)" 'rootfs-block initqueue'
}
