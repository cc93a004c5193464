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
	cp /bin/busybox "$SCRIPTS"/{check,connect}-root bin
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
	assert_eq "$(warning_for $'Port = "0x0002C90300FFEE01"\r\nport=0002:c903:00ff:ee01\n# dest=')" ''
}
