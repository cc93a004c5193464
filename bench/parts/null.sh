# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# The null target on one CPU, and scsi_debug for the cost of the block and SCSI layers alone.
# guest: --icount

STOPWATCH=/sys/module/srp_stopwatch/parameters/report

part_setup() {
	fabric_up 2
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
		"exec_postrun=(cat $STOPWATCH && rmmod srp_stopwatch)"
}

part_measure() {
	local polled=() old_burst

	old_burst=$(<"$BURST")
	login 1
	add_workloads "${USUAL[@]}"
	add_probed read-4k-batch
	add_probed read-4k-d1
	run_jobs

	# The worst case for batching: an interrupt for each completion.
	echo 1 >"$BURST"
	# shellcheck disable=SC2086
	add_job no-burst-read-4k-batch ${WORKLOADS[read-4k-batch]}
	run_jobs
	echo "$old_burst" >"$BURST"

	logout
	[[ $DRIVER != ours ]] || polled=(hipri)
	login 1 ${polled:+poll_queues=1}
	add_job polled-4k-d1 rw=randread ioengine=io_uring "${polled[@]}"
	run_jobs
}

part_finish() {
	local round

	modprobe scsi_debug delay=0 fake_rw=1 dev_size_mb=32
	HOST=$(echo /sys/bus/pseudo/drivers/scsi_debug/adapter0/host*/scsi_host/host*)
	wait_for 20 has_disk
	DRIVER=floor SOFTIB=/nonexistent
	for ((round = 0; round < ROUNDS; round++)); do
		add_workloads {read,write}-4k-{d1,d32,batch}
		run_jobs
	done
}
