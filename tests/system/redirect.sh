# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Following redirects. With both ends in one kernel a misaddressed MAD can still
# complete a login, so the cases judge the wire as well as the outcome.
# guest stock: --kernel 6.12 --icount

. tests/lib/fabric.sh
. tests/lib/partitions.sh
. tests/lib/target.sh
. tests/lib/initiator.sh
. tests/lib/portal.sh

# HCA 0 is the initiator.
FRONT=1 MIDDLE=2 TARGET=3 SPARE=4 PEER=5
NO_GID=00000000000000000000000000000000
SENT=(from=softib0/1 fate=delivered)

rejecter() {
	echo "$*" >/sys/kernel/debug/srp_rejecter
}

# port_info GID LID PKEY QPN [CLASS-SL-FLOW]: a ClassPortInfo, in hex.
port_info() {
	printf '0101000000000000%s%08x%04x%04x%08x80010000%064x' "${1//:/}" "${5:-0}" "$2" "$3" "$4" 0
}

# lid_redirect HCA [PKEY [QPN [CLASS-SL-FLOW]]]
lid_redirect() {
	rejecter reject 24 "$(port_info "$(gid_of "$1")" "$(lid_of "$1")" "${2:-0xffff}" "${3:-1}" "${4:-0}")"
}

suite_setup() {
	partitions '0x7fff ALL=full' "0x0a01 $TARGET=full $PEER=full" '0x0b02 ALL=full'
	fabric_up 6
	modprobe srp_rejecter
	rejecter listen softib$PEER "$SERVICE"
	portal_up front $FRONT $TARGET
	portal_up middle $MIDDLE $TARGET
	target_load
	target_port "$(gid_of $TARGET)"
	target_port "$(gid_of $SPARE)"
	portals_down
	load_initiator
	counter 0 mrs >/run/idle-mrs
}

case_setup() {
	fabric log
}

# No case leaves anything behind, whether its login worked or not.
case_teardown() {
	logout_all
	portals_down
	rejecter clear
	target_enable "$(gid_of $TARGET)" 1
	wait_for 5 initiator_is_idle
}

initiator_is_idle() {
	[[ $(counter 0 qps) == 0 && $(counter 0 mrs) == "$(</run/idle-mrs)" ]]
}

assert_path_queries() {
	assert_packets "$1" "${SENT[@]}" class=0x03 attr=0x0035
}

# assert_req_to HCA [FIELD...]: exactly one REQ went there, and named that port.
assert_req_to() {
	assert_packets 1 "${SENT[@]}" cm=REQ "to=softib$1/1" "dlid=$(lid_of "$1")" \
		"req_dlid=$(lid_of "$1")" "req_dgid=$(gid_of "$1")" "${@:2}"
}

# assert_data_goes_to HCA [PKEY [FIELD...]]
assert_data_goes_to() {
	fabric log
	verify_io --size=256k
	assert_packets some "${SENT[@]}" op=SEND "to=softib$1/1" "pkey=${2:-0xffff}" "${@:3}"
	assert_eq "$(packets 'op=(SEND|READ|WRITE|ACK)' | grep -vc "pkey=${2:-0xffff} .*fate=delivered")" 0 \
		"packets outside the partition"
}

# assert_login_fails SECONDS ERROR LOG: a login at the peer, which says why in one line.
assert_login_fails() {
	local line

	line=$(target_line $PEER)
	start_clock
	assert_refused "$ADD_TARGET" "$line" "$2"
	assert_within $(($1 * 1000))
	no_hosts
	initiator_is_idle
	assert_eq "$(dmesg | grep -c 'ib_srp:')" 1 "lines logged"
	assert_logged "login failed: fe80::651:0:0:601 pkey 0xffff.*$3"
}

# assert_invalid LOG REASON ARI
assert_invalid() {
	rejecter reject "$2" "$3"
	assert_login_fails 2 "Protocol error" "invalid redirect: $1"
	assert_packets 1 "${SENT[@]}" cm=REQ
}

reconnected() {
	file_is "$HOST/reconnects" "$1" && file_is "$RPORT/state" running
}

test_direct_login_with_the_line_of_ibsrpdm() {
	add_target "$(ibsrpdm -c -d /dev/infiniband/umad0 | grep "0401,pkey=ffff")"
	assert_req_to $TARGET dqp=1
	assert_data_goes_to $TARGET
}

test_lid_redirect_asks_no_sa() {
	portal_up front $FRONT $TARGET redirect=lid
	login $FRONT
	assert_path_queries 1
	assert_packets 1 to=softib0/1 cm=REJ reason=24
	assert_req_to $FRONT
	assert_req_to $TARGET dqp=1
	assert_packets 1 "${SENT[@]}" cm=RTU to=softib$TARGET/1
	assert_file "$HOST/orig_dgid" "$(gid_of $FRONT)"
	assert_file "$HOST/dgid" "$(gid_of $TARGET)"
	assert_data_goes_to $TARGET
}

test_rej_24_without_a_lid_asks_the_sa() {
	portal_up front $FRONT $TARGET redirect=path
	login $FRONT
	assert_path_queries 2
	assert_packets 1 to=softib0/1 cm=REJ reason=24
	assert_req_to $TARGET
	assert_data_goes_to $TARGET
}

test_rej_25_of_any_vendor_asks_the_sa() {
	portal_up front $FRONT $TARGET redirect=gid
	login $FRONT
	assert_path_queries 2
	assert_packets 1 to=softib0/1 cm=REJ reason=25
	assert_req_to $TARGET
	assert_data_goes_to $TARGET
}

test_mixed_chain_and_further_channels() {
	portal_up middle $MIDDLE $TARGET redirect=path
	portal_up front $FRONT $MIDDLE redirect=gid
	lid_redirect $FRONT
	login $PEER ch_count=3
	assert_logged "logged in: .*:601 .* REJ 24 .*:201 lid .* REJ 25 .*:301 .* REJ 24 .*:401 "
	assert_path_queries 3
	assert_req_to $PEER
	assert_req_to $FRONT
	assert_req_to $MIDDLE
	assert_packets 3 "${SENT[@]}" cm=REQ to=softib$TARGET/1
	assert_data_goes_to $TARGET
}

test_lid_redirect_into_another_partition() {
	# Traffic class 0x12, SL 3, flow label 0x45678.
	lid_redirect $TARGET 0x8b02 1 0x12345678
	login $PEER
	assert_path_queries 1
	assert_req_to $TARGET pkey=0x8b02 req_pkey=0x8b02 sl=3 req_sl=3 req_tclass=18 req_flow=284280
	assert_file "$HOST/pkey" 0xffff
	assert_file "$HOST/path_pkey" 0x8b02
	assert_data_goes_to $TARGET 0x8b02 sl=3
}

test_port_redirect_into_another_partition() {
	portal_up front $FRONT $TARGET pkey=0x8b02
	login $FRONT
	assert_req_to $TARGET pkey=0x8b02 req_pkey=0x8b02
	assert_data_goes_to $TARGET 0x8b02
}

test_zero_gid_beside_a_lid_keeps_the_gid() {
	rejecter reject 24 "$(port_info $NO_GID "$(lid_of $PEER)" 0x8b02 1)"
	lid_redirect $TARGET
	login $PEER
	assert_req_to $PEER pkey=0x8b02
	assert_data_goes_to $TARGET
}

test_stale_connection_is_retried_with_no_lookup() {
	rejecter reject 10
	rejecter reject 10
	lid_redirect $TARGET
	login $PEER
	assert_packets 3 "${SENT[@]}" cm=REQ to=softib$PEER/1
	assert_path_queries 1
	assert_data_goes_to $TARGET
}

test_reconnect_with_the_portal_gone() {
	portal_up front $FRONT $TARGET pkey=0x8b02
	login $FRONT
	portal_down front
	fabric log
	fabric qp-error softib0
	wait_for 2 reconnected 1
	assert_path_queries 1
	assert_packets 1 "${SENT[@]}" cm=REQ
	assert_req_to $TARGET pkey=0x8b02
	assert_data_goes_to $TARGET 0x8b02
}

test_reconnect_with_the_target_gone() {
	portal_up front $FRONT $TARGET redirect=lid
	login $FRONT
	portal_down front
	portal_up front $FRONT $SPARE redirect=lid
	fabric log
	target_enable "$(gid_of $TARGET)" 0
	wait_for 3 reconnected 1
	assert_eq "$(packets "${SENT[@]}" cm=REQ | grep -o 'to=softib.' | xargs)" \
		"to=softib$TARGET to=softib$FRONT to=softib$SPARE"
	assert_file "$HOST/dgid" "$(gid_of $SPARE)"
	assert_data_goes_to $SPARE
}

test_cycle_during_a_reconnect_is_bounded() {
	lid_redirect $TARGET
	login $PEER
	rejecter clear
	lid_redirect $PEER
	target_enable "$(gid_of $TARGET)" 0
	wait_for 3 file_is "$HOST/last_error" "redirect cycle"
	start_clock
	logout_all
	assert_within 2000
}

test_cycle() {
	portal_up front $FRONT $PEER redirect=gid check=0
	lid_redirect $FRONT
	assert_login_fails 2 "Too many levels" "REJ 24 .*:201 lid .* REJ 25 .*:601 .*redirect cycle"
	assert_packets 2 "${SENT[@]}" cm=REQ
}

test_endless_stale_connection() {
	rejecter reject 10
	assert_login_fails 20 "Connection reset" "stale connection after 513 retries"
}

test_invalid_short_port_info() {
	local info

	info=$(port_info "$(gid_of $TARGET)" "$(lid_of $TARGET)" 0xffff 1)
	assert_invalid "REJ 24 has an ARI of 35 bytes" 24 "${info:0:70}"
}

test_invalid_short_gid() {
	assert_invalid "REJ 25 has an ARI of 15 bytes" 25 fe8000000000000006510000000004
}

test_invalid_no_address() {
	assert_invalid "GID and LID are both zero" 24 "$(port_info $NO_GID 0 0xffff 1)"
}

test_invalid_zero_gid() {
	assert_invalid "GID and LID are both zero" 25 $NO_GID
}

test_invalid_multicast_lid() {
	assert_invalid "multicast LID" 24 "$(port_info "$(gid_of $TARGET)" 0xc000 0xffff 1)"
}

test_invalid_qpn_0() {
	assert_invalid "QPN 0" 24 "$(port_info "$(gid_of $TARGET)" 0 0xffff 0xab000000)"
}

test_invalid_pkey() {
	assert_invalid "invalid P_Key" 24 "$(port_info "$(gid_of $TARGET)" 0 0x8000 1)"
}

test_pkey_that_is_not_ours() {
	lid_redirect $TARGET 0x8a01
	assert_login_fails 2 "No such file" "P_Key 0x8a01 is not in the local port's table"
	assert_packets 1 "${SENT[@]}" cm=REQ
}

test_gid_that_the_sa_does_not_know() {
	rejecter reject 25 fe800000000000000651000000007701
	assert_login_fails 2 "No route to host" "the SA knows no path"
}

test_port_that_never_answers() {
	rejecter reject 24 "$(port_info "$(gid_of $TARGET)" 999 0xffff 1)"
	assert_login_fails 20 "timed out" "lid 999 .*no answer"
	assert_packets some from=softib0/1 cm=REQ dlid=999 fate=no-route
}

test_qp_that_never_answers() {
	lid_redirect $TARGET 0x8b02 0xab000777
	assert_login_fails 20 "timed out" "qpn 1911: no answer"
	assert_packets some from=softib0/1 cm=REQ "dlid=$(lid_of $TARGET)" pkey=0x8b02 dqp=1911 fate=no-qp
	assert_packets 0 cm=REQ to=softib$TARGET/1 dqp=1
}

test_refusal_after_a_redirect_is_explained() {
	lid_redirect $TARGET
	target_enable "$(gid_of $TARGET)" 0
	assert_login_fails 2 "Connection reset" "REJ 24 .*login refused .*target port is disabled"
}
