# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# ib_srpt and a RAM disk over rxe and the RDMA CM, on one CPU.
# guest: --icount

ADDRESS=192.0.2.1
PORT=5555
ADD_TARGET=/sys/class/infiniband_srp/srp-rxe0-1/add_target

part_setup() {
	local gid guid

	modprobe -a dummy rdma_rxe crc32_generic
	ip link add wire mtu 9000 type dummy
	ip address add "$ADDRESS/24" dev wire
	ip link set wire up
	rdma link add rxe0 type rxe netdev wire
	target_load
	mkdir -p "$LIO/srpt"
	echo "$PORT" >"$LIO/srpt/discovery_auth/rdma_cm_port"
	gid=$(</sys/class/infiniband/rxe0/ports/1/gids/0)
	guid=${gid:20}
	target_port "$gid" "0x0000000000000000${guid//:/}"
	prepare_buffers
}

part_measure() {
	add_target "id_ext=$SERVICE,ioc_guid=$SERVICE,dest=$ADDRESS:$PORT"
	add_workloads "${USUAL[@]}"
	run_jobs
}
