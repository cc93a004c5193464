# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The portal, in front of ib_srpt. The stock guests log in with the kernel's own initiator.
# packages: iproute2 procps systemd
# guest stock: --kernel 6.12
# guest stock-icount: --kernel 6.12 --icount
# guest debug: --kernel debug --icount
# cases for debug: redirect_with_lid removal_while_a_login_waits device_goes_and_returns unload

. tests/lib/fabric.sh
. tests/lib/partitions.sh
. tests/lib/target.sh
. tests/lib/initiator.sh
. tests/lib/portal.sh
. tests/lib/gsi.sh

P=$PORTALS/p
INITIATOR_ID=0x00000000000000000651000000000101

# set_partitions MEMBERS: those of the default partition.
set_partitions() {
	partitions "0x7fff $1" '0x2 0=full 1=full 2=full 3=full'
}

# change_partitions MEMBERS P_KEY: until softib0 and softib1 have that key.
change_partitions() {
	set_partitions "$1"
	sm_signal HUP
	wait_for 30 pkey_index 0 "$2"
	wait_for 30 pkey_index 1 "$2"
	wait_for 30 sa_answers
}

# softib0 logs in, 2 and 3 are targets, and 1 and 4 are kept from ib_srpt for portals.
# softib4 has room for one P_Key.
suite_setup() {
	set_partitions ALL=full
	fabric_up 5 profiles=,dual-port,,,one-pkey
	portal_up p 1 2
	portal_up q 4 2
	read -r state <"$P/backends/b/state"
	assert_eq "$state" 'down: it refuses Device Management queries'
	target_load
	target_port "$(gid_of 2)"
	target_port "$(gid_of 3)"
	if [[ $VARIANT == stock* ]]; then
		load_intree_initiator
	else
		load_initiator
	fi
	portals_down
}

# Only the instruction clock can promise a deadline, or skip a long wait.
case_applies() {
	local clocked=0

	[[ $1 != all_channels_land_on_one_back_end && $1 != *_in_time && $1 != probing_* ]] || clocked=1
	echo "another guest of this suite runs it"
	case $VARIANT in
	stock) ((!clocked)) ;;
	stock-icount) ((clocked)) ;;
	debug) [[ $1 != probing_* && $1 != *_unit_* ]] ;;
	esac
}

case_setup() {
	fabric log
}

case_teardown() {
	fabric mad off
	fabric link softib2/1 up
	[[ ! -d /sys/module/login_flood ]] || rmmod login_flood
	hang_up
	proxy_down
	portals_down
	target_enable "$(gid_of 2)" 1
}

# assert_lands_on HCA [OPTIONS]: a login through the portal ends there, and nowhere else.
assert_lands_on() {
	fabric log
	login 1 "ch_count=1${2:+,$2}"
	assert_packets 1 cm=REP
	assert_packets 1 cm=REP "from=softib$1/1"
	hang_up
}

# assert_login_refused PORT REASON [OPTIONS]: by a REJ from there.
assert_login_refused() {
	assert_refused "$ADD_TARGET" "$(target_line 1 "${3:-}")" 'Connection reset by peer'
	assert_packets 1 "from=$1" to=softib0/1 cm=REJ "reason=$2"
	no_hosts
}

test_redirect_with_path_lookup() {
	portal_up p 1 2
	login 1 ch_count=1
	assert_packets 1 from=softib1/1 cm=REJ reason=24
	assert_packets 2 from=softib0/1 class=0x03 attr=0x0035
	assert_packets 1 cm=REQ to=softib2/1 dqp=1 "req_dgid=$(gid_of 2)"
	assert_eq "$(<"$P/redirected") $(<"$P/backends/b/redirected") $(<"$P/refused")" '1 1 0'
	verify_io
}

test_redirect_with_lid() {
	portal_up p 1 2 redirect=lid
	login 1 ch_count=1
	assert_packets 1 from=softib1/1 cm=REJ reason=24
	assert_packets 1 from=softib0/1 class=0x03 attr=0x0035
	assert_packets 1 cm=REQ to=softib2/1 "req_dlid=$(lid_of 2)" "req_dgid=$(gid_of 2)"
}

# The kernel's own initiator follows this kind only for certain vendors.
test_redirect_with_gid() {
	portal_up p 1 2 redirect=gid check=0
	# The target is not of that vendor, and so refuses the login that reaches it.
	assert_login_refused softib2/1 28 ch_count=1,ioc_guid=0005ad0000000001
	assert_packets 1 from=softib1/1 cm=REJ reason=25
	assert_packets 1 cm=REQ to=softib2/1 "req_dgid=$(gid_of 2)"
}

test_unchecked_back_end_is_not_probed() {
	portal_up p 1 2 redirect=lid "lid=$(lid_of 2)" check=0
	assert_lands_on 2
	assert_file "$P/backends/b/state" unchecked
	assert_packets 0 from=softib1/1 'class=0x0[36]'
}

test_partition_is_the_requests_unless_set() {
	portal_up p 1 2
	assert_lands_on 2 pkey=8002
	assert_packets 1 cm=REJ pkey=0x8002
	assert_packets 1 cm=REQ to=softib2/1 pkey=0x8002 req_pkey=0x8002
	echo ffff >"$P/backends/b/pkey"
	# One that the target refuses: the kernel's own initiator would hang in its LUN scan.
	assert_login_refused softib2/1 28 pkey=8002,initiator_ext=1
	assert_packets 1 cm=REQ to=softib2/1 pkey=0xffff req_pkey=0xffff
}

test_chain_through_one_pkey_hardware() {
	portal_up p 1 4
	portal_up q 4 3 redirect=lid
	assert_lands_on 3
	assert_packets 1 from=softib4/1 cm=REJ reason=24
}

test_rules_default_and_drain() {
	portal_up p 1 2
	portal_backend p c 3
	echo c >"$P/default_backend"
	assert_lands_on 3
	mkdir "$P"/rules/{port,id}
	set_attributes "$P/rules/port" "initiator=$(guid_of 0)" backend=b
	assert_lands_on 2
	set_attributes "$P/rules/id" initiator=$INITIATOR_ID backend=c
	assert_lands_on 3
	echo 1 >"$P/backends/c/drain"
	assert_lands_on 2
	echo 1 >"$P/backends/b/drain"
	assert_login_refused softib1/1 28
	assert_file "$P/refused" 1
	assert_logged "p: refused initiator $INITIATOR_ID"
}

test_initiator_is_moved_only_within_its_group() {
	portal_up p 1 2 group=red
	portal_backend p c 3 group=blue
	echo b >"$P/default_backend"
	assert_lands_on 2
	assert_match "$(<"$P/initiators")" "^$INITIATOR_ID 0x$SERVICE$SERVICE b red [0-9]+$"
	rmdir "$P/backends/b"
	echo c >"$P/default_backend"
	assert_login_refused softib1/1 28
	assert_match "$(<"$P/last_refusal")" "^initiator $INITIATOR_ID, .*no back end in group red"
	assert_packets 0 cm=REQ to=softib3/1
	echo red >"$P/backends/c/group"
	assert_lands_on 3
	assert_match "$(<"$P/initiators")" "^[^ ]+ [^ ]+ c red [0-9]+$"
}

test_reused_back_end_leaves_its_initiators_in_their_group() {
	portal_up p 1 2 group=red
	assert_lands_on 2
	set_attributes "$P/backends/b" "gid=$(gid_of 3)" group=blue
	assert_login_refused softib1/1 28
}

test_initiator_leaves_a_removed_group_once_that_is_forgotten() {
	portal_up p 1 2 group=red
	assert_lands_on 2
	portal_backend p c 3 group=blue
	assert_refused "$P/groups/forget" red Invalid
	assert_match "$(<"$P/last_error")" 'that group still has a back end'
	rmdir "$P/backends/b"
	assert_refused "$P/groups/forget" rde Invalid
	assert_match "$(<"$P/last_error")" 'no initiator was last sent to that group'
	assert_login_refused softib1/1 28
	assert_match "$(<"$P/last_refusal")" 'group red is left; .* groups/forget$'
	echo red >"$P/groups/forget"
	assert_file "$P/initiators" ''
	assert_lands_on 3
}

test_strict_rule_does_not_fall_through() {
	portal_up p 1 2 drain=1
	portal_backend p c 3
	mkdir "$P/rules/mine"
	set_attributes "$P/rules/mine" initiator=$INITIATOR_ID backend=b strict=1
	assert_login_refused softib1/1 28
	assert_match "$(<"$P/last_refusal")" 'rule mine is strict'
	echo 0 >"$P/rules/mine/strict"
	assert_lands_on 3
}

# The first channel's REP is held back, and the default changes meanwhile.
test_all_channels_land_on_one_back_end() {
	local job

	portal_up p 1 2
	portal_backend p c 3
	echo b >"$P/default_backend"
	# This also reads the programs now, so that the clock does not leap during the delay.
	assert_packets 0 cm=REQ
	fabric mad delay 07 13 1 1500
	target_line 1 ch_count=4 >"$ADD_TARGET" &
	job=$!
	wait_for 10 file_is "$P/redirected" 1
	set_attributes "$P" default_backend=c backends/b/drain=1
	assert_packets 0 cm=RTU
	wait "$job"
	assert_packets 4 cm=RTU to=softib2/1
	assert_packets 0 cm=REQ to=softib3/1
	[[ $VARIANT != stock* ]] || assert_file "$P/backends/b/redirected" 4
	hang_up
	assert_lands_on 3
}

test_nobody_is_sent_to_a_dead_back_end() {
	portal_up p 1 2
	portal_backend p c 3
	echo b >"$P/default_backend"
	assert_file "$P/backends/b/state" up
	fabric link softib2/1 silent
	nap 0.3
	assert_lands_on 3
	assert_packets 0 cm=REQ "dlid=$(lid_of 2)"
	assert_logged 'back end b is down: it does not answer'
	assert_true "$(<"$P/backends/b/failed_probes") > 0"
	fabric link softib2/1 up
	assert_file "$P/backends/b/state" up
	assert_lands_on 2
}

test_old_bad_news_refuses_nobody() {
	portal_up p 1 4
	assert_file "$P/backends/b/state" 'down: it refuses Device Management queries'
	portal_up q 4 2
	assert_lands_on 2
}

test_busy_sa_is_not_a_dead_back_end() {
	fabric mad busy 03 0035 2
	portal_up p 1 2
	assert_file "$P/backends/b/state" up
	fabric mad busy 03 0035 100000
	assert_file "$P/backends/b/state" up
	assert_file "$P/backends/b/failed_probes" 0
	assert_packets some from=softib1/1 class=0x06 "dgid=$(gid_of 2)"
	fabric link softib2/1 silent
	wait_for 10 file_is "$P/backends/b/state" 'down: *'
}

# assert_probes_within SECONDS LEAST MOST: by the portal on softib1. Each asks the SA once.
assert_probes_within() {
	local count

	fabric log
	nap "$1"
	count=$(packets from=softib1/1 class=0x03 attr=0x0035 | wc -l)
	assert_true "$count >= $2 && $count <= $3" probes
}

test_probing_goes_on_while_the_portal_is_in_use() {
	portal_up p 1 2
	assert_probes_within 2 8 11
	nap 29
	assert_probes_within 5 0 0
	# A login finds no fresh verdict, and the next does.
	assert_lands_on 2
	assert_packets 1 from=softib1/1 cm=MRA
	assert_lands_on 2
	assert_packets 0 cm=MRA
	nap 31
	dm_query 0 1 0xffff
	assert_probes_within 2 8 11
}

as_nobody() {
	setpriv --reuid 65534 --regid 65534 --clear-groups "$@"
}

test_probing_is_not_for_any_user_to_start() {
	local job

	portal_up p 1 2
	assert_eq "$(as_nobody cat "$P/backends/b/state")" up
	nap 31
	fabric log
	assert_match "$(as_nobody cat "$P/backends/b/state")" '^unknown: the portal is idle'
	assert_packets 0 from=softib1/1 'class=0x0[36]'

	# Root's one probe takes 1.5 s, but a signal ends the read.
	fabric link softib2/1 silent
	preload cat
	cat "$P/backends/b/state" &
	job=$!
	wait_for 5 has_probed
	start_clock
	kill "$job"
	assert_fails wait "$job"
	assert_within 300
	assert_probes_within 10 0 0
}

test_probing_in_a_loop_of_portals_comes_to_rest() {
	portal_up p 1 4
	portal_backend p self 1
	portal_up q 4 1
	nap 60
	assert_true "$(<"$P/queries") > 0 && $(<"$PORTALS/q/queries") > 0"
	assert_probes_within 30 0 0
}

# The probe takes 0.7 s.
test_slow_probe_is_waited_for_in_time() {
	portal_up p 1 2
	nap 31
	fabric mad delay 06 any 100000 120
	assert_lands_on 2
	assert_packets 1 from=softib1/1 to=softib0/1 cm=MRA
	assert_packets 1 to=softib1/1 cm=REQ
}

# assert_flood_is_answered: sets MRAS.
assert_flood_is_answered() {
	local results=/sys/module/login_flood/parameters

	modprobe login_flood device=softib0 "guid=$(guid_of 1)" "lid=$(lid_of 1)" "service=0x$SERVICE" count=500
	wait_for 20 file_is "$results/redirected" 500
	MRAS=$(<"$results/mras")
	echo "slowest $(<"$results/slowest_ms") ms, $MRAS MRAs" >>/mnt/share/flood
	# With the sanitizers, initiators, fabric and portal need 30 times the instructions.
	[[ $VARIANT == debug ]] ||
		assert_true "$(<"$results/slowest_ms") < 1000" "milliseconds to an answer or an MRA"
	rmmod login_flood
}

test_500_logins_at_256_back_ends_are_answered_in_time() {
	local i gids=("$(gid_of 2)" "$(gid_of 3)")

	portal_up p 1 2
	mkdir "$P"/backends/{1..255}
	fabric link softib2/1 silent
	for i in {1..255}; do
		echo "${gids[i % 2]}" >"$P/backends/$i/gid"
	done
	# The burst, and 100 a second.
	echo 0 >"$P/enable"
	fabric log
	echo 1 >"$P/enable"
	nap 1
	echo 0 >"$P/enable"
	i=$(packets from=softib1/1 to=softib3/1 class=0x06 attr=0x0010 | wc -l)
	assert_true "$i >= 60 && $i <= 72" "probes of the half that answers"

	# With no verdict at all, and then with fresh ones.
	echo 1 >"$P/enable"
	assert_flood_is_answered
	assert_true "$MRAS > 0"
	nap 4
	assert_flood_is_answered
	[[ $VARIANT == debug ]] || assert_true "$MRAS < 50"
	assert_eq "$(cat "$P"/backends/{b,*[02468]}/redirected | sort -u)" 0 "logins at silent back ends"
	assert_eq "$(cut -d ' ' -f 1 "$P/initiators" | sort -u | wc -l)" 500 initiators
}

test_target_that_no_back_end_offers() {
	portal_up p 1 2
	assert_login_refused softib1/1 28 ioc_guid=1234,id_ext=1234
	assert_file "$P/refused" 1
	fabric log
	assert_login_refused softib1/1 28 id_ext=1234
	assert_packets 0 cm=REQ to=softib2/1
}

test_back_end_states() {
	portal_up p 1 2 gid=fe80::1234
	assert_file "$P/backends/b/state" 'down: the subnet administrator gave no path to it'
	set_attributes "$P" enable=0 service_id=1234 "backends/b/gid=$(gid_of 2)"
	assert_file "$P/backends/b/state" 'unknown: the portal is not listening'
	echo 1 >"$P/enable"
	assert_file "$P/backends/b/state" "down: it does not offer the portal's service ID"
}

# What ibsrpdm prints about one port, less its address.
described() {
	ibsrpdm -d /dev/infiniband/umad0 |
		awk -v RS='IO Unit Info:' -v guid="$(guid_of "$1")" 'index($0, substr(guid, 3))' |
		grep -E '^ {8}' | sort -u
}

sa_lists_for_discovery() {
	[[ $(saquery -C softib0 PortInfoRecord "$(lid_of "$1")") == *IsDeviceManagementSupported* ]]
}

# OpenSM ignores a port's traps once they come as often as these cases cause them.
announce() {
	sm_signal HUP
	wait_for 30 sa_lists_for_discovery "$1"
}

test_ibsrpdm_sees_what_the_back_ends_offer() {
	local lines

	portal_up p 1 2
	portal_backend p c 3
	announce 1
	lines=$(ibsrpdm -c -d /dev/infiniband/umad0 | grep "dgid=fe80.*0201,")
	assert_eq "$(sort <<<"$lines")" "$(target_line 1 | sed 'h; s/pkey=ffff/pkey=8002/; G')"
	assert_packets 3 from=softib1/1 to=softib0/1 class=0x06 sqp=1 pkey=0x8002 status=0x0000
	lines=$(described 2)
	assert_match "$lines" 'Linux SRP target'
	assert_eq "$(described 1)" "$lines"
}

test_nothing_is_advertised_without_a_back_end() {
	portal_up p 1 2
	dm_query 0 1 0x8002
	assert_match "$RESULT" 'data=0001200010000000'
	echo 1 >"$P/backends/b/drain"
	dm_query 0 1 0x8002
	assert_match "$RESULT" 'data=0002200000000000'
	set_attributes "$P/backends/b" "gid=$(gid_of 4)" drain=0
	dm_query 0 1 0x8002
	assert_match "$RESULT" 'data=0002200000000000'
	assert_file "$P/queries" 3
}

test_srp_daemon_logs_in_within_a_partition() {
	portal_up p 1 2
	announce 1
	printf 'a dgid=fe800000000000000651000000000201,pkey=8002\nd\n' >/run/srp_daemon.conf
	srp_daemon -e -o -i softib0 -p 1 -f /run/srp_daemon.conf
	find_host
	await_disk
	assert_eq "$(<"$HOST/orig_dgid") $(<"$HOST/dgid") $(<"$HOST/pkey")" \
		"$(gid_of 1) $(gid_of 2) 0x8002"
}

has_sent() {
	(($(counter "$1" sends) > $2))
}

# Documentation/maintenance.rst: moving an initiator by disabling its drained back end.
test_move_under_io() {
	local old new job

	portal_up p 1 2
	login 1
	old=$(counter 2 sends) new=$(counter 3 sends)
	verify_io --bsrange=4k-4k --size=2m --rate_iops=,200 &
	job=$!
	wait_for 30 has_sent 2 $((old + 50))

	portal_backend p new 3
	assert_file "$P/backends/new/state" up
	echo 1 >"$P/backends/b/drain"
	target_enable "$(gid_of 2)" 0
	wait_for 60 file_is "$P/backends/new/redirected" '[1-9]*'
	rmdir "$P/backends/b"

	wait "$job"
	has_sent 3 $((new + 512))
	assert_file "$HOST/dgid" "$(gid_of 3)"
	[[ $(dmesg) != *'I/O error'* ]]
}

reconnected() {
	[[ $(packets cm=RTU from=softib0/1) ]] && file_is "$RPORT/state" running
}

# Between the two machines, CM MADs pass only from QP1 to the pool's QP and back.
assert_cm_uses_the_pool() {
	local out=(class=0x07 from=softib0/1 to=softib2/1) back=(class=0x07 from=softib2/1 to=softib0/1)

	assert_eq "$(packets "${out[@]}" "dlid=$(lid_of 2)" sqp=1 "dqp=$PROXY_QPN" fate=delivered)" \
		"$(packets "${out[@]}")"
	assert_eq "$(packets "${back[@]}" "slid=$(lid_of 2)" "sqp=$PROXY_QPN" dqp=1 fate=delivered)" \
		"$(packets "${back[@]}")"
	assert_packets 0 class=0x07 from=softib0/1 to=softib0/1
	assert_packets 0 class=0x07 'fate=[^d].*'
	assert_packets 0 cm=REJ reason=10
}

test_login_through_a_pool_qp() {
	proxy_up 2 0x8002
	portal_up p 1 2 redirect=lid "qpn=$PROXY_QPN"
	login 1 ch_count=2,pkey=8002
	assert_packets 2 cm=REQ "dqp=$PROXY_QPN" pkey=0x8002
	assert_packets 2 cm=REP "sqp=$PROXY_QPN" pkey=0x8002
	assert_packets 2 cm=RTU "dqp=$PROXY_QPN"
	verify_io
	assert_packets some from=softib0/1 to=softib2/1 op=SEND pkey=0x8002
	assert_cm_uses_the_pool

	fabric log
	echo 1 >"$RPORT/reconnect_delay"
	fabric qp-error softib0
	wait_for 60 reconnected
	verify_io
	assert_packets 2 cm=RTU "dqp=$PROXY_QPN"
	assert_cm_uses_the_pool

	fabric log
	hang_up
	assert_packets 2 cm=DREQ "dqp=$PROXY_QPN"
	assert_packets 2 cm=DREP "sqp=$PROXY_QPN"
	assert_cm_uses_the_pool
}

# assert_cannot_listen ERROR REASON [ATTRIBUTE=VALUE...]
assert_cannot_listen() {
	set_attributes "$PORTALS/x" "${@:3}"
	assert_refused "$PORTALS/x/enable" 1 "$1"
	assert_match "$(<"$PORTALS/x/state")" "^disabled: $2"
	assert_match "$(<"$PORTALS/x/last_error")" "^x: cannot listen: $2"
	assert_file "$PORTALS/x/enable" 0
}

test_says_why_it_cannot_listen() {
	portal_up p 1 2
	mkdir "$PORTALS/x"
	assert_cannot_listen Invalid 'device is not set'
	assert_cannot_listen Invalid 'service_id is not set' device=mlx5_9
	assert_cannot_listen 'No such device' 'there is no RDMA device named mlx5_9' "service_id=$SERVICE"
	assert_cannot_listen 'No such device' 'softib2 has no port 2' device=softib2 port=2
	assert_cannot_listen 'in use' 'the service ID is taken on softib2' port=1
	assert_cannot_listen 'in use' 'Device Management is taken' service_id=1234
	assert_logged 'x: cannot listen: Device Management is taken'
	set_attributes "$PORTALS/x" discovery=0 enable=1
	assert_file "$PORTALS/x/state" listening
	assert_refused "$P/device" softib4 busy
	assert_lands_on 2
}

test_other_port_of_the_device_is_not_served() {
	portal_up p 1 2
	assert_login_refused softib1/2 8 dgid=fe800000000000000651000000000202
}

test_input_as_typed() {
	local b=$P/backends/b

	portal_up p 1 2
	printf ' FE80::651:0:0:401 \r\n\r\n' >"$b/gid"
	printf 'LID\r\n' >"$b/redirect"
	assert_eq "$(<"$b/gid") $(<"$b/redirect")" "$(gid_of 3) lid"
	echo c >"$P/default_backend"
	assert_logged 'p: there is no back end named c yet'
	assert_refused "$b/gid" "$(guid_of 2)" Invalid
	assert_logged "b/gid: cannot take '0x0651.*': that is a GUID"
	assert_match "$(<"$P/last_error")" "^b/gid: cannot take '0x0651.*': that is a GUID"
	echo voilà >"$b/group"
	assert_eq "$(<"$b/group") $(<"$P/last_error")" 'voilà '
	assert_refused "$b/redirect" $'path\r\e[2J' Invalid
	assert_logged 'cannot take .path\\r\\e\[2J.: expected path, lid or gid'
	assert_refused "$b/sl" 16 Invalid
	assert_refused "$b/qpn" 0 Invalid
	assert_refused "$b/gid" "$(printf %300s x)" Invalid
	assert_refused "$P/enable" 10 Invalid
	assert_fails mkdir "$P/backends/a b" 2>/dev/null
	mkdir "$P"/rules/{one,two}
	guid_of 0 >"$P/rules/one/initiator"
	assert_refused "$P/rules/two/initiator" 0651:0000:0000:0101 Invalid
	assert_lands_on 3
}

test_settings_can_be_written_back() {
	local file value count=0

	portal_up p 1 2 redirect=lid lid=0x10 pkey=8002 qpn=0x1234 sl=3 drain=1 check=0
	mkdir "$PORTALS/x" "$P"/backends/blank "$P"/rules/{blank,port,id}
	set_attributes "$P" default_backend=b rules/port/backend=b \
		"rules/port/initiator=$(guid_of 0)" rules/id/initiator=$INITIATOR_ID
	while read -r file; do
		read -r value <"$file"
		echo "$value" >"$file"
		file_is "$file" "$value"
		((++count))
	done < <(find "$PORTALS" -type f -perm -200)
	assert_eq "$count" 43
}

test_limit_on_back_ends() {
	portal_up p 1 2
	mkdir "$P"/backends/{2..256}
	assert_match "$(mkdir "$P/backends/257" 2>&1)" 'No space'
	assert_file "$P/last_error" "p: cannot make '257': the limit is 256"
	assert_lands_on 2
}

has_probed() {
	[[ $(packets from=softib1/1 class=0x06) ]]
}

login_waits() {
	[[ $(packets from=softib1/1 cm=MRA) ]]
}

test_removal_while_a_login_waits() {
	local job

	fabric link softib2/1 silent
	portal_up p 1 2
	assert_login_refused softib1/1 28 &
	job=$!
	wait_for 10 login_waits
	portal_down p
	wait "$job"
}

# paused_login: in the background. Sets JOB.
paused_login() {
	fabric log
	echo 1 >"$P/pause"
	target_line 1 ch_count=1 >"$ADD_TARGET" &
	JOB=$!
	wait_for 10 login_waits
}

test_pause_holds_logins_and_ends_in_time() {
	portal_up p 1 2
	paused_login
	rmdir "$P/backends/b"
	nap 2
	portal_backend p c 3
	echo 0 >"$P/pause"
	wait "$JOB"
	assert_packets 1 cm=REP from=softib3/1
	hang_up

	paused_login
	nap 25
	assert_packets 0 cm=REJ
	start_clock
	wait "$JOB"
	assert_within 8000
	assert_file "$P/pause" 0
}

is_advertised() {
	local mask

	read -r mask <"$(port_dir "$1")/cap_mask"
	((mask & 0x80000))
}

test_device_goes_and_returns() {
	portal_up p 1 2
	fabric unplug softib1
	assert_file "$P/state" 'waiting: softib1 was removed'
	fabric plug softib1
	assert_file "$P/state" listening
	wait_for 60 all_ports_active
	assert_lands_on 2
}

restore_name() {
	local device

	for device in /sys/class/infiniband/ibp*; do
		[[ ! -e $device ]] || rdma dev set "${device##*/}" name softib1
	done
}

test_waits_for_its_hca_and_follows_a_rename() {
	trap restore_name EXIT
	portal_up p 1 2
	mkdir "$PORTALS/x"
	set_attributes "$PORTALS/x" device=softib1 service_id=1234 discovery=0
	rdma dev set softib1 name ibp1
	assert_eq "$(<"$P/device") $(<"$PORTALS/x/device") $(<"$P/state")" 'ibp1 ibp1 listening'

	set_attributes "$PORTALS/x" device=ibp2 enable=wait enable=1
	assert_file "$PORTALS/x/state" 'waiting: there is no RDMA device named ibp2'
	rdma dev set ibp1 name ibp2
	assert_file "$PORTALS/x/state" listening

	# It returns under its first name, and ib_srpt must not get there first.
	fabric unplug softib1
	set_attributes "$PORTALS/x" enable=0 device=0651:0000:0000:0200 enable=wait
	fabric plug softib1
	assert_eq "$(<"$P/device") $(<"$P/state") $(<"$PORTALS/x/state")" 'softib1 listening listening'
	wait_for 60 all_ports_active
	assert_lands_on 2
}

take_softib1_back() {
	fabric unplug softib1
	set_attributes "$P" enable=0 "service_id=$SERVICE" enable=wait
	fabric plug softib1
	wait_for 60 all_ports_active
}

# ib_srpt takes an HCA on which its own service ID is free, and finds the class taken.
test_capability_outlasts_a_target_on_its_hca() {
	portal_up p 1 2
	set_attributes "$P" enable=0 service_id=1234 enable=1
	trap take_softib1_back EXIT
	fabric unplug softib1
	fabric plug softib1
	assert_logged 'softib1-1: MAD agent registration failed'
	wait_for 60 all_ports_active
	nap 2.5
	wait_for 5 is_advertised 1
}

# systemd runs as the first process of a namespace, with no service but ours.
test_stopping_the_unit_disables_the_portal() {
	local machine systemctl

	portal_up p 1 2
	srpctl portal save
	portals_down
	rm -rf {/etc,/lib}/systemd/system/*.wants /lib/systemd/system-generators
	cp tools/srpctl/dist/srp-portal.service /etc/systemd/system
	systemctl --root=/ enable srp-portal
	ln -sf "$(command -v srpctl)" /usr/sbin/srpctl
	container='guest' unshare --pid --mount-proc --kill-child /lib/systemd/systemd \
		--unit=multi-user.target &
	machine=$!
	# shellcheck disable=SC2064
	trap "kill -KILL $machine" EXIT
	wait_for 120 file_is "$P/state" listening
	systemctl=(nsenter --target "$(pgrep -P $machine)" --pid --mount systemctl)
	# Wait for the end of the start: only a unit that has started runs its ExecStop.
	"${systemctl[@]}" start srp-portal

	"${systemctl[@]}" stop srp-portal
	assert_file "$P/state" disabled
	assert_eq "$("${systemctl[@]}" is-active srp-portal)" inactive "the unit"
	assert_login_refused softib1/1 8
	"${systemctl[@]}" start srp-portal
	assert_lands_on 2
}

test_unload() {
	portal_up p 1 2
	is_advertised 1
	assert_fails rmmod ib_srp_portal 2>/dev/null
	portal_down p
	assert_fails is_advertised 1
	rmmod ib_srp_portal
	assert_login_refused softib1/1 8
}

srp_daemon_finds() {
	[[ $(srp_daemon -c -o -a -i softib0 -p 1 -f /dev/null) == *"$1"* ]]
}

# Two limited members cannot use the default partition.
test_discovery_outside_the_default_partition() {
	trap 'change_partitions ALL=full 0xffff' EXIT
	change_partitions '0=limited 1=limited 2=full 3=full 4=full SELF=full' 0x7fff
	portal_up p 1 2
	announce 1
	# It tries that partition anyway, and can take the late timeout for that of another query.
	wait_for 1 srp_daemon_finds 0201,pkey=8002,
	assert_packets 0 from=softib1/1 to=softib0/1 class=0x06 pkey=0x.fff
}
