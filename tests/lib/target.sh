# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The kernel's own SRP target, ib_srpt on LIO, serving RAM disks.

LIO=/sys/kernel/config/target
SERVICE=0651000000005e71

# ramdisk NAME MEBIBYTES [BLOCK-SIZE]
ramdisk() {
	local dir=$LIO/core/rd_mcp_0/$1

	mkdir -p "$dir"
	echo "rd_pages=$(($2 * 256))" >"$dir/control"
	echo "$1" >"$dir/wwn/vpd_unit_serial"
	echo 1 >"$dir/enable"
	echo "${3:-512}" >"$dir/attrib/block_size"
}

# ib_srpt takes every HCA on which its service ID is still free, so set portals up first.
target_load() {
	modprobe ib_srpt "srpt_service_guid=0x$SERVICE" "$@"
	ramdisk disk0 32
}

# tpg_of GID
tpg_of() {
	echo "$LIO/srpt/0x${1//:/}/tpgt_1"
}

# target_lun GID LUN [BACKSTORE]: show a LUN to the initiators allowed so far.
target_lun() {
	local tpg acl

	tpg=$(tpg_of "$1")
	mkdir -p "$tpg/lun/lun_$2"
	ln -s "$LIO/core/${3:-rd_mcp_0/disk0}" "$tpg/lun/lun_$2/disk"
	for acl in "$tpg"/acls/*; do
		mkdir "$acl/lun_$2"
		ln -s "$tpg/lun/lun_$2" "$acl/lun_$2/lun"
	done
}

# target_port GID [INITIATOR-PORT-ID...]: serve disk0 there; by default, to softib0.
target_port() {
	local gid=$1 tpg id

	shift
	tpg=$(tpg_of "$gid")
	(($#)) || set -- 0x00000000000000000651000000000101
	for id; do
		mkdir -p "$tpg/acls/$id"
	done
	target_lun "$gid" 0
	echo 1 >"$tpg/enable"
}

# target_enable GID 0|1: disabling a port also disconnects its initiators.
target_enable() {
	echo "$2" >"$(tpg_of "$1")/enable"
}
