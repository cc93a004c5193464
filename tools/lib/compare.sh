# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# hardware-check --compare: the rows of Documentation/performance.rst, with each driver in turn.

MAP=srp-hardware-check

check_comparison() {
	local hosts=(/sys/class/srp_host/*)

	command -v jq >/dev/null || refuse "jq is missing; install jq"
	command -v dmsetup >/dev/null || refuse "dmsetup is missing; install it"
	((seconds)) || refuse "--compare needs --seconds of 1 or more"
	((${#hosts[@]} == 1)) || refuse "--compare unloads ib_srp, so there may be no other SRP host"
	[[ $in_tree ]] || in_tree=$(compgen -G \
		"/lib/modules/$(uname -r)/kernel/drivers/infiniband/ulp/srp/ib_srp.ko*")
	[[ -f $in_tree ]] || refuse "cannot find the kernel's own ib_srp; name its file with --in-tree"
	[[ $(modinfo -F parm ib_srp) == *write_grace_ms* ]] ||
		refuse "modprobe would not load this ib_srp again; install it first"
	wwid=$(cat "$block/device/wwid" 2>/dev/null)
	hca=$(<"$host/local_ib_device")
	add_target=/sys/class/infiniband_srp/srp-$hca-$(<"$host/local_ib_port")/add_target
}

# within SECONDS COMMAND...
within() {
	local end=$((SECONDS + $1))

	until "${@:2}" 2>/dev/null; do
		((SECONDS < end)) || return
		sleep 0.2
	done
}

# A WWID can be missing, or the same on many disks, so the scratch disk also gets a label.
write_label() {
	label="$MAP $(</proc/sys/kernel/random/uuid)"
	dd of="$disk" bs=64k conv=sync,nocreat,fsync oflag=direct status=none <<<"$label"
}

# has_label DISK
has_label() {
	grep -qaxF "$label" < <(dd if="$1" bs=64k count=1 iflag=direct status=none)
}

# Sets disk, block and host.
find_scratch() {
	for block in /sys/class/srp_host/host*/device/target*/*/block/*; do
		[[ $(cat "$block/device/wwid") == "$wwid" ]] || continue
		has_label "/dev/${block##*/}" || continue
		disk=/dev/${block##*/} host=/sys/class/scsi_host/$(cut -d / -f 5 <<<"$block")
		return 0
	done
	return 1
}

unload_driver() {
	local rports=(/sys/class/srp_remote_ports/*)

	((${#rports[@]} == 1)) || { echo "Another SRP host has appeared, and may be in use."; return 1; }
	[[ ! -e ${rports[0]} ]] || echo 1 >"${rports[0]}/delete"
	[[ ! -d /sys/module/ib_srp ]] || within 120 rmmod ib_srp
}

# Pages on each CPU's own lists are free too.
free_kib() {
	awk -v kib=$(($(getconf PAGESIZE) / 1024)) '$1 == "nr_free_pages" || $1 == "count:" { pages += $2 }
		END { print pages * kib }' /proc/zoneinfo
}

# switch_to in-tree|ours: sets held_kib.
switch_to() {
	unload_driver || return
	if [[ $1 == ours ]]; then modprobe ib_srp; else insmod "$in_tree"; fi || return
	held_kib=$(free_kib)
	echo "$compare" >"$add_target" || return
	within 20 find_scratch || { echo "The line of --compare does not lead to the scratch disk."; return 1; }
	held_kib=$((held_kib - $(free_kib)))
}

# note ROW VALUE
note() {
	printf '%s\t%s\t%s\n' "$1" "$driver" "$2" >>"$figures"
}

interrupts() {
	local irq total=0

	for irq in "/sys/class/infiniband/$hca"/device/msi_irqs/*; do
		[[ -e $irq ]] || continue
		total=$((total + $(tr , + <"/sys/kernel/irq/${irq##*/}/per_cpu_count")))
	done
	echo "$total"
}

# Only mlx5 tells.
firmware_commands() {
	cat "/sys/kernel/debug/mlx5/$(basename "$(realpath "/sys/class/infiniband/$hca/device")")"/commands/*/n \
		2>/dev/null | awk '{ sum += $1 } END { print sum + 0 }'
}

# job FIO-OPTION...: sets result to its JSON. It spares the label.
job() {
	((!interrupted)) || { echo "Interrupted."; return 1; }
	result=$(run_fio --name=compare --time_based --runtime="$seconds" --norandommap --bs=4k \
		--offset=1m --size=$((size - 1))m --rw=randread --output-format=json "$@") &&
		result="{${result#*\{}"
}

of_job() {
	jq ".jobs[0] | $1" <<<"$result"
}

# iops ROW FIO-OPTION...
iops() {
	job "${@:2}" && note "$1, IOPS" "$(of_job '.read.iops + .write.iops')"
}

# one_at_a_time read|write
one_at_a_time() {
	local before

	before=$(interrupts)
	job "--rw=rand$1" --lat_percentiles=1 || return
	note "4 KiB $1, interrupts" "$(of_job "$(($(interrupts) - before)) / .$1.total_ios")"
	note "4 KiB $1, median latency, us" "$(of_job ".$1.lat_ns.percentile.\"50.000000\" / 1000")"
	note "4 KiB $1, 99th percentile, us" "$(of_job ".$1.lat_ns.percentile.\"99.000000\" / 1000")"
}

through_multipath() {
	local status=0

	modprobe -a dm-multipath dm-service-time &&
		dmsetup --noudevsync create $MAP \
			--table "0 $(<"$block/size") multipath 0 0 1 1 service-time 0 1 0 $disk" || return
	disk=/dev/$(dmsetup info -c --noheadings -o blkdevname $MAP) \
		iops "4 KiB reads through dm-multipath" --iodepth=32 || status=1
	dmsetup --noudevsync remove --retry $MAP && ((status == 0))
}

time_reconnect() {
	local commands start

	commands=$(firmware_commands) start=${EPOCHREALTIME/[.,]/}
	sg_reset --no-esc --host "$disk" && dd if="$disk" of=/dev/null bs=4k count=1 iflag=direct || return
	note "reconnect, ms" $(((${EPOCHREALTIME/[.,]/} - start) / 1000))
	note "reconnect, firmware commands" $(($(firmware_commands) - commands))
}

measure_driver() {
	local driver=$1 result

	switch_to "$driver" || return
	note "memory per channel, KiB" $((held_kib / $(<"$host/ch_count")))
	one_at_a_time read && one_at_a_time write &&
		iops "4 KiB reads, batched" --iodepth=32 --iodepth_batch_submit=16 \
			--iodepth_batch_complete_min=16 --iodepth_batch_complete_max=16 &&
		through_multipath &&
		iops "4 KiB, 70% reads, depth 32" --rw=randrw --rwmixread=70 --iodepth=32 &&
		iops "16 KiB reads, depth 1" --bs=16k &&
		iops "128 KiB reads, depth 4" --bs=128k --iodepth=4 &&
		time_reconnect
}

print_figures() {
	jq -rRn '[inputs / "\t"] as $all | $all | map(.[0]) as $rows
		| def median($row; $driver): map(select(.[:2] == [$row, $driver])[2] | tonumber)
			| sort | .[length / 2 | floor];
		$rows | keys[] as $n | .[$n] as $row | select(index([$row]) == $n)
		| $all | [$row, median($row; "in-tree"), median($row; "ours")] | @tsv' "$figures" |
		awk -F '\t' 'BEGIN { printf "%-42s %10s %10s %6s\n", "Medians", "in-tree", "ours", "ratio" }
			$2 == 0 && $3 == 0 { printf "%-42s not told by this HCA\n", $1; next }
			{ printf "%-42s %10.2f %10.2f %6.2f\n", $1, $2, $3, $2 ? $3 / $2 : 0 }'
}

run_comparison() {
	local figures round order=(in-tree ours) interrupted=0

	# Ctrl-C must not leave the map, or the other driver.
	trap 'interrupted=1' INT
	figures=$(mktemp) || refuse "cannot make a temporary file"
	check "labelling the disk" write_label
	for ((round = 0; round < rounds && !failed; round++)); do
		check "${order[round % 2]}" measure_driver "${order[round % 2]}"
		((failed)) || check "${order[1 - round % 2]}" measure_driver "${order[1 - round % 2]}"
	done
	if ((failed)); then
		tail -n 5 "$report"
	else
		say "$(print_figures)"
	fi
	rm "$figures"
	[[ -e /sys/module/ib_srp/version ]] || check "this ib_srp is back" switch_to ours
}
