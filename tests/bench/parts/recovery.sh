# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# How long faults last, against ib_srpt. Settings are the defaults unless a case sets them.
# guest: --icount

. tests/lib/multipath.sh
. tests/lib/portal.sh
. tests/lib/scripted.sh
. tests/lib/store.sh

# A wait that is not over by then is cut short, and reported as this long.
LONGEST_MS=120000
FENCE=/sys/module/ib_srp/parameters/write_fence

part_setup() {
	fabric_up 6
	portal_up front 4 1 check=0
	portal_up back 5 4 check=0
	target_load
	store_up d1 1
	store_port d1 "$(gid_of 1)"
	mkdir -p "$(tpg_of "$(gid_of 2)")/acls/0x00000000000000000651000000000401"
	store_port d1 "$(gid_of 2)" 0x00000000000000010651000000000101
	preload dd dmsetup
}

# await COMMAND...: look ever less often, to within 1%, until LONGEST_MS after start_clock.
await() {
	local ms=0 pause

	until "$@" || ((ms >= LONGEST_MS)); do
		printf -v pause %.3f "$((ms / 100 + 2))e-3"
		nap "$pause"
		ms=$(((${EPOCHREALTIME/./} - clock_started) / 1000))
	done
}

# took WORKLOAD MEASURE: since start_clock.
took() {
	sample "$1" "$2" "$(elapsed_ms)"
}

# start_read [DEVICE]: its PID is left in "reader".
start_read() {
	dd if="${1:-$DISK}" of=/dev/null bs=4k count=1 iflag=direct status=none 2>/dev/null &
	reader=$!
}

loss_noticed() {
	! file_is "$RPORT/state" running || file_is "$HOST/login_state" reconnecting
}

# read_works [DEVICE]
read_works() {
	start_read "$@"
	wait "$reader"
}

# outage SECONDS
outage() {
	local errors=0

	login 1
	target_enable "$(gid_of 1)" 0
	start_read
	nap "$1"
	target_enable "$(gid_of 1)" 1
	start_clock
	wait "$reader" || errors=1
	await read_works
	took "outage-$1s" resume-ms
	sample "outage-$1s" errors "$errors"
}

case_outage_1s() {
	outage 1
}

case_outage_12s() {
	outage 12
}

# The connection is lost, and the target then stays silent for 12 s.
case_silence_12s() {
	login 1
	fabric link softib1/1 silent
	fabric qp-error softib0
	start_read
	nap 12
	fabric link softib1/1 up
	start_clock
	wait "$reader"
	took silence-12s resume-ms
}

# How long a read to a target that stays silent is held, once the loss is known.
case_silent_default() {
	login 1
	fabric link softib1/1 silent
	fabric qp-error softib0
	start_clock
	assert_fails read_works
	took silent-default fail-ms
}

case_silent() {
	local noticed

	login 1
	echo 5 >"$RPORT/fast_io_fail_tmo"
	fabric link softib1/1 silent
	start_clock
	start_read
	await loss_noticed
	noticed=$(elapsed_ms)
	assert_fails wait "$reader"
	took silent fail-ms
	sample silent after-notice-ms $(($(elapsed_ms) - noticed))
}

# Whether the initiator holds nothing of any connection.
all_gone() {
	no_hosts && has_only_mad_qps
}

# Break the connection, and let the driver get stuck in a reconnect. Then delete the target.
delete_in_reconnect() {
	echo 1 >"$RPORT/reconnect_delay"
	fabric qp-error softib0
	nap 3
	start_clock
	echo 1 >"$RPORT/delete"
	await all_gone
	took "$1" delete-ms
}

case_delete() {
	login 1
	fabric link softib1/1 silent
	delete_in_reconnect delete
	fabric link softib1/1 up
}

case_cycle() {
	login 4
	set_attributes "$PORTALS/front/backends/b" "gid=$(gid_of 5)"
	# An endless loop on a fabric with no delay would take minutes to emulate.
	echo 200000 >/sys/module/softib/parameters/delay_us
	delete_in_reconnect cycle
	echo 0 >/sys/module/softib/parameters/delay_us
	set_attributes "$PORTALS/front/backends/b" "gid=$(gid_of 1)"
}

case_add_silent() {
	local writer

	fabric link softib1/1 silent
	(
		start_clock
		assert_fails target_line 1 >"$ADD_TARGET" 2>/dev/null
		took add-silent fail-ms
	) &
	writer=$!
	nap 1
	start_clock
	target_line 2 initiator_ext=1 >"$ADD_TARGET"
	took add-silent other-login-ms
	wait "$writer"
}

# pull_cable WORKLOAD HCA
pull_cable() {
	login 1
	nap 1
	start_clock
	fabric link "softib$2/1" down
	await loss_noticed
	took "$1" notice-ms
	fabric link "softib$2/1" up
}

case_idle_own_cable() {
	pull_cable idle-own-cable 0
}

case_idle_far_cable() {
	pull_cable idle-far-cable 1
}

# The driver counts on a sibling only once that has been well for 21 s.
two_paths() {
	local first

	login 1
	first=$DISK
	ADD_TARGET=${ADD_TARGET/softib0/softib3} login 2
	multipath_up "$first" "$DISK"
	nap 30
	read_works
}

# read_over WORKLOAD FAULT: read through dm-multipath just after the fault has hit its path.
read_over() {
	two_paths
	start_clock
	break_path "$2"
	read_works
	took "$1" stall-ms
	multipath_down
}

# write_over WORKLOAD COMMAND...: that hits the first path while the target has a write.
write_over() {
	two_paths
	store_stall d1 1 200
	# A block that no earlier case has left in doubt.
	dd if=/dev/zero of="$DISK" bs=4k count=1 seek=$((++block % 256)) oflag=direct status=none &
	wait_for 10 store_has d1 to_stall=0
	start_clock
	"${@:2}"
	wait $!
	took "$1" stall-ms
	multipath_down
}

# The in-tree driver has no such setting, and runs with its defaults.
case_write_fenced() {
	[[ ! -e $FENCE ]] || echo ordered >"$FENCE"
	write_over write-fenced fabric qp-error softib0
	[[ ! -e $FENCE ]] || echo overlap >"$FENCE"
}

part_measure() {
	local name fault tables=()

	for fault in $PATH_FAULTS; do
		tables+=("multipath-"{read,write}"-$fault")
	done
	for name in outage-{1,12}s silence-12s silent{,-default} delete cycle add-silent \
		idle-{own,far}-cable "${tables[@]}" write-fenced; do
		wanted "$name" || continue
		echo "$DRIVER: $name"
		case $name in
		multipath-read-*) read_over "$name" "${name#*-*-}" ;;
		multipath-write-*) write_over "$name" break_path "${name#*-*-}" ;;
		*) "case_${name//-/_}" ;;
		esac
		mend_path
		wait_for 60 all_ports_active
		# The in-tree driver can take longer than this waits.
		(logout_all) 2>/dev/null || true
		wait_for 200 all_gone
		nap 30
	done
}
