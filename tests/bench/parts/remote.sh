# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# ib_srpt in another guest. By the host's clock, so as noisy as the host is busy.
# guest: --cpus 1
# peer: tests/bench/remote-target.sh

RUNTIME=2s

part_setup() {
	ip link set eth0 mtu 9000 up
	modprobe softib hcas=1 uplink=eth0 profiles=connectx
	wait_for 120 all_ports_active
	nap 2
}

part_measure() {
	login 1
	add_workloads {read,write}-4k-{d1,d32} read-16k-d32
	run_jobs
}
