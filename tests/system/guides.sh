# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The manual's guides to a target, a cluster and a portal, as they are written. The reader is told
# to use a fresh guest for each, and so each case has a guest of its own.
# guest target: --kernel 6.12 --cpus 1
# guest cluster: --kernel 6.12 --cpus 1
# guest portal: --kernel 6.12 --cpus 1
# cases for target: target_*
# cases for cluster: cluster_*
# cases for portal: portal_*
# packages: targetcli-fb dbus-daemon fence-agents multipath-tools systemd udev

. tests/lib/fabric.sh
. tests/lib/target.sh
. tests/lib/initiator.sh
. tests/lib/manual.sh

case_applies() {
	[[ $1 == "$VARIANT"_* ]] || ! echo "it has a guest of its own"
}

# groups_are 'PRIORITY STATUS...': the highest first. A group is active only once it has had I/O.
groups_are() {
	dd if=/dev/mapper/mpatha of=/dev/null count=1 iflag=direct status=none &&
		[[ $(multipathd show topology | sed -n 's/.*prio=\(.*\) status=/\1 /p' |
			sort -nr | xargs) == "$1" ]]
}

# Steps 1 to 5 of the first guide, from which the others continue.
case_setup() {
	follow target 1 5
	start_clock
	follow target 6 7
	assert_eq "$(findmnt -no SOURCE /srv/data)" /dev/mapper/mpatha
	wait_for 60 groups_are '50 active 10 enabled'
	udevadm settle
}

# stored TEXT: the target's file has it.
stored() {
	grep -qF "$1" /srv/disk0.img
}

is_healthy() {
	srpctl health >/dev/null
}

# The end of the guide to monitoring.
swapped_disk_can_be_taken_up() {
	local port

	{
		echo /backstores/fileio create disk1 /srv/disk1.img 8M
		for port in /srpt/ib.fe80000000000000065100000000020{1,2}; do
			printf '%s\n' "$port/luns delete lun0" "$port/luns create /backstores/fileio/disk1"
		done
	} | targetcli
	assert_match "$(srpctl health || true)" 'CRITICAL: /dev/sda: '
	follow monitoring 5
	udevadm wait --timeout 60 /dev/mapper/mpathb
	srpctl accept mpathb
	wait_for 60 is_healthy
	assert_eq "$(multipathd show maps raw format '%n %N' | xargs)" 'mpathb 2' "maps and paths"
}

test_target_survives_a_pulled_cable_and_a_restart() {
	assert_eq "$(multipathd show maps raw format %Q | xargs)" on queueing
	until (($(elapsed_ms) > 22000)); do
		nap 1
	done
	follow target 8 9
	stored 'still here'
	wait_for 60 groups_are '10 active 0 enabled'
	assert_match "$out" 'sda +host0 +(port down|reconnecting).*sdb +host1 +active'
	follow target 10
	wait_for 90 groups_are '50 active 10 enabled'
	wait_for 30 is_healthy

	# What the units do at a shutdown and a boot. The suite "boot" has them under systemd.
	systemctl is-enabled rtslib-fb-targetctl srp-restore
	umount /srv/data
	wait_for 10 eval 'srpctl stop && no_hosts'
	targetctl clear
	targetctl restore
	srpctl restore
	udevadm wait --timeout 60 /dev/mapper/mpatha
	wait_for 60 groups_are '50 active 10 enabled'
	mount -a -O _netdev
	assert_file /srv/data/test 'still here'
	swapped_disk_can_be_taken_up
}

# keys_are 'KEY...': as the target has them.
keys_are() {
	assert_eq "$(sed -n 's/.*Key: 0x0*\([0-9a-f]*\) .*/\1/p' \
		"$LIO"/core/*/disk0/pr/res_pr_registered_i_pts | sort | xargs)" "$1" keys
}

# rewrite DISK: write a block that the file system does not use.
rewrite() {
	dd if=/dev/zero of="$1" count=1 oflag=direct status=none
}

test_cluster_fences_each_node_and_takes_it_back() {
	follow cluster 1 4
	assert_match "$out" 'live +/dev/sdc'
	assert_match "$(findmnt --fstab -no OPTIONS /srv/data)" noauto
	follow cluster 5 7
	assert_match "$out" 'Write Exclusive, registrants only'
	keys_are '1 1 2'
	assert_eq "$(dmesg | grep APTPL)" '' "LIO's complaints"
	echo 'from node 1' >/srv/data/owner
	sync /srv/data/owner

	follow cluster 8 9
	assert_match "$out" 'node 1 is fenced'
	assert_logged 'reservation conflict'
	keys_are 2
	srpctl reconnect sda
	assert_fails rewrite /dev/sda
	assert_fails rewrite /dev/sdb

	follow cluster 10 12
	assert_match "$out" 'from node 2'
	absent /srv/data/late
	keys_are '1 1 2'
	rewrite /dev/sda
	rewrite /dev/sdb

	follow cluster 13
	keys_are '1 1'
	assert_fails rewrite /dev/sdc
	follow cluster 6
	rewrite /dev/sdc
}

test_portal_empties_a_back_end_under_io() {
	local writer port

	port=$(tpg_of "$(gid_of 1)")
	follow maintenance 1
	assert_match "$out" 0x0651000000000200
	follow maintenance 2 5
	find_host
	assert_file "$HOST/orig_dgid" "$(gid_of 3)"
	assert_file "$HOST/dgid" "$(gid_of 1 1)"
	systemctl is-enabled srp-portal
	assert_match "$(srpctl portal restore --dry-run)" 'storage.*201.*202'

	until [[ -e /run/enough ]]; do
		dd if=/dev/zero of=/srv/data/busy bs=4k count=1 oflag=direct conv=fsync status=none
		nap 0.5
	done &
	writer=$!
	follow maintenance 6
	assert_match "$out" 0651000000000101
	follow maintenance 7 9
	assert_file "$port/enable" 0
	assert_file "$HOST/dgid" "$(gid_of 1 2)"
	echo 'through b' >/srv/data/test
	sync /srv/data/test
	stored 'through b'

	follow maintenance 10 11
	follow maintenance 7
	assert_file "$HOST/dgid" "$(gid_of 1 1)"
	follow portal 1
	follow maintenance 7
	assert_file "$HOST/dgid" "$(gid_of 1 2)"
	touch /run/enough
	wait "$writer"
	assert_file "$HOST/writes_held" 0
	# LIO refuses the long WRITE SAME of mkfs, as the first guide says.
	assert_eq "$(dmesg | grep 'error, dev' | grep -v WRITE_ZEROES)" '' errors
}
