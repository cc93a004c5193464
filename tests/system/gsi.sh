# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# ib_gsi on the fabric, judged by the packets. The service is on softib1.
# guest stock: --kernel 6.12 --icount

. tests/lib/fabric.sh
. tests/lib/partitions.sh
. tests/lib/gsi.sh

WHO=0x20 HOLD=0x21 BUSY=0x22 REDIRECT=0x23
REQUEST=(class=0x3a 'method=0x0.')
ANSWER=(class=0x3a 'method=0x[89].')

# Partition 1 is softib0's alone, so that it has the others at other indexes than softib1.
# softib1 and softib3 are both limited members of the default partition, and so share only 2.
# softib4 has room for one P_Key. Its argument is the last partition.
set_partitions() {
	partitions '0x7fff ALL=limited SELF=full 0=full 4=full' '0x1 0=full' \
		'0x2 0=full 1=full 2=limited 3=full' '0x3 0=full 1=full' '0x4 1=limited 2=limited' \
		"$1 0=full 1=full"
}

# A partition that the case may take away: sets DOOMED.
find_doomed() {
	local number

	read -r number </run/doomed
	printf -v DOOMED 0x%04x $((0x8000 | number))
}

# Take that partition away, and have the SM put another in its place.
replace_doomed() {
	local next=$(((DOOMED & 0x7fff) + 1))

	echo "$next" >/run/doomed
	set_partitions "$next"
	sm_signal HUP
	wait_for 30 lacks_pkey 1 "$DOOMED"
}

suite_setup() {
	echo 16 >/run/doomed
	set_partitions 16
	modprobe -a ib_umad ib_uverbs
	modprobe softib hcas=6 profiles=,,,,one-pkey
	sm_start 5 --lmc 1
	modprobe gsi_peer
}

case_setup() {
	gsi serve 1
	fabric log
}

case_teardown() {
	local hca

	fabric mad off
	for hca in 0 1 2 3 4; do
		gsi reset "$hca"
	done
}

# assert_result PATTERN
assert_result() {
	# shellcheck disable=SC2053
	[[ $RESULT == $1 ]] || fail "the call ended with '$RESULT', expected '$1'"
}

# assert_one_reply NAME=REGEX...: it came from QP1, and arrived.
assert_one_reply() {
	assert_packets 1 "${ANSWER[@]}"
	assert_packets 1 "${ANSWER[@]}" sqp=1 fate=delivered "$@"
}

stats_are() {
	gsi stats 1
	file_is "$GSI_PEER/result" "$1"
}

# assert_shown NAME=VALUE...: by the only service, in sysfs.
assert_shown() {
	local pair

	for pair; do
		assert_file "/sys/class/infiniband_gsi/gsi0/${pair%%=*}" "${pair#*=}"
	done
}

# add_pool_qp HCA P_KEY: sets QPN.
add_pool_qp() {
	gsi pool "$1" "pkey=$2"
	read -r QPN <"$GSI_PEER/result"
	assert_true "$QPN > 1"
}

test_default_partition() {
	gsi_call 0 1 sl=5
	assert_result "ok * data=7fff$(printf %04x "$(lid_of 0)")*"
	assert_one_reply pkey=0x7fff "slid=$(lid_of 1)" "dlid=$(lid_of 0)" sl=5 dqp=1 grh=0
}

test_partition_at_different_indexes() {
	assert_true "$(pkey_index 0 0x8002) != $(pkey_index 1 0x8002)"
	gsi_call 0 1 pkey=0x8002
	assert_result 'ok * data=8002*'
	assert_one_reply pkey=0x8002
}

test_limited_member_is_answered_with_the_full_key() {
	gsi_call 2 1 pkey=0x0002
	assert_result 'ok *'
	assert_packets 1 "${REQUEST[@]}" pkey=0x0002
	assert_one_reply pkey=0x8002
}

test_two_limited_members_cannot_talk() {
	gsi_call 2 1 pkey=0x0004 timeout=50
	assert_result '-ETIMEDOUT *'
	assert_packets 1 class=0x3a
	assert_packets 1 "${REQUEST[@]}" fate=bad-pkey
}

pkey_violations() {
	[[ $(smpquery -C softib0 portinfo "$(lid_of 1)") =~ PkeyViolations:\.*([0-9]+) ]]
	echo "${BASH_REMATCH[1]}"
}

test_non_member_is_dropped_and_counted() {
	local before

	before=$(pkey_violations)
	gsi_call 0 1 pkey=0x8001 timeout=50
	assert_result '-ETIMEDOUT *'
	assert_eq "$(pkey_violations)" $((before + 1))
	stats_are 'received=0 *'
	gsi_call 2 1 pkey=0x8003
	assert_result '-ENOKEY *'
	assert_packets 1 class=0x3a
}

# All are held first, so that no reply can take its P_Key from the latest request.
test_two_partitions_interleaved() {
	local i

	for i in 0 1 2 3; do
		gsi send 0 "lid=$(lid_of 1)" attr=$HOLD pkey=0x8002 mod=0x2$i
		gsi send 0 "lid=$(lid_of 1)" attr=$HOLD pkey=0x8003 mod=0x3$i
	done
	wait_for 10 file_is "$GSI_PEER/held" 8
	gsi release 1
	wait_for 10 stats_are '* replied=8 *'
	assert_packets 4 "${ANSWER[@]}" sqp=1 'tid=0x0*2.' pkey=0x8002
	assert_packets 4 "${ANSWER[@]}" sqp=1 'tid=0x0*3.' pkey=0x8003
}

test_grh() {
	gsi_call 0 1 pkey=0x8003 grh=1 "guid=$(guid_of 1)"
	assert_result 'ok *'
	assert_one_reply pkey=0x8003 grh=1 "sgid=$(gid_of 1)" "dgid=$(gid_of 0)"
}

test_path_bits() {
	gsi_call 0 1 "lid=$(($(lid_of 1) + 1))"
	assert_result 'ok *'
	assert_one_reply "slid=$(($(lid_of 1) + 1))"
}

test_reply_on_index_0_is_lost() {
	gsi_call 3 1 pkey=0x8002
	assert_result 'ok *'
	gsi reset 1
	gsi naive 1
	gsi_call 3 1 pkey=0x8002 timeout=200
	assert_result '-ETIMEDOUT *'
	assert_packets 1 "${ANSWER[@]}" pkey=0x7fff fate=bad-pkey
}

test_pkey_table_changes_before_the_reply() {
	find_doomed
	gsi send 0 "lid=$(lid_of 1)" attr=$HOLD "pkey=$DOOMED"
	gsi send 0 "lid=$(lid_of 1)" attr=$HOLD pkey=0x8002
	wait_for 10 file_is "$GSI_PEER/held" 2
	replace_doomed
	gsi release 1
	wait_for 10 stats_are '* replied=1 * pkey_changed=1 *'
	assert_shown ibdev=softib1 port=1 mgmt_class=0x3a class_version=1 oui=0x065100 \
		received=2 replied=1 pkey_changed=1 overrun=0 failed=0
	assert_one_reply pkey=0x8002
}

test_one_pkey_hardware() {
	assert_eq "$(cd "$(port_dir 4)/pkeys" && echo *)" 0
	gsi serve 4
	gsi_call 1 4 pkey=0x7fff
	assert_result 'ok *'
	assert_one_reply from=softib4/1 pkey=0xffff
	gsi_call 4 1
	assert_result 'ok *'
	add_pool_qp 4 0xffff
	gsi_call 0 4
	assert_result "ok * qpn=$QPN *"
}

test_statuses() {
	gsi_call 0 1 attr=0x99
	assert_result '-EREMOTEIO status=0x000c *'
	gsi_call 0 1 method=0x02 attr=$WHO
	assert_result '-EREMOTEIO status=0x000c *'
	gsi_call 0 1 method=0x12
	assert_result '-EREMOTEIO status=0x0008 *'
	gsi_call 0 1 attr=1
	assert_result 'ok * data=0101*'
	# This one is ib_core's answer.
	gsi_call 0 1 version=2
	assert_result '-EREMOTEIO *'
	assert_packets 5 "${ANSWER[@]}" sqp=1
}

test_responses_are_not_answered() {
	local method qpn

	add_pool_qp 1 0x8003
	for qpn in 1 "$QPN"; do
		for method in 0x81 0x86 0x07 0x03; do
			gsi send 0 "lid=$(lid_of 1)" pkey=0x8003 "qpn=$qpn" "method=$method"
		done
	done
	gsi_call 0 1 pkey=0x8003
	assert_result 'ok *'
	assert_packets 10 from=softib0/1 class=0x3a fate=delivered
	assert_packets 2 from=softib1/1 class=0x3a
}

test_class_is_taken() {
	assert_refused "$GSI_PEER/control" 'serve hca=1' 'Address already in use'
}

test_flood_is_bounded() {
	local i

	# In bursts that QP1's own receive queue can take.
	for ((i = 1; i <= 4; i++)); do
		gsi send 0 "lid=$(lid_of 1)" attr=$HOLD count=100
		wait_for 10 stats_are "received=${i}00 *"
	done
	stats_are 'received=400 replied=0 overrun=144 *'
	gsi release 1
	wait_for 20 stats_are '* replied=256 *'
	gsi_call 0 1
	assert_result 'ok *'
}

test_unregister_with_requests_waiting() {
	add_pool_qp 1 0x8003
	gsi send 0 "lid=$(lid_of 1)" attr=$HOLD count=40
	gsi send 0 "lid=$(lid_of 1)" attr=$HOLD count=40 pkey=0x8003 "qpn=$QPN"
	wait_for 10 file_is "$GSI_PEER/held" 32
	gsi reset 1
	assert_file "$GSI_PEER/held" 0
	gsi_call 0 1
	assert_result '-EREMOTEIO *'
}

test_retries() {
	fabric mad drop 3a any 2
	gsi_call 0 1 timeout=200 retries=2
	assert_result 'ok *'
	assert_packets 3 "${REQUEST[@]}"
	fabric mad drop 3a any 3
	gsi_call 0 1 timeout=200 retries=2
	assert_result '-ETIMEDOUT *'
	assert_packets 6 "${REQUEST[@]}"
}

test_busy() {
	gsi_call 0 1 attr=$BUSY mod=2 timeout=200 retries=2
	assert_result 'ok *'
	assert_packets 2 "${ANSWER[@]}" status=0x0001
	gsi_call 0 1 attr=$BUSY mod=99 timeout=200 retries=1
	assert_result '-EBUSY status=0x0001 *'
	assert_packets 5 "${REQUEST[@]}"
}

test_cancel() {
	local job

	gsi call 0 "lid=$(lid_of 1)" attr=$HOLD timeout=600000 &
	job=$!
	wait_for 10 file_is "$GSI_PEER/held" 1
	gsi cancel 0
	wait "$job"
	file_is "$GSI_PEER/result" '-ECANCELED *'
	gsi_call 0 1
	assert_result '-ECANCELED *'
	assert_packets 1 "${REQUEST[@]}"
}

# redirect_to NAME=NUMBER...: ask softib1, which redirects there.
redirect_to() {
	gsi reset 1
	gsi serve 1 "$@"
	gsi_call 0 1 attr=$REDIRECT
}

test_redirect_by_lid() {
	gsi serve 3
	redirect_to "lid=$(lid_of 3)" pkey=0x8002 sl=3
	assert_result "ok lid=$(lid_of 3) *"
	assert_packets 1 "${REQUEST[@]}" to=softib3/1 pkey=0x8002 sl=3
	assert_packets 0 from=softib0/1 class=0x03
}

test_redirect_by_gid() {
	gsi serve 3
	redirect_to "guid=$(guid_of 3)" pkey=0x8002
	assert_result "ok lid=$(lid_of 3) *"
	assert_packets 1 "${REQUEST[@]}" to=softib3/1 pkey=0x8002
	assert_packets 1 from=softib0/1 class=0x03
	redirect_to guid=0x1234
	assert_result '-EHOSTUNREACH *'
}

test_busy_sa_is_asked_again() {
	gsi serve 3
	fabric mad busy 03 0035 2
	redirect_to "guid=$(guid_of 3)" pkey=0x8002
	assert_result "ok lid=$(lid_of 3) *"
	assert_packets 3 from=softib0/1 class=0x03
}

test_redirects_are_bounded() {
	redirect_to "lid=$(lid_of 1)"
	assert_result '-ELOOP *'
	assert_packets 5 "${REQUEST[@]}"
}

test_bad_redirects() {
	local bad

	for bad in qpn=0 pkey=0x8000 lid=0xc000 qkey=0x1234; do
		redirect_to "lid=$(lid_of 3)" "$bad"
		assert_result '-EPROTO *'
	done
	redirect_to "lid=$(lid_of 3)" pkey=0x8077
	assert_result '-ENOKEY *'
	assert_packets 5 "${REQUEST[@]}"
}

test_pool_carries_a_service() {
	local red

	add_pool_qp 1 0x8002
	red=$QPN
	add_pool_qp 1 0x8003
	gsi_call 2 1 pkey=0x0002 sl=4
	assert_result "ok * qpn=$red data=8002*"
	assert_packets 1 "${ANSWER[@]}" sqp=1 status=0x0002 attr=0x0001 pkey=0x8002
	assert_packets 1 "${ANSWER[@]}" "sqp=$red" dqp=1 status=0x0000 pkey=0x8002 sl=4 to=softib2/1
	gsi_call 0 1 pkey=0x8003 grh=1 "guid=$(guid_of 1)"
	assert_result "ok * qpn=$QPN data=8003*"
	assert_packets 1 "${ANSWER[@]}" "sqp=$QPN" pkey=0x8003 grh=1 "dgid=$(gid_of 0)"
	# No pool QP in this partition.
	gsi_call 0 1
	assert_result 'ok * qpn=1 *'
	gsi unpool 1
	gsi_call 0 1 pkey=0x8003
	assert_result 'ok * qpn=1 *'
}

test_pool_qp_keeps_to_its_partition() {
	add_pool_qp 1 0x8002
	gsi_call 0 1 pkey=0x8003 "qpn=$QPN" timeout=50
	assert_result '-ETIMEDOUT *'
	assert_packets 1 "dqp=$QPN" fate=bad-pkey
	assert_refused "$GSI_PEER/control" 'pool hca=1 pkey=0x0002' 'File exists'
	assert_refused "$GSI_PEER/control" 'pool hca=1 pkey=0x8001' 'key not available'
}

test_pool_checks_what_ib_core_would() {
	add_pool_qp 1 0x8002
	gsi_call 0 1 pkey=0x8002 "qpn=$QPN" version=2
	assert_result '-EREMOTEIO status=0x0004 *'
	gsi_call 0 1 pkey=0x8002 "qpn=$QPN" class=0x09 timeout=50
	assert_result '-ETIMEDOUT *'
}

test_pool_flood_is_bounded() {
	add_pool_qp 1 0x8002
	gsi send 0 "lid=$(lid_of 1)" attr=$HOLD pkey=0x8002 "qpn=$QPN" count=100
	wait_for 10 file_is "$GSI_PEER/held" 16
	# QP1 is served meanwhile, and its request is behind the flood.
	gsi_call 0 1
	assert_result 'ok *'
	assert_packets 36 "dqp=$QPN" fate=no-buffer
	gsi release 1
	gsi_call 0 1 pkey=0x8002 timeout=500 retries=9
	assert_result "ok * qpn=$QPN *"
}

test_pool_qp_loses_its_partition() {
	find_doomed
	add_pool_qp 1 "$DOOMED"
	gsi send 0 "lid=$(lid_of 1)" attr=$HOLD "pkey=$DOOMED" "qpn=$QPN"
	wait_for 10 file_is "$GSI_PEER/held" 1
	replace_doomed
	gsi release 1
	wait_for 10 file_is "$GSI_PEER/held" 0
	gsi unpool 1
	assert_packets 0 "${ANSWER[@]}"
	assert_shown received=1 replied=0 pkey_changed=1
}

pool_is_at() {
	gsi locate 1 pkey=0x8002
	file_is "$GSI_PEER/result" "$1"
}

test_pool_qp_that_has_failed_is_not_named() {
	local old

	gsi fragile 1
	add_pool_qp 1 0x8002
	old=$QPN
	pool_is_at "$old"
	gsi send 0 "lid=$(lid_of 1)" pkey=0x8002 "qpn=$old"
	# ENOENT
	wait_for 5 pool_is_at -2
	add_pool_qp 1 0x8002
	assert_true "$QPN != $old"
	pool_is_at "$QPN"
}

test_unload() {
	add_pool_qp 1 0x8002
	rmmod gsi_peer ib_gsi_pool ib_gsi
	absent /sys/class/infiniband_gsi
	assert_eq "$(counter 1 qps)" "$(counter 0 qps)"
}
