# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Either SRP initiator, through the interface that they share.

ADD_TARGET=/sys/class/infiniband_srp/srp-softib0-1/add_target

# load_intree_initiator [PARAMETER...]: the kernel's own ib_srp, which stock kernels have.
load_intree_initiator() {
	modprobe -a scsi_transport_srp rdma_cm sd_mod
	insmod "/lib/modules/$(uname -r)/kernel/drivers/infiniband/ulp/srp/ib_srp.ko" "$@"
}

load_initiator() {
	modprobe sd_mod
	modprobe ib_srp "$@"
	[[ -e /sys/module/ib_srp/version ]] || fail "modprobe loaded the in-tree driver"
}

# target_line HCA [OPTIONS]: what ibsrpdm -c prints for that HCA, and more options.
target_line() {
	printf 'id_ext=%s,ioc_guid=%s,dgid=fe80000000000000065100000000%02x01,pkey=ffff,service_id=%s%s\n' \
		"$SERVICE" "$SERVICE" $(($1 + 1)) "$SERVICE" "${2:+,$2}"
}

# has_disk [LUN]: sets DISK. Its node comes before its queue's files, and the link "bdi" last.
has_disk() {
	local block=("$HOST"/device/target*/*:0:0:"${1:-0}"/block/*)

	DISK=/dev/${block[0]##*/}
	[[ -b $DISK && -L ${block[0]}/bdi ]]
}

# await_disk [LUN]: sets DISK, once sd has finished with all of HOST's units. It goes on probing
# after a disk has appeared, and those commands would take a case's faults or spoil its counts.
await_disk() {
	local unit

	wait_for 60 has_disk "$@"
	for unit in "$HOST"/device/target*/*:0:0:*; do
		# This waits for the probe, and is then refused.
		echo "${unit##*/}" 2>/dev/null >/sys/bus/scsi/drivers/sd/bind || true
	done
}

# has_completed COUNT reads|writes: DISK has, at least so many.
has_completed() {
	local -A count

	read -r 'count[reads]' _ _ _ 'count[writes]' _ <"/sys/block/${DISK##*/}/stat"
	((count[$2] >= $1))
}

# Set HOST and RPORT to the newest SRP host's folders in sysfs.
find_host() {
	local dir newest=-1

	for dir in /sys/class/srp_host/host*; do
		[[ -e $dir ]] || fail "there is no SRP host"
		((${dir##*host} < newest)) || newest=${dir##*host}
	done
	HOST=/sys/class/scsi_host/host$newest
	# shellcheck disable=SC2034
	RPORT=/sys/class/srp_remote_ports/port-$newest:1
}

# add_target LINE: log in, and set HOST, RPORT and DISK.
add_target() {
	echo "$1" >"$ADD_TARGET"
	find_host
	await_disk
}

# login HCA [OPTIONS]
login() {
	add_target "$(target_line "$@")"
}

no_hosts() {
	local hosts=(/sys/class/srp_host/*)

	[[ ! -e ${hosts[0]} ]]
}

logout_all() {
	local rport

	for rport in /sys/class/srp_remote_ports/*; do
		[[ ! -e $rport ]] || echo 1 >"$rport/delete"
	done
	wait_for 30 no_hosts
}

has_only_mad_qps() {
	[[ $(<"$SOFTIB/counters") == 'softib0 qps=0 '* ]]
}

# A host that has left sysfs still stands in the way of the same login, until its QPs are gone.
hang_up() {
	logout_all
	wait_for 30 has_only_mad_qps
	nap 0.5
}

# A unit's blocks in doubt outlive its hosts, and would delay the next case's writes.
forget_doubts() {
	[[ -e /sys/module/ib_srp/version ]] || return 0
	# kmod's programs would read /lib/modules from the host, which is slow.
	[[ -e /run/ib_srp.ko ]] || cp "$(modinfo -n ib_srp)" /run/ib_srp.ko
	wait_for 30 /run/busybox rmmod ib_srp 2>/dev/null
	/run/busybox insmod /run/ib_srp.ko
}

# verify_io [FIO-OPTION...] [--name=JOB [FIO-OPTION...]]...: write to DISK, read it back and compare.
verify_io() {
	# With no such disk, fio would pass on a file of its own making.
	[[ -b $DISK ]] || fail "'$DISK' is not a disk"
	[[ $* == *--name=* ]] || set -- "$@" --name=verify
	fio --filename="$DISK" --direct=1 --ioengine=libaio --iodepth=8 \
		--rw=randwrite --bsrange=4k-64k --size=1m --verify=crc32c --verify_fatal=1 \
		--verify_state_save=0 --randseed="$RANDOM" --randrepeat=0 --thread --minimal "$@" \
		>/run/fio.out
}
