# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# What "make demo" runs in the guest.
set -eE
trap 'echo "The demo failed at: $BASH_COMMAND"; dmesg | tail -n 20' ERR

. tests/lib/assert.sh
. tests/lib/fabric.sh
. tests/lib/target.sh
. tests/lib/initiator.sh
. tests/lib/portal.sh
. tests/lib/partitions.sh
. tests/lib/gsi.sh

heading() {
	printf '\n== %s\n' "$*"
}

# One line for each hop of the last login.
show_hops() {
	sed 's/^/   asked      /; s/ -> \(REJ ..\) -> /\n   \1 ->  /g' "$HOST/redirect_chain"
	echo "   logged in: $DISK"
}

use_disk() {
	mkfs.ext4 -q "$DISK"
	mkdir /run/disk
	mount "$DISK" /run/disk
	sum=$(head -c 4M /dev/urandom | tee /run/disk/data | md5sum)
	umount /run/disk
	echo "   made ext4, wrote 4 MiB, unmounted: md5 ${sum%% *}"
	blockdev --flushbufs "$DISK"
	mount "$DISK" /run/disk
	assert_eq "$(md5sum </run/disk/data)" "$sum" "the data"
	umount /run/disk
	echo "   mounted again and read it back: the same"
}

heading "A software fabric under OpenSM: an initiator, three portals, and ib_srpt"
partitions '0x7fff ALL=full' '0x0002 ALL=full'
fabric_up 5
portal_up third 3 4 redirect=lid
portal_up second 2 3 redirect=path
portal_up first 1 2 redirect=gid
target_load
target_port "$(gid_of 4)"

heading "modprobe ib_srp, and write the first portal's address to add_target"
load_initiator
login 1
show_hops

heading "Use the disk"
use_disk
logout_all

heading "A redirect to a CM on a QP other than 1, in a second partition"
proxy_up 4 0x8002
portal_down first
portal_up first 1 4 redirect=lid pkey=0x8002 "qpn=$PROXY_QPN"
login 1
show_hops
mount "$DISK" /run/disk
assert_eq "$(md5sum </run/disk/data)" "$sum" "the data"
umount /run/disk
echo "   the file is still the same"
logout_all

heading "The portal answers a management query in the partition that it came from"
fabric log
dm_query 0 1 0x8002
packets class=0x06 'from=softib[01]/1' 'to=softib[01]/1' | awk '{ print "  ", $2, $3, $7, $8, $9, $15 }'
assert_packets 1 from=softib1/1 to=softib0/1 method=0x81 pkey=0x8002 sqp=1

heading "The demo passed"
