# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The stage for srpctl's faults. softib0 is the initiator, and softib2 another host. softib1 serves
# a store that can stall, through two ports that each have an ALUA group. softib3 has the SM.

. tests/lib/fabric.sh
. tests/lib/target.sh
. tests/lib/initiator.sh
. tests/lib/portal.sh
. tests/lib/multipath.sh
. tests/lib/store.sh
. tests/lib/two-ports.sh
. tests/lib/srpctl.sh

STORE=$STORES/abc1
SAVED=/run/saved
OTHER_ID=0x00000000000000000651000000000301
declare -A ALUA=([active]=0 [non-optimized]=1 [standby]=2 [unavailable]=3 [transitioning]=15)

# alua TARGET-PORT STATE
alua() {
	local offline=0

	# LIO has this state for each port, and the others for each group.
	[[ $2 != offline ]] || offline=1
	echo $offline >"$(tpg_of "$(gid_of 1 "$1")")/lun/lun_0/alua_tg_pt_offline"
	((!offline)) || return 0
	echo "${ALUA[$2]}" >"$STORE/alua/port$1/alua_access_state"
}

suite_setup() {
	local port

	mkdir -p {/var,/etc}/target/{alua,pr}
	fabric_up 3 profiles=dual-port,dual-port
	# This keeps ib_srpt off softib0.
	portal_up p 0 1
	target_load
	portals_down
	store_up abc1 16
	echo 1 >"$STORE/attrib/emulate_write_cache"
	for port in 1 2; do
		mkdir -p "$(tpg_of "$(gid_of 1 $port)")/acls/"{$OTHER_ID,"$(path_id $port 2)"}
		store_port abc1 "$(gid_of 1 $port)" "$(path_id $port 1)"
		mkdir "$STORE/alua/port$port"
		set_attributes "$STORE/alua/port$port" tg_pt_gp_id=$port alua_access_type=1
		echo port$port >"$(tpg_of "$(gid_of 1 $port)")/lun/lun_0/alua_tg_pt_gp"
	done
	modprobe -a scsi_dh_alua loop dm-multipath dm-service-time
	load_initiator
	preload srpctl dd dmsetup sg_persist sg_raw sg_turs
}

case_teardown() {
	mend_path 1
	mend_path 2
	wait_for 60 all_ports_active
	alua 1 active
	alua 2 active
	multipath_down
	hang_up
	# While it retries a query, the ALUA handler keeps a port group and its old state.
	nap 5
	rm -rf $SAVED /run/srpctl /var/lib/srpctl
}

# connect_to TARGET-PORT [ARGUMENT...]
connect_to() {
	srpctl connect --port softib0:1 "$(gid_of 1 "$1")" {id_ext,ioc_guid,service_id}="$SERVICE" \
		"initiator_ext=065100000000020$1" "${@:2}"
	find_host
	await_disk
}

# two_paths [ARGUMENT...]: sets first and second to their disks.
# shellcheck disable=SC2034
two_paths() {
	connect_to 1 "$@"
	first=$DISK
	connect_to 2 --port softib0:2 "$@"
	second=$DISK
}

# unmap_lun TARGET-PORT LUN
unmap_lun() {
	local tpg

	tpg=$(tpg_of "$(gid_of 1 "$1")")
	rm "$tpg"/acls/*/"lun_$2/lun" "$tpg/lun/lun_$2/disk"
	rmdir "$tpg"/acls/*/"lun_$2" "$tpg/lun/lun_$2"
}

# reserve DISK TYPE
reserve() {
	sg_turs "$1" || sg_turs "$1"
	sg_persist -n --out --register-ignore --param-sark=1 "$1"
	sg_persist -n --out --reserve --param-rk=1 --prout-type="$2" "$1"
	# shellcheck disable=SC2064
	trap "sg_persist -n --out --clear --param-rk=1 $1" EXIT
}

# other_host: log in from softib2, and set OTHER to its disk.
# shellcheck disable=SC2034
other_host() {
	local HOST RPORT DISK

	ADD_TARGET=${ADD_TARGET/softib0/softib2} login 1
	OTHER=$DISK
	wait_for 1 sg_turs "$OTHER"
}

# loop_store NAME: the back store iblock_0/NAME, of 8 MiB. It can be resized.
loop_store() {
	local dir=$LIO/core/iblock_0/$1

	[[ ! -d $dir ]] || { resize_store "$1" 8M && return 0; }
	truncate -s 8M "/run/$1"
	mkdir -p "$dir"
	set_attributes "$dir" "control=udev_path=$(losetup -f --show "/run/$1")" \
		"wwn/vpd_unit_serial=$1" enable=1
}

# resize_store NAME SIZE
resize_store() {
	truncate -s "$2" "/run/$1"
	losetup -c "$(losetup -nO NAME -j "/run/$1")"
}
