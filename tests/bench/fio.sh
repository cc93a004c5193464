# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2034,SC2154
# The workloads, and running them. Starting fio is dear, so one start runs many.

SAMPLES=/run/samples
RUNS=/run/runs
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
	[mixed-4k-d32]='rw=randrw rwmixread=70 iodepth=32'
	[latency-read-4k-d1]='rw=randread lat_percentiles=1'
	[latency-write-4k-d1]='rw=randwrite lat_percentiles=1'
	[read-16k-d1]='rw=randread bs=16k'
	[read-16k-d32]='rw=randread bs=16k iodepth=32'
	[write-16k-d32]='rw=randwrite bs=16k iodepth=32'
	[database-8k]='rw=randrw rwmixread=70 bs=8k iodepth=8 fsync=16'
	[stream-read-4m]='rw=read bs=4m direct=0 ioengine=psync'
	[stream-write-4m]='rw=write bs=4m direct=0 ioengine=psync fsync=1'
	[read-128k]='rw=randread bs=128k iodepth=4 iomem=shmhuge'
	[write-128k]='rw=randwrite bs=128k iodepth=4 iomem=shmhuge'
	[read-1m]='rw=randread bs=1m iodepth=2 iomem=shmhuge'
	[scattered-128k]="rw=randread bs=128k iomem=mmapshared:$SCATTERED"
	[scattered-512k]="rw=randread bs=512k iomem=mmapshared:$SCATTERED"
)
USUAL=({read,write}-4k-{d1,d32,batch} mixed-4k-d32 latency-{read,write}-4k-d1 read-16k-d1
	{read,write}-{16k-d32,128k} read-1m scattered-{128k,512k})

wanted() {
	# shellcheck disable=SC2053
	[[ $1 == $WANTED ]]
}

# section WORKLOAD UNITS: name the profile between the last two marks.
section() {
	[[ $MARK == true ]] ||
		printf '%s\n' "$PART.$DRIVER.$round.symbols $1, $DRIVER" "$2" >>/run/sections
}

prepare_buffers() {
	echo 8 >/proc/sys/vm/nr_hugepages
	scatter_pages 1024
}

# add_job NAME OPTION...: fio keeps what the commands around a job print.
add_job() {
	local counters="cat /sys/block/${DISK##*/}/stat /proc/timer_list"

	wanted "$1" || return 0
	[[ ! -e $SOFTIB ]] || counters+=" $SOFTIB/counters"
	[[ $1 == latency-* ]] || set -- "$@" gtod_reduce=1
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

# Run the jobs added so far on DISK, and keep what they leave in a new folder of RUNS.
run_jobs() {
	local name ios dir=$RUNS/$PART.$DRIVER.$((++run_count))

	[[ -s /run/jobs ]] || return 0
	[[ -b $DISK ]] || fail "'$DISK' is not a disk"
	"${TUNE:-plain_queue}"
	printf '%s\n' '[global]' "filename=$DISK" size=32m direct=1 ioengine=libaio bs=4k thread \
		norandommap disk_util=0 clocksource=clock_gettime time_based \
		"runtime=$RUNTIME" "randseed=$RANDOM" "$@" |
		cat - /run/jobs >/run/jobs.fio
	rm /run/jobs
	# The first start reads fio from the host, and under icount that makes the clock leap.
	[[ -d $RUNS ]] || (cd /run && fio --name=warm-up --filename="$DISK" --size=64k \
		--direct=1 --ioengine=libaio --thread --exec_prerun='cat /dev/null' --minimal >/dev/null)
	mkdir -p "$dir"
	(cd "$dir" && fio --output-format=json --eta=never --output=fio.out /run/jobs.fio)
	[[ $MARK != true ]] || return 0
	sed -n '/^{/,$p' "$dir/fio.out" |
		jq -r '.jobs[] | "\(.jobname) \(.read.total_ios + .write.total_ios)"' |
		while read -r name ios; do
			[[ $name == probed-* ]] || section "$name" "$ios"
		done
}
