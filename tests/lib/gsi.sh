# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The test peers of ib_gsi: tests/peers/gsi_peer.c and tests/peers/cm_proxy.c.

GSI_PEER=/sys/kernel/debug/gsi_peer

# gsi COMMAND HCA [NAME=NUMBER...]
gsi() {
	[[ -d $GSI_PEER ]] || modprobe gsi_peer
	echo "$1" "hca=$2" "${@:3}" >"$GSI_PEER/control"
}

# gsi_call FROM-HCA TO-HCA [NAME=NUMBER...]: sets RESULT to "ok ..." or "-ERRNO ...".
gsi_call() {
	gsi call "$1" "lid=$(lid_of "$2")" "${@:3}"
	read -r RESULT <"$GSI_PEER/result"
}

# dm_query FROM-HCA TO-HCA P_KEY: one Get(IOUnitInfo) in that partition, which must succeed.
dm_query() {
	gsi_call "$1" "$2" "pkey=$3" class=0x06 attr=0x10
	[[ $RESULT == ok* ]] || fail "the Device Management query ended with $RESULT"
}

# proxy_up TARGET-HCA [P_KEY]: a CM on a pool QP in front of that target. Sets PROXY_QPN.
proxy_up() {
	modprobe cm_proxy "device=softib$1" "pkey=${2:-0xffff}"
	# shellcheck disable=SC2034
	read -r PROXY_QPN </sys/module/cm_proxy/parameters/qpn
}

proxy_down() {
	[[ ! -d /sys/module/cm_proxy ]] || rmmod cm_proxy
}
