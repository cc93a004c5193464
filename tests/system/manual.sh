# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The commands of the README and the reference pages, as they stand in the blocks marked "sh".
# softib0 is the initiator, 1 and 3 are target ports, 2 is for portals, and 4 has the SM.
# guest stock: --kernel 6.12 --cpus 1
# packages: lsscsi sg3-utils udev multipath-tools systemd procps

. tests/lib/fabric.sh
. tests/lib/target.sh
. tests/lib/initiator.sh
. tests/lib/portal.sh
. tests/lib/multipath.sh
. tests/lib/manual.sh

suite_setup() {
	local hca

	# The first block of the page on softib starts a fabric of its own.
	follow softib 1
	assert_match "$out" "Port GUID: $(guid_of 1)"
	wait_for 60 all_ports_active
	follow softib 2
	pkill -KILL -x opensm
	wait_for 10 rmmod softib

	fabric_up 4
	# These keep ib_srpt off the other HCAs.
	for hca in 0 2 4; do
		portal_up "p$hca" $hca 1
	done
	target_load
	portals_down
	for hca in 1 3; do
		target_port "$(gid_of $hca)" {0x0000000000000000,"$(guid_of $hca)"}0651000000000101
	done
	modprobe -a sd_mod sg ext4
}

case_teardown() {
	[[ ! -d /sys/module/ib_srp ]] || hang_up
	portals_down
}

test_logging_in_without_srpctl() {
	follow connections 7 8
	assert_match "$out" "disk +srp:"
	wait_for 10 no_hosts
}

# Boot systemd, less all its other services, as the first process of a namespace.
test_portal_is_restored_at_boot() {
	rm -rf {/etc,/lib}/systemd/system/*.wants
	cp tools/srpctl/dist/srp-portal.service /etc/systemd/system
	ln -sf "$(command -v srpctl)" /usr/sbin/srpctl
	portal_up front 2 1
	srpctl portal save
	systemctl enable srp-portal
	portals_down
	rmmod ib_srp_portal
	container='guest' unshare --pid --mount-proc --kill-child /lib/systemd/systemd \
		--unit=multi-user.target &
	# shellcheck disable=SC2064
	trap "kill -KILL $!" EXIT
	wait_for 120 file_is "$PORTALS/front/enable" 1
	load_initiator
	login 2
	assert_file "$HOST/dgid" "$(gid_of 1)"
}

test_hardware_check() {
	load_initiator
	login 1
	# The same check, but a short one.
	blocks install 1 | sed 's|$| --size 4 --seconds 0 --report /run/report|' >/run/commands
	assert_match "$(bash -e /run/commands)" $'\n0 checks failed'
}

test_readme_leads_to_a_mounted_multipath_disk() {
	[[ ! -d /sys/module/ib_srp ]] || rmmod ib_srp
	cp tools/srpctl/dist/srp-restore.service /etc/systemd/system
	export SYSTEMD_OFFLINE=1
	multipathd_start
	wait_for 60 multipathd show daemon
	follow README 3
	assert_match "$out" "$(guid_of 1)0651000000000101"
	follow README 4 5
	assert_eq "$(findmnt -no SOURCE /srv/data)" /dev/mapper/mpatha
	wait_for 60 paths_are "active ready active ready"
	assert_eq "$(multipathd show maps raw format %Q | xargs)" on queueing
	systemctl is-enabled srp-restore
	assert_eq "$(grep -c '^.connection' /etc/srp_connections.conf)" 2 "saved paths"

	# The other cases want a blank disk, and a boot that has nothing to mount.
	umount /srv/data
	wipefs -a /dev/mapper/mpatha
	rm /etc/fstab /etc/srp_connections.conf
	multipathd_stop
}
