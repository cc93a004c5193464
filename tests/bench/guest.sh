# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
#
# Usage: guest.sh PART WORKLOAD-PATTERN ROUNDS [PROFILER'S-MARK]
#
# A part defines part_setup, and part_measure, which is called with each driver
# loaded in turn. Who goes first alternates from round to round. It may also
# define part_measure_others, for what is no SRP initiator.
set -eE
trap 'echo "failed at ${BASH_SOURCE[0]}:$LINENO: $BASH_COMMAND" >&2; dmesg | tail -n 10' ERR

PART=$1
WANTED=$2
ROUNDS=$3

. tests/lib/assert.sh
. tests/lib/fabric.sh
. tests/lib/target.sh
. tests/lib/initiator.sh
. tests/lib/null.sh
. tests/bench/fio.sh

# sample WORKLOAD MEASURE VALUE
sample() {
	echo "$PART $1 $2 $DRIVER $3" >>"$SAMPLES"
}

# The in-tree driver refuses a new login for a moment after the host has gone.
logout() {
	logout_all
	nap 1
}

keep_symbols() {
	[[ $MARK == true ]] || cat /proc/kallsyms >"/run/$PART.$DRIVER.$round.symbols"
}

measure_driver() {
	DRIVER=$1
	echo "round $round of $ROUNDS: $DRIVER"
	if [[ $DRIVER == ours ]]; then
		load_initiator
	else
		load_intree_initiator
	fi
	part_measure
	keep_symbols
	logout
	wait_for 200 rmmod ib_srp
}

# measure_scsi_debug COMMAND: with no delay and no data, it is the limit for any SCSI driver.
measure_scsi_debug() {
	local DRIVER=scsi_debug SOFTIB=/nonexistent

	modprobe scsi_debug delay=0 fake_rw=1 dev_size_mb=32
	HOST=$(echo /sys/bus/pseudo/drivers/scsi_debug/adapter0/host*/scsi_host/host*)
	await_disk
	"$1"
	keep_symbols
	wait_for 20 rmmod scsi_debug
}

part_measure_others() { :; }

# shellcheck source=/dev/null
. "tests/bench/parts/$PART.sh"
# The serial console is slow, and the drivers do not log equally much.
dmesg -n 2
: >"$SAMPLES"
trap '[[ ! -e $SAMPLES ]] || cat "$SAMPLES" >"/mnt/share/$PART.unfinished"' EXIT
if [[ ${4:-} ]]; then
	MARK=/run/mark
	cp "$4" "$MARK"
fi
part_setup
for ((round = 1; round <= ROUNDS; round++)); do
	drivers=(in-tree ours)
	measure_driver "${drivers[1 - round % 2]}"
	measure_driver "${drivers[round % 2]}"
	part_measure_others
done
if [[ -e /run/sections ]]; then
	cp /run/*.symbols /mnt/share
	cp /run/sections "/mnt/share/$PART.sections"
fi
! dmesg | grep -A 40 -Ef scripts/lib/kernel-reports || fail "the kernel complained"
[[ ! -d $RUNS ]] || cp -r "$RUNS" "/mnt/share/$PART.runs"
cat "$SAMPLES" >"/mnt/share/$PART.samples"
trap - EXIT
