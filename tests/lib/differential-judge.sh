# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Where is our outcome of an episode worse than the in-tree driver's?
# shellcheck disable=SC2154 # "episode" is set by schedule.sh.

# When an HCA repeats a packet for the last time, with the default tl_retry_count.
HCA_RETRIES_MS=15000
DEFAULT_TIMERS=10/15/600

keepalive_can_fail() {
	[[ ${episode[keepalive]} != off && ${episode[fault]} == *_@(cable|silence) ]] &&
		((episode[length] > HCA_RETRIES_MS))
}

has_default_timers() {
	[[ ${episode[timers]} == "$DEFAULT_TIMERS" && ${episode[retimed]} == @(none|"$DEFAULT_TIMERS") ]]
}

# rightly_removed THEIR-OUTCOME OUR-OUTCOME: by a dev_loss_tmo that had its whole time, in an
# outage that was long enough for that.
rightly_removed() {
	local timers loss expired

	[[ $2 =~ expired=([0-9]+) ]] || return 1
	expired=${BASH_REMATCH[1]}
	for timers in "${episode[timers]}" "${episode[retimed]}"; do
		loss=${timers##*/}
		[[ $loss == +([0-9]) ]] || continue
		((expired >= loss * 1000 - 500)) || continue
		# After a host reset that has failed, the in-tree driver runs no dev_loss_tmo.
		[[ $loss != "${DEFAULT_TIMERS##*/}" || $1 == *host_reset=yes* ]] || continue
		# The next login may be a minute away when the outage ends, or there may be none.
		[[ "/${episode[timers]} /${episode[retimed]}" != @(|* )/off/* ]] || return 0
		((loss > episode[length] / 1000 + 60)) || return 0
	done
	return 1
}

# known_exception HARM THEIR-OUTCOME OUR-OUTCOME: all that we may do worse. The manual lists the same.
known_exception() {
	case $1 in
	wrong_data | never_ends) return 1 ;;
	# The keep-alive ends an idle connection that would have outlived the outage, and the
	# target drops its RESERVE(6). keepalive_ms=0 avoids it.
	lost_reservation) ! keepalive_can_fail || return 0 ;;
	esac
	# Timers that the user has chosen mean what they say, and the in-tree driver's run late.
	[[ $1 == lost_disk ]] || has_default_timers || return 0
	rightly_removed "$2" "$3"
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
	ok@*,error@*) harm=error ;;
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
		if known_exception "$harm" "$1" "$2"; then
			EXCUSED+="${EXCUSED:+ }$name:$harm"
		else
			HARMS+="${HARMS:+ }$name:$harm"
		fi
	done
}
