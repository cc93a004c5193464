# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034
# Two CPUs, by the host's clock: as noisy as the host is busy.
# guest: --cpus 2

RUNTIME=2s

part_setup() {
	fabric_up 3
	null_up 2
	target_load
	target_port "$(gid_of 1)"
}

# add_on_both_cpus TARGET
add_on_both_cpus() {
	local name

	for name in read-4k-batch write-4k-batch read-4k-d1; do
		# shellcheck disable=SC2086
		add_job "$1-$name" ${WORKLOADS[$name]} numjobs=2 cpus_allowed=0,1 \
			cpus_allowed_policy=split group_reporting exec_prerun=true exec_postrun=true
	done
}

part_measure() {
	local polled=() old_burst

	old_burst=$(<"$BURST")
	echo 1 >"$BURST"
	login 1
	add_on_both_cpus srpt
	run_jobs
	logout

	echo "$old_burst" >"$BURST"
	[[ $DRIVER != ours ]] || polled=(hipri)
	login 2 ${polled:+poll_queues=1}
	add_on_both_cpus null
	add_job null-polled-4k-d1 rw=randread ioengine=io_uring exec_prerun=true exec_postrun=true \
		"${polled[@]}"
	run_jobs
}
