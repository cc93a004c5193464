# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The manual's commands, as they stand in its blocks marked "sh".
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
	portal_up p 2 1
	target_load
	portals_down
	for hca in 0 1 3 4; do
		target_port "$(gid_of $hca)" 0x000000000000000{0,1,2}0651000000000101
	done
	modprobe -a sd_mod sg
}

case_teardown() {
	[[ ! -d /sys/module/ib_srp ]] || hang_up
	portals_down
}

test_using() {
	follow using 1 2
	assert_match "$out" "disk +srp:"
	wait_for 10 no_hosts
}

test_srpctl() {
	follow srpctl 1 2
	assert_match "$out" 'live +/dev/sda.*lun 0.*logged in.*"hosts".*Disconnected'
	no_hosts
}

# Boot systemd, less all its other services, as the first process of a namespace.
test_portal_is_restored_at_boot() {
	rm -rf {/etc,/lib}/systemd/system/*.wants
	cp tools/srpctl/dist/srp-portal.service /etc/systemd/system
	ln -sf "$(command -v srpctl)" /usr/sbin/srpctl
	follow srpctl 3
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
	blocks srpctl 4 | sed 's|$| --size 4 --seconds 0 --report /run/report|' >/run/commands
	assert_match "$(bash -e /run/commands)" $'\n0 checks failed'
}

test_portal_and_moving_its_traffic() {
	local job

	follow portal 1 2
	load_initiator
	login 2
	assert_file "$HOST/dgid" "$(gid_of 1)"
	verify_io --bsrange=4k-4k --size=2m --rate_iops=,100 &
	job=$!
	wait_for 30 has_completed 1 writes
	follow portal 3 4
	wait_for 10 file_is backends/new/redirected '[1-9]*'
	follow portal 5
	wait "$job"
	assert_file "$HOST/dgid" "$(gid_of 3)"
	target_enable "$(gid_of 1)" 1
}

test_multipath() {
	[[ ! -d /sys/module/ib_srp ]] || rmmod ib_srp
	echo '# mine' >/etc/multipath.conf
	follow multipath 1
	assert_file /etc/multipath.conf '# mine'
	multipathd_start
	follow multipath 2
	wait_for 60 paths_are "active ready active ready"
	assert_eq "$(multipathd show maps raw format %Q | xargs)" on queueing
	target_enable "$(gid_of 1)" 0
	DISK=/dev/dm-0 verify_io
	wait_for 60 paths_are "failed faulty active ready"
	target_enable "$(gid_of 1)" 1
	wait_for 60 paths_are "active ready active ready"
	multipathd_stop
}

test_no_block_was_left_out() {
	assert_eq "$(awk '$1 ~ /^(follow|blocks)$/ && $3 ~ /^[0-9]+$/ {
			for (n = $3; n <= ($4 ~ /^[0-9]+$/ ? $4 : $3); n++) print $2, n }' \
		tests/{host,system}/*.sh | sort -u)" \
		"$(cd Documentation && awk '/\.\. code-block:: sh$/ { print FILENAME, ++n[FILENAME] }' \
			./*.rst | sed 's|^\./||; s/\.rst//' | sort)" "blocks that a case follows"
}
