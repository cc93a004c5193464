# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# ib_srpt and a RAM disk over softib, on one CPU.
# guest: --icount

part_setup() {
	fabric_up 2
	target_load
	target_port "$(gid_of 1)"
	prepare_buffers
}

part_measure() {
	local name

	login 1
	add_workloads "${USUAL[@]}"
	run_jobs

	wakeup_preemption on
	for name in {read,write}-4k-{d1,d32,batch}; do
		# shellcheck disable=SC2086
		add_job "preempted-$name" ${WORKLOADS[$name]}
	done
	run_jobs
	wakeup_preemption off
}
