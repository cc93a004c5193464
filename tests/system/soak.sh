# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Seeded faults on two paths to ib_srpt, whose store stalls and reorders writes. fio verifies its
# blocks, and a few hot ones are overwritten with numbered versions, of which none may go back.
# A variant is FAULTS-SEED[-GRACE[-STALL[-FENCE]]]; "make soak" runs a long one.
# guest 16-1: --kernel debug --cpus 4
# packages: dmsetup sg3-utils

. tests/lib/fabric.sh
. tests/lib/target.sh
. tests/lib/store.sh
. tests/lib/initiator.sh
. tests/lib/scripted.sh
. tests/lib/multipath.sh

IFS=- read -r FAULTS SEED GRACE_MS LONGEST_STALL_MS FENCE <<<"$VARIANT"
STALL_MS=1000 JITTER_MS=250
: "${GRACE_MS:=500}" "${LONGEST_STALL_MS:=$STALL_MS}"
# Long stalls make everything wait longer, and so it is looked at less often.
LOOK_SECONDS=$((LONGEST_STALL_MS / 100000)).2
# The two ends of each path. softib1 has the scripted target, and softib5 the SM.
NEAR=(0 4) FAR=(2 3)
OPTIONS=queue_size=8,ch_count=2,keepalive_ms=500,ack_timeout_ms=250,tl_retry_count=3
KINDS=(near_cable far_cable silence qp_error target_qp_error cq_error disconnect lost_mads
	slow_login failed_verb lun_reset host_reset delete unplug sm_restart both_paths)
FENCES=("${FENCE:-overlap}" "${FENCE:-ordered}")
exec {report}>&1

# serve HCA INITIATOR-PORT-ID: with short send queues, which make a login cheaper.
serve() {
	local gid

	gid=$(gid_of "$1")
	store_port soak "$gid" "$2"
	echo 128 >"$(tpg_of "$gid")/attrib/srp_sq_size"
}

suite_setup() {
	# Otherwise QEMU translates a program again each time that it starts.
	echo 0 >/proc/sys/kernel/randomize_va_space
	# LIO waits for a stalled write without a timeout.
	((LONGEST_STALL_MS < 100000)) || echo 0 >/proc/sys/kernel/hung_task_timeout_secs
	fabric_up 5
	scripted_load
	target_load
	store_up soak 2 50a4
	serve 2 0x00000000000000000651000000000101
	serve 3 0x00000000000000000651000000000501
	note_resources
	load_initiator reconnect_delay=1
}

check_workloads() {
	store_has soak went_back=0 || fail "an old write has landed on a newer one"
	file_is /sys/module/hot_blocks/parameters/failed N || fail "I/O to a hot block went wrong"
	kill -0 "$fio" || fail "fio has stopped: $(</run/fio.out)"
}

# await COMMAND...: for two minutes or more, because I/O avoids a flapping path for one.
# It looks less often than wait_for, since looking is not free.
await() {
	local tries=0

	until "$@"; do
		check_workloads
		((++tries < 600)) || fail "gave up on path $p: $*: $(<"${hosts[p]}/last_error")"
		nap "$LOOK_SECONDS"
	done
}

# Each fault_* function acts on path $p, whose ends are $near and $far.

pause() {
	nap "0.$((RANDOM % 10))"
}

# sever HCA down|silent
sever() {
	fabric link "softib$1/1" "$2"
	await file_is "${hosts[p]}/login_state" reconnecting
	pause
	fabric link "softib$1/1" up
}

fault_near_cable() { sever "$near" down; }
fault_far_cable() { sever "$far" down; }
fault_silence() { sever "$far" silent; }
fault_qp_error() { fabric qp-error "softib$near"; }
fault_target_qp_error() { fabric qp-error "softib$far"; }
fault_cq_error() { fabric cq-error "softib$near"; }
fault_failed_verb() { fabric fail-verb "softib$near" $((RANDOM % 20 + 1)); }
# A reset may fail on what an earlier fault has left armed. The I/O must survive either way.
fault_lun_reset() { sg_reset --no-esc --device "${disks[p]}" || true; }
fault_host_reset() { sg_reset --no-esc --host "${disks[p]}" || true; }

fault_disconnect() {
	target_enable "$(gid_of "$far")" 0
	pause
	target_enable "$(gid_of "$far")" 1
}

fault_lost_mads() {
	fabric mad drop 07 any $((RANDOM % 4 + 1))
	fabric mad duplicate 07 any 4
	fault_qp_error
}

# The next few REPs come up to 3 s late.
fault_slow_login() {
	fabric mad delay 07 0013 $((RANDOM % 3 + 1)) $((RANDOM % 2800 + 200))
	fault_qp_error
}

fault_both_paths() {
	fabric qp-error "softib${NEAR[0]}"
	fabric qp-error "softib${NEAR[1]}"
}

fault_sm_restart() {
	sm_stop
	fault_qp_error
	sm_start 5
}

fault_delete() {
	count_holds
	echo 1 >"${rports[p]}/delete"
	replace_path
}

fault_unplug() {
	count_holds
	fabric unplug "softib$near"
	fabric plug "softib$near"
	replace_path
}

# A host's counters go with it.
count_holds() {
	held=$((held + $(<"${hosts[p]}/writes_held")))
	fenced=$((fenced + $(<"${hosts[p]}/writes_fenced")))
}

# try_path OPTIONS
try_path() {
	target_line "${FAR[p]}" "$1" \
		>"/sys/class/infiniband_srp/srp-softib${NEAR[p]}-1/add_target"
}

# Other hosts come and go meanwhile, so find this one by its destination.
add_path() {
	local gid options=$OPTIONS,write_grace_ms=$GRACE_MS,write_fence=${FENCES[RANDOM % 2]}

	echo "path $p: $options"
	gid=$(gid_of "${FAR[p]}")
	wait_for 30 all_ports_active
	wait_for $((5 + GRACE_MS / 1000)) try_path "$options"
	for HOST in /sys/class/scsi_host/*; do
		! file_is "$HOST/orig_dgid" "$gid" || break
	done
	wait_for 30 has_disk
	hosts[p]=$HOST disks[p]=$DISK rports[p]=/sys/class/srp_remote_ports/port-${HOST##*host}:1
}

replace_path() {
	add_path
	dmsetup --noudevsync reload paths --table "$(table)"
	dmsetup --noudevsync resume --noflush --nolockfs paths
}

# Both paths carry I/O.
table() {
	echo "0 4096 multipath 1 queue_if_no_path 0 1 1 service-time 0 2 0 ${disks[*]}"
}

busy() {
	! file_is "/sys/block/${disks[p]##*/}/inflight" '0 * 0'
}

# Sets ENDED to the number of reads and writes that the path has ended.
count_ended() {
	local reads writes

	read -r reads _ _ _ writes _ <"/sys/block/${disks[p]##*/}/stat"
	ENDED=$((reads + writes))
}

# carries_io ENDED-BEFORE: a held write is in flight too, so some I/O must also have ended.
# Do what multipathd would: put a path back, once it works.
carries_io() {
	file_is "${rports[p]}/state" running || return 1
	count_ended
	((ENDED > $1)) && busy && return 0
	((++looks % 5 != 2)) || dmsetup message paths 0 reinstate_path "${disks[p]}" ||
		fail "cannot reinstate path $p"
	return 1
}

await_io() {
	local looks=0

	count_ended
	await carries_io "$ENDED"
}

# A late error of an earlier fault may have left multipath without a path.
all_caught() {
	store_has soak to_stall=0 && return 0
	((++looks % 10)) || dmsetup message paths 0 reinstate_path "${disks[p]}" ||
		fail "cannot reinstate path $p"
	return 1
}

# A fault then finds writes in the store that will land after a prompt retry and its successor.
stall_writes() {
	local looks=0

	await store_has soak stalled=0
	store_stall soak $((RANDOM % 4 + 1)) $((STALL_MS + (LONGEST_STALL_MS - STALL_MS >> RANDOM % 6)))
	await all_caught
}

# Add and delete another host, and read the files of all, for as long as fio runs.
meddle() {
	local line file

	set +e
	trap - ERR
	line=$(target_line 1 queue_size=1,ch_count=1,id_ext=1)
	while [[ ! -e /run/enough ]]; do
		echo "$line" >"$ADD_TARGET"
		for file in /sys/class/scsi_host/*/{req_lim,login_state,last_error,redirect_chain}
		do
			read -r _ <"$file"
		done
		for file in /sys/class/srp_remote_ports/*; do
			! file_is "$file/port_id" '00:*' || echo 1 >"$file/delete"
		done
		nap 15
	done 2>/dev/null
}

# Beside its main thread and a helper.
fio_has_jobs() {
	local threads=("/proc/$fio"/task/*)

	((${#threads[@]} >= 4))
}

# With one block size to a job, fio also notices a block that holds an older write.
start_fio() {
	fio --filename=/dev/dm-0 --direct=1 --ioengine=libaio --iodepth=3 --rw=randwrite --thread \
		--verify=crc32c --verify_fatal=1 --verify_state_save=0 --exitall_on_error \
		--loops=100000000 --randseed="$SEED" --randrepeat=0 --disk_util=0 --rate_iops=2 \
		--name=small --bs=4k --offset=512k --size=128k \
		--name=large --bs=32k --offset=1m --size=1m >/run/fio.out 2>&1 &
	fio=$!
	# Its main thread has nothing to do, but would wake a hundred times a second.
	wait_for 60 fio_has_jobs
	echo 1000000000 >"/proc/$fio/timerslack_ns"
}

start_workloads() {
	# Slow work keeps I/O in flight, and leaves the processor some time for faults.
	echo 30000 >/sys/module/softib/parameters/delay_us
	store_jitter soak "$JITTER_MS" "$SEED"
	modprobe hot_blocks disk=/dev/dm-0
	start_fio
}

stop_workloads() {
	local reads

	check_workloads
	kill "$fio"
	wait "$fio" || true
	rmmod hot_blocks
	wait_for $((5 + LONGEST_STALL_MS / 1000)) store_has soak pending=0
	assert_eq "$(store_counter soak went_back)" 0 "old writes that landed on newer ones"
	assert_eq "$(grep -c 'err= 0' /run/fio.out)" 2 "jobs without an error: $(</run/fio.out)"
	read -r reads _ </sys/block/dm-0/stat
	echo "# $reads blocks verified, $(store_counter soak landed) writes landed" >&"$report"
	assert_true "$reads > 64" "blocks verified"
}

# A run that held nothing has proved nothing, but a very short one may have had no cause to.
check_holds() {
	for p in 0 1; do
		count_holds
	done
	echo "# $held writes held, $fenced fenced" >&"$report"
	((GRACE_MS == 0 || FAULTS < ${#KINDS[@]})) || assert_true "$held > 0" "writes held"
}

shuffle_kinds() {
	local i j kind

	for ((i = ${#KINDS[@]} - 1; i > 0; i--)); do
		j=$((RANDOM % (i + 1))) kind=${KINDS[i]}
		KINDS[i]=${KINDS[j]} KINDS[j]=$kind
	done
}

# Every kind has a turn before any has the next, and each waits for I/O to be in flight.
inject_faults() {
	local n kind near far timeouts=(0 1 15)
	local -A count

	for ((n = 0; n < FAULTS; n++)); do
		((n % ${#KINDS[@]})) || shuffle_kinds
		kind=${KINDS[n % ${#KINDS[@]}]} p=$((RANDOM % 2))
		# Starting OpenSM costs as much as five other faults, so do it every fourth round.
		[[ $kind != sm_restart ]] || ((n / ${#KINDS[@]} % 4 == 0)) || kind=qp_error
		near=${NEAR[p]} far=${FAR[p]}
		echo "seed $SEED, fault $((n + 1)): $kind on path $p"
		echo "${timeouts[RANDOM % 3]}" >"${rports[p]}/fast_io_fail_tmo"
		await_io
		stall_writes
		busy || await_io
		"fault_$kind"
		count[$kind]=$((${count[$kind]:-0} + 1))
		nap 0.1
		await_io
		check_workloads
		(((n + 1) % 25)) || echo "# $((n + 1)) faults in $SECONDS s" >&"$report"
	done
	for kind in "${!count[@]}"; do
		echo "# $kind: ${count[$kind]} with I/O in flight"
	done | sort >&"$report"
}

test_faults() {
	local p hosts disks rports fio meddler held=0 fenced=0

	echo "# seed $SEED; to repeat: make soak FAULTS=$FAULTS SEED=$SEED GRACE=$GRACE_MS" \
		"STALL=$LONGEST_STALL_MS${FENCE:+ FENCE=$FENCE}" \
		>&"$report"
	RANDOM=$SEED
	for p in 0 1; do
		add_path
	done
	multipath_create "$(table)"
	start_workloads
	meddle &
	meddler=$!
	inject_faults

	touch /run/enough
	wait "$meddler"
	for p in 0 1; do
		await_io
	done
	stop_workloads
	check_holds
	multipath_down
	logout_and_check
}
