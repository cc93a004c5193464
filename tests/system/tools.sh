# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The programs that admins run on top of the initiator.
# guest stock: --kernel 6.12
# slow: 256_luns
# packages: udev multipath-tools lsscsi sg3-utils xfsprogs

. tests/lib/fabric.sh
. tests/lib/target.sh
. tests/lib/initiator.sh
. tests/lib/multipath.sh

# HCA 0 has two ports. Each target port serves one purpose.
PLAIN=1 ODD_DISKS=2 MANY_LUNS=3

suite_setup() {
	fabric_up 4 profiles=dual-port
	target_load
	target_port "$(gid_of $PLAIN)" 0x0000000000000000065100000000010{1,2} \
		0x06510000000002010651000000000101
	load_initiator
	modprobe sg
}

case_teardown() {
	logout_all
}

count_hosts() {
	local hosts=(/sys/class/srp_host/*)

	echo ${#hosts[@]}
}

# file_lun LUN MEBIBYTES: a thin disk, on a file.
file_lun() {
	local dir=$LIO/core/fileio_0/lun$1

	mkdir -p "$dir"
	echo "fd_dev_name=/dev/shm/lun$1,fd_dev_size=$(($2 << 20))" >"$dir/control"
	# Without a serial number, LIO hides the pages that tell how to discard.
	echo "lun$1" >"$dir/wwn/vpd_unit_serial"
	echo 1 >"$dir/enable"
	echo 1 >"$dir/attrib/emulate_tpu"
	target_lun "$(gid_of $ODD_DISKS)" "$1" "fileio_0/lun$1"
}

# check_file_system TYPE
check_file_system() {
	mkdir -p /run/mnt
	mount -t "$1" "$DISK" /run/mnt
	cp -r /usr/share/common-licenses /usr/bin/fio /run/mnt
	umount /run/mnt
	blockdev --flushbufs "$DISK"
	mount -t "$1" "$DISK" /run/mnt
	diff -r /usr/share/common-licenses /run/mnt/common-licenses
	cmp /usr/bin/fio /run/mnt/fio
	umount /run/mnt
}

test_srp_daemon_logs_in_once() {
	local run=(timeout 60 srp_daemon -e -c -n -o -i softib0 -p 1 -f /run/srp_daemon.conf)

	printf 'a dgid=%s,queue_size=32\nd\n' "$(gid_of $PLAIN | tr -d :)" >/run/srp_daemon.conf
	"${run[@]}"
	find_host
	assert_file "$HOST/can_queue" 32
	await_disk
	verify_io
	fabric log
	"${run[@]}"
	assert_eq "$(count_hosts)" 1 hosts
	assert_packets 0 cm=REQ
	assert_eq "$(dmesg | grep -c 'add_target refused')" 0 "refused logins"
}

test_lsscsi_and_sg3_utils() {
	login $PLAIN
	assert_match "$(lsscsi -t)" "disk +srp:0651:0000:0000:0101 +$DISK"
	assert_match "$(lsscsi -H)" ib_srp
	assert_match "$(sg_inq "$DISK")" "LIO-ORG.*serial number: disk0"
	assert_match "$(sg_readcap "$DISK")" "Number of logical blocks=65536"
	sg_turs "$DISK"
}

test_ext4_xfs_and_discard() {
	target_port "$(gid_of $ODD_DISKS)"
	file_lun 1 320
	login $ODD_DISKS
	has_disk 1
	mkfs.ext4 -q -O ^has_journal "$DISK" 32M
	check_file_system ext4
	mkfs.xfs -q -f -K "$DISK"
	check_file_system xfs
	assert_true "$(stat -c %b /dev/shm/lun1) > 2000" "blocks in use"
	blkdiscard -f "$DISK"
	assert_eq "$(stat -c %b /dev/shm/lun1)" 0 "blocks in use"
}

test_4_kib_sectors_on_sparse_and_large_luns() {
	local lun

	[[ -d $(tpg_of "$(gid_of $ODD_DISKS)") ]] || target_port "$(gid_of $ODD_DISKS)"
	ramdisk large_sectors 8 4096
	for lun in 77 16383 1099511627776; do
		target_lun "$(gid_of $ODD_DISKS)" $lun rd_mcp_0/large_sectors
	done
	login $ODD_DISKS
	for lun in 77 16383 1099511627776; do
		has_disk $lun
		assert_file "/sys/block/${DISK##*/}/queue/logical_block_size" 4096
	done
	verify_io
}

# sd gathers these into commands of many one-sector segments that lie apart.
test_unaligned_and_scattered_buffers() {
	login $PLAIN
	verify_io --bsrange=512-512 --rw=write --size=256k --iodepth=64 --iodepth_batch_submit=64 \
		--iomem_align=512
	verify_io --bsrange=512-3m --size=12m --iomem_align=1536
	assert_file "$HOST/reconnects" 0
}

test_256_luns() {
	local tpg

	target_port "$(gid_of $MANY_LUNS)"
	tpg=$(tpg_of "$(gid_of $MANY_LUNS)")
	# One process for all, as a thousand would take minutes under emulation.
	perl -e '($disk, $tpg, $acl) = @ARGV;
		mkdir "$tpg/lun/lun_$_" and symlink $disk, "$tpg/lun/lun_$_/disk" and mkdir "$acl/lun_$_"
			and symlink "$tpg/lun/lun_$_", "$acl/lun_$_/lun" or die $! for 1 .. 255' \
		"$LIO/core/rd_mcp_0/disk0" "$tpg" "$tpg"/acls/*
	login $MANY_LUNS
	assert_eq "$(find "$HOST"/device/target* -maxdepth 1 -name '*:0:0:*' | wc -l)" 256 LUNs
	has_disk 255
	verify_io
}

has_link_by_id() {
	local link=(/dev/disk/by-id/wwn-0x6001405*)

	[[ -b ${link[0]} ]]
}

test_udev_links_and_multipathd_over_two_ports() {
	printf 'defaults {\n find_multipaths no\n polling_interval 1\n}\n' \
		>/etc/multipath.conf
	multipathd_start
	login $PLAIN
	wait_for 60 has_link_by_id
	ADD_TARGET=/sys/class/infiniband_srp/srp-softib0-2/add_target
	login $PLAIN
	echo 0 >"$RPORT/fast_io_fail_tmo"
	wait_for 60 paths_are "active ready active ready"
	DISK=/dev/dm-0
	verify_io
	fabric link softib0/2 down
	verify_io
	wait_for 30 paths_are "active ready failed faulty"
	multipathd_stop
}
