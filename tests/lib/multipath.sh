# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# A dm-multipath device named "paths", without the daemon; or the daemon and its own maps.

# multipath_create TABLE: and set DISK.
multipath_create() {
	modprobe -a dm-multipath dm-service-time
	dmsetup --noudevsync create paths --table "$1"
	# shellcheck disable=SC2034
	DISK=/dev/dm-0
	[[ -e /proc/lockdep ]] || return 0
	modprobe lock_class
	printf %s "$DISK" >/sys/module/lock_class/parameters/disk
}

# multipath_up FIRST SECOND: use the second disk only once the first has failed.
multipath_up() {
	local group='service-time 0 1 0'

	multipath_create "0 $(<"/sys/block/${1##*/}/size") multipath 0 0 2 1 $group $1 $group $2"
}

multipath_down() {
	[[ ! -e /dev/dm-0 ]] || dmsetup --noudevsync remove --retry paths
}

multipathd_start() {
	modprobe -a dm-multipath dm-service-time
	/lib/systemd/systemd-udevd --daemon
	multipathd -d >/run/multipathd.log 2>&1 &
	MULTIPATHD=$!
}

# paths_are 'STATE CHECK...'
paths_are() {
	[[ $(multipathd show paths raw format '%t %T' | xargs) == "$1" ]]
}

multipathd_stop() {
	# "multipathd shutdown" fails if the daemon is gone before it has answered.
	kill "$MULTIPATHD"
	wait "$MULTIPATHD"
	# udev may still have the map open.
	wait_for 10 multipath -F
	udevadm control --exit
}

# The faults that can hit a path from the first port of softib0 to that of softib1.
# shellcheck disable=SC2034
PATH_FAULTS='target-disabled local-cable far-cable silent-target'

# break_path FAULT [PORT]
break_path() {
	case $1 in
	target-disabled) target_enable "$(gid_of 1 "${2:-1}")" 0 ;;
	local-cable) fabric link "softib0/${2:-1}" down ;;
	far-cable) fabric link "softib1/${2:-1}" down ;;
	silent-target) fabric link "softib1/${2:-1}" silent ;;
	*) fail "there is no fault $1" ;;
	esac
}

# mend_path [PORT]: whatever its fault.
mend_path() {
	fabric link "softib0/${1:-1}" up
	fabric link "softib1/${1:-1}" up
	target_enable "$(gid_of 1 "${1:-1}")" 1
}
