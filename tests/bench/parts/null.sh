# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# The null target on connectx and one CPU, and scsi_debug for the cost of the block and SCSI layers alone.
# guest: --icount

. tests/lib/multipath.sh

STOPWATCH=/sys/module/srp_stopwatch/parameters

part_setup() {
	fabric_up 2 profiles=connectx,connectx
	null_up 1
	prepare_buffers
	cp "$(modinfo -n srp_stopwatch)" /run
	insmod --version >/dev/null
}

# The probes slow everything down, so they get a job of their own.
add_probed() {
	# shellcheck disable=SC2086
	add_job "probed-$1" ${WORKLOADS[$1]} \
		"exec_prerun=insmod /run/srp_stopwatch.ko host=${HOST##*host}" \
		"exec_postrun=(cat $STOPWATCH/report && rmmod srp_stopwatch)"
}

# Two paths, which take turns.
measure_multipath() {
	local first=$DISK

	wanted multipath-read-4k-d32 || return 0
	plain_queue
	login 1 id_ext=2
	plain_queue
	multipath_create "0 65536 multipath 0 0 1 1 service-time 0 2 0 $first $DISK"
	# shellcheck disable=SC2086
	add_job multipath-read-4k-d32 ${WORKLOADS[read-4k-d32]}
	run_jobs
	multipath_down
}

part_measure() {
	local polled=()

	login 1
	add_workloads "${USUAL[@]}"
	add_probed read-4k-batch
	add_probed read-4k-d1
	run_jobs
	measure_multipath

	logout
	[[ $DRIVER != ours ]] || polled=(hipri)
	login 1 ${polled:+poll_queues=1}
	add_job polled-4k-d1 rw=randread ioengine=io_uring "${polled[@]}"
	run_jobs
}

measure_small() {
	add_workloads {read,write}-4k-{d1,d32,batch} read-16k-{d1,d32}
	run_jobs
}

part_measure_others() {
	measure_scsi_debug measure_small
}
