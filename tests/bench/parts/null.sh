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
	local polled=() ns

	login 1
	add_workloads "${USUAL[@]}"
	add_probed read-4k-batch
	add_probed read-4k-d1
	run_jobs
	if [[ $DRIVER == ours ]]; then
		insmod /run/srp_stopwatch.ko "host=${HOST##*host}"
		read -ra ns <"$STOPWATCH/copy"
		sample copy-write ns "${ns[0]}"
		sample copy-read ns "${ns[1]}"
		rmmod srp_stopwatch
	fi
	measure_multipath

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
