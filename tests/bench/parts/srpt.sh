# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# ib_srpt and a RAM disk on connectx and one CPU.
# guest: --icount

part_setup() {
	fabric_up 2 profiles=connectx,connectx
	target_load
	target_port "$(gid_of 1)"
	prepare_buffers
}

part_measure() {
	login 1
	add_workloads "${USUAL[@]}"
	run_jobs
}
