# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# A dm-multipath device named "paths", without the daemon.

# multipath_create TABLE: and set DISK.
multipath_create() {
	modprobe -a dm-multipath dm-service-time
	dmsetup --noudevsync create paths --table "$1"
	# shellcheck disable=SC2034
	DISK=/dev/dm-0
}

# multipath_up FIRST SECOND: use the second disk only once the first has failed.
multipath_up() {
	local group='service-time 0 1 0'

	multipath_create "0 $(<"/sys/block/${1##*/}/size") multipath 0 0 2 1 $group $1 $group $2"
}

multipath_down() {
	[[ ! -e /dev/dm-0 ]] || dmsetup --noudevsync remove --retry paths
}
