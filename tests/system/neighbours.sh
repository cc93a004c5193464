# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Eight hosts on one disk of ib_srpt, all cut off at once: our LUN resets must hurt none of them.
# Host N is softibN, and softib8 is the target. Hosts 0 to 4 each run a copy of our module, so they
# share no blocks in doubt and no reset. Hosts 5 to 7 run the in-tree driver.
# guest stock: --kernel 6.12 --icount

. tests/lib/fabric.sh
. tests/lib/target.sh
. tests/lib/store.sh
. tests/lib/initiator.sh

OURS=(0 1 2 3 4)
THEIRS=(5 6 7)
ALL=("${OURS[@]}" "${THEIRS[@]}")
SERVER=8
SECTORS=128	# each host writes to so many of its own
STALL_MS=25000	# outlasts the hold, and then the wait for the target's backlog
WRITE_EXCLUSIVE_REGISTRANTS_ONLY=5
hosts=() disks=()

# copy_module MODULE N: as /run/MODULE-N.ko. N replaces the last letter of its name and class.
copy_module() {
	perl -0777 -pe "s/\b($1|infiniband_srp)\b/substr(\$1, 0, -1) . $2/ge" \
		"/lib/modules/$(uname -r)/updates/$1.ko" >"/run/$1-$2.ko"
}

# attach N CLASS
attach() {
	ADD_TARGET=/sys/class/$2/srp-softib$1-1/add_target login $SERVER queue_size=16,ch_count=1
	echo "$HOST $DISK" >"/run/host-$1"
}

suite_setup() {
	local n tpg

	fabric_up 9
	# LIO refuses a registration if it cannot save it here.
	mkdir -p /var/target/pr
	target_load
	store_up d1 1
	tpg=$(tpg_of "$(gid_of $SERVER)")
	for n in "${ALL[@]}"; do
		mkdir -p "$tpg/acls/0x00000000000000000651000000000$((n + 1))01"
	done
	store_port d1 "$(gid_of $SERVER)"
	load_intree_initiator
	modprobe dm_mod
	for n in "${OURS[@]}"; do
		copy_module ib_srp "$n"
		copy_module hot_blocks "$n"
		insmod "/run/ib_srp-$n.ko"
		attach "$n" "infiniband_sr$n"
		dmsetup --noudevsync create "own$n" \
			--table "0 $SECTORS linear $DISK $((n * SECTORS))"
	done
	for n in "${THEIRS[@]}"; do
		attach "$n" infiniband_srp
	done
	preload dd sg_persist insmod rmmod
}

find_hosts() {
	local n

	for n in "${ALL[@]}"; do
		read -r "hosts[n]" "disks[n]" <"/run/host-$n"
	done
}

case_setup() {
	local n

	find_hosts
	store_jitter d1 0
	# The versions start afresh, and a host that was fenced settles its old doubts.
	for n in "${OURS[@]}"; do
		dd if=/dev/zero of="/dev/dm-$n" bs=${SECTORS}b count=1 \
			oflag=direct conv=nocreat status=none
	done
	store_jitter d1 400 $RANDOM
	went_back=$(store_counter d1 went_back)
	resets=$(count_resets)
	rm -f /run/failed-* /run/fenced
}

count_resets() {
	local n sum=0

	for n in "${OURS[@]}"; do
		sum=$((sum + $(<"${hosts[n]}/proof_resets")))
	done
	echo $sum
}

# persist N OPTION...: a PERSISTENT RESERVE OUT from that host, repeated as a fencing agent would
# after a unit attention (status 6) or TASK ABORTED (29).
persist() {
	local try status

	for try in {1..10}; do
		status=0
		sg_persist --no-inquiry --out "${@:2}" "${disks[$1]}" 2>/run/persist || status=$?
		((status == 6 || status == 29)) || break
	done
	((status == 0)) || fail "host $1, try $try of ${*:2}: $(</run/persist)"
}

# Host N has the key 0xaN, and host 5 holds the reservation.
register_all() {
	local n

	for n in "${ALL[@]}"; do
		persist "$n" --register-ignore --param-sark="a$n"
	done
	persist 5 --reserve --param-rk=a5 --prout-type=$WRITE_EXCLUSIVE_REGISTRANTS_ONLY
}

# assert_reservation HOLDER REGISTRANT...: in the target's own view.
assert_reservation() {
	assert_eq "$(grep -o 'Key: 0x[0-9a-f]*' "$STORES/d1/pr/res_pr_registered_i_pts" |
		sed 's/.*a//' | sort | xargs)" "${*:2}" "registered hosts"
	assert_match "$(<"$STORES/d1/pr/res_holder")" "Initiator: 0x0*651000000000$(($1 + 1))01"
	assert_match "$(<"$STORES/d1/pr/res_pr_type")" "Write Exclusive Access, Registrants Only"
}

# The in-tree driver lets old writes land late, so its hosts write blocks without a version.
keep_writing() {
	while [[ -e /run/busy ]]; do
		dd if=/dev/zero of="${disks[$1]}" bs=4k seek=$(($1 * SECTORS / 8)) count=16 \
			oflag=direct conv=nocreat status=none || { : >"/run/failed-$1" && break; }
	done
	rm "/run/writing-$1"
}

start_writers() {
	local n

	: >/run/busy
	for n in "${OURS[@]}"; do
		insmod "/run/hot_blocks-$n.ko" "disk=/dev/dm-$n"
	done
	for n in "${THEIRS[@]}"; do
		: >"/run/writing-$n"
		keep_writing "$n" &
	done
	nap 1
}

stop_writers() {
	local n

	rm -f /run/busy
	for n in "${OURS[@]}"; do
		[[ -d /sys/module/hot_block$n ]] || continue
		file_is "/sys/module/hot_block$n/parameters/failed" N || : >"/run/failed-$n"
		# In the background, as a writer that hangs would take rmmod with it.
		rmmod "hot_block$n" &
		wait_for 30 absent "/sys/module/hot_block$n"
	done
	for n in "${THEIRS[@]}"; do
		wait_for 30 absent "/run/writing-$n"
	done
}

# Each host loses its connection while all of its writers are stalled in the back store.
cut_all() {
	local n writers=$((4 * ${#OURS[@]} + ${#THEIRS[@]}))

	store_stall d1 $writers $STALL_MS
	wait_for 5 store_has d1 stalled=$writers
	for n in "${ALL[@]}"; do
		fabric qp-error "softib$n"
	done
}

# recover N...: these hosts get their proof and write again, and then all writers stop.
recover() {
	local n

	wait_for 30 store_has d1 stalled=0
	for n; do
		wait_for 90 file_is "${hosts[n]}"/device/target*/*/srp_blocks_in_doubt 0
	done
	nap 2
	stop_writers
	assert_eq "$(store_counter d1 went_back)" "$went_back" "writes that landed on a newer one"
	assert_true "$(count_resets) >= $resets + 2" "resets"
}

# assert_failed [N]: no other host has had an error, or has read what it had not last written.
assert_failed() {
	assert_eq "$(find /run -maxdepth 1 -name 'failed-*' | sed 's/.*-//' | sort | xargs)" "$*" \
		"hosts with an error"
}

case_teardown() {
	find_hosts
	stop_writers
	persist 0 --register-ignore --param-sark=a0
	persist 0 --clear --param-rk=a0
}

test_all_cut() {
	start_writers
	cut_all
	recover "${OURS[@]}"
	assert_failed
}

# preempt_after SECONDS: the holder fences host 4, so long after the cut.
preempt_after() {
	register_all
	start_writers
	cut_all
	nap "$1"
	(persist 5 --preempt-abort --param-rk=a5 --param-sark=a4 \
		--prout-type=$WRITE_EXCLUSIVE_REGISTRANTS_ONLY && : >/run/fenced) &
	wait_for 60 test -e /run/fenced
	recover 0 1 2 3
	assert_failed 4
	assert_reservation 5 0 1 2 3 5 6 7
}

test_preempt_before_the_resets() {
	preempt_after 5
}

# LIO deadlocks if a reset that waits for another is followed by a PREEMPT AND ABORT.
test_preempt_among_the_resets() {
	preempt_after 18
}
