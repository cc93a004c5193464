# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# A machine of two nodes, and the hardware check's comparison with the in-tree driver.
# guest numa: --kernel 6.12 --numa
# slow: comparison comparison_writes_to_no_other_disk
# packages: sg3-utils dmsetup jq

. tests/lib/fabric.sh
. tests/lib/target.sh
. tests/lib/initiator.sh

TRACING=/sys/kernel/debug/tracing

suite_setup() {
	fabric_up 2
	target_load
	target_port "$(gid_of 1)"
	load_initiator
}

case_teardown() {
	hang_up
}

test_each_channel_lies_on_the_node_of_its_cpus() {
	local queue nodes=()

	echo 'node >= 0' >$TRACING/events/kmem/kmalloc/filter
	echo 1 >$TRACING/events/kmem/kmalloc/enable
	login 1 ch_count=2
	echo 0 >$TRACING/events/kmem/kmalloc/enable
	# CPU N is on node N.
	for queue in 0 1; do
		nodes+=("node=$(<"/sys/block/${DISK##*/}/mq/$queue/cpu_list")")
	done
	assert_eq "$(grep -E 'call_site=srp_add_channel' $TRACING/trace | grep -o 'node=[0-9]*' | xargs)" \
		"${nodes[*]}"
}

compare() {
	tools/hardware-check --scratch "$DISK" --size 4 --seconds 1 --report "$(mktemp -u)" \
		--rounds 1 --compare "$@" 2>&1
}

test_comparison() {
	local out

	login 1
	out=$(compare "$(target_line 1)") || fail "$out"
	echo "$out" >/mnt/share/comparison.txt
	assert_match "$out" 'median latency[^'$'\n'']* [1-9][0-9.]* +[1-9][0-9.]* +[0-9]+\.[0-9][0-9]'
	assert_match "$out" 'through dm-multipath[^'$'\n'']* [1-9][0-9.]* +[1-9][0-9.]* '
	assert_match "$out" 'reconnect, ms +[1-9][0-9.]* +[1-9][0-9.]* '
	find_host
	assert_file "$HOST/login_state" live
}

test_comparison_writes_to_no_other_disk() {
	local out

	ramdisk other 8
	mkdir -p "$(tpg_of "$(gid_of 2)")/acls/0x00000000000000000651000000000101"
	target_lun "$(gid_of 2)" 0 rd_mcp_0/other
	target_enable "$(gid_of 2)" 1
	login 1
	out=$(compare "$(target_line 2)") && fail "$out"
	assert_match "$out" 'does not lead to the scratch disk'
	assert_file "$LIO/core/rd_mcp_0/other/statistics/scsi_lu/write_mbytes" 0
	[[ -e /sys/module/ib_srp/version ]]
}
