# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The proof that softib is honest: stock tools and the kernel's own SRP drivers work over it.
# guest stock: --kernel 6.12

. tests/lib/fabric.sh
. tests/lib/target.sh
. tests/lib/initiator.sh

suite_setup() {
	fabric_up 2
	target_load
	target_port "$(gid_of 1)"
	load_intree_initiator
}

case_teardown() {
	logout_all
	echo 0 >/sys/module/softib/parameters/delay_us
}

test_ibstat() {
	assert_match "$(ibstat softib1)" "State: Active.*Base lid: $(lid_of 1).*GUID: $(guid_of 1)"
}

test_ibnetdiscover() {
	assert_eq "$(ibnetdiscover -l | grep -o '"softib.*"' | sort | xargs)" \
		"softib switch softib0 softib1 softib2"
}

test_saquery() {
	assert_match "$(saquery --src-to-dst "$(lid_of 0):$(lid_of 1)")" "dgid\.*fe80::651:0:0:201"
}

test_ibsrpdm() {
	assert_match "$(ibsrpdm -c)" "$(target_line 1)"
}

test_io() {
	login 1
	verify_io --size=8m
}

test_io_finishing_late() {
	echo 2000 >/sys/module/softib/parameters/delay_us
	login 1
	verify_io
}
