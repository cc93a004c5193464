# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Seeded faults on two paths to ib_srpt, under fio with verification. A variant is FAULTS-SEED;
# "make soak" runs a long one on the debug kernel, where a fault takes several seconds.
# guest 30-1: --kernel 6.12
# packages: dmsetup sg3-utils

. tests/lib/fabric.sh
. tests/lib/target.sh
. tests/lib/initiator.sh
. tests/lib/scripted.sh
. tests/lib/multipath.sh

FAULTS=${VARIANT%-*} SEED=${VARIANT#*-}
# The two ends of each path. softib1 has the scripted target, and softib5 the SM.
NEAR=(0 4) FAR=(2 3)
OPTIONS=queue_size=8,ch_count=2,keepalive_ms=500,ack_timeout_ms=250,tl_retry_count=3
KINDS=(near_cable far_cable silence qp_error target_qp_error cq_error disconnect lost_mads
	failed_verb lun_reset host_reset delete unplug sm_restart both_paths)
exec {report}>&1

suite_setup() {
	fabric_up 5
	scripted_load
	target_load
	target_port "$(gid_of 2)"
	target_port "$(gid_of 3)" 0x00000000000000000651000000000501
	note_resources
	load_initiator reconnect_delay=1
}

# Each fault_* function acts on path $p, whose ends are $near and $far.

pause() {
	nap "0.$((RANDOM % 10))"
}

# sever HCA down|silent
sever() {
	fabric link "softib$1/1" "$2"
	wait_for 30 file_is "${hosts[p]}/login_state" reconnecting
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
	echo 1 >"${rports[p]}/delete"
	replace_path
}

fault_unplug() {
	fabric unplug "softib$near"
	fabric plug "softib$near"
	replace_path
}

try_path() {
	target_line "${FAR[p]}" "$OPTIONS" \
		>"/sys/class/infiniband_srp/srp-softib${NEAR[p]}-1/add_target"
}

# Other hosts come and go meanwhile, so find this one by its destination.
add_path() {
	local gid

	gid=$(gid_of "${FAR[p]}")
	wait_for 30 all_ports_active
	wait_for 5 try_path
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
	echo "0 65536 multipath 1 queue_if_no_path 0 1 1 service-time 0 2 0 ${disks[*]}"
}

busy() {
	! file_is "/sys/block/${disks[p]##*/}/inflight" '0 * 0'
}

# What multipathd would do: put a path back, once it works, until it carries I/O again.
await_io() {
	local tries=0

	until file_is "${rports[p]}/state" running && busy; do
		kill -0 "$fio" || fail "fio has stopped: $(</run/fio.out)"
		((++tries < 1000)) || fail "no I/O on path $p: $(<"${hosts[p]}/last_error")"
		if ((tries % 10 == 2)) && file_is "${rports[p]}/state" running; then
			dmsetup message paths 0 reinstate_path "${disks[p]}"
		fi
		nap 0.05
	done
}

# Add and delete another host, and read the files of all, for as long as fio runs.
meddle() {
	local line file

	set +e
	trap - ERR
	line=$(target_line 1 queue_size=1,ch_count=1,id_ext=1)
	while [[ ! -e /run/enough ]]; do
		echo "$line" >"$ADD_TARGET"
		for file in /sys/class/scsi_host/*/{req_lim,login_state,last_error,redirect_chain}; do
			read -r _ <"$file"
		done
		for file in /sys/class/srp_remote_ports/*; do
			! file_is "$file/port_id" '00:*' || echo 1 >"$file/delete"
		done
		nap 4
	done 2>/dev/null
}

# With one block size to a job, fio also notices a block that holds an older write.
start_fio() {
	fio --filename=/dev/dm-0 --direct=1 --ioengine=libaio --iodepth=3 --rw=randwrite --thread \
		--verify=crc32c --verify_fatal=1 --verify_state_save=0 --exitall_on_error \
		--loops=100000000 --randseed="$SEED" --randrepeat=0 \
		--name=small --bs=4k --size=128k --name=large --bs=32k --offset=1m --size=1m \
		>/run/fio.out 2>&1 &
	fio=$!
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
		near=${NEAR[p]} far=${FAR[p]}
		echo "seed $SEED, fault $((n + 1)): $kind on path $p"
		echo "${timeouts[RANDOM % 3]}" >"${rports[p]}/fast_io_fail_tmo"
		await_io
		"fault_$kind"
		count[$kind]=$((${count[$kind]:-0} + 1))
		nap 0.1
		await_io
		(((n + 1) % 25)) || echo "# $((n + 1)) faults in $SECONDS s" >&"$report"
	done
	for kind in "${!count[@]}"; do
		echo "# $kind: ${count[$kind]} with I/O in flight"
	done | sort >&"$report"
}

test_faults() {
	local p hosts disks rports fio meddler reads

	echo "# seed $SEED; to repeat: make soak FAULTS=$FAULTS SEED=$SEED" >&"$report"
	RANDOM=$SEED
	for p in 0 1; do
		add_path
	done
	multipath_create "$(table)"
	# Slow work keeps I/O in flight, and leaves the processor some time for faults.
	echo 30000 >/sys/module/softib/parameters/delay_us
	start_fio
	meddle &
	meddler=$!
	inject_faults

	touch /run/enough
	wait "$meddler"
	for p in 0 1; do
		await_io
	done
	kill "$fio"
	wait "$fio" || true
	assert_eq "$(grep -c 'err= 0' /run/fio.out)" 2 "jobs without an error: $(</run/fio.out)"
	read -r reads _ </sys/block/dm-0/stat
	echo "# $reads blocks verified" >&"$report"
	assert_true "$reads > 64" "blocks verified"
	multipath_down
	logout_and_check
}
