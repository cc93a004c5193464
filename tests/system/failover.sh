# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Early fail-over under multipathd, with no option given. Path N leads from port N of softib0 to
# port N of softib1, and ALUA prefers path 1. softib2 is a portal.
# The cases named "waits_*" and "keeps_*" are outages that the in-tree driver rides out.
# guest stock: --kernel 6.12 --icount
# guest queue: --kernel 6.12 --icount
# guest intree: --kernel 6.12 --icount
# guest intree-queue: --kernel 6.12 --icount
# cases for intree: waits_* keeps_*
# cases for intree-queue: waits_* keeps_*
# slow guests: queue intree intree-queue
# packages: dmsetup sg3-utils udev multipath-tools

. tests/lib/fabric.sh
. tests/lib/target.sh
. tests/lib/store.sh
. tests/lib/initiator.sh
. tests/lib/portal.sh
. tests/lib/multipath.sh

MAP=/dev/mapper/mpatha
GRACE_MS=10000
BOTH_READY='active ready active ready'
# By path.
HOSTS=() RPORTS=() DISKS=()

is_ours() {
	[[ $VARIANT != intree* ]]
}

# alua_state PORT STATE: 0 is optimized, 1 not optimized, 2 standby and 3 unavailable.
alua_state() {
	file_is "$STORES/d1/alua/port$1/alua_access_state" "$2" ||
		echo "$2" >"$STORES/d1/alua/port$1/alua_access_state"
}

target_up() {
	local port

	target_load
	store_up d1 8
	# With initiator_ext=1, path 1 also has a unit that has no other path.
	mkdir -p "$(tpg_of "$(gid_of 1 1)")/acls/0x00000000000000010651000000000101"
	target_lun "$(gid_of 1 1)" 1
	mkdir -p "$(tpg_of "$(gid_of 1 2)")/acls/0x00000000000000000651000000000102"
	for port in 1 2; do
		store_port d1 "$(gid_of 1 $port)"
		mkdir "$STORES/d1/alua/port$port"
		set_attributes "$STORES/d1/alua/port$port" "tg_pt_gp_id=$port" alua_access_type=1 \
			nonop_delay_msecs=0
		echo "port$port" >"$(tpg_of "$(gid_of 1 $port)")/lun/lun_0/alua_tg_pt_gp"
	done
	alua_state 2 1
}

suite_setup() {
	local retry=fail

	fabric_up 3 profiles=dual-port,dual-port
	portal_up front 2 1 check=0
	target_up
	modprobe scsi_dh_alua
	if is_ours; then load_initiator; else load_intree_initiator; fi
	[[ $VARIANT != *queue ]] || retry=queue
	cat >/etc/multipath.conf <<-END
		defaults {
			find_multipaths no
			user_friendly_names yes
			uxsock_timeout 60000
		}
		blacklist {
			device {
				product RAMDISK
			}
		}
		overrides {
			no_path_retry $retry
			flush_on_last_del yes
			# The ALUA state in sysfs is unread until the path is first used.
			detect_prio no
		}
	END
	# multipathd needs only these rules, and each other one starts programs.
	find /lib/udev/rules.d -type f ! -name 55-dm.rules ! -name 95-dm-notify.rules \
		! -name 60-persistent-storage.rules -delete
	preload dd cmp sort xargs sg_raw fio dmsetup multipathd /lib/udev/scsi_id
	touch -c /lib/multipath/*.so /lib/udev/rules.d/*
	multipathd_start
	disown
	echo "$MULTIPATHD" >/run/multipathd.pid
	echo 0 >/run/block
}

# path_up PORT [OPTIONS]
path_up() {
	local line

	line=$(target_line 1 "${2:-}")
	ADD_TARGET=${ADD_TARGET/-1\//-$1/} add_target "${line/0201,/020$1,}"
	HOSTS[$1]=$HOST RPORTS[$1]=$RPORT DISKS[$1]=$DISK
}

# await_paths 'STATE CHECK...': in sorted order. Each look is dear, so it is seldom.
await_paths() {
	local tries=40

	until [[ $(multipathd show paths raw format '%t %T' | sort | xargs) == "$1" ]]; do
		((tries--)) || fail "the paths are not '$1': $(multipathd show paths)"
		nap 3
	done
}

# The driver counts on a sibling only once that has been well for 21 s.
settle() {
	await_paths "${1:-$BOTH_READY}"
	wait_for 30 test -b $MAP
	nap 25
	get
}

# two_paths [OPTIONS-OF-PATH-1]
two_paths() {
	path_up 1 "$@"
	path_up 2
	settle
	assert_match "$(dmsetup table "${MAP##*/}")" ' alua 2 '
}

one_path() {
	path_up 1
	settle 'active ready'
}

mend_all() {
	mend_path 1
	mend_path 2
}

# multipathd removes a map with its last path, unless udev has it open just then.
map_is_removed() {
	absent $MAP || { nap 1 && multipathd del maps && absent $MAP; }
}

paths_down() {
	mend_all
	wait_for 60 all_ports_active
	hang_up
	wait_for 60 map_is_removed
	wait_for 30 store_has d1 pending=0
}

case_teardown() {
	kill -CONT "$(</run/multipathd.pid)"
	echo 0 >/sys/module/softib/parameters/delay_us
	echo 0 >"$(tpg_of "$(gid_of 1 1)")/lun/lun_0/alua_tg_pt_offline"
	alua_state 2 1
	paths_down
}

# get [DEVICE]
get() {
	dd if="${1:-$MAP}" of=/dev/null bs=4k count=1 iflag=direct status=none
}

# Choose a block that no write has left in doubt, and the data for it.
next_block() {
	BLOCK=$(($(</run/block) + 1))
	echo $BLOCK >/run/block
	store_version $BLOCK >/run/written
}

put() {
	dd if=/run/written of=$MAP bs=4k seek="$BLOCK" oflag=direct conv=nocreat status=none
}

assert_written() {
	dd if=$MAP bs=4k skip="$BLOCK" count=1 iflag=direct status=none | cmp - /run/written
}

# in_flight MS COMMAND...: return once the write of COMMAND is in the target, where it takes MS.
in_flight() {
	next_block
	store_stall d1 1 "$1"
	"${@:2}" &
	wait_for 10 store_has d1 to_stall=0
}

# assert_ours FILE VALUE: of path 1. The in-tree driver does not have these files.
assert_ours() {
	! is_ours || assert_file "${HOSTS[1]}/$1" "$2"
}

assert_failed_over() {
	assert_true "$(<"${HOSTS[1]}/early_failovers") > 0" "early fail-overs"
}

# The longest that FAULT may stall a read.
goal_ms() {
	case $1 in
	target-disabled | local-cable) echo 1000 ;;
	*) echo 6000 ;;
	esac
}

# each_fault COMMAND...: run COMMAND FAULT on the same two paths, with time to heal between.
each_fault() {
	local fault before

	for fault in $PATH_FAULTS; do
		before=$(<"${HOSTS[1]}/early_failovers")
		"$@" "$fault"
		echo "$fault: $(elapsed_ms) ms"
		assert_true "$(<"${HOSTS[1]}/early_failovers") > $before" "early fail-overs"
		mend_path
		[[ $fault != "${PATH_FAULTS##* }" ]] || break
		wait_for 120 file_is "${HOSTS[1]}/login_state" live
		# After less than a minute, the path would count as flapping.
		nap 70
		await_paths "$BOTH_READY"
	done
}

read_through() {
	get
	start_clock
	break_path "$1"
	get
	assert_within "$(goal_ms "$1")"
}

# write_through GRACE-MS FAULT
write_through() {
	in_flight 300 put
	start_clock
	break_path "$2"
	wait $!
	assert_took "$1" $(($1 + $(goal_ms "$2")))
	assert_written
}

test_reads_fail_over() {
	two_paths
	each_fault read_through
}

test_a_write_in_flight_fails_over_after_the_grace() {
	two_paths
	each_fault write_through $GRACE_MS
}

test_a_write_in_flight_fails_over_at_once_without_grace() {
	two_paths write_grace_ms=0
	each_fault write_through 0
}

# multipathd's directio checker makes such reads.
test_a_read_of_the_path_itself_delays_no_fail_over() {
	two_paths write_grace_ms=0
	in_flight 300 put
	start_clock
	break_path silent-target
	(get "${DISKS[1]}" &)
	wait $!
	assert_within 6000
}

# ride_out SECONDS FAULT PORT...: a read waits for the end of that outage, and succeeds.
ride_out() {
	local port before=0

	! is_ours || before=$(<"${HOSTS[1]}/early_failovers")
	start_clock
	for port in "${@:3}"; do
		break_path "$2" "$port"
	done
	get &
	nap "$1"
	kill -0 $! || fail "$2: the read did not wait"
	assert_ours early_failovers "$before"
	mend_all
	wait $! || fail "$2: the read failed"
	echo "$2 for $1 s: the read took $(elapsed_ms) ms"
}

# ride_out_each PORT...
ride_out_each() {
	local fault

	for fault in target-disabled local-cable silent-target; do
		ride_out 8 $fault "$@"
		nap 30
	done
}

test_waits_with_one_path() {
	one_path
	ride_out_each 1
}

test_waits_with_all_paths_out() {
	two_paths
	ride_out_each 1 2
}

# That is longer than multipathd gives its checker.
test_waits_with_one_path_silent_for_90_s() {
	one_path
	ride_out 90 silent-target 1
}

test_waits_with_all_paths_silent_for_90_s() {
	two_paths
	ride_out 90 silent-target 1 2
}

# in_turn FAULT SECONDS-TO-SECOND-FAULT SECONDS-MORE: path 1 comes back, and path 2 does not.
in_turn() {
	local first

	two_paths
	break_path "$1"
	get &
	first=$!
	nap "$2"
	! is_ours || assert_failed_over
	break_path target-disabled 2
	get &
	nap "$3"
	mend_path 1
	wait "$first"
	wait $!
}

test_waits_with_paths_out_in_turn() {
	in_turn target-disabled 2 6
}

test_waits_with_paths_out_in_turn_for_longer_than_fast_io_fail_tmo() {
	in_turn silent-target 8 60
}

# The state changes just before the fault, so that only the target knows of it.
sibling_in_state() {
	two_paths
	alua_state 2 "$1"
	ride_out 8 target-disabled 1
	nap 30
	ride_out 8 silent-target 1
}

test_waits_with_a_standby_sibling() {
	sibling_in_state 2
}

test_waits_with_an_unavailable_sibling() {
	sibling_in_state 3
}

test_waits_with_the_holder_of_an_exclusive_reservation() {
	# LIO refuses a registration if it cannot save it here.
	mkdir -p /var/target/pr
	two_paths
	sg_persist -n -o --register-ignore -S 0xa "${DISKS[2]}"
	sg_persist -n -o --register-ignore -S 0xa "${DISKS[1]}"
	sg_persist -n -o --reserve -K 0xa -T 3 "${DISKS[1]}"
	trap 'sg_persist -n -o --clear -K 0xa "${DISKS[1]}"' EXIT
	ride_out 5 local-cable 1
}

test_waits_with_a_sibling_that_has_left_the_map() {
	two_paths
	multipathd del path "${DISKS[2]##*/}"
	ride_out_each 1
}

test_waits_with_a_sibling_that_is_not_yet_reinstated() {
	two_paths
	break_path target-disabled 2
	await_paths 'active ready failed faulty'
	# As if its next poll were 20 s away.
	kill -STOP "$(</run/multipathd.pid)"
	mend_path 2
	wait_for 30 file_is "${RPORTS[2]}/state" running
	get "${DISKS[2]}"
	ride_out 8 target-disabled 1
}

assert_undisturbed() {
	assert_ours reconnects 0
	assert_ours early_failovers 0
	assert_match "$(dmsetup status "${MAP##*/}")" '(:[0-9]+ A 0 .*){2}'
}

test_keeps_the_path_in_a_congested_fabric() {
	two_paths
	echo 500000 >/sys/module/softib/parameters/delay_us
	for _ in 1 2 3 4; do
		next_block
		put
		assert_written
		# The first write after a pause waits for an INQUIRY.
		nap 4
	done
	assert_undisturbed
}

test_keeps_the_path_to_a_slow_unit() {
	two_paths
	in_flight 20000 put
	wait $!
	assert_undisturbed
}

# keep_through COMMAND...: its write is in flight in outages that would else end the connection.
keep_through() {
	local fault

	for fault in silent-target local-cable; do
		in_flight 300 "$@"
		break_path $fault
		nap 8
		mend_path
		wait $!
		assert_ours reconnects 0
		nap 30
	done
}

put_by_sg_io() {
	sg_raw -t 60 -s 4096 -i /run/written "${DISKS[1]}" 2a 0 0 0 0 0 0 0 8 0
}

test_keeps_the_connection_for_a_pass_through_command() {
	two_paths
	keep_through put_by_sg_io
}

test_keeps_the_connection_for_a_reserve_6() {
	local status=0

	two_paths
	sg_raw "${DISKS[1]}" 16 0 0 0 0 0
	keep_through put
	sg_raw "${DISKS[2]}" 16 0 0 0 0 0 || status=$?
	sg_raw "${DISKS[1]}" 17 0 0 0 0 0
	assert_eq $status 24 "sg_raw's status, for a reservation conflict"
}

test_keeps_the_connection_for_a_unit_without_a_sibling() {
	two_paths initiator_ext=1
	keep_through put
}

# flap FAULT: only the first two of six may stall a write in flight.
flap() {
	local count

	two_paths write_grace_ms=2000
	for count in 1 2 3 4 5 6; do
		in_flight 300 put
		start_clock
		break_path "$1"
		wait $!
		echo "flap $count: $(elapsed_ms) ms"
		((count <= 2)) || assert_within 1000
		nap 12
		mend_path
		nap 20
	done
}

test_a_flapping_cable_stalls_only_twice() {
	flap local-cable
	# The path is used again once it has been well for a minute.
	nap 55
	DISK=${DISKS[1]}
	dd if=$MAP of=/dev/null bs=512 count=300 iflag=direct status=none
	has_completed 300 reads
}

test_a_flapping_target_stalls_only_twice() {
	flap silent-target
	# It is still better than no path.
	nap 3
	start_clock
	break_path target-disabled 2
	get
	assert_within 25000
}

# Path 1 comes back from a restart, and answers even an INQUIRY with NOT READY.
come_back_offline() {
	break_path target-disabled
	echo 1 >"$(tpg_of "$(gid_of 1 1)")/lun/lun_0/alua_tg_pt_offline"
	mend_path
	wait_for 10 file_is "${HOSTS[1]}/reconnects" 1
	start_clock
}

test_an_unidentified_unit_fails_over() {
	two_paths
	come_back_offline
	get
	assert_within 1000
	assert_failed_over
}

test_an_unidentified_unit_without_a_sibling_fails_after_one_timeout() {
	local timeout

	one_path
	come_back_offline
	if [[ $VARIANT == *queue ]]; then
		get &
		await_paths 'failed faulty'
		echo 0 >"$(tpg_of "$(gid_of 1 1)")/lun/lun_0/alua_tg_pt_offline"
		wait $!
	else
		assert_fails get
		timeout=$(<"/sys/block/${DISK##*/}/device/timeout")
		assert_took $((timeout * 1000 - 1000)) $((timeout * 1000 + 5000))
	fi
}

# expire FAST-IO-FAIL-TMO: the map's read fails over, and one of path 1 itself waits for the timer.
expire() {
	start_clock
	break_path target-disabled
	get
	assert_within 1000
	assert_fails get "${DISKS[1]}"
	assert_took $(($1 * 1000)) $(($1 * 1000 + 1000))
}

test_the_default_fast_io_fail_tmo_expires_on_time() {
	two_paths
	expire 15
}

test_chosen_timers_expire_on_time() {
	two_paths
	set_attributes "${RPORTS[1]}" fast_io_fail_tmo=4 dev_loss_tmo=9
	expire 4
	wait_for 10 absent "${HOSTS[1]}"
	assert_took 9000 10000
	get
}

# under_io COMMAND...: no verified read or write takes more than a second meanwhile.
under_io() {
	local job

	DISK=$(readlink -f $MAP)
	verify_io --offset=4m --bsrange=4k-4k --rate_iops=20,20 --verify_backlog=16 --iodepth=4 \
		--time_based --runtime=30 --max_latency=1s &
	job=$!
	wait_for 60 has_completed 10 writes
	# So that a write is in flight at each step.
	store_jitter d1 200
	trap 'store_jitter d1 0' EXIT
	"$@"
	kill -0 "$job" || fail "the I/O has ended too soon: $(</run/fio.out)"
	wait "$job"
}

restart_controller() {
	break_path target-disabled "$1"
	nap 2
	mend_path "$1"
}

roll_by_deleting() {
	local port

	for port in 1 2; do
		echo 1 >"${RPORTS[port]}/delete"
		wait_for 10 absent "${HOSTS[port]}"
		restart_controller $port
		path_up $port
		await_paths "$BOTH_READY"
		nap 2
	done
}

test_a_rolling_restart_with_each_path_deleted_first() {
	two_paths
	under_io roll_by_deleting
}

roll_by_moving() {
	local port

	for port in 1 2; do
		set_attributes "$PORTALS/front/backends/b" "gid=$(gid_of 1 $((3 - port)))"
		echo 1 >"$HOST/reconnect"
		assert_file "$HOST/dgid" "$(gid_of 1 $((3 - port)))"
		restart_controller $port
		nap 2
	done
}

test_a_rolling_restart_behind_a_portal() {
	set_attributes "$PORTALS/front/backends/b" "gid=$(gid_of 1 1)"
	login 2
	settle 'active ready'
	under_io roll_by_moving
	assert_file "$HOST/writes_held" 0
}
