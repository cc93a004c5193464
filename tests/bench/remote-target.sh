# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The other guest of the part "remote": ib_srpt and the SM, until the host says that it is over.
set -e

. tests/lib/assert.sh
. tests/lib/fabric.sh
. tests/lib/target.sh

ip link set eth0 mtu 9000 up
modprobe ib_umad
modprobe softib first=1 hcas=2 uplink=eth0 profiles=connectx
target_load
target_port "$(gid_of 1)"
sm_start 2
until [[ -e /mnt/share/over ]]; do
	nap 1
done
