# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# srp-portal.service on a machine where rdma-core loads ib_srpt, as it does on RHEL.
# guest stock: --kernel 6.12 --cpus 1
# packages: procps rdma-core systemd

. tests/lib/fabric.sh
. tests/lib/target.sh
. tests/lib/initiator.sh
. tests/lib/portal.sh

# softib0 logs in, the portal is on softib1, and the target on softib2.
suite_setup() {
	fabric_up 3
	portal_up p 1 2
	srpctl portal save
	portals_down
	rmmod ib_srp_portal
	echo ib_srpt >/etc/rdma/modules/rdma.conf
	echo "options ib_srpt srpt_service_guid=0x$SERVICE" >/etc/modprobe.d/srpt.conf
	rm -rf {/etc,/lib}/systemd/system/*.wants /lib/systemd/system-generators
	cp tools/srpctl/dist/srp-portal.service /etc/systemd/system
	ln -sf "$(command -v srpctl)" /usr/sbin/srpctl
	# As the first process of a namespace.
	container='guest' unshare --pid --mount-proc --kill-child /lib/systemd/systemd \
		--unit=multi-user.target &
	echo $! >/run/machine
	wait_for 120 systemctl is-active multi-user.target
}

suite_teardown() {
	kill -KILL "$(</run/machine)"
}

systemctl() {
	nsenter --target "$(pgrep -P "$(</run/machine)")" --pid --mount systemctl "$@"
}

case_setup() {
	systemctl restart rdma-load-modules@rdma
	[[ -d /sys/module/ib_srpt ]] || fail "rdma-core has not loaded ib_srpt"
}

case_teardown() {
	local tpg

	tpg=$(tpg_of "$(gid_of 2)")
	[[ ! -d /sys/module/ib_srp ]] || hang_up
	systemctl stop srp-portal
	portals_down
	if [[ -d $tpg ]]; then
		rm "$tpg"/acls/*/lun_0/lun "$tpg/lun/lun_0/disk"
		rmdir "$tpg"/acls/*/lun_0 "$tpg"/acls/* "$tpg/lun/lun_0" "$tpg" "${tpg%/*}" "$LIO"/core/rd_mcp_0/{disk0,}
	fi
	rmdir "$LIO/srpt"
	rmmod ib_srpt
}

test_an_idle_ib_srpt_makes_way() {
	systemctl start srp-portal
	assert_file "$PORTALS/p/state" listening
	[[ -d /sys/module/ib_srpt ]] || fail "ib_srpt is not back"
	ramdisk disk0 32
	target_port "$(gid_of 2)"
	load_initiator
	login 1
	assert_file "$HOST/dgid" "$(gid_of 2)"
}

test_a_working_target_stays_and_the_error_says_what_to_do() {
	ramdisk disk0 32
	target_port "$(gid_of 2)"
	load_initiator
	login 2
	assert_fails systemctl start srp-portal
	assert_match "$(srpctl portal restore 2>&1 || true)" 'ib_srpt, unload that until the portal is enabled'
	assert_match "$(srpctl portal set q device=softib1 service_id=1 enable=1 2>&1 || true)" \
		'unload ib_srpt until the portal is enabled, or set discovery to 0'
	assert_file "$HOST/reconnects" 0
	dd if="$DISK" of=/dev/null iflag=direct count=1
}
