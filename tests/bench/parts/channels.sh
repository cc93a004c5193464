# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash disable=SC2154
# A host with 63 channels to the null target, on connectx: failing over, and reconnecting.
# guest: --icount

. tests/lib/scripted.sh
. tests/lib/multipath.sh

part_setup() {
	fabric_up 3 profiles=connectx,connectx,connectx
	preload dd sg_reset dmsetup
}

ms_since() {
	echo "$((${EPOCHREALTIME/./} - $1))e-3"
}

# A reset is the one way to make either driver reconnect at once.
reconnect() {
	local start commands

	commands=$(counter 0 firmware_commands) start=${EPOCHREALTIME/./}
	sg_reset --no-esc --host "$DISK"
	read_disk
	sample reconnect-63 ms "$(ms_since "$start")"
	sample reconnect-63 firmware-commands $(($(counter 0 firmware_commands) - commands))
}

# Reads are under way on the first path when its connection ends. The second has another HCA.
fail_over() {
	local first=$DISK readers=() start reader

	rport fast_io_fail_tmo 0
	ADD_TARGET=${ADD_TARGET/softib0/softib2} login 1
	multipath_up "$first" "$DISK"
	read_disk
	fabric link softib0/1 silent
	for _ in {1..4}; do
		/run/busybox dd if="$DISK" of=/dev/null bs=64k count=1 iflag=direct status=none &
		readers+=($!)
	done
	nap 0.2
	start=${EPOCHREALTIME/./}
	fabric qp-error softib0
	for reader in "${readers[@]}"; do
		wait "$reader"
	done
	sample fail-over-63 ms "$(ms_since "$start")"
	fabric link softib0/1 up
	multipath_down
}

part_measure() {
	local start mrs

	null_up 1
	mrs=$(counter 0 mrs) start=${EPOCHREALTIME/./}
	login 1 ch_count=63
	sample login-63 ms "$(ms_since "$start")"
	sample login-63 mrs $(($(counter 0 mrs) - mrs))
	nap 1
	dd if="$DISK" of=/dev/null bs=4k count=200 iflag=direct status=none
	! wanted reconnect-63 || reconnect
	! wanted fail-over-63 || fail_over
	logout_all
	wait_for 200 has_only_mad_qps
	rmmod srp_null
}
