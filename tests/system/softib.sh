# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# softib under OpenSM: each of its rules, broken by tests/kunit/softib, and its control file.
# guest debug: --kernel debug --icount
# guest swiotlb: --kernel 6.12 --icount --swiotlb
# slow guests: debug
# packages: python3

. tests/lib/fabric.sh
. tests/lib/partitions.sh
. tests/lib/kunit.sh
. tests/lib/target.sh
. tests/lib/initiator.sh

ORPHAN='BUG: softib5: polled a completion of a destroyed QP'

suite_setup() {
	if [[ $VARIANT == swiotlb ]]; then
		fabric_up 3 profiles=direct-dma,,direct-dma
		return 0
	fi
	partitions '0x7fff ALL=full' '0x1 0=full 1=full' '0x2 0=limited 1=limited' \
		'0x3 0=limited 1=full' '0x4 0=full'
	modprobe ib_umad
	modprobe softib hcas=7 profiles=,,dual-port,,connectx,harsh,broken-inline
	# With no timed sweeps, the SM learns of a change only by a trap.
	sm_start 3 --sweep 0
	kunit_load softib_verbs
	# The harsh suite earns one report. Any other fails the setup.
	dmesg -c >/run/kunit.dmesg
	assert_eq "$(grep -v "$ORPHAN" /run/kunit.dmesg | grep -Ef "$KERNEL_REPORTS")" '' reports
}

case_applies() {
	if [[ $1 == *direct_dma* ]]; then
		[[ $VARIANT == swiotlb ]]
	else
		[[ $VARIANT != swiotlb ]]
	fi
}

list_cases() {
	[[ $VARIANT == swiotlb ]] || kunit_list
	cases_in "$1"
}

run_case() {
	if [[ $1 == *.* ]]; then
		kunit_verdict "$1"
	else
		"test_$1"
	fi
}

# answers HCA [PORT]: to a LID-routed query from softib0.
answers() {
	smpquery -C softib0 -t 50 nodedesc "$(lid_of "$@")" 2>&1 | grep -q "softib$1$"
}

# sa_knows HCA PORT COUNT
sa_knows() {
	[[ $(saquery -C softib0 NR | grep -c "port_guid.*$(guid_of "$1" "$2")") == "$3" ]]
}

test_link_down_and_up() {
	fabric link softib2/2 down
	assert_file "$(port_dir 2 2)/phys_state" "2: Polling"
	assert_fails answers 2 2
	answers 2 1
	wait_for 2 sa_knows 2 2 0
	fabric link softib2/2 up
	wait_for 5 all_ports_active
	sa_knows 2 2 1
	answers 2 2
}

# switch_info_was METHOD
switch_info_was() {
	[[ $(packets class=0x81 attr=0x0012 "method=$1") ]]
}

state_change_is() {
	[[ $(smpquery -C softib0 -D switchinfo 0,1) =~ StateChange:\.*$1 ]]
}

test_link_that_changes_during_a_sweep_stays_flagged() {
	preload awk smpquery
	trap 'fabric mad off' EXIT
	# No traps, and a sweep that is slow between reading the flag and clearing it.
	fabric mad drop 1 2 99
	fabric mad delay 81 15 999 50
	fabric link softib2/2 down
	fabric log
	sm_signal HUP
	wait_for 5 switch_info_was 0x81
	fabric link softib2/2 up
	assert_fails switch_info_was 0x02
	wait_for 20 switch_info_was 0x02
	fabric mad off
	state_change_is 1
	sm_signal HUP
	wait_for 20 state_change_is 0
	wait_for 5 all_ports_active
}

test_silent_link() {
	fabric log
	fabric link softib1/1 silent
	assert_fails answers 1
	all_ports_active
	assert_packets some "dlid=$(lid_of 1)" fate=lost
	fabric link softib1/1 up
	answers 1
}

test_unplug_and_plug() {
	fabric unplug softib1
	absent /sys/class/infiniband/softib1
	wait_for 2 sa_knows 1 1 0
	fabric plug softib1
	wait_for 5 all_ports_active
	answers 1
}

# All direct-dma HCAs share one PCI function. Small commands use buffers that stay mapped,
# so they break if the kernel stops syncing that function's bounce buffers.
test_replugging_a_direct_dma_hca_spares_the_others() {
	local job plugs

	target_load
	target_port "$(gid_of 1)"
	load_initiator
	login 1
	verify_io --bsrange=4k-4k --size=256k --iodepth=1 --loops=1000000 --thinktime=100 --runtime=1 &
	job=$!
	wait_for 30 has_completed 1 writes
	for ((plugs = 0; plugs < 20; plugs++)); do
		kill -0 $job 2>/dev/null || break
		fabric unplug softib2
		fabric plug softib2
	done
	wait $job
	assert_true "$plugs > 0" "replugs under I/O"
	assert_eq "$(<"$HOST/reconnects") $(<"/sys/block/${DISK##*/}/device/iotmo_cnt")" '0 0x0' \
		"reconnects and timeouts"
}

test_late_mad_of_an_unplugged_hca() {
	fabric mad delay 4 any 1 3000
	assert_fails perfquery -C softib1 -t 10 "$(lid_of 0)"
	fabric unplug softib1
	fabric plug softib1
	fabric log
	nap 3.1
	assert_packets 0 class=0x04
	wait_for 5 all_ports_active
}

test_dropped_mad_is_logged() {
	fabric log
	fabric mad drop 1 10 1
	assert_fails answers 1
	answers 1
	assert_packets 1 class=0x01 attr=0x0010 fate=lost
}

test_failed_verbs_are_counted() {
	local before

	before=$(counter 0 verbs_failed)
	fabric fail-verb softib0 1
	answers 1
	assert_eq "$(counter 0 verbs_failed)" "$before" "after MADs alone"
	modprobe ib_srpt
	assert_eq "$(counter 0 verbs_failed)" $((before + 1)) "after a client's allocation"
	rmmod ib_srpt
}

test_orphan_is_reported() {
	assert_eq "$(grep -c "$ORPHAN" /run/kunit.dmesg)" "$(counter 5 orphans)" reports
	[[ $CASES != "*" ]] || assert_eq "$(counter 5 orphans)" 1 orphans
}

# path_mtu_is CODE: from softib0 to softib2's first port.
path_mtu_is() {
	saquery -C softib0 --src-to-dst "$(lid_of 0):$(lid_of 2)" | grep "mtu\.*0x8$1" >/dev/null
}

test_sm_learns_of_a_smaller_mtu() {
	path_mtu_is 5
	fabric mtu softib2/1 512
	wait_for 10 path_mtu_is 2
	wait_for 10 all_ports_active
	fabric mtu softib2/1 4096
	wait_for 10 path_mtu_is 5
	wait_for 10 all_ports_active
}

test_commands_as_typed() {
	printf '  LINK  Softib1/1\tSilent \r\n' >"$SOFTIB/control"
	assert_fails answers 1
	fabric
	fabric link softib1/1 up
}

test_bad_commands() {
	local command n

	for command in bogus 'log now' 'link softib1 up' 'link softib1/1 sideways' 'unplug softib1x' \
		'mad on' 'mtu softib1/1 1000' 'mtu softib1/1 8192' 'mtu softib1 512' \
		'mad drop 100 any 1' 'mad drop 7 10000 1' 'mad drop 7 10 0' 'mad drop 7 10 1 5' \
		'mad delay 7 10 1' 'mad delay 7 10 1 600001' 'fail-verb softib0 -1'; do
		assert_refused "$SOFTIB/control" "$command" "Invalid argument"
	done
	assert_logged "usage: fail-verb softibN K"
	for command in 'link softib1/2 up' 'plug softib7' 'fail-verb softib9 1'; do
		assert_refused "$SOFTIB/control" "$command" "No such device"
	done
	assert_refused "$SOFTIB/control" "plug softib1" "File exists"
	assert_refused "$SOFTIB/control" "$(printf %128s log)" "too long"
	for ((n = 0; n < 16; n++)); do
		fabric mad drop 3a any 1
	done
	assert_refused "$SOFTIB/control" "mad drop 3a any 1" "No space"
	fabric mad off
}

test_unloading() {
	fabric mad delay any any 100 60000
	assert_fails answers 1
	sm_stop
	rmmod softib
	assert_fails modprobe softib hcas=33
	assert_fails modprobe softib profiles=default,bogus
	assert_logged "unknown profile 'bogus'"
	assert_fails modprobe softib profiles=iommu
	assert_fails modprobe softib profiles=direct-dma
	assert_fails modprobe softib first=31
	assert_logged 'first and hcas must add up to 32 at most'
	assert_fails modprobe softib uplink=nosuch
	assert_logged "no network device 'nosuch'"
	ip link set lo mtu 1500
	assert_fails modprobe softib uplink=lo
	assert_logged 'needs an MTU of 4200 or more, not 1500'
	absent /sys/class/infiniband/softib0
}
