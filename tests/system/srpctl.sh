# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# srpctl, the hardware check, and what ib_srp tells an administrator.
# guest stock: --kernel 6.12 --cpus 1
# packages: jq sg3-utils dmsetup
#
# softib0 is the initiator, 1 and 4 are targets, 2 and 3 are portals, and 5 has the SM.

. tests/lib/fabric.sh
. tests/lib/partitions.sh
. tests/lib/target.sh
. tests/lib/initiator.sh
. tests/lib/portal.sh
. tests/lib/srpctl.sh

TARGET=fe80::651:0:0:201
FRONT=fe80::651:0:0:301
BACK=fe80::651:0:0:401
OTHER_TARGET=fe80::651:0:0:501
IDS=("id_ext=$SERVICE" "ioc_guid=$SERVICE" "service_id=$SERVICE")
HISTORY=${ADD_TARGET%/*}/login_history
TRACING=/sys/kernel/debug/tracing

# assert_host ATTRIBUTE=VALUE...
assert_host() {
	local pair

	for pair; do
		assert_file "$HOST/${pair%%=*}" "${pair#*=}"
	done
}

reconnect() {
	local before

	before=$(<"$HOST/reconnects")
	fabric qp-error softib0
	wait_for 20 file_is "$HOST/reconnects" $((before + 1))
}

suite_setup() {
	partitions '0x7fff ALL=full' '0x1 ALL=full'
	fabric_up 5
	expect 1 srpctl connect "$TARGET" "${IDS[@]}"
	assert_match "$err" 'ib_srp is not loaded.*Try: modprobe ib_srp'
	says 1 'Try: modprobe ib_srp_portal' portal save /run/never
	portal_up front 2 1
	portal_up back 3 1
	target_load
	target_port "$(gid_of 1)" 0x0000000000000000{0651000000000101,0651000000000601}
	target_port "$(gid_of 4)" 0x00000000000000020651000000000101
	load_initiator
	modprobe -a loop dm_mod ext4 sg
	mkdir /run/disk
	srpctl portal save /run/portals
}

case_teardown() {
	[[ $(</proc/mounts) != *" /run/disk "* ]] || umount /run/disk
	logout_all
	rm -rf /var/lib/srpctl
	[[ -e /run/changed ]] || return 0
	rm /run/changed
	portals_down
	srpctl portal restore /run/portals
}

will_change_portals() {
	: >/run/changed
}

test_discover() {
	login 1
	says 0 "^${NL}PORT +TARGET +PKEY +ID_EXT +IOC_GUID +HOST$NL" discover --port softib0:1
	assert_match "$out" "softib0:1 +$TARGET +ffff +$SERVICE +$SERVICE +${HOST##*/}"
	assert_match "$out" "softib0:1 +$FRONT +ffff +$SERVICE +$SERVICE +-"
	expect 0 srpctl discover --json -p SOFTIB0
	assert_json "[.targets[] | select(.target == \"$TARGET\" and .pkey == \"0xffff\").add_target]" \
		"[\"$(target_line 1)\"]"
	says 3 "no local port named 'mlx5_0'.*one of softib0:1 softib1:1" discover -p mlx5_0
}

# The real ibsrpdm buffers its output but not its complaints, which then land within a line.
test_discovery_keeps_the_two_streams_apart() {
	local i

	mkdir -p /run/many
	for ((i = 1; i < 100; i++)); do target_line $i; done >/run/many/lines
	printf '#!/bin/sh\nhead -c 4096 %s; echo complaint >&2; tail -c +4097 %s\n' /run/many/lines{,} |
		install /dev/stdin /run/many/ibsrpdm
	PATH=/run/many:$PATH expect 0 srpctl --json discover --port softib0
	assert_json '.targets | length' 99
}

test_connect_prints_a_usable_disk() {
	says 0 "host[0-9]+ +softib0:1 +$TARGET +- +live +(/dev/sd[a-z]+)$" connect "$TARGET" queue_size=9
	assert_eq "$(blockdev --getsize64 "${BASH_REMATCH[1]}")" $((32 << 20))
	find_host
	assert_host can_queue=9
}

test_connect_takes_a_target_as_people_write_it() {
	local gid form

	login 1
	gid=$(gid_of 1)
	for form in "$gid" "0X${gid//:/}" " ${TARGET^^}"$'\r' "$(guid_of 1)" 0651:0000:0000:0201 \
		"DGID = $TARGET"; do
		says 0 "already connected, as ${HOST##*/}.*$DISK" connect "$form" "${IDS[@]}"
	done
	says 0 "already connected" connect "$(target_line 1)"$'\r\n'
	for form in 651000000000201 fe80::651::201 "${gid//:/}0"; do
		says 2 "'$form' is not a GID" connect "$form"
	done
}

test_connect_reads_ids_as_the_driver_does() {
	says 0 live connect "$TARGET" "${IDS[@]}" id_ext=651:0:0:5e71 initiator_ext=0:0:0:0
	says 0 'already connected' connect 651:0:0:201 ioc_guid=6:51:0:0:0:0:5e:71
}

test_connect_is_quiet_about_partitions() {
	expect 0 srpctl connect "$TARGET"
	assert_eq "$err" '' warnings
}

test_connect_says_what_it_has_not_applied() {
	says 0 live connect "$TARGET" "${IDS[@]}" queue_size=9 dev_loss_tmo=OFF reconnect_delay=3
	find_host
	assert_eq "$(cat "$RPORT"/{reconnect_delay,fast_io_fail_tmo,dev_loss_tmo} | xargs)" '3 15 off'
	expect 0 srpctl --json connect "$TARGET" "${IDS[@]}" queue_size=9 dev_loss_tmo=off
	assert_json '[.changed, .paths[].ignored_options]' '[false,[]]'
	# The first of these timers fits only after the second.
	says 0 'not applied: queue_size=8 max_sect=64'"$NL" --json connect "$TARGET" "${IDS[@]}" \
		queue_size=8 max_sect=64 dev_loss_tmo=7 fast_io_fail_tmo=2
	assert_json '[.changed, (.hosts[] | .can_queue, .fast_io_fail_tmo, .dev_loss_tmo)]' '[true,9,2,7]'
}

test_set_tunes_a_live_host_and_saves_it() {
	local file=/run/tuned.conf

	rm -f $file
	login 1
	says 3 'no saved connection, so nothing was changed' set --save -c $file "$DISK" write_grace_ms=7
	assert_host write_grace_ms=10000
	srpctl connect --save -c $file "$TARGET" "${IDS[@]}" keepalive_ms=900
	assert_host keepalive_ms=900
	expect 0 srpctl --json set --save -c $file "$DISK" $' Write_Grace_MS = 0x10,\r\n' \
		write_fence=NONE "standby=$FRONT" dev_loss_tmo=7 fast_io_fail_tmo=2
	assert_json '[.changed, (.hosts[] | .write_grace_ms, .write_fence, .dev_loss_tmo, .logins)]' \
		'[true,16,"none",7,1]'
	expect 0 srpctl --json set "$DISK" write_grace_ms=16
	assert_json .changed false
	says 2 'queue_size cannot change' set "$DISK" write_grace_ms=1 queue_size=8
	says 2 'did you mean write_grace_ms' set "$DISK" write_grace=1
	says 2 'other timers do not fit' set --save -c $file "$DISK" fast_io_fail_tmo=9

	logout_all
	srpctl restore $file
	find_host
	assert_host write_grace_ms=16 write_fence=none keepalive_ms=900 "standby=$(gid_of 2)"
	assert_file "$RPORT/fast_io_fail_tmo" 2
	srpctl set --save -c $file "$TARGET" standby= keepalive_ms=auto
	logout_all
	srpctl restore $file
	find_host
	assert_host standby= keepalive_ms=5000
}

test_connect_fails_for_a_host_that_is_reconnecting() {
	login 1
	trap 'target_enable "$(gid_of 1)" 1' EXIT
	target_enable "$(gid_of 1)" 0
	wait_for 20 file_is "$HOST/last_error" '*disabled'
	says 4 "${HOST##*/} is reconnecting: .*disabled" connect "$TARGET" "${IDS[@]}"
}

test_module_parameters_give_the_defaults() {
	local dir=/sys/module/ib_srp/parameters

	assert_file $dir/keepalive_ms auto
	assert_refused $dir/ack_timeout_ms 60001 Invalid
	trap 'set_attributes /sys/module/ib_srp/parameters keepalive_ms=AUTO ack_timeout_ms=0' EXIT
	set_attributes $dir keepalive_ms=900 ack_timeout_ms=400
	login 1 ack_timeout_ms=500,fast_io_fail_tmo=off
	assert_host keepalive_ms=900 ack_timeout_ms=500
	assert_file "$RPORT/fast_io_fail_tmo" off
}

test_reconnect_starts_from_the_given_address() {
	will_change_portals
	target_port "$(gid_of 5)"
	login 2
	set_attributes "$PORTALS/front/backends/b" "gid=$(gid_of 5)"
	reconnect
	assert_host "dgid=$(gid_of 1)"
	says 0 "$FRONT +fe80::651:0:0:601 +live +$DISK" reconnect "$DISK"
	verify_io
	# If the portal refuses, the host finds its way back.
	set_attributes "$PORTALS/front/backends/b" drain=1
	says 5 'reconnect failed: login refused' reconnect "$DISK"
	wait_for 20 file_is "$HOST/reconnects" 3
	assert_host "dgid=$(gid_of 5)"
	assert_refused "$HOST/reconnect" 0 Invalid
	login 4 initiator_ext=2
	says 2 'exactly one host' reconnect softib0:1
}

test_json_says_what_has_changed() {
	local step

	will_change_portals
	for step in "true connect $TARGET ${IDS[*]}" "false connect $TARGET ${IDS[*]}" 'false list' \
		"false disconnect -n $TARGET" "true disconnect --missing-ok host999 $TARGET" \
		"false disconnect --missing-ok $TARGET" 'true portal drain front b' \
		'false portal drain front b' 'true portal save /run/again' 'false portal save /run/again' \
		'true portal remove --missing-ok back' 'false portal remove --missing-ok back'; do
		# shellcheck disable=SC2086
		expect 0 srpctl --json ${step#* }
		assert_match "$out" "\"changed\": ${step%% *},"
	done
}

test_connect_to_all_that_a_port_sees() {
	# Only one target lets this initiator in, and the others must not keep us from it.
	says 5 "ACL.*softib0:1 +$OTHER_TARGET +- +live" connect softib0:1 initiator_ext=2
}

test_connect_through_another_port_and_partition() {
	says 0 "softib5:1 +$TARGET" connect --port softib5/1 "$TARGET" pkey=8001
	find_host
	assert_host pkey=0x8001 path_pkey=0x8001
	# What is not given is saved as the host has it.
	echo off >"$RPORT/dev_loss_tmo"
	srpctl connect --port softib5/1 --save -c /run/saved "$TARGET" "${IDS[@]}" fast_io_fail_tmo=3
	assert_eq "$(grep -E '^pkey|_tmo' /run/saved | xargs)" \
		'pkey = 8001 fast_io_fail_tmo = 3 dev_loss_tmo = off'
}

test_connect_explains_failures() {
	says 3 'no such target was discovered' connect -p softib0 fe80::99
	says 4 'knows no path.*Try: check the GID' connect fe80::99 "${IDS[@]}"
	says 4 'P_Key 0x8123 is not.*Try: softib0:1 has 0xffff 0x8001;' \
		connect "$TARGET" "${IDS[@]}" pkey=8123
	says 5 "ACL.*Try: add 0x00000000000000070651000000000101 to" \
		connect "$TARGET" "${IDS[@]}" initiator_ext=7
	says 5 'nothing listens.*Try: start the target' connect "$TARGET" "${IDS[@]}" service_id=5
	says 2 "unknown option 'already logged in'" connect "$TARGET" "${IDS[@]}" 'already logged in=1'
	says 2 'timers do not fit.*defaults are reconnect_delay=10 fast_io_fail_tmo=15' \
		connect "$TARGET" "${IDS[@]}" dev_loss_tmo=5
	says 2 "bad value '0' for queue_size" connect "$TARGET" "${IDS[@]}" queue_size=0
	login 1
	says 6 'already logged in.*Try: .*initiator_ext' connect "$OTHER_TARGET" "${IDS[@]}"
}

test_connect_explains_a_redirect_cycle() {
	will_change_portals
	srpctl portal backend front b "gid=$BACK" check=0
	srpctl portal backend back b "gid=$FRONT" check=0
	expect 5 srpctl --json connect "$FRONT" "${IDS[@]}"
	assert_match "$err" "$FRONT .*-> $BACK .*-> $FRONT .*: redirect cycle.*Try: these portals"
	assert_json '[.hosts, .errors[].status]' '[[],5]'
}

test_list_and_show() {
	says 0 "^${NL}HOST +PORT +TARGET +REDIRECTED TO +STATE +DISKS$" list
	login 2
	says 0 "${HOST##*/} +softib0:1 +$FRONT +$TARGET +live +$DISK$NL" list
	assert_match "$out" "$DISK +naa.[0-9a-f]+ +32.0 MiB +write through +1 of 1 +0 ms +none +-$"
	says 0 "dlid +$(lid_of 1)$NL.*redirects +1$NL.*lun 0 +$DISK, 32.0 MiB, LIO-ORG" show "$DISK"
	says 0 "pkeys +0xffff 0x8001$NL +login +[^$NL]* logged in: $FRONT" show softib0:1
	expect 0 srpctl --json show
	assert_json '[(.ports | length), (.hosts[] | .state, .dgid, .redirects, .disks[].bytes)]' \
		"[6,\"live\",\"$TARGET\",1,33554432]"
	says 0 "softib0:1 +$FRONT" list softib0
	says 0 'DISKS$' list softib1:1
	says 3 "'host999' names no SRP host" show host999
}

test_disconnect_by_any_name() {
	local name

	for name in host node disk gid all; do
		login 1
		case $name in
		host) name=${HOST##*/} ;;
		node) name=$DISK ;;
		disk) name=${DISK##*/} ;;
		gid) name=$TARGET ;;
		all) name=--all ;;
		esac
		says 0 "Disconnected ${HOST##*/}$" disconnect "$name"
		absent "$HOST"
	done
}

test_disconnect_refuses_a_disk_in_use() {
	local loop

	login 4 initiator_ext=2
	login 1
	exec 7<"$DISK"
	says 6 "$DISK is open in bash" disconnect --all 7<&-
	# As in a container, which has a node of its own.
	cp -a "$DISK" /run/node
	exec 7</run/node
	rm /run/node
	says 6 '/run/node .*is open in bash' disconnect --all 7<&-
	exec 7<&-
	loop=$(losetup -f --show "$DISK")
	says 6 "$DISK backs loop" disconnect --all
	losetup -d "$loop"
	cp -a "$DISK" /run/node
	loop=$(losetup -f --show /run/node)
	rm /run/node
	says 6 "$DISK backs loop" disconnect --all
	losetup -d "$loop"
	expect 6 unshare --pid --fork --mount-proc srpctl disconnect --all
	assert_match "$err" 'outside this container'
	dmsetup create --noudevsync vault --table "0 8 linear $DISK 0"
	says 6 "$DISK is held by vault" disconnect --all
	dmsetup remove --noudevsync vault
	mkfs.ext4 -qF "$DISK"
	mount "$DISK" /run/disk
	says 6 "$DISK is mounted on /run/disk" disconnect --all
	expect 6 unshare -m sh -c 'umount /run/disk && srpctl disconnect --all'
	assert_match "$err" "$DISK is claimed"
	says 0 "live.*live" list
	says 0 Disconnected disconnect --force "$DISK"
	absent "$HOST"
}

test_disconnect_refuses_a_disk_that_is_only_mapped() {
	local mapper

	login 1
	# mmap(NULL, 4096, PROT_READ, MAP_SHARED, 0, 0)
	perl -e 'syscall(9, 0, 4096, 1, 1, 0, 0) != -1 or die; close STDIN; $0 = "mapper"; sleep 60' <"$DISK" &
	mapper=$!
	wait_for 20 file_is "/proc/$mapper/comm" mapper
	says 6 "$DISK is open in mapper" disconnect --all
	kill "$mapper"
}

test_connect_in_a_container_with_its_own_dev() {
	expect 0 unshare --mount sh -c "mount -t tmpfs none /dev && srpctl connect $TARGET ${IDS[*]}"
	assert_match "$err" "^srpctl: host[0-9]+: there is no /dev/sd. here"
}

# While a disk is open, closing it elsewhere writes nothing out. multipathd counts as no user.
test_disconnect_loses_no_cached_write() {
	local holder

	login 1
	ln -sf "$(command -v sleep)" /run/multipathd
	/run/multipathd 60 <"$DISK" &
	holder=$!
	wait_for 10 file_is "/proc/$holder/comm" multipathd
	echo "cached $holder" | dd of="$DISK" conv=nocreat status=none
	says 0 Disconnected disconnect --all
	kill "$holder"
	login 1
	assert_eq "$(head -n 1 "$DISK")" "cached $holder"
}

test_host_attributes() {
	will_change_portals
	set_attributes "$PORTALS/front/backends/b" "gid=$BACK" redirect=gid check=0
	set_attributes "$PORTALS/back/backends/b" redirect=lid pkey=8001
	login 2 ch_count=2,keepalive_ms=700,ack_timeout_ms=300
	assert_host login_state=live "orig_dgid=$(gid_of 2)" pkey=0xffff "dgid=$(gid_of 1)" \
		"dlid=$(lid_of 1)" path_pkey=0x8001 cm_qpn=1 last_error= logins=1 redirects=2 \
		writes_held=0 writes_fenced=0 \
		reconnects=0 aborts=0 zero_req_lim=0 ch_count=2 poll_queues=0 keepalive_ms=700 \
		ack_timeout_ms=300 initiator_ext=0x0000000000000000 \
		"redirect_chain=$FRONT pkey 0xffff -> REJ 25 -> $BACK pkey 0xffff -> REJ 24 -> $TARGET lid $(lid_of 1) pkey 0x8001"
	reconnect
	assert_host login_state=live logins=2 redirects=2 \
		"redirect_chain=last good $TARGET lid $(lid_of 1) pkey 0x8001"
	assert_match "$(<"$HOST/last_error")" 'QP fatal|QP into the error state'
}

test_login_history() {
	local lines i time='^[0-9]{4}-[0-9-]{5}T[0-9:]{8}Z'

	for ((i = 0; i < 40; i++)); do
		assert_refused "$ADD_TARGET" "option$i"$'\e' Invalid
	done
	assert_refused "$ADD_TARGET" "$(target_line 1 initiator_ext=7)" reset
	login 1
	mapfile -t lines <"$HISTORY"
	assert_match "${lines[0]}" "$time ${HOST##*/} id_ext=$SERVICE logged in: $TARGET pkey 0xffff$"
	assert_match "${lines[1]}" "$time host[0-9]+ id_ext=$SERVICE login failed: $TARGET .*ACL"
	assert_match "${lines[2]}" "$time add_target refused: unknown option 'option39\\\\x1b'"
	assert_eq "${#lines[@]}" 16 "lines kept"
	assert_match "${lines[15]}" option26
}

test_tracepoints() {
	local trace host

	echo 1 >"$TRACING/events/ib_srp/enable"
	login 2 ch_count=1
	dd if=/dev/zero of="$DISK" bs=20k count=1 oflag=direct status=none
	reconnect
	assert_refused "$ADD_TARGET" "$(target_line 1 pkey=8123,initiator_ext=1)" 'No such file'
	logout_all
	echo 0 >"$TRACING/events/ib_srp/enable"
	trace=$(<"$TRACING/trace") host=${HOST##*/}
	assert_eq "$(sed -n "s/.*srp_login_step: $host \([^ ]*\) gid=\([^ ]*\).*/\1 \2/p" <<<"$trace" | xargs)" \
		"look-up $FRONT send $FRONT look-up $TARGET send $TARGET connected $TARGET send $TARGET connected $TARGET"
	assert_match "$trace" "give-up gid=$TARGET lid=0 pkey=0x8123 qpn=1 error=-2"
	assert_eq "$(sed -n "s/.*srp_state: $host //p" <<<"$trace" | xargs)" \
		"live reconnecting live removing gone"
	assert_match "$trace" "srp_command_send: $host (tag=0x[0-9a-f]+ opcode=0x2a length=20480)"
	assert_match "$trace" "srp_command_done: $host ${BASH_REMATCH[1]} mrs=[0-9]+ result=0x0"
}

test_gsi_tracepoints() {
	local trace mad='peer_qpn=1 pkey=0x8001 class=0x06' tail='attr=0x0010 status=0x0000 tid=0x'

	echo 1 >"$TRACING/events/ib_gsi/enable"
	assert_file "$PORTALS/front/backends/b/state" up
	ibsrpdm -c -d /dev/infiniband/umad0 >/dev/null
	echo 0 >"$TRACING/events/ib_gsi/enable"
	trace=$(<"$TRACING/trace")
	# The portal asks its back end for IOUnitInfo, and is asked for it.
	assert_match "$trace" "send: softib2:1 qpn=1 peer_lid=$(lid_of 1) $mad method=0x01 (${tail}[0-9a-f]+)"
	assert_match "$trace" "receive: softib2:1 qpn=1 peer_lid=$(lid_of 1) $mad method=0x81 ${BASH_REMATCH[1]}"
	assert_match "$trace" "receive: softib2:1 qpn=1 peer_lid=$(lid_of 0) ${mad/8001/ffff} method=0x01 (${tail}[0-9a-f]+)"
	assert_match "$trace" "send: softib2:1 qpn=1 peer_lid=$(lid_of 0) ${mad/8001/ffff} method=0x81 ${BASH_REMATCH[1]}"
}

heard_states() {
	[[ $(sed -n 's/.*SRP_STATE=//p' /run/uevents | xargs) == "$1" ]]
}

test_uevents() {
	local listener

	: >/run/uevents
	# shellcheck disable=SC2016
	busybox uevent /bin/busybox sh -c '[ -z "$SRP_STATE" ] || echo "$DEVPATH SRP_STATE=$SRP_STATE"' \
		>>/run/uevents &
	listener=$!
	wait_for 10 grep -qE "^[^ ]+ +15 +$listener " /proc/net/netlink
	login 1
	reconnect
	logout_all
	wait_for 20 heard_states "live reconnecting live removing"
	kill "$listener"
	assert_match "$(</run/uevents)" "/scsi_host/${HOST##*/} SRP_STATE=live"
}

test_portal_set_up_drain_and_remove() {
	will_change_portals
	srpctl portal remove front
	srpctl portal set front enable=1 DEVICE=softib2 "service_id = 0x$SERVICE"
	srpctl portal backend front one "gid=$TARGET"
	srpctl portal backend front two "gid=$OTHER_TARGET"
	srpctl portal rule front mine "initiator=$(guid_of 0)" backend=two
	says 0 "$FRONT +$OTHER_TARGET +live" connect "$FRONT" "${IDS[@]}" initiator_ext=2
	srpctl portal drain front two
	says 0 "front +softib2:1 +0x$SERVICE .*listening.*two +$OTHER_TARGET [^$NL]*drained.*mine +$(guid_of 0) +two" \
		portal list front
	srpctl portal remove front rule mine
	says 0 "$FRONT +$TARGET +live" connect "$FRONT" "${IDS[@]}"
	srpctl portal undrain front two
	expect 0 srpctl --json portal list
	assert_json '[.portals[] | [.name, .rules, (.backends[] | .name + .drain)]]' \
		'[["back",[],"b0"],["front",[],"one0","two0"]]'
}

test_portal_forgets_a_group() {
	will_change_portals
	srpctl portal backend front b group=red
	login 2
	says 2 'that group still has a back end' portal forget front red
	srpctl portal remove front backend b
	expect 0 srpctl --json portal forget front red
	assert_json .changed true
	assert_file "$PORTALS/front/initiators" ''
}

test_portal_explains_refusals() {
	says 2 "gid: cannot take '1234': expected 32" portal backend front new gid=1234
	absent "$PORTALS/front/backends/new"
	says 2 'no setting gdi.*Try: one of .* gid ' portal backend front b gdi=1
	says 2 'no setting state' portal set front state=1
	says 6 'write 0 to enable first' portal set front port=2
	says 6 'service ID is taken on softib1' portal set third device=softib1 "service_id=$SERVICE" enable=1
	says 3 'there is no backend c' portal drain front c
	says 3 'there is no portal side' portal rule side r
	says 2 'cannot be a name' portal remove ../target
}

test_portal_save_and_restore() {
	local name=$'a "b"\\ [*]\e#' before

	will_change_portals
	srpctl portal set "$name" discovery=no
	srpctl portal backend front .spare "gid=$OTHER_TARGET" pkey=8001 sl=3 drain=yes
	srpctl portal rule front r "initiator=$(guid_of 0)" backend=b
	srpctl portal set front default_backend=.spare
	says 0 'a "b". \[\*\]\\x1b#' portal list "$name"
	srpctl portal save
	expect 0 srpctl --json portal list
	assert_json '.portals[0].name' '"a \"b\"\\ [*]\u001b#"'
	before=$out
	srpctl portal remove front
	srpctl portal remove "$name"
	srpctl portal restore
	expect 0 srpctl --json portal list
	assert_eq "$out" "$before"
	says 0 "$FRONT +$TARGET +live" connect "$FRONT" "${IDS[@]}"
	srpctl portal remove front backend .spare
	absent "$PORTALS/front/backends/.spare"
}

assert_portals_are() {
	assert_eq "$(srpctl portal save -)" "$(<"$1")" "the portals"
}

test_portal_restore_is_all_or_nothing() {
	will_change_portals
	sed '/portal front/,$s/^gid = .*/gid = nonsense/; s/^drain = 0/drain = 1/' /run/portals >/run/faulty
	says 2 "/run/faulty:[0-9]+: backend b: gid: cannot take 'nonsense'" portal restore /run/faulty
	assert_portals_are /run/portals

	# Only the module knows that ib_srpt has softib1, and says so at the last step.
	printf '%s\n' version=1 '[portal front]' port=1 service_id=77 '[backend new]' "gid=$BACK" \
		'[portal third]' device=softib1 "service_id=$SERVICE" enable=1 >/run/faulty
	says 6 'faulty:10: .*service ID is taken on softib1.*as they were' portal restore /run/faulty
	assert_portals_are /run/portals
	says 6 'as they were' portal restore --exact /run/faulty
	assert_portals_are /run/portals
	sed s/softib2/sotfib2/ /run/portals >/run/faulty
	says 3 'no RDMA device named sotfib2.*as they were' portal restore /run/faulty
	assert_portals_are /run/portals
	says 0 "$FRONT +$TARGET +live" connect "$FRONT" "${IDS[@]}"
}

test_portal_restore_exact() {
	will_change_portals
	srpctl portal rule front one "initiator=$(guid_of 0)" backend=b strict=1
	srpctl portal rule front two "initiator=$(guid_of 1)" backend=b
	srpctl portal backend front blank
	srpctl portal save /run/wanted

	# The rules have each other's initiators, and the portals each other's HCAs.
	srpctl portal remove front rule one
	srpctl portal rule front two "initiator=$(guid_of 0)"
	says 0 'no backend nosuch yet' portal rule front one "initiator=$(guid_of 1)" backend=nosuch
	srpctl portal disable
	srpctl portal set front device=softib3 enable=1
	srpctl portal set back device=softib2 enable=1
	srpctl portal set extra
	srpctl portal backend front blank "gid=$BACK"
	srpctl portal backend front more "gid=$BACK"
	srpctl portal backend front b sl=3
	sed '/^sl = 0/d' /run/wanted >/run/shorter
	says 0 'would remove portal extra.*would remove backend more of portal front' \
		portal restore --exact --dry-run /run/shorter
	srpctl portal restore /run/shorter
	assert_eq "$(cat "$PORTALS"/front/backends/{b/sl,more/drain} "$PORTALS/extra/port" | xargs)" '3 0 1'
	srpctl portal restore --exact /run/shorter
	assert_portals_are /run/wanted
	assert_eq "$(cat "$PORTALS"/*/{state,pause} | xargs)" 'listening listening 0 0'
}

test_portal_restore_waits_for_an_hca() {
	will_change_portals
	printf '%s\n' version=1 '[portal late]' device=mlx5_9 service_id=1 enable=1 >/run/late
	says 0 'portal late is waiting: there is no RDMA device named mlx5_9' portal restore /run/late
	assert_file "$PORTALS/late/enable" 1
}

test_portal_save_does_not_empty_a_file() {
	will_change_portals
	cp /run/portals /run/kept
	portals_down
	says 3 'there is no portal, but /run/kept has some' portal save /run/kept
	cmp /run/portals /run/kept
	srpctl portal save --force /run/kept
	assert_portals_are /run/kept
}

# As the first release wrote it, a rule for a back end that has gone included. Never change it.
test_portal_file_of_the_first_release() {
	will_change_portals
	portals_down
	says 0 'no backend old' portal restore tests/data/srp_portal-1.conf
	assert_eq "$(srpctl portal save - | grep -vxE 'group = none|strict = 0')" \
		"$(<tests/data/srp_portal-1.conf)"
	says 0 "$FRONT +$TARGET +live" connect "$FRONT" "${IDS[@]}"
	says 0 "0x0{16}0651000000000101 +0x$SERVICE$SERVICE +voilà +none +2" portal list front
	expect 0 srpctl --json portal list front
	assert_json '[.portals[].initiators[] | .backend, (.time | type)]' '["voilà","number"]'
}

completes() {
	COMP_LINE="srpctl $1" COMP_POINT=$((7 + ${#1})) _srpctl
	assert_eq "${COMPREPLY[*]}" "$2" "completion of '$1'"
}

test_completion() {
	. tools/srpctl/dist/completion.sh
	# The builtin works only while readline is completing.
	# shellcheck disable=SC2317
	compopt() { :; }
	login 1
	completes '--json dis' 'discover disconnect'
	completes 'connect --port softib3' softib3:1
	completes 'connect --port softib3:' 1
	completes 'disconnect --f' '--force --forget'
	completes 'disconnect ' "${HOST##*/}"
	completes 'portal drain ' 'back front'
	completes 'portal drain front ' b
	completes 'portal backend front b g' 'gid= group='
}

# declines REGEX ARGUMENT...
declines() {
	expect 2 tools/hardware-check --report /run/report --size 4 "${@:2}"
	assert_match "$err" "$1"
	absent /run/report
}

test_hardware_check_refuses() {
	login 1
	declines 'with --scratch'
	declines 'not a block device' --scratch /run/portals
	declines 'not an SRP disk' --scratch /dev/loop0
	mkfs.ext4 -qF "$DISK"
	mount "$DISK" /run/disk
	declines 'is mounted on /run/disk' --scratch "$DISK"
	umount /run/disk
	declines 'holds data \(ext4\)' --scratch "$DISK"
	wipefs -qa "$DISK"
	declines 'smaller than 33 MiB' --scratch "$DISK" --size=33
}

test_hardware_check() {
	login 1
	wipefs -qa "$DISK"
	expect 0 tools/hardware-check --scratch "$DISK" --report /run/passed --size 4 --seconds 1
	assert_match "$out" 'ok +small blocks.*ok +reconnect under I/O.*0 checks failed'
	cp /run/passed /mnt/share/hardware-report.txt
	assert_match "$(</run/passed)" "ib_srp/version:.*IOPS=.*host reset.*reconnects +[1-9]"
}

test_hardware_check_fails_on_a_disk_that_cannot_be_written() {
	login 1
	wipefs -qa "$DISK"
	blockdev --setro "$DISK"
	expect 1 tools/hardware-check --scratch "$DISK" --report /run/failed --size 4 --seconds 0
	assert_match "$out" 'FAILED +small blocks.*FAILED +reconnect.*5 checks failed'
}

test_connect_explains_a_dead_port() {
	sm_stop
	trap 'fabric link softib0/1 up; sm_start 5' EXIT
	fabric link softib0/1 down
	says 4 'softib0:1: the local port is down.*Try: check the cable' connect -p softib0 "$TARGET"
	fabric link softib0/1 up
	says 4 'no subnet manager.*Try: start opensm' connect -p softib0 "$TARGET"
}
