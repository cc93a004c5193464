# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Two guests, "initiator" and "target", whose switches are cabled to each other.
# This is the host's side. Each guest runs lab-agent, and so knows the functions of a script.

LAB=$SCRATCH/lab

# power_on GUEST ARGUMENT-OF-scripts/vm...
power_on() {
	local dir=$LAB/$1 other=target

	[[ $1 != target ]] || other=initiator
	[[ ! -e $dir/console ]] || mv "$dir/console" "$(mktemp "$LAB/$1.XXXX.console")"
	rm -rf "$dir"
	mkdir -p "$dir"
	scripts/vm --cpus 1 --timeout 900 --share "$dir" --console "$dir/console" \
		--pidfile "$dir/qemu" --cable "$dir/cable,$LAB/$other/cable" "${@:2}" \
		>"$dir/log" 2>&1 &
	echo $! >"$dir/vm"
	disown
}

# boot GUEST SCRIPT [OPTION-OF-scripts/vm...]: the first "on" waits for it.
boot() {
	power_on "$1" "${@:3}" tests/lib/lab-agent "$2"
}

is_off() {
	[[ ! -e $LAB/$1/vm ]] || ! file_is "/proc/$(<"$LAB/$1/vm")/stat" '*) [!Z] *'
}

cut_power() {
	is_off "$1" && return 0
	wait_for 60 test -s "$LAB/$1/qemu"
	kill -KILL "$(<"$LAB/$1/qemu")"
	wait_for 10 is_off "$1"
}

# start_on GUEST COMMAND...: sets JOB.
start_on() {
	JOB=$(mktemp "$LAB/$1/XXXXXX")
	printf '%q ' "${@:2}" >"$JOB"
	mv "$JOB" "$JOB.job"
}

has_ended() {
	local guest=${1%/*}

	[[ -s $1.status ]] || is_off "${guest##*/}"
}

# finish JOB: pass on its output and its status.
finish() {
	wait_for 240 has_ended "$1"
	cat "$1.output"
	[[ -s $1.status ]] || fail "the guest has stopped: $(tail "${1%/*}/log")"
	return "$(<"$1.status")"
}

# on GUEST COMMAND...
on() {
	local JOB

	start_on "$@"
	finish "$JOB"
}

# Fail if a kernel has complained since the last call, also one that is no longer running.
assert_kernels_content() {
	local seen=0 reports

	reports=$(cat "$LAB"/*.console "$LAB"/*/console 2>/dev/null |
		grep -A 30 -Ef "$KERNEL_REPORTS") || return 0
	[[ ! -e $LAB/seen ]] || read -r seen <"$LAB/seen"
	grep -cEf "$KERNEL_REPORTS" <<<"$reports" >"$LAB/seen"
	file_is "$LAB/seen" "$seen" || fail "$reports"
}
