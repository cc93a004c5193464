# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Those commands of root.rst and upgrade.rst that need multipathd, but neither a boot nor packages.
# The suites root-disk and packaging follow the others.
# guest stock: --kernel 6.12 --cpus 1
# packages: multipath-tools systemd udev

. tests/lib/fabric.sh
. tests/lib/target.sh
. tests/lib/initiator.sh
. tests/lib/portal.sh
. tests/lib/multipath.sh
. tests/lib/two-ports.sh
. tests/lib/manual.sh

# Set by the manual's commands.
root=''

# The disk has the WWID of the manual's example.
suite_setup() {
	two_ports_up
	ramdisk 1234 32
	target_lun "$(gid_of 1 1)" 1 rd_mcp_0/1234
	target_lun "$(gid_of 1 2)" 1 rd_mcp_0/1234
	modprobe -a ext4 crc32c_generic
	cp tools/srpctl/dist/srp-restore.service /etc/systemd/system
	multipathd_start
	follow root 1 3
	echo "$root" >/run/root
}

case_setup() {
	root=$(</run/root)
	wait_for 60 map_has_paths 4
}

# The system to copy is a small one, which borrows the guest's programs.
test_copying_the_system() {
	local system=/run/system dir

	assert_eq "$(multipathd show maps raw format %Q | xargs)" on queueing
	mkdir -p $system/{dev,etc,mnt,proc,usr}
	cp -a /{bin,lib,lib64,sbin} $system
	cp -a /etc/alternatives $system/etc
	printf '%s\n' 'UUID=old / xfs defaults 0 1' '/dev/vda1 /boot ext4 defaults 0 2' >$system/etc/fstab
	blocks root 7 >$system/commands
	for dir in dev proc usr; do
		echo "mount --bind /$dir $system/$dir"
	done | cat - <(echo "root=$root chroot $system bash -e commands") | unshare --mount bash -e
	assert_eq "$(debugfs -R 'cat etc/fstab' "$root")" \
		$'/dev/vda1 /boot ext4 defaults 0 2\n'"$root / ext4 defaults 0 1"
	debugfs -R 'cat commands' "$root" | cmp - $system/commands
}

# multipathd takes a moment to add the paths.
restored_and_healthy() {
	follow upgrade 7
	[[ $out == *OK* ]]
}

test_upgrading_the_kernel_and_a_target() {
	follow upgrade 5
	assert_eq "$out" "$(uname -r): $(<VERSION)"
	exec 3<"$root"
	follow upgrade 6
	wait_for 60 map_has_paths 2
	target_enable "$(gid_of 1)" 0
	DISK=$root verify_io
	target_enable "$(gid_of 1)" 1
	wait_for 60 restored_and_healthy
	wait_for 60 map_has_paths 4
}
