# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# A softib fabric under OpenSM, and its packet log. An HCA is named by its number.

SOFTIB=/sys/kernel/debug/softib

port_dir() {
	echo "/sys/class/infiniband/softib$1/ports/${2:-1}"
}

# gid_of HCA [PORT]: with colons, as sysfs and the packet log show it.
gid_of() {
	printf 'fe80:0000:0000:0000:0651:0000:0000:%02x%02x\n' $(($1 + 1)) "${2:-1}"
}

guid_of() {
	printf '0x065100000000%02x%02x\n' $(($1 + 1)) "${2:-1}"
}

lid_of() {
	echo $(($(<"/sys/class/infiniband/softib$1/ports/${2:-1}/lid")))
}

fabric() {
	echo "$*" >"$SOFTIB/control"
}

all_ports_active() {
	local state

	for state in /sys/class/infiniband/softib*/ports/*/state; do
		file_is "$state" '*: ACTIVE' || return 1
	done
}

sa_answers() {
	local hcas=(/sys/class/infiniband/softib*)

	saquery -C "${hcas[0]##*/}" -t 200 -c >/dev/null 2>&1
}

# sm_start HCA [OPENSM-OPTION...]: partitions come from /run/partitions.conf, if it exists.
sm_start() {
	local hca=$1

	shift
	preload opensm
	OSM_CACHE_DIR=/run OSM_TMP_DIR=/run setsid opensm -g "$(guid_of "$hca")" -F /dev/null \
		-P /run/partitions.conf -f /run/opensm.log "$@" >/dev/null 2>&1 &
	echo $! >/run/opensm.pid
	disown
	wait_for 60 all_ports_active
	wait_for 10 sa_answers
}

sm_signal() {
	kill "-$1" "$(</run/opensm.pid)"
}

sm_stop() {
	sm_signal KILL
	wait_for 10 absent "/proc/$(</run/opensm.pid)/fd/0"
}

# fabric_up HCAS [SOFTIB-PARAMETER...]: the SM runs on one more HCA, numbered HCAS.
# In a variant that is named after a profile, each HCA has that one unless the suite gives another.
# Only the initiator is held to "harsh": the test peers do not drain their QPs.
fabric_up() {
	local hca list=() profile=${VARIANT:-}

	profile=${profile##*-}
	if [[ $profile == @(connectx|harsh) ]]; then
		[[ ${*:2} != *profiles=* ]] || IFS=, read -ra list <<<"${2#profiles=}"
		for ((hca = 0; hca < $1; hca++)); do
			: "${list[hca]:=$profile}"
			[[ $profile != harsh ]] || profile=default
		done
		set -- "$@" "profiles=$(IFS=, && echo "${list[*]}")"
	fi
	modprobe -a ib_umad ib_uverbs
	modprobe softib hcas=$(($1 + 1)) "${@:2}"
	sm_start "$1"
}

# counter HCA NAME
counter() {
	[[ $(<"$SOFTIB/counters") =~ softib$1(\ [^$'\n']*)?\ $2=([0-9]+) ]] ||
		fail "softib$1 has no counter $2"
	echo "${BASH_REMATCH[2]}"
}

# packets NAME=REGEX...: what was logged since "fabric log" and has all these fields.
packets() {
	local known='from|to|[sd]lid|sl|pkey|[sd]qp|len|grh|[sd]gid|op|qkey|rkey|syndrome|data|fate'

	known+='|class|method|attr|status|tid|cm|reason|req_([sd]lid|dgid|pkey|sl|tclass|flow|retries|data)'
	awk -v wanted="$*" -v known="$known" '
		# No output would prove any absence, and a pipe or $(...) loses the status.
		# A report in the log of the kernel fails the case all the same.
		function refuse(why) {
			print "BUG: cannot judge the packets: " why > "/dev/kmsg"
			exit 1
		}
		BEGIN {
			n = split(wanted, field, " ")
			for (i = 1; i <= n; i++)
				if (field[i] !~ "^(" known ")=.")
					refuse("there is no field like " field[i])
		}
		/^#/ { refuse($0) }
		{ for (i = 1; i <= n; i++) if ($0 !~ " " field[i] "( |$)") next; print }' \
		"$SOFTIB/packets"
}

# assert_packets COUNT NAME=REGEX...: COUNT is a number, or "some".
assert_packets() {
	local found

	packets "${@:2}" >/run/packets || fail "cannot judge the packets"
	mapfile -t found </run/packets
	[[ $1 == "${#found[@]}" || ($1 == some && ${#found[@]} -gt 0) ]] && return 0
	packets 'dqp=[1-9][0-9]*' op=UD | cut -c 1-250 | tail -n 20 >&2
	fail "expected $1 packets with '${*:2}', saw ${#found[@]}"
}
