# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# The data path against ib_srpt, on each kind of device and with work finishing late.
# The debug kernel checks every use of the DMA API.
# guest debug: --kernel debug --iommu
# cases for debug: work_finishing_late profile_iommu_when_a_response_overtakes_its_send
# cases for debug: dma_mapping_fails device_removal_under_load
# guest 6.1: --kernel 6.1 --iommu
# guest connectx: --kernel 6.12 --icount
# guest harsh: --kernel 6.12 --icount
# cases for harsh: lun_and_host_reset delete_under_load_and_rmmod
# guest swiotlb: --kernel 6.12 --icount --swiotlb
# slow guests: harsh swiotlb
# packages: sg3-utils

. tests/lib/fabric.sh
. tests/lib/target.sh
. tests/lib/initiator.sh
. tests/lib/failslab.sh

# An initiator of each profile, and then the target.
SMALL=1 GAPS=2 NO_FAST_REG=3 IOMMU=4 DUAL_PORT=5 BROKEN_INLINE=6 TARGET=7

has_iommu() {
	[[ -e /sys/class/iommu/dmar0 ]]
}

suite_setup() {
	local hca first='' ids=(0x00000000000000000651000000000602)

	[[ $VARIANT != swiotlb ]] || first=direct-dma
	fabric_up 8 \
		"profiles=$first,small,gaps,no-fast-reg,$(! has_iommu || echo iommu),dual-port,broken-inline"
	target_load
	for ((hca = 0; hca < TARGET; hca++)); do
		ids+=("0x000000000000000006510000000$(printf %03x $((hca + 1)))01")
	done
	target_port "$(gid_of $TARGET)" "${ids[@]}"
	load_initiator
}

case_applies() {
	case $1 in
	dma_mapping_fails) [[ -d $FAILSLAB ]] ;;
	# The variants without an IOMMU are about softib0 alone.
	profile_* | device_removal_under_load) has_iommu ;;
	# One mapping of swiotlb's holds 256 KiB at most, and the midlayer keeps commands to that.
	8_mib_commands) [[ $VARIANT != swiotlb ]] ;;
	buffers_are_bounced) [[ $VARIANT == swiotlb ]] ;;
	esac
}

case_teardown() {
	echo 0 >/sys/module/softib/parameters/delay_us
	logout_all
}

# login_from HCA [OPTIONS [PORT]]
login_from() {
	ADD_TARGET=/sys/class/infiniband_srp/srp-softib$1-${3:-1}/add_target
	login $TARGET "ch_count=1,${2:-}"
	QUEUE=/sys/block/${DISK##*/}/queue
}

reload_initiator() {
	rmmod ib_srp
	load_initiator "$@"
}

# Small and large commands at once, from buffers that start in the middle of a page.
# The large ones have a job of their own: among random small ones they soon find no room.
# A reconnect would hide a fault, as the midlayer retries.
verify_mixed_io() {
	verify_io --bssplit=512/25:4k/40:36k/35 --iomem_align=512 "$@" --name=small \
		--name=large --bssplit=640k --offset=2m --size=2560k
	assert_file "$HOST/reconnects" 0
}

# any_bytes COUNT: a regular expression for that many bytes in hex. mawk has no {COUNT}.
any_bytes() {
	printf "%$(($1 * 2))s" | tr ' ' .
}

# assert_commands REGEX: some SRP_CMD has these bytes from its format field on.
assert_commands() {
	assert_packets some to=softib$TARGET/1 "data=0200000000$1.*"
}

test_registers_each_command_and_invalidates_it() {
	local before valid

	login_from 0
	before=$(counter 0 registrations)
	valid=$((before - $(counter 0 invalidations)))
	fabric log
	verify_mixed_io
	assert_true "$(counter 0 registrations) > before" registrations
	assert_eq $(($(counter 0 registrations) - $(counter 0 invalidations))) "$valid" "valid MRs"
	assert_commands 010000 # a direct read
	assert_commands 100000 # a direct write
	assert_commands 300000 # immediate data
}

test_profile_that_loses_inline_data() {
	login_from $BROKEN_INLINE
	verify_mixed_io
}

test_buffers_are_bounced() {
	local used=/sys/kernel/debug/swiotlb/io_tlb_used before

	before=$(<$used)
	login_from 0
	assert_true "$(<$used) > before + 62" "slots of swiotlb in use"
}

test_few_mrs() {
	local limit=/sys/module/softib/parameters/max_mrs before

	trap 'echo 0 >/sys/module/softib/parameters/max_mrs' EXIT
	# A host frees its MRs after it has left sysfs, and the last case's may not have yet.
	reload_initiator
	before=$(counter 0 mrs)
	echo $((before + 40)) >$limit
	assert_refused "$ADD_TARGET" "$(target_line $TARGET ch_count=1)" 'Cannot allocate memory'
	assert_eq "$(counter 0 mrs)" "$before" MRs
	login_from 0 queue_size=8
	verify_io
}

test_work_finishing_late() {
	echo 3000 >/sys/module/softib/parameters/delay_us
	login_from 0 ch_count=2
	verify_mixed_io --iodepth=64 --numjobs=2 --offset_increment=8m \
		"--cpus_allowed=0-$(($(nproc) - 1))" --cpus_allowed_policy=split
}

test_8_mib_commands() {
	local sg commands format=2

	modprobe sg
	login_from 0 max_sect=16384
	echo 8192 >"$QUEUE/max_sectors_kb"
	sg=("$QUEUE"/../device/scsi_generic/*)
	head -c 8M /dev/urandom >/run/written
	fabric log
	# The block layer would send a direct write a mebibyte at a time.
	sg_dd if=/run/written "of=/dev/${sg[0]##*/}" bs=512 bpt=16384
	sg_dd "if=/dev/${sg[0]##*/}" of=/run/read bs=512 bpt=16384 count=16384
	cmp /run/written /run/read
	# An indirect descriptor, as no one registration is so large, and 0x4000 blocks in the CDB.
	# But an entry of a list with gaps can be of any length.
	[[ $VARIANT != connectx ]] || format='[12]'
	commands=$(packets to=softib$TARGET/1 op=SEND | grep -o 'data=.*')
	assert_match "$commands" "data=0200000000${format}0$(any_bytes 26)2a$(any_bytes 6)4000"
	assert_match "$commands" "data=02000000000$format$(any_bytes 26)28$(any_bytes 6)4000"
	rm /run/written /run/read
	assert_file "$HOST/reconnects" 0
}

test_one_command_at_a_time() {
	login_from 0 queue_size=1
	assert_file "$HOST/can_queue" 1
	verify_mixed_io
}

test_polled_queue() {
	login_from 0 poll_queues=1
	assert_file "$QUEUE/io_poll" 1
	fabric log
	# Nothing above max_sect: Linux 6.1 retries for ever a polled request that needs splitting.
	verify_io --ioengine=io_uring --hipri
	# The low half of a tag holds its hardware queue, here the second.
	assert_packets some to=softib$TARGET/1 "data=02$(any_bytes 9)0100.*"
}

test_sense_data_and_residuals() {
	local output

	login_from 0
	output=$(sg_raw -r 512 "$DISK" 28 00 7f 00 00 00 00 00 01 00 2>&1) || true
	assert_match "$output" "Illegal Request.*Logical block address out of range"
	assert_match "$(sg_raw -r 255 "$DISK" 12 00 00 00 24 00 2>&1)" "Received 36 bytes"
}

test_lun_and_host_reset() {
	login_from 0
	fabric log
	sg_reset --no-esc --device "$DISK"
	assert_packets 1 to=softib$TARGET/1 "data=01$(any_bytes 29)08.*"
	sg_reset --no-esc --host "$DISK"
	assert_file "$HOST/reconnects" 1
	verify_io
}

test_own_limit_is_not_blamed_on_the_hca() {
	login_from 0 max_sect=100000,queue_size=1,cmd_sg_entries=32
	assert_logged "max_sect lowered from 100000 to 65536 by this driver's limit"
}

test_profile_small() {
	echo 500 >/sys/module/softib/parameters/delay_us
	login_from $SMALL
	assert_logged "queue_size lowered from 62 to 10"
	fabric log
	verify_mixed_io
	assert_commands '020009' # half a mebibyte, 16 pages at a time
	# With one SGE, there is no room for immediate data.
	assert_packets 0 to=softib$TARGET/1 'data=020000000030.*'
}

test_profile_gaps() {
	login_from $GAPS
	assert_file "$QUEUE/virt_boundary_mask" 0
	verify_mixed_io
}

test_profile_no_fast_registration() {
	login_from $NO_FAST_REG
	assert_file "$HOST/sg_tablesize" 12
	verify_mixed_io
	assert_eq "$(counter $NO_FAST_REG registrations)" 0 registrations
}

test_profile_iommu() {
	echo 500 >/sys/module/softib/parameters/delay_us
	login_from $IOMMU
	assert_match "$(realpath "$HOST")" '/pci0000:00/0000:00:[0-9a-f.]*/host'
	verify_mixed_io
	assert_true "$(counter $IOMMU merged_segments) > 0" "merged segments"
}

# The HCA reads the data again to resend it, which fails if the write has been unmapped.
test_profile_iommu_when_a_response_overtakes_its_send() {
	local order

	login_from $IOMMU keepalive_ms=0,ack_timeout_ms=500
	head -c 4096 /dev/urandom >/run/written
	dd if=/dev/zero of="$DISK" bs=4k count=1 oflag=direct status=none
	fabric log
	fabric drop-acks softib$IOMMU 1
	dd if=/run/written of="$DISK" bs=4k oflag=direct status=none
	order=$(packets op=SEND 'data=(020000000030|c1).*' | grep -o ' data=..' | xargs)
	assert_match "$order" '^data=02 data=c1 data=02'
	dd if="$DISK" bs=4k count=1 iflag=direct status=none | cmp - /run/written
	assert_file "$HOST/reconnects" 0
}

# The IOMMU has to allocate to map a large command, and tries twice.
test_dma_mapping_fails() {
	local range

	login_from $IOMMU
	mapfile -t range < <(grep -A 1 ' alloc_iova$' /proc/kallsyms | cut -d ' ' -f 1)
	echo 10 >"$FAILSLAB/times"
	fail_allocations "0x${range[0]}" "0x${range[1]}"
	verify_io --bsrange=512k-512k
	assert_file "$FAILSLAB/times" 0
	assert_file "$HOST/reconnects" 0
}

test_profile_dual_port() {
	login_from $DUAL_PORT "" 2
	fabric log
	verify_mixed_io
	assert_packets some from=softib$DUAL_PORT/2 op=SEND
	assert_packets 0 from=softib$DUAL_PORT/1 op=SEND
}

test_never_register() {
	local before

	before=$(counter 0 registrations)
	reload_initiator never_register=Y use_imm_data=N
	login_from 0
	fabric log
	verify_mixed_io
	assert_eq "$(counter 0 registrations)" "$before" registrations
	assert_packets 0 to=softib$TARGET/1 'data=020000000030.*'
}

test_register_only_scattered_buffers() {
	local before

	reload_initiator register_always=N
	login_from 0
	before=$(counter 0 registrations)
	dd if="$DISK" of=/dev/null iflag=direct bs=4k count=8
	assert_eq "$(counter 0 registrations)" "$before" registrations
	verify_mixed_io
	assert_true "$(counter 0 registrations) > before" registrations
}

# read_for_ever: until the disk goes away.
read_for_ever() {
	while dd if="$DISK" of=/dev/null iflag=direct bs=64k; do :; done &
	wait_for 20 file_is "$HOST/host_busy" 1
}

test_delete_under_load_and_rmmod() {
	reload_initiator
	echo 3000 >/sys/module/softib/parameters/delay_us
	login_from 0
	read_for_ever
	logout_all
	wait
	login_from 0
	fabric log
	wait_for 10 rmmod ib_srp
	assert_packets 1 from=softib0/1 cm=DREQ
	assert_eq "$(counter 0 qps)" 0 QPs
	load_initiator
}

test_device_removal_under_load() {
	echo 3000 >/sys/module/softib/parameters/delay_us
	login_from $GAPS
	read_for_ever
	fabric unplug softib$GAPS
	wait
	no_hosts
	absent "$ADD_TARGET"
	fabric plug softib$GAPS
	wait_for 30 all_ports_active
	login_from $GAPS
	verify_io
}
