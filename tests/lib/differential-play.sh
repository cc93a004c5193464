# SPDX-License-Identifier: GPL-2.0
# shellcheck shell=bash
# Play an episode of schedule.sh to whichever initiator is loaded, on a login of its own.
# Everything starts by the clock, and nothing waits for the driver, so both are asked the same.
#
# The outcome is a line of NAME=VALUE. Each command is ok@MS, error@MS, wrong@MS or hung, counted
# from the fault. Then come disk=kept|lost and reservation=kept|lost, and from the kernel's log
# expired=MS|no for dev_loss_tmo and host_reset=yes|no for the in-tree driver.
# shellcheck disable=SC2153,SC2154 # schedule.sh sets "episode", and login DISK and RPORT.

PLAY=/run/differential
TPG=$(tpg_of "$(gid_of 1)")
STORE=$LIO/core/iblock_0/slow
# The back store's delay, which keeps the early commands at the target until the fault.
STORE_MS=400
# Seconds after which a command counts as hung. No timer of a schedule holds one for that long.
PATIENCE=2400

# The guest's static dd starts in a fraction of the time of the host's.
quick_dd() {
	/run/busybox dd bs=4096 status=none "$@"
}

# block TEXT: a block of the disk is one line.
block() {
	printf '%-4095s\n' "$1"
}

stage_up() {
	mkdir "$PLAY"
	fabric_up 2
	target_load
	modprobe -a brd dm-delay target_core_iblock
	for _ in {0..15}; do
		block original
	done >"$PLAY/blocks"
	quick_dd if="$PLAY/blocks" of=/dev/ram0 oflag=direct
	dmsetup --noudevsync create slow --table "0 8192 delay /dev/ram0 0 $STORE_MS"
	mkdir -p "$STORE"
	echo udev_path=/dev/dm-0 >"$STORE/control"
	echo slow >"$STORE/wwn/vpd_unit_serial"
	echo 1 >"$STORE/enable"
	mkdir -p "$TPG/acls/0x00000000000000000651000000000101"
	target_lun "$(gid_of 1)" 0 iblock_0/slow
	echo 1 >"$TPG/enable"
	preload sg_raw sg_reset dmesg grep awk
	# A command may rightly wait for 20 minutes. PATIENCE finds those that never end.
	echo 0 >/proc/sys/kernel/hung_task_timeout_secs
}

# Set "now" to the milliseconds since the fault.
read_clock() {
	now=$((${EPOCHREALTIME/./} / 1000 - fault_time))
}

nap_until() {
	local now seconds

	read_clock
	while ((now < $1)); do
		# The kernel lets a long nap run over by a thousandth, so take the rest apart.
		now=$((($1 - now) > 2000 ? ($1 - now) * 99 / 100 : $1 - now))
		printf -v seconds %d.%03d $((now / 1000)) $((now % 1000))
		nap "$seconds"
		read_clock
	done
}

# patiently COMMAND...: wait for up to 17 minutes, in few naps.
patiently() {
	local seconds

	for seconds in 0.1 1 2 4 8 16 32 64 128 256 512; do
		! "$@" || return 0
		nap "$seconds"
	done
	"$@"
}

# set_timers TIMERS: by way of a setting from which every step is valid.
set_timers() {
	local delay fast loss

	IFS=/ read -r delay fast loss <<<"$1"
	rport fast_io_fail_tmo 1 && rport dev_loss_tmo "$loss" &&
		rport reconnect_delay "$delay" && rport fast_io_fail_tmo "$fast"
}

retime() {
	nap_until $((episode[length] * episode[retimed_at] / 100))
	# dev_loss_tmo may have removed the rport.
	set_timers "${episode[retimed]}" 2>/dev/null || true
}

# Each do_* function is a command, called with a block number of its own. Status 200 is wrong data.

do_read() {
	local text

	quick_dd if="$DISK" of="$PLAY/read$1" count=1 iflag=direct || return $?
	read -r text <"$PLAY/read$1"
	[[ $text == original ]] || return 200
}

# By way of a descriptor, or dd would make a file in the place of a disk that has gone.
do_write() {
	block "$fault_time $1" >"$PLAY/write$1"
	quick_dd if="$PLAY/write$1" of=/dev/fd/3 seek="$1" oflag=direct conv=notrunc 3<"$DISK"
}

# A WRITE(10) that the midlayer does not repeat, with a long timeout as for a tape.
do_passthrough() {
	local lba timeout=600

	# After a LUN reset the in-tree driver waits it out, and the wait is dear to emulate.
	[[ ${episode[fault]} != lun_reset ]] || timeout=30
	block "$fault_time $1" >"$PLAY/write$1"
	printf -v lba %x $(($1 * 8))
	sg_raw -t "$timeout" -s 4096 -i "$PLAY/write$1" "$DISK" 2a 0 0 0 0 "$lba" 0 0 8 0
}

do_lun_reset() { sg_reset --no-esc --device "$DISK"; }
do_host_reset() { sg_reset --no-esc --host "$DISK"; }

gone_or_readable() {
	[[ ! -e $RPORT ]] || { file_is "$RPORT/state" running && do_read "$1"; }
}

do_probe() {
	patiently gone_or_readable "$1" && [[ -e $RPORT ]]
}

# run_command NAME BLOCK: NAME is WHEN.COMMAND.
run_command() {
	local result=ok now

	"do_${1#*.}" "$2" >/dev/null 2>&1 || result=$?
	read_clock
	case $result in
	ok) ;;
	200) result=wrong ;;
	*) result=error ;;
	esac
	echo "$1 $result@$now" >&"$results"
}

# start_commands WHEN MS COMMAND,...
start_commands() {
	local command

	for command in ${3//,/ }; do
		[[ $command != none ]] || continue
		names+=("$1.$command")
		outcome[$1.$command]=hung
		{ nap_until "$2" && run_command "$1.$command" "${#names[@]}"; } &
	done
}

await_commands() {
	local name result

	while [[ ${outcome[*]} == *hung* ]] && read -rt "$PATIENCE" -u "$results" name result; do
		outcome[$name]=$result
	done
}

begin_fault() {
	local hca=softib1

	[[ ${episode[fault]} != near_* ]] || hca=softib0
	((episode[rep] == 0)) || fabric mad delay 07 0013 100000 "${episode[rep]}"
	((episode[sa] == 0)) || fabric mad delay 03 0035 100000 "${episode[sa]}"
	case ${episode[fault]} in
	*_cable) fabric link "$hca/1" down ;;
	*_silence) fabric link "$hca/1" silent ;;
	*_qp_error) fabric qp-error "$hca" ;;
	restart) echo 0 >"$TPG/enable" ;;
	lun_reset | host_reset) start_commands fault 0 "${episode[fault]}" ;;
	*) fail "there is no fault '${episode[fault]}'" ;;
	esac
}

end_fault() {
	case ${episode[fault]} in
	near_cable | near_silence) fabric link softib0/1 up ;;
	far_cable | far_silence) fabric link softib1/1 up ;;
	restart) echo 1 >"$TPG/enable" ;;
	esac
}

# Every write that was acknowledged must be in the back store.
check_writes() {
	local n name blocks

	[[ ${names[*]} == *.@(write|passthrough)* ]] || return 0
	quick_dd if=/dev/ram0 of="$PLAY/blocks" count=$((${#names[@]} + 1)) iflag=direct
	mapfile -t blocks <"$PLAY/blocks"
	for ((n = 1; n <= ${#names[@]}; n++)); do
		name=${names[n - 1]}
		[[ $name == *.@(write|passthrough) && ${outcome[$name]} == ok@* ]] || continue
		[[ ${blocks[n]} == "$fault_time $n "* ]] ||
			outcome[$name]=wrong@${outcome[$name]#*@}
	done
}

reserved() {
	file_is "$STORE/pr/res_holder" 'SPC-2 Reservation*'
}

reserve() {
	# The first try may only collect a unit attention.
	sg_raw "$DISK" 16 0 0 0 0 0 2>/dev/null || sg_raw "$DISK" 16 0 0 0 0 0
	reserved
}

read_log() {
	dmesg | awk -F '[][]' -v fault="$fault_uptime" '
		BEGIN { expired = reset = "no" }
		$2 < fault { next }
		/dev_loss_tmo.* expired/ && expired == "no" { expired = int(($2 - fault) * 1000) }
		/reset_host/ { reset = "yes" }
		END { print "expired=" expired, "host_reset=" reset }'
}

# Set OUTCOME. A session that the target has not missed yet holds no reservation worth having.
sum_up() {
	local name disk=lost reservation=lost

	OUTCOME=''
	for name in "${names[@]}"; do
		[[ $name == last.probe ]] || OUTCOME+="$name=${outcome[$name]} "
	done
	[[ ${outcome[last.probe]} != ok@* ]] || disk=kept
	[[ $disk == lost ]] || ! reserved || reservation=kept
	OUTCOME+="disk=$disk reservation=$reservation $(read_log)"
}

session_gone() {
	no_hosts && has_only_mad_qps
}

# Leave nothing for the next episode: no fault, no host, and no MAD on its way.
clear_stage() {
	local rport

	fabric mad off
	fabric link softib0/1 up
	fabric link softib1/1 up
	file_is "$TPG/enable" 1 || echo 1 >"$TPG/enable"
	patiently all_ports_active
	for rport in /sys/class/srp_remote_ports/*; do
		echo 1 2>/dev/null >"$rport/delete" || true
	done
	patiently session_gone || fail "the host cannot be removed"
	nap 6
}

# play_episode [LOGIN-OPTIONS]: play "episode", and set OUTCOME.
play_episode() {
	local fault_time fault_uptime results names=()
	local -A outcome

	login 1 "queue_size=8${1:+,$1}"
	set_timers "${episode[timers]}"
	nap 1
	reserve
	exec {results}<> <(:)
	fault_time=$((${EPOCHREALTIME/./} / 1000 + episode[lead]))
	start_commands early $((-STORE_MS / 2)) "${episode[early]}"
	start_commands mid $((episode[length] * episode[mid_at] / 100)) "${episode[mid]}"
	start_commands late $((episode[length] + episode[late_by])) "${episode[late]}"
	[[ ${episode[retimed]} == none ]] || retime &
	nap_until 0
	read -r fault_uptime _ </proc/uptime
	begin_fault
	nap_until "${episode[length]}"
	end_fault
	await_commands
	start_commands last 0 probe
	await_commands
	# The target keeps the reservation of a broken session until it has closed that session.
	! reserved || nap 120
	check_writes
	sum_up
	clear_stage
	exec {results}>&-
}
