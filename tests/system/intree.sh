# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The proof that softib is honest: stock tools and the kernel's own SRP drivers work over it.
# guest stock: --kernel 6.12 --iommu
# packages: ibverbs-utils tshark

. tests/lib/fabric.sh
. tests/lib/target.sh
. tests/lib/initiator.sh

# pingpong rc|ud: rdma-core's example, here with a GRH.
pingpong() {
	local run=("ibv_$1_pingpong" --gid-idx 0 --iters 2 --size 100 --rx-depth 4)

	timeout 60 "${run[@]}" --ib-dev softib1 &
	wait_for 5 timeout 60 "${run[@]}" --ib-dev softib0 127.0.0.1
	wait $!
}

suite_setup() {
	fabric_up 5 profiles=iommu,,connectx,connectx,harsh
	target_load
	target_port "$(gid_of 1)"
	target_port "$(gid_of 3)" 0x00000000000000000651000000000{3,5}01
	load_intree_initiator
	fabric log
	pingpong rc
	pingpong ud
	login 1
	cp "$SOFTIB/capture" /run/capture
}

case_setup() {
	find_host
	has_disk
}

case_teardown() {
	echo 0 >/sys/module/softib/parameters/delay_us
}

test_ibstat() {
	assert_match "$(ibstat softib1)" "State: Active.*Base lid: $(lid_of 1).*GUID: $(guid_of 1)"
}

test_ibnetdiscover() {
	assert_eq "$(ibnetdiscover -l | grep -o '"softib.*"' | sort | xargs)" \
		"softib switch $(echo softib{0..5})"
}

test_saquery() {
	assert_match "$(saquery --src-to-dst "$(lid_of 0):$(lid_of 1)")" "dgid\.*fe80::651:0:0:201"
}

test_ibsrpdm() {
	assert_match "$(ibsrpdm -c)" "$(target_line 1)"
}

test_io() {
	verify_io --size=8m
}

test_io_finishing_late() {
	echo 2000 >/sys/module/softib/parameters/delay_us
	verify_io
}

test_iommu_merges_segments() {
	local before

	before=$(counter 0 merged_segments)
	verify_io --bsrange=256k-256k --size=2m
	assert_true "$(counter 0 merged_segments) > $before"
}

# use_profile HCA: I/O, a reconnect and a logout, with a connectx as the target.
use_profile() {
	ADD_TARGET=${ADD_TARGET/softib0/softib$1} login 3
	verify_io
	echo 1 >"$RPORT/reconnect_delay"
	fabric qp-error "softib$1"
	verify_io
	echo 1 >"$RPORT/delete"
	wait_for 30 grep -q "^softib$1 qps=0 " "$SOFTIB/counters"
}

test_on_connectx() {
	use_profile 2
}

test_on_harsh() {
	use_profile 4
}

test_tshark_decodes_the_capture() {
	local decoded a b

	a=$(lid_of 0) b=$(lid_of 1)
	decoded=$(tshark -n -r /run/capture -T fields -E separator=, -e _ws.col.Protocol \
		-e infiniband.lrh.slid -e infiniband.lrh.dlid -e infiniband.bth.opcode \
		-e infiniband.grh.dgid -e infiniband.mad.mgmtclass -e infiniband.cm.req.serviceid \
		-e infiniband.reth.dmalen -e infiniband.aeth.syndrome -e _ws.malformed)$'\n'
	assert_eq "$(grep -cv '^InfiniBand,.*,$' <<<"${decoded%?}")" 0 "packets not understood"
	assert_match "$decoded" ",$a,$b,100,fe80::651:0:0:201,"
	assert_match "$decoded" ",$a,$b,4,fe80::651:0:0:201,.*,$b,$a,17,fe80::651:0:0:101,,,,31,"
	assert_match "$decoded" ",$a,$b,100,,0x07,0x$SERVICE,,,"
	# An INQUIRY, its acknowledgment, and its 36 bytes of data.
	assert_match "$decoded" ",$a,$b,4,,,,,,.*,$b,$a,17,,,,,31,.*,$b,$a,10,,,,36,,"
}

test_logout() {
	logout_all
	rmmod ib_srp
	assert_eq "$(counter 0 qps)" 0 "QPs left"
}
