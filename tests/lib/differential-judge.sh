# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Where is our outcome of an episode worse than the in-tree driver's?
# shellcheck disable=SC2154 # "episode" is set by schedule.sh.

# When an HCA repeats a packet for the last time, with the default tl_retry_count.
HCA_RETRIES_MS=15000
# Seconds. Both drivers derive it from those retries.
COMMAND_TIMEOUT=61

keepalive_can_fail() {
	[[ ${episode[keepalive]} != off && ${episode[fault]} == *_@(cable|silence) ]] &&
		((episode[length] > HCA_RETRIES_MS))
}

# Could the timers cost the disk, if they ran from the start of the outage?
timers_can_lose_disk() {
	local timers loss

	for timers in "${episode[timers]}" "${episode[retimed]}"; do
		loss=${timers##*/}
		[[ $timers != off/* ]] || return 0
		# The next login may be a minute away when the outage ends.
		[[ $loss == @(off|none) ]] || ((loss > episode[length] / 1000 + 60)) || return 0
	done
	return 1
}

# Is fast_io_fail_tmo off, and dev_loss_tmo shorter than a command's timeout?
removal_comes_first() {
	local timers

	for timers in "${episode[timers]}" "${episode[retimed]}"; do
		[[ $timers != */off/+([0-9]) ]] || ((${timers##*/} >= COMMAND_TIMEOUT)) || return 0
	done
	return 1
}

# known_exception HARM THEIR-OUTCOME: all that we may do worse. The manual lists the same.
known_exception() {
	# The keep-alive ends an idle connection that would have outlived the outage, and the
	# target drops its RESERVE(6). keepalive_ms=0 avoids it.
	if [[ $1 == lost_reservation ]] && keepalive_can_fail; then
		return 0
	fi

	# Neither driver can repeat a pass-through command that a reset or a lost connection has cut
	# off. We say so at once, and the in-tree driver at its next reconnect or at the timeout.
	[[ $1 != sooner_reset ]] || return 0

	# Without fast_io_fail_tmo, the in-tree driver's dev_loss_tmo removes the disk but leaves the
	# commands in flight to their timeout. We end them with the disk.
	if [[ $1 == sooner_error && $2 == *disk=lost* ]] && removal_comes_first; then
		return 0
	fi

	# fast_io_fail_tmo=0 asks for haste: a port event or a lost keep-alive ends the connection
	# and starts the timers, before the in-tree driver knows anything. Other values avoid it.
	[[ "${episode[timers]} ${episode[retimed]}" == */0/* ]] || return 1
	[[ ${episode[fault]} == near_cable ]] || keepalive_can_fail || return 1
	case $1 in
	error | sooner_error | lost_reservation) return 0 ;;
	lost_disk) timers_can_lose_disk ;;
	*) return 1 ;;
	esac
}

# sooner OURS THEIRS, in milliseconds. The kernel lets a timer run over by up to an eighth.
sooner() {
	(($1 < $2 - $2 / 8 - 500))
}

# name_harm NAME THEIRS OURS: set "harm", to nothing if we did no worse. An error is better than
# a command that never ends.
name_harm() {
	harm=''
	case $2,$3 in
	kept,lost) harm=lost_$1 ;;
	*,wrong@*) harm=wrong_data ;;
	hung,*) ;;
	*,hung) harm=never_ends ;;
	ok@*,error@* | ok@*,reset@*) harm=error ;;
	*,error@* | *,reset@*) ! sooner "${3#*@}" "${2#*@}" || harm=sooner_${3%@*} ;;
	esac
}

# judge THEIR-OUTCOME OUR-OUTCOME: set HARMS and EXCUSED, each to a list of NAME:HARM.
judge() {
	local theirs ours n name harm

	read -ra theirs <<<"$1"
	read -ra ours <<<"$2"
	HARMS='' EXCUSED=''
	for n in "${!ours[@]}"; do
		name=${ours[n]%=*}
		name_harm "$name" "${theirs[n]#*=}" "${ours[n]#*=}"
		[[ $harm ]] || continue
		if known_exception "$harm" "$1"; then
			EXCUSED+="${EXCUSED:+ }$name:$harm"
		else
			HARMS+="${HARMS:+ }$name:$harm"
		fi
	done
}
