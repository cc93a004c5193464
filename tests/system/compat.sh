# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# One script, run against the kernel's ib_srp and against ours. What they show
# must be the same, except for the differences that the manual lists.
# guest stock: --kernel 6.12
# packages: iproute2 lsscsi

. tests/lib/fabric.sh
. tests/lib/target.sh
. tests/lib/initiator.sh

PARAMETERS=/sys/module/ib_srp/parameters
NEW_PARAMETERS='write_fence|write_grace_ms|max_copy_data|keepalive_ms|ack_timeout_ms'
HOST_FILES=(id_ext ioc_guid service_id pkey sgid orig_dgid dgid local_ib_device local_ib_port
	zero_req_lim ch_count comp_vector tl_retry_count cmd_sg_entries allow_ext_sg
	proc_name can_queue cmd_per_lun sg_tablesize nr_hw_queues)
RPORT_FILES=(roles port_id state reconnect_delay fast_io_fail_tmo dev_loss_tmo failed_reconnects)
DISK_FILES=(queue/{max_hw_sectors_kb,max_segment_size,virt_boundary_mask,dma_alignment,io_timeout}
	device/{queue_depth,queue_type})

suite_setup() {
	fabric_up 2
	target_load
	target_port "$(gid_of 1)" 0x0000000000000000065100000000{0101,0100} \
		0x0000000000000abc0651000000000101 0x06510000000001010000000000000000
}

case_teardown() {
	logout_all
	echo 0 >/sys/module/softib/parameters/delay_us
	[[ ! -d /sys/module/ib_srp ]] || wait_for 10 rmmod ib_srp
}

# show LABEL DIRECTORY FILE...
show() {
	local file value

	for file in "${@:3}"; do
		read -r value <"$2/$file"
		echo "$1 $file=$value"
	done
}

# show_write LABEL FILE TEXT
show_write() {
	local message

	message=$({ echo "$3" >"$2"; } 2>&1) || true
	echo "$1 result=${message##*: }"
}

show_login() {
	local label=${1:-default}

	fabric log
	login 1 "${1:-}"
	show "$label" "$HOST" "${HOST_FILES[@]}"
	show "$label" "$RPORT" "${RPORT_FILES[@]}"
	show "$label" "/sys/block/${DISK##*/}" "${DISK_FILES[@]}"
	echo "$label address=$(basename "$(realpath "/sys/block/${DISK##*/}/device")" | cut -d : -f 2-)"
	packets cm=REQ | grep -o 'req_slid.*' | sed "s/^/$label wire=/"
	# With some of these settings, the in-tree driver fails scattered commands.
	[[ -e /sys/module/ib_srp/version ]] || return 0
	dd if="$DISK" of="$DISK" iflag=direct oflag=direct bs=256k count=2 status=none
}

show_options() {
	local options

	for options in "" \
		max_sect=256,queue_size=010,max_cmd_per_lun=0x4,sg_tablesize=64,initiator_ext=0xABC,ch_count=1 \
		cmd_sg_entries=255,sg_tablesize=255,allow_ext_sg=2,comp_vector=3,tl_retry_count=2,ch_count=3 \
		queue_size=500,max_cmd_per_lun=600,sg_tablesize=12,max_it_iu_size=4148,io_class=ff00,target_can_queue=2; do
		show_login "$options"
		hang_up
	done
}

show_attributes() {
	local file

	login 1
	(cd "$HOST" && stat -c 'mode %n=%a' "${HOST_FILES[@]}" req_lim)
	(cd "$RPORT" && stat -c 'mode %n=%a' "${RPORT_FILES[@]}" delete)
	(cd "${ADD_TARGET%/*}" && stat -c 'mode %n=%a' add_target ibdev port)
	show port "${ADD_TARGET%/*}" ibdev port
	dmesg | grep -o 'scsi host[0-9]*: SRP.T10.*' | tail -n 1 | sed 's/.*: /host info=/'
	show_write duplicate "$ADD_TARGET" "$(target_line 1)"
	show_write duplicate-elsewhere "$ADD_TARGET" "$(target_line 2)"
	show_write depth "/sys/block/${DISK##*/}/device/queue_depth" 7
	show depth "/sys/block/${DISK##*/}/device" queue_depth
	for file in fast_io_fail_tmo:601 fast_io_fail_tmo:off reconnect_delay:0 dev_loss_tmo:30; do
		show_write "rport-$file" "$RPORT/${file%:*}" "${file#*:}"
	done
	hang_up
}

show_refusals() {
	local options

	for options in colour=blue queue_size=0 cmd_sg_entries=256 tl_retry_count=8 io_class=1 \
		sg_tablesize=2049 pkey=1234 service_id=1 id_ext=1 initiator_ext=5 max_it_iu_size=63 \
		dgid=fe800000000000000651000000007701 pkey=1ffff PKEY=ffff; do
		show_write "$options" "$ADD_TARGET" "$(target_line 1 "ch_count=1,$options")"
		no_hosts || hang_up
	done
	show_write empty "$ADD_TARGET" ,
}

# show_parameters LOADER
show_parameters() {
	local setting

	(cd $PARAMETERS && stat -c 'mode %n=%a' -- * && show parameter . ./*)
	for setting in fast_io_fail_tmo:600 fast_io_fail_tmo:-5 dev_loss_tmo:601 reconnect_delay:0 \
		reconnect_delay:off dev_loss_tmo:off max_imm_data:4096; do
		show_write "$setting" "$PARAMETERS/${setting%:*}" "${setting#*:}"
		show "$setting" $PARAMETERS "${setting%:*}"
	done
	show_login sg_tablesize=8
	hang_up
	for setting in "cmd_sg_entries=300 indirect_sg_entries=9999" \
		"srp_sg_tablesize=20 indirect_sg_entries=3 ch_count=9 use_imm_data=N" \
		"never_register=Y indirect_sg_entries=100" \
		"never_register=Y allow_ext_sg=Y indirect_sg_entries=100 cmd_sg_entries=100 ch_count=1"; do
		wait_for 10 rmmod ib_srp
		# shellcheck disable=SC2086
		$1 $setting
		(cd $PARAMETERS && show "${setting// /,}" . ./*)
		show_login | sed "s/^default/${setting// /,}/"
		hang_up
	done
}

# observe LOADER
observe() {
	$1
	show_options
	show_attributes
	show_refusals
	show_parameters "$1"
	wait_for 10 rmmod ib_srp
}

test_both_drivers_show_the_same() {
	local status=0

	set -o pipefail
	observe load_intree_initiator >/mnt/share/in-tree
	# The in-tree driver's own warnings are not ours to fail on.
	dmesg -C
	observe load_initiator | grep -vE "[ /]($NEW_PARAMETERS)=" >/mnt/share/ours
	assert_true "$(wc -l </mnt/share/ours) > 400" observations
	diff /mnt/share/{in-tree,ours} >/run/diff || status=$?
	assert_eq "$(grep '^[<>]' /run/diff)" "$(
		cat <<-END
			< default sg_tablesize=12
			> default sg_tablesize=129
			< dgid=fe800000000000000651000000007701 result=Invalid argument
			< pkey=1ffff result=
			< PKEY=ffff result=Invalid argument
			> dgid=fe800000000000000651000000007701 result=No route to host
			> pkey=1ffff result=Invalid argument
			> PKEY=ffff result=
			< never_register=Y,indirect_sg_entries=100 sg_tablesize=100
			> never_register=Y,indirect_sg_entries=100 sg_tablesize=12
		END
	)" "differences (diff's status $status)"
}

test_options_take_effect() {
	load_initiator
	echo 3000 >/sys/module/softib/parameters/delay_us
	echo 1 >/sys/kernel/debug/tracing/events/rdma_core/cq_alloc/enable
	login 1 ch_count=2,comp_vector=3,target_can_queue=1,max_sect=16
	assert_eq "$(grep -o 'comp_vector=[0-9]* poll_ctx=SOFTIRQ' /sys/kernel/debug/tracing/trace |
		cut -d ' ' -f 1 | xargs)" "comp_vector=3 comp_vector=0"
	fabric log
	verify_io --size=256k
	assert_eq "$(packets op=SEND fate=delivered | grep -o 'from=softib.' | uniq -d)" "" \
		"commands sent before the last was answered"
	assert_eq "$(packets 'op=(READ|WRITE)' | grep -o ' len=[0-9]*' | sort -t = -k 2 -n | tail -n 1)" \
		" len=8192" "longest transfer"
}

test_rename_of_the_device() {
	load_initiator
	rdma dev set softib0 name renamed
	assert_file /sys/class/infiniband_srp/srp-renamed-1/ibdev renamed
	rdma dev set renamed name softib0
}

test_refusals_reach_the_log() {
	load_initiator
	assert_refused "$ADD_TARGET" "$(target_line 1 max_sect=1)" "Invalid argument"
	assert_logged "srp-softib0-1: add_target refused: bad value '1' for max_sect: expected a number"
	assert_refused "$ADD_TARGET" "$(printf '%4096s' x)" "too long"
	echo 16384 >$PARAMETERS/max_imm_data
	assert_refused "$ADD_TARGET" "$(target_line 1)" "Connection reset"
	assert_logged "IU length too large; lower it with max_it_iu_size .16452 bytes"
	add_target " $(target_line 1 "DGID=$(gid_of 1) , Max_IT_IU_Size=8260,,queue_size=200")"$'\r'
	assert_logged "queue_size lowered from 200 to 127"
}
