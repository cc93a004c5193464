# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Logins from connectx to the null target, from the write to add_target until it returns, and their memory.
# guest: --icount

. tests/lib/portal.sh

TARGETS=32
EXTRA_CHANNELS=16

part_setup() {
	fabric_up 4 profiles=connectx
	portal_up first 2 3 check=0
	portal_up second 3 1 check=0
}

# timed WORKLOAD COMMAND...
timed() {
	local start

	wanted "$1" || return 0
	"$MARK"
	start=${EPOCHREALTIME/./}
	"${@:2}"
	sample "$1" ms "$((${EPOCHREALTIME/./} - start))e-3"
	"$MARK"
	section "$1" 1
	nap 1
	logout
}

through_redirects() {
	local hosts

	echo "$redirected" >"$ADD_TARGET"
	hosts=(/sys/class/scsi_host/*)
	file_is "${hosts[0]}/ch_count" 8
}

# The writers are forked beforehand, and each waits for a line.
start_writers() {
	local i

	writers=()
	for ((i = 1; i <= TARGETS; i++)); do
		{ read -rN 1 -u "$gate" && echo "$direct,id_ext=$i" >"$ADD_TARGET"; } &
		writers+=($!)
	done
	nap 1
}

release_writers() {
	local pid

	printf "%${TARGETS}s" '' >&"$gate"
	for pid in "${writers[@]}"; do
		wait "$pid"
	done
}

# Pages on the CPU's own lists are free too.
free_kib() {
	nap 5
	awk '$1 == "nr_free_pages" || $1 == "count:" { pages += $2 } END { print pages * 4 }' \
		/proc/zoneinfo
}

# kib_held CHANNELS: what a logout gives back. The null target keeps its own share.
kib_held() {
	local before

	login 1 "ch_count=$1"
	before=$(free_kib)
	logout
	echo $(($(free_kib) - before))
}

# time_logins SUFFIX
time_logins() {
	timed "redirects$1" through_redirects
	! wanted "targets$1" || start_writers
	timed "targets$1" release_writers
}

part_measure() {
	local direct redirected one many

	direct=$(target_line 1) redirected=$(target_line 2 ch_count=8)
	[[ ${gate:-} ]] || exec {gate}<> <(:)
	null_up 1
	login 2
	logout

	time_logins ''
	echo 1000 >/sys/module/softib/parameters/delay_us
	time_logins -1ms
	echo 0 >/sys/module/softib/parameters/delay_us

	if wanted channel; then
		one=$(kib_held 1)
		many=$(kib_held $((1 + EXTRA_CHANNELS)))
		sample channel KiB $(((many - one) / EXTRA_CHANNELS))
	fi
	rmmod srp_null
}
