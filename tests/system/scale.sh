# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The initiator's limits, and what many targets cost.
# guest stock: --kernel 6.12 --icount

. tests/lib/fabric.sh
. tests/lib/target.sh
. tests/lib/initiator.sh
. tests/lib/scripted.sh

suite_setup() {
	fabric_up 2
	scripted_load
	load_initiator
}

case_setup() {
	LINE=$(target_line 1)
}

case_teardown() {
	script behave 1
	logout_and_check
}

test_largest_options() {
	assert_refused "$ADD_TARGET" "$LINE,ch_count=257" 'Invalid argument'
	assert_logged 'ch_count: expected a number from 1 to 256'
	assert_refused "$ADD_TARGET" "$LINE,queue_size=16385" 'Invalid argument'
	assert_logged 'queue_size: expected a number from 1 to 16384'
	add_target "$LINE,ch_count=256,queue_size=1"
	assert_tally channels 256
	round_trip
}

test_longest_line() {
	printf '%-4096s' "$LINE" >/run/line
	assert_fails dd if=/run/line of="$ADD_TARGET" bs=4096
	assert_logged 'shorter than a page'
	dd if=/run/line of="$ADD_TARGET" bs=4095 count=1
	find_host
}

kernel_kib() {
	awk '/^MemTotal:/ { kib += $2 } /^(MemFree|Cached|AnonPages):/ { kib -= $2 } END { print kib }' \
		/proc/meminfo
}

# The time for which any task has run. The clock also counts waits for a tick, which vary by chance.
busy_us() {
	awk '$1 == "cpu0" { printf "%.0f\n", $8 / 1000 }' /proc/schedstat
}

# add_many FIRST LAST
add_many() {
	local id

	for ((id = $1; id <= $2; id++)); do
		echo "$LINE,id_ext=$id" >"$ADD_TARGET"
		# sd probes in the background, and that must not be charged to later logins.
		nap 0.05
	done
}

test_cost_grows_linearly() {
	local kib us ms=() used=() range

	add_many 1000 1000
	for range in '1 10' '11 100'; do
		kib=$(kernel_kib) us=$(busy_us)
		# shellcheck disable=SC2086
		add_many $range
		ms+=($((($(busy_us) - us) / 1000)))
		used+=($(($(kernel_kib) - kib)))
	done
	echo "10 targets, and 90 more: ${ms[*]} ms, ${used[*]} KiB"
	# If the cost were quadratic, each of the later targets would take ten times as much.
	assert_true "${ms[0]} > 0 && ${ms[1]} / 9 < ${ms[0]} * 3 / 2" time
	assert_true "${used[0]} > 0 && ${used[1]} / 9 < ${used[0]} * 3 / 2" memory
}

# Logins that are still waiting count too, and cost far less than disks.
test_most_targets() {
	local id writers=()

	script deaf 1
	for ((id = 1; id <= 512; id++)); do
		echo "$LINE,id_ext=$id,queue_size=1" >"$ADD_TARGET" &
		writers+=($!)
	done
	wait_for 10 file_is "$SCRIPTED/requests" 512
	start_clock
	assert_refused "$ADD_TARGET" "$LINE" 'No space left'
	assert_within 500
	assert_logged 'at most 512 targets'
	kill "${writers[@]}"
	wait
}
