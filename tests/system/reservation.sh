# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Persistent reservations follow a path that moves to another target port.
# softib0 logs in, and 1 is a portal. The back ends 2, 3 and 4 share a unit and its reservations.
# 5 has a unit of the same identity, but knows none of those. The cluster's other node reaches
# the unit through tcm_loop, because ib_srp would take a second login for a sibling path.
# guest stock: --kernel 6.12 --icount
# packages: udev multipath-tools sg3-utils

. tests/lib/fabric.sh
. tests/lib/target.sh
. tests/lib/initiator.sh
. tests/lib/portal.sh
. tests/lib/multipath.sh

HOME_PORT=2 AWAY=3 THIRD=4 STRANGER=5
FIRST_ID=0x00000000000000000651000000000101
SECOND_ID=0x00000000000000010651000000000101
UNIT=$LIO/core/rd_mcp_0/disk0
OURS=0xa THEIRS=0xb
TYPES=(1 3 5 6 7 8)
DELAY=/sys/module/softib/parameters/delay_us
REFUSAL="does not list this host's reservation key.*register again"

other_node_up() {
	local tpg=$LIO/loopback/naa.5001405000000001/tpgt_1

	modprobe -a sd_mod tcm_loop
	mkdir -p "$tpg/lun/lun_0"
	echo naa.5001405000000002 >"$tpg/nexus"
	ln -s "$UNIT" "$tpg/lun/lun_0/disk"
	wait_for 30 test -b /dev/sda
}

suite_setup() {
	local hca twin=$LIO/core/rd_mcp_1/twin

	mkdir -p /var/target/pr /etc/target/pr
	fabric_up 6
	portal_up front 1 $HOME_PORT
	portal_up initiator 0 $HOME_PORT
	target_load
	portals_down
	for hca in $HOME_PORT $AWAY $THIRD; do
		target_port "$(gid_of "$hca")" $FIRST_ID $SECOND_ID
	done
	mkdir -p "$twin" "$(tpg_of "$(gid_of $STRANGER)")/acls/$FIRST_ID"
	set_attributes "$twin" control=rd_pages=8192 wwn/vpd_unit_serial=disk0 enable=1
	target_lun "$(gid_of $STRANGER)" 0 rd_mcp_1/twin
	target_enable "$(gid_of $STRANGER)" 1
	portal_up front 1 $HOME_PORT
	for hca in $HOME_PORT $AWAY $THIRD $STRANGER; do
		portal_backend front "$hca" "$hca"
	done
	other_node_up
	load_initiator
	preload dd grep rm sg_persist
}

case_setup() {
	echo $HOME_PORT >"$PORTALS/front/default_backend"
	login 1 "standby=$(gid_of $THIRD)"
	DEVICE=/sys/block/${DISK##*/}/device
}

case_teardown() {
	echo 0 >$DELAY
	file_is "$PORTALS/front/enable" 1 || echo 1 >"$PORTALS/front/enable"
	hang_up
	clear_unit
}

# persist ARGUMENT...: sg_persist, repeated after a unit attention, for which it exits with 6.
persist() {
	local status=6

	while ((status == 6)); do
		status=0
		sg_persist -n "$@" || status=$?
	done
	return $status
}

ours() {
	persist -o "$@" "$DISK"
}

theirs() {
	persist -o "$@" /dev/sda
}

clear_unit() {
	theirs --register-ignore -S $THEIRS
	theirs --clear -K $THEIRS
}

we_reserve() {
	ours --register-ignore -S $OURS "${@:2}"
	ours --reserve -K $OURS -T "$1"
}

they_reserve() {
	theirs --register-ignore -S $THEIRS
	theirs --reserve -K $THEIRS -T "$1"
}

# LIO deadlocks on a PREEMPT AND ABORT that comes through tcm_loop.
they_preempt() {
	theirs --preempt -K $THEIRS -S $OURS -T 5
}

start_move() {
	echo "$1" >"$PORTALS/front/default_backend"
	echo 1 >"$HOST/reconnect"
}

# move HCA: returns once the driver lets commands through again.
move() {
	start_move "$1"
	assert_file "$HOST/dgid" "$(gid_of "$1")"
	persist -k "$DISK" >/dev/null
}

writes() {
	dd if=/dev/zero of="${1:-$DISK}" bs=4k count=1 oflag=direct conv=nocreat status=none
}

# assert_locked_out [DISK]: a reservation conflict is EBADE.
assert_locked_out() {
	assert_match "$(writes "$@" 2>&1 && echo written)" 'Invalid exchange'
}

# assert_keys COUNT: LIO has so many registrations of our key.
assert_keys() {
	assert_eq "$(grep -c 'Key: 0x0*a ' "$UNIT/pr/res_pr_registered_i_pts")" "$1" registrations
}

# assert_held_at HCA
assert_held_at() {
	local gid

	gid=$(gid_of "$1")
	assert_match "$(<"$UNIT/pr/res_pr_holder_tg_port")" "Endpoint: 0x${gid//:/}"
}

assert_unreserved() {
	assert_match "$(<"$UNIT/pr/res_holder")" '^No SPC-3'
}

# Waits for what the driver does about it, too.
we_unregister() {
	ours --register -K $OURS "$@"
	persist -k "$DISK" >/dev/null
}

test_holder_of_each_type() {
	local type port=$HOME_PORT

	for type in "${TYPES[@]}"; do
		echo "type $type"
		we_reserve "$type"
		port=$((HOME_PORT + AWAY - port))
		move $port
		writes
		assert_locked_out /dev/sda
		((type >= 7)) || assert_held_at $port
		# This is refused for another type, and does nothing for one who is not the holder.
		ours --release -K $OURS -T "$type"
		assert_unreserved
		we_unregister
		assert_keys 0
	done
}

test_registrant_of_each_type() {
	local type holder port=$HOME_PORT

	for type in "${TYPES[@]}"; do
		echo "type $type"
		they_reserve "$type"
		holder=$(<"$UNIT/pr/res_holder")
		ours --register -S $OURS
		port=$((HOME_PORT + AWAY - port))
		move $port
		if ((type >= 5)); then writes; else assert_locked_out; fi
		assert_file "$DEVICE/srp_refusal" ''
		we_unregister
		assert_keys 0
		assert_locked_out
		assert_file "$UNIT/pr/res_holder" "$holder"
		clear_unit
	done
}

test_unregistered_host_stays_locked_out_by_each_type() {
	local type

	for type in "${TYPES[@]}"; do
		echo "type $type"
		they_reserve "$type"
		assert_locked_out
		move $STRANGER
		assert_locked_out
		assert_match "$(<"$DEVICE/srp_refusal")" "$REFUSAL"
		move $((type % 2 ? AWAY : THIRD))
		assert_locked_out
		assert_keys 0
		clear_unit
		writes
	done
}

test_last_of_all_registrants_ends_the_reservation() {
	we_reserve 7
	move $AWAY
	move $THIRD
	assert_keys 3
	we_unregister
	assert_unreserved
	writes /dev/sda
}

test_key_that_another_node_shares_is_left_alone() {
	theirs --register -S $OURS
	theirs --reserve -K $OURS -T 5
	ours --register -S $OURS
	move $AWAY
	we_unregister
	assert_match "$(<"$UNIT/pr/res_holder")" naa.5001405000000002
}

fence_us() {
	we_reserve 5
	theirs --register -S $THEIRS
	they_preempt
}

test_fenced_node_at_a_back_end_that_knows() {
	fence_us
	move $AWAY
	assert_locked_out
	assert_keys 0
	move $HOME_PORT
	assert_locked_out
	assert_file "$DEVICE/srp_refusal" ''
	move $AWAY
	ours --register -S $OURS
	writes
	assert_file "$DEVICE/srp_refusal" ''
}

test_fenced_node_at_a_back_end_that_does_not_know() {
	fence_us
	udevadm monitor --kernel --property >/run/uevents &
	# shellcheck disable=SC2064
	trap "kill $!" EXIT
	wait_for 30 grep -q KERNEL /run/uevents
	move $STRANGER
	assert_locked_out
	dd if="$DISK" of=/dev/null bs=4k count=1 iflag=direct status=none
	assert_match "$(<"$DEVICE/srp_refusal")" "$REFUSAL"
	wait_for 10 grep -q "^SRP_REFUSAL=.*$REFUSAL" /run/uevents
	assert_logged "$REFUSAL"

	# Neither unregistering nor a new connection is a way in.
	ours --register-ignore
	move $STRANGER
	assert_locked_out
	ours --register -S $OURS
	writes
	assert_file "$DEVICE/srp_refusal" ''
	wait_for 10 grep -qx SRP_REFUSAL= /run/uevents
	ours --clear -K $OURS
}

test_admin_accepts_a_fenced_node() {
	fence_us
	move $STRANGER
	assert_locked_out
	echo accept >"$DEVICE/srp_identity"
	assert_file "$DEVICE/srp_refusal" ''
	writes
	move $STRANGER
	writes
	move $HOME_PORT
	assert_locked_out
}

test_holder_moves_back() {
	local port

	# This takes the unit attentions that other cases have left at that port.
	move $AWAY
	we_reserve 1
	for port in $HOME_PORT $AWAY; do
		start_move "$port"
		nap 0.5
		# No unit attention tells of the driver's own preempt.
		sg_persist -n -o --reserve -K $OURS -T 1 "$DISK"
		assert_held_at "$port"
		assert_keys 1
	done
	move $STRANGER
	assert_locked_out
	move $HOME_PORT
	writes
	assert_held_at $HOME_PORT
}

test_registrant_moves_back_with_a_new_key() {
	they_reserve 5
	ours --register -S 0xc
	move $AWAY
	ours --register -K 0xc -S $OURS
	move $HOME_PORT
	writes
	they_preempt
	assert_locked_out
}

test_old_key_does_not_outlast_a_preempt_of_the_new_one() {
	they_reserve 5
	ours --register -S 0xc
	move $AWAY
	ours --register -K 0xc -S $OURS
	they_preempt
	ours --register-ignore -S 0
	move $HOME_PORT
	assert_locked_out
}

test_holder_moves_beside_a_path_that_was_added_again() {
	local host=$HOST disk=$DISK

	we_reserve 5
	login 1 initiator_ext=1
	ours --register -S $OURS
	echo 1 >"$RPORT/delete"
	wait_for 20 test ! -e "$HOST"
	login 1 initiator_ext=1
	HOST=$host DISK=$disk move $AWAY
	writes
}

# APTPL belongs to the unit, and the last host to register has decided.
test_aptpl_stays_as_it_is() {
	we_reserve 5 --param-aptpl
	move $AWAY
	assert_match "$(<"$UNIT/pr/res_aptpl_active")" Activated
	theirs --register -S $THEIRS
	move $HOME_PORT
	assert_match "$(<"$UNIT/pr/res_aptpl_active")" Disabled
	theirs --register -K $THEIRS -S $THEIRS --param-aptpl
	move $AWAY
	assert_match "$(<"$UNIT/pr/res_aptpl_active")" Activated
	assert_held_at $AWAY
}

test_all_target_ports() {
	local port

	ours --register -S $OURS --param-alltgpt
	assert_keys 3
	move $AWAY
	assert_keys 3
	ours --reserve -K $OURS -T 1
	for port in $THIRD $HOME_PORT; do
		move "$port"
		writes
		assert_held_at "$port"
	done
	we_unregister --param-alltgpt
	assert_keys 0
	assert_unreserved
}

test_conflict_with_reserve_6_does_not_follow() {
	sg_turs /dev/sda || true
	sg_raw /dev/sda 16 0 0 0 0 0
	trap 'sg_raw /dev/sda 17 0 0 0 0 0' EXIT
	assert_locked_out
	nap 0.1
	sg_raw /dev/sda 17 0 0 0 0 0
	move $AWAY
	writes
}

test_standby_address() {
	we_reserve 1
	echo 0 >"$PORTALS/front/enable"
	target_enable "$(gid_of $HOME_PORT)" 0
	trap 'target_enable "$(gid_of $HOME_PORT)" 1' EXIT
	writes
	assert_match "$(<"$HOST/redirect_chain")" '^standby '
	assert_held_at $THIRD

	theirs --register -S $THEIRS
	they_preempt
	echo 1 >"$PORTALS/front/enable"
	move $AWAY
	assert_locked_out
}

# Sets ANSWERS to the number of commands that AWAY has answered.
count_answers() {
	local counters

	mapfile -t counters <"$SOFTIB/counters"
	[[ ${counters[AWAY]} =~ \ sends=([0-9]+) ]]
	ANSWERS=${BASH_REMATCH[1]}
}

# await_carry COMMAND...: as wait_for, but finer, and only until slow_move is done.
await_carry() {
	local tries=3000

	until "$@" || [[ -e /run/moved ]]; do
		((tries--)) || fail "gave up waiting for: $*"
		nap 0.02
	done
}

has_answered() {
	count_answers
	((ANSWERS >= $1))
}

has_our_key() {
	local text

	read -rd '' text <"$UNIT/pr/res_pr_registered_i_pts" || true
	[[ $text == *'Key: 0x000000000000000a '* ]]
}

slow_move() {
	echo 100000 >$DELAY
	move $AWAY
	: >/run/moved
}

# race_each_step HOLDER COMMAND: the holder is "we" or "they". COMMAND runs after each preempt.
# The other node is not on the fabric, so its preempt fits between two of the carry's commands.
race_each_step() {
	local step=1 tries=0 mover last='' answers arrived arrivals

	arrivals=$(tpg_of "$(gid_of $AWAY)")/acls/$FIRST_ID/lun_0/statistics/scsi_auth_intr/num_cmds
	until [[ $last ]]; do
		((tries++ < 60)) || fail "no preempt fits after step $step"
		move $HOME_PORT
		clear_unit
		"$1_reserve" 5
		ours --register-ignore -S $OURS
		theirs --register-ignore -S $THEIRS
		rm -f /run/moved
		count_answers
		answers=$ANSWERS arrived=$(<"$arrivals")
		slow_move &
		mover=$!
		await_carry has_answered $((answers + step))
		[[ ! -e /run/moved ]] || last=1
		they_preempt
		# The delays are random, so a step may have to be tried again.
		arrived=$(($(<"$arrivals") - arrived))
		echo "step $step: preempted after command $arrived"
		((arrived > step)) || step=$((step + 1))
		$2
		echo 0 >$DELAY
		assert_locked_out
		wait "$mover"
		assert_keys 0
	done
	assert_true "$step > 6" steps
}

test_preempt_races_the_holder() {
	race_each_step we :
}

# If the driver registers after the preempt, move it on before it can find that out.
cut_after_registration() {
	await_carry has_our_key
	has_our_key || return 0
	fabric qp-error softib0
	echo $THIRD >"$PORTALS/front/default_backend"
	target_enable "$(gid_of $AWAY)" 0
	echo 0 >$DELAY
	assert_locked_out
	assert_file "$HOST/dgid" "$(gid_of $THIRD)"
	assert_keys 1
	target_enable "$(gid_of $AWAY)" 1
	move $AWAY
	cuts=$((cuts + 1))
}

test_preempt_and_a_second_move_race_a_registrant() {
	local cuts=0

	race_each_step they cut_after_registration
	assert_true "$cuts > 0" cuts
}

test_mpathpersist_with_a_path_that_moves_under_io() {
	local hosts=("$HOST") disks=("$DISK") job i

	login 1 initiator_ext=1
	hosts+=("$HOST") disks+=("$DISK")
	printf '%s\n' 'defaults {' 'find_multipaths no' "reservation_key $OURS" \
		'uxsock_timeout 60000' '}' 'blacklist {' 'devnode "^sda$"' '}' >/etc/multipath.conf
	# A guest that waits for a file of the host skips time, and multipathd's commands time out.
	preload multipathd mpathpersist fio /lib/udev/scsi_id
	touch -c /lib/multipath/*.so /lib/udev/rules.d/*
	multipathd_start
	trap multipathd_stop EXIT
	udevadm trigger --action=add --settle "${disks[@]}"
	nap 5
	assert_eq "$(multipathd show paths raw format '%d %t %T' | sort | xargs)" \
		"${disks[0]##*/} active ready ${disks[1]##*/} active ready" "$(</run/multipathd.log)"
	mpathpersist -o --register -S $OURS /dev/dm-0
	mpathpersist -o --reserve -K $OURS -T 5 /dev/dm-0
	assert_keys 2

	DISK=/dev/dm-0
	verify_io --bsrange=4k-4k --offset=1m --rate_iops=,20 &
	job=$!
	wait_for 30 has_completed 8 writes
	# One of the two is the holder.
	for i in 0 1; do
		HOST=${hosts[i]} DISK=${disks[i]} move $AWAY
		writes "${disks[0]}"
		writes "${disks[1]}"
	done
	kill -0 "$job"
	wait "$job"
	assert_held_at $AWAY
	assert_locked_out /dev/sda
	assert_eq "$(dmesg | grep -E 'error, dev (sd[^a]|dm)')" '' errors

	mpathpersist -o --release -K $OURS -T 5 /dev/dm-0
	assert_unreserved
	mpathpersist -o --register -K $OURS /dev/dm-0
	mpathpersist -i -k /dev/dm-0
	assert_keys 0
}
