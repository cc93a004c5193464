# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# The workloads, and running them. Starting fio is dear, so one start runs many.

SAMPLES=/run/samples
RUNTIME=200ms
MARK=true
BATCHED='iodepth=32 iodepth_batch_submit=16 iodepth_batch_complete_min=16'
BATCHED+=' iodepth_batch_complete_max=16'

declare -A WORKLOADS=(
	[read-4k-d1]='rw=randread'
	[write-4k-d1]='rw=randwrite'
	[read-4k-d32]='rw=randread iodepth=32'
	[write-4k-d32]='rw=randwrite iodepth=32'
	[read-4k-batch]="rw=randread $BATCHED"
	[write-4k-batch]="rw=randwrite $BATCHED"
	[read-128k]='rw=randread bs=128k iodepth=4 iomem=shmhuge'
	[write-128k]='rw=randwrite bs=128k iodepth=4 iomem=shmhuge'
	[read-1m]='rw=randread bs=1m iodepth=2 iomem=shmhuge'
	[scattered-128k]="rw=randread bs=128k iomem=mmapshared:$SCATTERED"
	[scattered-512k]="rw=randread bs=512k iomem=mmapshared:$SCATTERED"
)
# shellcheck disable=SC2034
USUAL=({read,write}-4k-{d1,d32,batch} {read,write}-128k read-1m scattered-{128k,512k})

wanted() {
	# shellcheck disable=SC2053
	[[ $1 == $WANTED ]]
}

# section WORKLOAD UNITS: name the profile between the last two marks.
section() {
	[[ $MARK == true ]] ||
		printf '%s\n' "$PART.$DRIVER.$round.symbols $1, $DRIVER" "$2" >>/run/sections
}

# wakeup_preemption on|off. A real HCA or target does not take the CPU from the program that
# wakes it. If ours may, then chance decides whether a deep queue fills at all, for either driver.
wakeup_preemption() {
	local prefix=NO_

	[[ $1 == off ]] || prefix=''
	echo "${prefix}WAKEUP_PREEMPTION" >/sys/kernel/debug/sched/features
}

prepare_buffers() {
	echo 8 >/proc/sys/vm/nr_hugepages
	scatter_pages 1024
}

# add_job NAME OPTION...: fio keeps what the commands around a job print.
add_job() {
	local counters="cat /sys/block/${DISK##*/}/stat"

	wanted "$1" || return 0
	[[ ! -e $SOFTIB ]] || counters+=" $SOFTIB/counters"
	printf '%s\n' "[$1]" stonewall "exec_prerun=($counters && $MARK)" \
		"exec_postrun=($MARK && $counters)" "${@:2}" >>/run/jobs
}

add_workloads() {
	local name

	for name; do
		# shellcheck disable=SC2086
		add_job "$name" ${WORKLOADS[$name]}
	done
}

# Run the jobs added so far on DISK, and take their samples.
run_jobs() {
	local name ios

	[[ -s /run/jobs ]] || return 0
	[[ -b $DISK ]] || fail "'$DISK' is not a disk"
	plain_queue
	printf '%s\n' '[global]' "filename=$DISK" size=32m direct=1 ioengine=libaio bs=4k thread \
		norandommap gtod_reduce=1 disk_util=0 clocksource=clock_gettime time_based \
		"runtime=$RUNTIME" "randseed=$RANDOM" "$@" |
		cat - /run/jobs >/run/jobs.fio
	rm /run/jobs
	# The first start reads fio from the host, and under icount that makes the clock leap.
	[[ -e /run/fio.out ]] || (cd /run && fio --name=warm-up --filename="$DISK" --size=64k \
		--direct=1 --ioengine=libaio --thread --exec_prerun='cat /dev/null' --minimal >/dev/null)
	(cd /run && fio --minimal --eta=never --output=fio.out jobs.fio)
	awk -v part="$PART" -v driver="$DRIVER" -f bench/fio.awk /run/fio.out >>"$SAMPLES"
	while read -r name ios; do
		section "$name" "$ios"
	done </run/ios
}
