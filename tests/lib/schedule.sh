# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Seeded schedules of faults. An episode is one line of NAME=VALUE; its times are in milliseconds.
#
#   fault      one of FAULTS
#   lead       from the login to the fault, which thus meets the keep-alive at any phase
#   length     of the outage. A fault that is over at once is followed by a pause of that length.
#   early      commands that are at the target when the fault comes: none, or some of COMMANDS
#   mid        commands that start when mid_at per cent of the length have passed
#   late       commands that start late_by after its end
#   timers     reconnect_delay/fast_io_fail_tmo/dev_loss_tmo
#   retimed    none, or the timers from retimed_at per cent of the length on
#   rep, sa    how late each CM REP is, and each path query and its answer, from the fault on
#   keepalive  default, or off: our driver logs in with keepalive_ms=0

FAULTS=({near,far}_cable{,} {near,far}_silence restart{,} {near,far}_qp_error {lun,host}_reset)
COMMANDS=(read write passthrough)
PLAIN_EPISODE='fault=near_cable lead=1000 length=1000 early=none mid=none mid_at=50 late=read
	late_by=1000 timers=10/15/600 retimed=none retimed_at=50 rep=0 sa=0 keepalive=default'
declare -A episode

# read_episode LINE: set "episode". What the line leaves out is as in PLAIN_EPISODE.
read_episode() {
	local field

	for field in $PLAIN_EPISODE; do
		episode[${field%=*}]=${field#*=}
	done
	for field in $1; do
		[[ ${episode[${field%=*}]:-} ]] || fail "an episode has no '${field%=*}'"
		episode[${field%=*}]=${field#*=}
	done
}

print_episode() {
	local field fields=()

	for field in $PLAIN_EPISODE; do
		fields+=("${field%=*}=${episode[${field%=*}]}")
	done
	echo "${fields[*]}"
}

# draw N: set "drawn" below N. $RANDOM starts alike for neighbouring seeds, and differs
# between versions of bash.
draw() {
	drawn=$((dice = (dice + 0x9e3779b9) & 0xffffffff))
	for _ in 1 2; do
		drawn=$(((drawn >> 16 ^ drawn) * 0x45d9f3b & 0xffffffff))
	done
	drawn=$(((drawn >> 16 ^ drawn) % $1))
}

one_in() {
	draw "$1"
	((drawn == 0))
}

# pick FIELD VALUE...
pick() {
	draw $(($# - 1))
	episode[$1]=${*:drawn+2:1}
}

# pick_between FIELD LEAST MOST
pick_between() {
	draw $(($3 - $2 + 1))
	episode[$1]=$(($2 + drawn))
}

# pick_logarithmic FIELD LEAST MOST: in steps of 5 %.
pick_logarithmic() {
	local value values=("$3")

	for ((value = $2; value < $3; value += value / 20)); do
		values+=("$value")
	done
	pick "$1" "${values[@]}"
}

# timers_valid TIMERS: as scsi_transport_srp sees it.
timers_valid() {
	local delay fast loss

	IFS=/ read -r delay fast loss <<<"${1//off/-1}"
	((fast < 0 ? loss <= 600 && (delay > 0 || loss > 0) : loss < 0 || fast < loss))
}

# pick_timers FIELD
pick_timers() {
	local all=({off,1,2,5,10,30}/{off,off,0,1,2,5,15,60,300}/{off,off,2,10,30,60,600,1800})

	pick "$1" "${all[@]}"
	timers_valid "${episode[$1]}" || pick_timers "$1"
}

pick_load() {
	pick late "${COMMANDS[@]}"
	pick_logarithmic late_by 100 60000
	# An idle connection survives any outage, but the other faults need something to hit.
	case ${episode[fault]} in
	*_cable | *_silence) ! one_in 3 || return 0 ;;
	*) ! one_in 6 || return 0 ;;
	esac
	pick early none "${COMMANDS[@]}" read,write read,write,passthrough
	pick mid none "${COMMANDS[@]}"
	pick_between mid_at 1 99
}

pick_episode() {
	local longest=1200000

	pick fault "${FAULTS[@]}"
	[[ ${episode[fault]} != *_@(error|reset) ]] || longest=30000
	pick_logarithmic length 100 "$longest"
	pick_between lead 1000 11000
	pick_load
	one_in 2 || pick_timers timers
	if one_in 5; then
		pick_timers retimed
		pick_between retimed_at 1 99
	fi
	! one_in 3 || pick_between rep 100 5000
	! one_in 6 || pick_logarithmic sa 100 2500
}

# print_schedule SEED EPISODES
print_schedule() {
	local dice=$(($1 * 0x10001)) drawn keepalive=default n

	! one_in 4 || keepalive=off
	for ((n = 0; n < $2; n++)); do
		read_episode "keepalive=$keepalive"
		pick_episode
		print_episode
	done
}
