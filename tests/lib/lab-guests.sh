# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What tests/host/lab.sh has its guests do. The initiator has softib0, and the target the rest.

. tests/lib/fabric.sh
. tests/lib/partitions.sh
. tests/lib/target.sh
. tests/lib/initiator.sh
. tests/lib/portal.sh
. tests/lib/gsi.sh

FRONT=1 TARGET=2 SM=3
# These guests keep real time, so the waits that the cases do not test are short.
BRISK=ack_timeout_ms=500,write_grace_ms=1000

# LUN 0 is the guest's disk, which outlasts it. LUN 1 is in memory.
target_up() {
	local disk=$LIO/core/iblock_0/lasting tpg

	partitions '0x7fff ALL=full' '0x1 0=full' "0x2 0=full $FRONT=full $TARGET=full" \
		"0x3 0=limited $TARGET=full"
	modprobe -a ib_umad ib_uverbs
	modprobe softib first=1 hcas=3 uplink=eth0
	portal_up front $FRONT $TARGET
	target_load
	portals_down
	modprobe target_core_iblock
	mkdir -p "$disk"
	echo udev_path=/dev/vda >"$disk/control"
	echo lasting >"$disk/wwn/vpd_unit_serial"
	echo 1 >"$disk/enable"
	ramdisk swap 128
	tpg=$(tpg_of "$(gid_of $TARGET)")
	mkdir -p "$tpg/acls/0x00000000000000000651000000000101"
	target_lun "$(gid_of $TARGET)" 0 iblock_0/lasting
	target_lun "$(gid_of $TARGET)" 1 rd_mcp_0/swap
	echo 1 >"$tpg/enable"
	sm_start $SM
}

initiator_up() {
	modprobe -a ib_umad ib_uverbs
	modprobe softib hcas=1 uplink=eth0
	load_initiator
	wait_for 120 all_ports_active
	wait_for 30 sa_answers
}

find_disk() {
	find_host
	has_disk "$@"
}

# The target's side of a new case.
reset_target() {
	portals_down
	proxy_down
	fabric log
}

# netem [SETTING...]: for what this guest sends.
netem() {
	tc qdisc replace dev eth0 root netem limit 10000 "$@"
}

# redirect_to_target [BACKEND-ATTRIBUTE=VALUE...]
redirect_to_target() {
	portal_up front $FRONT $TARGET "$@"
}

redirect_to_a_pool_qp() {
	proxy_up $TARGET 0x8002
	redirect_to_target redirect=lid "qpn=$PROXY_QPN"
	echo "$PROXY_QPN"
}

# use_disk HCA [OPTIONS]: log in there, use the disk, and do so again after a reconnect.
use_disk() {
	login "$1" "$BRISK,${2:-}"
	verify_io --offset=210m --size=512k
	assert_file "$HOST/reconnects" 0
	assert_file "$HOST/dgid" "$(gid_of $TARGET)"
	fabric qp-error softib0
	verify_io --offset=210m --size=256k
	hang_up
}

# ask LID P_KEY: the service of gsi_peer.
ask() {
	gsi call 0 "lid=$1" "pkey=$2" sl=5
	file_is "$GSI_PEER/result" 'ok *'
}

# login_for_good [OPTIONS]: with I/O that waits through any outage.
login_for_good() {
	login $TARGET "$BRISK,${1:-}"
	echo off >"$RPORT/fast_io_fail_tmo"
}

# has_written COUNT [LUN]
has_written() {
	find_disk "${2:-0}"
	has_completed "$1" writes
}

# Slowly, into a part of the disk that nothing else uses.
write_and_verify() {
	find_disk
	verify_io --offset=200m --size=4m --bs=16k --rate_iops=,30
}

assert_host() {
	find_host
	wait_for 120 file_is "$HOST/$1" "$2"
}

# keep_writing: to the second half of the disk, for ever.
keep_writing() {
	find_disk
	while dd if=/dev/zero of="$DISK" bs=64k seek=2048 count=512 oflag=direct status=none; do :; done
}

mount_disk() {
	find_disk
	mkdir -p /run/disk
	mount "$DISK" /run/disk
}

# pattern NAME: 2 MB that tell one file from another.
pattern() {
	seq -f "$1 %.0f" 150000
}

new_file_system() {
	find_disk
	mkfs.ext4 -qF -O ^resize_inode -E nodiscard -J size=4 -N 64 "$DISK" 120m
	mount_disk
	# So that what a case leaves dirty stays so.
	echo 0 >/proc/sys/vm/dirty_writeback_centisecs
}

write_file() {
	pattern "$1" >"/run/disk/$1"
}

assert_file_whole() {
	pattern "$1" | cmp - "/run/disk/$1"
}

assert_dirty() {
	assert_true "$(awk '$1 == "Dirty:" { print $2 }' /proc/meminfo) > 1000" "dirty KiB"
}

start_swapping() {
	find_disk 1
	mkswap -q "$DISK"
	swapon "$DISK"
	# If all stops, have the kernel say where.
	echo 45 >/proc/sys/kernel/hung_task_timeout_secs
}

# Fill all memory and 24 MB more, and then check it.
hog_memory() {
	# shellcheck disable=SC2016
	awk '$1 == "MemAvailable:" { print int($2 / 4) + 6000 }' /proc/meminfo | perl -e '
		my ($count, @pages) = 0 + <STDIN>;
		$pages[$_] = pack("N", $_) x 1000 for 0 .. $count;
		$pages[$_] eq pack("N", $_) x 1000 or die "page $_ has changed" for 0 .. $count;
		exec "true"'
}

flood_page_cache() {
	dd if=/dev/zero of=/run/disk/flood bs=1M count=48 conv=fsync status=none
}

# swapped_out_more PAGES: than at the last call.
swapped_out_more() {
	local before=0 now

	[[ ! -e /run/swapped ]] || read -r before </run/swapped
	now=$(sed -n 's/^pswpout //p' /proc/vmstat)
	((now > before + $1)) && echo "$now" >/run/swapped
}

assert_no_io_errors() {
	assert_eq "$(dmesg | grep -E 'I/O error|-error on swap|Out of memory')" '' errors
}

# The target goes away for 3 s.
bounce_target() {
	target_enable "$(gid_of $TARGET)" 0
	nap 3
	target_enable "$(gid_of $TARGET)" 1
}
