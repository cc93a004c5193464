# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# Real work on one RAM disk, served by ib_srpt and by NVMe over RDMA, on connectx and one CPU;
# and on scsi_debug.
# guest: --icount

. tests/lib/portal.sh

NVMET=/sys/kernel/config/nvmet
ADDRESS=192.0.2.1

# The RDMA CM needs an IP address. Both ends are in one kernel, so both use the HCA that has it.
serve_nvme() {
	local subsystem=$NVMET/subsystems/bench

	modprobe -a ib_ipoib nvmet-rdma nvme-rdma
	ip address add "$ADDRESS/24" dev ib0
	ip link set lo up
	ip link set ib0 up
	mkdir -p "$subsystem/namespaces/1" "$NVMET/ports/1"
	set_attributes "$subsystem" attr_allow_any_host=1
	set_attributes "$subsystem/namespaces/1" device_path=/dev/ram0 enable=1
	set_attributes "$NVMET/ports/1" addr_trtype=rdma addr_adrfam=ipv4 "addr_traddr=$ADDRESS" \
		addr_trsvcid=4420
	ln -s "$subsystem" "$NVMET/ports/1/subsystems"
}

stop_nvme() {
	rm "$NVMET/ports/1/subsystems/bench"
	rmdir "$NVMET"/{ports/1,subsystems/bench{/namespaces/1,}}
	rmmod ib_ipoib
}

# LIO claims the disk for itself, so the two targets take turns.
serve_srp() {
	local store=$LIO/core/iblock_0/ram

	mkdir -p "$store"
	set_attributes "$store" control=udev_path=/dev/ram0 wwn/vpd_unit_serial=b0 enable=1
	target_lun "$(gid_of 1)" 1 iblock_0/ram
}

stop_srp() {
	local tpg

	tpg=$(tpg_of "$(gid_of 1)")
	rm "$tpg"/acls/*/lun_1/lun
	rmdir "$tpg"/acls/*/lun_1
	rm "$tpg/lun/lun_1/disk"
	rmdir "$tpg/lun/lun_1" "$LIO/core/iblock_0/ram"
}

part_setup() {
	fabric_up 2 profiles=connectx,connectx
	modprobe brd rd_nr=1 rd_size=32768
	dd if=/dev/zero of=/dev/ram0 bs=1M count=32 oflag=direct status=none
	target_load
	target_port "$(gid_of 1)"
}

# As a file server would have it.
streaming_queue() {
	plain_queue
	set_attributes "/sys/block/${DISK##*/}/queue" nomerges=0 read_ahead_kb=4096
}

measure_work() {
	local cache

	# An NVMe disk always gets flushes, so let fsync send them to the SCSI disks too.
	for cache in "/sys/block/${DISK##*/}"/device/scsi_disk/*/cache_type; do
		[[ ! -e $cache ]] || echo 'temporary write back' >"$cache"
	done
	add_workloads {read,write}-4k-{d1,batch} read-16k-d1 database-8k
	run_jobs
	add_workloads stream-{read,write}-4m
	TUNE=streaming_queue run_jobs
}

part_measure() {
	serve_srp
	login 1
	await_disk 1
	measure_work
	logout
	stop_srp
}

# Without the NVMe multipath layer, as the SCSI disks have none.
measure_nvme() {
	local DRIVER=nvme

	modprobe nvme-core multipath=N
	serve_nvme
	echo "transport=rdma,traddr=$ADDRESS,trsvcid=4420,nqn=bench" >/dev/nvme-fabrics
	DISK=/dev/nvme0n1
	wait_for 20 test -L /sys/block/nvme0n1/bdi
	measure_work
	keep_symbols
	echo 1 >/sys/class/nvme/nvme0/delete_controller
	stop_nvme
}

part_measure_others() {
	measure_nvme
	measure_scsi_debug measure_work
}
