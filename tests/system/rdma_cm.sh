# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Logins by IP address, over the kernel's own software devices.
# guest debug: --kernel debug --icount
# slow: rxe_ipv6_with_a_scope siw_ipv6
# packages: iproute2

. tests/lib/target.sh
. tests/lib/initiator.sh

IDS=id_ext=$SERVICE,ioc_guid=$SERVICE

# device NAME NUMBER [TYPE]: NAME0, with addresses 10.NUMBER.0.1, fd0NUMBER::1 and fe80::NUMBER.
device() {
	local gid

	ip -batch - <<-END
		link add $1-a type veth peer name $1-b
		address add 10.$2.0.1/24 dev $1-a
		address add fd0$2::1/64 dev $1-a nodad
		address add fe80::$2/64 dev $1-a nodad
		link set $1-a up
		link set $1-b up
	END
	rdma link add "${1}0" type "${3:-$1}" netdev "$1-a"
	wait_for 10 file_is "/sys/class/infiniband/${1}0/ports/1/state" '*ACTIVE'
	gid=$(<"/sys/class/infiniband/${1}0/ports/1/gids/0")
	echo "$gid" >"/run/$1.gid"
	gid=${gid//:/}
	target_port "$gid" "0x0000000000000000${gid:16}"
}

suite_setup() {
	modprobe -a rdma_rxe siw
	target_load
	mkdir -p $LIO/srpt
	device rxe 1
	device siw 2
	load_initiator
}

case_teardown() {
	logout_all
}

case_setup() {
	echo 5555 >$LIO/srpt/discovery_auth/rdma_cm_port
}

use() {
	ADD_TARGET=/sys/class/infiniband_srp/srp-${1}0-1/add_target
	GID=$(<"/run/$1.gid")
}

# works_and_reconnects TYPE OPTIONS
works_and_reconnects() {
	use "$1"
	add_target "$IDS,$2"
	target_enable "$GID" 0
	wait_for 5 file_is "$HOST/login_state" reconnecting
	wait_for 5 file_is "$HOST/last_error" '*target port is disabled'
	target_enable "$GID" 1
	wait_for 5 file_is "$HOST/reconnects" 1
	verify_io
	assert_file "$HOST/reconnects" 1
}

test_rxe_ipv4() {
	works_and_reconnects rxe dest=10.1.0.1:5555,src=10.1.0.1,ch_count=2,ack_timeout_ms=500
	assert_file "$HOST/redirect_chain" 10.1.0.1:5555
	assert_file "$HOST/ch_count" 2
	assert_match "$(cat "$HOST"/{service_id,pkey,dgid,orig_dgid} 2>&1 | grep -c 'No such file')" 4
}

# Four times 8.6 s for each of the HCA's seven retries, as with the IB CM.
test_disk_timeout_follows_ack_timeout_ms() {
	use rxe
	add_target "$IDS,dest=10.1.0.1:5555,ack_timeout_ms=8000"
	assert_file "/sys/block/${DISK##*/}/device/timeout" 241
}

test_rxe_ipv6_with_a_scope() {
	works_and_reconnects rxe "dest=[fe80::1%$(</sys/class/net/rxe-a/ifindex)]:5555"
}

test_srpctl_connects_by_address() {
	assert_match "$(srpctl connect --port rxe0 "$IDS,dest=10.1.0.1:5555")" \
		'rxe0:1 +10.1.0.1:5555 +- +live +/dev/sd'
	assert_match "$(srpctl connect "$IDS,dest=[fd02::1]:5555")" 'siw0:1 .* live +/dev/sd'
}

test_siw_ipv4() {
	# siw takes no IPv4 on an IPv6 listener, and ib_srpt listens on IPv4 only if that one is taken.
	perl -MSocket=:all -e 'socket S, AF_INET6, SOCK_STREAM, 0; setsockopt S, IPPROTO_IPV6, IPV6_V6ONLY, 1;
		bind S, pack_sockaddr_in6(4444, IN6ADDR_ANY) and listen S, 1 and open F, ">", shift or die $!;
		syswrite F, 4444 or die $!' $LIO/srpt/discovery_auth/rdma_cm_port
	works_and_reconnects siw dest=10.2.0.1:4444
}

test_siw_ipv6() {
	works_and_reconnects siw 'dest=[fd02::1]:5555,src=[fd02::1]'
}

test_nobody_listens() {
	use rxe
	assert_refused "$ADD_TARGET" "$IDS,dest=10.1.0.1:5556" "Connection reset"
	assert_logged "login failed: 10.1.0.1:5556: nothing listens"
	use siw
	assert_refused "$ADD_TARGET" "$IDS,dest=10.2.0.1:5556" "Connection refused"
}

test_address_of_another_device() {
	use siw
	assert_refused "$ADD_TARGET" "$IDS,dest=10.1.0.1:5555" "Invalid argument"
	assert_logged "the route leaves through rxe0, not siw0"
}

test_ib_cm_line_on_ethernet() {
	use siw
	assert_refused "$ADD_TARGET" "$(target_line 1)" "Invalid argument"
	assert_logged "not an InfiniBand port"
}

test_address_is_resolved_in_the_namespace_of_the_writer() {
	use rxe
	assert_match "$(unshare --net bash -c "echo $IDS,dest=10.1.0.1:5555 >$ADD_TARGET" 2>&1 || true)" \
		"Network is unreachable"
	add_target "$IDS,dest=10.1.0.1:5555"
}

# On a device of its own, which no later case will miss.
test_device_removal() {
	device spare 3 rxe
	use spare
	add_target "$IDS,dest=10.3.0.1:5555"
	rdma link delete spare0
	no_hosts
}
